//! The options that say what `check` looks for.

use clap::{Args, ValueEnum};
use report::protocol::Checks;
use report::text::SanitizerStyle;

use super::foreign::ForeignOptions;
use super::output::{OutputOptions, Style};
use super::selection::SelectionOptions;

pub const EXAMPLES: &str = "\
Examples:
  warpglass check ./app
  warpglass check --leak-check full --sarif gpu.sarif --suppressions known.supp -- ctest
  warpglass check --kernel-name softmax --launch-count 1 --sample-blocks 64 -- python train.py

compute-sanitizer's other options are accepted; one that cannot be honoured says so.
Exit codes are those of `run`: 66 if an error was found, and otherwise the program's own.";

#[derive(Args)]
#[command(next_help_heading = "What to check")]
pub struct CheckOptions {
    /// Look only for what this tool of compute-sanitizer's does; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    pub tool: Vec<Sanitizer>,
    /// Also report the races that are usually harmless
    #[arg(long)]
    pub strict: bool,
    /// Report the instruction that first makes a NaN or an infinity from finite inputs
    #[arg(long)]
    pub nan: bool,
    /// Report device memory that is never freed
    #[arg(long, value_name = "MODE", default_value = "no")]
    pub leak_check: LeakCheck,
    /// Report API calls that fail
    #[arg(long, value_name = "MODE", default_value = "explicit", value_parser = ["all", "extended", "explicit", "no"])]
    report_api_errors: String,
    /// Fail if the program never uses the GPU
    #[arg(long, value_name = "MODE", default_value = "yes", value_parser = ["yes", "no"])]
    require_cuda_init: String,
    #[command(flatten)]
    pub selection: SelectionOptions,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub foreign: ForeignOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Sanitizer {
    Memcheck,
    Racecheck,
    Initcheck,
    Synccheck,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LeakCheck {
    #[value(alias = "yes")]
    Full,
    No,
}

impl CheckOptions {
    pub fn requires_gpu_use(&self) -> bool {
        self.require_cuda_init == "yes"
    }

    pub fn sanitizer_style(&self) -> Option<SanitizerStyle> {
        (self.output.style == Style::ComputeSanitizer).then(|| SanitizerStyle {
            prefix: self.output.prefix.clone(),
            summarises_leaks: self.leak_check == LeakCheck::Full,
            summarises_races: self.tool.contains(&Sanitizer::Racecheck),
        })
    }

    pub fn checks(&self) -> Checks {
        let wants = |tool| self.tool.is_empty() || self.tool.contains(&tool);
        Checks {
            races: wants(Sanitizer::Racecheck),
            uninitialized: wants(Sanitizer::Initcheck),
            synchronization: wants(Sanitizer::Synccheck),
            api_errors: wants(Sanitizer::Memcheck) && self.report_api_errors != "no",
            leaks: self.leak_check == LeakCheck::Full,
            strict: self.strict,
            nan: self.nan,
        }
    }
}
