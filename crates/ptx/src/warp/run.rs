//! The dispatch loop, and the ops that move lanes from one place to another.

use std::ops::ControlFlow;

use lanes::{Mask, row};
use machine::fault::Cause;
use machine::observe::Synchronisation;
use machine::{Arrival, Pause, Waiting};

use super::compiled::Begun;
use super::paths::Path;
use super::{CALL_OVERHEAD, Exec, Interrupt, reach};
use crate::code::{Action, Call, Function, Op};
use crate::exec::collective;
use crate::load;

/// Why a warp's turn ends.
pub(super) enum Rest {
    /// Every live lane has come to a plain barrier. Nothing has been made of that yet.
    AtBarrier {
        pc: u32,
        barrier: u32,
    },
    Paused(Pause),
}

impl Exec<'_> {
    pub(super) fn run(&mut self) -> Pause {
        let rest = self.follow_all();
        self.pause(rest)
    }

    #[inline]
    pub(super) fn pause(&mut self, rest: Rest) -> Pause {
        match rest {
            Rest::AtBarrier { pc, barrier } => self.wait_at_barrier(pc, barrier),
            Rest::Paused(pause) => pause,
        }
    }

    #[inline]
    pub(super) fn follow_all(&mut self) -> Rest {
        while let Some(path) = self.warp.paths.take_earliest() {
            if let Some(rest) = self.follow(path, None) {
                return rest;
            }
        }
        let warp = &mut *self.warp;
        Rest::Paused(if warp.live.is_empty() {
            Pause::Exited
        } else if warp.paths.recall(&warp.frames) {
            if warp.polls.take_news() { Pause::Yielded } else { Pause::Spinning }
        } else {
            self.standstill()
        })
    }

    /// Runs a path for as long as it is the earliest and stays in its frame. Unless the turn ends, its lanes are then
    /// on other paths, or have exited.
    pub(super) fn follow(&mut self, path: Path, mut begun: Option<Begun>) -> Option<Rest> {
        let function = self.focus(path.frame);
        self.set_mask(path.lanes);
        let (mut pc, mut limit) = (path.pc, self.warp.paths.limit(&self.warp.frames, self.frame));
        let compiled = self.compiled(function);
        while pc < limit {
            let last = if let Some(compiled) = compiled {
                self.run_compiled(function, compiled, &mut pc, limit, begun.take())
            } else {
                match self.interpret(function, function.straight(pc, limit)) {
                    ControlFlow::Continue(last) => last,
                    ControlFlow::Break(pause) => return Some(Rest::Paused(pause)),
                }
            };
            let Some(op) = last else {
                self.context.time.executed += u64::from(limit.saturating_sub(pc));
                pc = pc.max(limit);
                break;
            };
            self.context.time.executed += u64::from(op.pc - pc) + 1;
            pc = match &op.action {
                Action::Simd(_) | Action::Closure(_) => {
                    let Some(Interrupt::WholeWarpAtBarrier(barrier)) = self.interrupt else {
                        return self.take_interrupt(op).map(Rest::Paused);
                    };
                    self.interrupt = None;
                    return Some(Rest::AtBarrier { pc: op.pc, barrier });
                }
                &Action::Jump(target) => target,
                &Action::Branch { when, target } => self.branch(function, op, when, target, &mut limit),
                Action::Table(targets) => return self.branch_by_table(op, targets).map(Rest::Paused),
                Action::Call(call) => return self.call(op, call).map(Rest::Paused),
                Action::Return => return self.leave(op, function).map(Rest::Paused),
                Action::Exit => return self.exit(op).map(Rest::Paused),
            };
            // Every loop goes backwards somewhere, so these are the only places where the lanes need to give way.
            if pc <= op.pc {
                if self.warp.polls.take_spinning() {
                    self.warp.paths.step_aside(Path::new(self.mask, self.frame, pc));
                    return None;
                } else if self.context.time.executed >= self.context.deadline {
                    return self.end_slice(Path::new(self.mask, self.frame, pc)).map(Rest::Paused);
                }
            }
        }
        self.queue(self.mask, pc);
        None
    }

    /// Runs a straight run of ops in the way that whatever is present needs.
    #[inline(never)]
    fn interpret<'f>(&mut self, function: &'f Function, ops: &'f [Op]) -> ControlFlow<Pause, Option<&'f Op>> {
        ControlFlow::Continue(if let Some(interest) = self.context.interest {
            return self.run_supervised(interest, function, ops);
        } else if self.has_tool() {
            self.run_for_tools(function, ops)
        } else if self.log.is_some() {
            self.rehearse_straight(function, ops)
        } else {
            self.run_straight(ops)
        })
    }

    /// Runs ops until one moves lanes or interrupts them, and gives that one.
    #[inline(always)]
    fn run_straight<'f>(&mut self, ops: &'f [Op]) -> Option<&'f Op> {
        ops.iter().find(
            #[inline(always)]
            |op| !self.run_op(op) || self.interrupt.is_some(),
        )
    }

    /// The same for an observer or a meter.
    #[inline]
    pub(super) fn run_for_tools<'f>(&mut self, function: &Function, ops: &'f [Op]) -> Option<&'f Op> {
        let last = self.run_part(function, ops);
        self.tell_of_run(function, ops, last);
        last
    }

    /// Runs a part of a straight run, of which any tool is later [told](Self::tell_of_run) as a whole.
    #[inline(always)]
    pub(super) fn run_part<'f>(&mut self, function: &Function, ops: &'f [Op]) -> Option<&'f Op> {
        if !self.has_tool() {
            self.run_straight(ops)
        } else if !self.is_watched() {
            self.run_metered(function, ops)
        } else {
            let run = |exec: &mut Self, ops| match function.floats.is_empty() {
                true => exec.run_watched(function, ops),
                false => exec.run_watching_floats(function, ops),
            };
            if function.products.is_empty() {
                run(self, ops)
            } else {
                self.run_watching_accumulators(function, ops, run)
            }
        }
    }

    /// The lanes have run `ops` as far as `last`.
    #[inline]
    pub(super) fn tell_of_run(&mut self, function: &Function, ops: &[Op], last: Option<&Op>) {
        let ran = last.map_or(ops, |op| &ops[..=(op.pc - ops[0].pc) as usize]);
        if self.is_watched() {
            self.warp.executed.record(function, ran, self.mask);
        } else {
            self.meter_run(function, ran);
        }
    }

    #[inline]
    fn queue(&mut self, lanes: Mask, pc: u32) {
        if !lanes.is_empty() {
            self.warp.paths.add(&self.warp.frames, Path::new(lanes, self.frame, pc));
        }
    }

    fn end_slice(&mut self, running: Path) -> Option<Pause> {
        self.warp.paths.end_slice(&self.warp.frames, running);
        Some(Pause::Yielded)
    }

    /// Gives where the running lanes go. If they part, the earlier go on and the others wait.
    #[inline(always)]
    fn branch(&mut self, function: &Function, op: &Op, when: bool, target: u32, limit: &mut u32) -> u32 {
        let set = row::signs(self.row(op.slots[0]));
        let taken = if when { self.mask & set } else { self.mask - set };
        let next = op.pc + 1;
        if taken.is_empty() {
            return next;
        } else if taken == self.mask || target == next {
            return target;
        }
        let (taken, rest) = ((taken, target), (self.mask - taken, next));
        if self.context.shuffle.is_some()
            && let Some(pc) = self.swap_sides(function, op, [taken, rest], limit)
        {
            return pc;
        }
        let (earlier, later) = if target < next { (taken, rest) } else { (rest, taken) };
        self.queue(later.0, later.1);
        self.set_mask(earlier.0);
        *limit = later.1.min(*limit);
        earlier.1
    }

    /// Under a seed, may run the later side of an `if` and its `else` first, as far as the two could meet again.
    /// Gives where that side starts.
    #[cold]
    fn swap_sides(
        &mut self,
        function: &Function,
        op: &Op,
        sides: [(Mask, u32); 2],
        limit: &mut u32,
    ) -> Option<u32> {
        let mut sides = sides.map(|(lanes, pc)| (reach::past_jumps(function, pc), lanes));
        sides.sort_by_key(|&(pc, _)| pc);
        let [(earlier, waiting), (later, running)] = sides;
        if earlier <= op.pc || earlier == later || later >= *limit || !self.context.shuffle.as_mut()?.coin() {
            return None;
        }
        let meeting = reach::first_meeting(function, earlier, later).min(*limit);
        if meeting == later {
            return None;
        }
        self.warp.paths.add(&self.warp.frames, Path::new(waiting, self.frame, earlier).put_off(meeting));
        self.set_mask(running);
        *limit = meeting;
        Some(later)
    }

    fn branch_by_table(&mut self, op: &Op, targets: &[u32]) -> Option<Pause> {
        let indices = *self.row::<u32>(op.slots[0]);
        let outside = self.mask.filter(|lane| indices[lane] as usize >= targets.len());
        if let Some(lane) = outside.lowest() {
            let rule = format!("a branch takes entry {} of a table of {}", indices[lane], targets.len());
            return self.fail(op, outside, Cause::Illegal(rule));
        }
        for lane in self.mask {
            self.queue(Mask::only(lane), targets[indices[lane] as usize]);
        }
        let is_late = self.context.time.executed >= self.context.deadline;
        is_late.then(|| self.warp.paths.take_earliest().and_then(|path| self.end_slice(path))).flatten()
    }

    fn call(&mut self, op: &Op, call: &Call) -> Option<Pause> {
        let (callee, lanes) = match call.callee {
            Some(callee) => (self.program.function(callee), self.mask),
            None => {
                let pointers = self.row::<u64>(op.slots[0]);
                let target = pointers[self.leader()];
                let lanes = self.mask.filter(|lane| pointers[lane] == target);
                let id = self
                    .program
                    .image()
                    .function_at(target)
                    .filter(|&id| !self.program.linked().function(id).is_kernel);
                let fits = |callee: &&Function| callee.parameters.len() == call.arguments.len();
                match id.map(|id| self.program.function(id)).filter(fits) {
                    Some(callee) => (callee, lanes),
                    None => return self.fail(op, lanes, self.bad_pointer(target)),
                }
            }
        };
        let needed = self.stack_in_use(lanes) + u64::from(callee.needs.local_bytes + CALL_OVERHEAD);
        if let Some(overflow) = self.overflow(needed, 1) {
            return self.fail(op, lanes, overflow);
        }
        self.queue(self.mask - lanes, op.pc);
        let frame = self.warp.frames.call(callee, call, self.frame, op.pc, lanes, needed);
        let entered = Path::new(lanes, frame, 0);
        // Recursion can run long without ever going backwards.
        if self.context.time.executed >= self.context.deadline {
            return self.end_slice(entered);
        }
        self.warp.paths.add(&self.warp.frames, entered);
        None
    }

    fn bad_pointer(&self, target: u64) -> Cause {
        if target == load::UNDEFINED_FUNCTION {
            Cause::Unsupported("a call through a pointer to a function that no linked module defines".into())
        } else {
            Cause::BadCall { target }
        }
    }

    fn leave(&mut self, op: &Op, function: &Function) -> Option<Pause> {
        let frames = &mut self.warp.frames;
        let Some((caller, pc)) = frames[self.frame].caller else { return self.exit(op) };
        if let Action::Call(call) = &self.program.function(frames[caller].function).ops[pc as usize].action {
            frames.give_results(self.frame, function, call, caller, self.mask);
        }
        self.warp.paths.add(frames, Path::new(self.mask, caller, pc + 1));
        None
    }

    #[inline]
    pub(super) fn exit(&mut self, op: &Op) -> Option<Pause> {
        if self.is_watched() && self.mask == self.warp.live {
            self.report_unused(op);
        }
        self.synchronise(op, self.mask, Synchronisation::Exit);
        let warp = &mut *self.warp;
        warp.live -= self.mask;
        warp.frames.exit(self.frame, self.mask);
        if let Some(exchange) = &mut warp.exchange {
            warp.paths.wake(&warp.frames, exchange.complete(warp.live));
            collective::report_meetings(self, op);
        }
        None
    }

    fn fail(&mut self, op: &Op, lanes: Mask, cause: Cause) -> Option<Pause> {
        self.stop(op, lanes, cause);
        self.take_interrupt(op)
    }

    fn wait_at_barrier(&mut self, pc: u32, barrier: u32) -> Pause {
        self.warp.paths.block(Path::new(self.mask, self.frame, pc), Waiting::Barrier(barrier));
        Pause::Barrier(Arrival::plain(barrier))
    }

    #[inline(never)]
    fn take_interrupt(&mut self, op: &Op) -> Option<Pause> {
        let here = Path::new(self.mask, self.frame, op.pc);
        match self.interrupt.take()? {
            Interrupt::WholeWarpAtBarrier(barrier) => return Some(self.wait_at_barrier(op.pc, barrier)),
            Interrupt::Stop(stop) => {
                self.warp.paths.add(&self.warp.frames, here);
                return Some(Pause::Stopped(stop));
            }
            Interrupt::Abandon(lanes) => {
                // The others have been through a handler, but have yet to take a call or a branch.
                let has_run = matches!(op.action, Action::Simd(_) | Action::Closure(_));
                self.queue(self.mask - lanes, op.pc + u32::from(has_run));
                self.set_mask(lanes);
                return self.exit(op);
            }
            Interrupt::Barrier { arrival, aligned } => self.arrive(op, arrival, aligned),
            Interrupt::StepAside => self.warp.paths.step_aside(here),
            Interrupt::Progress => return Some(Pause::Yielded),
            Interrupt::Rendezvous { blocked, missing, woken } => {
                self.warp.paths.wake(&self.warp.frames, woken);
                self.queue(self.mask - blocked, op.pc + 1);
                if !blocked.is_empty() {
                    self.warp.paths.block(Path::new(blocked, self.frame, op.pc), Waiting::Lanes(missing));
                }
            }
        }
        None
    }
}
