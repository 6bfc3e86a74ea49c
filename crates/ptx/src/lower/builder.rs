//! Walks a function's statements, and gathers the steps that its instructions decode to.

use machine::fault::{Cause, Space};
use rustc_hash::FxHashMap;

use super::debugging::{Debugging, Rejection};
use super::depot::Relocations;
use super::routines::mark_float;
use super::scope::{Binding, Scope, Stack, Storage};
use super::step::{Block, Register, Step};
use super::{Decoded, Instruction, Reject, Value, Width};
use crate::code::{Action, Needs, Source, Span};
use crate::floats::FloatEffect;
use crate::link::FunctionId;
use crate::program::Program;
use crate::spaces::{self, DescribedAddresses, SharedAddresses};
use crate::syntax::{self, Name, Operand, StateSpace, Statement, Variable};

pub struct Builder<'p> {
    pub program: &'p Program,
    pub id: FunctionId,
    pub is_kernel: bool,
    pub statements: &'p [Statement],
    pub scopes: Vec<Scope<'p>>,
    pub stack: Stack,
    pub relocations: Relocations<'p>,
    pub own_shared: SharedAddresses,
    /// Tried first, if the function makes matrix descriptors.
    pub described_shared: Option<DescribedAddresses>,
    /// The width of each register.
    pub widths: Vec<Width>,
    pub carry: Value,
    pub blocks: Vec<Block>,
    current: u32,
    begun: u32,
    /// The instruction being decoded.
    pub source: Source,
    pub statement: Option<u32>,
    pub needs: Needs,
    pub debugging: Debugging,
    pub parameters: Vec<Span>,
    pub results: Vec<Span>,
    /// Parameters and results that are declared as registers, each with the stack storage that passes it.
    pub register_parameters: Vec<(Variable, Storage)>,
    pub register_results: Vec<(Variable, Storage)>,
}

