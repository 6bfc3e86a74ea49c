//! Data races and misused stream-ordered memory, by happens-before under the PTX memory model.
//!
//! # Algorithm
//!
//! As in FastTrack (Flanagan and Freund, PLDI 2009), memory remembers an epoch, a thread and a time, for each of a few
//! accesses, and a new access races with those that conflict with it and are not in its thread's past. As in BARRACUDA
//! (PLDI 2017) and HiRace (SC 2024), that past is mostly implied by the hierarchy: earlier tasks ([`timeline`]), and
//! the last barrier of the block and of the warp ([`order`]). Only fences, atomics and partial barriers make vector
//! clocks, which share their structure ([`clock`]).
//!
//! [`cell`] has the rule for one access to one place. Three things spare most accesses from it, and change no outcome.
//! A plain access that races with nothing is judged once for a whole [`run`] of lanes ([`ordinary`]). Memory keeps it
//! as one record for 32 places ([`bands`]) until patterns differ ([`line`]). And in shared memory it waits in a
//! [`journal`], which the next barrier throws away unless something might have raced with it.
//!
//! # Departures from the model
//!
//! Each of these keeps code quiet that is correct on every GPU.
//!
//! - A barrier passes on fences and observed releases, so the fence and the atomic of a release or acquire pattern may
//!   be in different threads with a barrier between them.
//! - A thread that has exited counts as having reached every later `__syncthreads()` of its block.
//! - Atomics of different sizes are atomic with each other, and a strong read observes every earlier write that is
//!   atomic with it.
//! - A load before a block barrier is complete, so a block that has seen a relaxed store made after that barrier may
//!   overwrite what was loaded. CUB's in-place selection counts on that. Only `--strict` reports it.
//! - In shared memory, an [`exchange`] of a whole warp settles two kinds of race, and stores that nothing reads are
//!   [`scrap`]. Only `--strict` reports those.
//! - Host threads count as one.
//! - Barrier objects order the whole cluster whatever their scope, and a transfer needs no proxy fence to overwrite.
//!
//! Two go the other way. Volatile accesses are atomic only on a word that is polled. And sequentially consistent fences
//! do not synchronise by their order alone, which is an accident of the schedule.
//!
//! # What it can miss
//!
//! - A race that this run's order of lock holders or of atomics happens to order, and one on a path not taken.
//! - A race with a forgotten access. A cell of a large launch keeps three ([`cell`]), which is enough where only
//!   barriers synchronise.
//! - Accesses by the host's own code, and by launches and blocks that are not checked.
//! - A fence of device scope where two devices need system scope, and one of cluster scope where two clusters need
//!   device scope.
//! - A missing proxy fence after a store by another cluster, or one that only this run's order puts in time.

mod access;
mod bands;
mod barriers;
mod block;
mod cell;
mod cells;
mod clock;
mod cluster;
mod copies;
mod exchange;
mod explain;
mod instruction;
mod journal;
mod launch;
mod lifetime;
mod line;
mod lists;
mod marks;
mod objects;
mod order;
mod ordinary;
mod page;
mod proxies;
mod record;
mod release;
mod run;
mod scrap;
mod shadow;
mod site;
mod stream;
mod strong;
mod suspects;
mod timeline;
mod transfers;

use std::sync::Arc;

use machine::observe::{Effect, HostEvent, TaskEvent};
use machine::{Running, Task};
use report::protocol::Checks;

pub use block::BlockRaces;
pub use launch::LaunchRaces;
use shadow::Shadow;
use site::SiteIndex;
use timeline::Timeline;

use crate::findings::{Findings, Reporter};

pub struct Detector {
    timeline: Arc<Timeline>,
    sites: SiteIndex,
    reporter: Reporter,
    wanted: Wanted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    /// No races, and so no shadow for memory that is not stream-ordered.
    Lifetimes,
    Races,
    /// Those that are usually harmless as well.
    AllRaces,
}

impl Wanted {
    fn follows(self, shadow: &Shadow) -> bool {
        self != Wanted::Lifetimes || shadow.lifetime.is_ordered()
    }

    fn includes(self, is_harmless: bool) -> bool {
        self == Wanted::AllRaces || self == Wanted::Races && !is_harmless
    }
}

impl Detector {
    pub fn new(reporter: Reporter, checks: &Checks) -> Detector {
        let wanted = match (checks.races, checks.strict) {
            (false, _) => Wanted::Lifetimes,
            (true, false) => Wanted::Races,
            (true, true) => Wanted::AllRaces,
        };
        Detector { timeline: Arc::default(), sites: SiteIndex::default(), reporter, wanted }
    }

    pub fn launch(&self, task: &Task, running: &Running, findings: Arc<Findings>) -> Arc<LaunchRaces> {
        let (id, start, prerequisites) = self.timeline.begin_launch(task);
        let launch = running.launch.clone();
        Arc::new(LaunchRaces {
            timeline: self.timeline.clone(),
            task: task.clone(),
            id,
            start,
            prerequisites,
            threads: launch.grid.volume().saturating_mul(launch.block.volume()),
            launch,
            sites: self.sites.of(running),
            findings,
            grid_barrier: Default::default(),
            suspects: Default::default(),
            wanted: self.wanted,
        })
    }

    pub fn task(&self, task: &Task, effect: &Effect, event: TaskEvent<'_>) {
        match event {
            TaskEvent::Submitted { after } => {
                let overlapped = if let Effect::Overlap(tasks) = effect { tasks.clone() } else { Vec::new() };
                self.timeline.submit(task, after, overlapped);
                if let Effect::Allocate(allocation) = effect {
                    Shadow::of(allocation).lifetime.promise();
                }
            }
            TaskEvent::Starting(work) => self.start(task, effect, work),
            TaskEvent::Finishing => {
                self.finish(task, effect);
                self.timeline.finish(task);
            }
        }
    }

    pub fn host(&self, event: HostEvent<'_>) {
        match event {
            HostEvent::Saw(task) => self.timeline.tell_host(&self.timeline.past(task)),
            HostEvent::Frees(allocation, by) => self.free(allocation, &self.timeline.host(), by),
        }
    }
}
