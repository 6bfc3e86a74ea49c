//! One program on its way to one module of IR: its symbols, what is left to lower, and what stands in the way.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Write;

use ptx::link::{FunctionId, Linked, ModuleId, Symbol, VariableId};
use ptx::syntax::{Operand, StateSpace, Variable};
use report::protocol::{Lowered, Lowering, Obstacle};

use crate::instruction::Reject;
use crate::ir::{list, quoted};
use crate::lines::Lines;
use crate::{function, meeting, support, variable};

const HEADER: &str = "\
target datalayout = \"e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128-\
p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-\
S32-A5-G1-ni:7:8:9\"
target triple = \"amdgcn-amd-amdhsa\"
";
/// All `.extern .shared` arrays start at one address, so LLVM must see one variable.
const DYNAMIC_SHARED: &str = "@dynamic.shared";
const LONGEST_QUOTATION: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Function(FunctionId),
    Variable(VariableId),
}

pub struct Unit<'p> {
    pub linked: &'p Linked,
    request: &'p Lowering,
    pub lines: Option<RefCell<Lines>>,
    /// The functions in which lanes may wait for each other, directly or in what they call.
    pub waiting: HashSet<FunctionId>,
    /// Whether a function can end its thread. If so, each tells its caller whether it has.
    pub functions_exit: bool,
    pub is_approximate: Cell<bool>,
    /// Whether what is being lowered will be in the IR.
    pub is_reached: Cell<bool>,
    symbols: HashMap<Item, String>,
    needs: RefCell<Needs>,
}

#[derive(Default)]
struct Needs {
    pending: VecDeque<Item>,
    seen: HashSet<Item>,
    inlined: HashSet<FunctionId>,
    pointed_to: BTreeSet<FunctionId>,
    /// Declarations, and the definitions of functions' own shared variables, by symbol.
    preamble: BTreeMap<String, String>,
    dynamic_alignment: Option<u64>,
    obstacles: BTreeSet<Obstacle>,
}

impl<'p> Unit<'p> {
    pub fn new(linked: &'p Linked, request: &'p Lowering) -> Self {
        // The host finds kernels and variables by name, so those come first among namesakes.
        let (kernels, functions): (Vec<_>, Vec<_>) =
            linked.function_ids().partition(|&id| linked.function(id).is_kernel);
        let variables = linked.variable_ids().filter(|&id| !linked.is_replaced(id));
        let function = |id| (Item::Function(id), &linked.function(id).name);
        let variables = variables.map(|id| (Item::Variable(id), &linked.variable(id).name));
        let named =
            kernels.into_iter().map(function).chain(variables).chain(functions.iter().copied().map(function));
        let mut namesakes: HashMap<&str, usize> = HashMap::new();
        let symbols = named.map(|(item, name)| {
            let count = namesakes.entry(name).and_modify(|count| *count += 1).or_default();
            (item, crate::symbol(name, *count))
        });
        let exits = |&id: &FunctionId| {
            linked.body(id).is_ok_and(|body| body.instructions().any(|it| it.opcode == "exit"))
        };
        let first_file = request.files.first().map_or("", String::as_str);
        Self {
            linked,
            request,
            lines: request.has_lines.then(|| RefCell::new(Lines::new(first_file))),
            waiting: waiting_functions(linked),
            functions_exit: functions.iter().any(exits),
            is_approximate: Cell::new(false),
            is_reached: Cell::new(true),
            symbols: symbols.collect(),
            needs: RefCell::default(),
        }
    }

    pub fn has_waves_of_64(&self) -> bool {
        support::has_waves_of_64(&self.request.processor)
    }

