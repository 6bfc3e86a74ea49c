//! What is debugged: a stopped GPU that can be read and, unless it is a core file, changed and moved.
//!
//! Every address is a generic one, in the unified address space.

mod device;
mod motion;

use std::sync::Arc;

pub use device::{BlockId, Device, Launch, LaunchId, Object, ObjectKind, ThreadId, WarpId};
pub use machine::control::code::{self, Function, FunctionId, Module, ModuleId, Pc};
pub use machine::control::state::{self, BlockState, WarpState};
pub use motion::{
    Breakpoint, Direction, Goal, Motion, Reason, Stop, Traps, WatchHit, WatchKind, Watched, Watchpoint,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error("Cannot access memory at address {0:#x}")]
    Memory(u64),
    #[error("That thread has exited.")]
    Exited,
    #[error("That block has not started.")]
    NotStarted,
    /// A request that this target cannot meet, as sentences that give the cause and the remedy.
    #[error("{0}")]
    Refused(String),
    /// The target has gone, and answers nothing more.
    #[error("The program is no longer running.")]
    Gone,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Loaded code, which never changes: a patch makes a new module.
pub trait Code {
    fn module(&mut self, id: ModuleId) -> Result<Arc<Module>>;
    fn function(&mut self, id: FunctionId) -> Result<Arc<Function>>;
}

pub trait Target: Code {
    fn device(&mut self) -> Result<Device>;

    /// The modules of which a kernel has been launched or patched, oldest first.
    fn modules(&mut self) -> Result<Vec<ModuleId>>;

    /// The launches that have begun and not ended, oldest first.
    fn launches(&mut self) -> Result<Vec<Launch>>;

    /// A launch's resident blocks, in launch order.
    fn blocks(&mut self, launch: LaunchId) -> Result<Vec<BlockState>>;

    /// A warp's calls, registers and local memory.
    fn warp(&mut self, warp: WarpId) -> Result<Arc<WarpState>>;

    /// Every allocation, and the shared variables and kernel parameters that `block` sees.
    fn objects(&mut self, block: Option<BlockId>) -> Result<Vec<Object>>;

    /// Reads all of a range, which must lie in one of [`Target::objects`]. Local memory is in [`Target::warp`].
    fn read(&mut self, block: Option<BlockId>, address: u64, length: usize) -> Result<Vec<u8>>;

    /// Makes a change. In the past, that drops what followed. Gives anything that the user should be told.
    fn change(&mut self, change: Change) -> Result<Vec<String>>;

    /// Runs until something stops it. `is_interrupted` is asked every few milliseconds.
    fn resume(
        &mut self,
        motion: Motion,
        traps: &Traps,
        is_interrupted: &mut dyn FnMut() -> bool,
    ) -> Result<Stop>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Writes memory of any space, as `thread` sees it. Global and constant memory need no thread.
    Memory { thread: Option<ThreadId>, address: u64, bytes: Vec<u8> },
    /// Sets one of [`Function::registers`] in the real call that is `depth` calls out from the innermost.
    Register { thread: ThreadId, depth: u32, register: u32, value: u64 },
    /// Brings other warps and the next blocks as far as `leader` is and no further, as if they had run beside it on a
    /// GPU. With `block`, starts that one and brings only its warps. It passes none of `traps`, and does nothing in
    /// the past or after a fault.
    CatchUp { leader: ThreadId, block: Option<u64>, traps: Traps },
    /// Replaces an instruction with any number of others, in running launches and later ones. The result is a new
    /// module, in which every [`Pc`] is new.
    Instruction { pc: Pc, text: String },
    /// Has later launches of a module's kernel use the kernel of that symbol in this file, with the same variables.
    Kernel { module: ModuleId, symbol: String, file: Vec<u8> },
    /// Undoes all that a launch has done, and leaves it at its first instruction with the newest code.
    Rerun(LaunchId),
}

/// One thread as an expression sees it. A breakpoint's condition is given one for each lane, without any copying.
pub trait ThreadView {
    fn device(&self) -> &Device;
    /// Its launch's grid and block, and its own place in each.
    fn geometry(&self) -> Geometry;
    /// The instruction and `local_base` of the real call that is `depth` calls out from the innermost.
    fn frame(&self, depth: u32) -> Option<(Pc, u64)>;
    /// One of that call's [`Function::registers`], unless it has not been written. It is the thread's own, or that of
    /// another lane of its warp.
    fn register(&self, lane: Option<u32>, depth: u32, register: u32) -> Option<u64>;
    /// Reads memory of any space.
    fn read(&mut self, address: u64, into: &mut [u8]) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub grid: machine::Dim3,
    pub block: machine::Dim3,
    pub block_position: machine::Dim3,
    pub thread_position: machine::Dim3,
    /// The thread's warp in its block, and its lane.
    pub warp: u32,
    pub lane: u32,
}
