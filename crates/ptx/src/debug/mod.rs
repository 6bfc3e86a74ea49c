//! A program as a debugger sees it.

mod describe;
mod dwarf;
mod patch;

use std::sync::Arc;

use machine::control::Code;
use machine::control::code::{self, ModuleId, Pc};

use crate::link::FunctionId;
use crate::program::Program;
use patch::Lineage;

/// The numbers by which a debugger knows a program and its functions.
pub struct Identity {
    module: ModuleId,
    first_function: u32,
    lineage: std::sync::OnceLock<Lineage>,
}

impl Identity {
    pub fn new(functions: usize) -> Identity {
        let (module, code::FunctionId(first_function)) = ModuleId::reserve(functions);
        Identity { module, first_function, lineage: Default::default() }
    }
}

impl Program {
    pub(crate) fn debug_id(&self, id: FunctionId) -> code::FunctionId {
        code::FunctionId(self.identity().first_function.wrapping_add(id.0))
    }

    fn own_function(&self, id: code::FunctionId) -> Option<FunctionId> {
        let index = id.0.checked_sub(self.identity().first_function)?;
        ((index as usize) < self.linked().function_ids().len()).then_some(FunctionId(index))
    }
}

impl Code for Program {
    fn id(&self) -> ModuleId {
        self.identity().module
    }

    fn describe(&self) -> code::Module {
        describe::module(self)
    }

    fn function(&self, id: code::FunctionId) -> Option<code::Function> {
        Some(describe::function(self, self.own_function(id)?))
    }

    fn kernel(self: Arc<Self>, symbol: &str) -> Option<Arc<dyn machine::Kernel>> {
        Program::kernel(&self, symbol, None)
    }

    fn with_instruction(&self, pc: Pc, text: &str) -> Result<Arc<dyn Code>, String> {
        let function = self.own_function(pc.function()).ok_or("No function contains that address.")?;
        Ok(patch::instruction(self, function, pc.index(), text)?)
    }

    fn with_module(&self, symbol: &str, file: &[u8]) -> Result<Arc<dyn Code>, String> {
        Ok(patch::kernel(self, symbol, String::from_utf8_lossy(file).trim_start_matches('\u{feff}'))?)
    }
}
