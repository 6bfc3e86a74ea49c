//! A context: work that fails together, with its limits, its peers and its default streams.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use machine::{Domain, Task, Work};
use parking_lot::Mutex;

use super::graph::CaptureError;
use super::order::Order;
use super::stream::Role;
use super::{Device, Error, Event, Failure, Gpu, Handle, Model, Result, Stream, Supply, lifetime, output};

/// How many calls a program that never waits may make before it is told of a fault.
const CALLS_BEFORE_NOTICE: u32 = 1024;

pub struct Context {
    pub gpu: &'static Gpu,
    pub device: &'static Device,
    pub handle: Handle<Context>,
    /// Unlike the handle, it differs between the lives of a primary context.
    pub id: u64,
    pub domain: Arc<Domain>,
    pub preferences: Mutex<Preferences>,
    /// How many users it has besides its maker.
    pub attachments: AtomicU32,
    pub(super) order: Mutex<Order>,
    /// The legacy stream under `None`, and each host thread's own under its identifier.
    default_streams: Mutex<HashMap<Option<u64>, Arc<Stream>>>,
    limits: Mutex<HashMap<Limit, u64>>,
    peers: Mutex<BTreeSet<u32>>,
    /// The fault, once the program has been told of it.
    failure: OnceLock<Failure>,
    calls_since_fault: AtomicU32,
    /// What its AMD programs share, once it has one.
    pub(super) agent: OnceLock<Arc<amdgpu::Agent>>,
}

/// Settings that are kept under the API's own numbers.
pub struct Preferences {
    pub flags: u32,
    pub cache: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limit {
    StackSize,
    PrintBufferSize,
    HeapSize,
    SynchronisationDepth,
    PendingLaunches,
    FetchGranularity,
    PersistingCacheSize,
}

impl Context {
    pub(super) fn new(gpu: &'static Gpu, device: &'static Device, handle: Handle<Self>, flags: u32) -> Self {
        let domain = Domain::new(device.index());
        domain.serve_with(crate::cuda::DeviceRuntime { gpu, context: handle });
        for pool in gpu
            .pools
            .all()
            .iter()
            .filter(|pool| pool.supply == Supply::Device && pool.is_accessible_from(device))
        {
            domain.set_peer_access(pool.device.index(), true);
        }
        Self {
            gpu,
            device,
            handle,
            id: Handle::<Self>::fresh().id(),
            domain,
            preferences: Mutex::new(Preferences { flags, cache: 0 }),
            attachments: AtomicU32::new(0),
            order: Mutex::default(),
            default_streams: Mutex::default(),
            limits: Mutex::default(),
            peers: Mutex::default(),
            failure: OnceLock::new(),
            calls_since_fault: AtomicU32::new(0),
            agent: OnceLock::new(),
        }
    }

    pub fn is_primary(&self) -> bool {
        self.handle == self.device.primary_handle
    }

    pub fn known_failure(&self) -> Option<Failure> {
        self.failure.get().copied()
    }

    /// The check at the start of a call that does not wait. Such a call is not told of a fault before one that
    /// waits has been, so which call fails first does not depend on how fast the workers are.
    pub fn check_usable(&self) -> Result<()> {
        lifetime::forbid_in_host_function()?;
        if self.domain.fault().is_some()
            && self.calls_since_fault.fetch_add(1, Relaxed) >= CALLS_BEFORE_NOTICE
        {
            return self.observe();
        }
        self.known_failure().map_or(Ok(()), |failure| Err(Error::Failed(failure)))
    }

    /// Writes out what kernels have printed, and gives the fault if there has been one.
    pub(super) fn outcome(&self) -> Result<()> {
        let fault = self.domain.fault();
        output::flush(&self.domain);
        match fault {
            Some(fault) => Err(Error::Failed(Failure {
                code: self.device.model.platform().number(check::error_code(fault)),
            })),
            None if self.domain.is_dead() && self.domain.fault().is_none() => Err(Error::ShuttingDown),
            None => Ok(()),
        }
    }

    /// The outcome so far, which from now on every call shares.
    fn observe(&self) -> Result<()> {
        let outcome = self.outcome();
        if let Err(Error::Failed(failure)) = outcome {
            self.failure.get_or_init(|| failure);
        }
        outcome
    }

    pub(super) fn wait(&self, tasks: &[Task]) -> Result<()> {
        lifetime::forbid_in_host_function()?;
        self.gpu.await_tasks(tasks);
        self.gpu.pools.all().iter().for_each(|pool| pool.release_beyond_threshold());
        self.observe()
    }

    pub(super) fn poll(&self, tasks: &[Task]) -> Result<()> {
        if tasks.iter().all(Task::is_finished) { self.wait(tasks) } else { Err(Error::NotReady) }
    }

    pub(super) fn pending(&self) -> Vec<Task> {
        self.order.lock().all()
    }

    pub fn synchronize(&self) -> Result<()> {
        self.wait(&self.pending())
    }

    /// Makes the event stand for all the work that is now in the context.
    pub fn record(&self, event: &Event) -> Result<()> {
        self.check_usable()?;
        if event.context.id != self.id {
            return Err(Error::InvalidHandle.because("the event belongs to another context".into()));
        }
        self.forbid_capture()?;
        event.set_task(self.gpu.machine.submit(&self.domain, Work::Marker, &self.pending()));
        Ok(())
    }

