//! The calls of HIP that differ from CUDA's in their arguments, structures or numbers.
//!
//! The others are declared in [`crate::cuda`], with HIP's names beside CUDA's.

mod attribute;
mod compiler;
mod copy;
mod device;
mod graph;
mod launch;
pub mod managed;
mod mapping;
mod memory;
mod properties;
mod release;
mod stream;
pub mod unsupported;

use report::Platform;

use crate::api::Section;
use crate::gpu::{Gpu, Result};

pub static SECTIONS: &[&Section] = &[
    &device::SECTION,
    &managed::SECTION,
    &launch::SECTION,
    &memory::SECTION,
    &mapping::SECTION,
    &copy::SECTION,
    &stream::SECTION,
    &graph::SECTION,
    &compiler::SECTION,
];

pub fn start_gpu() -> Result<&'static Gpu> {
    crate::cuda::registration::start_gpu(Platform::Hip).inspect(|gpu| managed::lend_to(gpu))
}
