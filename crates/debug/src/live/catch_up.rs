//! Bringing warps as far as one that has stopped.
//!
//! The machine runs one warp for as long as it can, so at a breakpoint the others have often not begun. On a GPU they
//! would be nearby, with variables worth looking at. Any order of warps is one that a GPU could have chosen.

use std::sync::Arc;

use lanes::Mask;
use machine::control::{Interest, Monitor, Orders, Scene, Stage};
use parking_lot::Mutex;

use super::Live;
use super::judge::Judge;
use super::stack::{self, Position, Stack};
use crate::target::{BlockId, Code, Error, Pc, Result, ThreadId, WarpId};

/// Catching up ends after about this many instructions, wherever the warps then are.
const MOST_WORK: u64 = 1 << 22;

/// Halts a warp once it is no earlier in the code than a position, or at a breakpoint, which it reports in its turn.
struct Pacer {
    judge: Arc<Mutex<Judge>>,
    mark: Position,
}

impl Monitor for Pacer {
    fn before(&mut self, scene: &Scene<'_>) -> bool {
        let (position, judge) = (stack::position(scene), &mut *self.judge.lock());
        // Between statements a warp may seem to be on a line that it does not run.
        let is_past = position > self.mark
            && Stack::at(&mut judge.code, &[scene.pc])
                .is_none_or(|stack| stack.innermost().is_at_statement());
        is_past || position == self.mark || judge.is_breakpoint(scene.pc)
    }
}

impl Live {
    pub(super) fn catch_up(&self, leader: ThreadId, block: Option<u64>) -> Result<()> {
        let stage = self.stage(leader.warp.block.launch)?;
        if stage.is_in_past() || stage.fault().is_some() {
            return Ok(());
        }
        // Any instruction could hit a watchpoint, and no hit may be lost.
        let is_watching = !self.judge.lock().interest().ranges.is_empty();
        let mark = stage.show(leader.warp, leader.lane as usize, stack::position).filter(|_| !is_watching);
        match (block, mark) {
            (None, None) => Ok(()),
            (None, Some(mark)) => {
                self.bring(&stage, leader.warp.block.index, mark, Mask::only(leader.warp.index as usize))
            }
            (Some(block), Some(mark)) => self.bring(&stage, block, mark, Mask::NONE),
            (Some(block), None) => self.bring_to_body(&stage, block),
        }
    }

    /// Starts a block, and runs it through the kernel's prologue.
    pub(super) fn bring_to_body(&self, stage: &Stage, block: u64) -> Result<()> {
        self.body_of(stage)
            .map_or(Ok(()), |body| self.bring(stage, block, Position::from_elem(body, 1), Mask::NONE))
    }

    /// The first instruction after the kernel's prologue.
    pub(super) fn body_of(&self, stage: &Stage) -> Option<Pc> {
        let (_, kernel) = stage.running().launch.kernel.code()?;
        Some(Pc::new(kernel, self.judge.lock().code.function(kernel).ok()?.body))
    }

    /// Orders to halt once a warp has come as far as `mark`.
    pub(super) fn pace(&self, warp: WarpId, mark: Position) -> Orders {
        let mut interest = Interest::default();
        interest.followed.push(warp);
        Orders {
            monitor: Arc::new(Mutex::new(Pacer { judge: self.judge.clone(), mark })),
            interest: Arc::new(interest),
        }
    }

    /// Runs the warps of a block, except those that are `settled`, as far as `mark`.
    fn bring(&self, stage: &Stage, block: u64, mark: Position, mut settled: Mask) -> Result<()> {
        let (block, limit) = (BlockId { launch: stage.id(), index: block }, stage.now() + MOST_WORK);
        let is_new = stage.unstarted().iter().any(|range| range.contains(&block.index));
        let mut next = if is_new { Some(0) } else { (stage.ready_warps(block.index) - settled).lowest() };
        while let Some(index) = next.filter(|_| stage.now() < limit && self.inbox.is_empty()) {
            let warp = WarpId { block, index: index as u32 };
            let is_blocked = stage.run_alone(warp, self.pace(warp, mark.clone())).ok_or_else(|| {
                Error::Refused("The device has no room for that block until another finishes.".into())
            })?;
            settled |= if is_blocked { Mask::NONE } else { Mask::only(index) };
            next = (stage.ready_warps(block.index) - settled).lowest();
        }
        Ok(())
    }
}
