//! What a decoder says about a step for the compiler. A step about which it says nothing is left to its handler.

use jit::Comparison;
use lanes::float::Rounding;

use crate::exec::Format;

#[derive(Clone, Copy, Default)]
pub enum Meaning {
    #[default]
    Opaque,
    Nothing,
    /// A function of each lane's operands, with the types of the first and of the result.
    Lanewise {
        verb: Option<Verb>,
        from: Type,
        to: Type,
    },
    /// A plain load or store, through its op's address and detail.
    Load(Format),
    Store(Format),
    /// The same where the address is known to be this offset in the frame's stack.
    LoadFromStack(u32),
    StoreToStack(u32),
    /// A read of one of the [`Table`]s.
    Input(Table, u32),
    /// A block barrier, which may be a plain one.
    Barrier(Option<PlainBarrier>),
}

/// A barrier whose number is a constant, and which only waits for the whole block.
#[derive(Clone, Copy)]
pub struct PlainBarrier {
    pub barrier: u32,
    pub aligned: bool,
}

/// What stays the same while a warp runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Arguments,
    BlockIndex,
    BlockShape,
    GridShape,
    /// Those below have a word for each lane.
    ThreadIndex,
    LaneConstants,
}

/// How a handler's closure reads or writes a lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer {
        bits: u32,
        signed: bool,
    },
    Single,
    /// An `f32` that is flushed as it is read.
    Flushed,
    Double,
    Half,
    Brain,
    Other,
}

#[derive(Clone, Copy)]
pub enum Verb {
    /// Between integers, from an integer to the nearest float, or between float formats.
    Convert,
    Add,
    Sub,
    /// The product at the result's width, plus any third operand.
    Mul,
    MulHigh,
    Div,
    Rem,
    Neg,
    Abs,
    Extreme {
        max: bool,
    },
    And,
    Or,
    Xor,
    Not,
    Shl,
    Shr,
    Funnel {
        left: bool,
        wraps: bool,
    },
    LookUp,
    ExtractField,
    InsertField,
    Permute,
    CountOnes,
    Compare {
        test: Comparison,
        negated: bool,
    },
    Select,
    /// Two words, or two halves of one, with the low one first.
    Join,
    HighWord,
    /// The first operand shifted right by the second, and masked by the third.
    Part,
    /// A float to a 32-bit integer, toward zero and saturating.
    Truncate {
        signed: bool,
    },
    /// Two `f32` to a pair of this type, with the high one first.
    Pack(Type),
    CopySign,
    Float {
        verb: FloatVerb,
        ftz: bool,
    },
}

/// Each rounds to nearest.
#[derive(Clone, Copy)]
pub enum FloatVerb {
    Add,
    Sub,
    Mul,
    Fma,
    Div,
    Rcp,
    Sqrt,
    Rsqrt,
    Neg,
    Abs,
    Extreme { max: bool },
    Whole(Rounding),
}
