//! Very many threads, allocations, launches and faults, and very large allocations.

use std::os::unix::process::CommandExt;

use testkit::Outcome;

use super::scene::{Limit, limit};
use super::{CUDA, HIP, Scene, TOOLS, assert_overrun, every_tool_and_platform, launches};

/// The program's memory in KiB, each time that it was printed.
fn held(outcome: &Outcome) -> Vec<u64> {
    let size = |line: &str| line.strip_prefix("holds ")?.strip_suffix(" KiB")?.parse().ok();
    outcome.stdout.lines().filter_map(size).collect()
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
        assert!(held(outcome.assert_ok().assert_prints("took 16383 MiB"))[0] < 512 << 10);
    }
}

#[test]
fn an_overrun_among_a_hundred_thousand_allocations_is_traced_to_its_own() {
    let outcome = Scene::play("check", &*CUDA, &["many_allocations", "100000"]);
    assert_overrun(outcome.assert_prints("ok\n"));
    assert_eq!(outcome.findings()[0]["allocation"]["size"], 24);
}

#[test]
fn a_limit_on_address_space_is_shared_with_the_program() {
    // What is left over is least just above a power of two.
    let limits = [1100 << 20, 2100 << 20, 4200 << 20].into_iter().cycle();
    for ((tool, program), bytes) in every_tool_and_platform().zip(limits) {
        let scene = Scene::new();
        let mut command = scene.tool(tool);
        limit(command.arg(program).arg("roomy"), Limit::AddressSpace, bytes);
        assert_overrun(scene.finish(&mut command).assert_prints("ok\n"));
    }
}

#[test]
fn a_process_that_makes_no_gpu_call_keeps_its_address_space_and_its_allocators_settings() {
    let scene = Scene::new();
    let mut command = scene.tool("run");
    let outcome =
        scene.finish(command.env("MIMALLOC_VERBOSE", "1").args(["grep", "VmSize", "/proc/self/status"]));
    let kibibytes: u64 = outcome.stdout.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kibibytes < 256 << 10 && !outcome.stderr.contains("mimalloc"));
}

/// The benchmark makes a million.
#[test]
fn memory_stays_flat_over_many_launches() {
    for (tool, program) in [("run", &*HIP), ("check", &*CUDA)] {
        let scene = Scene::new();
        let mut command = scene.tool(tool);
        // SAFETY: the closure makes only a system call. Huge pages would have memory grow in steps of 2 MiB.
        unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0))) };
        let outcome =
            scene.finish(command.args(["--threads", "2"]).arg(program).args(["many_launches", "20000"]));
        let [early, late] = held(outcome.assert_ok())[..] else { panic!("{outcome}") };
        assert_eq!(launches(&outcome), 20_000);
        assert!(late < early + 1024, "{early} KiB became {late}");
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
