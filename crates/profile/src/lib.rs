//! Counts what launches do, and models where their warps wait. It knows no instruction set.

mod device;
mod footprint;
mod habit;
mod meter;
mod model;
mod pattern;
mod profiler;
mod recorder;
mod sample;
mod site;
mod subject;
mod tally;
mod totals;
mod unsettled;
mod witness;

pub use device::{Device, Geometry};
pub use profiler::Profiler;
