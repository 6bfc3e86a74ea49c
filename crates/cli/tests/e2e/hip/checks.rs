//! The programs that test `check` for CUDA give the same findings as HIP, wherever the machine code keeps their mistakes.
//! docs/amd.md lists what it does not keep.

use std::sync::LazyLock;

use testkit::{HipProgram, Outcome, fault_lines_named, line_containing};

static PROGRAMS: LazyLock<Vec<HipProgram>> = LazyLock::new(|| {
    HipProgram::all("tests/programs/hip/checks.hip", |build| {
        build.all_of_cuda_as_hip().flags(["-g", "-fno-strict-return", "-fno-finite-loops"])
    })
});

fn source(part: &str) -> String {
    format!("tests/programs/check/{part}.cu")
}

fn check(program: &HipProgram, arguments: &[&str]) -> Outcome {
    program.under("check").args(arguments).finish()
}

/// Gives each case to the next build, for those that are about more than machine code.
fn in_turn<T>(cases: impl IntoIterator<Item = T>) -> impl Iterator<Item = (T, &'static HipProgram)> {
    cases.into_iter().zip(PROGRAMS.iter().cycle())
}

/// A finding names each case's marked lines, and its correct form has none.
#[track_caller]
fn assert_found(program: &HipProgram, part: &str, kind: &str, cases: &[&str]) {
    for case in cases {
        check(program, &[part, case]).assert_names(kind, &fault_lines_named(&source(part), case));
        check(program, &[part, case, "fixed"]).assert_ok();
    }
}

#[test]
fn blocks_race_unless_barriers_or_fences_order_them() {
    let cases = [
        "block_barrier_only",
        "grid_barrier",
        "relaxed_flag",
        "write_after_release",
        "block_fence",
        "managed_memory",
    ];
    for program in PROGRAMS.iter() {
        assert_found(program, "races_grid", "race", &cases);
        for case in ["last_block", "guide_idiom", "load_before_a_flag"] {
            check(program, &["races_grid", case, "fixed"]).assert_ok();
        }
    }
}

#[test]
fn gfx942_tells_an_atomic_store_from_a_plain_one_and_a_release_from_a_wait() {
    let program = PROGRAMS.iter().find(|program| program.gpu == "gfx942").unwrap();
    assert_found(program, "races_grid", "race", &["plain_beside_atomic", "load_before_a_flag"]);
    for case in ["between_kernels", "flag_for_the_host"] {
        check(program, &["races_streams", case]).finding("race");
        check(program, &["races_streams", case, "fixed"]).assert_ok();
    }
}

#[test]
fn streams_race_and_misuse_stream_ordered_memory() {
    let races = [
        "event",
        "legacy_stream",
        "host_wait",
        "host_poll",
        "host_threads",
        "host_function",
        "stream_word",
        "flag_from_a_set",
        "graph_branches",
        "download",
    ];
    let lifetimes = ["before_allocation", "finished_before_free", "synchronous_free", "graph_free"];
    let cases =
        races.map(|case| (case, "race")).into_iter().chain(lifetimes.map(|it| (it, "use-after-free")));
    let producer = line_containing(&source("races_streams"), "// PRODUCE");
    for ((case, kind), program) in in_turn(cases) {
        check(program, &["races_streams", case]).assert_names(kind, &[producer]);
        check(program, &["races_streams", case, "fixed"]).assert_ok();
    }
}

#[test]
fn undefined_bits_are_followed_to_their_uses() {
    let cases = [
        "global_branch",
        "global_address",
        "scaled_by_zero",
        "atomic_counter",
        "shared_histogram",
        "bitmap",
        "long_journey",
        "one_byte_of_a_word",
        "copied_by_the_host",
    ];
    for program in PROGRAMS.iter() {
        assert_found(program, "uninitialized", "uninitialized", &cases);
        assert_found(program, "uninitialized", "invalid-mask", &["absent_lane"]);
        for case in ["quiet", "starts_defined", "narrow_atomics"] {
            check(program, &["uninitialized", case]).assert_ok();
        }
    }
}

