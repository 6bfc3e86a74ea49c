//! The requests that one instruction makes of one space.

use std::cmp::Reverse;

use machine::fault::{Access, Space};
use machine::memory::Layout;
use machine::meter::Request;
use report::profile::{AccessSample, Counter, Counters};

use crate::Geometry;
use crate::footprint::Footprint;
use crate::pattern::{Extent, Pattern};
use crate::recorder::Measured;
use crate::witness::Witness;

pub struct Site {
    pub space: Space,
    access: Access,
    size: u32,
    pattern: Pattern,
    sums: Sums,
    /// Empty unless the space is global.
    pub footprint: Footprint,
    worst: (Rank, Witness),
}

#[derive(Clone, Copy, Default)]
pub struct Sums {
    requests: u64,
    lanes: u64,
    actual: u64,
    ideal: u64,
    repeats: u64,
}

/// The request that comes first in this order is the one to show. Nothing in it depends on the schedule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    waste_and_lanes: Reverse<(u32, u32)>,
    block: u64,
    warp: u32,
    origin: u64,
}

impl Site {
    pub fn new(request: &Request<'_>) -> Site {
        let &Request { space, access, size, .. } = request;
        let last = Rank { waste_and_lanes: Reverse((0, 0)), block: u64::MAX, warp: 0, origin: 0 };
        Site {
            space,
            access,
            size,
            pattern: Pattern::default(),

            sums: Sums::default(),
            footprint: Footprint::new(size),
            worst: (last, Witness::of(request, 0, 0, Default::default())),
        }
    }

    /// Gives the origin of the request's pattern.
    #[inline(always)]
    pub fn count(&mut self, request: &Request<'_>, block: u64, warp: u32, geometry: Geometry) -> u64 {
        let origin = self.pattern.update(request, geometry);
        let rank = self.rank(origin, block, warp);
        if rank < self.worst.0 {
            self.worst = (rank, Witness::of(request, block, warp, self.pattern.cost));
        }
        self.sums.add(self.latest(), 1);
        if self.space == Space::Global {
            self.footprint.add_extents(origin, &self.pattern.extents);
        }
        origin
    }

    /// What the latest request came to.
    #[inline(always)]
    pub fn latest(&self) -> Sums {
        let Pattern { lane_count, repeats, cost, .. } = self.pattern;
        Sums {
            requests: 1,
            lanes: lane_count.into(),
            actual: cost.actual.into(),
            ideal: cost.ideal.into(),
            repeats: repeats.into(),
        }
    }

    /// What it touched, from its origin.
    pub fn extents(&self) -> &[Extent] {
        &self.pattern.extents
    }

    /// Counts requests that are in the footprint already, and of which none is the one to show.
    pub fn add_many(&mut self, each: Sums, times: u64) {
        self.sums.add(each, times);
    }

    pub fn measured(&self, origin: u64, geometry: Geometry) -> Measured<'_> {
        Measured { space: self.space, kind: self.access, pattern: &self.pattern, origin, geometry }
    }

    #[inline(always)]
    fn rank(&self, origin: u64, block: u64, warp: u32) -> Rank {
        let Pattern { lane_count, cost, .. } = self.pattern;
        Rank {
            waste_and_lanes: Reverse((cost.actual.saturating_sub(cost.ideal), lane_count)),
            block,
            warp,
            origin,
        }
    }

    /// Adds what another worker has counted.
    pub fn absorb(&mut self, other: Site) {
        self.sums.add(other.sums, 1);
        self.footprint.absorb(&other.footprint);
        if other.worst.0 < self.worst.0 {
            self.worst = other.worst;
        }
    }

    /// All but its distinct bytes.
    pub fn counters(&self) -> Counters {
        use Counter::*;
        let Sums { requests, lanes, actual, ideal, repeats } = self.sums;
        let bytes = lanes * u64::from(self.size);
        let (read, written) = match self.access {
            Access::Read => (bytes, 0),
            Access::Write => (0, bytes),
            Access::Atomic => (bytes, bytes),
        };
        let names = match self.space {
            Space::Shared => {
                [SharedRequests, SharedWavefronts, SharedWavefrontsIdeal, SharedBytes, SharedBytes]
            }
            Space::Local => [LocalRequests, LocalSectors, LocalSectorsIdeal, LocalBytes, LocalBytes],
            _ => [GlobalRequests, GlobalSectors, GlobalSectorsIdeal, GlobalBytesRead, GlobalBytesWritten],
        };
        let atomics =
            (self.access == Access::Atomic).then_some([(Atomics, lanes), (AtomicConflicts, repeats)]);
        names
            .into_iter()
            .zip([requests, actual, ideal, read, written])
            .chain(atomics.into_iter().flatten())
            .collect()
    }

    pub fn sample(&self, shared: &Layout, geometry: Geometry) -> AccessSample {
        self.worst.1.explain(shared, geometry)
    }
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, other: Sums, times: u64) {
        self.requests += other.requests * times;
        self.lanes += other.lanes * times;
        self.actual += other.actual * times;
        self.ideal += other.ideal * times;
        self.repeats += other.repeats * times;
    }
}
