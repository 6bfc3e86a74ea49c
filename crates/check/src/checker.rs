//! The observer behind `warpglass check`, which hands each event to the checks that want it.

use std::sync::Arc;

use lanes::Mask;
use machine::fault::Cause;
use machine::observe::{
    At, BlockObserver, Effect, Hazard, HostEvent, LaunchObserver, Loads, MemoryAccess, Observer, RangeAccess,
    Synchronisation, TaskEvent,
};
use machine::{Running, Task};
use report::protocol::Checks;

use crate::findings::{Findings, Herald, Reporter};
use crate::race::{BlockRaces, Detector, LaunchRaces};
use crate::select::{Sample, Selector};
use crate::sync::BlockSync;
use crate::{fault, matrix, nan, undefined};

pub struct Checker {
    checks: Checks,
    selector: &'static Selector,
    reporter: Reporter,
    herald: Option<Herald>,
    races: Detector,
}

struct LaunchCheck {
    checks: Checks,
    sample: Sample,
    findings: Arc<Findings>,
    races: Arc<LaunchRaces>,
}

struct BlockCheck {
    launch: Arc<LaunchCheck>,
    races: BlockRaces,
    sync: BlockSync,
}

impl Checker {
    pub fn new(checks: Checks, selector: &'static Selector, reporter: Reporter) -> Checker {
        let races = Detector::new(reporter.clone(), &checks);
        Checker { checks, selector, reporter, herald: None, races }
    }

    #[must_use]
    pub fn with_herald(self, herald: Herald) -> Checker {
        Checker { herald: Some(herald), ..self }
    }
}

impl Observer for Checker {
    fn tracks_definedness(&self) -> bool {
        self.checks.uninitialized
    }

    fn task(&self, task: &Task, effect: &Effect, event: TaskEvent<'_>) {
        self.races.task(task, effect, event);
    }

    fn host(&self, event: HostEvent<'_>) {
        self.races.host(event);
    }

    fn launch(&self, task: &Task, running: &Running) -> Option<Arc<dyn LaunchObserver>> {
        if running.launch.filtered_out {
            return None;
        }
        let herald = self.herald.map(|herald| (herald, running.launch.clone()));
        let findings = Arc::new(Findings::new(self.reporter.clone(), herald));
        Some(Arc::new(LaunchCheck {
            checks: self.checks.clone(),
            sample: self.selector.sample(running.launch.grid.volume()),
            races: self.races.launch(task, running, findings.clone()),
            findings,
        }))
    }
}

impl LaunchObserver for LaunchCheck {
    fn block(self: Arc<Self>, running: &Running) -> Box<dyn BlockObserver> {
        self.cluster(running).swap_remove(0)
    }

    fn cluster(self: Arc<Self>, running: &Running) -> Vec<Box<dyn BlockObserver>> {
        let block =
            |races| Box::new(BlockCheck { races, sync: BlockSync::default(), launch: self.clone() }) as _;
        BlockRaces::for_cluster(&self.races, running).map(block).collect()
    }

    fn turn_ended(&self, running: &Running) {
        self.findings.flush_if_due(&running.launch);
    }

    fn deliberate(&self) {
        self.races.end();
    }

    fn end(&self, running: &Running) {
        self.races.end();
        self.findings.flush(&running.launch);
    }
}

impl BlockObserver for BlockCheck {
    fn start(&mut self, running: &Running, index: u64) -> bool {
        let tiling = running.launch.tiling();
        let (cluster, _) = tiling.seat_of(index);
        let is_watched =
            (0..tiling.size()).any(|rank| self.launch.sample.includes(tiling.block(cluster, rank)));
        if is_watched {
            self.races.start(index);
            self.sync.start();
        }
        is_watched
    }

    fn access(&mut self, at: &At<'_>, access: &MemoryAccess<'_>, perform: &mut dyn FnMut(Mask) -> Mask) {
        self.sync.access(at, access);
        self.races.access(at, access, perform);
    }

    fn load(&mut self, at: &At<'_>, loads: &Loads<'_>) {
        if self.sync.follows_loads() || !self.races.load(at, loads) {
            for load in loads.loads.iter() {
                loads.alone(at, load, |at, access| self.access(at, access, &mut |_| Mask::NONE));
            }
        }
    }

    fn access_range(&mut self, at: &At<'_>, access: &RangeAccess<'_>) {
        self.races.access_range(at, access);
    }

    fn synchronise(&mut self, at: &At<'_>, event: Synchronisation) {
        self.races.synchronise(at, &event);
        if self.launch.checks.synchronization && self.sync.needs(&event) {
            self.sync.synchronise(&self.launch.findings, at, event);
        }
    }

    fn barrier_opened(&mut self, barrier: u32, released: Mask) {
        self.races.barrier_opened(barrier, released);
    }

    fn enqueue(&mut self, at: &At<'_>, ticket: usize) {
        self.races.enqueue(at, ticket);
    }

    fn hazard(&mut self, at: &At<'_>, hazard: Hazard) {
        let LaunchCheck { checks, findings, .. } = &*self.launch;
        match hazard {
            Hazard::Fault(cause) => carry_on(findings, at, &cause),
            Hazard::Misuse(misuse) => self.sync.misuse(findings, checks, at, misuse),
            Hazard::Undefined { usage, origin } => undefined::report(findings, checks, at, usage, origin),
            Hazard::BusyAccumulator { access, product } if checks.races => {
                matrix::busy_accumulator(findings, at, access, product)
            }
            Hazard::BusyAccumulator { .. } => {}
            Hazard::NonFinite(made) => nan::report(findings, at, &made),
        }
    }

    fn finish(&mut self, running: &Running) {
        self.races.finish(running);
    }
}

fn carry_on(findings: &Findings, at: &At<'_>, cause: &Cause) {
    let problem = match cause {
        Cause::Access(bad) => Some(std::mem::discriminant(&bad.problem)),
        _ => None,
    };
    let mistake = (at.code.key(), std::mem::discriminant(cause), problem);
    let describe =
        || fault::describe(&at.running.launch, cause, Some(&at.thread(at.lanes.lowest().unwrap_or(0))));
    findings.add(mistake, at.into(), at.lanes.count().into(), describe);
}
