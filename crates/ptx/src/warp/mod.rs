//! A warp: its call frames, the paths that its lanes are on, and the loop that runs them.

mod aligned;
mod callbacks;
mod compiled;
mod exec;
mod frames;
mod in_step;
mod influence;
mod local;
mod metered;
mod odd_places;
mod paths;
mod place;
mod ranges;
mod reach;
mod run;
mod standstill;
mod supervised;
mod suspended;
mod transplant;
mod understudy;
mod watch;

use std::sync::Arc;

use lanes::{Mask, Row, WIDTH, row};
use machine::{Context, Dim3, LanePosition, Pause, Tally, Waiting};

pub use exec::{Exec, Interrupt};
pub use frames::CALL_OVERHEAD;
use frames::{FrameId, Frames};
pub use in_step::run_in_step;
pub use machine::hang::Poll;
use machine::hang::Polls;
use paths::Paths;
pub use place::{Bytes, Place, Request};
use standstill::Arrived;
use understudy::Understudy;
pub use watch::{Batches, Escapes, Liveness, Verdict};

use crate::exec::collective::Exchange;
use crate::exec::device_runtime::Session;
use crate::link::FunctionId;
use crate::program::Program;

pub struct Warp {
    program: Arc<Program>,
    entry: FunctionId,
    state: State,
}

/// Everything that changes as a warp runs, and who its lanes are.
#[derive(Clone)]
pub struct State {
    /// The warp's index in its block.
    pub index: u32,
    /// Each lane's `%tid.x`, `%tid.y` and `%tid.z`.
    pub thread: [Row<u32>; 3],
    /// The lanes that have a thread, and those of them that have not exited.
    present: Mask,
    pub live: Mask,
    stack_limit: u32,
    frames: Frames,
    paths: Paths,
    pub polls: Polls,
    /// Made by the first warp-wide operation.
    pub exchange: Option<Box<Exchange>>,
    /// Made by the first call to the device runtime.
    pub session: Option<Box<Session>>,
    /// What the lanes that have reached a block barrier bring to it, and what the last one to open gave back.
    arrivals: Vec<Arrived>,
    pub tally: Tally,
    /// How many times it has carried on after a fault.
    faults: u32,
    executed: watch::Executed,
    choices: watch::Choices,
    progress: watch::Progress,
    pub accumulators: watch::Accumulators,
}

impl Warp {
    pub fn new(program: Arc<Program>, entry: FunctionId, block: Dim3, index: u32, stack_limit: u32) -> Warp {
        let first = u64::from(index) * WIDTH as u64;
        let positions: Row<[u32; 3]> = std::array::from_fn(|lane| block.position(first + lane as u64).into());
        let state = State {
            index,
            thread: [0, 1, 2].map(|axis| row::from_fn(|lane| positions[lane][axis])),
            present: Mask::first((block.volume() - first).min(WIDTH as u64) as usize),
            live: Mask::NONE,
            stack_limit,
            frames: Frames::default(),
            paths: Paths::default(),
            polls: Polls::default(),
            exchange: None,
            session: None,
            arrivals: Vec::new(),
            tally: Tally::default(),
            faults: 0,
            executed: watch::Executed::default(),
            choices: watch::Choices::default(),
            progress: watch::Progress::default(),
            accumulators: watch::Accumulators::default(),
        };
        Warp { program, entry, state }
    }
}

impl machine::Warp for Warp {
    fn start(&mut self, is_watched: bool) {
        let state = &mut self.state;
        state.live = state.present;
        state.frames.restart(self.program.function(self.entry), state.live, is_watched);
        state.paths.restart(FrameId::ROOT, state.live);
        state.polls.forget();
        state.polls.take_news();
        state.executed.restart();
        state.arrivals.clear();
        state.choices.clear();
        state.faults = 0;
        state.accumulators.clear();
        state.session = None;
        state.progress.end_statement(state.live);
        if let Some(exchange) = &mut state.exchange {
            exchange.clear();
        }
    }

    fn run(&mut self, context: Context<'_>) -> Pause {
        Exec::new(&self.program, &mut self.state, context).run()
    }

    fn release(&mut self, tally: Tally) {
        self.state.release(tally);
    }

    fn positions(&self) -> Vec<LanePosition> {
        self.state.positions()
    }

    fn understudy(&self) -> Box<dyn machine::hang::Understudy> {
        Box::new(Understudy::new(self.program.clone(), self.state.clone()))
    }
}

impl State {
    #[inline]
    fn release(&mut self, tally: Tally) {
        self.arrivals.clear();
        self.tally = tally;
        self.paths.pass_barrier(&self.frames);
    }

    fn position(&self, path: &paths::Path, waiting: Waiting) -> LanePosition {
        let stack = self.frames.call_stack(path.frame, path.pc);
        LanePosition { lanes: path.lanes, stack, waiting, watched: None }
    }

    fn positions(&self) -> Vec<LanePosition> {
        let mut positions: Vec<_> =
            self.paths.all().map(|(path, waiting)| self.position(path, waiting)).collect();
        positions.sort_by_key(|position| position.lanes.lowest());
        positions
    }
}
