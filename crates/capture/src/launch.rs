//! What a capture says of its launch. These types are the stored format: change them only with its version.

use serde::{Deserialize, Serialize};

/// No GPU has so many multiprocessors, or registers for a thread.
const MOST_UNITS: u32 = 4096;

/// Everything but the code, the memory's contents and the outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The file of the program that made it.
    pub program: String,
    /// Its place among the process's launches, from 1.
    pub number: u64,
    pub device: Device,
    /// The kernel's symbol.
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The shape of its clusters, if it was given one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<[u32; 3]>,
    pub dynamic_shared: u32,
    pub cooperative: bool,
    /// The bytes of each argument.
    pub arguments: Vec<Vec<u8>>,
    /// How many registers the vendor's assembler gave each thread, if that is known.
    pub registers: Option<u32>,
    pub stack_limit: u64,
    pub heap_limit: u64,
    /// How many modules are linked together.
    pub modules: usize,
    /// The functions to which memory may point, by symbol. Namesakes are in the order of their definitions.
    pub functions: Vec<(String, u64)>,
    /// The kernel's own variables come first, in the order of their definitions.
    pub allocations: Vec<Allocation>,
    /// The launch's call chain, as an index into `stacks`.
    pub launched_at: usize,
    /// Call chains, innermost first.
    pub stacks: Vec<Vec<Frame>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    /// Such as `sm_80`.
    pub architecture: String,
    pub multiprocessors: u32,
    /// Whether it was a driver's, which does not show its device heap or its functions' addresses.
    pub forwarded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub kind: MemoryKind,
    pub origin: Origin,
    pub state: State,
    /// The starts and ends of the ranges that are known never to have been written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unwritten: Vec<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryKind {
    Device,
    Constant,
    Heap,
    Managed,
    Pinned,
    Registered,
    RegisteredReadOnly,
}

/// What made or freed an allocation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// `stack` is an index into [`Launch::stacks`].
    Call { function: String, stack: usize },
    /// A variable of the kernel's own modules.
    Variable(String),
    /// A variable of other code.
    ForeignVariable(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Its contents are in the capture.
    Saved,
    /// It was live, but its contents were left out.
    Omitted,
    /// It was on a device that the launch could not reach.
    OtherDevice,
    Freed(Origin),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// How the launch ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub error: Option<LaunchError>,
    /// Whether the host or other work went on beside it, and so may have changed memory too.
    pub overlapped: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchError {
    /// The status that the program was given, and its name.
    pub code: u32,
    pub name: String,
}

impl Launch {
    /// The first rule of the format that this breaks, if it breaks one.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let has_stack =
            |origin: &Origin| !matches!(origin, Origin::Call { stack, .. } if *stack >= self.stacks.len());
        let is_sound = |allocation: &Allocation| {
            allocation.address.checked_add(allocation.size).is_some_and(|end| end < u64::MAX)
                && allocation.unwritten.iter().all(|&(start, end)| start <= end && end <= allocation.size)
                && has_stack(&allocation.origin)
                && !matches!(&allocation.state, State::Freed(by) if !has_stack(by))
        };
        if self.launched_at >= self.stacks.len() {
            Some("its launch has no call chain")
        } else if self.device.multiprocessors.max(self.registers.unwrap_or(0)) > MOST_UNITS {
            Some("it describes a device that cannot exist")
        } else if !self.allocations.iter().all(is_sound) {
            Some("one of its allocations is not valid")
        } else {
            None
        }
    }
}
