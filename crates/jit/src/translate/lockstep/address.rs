//! Checking that 64-bit addresses keep to their pattern, without working them out.
//!
//! Lockstep code makes an address a word at a time, nearly always from a base that the lanes share and an index. The
//! check is made on the index, and only the address of lane 0 is computed.

use iced_x86::Code::{VEX_Vpmovzxdq_ymm_xmmm128, VEX_Vpsllq_ymm_ymm_imm8, VEX_Vpsrad_ymm_ymm_imm8};

use super::Lockstep;
use crate::Value;
use crate::graph::{Form, Node, Operation, Step};
use crate::pattern::{Pattern, REACH};
use crate::translate::Row;

/// An address as `base + (index << shift)`, where the base is the same in every lane.
#[derive(Clone, Copy)]
struct Indexed {
    base: Value,
    shift: u32,
    /// The index's words. Without a high one, it is the low one extended by its sign.
    low: Value,
    high: Option<Value>,
}

/// A row's words that have been compared with a pattern: what lane 0 has or would have, and what is zero if it holds.
pub struct Compared {
    of: (u8, Row, Pattern),
    found: (Value, Option<Node>),
}

impl Lockstep<'_> {
    /// A vector that starts with the address of lane 0, and one that is zero if the pattern holds.
    pub(super) fn locate(&mut self, addresses: Row, pattern: Pattern) -> (Node, Option<Node>) {
        let by_index = self.locate_by_index(addresses, pattern);
        by_index.unwrap_or_else(|| self.shared.compare_with(addresses, pattern))
    }

    fn locate_by_index(&mut self, addresses: Row, pattern: Pattern) -> Option<(Node, Option<Node>)> {
        let [a, b, c, d] = addresses.map(|address| self.indexed(address));
        let groups @ [Indexed { base, shift, high, .. }, ..] = [a?, b?, c?, d?];
        let is_alike = |it: &Indexed| (it.base, it.shift, it.high.is_some()) == (base, shift, high.is_some());
        let steps = Pattern(pattern.0.map(|offset| offset >> shift));
        (groups.iter().all(is_alike) && steps.0.map(|step| step << shift) == pattern.0).then_some(())?;

        let (low, stray_low) = self.compare(groups.map(|it| it.low), steps);
        let (high, stray_high) = match high {
            Some(_) => self.compare(groups.map(|it| it.high.unwrap_or(it.low)), Pattern::strided(0)),
            None => (self.shared.group().shift_right_by(low, 31, true), None),
        };
        let (extent, is_signed) = (steps.extent(), groups[0].high.is_none());
        // Low words that wrap around keep to their pattern, but the addresses that they make do not.
        let (origin, wraps) = self.terms([base, low, high], |[base, low, high]| {
            let [first, last] = [extent.0, extent.1].map(|step| low + step as u64);
            let wraps = if is_signed { last.signed_below(first) } else { last.below(first) };
            ((base + (low.under(high) << u64::from(shift))).value.parts[0], wraps.value.parts[0])
        });
        let strays = [stray_low, stray_high, (extent != (0, 0)).then_some(wraps)].into_iter().flatten();
        Some((origin, strays.reduce(|a, b| self.shared.or(a, b))))
    }

    /// Arrays that share an index share this.
    fn compare(&mut self, words: Row, pattern: Pattern) -> (Value, Option<Node>) {
        let of = (self.shared.row, words, pattern);
        if let Some(compared) = self.compared.iter().find(|compared| compared.of == of) {
            return compared.found;
        }
        let (origin, stray) = self.shared.compare_with(words, pattern);
        let first = match stray {
            Some(_) => self.shared.group().first_lane(Value::narrow(origin, false)),
            None => Value::narrow(origin, true),
        };
        self.compared.push(Compared { of, found: (first, stray) });
        (first, stray)
    }

    /// How a wide value was made, if its lanes may differ.
    fn indexed(&mut self, address: Value) -> Option<Indexed> {
        (address.wide && !address.uniform).then_some(())?;
        if let Some(&words) = self.shared.graph.pairs.words.get(&address.parts) {
            return Some(self.sum_of_words(words).unwrap_or_else(|| self.index_of_words(words)));
        } else if let Some((common, rest)) = self.shared.group().split_sum(address) {
            return self.displaced(rest, Value::wide([common; 2], true));
        }
        match address.parts.map(|part| self.unary(part)) {
            [Some((VEX_Vpmovzxdq_ymm_xmmm128, _, low)), _] => {
                let words = [Value::narrow(low, false), self.constant(0)];
                Some(self.index_of_words(words))
            }
            [Some((VEX_Vpsllq_ymm_ymm_imm8, Form::Shift(count), first)), Some((_, _, last))] => {
                let inner = self.indexed(Value::wide([first, last], false))?;
                let base = self.terms([inner.base], |[base]| (base << u64::from(count)).value);
                let shift = inner.shift + u32::from(count);
                (shift < REACH.ilog2()).then_some(Indexed { base, shift, ..inner })
            }
            _ => None,
        }
    }

    fn displaced(&mut self, address: Value, by: Value) -> Option<Indexed> {
        let inner = self.indexed(address)?;
        Some(Indexed { base: self.terms([inner.base, by], |[base, by]| (base + by).value), ..inner })
    }

    /// `None` unless the words are those of a sum, one of whose terms is the same in every lane.
    fn sum_of_words(&mut self, words: [Value; 2]) -> Option<Indexed> {
        let terms = *self.shared.graph.pairs.sums.get(&words.map(|word| word.parts[0]))?;
        let [low, high] = terms.map(|[a, b]| if a.uniform { [a, b] } else { [b, a] });
        let [common, rest] = [0, 1].map(|term| self.shared.group().pair([low[term], high[term]]));
        common.uniform.then(|| self.displaced(rest, common))?
    }

    fn index_of_words(&mut self, [low, high]: [Value; 2]) -> Indexed {
        let is_sign =
            self.unary(high.parts[0]) == Some((VEX_Vpsrad_ymm_ymm_imm8, Form::Shift(31), low.parts[0]));
        Indexed {
            base: self.shared.group().constant(0, true),
            shift: 0,
            low,
            high: (!is_sign).then_some(high),
        }
    }

    /// The operation that made a vector, if that had one source.
    fn unary(&self, node: Node) -> Option<(iced_x86::Code, Form, Node)> {
        match self.shared.graph.step(node) {
            Step::Compute(Operation { code, form, sources }) if sources.len() == 1 => {
                Some((*code, *form, sources[0]))
            }
            _ => None,
        }
    }
}
