//! A program as a debugger sees it.

mod dwarf;
mod patch;
mod statements;

use std::collections::BTreeSet;
use std::sync::Arc;

use machine::control::Code;
use machine::control::code::{
    self, FunctionId, Heading, Home, ModuleId, Pc, Register, RegisterKind, Variable,
};
use rustc_hash::FxHashMap;

use crate::Program;
use crate::function::Function;
use crate::isa::opcode::{Condition, Control};
use crate::isa::{EXEC, VCC};
use crate::lower::Slot;
use crate::source::Line;
use crate::wave::Place;

impl Program {
    pub(crate) fn debug_id(&self, function: u32) -> FunctionId {
        FunctionId(self.identity().1.0.wrapping_add(function))
    }

    pub(crate) fn pc(&self, place: Place) -> Pc {
        let last = self.function(place.function).listed().len().saturating_sub(1) as u32;
        Pc::new(self.debug_id(place.function), place.instruction.min(last))
    }

    fn index_of(&self, id: FunctionId) -> Option<u32> {
        id.0.checked_sub(self.debug_id(0).0)
            .filter(|&index| (index as usize) < self.object().functions().len())
    }

    /// Only an optimiser moves variables about.
    fn is_optimised(&self) -> bool {
        [".debug_loclists", ".debug_loc"].iter().any(|name| self.object().section(name).is_some())
    }

    /// Where a launch's arguments lie, if the function is a kernel.
    fn parameters(&self, symbol: &str) -> Vec<Variable> {
        let kernel = self.object().kernel_named(symbol).map(|index| &self.object().kernels()[index]);
        let arguments = kernel.into_iter().flat_map(|kernel| kernel.parameters()).enumerate();
        let parameters = arguments.map(|(number, argument)| Variable {
            symbol: format!("param_{number}"),
            home: Some(Home::At(self.windows().parameter + u64::from(argument.offset))),
            size: argument.size.into(),
        });
        parameters.collect()
    }
}

/// The instructions of the same function that can run after one.
fn successors(function: &Function, at: u32) -> Vec<u32> {
    let instruction = &function.instructions[at as usize];
    let control = instruction.opcode.control();
    let goes_on =
        !matches!(control, Some(Control::End | Control::SetPc | Control::Branch(Condition::Always)));
    let jump = function
        .index_of(instruction.branch_target())
        .filter(|_| matches!(control, Some(Control::Branch(_))));
    let all = goes_on
        .then_some(at + 1)
        .into_iter()
        .chain(jump)
        .filter(|&next| (next as usize) < function.listed().len());
    all.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Code for Program {
    fn id(&self) -> ModuleId {
        self.identity().0
    }

    fn describe(&self) -> code::Module {
        let (object, mut files, mut indices) = (self.object(), Vec::new(), FxHashMap::default());
        let (disassembler, is_optimised) = (object.disassembler(), self.is_optimised());
        let heading = |(index, symbol): (u32, &crate::object::Symbol)| {
            let (mut lines, mut inlines) = (BTreeSet::new(), BTreeSet::new());
            for line in self
                .lines_by(index, || disassembler.function(index as usize))
                .iter()
                .filter(|line| line.has_own_line)
            {
                for frame in &line.frames {
                    let file = *indices.entry(frame.file.as_str()).or_insert_with(|| {
                        files.push(frame.file.clone());
                        files.len() as u32 - 1
                    });
                    lines.insert((file, frame.line));
                }
                inlines.extend(line.frames.iter().rev().skip(1).map(|frame| frame.function.as_str()));
            }
            Heading {
                id: self.debug_id(index),
                symbol: symbol.name.clone(),
                is_kernel: object.kernel_named(&symbol.name).is_some(),
                is_optimised,
                pointer: self.base() + symbol.addresses.start,
                lines: lines.into_iter().collect(),
                inlines: inlines.into_iter().map(String::from).collect(),
            }
        };
        let functions = (0..).zip(object.functions()).map(heading).collect();
        let (dwarf, replaces) = (vec![dwarf::describe(self)], self.replaces);
        code::Module { id: self.id(), functions, files, dwarf, texts: Vec::new(), replaces }
    }

    fn function(&self, id: FunctionId) -> Option<code::Function> {
        let index = self.index_of(id)?;
        let symbol = self.object().functions()[index as usize].name.clone();
        let (function, lines) = (Program::function(self, index), self.lines(index));
        let has_lines = lines.iter().any(|line| line.has_own_line);
        let describe = |(at, line): (u32, &Line)| code::Instruction {
            text: line.text.clone(),
            isa_line: line.address as u32,
            labels: Vec::new(),
            frames: line.frames.clone(),
            is_statement: line.has_own_line || !has_lines,
            successors: successors(function, at),
        };
        let mut instructions: Vec<_> = (0..).zip(lines).map(describe).collect();
        for (at, branch) in function.listed().iter().enumerate() {
            let target = function.index_of(branch.branch_target()).filter(|&to| (to as usize) < lines.len());
            if let (Some(Control::Branch(_)), Some(target)) = (branch.opcode.control(), target) {
                let label = format!(".L{:x}", branch.branch_target());
                instructions[at].text = format!("{} {label}", branch.opcode.name);
                instructions[target as usize].labels = vec![label];
            }
        }
        if has_lines {
            statements::hide_joins(function, &mut instructions);
            if !self.is_optimised() {
                statements::hide_added_blocks(function, &mut instructions);
            }
        }
        // Compilers give the prologue the function's own line, with no column.
        let is_body =
            |line: &Line| line.has_own_line && line.frames.last().is_some_and(|frame| frame.column > 0);
        let body = lines.iter().position(is_body).unwrap_or(0) as u32;
        let register = |(slot, name): &(Slot, String)| Register {
            name: name.clone(),
            kind: match *slot {
                Slot::Vector { .. } => RegisterKind::Lanes(self.object().dialect().wave_size as u8),
                Slot::Scalar { index: EXEC | VCC, .. } => RegisterKind::Unsigned,
                _ => RegisterKind::Bits,
            },
            bytes: 4 * slot.words(),
        };
        let registers = function.registers(self).iter().map(register).collect();
        let (parameters, variables) = (self.parameters(&symbol), Vec::new());
        Some(code::Function {
            id,
            module: self.id(),
            symbol,
            instructions,
            body,
            registers,
            parameters,
            variables,
        })
    }

    fn kernel(self: Arc<Self>, symbol: &str) -> Option<Arc<dyn machine::Kernel>> {
        Program::kernel(&self, symbol)
    }

    fn with_instruction(&self, pc: Pc, text: &str) -> Result<Arc<dyn Code>, String> {
        let is_there = |&function: &u32| pc.index() < Program::function(self, function).listed().len();
        let function =
            self.index_of(pc.function()).filter(is_there).ok_or("There is no instruction there.")?;
        Ok(patch::instruction(self, Place { function, instruction: pc.index() as u32 }, text)?)
    }

    fn with_module(&self, symbol: &str, file: &[u8]) -> Result<Arc<dyn Code>, String> {
        Ok(patch::kernel(self, symbol, file)?)
    }
}
