//! Work that fails together: what CUDA calls a context.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::Fault;
use crate::nested::Runtime;

/// The device heap's size until the program sets another.
const DEFAULT_HEAP: u64 = 8 << 20;

/// State shared by the work of one context. After its first fault, none of its device work runs.
pub struct Domain {
    device: u32,
    fault: OnceLock<Arc<Fault>>,
    runtime: OnceLock<Box<dyn Runtime>>,
    cancelled: AtomicBool,
    peers: AtomicU64,
    heap_limit: AtomicU64,
    heap_used: AtomicU64,
    has_used_heap: AtomicBool,
    has_printed: AtomicBool,
    clock: AtomicU64,
    output: Mutex<Vec<u8>>,
    diagnostics: Mutex<Vec<u8>>,
}

impl Domain {
    /// `device` is below 64.
    pub fn new(device: u32) -> Arc<Domain> {
        Arc::new(Domain {
            device,
            fault: OnceLock::new(),
            runtime: OnceLock::new(),
            cancelled: AtomicBool::new(false),
            peers: AtomicU64::new(0),
            heap_limit: AtomicU64::new(DEFAULT_HEAP),
            heap_used: AtomicU64::new(0),
            has_used_heap: AtomicBool::new(false),
            has_printed: AtomicBool::new(false),
            clock: AtomicU64::new(0),
            output: Mutex::default(),
            diagnostics: Mutex::default(),
        })
    }

    pub fn device(&self) -> u32 {
        self.device
    }

    /// Lets the domain's kernels ask for work of their own. Only the first call counts.
    pub fn serve_with(&self, runtime: impl Runtime + 'static) {
        self.runtime.get_or_init(|| Box::new(runtime));
    }

    pub fn runtime(&self) -> Option<&dyn Runtime> {
        self.runtime.get().map(|runtime| &**runtime)
    }

    pub fn fault(&self) -> Option<&Arc<Fault>> {
        self.fault.get()
    }

    /// Ends the domain's running launches and skips its waiting work, with no fault.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether the domain has faulted or been cancelled.
    pub fn is_dead(&self) -> bool {
        self.cancelled.load(Relaxed) || self.fault().is_some()
    }

    pub fn set_peer_access(&self, device: u32, allowed: bool) {
        if allowed {
            self.peers.fetch_or(1 << device, Relaxed);
        } else {
            self.peers.fetch_and(!(1 << device), Relaxed);
        }
    }

    /// Whether kernels of this domain may touch the memory of `device`.
    pub fn reaches(&self, device: u32) -> bool {
        device == self.device || self.peers.load(Relaxed) >> device & 1 != 0
    }

    pub fn heap_limit(&self) -> u64 {
        self.heap_limit.load(Relaxed)
    }

    pub fn set_heap_limit(&self, bytes: u64) {
        self.heap_limit.store(bytes, Relaxed);
    }

    /// Whether a kernel has ever asked for memory.
    pub fn has_used_heap(&self) -> bool {
        self.has_used_heap.load(Relaxed)
    }

    pub fn has_printed(&self) -> bool {
        self.has_printed.load(Relaxed)
    }

    /// Adds to what kernels have printed.
    pub fn print(&self, text: &[u8]) {
        self.has_printed.fetch_or(!text.is_empty(), Relaxed);
        self.output.lock().extend_from_slice(text);
    }

    /// Adds to the messages of failed assertions.
    pub fn print_diagnostic(&self, text: &[u8]) {
        self.diagnostics.lock().extend_from_slice(text);
    }

    /// What kernels have printed since the last call, for standard output.
    pub fn take_output(&self) -> Vec<u8> {
        std::mem::take(&mut self.output.lock())
    }

    /// The messages of assertions that have failed since the last call, for standard error.
    pub fn take_diagnostics(&self) -> Vec<u8> {
        std::mem::take(&mut self.diagnostics.lock())
    }

    pub(crate) fn fail(&self, fault: Arc<Fault>) {
        self.fault.get_or_init(|| fault);
    }

    pub(crate) fn reserve_heap(&self, bytes: u64) -> bool {
        self.has_used_heap.store(true, Relaxed);
        let fits = |used: u64| used.checked_add(bytes).filter(|&total| total <= self.heap_limit());
        self.heap_used.fetch_update(Relaxed, Relaxed, fits).is_ok()
    }

    pub(crate) fn release_heap(&self, bytes: u64) {
        // Another domain of the same device may have made the allocation, so the count can run out.
        _ = self.heap_used.fetch_update(Relaxed, Relaxed, |used| Some(used.saturating_sub(bytes)));
    }

    pub(crate) fn clock(&self) -> u64 {
        self.clock.load(Relaxed)
    }

    pub(crate) fn advance_clock(&self, to: u64) {
        self.clock.fetch_max(to, Relaxed);
    }
}
