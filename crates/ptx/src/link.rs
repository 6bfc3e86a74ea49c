//! Joins modules into one program, and says what each module-scope name stands for.

mod support;

use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::source::DebugInfo;
use crate::syntax::{Body, Function, Linkage, Module, Name, StateSpace, Statement, SyntaxError, Variable};

/// A module's place in the list that was linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleId(pub u32);

/// A function or kernel that has a body. Ids count up from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

/// A variable that exists once per program. Ids count up from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Function(FunctionId),
    Variable(VariableId),
    /// Declared, but defined by no module. Some such functions are built in, such as `vprintf`;
    /// anything else is an error only if it is reached.
    Undefined,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error(
        "`{name}` is defined in more than one of the linked modules; link each module once, or make one definition static"
    )]
    Duplicate { name: Name },
    #[error("`{name}` is a function in one of the linked modules and a variable in another")]
    KindMismatch { name: Name },
    #[error("PTX line {line}: `.alias` names `{target}`, which its module does not define as a function")]
    BadAlias { target: Name, line: u32 },
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
}

/// Where a variable is declared.
#[derive(Clone, Copy, Debug)]
enum Site {
    Module { index: usize },
    Body { function: FunctionId, statement: usize },
}

/// A definition that other modules can see.
#[derive(Clone, Copy)]
struct Export {
    symbol: Symbol,
    linkage: Linkage,
    size: u64,
}

/// Modules whose names have been resolved against each other.
#[derive(Debug)]
pub struct Linked {
    modules: Vec<Arc<Module>>,
    /// Each function's module, and its index there.
    functions: Vec<(ModuleId, usize)>,
    kernels: Vec<FunctionId>,
    variables: Vec<(ModuleId, Site)>,
    scopes: Vec<FxHashMap<Name, Symbol>>,
    body_variables: FxHashMap<(FunctionId, usize), VariableId>,
    debug_info: Vec<OnceLock<DebugInfo>>,
}

impl Linked {
    pub fn new(mut modules: Vec<Arc<Module>>) -> Result<Self, LinkError> {
        modules.extend(support::needed_by(&modules)?);
        let mut linked = Self {
            modules: modules.clone(),
            functions: Vec::new(),
            kernels: Vec::new(),
            variables: Vec::new(),
            scopes: Vec::new(),
            body_variables: FxHashMap::default(),
            debug_info: modules.iter().map(|_| OnceLock::new()).collect(),
        };
        let mut exports = FxHashMap::default();
        for module in &modules {
            let scope = linked.define(module)?;
            for (name, linkage, size) in shared_names(module) {
                if scope[name] != Symbol::Undefined && linkage != Linkage::Extern {
                    export(&mut exports, name, Export { symbol: scope[name], linkage, size })?;
                }
            }
            linked.scopes.push(scope);
        }
        for (module, scope) in modules.iter().zip(&mut linked.scopes) {
            for (name, ..) in shared_names(module) {
                if let Some(export) = exports.get(name) {
                    scope.insert(name.clone(), export.symbol);
                }
            }
        }
        linked.kernels = linked.function_ids().filter(|&id| linked.is_chosen_kernel(id)).collect();
        linked.define_body_variables()?;
        Ok(linked)
    }

    /// What a module-scope name means in a module; `None` if the module does not declare it.
    pub fn resolve(&self, module: ModuleId, name: &str) -> Option<Symbol> {
        self.scopes[module.0 as usize].get(name).copied()
    }

    /// What a name means in a variable's initialiser, which also sees the earlier variables of its function.
    pub fn resolve_beside(&self, variable: VariableId, name: &str) -> Option<Symbol> {
        let (module, site) = self.variables[variable.0 as usize];
        let Site::Body { function, statement } = site else { return self.resolve(module, name) };
        let mut earlier = (0..=statement).rev().filter_map(|index| self.body_variable(function, index));
        let local = earlier.find(|&id| self.variable(id).name == name);
        local.map(Symbol::Variable).or_else(|| self.resolve(module, name))
    }

