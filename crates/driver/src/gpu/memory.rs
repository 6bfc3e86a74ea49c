//! The buffers that the program allocates, and who owns each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use machine::memory::{Kind, Origin};
use machine::observe::HostEvent;
use machine::{Address, Allocation};
use parking_lot::RwLock;

use super::graph::Reservation;
use super::{Context, Device, Error, Gpu, Model, Pool, Result};

/// The buffers that the program may still free, by address.
pub(super) type Buffers = RwLock<BTreeMap<u64, Arc<Buffer>>>;

/// An allocation that an API call made. Module variables and what kernels allocate are not buffers.
pub struct Buffer {
    pub allocation: Arc<Allocation>,
    pub owner: Owner,
    /// The flags with which host memory was allocated or registered.
    pub flags: u32,
    /// Whether the program has asked for every synchronous copy of it to wait.
    pub always_synchronous: AtomicBool,
}

pub enum Owner {
    /// The buffer goes when the context does.
    Context(Arc<Context>),
    Pool(Arc<Pool>),
    /// A launch of a graph allocated it, and the next may do so again at the same address.
    Graph(Arc<Reservation>),
}

impl Buffer {
    pub fn address(&self) -> u64 {
        self.allocation.base.0
    }

    pub fn pool(&self) -> Option<&Arc<Pool>> {
        match &self.owner {
            Owner::Pool(pool) => Some(pool),
            Owner::Context(_) | Owner::Graph(_) => None,
        }
    }

    pub fn context(&self) -> Option<&Arc<Context>> {
        match &self.owner {
            Owner::Context(context) => Some(context),
            Owner::Pool(_) | Owner::Graph(_) => None,
        }
    }
}

impl Device {
    pub fn free_memory(&self) -> u64 {
        Model::MEMORY - self.used.load(Relaxed)
    }

    pub(super) fn charge(&self, size: u64) -> Result<()> {
        let fits = |used: u64| used.checked_add(size).filter(|&total| total <= Model::MEMORY);
        self.used.fetch_update(Relaxed, Relaxed, fits).map(drop).map_err(|_| Error::OutOfMemory)
    }
}

impl Context {
    pub fn allocate(
        self: &Arc<Self>,
        kind: Kind,
        size: u64,
        flags: u32,
        origin: Origin,
    ) -> Result<Arc<Buffer>> {
        self.gpu.forbid_unsafe_call()?;
        let allocation = self.gpu.allocate(self.device, kind, size, origin)?;
        Ok(self.gpu.adopt(allocation, Owner::Context(Arc::clone(self)), flags))
    }

    /// Lets devices reach host memory, which the program must keep until it unregisters it.
    pub fn register(
        self: &Arc<Self>,
        address: u64,
        size: u64,
        read_only: bool,
        flags: u32,
        origin: Origin,
    ) -> Result<()> {
        self.gpu.forbid_unsafe_call()?;
        let memory = self.gpu.machine.memory();
        if size == 0
            || memory.is_device_address(Address(address))
            || !host_may_access(address, size, !read_only)
        {
            return Err(Error::InvalidValue);
        }
        let pointer = std::ptr::with_exposed_provenance_mut(address as usize);
        // SAFETY: the range is mapped, and the API obliges the program to keep it so while it is registered.
        let registered = unsafe { memory.register(pointer, size, read_only, self.device.index(), origin) };
        let allocation = registered.map_err(|_| Error::AlreadyRegistered)?;
        crate::watch::note_registration(&allocation);
        self.gpu.adopt(allocation, Owner::Context(Arc::clone(self)), flags);
        Ok(())
    }

    pub(super) fn free_buffers(&self) {
        let is_own = |buffer: &&Arc<Buffer>| buffer.context().is_some_and(|owner| owner.id == self.id);
        let own: Vec<_> = self.gpu.buffers.read().values().filter(is_own).cloned().collect();
        let origin = super::origin_here("the end of its context");
        let memory = self.gpu.machine.memory();
        // A device has one heap, which goes with its last context.
        let is_last = self
            .gpu
            .contexts
            .all()
            .iter()
            .all(|other| other.id == self.id || other.device.index() != self.device.index());
        let on_heap = |allocation: &Arc<Allocation>| {
            is_last && allocation.kind == Kind::Heap && allocation.device == self.device.index()
        };
        let heap: Vec<_> = memory.allocations().into_iter().filter(on_heap).collect();
        let left = own.iter().map(|buffer| &buffer.allocation).chain(&heap);
        crate::watch::report_leaks(self.gpu, left.map(|allocation| allocation.region()));
        heap.iter().for_each(|allocation| _ = memory.free(allocation.base, origin.clone()));
        for buffer in own.iter().filter(|buffer| self.gpu.disown(buffer).is_ok()) {
            self.gpu.release(buffer, origin.clone());
        }
    }
}

impl Gpu {
    /// The allocation of any kind that holds the address, and how far into it that is.
    pub fn locate(&self, address: u64) -> Option<(Arc<Allocation>, u64)> {
        let allocation = self.machine.memory().find(Address(address))?;
        let offset = address - allocation.base.0;
        Some((allocation, offset))
    }

