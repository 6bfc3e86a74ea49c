//! The options of `debug`, some of which are spelled as gdb spells them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use report::protocol::Settings;

use super::CheckOptions;

pub const EXAMPLES: &str = "\
Examples:
  warpglass debug ./app --its --own --arguments
  warpglass debug --batch -ex 'break blur.cu:14 if i == 1000' -ex run -ex backtrace ./app
  warpglass debug --check blur.cu
  warpglass debug crash.core
  warpglass debug --gdb ./app

Exit codes: 66 if an error was found; 125, 126, 127 and 2 as for `run`; otherwise the program's own if it
ran to its end, 1 if the last command of a batch failed, and 0. `quit N` gives N.";

pub const DAP_EXAMPLES: &str = "\
Examples:
  warpglass dap

Give an editor that as its debug adapter's command. A launch configuration names the `program`, and may
have `args`, `cwd`, `env`, `stopOnEntry`, `check` and `options`.";

/// Options that gdb takes with one dash.
const GDB_SPELLINGS: [&str; 4] = ["-ex", "-batch", "-nx", "-args"];

pub struct DebugOptions {
    pub batch: bool,
    pub gdb: bool,
    pub no_init: bool,
    /// The `-ex` and `-x` options, in the order in which they were given.
    pub script: Vec<Scripted>,
    pub is_checked: bool,
    /// In bytes.
    pub history: usize,
    /// Without `--check`, only its selection of launches is in use.
    pub check: CheckOptions,
}

pub enum Scripted {
    Command(String),
    File(PathBuf),
}

#[derive(Args)]
#[command(next_help_heading = "Debugging")]
struct Flags {
    /// Carry out the commands of -ex and -x, and then quit
    #[arg(long)]
    batch: bool,
    /// Carry out this command, as -ex COMMAND; may be repeated
    #[arg(long, value_name = "COMMAND", alias = "eval-command", allow_hyphen_values = true)]
    ex: Vec<String>,
    /// Carry out the commands in this file; may be repeated
    #[arg(short = 'x', long = "command", value_name = "FILE")]
    command_file: Vec<PathBuf>,
    /// Run the program under gdb, in which device commands take the prefix `gpu`
    #[arg(long)]
    gdb: bool,
    /// With --gdb, read no .gdbinit file
    #[arg(long)]
    nx: bool,
    /// Stop at whatever `check` finds, and take its options
    #[arg(long)]
    check: bool,
    /// The most memory that going back may take for one launch; 0 turns that off
    #[arg(long, value_name = "MIB", default_value_t = (Settings::DEFAULT_HISTORY >> 20) as u32)]
    history: u32,
    /// gdb needs it before a program with arguments.
    #[arg(long, hide = true)]
    args: bool,
}

impl Args for DebugOptions {
    fn augment_args(command: Command) -> Command {
        CheckOptions::augment_args(Flags::augment_args(command))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for DebugOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Flags::from_arg_matches(matches)?;
        if let Some(option) = option_of_check(matches).filter(|_| !flags.check) {
            return Err(clap::Error::raw(
                ErrorKind::MissingRequiredArgument,
                format!("--{option} needs --check"),
            ));
        }
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let commands = places("ex").zip(flags.ex.into_iter().map(Scripted::Command));
        let files = places("command_file").zip(flags.command_file.into_iter().map(Scripted::File));
        let mut script: Vec<_> = commands.chain(files).collect();
        script.sort_by_key(|&(place, _)| place);
        Ok(Self {
            batch: flags.batch,
            gdb: flags.gdb,
            no_init: flags.nx,
            script: script.into_iter().map(|(_, scripted)| scripted).collect(),
            is_checked: flags.check,
            history: (flags.history as usize) << 20,
            check: CheckOptions::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// The name of a given option that means nothing without a check.
fn option_of_check(matches: &ArgMatches) -> Option<String> {
    let is_general =
        |name: &str| name == "quiet" || name.starts_with("kernel-name") || name.starts_with("launch-");
    let is_given =
        |option: &&Arg| matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
    let check = CheckOptions::augment_args(Command::new("check"));
    let mut names = check.get_arguments().filter(is_given).filter_map(Arg::get_long);
    names.find(|name| !is_general(name)).map(str::to_owned)
}

/// Gives gdb's options a second dash, among those arguments of `debug` that come before the target.
pub fn respell(arguments: &mut [OsString], debug: &Command) {
    let takes_value = |word: &str| {
        let is_named = |option: &&Arg| match word.strip_prefix("--") {
            Some(name) => option
                .get_long()
                .into_iter()
                .chain(option.get_all_aliases().unwrap_or_default())
                .any(|each| each == name),
            None => option.get_short().is_some_and(|letter| word == format!("-{letter}")),
        };
        let option = debug.get_arguments().find(is_named);
        option.is_some_and(|option| option.get_action().takes_values() && !option.is_require_equals_set())
    };
    let mut arguments = arguments.iter_mut();
    while let Some(argument) = arguments.next() {
        let mut word = argument.to_string_lossy().into_owned();
        if word == "--" || !word.starts_with('-') {
            return;
        }
        if GDB_SPELLINGS.contains(&word.split('=').next().unwrap_or_default()) {
            word.insert(0, '-');
            *argument = word.clone().into();
        }
        if takes_value(&word) {
            arguments.next();
        }
    }
}
