//! The modelled stalls of compiled kernels. docs/stalls.md lists those that were recorded on hardware.

use std::collections::BTreeMap;

use serde_json::Value;
use testkit::{Build, Outcome, Run};

use super::{find_line, launches, list};

const SOURCE: &str = "tests/programs/profile/stalls.cu";
const DEVICES: [&str; 12] = [
    "sm_75", "sm_80", "sm_86", "sm_87", "sm_88", "sm_89", "sm_90", "sm_100", "sm_103", "sm_110", "sm_120",
    "sm_121",
];

fn profile(options: &[&str], case: &str) -> Outcome {
    let program = Build::nvcc(SOURCE).flag("-lineinfo").compile();
    let outcome = Run::tool("profile", program).options(options).args(case.split(' ')).finish();
    outcome.assert_ok();
    outcome
}

pub fn top_stall(lines: &[Value]) -> &str {
    let mut sums = BTreeMap::<&str, u64>::new();
    for (stall, cycles) in lines.iter().flat_map(|line| line["modelled_stalls"].as_object().unwrap()) {
        *sums.entry(stall).or_default() += cycles.as_u64().unwrap();
    }
    sums.into_iter().max_by_key(|&(_, cycles)| cycles).unwrap().0
}

fn top_stalls(outcome: &Outcome) -> Vec<&str> {
    launches(outcome).iter().map(|launch| top_stall(list(&launch["lines"]))).collect()
}

#[test]
fn transposes_have_the_recorded_top_stalls_on_every_device() {
    let expected = [["mio_throttle"; 3], ["long_scoreboard"; 3]].concat();
    for (gpu, side) in DEVICES.map(|gpu| (gpu, 256)).into_iter().chain([("sm_86", 64), ("sm_86", 1024)]) {
        let outcome = profile(&["--gpu", gpu], &format!("transposes {side}"));
        assert_eq!(top_stalls(&outcome), expected, "{gpu}, {side}");
    }
}

#[test]
fn adding_to_double3_has_the_recorded_top_stall_on_every_device() {
    for (gpu, count) in
        DEVICES.map(|gpu| (gpu, 8192)).into_iter().chain([("sm_86", 1024), ("sm_86", 1 << 17)])
    {
        let outcome = profile(&["--gpu", gpu], &format!("double3 {count}"));
        assert_eq!(top_stalls(&outcome), ["long_scoreboard"; 6], "{gpu}, {count}");
    }
}

#[test]
fn a_kernel_that_overloads_one_resource_stalls_on_it() {
    let outcome = profile(&["--gpu", "sm_86"], "others");
    let kernels = launches(&outcome).iter().map(|launch| launch["kernel"].as_str().unwrap());
    let expected = [
        ("polynomials", "not_selected"),
        ("polynomials", "math_pipe_throttle"),
        ("one_warp_works", "barrier"),
        ("count_threads", "lg_throttle"),
        ("chase", "long_scoreboard"),
        ("sum_rows", "lg_throttle"),
        ("publish", "membar"),
    ];
    assert_eq!(kernels.zip(top_stalls(&outcome)).collect::<Vec<_>>(), expected);

    let barrier = find_line(&launches(&outcome)[2], SOURCE, "the others wait here").unwrap();
    assert_eq!(top_stall(std::slice::from_ref(barrier)), "barrier");
}

#[test]
fn stalls_are_the_same_for_any_workers_and_seed() {
    let lines = |options| {
        let outcome = profile(options, "transposes 256");
        launches(&outcome).iter().map(|launch| launch["lines"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(lines(&["--threads", "1"]), lines(&["--threads", "3", "--seed", "7"]));
}
