//! The machine as a host sees it: work goes in with its dependencies, and worker threads run it.

mod control;
mod grid;
mod inquest;
mod nested;
mod task;
mod worker;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};

use control::Supervisor;
pub use control::{Control, Supervision};
use grid::Grid;
pub use grid::Stage;
pub use task::{Task, Work};

use crate::fault::Gathering;
use crate::memory::{self, Memory};
use crate::observe::{Effect, HostEvent, Observer};
use crate::{Domain, Fault, Launch};

/// Unfinished tasks beyond which a submission waits, as it does when a GPU's queue is full.
const QUEUE_DEPTH: usize = 1 << 14;

pub struct Config {
    /// Worker threads. They start with the first task.
    pub workers: usize,
    /// Shuffles the order of blocks, warps and lanes.
    pub seed: Option<u64>,
    /// Ends a launch that runs longer.
    pub timeout: Option<Duration>,
    pub observer: Option<Arc<dyn Observer>>,
    /// Puts the machine under a [debugger](crate::control).
    pub supervision: Option<Supervision>,
    /// Hears of a domain's first fault, on a worker thread, before any host thread can see it.
    pub on_fault: Box<dyn Fn(&Fault) + Send + Sync>,
}

/// A launch that has begun and not ended.
pub struct LaunchStatus {
    pub launch: Arc<Launch>,
    pub finished_blocks: u64,
    pub elapsed: Duration,
    /// Where its resident threads are, if that was asked for.
    pub warps: Vec<Gathering>,
}

/// A virtual GPU system. Dropping it stops its threads, leaving unfinished work undone.
pub struct Machine(Arc<Shared>);

struct Shared {
    config: Config,
    memory: Arc<Memory>,
    supervisor: Option<Arc<Supervisor>>,
    state: Mutex<State>,
    /// The length of `State::jobs`, for workers to watch without the lock.
    queued: AtomicUsize,
    /// The workers that will look at `State::jobs` before they sleep.
    searching: AtomicUsize,
    unfinished: AtomicUsize,
    launches: AtomicU64,
    unfinished_launches: OnceLock<&'static AtomicU64>,
    /// Wakes workers, and threads that run host functions.
    job_ready: Condvar,
    call_ready: Condvar,
    /// Wakes host threads that wait for a task, for room in the queue or for the workers to pause.
    progress: Condvar,
    /// Makes a domain's first fault the only one that is reported.
    reporting: Mutex<()>,
    /// An observer hears of a transfer before it happens. Nothing else touches memory in between, so that what the
    /// observer has recorded and what memory holds always agree.
    touching_memory: RwLock<()>,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    calls: VecDeque<(Task, task::Call)>,
    grids: Vec<Arc<Grid>>,
    workers: usize,
    busy_workers: usize,
    idle_callers: usize,
    /// Host threads that want the workers to stay still.
    pauses: usize,
    /// Whether one of those is a debugger.
    is_halted: bool,
    closed: bool,
}

enum Job {
    Start(Task, Work),
    Turn(Arc<Grid>),
}

impl Machine {
    pub fn new(mut config: Config) -> Result<Machine, memory::Error> {
        let mut state = State::default();
        if config.supervision.is_some() {
            config.workers = 1;
            state.halt();
        }
        Ok(Machine(Arc::new(Shared {
            memory: Memory::new(
                config.observer.as_ref().is_some_and(|observer| observer.tracks_definedness()),
            )?,
            supervisor: config.supervision.map(Supervisor::new).map(Arc::new),
            config,
            state: Mutex::new(state),
            queued: AtomicUsize::new(0),
            searching: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(0),
            launches: AtomicU64::new(0),
            unfinished_launches: OnceLock::new(),
            job_ready: Condvar::new(),
            call_ready: Condvar::new(),
            progress: Condvar::new(),
            reporting: Mutex::new(()),
            touching_memory: RwLock::new(()),
        })))
    }

    /// Keeps a count of the launches that are submitted and unfinished, in a place that may outlast the process.
    /// It must be asked before the first.
    pub fn count_unfinished_launches(&self, count: &'static AtomicU64) {
        self.0.unfinished_launches.get_or_init(|| count);
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.0.memory
    }

    /// Runs `work` once all of `after` have finished. It never waits, so it may be called under a lock.
    pub fn submit<'a>(
        &self,
        domain: &Arc<Domain>,
        work: Work,
        after: impl IntoIterator<Item = &'a Task>,
    ) -> Task {
        self.submit_as(Effect::None, domain, work, after)
    }

    /// As [`Machine::submit`], for work whose meaning an observer needs to know.
    pub fn submit_as<'a>(
        &self,
        effect: Effect,
        domain: &Arc<Domain>,
        work: Work,
        after: impl IntoIterator<Item = &'a Task>,
    ) -> Task {
        self.0.submit(domain, work, effect, &smallvec::SmallVec::<[_; 4]>::from_iter(after))
    }

    pub fn is_observed(&self) -> bool {
        self.0.config.observer.is_some()
    }

    pub fn tell(&self, event: HostEvent<'_>) {
        self.0.config.observer.iter().for_each(|observer| observer.host(event));
    }

    /// Waits while the queue is full. Calling this before each submission bounds the memory that tasks take.
    pub fn wait_for_room(&self) {
        let unfinished = || self.0.unfinished.load(Relaxed);
        if unfinished() >= QUEUE_DEPTH {
            self.0.progress.wait_while(&mut self.0.state.lock(), |_| unfinished() > QUEUE_DEPTH / 2);
        }
    }

    /// The launches that are running. With `warps`, the workers pause for a moment so that those can be found.
    pub fn status(&self, warps: bool) -> Vec<LaunchStatus> {
        let mut state = self.0.state.lock();
        if warps {
            state.pauses += 1;
            self.0.progress.wait_while(&mut state, |state| state.busy_workers > 0);
            state.pauses -= 1;
            self.0.job_ready.notify_all();
        }
        state.grids.iter().map(|grid| grid.status(warps)).collect()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.0.state.lock().closed = true;
        self.0.job_ready.notify_all();
        self.0.call_ready.notify_all();
    }
}
