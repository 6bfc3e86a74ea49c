//! The options of `capture` and `replay`, and `--replace`.

use std::path::PathBuf;

use clap::Args;
use report::protocol::Comparing;
use report::replay::ElementType;

use super::file_name;
use super::selection::LaunchFilter;
use super::trace::DriverOption;

pub const CAPTURE_EXAMPLES: &str = "\
Examples:
  warpglass capture --out captures --kernel-name softmax --launch-count 1 -- python train.py
  warpglass capture --out captures --on-error --driver system ./app

A capture holds the program's GPU code and data, so only its owner can read it.
Without --on-error, --threads is 1 by default, so that a replay repeats the order of the threads.";

pub const REPLAY_EXAMPLES: &str = "\
Examples:
  warpglass replay captures/0003-softmax.wgcap
  warpglass replay --replace softmax=fixed.ptx --tolerance 1e-3 captures/0003-softmax.wgcap

`run`, `check`, `debug` and `profile` take a capture too.
Exit codes: 0 if the replay matches; 66 if it differs or faults; 125 if the capture cannot be run.";

#[derive(Args)]
#[command(next_help_heading = "What to capture")]
pub struct CaptureOptions {
    /// The folder for the .wgcap files; it is created if missing, and nothing in it is overwritten
    #[arg(long, value_name = "DIR", value_parser = file_name::parser())]
    pub out: PathBuf,
    #[command(flatten)]
    pub driver: DriverOption,
    /// Keep only the launch that fails
    #[arg(long)]
    pub on_error: bool,
    /// Save every allocation, however large, even if no pointer leads to it from the launch
    #[arg(long)]
    pub all_memory: bool,
    #[command(flatten)]
    pub filter: LaunchFilter,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Comparing with the recording")]
pub struct CompareOptions {
    /// The relative error that a float may have [default: 1e-5 for f32, 1e-12 for f64, 2e-3 for f16, 1.6e-2 for bf16]
    #[arg(long, value_name = "ERROR", value_parser = tolerance, alias = "rtol")]
    tolerance: Option<f64>,
    /// The absolute error that a float may have, which helps near zero
    #[arg(long, value_name = "ERROR", value_parser = tolerance, alias = "atol", default_value_t = 0.0)]
    absolute_tolerance: f64,
    /// The elements of the buffers whose type the kernel's name does not give, such as f32, bf16 or i32 [default: a guess]
    #[arg(long = "type", value_name = "TYPE")]
    element: Option<ElementType>,
    #[arg(skip)]
    translation: Option<PathBuf>,
}

impl CompareOptions {
    pub fn comparing(&self) -> Comparing {
        Comparing {
            tolerance: self.tolerance,
            absolute_tolerance: self.absolute_tolerance,
            element: self.element,
            translation: self.translation.clone(),
        }
    }

    /// The same for a code object that was compiled from the capture's PTX. Unless PTX leaves some bits open, floats
    /// must be identical.
    pub fn for_translation(&self, code_object: PathBuf, is_approximate: bool) -> Self {
        let tolerance = self.tolerance.or((!is_approximate).then_some(0.0));
        Self { tolerance, translation: Some(code_object), ..self.clone() }
    }
}

fn tolerance(text: &str) -> Result<f64, String> {
    let error = text.parse().ok().filter(|error: &f64| error.is_finite() && *error >= 0.0);
    error.ok_or_else(|| "expected a number that is not negative, such as 1e-4".into())
}

/// `KERNEL=FILE`. No kernel's name holds an equals sign, but a file's may.
pub fn replacement(text: &str) -> Result<(String, PathBuf), String> {
    let parts = text.split_once('=').filter(|(kernel, file)| !kernel.is_empty() && !file.is_empty());
    let (kernel, file) = parts.ok_or("expected a kernel's name and a module, such as blur=blur.ptx")?;
    Ok((kernel.into(), file.into()))
}
