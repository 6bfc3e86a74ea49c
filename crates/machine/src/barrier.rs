//! The numbered barriers of a block.

use lanes::Mask;

use crate::control::state::BarrierState;

/// A warp's arrival at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// Below [`Arrival::BARRIERS`], or one of the halves of the cluster's barrier.
    pub barrier: u32,
    /// How many warps take part, if not all of them.
    pub warps: Option<u32>,
    /// Whether the warp waits for the others.
    pub waits: bool,
    pub tally: Tally,
}

impl Arrival {
    /// The barriers that code can name. After them comes one for each group of warps that works as one.
    pub const NAMED: u32 = 16;
    pub const GROUP_WARPS: u32 = 4;
    pub const BARRIERS: u32 = Self::NAMED + 8;
    /// A warp first arrives at its cluster's barrier, and later waits until every warp of the cluster has.
    pub const CLUSTER_ARRIVAL: u32 = Self::BARRIERS;
    pub const CLUSTER_WAIT: u32 = Self::BARRIERS + 1;

    /// One that waits for the whole block, and brings no vote.
    #[inline(always)]
    pub fn plain(barrier: u32) -> Arrival {
        Arrival { barrier, warps: None, waits: true, tally: Tally::default() }
    }

    /// The barrier of the group that a warp is in.
    pub fn of_group(warp: u32) -> u32 {
        Self::NAMED + warp / Self::GROUP_WARPS
    }

    /// Such as "barrier 3".
    pub fn name(barrier: u32) -> String {
        if barrier < Self::BARRIERS { format!("barrier {barrier}") } else { "the cluster's barrier".into() }
    }
}

/// One block's part in its cluster's barrier, as sets of warps.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Meeting {
    /// Those that have arrived since the barrier last completed.
    pub arrived: Mask,
    /// Those for which it has completed, and that have not waited yet.
    pub admitted: Mask,
    pub waiting: Mask,
}

/// The threads that arrived at a barrier, and how many of them voted yes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub threads: u32,
    pub votes: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Barrier {
    arrived: u32,
    waiting: Mask,
    tally: Tally,
}

/// Masks here are sets of warps.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Barriers {
    each: [Barrier; Arrival::BARRIERS as usize],
    /// How many have arrivals.
    busy: u32,
}

/// The warps that a completed barrier lets go.
pub(crate) struct Release {
    pub barrier: u32,
    pub warps: Mask,
    pub tally: Tally,
}

impl Barriers {
    pub fn arrive(&mut self, warp: usize, arrival: Arrival, live: Mask) -> Option<Release> {
        let barrier = &mut self.each[arrival.barrier as usize];
        self.busy += u32::from(barrier.arrived == 0);
        barrier.arrived += 1;
        barrier.tally.threads += arrival.tally.threads;
        barrier.tally.votes += arrival.tally.votes;
        if arrival.waits {
            barrier.waiting |= Mask::only(warp);
        }
        // Exited warps are never waited for, however many warps the barrier names.
        (barrier.arrived >= arrival.warps.unwrap_or(live.count()) || barrier.waiting == live)
            .then(|| self.open(arrival.barrier))
    }

    pub fn are_idle(&self) -> bool {
        self.busy == 0
    }

    /// Those at which any warp has arrived.
    pub fn state(&self) -> Vec<BarrierState> {
        let state = |(number, &Barrier { arrived, waiting, .. })| BarrierState { number, arrived, waiting };
        (0..).zip(&self.each).map(state).filter(|barrier| barrier.arrived > 0).collect()
    }

    /// Opens the barrier, if any, that was waiting only for warps that have now exited.
    pub fn after_exit(&mut self, live: Mask) -> Option<Release> {
        if live.is_empty() || self.are_idle() {
            return None;
        }
        let number = self.each.iter().position(|barrier| barrier.waiting == live)?;
        Some(self.open(number as u32))
    }

    fn open(&mut self, number: u32) -> Release {
        let Barrier { waiting, tally, .. } = std::mem::take(&mut self.each[number as usize]);
        self.busy -= 1;
        Release { barrier: number, warps: waiting, tally }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(barrier: u32, warps: Option<u32>, waits: bool) -> Arrival {
        Arrival { barrier, warps, waits, tally: Tally { threads: 32, votes: 3 } }
    }

    #[test]
    fn a_partial_barrier_opens_for_its_waiters_only() {
        let (mut barriers, live) = (Barriers::default(), Mask::first(4));
        assert!(barriers.arrive(0, at(1, Some(2), false), live).is_none());
        assert!(barriers.arrive(1, at(0, None, true), live).is_none());
        let release = barriers.arrive(2, at(1, Some(2), true), live).unwrap();
        assert_eq!((release.warps, release.tally), (Mask::only(2), Tally { threads: 64, votes: 6 }));
    }

    #[test]
    fn exited_warps_are_not_waited_for() {
        let mut barriers = Barriers::default();
        assert!(barriers.arrive(0, at(0, None, true), Mask::first(3)).is_none());
        assert!(barriers.after_exit(Mask::first(2)).is_none());
        assert_eq!(barriers.after_exit(Mask::first(1)).unwrap().warps, Mask::only(0));
    }
}
