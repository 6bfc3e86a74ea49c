//! The shadow call stack. Compilers describe no frames, so the calls are noted as they are made.

use std::hash::BuildHasher;
use std::sync::Arc;

use machine::fault::Cause;
use machine::observe::CodePath;
use machine::{CallStack, CodeAddress};
use rustc_hash::FxBuildHasher;

use super::{Exec, Interrupt, Place, Registers, State};
use crate::Target;
use crate::isa::STACK_POINTER;
use crate::kernel::Plan;
use crate::lower::Step;

/// What a call counts for if its frame is smaller, so that every recursion has an end.
const SMALLEST_FRAME: u32 = 16;

#[derive(Clone)]
pub struct Call {
    /// The calling instruction.
    pub from: Place,
    returns_to: u64,
    /// A hash of the calls so far.
    key: u64,
    /// The stack pointer at the call, in bytes of one lane, and how much of that is frames of recursive calls.
    pub stack: u32,
    pub repeated: u32,
    /// Under a debugger, the caller's registers as they were.
    pub registers: Option<Arc<Registers>>,
}

/// An instruction and the calls that led to it.
#[derive(Clone, Copy)]
pub struct Here<'a> {
    pub plan: &'a Plan,
    pub calls: &'a [Call],
    pub place: Place,
}

impl Here<'_> {
    /// Innermost first.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        std::iter::once(self.place).chain(self.calls.iter().rev().map(|call| call.from))
    }

    pub fn call_stack(&self) -> CallStack {
        self.places().map(|place| CodeAddress(self.plan.program.instruction(place).address)).collect()
    }
}

impl CodePath for Here<'_> {
    fn key(&self) -> u64 {
        FxBuildHasher.hash_one((self.calls.last().map(|call| call.key), self.place))
    }

    fn stack(&self) -> CallStack {
        self.call_stack()
    }
}

impl Plan {
    /// A register that points into the stack, in bytes of one lane. On gfx90a it counts those of the whole wave.
    pub fn stack_bytes(&self, registers: &Registers, pointer: u8) -> u32 {
        let scale = if self.dialect.target == Target::Gfx90a { self.dialect.wave_size } else { 1 };
        registers.scalars[usize::from(pointer)] / scale
    }
}

impl State {
    pub(super) fn here<'a>(&'a self, plan: &'a Plan, instruction: u32) -> Here<'a> {
        Here { plan, calls: &self.calls, place: Place { instruction, ..self.place } }
    }
}

impl Exec<'_> {
    /// The bytes that the stack may have beyond what the compiler could count. Before version 5 it counted a guess.
    pub(super) fn stack_limit(&self) -> u32 {
        let is_guessed = self.plan.program.object().version() < 5;
        self.context.running.launch.stack_limit.max(if is_guessed {
            self.plan.descriptor().private_bytes
        } else {
            0
        })
    }

    pub(super) fn overflow(&self, needed: u32) -> Cause {
        Cause::StackOverflow {
            needed: needed.into(),
            limit: self.stack_limit(),
            depth: self.wave.calls.len() as u32 + 1,
        }
    }

    fn destination(&mut self, step: &Step, target: u64) -> Option<Place> {
        let program = &self.plan.program;
        let place = program.place_of(target.wrapping_sub(program.base()));
        if place.is_none() {
            self.fault(step, self.lanes(), Cause::BadCall { target });
        }
        place
    }

    /// Only the frames of recursive calls count against the limit, since the others were always going to be needed.
    pub fn call(&mut self, step: &Step, target: u64) {
        let Some(callee) = self.destination(step, target) else { return };
        let (here, stack) = (
            self.wave.here(self.plan, step.instruction),
            self.plan.stack_bytes(&self.wave.registers, STACK_POINTER),
        );
        let (below, mut repeated) = here.calls.last().map_or((0, 0), |call| (call.stack, call.repeated));
        if here.places().skip(1).any(|caller| caller.function == here.place.function) {
            repeated = repeated.saturating_add(stack.saturating_sub(below).max(SMALLEST_FRAME));
        }
        if repeated > self.stack_limit() {
            return self.fault(step, self.lanes(), self.overflow(stack.max(repeated)));
        }
        let (from, key, returns_to) = (here.place, here.key(), step.detail.number());
        let registers = self.plan.program.options().debugged.then(|| Arc::new(self.wave.registers.clone()));
        self.wave.calls.push(Call { from, returns_to, key, stack, repeated, registers });
        self.wave.registers.set_scalar(step.destination, returns_to);
        self.interrupt = Interrupt::Moved(callee);
    }

    /// A return, a tail call, or a branch that is too long for an offset.
    pub fn jump(&mut self, step: &Step, target: u64) {
        let place = match self.wave.calls.pop_if(|call| call.returns_to == target) {
            Some(Call { from, stack, .. }) => {
                self.wave.watch.iter_mut().for_each(|watch| watch.taint.forget_stack_above(stack));
                Place { instruction: from.instruction + 1, ..from }
            }
            None => match self.destination(step, target) {
                Some(place) => place,
                None => return,
            },
        };
        self.interrupt = Interrupt::Moved(place);
    }
}
