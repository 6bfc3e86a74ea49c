//! Accesses packed into eight bytes each, with what many of a page's have in common kept beside them.

use std::cell::Cell;
use std::sync::Arc;

use super::access::{Act, Kind, Past};
use super::clock::{Epoch, Seat, TaskId};
use super::line::Line;
use super::ordinary::Role;
use super::site::Site;

/// How many low bits of its block and of its time a record holds itself.
const LOW_BITS: u32 = 17;
const LOW: u64 = (1 << LOW_BITS) - 1;
const STAMP_SHIFT: u32 = Seat::BITS + 2 * LOW_BITS;
const LANE: u64 = 63;
/// Stamps that no record uses are dropped once there are this many more than were in use the last time.
const SLACK: usize = 24;

/// From the top: a stamp's place in its page counted from 1, a block, a time and a seat. Zero is no record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Record(u64);

impl Record {
    pub const NONE: Record = Record(0);

    #[inline]
    fn stamp(self) -> usize {
        (self.0 >> STAMP_SHIFT) as usize
    }

    fn with_stamp(self, stamp: usize) -> Record {
        Record(self.0 & ((1 << STAMP_SHIFT) - 1) | (stamp as u64) << STAMP_SHIFT)
    }

    /// The record with its lane replaced by whether it has the seat of `visitor`.
    #[inline]
    pub fn as_seen_by(self, visitor: Record) -> Record {
        let is_own = self != Record::NONE && (self.0 ^ visitor.0) & ((1 << Seat::BITS) - 1) == 0;
        Record(self.0 & !LANE | u64::from(is_own))
    }

    /// Whether the two are of one instruction in one task, at about the same time, and if so whether of one block.
    #[inline]
    pub fn shares_block_if_alike(self, other: Record) -> Option<bool> {
        let differences = self.0 ^ other.0;
        (differences >> STAMP_SHIFT == 0).then_some(differences >> (Seat::BITS + LOW_BITS) == 0)
    }

    /// False only if the two are of different warps.
    #[inline]
    pub fn may_share_warp(self, other: Record) -> bool {
        (self.0 ^ other.0) & (LOW << (Seat::BITS + LOW_BITS) | ((1 << Seat::BITS) - 1) & !LANE) == 0
    }

    #[inline]
    pub fn lane(self) -> usize {
        (self.0 & LANE) as usize
    }

    #[inline]
    pub fn with_lane(self, lane: usize) -> Record {
        Record(self.0 & !LANE | lane as u64)
    }
}

#[derive(Clone)]
struct Stamp {
    site: Arc<Site>,
    kind: Kind,
    role: Role,
    task: TaskId,
    /// The high bits of the block and of the time.
    block: u64,
    time: u64,
    /// The number of the last task that was found to follow all of `task`.
    follower: Cell<u64>,
}

/// The stamps of one page.
#[derive(Clone, Default)]
pub struct Stamps {
    stamps: Vec<Stamp>,
    /// Where the last search ended. Code tends to repeat its accesses in the same order.
    pub hint: usize,
    in_use: usize,
}

impl Stamps {
    /// The record for `act`. Making room for it may renumber the records in `lines`, which are all that the page has.
    #[inline(always)]
    pub fn pack(&mut self, act: &Act<'_>, lines: &mut [Line]) -> Record {
        if !self.is_at(self.hint, act) {
            self.hint = self.find(act, lines);
        }
        let Epoch { block, seat, time, .. } = act.epoch;
        Record(((block & LOW) << LOW_BITS | time & LOW) << Seat::BITS | u64::from(seat.0))
            .with_stamp(self.hint + 1)
    }

    #[inline(always)]
    fn is_at(&self, index: usize, act: &Act<'_>) -> bool {
        let Epoch { task, block, time, .. } = act.epoch;
        self.stamps.get(index).is_some_and(|stamp| {
            Arc::ptr_eq(&stamp.site, act.site)
                && (stamp.task.number, stamp.block, stamp.time) == (task.number, block & !LOW, time & !LOW)
                && stamp.kind == act.kind
        })
    }

    #[inline(never)]
    fn find(&mut self, act: &Act<'_>, lines: &mut [Line]) -> usize {
        let mut likeliest = std::iter::once(self.hint + 1).chain((0..self.stamps.len()).rev());
        likeliest.find(|&index| self.is_at(index, act)).unwrap_or_else(|| self.add(act, lines))
    }

    #[inline(never)]
    fn add(&mut self, act: &Act<'_>, lines: &mut [Line]) -> usize {
        if self.stamps.len() >= 2 * self.in_use + SLACK {
            self.collect(lines);
        }
        self.stamps.reserve_exact(usize::from(self.stamps.is_empty()));
        let Act { site, kind, epoch: Epoch { task, block, time, .. } } = *act;
        let (site, role, follower) = (site.clone(), Role::of(kind), Cell::new(0));
        self.stamps.push(Stamp { site, kind, role, task, block: block & !LOW, time: time & !LOW, follower });
        self.stamps.len() - 1
    }

    #[inline]
    pub fn unpack(&self, record: Record) -> Act<'_> {
        let stamp = &self.stamps[record.stamp() - 1];
        let epoch = Epoch {
            task: stamp.task,
            block: stamp.block | record.0 >> (Seat::BITS + LOW_BITS) & LOW,
            seat: Seat(record.0 as u16 & ((1 << Seat::BITS) - 1)),
            time: stamp.time | record.0 >> Seat::BITS & LOW,
        };
        Act { site: &stamp.site, kind: stamp.kind, epoch }
    }

    /// Whether the access in `record` happens before `now`, whose past is `past`.
    #[inline]
    pub fn precedes(&self, record: Record, now: &Epoch, past: &Past<'_>) -> bool {
        self.task_precedes(record, now, past) || past.has(now, &self.unpack(record))
    }

    /// Whether the whole task of the access in `record` does.
    #[inline]
    pub fn task_precedes(&self, record: Record, now: &Epoch, past: &Past<'_>) -> bool {
        let stamp = &self.stamps[record.stamp() - 1];
        if stamp.follower.get() == now.task.number {
            return true;
        }
        let precedes = stamp.task.number != now.task.number && past.has_task(stamp.task);
        if precedes {
            stamp.follower.set(now.task.number);
        }
        precedes
    }

    #[inline]
    pub fn role(&self, record: Record) -> Role {
        self.stamps[record.stamp() - 1].role
    }

    /// Whether every record is of a task in `past`.
    pub fn all_precede(&self, past: &Past<'_>) -> bool {
        self.stamps.iter().all(|stamp| past.has_task(stamp.task))
    }

    fn collect(&mut self, lines: &mut [Line]) {
        let old = std::mem::take(&mut self.stamps);
        let mut places = vec![0; old.len() + 1];
        let mut renumber = |record: &mut Record| {
            let place = &mut places[record.stamp()];
            if *place == 0 {
                self.stamps.push(old[record.stamp() - 1].clone());
                *place = self.stamps.len();
            }
            *record = record.with_stamp(*place);
        };
        lines.iter_mut().for_each(|line| line.renumber(&mut renumber));
        self.in_use = self.stamps.len();
    }
}
