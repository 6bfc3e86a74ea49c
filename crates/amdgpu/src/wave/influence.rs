//! Which of the registers that a wave had at a mark decide what it has done since, so that a loop which only counts its
//! turns is still seen to repeat.

use rustc_hash::FxHashMap;

use crate::isa::{EXEC, M0};
use crate::lower::{Rule, Slot, Step};

/// The scalar registers come first in a set, and then the vector ones.
const SCALARS: usize = 256;
const WORDS: usize = 16;
/// It stands for whatever no comparison of registers can vouch for, such as a clock.
const UNKNOWN: usize = 64 * WORDS - 1;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Set([u64; WORDS]);

impl Set {
    fn only(index: usize) -> Set {
        Set(std::array::from_fn(|word| u64::from(word == index / 64) << (index % 64)))
    }

    fn or(self, other: Set) -> Set {
        Set(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn indices(self) -> impl Iterator<Item = usize> {
        (0..=UNKNOWN).filter(move |index| self.0[index / 64] >> (index % 64) & 1 != 0)
    }
}

fn index_of(word: Slot) -> usize {
    if let Slot::Scalar { index, .. } = word { index.into() } else { SCALARS + word.register() }
}

fn word_at(index: usize) -> Slot {
    match index.checked_sub(SCALARS) {
        Some(register) => Slot::Vector { register: register as u16, words: 1 },
        None => Slot::Scalar { index: index as u8, words: 1 },
    }
}

#[derive(Default)]
pub struct Influence {
    /// For each register that has been written, those at the mark from which its value comes.
    made_from: FxHashMap<usize, Set>,
    /// Those that have reached anything but arithmetic.
    decisive: Set,
}

impl Influence {
    pub fn has_followed_any(&self) -> bool {
        self.decisive != Set::default()
    }

    fn origins(&self, index: usize) -> Set {
        self.made_from.get(&index).copied().unwrap_or_else(|| Set::only(index))
    }

    fn origins_in(&self, slots: impl IntoIterator<Item = Slot>) -> Set {
        let words = slots.into_iter().flat_map(Slot::each_word);
        words.map(|word| self.origins(index_of(word))).fold(Set::default(), Set::or)
    }

    /// `is_whole` says that every lane with a thread is running the step.
    pub fn follow(&mut self, step: &Step, is_whole: bool) {
        let mut given = self.origins_in(step.sources);
        self.decisive = self.decisive.or(self.origins_in([Slot::Scalar { index: EXEC, words: 2 }]));
        match step.rule {
            Rule::Computes | Rule::Moves => {}
            Rule::ReadsClock => given = Set::only(UNKNOWN),
            Rule::Exchanges if step.sources[1] == (Slot::Scalar { index: M0, words: 1 }) => {
                self.decisive = self.decisive.or(Set::only(UNKNOWN));
            }
            _ => self.decisive = self.decisive.or(std::mem::take(&mut given)),
        }
        for word in [step.destination, step.flag].into_iter().flat_map(Slot::each_word) {
            // A temporary's other lanes are never read.
            let replaces = matches!(word, Slot::Scalar { .. })
                || word.is_temporary()
                || is_whole && step.rule != Rule::Exchanges;
            let kept = if replaces { Set::default() } else { self.origins(index_of(word)) };
            self.made_from.insert(index_of(word), given.or(kept));
        }
    }

    /// The registers that must be as they were at the mark for the wave to do the same again and again, if any will do.
    pub fn registers(&self) -> Option<impl Iterator<Item = Slot>> {
        let mut matters = self.decisive;
        loop {
            let more = matters.indices().map(|index| self.origins(index)).fold(matters, Set::or);
            if more == matters {
                return (matters.or(Set::only(UNKNOWN)) != matters).then(|| matters.indices().map(word_at));
            }
            matters = more;
        }
    }
}
