//! The decoder and the disassembler against `llvm-mc`, on every opcode number of every encoding.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::process::Command;

pub use super::table::opcodes;
use super::{Dialect, Family, Operand, Trait, decode, table};
use crate::Target;

type Words = Vec<u32>;

/// `s_nop 0x7777`, which separates the answers.
const MARKER: u32 = 0xbf80_7777;
const LITERAL: u32 = 0x1234_5678;
/// Operand codes: v48, v32, v64, s32, s64 and 1.0.
const VECTORS: [u32; 3] = [304, 288, 320];
const SCALARS: [u32; 2] = [32, 64];
const ONE: u32 = 242;

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn listed(words: &[u32]) -> String {
    format!("[{}]", bytes(words).iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(","))
}

/// What LLVM calls each encoding, if it is exactly how LLVM would encode that.
fn ask_llvm(dialect: Dialect, encodings: &[Words]) -> Vec<Option<String>> {
    let mut input = tempfile::tempfile().unwrap();
    let text: String =
        encodings.iter().map(|words| format!("{}\n{}\n", listed(words), listed(&[MARKER]))).collect();
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let output = Command::new("llvm-mc-19")
        .args(["-triple=amdgcn-amd-amdhsa", "-disassemble", "-show-encoding"])
        .args([format!("-mcpu={}", dialect.target), format!("-mattr=+wavefrontsize{}", dialect.wave_size)])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(input)
        .output()
        .expect("llvm-mc-19 is needed; run scripts/install-toolchains");
    let text = String::from_utf8_lossy(&output.stdout);
    let answers: Vec<&str> = text.split("s_nop 0x7777").collect();
    assert!(answers.len() > encodings.len(), "llvm-mc crashed after {:08x?}", encodings[answers.len() - 1]);
    let canonical = |(words, answer): (&Words, &str)| {
        let (text, encoding) = answer.lines().nth(1)?.split_once("; encoding: ")?;
        (encoding == listed(words) && !text.contains("nvalid") && !text.contains("/*"))
            .then(|| text.trim().to_owned())
    };
    encodings.iter().zip(answers).map(canonical).collect()
}

pub fn scalar(is_rdna: bool, add: &mut impl FnMut(&[u32])) {
    for number in 0..256 {
        for (destination, first, second) in
            [(16, 48, 32), (0, 48, 32), (16, 0, 0), (106, 126, 124), (16, 193, 3), (0, ONE, 0)]
        {
            if number < 96 {
                add(&[0x8000_0000 | number << 23 | destination << 16 | second << 8 | first]);
                add(&[0xbf00_0000 | number << 16 | (second % 16) << 8 | first]);
            }
            add(&[0xbe80_0000 | destination << 16 | number << 8 | first]);
        }
        add(&[0xbe90_00ff | number << 8, LITERAL]);
        let memory = if is_rdna { 0xf400_0000 } else { 0xc002_0000 } | number << 18;
        for words in
            [[0x418, 4], [0x418, 0], [0x418, 124 << 25 | 0x1f_fff0], [0x4418, 8 << 25 | 16], [0x18, 4]]
        {
            add(&[memory | words[0], words[1]]);
        }
        add(&[memory & !0x2_0000 | 0x418, 8]);
        add(&[memory & !0x2_0000 | 0x400, 0]);
        add(&[memory & !0x2_0000, 0]);
    }
    for number in 0..29 {
        add(&[0xb010_0801 | number << 23]);
        add(&[0xb010_f801 | number << 23]);
        add(&[0xb000_0901 | number << 23, LITERAL]);
    }
    for number in 0..64 {
        // An end takes no immediate, and `s_waitcnt_depctr` is given as compilers give it.
        let immediates = match (number, is_rdna) {
            (1, false) | (48, true) => [0, 0],
            (8, true) => [0xfffe, 0xfff],
            _ => [0, 1],
        };
        immediates.into_iter().for_each(|immediate| add(&[0xbf80_0000 | number << 16 | immediate]));
    }
}