#[test]
fn a_poll_is_no_race_however_its_loop_is_laid_out() {
    let cases = ["bare", "peeled", "unrolled", "voted", "shuffled", "broadcast", "helpers", "by_reference"];
    for (case, program) in in_turn(cases) {
        check(program, &["flow_loads", case]).assert_ok();
    }
}

#[test]
fn a_stored_nan_or_infinity_is_traced_to_its_maker() {
    let cases = [
        ("reciprocal", "0"),
        ("quotient", "0"),
        ("root", "-1"),
        ("logarithm", "-1"),
        ("exponential", "1000"),
        ("power", "1e30"),
        ("arcsine", "2"),
        ("exp_double", "1000"),
        ("narrowed", "1e30"),
        ("to_half", "70000"),
        ("half_pair", "300"),
        ("passed_on", "1e30"),
    ];
    for ((case, input), program) in in_turn(cases) {
        let check = |case| program.under("check").options(["--nan"]).args(["flow_nan", case, input]).finish();
        check(case).assert_names("nan", &fault_lines_named(&source("flow_nan"), case));
        check("finite_results").assert_ok();
    }
}

#[test]
fn one_run_finds_each_bad_access() {
    let line = |mark| fault_lines_named(&source("carry_on"), mark);
    for program in PROGRAMS.iter() {
        let outcome = check(program, &["carry_on"]);
        for kind in ["out-of-bounds", "use-after-free", "stack-overflow"] {
            outcome.assert_names(kind, &line(kind));
        }
        assert_eq!(outcome.assert_names("out-of-bounds", &line("million"))["count"], (1 << 20) - 64);
    }
}

#[test]
fn a_launch_hangs_only_if_nothing_can_end_its_wait() {
    let run = |program: &HipProgram, name: &str| program.under("run").args(["sync_hangs", name]).finish();
    for (name, program) in in_turn(["loop", "variable", "backoff", "barriers", "lock", "library", "streams"])
    {
        run(program, &format!("hang_{name}"))
            .assert_names("hang", &fault_lines_named(&source("sync_hangs"), name));
    }
    for (name, program) in in_turn(["the_launching_thread_answers_late", "slow_work_answers_late"]) {
        run(program, name).assert_ok();
    }
}

#[test]
fn every_space_is_reached_and_printf_prints_as_the_host_does() {
    for program in PROGRAMS.iter() {
        for name in [
            "one_generic_load_reaches_a_different_space_in_each_lane",
            "a_struct_parameter_is_indexed_pointed_to_and_privately_changed",
            "variables_start_with_their_initialisers_and_outlive_a_launch",
            "each_lane_has_its_own_local_array",
        ] {
            check(program, &["spaces", name]).assert_ok();
        }
        // HIP's printf counts characters, where CUDA's counts arguments.
        let expected = check(program, &["printf"]).assert_code(0).stdout.replace("and 6 arg", "and 2 arg");
        let (device, host) = expected.split_once("---\n").unwrap();
        assert_eq!(device, host);
    }
}

#[test]
fn mappings_are_checked_as_allocations_are() {
    let cases = [
        ("read_only", "invalid-address"),
        ("no_peer_access", "invalid-address"),
        ("past_the_mapping", "out-of-bounds"),
        ("unmapped", "use-after-free"),
        ("unwritten_mapping", "uninitialized"),
    ];
    for ((name, kind), program) in in_turn(cases) {
        let check =
            |name| program.under("check").options(["--devices", "2"]).args(["mappings", name]).finish();
        check(name).assert_names(kind, &fault_lines_named("tests/programs/api/mappings.cu", name));
        check("memory_keeps_its_contents_through_aliases_and_remapping").assert_ok();
    }
}
