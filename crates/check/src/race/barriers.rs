//! A block's numbered barriers, between the arrivals and the departures.

use lanes::Mask;
use machine::Arrival;
use machine::observe::Order;

use super::order::{BlockOrder, Knowledge};

#[derive(Default)]
pub struct Barriers {
    /// For each warp, the barriers at which its lanes have arrived and done nothing since. A barrier of the whole
    /// block never needs to know what they brought.
    waiting: Vec<Vec<(u32, Mask)>>,
    brought: [Knowledge; Arrival::BARRIERS as usize],
    /// Whether any of those may hold something.
    has_brought: bool,
    /// The warps that have not exited.
    live: Mask,
}

impl Barriers {
    pub fn start(&mut self, warps: usize) {
        self.waiting.resize_with(warps, Vec::new);
        self.waiting.iter_mut().for_each(Vec::clear);
        if std::mem::take(&mut self.has_brought) {
            self.brought.fill(Knowledge::default());
        }
        self.live = Mask::first(warps);
    }

    /// Must come before anything else that `lanes` do, since they may have arrived somewhere without waiting.
    #[inline(always)]
    pub fn resume(&mut self, order: &mut BlockOrder, warp: usize, lanes: Mask) {
        if !self.waiting[warp].is_empty() {
            self.bring(order, warp, lanes);
        }
    }

    #[inline(never)]
    fn bring(&mut self, order: &mut BlockOrder, warp: usize, lanes: Mask) {
        for (barrier, lanes) in
            self.waiting[warp].extract_if(.., |(_, arrived)| !(*arrived & lanes).is_empty())
        {
            self.brought[barrier as usize].join(&order.arrive(warp, lanes));
            self.has_brought = true;
        }
    }

    #[inline]
    pub fn arrive(&mut self, warp: usize, lanes: Mask, barrier: u32) {
        match self.waiting[warp].iter_mut().find(|(at, _)| *at == barrier) {
            Some((_, arrived)) => *arrived |= lanes,
            None => self.waiting[warp].push((barrier, lanes)),
        }
    }

    pub fn exit(&mut self, warp: usize) {
        self.live -= Mask::only(warp);
    }

    pub fn open(&mut self, order: &mut BlockOrder, barrier: u32, released: Mask) {
        let mut brought = std::mem::take(&mut self.brought[barrier as usize]);
        // Threads that have exited count as having reached the block's own barrier, but not a named one.
        let everyone = if barrier == 0 { self.live } else { Mask::first(self.waiting.len()) };
        if released.covers(everyone) {
            self.waiting.iter_mut().for_each(|waiting| waiting.retain(|(at, _)| *at != barrier));
            return order.block_barrier();
        }
        let mut arrivals = Vec::new();
        for (warp, waiting) in self.waiting.iter_mut().enumerate() {
            arrivals.extend(waiting.extract_if(.., |(at, _)| *at == barrier).map(|(_, lanes)| (warp, lanes)));
        }
        arrivals.iter().for_each(|&(warp, lanes)| brought.join(&order.arrive(warp, lanes)));
        for (warp, lanes) in arrivals.into_iter().filter(|&(warp, _)| released.contains(warp)) {
            order.leave(warp, lanes, &brought, Order::Acquire);
        }
    }
}
