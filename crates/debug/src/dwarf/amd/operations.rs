//! Decoding location expressions, with LLVM's extensions for heterogeneous debugging, which gimli rejects.

use std::sync::Arc;

use gimli::{DebugAddrIndex, DwOp, Encoding, Operation, Reader, UnitOffset};

use super::number::{self, Arithmetic, Base, Number};
use super::place::Register;
use crate::dwarf::entry::Slice;
use crate::value::{Error, Result};

/// The prefix of the extensions, after which a number says which.
const USER: u8 = 0xe9;

/// What an operation does. Those that only abbreviate several others are spelt out.
#[derive(Clone, Debug)]
pub enum Op {
    Number(Number),
    /// One of the code object's own, as it has been loaded. Zero is that of something that has been left out.
    Address(u64),
    Lane,
    /// `None` is one that the function does not have.
    Register(Option<Register>),
    /// The start of the frame.
    Frame,
    /// The object for the function's result, which the caller has pointed to.
    Result,
    Implicit(Arc<[u8]>),
    Undefined,
    Pick(u8),
    Drop,
    Swap,
    Rotate,
    Compute(Arithmetic),
    Absolute,
    Convert(Option<Base>),
    Reinterpret(Option<Base>),
    /// To the operation with this index, always or if a number is not zero.
    Skip(usize),
    Branch(usize),
    Load(u8, Option<Base>),
    /// Makes a place of an address and the number of its space.
    InSpace,
    StackValue,
    /// Moves a place by a number of units, each of this many bits.
    Offset(u8),
    Piece {
        bits: u64,
        start: u64,
    },
    PieceEnd,
    Extend {
        bits: u64,
        count: u64,
    },
    Select {
        bits: u64,
        count: u64,
    },
}

/// What the operands of operations refer to.
pub trait Referents {
    fn encoding(&self) -> Encoding;
    fn indexed_address(&self, index: DebugAddrIndex) -> Option<u64>;
    /// What is added to an address.
    fn base(&self) -> u64;
    fn register(&self, number: u64) -> Option<Register>;
    fn base_type(&self, offset: UnitOffset) -> Option<Base>;
}

/// The extensions, in the order of their numbers after the prefix, with the opcodes that they had before there was one.
const EXTENSIONS: [(Option<u8>, Extension); 12] = [
    (None, Extension::Nop),
    (Some(0xe1), Extension::FormAddress),
    (Some(0xe2), Extension::PushLane),
    (Some(0xe3), Extension::Offset),
    (Some(0xe4), Extension::OffsetConstant),
    (Some(0xe5), Extension::BitOffset),
    (Some(0xe6), Extension::EntryRegister),
    (Some(0xe7), Extension::Undefined),
    (Some(0xe8), Extension::RegisterAddress),
    (Some(0xea), Extension::PieceEnd),
    (Some(0xeb), Extension::Extend),
    (Some(0xec), Extension::Select),
];

#[derive(Clone, Copy)]
enum Extension {
    Nop,
    FormAddress,
    PushLane,
    Offset,
    OffsetConstant,
    BitOffset,
    EntryRegister,
    Undefined,
    RegisterAddress,
    PieceEnd,
    Extend,
    Select,
}

pub struct Decoded {
    pub ops: Vec<Op>,
    /// Whether it uses any extension, as everything from AMD's own compiler does.
    pub is_extended: bool,
}

pub fn decode(expression: Slice<'_>, referents: &dyn Referents) -> Result<Decoded> {
    let mut decoder = Decoder { rest: expression, length: expression.len(), referents, is_extended: false };
    let (mut ops, mut starts) = (Vec::new(), Vec::new());
    while let Some(&code) = decoder.rest.first() {
        starts.push((decoder.position(), ops.len()));
        let unhandled = || Error::invalid(format!("Unhandled DWARF expression opcode {code:#x}"));
        ops.extend(decoder.operation(code).ok_or_else(unhandled)?);
    }
    starts.push((expression.len(), ops.len()));
    for op in &mut ops {
        if let Op::Skip(target) | Op::Branch(target) = op {
            let found = starts.binary_search_by_key(target, |start| start.0);
            *target = starts[found.map_err(|_| super::malformed())?].1;
        }
    }
    Ok(Decoded { ops, is_extended: decoder.is_extended })
}

struct Decoder<'a> {
    rest: Slice<'a>,
    length: usize,
    referents: &'a dyn Referents,
    is_extended: bool,
}

fn constant(bits: u64) -> Op {
    Op::Number(Number::generic(bits))
}

