//! What one request costs: its sectors, its passes through the banks, and the lanes that contend for an address.
//!
//! An instruction's lanes usually lie in the same pattern each time, at another place. So the pattern is kept, and a
//! request that repeats it takes one comparison of a row.

use lanes::{Mask, Row, WIDTH, Word, row};
use machine::fault::Space;
use machine::meter::{Bases, Request};

use crate::Geometry;

/// The most lanes that a warp has.
const WIDEST: usize = 64;
/// Local memory is interleaved in words of this many bytes, one for each lane in turn.
const LOCAL_WORD: u64 = 4;

/// Consecutive bytes, counted from a request's origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: i64,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Sectors or wavefronts, and the fewest that could hold the same data.
    pub actual: u32,
    pub ideal: u32,
}

/// How the lanes of an instruction's latest request lay. All of its requests have bases of one width.
#[derive(Default)]
pub struct Pattern {
    lanes: Mask,
    pub lane_count: u32,
    narrow: Distances<u32>,
    wide: Distances<u64>,
    /// What the lanes touch, ascending and apart.
    pub extents: Vec<Extent>,
    /// The lanes whose address a lower lane has too, and the most that have any one.
    pub repeats: u32,
    pub contenders: u32,
    /// The origin's place in a sector or a bank's word, on which the cost depends too.
    phase: u64,
    pub cost: Cost,
}

/// Each lane's distance from the lowest that takes part.
#[derive(Default)]
struct Distances<W>(Vec<Row<W>>);

impl<W: Word> Distances<W> {
    #[inline(always)]
    fn describe(&self, bases: &[W], leader: usize, lanes: Mask) -> bool {
        let (first, mut stray) = (bases[leader], W::ZERO);
        for (index, (bases, distances)) in bases.as_chunks::<WIDTH>().0.iter().zip(&self.0).enumerate() {
            stray = stray
                | row::or_over(
                    Mask(lanes.0 >> (index * WIDTH)) & Mask::first(WIDTH),
                    #[inline(always)]
                    |lane| bases[lane].minus(first) ^ distances[lane],
                );
        }
        stray == W::ZERO
    }

    #[inline(always)]
    fn measure(&mut self, bases: &[W], leader: usize) {
        let first = bases[leader];
        self.0.clear();
        self.0.extend(
            bases.as_chunks::<WIDTH>().0.iter().map(|bases| row::from_fn(|lane| bases[lane].minus(first))),
        );
    }
}

#[inline(always)]
fn phase(origin: u64, space: Space, geometry: Geometry) -> u64 {
    origin & u64::from(if space == Space::Shared { geometry.bank_width } else { geometry.sector } - 1)
}

impl Pattern {
    /// Takes on the pattern of `request`, and gives the origin from which its extents count.
    #[inline(always)]
    pub fn update(&mut self, request: &Request<'_>, geometry: Geometry) -> u64 {
        let leader = request.lanes.0.trailing_zeros() as usize;
        let address = request.address(leader);
        let is_same = self.lanes == request.lanes
            && match request.bases {
                Bases::Narrow(bases) => self.narrow.describe(bases, leader, request.lanes),
                Bases::Wide(bases) => self.wide.describe(bases, leader, request.lanes),
            };
        let (origin, phase) = match request.space {
            Space::Local => (interleave(address & !(LOCAL_WORD - 1), 0, request), address % LOCAL_WORD),
            space => (address, phase(address, space, geometry)),
        };
        if !is_same || (phase != self.phase && request.space == Space::Local) {
            self.measure(request, leader, origin);
        } else if phase == self.phase {
            return origin;
        }
        self.price(origin, phase, request.space, geometry);
        origin
    }

    fn price(&mut self, origin: u64, phase: u64, space: Space, geometry: Geometry) {
        self.phase = phase;
        self.cost = match space {
            Space::Shared => wavefronts(&self.extents, origin, geometry),
            _ => sectors(&self.extents, origin, geometry),
        };
    }

