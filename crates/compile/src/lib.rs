//! Lowers PTX to LLVM IR, as text, for AMD's GPUs.
//!
//! Each register becomes a stack slot and each instruction a few lines that load, compute and store, which LLVM then
//! turns into SSA form. What cannot be written inline is a function of [`support`]. Lanes that wait for each other are
//! the business of [`meeting`].

mod format;
mod function;
mod instruction;
mod ir;
mod lines;
mod meeting;
mod operand;
mod ops;
mod passing;
mod payloads;
mod rounding;
mod scalar;
mod scope;
mod support;
mod unit;
mod variable;

use ptx::link::Linked;
use report::protocol::{Lowered, Lowering};

/// What became of the program, and its IR unless something stood in the way.
pub fn lower(linked: &Linked, request: &Lowering) -> (Lowered, String) {
    unit::Unit::new(linked, request).lower()
}

/// The name in the code object of a variable or function that has this many namesakes before it.
pub fn symbol(name: &str, namesakes: usize) -> String {
    // nvcc gives its strings for `assert` the names that LLVM gives to the device libraries' nameless tables.
    if namesakes == 0 && !name.starts_with("__unnamed_") {
        name.into()
    } else {
        format!("{name}.{namesakes}")
    }
}