    pub fn lower(self) -> (Lowered, String) {
        let (linked, chosen) = (self.linked, &self.request.kernels);
        self.check_address_sizes();
        let is_chosen = |&id: &FunctionId| {
            let names = |name: &String| symbols::name_distance(&linked.function(id).name, name).is_some();
            chosen.is_empty() || chosen.iter().any(names)
        };
        linked.kernels().filter(is_chosen).for_each(|id| self.need(Item::Function(id)));
        if chosen.is_empty() {
            let is_kept =
                |&id: &VariableId| !linked.is_replaced(id) && linked.variable(id).space != StateSpace::Shared;
            linked.variable_ids().filter(is_kept).for_each(|id| self.need(Item::Variable(id)));
        }
        if !self.has_kernels() {
            self.need_other_functions();
        }
        let (text, is_approximate) = (self.text(), self.is_approximate.get());
        if chosen.is_empty() {
            // What no kernel reaches is left out, but all that is unsupported in it is listed.
            self.is_reached.set(false);
            self.need_other_functions();
            self.drain();
        }
        let obstacles = Vec::from_iter(self.needs.take().obstacles);
        if !obstacles.is_empty() {
            return (Lowered { obstacles, ..Lowered::default() }, String::new());
        }
        let libraries = support::libraries(&text);
        let controls =
            if libraries.is_empty() { String::new() } else { support::controls(&self.request.processor) };
        (Lowered { obstacles, libraries, is_approximate }, text + &controls)
    }

    /// A module without any is compiled for the sake of its functions.
    pub fn has_kernels(&self) -> bool {
        self.linked.kernels().next().is_some()
    }

    fn need_other_functions(&self) {
        let is_left = |&id: &FunctionId| {
            !self.linked.function(id).is_kernel && !self.needs.borrow().inlined.contains(&id)
        };
        self.linked.function_ids().filter(is_left).for_each(|id| self.need(Item::Function(id)));
    }

    /// The module of all that is needed so far.
    fn text(&self) -> String {
        let (variables, functions) = self.drain();
        let support = support::needed_by(&functions, &self.request.processor);
        format!("{HEADER}\n{variables}{}{functions}\n{support}{}", self.preamble(), self.trailer())
    }

    fn check_address_sizes(&self) {
        for (index, module) in
            (0..).zip(self.linked.modules()).filter(|(_, module)| module.address_size != 64)
        {
            let line = module.text().lines().position(|line| line.contains(".address_size")).unwrap_or(0);
            self.report(
                ModuleId(index),
                line as u32 + 1,
                Reject::unsupported("a module with 32-bit addresses"),
            );
        }
    }

    /// Defines the variables and the functions that are pending.
    fn drain(&self) -> (String, String) {
        let (mut variables, mut functions) = (String::new(), String::new());
        let next = || self.needs.borrow_mut().pending.pop_front();
        while let Some(item) = next() {
            match item {
                Item::Function(id) => functions += &function::define(self, id),
                Item::Variable(id) => match variable::define(self, id) {
                    Ok(text) => variables += &text,
                    Err(why) => {
                        self.report(self.linked.module_of_variable(id), self.linked.variable(id).line, why)
                    }
                },
            }
        }
        (variables, functions)
    }

    fn need(&self, item: Item) {
        let mut needs = self.needs.borrow_mut();
        if needs.seen.insert(item) {
            needs.pending.push_back(item);
        }
    }

    /// The name in the IR of a function or variable, which will be defined.
    pub fn refer(&self, symbol: Symbol) -> String {
        let item = match symbol {
            Symbol::Function(id) => Item::Function(id),
            Symbol::Variable(id) => Item::Variable(id),
            Symbol::Undefined => return "null".into(),
        };
        self.need(item);
        format!("@{}", quoted(&self.symbols[&item]))
    }

    pub fn symbol_of(&self, id: FunctionId) -> &str {
        &self.symbols[&Item::Function(id)]
    }

    /// A function to which memory may point keeps its symbol and its signature.
    pub fn address_of(&self, id: FunctionId) -> String {
        self.needs.borrow_mut().pointed_to.insert(id);
        self.refer(Symbol::Function(id))
    }

    pub fn note_inlined(&self, id: FunctionId) {
        self.needs.borrow_mut().inlined.insert(id);
    }

    /// The shared variable that this statement of a function declares.
    pub fn own_shared(&self, function: FunctionId, statement: usize, variable: &Variable) -> String {
        let symbol = format!("@{}", quoted(format!("{}.{}.{statement}", variable.name, function.0)));
        self.declare(&symbol, variable::define_shared(&symbol, variable));
        symbol
    }

    pub fn dynamic_shared(&self, alignment: u64) -> String {
        let known = &mut self.needs.borrow_mut().dynamic_alignment;
        *known = Some(alignment.max(known.unwrap_or(16)));
        DYNAMIC_SHARED.into()
    }

