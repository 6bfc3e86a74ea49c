//! What fences, and strong reads and writes, do to the order of a block's threads.

use lanes::Mask;
use machine::observe::{Order, Scope};

use super::{BlockOrder, Lane};
use crate::race::clock::{Clock, Group, Seat};
use crate::race::release::Scoped;

/// How many of the two levels, block and device, a scope takes in.
fn levels(scope: Scope) -> usize {
    if scope == Scope::Block { 1 } else { 2 }
}

fn level(scoped: &mut Scoped, level: usize) -> &mut Clock {
    if level == 0 { &mut scoped.block } else { &mut scoped.device }
}

impl BlockOrder {
    pub fn fence(&mut self, index: usize, lanes: Mask, order: Order, scope: Scope) {
        if order.acquires() {
            self.acquire_fence(index, lanes, scope);
        }
        if order.releases() {
            self.tick();
            let common = self.warp_past(index);
            let warp = &mut self.warps[index];
            warp.unfenced[..levels(scope)].iter_mut().for_each(|unfenced| *unfenced -= lanes);
            for lane in lanes {
                let Lane { knowledge, fenced_at } = warp.inform(lane);
                knowledge.fenced.block = common.clone().joined(&knowledge.known);
                if scope > Scope::Block {
                    knowledge.fenced.device = knowledge.fenced.block.clone();
                }
                fenced_at[..levels(scope)].fill(self.now);
            }
        }
    }

    fn acquire_fence(&mut self, index: usize, lanes: Mask, scope: Scope) {
        let reach = |observed: &Scoped| {
            let Scoped { block, device } = observed.clone().within(scope);
            block.joined(&device)
        };
        let warp = &mut self.warps[index];
        let common = reach(&self.knowledge.observed).joined(&reach(&warp.knowledge.observed));
        if lanes == warp.all {
            warp.knowledge.known.join(&common);
        } else if !common.is_empty() {
            lanes.into_iter().for_each(|lane| warp.inform(lane).knowledge.known.join(&common));
        }
        for lane in lanes & warp.informed {
            let knowledge = &mut warp.lanes[lane].knowledge;
            knowledge.known.join(&reach(&knowledge.observed));
        }
    }

    /// Takes in what a strong read has seen released.
    pub fn observe(&mut self, seat: Seat, seen: &Scoped, order: Order) {
        if seen.is_empty() {
            return;
        }
        self.share_prerequisites(Mask::only(seat.warp()));
        let knowledge = &mut self.warps[seat.warp()].inform(seat.lane()).knowledge;
        if order.acquires() {
            knowledge.known.join(&seen.block);
            knowledge.known.join(&seen.device);
        } else {
            knowledge.observed.join(seen);
        }
    }

    /// Whether a relaxed write by the thread would release anything.
    pub fn has_fenced(&self, seat: Seat) -> bool {
        let fencers = self.warps[seat.warp()].fencers(Mask::only(seat.lane()), 0);
        !fencers.is_empty() || self.layers(seat).iter().any(|layer| !layer.fenced.is_empty())
    }

    /// What a strong write releases. If its own order releases, time must have moved on since its epoch.
    pub fn release(&mut self, seat: Seat, order: Order, scope: Scope) -> Scoped {
        let mut released = Scoped::default();
        if order.releases() {
            released.block =
                self.warp_past(seat.warp()).joined(&self.warps[seat.warp()].lane(seat.lane()).known);
            self.add(&mut released.block, Group::Thread(seat), self.now);
            released.device = released.block.clone();
        } else if self.has_fenced(seat) {
            self.settle_fences(seat.warp(), Mask::only(seat.lane()), [false; 2]);
            self.layers(seat).iter().for_each(|layer| released.join(&layer.fenced));
        }
        let mut released = released.within(scope);
        if !released.device.is_empty() {
            released.device.join(self.start_of(seat.warp()));
        }
        released
    }

    /// Puts the fences of `lanes` into clocks, except at the levels at which the caller has a wider entry for them.
    pub(super) fn settle_fences(&mut self, index: usize, lanes: Mask, is_covered: [bool; 2]) {
        let (task, block, warp) = (self.task, self.block, &mut self.warps[index]);
        for which in 0..2 {
            let fencers = warp.fencers(lanes, which);
            let is_whole = lanes == warp.all && warp.unfenced[which].is_empty();
            if is_whole && !is_covered[which] && !fencers.is_empty() {
                level(&mut warp.knowledge.fenced, which).add_group(task, block, Group::Warp(index), self.now);
            }
            for lane in fencers {
                let Lane { knowledge, fenced_at } = &mut warp.lanes[lane];
                let time = std::mem::take(&mut fenced_at[which]);
                if !is_whole && !is_covered[which] {
                    let thread = Group::Thread(Seat::new(index, lane));
                    level(&mut knowledge.fenced, which).add_group(task, block, thread, time);
                }
            }
        }
    }
}
