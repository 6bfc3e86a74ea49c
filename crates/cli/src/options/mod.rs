//! The command line.

mod capture;
mod check;
mod compile;
mod debug;
#[cfg(test)]
mod examples;
mod file_name;
mod foreign;
mod output;
mod profile;
mod questions;
mod resources;
mod run;
mod selection;
mod trace;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Arg, Args, Parser, Subcommand};
use report::protocol::{Selection, Settings};

pub use self::capture::CaptureOptions;
use self::capture::{CAPTURE_EXAMPLES, CompareOptions, REPLAY_EXAMPLES};
pub use self::check::CheckOptions;
pub use self::compile::CompileOptions;
pub use self::debug::{DebugOptions, Scripted};
pub use self::output::PrintLevel;
pub use self::profile::ProfileOptions;
pub use self::questions::{DoctorOptions, InspectOptions, PROBE_LIBRARY, Question};
pub use self::resources::Resource;
pub use self::run::{LaunchOptions, RunOptions};
pub use self::trace::TraceOptions;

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
    /// Compile PTX for an AMD GPU with LLVM, keeping every stage, and prove the result on a capture
    #[command(after_help = compile::EXAMPLES)]
    Compile(Box<CompileOptions>),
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
    #[command(after_help = run::EXAMPLES)]
    Run(RunOptions),
    /// Run it with every check in one pass: memory, races, uninitialised values and synchronisation
    #[command(after_help = check::EXAMPLES, args_override_self = true, version, display_name = "warpglass")]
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

/// Leaves out of the help what has no bearing on a capture.
fn for_replay(argument: Arg) -> Arg {
    match argument.get_id().as_str() {
        "command" => argument.value_name("FILE").help("A capture"),
        "devices" | "no_redirect" => argument.hide(true),
        _ if argument.get_help_heading() == Some(run::LAUNCH_HEADING) => argument.hide(true),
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
