//! `warpglass profile`.

mod advice;
mod amd;
mod baseline;
mod hardware;
mod instructions;
mod memory;
mod output;
mod page;
mod schedule;
mod stalls;

use std::path::PathBuf;

use serde_json::Value;
use testkit::{Build, Outcome, Run, line_containing};

const CASES: &str = "tests/programs/profile/cases.cu";

fn cases_with(debug_info: &str) -> PathBuf {
    Build::nvcc(CASES).flags(["-arch=sm_80", debug_info]).compile()
}

/// A case of `cases.cu` with its numbers, under these options.
fn profile_with(options: &[&str], case: &str) -> Outcome {
    Run::tool("profile", cases_with("-lineinfo")).options(options).args(case.split(' ')).finish()
}

#[track_caller]
fn profile(case: &str) -> Outcome {
    let outcome = profile_with(&[], case);
    outcome.assert_ok();
    outcome
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

fn launches(outcome: &Outcome) -> &[Value] {
    list(&outcome.json["launches"])
}

/// The counts of the line of `source` that has this mark, if it ran.
fn find_line<'l>(launch: &'l Value, source: &str, mark: &str) -> Option<&'l Value> {
    let number = line_containing(source, &format!("// {mark}"));
    list(&launch["lines"]).iter().find(|line| line["line"] == number)
}

#[track_caller]
fn line<'l>(launch: &'l Value, mark: &str) -> &'l Value {
    find_line(launch, CASES, mark).unwrap_or_else(|| panic!("{mark} did not run in {launch}"))
}

#[track_caller]
fn counts<const N: usize>(of: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| of[name].as_u64().unwrap_or_else(|| panic!("no count of {name} in {of}")))
}

const INSTRUCTIONS: [&str; 2] = ["warp_instructions", "thread_instructions"];
const SECTORS: [&str; 2] = ["global_sectors", "global_sectors_ideal"];
const WAVEFRONTS: [&str; 2] = ["shared_wavefronts", "shared_wavefronts_ideal"];
