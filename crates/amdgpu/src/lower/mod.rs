//! Turning decoded instructions into steps.
//!
//! Modifiers, parts of registers, packed pairs and dual issue all become steps of their own around a plain formula,
//! so each formula is written once and the usual instruction pays for none of them.

mod exchange;
mod memory;
mod packed;
mod scalar;
mod step;
mod vector;

use lanes::float::Rounding;
use lanes::simd::Level;
use machine::fault::Cause;
use machine::memory::Windows;
use step::{DISCARDED, FIRST_SCALAR_TEMPORARY, FIRST_TEMPORARY};
pub use step::{Detail, FIRST_VECTOR, Lowered, Rule, SCC, Slot, Step};

use crate::exec::{Handler, common, control, hostcall, lanewise};
use crate::isa::opcode::{Body, Formula, Signature};
use crate::isa::{Dialect, EXEC, Family, Instruction, Meaning, NULL, Operand, Type, VCC};
use crate::wave::Exec;

/// The inline constants from code 240 on. The last is 1/2π.
const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
/// Where a function finds the address to return to.
pub const RETURN_ADDRESS: Operand = Operand::Scalar { index: 30, words: 2 };

/// What a function is lowered for.
#[derive(Clone, Copy)]
pub struct Setting {
    pub dialect: Dialect,
    pub level: Level,
    pub tier: jit::Tier,
    pub windows: Windows,
    /// Where the code object's address zero is.
    pub base: u64,
    /// The low byte of MODE.
    pub mode: u8,
}

type Plain = fn(&mut Exec<'_>, &Step);

struct Lowering<'a> {
    setting: Setting,
    instructions: &'a [Instruction],
    steps: Vec<Step>,
    /// The index of the instruction being lowered, and the next temporaries that it may use.
    at: u32,
    vector_temporary: u16,
    scalar_temporary: u8,
    /// Which operands M0 indexes. Compilers turn that on and off within a straight run.
    indexed: u8,
}

/// The last of `instructions` stands for the function's end.
pub fn lower(name: &str, instructions: &[Instruction], setting: Setting) -> Lowered {
    let steps = Vec::new();
    let mut lowering = Lowering {
        setting,
        instructions,
        steps,
        at: 0,
        vector_temporary: 0,
        scalar_temporary: 0,
        indexed: 0,
    };
    let mut starts = Vec::with_capacity(instructions.len() + 1);
    let is_replaced = lowering.stand_in(name);
    for (at, instruction) in (0..).zip(instructions) {
        starts.push(if at == 0 { 0 } else { lowering.steps.len() as u32 });
        lowering.at = at;
        (lowering.vector_temporary, lowering.scalar_temporary) = (FIRST_TEMPORARY, FIRST_SCALAR_TEMPORARY);
        if at as usize + 1 == instructions.len() {
            lowering.fail(Cause::Illegal("the wave ran past the end of its function".into()));
        } else if !is_replaced {
            lowering.instruction(instruction);
        }
    }
    let steps = lowering.steps;
    starts.push(steps.len() as u32);
    let slots = steps.iter().flat_map(|step| step.sources.into_iter().chain([step.destination]));
    let registers = slots.map(|slot| slot.register() + usize::from(slot.words())).max().unwrap_or(0);
    Lowered {
        steps,
        starts,
        registers,
        compiled: jit::Compiled::in_lockstep(setting.tier, instructions.len()),
    }
}