pub fn vector(is_rdna: bool, add: &mut impl FnMut(&[u32])) {
    let [a, b, c] = VECTORS;
    let short = (0..62).map(|n| n << 25 | 16 << 17 | 32 << 9);
    let short =
        short.chain((0..128).map(|n| 0x7e20_0000 | n << 9)).chain((0..256).map(|n| 0x7c00_4000 | n << 17));
    for word in short {
        [a, SCALARS[0], ONE, 194].into_iter().for_each(|source| add(&[word | source]));
        add(&[word | a, LITERAL]);
        add(&[word & !(0xff << 17)]);
        [0xff08_1b30, 0xa501_1130, 0xff01_4030, 0xff01_5330]
            .into_iter()
            .for_each(|dpp| add(&[word | 250, dpp]));
        match is_rdna {
            true => add(&[word | 233, 0x0539_7730]),
            false => [0x0501_1530, 0x0001_1530, 0x0604_0030, 0x8604_9030]
                .into_iter()
                .for_each(|sdwa| add(&[word | 249, sdwa])),
        }
    }
    let [s, t] = SCALARS;
    let operands =
        [[a, b, c], [a, b, 0], [a, 0, 0], [a, s, t], [a, s, 0], [s, s, 0], [a, b, s], [ONE, b, c], [s, 0, 0]];
    for sources in operands.map(|[a, b, c]| a | b << 9 | c << 18) {
        for number in 0..if is_rdna { 1024 } else { 896 } {
            let word = if is_rdna { 0xd400_0000 } else { 0xd000_0000 } | number << 16;
            for (first, second) in
                [(16, 0), (126, 0), (0x8010, 0), (0x110, 1 << 29), (16, 1 << 27), (0x4810, 0)]
            {
                add(&[word | first, sources | second]);
            }
        }
        for number in 0..128 {
            let word = if is_rdna { 0xcc00_0020 } else { 0xd380_0020 } | number << 16;
            for (first, second) in
                [(0, 0), (0x4000, 3 << 27), (0xc000, 3 << 27), (0x4900, 5 << 27), (0x8900, 5 << 27)]
            {
                add(&[word | first, sources | second]);
            }
        }
    }
    for (x, y) in (0..14).flat_map(|x| (0..19).map(move |y| (x, y))).filter(|_| is_rdna) {
        let second = |number| if number == 8 { 0 } else { 33 << 9 };
        let words = [0xc800_0000 | x << 22 | y << 17 | second(x) | a, 16 << 24 | 10 << 17 | second(y) | s];
        add(&words);
        add(&[words[0], words[1], LITERAL]);
    }
}

fn memory(is_rdna: bool, add: &mut impl FnMut(&[u32])) {
    let (gds, segment, glc, none) = if is_rdna { (17, 16, 14, 124) } else { (16, 14, 16, 127) };
    let registers = (0..16)
        .map(|used: u32| 0x1040_2030 & u32::from_le_bytes([0, 1, 2, 3].map(|n| (used >> n & 1) as u8 * 255)));
    for registers in registers {
        for number in 0..256 {
            for bits in [0, 0x1f | 1 << 10, 1 << gds] {
                add(&[0xd800_0000 | number << (gds + 1) | bits, registers]);
            }
        }
        for number in (0..128).filter(|_| registers & 0xff_0000 == 0) {
            for (kind, bits, base) in (0..3).flat_map(|kind| {
                [
                    (kind, 0x10, none),
                    (kind, 1 << glc, 8),
                    (kind, 1 << glc, none),
                    (kind, 0x2010, 8),
                    (kind, 1 << glc, 0),
                    (kind, 0x10, 0),
                ]
            }) {
                let has_address = u32::from(is_rdna && kind == 1 && registers & 0xff != 0) << 23;
                add(&[
                    0xdc00_0000 | number << 18 | kind << segment | bits,
                    registers | base << 16 | has_address,
                ]);
            }
        }
    }
    let (offen, idxen) = if is_rdna { ([0, 1 << 22], [0, 1 << 23]) } else { ([1 << 12, 0], [1 << 13, 0]) };
    for word in (0..128).map(|number| 0xe000_0000 | number << 18) {
        add(&[word, 0]);
        add(&[word | 4, 0x200c_1000]);
        add(&[word | 4, 0x200c_0000]);
        add(&[word | 1 << 14 | offen[0], 0x800c_1030 | offen[1]]);
        add(&[word | offen[0] | idxen[0], 0x200c_1030 | offen[1] | idxen[1]]);
    }
}

