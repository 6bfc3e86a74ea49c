//! The memory that graphs allocate and free.
//!
//! An allocation node has one address for all its launches, so a free only retires its memory, which lasts for as long
//! as any node names it. Each launch makes it one of the program's buffers again, until that is freed.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use machine::observe::Effect;
use machine::{Allocation, Work};
use parking_lot::Mutex;

use super::{Content, Graph};
use crate::gpu::memory::Owner;
use crate::gpu::{Buffer, Device, Error, Gpu, Handle, Kind, Model, Origin, Pool, Result, Supply};

#[derive(Default)]
pub(super) struct Registry {
    /// By address.
    reservations: Mutex<HashMap<u64, Weak<Reservation>>>,
    /// By the ordinal of the device.
    pools: Mutex<HashMap<i32, Arc<Pool>>>,
}

pub struct Reservation {
    pub allocation: Arc<Allocation>,
    pub pool: Arc<Pool>,
    /// The other devices that may touch it.
    pub peers: Vec<&'static Device>,
    gpu: &'static Gpu,
    users: Mutex<Users>,
}

#[derive(Default)]
struct Users {
    owner: Handle<Graph>,
    /// The graphs that have a node which frees it.
    freeing: Vec<Handle<Graph>>,
    freed_by: Option<Origin>,
}

impl Gpu {
    /// The pool that keeps the accounts of a device's graphs. It gives up its reserve only when trimmed.
    pub fn graph_pool(&'static self, device: &'static Device) -> Arc<Pool> {
        let create = || {
            let pool = self.create_pool(device, Supply::Device, None);
            pool.state.lock().release_threshold = u64::MAX;
            pool
        };
        Arc::clone(self.graphs.memory.pools.lock().entry(device.ordinal).or_insert_with(create))
    }

    /// The content of a node that allocates.
    pub fn reserve(
        &'static self,
        device: &'static Device,
        size: u64,
        peers: Vec<&'static Device>,
        origin: Origin,
    ) -> Result<Arc<Reservation>> {
        if size > Model::MEMORY {
            return Err(Error::OutOfMemory);
        }
        let pool = self.graph_pool(device);
        peers.iter().try_for_each(|peer| pool.set_access(peer, true))?;
        let allocation = self.machine.memory().allocate(Kind::Device, size, device.index(), origin);
        let allocation = allocation.map_err(|_| Error::OutOfMemory)?;
        let reservation =
            Arc::new(Reservation { allocation, pool, peers, gpu: self, users: Mutex::default() });
        self.graphs.memory.reservations.lock().insert(reservation.address(), Arc::downgrade(&reservation));
        Ok(reservation)
    }

    /// The memory that a node allocates at this address.
    pub fn reservation(&self, address: u64) -> Result<Arc<Reservation>> {
        self.graphs
            .memory
            .reservations
            .lock()
            .get(&address)
            .and_then(Weak::upgrade)
            .ok_or(Error::InvalidValue)
    }
}

impl Reservation {
    pub fn address(&self) -> u64 {
        self.allocation.base.0
    }

    pub(super) fn belong_to(&self, graph: Handle<Graph>) {
        self.users.lock().owner = graph;
    }

    /// Either its own graph frees it or others do, and none of them twice.
    pub(super) fn add_free_node(&self, graph: Handle<Graph>) -> Result<()> {
        let Users { owner, freeing, .. } = &mut *self.users.lock();
        if freeing.iter().any(|&other| other == graph || other == *owner || graph == *owner) {
            return Err(Error::InvalidValue);
        }
        freeing.push(graph);
        Ok(())
    }

    /// Ends one life of the memory, by the call that a report of a late access should name.
    pub(in crate::gpu) fn retire(&self, origin: Origin) {
        // A checker follows each life itself, by what orders the accesses rather than by when they happen.
        if !self.gpu.machine.is_observed() {
            self.allocation.retire(origin.clone());
        }
        self.users.lock().freed_by = Some(origin);
    }

    /// The work of a node that allocates it, and of one that frees it.
    pub(super) fn allocating(&self) -> (Effect, Work) {
        let allocation = Arc::clone(&self.allocation);
        (Effect::Allocate(Arc::clone(&allocation)), Work::Action(Box::new(move || allocation.revive())))
    }

    pub(super) fn freeing(self: &Arc<Self>) -> (Effect, Work) {
        let (effect, memory) = (Effect::Free(Arc::clone(&self.allocation), by_node()), Arc::clone(self));
        (effect, Work::Action(Box::new(move || memory.retire(by_node()))))
    }

    /// The program's buffer, between a launch that allocates it and its free.
    fn buffer(&self) -> Option<Arc<Buffer>> {
        self.gpu.buffer(self.address())
    }

    fn commit(self: &Arc<Self>) -> Result<()> {
        self.pool.device.charge(self.allocation.size)?;
        self.pool.state.lock().charge(self.allocation.size);
        self.gpu.adopt(Arc::clone(&self.allocation), Owner::Graph(Arc::clone(self)), 0);
        Ok(())
    }

    fn free(&self) -> Result<()> {
        self.gpu.disown(&*self.buffer().ok_or(Error::InvalidValue)?)
    }
}

pub(super) fn by_node() -> Origin {
    Origin::Call { function: "a node of a graph", stack: Arc::default() }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.gpu.graphs.memory.reservations.lock().remove(&self.address());
        let origin = self.users.get_mut().freed_by.take().unwrap_or_else(by_node);
        // Nothing else frees a reservation's allocation, so it is still live.
        _ = self.gpu.machine.memory().free(self.allocation.base, origin);
    }
}

/// Does a launch's allocations and frees in the accounts, unless it would allocate or free something twice.
pub(super) fn account_for_launch(contents: &[&Content], frees_first: bool) -> Result<()> {
    let mut allocated = HashMap::new();
    for content in contents {
        let valid = match content {
            Content::Allocate(memory) => {
                allocated.insert(memory.address(), memory);
                frees_first || memory.buffer().is_none()
            }
            Content::Free(memory) => allocated.contains_key(&memory.address()) || memory.buffer().is_some(),
            _ => true,
        };
        if !valid {
            return Err(Error::InvalidValue);
        }
    }
    allocated.values().filter(|memory| memory.buffer().is_some()).try_for_each(|memory| memory.free())?;
    contents.iter().try_for_each(|content| match content {
        Content::Allocate(memory) => memory.commit(),
        Content::Free(memory) => memory.free(),
        _ => Ok(()),
    })
}
