//! The debugger on HIP programs, built by Debian's hipcc and by clang, on each of AMD's targets.

mod commands;
mod front_ends;
mod values;
mod waves;

use testkit::{HipProgram, Outcome};

use super::{Batch, place};

const AMD: &str = "tests/programs/debug/amd.hip";

/// A source, which may use CUDA's names, as it is built for a debugger.
fn unoptimised(source: &str) -> Vec<HipProgram> {
    HipProgram::all(source, |build| build.cuda_as_hip().flags(["-O0", "-g"]))
}

fn optimised(source: &str) -> Vec<HipProgram> {
    HipProgram::all(source, |build| build.cuda_as_hip().flag("-g"))
}

/// The debugger on a program's GPU. The test's output says which that is.
fn batch(program: &HipProgram) -> Batch {
    println!("on {}, built by {}", program.gpu, program.compiler);
    Batch::new(&program.path).options(["--gpu", program.gpu])
}

fn wave_size(program: &HipProgram) -> u32 {
    if program.gpu == "gfx1100" { 32 } else { 64 }
}

/// Runs commands on each program, with an argument that names its kernel.
fn on_each(programs: Vec<HipProgram>, kernel: &str, commands: &[&str]) -> impl Iterator<Item = Outcome> {
    programs.into_iter().map(move |program| batch(&program).arg(kernel).run(commands))
}

fn break_if(source: &str, text: &str, condition: &str) -> String {
    format!("break {} if {condition}", place(source, text))
}
