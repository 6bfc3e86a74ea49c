//! What each thread of a block has synchronised with.
//!
//! A block has one time, which moves on whenever any of its threads releases anything. A barrier of the whole block or
//! of a whole warp only raises a floor, below which everything in the group is ordered. Clocks come into it where
//! threads synchronise in other ways, and are held by the widest group that shares them.

mod fences;

use lanes::Mask;
use machine::observe::{Order, Scope};

use super::access::Past;
use super::clock::{Clock, Epoch, Group, Seat, TaskId};
use super::release::Scoped;

/// What a barrier hands from the threads that arrive to those that leave.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// What happens before.
    known: Clock,
    /// What strong reads have seen released, and an acquire fence would make known.
    observed: Scoped,
    /// What release fences have covered, and a strong write would release.
    fenced: Scoped,
}

impl Knowledge {
    pub fn of(known: Clock) -> Knowledge {
        Knowledge { known, ..Knowledge::default() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && self.observed.is_empty() && self.fenced.is_empty()
    }

    pub fn into_known(self) -> Clock {
        self.known
    }

    pub fn join(&mut self, other: &Knowledge) {
        self.known.join(&other.known);
        self.observed.join(&other.observed);
        self.fenced.join(&other.fenced);
    }
}

#[derive(Clone, Default)]
struct Lane {
    knowledge: Knowledge,
    /// The times of its last release fences of any scope and of device scope, which are not in `knowledge` yet. Most
    /// fences are never followed by a strong write.
    fenced_at: [u64; 2],
}

struct Warp {
    /// The lanes that exist.
    all: Mask,
    floor: u64,
    knowledge: Knowledge,
    /// Made when first needed.
    lanes: Vec<Lane>,
    /// The lanes whose entries in `lanes` are not empty.
    informed: Mask,
    /// The lanes that have made an access since their last release fence of any scope, and of device scope.
    unfenced: [Mask; 2],
}

pub struct BlockOrder {
    task: TaskId,
    block: u64,
    /// What precedes the launch's start, and what precedes a wait for the launches that it may start beside.
    starts: [Clock; 2],
    /// The warps that have made that wait, or have synchronised with any thread since one of the block did.
    awaited: Mask,
    now: u64,
    floor: u64,
    knowledge: Knowledge,
    warps: Vec<Warp>,
    /// Accesses of other blocks whose loads some thread here has seen to be complete.
    pub loaded: Clock,
}

static NOTHING: Knowledge = Knowledge {
    known: Clock::EMPTY,
    observed: Scoped { block: Clock::EMPTY, device: Clock::EMPTY },
    fenced: Scoped { block: Clock::EMPTY, device: Clock::EMPTY },
};

impl Warp {
    /// Whether it or any of its lanes knows more than the whole block does.
    #[inline]
    fn knows_more(&self) -> bool {
        !self.informed.is_empty() || !self.knowledge.is_empty()
    }

    fn lane(&self, lane: usize) -> &Knowledge {
        if self.informed.contains(lane) { &self.lanes[lane].knowledge } else { &NOTHING }
    }

    fn inform(&mut self, lane: usize) -> &mut Lane {
        self.lanes.resize_with(self.all.count() as usize, Lane::default);
        self.informed |= Mask::only(lane);
        &mut self.lanes[lane]
    }

    fn clear_lanes(&mut self) {
        std::mem::take(&mut self.informed).into_iter().for_each(|lane| self.lanes[lane] = Lane::default());
    }

    /// Those of `lanes` whose fence at this level is not in a clock yet.
    fn fencers(&self, lanes: Mask, level: usize) -> Mask {
        (lanes & self.informed).filter(|lane| self.lanes[lane].fenced_at[level] > 0)
    }
}

impl BlockOrder {
    pub fn new(task: TaskId, starts: [Clock; 2], threads: u64, warp_size: u64) -> BlockOrder {
        let warp = |first: u64| Warp {
            all: Mask::first(warp_size.min(threads - first) as usize),
            floor: 0,
            knowledge: Knowledge::default(),
            lanes: Vec::new(),
            informed: Mask::NONE,
            unfenced: [Mask::NONE; 2],
        };
        let warps = (0..threads).step_by(warp_size as usize).map(warp).collect();
        BlockOrder {
            task,
            block: 0,
            starts,
            awaited: Mask::NONE,
            now: 0,
            floor: 0,
            knowledge: Knowledge::default(),
            warps,
            loaded: Clock::EMPTY,
        }
    }

    pub fn start(&mut self, block: u64) {
        self.take_all();
        self.awaited = Mask::NONE;
        (self.block, self.now, self.floor, self.loaded) = (block, 0, 0, Clock::EMPTY);
        self.warps.iter_mut().for_each(|warp| (warp.floor, warp.unfenced) = (0, [Mask::NONE; 2]));
    }

