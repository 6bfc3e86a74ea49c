//! One resident block: its barriers, and the order in which its warps run.

mod probed;

use lanes::Mask;

use crate::barrier::{Barriers, Meeting, Release};
use crate::cluster::{Peers, SharedMemory};
use crate::control::Interest;
use crate::fault::{Gathering, Stop, Thread};
use crate::hang::{Cast, Cycle};
use crate::memory::{Definedness, Translations};
use crate::meter::Meter;
use crate::observe::BlockObserver;
use crate::{Arrival, CallStack, Dim3, LanePosition, Pace, Pause, Running, Shuffle, Tally, Warp};

/// Instructions that a warp runs before the next warp of its block gets a turn.
pub(crate) const WARP_SLICE: u64 = 1 << 16;

/// What a warp can reach while it runs.
pub struct Context<'a> {
    pub running: &'a Running,
    /// The block's position in the grid, and its index in launch order.
    pub block: Dim3,
    pub block_index: u64,
    pub shared: &'a mut [u8],
    pub peers: Peers,
    /// That of the whole cluster's shared memory. `None` unless the block is watched and definedness is tracked.
    pub shared_definedness: Option<&'a Definedness>,
    pub observer: Option<&'a mut (dyn BlockObserver + 'static)>,
    pub meter: Option<&'a mut (dyn Meter + 'static)>,
    /// What a debugger wants to hear of, if the machine is supervised.
    pub interest: Option<&'a Interest>,
    pub translations: &'a mut Translations,
    pub time: &'a mut Time,
    /// Makes the choices that a seed changes.
    pub shuffle: Option<&'a mut Shuffle>,
    /// The warp yields soon after the block has executed this many instructions.
    pub deadline: u64,
}

impl Context<'_> {
    /// The block's virtual clock, in cycles.
    pub fn clock(&self) -> u64 {
        self.running.start_clock + self.time.cycles()
    }
}

/// A block's virtual time, which its warps keep up to date.
#[derive(Clone, Copy, Default)]
pub struct Time {
    /// Warp instructions, each of which takes a cycle.
    pub executed: u64,
    /// Cycles spent in other ways, such as asleep.
    pub idle: u64,
}

impl Time {
    pub fn cycles(self) -> u64 {
        self.executed + self.idle
    }
}

/// Why a block gave up its worker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Finished,
    OutOfTime,
    /// Some warps are waiting for memory to change, and the rest do little.
    Spinning,
    /// No warp can run, because some have faulted or because they wait for each other.
    Stuck,
    /// A debugger has halted the machine.
    Suspended,
}

/// What the warps of a block did when each had a turn.
#[derive(Clone, Copy, Default)]
struct Round {
    spun: bool,
    worked: bool,
}

impl Round {
    #[inline(always)]
    fn note(&mut self, pause: &Pause) {
        self.spun |= matches!(pause, Pause::Spinning);
        self.worked |= matches!(pause, Pause::Yielded);
    }
}

/// Masks here are sets of warps.
pub(crate) struct Block {
    index: u64,
    /// Its place in its cluster.
    rank: u32,
    warps: Vec<Box<dyn Warp>>,
    live: Mask,
    ready: Mask,
    barriers: Barriers,
    pub meeting: Meeting,
    observer: Option<Box<dyn BlockObserver>>,
    /// Whether `observer` wants the block that is running now.
    is_watched: bool,
    /// That of the worker which runs the block now.
    pub meter: Option<Box<dyn Meter>>,
    shuffle: Option<Shuffle>,
    /// The warp that a debugger has run first.
    pub lead: Option<u8>,
    pub time: Time,
    /// The faults of its warps since they were last taken, each with the warp's index.
    pub stops: Vec<(usize, Stop)>,
    /// Empty between rounds.
    pauses: Vec<Pause>,
}

impl Block {
    /// Storage for a block, which can be [started](Block::start) for one index after another.
    pub fn new(running: &Running, rank: u32, observer: Option<Box<dyn BlockObserver>>) -> Block {
        let launch = &running.launch;
        let warps = launch.block.volume().div_ceil(launch.kernel.warp_size().into()) as u32;
        Block {
            index: 0,
            warps: (0..warps).map(|index| launch.kernel.warp(running, index)).collect(),
            live: Mask::NONE,
            ready: Mask::NONE,
            barriers: Barriers::default(),
            meeting: Meeting::default(),
            rank,
            observer,
            is_watched: false,
            meter: None,
            shuffle: None,
            lead: None,
            time: Time::default(),
            stops: Vec::new(),
            pauses: Vec::new(),
        }
    }

    pub fn start(&mut self, running: &Running, index: u64) {
        self.index = index;
        self.live = Mask::first(self.warps.len());
        self.ready = self.live;
        if !self.barriers.are_idle() {
            self.barriers = Barriers::default();
        }
        self.meeting = Meeting::default();
        (self.time, self.lead) = (Time::default(), None);
        self.shuffle = running.shuffle.as_ref().map(|shuffle| shuffle.branch(index));
        self.is_watched = self.observer.as_mut().is_some_and(|observer| observer.start(running, index));
        self.warps.iter_mut().for_each(|warp| warp.start(self.is_watched));
    }

