//! Call frames. Lanes that have diverged can be in different calls, so the frames form a tree.

use std::ops::{Index, IndexMut};

use lanes::{Mask, row};
use machine::CallStack;

use super::local::Alloca;
use super::watch::{Tags, Taint, path_key};
use crate::code::{Call, Function, Line, code_address};
use crate::link::FunctionId;
use crate::program::Program;
use crate::spaces::LOCAL_START;

/// The stack that a call takes besides its local memory.
pub const CALL_OVERHEAD: u32 = 16;

/// Under a debugger, what a frame holds until it is written, so that an earlier call's values are never shown. A register
/// that really holds this, which as a float is a NaN that no instruction makes, is shown as having no value.
pub const UNWRITTEN: u32 = 0x7f95_a3c1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(u32);

impl FrameId {
    pub const ROOT: FrameId = FrameId(0);
}

#[derive(Clone, Default)]
pub struct Frame {
    pub function: FunctionId,
    /// The frame and the op that made the call.
    pub caller: Option<(FrameId, u32)>,
    pub depth: u32,
    /// A hash of the calls that led here.
    pub key: u64,
    /// The lanes that have entered and not left.
    pub lanes: Mask,
    pub lines: Vec<Line>,
    pub taint: Taint,
    pub tags: Tags,
    /// The local addresses that belong to this frame.
    pub local_base: u64,
    pub local_end: u64,
    /// The stack that the calls down to and including this one count for.
    pub stack_used: u64,
    pub allocas: Vec<Alloca>,
}

impl Frame {
    /// Gives the frame to `lanes` that enter a function, with local addresses from `local_base` on.
    #[inline(always)]
    fn open(&mut self, function: &Function, lanes: Mask, local_base: u64, is_watched: bool) {
        (self.function, self.lanes) = (function.id, lanes);
        (self.local_base, self.local_end) = (local_base, local_base + function.local_extent);
        self.allocas.clear();
        self.clear_for(function);
        if is_watched {
            self.taint.reset(function.frame_lines as usize, &function.zeroed, lanes);
            self.tags = Tags::default();
        }
    }

    /// Makes room for a function, and zeroes what it could read before writing.
    #[inline]
    pub fn clear_for(&mut self, function: &Function) {
        if self.lines.len() < function.frame_lines as usize {
            self.lines.resize(function.frame_lines as usize, Line([0; _]));
        }
        if !function.debugging.notes.is_empty() {
            self.lines[..function.frame_lines as usize].fill(Line([UNWRITTEN; _]));
        }
        for span in &function.zeroed {
            bytemuck::fill_zeroes(&mut self.lines[span.range()]);
        }
    }
}

#[derive(Clone, Default)]
pub struct Frames {
    frames: Vec<Frame>,
    /// Frames that have been left, whose storage is kept for the next calls.
    free: Vec<FrameId>,
    /// The highest local address that any frame has had.
    pub local_high_water: u64,
    is_watched: bool,
}

impl Index<FrameId> for Frames {
    type Output = Frame;
    #[inline]
    fn index(&self, id: FrameId) -> &Frame {
        &self.frames[id.0 as usize]
    }
}

impl IndexMut<FrameId> for Frames {
    #[inline]
    fn index_mut(&mut self, id: FrameId) -> &mut Frame {
        &mut self.frames[id.0 as usize]
    }
}

impl Frames {
    /// Drops every frame and enters a kernel, whose frame is [the root](FrameId::ROOT).
    #[inline(always)]
    pub fn restart(&mut self, kernel: &Function, lanes: Mask, is_watched: bool) {
        self.free.clear();
        if self.frames.len() != 1 || self.is_watched != is_watched {
            self.free_all_but_root(is_watched);
        }
        let root = &mut self.frames[0];
        root.open(kernel, lanes, LOCAL_START, is_watched);
        self.local_high_water = root.local_end;
    }

    #[inline(never)]
    fn free_all_but_root(&mut self, is_watched: bool) {
        // Frames of a watched block carry marks that an unwatched one would not clear.
        if std::mem::replace(&mut self.is_watched, is_watched) != is_watched || self.frames.is_empty() {
            self.frames = vec![Frame::default()];
        }
        self.free.extend((1..self.frames.len() as u32).rev().map(FrameId));
    }

