//! Which bits of a result are undefined when some bits of its sources are.
//!
//! As for PTX, there is no rule for each formula. The step is run again with the undefined bits set to several
//! patterns, and the result's undefined bits are those that change. That also follows a lane's bit through masks.

use std::hash::BuildHasher;
use std::mem::discriminant;

use lanes::Mask;
use machine::memory::Poison;
use rustc_hash::FxBuildHasher;

use crate::isa::{Opcode, Trait};
use crate::lower::{Rule, Slot, Step};
use crate::wave::Exec;

/// Bytes for the undefined bits of odd and of even sources. As floats they give zero, a NaN, and huge and tiny values.
const PATTERNS: [[u8; 2]; 6] = [[0, 0], [0xff, 0xff], [0, 0xff], [0x7f, 0x80], [0x80, 0x7e], [0xfe, 0x3d]];
const ALL: Mask = Mask(u64::MAX);
const WORD: u64 = u32::MAX as u64;

/// One register, and what it held before the step.
struct Word {
    slot: Slot,
    values: [u64; 64],
}

impl Exec<'_> {
    fn saved(&self, slot: Slot) -> impl Iterator<Item = Word> {
        slot.each_word().map(|slot| Word { slot, values: self.wave.registers.values(slot) })
    }

    /// Runs a step that computes or moves, and works out the poison of its results.
    pub(super) fn propagate(&mut self, step: &Step) {
        let is_lanewise = step.rule != Rule::Mixes && !matches!(step.destination, Slot::Scalar { .. });
        let is_scalar = !is_lanewise || step.flag == (Slot::Scalar { index: crate::lower::SCC, words: 1 });
        let lanes = if is_scalar { ALL } else { self.wave.registers.exec() };
        let taint = &mut self.watch().taint;
        if taint.is_pristine() {
            return step.handler.call(self, step);
        } else if step.sources.iter().all(|&source| (taint.lanes(source) & lanes).is_empty()) {
            taint.clear(step.destination, lanes);
            taint.clear(step.flag, lanes);
            return step.handler.call(self, step);
        }
        let (poisons, ties) =
            (std::array::from_fn::<_, 64, _>(|lane| self.poison_of_sources(step, lane)), self.ties(step));
        let any = lanes.into_iter().map(|lane| poisons[lane]).fold(Poison::NONE, Poison::union);
        // The trials run last, since they overwrite any source that is also a result.
        let (masked, sums) = (self.only_masked(step, lanes), self.terms_of_sums(step));
        for (word, mut changed) in self.run_trials(step) {
            let is_flag = step.flag.overlaps(word);
            if matches!(word, Slot::Scalar { .. }) {
                let bits = if word == step.flag.word(0) { ties.0 } else { ties.0 >> 32 };
                changed[0] |= if is_flag {
                    bits & if is_scalar { 1 } else { lanes.0 >> (32 * u8::from(word != step.flag.word(0))) }
                } else {
                    0
                };
                let rule = if is_flag && !is_scalar { None } else { Some(step.rule) };
                self.set_poison(word, 0, result(rule, any, changed[0] as u32, masked.contains(0)));
                continue;
            }
            for lane in lanes {
                let sources = if step.rule == Rule::Mixes { any } else { poisons[lane] };
                let poison = result(Some(step.rule), sources, changed[lane] as u32, masked.contains(lane));
                let term = match &sums {
                    Some(terms) => terms[lane],
                    None if step.rule == Rule::Moves && poison.bits == sources.bits => sources.origin.term(),
                    None => self.new_term(word, lane),
                };
                let origin = poison.origin.with_term(term);
                let cancels = sums.is_some() && origin.term() == 0 && self.subtracts(step);
                self.set_poison(word, lane, if cancels { Poison::NONE } else { Poison { origin, ..poison } });
            }
        }
    }

    /// The trait of this kind, if the step is the formula of an opcode that has it.
    fn trait_of(&self, step: &Step, like: Trait) -> Option<Trait> {
        let mut opcodes = self.function.instructions[step.instruction as usize].parts().map(|it| it.opcode);
        let is_own = |opcode: &&Opcode| {
            opcode.signature == step.signature && opcode.has(Trait::Moves) == (step.rule == Rule::Moves)
        };
        opcodes.find_map(|opcode| Some(opcode).filter(is_own)?.get(like))
    }

    /// The lanes in which a step counts as copying, though it may settle single bits. That leaves out the setting of a
    /// variable's bits in a word that is wholly undefined, as in `bitmap[i] |= bit`.
    fn only_masked(&self, step: &Step, lanes: Mask) -> Mask {
        let (Some(Trait::Masks { only_sets }), Some(watch)) =
            (self.trait_of(step, Trait::Masks { only_sets: false }), &self.wave.watch)
        else {
            return Mask::NONE;
        };
        // Without optimisation, a vector instruction gets its constants in scalar registers.
        let variables =
            || step.sources.iter().filter(|&it| discriminant(it) == discriminant(&step.destination));
        let is_whole = |lane: usize| variables().any(|it| watch.taint.get(it.word(0), lane).bits == WORD);
        lanes.filter(|lane| !(only_sets && variables().count() > 1 && is_whole(lane)))
    }

    fn signs(&self, step: &Step) -> Option<[i8; 3]> {
        if let Trait::Sums(signs) = self.trait_of(step, Trait::Sums([0; 3]))? { Some(signs) } else { None }
    }

    fn subtracts(&self, step: &Step) -> bool {
        self.signs(step).is_some_and(|signs| signs.contains(&-1))
    }

    /// The [terms](machine::memory::Undefined::term) of a sum or a difference, in which those of its sources may cancel.
    fn terms_of_sums(&self, step: &Step) -> Option<[u32; 64]> {
        let (signs, watch) = (self.signs(step)?, self.wave.watch.as_ref()?);
        Some(std::array::from_fn(|lane| {
            let term = |source: Slot| match watch.taint.get(source, lane) {
                poison if poison.is_none() => 0,
                poison if poison.origin.term() == 0 => self.new_term(source, lane),
                poison => poison.origin.term(),
            };
            let signed =
                step.sources.into_iter().zip(signs).map(|(it, sign)| term(it).wrapping_mul(sign as u32));
            signed.fold(0, u32::wrapping_add)
        }))
    }

    /// A term that is unlikely to be any other value's.
    pub(super) fn new_term(&self, word: Slot, lane: usize) -> u32 {
        FxBuildHasher.hash_one((self.context.time.executed, word, lane)) as u32 | 1
    }

    /// Of a selection whose mask is defined, only the chosen source counts.
    fn poison_of_sources(&self, step: &Step, lane: usize) -> Poison {
        let Some(watch) = &self.wave.watch else { return Poison::NONE };
        if step.selects() && watch.taint.lanes(step.sources[2]).is_empty() {
            let chosen = (self.wave.registers.scalar(step.sources[2]) >> lane & 1) as usize;
            return watch.taint.union(&step.sources[chosen..=chosen], lane);
        }
        watch.taint.union(&step.sources, lane)
    }

    /// The lanes of a comparison whose sources could be equal. No pattern is likely to make them so.
    fn ties(&self, step: &Step) -> Mask {
        let [a, b, ..] = step.sources;
        let Some(watch) = self
            .wave
            .watch
            .as_ref()
            .filter(|_| step.destination == Slot::None && step.rule == Rule::Computes && a != b)
        else {
            return Mask::NONE;
        };
        let (registers, of) = (&self.wave.registers, step.signature.sources[0]);
        let width = if of.is_half() { 0xffff } else { u64::MAX >> (64 - 32 * of.words().max(1)) };
        Mask::first(registers.width()).filter(|lane| {
            let word = |index: u8| watch.taint.union(&[a.word(index), b.word(index)], lane).bits;
            let undefined = word(0) | if of.words() == 2 { word(1) << 32 } else { 0 };
            undefined & 0xff == 0xff
                && (registers.get(a, lane) ^ registers.get(b, lane)) & width & !undefined == 0
        })
    }

    /// Runs the step under each pattern and then as it is. Gives each word of its results with the bits that varied.
    fn run_trials(&mut self, step: &Step) -> Vec<(Slot, [u64; 64])> {
        let results: Vec<Word> = self.saved(step.destination).chain(self.saved(step.flag)).collect();
        let mut sources = Vec::new();
        for (index, word) in step
            .sources
            .into_iter()
            .enumerate()
            .flat_map(|(index, slot)| self.saved(slot).map(move |word| (index, word)))
        {
            let taint = self
                .wave
                .watch
                .as_ref()
                .map(|watch| &watch.taint)
                .filter(|taint| !taint.lanes(word.slot).is_empty());
            sources.extend(taint.map(|taint| {
                (index, std::array::from_fn::<_, 64, _>(|lane| taint.get(word.slot, lane).bits), word)
            }));
        }
        let mut trial = |patterns: Option<[u8; 2]>| {
            let registers = &mut self.wave.registers;
            // A result may be one of the sources, so the results are restored first.
            results.iter().for_each(|word| registers.set_values(word.slot, &word.values, ALL));
            for (index, undefined, Word { slot, values }) in &sources {
                let pattern = |lane: usize| {
                    patterns.map_or(values[lane], |bytes| u64::from_le_bytes([bytes[index % 2]; 8]))
                };
                let mixed = std::array::from_fn(|lane| {
                    values[lane] ^ (values[lane] ^ pattern(lane)) & undefined[lane]
                });
                registers.set_values(*slot, &mixed, ALL);
            }
            step.handler.call(self, step);
            results.iter().map(|word| self.wave.registers.values(word.slot)).collect::<Vec<_>>()
        };
        let (outcomes, real) = (PATTERNS.map(|patterns| trial(Some(patterns))), trial(None));
        let varied = |word: usize, lane: usize| {
            outcomes.iter().fold(0, |bits, outcome| bits | outcome[word][lane] ^ real[word][lane])
        };
        results
            .iter()
            .enumerate()
            .map(|(index, word)| (word.slot, std::array::from_fn(|lane| varied(index, lane))))
            .collect()
    }
}

/// The poison of a word in which the trials changed some bits. Without a rule, the word is a mask of lanes.
fn result(rule: Option<Rule>, sources: Poison, changed: u32, is_masked: bool) -> Poison {
    let is_whole_bytes = changed.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff));
    let (bits, origin) = match rule {
        _ if changed == 0 => return Poison::NONE,
        Some(Rule::Moves) if is_whole_bytes || is_masked || u64::from(changed) == sources.bits => {
            (changed, sources.origin)
        }
        Some(Rule::Moves) | None => (changed, sources.origin.computed()),
        // A few trials do not move every bit that a carry could, so the bits between those that moved count too.
        Some(_) => (
            u32::MAX >> changed.leading_zeros() & u32::MAX << changed.trailing_zeros(),
            sources.origin.computed(),
        ),
    };
    Poison { bits: bits.into(), origin }
}