    /// Ends the block, and gives what its threads have acquired from other chains.
    pub fn finish(&mut self) -> Clock {
        let mut known = self.take_all().known;
        known.forget_chain(self.task.chain);
        known
    }

    pub fn warp_count(&self) -> usize {
        self.warps.len()
    }

    #[inline]
    pub fn epoch(&self, seat: Seat) -> Epoch {
        Epoch { task: self.task, block: self.block, seat, time: self.now }
    }

    #[inline]
    pub fn past(&self, seat: Seat) -> Past<'_> {
        let warp = &self.warps[seat.warp()];
        let clocks = [&self.knowledge.known, &warp.knowledge.known, &warp.lane(seat.lane()).known];
        Past { start: self.start_of(seat.warp()), block_floor: self.floor, warp_floor: warp.floor, clocks }
    }

    #[inline]
    fn start_of(&self, warp: usize) -> &Clock {
        &self.starts[usize::from(self.awaited.contains(warp))]
    }

    pub fn await_prerequisites(&mut self, warp: usize) {
        self.awaited |= Mask::only(warp);
    }

    /// These warps have synchronised with others, which may be those that have waited.
    fn share_prerequisites(&mut self, warps: Mask) {
        if !self.awaited.is_empty() {
            self.awaited |= warps;
        }
    }

    /// Whether the thread has any sign that this block of its launch has begun.
    pub fn has_heard_of(&self, seat: Seat, block: u64) -> bool {
        let clocks = self.layers(seat).into_iter().flat_map(|layer| [&layer.known, &layer.observed.device]);
        clocks.into_iter().any(|clock| clock.has_block(self.task.chain, block))
    }

    /// What any thread of the block knows, or has seen released.
    pub fn heard_by_any(&self) -> Clock {
        let mut all = self.knowledge.clone();
        for warp in &self.warps {
            all.join(&warp.knowledge);
            warp.informed.into_iter().for_each(|lane| all.join(warp.lane(lane)));
        }
        all.known.joined(&all.observed.block).joined(&all.observed.device)
    }

    /// Puts what a thread has waited for into its past.
    pub fn learn(&mut self, seat: Seat, clock: &Clock) {
        self.warps[seat.warp()].inform(seat.lane()).knowledge.known.join(clock);
    }

    /// Whether the lanes of a warp differ in their pasts only by their own accesses.
    pub fn is_uniform(&self, warp: usize) -> bool {
        self.warps[warp].informed.is_empty()
    }

    /// Whether an acquire fence would put `epoch` in the thread's past.
    pub fn has_observed(&self, seat: Seat, epoch: &Epoch) -> bool {
        self.layers(seat)
            .iter()
            .any(|layer| layer.observed.block.has(epoch) || layer.observed.device.has(epoch))
    }

    #[inline]
    pub fn note_access(&mut self, warp: usize, lanes: Mask) {
        self.warps[warp].unfenced.iter_mut().for_each(|unfenced| *unfenced |= lanes);
    }

    /// `loaded`, and the block's own accesses before its last barrier, which no load outlasts.
    pub fn complete_loads(&self) -> Clock {
        let mut loaded = self.loaded.clone();
        self.add(&mut loaded, Group::Block, self.floor);
        loaded
    }

    /// Separates the accesses so far from those to come.
    pub fn tick(&mut self) {
        self.now += 1;
    }

    /// What `lanes` bring to a barrier.
    pub fn arrive(&mut self, index: usize, lanes: Mask) -> Knowledge {
        self.tick();
        let mut brought = self.gather(index, lanes);
        let warp = &self.warps[index];
        if lanes == warp.all {
            self.add(&mut brought.known, Group::Warp(index), self.now);
        } else {
            self.add(&mut brought.known, Group::Warp(index), warp.floor);
            for lane in lanes {
                self.add(&mut brought.known, Group::Thread(Seat::new(index, lane)), self.now);
            }
        }
        brought
    }

    /// The same, with what the whole block knows, for those who are not of the block.
    pub fn arrive_from_afar(&mut self, index: usize, lanes: Mask) -> Knowledge {
        let mut brought = self.arrive(index, lanes);
        brought.join(&self.knowledge);
        self.add(&mut brought.known, Group::Block, self.floor);
        if self.awaited.contains(index) {
            brought.known.join(self.start_of(index));
        }
        brought
    }

