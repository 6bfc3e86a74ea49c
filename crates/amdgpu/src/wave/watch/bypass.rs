//! Barriers that a wave executes without some of its lanes.
//!
//! Those lanes may only be on their way out, which is correct. They are not if they later join the others in an access
//! or at another barrier.

use lanes::Mask;
use machine::fault::Access;
use machine::observe::{At, CodePath, Hazard, Misuse};
use machine::{CallStack, LanePosition, Waiting};

use crate::wave::{Exec, Place};

/// The most barriers that a wave remembers.
const MOST: usize = 8;

#[derive(Clone)]
pub struct Bypass {
    key: u64,
    stack: CallStack,
    place: Place,
    /// Those that did execute it.
    lanes: Mask,
}

impl CodePath for Bypass {
    fn key(&self) -> u64 {
        self.key
    }

    fn stack(&self) -> CallStack {
        self.stack.clone()
    }
}

impl Exec<'_> {
    pub(super) fn note_barrier(&mut self, at: u32) {
        let lanes = self.lanes();
        self.report_bypasses(at, lanes, Waiting::Barrier(0), |_, _| true);
        if lanes == self.wave.present {
            return;
        }
        let (here, place) =
            (self.wave.here(self.plan, at), Place { function: self.function.index, instruction: at });
        let bypass = Bypass { key: here.key(), stack: here.stack(), place, lanes };
        let bypasses = &mut self.watch().bypasses;
        if bypasses.iter().any(|earlier| earlier.key == bypass.key) {
            return;
        }
        if bypasses.len() == MOST {
            // Of those that the same lanes went round, as all do after an early return, the first tells enough.
            let is_repeat = |&at: &usize| bypasses[..at].iter().any(|it| it.lanes == bypasses[at].lanes);
            let spare = (0..MOST).rfind(is_repeat).unwrap_or(0);
            bypasses.remove(spare);
        }
        bypasses.push(bypass);
    }

    pub(super) fn note_access_after_barriers(&mut self, at: u32, lanes: Mask, access: Access) {
        self.report_bypasses(at, lanes, Waiting::No, |exec, bypass| {
            !(lanes & bypass.lanes).is_empty() && exec.is_one_access(at, access, bypass)
        });
    }

    /// A compiler merges the accesses of an early return with the last ones of the other lanes, and gives the result no
    /// line but that of the inlined call around both. So only an access with another place is one that the source has
    /// once. Without lines, only stores are taken to be merged.
    fn is_one_access(&self, at: u32, access: Access, bypass: &Bypass) -> bool {
        let line = |function, at: u32| &self.plan.program.lines(function)[at as usize];
        let (here, barrier) =
            (line(self.function.index, at), line(bypass.place.function, bypass.place.instruction));
        let is_elsewhere = |own: &machine::SourceFrame| {
            barrier.frames.iter().all(|frame| {
                let is_other_column = own.column != frame.column && own.column != 0;
                (&frame.file, frame.line) != (&own.file, own.line) || is_other_column
            })
        };
        match here.frames.first() {
            Some(frame) => here.has_own_line && is_elsewhere(frame),
            None => access != Access::Write,
        }
    }

    /// Reports the barriers that some of `lanes` went round, if what they are doing `shows` that they are not leaving.
    fn report_bypasses(
        &mut self,
        at: u32,
        lanes: Mask,
        waiting: Waiting,
        shows: impl Fn(&Self, &Bypass) -> bool,
    ) {
        if self.watch().bypasses.is_empty() {
            return;
        }
        let (shown, kept) = std::mem::take(&mut self.watch().bypasses)
            .into_iter()
            .partition::<Vec<_>, _>(|bypass| !(lanes - bypass.lanes).is_empty() && shows(self, bypass));
        self.watch().bypasses = kept;
        for bypass in shown {
            let stack = self.wave.here(self.plan, at).call_stack();
            let others = LanePosition { lanes: lanes - bypass.lanes, stack, waiting, watched: None };
            self.observe_at(at, bypass.lanes, |observer, at| {
                observer.hazard(
                    &At { code: &bypass, ..*at },
                    Hazard::Misuse(Misuse::DivergentBarrier { others }),
                );
            });
        }
    }
}
