//! The lists of loads that a block has been given, and what can be known of each load before it is made.

use std::cell::Cell;
use std::sync::Arc;

use lanes::{Mask, WIDTH};
use machine::observe::{Load, Loads, Shape, Spacing};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Wanted;
use super::launch::LaunchRaces;
use super::site::Site;

#[derive(Clone, Copy)]
pub struct ListId(usize);

/// A load that is to be checked.
pub struct Checked {
    pub load: Load,
    pub site: Arc<Site>,
    /// In the order of their lanes.
    pub pieces: SmallVec<[Piece; 2]>,
    /// Where its stamp was in the last page that it visited.
    pub hint: Cell<usize>,
}

/// Consecutive lanes that are evenly spaced, as each row of a block is.
pub struct Piece {
    pub lanes: Mask,
    /// Where lane 0 would be, from the load's origin.
    offset: u64,
    stride: u64,
}

#[derive(Default)]
pub struct Lists {
    /// By the address of each list, which is held so that no other can have it.
    ids: FxHashMap<usize, (ListId, Arc<[Load]>)>,
    checked: Vec<Box<[Checked]>>,
}

impl Lists {
    /// `sites` are the block's, by the keys of their paths.
    #[inline(always)]
    pub fn find(
        &mut self,
        all: &Loads<'_>,
        launch: &LaunchRaces,
        sites: &mut FxHashMap<u64, Arc<Site>>,
    ) -> ListId {
        match self.ids.get(&Arc::as_ptr(all.loads).addr()) {
            Some(&(id, _)) => id,
            None => self.add(all, launch, sites),
        }
    }

    #[cold]
    fn add(
        &mut self,
        all: &Loads<'_>,
        launch: &LaunchRaces,
        sites: &mut FxHashMap<u64, Arc<Site>>,
    ) -> ListId {
        let checked = all.loads.iter().filter(|load| !(load.is_dead && launch.wanted == Wanted::Races));
        let prepare = |load: &Load| Checked {
            load: load.clone(),
            site: sites.entry(load.key).or_insert_with(|| launch.sites.get(&all.code(load))).clone(),
            pieces: pieces(load),
            hint: Cell::new(0),
        };
        let id = ListId(self.checked.len());
        self.checked.push(checked.map(prepare).collect());
        self.ids.insert(Arc::as_ptr(all.loads).addr(), (id, all.loads.clone()));
        id
    }

    #[inline(always)]
    pub fn checked(&self, id: ListId) -> &[Checked] {
        &self.checked[id.0]
    }
}

impl Piece {
    #[inline(always)]
    pub fn shape(&self, origin: u64) -> Shape<'static> {
        Shape::Strided { first: origin.wrapping_add(self.offset), stride: self.stride }
    }
}

fn pieces(load: &Load) -> SmallVec<[Piece; 2]> {
    let distances = match &load.spacing {
        &Spacing::Stride(stride) => {
            return smallvec![Piece {
                lanes: Mask::first(WIDTH),
                offset: load.offset,
                stride: stride.into()
            }];
        }
        Spacing::Listed(distances) => distances.map(i64::from),
    };
    let (mut pieces, mut start) = (SmallVec::new(), 0);
    while let [first, rest @ ..] = &distances[start..] {
        let is_near = |step: &i64| (0..=i64::from(load.size)).contains(step);
        let stride = rest.first().map(|next| next - first).filter(is_near).unwrap_or(0);
        let others =
            rest.iter().zip(1..).take_while(|&(&distance, steps)| distance == first + steps * stride);
        let (end, offset) = (start + 1 + others.count(), first - start as i64 * stride);
        let lanes = Mask::first(end) - Mask::first(start);
        pieces.push(Piece { lanes, offset: load.offset.wrapping_add_signed(offset), stride: stride as u64 });
        start = end;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_put_every_lane_where_its_load_does() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..200 {
            let (width, step, pitch) = (random.usize(1..20), 4 * random.i32(-1..3), 4 * random.i32(-40..40));
            let distances =
                std::array::from_fn(|lane| (lane % width) as i32 * step + (lane / width) as i32 * pitch);
            let spacing = Spacing::Listed(Box::new(distances));
            let load = Load { step: 0, key: 0, origin: 0, offset: 64, spacing, size: 4, is_dead: false };
            let places = |piece: &Piece| {
                Vec::from_iter(piece.lanes.into_iter().map(|lane| piece.shape(9000).at(lane)))
            };
            let found = Vec::from_iter(pieces(&load).iter().flat_map(places));
            assert_eq!(found, distances.map(|distance| (9064 + distance) as u64));
        }
    }
}