    /// Makes all later work wait for the event.
    pub fn hold_until(&self, event: &Event) -> Result<()> {
        self.check_usable()?;
        event.forbid_captured().map_err(|error| match error {
            Error::Capture(_) => CaptureError::Forbidden.into(),
            other => other,
        })?;
        self.forbid_capture()?;
        let task = event.task();
        let join = |gate: Option<&Task>| {
            self.gpu.machine.submit(&self.domain, Work::Marker, task.iter().chain(gate))
        };
        self.order.lock().close_gate(join);
        Ok(())
    }

    pub fn legacy_stream(self: &Arc<Self>) -> Arc<Stream> {
        self.default_stream(None, Role::Legacy)
    }

    pub fn thread_stream(self: &Arc<Self>) -> Arc<Stream> {
        self.default_stream(Some(lifetime::this_thread()), Role::Blocking)
    }

    fn default_stream(self: &Arc<Self>, thread: Option<u64>, role: Role) -> Arc<Stream> {
        let create = || Arc::new(Stream::new(self, Handle::fresh(), role, Stream::LEAST_PRIORITY));
        Arc::clone(self.default_streams.lock().entry(thread).or_insert_with(create))
    }

    pub fn create_stream(self: &Arc<Self>, blocking: bool, priority: i32) -> Arc<Stream> {
        let role = if blocking { Role::Blocking } else { Role::NonBlocking };
        self.gpu.streams.add(|handle| Stream::new(self, handle, role, priority))
    }

    pub fn create_event(self: &Arc<Self>, timed: bool) -> Arc<Event> {
        self.gpu.events.add(|handle| Event::new(self, handle, timed))
    }

    pub fn limit(&self, limit: Limit) -> u64 {
        self.limits.lock().get(&limit).copied().unwrap_or(match limit {
            Limit::StackSize => 1024,
            Limit::PrintBufferSize => 1 << 20,
            Limit::HeapSize => self.domain.heap_limit(),
            Limit::SynchronisationDepth => 2,
            Limit::PendingLaunches => 2048,
            Limit::FetchGranularity => 64,
            Limit::PersistingCacheSize => 0,
        })
    }

    /// Refuses a limit that the device does not have.
    pub fn require_limit(&self, limit: Limit) -> Result<()> {
        let is_gone = limit == Limit::SynchronisationDepth && self.device.model.architecture >= 90;
        if is_gone { Err(Error::UnsupportedLimit) } else { Ok(()) }
    }

    /// CUDA sizes the heap and the buffer for printing when a kernel first uses them.
    fn forbid_late_change(&self, limit: Limit) -> Result<()> {
        let (is_in_use, function): (fn(&Domain) -> bool, _) = match limit {
            Limit::HeapSize => (Domain::has_used_heap, "malloc"),
            Limit::PrintBufferSize => (Domain::has_printed, "printf"),
            _ => return Ok(()),
        };
        // The answer must not depend on how far the workers have come.
        self.pending().iter().for_each(Task::wait);
        if is_in_use(&self.domain) {
            let reason = format!("the limit must be set before the first kernel that calls {function}");
            return Err(Error::InvalidValue.because(reason));
        }
        Ok(())
    }

    pub fn set_limit(&self, limit: Limit, value: u64) -> Result<()> {
        self.require_limit(limit)?;
        if value != self.limit(limit) && self.device.model.platform().is_cuda() {
            self.forbid_late_change(limit)?;
        }
        let value = match limit {
            Limit::StackSize if value > Model::STACK_PER_THREAD.into() => return Err(Error::InvalidValue),
            Limit::FetchGranularity if value > 128 => return Err(Error::InvalidValue),
            Limit::HeapSize | Limit::PrintBufferSize if value > Model::MEMORY => {
                return Err(Error::OutOfMemory);
            }
            Limit::StackSize => value.next_multiple_of(16),
            // The request is cut down to what the device has, which is nothing.
            Limit::PersistingCacheSize => 0,
            _ => value,
        };
        if limit == Limit::HeapSize {
            self.domain.set_heap_limit(value);
        }
        self.limits.lock().insert(limit, value);
        Ok(())
    }

    pub fn enable_peer(&self, peer: &Device) -> Result<()> {
        if peer.ordinal == self.device.ordinal {
            return Err(Error::InvalidDevice);
        }
        if !self.peers.lock().insert(peer.index()) {
            return Err(Error::PeerAccessAlreadyEnabled);
        }
        self.domain.set_peer_access(peer.index(), true);
        Ok(())
    }

    pub fn disable_peer(&self, peer: &Device) -> Result<()> {
        if !self.peers.lock().remove(&peer.index()) {
            return Err(Error::PeerAccessNotEnabled);
        }
        // Kernels that are already launched keep their access. A fault of theirs is for a later call to return.
        self.pending().iter().for_each(Task::wait);
        self.domain.set_peer_access(peer.index(), false);
        Ok(())
    }

    /// Lets the context's work finish, and then destroys everything that was made in it.
    pub(super) fn tear_down(&self) {
        self.gpu.await_tasks(&self.pending());
        output::flush(&self.domain);
        self.abandon_captures();
        self.default_streams.lock().clear();
        self.gpu.streams.remove_where(|stream| stream.context.id == self.id);
        self.gpu.events.remove_where(|event| event.context.id == self.id);
        self.unload_modules();
        self.forget_images();
        self.free_buffers();
    }
}