    pub fn index(&self) -> u64 {
        self.index
    }

    pub fn rank(&self) -> u32 {
        self.rank
    }

    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// Runs the warps in turn for up to `slice` instructions each, and takes the instructions that they run out of `budget`.
    pub fn run(
        &mut self,
        running: &Running,
        shared: &mut SharedMemory,
        translations: &mut Translations,
        slice: u64,
        budget: &mut u64,
    ) -> Outcome {
        if translations.probe.is_some() {
            return self.run_and_record(running, shared, translations, slice, budget);
        }
        let position = running.launch.grid.position(self.index);
        let end = self.time.executed + *budget;
        self.enter(translations);
        loop {
            let mut round = Round::default();
            let mut waiting =
                self.run_in_step(running, shared, translations, position, Pace { slice, end }, &mut round);
            while let Some(warp) = Shuffle::next_of(self.shuffle.as_mut(), &mut waiting) {
                let pause = self.run_warp(running, shared, translations, (position, warp), slice, None);
                round.note(&pause);
                self.settle(warp, pause);
            }
            *budget = end.saturating_sub(self.time.executed);
            if let Some(outcome) = self.conclude(running, round, *budget == 0) {
                return outcome;
            }
        }
    }

    /// Lets the kernel run rounds by itself, if it can and every warp is ready to start one. Gives the warps that have
    /// yet to run in this round.
    #[inline(always)]
    fn run_in_step(
        &mut self,
        running: &Running,
        shared: &mut SharedMemory,
        translations: &mut Translations,
        position: Dim3,
        pace: Pace,
        round: &mut Round,
    ) -> Mask {
        let is_plain = self.shuffle.is_none() && self.meeting.arrived.is_empty();
        if !is_plain || self.ready != Mask::first(self.warps.len()) || !self.barriers.are_idle() {
            return self.ready;
        }
        let mut pauses = std::mem::take(&mut self.pauses);
        let (warps, context) = self.lend(running, shared, translations, (position, 0), pace.slice, None);
        let has_run = running.launch.kernel.run_in_step(warps, context, pace, &mut pauses);
        let waiting =
            if has_run && pauses.is_empty() { Mask::NONE } else { self.ready - Mask::first(pauses.len()) };
        if waiting.is_empty()
            && !pauses.is_empty()
            && pauses.iter().all(|pause| matches!(pause, Pause::Exited))
        {
            (self.live, self.ready) = (Mask::NONE, Mask::NONE);
            pauses.clear();
        }
        for (warp, pause) in pauses.drain(..).enumerate() {
            round.note(&pause);
            self.settle(warp, pause);
        }
        self.pauses = pauses;
        waiting
    }

    #[inline(always)]
    fn enter(&mut self, translations: &mut Translations) {
        translations.serve(self.is_watched);
        self.meter.iter_mut().for_each(|meter| meter.enter_block(self.index));
    }

    /// The warp comes with the block's position in the grid.
    #[inline(always)]
    fn run_warp(
        &mut self,
        running: &Running,
        shared: &mut SharedMemory,
        translations: &mut Translations,
        (block, warp): (Dim3, usize),
        slice: u64,
        interest: Option<&Interest>,
    ) -> Pause {
        let (warps, context) = self.lend(running, shared, translations, (block, warp), slice, interest);
        warps[warp].run(context)
    }

