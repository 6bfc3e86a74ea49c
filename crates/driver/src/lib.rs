//! The preloaded library: the CUDA driver and runtime APIs, and HIP, over one core.

pub mod api;
pub mod attach;
mod capture;
mod compilers;
mod cuda;
pub mod debugger;
mod gpu;
mod hip;
mod inquiry;
pub mod interpose;
mod nvml;
mod replace;
mod replay;
mod trace;
mod watch;

pub mod launcher;

/// What a host thread allocates for a task, a worker frees. The C library's allocator takes a lock for each of those.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
