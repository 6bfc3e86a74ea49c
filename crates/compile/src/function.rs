//! Lowers one kernel or function, with the callees that have to be part of it.

use std::collections::HashSet;

use ptx::link::{FunctionId, Symbol};
use ptx::source::{self, Place};
use ptx::syntax::{self, Body, LocId, Name, ScalarType, Statement};

use crate::instruction::{Instruction, Reject};
use crate::ir::{BOOL, Code, Label, Slot, Space, Type, U32, Value, list};
use crate::meeting::{Flow, Poll, Scheduler};
use crate::scope::{Binding, Scope};
use crate::unit::Unit;
use crate::{passing, payloads};

/// Beyond these, a callee stays a call: the depth of inlining, and the bytes of IR.
const DEEPEST_INLINING: usize = 48;
const LONGEST_INLINING: usize = 32 << 20;
const THREADS_PER_BLOCK: u64 = 1024;

pub struct Function<'c> {
    pub unit: &'c Unit<'c>,
    pub code: &'c Code,
    /// The function that the IR defines.
    pub id: FunctionId,
    /// The one whose statements are being lowered, which may be inlined.
    pub frame: Frame<'c>,
    callers: Vec<Frame<'c>>,
    pub flow: Flow,
    pub scheduler: Option<Scheduler<'c>>,
    /// Where a thread goes to end.
    pub exit: Label,
    carry: Option<Slot<'c>>,
}

pub struct Frame<'c> {
    pub id: FunctionId,
    pub scopes: Vec<Scope<'c>>,
    /// Where `ret` goes.
    pub end: Label,
    pub observed: HashSet<&'c Name>,
    /// The location of the call that was inlined.
    call: Option<usize>,
    /// The `.loc` for which the location was last worked out, unless a label has come since.
    located: Option<LocId>,
}

impl<'c> Frame<'c> {
    fn new(id: FunctionId, code: &Code) -> Self {
        let (scopes, observed) = (vec![Scope::default()], HashSet::new());
        Self { id, scopes, end: code.label(), observed, call: code.location.get(), located: None }
    }
}

/// A kernel is lowered a second time, with a scheduler, if the first shows that lockstep might not do.
pub fn define(unit: &Unit<'_>, id: FunctionId) -> String {
    let code = Code::default();
    let mut function = Function::new(unit, &code, id);
    if !unit.linked.function(id).is_kernel {
        return function.define_function();
    }
    let text = function.define_kernel(None);
    match function.flow.needs_scheduler(&code) {
        Some(spins) => Function::new(unit, &Code::default(), id).define_kernel(Some(spins)),
        None => text,
    }
}

impl<'c> Function<'c> {
    fn new(unit: &'c Unit<'c>, code: &'c Code, id: FunctionId) -> Self {
        let (frame, callers, flow) = (Frame::new(id, code), Vec::new(), Flow::default());
        let function =
            Self { unit, code, id, frame, callers, flow, scheduler: None, exit: code.label(), carry: None };
        function.locate_start();
        function
    }

