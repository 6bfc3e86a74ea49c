//! Faults are reported on their lines and in HIP's words, and the program then gets HIP's error.

use testkit::{Build, Run, fault_line, fault_lines_named};

use super::everywhere;

const BOUNDS: &str = "tests/programs/faults/bounds.cu";
const POINTERS: &str = "tests/programs/faults/pointers.cu";
const HOST: &str = "tests/programs/check/host.cu";

/// Each scenario has the name after `// FAULT` on its guilty line.
#[track_caller]
fn assert_faults(source: &str, kind: &str, (code, name): (u32, &str), scenarios: &[(&str, &str)]) {
    for program in everywhere("tests/programs/hip/faults.hip") {
        for &(scenario, mark) in scenarios {
            let outcome = program.under("run").arg(scenario).finish();
            outcome.assert_names(kind, &[fault_line(source, mark)]);
            outcome.assert_says(name).assert_prints(&format!("error {code}, then {code}\n"));
        }
    }
}

const ILLEGAL_ADDRESS: (u32, &str) = (700, "hipErrorIllegalAddress");

#[test]
fn overruns_of_allocations_variables_and_dynamic_shared_memory_are_out_of_bounds() {
    let scenarios = [
        ("global_read", "global_read"),
        ("global_write", "fill"),
        ("before_the_start", "fill"),
        ("managed", "fill"),
        ("atomic", "atomic"),
        ("dynamic_shared", "dynamic_shared"),
    ];
    assert_faults(BOUNDS, "out-of-bounds", ILLEGAL_ADDRESS, &scenarios);
}

#[test]
fn null_host_and_wild_pointers_are_invalid_addresses() {
    let scenarios = ["null", "host_heap", "host_stack", "wild"].map(|scenario| (scenario, "increment"));
    assert_faults(POINTERS, "invalid-address", ILLEGAL_ADDRESS, &scenarios);
}

#[test]
fn freed_memory_is_not_to_be_used() {
    assert_faults(POINTERS, "use-after-free", ILLEGAL_ADDRESS, &[("freed", "increment")]);
}

#[test]
fn a_failed_assertion_and_a_trap_are_told_apart() {
    assert_faults(POINTERS, "assert", (710, "hipErrorAssert"), &[("failed_assert", "failed_assert")]);
    assert_faults(POINTERS, "trap", (719, "hipErrorLaunchFailure"), &[("trap", "trap")]);
}

#[test]
fn mistakes_of_host_code_are_explained_with_hips_calls() {
    let program = Build::hip_clang(HOST, &["gfx90a"]).cuda_as_hip().flag("-g").compile();
    for (case, kind, text) in [
        ("copy_to", "out-of-bounds", "from hipMalloc"),
        ("symbol", "out-of-bounds", "the 32-byte variable `table`"),
        ("wrong_free", "invalid-address", "with hipFree"),
        ("double_free", "use-after-free", "has already been freed"),
        ("crash", "invalid-address", "with hipMemcpy"),
        ("big_block", "api-error", "failed with hipErrorInvalidConfiguration (9)"),
        ("no_device", "api-error", "hipSetDevice failed with hipErrorInvalidDevice"),
        ("leak", "leak", "never freed"),
    ] {
        let check = || Run::check(&program).options(["--leak-check", "full"]).arg(case);
        check().finish().assert_says(text).assert_names(kind, &fault_lines_named(HOST, case));
        check().arg("fixed").finish().assert_ok();
    }
}

#[test]
fn a_build_without_lines_shows_the_instruction_and_its_address() {
    let program =
        Build::hip_clang("tests/programs/hip/faults.hip", &["gfx90a"]).cuda_as_hip().flag("-O2").compile();
    let outcome = Run::new(&program).arg("null").finish();
    outcome.assert_code(66).assert_says("<code object>").assert_says("_load_dword");
    outcome.assert_says("build with -g to see source lines");
}
