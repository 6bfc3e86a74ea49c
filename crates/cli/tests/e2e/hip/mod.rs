//! HIP programs, built by Debian's hipcc and by clang, on each of AMD's targets.

mod cases;
mod checks;
mod commands;
mod faults;
mod forwarding;
mod native;
mod patterns;
mod programs;
mod runtime;

use std::path::PathBuf;

use testkit::{Build, HipProgram, files_in};

const SCALE: &str = "tests/programs/hip/scale.hip";
/// What that program prints: the last of 1 to 4, multiplied by 10 twice.
const SCALED: &str = "400 after 2 launches: hipSuccess\n";

/// A source, which may use CUDA's names, with line information for every compiler and target.
pub fn everywhere(source: &str) -> Vec<HipProgram> {
    HipProgram::all(source, |build| build.cuda_as_hip().flag("-g"))
}

fn scale() -> PathBuf {
    Build::hipcc(SCALE).flag("-g").compile()
}

/// A bundle with the kernel of [`SCALE`], edited to add 1.
fn edited_scale() -> PathBuf {
    Build::hipcc(SCALE).flags(["--genco", "-DBIAS=1"]).compile()
}