    pub fn syntax(&self) -> &'c syntax::Function {
        self.unit.linked.function(self.frame.id)
    }

    pub fn report(&self, line: u32, why: Reject) {
        self.unit.report(self.unit.linked.module_of(self.frame.id), line, why);
    }

    /// The flag of extended-precision arithmetic.
    pub fn carry(&mut self) -> Slot<'c> {
        *self.carry.get_or_insert_with(|| self.code.slot("carry", BOOL))
    }

    /// Every parameter is passed by reference to the arguments, which keeps each at the offset that it has in PTX.
    fn define_kernel(&mut self, spins: Option<HashSet<Poll>>) -> String {
        let (kernel, code, mut parameters) = (self.syntax(), self.code, Vec::new());
        for variable in &kernel.signature.parameters {
            let pointer = code.fresh(Type::Pointer(Space::Constant), &variable.name);
            // On a pointer, `.align` describes what it points to.
            let alignment = if variable.pointer { variable.element_size() } else { variable.alignment() };
            parameters.push(format!(
                "{} byref([{} x i8]) align {alignment} {}",
                pointer.ty,
                variable.size(),
                pointer.bare()
            ));
            self.bind(&variable.name, Binding::Memory { pointer, variable });
            if variable.ty == ScalarType::Opaque || variable.size() == 0 {
                self.report(
                    variable.line,
                    Reject::unsupported("a parameter that is a reference or has no size"),
                );
            }
        }
        let directives = &kernel.directives;
        if directives.explicit_cluster || directives.required_cluster.is_some() {
            self.report(kernel.line, Reject::unsupported("a kernel that runs in clusters"));
        }
        self.scheduler = spins.map(|spins| Scheduler::begin(code, spins));
        self.statements();
        code.begin(self.exit);
        self.locate_start();
        self.scheduler.take().into_iter().for_each(Scheduler::finish);
        code.terminate("ret void", &[]);

        let threads =
            directives.required_threads.or(directives.max_threads).map_or(THREADS_PER_BLOCK, |extents| {
                extents
                    .iter()
                    .fold(1u64, |all, &extent| all.saturating_mul(extent.into()))
                    .clamp(1, THREADS_PER_BLOCK)
            });
        let required = directives.required_threads.map(|extents| {
            format!(" !reqd_work_group_size !{{{}}}", list(extents.map(|extent| format!("i32 {extent}"))))
        });
        let (least, required) = required.map_or((1, String::new()), |required| (threads, required));
        let attributes = format!("#0 \"amdgpu-flat-work-group-size\"=\"{least},{threads}\"{required}");
        self.text("protected amdgpu_kernel void", &list(parameters), &attributes)
    }

    fn define_function(&mut self) -> String {
        let (function, code) = (self.syntax(), self.code);
        let formals = function.signature.parameters.iter();
        let parameters: Vec<Value<'c>> = formals
            .flat_map(|formal| passing::pieces(formal).into_iter().map(|ty| code.fresh(ty, &formal.name)))
            .collect();
        let returned = passing::returned(self.unit, &function.signature);
        let results = self.body(&parameters);
        let has_exited = self.unit.functions_exit.then(|| code.integer(BOOL, 0));
        passing::give_back(code, &returned, results.into_iter().chain(has_exited));
        code.begin(self.exit);
        passing::give_back(
            code,
            &returned,
            returned.iter().map(|&ty| code.integer(ty, u8::from(ty == BOOL))),
        );
        let linkage = if self.unit.has_kernels() { "internal" } else { "protected" };
        self.text(&format!("{linkage} {}", passing::structure(&returned)), &list(parameters), "#0")
    }

    fn text(&self, kind: &str, parameters: &str, attributes: &str) -> String {
        let subprogram = self.unit.lines.as_ref().map(|lines| {
            format!(" !dbg !{}", lines.borrow_mut().subprogram(self.unit.symbol_of(self.id), &self.start()))
        });
        let (symbol, subprogram) =
            (self.unit.refer(Symbol::Function(self.id)), subprogram.unwrap_or_default());
        format!(
            "\ndefine {kind} {symbol}({parameters}) {attributes}{subprogram} {{\n{}}}\n",
            self.code.text()
        )
    }

    /// A kernel takes in the callees in which lanes may wait, since only it can schedule them.
    pub fn should_inline(&self, callee: FunctionId) -> bool {
        self.unit.linked.function(self.id).is_kernel
            && self.unit.waiting.contains(&callee)
            && self.callers.iter().chain([&self.frame]).all(|frame| frame.id != callee)
            && self.callers.len() < DEEPEST_INLINING
            && self.code.length() < LONGEST_INLINING
    }

    /// Lowers a callee in place of its call, from the pieces of its arguments to those of its results.
    pub fn inline(&mut self, callee: FunctionId, arguments: &[Value<'c>]) -> Vec<Value<'c>> {
        self.unit.note_inlined(callee);
        self.callers.push(std::mem::replace(&mut self.frame, Frame::new(callee, self.code)));
        let results = self.body(arguments);
        self.code.location.set(self.frame.call);
        self.frame = self.callers.pop().expect("the caller was pushed above");
        results
    }

    fn body(&mut self, mut arguments: &[Value<'c>]) -> Vec<Value<'c>> {
        let signature = &self.syntax().signature;
        let mut results = Vec::new();
        for (index, formal) in signature.parameters.iter().chain(&signature.returns).enumerate() {
            if let Some(address) = formal.is_variadic().then(|| arguments.split_off_first()).flatten() {
                // It is kept in a slot, since no value outlives a meeting.
                let slot = self.code.slot(&formal.name, U32);
                slot.set(*address);
                self.bind(&formal.name, Binding::Variadic(slot));
                continue;
            }
            let binding = self.storage(&formal.name, formal);
            self.bind(&formal.name, binding);
            if formal.is_variadic() || matches!(binding, Binding::Unusable(_)) {
                self.report(formal.line, Reject::unsupported("a parameter of this size"));
            }
            if index >= signature.parameters.len() {
                results.push((binding, formal));
            } else if let Some(own) = arguments.split_off(..passing::pieces(formal).len()) {
                passing::receive(binding, own);
                self.flow.pass_into(binding);
            }
        }
        self.statements();
        self.flow.pass_out_of(results.iter().map(|&(binding, _)| binding));
        results.into_iter().flat_map(|(binding, formal)| passing::send(self.code, binding, formal)).collect()
    }

    fn statements(&mut self) {
        match self.unit.linked.body(self.frame.id) {
            Ok(body) => self.lower_body(body),
            Err(error) => self.report(error.line, Reject::invalid(error.message)),
        }
        self.code.begin(self.frame.end);
    }

    fn lower_body(&mut self, body: &'c Body) {
        self.frame.observed = payloads::observed_registers(&self.syntax().signature, body);
        self.open_scope(&body.statements);
        let mut begun = HashSet::new();
        for (index, statement) in body.statements.iter().enumerate() {
            match statement {
                Statement::OpenScope => self.open_scope(&body.statements[index + 1..]),
                Statement::CloseScope => _ = self.frame.scopes.pop(),
                Statement::Declaration(variable) => self.declare(variable, index),
                Statement::Label { name, .. } => {
                    self.frame.located = None;
                    if let Some(Binding::Label(label)) = self.lookup(name)
                        && begun.insert(label)
                    {
                        self.code.begin(label);
                    }
                }
                Statement::Instruction(instruction) => {
                    self.locate(instruction, body);
                    if let Err(why) = Instruction::lower(self, instruction) {
                        self.report(instruction.line, why);
                    }
                }
                _ => {}
            }
        }
    }

    /// The function's first line of source, or else its line of PTX.
    fn start(&self) -> Place {
        let linked = self.unit.linked;
        let module = linked.module_of(self.frame.id);
        let locs = linked.body(self.frame.id).into_iter().flat_map(|body| &body.locs);
        let mut places =
            locs.filter(|loc| loc.inlined.is_none() && loc.position.line != 0).filter_map(|loc| {
                let file = linked.module(module).files.get(&loc.position.file)?.clone();
                Some(Place { file, line: loc.position.line, column: loc.position.column })
            });
        places.next().unwrap_or_else(|| self.in_ptx(self.syntax().line))
    }

    fn in_ptx(&self, line: u32) -> Place {
        Place { file: self.unit.file(self.unit.linked.module_of(self.frame.id)).into(), line, column: 0 }
    }

    fn locate_start(&self) {
        self.set_location(&self.start(), Vec::new());
    }

    fn locate(&mut self, instruction: &syntax::Instruction, body: &Body) {
        if self.unit.lines.is_none() || (instruction.loc.is_some() && self.frame.located == instruction.loc) {
            return;
        } else if body.locs.is_empty() {
            return self.set_location(&self.in_ptx(instruction.line), Vec::new());
        }
        self.frame.located = instruction.loc;
        let mut frames =
            source::origin(self.unit.linked, self.frame.id, instruction.line, instruction.loc).frames;
        let outermost = frames.pop().and_then(|frame| frame.place).unwrap_or_else(|| self.start());
        self.set_location(&outermost, frames);
    }

    /// `inlined` are the calls that the PTX's own compiler inlined there, innermost first.
    fn set_location(&self, place: &Place, inlined: Vec<source::Frame>) {
        let Some(lines) = &self.unit.lines else { return };
        let mut lines = lines.borrow_mut();
        let mut location = lines.location(self.unit.symbol_of(self.frame.id), place, self.frame.call);
        for frame in inlined.into_iter().rev() {
            location =
                frame.place.map_or(location, |place| lines.location(&frame.function, &place, Some(location)));
        }
        self.code.location.set(Some(location));
    }
}
