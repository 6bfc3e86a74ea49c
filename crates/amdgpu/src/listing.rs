//! A kernel's instructions as a profiler sees them.

use machine::CodeAddress;
use machine::fault::{Access, Space};
use machine::meter::{self, Class, Flops, Listing, Precision, Register};

use crate::Program;
use crate::exec::address::Addressing;
use crate::function::Function;
use crate::isa::opcode::{Control, Element, Memory, Rounded};
use crate::isa::{Counts, Family, Instruction, Meaning, Operand, Trait, Type};
use crate::lower::{Lowered, Rule, Slot};

/// The scalar registers come first in a listing's numbers.
const SCALARS: u32 = 256;

/// `functions` are the kernel's own and then, in order, those that it can reach.
pub fn of(program: &Program, functions: &[u32]) -> Listing {
    let mut listing = Listing { language: "AMDGPU", registers: SCALARS, ..Listing::default() };
    for &index in functions {
        let (function, start) = (program.function(index), listing.instructions.len() as u32);
        let code = function.steps(program);
        for (at, instruction) in (0..).zip(function.listed()) {
            let mut listed = describe(program, function, code, at);
            match instruction.opcode.control() {
                Some(Control::Branch(_)) => {
                    listed.jumps.extend(function.index_of(instruction.branch_target()).map(|to| start + to))
                }
                Some(Control::End | Control::SetPc) => {
                    listed.jumps.push(start + function.listed().len() as u32)
                }
                Some(Control::SwapPc | Control::Call) => {
                    listed.callees = (1..functions.len() as u32).collect()
                }
                _ => {}
            }
            listing.instructions.push(listed);
        }
        listing.registers = listing.registers.max(SCALARS + code.registers as u32);
        let (entry, instructions) =
            (CodeAddress(function.instructions[0].address), start..listing.instructions.len() as u32);
        listing.functions.push(meter::Function { entry, instructions });
    }
    let decoded = functions.iter().flat_map(|&index| program.function(index).listed());
    link_waits(&mut listing, decoded);
    listing
}

/// Gives each access a register of its own, and makes the `s_waitcnt` that covers it read that. An access that is
/// only covered in a later turn of a loop is still waited for by its first use.
fn link_waits<'a>(listing: &mut Listing, decoded: impl Iterator<Item = &'a Instruction>) {
    let [mut vector, mut stores, mut others] = [const { Vec::new() }; 3];
    for (listed, instruction) in listing.instructions.iter_mut().zip(decoded) {
        let mut await_all_but = |queue: &mut Vec<Register>, left: u32| {
            listed.reads.extend(queue.drain(..queue.len().saturating_sub(left as usize)));
        };
        let (target, left) = (instruction.dialect.target, instruction.immediate as u32);
        match instruction.opcode.control() {
            Some(Control::Wait) => {
                let counts = Counts::of(instruction.immediate, target);
                await_all_but(&mut vector, counts.vector);
                await_all_but(&mut others, counts.other);
            }
            Some(Control::WaitForVector) => await_all_but(&mut vector, left),
            Some(Control::WaitForStores) => await_all_but(&mut stores, left),
            Some(Control::WaitForOthers) => await_all_but(&mut others, left),
            _ if matches!(listed.class, Class::Memory { .. } | Class::Exchange) => {
                let queue = match instruction.opcode.family {
                    Family::Smem | Family::Ds => &mut others,
                    _ if target.is_rdna() && instruction.destination == Operand::None => &mut stores,
                    _ => &mut vector,
                };
                queue.push(Register(listing.registers));
                listed.writes.push(Register(listing.registers));
                listing.registers += 1;
            }
            _ => {}
        }
    }
}

/// The slots of the vector unit that an instruction takes. Scalar arithmetic runs beside another wave's vector work.
fn issues(instruction: &Instruction, flops: Option<Flops>) -> u8 {
    match instruction.opcode.meaning {
        Meaning::Control(Control::Nothing) | Meaning::SetExec { .. } => 0,
        Meaning::Formula(_) if instruction.opcode.is_scalar() => 0,
        Meaning::Matrix(_) => match flops {
            Some(Flops { precision: Precision::Half, count }) => (count / 16).clamp(2, 16) as u8,
            Some(Flops { count, .. }) => (count / 4).clamp(2, 16) as u8,
            None => 8,
        },
        _ => 1,
    }
}

fn register(slot: Slot) -> Register {
    Register(if let Slot::Scalar { index, .. } = slot {
        index.into()
    } else {
        SCALARS + slot.register() as u32
    })
}

