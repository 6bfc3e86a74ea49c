//! What an instruction set tells the compiler about each op.

use machine::memory::Class;
use smallvec::SmallVec;

use crate::{Group, Tool, Value};

/// The bytes of a line, which holds a 32-bit word for each lane.
pub const LINE: u32 = 4 * lanes::WIDTH as u32;

/// A line of the frame, or two that hold 64 bits for each lane. Registers of different widths share no line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub line: u32,
    pub wide: bool,
}

impl Register {
    /// Its bytes in the frame.
    pub(crate) fn bytes(self) -> std::ops::Range<u32> {
        self.line * LINE..(self.line + 1 + u32::from(self.wide)) * LINE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Constant { bits: u64, wide: bool },
}

/// Gives a result from the sources, or `None` to leave these sources to the handler.
pub type Formula = Box<dyn Fn(&mut Group<'_>, &[Value]) -> Option<Value> + Send + Sync>;

/// A function, with an instruction for each of its ops.
pub struct Description {
    pub instructions: Vec<Instruction>,
    /// The lines below this are the stack, which pointers can reach, so they are always kept up to date.
    pub stack_lines: u32,
    pub tool: Tool,
}

pub struct Instruction {
    pub kind: Kind,
    /// Every register that it changes or looks at, apart from the stack.
    pub writes: SmallVec<[Register; 2]>,
    pub reads: SmallVec<[Operand; 3]>,
}

pub enum Kind {
    Nothing,
    /// A function of each lane's own operands.
    Formula(Formula),
    /// Copies words, where a wide operand is two, until it has written all that it writes. Only this names lines of the
    /// stack.
    Move,
    Input(Input),
    /// It reads its address, and writes each element.
    Load(Access),
    /// It reads each element, and then its address.
    Store(Access),
    /// The interpreter's handler does it, and may reach the stack.
    Handler,
    Jump(u32),
    /// Lanes whose operand is all ones, or zero unless `when`, go to `target`.
    Branch {
        when: bool,
        target: u32,
    },
    /// Only the interpreter's loop can do it. Lanes go on at one of these.
    Interpreted(Vec<u32>),
}

/// A read of what does not change while a warp runs, from one of [`Session::tables`](crate::Session::tables).
#[derive(Clone, Copy)]
pub struct Input {
    pub table: u8,
    pub offset: u32,
    /// Whether it is a word for each lane, and not one value for each register written.
    pub by_lane: bool,
}

/// A plain access to memory.
#[derive(Clone, Copy)]
pub struct Access {
    pub class: Class,
    /// Added to the address, at the address's own width.
    pub offset: i64,
    /// The bytes of each element, and whether a load extends it by its sign.
    pub element: u32,
    pub signed: bool,
    pub count: u32,
    /// What each lane's address must be a multiple of.
    pub alignment: u32,
}

impl Access {
    /// The bytes of one lane.
    pub fn size(&self) -> u32 {
        self.element * self.count
    }
}

impl Instruction {
    pub(crate) fn registers_read(&self) -> impl Iterator<Item = Register> {
        self.reads.iter().filter_map(|operand| match operand {
            Operand::Register(register) => Some(*register),
            Operand::Constant { .. } => None,
        })
    }

    pub(crate) fn successors(&self, pc: u32) -> SmallVec<[u32; 2]> {
        match &self.kind {
            Kind::Jump(target) => [*target].into_iter().collect(),
            Kind::Branch { target, .. } => [pc + 1, *target].into(),
            Kind::Interpreted(successors) => successors.as_slice().into(),
            _ => [pc + 1].into_iter().collect(),
        }
    }

    pub(crate) fn access(&self) -> Option<&Access> {
        match &self.kind {
            Kind::Load(access) | Kind::Store(access) => Some(access),
            _ => None,
        }
    }
}
