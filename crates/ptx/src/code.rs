//! Lowered code: what a warp executes.

use lanes::Row;
use lanes::simd::{Compiled, Signature};
use machine::CodeAddress;
use machine::memory::{Class, Segment};

use crate::compiled::Meaning;
use crate::dataflow::Dataflow;
use crate::floats::FloatOp;
use crate::link::FunctionId;
use crate::lower::{Debugging, Flow, Metering};
use crate::syntax::LocId;
use crate::warp::{Batches, Exec, Liveness};

/// The unit of register and stack storage: a 32-bit word for each lane. A 64-bit register takes two.
#[derive(Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub Row<u32>);

pub const LINE_BYTES: u32 = size_of::<Line>() as u32;

/// Where an operand is: a byte offset into the frame or, if the low bit is set, into the function's constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot(u32);

impl Slot {
    pub fn in_frame(line: u32) -> Slot {
        Slot(line * LINE_BYTES)
    }

    pub fn constant(line: u32) -> Slot {
        Slot(line * LINE_BYTES + 1)
    }

    #[inline(always)]
    pub fn bank(self) -> usize {
        self.0 as usize & 1
    }

    /// Its first line in the frame, unless it is a constant.
    #[inline(always)]
    pub fn line(self) -> Option<usize> {
        (self.bank() == 0).then_some((self.0 / LINE_BYTES) as usize)
    }

    /// The byte offset, with the bank's number added.
    #[inline(always)]
    pub fn biased_offset(self) -> usize {
        self.0 as usize
    }
}

/// The arguments of every instruction handler.
pub struct Handler;

impl Signature for Handler {
    type State<'a> = Exec<'a>;
    type Input = Op;
}

pub type Closure = Box<dyn Fn(&mut Exec<'_>, &Op) + Send + Sync>;

/// The slots that an op holds in itself.
pub const MAX_OPERANDS: usize = 6;

/// One step of execution. A PTX instruction becomes one of these, or sometimes a few.
pub struct Op {
    pub action: Action,
    /// What it writes, then what it reads, as far as they fit. [`Op::operands`] has them all.
    pub slots: [Slot; MAX_OPERANDS],
    /// All of its slots if there are more than fit, and otherwise none.
    pub long_list: Box<[Slot]>,
    pub detail: Detail,
    /// Its own place in the function.
    pub pc: u32,
}

impl Op {
    /// What it writes, then what it reads, however many they are. A short list ends in padding.
    #[inline(always)]
    pub fn operands(&self) -> &[Slot] {
        if self.long_list.is_empty() { &self.slots } else { &self.long_list }
    }

    /// The slots of the values that a load or store moves.
    #[inline(always)]
    pub fn elements(&self) -> &[Slot] {
        &self.slots[..usize::from(self.detail.count)]
    }
}

/// What a SIMD handler needs to know besides its operands.
#[derive(Clone, Copy)]
pub struct Detail {
    pub offset: u64,
    pub class: Class,
    /// The elements of a vector access.
    pub count: u8,
}

impl Default for Detail {
    fn default() -> Detail {
        Detail { offset: 0, class: Class { space: None, writes: false }, count: 1 }
    }
}

pub enum Action {
    /// A frequent operation, compiled for this processor's vector instructions.
    Simd(Compiled<Handler>),
    Closure(Closure),
    Jump(u32),
    /// Lanes whose predicate equals `when` go to `target`.
    Branch {
        when: bool,
        target: u32,
    },
    /// Each lane goes to the target that its operand selects.
    Table(Box<[u32]>),
    Call(Box<Call>),
    Return,
    Exit,
}

/// Consecutive lines of a frame, which hold one parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: u32,
    pub lines: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.first as usize..(self.first + self.lines) as usize
    }
}

pub struct Call {
    /// `None` if the operand holds each lane's function pointer.
    pub callee: Option<FunctionId>,
    pub arguments: Vec<Span>,
    pub results: Vec<Span>,
}

/// The PTX instruction from which an op came.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    pub line: u32,
    pub loc: Option<LocId>,
}

/// A shared variable that a function names.
#[derive(Clone, Debug)]
pub struct SharedVariable {
    pub name: std::sync::Arc<str>,
    pub address: u64,
    pub size: u32,
    pub alignment: u32,
}

/// A lowered function.
///
/// Its frame starts with its stack, which holds parameters and local variables a word to a line, as hardware
/// interleaves them. Its registers follow.
pub struct Function {
    pub id: FunctionId,
    /// In an order where lanes that have diverged meet again soonest if the earliest always run first.
    pub ops: Vec<Op>,
    pub sources: Vec<Source>,
    pub dataflow: Vec<Dataflow>,
    pub meanings: Vec<Meaning>,
    /// `None` if it is only ever interpreted.
    pub compiled: Option<jit::Compiled>,
    pub flow: Flow,
    pub liveness: Liveness,
    pub batches: Batches,
    pub metering: Metering,
    pub debugging: Debugging,
    /// One for each op if NaNs are looked for, and otherwise none.
    pub floats: Vec<FloatOp>,
    /// The ops that start asynchronous matrix products, if a checker follows their accumulators.
    pub products: Vec<u32>,
    pub constants: Vec<Line>,
    pub stack_lines: u32,
    pub frame_lines: u32,
    /// The lines that could be read before they are written.
    pub zeroed: Vec<Span>,
    pub parameters: Vec<Span>,
    pub results: Vec<Span>,
    /// What has an address in local memory, relative to the frame's, in address order.
    pub locals: Vec<Segment>,
    /// The range of local addresses that `locals` and the gaps around them take.
    pub local_extent: u64,
    pub needs: Needs,
}

impl Function {
    /// The ops from `start` that lanes can run before they come to `limit`.
    #[inline(always)]
    pub fn straight(&self, start: u32, limit: u32) -> &[Op] {
        self.ops.get(start as usize..self.ops.len().min(limit as usize)).unwrap_or_default()
    }

    /// The value in a slot that is not in the frame.
    pub fn constant(&self, slot: Slot, is_wide: bool) -> u64 {
        let [low, high, ..] = self.constants[(slot.0 / LINE_BYTES) as usize].0;
        u64::from(low) | if is_wide { u64::from(high) << 32 } else { 0 }
    }
}

/// What a function asks of the kernels that call it.
#[derive(Default)]
pub struct Needs {
    pub local_bytes: u32,
    /// The most 32-bit registers that are live at once.
    pub registers: u32,
    pub shared: Vec<SharedVariable>,
    pub reserved_shared: bool,
    pub transfers: bool,
    pub callees: Vec<FunctionId>,
    pub calls_pointers: bool,
    pub allocates: bool,
    /// What could not be lowered, and where.
    pub stops: Vec<(machine::fault::Cause, Source)>,
}

pub fn code_address(function: FunctionId, pc: u32) -> CodeAddress {
    CodeAddress(u64::from(function.0) << 32 | u64::from(pc))
}

pub fn split_code_address(address: CodeAddress) -> (FunctionId, u32) {
    (FunctionId((address.0 >> 32) as u32), address.0 as u32)
}
