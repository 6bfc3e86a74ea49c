//! Counts in AMD's waves, cache lines and banks, and the stalls and advice that follow from them.

use serde_json::Value;
use testkit::{AMD_TARGETS, Build, Outcome, Run};

use super::stalls::top_stall;
use super::{INSTRUCTIONS, SECTORS, WAVEFRONTS, counts, find_line, launches, list};

const SOURCE: &str = "tests/programs/amd/counters.hip";

fn profile(gpu: &str, test: &str) -> Outcome {
    let program = Build::hip_clang(SOURCE, &AMD_TARGETS).cuda_as_hip().flag("-g").compile();
    let outcome = Run::tool("profile", program).options(["--gpu", gpu]).arg(test).finish();
    outcome.assert_ok();
    outcome
}

fn of_each(launches: &[Value], mark: &str, names: [&str; 2]) -> Vec<[u64; 2]> {
    launches.iter().map(|launch| counts(find_line(launch, SOURCE, mark).unwrap(), names)).collect()
}

#[test]
fn sixty_four_lanes_are_counted_in_the_targets_waves_lines_and_banks() {
    for (gpu, wave, line) in [("gfx90a", 64, 64), ("gfx942", 64, 128), ("gfx1100", 32, 128)] {
        let outcome = profile(gpu, "accesses");
        let (gathers, banks) = launches(&outcome).split_at(4);
        let [by_waves, by_lanes] = counts(&gathers[0]["totals"], INSTRUCTIONS);
        assert_eq!(by_lanes, wave * by_waves, "{gpu}");

        // Floats with strides of 1, 2 and 32, and then 12 bytes that each lane loads and stores.
        let sectors = [[256 / line, 256 / line], [512 / line, 256 / line], [64, 256 / line]];
        assert_eq!(of_each(&gathers[..3], "gather-load", SECTORS), sectors, "{gpu}");
        assert_eq!(counts(&gathers[3]["totals"], SECTORS), [2 * 768 / line; 2], "{gpu}");
        // Strides of 1, 2, 32 and 33 words, through 32 banks.
        assert_eq!(of_each(banks, "banks-load", WAVEFRONTS), [[2, 2], [4, 2], [64, 2], [2, 2]], "{gpu}");
        assert_eq!(gathers[2]["advice"][0]["kind"], "uncoalesced", "{outcome}");
        assert_eq!(banks[2]["advice"][0]["kind"], "bank-conflict", "{outcome}");
    }
}

#[test]
fn a_kernel_that_overloads_one_resource_stalls_on_it() {
    for gpu in AMD_TARGETS {
        let outcome = profile(gpu, "stalls");
        let tops = Vec::from_iter(launches(&outcome).iter().map(|launch| top_stall(list(&launch["lines"]))));
        let is_of_lds = ["short_scoreboard", "mio_throttle"].contains(&tops[1]);
        assert!(is_of_lds, "{gpu}: {tops:?}");
        assert_eq!(
            [tops[0], tops[2], tops[3]],
            ["long_scoreboard", "math_pipe_throttle", "barrier"],
            "{gpu}"
        );
    }
}

#[test]
fn the_wait_for_a_load_is_charged_to_its_s_waitcnt() {
    for gpu in AMD_TARGETS {
        let outcome = profile(gpu, "stalls");
        let launch = &launches(&outcome)[0];
        let waiting = |counts: &&Value| counts["modelled_stalls"]["long_scoreboard"].as_u64();
        let [index] = counts(list(&launch["instructions"]).iter().max_by_key(waiting).unwrap(), ["index"]);
        let [code] = counts(launch, ["code"]);
        let text = &outcome.json["code"][code as usize]["instructions"][index as usize]["text"];
        assert_eq!(text, "s_waitcnt vmcnt(0)", "{gpu}");
    }
}