impl Decoder<'_> {
    fn position(&self) -> usize {
        self.length - self.rest.len()
    }

    fn unsigned(&mut self) -> Option<u64> {
        self.rest.read_uleb128().ok()
    }

    /// The targets of branches are still offsets in the expression.
    fn operation(&mut self, code: u8) -> Option<Vec<Op>> {
        let direct = EXTENSIONS.iter().find(|entry| entry.0 == Some(code));
        if direct.is_none() && code != USER && DwOp(code) != gimli::DW_OP_piece {
            let operation = Operation::parse(&mut self.rest, self.referents.encoding()).ok()?;
            return self.standard(operation);
        }
        self.rest.skip(1).ok()?;
        let extension = match direct {
            Some(entry) => entry.1,
            None if code == USER => {
                EXTENSIONS.get(usize::try_from(self.unsigned()?.checked_sub(1)?).ok()?)?.1
            }
            // gimli multiplies the size without a check.
            None => return Some(vec![Op::Piece { bits: self.unsigned()?.checked_mul(8)?, start: 0 }]),
        };
        self.is_extended = true;
        self.extension(extension)
    }

    fn extension(&mut self, extension: Extension) -> Option<Vec<Op>> {
        Some(match extension {
            Extension::Nop => Vec::new(),
            Extension::FormAddress => vec![Op::InSpace],
            Extension::PushLane => vec![Op::Lane],
            Extension::Offset => vec![Op::Offset(8)],
            Extension::OffsetConstant => vec![constant(self.unsigned()?), Op::Offset(8)],
            Extension::BitOffset => vec![Op::Offset(1)],
            // It needs call frame information, which is not read.
            Extension::EntryRegister => self.unsigned().map(|_| vec![Op::Undefined])?,
            Extension::Undefined => vec![Op::Undefined],
            Extension::RegisterAddress => {
                let (number, offset) = (self.unsigned()?, self.rest.read_sleb128().ok()?);
                [self.register_sum(number, offset), vec![Op::Swap, Op::InSpace]].concat()
            }
            Extension::PieceEnd => vec![Op::PieceEnd],
            Extension::Extend => vec![Op::Extend { bits: self.unsigned()?, count: self.unsigned()? }],
            Extension::Select => vec![Op::Select { bits: self.unsigned()?, count: self.unsigned()? }],
        })
    }

    fn register_sum(&self, number: u64, offset: i64) -> Vec<Op> {
        let register = self.referents.register(number);
        let load = Op::Load(register.map_or(1, |register| register.bytes), None);
        vec![Op::Register(register), load, constant(offset as u64), Op::Compute(number::PLUS)]
    }

    /// `Some(None)` is the generic type.
    fn base_type(&self, offset: UnitOffset) -> Option<Option<Base>> {
        if offset.0 == 0 { Some(None) } else { self.referents.base_type(offset).map(Some) }
    }

    fn address(&self, address: u64) -> Op {
        Op::Address(if address == 0 { 0 } else { address.wrapping_add(self.referents.base()) })
    }

    fn standard(&self, operation: Operation<Slice<'_>>) -> Option<Vec<Op>> {
        let target = |distance: i16| self.position().checked_add_signed(distance.into());
        Some(match operation {
            Operation::Nop => Vec::new(),
            Operation::UnsignedConstant { value } => vec![constant(value)],
            Operation::SignedConstant { value } => vec![constant(value as u64)],
            Operation::ConstantIndex { index } => vec![constant(self.referents.indexed_address(index)?)],
            Operation::TypedLiteral { base_type, value } => {
                vec![Op::Number(Number::from_bytes(value.slice(), self.base_type(base_type)?))]
            }
            Operation::Address { address } => vec![self.address(address)],
            Operation::AddressIndex { index } => vec![self.address(self.referents.indexed_address(index)?)],
            Operation::Register { register } => {
                vec![Op::Register(self.referents.register(register.0.into()))]
            }
            Operation::RegisterOffset { register, offset, base_type } => {
                let retyped = self.base_type(base_type)?.map(|base| Op::Reinterpret(Some(base)));
                self.register_sum(register.0.into(), offset).into_iter().chain(retyped).collect()
            }
            Operation::FrameOffset { offset } => vec![Op::Frame, constant(offset as u64), Op::Offset(8)],
            Operation::Deref { base_type, size, space } => {
                let address: &[Op] = if space { &[Op::Swap, Op::InSpace] } else { &[] };
                [address, &[Op::Load(size, self.base_type(base_type)?)]].concat()
            }
            Operation::Drop => vec![Op::Drop],
            Operation::Pick { index } => vec![Op::Pick(index)],
            Operation::Swap => vec![Op::Swap],
            Operation::Rot => vec![Op::Rotate],
            Operation::Abs => vec![Op::Absolute],
            Operation::Neg => vec![constant(u64::MAX), Op::Compute(number::TIMES)],
            Operation::Not => vec![constant(u64::MAX), Op::Compute(number::XOR)],
            Operation::PlusConstant { value } => vec![constant(value), Op::Compute(number::PLUS)],
            Operation::Convert { base_type } => vec![Op::Convert(self.base_type(base_type)?)],
            Operation::Reinterpret { base_type } => vec![Op::Reinterpret(self.base_type(base_type)?)],
            Operation::Skip { target: distance } => vec![Op::Skip(target(distance)?)],
            Operation::Bra { target: distance } => vec![Op::Branch(target(distance)?)],
            Operation::Piece { size_in_bits, bit_offset } => {
                vec![Op::Piece { bits: size_in_bits, start: bit_offset.unwrap_or(0) }]
            }
            Operation::ImplicitValue { data } => vec![Op::Implicit(data.slice().into())],
            Operation::StackValue => vec![Op::StackValue],
            // These stand for values that the program no longer has.
            Operation::ImplicitPointer { .. } | Operation::EntryValue { .. } => vec![Op::Undefined],
            other => vec![Op::Compute(number::arithmetic(&other)?)],
        })
    }
}
