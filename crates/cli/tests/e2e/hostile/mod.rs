//! Hostile conditions. Under each, no finding is lost, no file is left half written, no process is left behind, and the
//! exit code is true.

mod disk;
mod endings;
mod home;
mod runners;
mod scale;
mod scene;

use std::path::PathBuf;
use std::sync::LazyLock;

use testkit::{Build, Outcome, fault_line};

use self::scene::Scene;

pub const CONDITIONS: &str = "tests/programs/hostile/conditions.cu";
const TOOLS: [&str; 6] = ["run", "check", "profile", "trace", "capture", "debug"];

fn cuda_build() -> Build {
    Build::nvcc(CONDITIONS).flags(["-g", "-lineinfo"])
}

fn hip_build() -> Build {
    Build::hip_clang(CONDITIONS, &["gfx90a"]).cuda_as_hip().flag("-gline-tables-only")
}

pub static CUDA: LazyLock<PathBuf> = LazyLock::new(|| cuda_build().compile());
pub static HIP: LazyLock<PathBuf> = LazyLock::new(|| hip_build().compile());

/// Each tool with the CUDA program, and with the HIP one.
fn every_tool_and_platform() -> impl Iterator<Item = (&'static str, &'static PathBuf)> {
    TOOLS.into_iter().flat_map(|tool| [(tool, &*CUDA), (tool, &*HIP)])
}

/// Exit code 66, and the overrun in `store` both on the screen and as the JSON's only finding. Gives its count.
#[track_caller]
fn assert_overrun(outcome: &Outcome) -> u64 {
    assert!(format!("{outcome}").contains("error[out-of-bounds]"), "nothing was shown\n{outcome}");
    outcome.assert_fault("out-of-bounds", fault_line(CONDITIONS, "store"))["count"].as_u64().unwrap()
}

/// A profile lists them, and the other tools count them.
fn launches(outcome: &Outcome) -> u64 {
    let launches = &outcome.json["launches"];
    launches.as_array().map_or_else(|| launches.as_u64().unwrap(), |list| list.len() as u64)
}
