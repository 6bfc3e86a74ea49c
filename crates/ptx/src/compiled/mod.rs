//! Describing a lowered function to the compiler in `jit`.
//!
//! A formula here must give the very bits that its handler does. The `conformance` crate holds every form to that.

mod convert;
mod float;
mod integer;
mod meaning;

use jit::{Access, Group, Input, Instruction, Kind, Operand, Register, Value};

pub use meaning::{FloatVerb, Meaning, PlainBarrier, Table, Type, Verb};

use crate::code::{Action, Function, Op};
use crate::dataflow::{Effect, Rule};
use crate::exec::Format;

pub fn describe(function: &Function) -> Vec<Instruction> {
    let mut instructions: Vec<_> = function.ops.iter().map(|op| instruction(function, op)).collect();
    // A clock shows the count at the start of its straight run, so the interpreter must have all of that run.
    let mut reads_clock = false;
    for (op, instruction) in function.ops.iter().zip(&mut instructions).rev() {
        reads_clock &= matches!(op.action, Action::Simd(_) | Action::Closure(_));
        reads_clock |=
            matches!(function.dataflow[op.pc as usize].effect, Effect::ReadsClock | Effect::ReadsTimer);
        if reads_clock {
            instruction.kind = Kind::Interpreted(vec![op.pc + 1]);
        }
    }
    instructions
}

fn instruction(function: &Function, op: &Op) -> Instruction {
    let flow = &function.dataflow[op.pc as usize];
    let operand = |index: usize| {
        let (slot, wide) = (op.operands()[index], flow.is_wide(index));
        match slot.line() {
            Some(line) => Operand::Register(Register { line: line as u32, wide }),
            None => Operand::Constant { bits: function.constant(slot, wide), wide },
        }
    };
    let written = |index: usize| op.operands()[index].line().map(|line| (line as u32, flow.is_wide(index)));
    let mut instruction = Instruction {
        kind: kind(op, function.meanings[op.pc as usize]),
        writes: flow.written().filter_map(written).map(|(line, wide)| Register { line, wide }).collect(),
        reads: flow.read().map(operand).collect(),
    };
    let stack =
        |offset: u32, words: u32| (offset / 4..offset / 4 + words).map(|line| Register { line, wide: false });
    let words = |slots: std::ops::Range<usize>| slots.map(|slot| 1 + u32::from(flow.is_wide(slot))).sum();
    let (elements, offset) = (0..usize::from(op.detail.count), op.detail.offset as u32);
    match (function.meanings[op.pc as usize], flow.rule, offset) {
        (Meaning::LoadFromStack(offset), ..) | (_, Rule::FromStack(Format { size: 4.., .. }), offset) => {
            instruction.reads.insert_many(0, stack(offset, words(elements)).map(Operand::Register));
            instruction.kind = Kind::Move;
        }
        (Meaning::StoreToStack(offset), ..) | (_, Rule::ToStack(Format { size: 4.., .. }), offset) => {
            instruction.writes.extend(stack(offset, words(elements)));
            instruction.kind = Kind::Move;
        }
        _ => {}
    }
    instruction
}

fn kind(op: &Op, meaning: Meaning) -> Kind {
    let access = |Format { size, signed }| Access {
        class: op.detail.class,
        offset: op.detail.offset as i64,
        element: size,
        signed,
        count: op.detail.count.into(),
        alignment: size * u32::from(op.detail.count),
    };
    match (&op.action, meaning) {
        (&Action::Jump(target), _) => Kind::Jump(target),
        (&Action::Branch { when, target }, _) => Kind::Branch { when, target },
        (Action::Table(targets), _) => Kind::Interpreted(targets.to_vec()),
        (Action::Return | Action::Exit, _) => Kind::Interpreted(Vec::new()),
        (Action::Call(_), _) | (_, Meaning::Barrier(_)) => Kind::Interpreted(vec![op.pc + 1]),
        (_, Meaning::Lanewise { verb: Some(verb), from, to }) => {
            Kind::Formula(Box::new(move |group, sources| formula(group, verb, from, to, sources)))
        }
        (_, Meaning::Nothing) => Kind::Nothing,
        (_, Meaning::Load(format)) => Kind::Load(access(format)),
        (_, Meaning::Store(format)) => Kind::Store(access(format)),
        (_, Meaning::Input(table, offset)) => {
            let by_lane = matches!(table, Table::ThreadIndex | Table::LaneConstants);
            Kind::Input(Input { table: table as u8, offset, by_lane })
        }
        _ => Kind::Handler,
    }
}

fn formula(g: &mut Group<'_>, verb: Verb, from: Type, to: Type, sources: &[Value]) -> Option<Value> {
    match (verb, from, to) {
        (_, Type::Integer { bits, signed }, Type::Integer { bits: kept, signed: extended }) => {
            let result = integer::formula(g, verb, integer::Integer { bits, signed }, kept, sources)?;
            Some(g.low_bits(result, kept, extended))
        }
        (Verb::Convert | Verb::Truncate { .. } | Verb::Pack(_), ..) => {
            convert::formula(g, verb, from, to, sources)
        }
        (_, Type::Single | Type::Flushed | Type::Double, _) => float::formula(g, verb, from, sources),
        _ => None,
    }
}
