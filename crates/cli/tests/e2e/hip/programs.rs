//! Self-checking programs give the same results whichever compiler builds them for whichever target.

use testkit::{AMD_TARGETS, Build, Run};

use super::everywhere;

const KERNELS: &str = "tests/programs/hip/kernels.hip";

fn assert_ok_everywhere(tool: &'static str, source: &str) {
    for program in everywhere(source) {
        program.under(tool).finish().assert_ok();
    }
}

#[test]
fn atomics_barriers_calls_the_heap_and_waiting_blocks_work() {
    assert_ok_everywhere("run", KERNELS);
}

/// clang 19 cannot build the device library's `malloc` for gfx1100 without optimising, so that gets another program.
#[test]
fn they_work_unoptimised_too() {
    for (source, targets) in
        [(KERNELS, &AMD_TARGETS[..2]), ("tests/programs/hip/own_calls.hip", &AMD_TARGETS[2..])]
    {
        let program = Build::hip_clang(source, targets).cuda_as_hip().flag("-O0").compile();
        for gpu in targets {
            Run::new(&program).options(["--gpu", gpu]).finish().assert_ok();
        }
    }
}

#[test]
fn integer_operators_and_intrinsics_are_exact() {
    assert_ok_everywhere("run", "tests/programs/arithmetic/integer.cu");
}

#[test]
fn the_math_library_is_within_the_errors_that_cuda_allows() {
    assert_ok_everywhere("run", "tests/programs/arithmetic/library.cu");
}

#[test]
fn rocprim_reduces_scans_and_sorts_and_checks_clean() {
    assert_ok_everywhere("check", "tests/programs/hip/primitives.hip");
}
