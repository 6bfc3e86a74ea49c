//! What a handler works on: the running lanes, their registers, and the block around them.

use lanes::{Mask, Row, WIDTH, Word, row};
use machine::fault::{Cause, Stop, Thread};
use machine::{Arrival, Context, Dim3};

use super::State;
use super::frames::FrameId;
use super::understudy::Log;
use crate::code::{Function, LINE_BYTES, Op, Slot};
use crate::program::Program;

/// Why the running lanes cannot simply go on to the next op.
pub enum Interrupt {
    Stop(Box<Stop>),
    /// Every live lane has come to a barrier that waits for the whole block and counts no votes. This is the usual case.
    WholeWarpAtBarrier(u32),
    /// These lanes of a watched block have faulted and cannot go on.
    Abandon(Mask),
    /// They have arrived at a block barrier.
    Barrier {
        arrival: Arrival,
        aligned: bool,
    },
    /// They must run the op again once the other lanes have had a turn.
    StepAside,
    /// A rehearsal has seen enough.
    Progress,
    /// Of a warp-wide operation: `blocked` lanes wait for `missing` ones, and `woken` ones elsewhere can finish.
    Rendezvous {
        blocked: Mask,
        missing: Mask,
        woken: Mask,
    },
}

pub struct Exec<'a> {
    /// The frame's lines, and the function's constants less the bias of their slots.
    banks: [*mut u8; 2],
    /// The running lanes. There is always one.
    pub mask: Mask,
    /// Whether no other lane has anything in this frame, so that whole rows may be overwritten.
    owns_frame: bool,
    pub interrupt: Option<Interrupt>,
    /// Lanes whose address is undefined, which has been reported, so that a fault of theirs is not.
    pub(super) excused: Mask,
    /// The loads of the running straight run that come before this op have been watched already.
    pub(super) announced: u32,
    /// What a rehearsal has seen, if this is one.
    pub(super) log: Option<&'a mut Log>,
    pub(super) unmetered: Vec<super::ranges::Unmetered>,
    pub(super) frame: FrameId,
    pub program: &'a Program,
    pub warp: &'a mut State,
    pub context: Context<'a>,
}

impl<'a> Exec<'a> {
    pub(super) fn new(program: &'a Program, warp: &'a mut State, context: Context<'a>) -> Exec<'a> {
        let banks = [std::ptr::null_mut(); 2];
        Exec {
            banks,
            mask: Mask::NONE,
            owns_frame: false,
            interrupt: None,
            excused: Mask::NONE,
            announced: 0,
            log: None,
            unmetered: Vec::new(),
            frame: FrameId::ROOT,
            program,
            warp,
            context,
        }
    }

    /// Makes `frame` the one whose slots handlers see, and gives the function whose ops may now run.
    #[inline]
    pub(super) fn focus(&mut self, frame: FrameId) -> &'a Function {
        let function = self.program.function(self.warp.frames[frame].function);
        self.focus_on(frame, function);
        function
    }

    /// The same for a warp whose live lanes are together in the kernel's own frame, which are then the running ones.
    #[inline(always)]
    pub(super) fn focus_on_all(&mut self, kernel: &'a Function) {
        self.focus_on(FrameId::ROOT, kernel);
        (self.mask, self.owns_frame) = (self.warp.live, true);
    }

    #[inline(always)]
    fn focus_on(&mut self, frame: FrameId, function: &'a Function) {
        self.frame = frame;
        self.banks = [
            self.warp.frames[frame].lines.as_mut_ptr().cast(),
            function.constants.as_ptr().cast::<u8>().cast_mut().wrapping_sub(1),
        ];
    }

    #[inline(always)]
    pub(super) fn has_tool(&self) -> bool {
        self.is_watched() || self.context.meter.is_some()
    }

    #[inline]
    pub(super) fn set_mask(&mut self, mask: Mask) {
        self.mask = mask;
        self.owns_frame = mask == self.warp.frames[self.frame].lanes;
    }

    /// The lowest running lane.
    #[inline(always)]
    pub fn leader(&self) -> usize {
        self.mask.0.trailing_zeros() as usize % WIDTH
    }

    /// `slot` must be an operand of the running op, and `W` of its width.
    #[inline(always)]
    pub fn row<W: Word>(&self, slot: Slot) -> &Row<W> {
        // SAFETY: `focus` pointed the banks at the storage for which the op's slots were assigned. Lines are
        // aligned, and any bits are a valid word.
        unsafe { &*self.banks[slot.bank()].add(slot.biased_offset()).cast() }
    }

    /// `slot` must be a destination of the running op.
    #[inline(always)]
    pub fn row_mut<W: Word>(&mut self, slot: Slot) -> &mut Row<W> {
        // SAFETY: as in `row`. Destinations are always in the frame, which is this warp's alone.
        unsafe { &mut *self.banks[0].add(slot.biased_offset()).cast() }
    }

    /// Writes the running lanes' part of `values`.
    #[inline(always)]
    pub fn write<W: Word>(&mut self, slot: Slot, values: &Row<W>) {
        let (mask, whole) = (self.mask, self.owns_frame);
        let row = self.row_mut(slot);
        if whole { *row = *values } else { row::blend(row, values, mask) }
    }

    /// [`Exec::write`] for a slot whose width is known only at run time.
    pub fn write_values(&mut self, slot: Slot, is_wide: bool, values: &Row<u64>) {
        if is_wide {
            self.write(slot, values)
        } else {
            self.write(slot, &row::from_fn(|lane| values[lane] as u32))
        }
    }

    pub fn values(&self, slot: Slot, is_wide: bool) -> Row<u64> {
        if is_wide { *self.row(slot) } else { row::from_fn(|lane| self.row::<u32>(slot)[lane].into()) }
    }

    /// The line of the frame's stack that holds the byte at `offset`.
    #[inline(always)]
    pub fn stack_line(&mut self, offset: u32) -> *mut Row<u32> {
        self.banks[0].wrapping_add((offset / 4 * LINE_BYTES) as usize).cast()
    }

    /// Ends the warp with a fault of `lanes`, unless it is watched. The cause is that of the lowest.
    #[cold]
    pub fn stop(&mut self, op: &Op, lanes: Mask, cause: Cause) {
        if self.is_watched() && !matches!(cause, Cause::Unsupported(_) | Cause::Malformed(_)) {
            return self.carry_on(op, lanes, cause);
        }
        let stack = self.warp.frames.call_stack(self.frame, op.pc);
        self.interrupt = Some(Interrupt::Stop(Box::new(Stop { cause, lanes, stack })));
    }

    pub fn thread_position(&self, lane: usize) -> Dim3 {
        let [x, y, z] = self.warp.thread.each_ref().map(|axis| axis[lane]);
        Dim3::new(x, y, z)
    }

    /// A lane, where it is now.
    pub fn thread(&self, op: &Op, lane: usize) -> Thread {
        let stack = self.warp.frames.call_stack(self.frame, op.pc);
        Thread { block: self.context.block, thread: self.thread_position(lane), stack }
    }
}
