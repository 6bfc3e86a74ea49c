//! Accesses to a block's own shared memory that have not been entered in its shadow, and mostly never will be.
//!
//! A barrier of the whole block orders them before everything to come, so they are needed only if something races with
//! them sooner. While the [marks](super::marks) rule that out they are only written down. Otherwise they are entered,
//! in their order, and the shadow judges as if it had seen them all along.

use std::sync::Arc;

use lanes::Mask;
use machine::fault::Access;
use machine::observe::{At, MemoryAccess, Order, Scope, Shape, Strength};
use rustc_hash::FxHashMap;

use super::access::{Act, Class, Kind, Past};
use super::cell::Visit;
use super::clock::{Clock, Epoch, Seat};
use super::instruction::Perform;
use super::lists::{Checked, ListId, Lists};
use super::marks::{Marks, Touch};
use super::order::BlockOrder;
use super::page::{PAGE, Page};
use super::run::first_page;
use super::shadow::Shadow;
use super::site::Site;
use super::strong::{Outcome, modify};

/// A journal that has grown to this many entries is entered, so that it never takes much more than a MiB.
const LONGEST: usize = 4096;

pub struct Journal {
    marks: Marks,
    entries: Vec<Entry>,
    /// The offsets of the entries that have no stride.
    listed: Vec<u32>,
    /// The loads that follow the entries, with their origins and the number of entries that they would make.
    postponed: Vec<Postponed>,
    origins: Vec<u64>,
    postponed_entries: usize,
    /// How many entries are in `marks`. The rest are reads, which need not be until something is written.
    marked: usize,
    /// The time of the barrier that the entries follow.
    floor: u64,
}

struct Entry {
    /// The key of its site.
    path: u64,
    lanes: Mask,
    offsets: Offsets,
    time: u64,
    warp_floor: u64,
    size: u32,
    warp: u8,
    deed: Deed,
}

/// A list of loads, which is written down as a whole until some other access follows it.
struct Postponed {
    list: ListId,
    /// Where its first is in [`Journal::origins`].
    origins: usize,
    lanes: Mask,
    time: u64,
    warp_floor: u64,
    warp: u8,
}

#[derive(Clone, Copy)]
enum Deed {
    Plain(Access),
    Count(Scope, Outcome),
}

enum Offsets {
    Strided {
        first: u64,
        stride: u32,
    },
    /// Where lane 0's is in [`Journal::listed`].
    Listed(u32),
}

/// What it takes to enter accesses in the shadow.
pub struct Registry<'a> {
    pub shadow: &'a Shadow,
    pub order: &'a BlockOrder,
    pub sites: &'a FxHashMap<u64, Arc<Site>>,
    pub lists: &'a Lists,
    pub is_thorough: bool,
}

impl Journal {
    /// For shared memory of this many bytes, which no other block can reach.
    pub fn new(bytes: usize) -> Journal {
        let (marks, (entries, listed, postponed, origins)) = (Marks::new(bytes), Default::default());
        Journal { marks, entries, listed, postponed, origins, postponed_entries: 0, marked: 0, floor: 0 }
    }

    pub fn start_block(&mut self) {
        self.marks.start_block();
        self.clear();
        self.floor = 0;
    }

    /// Must be given every access to the memory that is checked, with the key of its site. Returns whether it has
    /// taken and made the access. If not, the shadow is ready to judge it.
    #[inline]
    pub fn take(
        &mut self,
        at: &At<'_>,
        access: &MemoryAccess<'_>,
        path: u64,
        registry: &Registry<'_>,
        perform: Perform<'_>,
    ) -> bool {
        let (warp, order) = (at.warp as usize, registry.order);
        let seat = Seat::new(warp, 0);
        let Past { block_floor, warp_floor, clocks: [_, warp_clock, _], .. } = order.past(seat);
        self.catch_up(block_floor);
        if !self.postponed.is_empty() {
            self.spell_out(registry.lists);
        }
        let touch = match (access.strength, access.access) {
            (Strength::Plain, Access::Read) => Touch::Read,
            (Strength::Plain, _) => Touch::Write,
            (Strength::Atomic { order: Order::Relaxed, .. }, Access::Atomic)
                if order.is_uniform(warp) && !order.has_fenced(seat) =>
            {
                Touch::Count
            }
            _ => Touch::Special,
        };
        // An entry does not keep the clocks of warps and lanes, which change between barriers.
        let can_wait = touch != Touch::Special && warp_clock.is_empty() && order.is_uniform(warp);
        let needs_mark = !(can_wait && touch == Touch::Read && self.marks.are_quiet());
        if needs_mark {
            self.mark_reads();
            let found = self.marks.add(warp, at.lanes, access.offsets, access.size, touch);
            if found.is_contested || !can_wait {
                if found.has_history {
                    self.enter(registry);
                }
                return false;
            }
        }
        let offsets = Offsets::of(access.offsets, &mut self.listed);
        let deed = if let Strength::Atomic { scope, .. } = access.strength {
            Deed::Count(scope, modify(access, at.lanes, perform))
        } else {
            perform(at.lanes);
            Deed::Plain(access.access)
        };
        let (size, time) = (access.size, order.epoch(seat).time);
        self.entries.push(Entry {
            path,
            lanes: at.lanes,
            offsets,
            time,
            warp_floor,
            size,
            warp: warp as u8,
            deed,
        });
        self.marked += usize::from(needs_mark);
        if self.entries.len() == LONGEST {
            self.enter(registry);
        }
        true
    }