    /// The variable for a `.global` or `.const` declaration at this index of a body's statements.
    pub fn body_variable(&self, function: FunctionId, statement: usize) -> Option<VariableId> {
        self.body_variables.get(&(function, statement)).copied()
    }

    /// The kernel with this mangled name. Among static ones of one name, the first module's.
    pub fn kernel(&self, name: &str) -> Option<FunctionId> {
        self.definitions(name).find_map(|symbol| match symbol {
            Symbol::Function(id) if self.function(id).is_kernel => Some(id),
            _ => None,
        })
    }

    /// The module-scope variable with this mangled name. Among static ones of one name, the first module's.
    pub fn variable_named(&self, name: &str) -> Option<VariableId> {
        self.definitions(name).find_map(|symbol| match symbol {
            Symbol::Variable(id) => Some(id),
            _ => None,
        })
    }

    /// Every kernel, without the weak copies that another module's definition replaces.
    pub fn kernels(&self) -> impl Iterator<Item = FunctionId> + '_ {
        self.kernels.iter().copied()
    }

    fn is_chosen_kernel(&self, id: FunctionId) -> bool {
        let function = self.function(id);
        function.is_kernel && self.resolve(self.module_of(id), &function.name) == Some(Symbol::Function(id))
    }

    /// Whether one of `other`'s modules shares a definition that one of these declares and lacks.
    pub fn needs(&self, other: &Linked) -> bool {
        let is_lacked = |name| self.scopes.iter().any(|scope| scope.get(name) == Some(&Symbol::Undefined));
        other.modules.iter().zip(&other.scopes).any(|(module, scope)| {
            shared_names(module)
                .any(|(name, ..)| scope.get(name) != Some(&Symbol::Undefined) && is_lacked(name))
        })
    }

    pub fn modules(&self) -> &[Arc<Module>] {
        &self.modules
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self.modules[id.0 as usize]
    }

    pub fn function_ids(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (0..self.functions.len() as u32).map(FunctionId)
    }

    pub fn module_of(&self, id: FunctionId) -> ModuleId {
        self.functions[id.0 as usize].0
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        let (module, index) = self.functions[id.0 as usize];
        &self.module(module).functions[index]
    }

    pub fn body(&self, id: FunctionId) -> Result<&Body, SyntaxError> {
        let (module, index) = self.functions[id.0 as usize];
        self.module(module).body(index)
    }

    pub fn variable_ids(&self) -> impl ExactSizeIterator<Item = VariableId> + use<> {
        (0..self.variables.len() as u32).map(VariableId)
    }

    pub fn module_of_variable(&self, id: VariableId) -> ModuleId {
        self.variables[id.0 as usize].0
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        match self.variables[id.0 as usize] {
            (module, Site::Module { index }) => &self.module(module).variables[index],
            (_, Site::Body { function, statement }) => {
                match self.body(function).map(|body| &body.statements[statement]) {
                    Ok(Statement::Declaration(variable)) => variable,
                    _ => unreachable!("this statement was a declaration when the program was linked"),
                }
            }
        }
    }

    /// Whether another module's definition replaces this weak or common one, which then needs no memory.
    pub fn is_replaced(&self, id: VariableId) -> bool {
        let (module, site) = self.variables[id.0 as usize];
        matches!(site, Site::Module { .. })
            && self.resolve(module, &self.variable(id).name) != Some(Symbol::Variable(id))
    }

    /// A module's debug sections, read when a report or a check first needs them.
    pub(crate) fn debug_info(&self, id: ModuleId) -> &DebugInfo {
        self.debug_info[id.0 as usize].get_or_init(|| DebugInfo::read(self.module(id)))
    }

    fn definitions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Symbol> + 'a {
        self.scopes.iter().filter_map(move |scope| scope.get(name).copied())
    }

    /// Gives ids to the next module's definitions, and returns its names as it alone would see them.
    fn define(&mut self, module: &Module) -> Result<FxHashMap<Name, Symbol>, LinkError> {
        let id = ModuleId(self.scopes.len() as u32);
        let mut scope = FxHashMap::default();
        for (index, function) in module.functions.iter().enumerate() {
            let mut symbol = Symbol::Undefined;
            if function.is_defined() {
                symbol = Symbol::Function(FunctionId(self.functions.len() as u32));
                self.functions.push((id, index));
            }
            scope.insert(function.name.clone(), symbol);
        }
        for (index, variable) in module.variables.iter().enumerate() {
            let mut symbol = Symbol::Undefined;
            if variable.linkage != Linkage::Extern || variable.is_dynamic_shared() {
                symbol = Symbol::Variable(self.add_variable(id, Site::Module { index }));
            }
            scope.insert(variable.name.clone(), symbol);
        }
        for alias in &module.aliases {
            let Some(&symbol @ Symbol::Function(_)) = scope.get(&alias.target) else {
                return Err(LinkError::BadAlias { target: alias.target.clone(), line: alias.line });
            };
            scope.insert(alias.name.clone(), symbol);
        }
        Ok(scope)
    }

    fn add_variable(&mut self, module: ModuleId, site: Site) -> VariableId {
        self.variables.push((module, site));
        VariableId(self.variables.len() as u32 - 1)
    }

    fn define_body_variables(&mut self) -> Result<(), SyntaxError> {
        for function in self.function_ids() {
            let (module_id, index) = self.functions[function.0 as usize];
            let module = Arc::clone(&self.modules[module_id.0 as usize]);
            if !may_declare_static_variable(module.body_text(index)) {
                continue;
            }
            for (statement, declaration) in module.body(index)?.statements.iter().enumerate() {
                if let Statement::Declaration(variable) = declaration
                    && matches!(variable.space, StateSpace::Global | StateSpace::Const)
                {
                    let id = self.add_variable(module_id, Site::Body { function, statement });
                    self.body_variables.insert((function, statement), id);
                }
            }
        }
        Ok(())
    }
}

