//! What the command asks of the compiler from PTX to LLVM IR, and what it is told.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lowering {
    /// Such as `gfx942`.
    pub processor: String,
    /// The path of each text.
    pub files: Vec<String>,
    /// Whether to describe source lines.
    pub has_lines: bool,
    /// Kernels by any form of their names. By default, the whole module.
    pub kernels: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lowered {
    /// In the order of the text. If there is any, there is no IR.
    pub obstacles: Vec<Obstacle>,
    /// The files of AMD's device libraries that the IR calls.
    pub libraries: Vec<String>,
    /// Whether it has floats whose last bits PTX leaves open: approximations, and sums in the order of the threads.
    pub is_approximate: bool,
}

/// A statement that cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Obstacle {
    pub file: String,
    pub line: u32,
    pub text: String,
    pub reason: String,
}

/// What a compiled kernel needs of the device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Footprint {
    pub symbol: String,
    /// Accumulation registers included.
    pub vgprs: u32,
    pub sgprs: u32,
    /// For each block, without what a launch adds.
    pub lds_bytes: u32,
    /// For each thread.
    pub scratch_bytes: u32,
    /// Whether recursion or calls through pointers may need more scratch memory.
    pub dynamic_stack: bool,
}
