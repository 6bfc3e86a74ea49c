//! What names mean inside a function.

use std::collections::HashMap;

use ptx::link::{FunctionId, Symbol};
use ptx::syntax::{Linkage, Name, ScalarType, Signature, StateSpace, Statement, Variable};

use crate::function::Function;
use crate::instruction::Reject;
use crate::ir::{BOOL, Label, Slot, Space, Type, Value};
use crate::variable;

/// The most scratch memory that a thread of any target has.
const LARGEST_LOCAL: u64 = 128 << 10;

#[derive(Clone, Copy)]
pub enum Binding<'c> {
    /// A vector's elements share one slot.
    Register {
        slot: Slot<'c>,
        count: u32,
    },
    Memory {
        pointer: Value<'c>,
        variable: &'c Variable,
    },
    /// The further arguments of a variadic function, by their address in local memory.
    Variadic(Slot<'c>),
    /// `None` if no module defines it.
    Function(Option<FunctionId>),
    Label(Label),
    Targets(&'c [Name]),
    Prototype(&'c Signature),
    /// Its declaration has been reported, or is this.
    Unusable(&'static str),
}

#[derive(Default)]
pub struct Scope<'c> {
    names: HashMap<Name, Binding<'c>>,
    /// Declarations such as `%r<100>`, by prefix. Their registers are made as they are used.
    ranges: HashMap<&'c str, &'c Variable>,
}

impl<'c> Function<'c> {
    /// Opens the scope whose statements start these, with its labels, which may be used before they are reached.
    pub fn open_scope(&mut self, statements: &'c [Statement]) {
        let (mut scope, mut depth) = (Scope::default(), 0usize);
        for statement in statements {
            let (name, binding) = match statement {
                Statement::CloseScope if depth == 0 => break,
                Statement::OpenScope | Statement::CloseScope => {
                    depth = if *statement == Statement::OpenScope { depth + 1 } else { depth - 1 };
                    continue;
                }
                _ if depth > 0 => continue,
                Statement::Label { name, line } if scope.names.contains_key(name) => {
                    self.report(*line, Reject::invalid(format!("`{name}` is defined twice")));
                    continue;
                }
                Statement::Label { name, .. } => (name, Binding::Label(self.code.label())),
                Statement::CallPrototype { name, signature } => (name, Binding::Prototype(signature)),
                Statement::CallTargets { name, targets } | Statement::BranchTargets { name, targets } => {
                    (name, Binding::Targets(targets))
                }
                _ => continue,
            };
            scope.names.insert(name.clone(), binding);
        }
        self.frame.scopes.push(scope);
    }

    pub fn bind(&mut self, name: &Name, binding: Binding<'c>) {
        self.frame.scopes.last_mut().map(|scope| scope.names.insert(name.clone(), binding));
    }

    /// Declares the variable at this index of the body's statements.
    pub fn declare(&mut self, variable: &'c Variable, statement: usize) {
        let binding = match (variable.space, self.unit.linked.body_variable(self.frame.id, statement)) {
            (StateSpace::Reg, _) if variable.range.is_some() => {
                self.frame.scopes.last_mut().map(|scope| scope.ranges.insert(&variable.name, variable));
                return;
            }
            (StateSpace::Shared, _) if !variable.is_dynamic_shared() => {
                let symbol = self.unit.own_shared(self.frame.id, statement, variable);
                Binding::Memory { pointer: self.code.named(Type::Pointer(Space::Shared), symbol), variable }
            }
            (StateSpace::Shared, _) => self.dynamic_shared(variable),
            (_, Some(id)) => self.symbol(Symbol::Variable(id)),
            _ => self.storage(&variable.name, variable),
        };
        self.bind(&variable.name, binding);
    }

    /// A register, or a variable on the stack.
    pub fn storage(&self, name: &str, variable: &'c Variable) -> Binding<'c> {
        let bits = 8 * variable.element_size() as u32;
        match variable.space {
            StateSpace::Reg if !variable.dimensions.is_empty() => Binding::Unusable("an array of registers"),
            StateSpace::Reg => {
                let ty = if variable.ty == ScalarType::Pred { BOOL } else { Type::Unsigned(bits) };
                let count = if ty == BOOL { 1 } else { variable.vector.into() };
                Binding::Register { slot: self.code.slot(name, ty), count }
            }
            StateSpace::Tex => Binding::Unusable("a texture reference"),
            _ if variable.size() > LARGEST_LOCAL => Binding::Unusable("more local memory than a thread has"),
            _ => {
                // Parameters are passed in whole words.
                let ty = format!("[{} x i8]", variable.size().next_multiple_of(4));
                Binding::Memory {
                    pointer: self.code.allocate(name, ty, variable.alignment().max(4)),
                    variable,
                }
            }
        }
    }

    pub fn lookup(&mut self, name: &Name) -> Option<Binding<'c>> {
        let numbered = Variable::split_numbered(name);
        for depth in (0..self.frame.scopes.len()).rev() {
            let scope = &self.frame.scopes[depth];
            if let Some(&binding) = scope.names.get(name) {
                return Some(binding);
            } else if let Some((prefix, number)) = numbered
                && let Some(&variable) = scope.ranges.get(prefix)
                && Some(number) < variable.range
            {
                let binding = self.storage(name, variable);
                self.frame.scopes[depth].names.insert(name.clone(), binding);
                return Some(binding);
            }
        }
        let linked = self.unit.linked;
        let module = linked.module_of(self.frame.id);
        let is_declared = |variable: &Variable| variable.name == *name && variable.linkage == Linkage::Extern;
        Some(match linked.resolve(module, name)? {
            Symbol::Undefined if linked.module(module).variables.iter().any(is_declared) => {
                Binding::Unusable("a variable that the module does not define")
            }
            symbol => self.symbol(symbol),
        })
    }

    fn symbol(&self, symbol: Symbol) -> Binding<'c> {
        let id = match symbol {
            Symbol::Function(id) => return Binding::Function(Some(id)),
            Symbol::Undefined => return Binding::Function(None),
            Symbol::Variable(id) => id,
        };
        let variable = self.unit.linked.variable(id);
        match variable::space(variable) {
            _ if variable.is_dynamic_shared() => self.dynamic_shared(variable),
            Ok(space) => Binding::Memory {
                pointer: self.code.named(Type::Pointer(space), self.unit.refer(symbol)),
                variable,
            },
            Err(what) => Binding::Unusable(what),
        }
    }

    fn dynamic_shared(&self, variable: &'c Variable) -> Binding<'c> {
        let symbol = self.unit.dynamic_shared(variable.alignment());
        Binding::Memory { pointer: self.code.named(Type::Pointer(Space::Shared), symbol), variable }
    }
}