/// Whether an operand that may be an accumulation register is no register at all.
fn crashes_llvm(words: &[u32], dialect: Dialect) -> bool {
    let instruction = decode(&bytes(words), 0, dialect);
    let is_matrix = instruction.opcode.family == Family::Packed && instruction.opcode.name.contains("mfma");
    let is_vector = |first: u32| words.get(1).is_some_and(|word| word >> first & 256 != 0);
    is_matrix && !(is_vector(0) && is_vector(9))
        || instruction.opcode.has(Trait::FromAccumulator)
            && !matches!(instruction.sources[0], Operand::Vector { .. })
}

fn agrees_with_llvm(target: Target, wave_size: u32) {
    let (dialect, mut encodings) = (Dialect { target, wave_size }, BTreeSet::new());
    let mut add = |words: &[u32]| _ = encodings.insert(words.to_vec());
    scalar(target.is_rdna(), &mut add);
    vector(target.is_rdna(), &mut add);
    memory(target.is_rdna(), &mut add);
    let encodings: Vec<Words> = encodings.into_iter().filter(|words| !crashes_llvm(words, dialect)).collect();
    let (mut seen, mut wrong) = (BTreeSet::new(), Vec::new());
    for (words, expected) in encodings.iter().zip(ask_llvm(dialect, &encodings)) {
        let (Some(expected), instruction) = (expected, decode(&bytes(words), 0, dialect)) else { continue };
        let (text, opcode) = (instruction.to_string(), instruction.opcode);
        seen.extend(instruction.parts().map(|part| (part.opcode.family, part.opcode.number)));
        // What cannot run is only named.
        let is_right = match opcode.is_supported() {
            true => text == expected && usize::from(instruction.size) == 4 * words.len(),
            false => opcode.family != Family::Other && expected.starts_with(&text),
        };
        if !is_right {
            wrong.push(format!("{words:08x?}: {text} != {expected}"));
        }
    }
    let unseen =
        table::opcodes(target).iter().filter(|opcode| !seen.contains(&(opcode.family, opcode.number)));
    wrong.extend(
        unseen
            .filter(|opcode| opcode.is_supported() && opcode.family != Family::Dual)
            .map(|opcode| format!("LLVM has no {}", opcode.name)),
    );
    assert!(wrong.is_empty(), "{} differences on {target}:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn gfx90a_reads_as_llvm_reads_it() {
    agrees_with_llvm(Target::Gfx90a, 64);
}

#[test]
fn gfx942_reads_as_llvm_reads_it() {
    agrees_with_llvm(Target::Gfx942, 64);
}

#[test]
fn gfx1100_reads_as_llvm_reads_it() {
    agrees_with_llvm(Target::Gfx1100, 32);
}

#[test]
fn any_bytes_can_be_decoded_printed_and_lowered() {
    let mut random = fastrand::Rng::with_seed(9);
    let windows =
        machine::memory::Windows { shared: 1 << 40, local: 2 << 40, constant: 3 << 40, parameter: 4 << 40 };
    for (target, wave_size) in
        [(Target::Gfx90a, 64), (Target::Gfx942, 64), (Target::Gfx1100, 32), (Target::Gfx1100, 64)]
    {
        let dialect = Dialect { target, wave_size };
        for _ in 0..40_000 {
            // Most encodings that are long start with two ones.
            let words =
                [random.u32(..) | (u32::from(random.bool()) * 0xc000_0000), random.u32(..), random.u32(..)];
            let instructions = [decode(&bytes(&words), 0, dialect), decode(&[], 12, dialect)];
            let setting = crate::lower::Setting {
                dialect,
                level: lanes::simd::Level::BASELINE,
                tier: jit::Tier::None,
                windows,
                base: 0,
                mode: random.u8(..),
            };
            assert!(!instructions[0].to_string().is_empty());
            assert_eq!(crate::lower::lower("", &instructions, setting).starts.len(), 3);
        }
    }
}
