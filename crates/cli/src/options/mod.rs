//! The command line.

mod capture;
mod check;
mod debug;
#[cfg(test)]
mod examples;
mod file_name;
mod foreign;
mod output;
mod profile;
mod questions;
mod resources;
mod selection;
mod trace;

use std::env;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Parser, Subcommand, value_parser};
use report::protocol::{Compile, Selection, Settings};

pub use self::capture::CaptureOptions;
use self::capture::{CAPTURE_EXAMPLES, CompareOptions, REPLAY_EXAMPLES};
pub use self::check::CheckOptions;
pub use self::debug::{DebugOptions, Scripted};
pub use self::output::PrintLevel;
pub use self::profile::ProfileOptions;
pub use self::questions::{DoctorOptions, InspectOptions, PROBE_LIBRARY, Question};
pub use self::resources::Resource;
pub use self::trace::TraceOptions;
use crate::exit;
use crate::module::Argument;

/// Runs unmodified CUDA and HIP programs on a virtual GPU, to check, debug and profile them
#[derive(Parser)]
#[command(name = "warpglass", version, after_help = EXAMPLES)]
pub struct Options {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Tool(Tool),
    /// The debugger for editors, which speaks the Debug Adapter Protocol on standard input and output
    #[command(after_help = debug::DAP_EXAMPLES)]
    Dap,
    #[command(flatten)]
    Question(Question),
    #[command(flatten)]
    Resource(Resource),
    /// What a tool starts, with its own arguments, when the target is a module.
    #[command(name = LAUNCH_MODULE, hide = true, subcommand)]
    LaunchModule(Tool),
    /// What a tool starts when the target is a capture.
    #[command(name = LAUNCH_CAPTURE, hide = true)]
    LaunchCapture { file: PathBuf },
    /// What gdb starts, so that the program gets the library and gdb's own helpers do not.
    #[command(name = PRELOAD, hide = true)]
    Preload {
        #[arg(required = true, last = true)]
        command: Vec<OsString>,
    },
}

/// A command that runs a target on the virtual GPU.
#[derive(Subcommand)]
pub enum Tool {
    /// Run a program, a .cu or .hip source or a module on the virtual GPU, and explain any fault
    #[command(after_help = RUN_EXAMPLES)]
    Run(RunOptions),
    /// Run it with every check in one pass: memory, races, uninitialised values and synchronisation
    #[command(after_help = CHECK_EXAMPLES, args_override_self = true, version, display_name = "warpglass")]
    Check {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        check: Box<CheckOptions>,
    },
    /// Debug its GPU threads in the source, forwards and backwards, or open a core file
    #[command(after_help = debug::EXAMPLES, args_override_self = true)]
    Debug {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        debug: Box<DebugOptions>,
    },
    /// Run it and count, for each source line, its instructions, memory traffic and bank conflicts
    #[command(after_help = profile::EXAMPLES)]
    Profile {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        profile: Box<ProfileOptions>,
    },
    /// Log every API call and save every module, on the virtual GPU or a real driver
    #[command(after_help = trace::EXAMPLES)]
    Trace {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        trace: Box<TraceOptions>,
    },
    /// Save launches with their code and memory, one .wgcap file each
    #[command(after_help = CAPTURE_EXAMPLES)]
    Capture {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        capture: CaptureOptions,
    },
    /// Run a capture with no program and no GPU, and compare with what it recorded
    #[command(after_help = REPLAY_EXAMPLES, mut_args = for_replay)]
    Replay {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        compare: CompareOptions,
    },
}

pub const LAUNCH_MODULE: &str = "launch-module";
pub const LAUNCH_CAPTURE: &str = "launch-capture";
pub const PRELOAD: &str = "preload";
const LAUNCH_HEADING: &str = "Launching a module";

/// Leaves out of the help what has no bearing on a capture.
fn for_replay(argument: Arg) -> Arg {
    match argument.get_id().as_str() {
        "command" => argument.value_name("FILE").help("A capture"),
        "devices" | "no_redirect" => argument.hide(true),
        _ if argument.get_help_heading() == Some(LAUNCH_HEADING) => argument.hide(true),
        _ => argument,
    }
}

const EXAMPLES: &str = "\
Examples:
  warpglass check ./app
  warpglass debug ./app
  warpglass profile --html profile.html -- python train.py
  warpglass explain 700

It needs no GPU and no driver. For source lines, build with `nvcc -g -lineinfo` or `hipcc -g`.
`warpglass help COMMAND` gives a command's options, examples and exit codes.";

const RUN_EXAMPLES: &str = "\
Examples:
  warpglass run ./app --its --own --arguments
  warpglass run --json result.json -- python train.py
  warpglass run app.cu
  warpglass run add.ptx --kernel add --grid 4 --block 256 --arg 'f32[1024]=iota' --arg 1024 --print 1

Exit codes: the program's own; 66 if an error was found; 125 if Warpglass could not do the job;
126 or 127 if the program could not be started or found; 2 for bad usage.";

const CHECK_EXAMPLES: &str = "\
Examples:
  warpglass check ./app
  warpglass check --leak-check full --sarif gpu.sarif --suppressions known.supp -- ctest
  warpglass check --kernel-name softmax --launch-count 1 --sample-blocks 64 -- python train.py

