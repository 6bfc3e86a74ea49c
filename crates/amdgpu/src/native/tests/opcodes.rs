//! Each opcode that has a recipe against its handler, with modifiers, on awkward values and under each kind of mask.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use jit::Tier;
use jit::lockstep::{Cell, Kind};
use lanes::simd::Level;

use super::{DIALECTS, Engine, assemble, effort};
use crate::isa::{self, Dialect, EXEC, Instruction, M0, Meaning, NULL, VCC, tests};
use crate::lower::{self, FIRST_VECTOR, SCC, Setting};

const BLOCKS: usize = 64;
/// Memory is a table with a column for each thread: some rows of operands, then one of masks, then the results.
const COLUMNS: usize = 64 * BLOCKS;
const OPERANDS: usize = 10;
const ROWS: usize = 2 * OPERANDS;

/// Integers, singles and the high words of doubles, at which behaviour changes.
const EDGES: [u32; 32] = [
    0,
    0,
    0,
    1,
    2,
    31,
    32,
    64,
    0x8000,
    0xffff,
    0x7c01,
    0x0010_0000,
    0x007f_ffff,
    0x0080_0000,
    0x0c00_0000,
    0x3f00_0000,
    0x3f80_0000,
    0x3ff0_0000,
    0x41df_ffff,
    0x41e0_0000,
    0x41f0_0000,
    0x477f_f000,
    0x4f00_0000,
    0x4f80_0000,
    0x7e80_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7fa0_0000,
    0x7fd0_0000,
    0x7ff0_0000,
    0x7ff8_0000,
    0x7fff_ffff,
];

fn operand(random: &mut Rng) -> u32 {
    let edge = EDGES[random.usize(..EDGES.len())] ^ (u32::from(random.u8(..3) == 0) << 31);
    match random.u8(..8) {
        0..4 => edge,
        4 => edge.wrapping_add_signed(random.i32(-1..=1)),
        5 => random.i32(-2200..2200) as u32,
        _ => random.u32(..),
    }
}

fn table(random: &mut Rng) -> Vec<u32> {
    let mut table = vec![0; ROWS * COLUMNS];
    for column in 0..COLUMNS {
        // Operands are often equal.
        let period = [1, 2, 4, OPERANDS, OPERANDS, OPERANDS][random.usize(..6)];
        for row in 0..OPERANDS {
            let is_copy = (period..period + 2).contains(&row);
            table[row * COLUMNS + column] =
                if is_copy { table[(row - period) * COLUMNS + column] } else { operand(random) };
        }
    }
    for (block, mask) in table[OPERANDS * COLUMNS..].chunks_mut(64).take(BLOCKS).enumerate() {
        let (all, some) = (u32::MAX, random.u32(..));
        mask[..2].copy_from_slice(
            &[[some, !some], [some, 0], [0, all], [0, 0]].get(block % 16).unwrap_or(&[all; 2])[..],
        );
    }
    table
}

/// The registers that an instruction reads or writes, and those that it writes, if all of it is compiled.
fn registers(instruction: &Instruction) -> Option<[Vec<Cell>; 2]> {
    let dialect = instruction.dialect;
    let windows =
        machine::memory::Windows { shared: 1 << 40, local: 2 << 40, constant: 3 << 40, parameter: 4 << 40 };
    let setting = Setting { dialect, level: Level::BASELINE, tier: Tier::None, windows, base: 0, mode: 0xf0 };
    let instructions = [instruction.clone(), isa::decode(&[], instruction.end(), dialect)];
    let code = lower::lower("", &instructions, setting);
    let kind = crate::native::describe(&instructions, &code, dialect).instructions.swap_remove(0).kind;
    let is_plain = instruction.opcode.memory().is_none() && instruction.opcode.control().is_none();
    let cells =
        |slots| Vec::from_iter(crate::native::cells(slots).into_iter().filter(|&it| name(it).is_some()));
    let (reads, writes) = (Vec::from_iter(code.reads(0)), Vec::from_iter(code.writes(0)));
    let both = [[reads, writes.clone()].concat(), writes].map(|slots| cells(slots.into_iter()));
    matches!(kind, Kind::Parts(parts) if is_plain && !parts.is_empty()).then_some(both)
}

/// `None` for what every kernel sets and stores anyway, and for the null register, which a pair from M0 on reaches.
fn name(cell: Cell) -> Option<String> {
    Some(match cell {
        Cell::Vector(register) if register < FIRST_VECTOR + isa::FIRST_ACCUMULATOR => {
            format!("v{}", register - FIRST_VECTOR)
        }
        Cell::Vector(register) => format!("a{}", register - FIRST_VECTOR - isa::FIRST_ACCUMULATOR),
        Cell::Scalar(index) => match index as u8 {
            index @ ..VCC => format!("s{index}"),
            VCC => "vcc_lo".into(),
            index if index == VCC + 1 => "vcc_hi".into(),
            M0 => "m0".into(),
            index if index == SCC || index == NULL || index / 2 == EXEC / 2 => return None,
            index => unreachable!("no encoding names scalar register {index}"),
        },
    })
}

