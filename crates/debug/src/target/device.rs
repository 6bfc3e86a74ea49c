//! A device, its launches and its memory, and the names of their parts.

use std::ops::Range;

use machine::Dim3;
pub use machine::control::state::{BlockId, LaunchId, WarpId};
use machine::fault::Space;
use machine::memory::Windows;
use report::Platform;
use serde::{Deserialize, Serialize};

use super::FunctionId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    /// Such as `sm_80`.
    pub architecture: String,
    /// How many like it the program sees.
    pub count: u32,
    pub multiprocessors: u32,
    pub warps_per_multiprocessor: u32,
    pub warp_size: u32,
    /// Where the state spaces lie among generic addresses.
    pub windows: Windows,
    /// Other addresses that some code has for the start of a window, each with that window's own.
    #[serde(default)]
    pub apertures: Vec<(u64, u64)>,
}

impl Device {
    pub fn platform(&self) -> Platform {
        Platform::of_gpu(&self.architecture)
    }

    /// The generic address for an address in a space. One that is too large for an offset is generic already.
    pub fn generic(&self, space: Option<Space>, address: u64) -> u64 {
        let own = space.map(|space| (0, self.windows.base(space)));
        let mut starts = own.into_iter().chain(self.apertures.iter().copied());
        let moved = starts.find(|&(start, _)| address.wrapping_sub(start) <= u32::MAX.into());
        moved.map_or(address, |(start, window)| window.wrapping_add(address.wrapping_sub(start)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ThreadId {
    pub warp: WarpId,
    pub lane: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub id: LaunchId,
    pub device: u32,
    pub kernel: FunctionId,
    pub grid: Dim3,
    pub block: Dim3,
    pub dynamic_shared: u32,
    /// The blocks that have not begun, in order. Any other that is not resident has finished.
    pub unstarted: Vec<Range<u64>>,
    /// The host calls that launched it, as addresses in their objects.
    pub origin: Vec<report::Frame>,
}

/// Something in memory that has bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub kind: ObjectKind,
    pub address: u64,
    pub size: u64,
    /// Its symbol, if it is a variable.
    pub symbol: Option<String>,
    /// The function that allocated it, such as `cudaMalloc`, and the calls that led there. Host calls are addresses in
    /// their objects.
    pub made_by: Option<(String, Vec<report::Frame>)>,
    /// The same for its free. It cannot be read any more.
    pub freed_by: Option<(String, Vec<report::Frame>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObjectKind {
    Global,
    Constant,
    /// From device-side `malloc`.
    Heap,
    Managed,
    /// Pinned or registered memory of the host.
    Mapped,
    Shared,
    DynamicShared,
    /// The kernel parameter with this index.
    Parameter(u32),
}
