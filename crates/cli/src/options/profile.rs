//! The options that say what `profile` collects and shows.

use std::path::PathBuf;

use clap::builder::TypedValueParser;
use clap::{Args, ValueEnum};
use report::profile::{self, Counter, Key, Threshold};
use report::text::{self, Grouping};

use super::file_name;
use super::selection::LaunchFilter;
use crate::installed;

pub const EXAMPLES: &str = "\
Examples:
  warpglass profile ./app
  warpglass profile --html profile.html --kernel-name softmax -- python train.py
  warpglass profile --json base.json ./app
  warpglass profile --baseline base.json --threshold 5 ./app

Exit codes are those of `run`; a regression beyond a threshold counts as an error.";

#[derive(Args)]
#[command(next_help_heading = "Profile")]
pub struct ProfileOptions {
    /// Collect only this, and what it needs; may be repeated [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    section: Vec<Section>,
    /// Show the minimum, mean and maximum over launches, or each launch [default: each kernel's sums]
    #[arg(long, value_name = "MODE")]
    print_summary: Option<Summary>,
    /// How much to show of each kernel
    #[arg(long, value_name = "LEVEL", default_value = "body")]
    print_details: Details,
    /// Write one self-contained page, with source, instructions and charts
    #[arg(long, value_name = "FILE", value_parser = file_name::parser().try_map(not_a_program))]
    pub html: Option<PathBuf>,
    /// Write a row for each source line of each launch
    #[arg(long, value_name = "FILE", value_parser = file_name::parser().try_map(not_a_program))]
    pub csv: Option<PathBuf>,
    /// Show what has changed since the profile that --json wrote to this file
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Fail if a kernel's costs, or the named counter, grew by more than this; may be repeated
    #[arg(long, value_name = "[COUNTER=]PERCENT", requires = "baseline", value_parser = threshold)]
    pub threshold: Vec<Threshold>,
    #[command(flatten)]
    pub filter: LaunchFilter,
}

/// The aliases are the nearest sections of Nsight Compute.
#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Instructions, floating-point operations, branches, barriers and occupancy
    #[value(aliases = ["occupancy", "InstructionStats", "LaunchStats", "ComputeWorkloadAnalysis"])]
    Instructions,
    /// Also sectors, wavefronts, bytes and atomics
    #[value(aliases = ["MemoryWorkloadAnalysis", "MemoryWorkloadAnalysis_Tables", "SourceCounters"])]
    Memory,
    /// Also the modelled stall reasons
    #[value(aliases = ["all", "WarpStateStats", "SchedulerStats", "SpeedOfLight", "SpeedOfLight_RooflineChart"])]
    Stalls,
}

#[derive(Clone, Copy, ValueEnum)]
enum Summary {
    /// Each launch by itself
    None,
    PerKernel,
    /// Each kernel on each device
    PerGpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum Details {
    /// Its main figures
    Header,
    /// Also its hot lines and advice
    Body,
    /// Every kernel, counter, line, instruction and inlined call chain
    All,
}

impl ProfileOptions {
    pub fn section(&self) -> profile::Section {
        let sections = self.section.iter().map(|section| match section {
            Section::Instructions => profile::Section::Instructions,
            Section::Memory => profile::Section::Memory,
            Section::Stalls => profile::Section::Stalls,
        });
        sections.max().unwrap_or_default()
    }

    pub fn grouping(&self) -> Grouping {
        match self.print_summary {
            None => Grouping::Totals,
            Some(Summary::None) => Grouping::EachLaunch,
            Some(Summary::PerKernel) => Grouping::PerKernel,
            Some(Summary::PerGpu) => Grouping::PerDevice,
        }
    }

    pub fn details(&self) -> text::Details {
        match self.print_details {
            Details::Header => text::Details::Header,
            Details::Body => text::Details::Body,
            Details::All => text::Details::All,
        }
    }
}

/// Nsight Compute's `--csv` takes no value, so what follows it may be the user's program.
fn not_a_program(path: PathBuf) -> Result<PathBuf, &'static str> {
    if installed::is_program(&path) && path.extension().is_none_or(|extension| extension != "csv") {
        return Err("that is a program; name the file to write, as in --csv profile.csv");
    }
    Ok(path)
}

fn threshold(text: &str) -> Result<Threshold, String> {
    let (name, percent) = text.split_once('=').map_or((None, text), |(name, percent)| (Some(name), percent));
    let unknown = || {
        let names: Vec<_> = Counter::ALL.iter().map(|counter| counter.name()).collect();
        format!("the counters are {}", names.join(", "))
    };
    let counter = name.map(|name| Counter::named(name).ok_or_else(unknown)).transpose()?;
    let percent = percent.strip_suffix('%').unwrap_or(percent).parse().ok();
    let percent = percent.filter(|&percent: &f64| percent.is_finite() && percent >= 0.0);
    Ok(Threshold {
        counter,
        percent: percent.ok_or("expected a percentage of 0 or more, such as 5 or global_sectors=0")?,
    })
}
