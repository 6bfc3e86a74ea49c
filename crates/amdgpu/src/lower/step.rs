//! Steps, the simple operations that an instruction is made of, as plain data beside their handlers.

use jit::lockstep::Recipe;
use lanes::float::Rounding;
use machine::fault::Cause;

use crate::exec::Handler;
use crate::exec::address::Transfer;
use crate::exec::exchange::Movement;
use crate::exec::matrix::Product;
use crate::isa::opcode::{LaneFunction, Rounded, Signature};

/// Scalar registers that no instruction can name: SCC, where unwanted results go, and those that pass values
/// between the steps of one instruction.
pub const SCC: u8 = 192;
pub const DISCARDED: u8 = 200;
pub const FIRST_SCALAR_TEMPORARY: u8 = 224;

/// The vector file starts with room for broadcast scalars and with temporaries. `v0` follows.
pub const FIRST_TEMPORARY: u16 = jit::lockstep::SPARE_VECTORS;
pub const FIRST_VECTOR: u16 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// It reads as zero.
    None,
    Constant(u64),
    Scalar {
        index: u8,
        words: u8,
    },
    Vector {
        register: u16,
        words: u8,
    },
}

impl Slot {
    #[inline(always)]
    pub fn words(self) -> u8 {
        match self {
            Slot::None | Slot::Constant(_) => 0,
            Slot::Scalar { words, .. } | Slot::Vector { words, .. } => words,
        }
    }

    /// The first register of a vector.
    #[inline(always)]
    pub fn register(self) -> usize {
        if let Slot::Vector { register, .. } = self { register.into() } else { 0 }
    }

    /// Some of its words, from the one with this index on.
    #[inline(always)]
    pub fn part(self, first: u8, words: u8) -> Slot {
        match self {
            Slot::None => Slot::None,
            Slot::Constant(value) => Slot::Constant(value.unbounded_shr(32 * u32::from(first))),
            Slot::Scalar { index, .. } => Slot::Scalar { index: index + first, words },
            Slot::Vector { register, .. } => Slot::Vector { register: register + u16::from(first), words },
        }
    }

    #[inline(always)]
    pub fn word(self, index: u8) -> Slot {
        self.part(index, 1)
    }

    pub fn each_word(self) -> impl Iterator<Item = Slot> {
        (0..self.words()).map(move |index| self.word(index))
    }

    pub fn overlaps(self, other: Slot) -> bool {
        self.each_word().any(|word| other.each_word().any(|others| word == others))
    }

    /// Whether it holds nothing from one instruction to the next.
    pub fn is_temporary(self) -> bool {
        match self {
            Slot::Scalar { index, .. } => index >= DISCARDED,
            Slot::Vector { register, .. } => register < FIRST_VECTOR,
            _ => true,
        }
    }
}

/// How a step's results depend on its sources, for those who follow values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Each lane's result is computed from its own sources, or a scalar one from scalars.
    Computes,
    /// The same, but only by moving, masking or choosing bits.
    Moves,
    /// Each result may depend on any lane's sources.
    Mixes,
    /// Its handler moves values between lanes or registers, and the other sources say which.
    Exchanges,
    Accesses,
    /// Its sources decide what the wave does.
    Steers,
    ReadsClock,
    /// What it does can be seen outside the wave, other than in memory.
    Signals,
}

pub enum Detail {
    None,
    Number(u64),
    Function(LaneFunction),
    Rounded(Rounded, Rounding),
    Transfer(Transfer),
    Movement(Box<Movement>),
    Product(Product),
    Cause(Box<Cause>),
}

impl Detail {
    #[inline(always)]
    pub fn number(&self) -> u64 {
        if let Detail::Number(number) = self { *number } else { 0 }
    }
}

/// A vector step writes only the lanes of EXEC.
pub struct Step {
    pub handler: Handler,
    /// The index of its instruction in its function.
    pub instruction: u32,
    pub rule: Rule,
    pub destination: Slot,
    /// The mask that gets a bit from each lane, or SCC.
    pub flag: Slot,
    /// Whether that bit is inverted.
    pub inverts: bool,
    pub sources: [Slot; 4],
    /// The types of a formula's operands.
    pub signature: Signature,
    pub detail: Detail,
    /// Its formula's, unless the detail says otherwise.
    pub recipe: Option<Recipe>,
}

/// A function's steps under one floating-point mode.
pub struct Lowered {
    pub steps: Vec<Step>,
    /// Where each instruction's steps start, and where the last's end.
    pub starts: Vec<u32>,
    /// The vector registers that they need, temporaries included.
    pub registers: usize,
    /// What has been compiled of them for the host, if anything may be.
    pub compiled: Option<jit::Compiled>,
}

impl Lowered {
    pub fn steps_of(&self, instruction: u32) -> &[Step] {
        &self.steps
            [self.starts[instruction as usize] as usize..self.starts[instruction as usize + 1] as usize]
    }

    /// The steps of an instruction and of all that follow.
    #[inline(always)]
    pub fn steps_from(&self, instruction: u32) -> &[Step] {
        &self.steps[self.starts[instruction as usize] as usize..]
    }

    /// The words that an instruction reads, apart from the EXEC under which it runs.
    pub fn reads(&self, instruction: u32) -> impl Iterator<Item = Slot> {
        lasting(self.steps_of(instruction).iter().flat_map(|step| step.sources))
    }

    pub fn writes(&self, instruction: u32) -> impl Iterator<Item = Slot> {
        lasting(self.steps_of(instruction).iter().flat_map(|step| [step.destination, step.flag]))
    }

    /// Whether an instruction does nothing but work out its results from its sources.
    pub fn only_computes(&self, instruction: u32) -> bool {
        self.steps_of(instruction).iter().all(|step| matches!(step.rule, Rule::Computes | Rule::Moves))
    }
}

fn lasting(slots: impl Iterator<Item = Slot>) -> impl Iterator<Item = Slot> {
    slots.filter(|slot| !slot.is_temporary()).flat_map(Slot::each_word)
}
