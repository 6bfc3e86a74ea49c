//! Following one resident block: its events go to the parts that keep its order, and its accesses to the shadow.

mod cluster;
mod loads;

use std::sync::Arc;

use lanes::Mask;
use machine::Running;
use machine::observe::{At, MemoryAccess, Order, Scope, Strength, Synchronisation, Target};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Wanted;
use super::access::{Act, Class, Kind};
use super::barriers::Barriers;
use super::clock::Seat;
use super::cluster::{Commons, Member};
use super::copies::Copies;
use super::explain;
use super::instruction::{Instruction, Ledger};
use super::journal::{Journal, Registry};
use super::launch::LaunchRaces;
use super::lists::Lists;
use super::order::BlockOrder;
use super::page::Page;
use super::proxies::SharedStores;
use super::release::BlockReleases;
use super::shadow::Shadow;
use super::site::Site;
use super::transfers::Transfers;

pub struct BlockRaces {
    launch: Arc<LaunchRaces>,
    /// That of the whole cluster's shared memory. Unless [that is private](Running::is_shared_memory_private), every
    /// access must be entered in it at once, for other blocks and transfers to meet.
    shared: Arc<Shadow>,
    journal: Option<Journal>,
    commons: Arc<Mutex<Commons>>,
    member: Member,
    rank: u32,
    has_peers: bool,
    transfers: Transfers,
    stores: SharedStores,
    /// By the keys of their paths.
    sites: FxHashMap<u64, Arc<Site>>,
    lists: Lists,
    order: BlockOrder,
    barriers: Barriers,
    releases: BlockReleases,
    copies: Copies,
    /// The reads of matrix products, which have groups of their own.
    products: Copies,
    ledger: Ledger,
}

impl BlockRaces {
    /// One for each block of a cluster, by rank.
    pub fn for_cluster(launch: &Arc<LaunchRaces>, running: &Running) -> impl Iterator<Item = BlockRaces> {
        let blocks = running.launch.tiling().size();
        let (shared, commons) =
            (Shadow::new(running.shared_stride() as u64 * u64::from(blocks)), Arc::default());
        (0..blocks).map(move |rank| {
            BlockRaces::new(launch.clone(), running, rank, shared.clone(), Arc::clone(&commons))
        })
    }

    fn new(
        launch: Arc<LaunchRaces>,
        running: &Running,
        rank: u32,
        shared: Arc<Shadow>,
        commons: Arc<Mutex<Commons>>,
    ) -> BlockRaces {
        let (threads, warp_size) = (running.launch.block.volume(), running.launch.kernel.warp_size());
        BlockRaces {
            journal: running
                .is_shared_memory_private()
                .then(|| Journal::new(running.shared.storage() as usize)),
            shared,
            commons,
            member: Member::default(),
            rank,
            has_peers: running.launch.tiling().size() > 1,
            transfers: Transfers::default(),
            stores: SharedStores::default(),
            sites: FxHashMap::default(),
            lists: Lists::default(),
            order: BlockOrder::new(
                launch.id,
                [launch.start.clone(), launch.prerequisites.clone()],
                threads,
                warp_size.into(),
            ),
            barriers: Barriers::default(),
            releases: BlockReleases::default(),
            copies: Copies::default(),
            products: Copies::default(),
            ledger: Ledger::default(),
            launch,
        }
    }

    pub fn start(&mut self, index: u64) {
        if self.rank == 0 {
            self.shared.each_touched_page(Page::clear);
            *self.commons.lock() = Commons::default();
        }
        self.member.clear();
        self.transfers.clear();
        self.stores.clear();
        self.journal.iter_mut().for_each(Journal::start_block);
        self.order.start(index);
        self.barriers.start(self.order.warp_count());
        self.releases.clear();
        self.copies.clear();
        self.products.clear();
    }

