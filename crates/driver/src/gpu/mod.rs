//! The core beneath every API: devices, contexts, memory, streams and modules, on top of the machine.
//!
//! It takes typed arguments and knows no API's names, numbers or structures. No lock is held while
//! waiting for the machine.

mod advice;
mod amd_code;
mod array;
mod cluster;
mod context;
mod device;
mod error;
mod event;
mod function;
pub mod graph;
mod handle;
mod image;
mod last_thread;
mod lifetime;
mod mapping;
mod memory;
mod metering;
mod model;
mod module;
mod operation;
mod order;
mod output;
mod pool;
mod program;
mod stream;
mod transfer;

use std::collections::HashMap;
use std::sync::Arc;

use machine::observe::HostEvent;
use machine::{Machine, Task};
use parking_lot::Mutex;

pub use advice::{Advice, Place};
pub use amd_code::AmdCode;
pub use array::{Array, Standing};
pub use context::{Context, Limit};
pub use device::Device;
pub use error::{Error, Explanation, Failure, Reason, Result};
pub use event::Event;
pub use function::{Function, Portability, Shape};
pub use handle::{Handle, Table};
pub use image::Image;
pub use mapping::Physical;
pub use memory::{Buffer, Kind, Origin};
pub use model::Model;
pub use module::{Kernel, Library, Module};
pub use operation::{Comparison, HostFunction, Operation, Word};
pub use pool::{Pool, Supply};
pub use program::{Existing, Program};
pub use stream::{Hints, Stream};
pub use transfer::{Blocking, Claim, Fill, Side, Transfer};

/// The process's virtual GPUs, and everything that the program has made on them.
pub struct Gpu {
    pub machine: Machine,
    pub devices: Vec<Device>,
    contexts: Table<Context>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub pools: Table<Pool>,
    pub libraries: Table<Library>,
    pub kernels: Table<Kernel>,
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    graphs: graph::Graphs,
    buffers: memory::Buffers,
    images: array::Images,
    mappings: mapping::Mappings,
    /// By the identifier of the allocation.
    advice: Mutex<HashMap<u64, advice::Ranges>>,
}

impl Gpu {
    fn new(machine: Machine, devices: Vec<Device>) -> Self {
        Self {
            machine,
            devices,
            contexts: Table::new(),
            streams: Table::new(),
            events: Table::new(),
            pools: Table::new(),
            libraries: Table::new(),
            kernels: Table::new(),
            modules: Table::new(),
            functions: Table::new(),
            graphs: graph::Graphs::default(),
            buffers: memory::Buffers::default(),
            images: array::Images::default(),
            mappings: mapping::Mappings::default(),
            advice: Mutex::default(),
        }
    }

    /// Waits for tasks on behalf of a call that promises the program that they have finished.
    fn await_tasks(&self, tasks: &[Task]) {
        for task in tasks {
            task.wait();
            self.machine.tell(HostEvent::Saw(task));
        }
    }

    /// The calling thread's stack, which is slow to take, if there is a checker to name it in a report.
    fn stack_if_observed(&self) -> Option<machine::HostStack> {
        self.machine.is_observed().then(|| crate::launcher::HostStack::capture().0)
    }

    /// Refuses the calls of a platform whose devices these are not.
    pub fn serving(&self, platform: report::Platform) -> Result<&Self> {
        self.device(0)?.model.accept(platform).map(|()| self)
    }

    pub fn device(&self, ordinal: i32) -> Result<&Device> {
        usize::try_from(ordinal).ok().and_then(|index| self.devices.get(index)).ok_or(Error::InvalidDevice)
    }

    /// The device of a live context, or of a primary one whether or not it is active.
    pub fn device_of(&self, handle: Handle<Context>) -> Result<&Device> {
        match self.devices.iter().find(|device| device.primary_handle == handle) {
            Some(device) => Ok(device),
            None => Ok(self.contexts.get(handle).map_err(|_| Error::ContextDestroyed)?.device),
        }
    }

    pub fn context(&'static self, handle: Handle<Context>) -> Result<Arc<Context>> {
        let revived = |_| self.device_of(handle).ok()?.primary_if_retained(self);
        self.contexts.get(handle).map_or_else(revived, Some).ok_or(Error::InvalidContext)
    }

    pub fn create_context(&'static self, device: &'static Device, flags: u32) -> Arc<Context> {
        self.contexts.add(|handle| Context::new(self, device, handle, flags))
    }

    /// Destroys a created context. A primary one is released or reset instead.
    pub fn destroy_context(&self, handle: Handle<Context>) -> Result<()> {
        if self.devices.iter().any(|device| device.primary_handle == handle) {
            return Err(Error::InvalidContext);
        }
        lifetime::forbid_in_host_function()?;
        self.contexts.remove(handle).map_err(|_| Error::InvalidContext)?.tear_down();
        Ok(())
    }
}

/// The calling thread's place in the program, for reports that say what made or freed an allocation.
pub fn origin_here(function: &'static str) -> Origin {
    Origin::Call { function, stack: crate::launcher::HostStack::capture().0 }
}
