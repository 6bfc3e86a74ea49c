//! What compiled code asks of the interpreter: to run a handler, or to tell a tool of accesses and branches.

use jit::{Batch, Host};
use lanes::{Mask, row};

use super::Exec;
use crate::code::{Action, Function, Op};

/// How much of what has run a tool that sees branches knows.
pub struct Telling {
    /// The start of the straight run that it has yet to hear of.
    pub run_start: u32,
    /// The branch that it heard of last, which may still be left to the interpreter.
    pub last_branch: Option<u32>,
}

impl From<u32> for Telling {
    #[inline(always)]
    fn from(run_start: u32) -> Telling {
        Telling { run_start, last_branch: None }
    }
}

pub struct Callbacks<'c, 'a> {
    pub exec: &'c mut Exec<'a>,
    pub function: &'c Function,
    pub telling: &'c mut Telling,
}

impl Host for Callbacks<'_, '_> {
    #[inline]
    fn step(&mut self, pc: u32) -> Option<u64> {
        let (exec, function) = (&mut *self.exec, self.function);
        let op = &function.ops[pc as usize];
        let goes_on = match op.action {
            _ if !exec.has_tool() => exec.run_op(op) && exec.interrupt.is_none(),
            Action::Jump(target) => self.tell_of_branch(op, target, None),
            Action::Branch { when, target } => {
                let set = row::signs(exec.row(op.slots[0]));
                let is_taken = set.contains(exec.leader()) == when;
                self.tell_of_branch(op, if is_taken { target } else { pc + 1 }, Some(set))
            }
            _ if exec.is_watched() => exec.run_watched_while_defined(function, op),
            _ => exec.run_metered(function, std::slice::from_ref(op)).is_none(),
        };
        goes_on.then(|| self.exec.budget())
    }

    #[inline]
    fn announce(&mut self, batch: Batch<'_>) -> bool {
        if self.exec.is_watched() {
            return self.watch_loads(batch);
        }
        self.exec.meter_batch(self.function, batch);
        true
    }
}

impl Callbacks<'_, '_> {
    /// `set` is the lanes in which its predicate holds, if it has one.
    #[inline(always)]
    fn tell_of_branch(&mut self, op: &Op, next: u32, set: Option<Mask>) -> bool {
        let (exec, function, start) = (&mut *self.exec, self.function, self.telling.run_start);
        match set.filter(|_| !exec.is_watched()) {
            Some(set) => exec.meter_branch(function, start, op, set),
            None => exec.tell_of_run(function, function.straight(start, op.pc + 1), None),
        }
        *self.telling = Telling { run_start: next, last_branch: Some(op.pc) };
        true
    }

    /// At a load of something undefined the interpreter takes the batch over, without watching the earlier ones again.
    fn watch_loads(&mut self, batch: Batch<'_>) -> bool {
        let stopped = self.exec.watch_batch(self.function, batch);
        stopped.inspect(|&pc| self.exec.announced = pc).is_none()
    }
}
