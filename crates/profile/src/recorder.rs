//! Writing down what the warps of a sampled block run.

use std::ops::Range;

use machine::fault::{Access, Space};
use machine::meter::Listing;

use crate::Geometry;
use crate::pattern::{self, Pattern};
use crate::sample::{BlockStreams, Step, Stream};

pub struct Recorder {
    /// The block's place in the plan.
    pub place: usize,
    whole_steps: usize,
    warps: Vec<WarpRecorder>,
}

#[derive(Clone, Default)]
struct WarpRecorder {
    stream: Stream,
    /// How often the stream has each instruction, up to [`Stream::REPEATS`].
    kept: Vec<u8>,
    /// The accesses of the run that is under way.
    pending: Vec<Step>,
    /// Whether the stream ends with the instruction that ran last.
    is_current: bool,
}

impl Recorder {
    pub fn new(place: usize, warps: u32, whole_steps: usize, listing: &Listing) -> Recorder {
        let warp = WarpRecorder { kept: vec![0; listing.instructions.len()], ..WarpRecorder::default() };
        Recorder { place, whole_steps, warps: vec![warp; warps as usize] }
    }

    pub fn ran(&mut self, warp: u32, instructions: Range<u32>) {
        let WarpRecorder { stream, kept, pending, is_current } = &mut self.warps[warp as usize];
        let keeps_all = stream.steps.len() < self.whole_steps;
        let mut accesses = pending.drain(..).peekable();
        for (instruction, kept) in instructions.clone().zip(&mut kept[instructions.start as usize..]) {
            *is_current = keeps_all || *kept < Stream::REPEATS;
            if *is_current {
                *kept = Stream::REPEATS.min(*kept + 1);
                let access = accesses.next_if(|step| step.instruction == instruction);
                stream.steps.push(access.unwrap_or(Step { instruction, ..Step::default() }));
            }
        }
    }

    /// Whether nothing more is kept of a warp's accesses by these instructions.
    #[inline(never)]
    pub fn has_enough(&self, warp: u32, mut instructions: impl Iterator<Item = u32>) -> bool {
        let WarpRecorder { stream, kept, is_current, .. } = &self.warps[warp as usize];
        stream.steps.len() >= self.whole_steps
            && !is_current
            && instructions.all(|instruction| kept[instruction as usize] >= Stream::REPEATS)
    }

    /// The step to which an access belongs, if that is kept, and the sectors of its stream.
    fn step(&mut self, warp: u32, instruction: u32, is_guarded: bool) -> Option<(&mut Step, &mut Vec<u64>)> {
        let WarpRecorder { stream, kept, pending, is_current } = &mut self.warps[warp as usize];
        let is_this = |step: &&mut Step| step.instruction == instruction;
        if is_guarded {
            return stream
                .steps
                .last_mut()
                .filter(is_this)
                .filter(|_| *is_current)
                .zip(Some(&mut stream.sectors));
        } else if stream.steps.len() >= self.whole_steps && kept[instruction as usize] >= Stream::REPEATS {
            return None;
        } else if pending.last_mut().filter(is_this).is_none() {
            pending.push(Step { instruction, ..Step::default() });
        }
        pending.last_mut().zip(Some(&mut stream.sectors))
    }

    pub fn access(&mut self, warp: u32, (instruction, is_guarded): (u32, bool), access: Measured<'_>) {
        let Measured { space, kind, pattern, origin, geometry } = access;
        let own = Stream::LOCAL | ((self.place * self.warps.len()) as u64 + u64::from(warp)) << 40;
        let Some((step, sectors)) = self.step(warp, instruction, is_guarded) else { return };
        if kind == Access::Atomic {
            step.contenders = step.contenders.max(pattern.contenders as u8);
        }
        if space == Space::Shared {
            step.wavefronts += pattern.cost.actual as u16;
            return;
        }
        let start = if step.sectors.is_empty() { sectors.len() as u32 } else { step.sectors.start };
        let tag = if space == Space::Local { own } else { 0 };
        let touched = pattern::units(&pattern.extents, origin, geometry.sector).flatten();
        sectors.extend(touched.map(|sector| sector | tag));
        sectors[start as usize..].sort_unstable();
        step.sectors = start..sectors.len() as u32;
    }

    pub fn finish(self, index: u64) -> BlockStreams {
        BlockStreams { index, warps: self.warps.into_iter().map(|warp| warp.stream).collect() }
    }
}

/// What has been worked out of a request.
pub struct Measured<'a> {
    pub space: Space,
    pub kind: Access,
    pub pattern: &'a Pattern,
    pub origin: u64,
    pub geometry: Geometry,
}

#[cfg(test)]
mod tests {
    use machine::CodeAddress;
    use machine::meter::{Class, Instruction};

    use super::*;

    #[test]
    fn a_long_loop_is_cut_short_and_the_code_after_it_is_kept() {
        let instructions = vec![Instruction::new(CodeAddress(0), Class::Integer); 4];
        let mut recorder = Recorder::new(0, 1, 100, &Listing { instructions, ..Listing::default() });
        (0..10_000).for_each(|_| recorder.ran(0, 0..2));
        (0..10_000).for_each(|_| recorder.ran(0, 2..4));
        let steps = &recorder.finish(0).warps[0].steps;
        let count = |instruction| steps.iter().filter(|step| step.instruction == instruction).count();
        assert_eq!([0, 1, 2, 3].map(count), [50, 50, 8, 8]);
    }
}
