//! The threads that run device work and host functions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::grid::{Grid, Turn};
use super::inquest::Suspect;
use super::task::Call;
use super::{Job, Shared, Task, Work};
use crate::memory::Translations;
use crate::observe::TaskEvent;

/// How long a worker rests when all that it could do is wait for someone else.
const REST: Duration = Duration::from_micros(50);
/// How many times an idle worker looks for a job before it sleeps, since waking it costs more than a small launch.
const IDLE_SPINS: usize = 400;
const NO_THREAD: &str =
    "the virtual GPU cannot start a thread; raise the limits of `ulimit -u` and `ulimit -v`";

/// What a job leaves for its worker to do.
enum Sequel {
    Nothing,
    Finish(Task),
    Inquest(Suspect),
}

impl Shared {
    pub(super) fn queue(self: &Arc<Self>, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        self.queued.store(state.jobs.len(), Relaxed);
        // Waking a second worker for each of a stream's launches would take longer than small ones do.
        if state.jobs.len() <= self.searching.load(Relaxed) {
            return;
        }
        let idle = state.workers - state.busy_workers;
        if idle < state.jobs.len() && state.workers < self.config.workers.max(1) {
            match self.spawn("warpglass-gpu", Shared::work) {
                Ok(()) => state.workers += 1,
                // One worker can do all the work.
                Err(_) if state.workers > 0 => {}
                Err(error) => panic!("{NO_THREAD}: {error}"),
            }
        }
        drop(state);
        self.job_ready.notify_one();
    }

    pub(super) fn queue_call(self: &Arc<Self>, task: Task, call: Call) {
        let mut state = self.state.lock();
        state.calls.push_back((task, call));
        if state.idle_callers < state.calls.len() {
            state.idle_callers += 1;
            self.spawn("warpglass-host", Shared::serve_calls).expect(NO_THREAD);
        }
        self.call_ready.notify_one();
    }

    fn spawn(self: &Arc<Self>, name: &str, body: fn(&Arc<Shared>)) -> std::io::Result<()> {
        let shared = self.clone();
        linux::threads::spawn(name, move || body(&shared)).map(drop)
    }

    fn serve_calls(self: &Arc<Self>) {
        loop {
            let mut state = self.state.lock();
            self.call_ready.wait_while(&mut state, |state| state.calls.is_empty() && !state.closed);
            let Some((task, call)) = state.calls.pop_front() else { return };
            state.idle_callers -= 1;
            drop(state);
            call();
            self.state.lock().idle_callers += 1;
            self.finish(task);
        }
    }

    fn work(self: &Arc<Self>) {
        linux::threads::claim();
        lanes::simd::reset_float_environment();
        let mut translations = Translations::default();
        self.searching.fetch_add(1, Relaxed);
        while let Some(job) = self.next_job() {
            let sequel = match job {
                Job::Start(task, work) => self.start(task, work, &mut translations),
                Job::Turn(grid) => self.take_turn(&grid, &mut translations),
            };
            if let Sequel::Inquest(suspect) = &sequel {
                self.put_down_job();
                self.hold_inquest(suspect);
            }
            self.searching.fetch_add(1, Relaxed);
            match sequel {
                Sequel::Nothing => {}
                Sequel::Finish(task) => self.finish(task),
                Sequel::Inquest(_) => continue,
            }
            self.put_down_job();
        }
    }

    fn put_down_job(&self) {
        let mut state = self.state.lock();
        state.busy_workers -= 1;
        if state.pauses > 0 {
            self.progress.notify_all();
        }
    }

    fn next_job(&self) -> Option<Job> {
        for _ in (0..IDLE_SPINS).take_while(|_| self.queued.load(Relaxed) == 0) {
            std::hint::spin_loop();
        }
        let mut state = self.state.lock();
        self.searching.fetch_sub(1, Relaxed);
        self.job_ready
            .wait_while(&mut state, |state| (state.jobs.is_empty() || state.pauses > 0) && !state.closed);
        let job = state.jobs.pop_front().filter(|_| !state.closed)?;
        self.queued.store(state.jobs.len(), Relaxed);
        state.busy_workers += 1;
        Some(job)
    }

    fn start(self: &Arc<Self>, task: Task, work: Work, translations: &mut Translations) -> Sequel {
        let is_one_step = matches!(work, Work::Copy(_) | Work::Fill(_) | Work::Action(_));
        let alone = (is_one_step && self.config.observer.is_some()).then(|| self.touching_memory.write());
        if is_one_step && !task.domain().is_dead() {
            self.supervisor.iter().for_each(|supervisor| _ = supervisor.take_over(None));
            self.tell(&task, TaskEvent::Starting(&work));
        }
        match work {
            Work::Action(call) | Work::Host(call) => call(),
            _ if task.domain().is_dead() => {}
            Work::Marker => {}
            Work::Copy(copy) => copy.run(),
            Work::Fill(fill) => fill.run(),
            Work::Until(mut holds) => {
                if !holds() {
                    if self.queued.load(Relaxed) == 0 {
                        std::thread::sleep(REST);
                    }
                    self.queue(Job::Start(task, Work::Until(holds)));
                    return Sequel::Nothing;
                }
            }
            Work::Launch(launch) => {
                let launch = match &self.supervisor {
                    Some(supervisor) => supervisor.patch(launch),
                    None => launch,
                };
                let number = self.launches.fetch_add(1, Relaxed);
                let grid = Arc::new(Grid::new(task, launch, number, &self.memory, &self.config));
                self.state.lock().grids.push(grid.clone());
                return self.take_turn(&grid, translations);
            }
        }
        drop(alone);
        Sequel::Finish(task)
    }

    fn take_turn(self: &Arc<Self>, grid: &Arc<Grid>, translations: &mut Translations) -> Sequel {
        let beside_others = self.touching_memory.read();
        let turn = match &self.supervisor {
            Some(supervisor) => self.take_supervised_turn(supervisor, grid, translations),
            None => grid.take_turn(translations, || self.queue(Job::Turn(grid.clone()))),
        };
        drop(beside_others);
        translations.clear();
        match turn {
            Turn::Worked => {}
            // Not a sleep: a loop that polls may be doing useful work as well.
            Turn::Waited => std::thread::yield_now(),
            Turn::Repeated { budget } => return Sequel::Inquest(Suspect { grid: grid.clone(), budget }),
            Turn::Ended(fault) => {
                self.state.lock().grids.retain(|other| !Arc::ptr_eq(other, grid));
                if let Some(fault) = fault {
                    let _first = self.reporting.lock();
                    if !grid.task.domain().is_dead() {
                        (self.config.on_fault)(&fault);
                        grid.task.domain().fail(Arc::new(*fault));
                    }
                }
                if !self.submit_requests(&grid.task, &grid.running) {
                    return Sequel::Finish(grid.task.clone());
                }
            }
        }
        Sequel::Nothing
    }
}
