//! Everyday kernels check clean, and their usual mistakes are found, however they are built.

use testkit::{AMD_TARGETS, Build, HipProgram, fault_lines_named};

use super::everywhere;

const SOURCE: &str = "tests/programs/amd/patterns.hip";

/// Optimised for every target by both compilers, unoptimised for every target, and in between for one each.
fn builds() -> Vec<HipProgram> {
    let at = |(level, targets): (&'static str, &'static [&'static str])| {
        let path = Build::hip_clang(SOURCE, targets).cuda_as_hip().flags(["-g", level]).compile();
        targets.iter().map(move |&gpu| HipProgram { path: path.clone(), gpu, compiler: level })
    };
    let levels: [(_, &[_]); 3] = [("-O0", &AMD_TARGETS), ("-O1", &["gfx1100"]), ("-O2", &["gfx942"])];
    everywhere(SOURCE).into_iter().chain(levels.into_iter().flat_map(at)).collect()
}

#[track_caller]
fn assert_found(kind: &str, mistakes: &[&str]) {
    for program in builds() {
        for mistake in mistakes {
            let outcome = program.under("check").arg(format!("bad_{mistake}")).finish();
            let finding = outcome.assert_names(kind, &fault_lines_named(SOURCE, mistake));
            assert!(!finding["message"].to_string().contains("volatile"), "{outcome}");
        }
    }
}

#[test]
fn correct_kernels_are_right_and_check_clean() {
    for program in builds() {
        program.under("check").finish().assert_ok();
    }
}

#[test]
fn a_missing_barrier_is_a_race() {
    assert_found("race", &["tree", "transpose", "next_tile", "early_count", "softmax", "scan"]);
}

#[test]
fn blocks_race_without_atomic_operations_or_fences() {
    assert_found("race", &["plain_total", "in_place", "plain_maximum", "unfenced_lock"]);
}

#[test]
fn lanes_of_one_wave_that_update_one_word_race() {
    assert_found("race", &["plain_count", "one_wave_counts"]);
}

#[test]
fn a_barrier_that_lanes_go_round_is_found_even_if_they_then_only_store() {
    assert_found("barrier-divergence", &["bitonic", "strided_loop", "guarded_barrier", "late_barrier"]);
}

#[test]
fn overruns_are_found_in_vector_and_in_scalar_loads() {
    assert_found("out-of-bounds", &["halo", "vector_tail", "short_tile", "one_too_many", "unrolled_overrun"]);
}

#[test]
fn what_was_never_written_is_found_where_it_is_read() {
    assert_found("uninitialized", &["ragged_tile", "few_waves", "never_cleared"]);
}
