//! The virtual GPU: memory, grids, barriers and the scheduler.
//!
//! An API layer allocates from [`Memory`] and submits [`Work`] to a [`Machine`], building its streams, events and
//! graphs from the dependencies between [`Task`]s. An instruction set plugs in as a [`Kernel`] that makes
//! [`Warp`]s.

mod barrier;
mod block;
pub mod cluster;
pub mod control;
mod domain;
pub mod fault;
pub mod hang;
mod kernel;
mod launch;
pub mod memory;
pub mod meter;
pub mod nested;
pub mod observe;
pub mod occupancy;
pub mod printf;
mod schedule;
mod shuffle;
pub mod transfer;

pub use barrier::{Arrival, Tally};
pub use block::{Context, Time};
pub use domain::Domain;
pub use fault::Fault;
pub use kernel::{
    CallStack, ClusterRules, CodeAddress, Kernel, LanePosition, Location, Pace, Pause, Resources,
    SourceFrame, Waiting, Warp,
};
pub use launch::{Dim3, HostStack, Launch, Running};
pub use memory::{Address, Allocation, Memory};
pub use schedule::{Config, LaunchStatus, Machine, Task, Work};
pub use shuffle::Shuffle;
