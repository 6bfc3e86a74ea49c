//! The distinct bytes of global memory that instructions have touched.

use rustc_hash::FxHashMap;

use crate::pattern::Extent;

const WORDS: usize = 64;
const PAGE_BITS: u64 = 64 * WORDS as u64;

type Page = [u64; WORDS];

/// A set of aligned elements of one size, with a bit for each in pages that exist once they are touched.
#[derive(Clone, Default)]
pub struct Footprint {
    /// The logarithm of an element's size.
    shift: u32,
    places: FxHashMap<u64, u32>,
    pages: Vec<Page>,
    /// The number and the place of the page that was touched last.
    latest: Option<(u64, u32)>,
}

impl Footprint {
    pub fn new(element_size: u32) -> Footprint {
        Footprint { shift: element_size.trailing_zeros(), ..Footprint::default() }
    }

    #[inline(always)]
    pub fn add_extents(&mut self, origin: u64, extents: &[Extent]) {
        for extent in extents {
            self.add(origin.wrapping_add_signed(extent.start), extent.bytes);
        }
    }

    /// Adds whole elements.
    #[inline(always)]
    fn add(&mut self, address: u64, bytes: u32) {
        let (mut element, mut left) = (address >> self.shift, u64::from(bytes >> self.shift));
        while left > 0 {
            let count = left.min(64 - element % 64);
            self.page(element / PAGE_BITS)[(element / 64) as usize % WORDS] |=
                u64::MAX >> (64 - count) << (element % 64);
            (element, left) = (element.wrapping_add(count), left - count);
        }
    }

    #[inline(always)]
    fn page(&mut self, number: u64) -> &mut Page {
        let place = match self.latest {
            Some((latest, place)) if latest == number => place,
            _ => self.find(number),
        };
        &mut self.pages[place as usize]
    }

    #[inline(never)]
    fn find(&mut self, number: u64) -> u32 {
        let place = *self.places.entry(number).or_insert_with(|| {
            self.pages.push([0; WORDS]);
            self.pages.len() as u32 - 1
        });
        self.latest = Some((number, place));
        place
    }

    /// The union of `sets`, in elements as small as the smallest of theirs.
    pub fn union<'a>(sets: impl Iterator<Item = &'a Footprint> + Clone) -> Footprint {
        let shift = sets.clone().map(|set| set.shift).min().unwrap_or(0);
        let mut union = Footprint { shift, ..Footprint::default() };
        sets.for_each(|set| union.absorb(set));
        union
    }

    /// The elements of `other` must be no smaller.
    pub fn absorb(&mut self, other: &Footprint) {
        for (&number, &place) in &other.places {
            let theirs = &other.pages[place as usize];
            if other.shift == self.shift {
                self.page(number).iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours |= theirs);
                continue;
            }
            for (first, mut word) in (number * PAGE_BITS..).step_by(64).zip(*theirs) {
                while word != 0 {
                    let skipped = word.trailing_zeros();
                    let run = (word >> skipped).trailing_ones();
                    self.add((first + u64::from(skipped)) << other.shift, run << other.shift);
                    word &= !(u64::MAX >> (64 - run) << skipped);
                }
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        self.words().map(|word| u64::from(word.count_ones())).sum::<u64>() << self.shift
    }

    /// How many sectors hold any of it.
    pub fn sectors(&self, sector: u32) -> u64 {
        let elements = sector >> self.shift;
        if elements <= 1 {
            return self.bytes() / u64::from(sector);
        } else if elements > 64 {
            let sectors = self.pages.as_flattened().chunks(elements as usize / 64);
            return sectors.filter(|words| words.iter().any(|&word| word != 0)).count() as u64;
        }
        let firsts = (0..64).step_by(elements as usize).fold(0u64, |bits, bit| bits | 1 << bit);
        let any = |word: u64| (0..elements.ilog2()).fold(word, |word, step| word | word >> (1 << step));
        self.words().map(|word| u64::from((any(word) & firsts).count_ones())).sum()
    }

    fn words(&self) -> impl Iterator<Item = u64> {
        self.pages.as_flattened().iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_union_of_sets_with_different_elements_has_each_byte_once() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..40 {
            let (mut sets, mut bytes) = (Vec::new(), BTreeSet::new());
            for _ in 0..random.usize(1..4) {
                let size = 1 << random.u32(..6);
                let mut set = Footprint::new(size);
                for _ in 0..20 {
                    let start = random.u64(..40_000).next_multiple_of(size.into());
                    let length = size * random.u32(1..=64);
                    set.add(start, length);
                    bytes.extend(start..start + u64::from(length));
                }
                sets.push(set);
            }
            let union = Footprint::union(sets.iter());
            assert_eq!(union.bytes(), bytes.len() as u64);
            for size in [32, 128] {
                let sectors: BTreeSet<u64> = bytes.iter().map(|byte| byte / u64::from(size)).collect();
                assert_eq!(union.sectors(size), sectors.len() as u64);
            }
        }
    }
}
