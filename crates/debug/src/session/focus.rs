//! Which thread the user is looking at, and where the others are.

use machine::Dim3;
use report::is_toolkit;

use super::error::{Error, Result, refuse};

use super::{Position, Session, Words};
use crate::target::state::Path;
use crate::target::{BlockId, BlockState, Change, Launch, LaunchId, Pc, ThreadId, WarpId};

/// A thread as CUDA names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coordinates {
    pub id: ThreadId,
    pub device: u32,
    pub block: Dim3,
    pub thread: Dim3,
}

/// A thread to switch to. What is `None` stays as it is, or else becomes the first that is alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub launch: Option<LaunchId>,
    pub block: Option<Dim3>,
    pub thread: Option<Dim3>,
    pub warp: Option<u32>,
    pub lane: Option<u32>,
}

/// The place of a position among those of a shape, unless it lies outside.
pub(crate) fn index_in(shape: Dim3, position: Dim3) -> Option<u64> {
    let is_inside = position.x < shape.x && position.y < shape.y && position.z < shape.z;
    is_inside.then(|| shape.index_of(position))
}

/// The threads of a block that have not exited, in order, each with its path.
pub fn live_threads(launch: LaunchId, block: &BlockState) -> Vec<(ThreadId, &Path)> {
    let mut threads = Vec::new();
    for (index, paths) in (0..).zip(&block.warps) {
        let warp = WarpId { block: BlockId { launch, index: block.index }, index };
        for path in paths {
            threads.extend(path.lanes.into_iter().map(|lane| (ThreadId { warp, lane: lane as u32 }, path)));
        }
    }
    threads.sort_by_key(|&(thread, _)| thread);
    threads
}

impl Session {
    pub fn focus(&self) -> Result<ThreadId> {
        self.focus.ok_or(if self.target.is_some() { Error::NoFocus } else { Error::NotRunning })
    }

    pub fn launch(&mut self, id: LaunchId) -> Result<Launch> {
        match self.target()?.launches()?.into_iter().find(|launch| launch.id == id) {
            Some(launch) => Ok(launch),
            None => {
                refuse(format!("Kernel {} is not running; `info cuda kernels` shows those that are.", id.0))
            }
        }
    }

    pub fn coordinates(&mut self, id: ThreadId) -> Result<Coordinates> {
        let launch = self.launch(id.warp.block.launch)?;
        let warp_size = self.target()?.device()?.warp_size;
        Ok(Coordinates::new(id, &launch, warp_size))
    }

    /// Focuses on a thread that is alive, and selects its innermost frame in the user's own code. Someone who is
    /// looking at the toolkit's code gets the innermost of all.
    pub fn set_focus(&mut self, thread: ThreadId) -> Result<()> {
        if self.target()?.warp(thread.warp)?.path_of(thread.lane as usize).is_none() {
            return Err(crate::target::Error::Exited.into());
        }
        let is_in_toolkit =
            self.selected_frame().is_ok_and(|frame| frame.device.is_some() && !frame.is_own());
        self.focus = Some(thread);
        self.forget_state();
        self.selected = if is_in_toolkit { 0 } else { self.own_frame() };
        Ok(())
    }

    /// Focuses on a thread by its coordinates, and starts its block if need be.
    pub fn switch_focus(&mut self, wanted: Wanted) -> Result<()> {
        let now =
            self.focus().or_else(|error| self.stop.as_ref().and_then(|stop| stop.thread).ok_or(error))?;
        let launch = self.launch(wanted.launch.unwrap_or(now.warp.block.launch))?;
        let warp_size = self.target()?.device()?.warp_size;
        let thread = wanted.thread.map(|thread| inside(launch.block, thread, "Thread")).transpose()?;
        let warps = launch.block.volume().div_ceil(warp_size.into());
        if wanted.warp.is_some_and(|warp| u64::from(warp) >= warps)
            || wanted.lane.is_some_and(|lane| lane >= warp_size)
        {
            let noun = self.words().warp;
            return refuse(format!(
                "A block has {noun}s 0 to {}, and a {noun} lanes 0 to {}.",
                warps - 1,
                warp_size - 1
            ));
        }
        let block = match wanted.block {
            Some(block) => Some(self.make_resident(&launch, block, now)?),
            None => (launch.id == now.warp.block.launch).then_some(now.warp.block.index),
        };

        let blocks = self.target()?.blocks(launch.id)?;
        let is_wanted = |id: &ThreadId| {
            thread.is_none_or(|thread| thread == u64::from(id.warp.index * warp_size + id.lane))
                && wanted.warp.is_none_or(|warp| warp == id.warp.index)
                && wanted.lane.is_none_or(|lane| lane == id.lane)
                && (wanted.lane.is_none()
                    || wanted.warp.is_some()
                    || thread.is_some()
                    || id.warp.index == now.warp.index)
        };
        let candidates = blocks.iter().filter(|each| block.is_none_or(|block| block == each.index));
        let candidates = candidates.flat_map(|block| live_threads(launch.id, block)).map(|(id, _)| id);
        match candidates
            .filter(is_wanted)
            .min_by_key(|id| (id.warp.index != now.warp.index, id.lane != now.lane))
        {
            Some(id) => self.set_focus(id),
            None => refuse("No such thread is alive: it has exited, or the coordinates disagree."),
        }
    }