    pub fn access(&mut self, at: &At<'_>, access: &MemoryAccess<'_>, perform: &mut dyn FnMut(Mask) -> Mask) {
        if self.journal.is_none() && matches!(access.target, Target::Shared) {
            self.follow_shared(at, access);
        }
        let (warp, launch) = (at.warp as usize, &*self.launch);
        self.barriers.resume(&mut self.order, warp, at.lanes);
        self.order.note_access(warp, at.lanes);
        let path = at.code.key();
        let site = match self.sites.get(&path) {
            Some(site) => site,
            None => {
                self.sites.insert(path, launch.sites.get(at.code));
                &self.sites[&path]
            }
        };
        let shadow = match access.target {
            Target::Shared => &self.shared,
            Target::Allocation(allocation) => {
                let (shadow, seat) =
                    (Shadow::of(allocation), Seat::new(warp, at.lanes.lowest().unwrap_or(0)));
                if let Some(misuse) = shadow.lifetime.misuse(launch.id, &self.order.past(seat)) {
                    let act = Act {
                        site,
                        kind: Kind::new(access.access, Class::Plain),
                        epoch: self.order.epoch(seat),
                    };
                    let describe = || explain::misuse(&act.keep(), &misuse, allocation, Some(&launch.launch));
                    let mistake = (site.position(), std::mem::discriminant(&misuse));
                    launch.findings.add(mistake, at.into(), at.lanes.count().into(), describe);
                    perform(at.lanes);
                    return;
                }
                shadow
            }
        };
        let is_ordinary = matches!(access.strength, Strength::Plain | Strength::Volatile { polls: false });
        if !launch.wanted.follows(shadow) || access.is_dead && is_ordinary && launch.wanted == Wanted::Races {
            perform(at.lanes);
            return;
        }
        if matches!(access.target, Target::Shared) && !self.ledger.scraps.is_empty() {
            for (pair, race) in self.ledger.scraps.meet(at, access, &self.order) {
                self.ledger.add(pair, race);
            }
        }
        if let (Target::Shared, Some(journal)) = (access.target, &mut self.journal) {
            let registry = Registry {
                shadow,
                order: &self.order,
                sites: &self.sites,
                lists: &self.lists,
                is_thorough: launch.is_small(),
            };
            if journal.take(at, access, path, &registry, perform) {
                return;
            }
        }
        let instruction = Instruction { launch, at, access, site, shadow };
        match access.strength {
            Strength::Plain => instruction.plain(&self.order, &mut self.ledger, perform),
            Strength::Asynchronous => {
                instruction.asynchronous(&self.order, &mut self.ledger, &mut self.copies, perform)
            }
            Strength::Multiplied => {
                instruction.asynchronous(&self.order, &mut self.ledger, &mut self.products, perform)
            }
            Strength::Volatile { .. } | Strength::Unmarked | Strength::Atomic { .. } | Strength::Claiming => {
                instruction.strong(&mut self.order, &mut self.ledger, &mut self.releases, perform);
            }
        }
    }

    #[inline(always)]
    pub fn synchronise(&mut self, at: &At<'_>, event: &Synchronisation) {
        self.barriers.resume(&mut self.order, at.warp as usize, at.lanes);
        match *event {
            Synchronisation::Arrive { barrier, .. } => {
                self.barriers.arrive(at.warp as usize, at.lanes, barrier)
            }
            _ => self.follow(at, event),
        }
    }

