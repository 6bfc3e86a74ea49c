//! Very many threads, allocations, launches and faults, and very large allocations.

use testkit::Outcome;

use super::{CUDA, HIP, Scene, TOOLS, assert_overrun, every_tool_and_platform, launches};

/// The program's peak memory in KiB, each time that it was printed.
fn peaks(outcome: &Outcome) -> Vec<u64> {
    let peak = |line: &str| line.strip_prefix("peak ")?.strip_suffix(" KiB")?.parse().ok();
    outcome.stdout.lines().filter_map(peak).collect()
}

#[test]
fn sixteen_threads_on_sixty_four_streams_get_their_sums_and_the_fault_is_found() {
    for (tool, program) in every_tool_and_platform() {
        let outcome = Scene::play(tool, program, &["sixteen_threads"]);
        assert_eq!((assert_overrun(outcome.assert_prints("ok\n")), launches(&outcome)), (1, 193));
    }
}

#[test]
fn an_allocation_larger_than_memory_is_refused_and_the_gpu_goes_on() {
    for (tool, program) in every_tool_and_platform() {
        let outcome = Scene::play(tool, program, &["too_large"]);
        if tool == "check" {
            let findings = outcome.assert_code(66).assert_prints("ok\n").findings();
            assert!(findings.iter().all(|finding| finding["kind"] == "api-error"));
        } else {
            assert!(outcome.assert_code(0).assert_prints("ok\n").findings().is_empty());
        }
    }
}

#[test]
fn the_whole_device_can_be_allocated_for_little_of_the_hosts_memory() {
    for tool in &TOOLS[..4] {
        let outcome = Scene::play(tool, &*CUDA, &["whole_device"]);
        assert!(peaks(outcome.assert_ok().assert_prints("took 16383 MiB"))[0] < 512 << 10);
    }
}

#[test]
fn an_overrun_among_a_hundred_thousand_allocations_is_traced_to_its_own() {
    let outcome = Scene::play("check", &*CUDA, &["many_allocations", "100000"]);
    assert_overrun(outcome.assert_prints("ok\n"));
    assert_eq!(outcome.findings()[0]["allocation"]["size"], 24);
}

/// The benchmark makes a million.
#[test]
fn memory_stays_flat_over_many_launches() {
    for (tool, program) in [("run", &*HIP), ("check", &*CUDA)] {
        let outcome = Scene::play(tool, program, &["many_launches", "20000"]);
        let [early, late] = peaks(outcome.assert_ok())[..] else { panic!("{outcome}") };
        assert_eq!(launches(&outcome), 20_000);
        assert!(late - early < 1024, "{early} KiB became {late}");
    }
}

#[test]
fn a_million_faulting_threads_are_one_short_report() {
    for (tool, program) in every_tool_and_platform() {
        let outcome = Scene::play(tool, program, &["million_faults"]);
        let count = assert_overrun(&outcome);
        assert!(tool != "check" || count == 1 << 20, "{count} threads were counted");
        assert!(outcome.stderr.lines().count() + outcome.stdout.lines().count() < 80);
    }
}