    /// Gives the index of a block, once it is resident.
    fn make_resident(&mut self, launch: &Launch, position: Dim3, leader: ThreadId) -> Result<u64> {
        let index = inside(launch.grid, position, "Block")?;
        let is_unstarted = launch.unstarted.iter().any(|range| range.contains(&index));
        if is_unstarted && !self.is_core {
            self.change(Change::CatchUp { leader, block: Some(index), traps: self.traps() })?;
        }
        if self.target()?.blocks(launch.id)?.iter().any(|block| block.index == index) {
            self.notices.extend(
                is_unstarted.then(|| format!("[Block {position} had not started, and has been started now]")),
            );
            return Ok(index);
        }
        let is_still_unstarted = self.launch(launch.id)?.unstarted.iter().any(|range| range.contains(&index));
        let state = match (is_still_unstarted, is_unstarted) {
            (true, _) if self.is_core => return refuse(format!("Block {position} had not started.")),
            (false, _) if self.is_core => return refuse(format!("Block {position} had finished.")),
            (true, _) => "has not started, and none can be started in the past or after a fault",
            (false, true) => "was started, and finished without coming to where the focus is",
            (false, false) => "has finished",
        };
        refuse(format!("Block {position} {state}. A breakpoint with a condition on blockIdx stops in it."))
    }

    /// The line that a thread at `pc` is on: the innermost of the user's own, or else of any.
    pub fn user_position(&mut self, thread: ThreadId, pc: Pc) -> Result<Option<Position>> {
        let mut positions = self.positions_at(pc)?;
        positions.drain(..positions.len().min(self.hidden_at(pc) as usize));
        if positions.iter().all(|position| is_toolkit(&position.file)) {
            let warp = self.target()?.warp(thread.warp)?;
            for (_, call) in warp.stack(thread.lane as usize).skip(1) {
                positions.extend(self.positions_at(call)?);
            }
        }
        Ok(positions.iter().find(|position| !is_toolkit(&position.file)).or(positions.first()).cloned())
    }

    /// An instruction's lines, innermost inlined call first.
    pub fn positions_at(&mut self, pc: Pc) -> Result<Vec<Position>> {
        let function = self.target()?.function(pc.function())?;
        let frames = function.instructions.get(pc.index()).into_iter().flat_map(|each| &each.frames);
        Ok(frames.filter_map(Position::of).collect())
    }
}

impl Coordinates {
    pub fn new(id: ThreadId, launch: &Launch, warp_size: u32) -> Self {
        let index = u64::from(id.warp.index) * u64::from(warp_size) + u64::from(id.lane);
        let block = launch.grid.position(id.warp.block.index);
        Self { id, device: launch.device, block, thread: launch.block.position(index) }
    }

    /// All of them, as cuda-gdb lists them.
    pub fn text(&self, words: Words) -> String {
        let Self { id, device, block, thread } = self;
        let (kernel, warp, lane) = (id.warp.block.launch.0, id.warp.index, id.lane);
        let (grid, noun) = (kernel.saturating_add(1), words.warp);
        format!(
            "kernel {kernel}, grid {grid}, block {block}, thread {thread}, device {device}, {noun} {warp}, lane {lane}"
        )
    }
}

fn inside(shape: Dim3, position: Dim3, noun: &str) -> Result<u64> {
    index_in(shape, position).map_or_else(|| refuse(format!("{noun} {position} lies outside {shape}.")), Ok)
}
