//! What an instruction set gives a debugger.

use std::any::Any;
use std::hash::Hasher;
use std::sync::Arc;

use super::code::{Function, FunctionId, Module, ModuleId, Pc};
use super::state::{Path, WarpState};
use crate::{Kernel, Warp};

/// A loaded module. An error is a sentence that names the guilty line.
pub trait Code: Any + Send + Sync {
    fn id(&self) -> ModuleId;
    fn describe(&self) -> Module;
    /// `None` for a function of another module.
    fn function(&self, id: FunctionId) -> Option<Function>;
    fn kernel(self: Arc<Self>, symbol: &str) -> Option<Arc<dyn Kernel>>;
    /// This module with other text in place of one instruction, and the same variables.
    fn with_instruction(&self, pc: Pc, text: &str) -> Result<Arc<dyn Code>, String>;
    /// The module in a file, which has a valid kernel with this symbol. It shares the variables that both have.
    fn with_module(&self, symbol: &str, file: &[u8]) -> Result<Arc<dyn Code>, String>;
}

/// The calls that the lanes of one path have made. `depth` counts out from the innermost. Addresses are generic.
pub trait Calls {
    /// The call's instruction, and its `local_base`.
    fn frame(&self, depth: u32) -> Option<(Pc, u64)>;
    /// How many calls there are, the kernel included.
    fn count(&self) -> u32;
    /// One of [`Function::registers`], unless the lane has not written it.
    fn register(&self, lane: usize, depth: u32, register: u32) -> Option<u64>;
    /// Says whether all of the bytes are in the lane's local memory.
    fn read_local(&self, lane: usize, address: u64, into: &mut [u8]) -> bool;
    /// What the innermost call has put in its results, or the registers in which a calling convention puts them.
    fn results(&self, lane: usize) -> Vec<u8>;
}

/// A warp that is not running, of a kernel that has [code](Kernel::code).
pub trait Suspended {
    fn duplicate(&self) -> Box<dyn Warp>;
    /// Roughly the bytes that a duplicate takes.
    fn footprint(&self) -> usize;
    /// Hashes where its lanes are and all that they hold.
    fn digest(&self, hasher: &mut dyn Hasher);
    /// The lanes that run next come first.
    fn paths(&self) -> Vec<Path>;
    fn state(&self) -> WarpState;
    /// `None` if the lane has exited.
    fn calls(&self, lane: usize) -> Option<Box<dyn Calls + '_>>;
    /// Each says whether the lane has such a place.
    fn set_register(&mut self, lane: usize, depth: u32, register: u32, value: u64) -> bool;
    fn write_local(&mut self, lane: usize, address: u64, bytes: &[u8]) -> bool;
    /// The same warp in a kernel that was made [with another instruction](Code::with_instruction), or why not.
    fn moved_to(&self, kernel: &dyn Kernel) -> Result<Box<dyn Warp>, String>;
}
