//! The rule for a plain access that races with nothing, in a form that holds for many lanes at once.
//!
//! Such an access asks of an earlier record only how near its thread is and whether it is ordered, and the answer is
//! the same for every lane of the two warps unless they are one warp. The [bands](super::bands) and the
//! [cells](super::cells) of a line both decide by it, and leave anything else to [`Cell`](super::cell::Cell).

use machine::fault::Access;

use super::access::{Class, Kind, Nearness};
use super::cell::Visit;
use super::clock::Epoch;
use super::record::{Record, Stamps};

/// What an earlier access is to a plain one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A plain read, which a later one stands for if they are ordered.
    Read,
    /// A write or a strong access, which only a write stands for.
    Firm,
    /// One that is ordered by rules of its own.
    Special,
}

impl Role {
    pub fn of(kind: Kind) -> Role {
        match kind.class {
            _ if kind == Kind::new(Access::Read, Class::Plain) => Role::Read,
            Class::Plain => Role::Firm,
            _ if kind.scope().is_some() => Role::Firm,
            _ => Role::Special,
        }
    }
}

/// How the accesses that a warp made with one record stand to those that a warp is making.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Before,
    /// Nothing orders them. If the warps are one, a lane's own access is before it all the same.
    Beside(Nearness),
    /// It depends on the lanes.
    Unusual,
}

/// The lanes of one warp, making a plain access on one page.
pub struct Visitors<'a> {
    /// That of any one of them.
    visit: &'a Visit<'a>,
    pub writes: bool,
    /// Whether they all have the clocks of `visit`, and whether those might order anything.
    share_clocks: bool,
    have_clocks: bool,
}

impl<'a> Visitors<'a> {
    #[inline]
    pub fn new(visit: &'a Visit<'a>, share_clocks: bool) -> Visitors<'a> {
        let have_clocks = !share_clocks || visit.past.clocks.iter().any(|clock| !clock.is_empty());
        Visitors { visit, writes: visit.act.kind.writes(), share_clocks, have_clocks }
    }

    #[inline]
    pub fn record(&self, lane: usize) -> Record {
        self.visit.record.with_lane(lane)
    }

    #[inline]
    pub fn is_thorough(&self) -> bool {
        self.visit.is_thorough
    }

    /// Whether the lowest and highest of several lanes that read one place stand for those between, whose records a
    /// cell would only drop again.
    #[inline]
    pub fn may_skip_repeats(&self) -> bool {
        !self.writes && self.share_clocks && !self.is_thorough()
    }

    /// Whether they make a read that nothing but barriers orders, and of which a cell keeps only the usual few.
    #[inline]
    pub fn are_common_readers(&self) -> bool {
        self.may_skip_repeats() && !self.have_clocks
    }

    #[inline(always)]
    pub fn judge(&self, record: Record, stamps: &Stamps) -> (Role, Standing) {
        let Visit { act, past, .. } = self.visit;
        let (role, now) = (stamps.role(record), &act.epoch);
        if role == Role::Special {
            return (role, Standing::Unusual);
        } else if stamps.task_precedes(record, now, past) {
            return (role, Standing::Before);
        }
        let epoch = stamps.unpack(record).epoch;
        let nearness = if epoch.task.number != now.task.number {
            return (role, self.by_clocks(record, stamps, Nearness::OtherTask));
        } else if epoch.block != now.block {
            Nearness::OtherBlock
        } else if epoch.time < past.block_floor {
            return (role, Standing::Before);
        } else if epoch.seat.warp() != now.seat.warp() {
            Nearness::OtherWarp
        } else if epoch.time < past.warp_floor {
            return (role, Standing::Before);
        } else {
            Nearness::OtherLane
        };
        (
            role,
            if self.have_clocks {
                self.by_clocks(record, stamps, nearness)
            } else {
                Standing::Beside(nearness)
            },
        )
    }

    #[inline(never)]
    fn by_clocks(&self, record: Record, stamps: &Stamps, nearness: Nearness) -> Standing {
        if !self.share_clocks {
            return Standing::Unusual;
        }
        let (past, epoch): (_, Epoch) = (&self.visit.past, stamps.unpack(record).epoch);
        let start = (nearness == Nearness::OtherTask).then_some(past.start);
        let mut standing = Standing::Beside(nearness);
        for clock in past.clocks.into_iter().chain(start) {
            match clock.has_warp(&epoch) {
                Some(true) => return Standing::Before,
                Some(false) => {}
                None => standing = Standing::Unusual,
            }
        }
        standing
    }
}