impl<'p> Builder<'p> {
    pub fn new(program: &'p Program, id: FunctionId) -> Builder<'p> {
        let function = program.linked().function(id);
        let mut builder = Builder {
            program,
            id,
            is_kernel: function.is_kernel,
            statements: &[],
            scopes: vec![Scope::default(), Scope::default()],
            stack: Stack::default(),
            relocations: Relocations::default(),
            own_shared: SharedAddresses::for_kernel(),
            described_shared: None,
            widths: vec![Width::Narrow],
            carry: Value::Register(Register(0), Width::Narrow),
            blocks: vec![Block::default()],
            current: 0,
            begun: 0,
            source: Source { line: function.line, loc: None },
            statement: None,
            needs: Needs::default(),
            debugging: Debugging::default(),
            parameters: Vec::new(),
            results: Vec::new(),
            register_parameters: Vec::new(),
            register_results: Vec::new(),
        };
        if function.is_kernel {
            builder.bind_kernel_parameters(&function.signature.parameters);
        } else {
            (builder.results, builder.register_results) = builder.bind_formals(&function.signature.returns);
            (builder.parameters, builder.register_parameters) =
                builder.bind_formals(&function.signature.parameters);
        }
        builder
    }

    fn bind_kernel_parameters(&mut self, parameters: &[Variable]) {
        for (parameter, segment) in parameters.iter().zip(spaces::parameter_layout(parameters).segments()) {
            let (address, offset, size) = (segment.address, segment.offset, segment.size);
            let element_size = parameter.element_size() as u32;
            self.bind(
                &parameter.name,
                Binding::Variable(Storage { space: Space::Parameter, address, offset, size, element_size }),
            );
        }
    }

    fn bind_formals(&mut self, formals: &'p [Variable]) -> (Vec<Span>, Vec<(Variable, Storage)>) {
        let (mut spans, mut registers) = (Vec::new(), Vec::new());
        for formal in formals {
            let formal = &as_received(formal);
            let mut binding = self.on_stack(formal);
            if let Binding::Variable(storage) = binding {
                spans.push(storage.span());
                if formal.space == StateSpace::Reg {
                    registers.push((formal.clone(), storage));
                    binding = self.registers(&formal.name, formal);
                }
            }
            self.bind(&formal.name, binding);
        }
        (spans, registers)
    }

    /// Builds nothing but a report that the function cannot run.
    pub fn refuse(&mut self, what: &str) {
        self.source.line = self.program.linked().function(self.id).line;
        self.stop(Cause::Unsupported(what.into()));
    }

    pub fn build(&mut self) {
        match self.program.linked().body(self.id) {
            Ok(body) => self.statements = &body.statements,
            Err(error) => {
                self.source.line = error.line;
                return self.stop(Cause::Malformed(error.message));
            }
        }
        let describes =
            |statement: &Statement| matches!(statement, Statement::Instruction(it) if it.opcode == "wgmma");
        self.described_shared = self.statements.iter().any(describes).then(DescribedAddresses::new);
        let mut labels = labels_by_scope(self.statements);
        self.bind_labels(labels.remove(&None).unwrap_or_default());
        self.decode(&IMPLIED, crate::exec::call::receive_parameters);
        for (index, statement) in self.statements.iter().enumerate() {
            self.begin_statement(index, statement);
            match statement {
                Statement::Instruction(instruction) => match self.relocations.remove(&index) {
                    Some((pointer, base)) => self.relocated(instruction, pointer, base),
                    None => self.instruction(instruction),
                },
                Statement::Declaration(variable) => self.declare(variable, index),
                Statement::Label { name, .. } => {
                    if let Some(Binding::Label(block)) = self.lookup(name) {
                        self.label(name, block);
                    }
                }
                Statement::OpenScope => {
                    let mut scope = Scope::default();
                    scope.stack_mark = self.stack.top;
                    self.scopes.push(scope);
                    self.bind_labels(labels.remove(&Some(index)).unwrap_or_default());
                }
                Statement::CloseScope => {
                    let mark = self.scopes.pop().map_or(0, |scope| scope.stack_mark);
                    self.stack.top = mark.max(self.stack.floor);
                }
                Statement::BranchTargets { name, .. } => self.bind(name, Binding::BranchTargets(index)),
                Statement::CallPrototype { name, .. } => self.bind(name, Binding::Prototype(index)),
                Statement::CallTargets { .. } | Statement::Pragma(_) => {}
            }
        }
        self.statement = None;
        self.decode(&IMPLIED, crate::exec::call::ret);
    }

    fn bind_labels(&mut self, names: Vec<&Name>) {
        for name in names {
            let block = self.new_block();
            self.bind(name, Binding::Label(block));
        }
    }

    fn label(&mut self, name: &Name, block: u32) {
        if self.blocks[block as usize].rank == 0 {
            self.continue_in(block);
        } else {
            self.stop(Cause::Malformed(format!("the label `{name}` is defined twice")));
        }
    }

    pub fn instruction(&mut self, instruction: &'p syntax::Instruction) {
        self.source = Source { line: instruction.line, loc: instruction.loc };
        let decoder = crate::exec::decoder(&instruction.opcode).unwrap_or(|_| Err(Reject::Unsupported));
        let Some(guard) = &instruction.guard else { return self.decode(instruction, decoder) };
        let predicate = Operand::Name(guard.predicate.clone());
        let predicate = match Instruction::new(self, instruction).read_operand::<bool>(&predicate) {
            Ok(predicate) => predicate,
            Err(reject) => return self.reject(instruction, reject),
        };
        // A guard is a branch around its instruction. Layout turns a branch around a jump into one branch.
        let (guarded, after) = (self.new_block(), self.new_block());
        self.push(Step::control(
            Action::Branch { when: guard.negated, target: after },
            &[predicate],
            self.source,
        ));
        self.continue_in(guarded);
        self.decode(instruction, decoder);
        self.continue_in(after);
    }

    fn decode(&mut self, syntax: &'p syntax::Instruction, decoder: fn(&mut Instruction<'_, '_>) -> Decoded) {
        let (block, steps) = (self.current, self.blocks[self.current as usize].steps.len());
        let mut instruction = Instruction::new(self, syntax);
        if let Err(reject) = decoder(&mut instruction).and_then(|()| instruction.finish()) {
            self.current = block;
            self.blocks[block as usize].steps.truncate(steps);
            self.reject(syntax, reject);
        } else if let Some(effect) = self.program.options().nan.then(|| FloatEffect::of(syntax)).flatten() {
            mark_float(&mut self.blocks[block as usize].steps[steps..], effect);
        }
    }

    fn reject(&mut self, instruction: &syntax::Instruction, reject: Reject) {
        let mnemonic = instruction.mnemonic();
        self.stop(match reject {
            Reject::Unsupported => Cause::Unsupported(format!("the PTX instruction `{mnemonic}`")),
            Reject::Needs(what) => Cause::Unsupported(what),
            Reject::Invalid(why) => Cause::Malformed(format!("`{mnemonic}` is not valid: {why}")),
        });
    }

    fn stop(&mut self, cause: Cause) {
        if self.program.options().debugged {
            let reason = match &cause {
                Cause::Unsupported(what) => format!("Warpglass cannot run {what}"),
                Cause::Malformed(why) => why.clone(),
                other => format!("{other:?}"),
            };
            self.debugging.rejections.push(Rejection {
                line: self.source.line,
                statement: self.statement,
                reason,
            });
        }
        self.needs.stops.push((cause.clone(), self.source));
        let stop = Action::Closure(Box::new(move |exec, op| exec.stop(op, exec.mask, cause.clone())));
        self.push(Step::control(stop, &[], self.source));
        self.push(Step::control(Action::Exit, &[], self.source));
    }

    pub fn register(&mut self, width: Width) -> Value {
        self.widths.push(width);
        Value::Register(Register(self.widths.len() as u32 - 1), width)
    }

    pub fn push(&mut self, mut step: Step) {
        step.counted.statement = self.statement;
        if self.is_block_ended() {
            // Unreachable code, which layout drops.
            self.current = self.new_block();
        }
        self.blocks[self.current as usize].steps.push(step);
    }

    pub fn last_step(&mut self) -> Option<&mut Step> {
        self.blocks[self.current as usize].steps.last_mut()
    }

    fn is_block_ended(&self) -> bool {
        self.blocks[self.current as usize].steps.last().is_some_and(|step| step.action.ends_block())
    }

    fn new_block(&mut self) -> u32 {
        self.blocks.push(Block::default());
        self.blocks.len() as u32 - 1
    }

    fn continue_in(&mut self, block: u32) {
        if !self.is_block_ended() {
            self.push(Step::control(Action::Jump(block), &[], self.source));
        }
        self.begun += 1;
        self.blocks[block as usize].rank = self.begun;
        self.current = block;
    }
}

/// Stands for the code that a function has at its start and end without saying so.
static IMPLIED: syntax::Instruction = syntax::Instruction {
    guard: None,
    opcode: Name::new_static("ret"),
    modifiers: smallvec::SmallVec::new_const(),
    operands: Vec::new(),
    line: 0,
    loc: None,
    span: (0, 0),
};

/// The labels of each scope, by the index of the statement that opens it. A branch may come before its label.
fn labels_by_scope(statements: &[Statement]) -> FxHashMap<Option<usize>, Vec<&Name>> {
    let (mut labels, mut open) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for (index, statement) in statements.iter().enumerate() {
        match statement {
            Statement::OpenScope => open.push(index),
            Statement::CloseScope => _ = open.pop(),
            Statement::Label { name, .. } => labels.entry(open.last().copied()).or_default().push(name),
            _ => {}
        }
    }
    labels
}

/// Variadic arguments stay in the caller's frame, where their size is known, and the callee gets their address.
fn as_received(formal: &Variable) -> Variable {
    if !formal.is_variadic() {
        return formal.clone();
    }
    Variable {
        space: StateSpace::Reg,
        ty: syntax::ScalarType::B64,
        vector: 1,
        dimensions: Vec::new(),
        ..formal.clone()
    }
}