/// Barriers keep the instruction in a region of its own, where no access can hand it to the interpreter.
fn kernel(words: &[u32], [used, written]: &[Vec<Cell>; 2]) -> String {
    let mut text = String::from(
        "s_load_dwordx2 s[90:91], s[0:1], 0\ns_lshl_b32 s92, s2, 8\nv_lshl_add_u32 v120, v0, 2, s92\n",
    );
    let scalar = |row: usize| format!("s_add_u32 s93, s92, {}\n", 4 * COLUMNS * row);
    let vector = |row: usize| format!("v_add_u32 v121, {}, v120\n", 4 * COLUMNS * row);
    for (row, &cell) in used.iter().enumerate().take(OPERANDS) {
        text += &match (cell, name(cell).unwrap()) {
            (Cell::Vector(_), name) => vector(row) + &format!("global_load_dword {name}, v121, s[90:91]\n"),
            (Cell::Scalar(_), name) => {
                scalar(row) + &format!("s_load_dword s94, s[90:91], s93\ns_mov_b32 {name}, s94\n")
            }
        };
    }
    let words = Vec::from_iter(words.iter().map(u32::to_string)).join(", ");
    _ = write!(
        text,
        "{}s_load_dwordx2 s[94:95], s[90:91], s93\ns_bitcmp1_b32 s2, 4\ns_mov_b64 exec, s[94:95]\ns_barrier\n\
         .long {words}\ns_barrier\ns_cselect_b32 s93, 1, 0\ns_mov_b64 s[94:95], exec\ns_mov_b64 exec, -1\n",
        scalar(OPERANDS)
    );
    let results =
        written.iter().filter_map(|&cell| name(cell)).chain(["s93", "s94", "s95"].map(String::from));
    for (row, name) in (OPERANDS + 1..).zip(results) {
        let copy = if name.starts_with('a') { "v_accvgpr_read_b32" } else { "v_mov_b32" };
        _ = writeln!(text, "{}{copy} v122, {name}\nglobal_store_dword v121, v122, s[90:91]", vector(row));
    }
    text
}

/// Encodings that are compiled, by the name of their opcode.
fn forms(dialect: Dialect) -> BTreeMap<&'static str, Vec<Vec<u32>>> {
    let mut forms: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut add = |words: &[u32]| {
        let instruction = isa::decode(&tests::bytes(words), 0, dialect);
        if usize::from(instruction.size) == 4 * words.len() && registers(&instruction).is_some() {
            let name =
                if instruction.partner.is_some() { "v_dual" } else { instruction.opcode.name.as_str() };
            forms.entry(name).or_default().push(words.to_vec());
        }
    };
    tests::scalar(dialect.target.is_rdna(), &mut add);
    tests::vector(dialect.target.is_rdna(), &mut add);
    forms
}

fn assert_recipes_agree(dialect: Dialect) {
    let (mut random, forms) = (Rng::with_seed(dialect.target.version().into()), forms(dialect));
    for opcode in tests::opcodes(dialect.target).iter().filter(|it| it.family != isa::Family::Dual) {
        if let Meaning::Formula(formula) | Meaning::SetExec { formula, .. } | Meaning::Packed(formula) =
            opcode.meaning
        {
            assert!(
                formula.recipe.is_none() || forms.contains_key(&*opcode.name),
                "{} is not tried",
                opcode.name
            );
        }
    }
    let mut chosen = Vec::new();
    for encodings in forms.values() {
        // The first has no modifiers, and the others are many.
        chosen.push(&encodings[0]);
        chosen.extend((0..effort()).filter_map(|_| random.choice(encodings)));
    }
    let decode = |words: &[u32]| isa::decode(&tests::bytes(words), 0, dialect);
    let bodies =
        Vec::from_iter(chosen.iter().map(|words| kernel(words, &registers(&decode(words)).unwrap())));
    let (object, table) = (assemble(dialect, &bodies), table(&mut random));
    let (engines, mut wrong) =
        ([Tier::None, Tier::All].map(|tier| Engine::new(&object, tier)), String::new());
    for (number, words) in chosen.iter().enumerate() {
        let [expected, found] =
            engines.each_ref().map(|it| it.run(number, (BLOCKS as u32, dialect.wave_size), &table));
        assert!(expected.fault.is_none() && engines[1].has_compiled(number), "{}", bodies[number]);
        if let Some((index, found, expected)) = found.difference(&expected) {
            let operands = Vec::from_iter(table[index % COLUMNS..].iter().step_by(COLUMNS).take(6));
            _ = writeln!(wrong, "{}: {found:#x}, not {expected:#x}, from {operands:x?}", decode(words));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn gfx90a_compiles_to_what_its_handlers_give() {
    assert_recipes_agree(DIALECTS[0]);
}

#[test]
fn gfx942_compiles_to_what_its_handlers_give() {
    assert_recipes_agree(DIALECTS[1]);
}

#[test]
fn gfx1100_compiles_to_what_its_handlers_give() {
    assert_recipes_agree(DIALECTS[2]);
}