compute-sanitizer's other options are accepted; one that cannot be honoured says so.
Exit codes are those of `run`: 66 if an error was found, and otherwise the program's own.";

/// The names under which this command is `check`, in their style.
const SANITIZER_NAMES: [&str; 2] = ["compute-sanitizer", "cuda-memcheck"];

/// This process's arguments, from the subcommand on.
pub fn arguments() -> Vec<OsString> {
    let mut arguments = env::args_os();
    let started_as = PathBuf::from(arguments.next().unwrap_or_default());
    let is_sanitizer = SANITIZER_NAMES.iter().any(|&name| started_as.file_name() == Some(OsStr::new(name)));
    let implied: &[&str] = if is_sanitizer { &["check", "--style=compute-sanitizer"] } else { &[] };
    implied.iter().map(OsString::from).chain(arguments).collect()
}

impl Options {
    /// Exits on bad usage.
    pub fn of(arguments: &[OsString]) -> Self {
        Self::try_of(arguments).unwrap_or_else(|error| error.exit())
    }

    pub fn try_of(arguments: &[OsString]) -> Result<Self, clap::Error> {
        let mut arguments = arguments.to_vec();
        let tool = usize::from(arguments.first().is_some_and(|first| first == LAUNCH_MODULE));
        if arguments.get(tool).is_some_and(|name| name == "debug") {
            let command = DebugOptions::augment_args(RunOptions::augment_args(clap::Command::new("debug")));
            debug::respell(&mut arguments[tool + 1..], &command);
        }
        Self::try_parse_from([OsString::from("warpglass")].into_iter().chain(arguments))
    }
}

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

impl Tool {
    /// Parses a tool's name and arguments, exiting on bad usage.
    pub fn parse_from(arguments: &[OsString]) -> Self {
        match Options::of(arguments).command {
            Command::Tool(tool) | Command::LaunchModule(tool) => tool,
            _ => unreachable!("these arguments were parsed as a tool's before"),
        }
    }

    pub fn run_options(&self) -> &RunOptions {
        match self {
            Self::Run(run) | Self::Check { run, .. } | Self::Trace { run, .. } => run,
            Self::Profile { run, .. } | Self::Capture { run, .. } | Self::Replay { run, .. } => run,
            Self::Debug { run, .. } => run,
        }
    }

    pub fn check_options(&self) -> Option<&CheckOptions> {
        match self {
            Self::Check { check, .. } => Some(check),
            Self::Debug { debug, .. } if debug.is_checked => Some(&debug.check),
            _ => None,
        }
    }

    pub fn capture_options(&self) -> Option<&CaptureOptions> {
        match self {
            Self::Capture { capture, .. } => Some(capture),
            _ => None,
        }
    }

    pub fn profile_options(&self) -> Option<&ProfileOptions> {
        match self {
            Self::Profile { profile, .. } => Some(profile),
            _ => None,
        }
    }

    pub fn trace_options(&self) -> Option<&TraceOptions> {
        if let Self::Trace { trace, .. } = self { Some(trace) } else { None }
    }

    /// What `--driver` names.
    pub fn driver(&self) -> Option<&Path> {
        match self {
            Self::Trace { trace, .. } => trace.driver.driver.as_deref(),
            Self::Capture { capture, .. } => capture.driver.driver.as_deref(),
            _ => None,
        }
    }

    pub fn settings(&self, session: &Path) -> Settings {
        let options = self.run_options();
        Settings {
            session: Some(session.to_owned()),
            gpu: options.gpu.clone(),
            devices: options.devices,
            threads: options.threads,
            seed: options.seed,
            compile: options.native,
            timeout: options.timeout,
            redirect: !options.no_redirect && self.driver().is_none(),
            check: self.check_options().map(CheckOptions::checks),
            profile: self.profile_options().map(ProfileOptions::section),
            selection: match self {
                Self::Check { check, .. } => check.selection.selection(),
                Self::Debug { debug, .. } => debug.check.selection.selection(),
                Self::Capture { capture, .. } => capture.filter.selection(),
                Self::Profile { profile, .. } => profile.filter.selection(),
                _ => Selection::default(),
            },
            compare: if let Self::Replay { compare, .. } = self { Some(compare.comparing()) } else { None },
            debug: matches!(self, Self::Debug { .. }),
            history: if let Self::Debug { debug, .. } = self {
                debug.history
            } else {
                Settings::DEFAULT_HISTORY
            },
            under_gdb: matches!(self, Self::Debug { debug, .. } if debug.gdb),
            ..Settings::default()
        }
    }
}

fn native_code() -> impl TypedValueParser<Value = Compile> {
    PossibleValuesParser::new(["none", "hot", "all"]).map(|name| match name.as_str() {
        "none" => Compile::None,
        "all" => Compile::All,
        _ => Compile::Hot,
    })
}

fn thread_count(text: &str) -> Result<NonZeroUsize, String> {
    const MOST: usize = 1024;
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MOST);
    count.ok_or_else(|| format!("expected a number from 1 to {MOST}"))
}

fn seconds(text: &str) -> Result<Duration, String> {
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