    /// Enters `callee` from the call at `pc` in `caller`, and hands it the arguments.
    pub fn call(
        &mut self,
        callee: &Function,
        call: &Call,
        caller: FrameId,
        pc: u32,
        lanes: Mask,
        stack_used: u64,
    ) -> FrameId {
        let id = self.enter(callee, (caller, pc), lanes, stack_used);
        let [from, to] = self.pair(caller, id);
        for (argument, parameter) in call.arguments.iter().zip(&callee.parameters) {
            let lines = from.lines[argument.range()].iter().zip(&mut to.lines[parameter.range()]);
            lines.for_each(|(from, to)| *to = *from);
            to.taint.copy(*parameter, &from.taint, *argument, lanes);
            to.tags.copy(*parameter, &from.tags, *argument, lanes);
        }
        id
    }

    /// Returns `lanes` from `id`, which runs `callee`, and hands their results to the caller.
    pub fn give_results(
        &mut self,
        id: FrameId,
        callee: &Function,
        call: &Call,
        caller: FrameId,
        lanes: Mask,
    ) {
        let [from, to] = self.pair(id, caller);
        let is_whole = lanes == to.lanes;
        for (result, receiver) in callee.results.iter().zip(&call.results) {
            for (from, to) in from.lines[result.range()].iter().zip(&mut to.lines[receiver.range()]) {
                if is_whole { *to = *from } else { row::blend(&mut to.0, &from.0, lanes) }
            }
            to.taint.copy(*receiver, &from.taint, *result, lanes);
            to.tags.copy(*receiver, &from.tags, *result, lanes);
        }
        self.leave(id, lanes);
    }

    /// Takes lanes that have exited out of `id` and all of its callers.
    #[inline]
    pub fn exit(&mut self, id: FrameId, lanes: Mask) {
        let mut next = Some(id);
        while let Some(id) = next {
            next = self[id].caller.map(|(caller, _)| caller);
            self.leave(id, lanes);
        }
    }

    /// The frame, if any lane is in it.
    pub fn get(&self, id: FrameId) -> Option<&Frame> {
        self.frames.get(id.0 as usize).filter(|_| !self.free.contains(&id))
    }

    /// Whether both have made the same calls and hold the same in local memory.
    pub fn has_same_stacks(&self, other: &Frames, program: &Program) -> bool {
        let same = |id| match (self.get(id), other.get(id)) {
            (Some(a), Some(b)) => {
                let stack = ..program.function(a.function).stack_lines as usize;
                (a.function, a.caller, a.lanes) == (b.function, b.caller, b.lanes)
                    && a.allocas.iter().map(Alloca::contents).eq(b.allocas.iter().map(Alloca::contents))
                    && a.lines[stack] == b.lines[stack]
            }
            (a, b) => a.is_none() && b.is_none(),
        };
        (0..self.frames.len().max(other.frames.len()) as u32).map(FrameId).all(same)
    }

    /// Roughly the bytes that a clone takes.
    pub fn footprint(&self) -> usize {
        let lines = |frame: &Frame| {
            frame.lines.len() + frame.allocas.iter().map(|it| it.contents().2.len()).sum::<usize>()
        };
        self.frames.iter().map(|frame| size_of::<Frame>() + lines(frame) * size_of::<Line>()).sum()
    }

    /// `id` and its callers, innermost first.
    pub fn chain(&self, id: FrameId) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(&self[id]), |frame| frame.caller.map(|(caller, _)| &self[caller]))
    }

    pub fn call_stack(&self, id: FrameId, pc: u32) -> CallStack {
        let pcs = std::iter::once(pc).chain(self.chain(id).filter_map(|frame| Some(frame.caller?.1)));
        self.chain(id).zip(pcs).map(|(frame, pc)| code_address(frame.function, pc)).collect()
    }

    fn enter(
        &mut self,
        function: &Function,
        (caller, pc): (FrameId, u32),
        lanes: Mask,
        stack_used: u64,
    ) -> FrameId {
        let Frame { depth, key, local_end: local_base, .. } = self[caller];
        let id = self.free.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            FrameId(self.frames.len() as u32 - 1)
        });
        let frame = &mut self.frames[id.0 as usize];
        (frame.caller, frame.depth, frame.stack_used) = (Some((caller, pc)), depth + 1, stack_used);
        frame.key = path_key(path_key(key, pc), function.id.0);
        frame.open(function, lanes, local_base, self.is_watched);
        self.local_high_water = self.local_high_water.max(frame.local_end);
        id
    }

    #[inline]
    fn leave(&mut self, id: FrameId, lanes: Mask) {
        self[id].lanes -= lanes;
        if self[id].lanes.is_empty() {
            self.free.push(id);
        }
    }

    fn pair(&mut self, a: FrameId, b: FrameId) -> [&mut Frame; 2] {
        self.frames.get_disjoint_mut([a.0 as usize, b.0 as usize]).expect("a frame is not its own caller")
    }
}
