//! The instructions: one table from opcodes to decoders, and a file of semantics for each family.

mod address;
mod approximate;
mod arithmetic;
mod async_copy;
mod atomic;
mod barrier;
mod bits;
mod builtin;
mod bulk;
pub(crate) mod call;
mod carry;
mod cluster;
pub(crate) mod collective;
mod compare;
mod control;
mod convert;
pub(crate) mod device_runtime;
mod field;
mod float;
mod half;
mod image;
mod integer;
mod lane_by_lane;
mod matrix;
pub(crate) mod mbarrier;
mod memory;
mod moves;
mod real;
pub(crate) mod special;
pub(crate) mod transfer;
mod typed;
mod video;
mod wide_atomic;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub(crate) use lane_by_lane::Format;

use crate::lower::{Decoded, Instruction};

type Decoder = fn(&mut Instruction<'_, '_>) -> Decoded;

/// An opcode and its decoder.
type Opcode = (&'static str, Decoder);

/// Every implemented opcode, under its heading on the coverage page.
const FAMILIES: &[(&str, &[&[Opcode]])] = &[
    ("Integer and floating-point arithmetic", &[arithmetic::OPCODES]),
    ("Integer arithmetic", &[integer::OPCODES, carry::OPCODES]),
    ("Floating-point arithmetic", &[float::OPCODES, approximate::OPCODES]),
    ("Logic, shifts and bit fields", &[bits::OPCODES]),
    ("Comparison and selection", &[compare::OPCODES]),
    ("Conversion", &[convert::OPCODES]),
    ("Video", &[video::OPCODES]),
    ("Matrices", &[matrix::OPCODES]),
    ("Data movement", &[moves::OPCODES, address::OPCODES, memory::OPCODES, async_copy::OPCODES]),
    ("Textures and surfaces", &[image::OPCODES]),
    ("Control flow", &[control::OPCODES, call::OPCODES]),
    ("Atomics and fences", &[atomic::OPCODES]),
    ("Barriers", &[barrier::OPCODES, mbarrier::OPCODES]),
    ("Clusters and tensor maps", &[cluster::OPCODES, bulk::OPCODES]),
    ("Warp-wide operations", &[collective::OPCODES]),
];

pub(crate) fn decoder(opcode: &str) -> Option<Decoder> {
    static DECODERS: LazyLock<FxHashMap<&str, Decoder>> = LazyLock::new(|| {
        FAMILIES.iter().flat_map(|(_, tables)| tables.iter().copied().flatten().copied()).collect()
    });
    DECODERS.get(opcode).copied()
}

/// What the engine implements: headings, each with its opcodes, special registers or functions in order.
pub fn coverage() -> Vec<(&'static str, Vec<&'static str>)> {
    let opcodes =
        |tables: &[&[Opcode]]| tables.iter().copied().flatten().map(|&(opcode, _)| opcode).collect();
    let mut groups: Vec<(_, Vec<_>)> =
        FAMILIES.iter().map(|&(heading, tables)| (heading, opcodes(tables))).collect();
    groups.push(("Special registers", special::names().collect()));
    groups.push(("Built-in functions", builtin::names().collect()));
    groups.iter_mut().for_each(|(_, names)| names.sort_unstable());
    groups
}