impl Lowering<'_> {
    fn instruction(&mut self, instruction: &Instruction) {
        let opcode = instruction.opcode;
        match opcode.meaning {
            _ if instruction.partner.is_some() => self.dual(instruction),
            Meaning::Formula(formula) if opcode.is_scalar() => self.scalar(instruction, formula),
            Meaning::Formula(formula) => {
                self.vector(instruction, formula, self.target(instruction.destination))
            }
            Meaning::SetExec { formula, saves } => self.set_exec(instruction, formula, saves),
            Meaning::Packed(formula) => self.packed(instruction, formula),
            Meaning::Mixed(half) => self.mixed(instruction, half),
            Meaning::Matrix(matrix) => self.matrix(instruction, matrix),
            Meaning::Control(control) => self.control(instruction, control),
            Meaning::Exchange(exchange) => self.exchange(instruction, exchange),
            Meaning::Memory(memory) => self.memory(instruction, memory),
            Meaning::Unsupported if opcode.family != Family::Other => self.unsupported(instruction, ""),
            Meaning::Unsupported => {
                let (target, word) = (self.setting.dialect.target, instruction.immediate);
                self.fail(Cause::Unsupported(match opcode.name.as_str() {
                    ".long" => format!("the word {word:#010x}, which is no instruction of {target}"),
                    kind => format!("one of {target}'s {kind} instructions"),
                }));
            }
        }
    }

    /// Replaces the device library's allocator. Says whether the function is part of that.
    fn stand_in(&mut self, name: &str) -> bool {
        let argument = Slot::Vector { register: FIRST_VECTOR, words: 2 };
        match name {
            "__ockl_dm_alloc" => self.plain(hostcall::allocate, Rule::Signals, argument, &[argument]),
            "__ockl_dm_dealloc" => self.plain(hostcall::free, Rule::Signals, Slot::None, &[argument]),
            _ => return false,
        };
        let caller = self.target(RETURN_ADDRESS);
        self.plain(control::jump, Rule::Steers, Slot::None, &[caller]);
        true
    }

    fn emit(&mut self, handler: Handler, rule: Rule, destination: Slot, given: &[Slot]) -> &mut Step {
        let mut sources = [Slot::None; 4];
        sources[..given.len()].copy_from_slice(given);
        let (instruction, signature) = (self.at, Signature::new(Type::None, &[]));
        let (flag, detail) = (Slot::None, Detail::None);
        self.steps.push(Step {
            handler,
            instruction,
            rule,
            destination,
            flag,
            inverts: false,
            sources,
            signature,
            detail,
            recipe: None,
        });
        self.steps.last_mut().expect("a step was just added")
    }

    fn plain(&mut self, handler: Plain, rule: Rule, destination: Slot, sources: &[Slot]) -> &mut Step {
        self.emit(Handler::plain(handler), rule, destination, sources)
    }

    fn apply(&mut self, formula: Formula, rule: Rule, destination: Slot, sources: &[Slot]) -> &mut Step {
        let (handler, detail) = match formula.body {
            Body::Compiled(compile) => (compile(self.setting.level), Detail::None),
            Body::LaneByLane(function) => {
                (Handler::plain(lanewise::lane_by_lane), Detail::Function(function))
            }
        };
        let step = self.emit(handler, rule, destination, sources);
        (step.signature, step.detail, step.recipe) = (formula.signature, detail, formula.recipe);
        step
    }

    /// Gives a temporary that holds a formula which only moves bits.
    fn derive(&mut self, formula: Formula, sources: &[Slot]) -> Slot {
        let result = self.temporary(formula.signature.result.words());
        self.apply(formula, Rule::Moves, result, sources);
        result
    }

    fn copy(&mut self, destination: Slot, source: Slot) {
        match destination {
            _ if destination == source => {}
            Slot::Scalar { words, .. } => {
                _ = self.apply(common::copy_scalar(words), Rule::Moves, destination, &[source])
            }
            _ => {
                for word in 0..destination.words() {
                    self.apply(common::copy(), Rule::Moves, destination.word(word), &[source.word(word)]);
                }
            }
        }
    }

    fn fail(&mut self, cause: Cause) {
        self.plain(control::refuse, Rule::Signals, Slot::None, &[]).detail = Detail::Cause(cause.into());
    }

    /// `how` is empty, or says what it is about the instruction.
    fn unsupported(&mut self, instruction: &Instruction, how: &str) {
        let (target, name) = (self.setting.dialect.target, &instruction.opcode.name);
        self.fail(Cause::Unsupported(format!("{target}'s instruction `{name}`{how}")));
    }

    fn temporary(&mut self, words: u8) -> Slot {
        self.vector_temporary += u16::from(words);
        assert!(self.vector_temporary <= FIRST_VECTOR, "no instruction needs this many temporaries");
        Slot::Vector { register: self.vector_temporary - u16::from(words), words }
    }

    fn scalar_temporary(&mut self, words: u8) -> Slot {
        self.scalar_temporary += words;
        Slot::Scalar { index: self.scalar_temporary - words, words }
    }

    fn mask(&self, index: u8) -> Slot {
        Slot::Scalar { index, words: self.setting.dialect.mask_words() }
    }

    /// A register to write.
    fn target(&self, operand: Operand) -> Slot {
        match operand {
            Operand::None => Slot::None,
            Operand::Vector { index, words } => Slot::Vector { register: FIRST_VECTOR + index, words },
            Operand::Scalar { index, words } if index != NULL => Slot::Scalar { index, words },
            Operand::Scalar { words, .. } => Slot::Scalar { index: DISCARDED, words },
            _ => Slot::Scalar { index: DISCARDED, words: 1 },
        }
    }

    /// An operand to read as a value of this type.
    fn source(&mut self, operand: Operand, of: Type) -> Slot {
        let windows = self.setting.windows;
        let aperture = |address: u64| if of.words() == 2 { address } else { address >> 32 };
        Slot::Constant(match (operand, of) {
            (Operand::Scalar { index: NULL, .. }, _) => 0,
            (Operand::None | Operand::Scalar { .. } | Operand::Vector { .. }, _) => {
                return self.target(operand);
            }
            (Operand::Literal(value), Type::F64) => u64::from(value) << 32,
            (Operand::Literal(value), Type::I64) => value as i32 as u64,
            (Operand::Literal(value), _) => value.into(),
            (Operand::Special(code @ ..=192), _) => u64::from(code - 128),
            (Operand::Special(code @ ..=208), _) => u64::from(code - 192).wrapping_neg(),
            (Operand::Special(code @ 240..=248), _) => {
                let fallback = if of.words() == 2 { Type::F64 } else { Type::F32 };
                let format = of.format().or(fallback.format()).expect("the fallback is a float");
                format.encode(FLOATS[usize::from(code - 240)], Rounding::NearestEven)
            }
            (Operand::Special(235), _) => aperture(windows.shared),
            (Operand::Special(236), _) => aperture(windows.shared + u64::from(u32::MAX)),
            (Operand::Special(237), _) => aperture(windows.local),
            (Operand::Special(238), _) => aperture(windows.local + u64::from(u32::MAX)),
            (Operand::Special(253), _) => return Slot::Scalar { index: SCC, words: 1 },
            (Operand::Special(code @ (251 | 252)), _) => {
                let (mask, result) =
                    (self.mask(if code == 251 { VCC } else { EXEC }), self.scalar_temporary(2));
                self.apply(common::is_zero(mask.words()), Rule::Computes, result, &[mask]);
                return result;
            }
            (Operand::Special(code), _) => {
                self.fail(Cause::Unsupported(format!("the operand with code {code}")));
                0
            }
        })
    }
}
