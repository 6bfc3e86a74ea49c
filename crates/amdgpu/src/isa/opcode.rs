//! What the table says of one opcode: its name, the types of its operands, and what it does.

use jit::lockstep::Recipe;
use lanes::simd::Level;

pub use super::meaning::{Condition, Control, Element, Exchange, Half, Matrix, Meaning, Memory, Update};
use crate::exec::Handler;

/// A set of opcodes that are numbered together. The short vector encodings have the numbers of their long forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    Sop2,
    Sopk,
    Sop1,
    Sopc,
    Sopp,
    Smem,
    Vector,
    Packed,
    /// What exists only as half of a dual issue.
    Dual,
    Ds,
    Flat,
    Scratch,
    Global,
    Buffer,
    /// Encodings whose opcodes are not told apart.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    None,
    B16,
    F16,
    B32,
    F32,
    B64,
    /// A literal is sign-extended for it.
    I64,
    F64,
    /// A bit for each lane, or SCC in a scalar instruction.
    Mask,
    /// This many registers.
    Words(u8),
}

impl Type {
    /// The registers that it takes, if a mask takes one.
    pub const fn words(self) -> u8 {
        match self {
            Type::None => 0,
            Type::B64 | Type::I64 | Type::F64 => 2,
            Type::Words(count) => count,
            _ => 1,
        }
    }

    pub fn is_half(self) -> bool {
        matches!(self, Type::B16 | Type::F16)
    }

    pub fn format(self) -> Option<lanes::float::Format> {
        use lanes::float::Format;
        match self {
            Type::F16 => Some(Format::F16),
            Type::F32 => Some(Format::F32),
            Type::F64 => Some(Format::F64),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub result: Type,
    /// Whether it also gives a bit for each lane, or SCC.
    pub has_flag: bool,
    pub sources: [Type; 4],
}

impl Signature {
    pub const fn new(result: Type, given: &[Type]) -> Signature {
        let (mut sources, mut index) = ([Type::None; 4], 0);
        while index < given.len() {
            sources[index] = given[index];
            index += 1;
        }
        Signature { result, has_flag: false, sources }
    }

    pub fn arity(&self) -> usize {
        self.sources.iter().take_while(|&&source| source != Type::None).count()
    }
}

/// A result and a flag from the bits of four sources.
pub type LaneFunction = fn([u64; 4]) -> (u64, bool);

/// A function of one lane's sources, or of scalar ones.
#[derive(Clone, Copy)]
pub struct Formula {
    pub signature: Signature,
    pub body: Body,
    /// The same for the compiler.
    pub recipe: Option<Recipe>,
}

impl Formula {
    pub fn native(self, recipe: Recipe) -> Formula {
        Formula { recipe: Some(recipe), ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Body {
    Compiled(fn(Level) -> Handler),
    LaneByLane(LaneFunction),
}

/// The operations that obey the rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounded {
    Sum,
    Difference,
    ReverseDifference,
    Product,
    Fused,
    Narrowing,
    FromSigned,
    FromUnsigned,
    Scaling,
}

/// What sets an opcode apart from the others of its family.
#[derive(Clone, Copy)]
pub enum Trait {
    /// Its last source is its destination.
    Accumulates,
    /// The source with this index is a literal that follows it.
    Literal(usize),
    /// Its 16-bit immediate is not sign-extended.
    Unsigned,
    /// A comparison that exchanges its sources, inverts its answer, or also sets EXEC.
    Swapped,
    Inverted,
    SetsExec,
    /// A 16-bit result that leaves the high half alone even on CDNA.
    KeepsHigh,
    /// Sub-dword addressing only chooses its source.
    WritesWhole,
    /// It has one encoding, so its name takes no suffix.
    Bare,
    /// Its destination or its source is an accumulation register.
    ToAccumulator,
    FromAccumulator,
    /// An LDS instruction with two addresses, whose offsets count this many elements.
    Twice(u8),
    /// Its address is the lane's number times four.
    ByLane,
    /// Its sources are pairs of halves, whose `op_sel` and `neg` bits work as a packed instruction's do.
    Pairs,
    /// Its `neg_lo` bits say which of the first two sources are signed, and are given to it as a fourth.
    ChoosesSigns,
    /// Its `op_sel` bits choose the half or the byte of its destination, with this many bits.
    Inserts(u8),
    /// What it is under `clamp`.
    Saturates(Formula),
    Rounds(Rounded),
    /// It only moves, combines or selects bits.
    Moves,
    /// It leaves each bit of a source where it is, or else settles it, as the code that fills in a bit field does. One
    /// that `only_sets` them may be adding to a set instead.
    Masks {
        only_sets: bool,
    },
    /// It is the sum of its sources, each with this sign.
    Sums([i8; 3]),
    Transcendental,
    /// Its sources are an estimate of a quotient, the denominator and the numerator.
    EndsDivision,
    /// It neither flushes subnormal numbers nor computes with its sources.
    Inspects,
}

pub struct Opcode {
    pub name: String,
    pub family: Family,
    pub number: u16,
    pub signature: Signature,
    pub meaning: Meaning,
    pub traits: Vec<Trait>,
}

impl Opcode {
    /// The trait of the same kind as `like`, whatever either carries.
    pub fn get(&self, like: Trait) -> Option<Trait> {
        self.traits.iter().copied().find(|it| std::mem::discriminant(it) == std::mem::discriminant(&like))
    }

    pub fn has(&self, like: Trait) -> bool {
        self.get(like).is_some()
    }

    pub fn rounded(&self) -> Option<Rounded> {
        self.traits.iter().find_map(|it| if let Trait::Rounds(how) = it { Some(*how) } else { None })
    }

    pub fn saturating(&self) -> Option<Formula> {
        self.traits.iter().find_map(|it| if let Trait::Saturates(how) = it { Some(*how) } else { None })
    }

    pub fn control(&self) -> Option<Control> {
        if let Meaning::Control(control) = self.meaning { Some(control) } else { None }
    }

    pub fn memory(&self) -> Option<Memory> {
        if let Meaning::Memory(memory) = self.meaning { Some(memory) } else { None }
    }

    pub fn is_scalar(&self) -> bool {
        self.family <= Family::Smem
    }

    pub fn is_supported(&self) -> bool {
        !matches!(self.meaning, Meaning::Unsupported)
    }
}