    #[inline(always)]
    fn lend<'a>(
        &'a mut self,
        running: &'a Running,
        shared: &'a mut SharedMemory,
        translations: &'a mut Translations,
        (block, warp): (Dim3, usize),
        slice: u64,
        interest: Option<&'a Interest>,
    ) -> (&'a mut [Box<dyn Warp>], Context<'a>) {
        let (shared, peers, definedness) = shared.lend(self.rank, self.meeting.arrived.contains(warp));
        let context = Context {
            running,
            block,
            block_index: self.index,
            shared,
            peers,
            shared_definedness: definedness.filter(|_| self.is_watched),
            observer: self.observer.as_deref_mut().filter(|_| self.is_watched),
            meter: self.meter.as_deref_mut(),
            interest,
            translations,
            deadline: self.time.executed + slice,
            time: &mut self.time,
            shuffle: self.shuffle.as_mut(),
        };
        (&mut self.warps, context)
    }

    /// Why the block gives up its worker after a round, if it does.
    #[inline(always)]
    fn conclude(&mut self, running: &Running, round: Round, is_late: bool) -> Option<Outcome> {
        if self.live.is_empty() {
            if let Some(observer) = self.watcher() {
                observer.finish(running);
            }
            Some(Outcome::Finished)
        } else if self.ready.is_empty() {
            Some(Outcome::Stuck)
        } else if round.spun && !round.worked {
            Some(Outcome::Spinning)
        } else {
            is_late.then_some(Outcome::OutOfTime)
        }
    }

    /// What the block does over and over, if that shows within `budget` instructions. It is left as it was.
    pub fn rehearse(&self, running: &Running, shared: &mut SharedMemory, budget: u64) -> Option<Cycle> {
        let Block { index, rank, live, ready, time, ref warps, ref barriers, .. } = *self;
        if ready.is_empty() && !live.is_empty() {
            // It waits for the other blocks of its cluster.
            let positions = self.positions().collect();
            return Some(Cycle { positions, looks_outside: false, registered: Vec::new() });
        }
        Cast { index, rank, warps, live, ready, barriers, shared, time }.rehearse(running, budget)
    }

    /// Where its lanes are, each with their warp's index.
    fn positions(&self) -> impl Iterator<Item = (usize, LanePosition)> {
        let positions = |warp: usize| self.warps[warp].positions().into_iter().map(move |at| (warp, at));
        self.live.into_iter().flat_map(positions)
    }

    fn watcher(&mut self) -> Option<&mut (dyn BlockObserver + 'static)> {
        self.observer.as_deref_mut().filter(|_| self.is_watched)
    }

    #[inline]
    fn settle(&mut self, warp: usize, pause: Pause) {
        let this = Mask::only(warp);
        match pause {
            Pause::Yielded | Pause::Spinning | Pause::Suspended => {}
            Pause::Deadlocked => self.ready -= this,
            Pause::Stopped(stop) => {
                self.ready -= this;
                self.stops.push((warp, *stop));
            }
            Pause::Exited => {
                self.ready -= this;
                self.live -= this;
                if self.ready.is_empty() {
                    let release = self.barriers.after_exit(self.live);
                    self.release(release);
                }
            }
            Pause::Barrier(Arrival { barrier: half @ Arrival::BARRIERS.., .. }) => self.meet(warp, half),
            Pause::Barrier(arrival) => {
                if arrival.waits {
                    self.ready -= this;
                } else {
                    self.warps[warp].release(Tally::default());
                }
                let release = self.barriers.arrive(warp, arrival, self.live);
                self.release(release);
            }
        }
    }

    /// A warp has come to one half of the cluster's barrier.
    #[cold]
    fn meet(&mut self, warp: usize, half: u32) {
        let (this, Meeting { arrived, admitted, waiting }) = (Mask::only(warp), &mut self.meeting);
        if half == Arrival::CLUSTER_ARRIVAL {
            *arrived |= this;
        } else if !admitted.contains(warp) {
            *waiting |= this;
            self.ready -= this;
            return;
        }
        *admitted -= this;
        self.warps[warp].release(Tally::default());
    }

    /// Every warp of the cluster has arrived at its barrier, or exited.
    pub fn pass_cluster_barrier(&mut self) {
        let Meeting { arrived, waiting, .. } = std::mem::take(&mut self.meeting);
        self.meeting.admitted = arrived - waiting;
        waiting.into_iter().for_each(|warp| self.warps[warp].release(Tally::default()));
        self.ready |= waiting;
    }

    fn release(&mut self, release: Option<Release>) {
        let Some(Release { barrier, warps, tally }) = release else { return };
        if let Some(observer) = self.watcher() {
            observer.barrier_opened(barrier, warps);
        }
        for warp in warps {
            self.warps[warp].release(tally);
        }
        self.ready |= warps;
    }

    /// The lowest of `lanes` in `warp`.
    pub fn thread(&self, running: &Running, warp: usize, lanes: Mask, stack: CallStack) -> Thread {
        let launch = &running.launch;
        let thread = warp * launch.kernel.warp_size() as usize + lanes.lowest().unwrap_or(0);
        Thread {
            block: launch.grid.position(self.index),
            thread: launch.block.position(thread as u64),
            stack,
        }
    }

    /// Adds this block's threads to the gatherings at the places where they are.
    pub fn gather(&self, running: &Running, gatherings: &mut Vec<Gathering>) {
        self.gather_positions(running, self.positions(), gatherings);
    }

    /// The same for given positions, each with its warp's index.
    pub fn gather_positions(
        &self,
        running: &Running,
        positions: impl IntoIterator<Item = (usize, LanePosition)>,
        gatherings: &mut Vec<Gathering>,
    ) {
        for (warp, LanePosition { lanes, stack, waiting, watched }) in positions {
            let threads = lanes.count().into();
            if let Some(gathering) =
                gatherings.iter_mut().find(|at| at.first.stack == stack && at.waiting == waiting)
            {
                gathering.threads += threads;
                gathering.warps += 1;
            } else {
                let first = self.thread(running, warp, lanes, stack);
                gatherings.push(Gathering { first, waiting, watched, threads, warps: 1 });
            }
        }
    }
}
