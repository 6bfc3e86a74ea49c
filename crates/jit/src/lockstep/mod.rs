//! What an instruction set tells the compiler when all lanes of a warp are always at one instruction.
//!
//! Such a warp has one or two rows of 32 lanes. The frame holds each vector register's rows in turn, and a
//! [table](SCALARS) holds the scalar registers. Some of those are the *mask* of the lanes that run, which the code itself
//! changes. A region is compiled for one [kind of mask](crate::Variant::of_mask), and is left when the mask changes.

mod liveness;

pub(crate) use liveness::{Cells, Program};

use crate::{Access, Term};

/// The [table](crate::Session::tables) of the scalar registers, which compiled code also writes.
pub const SCALARS: u8 = 0;
/// The table of [shortcuts](machine::memory::Shortcut) to what only the instruction set knows, such as arguments.
pub const OWN_SHORTCUTS: u8 = 1;
/// The first vector registers hold nothing from one instruction to the next, and compiled code may use them.
pub const SPARE_VECTORS: u16 = 6;

pub struct Description {
    /// The last must not go on to another.
    pub instructions: Vec<Instruction>,
    pub rows: u8,
    /// The first scalar register of the mask, which has one for each row.
    pub mask: u16,
}

/// A register of 32 bits, or of 32 for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Scalar(u16),
    Vector(u16),
}

impl Cell {
    /// How many of each kind there can be.
    pub const SCALARS: u16 = 320;
    pub const VECTORS: u16 = 640;

    pub(crate) fn after(self, count: u16) -> Cell {
        match self {
            Cell::Scalar(index) => Cell::Scalar(index + count),
            Cell::Vector(index) => Cell::Vector(index + count),
        }
    }
}

pub struct Instruction {
    pub kind: Kind,
    /// What it uses of earlier instructions' results, apart from the mask. That includes what it may leave unchanged.
    pub reads: Vec<Cell>,
    /// What it leaves for later instructions. A vector is written only in the lanes that run.
    pub writes: Vec<Cell>,
    /// Whether it reads vectors in lanes that do not run.
    pub sees_idle_lanes: bool,
}

pub enum Kind {
    /// These in turn. It must do no harm to start again from the first, until the last access or condition is past.
    Parts(Vec<Part>),
    /// The interpreter's handlers do it.
    Handler,
    Jump(u32),
    /// It goes to `target` if the scalar registers that it reads have a bit set, or if they have none unless `when`.
    Branch {
        when: bool,
        target: u32,
    },
    /// The interpreter's loop does it, and then comes the next.
    Interpreted,
    /// The same, but it may read any register and go anywhere.
    Unknown,
    /// The interpreter ends the warp.
    End,
}

pub enum Part {
    Formula(Formula),
    /// A load fills a register for each word or part of one. Into scalar registers it is made whichever lanes run.
    Load {
        access: Access,
        address: Address,
        destination: Cell,
    },
    Store {
        access: Access,
        address: Address,
        data: u16,
    },
    /// A scalar register gets what a vector one has in the lowest lane that runs.
    FirstLane {
        destination: u16,
        source: u16,
    },
    /// The interpreter gets the instruction if a running lane has its bit set in the scalar registers from this one on.
    Unless(u16),
}

/// The sum of two operands at the width of the first, without these low bits.
#[derive(Clone, Copy)]
pub struct Address {
    pub terms: [Operand; 2],
    pub ignored: u64,
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub source: Source,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Source {
    Constant(u64),
    /// This many registers, beyond which it reads as zero.
    Cells(Cell, u8),
    LaneNumber,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Narrow,
    Wide,
    /// All ones or zero: by the lane's bit of a scalar source, or in a scalar formula by whether that has any.
    Flag,
}

/// A function of four operands, of which it need not have all.
#[derive(Clone, Copy)]
pub enum Recipe {
    /// If the formula has no destination this gives its flag. Otherwise any flag says that the result is not zero.
    Plain(for<'t> fn([Term<'t>; 4]) -> Term<'t>),
    Flagged(for<'t> fn([Term<'t>; 4]) -> (Term<'t>, Term<'t>)),
}

pub struct Formula {
    pub recipe: Recipe,
    /// Whether each running lane has its own result. Otherwise there is one, whichever lanes run.
    pub by_lane: bool,
    pub operands: [Operand; 4],
    /// Each is a register and a count. They are filled from the low word on, and then with zeros.
    pub destination: Option<(Cell, u8)>,
    /// A bit for each lane, which is clear for an idle one, or else one or zero.
    pub flag: Option<(u16, u8)>,
    pub inverts_flag: bool,
}