    /// Takes a list of `count` loads by a warp whose lanes share their clocks, if none can be contested. Otherwise it
    /// takes none, and returns false.
    #[inline]
    pub fn take_loads(
        &mut self,
        at: &At<'_>,
        order: &BlockOrder,
        (list, count): (ListId, usize),
        origins: &[u64],
    ) -> bool {
        let seat = Seat::new(at.warp as usize, 0);
        let Past { block_floor, warp_floor, clocks: [_, warp_clock, _], .. } = order.past(seat);
        self.catch_up(block_floor);
        let length = self.entries.len() + self.postponed_entries + count;
        if !self.marks.are_quiet() || !warp_clock.is_empty() || length >= LONGEST {
            return false;
        } else if count > 0 {
            let (lanes, time, warp) = (at.lanes, order.epoch(seat).time, at.warp as u8);
            self.postponed.push(Postponed {
                list,
                origins: self.origins.len(),
                lanes,
                time,
                warp_floor,
                warp,
            });
            origins.iter().for_each(|&origin| self.origins.push(origin));
            self.postponed_entries += count;
        }
        true
    }

    /// Makes entries of the postponed loads.
    #[inline(never)]
    fn spell_out(&mut self, lists: &Lists) {
        for Postponed { list, origins, lanes, time, warp_floor, warp } in self.postponed.drain(..) {
            for Checked { load, .. } in lists.checked(list) {
                let offsets =
                    load.with_offsets(&self.origins[origins..], |at| Offsets::of(at, &mut self.listed));
                let (path, size, deed) = (load.key, load.size, Deed::Plain(Access::Read));
                self.entries.push(Entry { path, lanes, offsets, time, warp_floor, size, warp, deed });
            }
        }
        self.origins.clear();
        self.postponed_entries = 0;
    }

    /// Throws away what precedes the block's last barrier.
    #[inline]
    fn catch_up(&mut self, floor: u64) {
        if std::mem::replace(&mut self.floor, floor) != floor {
            self.marks.pass_barrier();
            self.clear();
        }
    }

    fn clear(&mut self) {
        self.entries.clear();
        self.listed.clear();
        self.postponed.clear();
        self.origins.clear();
        (self.postponed_entries, self.marked) = (0, 0);
    }

    #[inline]
    fn mark_reads(&mut self) {
        for entry in &self.entries[self.marked..] {
            entry.with_offsets(&self.listed, |offsets| {
                self.marks.add(entry.warp.into(), entry.lanes, offsets, entry.size, Touch::Read);
            });
        }
        self.marked = self.entries.len();
    }

    #[inline(never)]
    fn enter(&mut self, registry: &Registry<'_>) {
        self.mark_reads();
        for entry in &self.entries {
            entry.with_offsets(&self.listed, |offsets| entry.enter(offsets, registry));
        }
        self.clear();
    }
}

impl Offsets {
    #[inline]
    fn of(shape: Shape<'_>, listed: &mut Vec<u32>) -> Offsets {
        match shape {
            Shape::Strided { first, stride } => Offsets::Strided { first, stride: stride as u32 },
            Shape::Scattered(places) => {
                let start = listed.len() as u32;
                listed.extend(places.iter().map(|&place| place as u32));
                Offsets::Listed(start)
            }
        }
    }
}

impl Entry {
    #[inline]
    fn with_offsets(&self, listed: &[u32], then: impl FnOnce(Shape<'_>)) {
        let mut places;
        then(match self.offsets {
            Offsets::Strided { first, stride } => {
                Shape::Strided { first, stride: i64::from(stride as i32) as u64 }
            }
            Offsets::Listed(start) => {
                places = [0; 64];
                let used = &mut places[..=self.lanes.highest().unwrap_or(0)];
                used.iter_mut()
                    .zip(&listed[start as usize..])
                    .for_each(|(place, &offset)| *place = offset.into());
                Shape::Scattered(&places)
            }
        });
    }

    fn enter(&self, offsets: Shape<'_>, registry: &Registry<'_>) {
        static NO_CLOCK: Clock = Clock::EMPTY;
        let (warp, &Registry { shadow, order, sites, is_thorough, .. }) = (usize::from(self.warp), registry);
        let epoch = Epoch { time: self.time, ..order.epoch(Seat::new(warp, 0)) };
        let act = |kind| Act { site: &sites[&self.path], kind, epoch };
        let now = order.past(epoch.seat);
        let past = Past { warp_floor: self.warp_floor, clocks: [now.clocks[0], &NO_CLOCK, &NO_CLOCK], ..now };
        let mut rest = self.lanes;
        while !rest.is_empty() {
            let (base, lanes) = first_page(offsets, rest);
            let mut page = shadow.page(base);
            let prepare = |page: &mut Page, kind| Visit {
                act: act(kind),
                record: page.pack(&act(kind)),
                past,
                is_thorough,
            };
            let alone = |page: &mut Page, lane: usize, visit: &Visit<'_>| {
                let start = offsets.at(lane) as usize - base;
                let bytes = start..PAGE.min(start + self.size as usize);
                page.visit(bytes, &visit.by(lane, visit.past), |_, _, _| {
                    debug_assert!(false, "the marks missed a race")
                });
                false
            };
            match self.deed {
                Deed::Plain(access) => {
                    let visit = prepare(&mut page, Kind::new(access, Class::Plain));
                    page.sweep(offsets, lanes, self.size, &visit, true, |page, lane| {
                        alone(page, lane, &visit)
                    });
                }
                Deed::Count(scope, outcome) => {
                    for lane in lanes {
                        let visit =
                            prepare(&mut page, outcome.kind(lane, Access::Atomic, Class::Atomic(scope)));
                        alone(&mut page, lane, &visit);
                    }
                }
            }
            rest -= lanes;
        }
    }
}
