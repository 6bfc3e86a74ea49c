//! Pools for stream-ordered allocation.
//!
//! A pool keeps accounts as a GPU's does, but never hands out a freed address again, so that a late access
//! is caught.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::memory::Owner;
use super::{Buffer, Device, Error, Gpu, Handle, Kind, Origin, Place, Result};

/// A pool's reserve grows and shrinks by multiples of this.
const GRANULE: u64 = 2 << 20;

/// The kind of memory that a pool hands out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Device,
    Pinned(Place),
    /// With the place that it prefers.
    Managed(Option<Place>),
}

pub struct Pool {
    pub handle: Handle<Pool>,
    /// The first device keeps the pools that are of no device.
    pub device: &'static Device,
    pub supply: Supply,
    /// The most that may be in use, if the program has set that.
    pub capacity: Option<u64>,
    pub state: Mutex<State>,
    gpu: &'static Gpu,
}

#[derive(Default)]
pub struct State {
    pub used: Gauge,
    pub reserved: Gauge,
    /// The unused reserve beyond this is given up when the host waits.
    pub release_threshold: u64,
    /// Which of the three policies for reuse the program has turned off.
    pub reuse_forbidden: [bool; 3],
    /// The other devices that may touch the pool's memory.
    peers: BTreeSet<i32>,
}

impl State {
    pub(super) fn charge(&mut self, size: u64) {
        self.used.set(self.used.current + size);
        self.reserved.set(self.reserved.current.max(self.used.current.next_multiple_of(GRANULE)));
    }
}

#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub current: u64,
    pub highest: u64,
}

impl Gauge {
    fn set(&mut self, value: u64) {
        *self = Self { current: value, highest: self.highest.max(value) };
    }

    pub fn reset_highest(&mut self) {
        self.highest = self.current;
    }
}

/// The default pool of one supply, made on first use, and the one that the program has put in its place.
#[derive(Default)]
pub(super) struct Choice {
    default: Option<Arc<Pool>>,
    chosen: Option<Arc<Pool>>,
}

impl Gpu {
    pub fn create_pool(
        &'static self,
        device: &'static Device,
        supply: Supply,
        capacity: Option<u64>,
    ) -> Arc<Pool> {
        self.pools.add(|handle| Pool { handle, device, supply, capacity, state: Mutex::default(), gpu: self })
    }

    pub fn default_pool(&'static self, device: &'static Device, supply: Supply) -> Arc<Pool> {
        let create = || self.create_pool(device, supply, None);
        Arc::clone(device.pools.lock().entry(supply).or_default().default.get_or_insert_with(create))
    }

    pub fn current_pool(&'static self, device: &'static Device, supply: Supply) -> Arc<Pool> {
        let chosen = device.pools.lock().entry(supply).or_default().chosen.clone();
        chosen.unwrap_or_else(|| self.default_pool(device, supply))
    }
}

impl Pool {
    pub fn make_current(self: Arc<Self>, device: &Device, supply: Supply) -> Result<()> {
        if (device.ordinal, supply) != (self.device.ordinal, self.supply) {
            return Err(Error::InvalidValue);
        }
        device.pools.lock().entry(supply).or_default().chosen = Some(self);
        Ok(())
    }

    /// The pool's buffers stay valid until they are freed.
    pub fn destroy(&self) -> Result<()> {
        let mut choices = self.device.pools.lock();
        let choice = choices.entry(self.supply).or_default();
        if choice.default.as_ref().is_some_and(|default| default.handle == self.handle) {
            return Err(Error::InvalidValue);
        }
        choice.chosen.take_if(|chosen| chosen.handle == self.handle);
        self.gpu.pools.remove(self.handle).map(drop)
    }

    pub fn allocate(self: &Arc<Self>, size: u64, origin: Origin) -> Result<Arc<Buffer>> {
        let mut state = self.state.lock();
        let used = state.used.current.saturating_add(size);
        if self.capacity.is_some_and(|capacity| used > capacity) {
            return Err(Error::OutOfMemory);
        }
        let kind = match self.supply {
            Supply::Device => Kind::Device,
            Supply::Pinned(_) => Kind::Pinned,
            Supply::Managed(_) => Kind::Managed,
        };
        let allocation = self.gpu.allocate(self.device, kind, size, origin)?;
        state.charge(size);
        drop(state);
        if let Supply::Managed(preferred) = self.supply {
            self.gpu.advise(allocation.base.0, size, |advice| advice.preferred = preferred)?;
        }
        Ok(self.gpu.adopt(allocation, Owner::Pool(Arc::clone(self)), 0))
    }

    pub(super) fn refund(&self, size: u64) {
        self.state.lock().used.current -= size;
    }

    /// Gives up unused reserve, but keeps at least `keep` bytes if there are that many.
    pub fn trim(&self, keep: u64) {
        let mut state = self.state.lock();
        state.reserved.current =
            keep.clamp(state.used.current, state.reserved.current).next_multiple_of(GRANULE);
    }

    pub(super) fn release_beyond_threshold(&self) {
        let threshold = self.state.lock().release_threshold;
        self.trim(threshold);
    }

    /// The other devices that may touch the pool's memory.
    pub fn peers(&self) -> Vec<&'static Device> {
        self.state.lock().peers.iter().filter_map(|&ordinal| self.gpu.device(ordinal).ok()).collect()
    }

    pub fn is_accessible_from(&self, device: &Device) -> bool {
        self.is_native_to(device) || self.state.lock().peers.contains(&device.ordinal)
    }

    /// Whether the device has access without being given it.
    fn is_native_to(&self, device: &Device) -> bool {
        match self.supply {
            Supply::Device => device.ordinal == self.device.ordinal,
            Supply::Pinned(_) => false,
            Supply::Managed(_) => true,
        }
    }

    /// The machine grants access device by device, so a grant opens all of the owner's memory, for good.
    pub fn set_access(&self, device: &'static Device, allowed: bool) -> Result<()> {
        if self.is_native_to(device) {
            return if allowed { Ok(()) } else { Err(Error::InvalidDevice) };
        }
        if !allowed {
            self.state.lock().peers.remove(&device.ordinal);
            return Ok(());
        }
        self.state.lock().peers.insert(device.ordinal);
        if self.supply != Supply::Device {
            return Ok(());
        }
        for context in
            self.gpu.contexts.all().iter().filter(|context| context.device.ordinal == device.ordinal)
        {
            context.domain.set_peer_access(self.device.index(), true);
        }
        Ok(())
    }
}