fn describe(program: &Program, function: &Function, code: &Lowered, at: u32) -> meter::Instruction {
    let (instruction, steps, flow) =
        (&function.instructions[at as usize], code.steps_of(at), function.flow(program));
    let access = steps.iter().find_map(|step| Some((step, step.transfer()?)));
    let class = match access {
        Some((_, transfer)) => {
            let space = match transfer.addressing {
                Addressing::Global => Some(Space::Global),
                Addressing::Shared => Some(Space::Shared),
                Addressing::Scratch => Some(Space::Local),
                Addressing::Scalar => Some(Space::Constant),
                Addressing::Flat | Addressing::Buffer { .. } => None,
            };
            Class::Memory { access: transfer.access, space }
        }
        None if flow.decides(at) => Class::Branch,
        None => class_of(instruction),
    };
    let signature = instruction.opcode.signature;
    let formats = [signature.sources[0], signature.result].map(precision);
    let is_timed = access
        .is_some_and(|(_, it)| it.access == Access::Atomic || it.access == Access::Read && it.is_coherent);
    let addresses = access.into_iter().flat_map(|(step, _)| [0, 2, 3].map(|index| step.sources[index]));
    let flops = instruction.parts().filter_map(flops).reduce(|a, b| Flops { count: a.count + b.count, ..a });
    meter::Instruction {
        flops,
        machine_instructions: issues(instruction, flops),
        converts: if let [Some(from), Some(to)] = formats {
            Some([from, to]).filter(|_| class == Class::Conversion)
        } else {
            None
        },
        reads: code.reads(at).map(register).collect(),
        writes: code.writes(at).map(register).collect(),
        addresses: addresses
            .filter(|slot| !slot.is_temporary())
            .flat_map(Slot::each_word)
            .map(register)
            .collect(),
        is_timing_dependent: is_timed
            || flow.polls(at)
            || steps.iter().any(|step| step.rule == Rule::ReadsClock),
        ..meter::Instruction::new(CodeAddress(instruction.address), class)
    }
}

fn precision(of: Type) -> Option<Precision> {
    match of {
        Type::F16 => Some(Precision::Half),
        Type::F32 => Some(Precision::Single),
        Type::F64 => Some(Precision::Double),
        _ => None,
    }
}

fn class_of(instruction: &Instruction) -> Class {
    let opcode = instruction.opcode;
    match opcode.meaning {
        Meaning::Control(Control::Branch(_)) => Class::Branch,
        Meaning::Control(Control::End | Control::SetPc | Control::SwapPc | Control::Call) => Class::Call,
        Meaning::Control(Control::Barrier) => Class::Barrier { waits: true },
        Meaning::Control(Control::Sleep) => Class::Sleep,
        Meaning::Memory(Memory::WriteBack | Memory::Invalidate) => Class::Fence,
        Meaning::Memory(Memory::Swizzle | Memory::Permute { .. }) => Class::Exchange,
        Meaning::Control(_) | Meaning::Memory(_) | Meaning::Unsupported => Class::Other,
        Meaning::Matrix(_) => Class::Matrix,
        Meaning::Exchange(_) => Class::Move,
        _ if opcode.has(Trait::Transcendental) => Class::Transcendental,
        _ if opcode.name.starts_with("v_cvt") => Class::Conversion,
        _ if opcode.name.contains("_mov") => Class::Move,
        _ => precision(opcode.signature.sources[0])
            .or(precision(opcode.signature.result))
            .map_or(Class::Integer, Class::Float),
    }
}

fn flops(instruction: &Instruction) -> Option<Flops> {
    let opcode = instruction.opcode;
    let (of, count) = match (opcode.meaning, opcode.rounded()) {
        (Meaning::Matrix(matrix), _) => {
            let of = match matrix.inputs[0] {
                Element::F64 => Type::F64,
                Element::F32 | Element::Xf32 => Type::F32,
                Element::I8 | Element::I4 => return None,
                _ => Type::F16,
            };
            let products = u32::from(matrix.blocks) * u32::from(matrix.size).pow(2) * u32::from(matrix.depth);
            (of, 2 * products / instruction.dialect.wave_size)
        }
        (Meaning::Mixed(_), _) | (_, Some(Rounded::Fused)) => (opcode.signature.result, 2),
        (_, Some(Rounded::Sum | Rounded::Difference | Rounded::ReverseDifference | Rounded::Product)) => {
            (opcode.signature.result, 1)
        }
        _ => return None,
    };
    Some(Flops {
        precision: precision(of)?,
        count: count << u32::from(matches!(opcode.meaning, Meaning::Packed(_))),
    })
}
