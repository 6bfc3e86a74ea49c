//! A wave: its registers, its calls and its scratch memory, and the loop that runs it.
//!
//! All of its lanes are at one instruction. The code itself keeps track of divergence, in EXEC.

mod beginning;
mod calls;
mod in_step;
mod influence;
mod native;
mod observed;
mod registers;
mod run;
mod scratch;
mod suspended;
mod understudy;
mod watch;

use std::sync::Arc;

use beginning::Beginning;
use calls::Call;
pub use in_step::run_in_step;
use lanes::Mask;
use machine::hang::Polls;
use machine::memory::Shortcut;
use machine::{Context, LanePosition, Pause, Running, Tally, Waiting};
pub use registers::{Line, Registers};
pub use run::{Exec, Interrupt, is_observed};
use understudy::Understudy;
use watch::Watch;

use crate::exec::hostcall::Mailbox;
use crate::kernel::Plan;
use crate::system::System;

#[derive(Clone)]
pub struct Wave {
    plan: Arc<Plan>,
    beginning: Beginning,
    state: State,
}

/// An instruction, by the index of its function in the code object and its own in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: u32,
    pub instruction: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Status {
    /// It does not know its block yet.
    Fresh,
    Running,
    AtBarrier,
    Exited,
}

/// Everything that changes as a wave runs, and who its lanes are.
#[derive(Clone)]
pub struct State {
    /// The wave's index in its block, and the lanes that have a thread.
    pub index: u32,
    pub present: Mask,
    status: Status,
    pub place: Place,
    pub registers: Registers,
    /// The MODE register.
    pub mode: u32,
    calls: Vec<Call>,
    /// Each word of the lanes' private memory in turn, laid out as a register is. It grows as it is touched.
    pub scratch: Vec<Line>,
    pub system: Arc<System>,
    /// They lead into `system`.
    shortcuts: [Shortcut; 2],
    /// Made by the first hostcall.
    pub mailbox: Option<Box<Mailbox>>,
    /// The count at which the grid barrier that it has reached opens.
    pub awaited_arrivals: Option<u32>,
    pub polls: Polls,
    /// Only in a watched block.
    pub watch: Option<Box<Watch>>,
}

impl Wave {
    pub fn new(plan: Arc<Plan>, running: &Running, index: u32) -> Wave {
        let (block, size) = (running.launch.block, u64::from(plan.dialect.wave_size));
        let (first, descriptor) = (u64::from(index) * size, plan.descriptor());
        let system = Arc::new(System::new(running, plan.metadata(), descriptor));
        let present = Mask::first((block.volume() - first).min(size) as usize);
        let beginning = Beginning::new(running, &system, descriptor, (first, present));
        let state = State {
            index,
            present,
            status: Status::Exited,
            place: plan.entry,
            registers: Registers::new(plan.dialect.wave_size),
            mode: 0,
            calls: Vec::new(),
            scratch: Vec::new(),
            shortcuts: system.shortcuts(),
            system,
            mailbox: None,
            awaited_arrivals: None,
            polls: Polls::default(),
            watch: None,
        };
        Wave { plan, beginning, state }
    }
}

impl machine::Warp for Wave {
    fn start(&mut self, is_watched: bool) {
        let (state, plan) = (&mut self.state, &self.plan);
        (state.status, state.place, state.mode) = (Status::Fresh, plan.entry, plan.descriptor().mode());
        self.beginning.fill(&mut state.registers, plan, is_watched);
        state.calls.clear();
        state.scratch.clear();
        (state.mailbox, state.awaited_arrivals) = (None, None);
        state.polls.forget();
        state.polls.take_news();
        state.watch = is_watched.then(Box::default);
    }

    fn run(&mut self, context: Context<'_>) -> Pause {
        Exec::new(&self.plan, &mut self.state, context).run()
    }

    fn release(&mut self, _: Tally) {
        self.state.release();
    }

    fn positions(&self) -> Vec<LanePosition> {
        self.state.positions(&self.plan)
    }

    fn understudy(&self) -> Box<dyn machine::hang::Understudy> {
        Box::new(Understudy::new(self.plan.clone(), self.state.clone()))
    }
}

impl State {
    fn release(&mut self) {
        self.status = Status::Running;
        self.place.instruction += 1;
    }

    fn waiting(&self) -> Waiting {
        if self.status == Status::AtBarrier { Waiting::Barrier(0) } else { Waiting::No }
    }

    /// The lanes that are running, or all of them between two branches' ends, where none is.
    pub fn lanes(&self) -> Mask {
        Some(self.registers.exec() & self.present).filter(|lanes| !lanes.is_empty()).unwrap_or(self.present)
    }

    fn positions(&self, plan: &Plan) -> Vec<LanePosition> {
        let stack = self.here(plan, self.place.instruction).call_stack();
        let position = LanePosition { lanes: self.lanes(), stack, waiting: self.waiting(), watched: None };
        if self.status == Status::Exited { Vec::new() } else { vec![position] }
    }
}
