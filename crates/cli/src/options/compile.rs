//! The options of `compile`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};

use super::capture::CompareOptions;
use super::file_name;
use super::run::{seconds, thread_count};
use crate::exit;

pub const EXAMPLES: &str = "\
Examples:
  warpglass compile kernel.ptx --arch gfx1100 --out build
  warpglass compile kernel.ptx --arch gfx942 --out build -O1 -g
  warpglass compile captures/0003-softmax.wgcap --arch gfx90a --verify

It needs LLVM 19 or later: llvm-link, opt, llc and ld.lld.
Exit codes: 0 if the module compiled and any run agreed; 66 if the run differs or faults; 125 if the module
cannot be compiled.";

#[derive(Args)]
pub struct CompileOptions {
    /// PTX, a capture, or a fat binary or cubin that holds PTX
    pub file: PathBuf,
    /// The AMD GPU to compile for
    #[arg(long, visible_alias = "gpu", value_name = "NAME", value_parser = ["gfx90a", "gfx942", "gfx1100"])]
    pub arch: String,
    /// The folder for each stage's file; it is created if missing
    #[arg(long, short, value_name = "DIR", value_parser = file_name::parser(), required_unless_present = "verify")]
    pub out: Option<PathBuf>,
    /// How hard to optimise, from 0 to 3
    #[arg(short = 'O', long, value_name = "LEVEL", default_value_t = 2, value_parser = value_parser!(u8).range(..=3))]
    pub opt_level: u8,
    /// Carry the source lines through, or the PTX's own lines if it names no source
    #[arg(short = 'g', long)]
    pub line_info: bool,
    /// Only this kernel and what it uses, by its base, full or mangled name; may be repeated
    #[arg(long = "kernel", value_name = "NAME")]
    pub kernels: Vec<String>,
    /// The folder that holds LLVM's tools [default: those on PATH]
    #[arg(long, visible_alias = "llvm-bin", value_name = "DIR")]
    pub llvm: Option<PathBuf>,
    /// The folder that holds ockl.bc and ocml.bc, for a module that calls them [default: ROCm's]
    #[arg(long, value_name = "DIR")]
    pub device_libs: Option<PathBuf>,
    /// Write the result as JSON
    #[arg(long, value_name = "FILE", value_parser = file_name::parser())]
    pub json: Option<PathBuf>,
    /// Run the captured launch on the virtual AMD GPU, and compare memory with the PTX run
    #[arg(long, help_heading = VERIFYING)]
    pub verify: bool,
    /// Worker threads [default: 1]
    #[arg(long, value_name = "N", value_parser = thread_count, requires = "verify", help_heading = VERIFYING)]
    pub threads: Option<NonZeroUsize>,
    /// End a launch that runs longer, and say where its waves were
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "verify", help_heading = VERIFYING)]
    pub timeout: Option<Duration>,
    /// The exit code when the run differs or faults
    #[arg(long, value_name = "N", default_value_t = exit::ERROR_FOUND, help_heading = VERIFYING)]
    pub error_exitcode: u8,
    #[command(flatten)]
    pub compare: CompareOptions,
}

const VERIFYING: &str = "Verifying";