    pub fn declare(&self, symbol: &str, text: String) {
        self.needs.borrow_mut().preamble.insert(symbol.into(), text);
    }

    /// The path of a module's text. The linker may have added one of its own.
    pub fn file(&self, module: ModuleId) -> &str {
        self.request.files.get(module.0 as usize).map_or("(the device runtime)", String::as_str)
    }

    pub fn report(&self, module: ModuleId, line: u32, why: Reject) {
        let text = one_line(self.linked.module(module).line_text(line).unwrap_or_default());
        let obstacle = Obstacle { file: self.file(module).into(), line, text, reason: why.to_string() };
        self.needs.borrow_mut().obstacles.insert(obstacle);
    }

    fn preamble(&self) -> String {
        let needs = self.needs.borrow();
        let mut text: String = needs.preamble.values().map(String::as_str).collect();
        if let Some(alignment) = needs.dynamic_alignment {
            _ = writeln!(text, "{DYNAMIC_SHARED} = external addrspace(3) global [0 x i8], align {alignment}");
        }
        if let count @ 1.. = needs.pointed_to.len() {
            let used =
                list(needs.pointed_to.iter().map(|&id| format!("ptr @{}", quoted(self.symbol_of(id)))));
            let linkage = "appending addrspace(1) global";
            _ = writeln!(
                text,
                "@llvm.compiler.used = {linkage} [{count} x ptr] [{used}], section \"llvm.metadata\""
            );
        }
        text
    }

    /// The attributes of the PTX's functions, of those that support them, and of assembly that only computes.
    fn trailer(&self) -> String {
        // In forming clauses of loads, LLVM 19 can lose a value that a loop carries in part of a register tuple.
        let common = format!(
            "convergent nounwind null_pointer_is_valid \"target-cpu\"={} \"uniform-work-group-size\"=\"true\" \
             \"amdgpu-max-memory-clause\"=\"1\"",
            quoted(&self.request.processor)
        );
        let mut text = format!(
            "attributes #0 = {{ {common} }}\nattributes #1 = {{ alwaysinline {common} }}\n\
             attributes #2 = {{ nounwind willreturn memory(none) }}\n\n"
        );
        let (mut flags, mut first) = (vec!["i32 1, !\"amdhsa_code_object_version\", i32 500"], 0);
        if let Some(lines) = &self.lines {
            flags.extend(["i32 7, !\"Dwarf Version\", i32 4", "i32 2, !\"Debug Info Version\", i32 3"]);
            text += &lines.borrow().text();
            first = lines.borrow().end();
        }
        (first..).zip(&flags).for_each(|(number, flag)| _ = writeln!(text, "!{number} = !{{{flag}}}"));
        let numbers = list((first..first + flags.len()).map(|number| format!("!{number}")));
        text + &format!("!llvm.module.flags = !{{{numbers}}}\n")
    }
}

/// PTX as one short line, without comments or anything that could end a line.
pub fn one_line(text: &str) -> String {
    let words = text.lines().flat_map(|line| line.split("//").next().unwrap_or(line).split_whitespace());
    let joined = words.collect::<Vec<_>>().join(" ");
    joined.chars().filter(|letter| !letter.is_control()).take(LONGEST_QUOTATION).collect()
}

fn waiting_functions(linked: &Linked) -> HashSet<FunctionId> {
    let (mut pending, mut callers) = (Vec::new(), HashMap::<FunctionId, Vec<FunctionId>>::new());
    for id in linked.function_ids() {
        for instruction in linked.body(id).into_iter().flat_map(|body| body.instructions()) {
            if meeting::may_wait(instruction) {
                pending.push(id);
            }
            for operand in instruction.operands.iter().filter(|_| instruction.opcode == "call") {
                if let Operand::Name(name) = operand
                    && let Some(Symbol::Function(callee)) = linked.resolve(linked.module_of(id), name)
                {
                    callers.entry(callee).or_default().push(id);
                }
            }
        }
    }
    let mut waiting = HashSet::new();
    while let Some(id) = pending.pop() {
        waiting.insert(id);
        pending.extend(callers.remove(&id).into_iter().flatten());
    }
    waiting
}