    #[inline(never)]
    fn measure(&mut self, request: &Request<'_>, leader: usize, origin: u64) {
        (self.lanes, self.lane_count) = (request.lanes, request.lanes.count());
        match request.bases {
            Bases::Narrow(bases) => self.narrow.measure(bases, leader),
            Bases::Wide(bases) => self.wide.measure(bases, leader),
        }
        let from_origin = |address: u64| address.wrapping_sub(origin) as i64;
        if request.space == Space::Local {
            let words = (0..request.size.into()).step_by(LOCAL_WORD as usize);
            let places = words.flat_map(|word| {
                let place = move |lane| interleave(request.address(lane).wrapping_add(word), lane, request);
                request.lanes.into_iter().map(place)
            });
            self.cover(&mut places.map(from_origin).collect::<Vec<_>>(), request.size.min(LOCAL_WORD as u32));
        } else {
            let mut starts = [0; WIDEST];
            starts
                .iter_mut()
                .zip(request.lanes)
                .for_each(|(start, lane)| *start = from_origin(request.address(lane)));
            self.cover(&mut starts[..self.lane_count as usize], request.size);
        }
    }

    /// Makes the extents those of `size` bytes from each of `starts`, of which there is at least one.
    pub fn cover(&mut self, starts: &mut [i64], size: u32) {
        starts.sort_unstable();
        self.extents.clear();
        let (mut repeats, mut most, mut same) = (0, 1, 1);
        let mut extent = Extent { start: starts[0], bytes: size };
        for (&previous, &start) in starts.iter().zip(&starts[1..]) {
            let step = start.abs_diff(previous);
            same = if step == 0 { same + 1 } else { 1 };
            (repeats, most) = (repeats + u32::from(step == 0), most.max(same));
            if step <= size.into() {
                extent.bytes += step as u32;
            } else {
                self.extents.push(std::mem::replace(&mut extent, Extent { start, bytes: size }));
            }
        }
        self.extents.push(extent);
        (self.repeats, self.contenders) = (repeats, most);
    }
}

/// Where a lane's byte of local memory is among those of its warp.
pub fn interleave(address: u64, lane: usize, request: &Request<'_>) -> u64 {
    let word = (address / LOCAL_WORD).wrapping_mul(request.bases.width() as u64).wrapping_add(lane as u64);
    word.wrapping_mul(LOCAL_WORD) + address % LOCAL_WORD
}

/// The numbers of the distinct units of `unit` bytes that extents touch, as ascending ranges.
#[inline(always)]
pub fn units(extents: &[Extent], origin: u64, unit: u32) -> impl Iterator<Item = std::ops::Range<u64>> {
    let (shift, mut previous) = (unit.trailing_zeros(), None);
    extents.iter().map(move |extent| {
        let start = origin.wrapping_add_signed(extent.start);
        let (first, last) = (start >> shift, start.saturating_add(u64::from(extent.bytes) - 1) >> shift);
        first + u64::from(previous.replace(last) == Some(first))..last + 1
    })
}

#[inline(always)]
fn sectors(extents: &[Extent], origin: u64, geometry: Geometry) -> Cost {
    let (mut actual, mut bytes) = (0, 0);
    for (range, extent) in units(extents, origin, geometry.sector).zip(extents) {
        (actual, bytes) = (actual + (range.end - range.start), bytes + extent.bytes);
    }
    Cost { actual: actual as u32, ideal: (bytes + geometry.sector - 1) >> geometry.sector.trailing_zeros() }
}

/// A bank gives one word in each pass, to any number of lanes.
#[inline(never)]
pub fn wavefronts(extents: &[Extent], origin: u64, geometry: Geometry) -> Cost {
    let (mut depths, mut words, mut deepest) = ([0u16; WIDEST], 0u32, 0);
    for word in units(extents, origin, geometry.bank_width).flatten() {
        let depth = &mut depths[(word & u64::from(geometry.banks - 1)) as usize % WIDEST];
        *depth += 1;
        (words, deepest) = (words + 1, deepest.max(*depth));
    }
    Cost { actual: deepest.into(), ideal: words.div_ceil(geometry.banks) }
}

#[cfg(test)]
mod tests;