    /// What the program's calls and kernels have allocated and not freed.
    pub fn unfreed(&self) -> Vec<machine::memory::Region> {
        let heap = self
            .machine
            .memory()
            .allocations()
            .into_iter()
            .filter(|allocation| allocation.kind == Kind::Heap);
        let buffers: Vec<_> =
            self.buffers.read().values().map(|buffer| Arc::clone(&buffer.allocation)).collect();
        buffers
            .into_iter()
            .chain(heap)
            .map(|allocation| allocation.region().clone())
            .chain(self.unreleased())
            .collect()
    }

    /// The buffer that starts at the address.
    pub fn buffer(&self, address: u64) -> Option<Arc<Buffer>> {
        self.buffers.read().get(&address).cloned()
    }

    pub fn buffer_around(&self, address: u64) -> Option<Arc<Buffer>> {
        self.buffer(self.locate(address)?.0.base.0)
    }

    pub(super) fn is_always_synchronous(&self, allocation: &Allocation) -> bool {
        self.buffer(allocation.base.0).is_some_and(|buffer| buffer.always_synchronous.load(Relaxed))
    }

    /// Frees a buffer now. Its context's work finishes first; a pool's buffer is the program's to order.
    pub fn free(&self, buffer: &Buffer, origin: Origin) -> Result<()> {
        self.forbid_unsafe_call()?;
        buffer.context().map_or(Ok(()), |context| context.synchronize())?;
        self.disown(buffer)?;
        if buffer.context().is_none() {
            self.machine.tell(HostEvent::Frees(&buffer.allocation, &origin));
        }
        self.release(buffer, origin);
        Ok(())
    }

    pub(super) fn allocate(
        &self,
        device: &Device,
        kind: Kind,
        size: u64,
        origin: Origin,
    ) -> Result<Arc<Allocation>> {
        let charge = charge(kind, size);
        device.charge(charge)?;
        let allocation = self.machine.memory().allocate(kind, size, device.index(), origin);
        allocation.inspect(|allocation| crate::capture::follow_allocation(allocation)).map_err(|_| {
            device.used.fetch_sub(charge, Relaxed);
            Error::OutOfMemory
        })
    }

    pub(super) fn adopt(&self, allocation: Arc<Allocation>, owner: Owner, flags: u32) -> Arc<Buffer> {
        let always_synchronous = AtomicBool::new(false);
        let buffer = Arc::new(Buffer { allocation, owner, flags, always_synchronous });
        self.buffers.write().insert(buffer.address(), Arc::clone(&buffer));
        buffer
    }

    /// The first half of a free, after which the program cannot free the buffer again and its size is
    /// available to later work. Work that is already submitted can use it until [`Self::release`].
    pub(super) fn disown(&self, buffer: &Buffer) -> Result<()> {
        self.buffers.write().remove(&buffer.address()).ok_or(Error::InvalidValue)?;
        let allocation = &buffer.allocation;
        self.devices[allocation.device as usize]
            .used
            .fetch_sub(charge(allocation.kind, allocation.size), Relaxed);
        self.advice.lock().remove(&allocation.id);
        match &buffer.owner {
            Owner::Pool(pool) => pool.refund(allocation.size),
            Owner::Graph(reservation) => reservation.pool.refund(allocation.size),
            Owner::Context(_) => {}
        }
        Ok(())
    }

    pub(super) fn release(&self, buffer: &Buffer, origin: Origin) {
        if let Owner::Graph(reservation) = &buffer.owner {
            return reservation.retire(origin);
        }
        // Only the caller that disowned the buffer gets here, so the allocation is still live.
        _ = self.machine.memory().free(buffer.allocation.base, origin);
    }
}

/// The device memory that an allocation takes.
fn charge(kind: Kind, size: u64) -> u64 {
    if kind.is_host_visible() { 0 } else { size }
}

/// Whether the host's own pages allow what a kernel could do to the range, which would otherwise crash the process.
fn host_may_access(address: u64, size: u64, writes: bool) -> bool {
    let (Some(end), Ok(mappings)) = (address.checked_add(size), linux::memory::mappings()) else {
        return false;
    };
    // They are in address order, so each can only carry on from the last.
    mappings.into_iter().filter(|mapping| mapping.is_readable && (mapping.is_writable || !writes)).fold(
        address,
        |reached, mapping| if mapping.range.contains(&reached) { mapping.range.end } else { reached },
    ) >= end
}

#[cfg(test)]
mod tests {
    use super::host_may_access;

    #[test]
    fn only_writable_pages_can_be_registered_for_writing() {
        let (constant, variable) = ("read-only".as_ptr().addr() as u64, vec![0u8; 1 << 20]);
        assert!(host_may_access(constant, 9, false) && !host_may_access(constant, 9, true));
        assert!(host_may_access(variable.as_ptr().addr() as u64, 1 << 20, true));
        assert!(!host_may_access(8, 8, false));
    }
}
