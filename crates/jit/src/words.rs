//! Wide values as pairs of words, and flags as bits, for instruction sets whose registers hold them so.

use iced_x86::Code::*;
use rustc_hash::FxHashMap;

use crate::graph::{Form, Node};
use crate::{Group, Value};

/// What a region knows of pairs of words.
#[derive(Default)]
pub struct Pairs {
    /// The words that wide values were made of, and the wide values that words were taken from.
    pub words: FxHashMap<[Node; 2], [Value; 2]>,
    wholes: FxHashMap<[Node; 2], Value>,
    /// The sum that each carry came out of, and its terms.
    pub carries: FxHashMap<Node, (Node, [Value; 2])>,
    /// Of words that are a wide sum: the terms of the low one, and those of the high one.
    pub sums: FxHashMap<[Node; 2], [[Value; 2]; 2]>,
}

impl Group<'_> {
    /// The low and the high word. Nothing is computed if the value was [made](Self::pair) of them.
    pub(crate) fn split(&mut self, whole: Value) -> [Value; 2] {
        if let Some(bits) = self.known(whole) {
            return [bits, bits >> 32].map(|bits| self.constant(bits, false));
        } else if let Some(&words) = self.0.pairs.words.get(&whole.parts) {
            return words;
        }
        let words = [false, true].map(|high| self.word(whole, high));
        self.0.pairs.wholes.insert(words.map(|word| word.parts[0]), whole);
        words
    }

    pub(crate) fn pair(&mut self, words @ [low, high]: [Value; 2]) -> Value {
        if let (Some(low), Some(high)) = (self.known(low), self.known(high)) {
            return self.constant(high << 32 | low, true);
        } else if let Some(&whole) = self.0.pairs.wholes.get(&words.map(|word| word.parts[0])) {
            return whole;
        }
        let whole = self.join(low, high);
        self.0.pairs.words.insert(whole.parts, words);
        whole
    }

    /// In every lane, a bit from each flag of a row.
    pub(crate) fn ballot(&mut self, flags: [Value; 4]) -> Value {
        if flags.iter().all(|&flag| flag.uniform && flag == flags[0]) {
            return flags[0];
        }
        let votes = self.votes(flags, true);
        Value::narrow(self.0.compute(VEX_Vpmovmskb_r32_ymm, Form::Signs, &[votes]), true)
    }

    /// A vector with a byte for each flag of a row. Packing interleaves them, so their order costs extra.
    pub(crate) fn votes(&mut self, flags: [Value; 4], in_order: bool) -> Node {
        let ([a, b, c, d], plain) = (flags.map(|flag| flag.parts[0]), Form::Plain(None));
        let halves = [[a, b], [c, d]].map(|pair| self.0.compute(VEX_Vpackssdw_ymm_ymm_ymmm256, plain, &pair));
        let bytes = self.0.compute(VEX_Vpacksswb_ymm_ymm_ymmm256, plain, &halves);
        let order = self.0.constant([0, 4, 1, 5, 2, 6, 3, 7]);
        if in_order { self.0.compute(VEX_Vpermd_ymm_ymm_ymmm256, plain, &[order, bytes]) } else { bytes }
    }

    /// All ones in each lane of a row's group whose bit is set, or else in each whose bit is clear.
    pub(crate) fn flags_of(&mut self, bits: Value, group: usize, set: bool) -> Value {
        if let Some(all @ (0 | 0xffff_ffff)) = self.known(bits) {
            return self.constant(if set { all } else { !all }, false);
        }
        let own = self.by_lane(|lane| 1 << (8 * group as u32 + lane));
        let chosen = if set { self.and(bits, own) } else { self.clear(bits, own) };
        self.equal(chosen, own)
    }

    pub(crate) fn by_lane(&mut self, word: impl Fn(u32) -> u32) -> Value {
        Value::narrow(self.0.constant(std::array::from_fn(|lane| word(lane as u32))), false)
    }

    /// In every lane, what a narrow value has in its first.
    pub(crate) fn first_lane(&mut self, a: Value) -> Value {
        Value::narrow(self.0.compute(VEX_Vpbroadcastd_ymm_xmmm32, Form::FromHalf, &a.parts[..1]), true)
    }

    /// The high word of the product of two narrow values.
    pub(crate) fn mul_high(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let code = if signed { VEX_Vpmuldq_ymm_ymm_ymmm256 } else { VEX_Vpmuludq_ymm_ymm_ymmm256 };
        let mut high_words = |node| self.0.compute(VEX_Vpsrlq_ymm_ymm_imm8, Form::Shift(32), &[node]);
        let odd = [a, b].map(|it| if it.uniform { it.parts[0] } else { high_words(it.parts[0]) });
        let [even, odd] =
            [[a.parts[0], b.parts[0]], odd].map(|factors| self.0.compute(code, Form::Commuting, &factors));
        let even = self.0.compute(VEX_Vpsrlq_ymm_ymm_imm8, Form::Shift(32), &[even]);
        let both = self.0.compute(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, Form::Plain(Some(0xaa)), &[even, odd]);
        Value::narrow(both, a.uniform && b.uniform)
    }
}
