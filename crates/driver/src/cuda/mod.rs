//! The CUDA driver and runtime APIs, as thin layers over the core.
//!
//! The two APIs mostly differ in names only, so each module serves both, often with one function.
//! HIP's names stand beside theirs wherever its call means the same; [`crate::hip`] has the rest.

pub mod attribute;
pub mod caller;
pub mod constants;
mod context;
pub mod copy;
mod copy_batch;
pub mod copy_pitched;
pub mod device;
mod device_runtime;
pub mod event;
mod fill;
pub mod function;
pub mod graph;
mod image;
pub mod jit;
pub mod launch;
pub mod launch_attribute;
mod launch_stepwise;
mod library;
mod link;
pub mod location;
mod logs;
pub mod lookup;
mod managed;
pub mod mapping;
pub mod memory;
mod mistake;
mod module;
pub mod occupancy;
pub mod pointer;
mod pool;
mod properties;
pub mod registration;
mod status;
mod stream;
pub mod stream_memory;
mod tensor_map;
pub mod unsupported;

pub use caller::DRIVER_VERSION;
pub use device::pci_bus;
pub use registration::default_model;
pub use status::StaticText;

pub use device_runtime::DeviceRuntime;

use crate::api::Section;
use crate::gpu::{Error, Result};

pub static SECTIONS: &[&Section] = &[
    &status::SECTION,
    &logs::SECTION,
    &lookup::SECTION,
    &device::SECTION,
    &context::SECTION,
    &registration::SECTION,
    &module::SECTION,
    &library::SECTION,
    &link::SECTION,
    &function::SECTION,
    &occupancy::SECTION,
    &launch::SECTION,
    &launch_stepwise::SECTION,
    &tensor_map::SECTION,
    &memory::SECTION,
    &managed::SECTION,
    &pool::SECTION,
    &mapping::SECTION,
    &pointer::SECTION,
    &copy::SECTION,
    &copy_pitched::SECTION,
    &copy_batch::SECTION,
    &fill::SECTION,
    &image::array::SECTION,
    &image::copy::SECTION,
    &image::object::SECTION,
    &stream::SECTION,
    &stream_memory::SECTION,
    &event::SECTION,
];

/// Refuses an argument that breaks a documented rule.
pub fn require(rule: bool) -> Result<()> {
    if rule { Ok(()) } else { Err(Error::InvalidValue) }
}
