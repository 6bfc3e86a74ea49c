//! Describing a lowered function to the compiler in `jit`.
//!
//! A recipe here must give the very bits that its handler does. An instruction with a step that has none is left to
//! its handlers, which compiled code calls.

mod float;
mod integer;
mod part;
pub mod recipes;
#[cfg(test)]
mod tests;

use jit::lockstep::{self, Cell, Description, Kind};

pub use part::access;

use crate::exec::address::Addressing;
use crate::isa::opcode::{Condition, Control, Memory};
use crate::isa::{Dialect, EXEC, Instruction, M0, STACK_POINTER};
use crate::lower::{Detail, Lowered, Rule, Slot, Step};

pub fn describe(instructions: &[Instruction], code: &Lowered, dialect: Dialect) -> Description {
    let described = (0..).zip(instructions).map(|(at, it)| instruction(it, code.steps_of(at)));
    Description { instructions: described.collect(), rows: dialect.mask_words(), mask: EXEC.into() }
}

/// The first register of a slot that has any.
fn cell(slot: Slot) -> Option<Cell> {
    match slot {
        Slot::Scalar { index, .. } => Some(Cell::Scalar(index.into())),
        Slot::Vector { register, .. } => Some(Cell::Vector(register)),
        Slot::None | Slot::Constant(_) => None,
    }
}

fn cells(slots: impl Iterator<Item = Slot>) -> Vec<Cell> {
    slots.flat_map(Slot::each_word).filter_map(cell).collect()
}

fn instruction(instruction: &Instruction, steps: &[Step]) -> lockstep::Instruction {
    lockstep::Instruction {
        kind: kind(instruction, steps),
        reads: cells(steps.iter().flat_map(reads).filter(|slot| !slot.is_temporary())),
        writes: cells(steps.iter().flat_map(|step| [step.destination, step.flag])),
        sees_idle_lanes: steps.iter().any(|step| matches!(step.rule, Rule::Exchanges | Rule::Mixes)),
    }
}

/// A step's sources, its destination if it may leave some of that alone, and what bounds the stack if it may go there.
fn reads(step: &Step) -> impl Iterator<Item = Slot> {
    let is_load = step.transfer().is_some_and(|it| it.access == machine::fault::Access::Read);
    let is_whole = is_load || matches!(step.rule, Rule::Computes | Rule::Moves);
    let may_be_private = step.transfer().is_some_and(|it| {
        matches!(it.addressing, Addressing::Flat | Addressing::Scratch | Addressing::Buffer { .. })
    });
    let stack = may_be_private.then_some(Slot::Scalar { index: STACK_POINTER, words: 1 });
    step.sources.into_iter().chain((!is_whole).then_some(step.destination)).chain(stack)
}

fn kind(instruction: &Instruction, steps: &[Step]) -> Kind {
    let is_indexed = |step: &Step| {
        step.rule == Rule::Exchanges && step.sources.contains(&Slot::Scalar { index: M0, words: 1 })
    };
    if steps.iter().any(|step| matches!(step.detail, Detail::Cause(_))) {
        Kind::End
    } else if steps
        .iter()
        .any(|step| matches!(step.rule, Rule::Signals | Rule::ReadsClock) || is_indexed(step))
    {
        Kind::Unknown
    } else if let Some(step) = steps.iter().find(|step| step.rule == Rule::Steers) {
        steering(instruction, step.detail.number() as u32)
    } else {
        let mut parts = Vec::new();
        let is_described = steps.iter().all(|step| part::add(&mut parts, instruction, step).is_some());
        if is_described { Kind::Parts(parts) } else { Kind::Handler }
    }
}

fn steering(instruction: &Instruction, target: u32) -> Kind {
    match (instruction.opcode.control(), instruction.opcode.memory()) {
        (Some(Control::End), _) => Kind::End,
        (Some(Control::Barrier), _) => Kind::Interpreted,
        (Some(Control::Branch(Condition::Always)), _) => Kind::Jump(target),
        (Some(Control::Branch(Condition::Scc(when) | Condition::Vcc(when) | Condition::Exec(when))), _) => {
            Kind::Branch { when, target }
        }
        (Some(Control::Sleep), _) | (_, Some(Memory::WriteBack | Memory::Invalidate)) => Kind::Handler,
        _ => Kind::Unknown,
    }
}
