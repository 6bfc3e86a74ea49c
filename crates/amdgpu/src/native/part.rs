//! One step, as the compiler sees it: a formula or an access, and its operands.

use jit::lockstep::{Address, Cell, Formula, Operand, Part, Recipe, Shape, Source};
use machine::fault::{Access, Space};
use machine::memory::Class;

use super::{cell, integer};
use crate::exec::address::Addressing;
use crate::isa::opcode::Exchange;
use crate::isa::{Instruction, Meaning, Type};
use crate::lower::{Detail, Rule, SCC, Slot, Step};

/// `None` if only its handler can do the step.
pub fn add(parts: &mut Vec<Part>, instruction: &Instruction, step: &Step) -> Option<()> {
    let part = match (step.rule, instruction.opcode.meaning) {
        (Rule::Accesses, _) => access(step)?,
        (Rule::Exchanges, Meaning::Exchange(Exchange::ReadFirstLane)) => {
            match (cell(step.destination)?, cell(step.sources[0])?) {
                (Cell::Scalar(destination), Cell::Vector(source)) => Part::FirstLane { destination, source },
                _ => return None,
            }
        }
        (Rule::Computes, Meaning::Exchange(Exchange::CountBelow(_))) => Part::Formula(count_below(step)?),
        _ if matches!(step.detail, Detail::Rounded(..)) => return None,
        _ => {
            // Only the last step of a division has a fourth source that is a mask. Its recipe is for the usual case.
            if step.signature.sources[3] == Type::Mask {
                let Cell::Scalar(first) = cell(step.sources[3])? else { return None };
                parts.push(Part::Unless(first));
            }
            Part::Formula(formula(step, step.recipe?)?)
        }
    };
    parts.push(part);
    Some(())
}

fn operand(slot: Slot, shape: Shape) -> Operand {
    let constant = Source::Constant(if let Slot::Constant(bits) = slot { bits } else { 0 });
    Operand { source: cell(slot).map_or(constant, |first| Source::Cells(first, slot.words())), shape }
}

fn formula(step: &Step, recipe: Recipe) -> Option<Formula> {
    let is_vector = |slot: Slot| matches!(slot, Slot::Vector { .. });
    let sets_scc = matches!(step.flag, Slot::Scalar { index: SCC, .. });
    let by_lane = is_vector(step.destination) || (step.destination == Slot::None && !sets_scc);
    let mut operands = [operand(Slot::None, Shape::Narrow); 4];
    for ((to, slot), of) in operands.iter_mut().zip(step.sources).zip(step.signature.sources) {
        let shape = match of {
            Type::None => break,
            _ if is_vector(slot) && (!by_lane || of == Type::Mask || slot.words() < of.words()) => {
                return None;
            }
            Type::Mask => Shape::Flag,
            _ if of.words() == 2 => Shape::Wide,
            _ => Shape::Narrow,
        };
        *to = operand(slot, shape);
    }
    let (words, result) = (step.destination.words(), step.signature.result);
    if if by_lane { words != result.words() } else { words > 2 } {
        return None;
    }
    let flag = match step.flag {
        Slot::Scalar { index, words } if step.signature.has_flag => Some((index.into(), words.min(2))),
        _ => None,
    };
    let destination = cell(step.destination).filter(|_| result != Type::None).map(|first| (first, words));
    Some(Formula { recipe, by_lane, operands, destination, flag, inverts_flag: step.inverts })
}

fn count_below(step: &Step) -> Option<Formula> {
    let [mask, sum, first] = [step.sources[0], step.sources[1], Slot::Constant(step.detail.number())]
        .map(|slot| operand(slot, Shape::Narrow));
    Some(Formula {
        recipe: integer::COUNT_BELOW,
        by_lane: true,
        operands: [mask, sum, first, Operand { source: Source::LaneNumber, shape: Shape::Narrow }],
        destination: Some((cell(step.destination)?, 1)),
        flag: None,
        inverts_flag: false,
    })
}

/// A plain load or store of global or shared memory. A coherent load is not one, since it may be a poll.
pub fn access(step: &Step) -> Option<Part> {
    let (transfer, [vector, data, base, extra]) = (step.transfer()?, step.sources);
    let (wide, narrow) = (|slot| operand(slot, Shape::Wide), |slot| operand(slot, Shape::Narrow));
    let global = if vector.words() == 2 { [wide(vector), wide(base)] } else { [wide(base), narrow(vector)] };
    let (space, terms, ignored) = match transfer.addressing {
        Addressing::Global => (Some(Space::Global), global, 0),
        Addressing::Flat => (None, global, 0),
        Addressing::Shared if base == Slot::None => (Some(Space::Shared), [narrow(vector), narrow(base)], 0),
        Addressing::Scalar if base.words() == 2 && transfer.offset % 4 == 0 => {
            (Some(Space::Global), [wide(base), narrow(extra)], 3)
        }
        _ => return None,
    };
    let (bytes, writes) = (u32::from(transfer.bytes), transfer.access == Access::Write);
    // A store of a pair may be an atomic one, which another worker must not see in part.
    let element = if writes && bytes == 8 { 8 } else { bytes.min(4) };
    let access = jit::Access {
        class: Class { space, writes },
        offset: transfer.offset.into(),
        element,
        signed: transfer.is_signed,
        count: bytes / element,
        alignment: 1,
    };
    let (address, registers) = (Address { terms, ignored }, if writes { data } else { step.destination });
    let is_scalar = transfer.addressing == Addressing::Scalar;
    match (transfer.access, cell(registers).filter(|_| u32::from(registers.words()) == bytes.div_ceil(4))?) {
        (Access::Read, destination @ Cell::Scalar(_)) if is_scalar && element == 4 => {
            Some(Part::Load { access, address, destination })
        }
        (Access::Read, destination @ Cell::Vector(_)) if !transfer.is_coherent => {
            Some(Part::Load { access, address, destination })
        }
        (Access::Write, Cell::Vector(data)) => Some(Part::Store { access, address, data }),
        _ => None,
    }
}