    /// What one thread brings to a barrier object, or to a barrier of other blocks too if it `is_remote`.
    pub fn arrive_alone(&mut self, seat: Seat, order: Order, is_remote: bool) -> Knowledge {
        match (order.releases(), is_remote) {
            (true, false) => self.arrive(seat.warp(), Mask::only(seat.lane())),
            (true, true) => self.arrive_from_afar(seat.warp(), Mask::only(seat.lane())),
            (false, false) => Knowledge::of(self.release(seat, order, Scope::Block).block),
            (false, true) => {
                let Scoped { block, device } = self.release(seat, order, Scope::Cluster);
                Knowledge::of(block.joined(&device))
            }
        }
    }

    /// Lets `lanes` leave a barrier with what was brought to it.
    pub fn leave(&mut self, index: usize, lanes: Mask, brought: &Knowledge, order: Order) {
        self.share_prerequisites(Mask::only(index));
        let warp = &mut self.warps[index];
        if !order.acquires() {
            lanes
                .into_iter()
                .for_each(|lane| warp.inform(lane).knowledge.observed.block.join(&brought.known));
        } else if lanes == warp.all {
            warp.knowledge.join(brought);
        } else {
            lanes.into_iter().for_each(|lane| warp.inform(lane).knowledge.join(brought));
        }
    }

    pub fn warp_barrier(&mut self, index: usize, lanes: Mask) {
        if lanes == self.warps[index].all {
            self.tick();
            let knowledge = self.gather(index, lanes);
            let warp = &mut self.warps[index];
            (warp.floor, warp.knowledge) = (self.now, knowledge);
            warp.clear_lanes();
        } else {
            let brought = self.arrive(index, lanes);
            self.leave(index, lanes, &brought, Order::Acquire);
        }
    }

    /// A barrier of a whole warp and a release fence in one, which needs no clock for each lane.
    pub fn warp_release(&mut self, index: usize, scope: Scope) {
        self.warp_barrier(index, self.warps[index].all);
        let (past, fenced) = (self.warp_past(index), &mut self.warps[index].knowledge.fenced);
        if scope > Scope::Block {
            fenced.device = past.clone();
        }
        fenced.block = past;
    }

    /// A barrier that every thread has reached, or has exited before.
    pub fn block_barrier(&mut self) {
        self.tick();
        self.floor = self.now;
        self.share_prerequisites(Mask::first(self.warps.len()));
        if self.knowledge.is_empty() && !self.warps.iter().any(Warp::knows_more) {
            return;
        }
        let is_fenced = self.warps.iter().all(|warp| warp.unfenced[1].is_empty())
            && self.warps.iter().any(|warp| !warp.fencers(warp.all, 1).is_empty());
        for index in 0..self.warps.len() {
            self.settle_fences(index, self.warps[index].all, [true, is_fenced]);
        }
        let mut knowledge = self.take_all();
        if is_fenced {
            knowledge.fenced.device.forget_block(self.task.chain, self.block);
            self.add(&mut knowledge.fenced.device, Group::Block, self.now);
        }
        // Every thread now knows all that the block has released to itself.
        knowledge.known.forget_block(self.task.chain, self.block);
        (knowledge.observed.block, knowledge.fenced.block) = (Clock::EMPTY, Clock::EMPTY);
        self.knowledge = knowledge;
    }

    fn layers(&self, seat: Seat) -> [&Knowledge; 3] {
        let warp = &self.warps[seat.warp()];
        [&self.knowledge, &warp.knowledge, warp.lane(seat.lane())]
    }

    fn add(&self, clock: &mut Clock, group: Group, time: u64) {
        clock.add_group(self.task, self.block, group, time);
    }

    /// What is in the past of every lane of a warp, within the task.
    fn warp_past(&self, index: usize) -> Clock {
        let warp = &self.warps[index];
        let mut past = self.knowledge.known.clone().joined(&warp.knowledge.known);
        self.add(&mut past, Group::Block, self.floor);
        if warp.floor > self.floor {
            self.add(&mut past, Group::Warp(index), warp.floor);
        }
        past
    }

    /// What `lanes` know between them, beyond what the whole block does.
    fn gather(&mut self, index: usize, lanes: Mask) -> Knowledge {
        self.settle_fences(index, lanes, [false; 2]);
        let warp = &self.warps[index];
        let mut knowledge = warp.knowledge.clone();
        (lanes & warp.informed).into_iter().for_each(|lane| knowledge.join(warp.lane(lane)));
        knowledge
    }

    /// Takes away what every thread knows.
    fn take_all(&mut self) -> Knowledge {
        let mut all = std::mem::take(&mut self.knowledge);
        for warp in self.warps.iter_mut().filter(|warp| warp.knows_more()) {
            all.join(&std::mem::take(&mut warp.knowledge));
            warp.informed.into_iter().for_each(|lane| all.join(warp.lane(lane)));
            warp.clear_lanes();
        }
        all
    }
}
