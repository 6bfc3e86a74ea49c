//! The dispatch loop, and what a wave does when a step interrupts it.

use lanes::Mask;
use machine::fault::{Cause, Stop, Thread};
use machine::{Arrival, Context, Pause};

use super::understudy::Log;
use super::{Place, State, Status};
use crate::function::Function;
use crate::kernel::Plan;
use crate::lower::{Lowered, Step};

/// Why the next step is not simply the one that follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    None,
    /// To the instruction of the same function that has this index.
    Jump(u32),
    /// By a call or a return, perhaps to another function.
    Moved(Place),
    /// The mode has changed.
    Reload,
    Barrier,
    Exit,
    /// By the fault in [`Exec::stop`].
    Stopped,
}

/// A wave while it runs.
pub struct Exec<'a> {
    pub wave: &'a mut State,
    pub interrupt: Interrupt,
    pub plan: &'a Plan,
    pub function: &'a Function,
    pub context: Context<'a>,
    pub stop: Option<Box<Stop>>,
    /// Only in a rehearsal.
    pub(super) log: Option<&'a mut Log>,
}

/// Whether a tool follows each instruction.
#[inline(always)]
pub fn is_observed(context: &Context<'_>) -> bool {
    context.observer.is_some() || context.meter.is_some() || context.interest.is_some()
}

impl<'a> Exec<'a> {
    pub(super) fn new(plan: &'a Plan, wave: &'a mut State, context: Context<'a>) -> Exec<'a> {
        let function = plan.program.function(wave.place.function);
        Exec { wave, interrupt: Interrupt::None, plan, function, context, stop: None, log: None }
    }

    pub(super) fn run(&mut self) -> Pause {
        if !is_observed(&self.context) && self.log.is_none() {
            return self.run_unobserved();
        }
        if self.context.observer.is_none() {
            self.wave.watch = None;
        }
        loop {
            let code = self.prepare();
            if let Some(pause) = self.run_observed(code) {
                return pause;
            }
        }
    }

    #[inline(always)]
    pub(super) fn run_unobserved(&mut self) -> Pause {
        if self.wave.watch.is_some() {
            self.wave.watch = None;
        }
        loop {
            let code = self.prepare();
            let pause = match &code.compiled {
                Some(compiled) => self.run_natively(code, compiled),
                None => self.run_plainly(code),
            };
            if let Some(pause) = pause {
                return pause;
            }
        }
    }

    /// Gets the wave ready to run in the function where it is, and gives that function's steps.
    #[inline(always)]
    fn prepare(&mut self) -> &'a Lowered {
        if self.wave.status == Status::Fresh {
            self.wave.join_block(self.plan, &self.context);
        }
        if self.function.index != self.wave.place.function {
            self.function = self.plan.program.function(self.wave.place.function);
        }
        let code = self.function.lowered(&self.plan.program, self.wave.mode as u8);
        self.wave.registers.reserve(code.registers);
        code
    }

    /// Runs until the wave leaves the function or pauses.
    #[inline(never)]
    fn run_plainly(&mut self, code: &Lowered) -> Option<Pause> {
        loop {
            let last = self.run_straight(code);
            if let Some(outcome) = self.end_straight(last) {
                return outcome;
            }
        }
    }

    /// Runs steps until one interrupts, and gives its instruction. The wave's place and time stay as they were.
    #[inline(always)]
    pub(super) fn run_straight(&mut self, code: &Lowered) -> u32 {
        let last = code.steps_from(self.wave.place.instruction).iter().find(|step| !self.run_step(step));
        last.expect("a function's last step interrupts").instruction
    }

    /// Counts the instructions from the wave's place to the one that interrupted, and acts on that. Gives `None` if the
    /// wave goes on with the same steps, and otherwise any pause.
    #[inline(always)]
    pub(super) fn end_straight(&mut self, last: u32) -> Option<Option<Pause>> {
        self.context.time.executed += u64::from(last - self.wave.place.instruction) + 1;
        let is_jump = matches!(self.interrupt, Interrupt::Jump(_));
        let pause = self.conclude(last);
        (pause.is_some() || !is_jump).then_some(pause)
    }

    /// Acts on the interrupt of the instruction with this index.
    #[inline(always)]
    pub(super) fn conclude(&mut self, at: u32) -> Option<Pause> {
        let wave = &mut *self.wave;
        match std::mem::replace(&mut self.interrupt, Interrupt::None) {
            Interrupt::None | Interrupt::Reload => wave.place.instruction = at + 1,
            // Every loop goes backwards or calls somewhere, so those are the only places to give way.
            Interrupt::Jump(target) => {
                wave.place.instruction = target;
                return if target <= at { self.give_way() } else { None };
            }
            Interrupt::Moved(place) => {
                wave.place = place;
                return self.give_way();
            }
            Interrupt::Barrier => {
                (wave.place.instruction, wave.status) = (at, Status::AtBarrier);
                return Some(Pause::Barrier(Arrival::plain(0)));
            }
            Interrupt::Exit => {
                (wave.place.instruction, wave.status) = (at, Status::Exited);
                return Some(Pause::Exited);
            }
            Interrupt::Stopped => {
                wave.place.instruction = at;
                return self.stop.take().map(Pause::Stopped);
            }
        }
        None
    }

    #[inline(always)]
    fn give_way(&mut self) -> Option<Pause> {
        if self.wave.polls.take_spinning() {
            return Some(if self.wave.polls.take_news() { Pause::Yielded } else { Pause::Spinning });
        }
        (self.context.time.executed >= self.context.deadline).then_some(Pause::Yielded)
    }

    pub fn lanes(&self) -> Mask {
        self.wave.lanes()
    }

    pub fn thread(&self, step: &Step, lane: usize) -> Thread {
        let number = u64::from(self.wave.index * self.plan.dialect.wave_size) + lane as u64;
        let thread = self.context.running.launch.block.position(number);
        Thread {
            block: self.context.block,
            thread,
            stack: self.wave.here(self.plan, step.instruction).call_stack(),
        }
    }

    /// Stops the wave. A watched one reports the fault instead, and ends only if it cannot go on.
    #[cold]
    pub fn fault(&mut self, step: &Step, lanes: Mask, cause: Cause) {
        if self.context.observer.is_some() {
            return self.carry_on(step, lanes, cause);
        }
        let stack = self.wave.here(self.plan, step.instruction).call_stack();
        self.stop.get_or_insert(Box::new(Stop { cause, lanes, stack }));
        self.interrupt = Interrupt::Stopped;
    }
}
