//! The operands and results of lockstep code's formulas.

use super::Lockstep;
use crate::Value;
use crate::lockstep::{Cell, Formula, Operand, Recipe, Shape, Source};

/// What a formula gives for one group: the words of its result, and a narrow flag.
#[derive(Clone, Copy)]
struct Outcome {
    words: [Value; 2],
    flag: Value,
}

impl Lockstep<'_> {
    pub(super) fn word(&mut self, cell: Cell, row: u8, group: usize) -> Value {
        match cell {
            Cell::Scalar(index) => self.scalar(index),
            Cell::Vector(register) => self.vector(register, row)[group],
        }
    }

    fn word_of(&mut self, source: Source, word: u8, row: u8, group: usize) -> Value {
        match source {
            Source::Constant(bits) => self.constant(bits >> (32 * word)),
            Source::Cells(first, count) if word < count => self.word(first.after(word.into()), row, group),
            Source::LaneNumber if word == 0 => {
                self.shared.group().by_lane(|lane| 32 * u32::from(row) + 8 * group as u32 + lane)
            }
            Source::Cells(..) | Source::LaneNumber => self.constant(0),
        }
    }

    pub(super) fn operand(&mut self, Operand { source, shape }: Operand, row: u8, group: usize) -> Value {
        match shape {
            Shape::Narrow => self.word_of(source, 0, row, group),
            Shape::Wide => {
                let words = [0, 1].map(|word| self.word_of(source, word, row, group));
                self.shared.group().pair(words)
            }
            Shape::Flag => {
                let bits = self.word_of(source, row, row, group);
                let known = self.flags.get(&(bits.parts[0], Some(row))).map(|flags| flags[group]);
                known.unwrap_or_else(|| self.shared.group().flags_of(bits, group, true))
            }
        }
    }

    fn apply(&mut self, formula: &Formula, operands: [Value; 4]) -> Outcome {
        self.terms(operands, |terms| {
            let (result, flag) = match formula.recipe {
                Recipe::Flagged(recipe) => recipe(terms),
                Recipe::Plain(recipe) => match recipe(terms) {
                    result if formula.destination.and(formula.flag).is_some() => (result, !result.equals(0)),
                    result => (result, result),
                },
            };
            let high = if result.is_wide() { result.high() } else { result.like(0) };
            Outcome { words: [result.low().value, high.value], flag: flag.low().value }
        })
    }

    pub(super) fn scalar_formula(&mut self, formula: &Formula) {
        let operands = formula.operands.map(|operand| {
            if operand.shape != Shape::Flag {
                return self.operand(operand, 0, 0);
            }
            let bits = self.word_of(operand.source, 0, 0, 0);
            let known = self.flags.get(&(bits.parts[0], None)).map(|flags| flags[0]);
            known.unwrap_or_else(|| self.terms([bits], |[bits]| (!bits.equals(0)).value))
        });
        let Outcome { words, flag } = self.apply(formula, operands);
        if let Some((Cell::Scalar(first), count)) = formula.destination {
            (first..).zip(&words[..count.into()]).for_each(|(index, &word)| self.set_scalar(index, word));
        }
        if let Some((index, _)) = formula.flag {
            let bit = self.terms([flag], |[flag]| (flag & 1).value);
            self.flags.insert((bit.parts[0], None), [flag; 4]);
            self.set_scalar(index, bit);
        }
    }

    pub(super) fn vector_formula(&mut self, formula: &Formula) {
        let mut ballots = [self.constant(0); 2];
        for row in self.running.clone() {
            let outcomes = self.each_group(row, |this, group| {
                let operands = formula.operands.map(|operand| this.operand(operand, row, group));
                this.apply(formula, operands)
            });
            if let Some((Cell::Vector(first), count)) = formula.destination {
                for word in 0..count {
                    self.set_vector(
                        first + u16::from(word),
                        row,
                        outcomes.map(|it| it.words[usize::from(word)]),
                    );
                }
            }
            if formula.flag.is_some() {
                ballots[usize::from(row)] =
                    self.ballot(row, outcomes.map(|it| it.flag), formula.inverts_flag);
            }
        }
        if let Some((first, count)) = formula.flag {
            (first..).zip(&ballots[..count.into()]).for_each(|(index, &word)| self.set_scalar(index, word));
        }
    }

    /// The bits of a row's flags. A later formula that reads them gets the flags, so they are often never worked out.
    fn ballot(&mut self, row: u8, flags: [Value; 4], inverts: bool) -> Value {
        let inversion = if inverts { u64::MAX } else { 0 };
        let both = [self.shared.group().ballot(flags), self.mask[usize::from(row)]];
        let bits = self.terms(both, |[bits, mask]| ((bits ^ inversion) & mask).value);
        let flags =
            self.each_group(row, |this, group| this.terms([flags[group]], |[it]| (it ^ inversion).value));
        self.flags.insert((bits.parts[0], Some(row)), flags);
        bits
    }
}
