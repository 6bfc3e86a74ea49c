//! Finding the instruction that makes a NaN or an infinity from finite inputs.
//!
//! Correct code makes them all the time on its way to a finite result. So each lane only remembers where it last made
//! one and what has since become of it, and that is reported if the lane stores it.

use std::sync::Arc;

use lanes::Mask;
use lanes::float::Format;
use machine::observe::{Hazard, NonFinite};

use crate::exec::parcel::Parcel;
use crate::isa::Trait;
use crate::lower::{Rule, Step};
use crate::wave::Exec;

/// For each lane: the making, with the value that was made and the latest that has come of it.
#[derive(Clone, Default)]
pub struct Origins(Vec<Option<(Arc<NonFinite>, [Mark; 2])>>);

/// A half, or the word of a wider value that holds its exponent. Neither has the sign.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Half(u16),
    Word(u32),
}

impl Mark {
    fn of(format: Format, value: u64) -> Mark {
        match format.bits() {
            16 => Mark::Half(value as u16 & !(1 << 15)),
            bits => Mark::Word((value >> (bits - 32)) as u32 & !(1 << 31)),
        }
    }

    fn is_in(self, word: u32) -> bool {
        [(Format::F32, word), (Format::F16, word), (Format::F16, word >> 16)]
            .into_iter()
            .any(|(format, value)| Mark::of(format, value.into()) == self)
    }
}

impl Exec<'_> {
    /// The sources of a step that computes a float, if those are followed.
    pub(super) fn floats_before(&self, step: &Step) -> Option<Box<[[u64; 64]; 4]>> {
        let is_followed = self.plan.program.options().nan
            && step.rule == Rule::Computes
            && step.signature.result.format().is_some();
        is_followed.then(|| Box::new(step.sources.map(|source| self.wave.registers.values(source))))
    }

    pub(super) fn follow_floats(&mut self, step: &Step, before: Option<Box<[[u64; 64]; 4]>>) {
        let (Some(sources), Some(format)) = (before, step.signature.result.format()) else { return };
        let opcode = self.function.instructions[step.instruction as usize].opcode;
        let results = self.wave.registers.values(step.destination);
        // The last step of a division is given the operands again after its estimate.
        let skipped = usize::from(opcode.has(Trait::EndsDivision));
        for lane in (self.wave.registers.exec() & self.wave.present)
            .filter(|lane| !format.decode(results[lane]).is_finite())
        {
            let floats = step.signature.sources.iter().zip(sources.iter()).skip(skipped);
            let mut operands: Vec<f64> =
                floats.filter_map(|(of, values)| Some(of.format()?.decode(values[lane]))).collect();
            if skipped > 0 {
                operands.reverse();
            }
            let result = format.decode(results[lane]);
            let is_new = operands.iter().all(|operand| operand.is_finite()) && !opcode.has(Trait::Inspects);
            let made = is_new.then(|| {
                Arc::new(NonFinite { thread: self.thread(step, lane), result, operands, is_chosen: false })
            });
            let origins = &mut self.watch().non_finite.0;
            origins.resize(64, None);
            let is_source = |mark: &Mark| {
                let mut floats = step.signature.sources.iter().zip(sources.iter());
                floats.any(|(of, values)| of.format().is_some_and(|of| Mark::of(of, values[lane]) == *mark))
            };
            let mark = Mark::of(format, results[lane]);
            match (made, &mut origins[lane]) {
                (Some(made), origin) => *origin = Some((made, [mark; 2])),
                (None, Some((_, marks))) if marks.iter().any(is_source) => marks[1] = mark,
                _ => {}
            }
        }
    }

    pub(super) fn report_stored_floats(&mut self, step: &Step, parcel: &Parcel, lanes: Mask) {
        for lane in if self.wave.watch.as_ref().is_none_or(|watch| watch.non_finite.0.is_empty()) {
            Mask::NONE
        } else {
            lanes
        } {
            let words = &parcel.words[lane][..step.sources[1].words().into()];
            let is_stored = |(_, marks): &mut (_, [Mark; 2])| {
                words.iter().any(|&word| marks.iter().any(|mark| mark.is_in(word)))
            };
            if let Some((made, _)) = self.watch().non_finite.0[lane].take_if(is_stored) {
                self.hazard(step.instruction, Mask::only(lane), Hazard::NonFinite(made));
            }
        }
    }
}
