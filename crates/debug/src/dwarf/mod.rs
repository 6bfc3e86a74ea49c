//! What the modules' debug information says: scopes, variables, types and where values lie.

mod addresses;
pub mod amd;
mod assignments;
mod bindings;
mod entry;
mod flow;
mod index;
pub mod location;
mod lookup;
pub mod names;
mod operands;
mod scope;
mod types;

use std::sync::Arc;

use amd::lds::SharedLayout;
pub use entry::Entry;
use entry::Tree;
use flow::Flow;
pub use lookup::{Found, Lookup};
use report::text::Sources;
use rustc_hash::FxHashMap;
pub use scope::{Scope, local_name};

use crate::target::{Code, FunctionId, Module, ModuleId, Pc, Result};

/// The debug information of the modules that have been looked at. Code never changes, so nothing here goes stale
/// within one run of a program. Another run needs new ones.
#[derive(Default)]
pub struct Symbols {
    programs: FxHashMap<ModuleId, Arc<Program>>,
    flows: FxHashMap<FunctionId, Arc<Flow>>,
    sources: Sources,
    files: FxHashMap<String, Arc<[String]>>,
    /// By kernel, for machine code.
    shared: FxHashMap<FunctionId, Arc<SharedLayout>>,
}

/// A frame's place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spot {
    pub pc: Pc,
    /// How many inlined calls at `pc` lie inside the frame.
    pub inlined: u32,
    /// The one that is running, which decides where shared variables lie.
    pub kernel: FunctionId,
}

impl Spot {
    /// For when no thread is there, so that only names and types matter.
    pub fn unreached(pc: Pc, inlined: u32) -> Spot {
        Spot { pc, inlined, kernel: pc.function() }
    }
}

/// A module, with the entries of each of its files.
pub struct Program {
    pub module: Arc<Module>,
    trees: Vec<Arc<Tree>>,
}

impl Program {
    pub fn function(&self, id: FunctionId) -> Option<Entry> {
        self.trees.iter().find_map(|tree| tree.function(id))
    }

    /// The entries of machine code, which is one file.
    fn linked(&self) -> Option<&Arc<Tree>> {
        self.trees.iter().find(|tree| tree.is_linked())
    }
}

impl Symbols {
    /// Source files are read to find assignments that the compiler has not recorded.
    pub fn with_sources(sources: Sources) -> Symbols {
        Symbols { sources, ..Symbols::default() }
    }

    pub(crate) fn program(&mut self, code: &mut dyn Code, id: ModuleId) -> Result<Arc<Program>> {
        if let Some(program) = self.programs.get(&id) {
            return Ok(program.clone());
        }
        let module = code.module(id)?;
        let trees = (0..module.dwarf.len()).map(|file| Tree::read(&module, file)).collect();
        Ok(self.programs.entry(id).or_insert(Arc::new(Program { module, trees })).clone())
    }

    fn flow(&mut self, code: &mut dyn Code, id: FunctionId) -> Result<Arc<Flow>> {
        if let Some(flow) = self.flows.get(&id) {
            return Ok(flow.clone());
        }
        let flow = Arc::new(Flow::new(code.function(id)?));
        Ok(self.flows.entry(id).or_insert(flow).clone())
    }

    fn source(&mut self, file: &str) -> Arc<[String]> {
        if let Some(lines) = self.files.get(file) {
            return lines.clone();
        }
        let lines = self.sources.read(file).unwrap_or_default().lines().map(str::to_owned).collect();
        self.files.entry(file.to_owned()).or_insert(lines).clone()
    }

    fn shared_layout(&mut self, program: &Program, kernel: FunctionId) -> Option<Arc<SharedLayout>> {
        let tree = program.linked()?;
        if !self.shared.contains_key(&kernel) {
            let layout = SharedLayout::of(&program.module, tree, kernel, &mut |file| self.source(file));
            self.shared.insert(kernel, Arc::new(layout));
        }
        self.shared.get(&kernel).cloned()
    }

    pub(crate) fn scope(&mut self, code: &mut dyn Code, Spot { pc, inlined, kernel }: Spot) -> Result<Scope> {
        let flow = self.flow(code, pc.function())?;
        let mut scope = Scope::new(self.program(code, flow.function.module)?, flow, pc, inlined);
        if scope.function().is_some() {
            scope.source = self.source(&scope.position.file);
            scope.shared = self.shared_layout(&scope.program, kernel);
        }
        Ok(scope)
    }
}
