//! Batches of requests that a worker has counted before, so that it counts each again as a whole.
//!
//! A request's cost depends only on how its lanes lie, and on where in a sector or a bank's word they start.

use machine::fault::Space;
use machine::meter::Batch;
use smallvec::SmallVec;

use crate::Geometry;
use crate::pattern::Extent;
use crate::site::{Site, Sums};

/// The forms that are kept of the batches with one instruction. Any more are counted request by request.
pub const MOST_FORMS: usize = 32;

/// A block's index and a warp's.
pub type Turn = (u64, u32);

pub struct Habit {
    identity: usize,
    lanes: lanes::Mask,
    anchors: SmallVec<[Anchor; 4]>,
    /// Who made it when its requests were last counted one by one, and so could become the ones to show.
    since: Turn,
    /// How often it has been made besides.
    repeats: u64,
    requests: Vec<Known>,
    /// The places of those that have footprints.
    global: Vec<usize>,
}

/// One of its origins.
struct Anchor {
    address: u64,
    /// The bits of the address that decide the space and the cost.
    significant: u64,
}

struct Known {
    instruction: u32,
    space: Space,
    sums: Sums,
    origin: usize,
    /// From that origin.
    extents: SmallVec<[Extent; 2]>,
}

impl Habit {
    /// One that has yet to [learn](Habit::learn) its requests.
    pub fn new(batch: &Batch<'_>, since: Turn) -> Habit {
        let anchors =
            batch.origins.iter().map(|&address| Anchor { address, significant: u64::MAX << 32 }).collect();
        let (requests, global) = Default::default();
        Habit { identity: batch.identity, lanes: batch.lanes, anchors, since, repeats: 0, requests, global }
    }

    /// Adds the request that `site` has just counted at `address`, and which follows the batch's origin at `origin`.
    pub fn learn(
        &mut self,
        (instruction, origin): (u32, usize),
        (site, address): (&Site, u64),
        geometry: Geometry,
    ) {
        let (space, anchor) = (site.space, &mut self.anchors[origin]);
        anchor.significant |=
            u64::from(if space == Space::Shared { geometry.bank_width } else { geometry.sector } - 1);
        let mut extents = SmallVec::new();
        if space == Space::Global {
            let distance = address.wrapping_sub(anchor.address) as i64;
            extents.extend(site.extents().iter().map(|&it| Extent { start: it.start + distance, ..it }));
            self.global.push(self.requests.len());
        }
        self.requests.push(Known { instruction, space, sums: site.latest(), origin, extents });
    }

    #[inline(always)]
    pub fn describes(&self, batch: &Batch<'_>) -> bool {
        let agrees = |(anchor, origin): (&Anchor, &u64)| (anchor.address ^ origin) & anchor.significant == 0;
        (self.identity, self.lanes) == (batch.identity, batch.lanes)
            && self.anchors.iter().zip(batch.origins).all(agrees)
    }

    /// Whether each request of a batch that it describes ranks after one that has been counted already.
    #[inline(always)]
    pub fn precedes(&self, batch: &Batch<'_>, turn: Turn) -> bool {
        let is_no_lower = |(anchor, &origin): (&Anchor, &u64)| origin >= anchor.address;
        turn > self.since || turn == self.since && self.anchors.iter().zip(batch.origins).all(is_no_lower)
    }

    /// The requests of a batch that it describes have been counted one by one.
    pub fn renew(&mut self, batch: &Batch<'_>, turn: Turn) {
        if !self.precedes(batch, turn) {
            self.since = turn;
            self.anchors.iter_mut().zip(batch.origins).for_each(|(anchor, &origin)| anchor.address = origin);
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = u32> {
        self.requests.iter().map(|request| request.instruction)
    }

    /// `sites` are by instruction. Only their footprints change until the habit is [settled](Habit::settle).
    #[inline(always)]
    pub fn repeat(&mut self, batch: &Batch<'_>, sites: &mut [Vec<Site>]) {
        self.repeats += 1;
        for request in self.global.iter().map(|&place| &self.requests[place]) {
            request.site(sites).footprint.add_extents(batch.origins[request.origin], &request.extents);
        }
    }

    pub fn settle(self, sites: &mut [Vec<Site>]) {
        self.requests.iter().for_each(|request| request.site(sites).add_many(request.sums, self.repeats));
    }
}

impl Known {
    #[inline(always)]
    fn site<'s>(&self, sites: &'s mut [Vec<Site>]) -> &'s mut Site {
        let mut sites = sites[self.instruction as usize].iter_mut();
        sites.find(|site| site.space == self.space).expect("the request has been counted")
    }
}
