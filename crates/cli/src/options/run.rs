//! The options of `run`, which every tool that runs a target shares.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use report::protocol::Compile;

use super::{capture, file_name};
use crate::exit;
use crate::module::Argument;

pub const EXAMPLES: &str = "\
Examples:
  warpglass run ./app --its --own --arguments
  warpglass run --json result.json -- python train.py
  warpglass run app.cu
  warpglass run add.ptx --kernel add --grid 4 --block 256 --arg 'f32[1024]=iota' --arg 1024 --print 1

Exit codes: the program's own; 66 if an error was found; 125 if Warpglass could not do the job;
126 or 127 if the program could not be started or found; 2 for bad usage.";

pub const LAUNCH_HEADING: &str = "Launching a module";

#[derive(Args)]
pub struct RunOptions {
    /// Write the result as JSON
    #[arg(long, value_name = "FILE", value_parser = file_name::parser())]
    pub json: Option<PathBuf>,
    /// Write a core file at the first fault or finding, for `warpglass debug` to open
    #[arg(long, value_name = "FILE", value_parser = file_name::parser())]
    pub core: Option<PathBuf>,
    /// The device to show, such as sm_86 or gfx942 [default: one that can run the program's code]
    #[arg(long, value_name = "NAME")]
    pub gpu: Option<String>,
    /// How many devices to show
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=16))]
    pub devices: u32,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    pub threads: Option<NonZeroUsize>,
    /// Choose the schedule; with --threads 1, a seed repeats exactly
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Which device code to compile for this processor; the rest is interpreted, with the same results
    #[arg(long, value_name = "CODE", default_value = "hot", value_parser = native_code())]
    pub native: Compile,
    /// End a launch that runs longer, and say where its warps were
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The exit code when an error is found; 0 keeps the program's own
    #[arg(long, value_name = "N", default_value_t = exit::ERROR_FOUND)]
    pub error_exitcode: u8,
    /// Leave a statically linked CUDA runtime in place
    #[arg(long)]
    pub no_redirect: bool,
    /// Run this kernel from FILE (PTX, a cubin, a fat binary or a .cu source) instead; may be repeated
    #[arg(long, value_name = "KERNEL=FILE", value_parser = capture::replacement)]
    pub replace: Vec<(String, PathBuf)>,
    /// A program, a .cu or .hip source, a capture or a module (such as PTX or a code object), and then the program's arguments
    #[arg(value_name = "TARGET", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub launch: LaunchOptions,
}

#[derive(Args)]
#[command(next_help_heading = LAUNCH_HEADING)]
pub struct LaunchOptions {
    /// The kernel, by its base, full or mangled name [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// Blocks in the grid [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extent)]
    pub grid: Option<[u32; 3]>,
    /// Threads in a block [default: 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = extent)]
    pub block: Option<[u32; 3]>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES")]
    pub shared: Option<u32>,
    /// The next argument: 42, 1.5, u8:7, null; a buffer, as f32[100], f32[100]=1.5, i32[100]=iota,
    /// i32[]=1,2,3 or u8[]=@FILE; or a structure, as {f32[100];i32:100}
    #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
    pub arguments: Vec<Argument>,
    /// After the launch, print the buffer that is argument N, counted from 1
    #[arg(long, value_name = "N")]
    pub print: Vec<NonZeroUsize>,
    /// After the launch, write the bytes of the buffer that is argument N to a file
    #[arg(long, value_name = "N=FILE", value_parser = destination)]
    pub save: Vec<(NonZeroUsize, PathBuf)>,
}

impl LaunchOptions {
    pub fn is_given(&self) -> bool {
        let has_shape = self.grid.is_some() || self.block.is_some() || self.shared.is_some();
        let has_data = !(self.arguments.is_empty() && self.print.is_empty() && self.save.is_empty());
        self.kernel.is_some() || has_shape || has_data
    }
}

impl RunOptions {
    pub fn target(&self) -> &Path {
        Path::new(&self.command[0])
    }

    pub fn program_arguments(&self) -> &[OsString] {
        &self.command[1..]
    }
}

fn native_code() -> impl TypedValueParser<Value = Compile> {
    PossibleValuesParser::new(["none", "hot", "all"]).map(|name| match name.as_str() {
        "none" => Compile::None,
        "all" => Compile::All,
        _ => Compile::Hot,
    })
}

pub(super) fn thread_count(text: &str) -> Result<NonZeroUsize, String> {
    const MOST: usize = 1024;
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MOST);
    count.ok_or_else(|| format!("expected a number from 1 to {MOST}"))
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0 && seconds <= YEAR);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a number of seconds, above 0 and up to a year".into())
}

fn extent(text: &str) -> Result<[u32; 3], String> {
    let parts: Vec<&str> = text.trim_matches(['(', ')']).split([',', 'x']).collect();
    let numbers: Option<Vec<u32>> =
        parts.iter().map(|part| part.trim().parse().ok().filter(|&n| n > 0)).collect();
    match numbers.as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected one to three positive numbers, such as 256 or 16,16".into()),
    }
}

fn destination(text: &str) -> Result<(NonZeroUsize, PathBuf), String> {
    let (number, file) =
        text.split_once('=').and_then(|(number, file)| Some((number.parse().ok()?, file))).ok_or(
            "expected an argument's number and a file, such as 2=out.bin; findings are saved with --json",
        )?;
    Ok((number, file_name::expand(file.as_ref())?))
}