    /// Any event but an arrival at a block barrier, which is by far the commonest.
    #[inline(never)]
    fn follow(&mut self, at: &At<'_>, &event: &Synchronisation) {
        let (warp, order) = (at.warp as usize, &mut self.order);
        let seats = at.lanes.into_iter().map(|lane| Seat::new(warp, lane));
        if self.has_peers && matches!(event, Synchronisation::Exit) {
            self.commons.lock().arrive(&mut self.member, order, (warp, at.lanes), Order::Release);
        }
        match event {
            Synchronisation::Fence { order: ordering, scope } => {
                order.fence(warp, at.lanes, ordering, self.launch.narrow(scope))
            }
            Synchronisation::WarpBarrier => order.warp_barrier(warp, at.lanes),
            Synchronisation::WarpRelease { scope } => order.warp_release(warp, scope),
            Synchronisation::Exchange => self.ledger.exchanges.note(order, warp, at.lanes),
            Synchronisation::Object { offset, operation } => self.operate(at, offset, operation),
            Synchronisation::ArriveInCluster { order: ordering } => {
                self.commons.lock().arrive(&mut self.member, order, (warp, at.lanes), ordering)
            }
            Synchronisation::PassInCluster => {
                self.commons.lock().pass(&mut self.member, order, (warp, at.lanes))
            }
            Synchronisation::BeginTransfer(completion) => self.begin_transfer(at, completion),
            Synchronisation::CommitTransfers => {
                order.tick();
                seats.for_each(|seat| self.transfers.commit(order, seat));
            }
            Synchronisation::AwaitTransfers { pending, only_reads } => {
                seats.for_each(|seat| self.transfers.wait(order, seat, pending as usize, only_reads))
            }
            Synchronisation::ProxyFence(fence) => {
                self.commons.lock().proxies.fence(fence, &order.arrive_from_afar(warp, at.lanes).into_known())
            }
            Synchronisation::AdmitDependents => {
                let released = seats.map(|seat| order.release(seat, Order::Relaxed, Scope::Device).device);
                released
                    .filter(|clock| !clock.is_empty())
                    .for_each(|clock| self.launch.timeline.admit(&self.launch.task, &clock));
            }
            Synchronisation::AwaitPrerequisites => order.await_prerequisites(warp),
            Synchronisation::CommitCopies => {
                order.tick();
                seats.for_each(|seat| self.copies.commit(seat));
            }
            Synchronisation::AwaitCopies { pending } => {
                order.note_access(warp, at.lanes);
                seats.for_each(|seat| self.copies.wait(order.epoch(seat), pending as usize));
            }
            Synchronisation::CommitProducts => {
                order.tick();
                seats.for_each(|seat| self.products.commit(seat));
            }
            Synchronisation::AwaitProducts { pending } => {
                order.note_access(warp, at.lanes);
                seats.for_each(|seat| self.products.wait(order.epoch(seat), pending as usize));
            }
            Synchronisation::Unused { load } if self.launch.wanted == Wanted::Races => {
                self.ledger.suspects.note_unused(at.block, warp, load, at.lanes);
            }
            Synchronisation::Exit if at.lanes.covers(at.live) => self.barriers.exit(warp),
            Synchronisation::Arrive { .. } | Synchronisation::Unused { .. } | Synchronisation::Exit => {}
        }
    }

    /// Asking for work is a release to it.
    pub fn enqueue(&mut self, at: &At<'_>, ticket: usize) {
        let seat = Seat::new(at.warp as usize, at.lanes.lowest().unwrap_or(0));
        self.barriers.resume(&mut self.order, seat.warp(), at.lanes);
        self.order.tick();
        let released = self.order.release(seat, Order::Release, Scope::Device).device;
        self.launch.timeline.issue(&self.launch.task, ticket, released);
    }

    pub fn barrier_opened(&mut self, barrier: u32, released: Mask) {
        self.barriers.open(&mut self.order, barrier, released);
    }

    pub fn finish(&mut self, running: &Running) {
        if self.has_peers {
            self.report_late_visits(running);
        }
        let (launch, acquired) = (&self.launch, self.order.finish());
        if !acquired.is_empty() {
            launch.timeline.learn(&launch.task, &acquired);
        }
        self.ledger.close(launch);
    }
}

impl Drop for BlockRaces {
    /// A block that never finishes has its races reported all the same.
    fn drop(&mut self) {
        self.ledger.close(&self.launch);
    }
}
