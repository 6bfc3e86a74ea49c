//! Running a function's compiled regions, and interpreting the ops between them so as to learn what to compile.

use jit::{Compiled, Entry, Leave, Readiness, Session, Stop, Tool, Variant};
use machine::memory::Opened;
use machine::observe::Synchronisation;

use super::callbacks::{Callbacks, Telling};
use super::watch::Executed;
use super::{Exec, Interrupt};
use crate::code::{Function, Op};
use crate::compiled::{self, Meaning, PlainBarrier};
use crate::exec::{special, transfer};

/// Compiled code that has run already, and of whose stop nothing has been made.
pub(super) struct Begun {
    pub stop: Stop,
    pub telling: Telling,
}

impl Exec<'_> {
    /// The function's compiled form, if what is running may use it.
    #[inline(always)]
    pub(super) fn compiled<'f>(&self, function: &'f Function) -> Option<&'f Compiled> {
        let needs_every_op = self.context.interest.is_some()
            || self.log.is_some()
            || self.is_watched() && !(function.floats.is_empty() && function.products.is_empty());
        function.compiled.as_ref().filter(|_| !needs_every_op)
    }

    /// Runs compiled code from `start` for as long as it can, and the rest of the straight run in which it stops. Gives
    /// the op that moved or interrupted the lanes, unless they came to `limit`.
    ///
    /// It counts the ops before `start`, which it moves on, and leaves the rest for the caller to count.
    #[inline(always)]
    pub(super) fn run_compiled<'f>(
        &mut self,
        function: &'f Function,
        compiled: &Compiled,
        start: &mut u32,
        limit: u32,
        begun: Option<Begun>,
    ) -> Option<&'f Op> {
        let variant = Variant::new(self.mask, self.has_tool());
        let (mut stopped, mut telling) =
            begun.map_or((None, Telling::from(*start)), |begun| (Some(begun.stop), begun.telling));
        let last = loop {
            let Stop { leave, pc, executed, .. } = if let Some(stop) = stopped.take() {
                stop
            } else if *start >= limit {
                break None;
            } else if self.is_watched() && !self.registers_are_defined(function, *start) {
                break self.run_part(function, function.straight(*start, limit));
            } else if let Some(entry) = compiled.entry(*start, variant) {
                self.enter(function, entry, limit, &mut telling)
            } else if self.comes_to_barrier(function, *start) {
                break Some(&function.ops[*start as usize]);
            } else {
                match compiled.warm(*start, variant) {
                    Readiness::Compile if self.compile(function, compiled, *start, variant) => continue,
                    Readiness::Study => break self.run_studied(function, compiled, *start, limit, true),
                    _ => break self.run_part(function, function.straight(*start, limit)),
                }
            };
            let (op, has_run) =
                (&function.ops[pc as usize], leave == Leave::Interrupted && self.interrupt.is_none());
            *start = pc + u32::from(has_run);
            self.context.time.executed += executed + u64::from(has_run);
            match leave {
                Leave::At => {}
                Leave::Surprised => break self.run_surprised(function, compiled, pc, limit),
                Leave::Interrupted if !has_run => break Some(op),
                Leave::Before if telling.last_branch == Some(pc) => return Some(op),
                Leave::Before if pc >= limit => break None,
                Leave::Before if self.comes_to_barrier(function, pc) => break Some(op),
                Leave::Before | Leave::Interrupted => {
                    break self.run_part(function, function.straight(*start, limit));
                }
            }
        };
        if variant.for_tool {
            self.announced = 0;
            self.finish_telling(function, &telling, limit, last);
        }
        last
    }

    /// Tells a tool that sees branches of the straight run in which the lanes have stopped.
    #[inline(always)]
    pub(super) fn finish_telling(
        &mut self,
        function: &Function,
        telling: &Telling,
        limit: u32,
        last: Option<&Op>,
    ) {
        if self.tool(function).sees_branches {
            self.tell_of_run(function, function.straight(telling.run_start, limit), last);
        }
    }

    /// If the op at `pc` is a plain barrier and every live lane is there, brings them to it without its handler.
    #[inline(always)]
    fn comes_to_barrier(&mut self, function: &Function, pc: u32) -> bool {
        let Meaning::Barrier(Some(plain)) = function.meanings[pc as usize] else { return false };
        let is_whole = self.mask == self.warp.live;
        if is_whole {
            self.tell_of_barrier(&function.ops[pc as usize], plain);
            self.interrupt = Some(Interrupt::WholeWarpAtBarrier(plain.barrier));
        }
        is_whole
    }

    #[inline(always)]
    pub(super) fn tell_of_barrier(&mut self, op: &Op, PlainBarrier { barrier, aligned }: PlainBarrier) {
        self.synchronise(op, self.mask, Synchronisation::Arrive { barrier, aligned });
    }

    /// What the program's tool, if it has one, needs in this function.
    #[inline(always)]
    fn tool(&self, function: &Function) -> Tool {
        let is_profiled = self.program.options().profiled;
        Tool { sees_branches: is_profiled || Executed::follows(function), makes_stores: !is_profiled }
    }

    #[cold]
    fn compile(&self, function: &Function, compiled: &Compiled, pc: u32, variant: Variant) -> bool {
        compiled.compile(pc, variant, || jit::Description {
            instructions: compiled::describe(function),
            stack_lines: function.stack_lines,
            tool: self.tool(function),
        });
        compiled.entry(pc, variant).is_some()
    }

    #[inline(always)]
    pub(super) fn enter(
        &mut self,
        function: &Function,
        entry: Entry<'_>,
        limit: u32,
        telling: &mut Telling,
    ) -> Stop {
        let launch = &*self.context.running.launch;
        let session = Session {
            frame: self.stack_line(0).cast(),
            lanes: self.mask,
            limit,
            budget: self.budget(),
            // In the order of `Table`.
            tables: [
                launch.arguments.as_ptr(),
                (&raw const self.context.block).cast(),
                (&raw const launch.block).cast(),
                (&raw const launch.grid).cast(),
                self.warp.thread.as_ptr().cast(),
                special::LANE_CONSTANTS.as_ptr().cast(),
            ],
            shortcuts: self.context.translations.shortcuts(),
            shared: self.context.shared.as_mut_ptr(),
        };
        // SAFETY: the frame in focus is this function's, lowering checked the offsets of its inputs, and a warp is not
        // made for a launch whose arguments are too short.
        unsafe { session.enter(entry, &mut Callbacks { exec: self, function, telling }) }
    }

    /// The ops that may run before the lanes have to give way at the end of a loop.
    #[inline(always)]
    pub(super) fn budget(&self) -> u64 {
        if self.warp.polls.is_spinning() {
            0
        } else {
            self.context.deadline.saturating_sub(self.context.time.executed)
        }
    }

    /// Runs on from an access that compiled code could not make. Most often its shortcut was only closed.
    #[cold]
    fn run_surprised<'f>(
        &mut self,
        function: &'f Function,
        compiled: &Compiled,
        pc: u32,
        limit: u32,
    ) -> Option<&'f Op> {
        let is_news = self.open_shortcut(function, compiled, &function.ops[pc as usize]) != Opened::Afresh;
        if is_news {
            compiled.surprised(pc, Variant::new(self.mask, self.has_tool()));
        }
        self.run_studied(function, compiled, pc, limit, is_news)
    }

    /// Runs a straight run of ops, opens the shortcuts of its accesses, and perhaps tells the compiler their addresses.
    #[inline(never)]
    fn run_studied<'f>(
        &mut self,
        function: &'f Function,
        compiled: &Compiled,
        start: u32,
        limit: u32,
        tells: bool,
    ) -> Option<&'f Op> {
        let is_access =
            |op: &Op| matches!(function.meanings[op.pc as usize], Meaning::Load(_) | Meaning::Store(_));
        for ops in function.straight(start, limit).chunk_by(|_, next| !is_access(next)) {
            if is_access(&ops[0]) {
                let has_window = self.open_shortcut(function, compiled, &ops[0]) != Opened::Refused;
                if tells {
                    let addresses = transfer::whole_addresses(self, function, &ops[0]);
                    compiled.study(ops[0].pc, self.mask, &addresses, has_window);
                }
            }
            if let Some(last) = self.run_part(function, ops) {
                return Some(last);
            }
        }
        None
    }

    fn open_shortcut(&mut self, function: &Function, compiled: &Compiled, op: &Op) -> Opened {
        let address = transfer::whole_addresses(self, function, op)[self.leader()];
        self.context.open_shortcut(compiled.shortcut(op.pc), op.pc as usize, op.detail.class, address)
    }
}
