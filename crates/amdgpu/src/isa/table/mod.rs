//! The table of opcodes. A row gives a name, a number on CDNA and on RDNA, a meaning, and any traits.
//!
//! A name with a bar has its CDNA form before the bar and its RDNA form after it.

mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod matrix;
mod memory;
mod packed;
mod scalar;

use std::sync::{LazyLock, OnceLock};

use super::opcode::{Formula, Signature};
use super::{Family, Meaning, Opcode, Trait, Type};
use crate::Target;
use crate::native::recipes;

/// Where the short vector encodings lie among the long ones. Comparisons come first.
pub const FIRST_VOP2: u32 = 256;

pub fn first_vop1(target: Target) -> u32 {
    if target.is_rdna() { 384 } else { 320 }
}

pub fn first_vop3(target: Target) -> u32 {
    first_vop1(target) + 128
}

/// Every opcode of a target, by family and number.
pub fn opcodes(target: Target) -> &'static [Opcode] {
    static TABLES: [OnceLock<Vec<Opcode>>; Target::ALL.len()] =
        [const { OnceLock::new() }; Target::ALL.len()];
    TABLES[target as usize].get_or_init(|| {
        let mut table = Table { target, opcodes: Vec::new() };
        let parts =
            [scalar::add, control::add, integer::add, float::add, convert::add, compare::add, packed::add];
        parts.into_iter().chain([matrix::add, memory::add]).for_each(|add| add(&mut table));
        table.opcodes.sort_by_key(|opcode| (opcode.family, opcode.number));
        table.opcodes
    })
}

pub fn find(target: Target, family: Family, number: u16) -> Option<&'static Opcode> {
    let all = opcodes(target);
    all.binary_search_by_key(&(family, number), |opcode| (opcode.family, opcode.number))
        .ok()
        .map(|at| &all[at])
}

/// What stands for `image` or `tbuffer` instructions, or else for data.
pub fn other(name: &str) -> &'static Opcode {
    static OTHERS: LazyLock<[Opcode; 3]> = LazyLock::new(|| {
        let (signature, meaning) = UNSUPPORTED;
        [".long", "image", "tbuffer"].map(|name| Opcode {
            name: name.into(),
            family: Family::Other,
            number: 0,
            signature,
            meaning,
            traits: Vec::new(),
        })
    });
    OTHERS.iter().find(|opcode| opcode.name == name).unwrap_or(&OTHERS[0])
}

/// An opcode's number in one encoding.
#[derive(Clone, Copy)]
enum Code {
    Absent,
    In(Family, u16),
    Vop1(u16),
    Vop2(u16),
    Vop3(u16),
}

/// A number, perhaps on only one of the CDNA targets.
#[derive(Clone, Copy)]
struct Column(Code, Option<Target>);

impl From<Code> for Column {
    fn from(code: Code) -> Column {
        Column(code, None)
    }
}

impl Code {
    fn on_90a(self) -> Column {
        Column(self, Some(Target::Gfx90a))
    }

    fn on_942(self) -> Column {
        Column(self, Some(Target::Gfx942))
    }
}

type Definition = (Signature, Meaning);

const UNSUPPORTED: Definition = (Signature::new(Type::None, &[]), Meaning::Unsupported);

impl From<Formula> for Definition {
    fn from(formula: Formula) -> Definition {
        (formula.signature, Meaning::Formula(formula))
    }
}

struct Table {
    target: Target,
    opcodes: Vec<Opcode>,
}

impl Table {
    fn add(
        &mut self,
        names: &str,
        columns: [Column; 2],
        (signature, mut meaning): Definition,
        traits: &[Trait],
    ) {
        let is_rdna = self.target.is_rdna();
        let Column(code, only) = columns[usize::from(is_rdna)];
        let (family, number) = match code {
            _ if only.is_some_and(|only| only != self.target) => return,
            Code::Absent => return,
            Code::In(family, number) => (family, number),
            Code::Vop1(number) => (Family::Vector, first_vop1(self.target) as u16 + number),
            Code::Vop2(number) => (Family::Vector, FIRST_VOP2 as u16 + number),
            Code::Vop3(number) => (Family::Vector, number),
        };
        let name = names.split_once('|').map_or(names, |(cdna, rdna)| if is_rdna { rdna } else { cdna });
        if let Meaning::Formula(formula) | Meaning::SetExec { formula, .. } = &mut meaning {
            formula.recipe = formula.recipe.or_else(|| recipes::named(names.split('|').next()?));
        }
        self.opcodes.push(Opcode {
            name: name.into(),
            family,
            number,
            signature,
            meaning,
            traits: traits.into(),
        });
    }
}

macro_rules! rows {
    ($table:ident: $($name:expr, $cdna:expr, $rdna:expr, $definition:expr $(, $trait:expr)*;)*) => {
        $($table.add(&$name, [$cdna.into(), $rdna.into()], $definition.into(), &[$($trait),*]);)*
    };
}
use rows;
