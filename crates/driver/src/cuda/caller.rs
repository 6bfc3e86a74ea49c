//! What a call means by "the device", "the context" and "the default stream".

use std::cell::RefCell;
use std::sync::Arc;

use report::Platform;

use crate::api::{self, Call, Library};
use crate::gpu::{Context, Device, Error, Gpu, Handle, Origin, Result, Stream};

/// The release whose headers the driver layer follows.
pub const DRIVER_VERSION: u32 = 13050;
const RUNTIME_12_VERSION: u32 = 12090;

const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;

/// A device's index among those that the program can see.
pub type Ordinal = i32;

/// The calling thread's contexts; the last is the current one.
type ContextStack = Vec<Handle<Context>>;

/// The stack is leaked, because exit handlers make calls after the thread's destructors have run.
pub fn with_context_stack<T>(action: impl FnOnce(&mut ContextStack) -> T) -> T {
    thread_local! {
        static STACK: std::mem::ManuallyDrop<RefCell<ContextStack>> =
            const { std::mem::ManuallyDrop::new(RefCell::new(Vec::new())) };
    }
    STACK.with(|stack| action(&mut stack.borrow_mut()))
}

pub fn current_handle() -> Option<Handle<Context>> {
    with_context_stack(|stack| stack.last().copied())
}

/// Replaces the top of the stack. A null handle only removes it.
pub fn make_current(context: Handle<Context>) {
    with_context_stack(|stack| {
        stack.pop();
        stack.extend((!context.is_null()).then_some(context));
    });
}

impl Library {
    pub fn release(self) -> u32 {
        if self == Self::Cudart12 { RUNTIME_12_VERSION } else { DRIVER_VERSION }
    }
}

impl Call {
    pub fn is_runtime(&self) -> bool {
        self.library != Library::Cuda
    }

    /// Whether the rules are those of CUDA's headers, where HIP's differ.
    pub fn is_cuda(&self) -> bool {
        self.library.platform().is_cuda()
    }

    /// Whether the null stream is the calling thread's own, rather than the legacy one.
    pub fn per_thread(&self) -> bool {
        api::is_per_thread(self.name)
    }

    pub fn source_name(&self) -> &'static str {
        api::source_name(self.name)
    }

    /// This call, for the reports that say where something was made.
    pub fn origin(&self) -> Origin {
        crate::gpu::origin_here(self.source_name())
    }

    /// The runtime starts the GPU by itself; the driver wants `cuInit` first.
    pub fn gpu(&self) -> Result<&'static Gpu> {
        match self.library {
            Library::Cuda => Gpu::running().and_then(|gpu| gpu.serving(Platform::Cuda)),
            Library::Cudart12 | Library::Cudart13 | Library::Nvml => {
                super::registration::start_gpu(Platform::Cuda)
            }
            Library::Hip => crate::hip::start_gpu(),
        }
    }

    pub fn device(&self, ordinal: Ordinal) -> Result<&'static Device> {
        self.gpu()?.device(ordinal)
    }

    /// The current device. Asking makes no context.
    pub fn current_device(&self) -> Result<&'static Device> {
        let gpu = self.gpu()?;
        match current_handle() {
            Some(handle) => gpu.device_of(handle),
            None if self.is_runtime() => gpu.device(0),
            None => Err(Error::InvalidContext),
        }
    }

    /// The current context, even if a kernel has faulted in it. The runtime falls back on a primary one,
    /// and holds any primary one that it uses.
    pub fn any_context(&self) -> Result<Arc<Context>> {
        let gpu = self.gpu()?;
        match current_handle().map(|handle| gpu.context(handle)) {
            Some(Ok(context)) if !(self.is_runtime() && context.is_primary()) => Ok(context),
            _ if self.is_runtime() => {
                let context = self.current_device()?.implicit_primary(gpu);
                make_current(context.handle);
                Ok(context)
            }
            Some(_) => Err(Error::ContextDestroyed),
            None => Err(Error::InvalidContext),
        }
    }

    /// The current context, or its sticky error.
    pub fn context(&self) -> Result<Arc<Context>> {
        let context = self.any_context()?;
        context.check_usable()?;
        Ok(context)
    }

    /// The named context, or the current one for null.
    pub fn context_or_current(&self, handle: Handle<Context>) -> Result<Arc<Context>> {
        if handle.is_null() { self.any_context() } else { self.gpu()?.context(handle) }
    }

    /// The named stream, or its context's sticky error.
    pub fn stream(&self, handle: Handle<Stream>) -> Result<Arc<Stream>> {
        match handle.raw() {
            0 if self.per_thread() => Ok(self.context()?.thread_stream()),
            0 | LEGACY_STREAM => Ok(self.context()?.legacy_stream()),
            PER_THREAD_STREAM => Ok(self.context()?.thread_stream()),
            _ => {
                let stream = self.gpu()?.streams.get(handle)?;
                stream.context.check_usable()?;
                Ok(stream)
            }
        }
    }

    /// The same for a batch, which CUDA does not take in the legacy stream.
    pub fn batch_stream(&self, handle: Handle<Stream>) -> Result<Arc<Stream>> {
        let stream = self.stream(handle)?;
        if stream.is_legacy() && self.is_cuda() {
            return Err(Error::InvalidValue.because("a batch cannot go in the legacy default stream".into()));
        }
        Ok(stream)
    }

    pub fn default_stream(&self) -> Result<Arc<Stream>> {
        self.stream(Handle::NULL)
    }
}
