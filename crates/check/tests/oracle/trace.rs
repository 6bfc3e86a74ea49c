//! Running a kernel on the engine under the checker, and writing down what each thread did in the order it happened.

use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lanes::Mask;
use machine::fault::Access;
use machine::memory::{Kind, Origin};
use machine::observe::{
    At, BlockObserver, Effect, Hazard, HostEvent, LaunchObserver, Loads, MemoryAccess, Observer, Strength,
    Synchronisation, Target, TaskEvent,
};
use machine::{Config, Dim3, Domain, Launch, Machine, Running, Task, Work};
use parking_lot::Mutex;
use ptx::link::Linked;
use ptx::syntax::Module;
use ptx::{Options, Program, Tier};
use report::Finding;
use report::protocol::{Checks, Selection};
use warpglass_check::Checker;
use warpglass_check::select::Selector;

use crate::generate::{BLOCK, BLOCKS, Kernel, LAUNCHES, MEMORY, SCRATCH};

/// Threads and blocks are numbered through both launches.
pub enum Event {
    Launch(usize),
    Access(Touch),
    Synchronise(Vec<usize>, Synchronisation),
    Opened { block: usize, barrier: u32, released: Mask },
}

#[derive(Clone)]
pub struct Touch {
    pub thread: usize,
    pub line: u32,
    pub access: Access,
    pub strength: Strength,
    /// The block whose shared memory it is in, or `None` for global memory.
    pub owner: Option<usize>,
    pub bytes: Range<usize>,
}

type Log = Arc<Mutex<Vec<Event>>>;

/// Passes everything on to `inner`.
struct Spy<T> {
    inner: T,
    log: Log,
    block: usize,
}

pub fn run(kernel: &Kernel, seed: u64) -> (Vec<Event>, Vec<Finding>) {
    static EVERYTHING: LazyLock<Selector> = LazyLock::new(|| Selector::new(&Selection::default()));
    let (log, findings) = (Log::default(), Arc::new(Mutex::new(Vec::new())));
    let found = findings.clone();
    let checks = Checks { strict: true, uninitialized: false, ..Checks::default() };
    let checker = Checker::new(checks, &EVERYTHING, Arc::new(move |finding| found.lock().push(finding)));
    let machine = Machine::new(Config {
        supervision: None,
        workers: 1,
        seed: Some(seed),
        timeout: Some(Duration::from_secs(60)),
        observer: Some(Arc::new(Spy { inner: checker, log: log.clone(), block: 0 })),
        on_fault: Box::new(|_| {}),
    })
    .unwrap();
    let linked = Linked::new(vec![Arc::new(Module::parse(kernel.text.as_str()).unwrap())]).unwrap();
    let tier = if kernel.is_compiled { Tier::All } else { Tier::None };
    let program = Program::load(linked, machine.memory(), 0, Options { tier, ..Options::default() }).unwrap();
    let code = program.kernel("generated", None).unwrap();
    let memory = machine.memory().allocate(Kind::Device, MEMORY as u64, 0, Origin::Variable("memory".into()));
    let (base, domain, mut tasks) = (memory.unwrap().base.0, Domain::new(0), Vec::new());
    for index in 0..LAUNCHES as u64 {
        let grid = Dim3::new(BLOCKS as u32 + u32::from(kernel.is_large), 1, 1);
        let arguments = [base, index].into_iter().flat_map(u64::to_le_bytes).collect();
        let plain = Launch::plain(code.clone(), grid, Dim3::new(BLOCK as u32, 1, 1), arguments);
        let launch = Launch { resident_blocks: BLOCKS as u32, ..plain };
        let after = tasks.last().filter(|_| kernel.is_serial);
        tasks.push(machine.submit(&domain, Work::Launch(Arc::new(launch)), after));
    }
    tasks.iter().for_each(Task::wait);
    assert!(domain.fault().is_none(), "{:?}\n{}", domain.fault().map(|fault| &fault.cause), kernel.text);
    (std::mem::take(&mut log.lock()), std::mem::take(&mut findings.lock()))
}

fn launch_index(running: &Running) -> usize {
    running.launch.arguments[8].into()
}

impl<T> Spy<T> {
    fn over<U>(&self, inner: U) -> Spy<U> {
        Spy { inner, log: self.log.clone(), block: 0 }
    }

    fn note(&self, at: &At<'_>, access: &MemoryAccess<'_>) {
        let line = at.running.launch.kernel.locate(at.code.stack()[0]).isa_line;
        for lane in at.lanes.filter(|lane| access.offsets.at(lane) < SCRATCH as u64) {
            let start = access.offsets.at(lane) as usize;
            self.log.lock().push(Event::Access(Touch {
                thread: self.thread(at, lane),
                line,
                access: access.access,
                strength: access.strength,
                owner: matches!(access.target, Target::Shared).then_some(self.block),
                bytes: start..start + access.size as usize,
            }));
        }
    }

    fn thread(&self, at: &At<'_>, lane: usize) -> usize {
        self.block * BLOCK + at.warp as usize * 32 + lane
    }
}

impl Observer for Spy<Checker> {
    fn tracks_definedness(&self) -> bool {
        self.inner.tracks_definedness()
    }

    fn task(&self, task: &Task, effect: &Effect, event: TaskEvent<'_>) {
        self.inner.task(task, effect, event);
    }

    fn host(&self, event: HostEvent<'_>) {
        self.inner.host(event);
    }

    fn launch(&self, task: &Task, running: &Running) -> Option<Arc<dyn LaunchObserver>> {
        self.log.lock().push(Event::Launch(launch_index(running)));
        Some(Arc::new(self.over(self.inner.launch(task, running)?)))
    }
}

impl LaunchObserver for Spy<Arc<dyn LaunchObserver>> {
    fn block(self: Arc<Self>, running: &Running) -> Box<dyn BlockObserver> {
        Box::new(self.over(self.inner.clone().block(running)))
    }

    fn turn_ended(&self, running: &Running) {
        self.inner.turn_ended(running);
    }

    fn end(&self, running: &Running) {
        self.inner.end(running);
    }
}

impl BlockObserver for Spy<Box<dyn BlockObserver>> {
    fn start(&mut self, running: &Running, index: u64) -> bool {
        self.block = launch_index(running) * BLOCKS + index as usize;
        self.inner.start(running, index)
    }

    fn access(&mut self, at: &At<'_>, access: &MemoryAccess<'_>, perform: &mut dyn FnMut(Mask) -> Mask) {
        self.note(at, access);
        self.inner.access(at, access, perform);
    }

    fn load(&mut self, at: &At<'_>, loads: &Loads<'_>) {
        loads.loads.iter().for_each(|load| loads.alone(at, load, |at, access| self.note(at, access)));
        self.inner.load(at, loads);
    }

    fn synchronise(&mut self, at: &At<'_>, event: Synchronisation) {
        let threads = at.lanes.into_iter().map(|lane| self.thread(at, lane)).collect();
        self.log.lock().push(Event::Synchronise(threads, event));
        self.inner.synchronise(at, event);
    }

    fn barrier_opened(&mut self, barrier: u32, released: Mask) {
        self.log.lock().push(Event::Opened { block: self.block, barrier, released });
        self.inner.barrier_opened(barrier, released);
    }

    fn hazard(&mut self, at: &At<'_>, hazard: Hazard) {
        self.inner.hazard(at, hazard);
    }

    fn finish(&mut self, running: &Running) {
        self.inner.finish(running);
    }
}
