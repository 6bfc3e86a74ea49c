//! The instruction sets as data: one table of opcodes, from which instructions are decoded, printed and given a meaning.

mod coverage;
mod decode;
mod meaning;
pub mod opcode;
mod print;
mod table;
#[cfg(test)]
pub mod tests;

pub use coverage::coverage;
pub use decode::decode;
pub use opcode::{Family, Meaning, Opcode, Trait, Type};

use crate::Target;

/// What decides how machine code is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub target: Target,
    /// 32 or 64.
    pub wave_size: u32,
}

impl Dialect {
    /// The scalar registers that a mask of lanes takes, which is also the rows that a vector register takes.
    pub fn mask_words(self) -> u8 {
        (self.wave_size / 32) as u8
    }
}

/// Scalar registers that have a purpose. RDNA encodes `M0` and `NULL` the other way round.
pub const STACK_POINTER: u8 = 32;
pub const FRAME_POINTER: u8 = 33;
pub const VCC: u8 = 106;
pub const M0: u8 = 124;
pub const NULL: u8 = 125;
pub const EXEC: u8 = 126;
/// The number of the first accumulation register among the vector registers.
pub const FIRST_ACCUMULATOR: u16 = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    #[default]
    None,
    Scalar {
        index: u8,
        words: u8,
    },
    Vector {
        index: u16,
        words: u8,
    },
    /// An inline constant, an aperture or a condition, by its code from 128 to 254.
    Special(u8),
    Literal(u32),
}

/// Fields with a bit for each source have the first source in the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    pub negate: u8,
    pub absolute: u8,
    /// Which operands are the high halves of their registers. The fourth bit is the destination's.
    pub select: u8,
    /// The same for the high half of a packed result.
    pub select_high: u8,
    pub negate_high: u8,
    pub clamp: bool,
    /// 1, 2 and 3 multiply the result by 2, 4 and a half.
    pub scale: u8,
    /// Whether it is in the 64-bit encoding.
    pub is_long: bool,
    pub extension: Extension,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    /// Sub-dword addressing. A part is a byte from 0 to 3, a half from 4 to 5, or 6 for the whole register.
    Parts { sources: [u8; 2], signed: u8, destination: u8, unused: u8 },
    /// Data-parallel primitives: the first source comes from another lane.
    Rows { control: u16, rows: u8, banks: u8, zeroes: bool, reads_inactive: bool },
    /// The same within groups of eight lanes, each with three bits of `lanes`.
    Eights { lanes: u32, reads_inactive: bool },
    /// How a matrix instruction broadcasts the blocks of A and permutes the lanes of B.
    Broadcast { size: u8, block: u8, pattern: u8 },
}

/// The bits of a memory instruction, under their oldest names. On gfx942 `glc`, `slc` and `scc` are `sc0`, `nt` and `sc1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryBits {
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
    pub scc: bool,
    /// Whether a buffer instruction's vector address has an offset, and an index.
    pub has_offset: bool,
    pub has_index: bool,
    /// Whether a load goes to LDS rather than to registers, and whether an LDS instruction means the global data share.
    pub to_lds: bool,
    pub gds: bool,
}

/// A decoded instruction.
///
/// A memory instruction's sources are its vector address, its data, its scalar base or second data, and its scalar
/// offset.
#[derive(Clone)]
pub struct Instruction {
    pub opcode: &'static Opcode,
    pub dialect: Dialect,
    /// In its code object.
    pub address: u64,
    pub size: u8,
    pub destination: Operand,
    /// The mask that a comparison or a carry goes to.
    pub flag: Operand,
    pub sources: [Operand; 4],
    /// An offset, a 16-bit field, or all of the first word of what cannot be decoded.
    pub immediate: i32,
    pub modifiers: Modifiers,
    pub bits: MemoryBits,
    /// What is issued with it.
    pub partner: Option<Box<Instruction>>,
}

/// The values that an `s_waitcnt` lets its counters keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub vector: u32,
    pub export: u32,
    /// LDS, scalar memory and messages.
    pub other: u32,
}

impl Counts {
    pub fn of(field: i32, target: Target) -> Counts {
        let field = field as u32 & 0xffff;
        match target.is_rdna() {
            true => Counts { vector: field >> 10, export: field & 7, other: field >> 4 & 63 },
            false => Counts {
                vector: field & 15 | field >> 14 << 4,
                export: field >> 4 & 7,
                other: field >> 8 & 15,
            },
        }
    }
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.size)
    }

    /// Where it goes, if its immediate is a branch's.
    pub fn branch_target(&self) -> u64 {
        self.end().wrapping_add_signed(4 * i64::from(self.immediate))
    }

    /// Itself, and what is issued with it.
    pub fn parts(&self) -> impl Iterator<Item = &Instruction> {
        std::iter::once(self).chain(self.partner.as_deref())
    }
}

impl Operand {
    pub fn overlaps(self, other: Operand) -> bool {
        let meet = |a: u16, m: u8, b: u16, n: u8| a < b + u16::from(n) && b < a + u16::from(m);
        match (self, other) {
            (Operand::Vector { index: a, words: m }, Operand::Vector { index: b, words: n }) => {
                meet(a, m, b, n)
            }
            (Operand::Scalar { index: a, words: m }, Operand::Scalar { index: b, words: n }) => {
                a != NULL && meet(a.into(), m, b.into(), n)
            }
            _ => false,
        }
    }
}