/// The names of a module that take part in linking, with their linkage and size.
fn shared_names(module: &Module) -> impl Iterator<Item = (&Name, Linkage, u64)> {
    let functions = module.functions.iter().map(|function| (&function.name, function.linkage, 0));
    let variables =
        module.variables.iter().map(|variable| (&variable.name, variable.linkage, variable.size()));
    functions.chain(variables).filter(|&(_, linkage, _)| linkage != Linkage::Static)
}

/// A visible definition beats a common one, which beats a weak one. Among common ones the largest
/// wins, and among weak ones the first.
fn export(exports: &mut FxHashMap<Name, Export>, name: &Name, new: Export) -> Result<(), LinkError> {
    let old = match exports.entry(name.clone()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            entry.insert(new);
            return Ok(());
        }
    };
    if std::mem::discriminant(&old.symbol) != std::mem::discriminant(&new.symbol) {
        return Err(LinkError::KindMismatch { name: name.clone() });
    }
    match (old.linkage, new.linkage) {
        (Linkage::Visible, Linkage::Visible) => return Err(LinkError::Duplicate { name: name.clone() }),
        (_, Linkage::Visible) | (Linkage::Weak, Linkage::Common) => *old = new,
        (Linkage::Common, Linkage::Common) if new.size > old.size => *old = new,
        _ => {}
    }
    Ok(())
}

/// Whether `.global` or `.const` starts a statement. This spares parsing nearly every body.
fn may_declare_static_variable(body: &str) -> bool {
    let bytes = body.as_bytes();
    [".global", ".const"]
        .iter()
        .any(|space| memchr::memmem::find_iter(bytes, space).any(|at| !bytes[at - 1].is_ascii_alphanumeric()))
}
