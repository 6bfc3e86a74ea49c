//! The runtime's memory, streams and launches.

use testkit::Run;

use super::{nvcc, passes};

fn memory(test: &str) {
    passes("memory", test, &[]);
}

sub_tests!(memory:
    allocations_are_aligned_counted_and_freed_once,
    kernels_reach_managed_pinned_and_registered_memory,
    bad_copies_and_sets_are_refused_and_change_nothing,
    two_dimensional_copies_and_sets_keep_to_their_rows,
    three_dimensional_copies_honour_positions,
    symbols_are_copied_at_offsets_within_their_bounds,
    advice_and_prefetches_are_read_back_by_page,
    a_stream_ordered_free_waits_for_earlier_work,
    a_pool_keeps_accounts_and_its_threshold,
);

fn streams(test: &str) {
    passes("streams", test, &[]);
}

sub_tests!(streams:
    work_is_asynchronous_and_streams_are_independent,
    the_legacy_stream_orders_blocking_streams_only,
    the_null_stream_is_the_one_that_the_build_chose,
    each_thread_has_its_own_per_thread_stream,
    a_wait_is_for_the_record_before_it,
    elapsed_time_needs_two_finished_timed_records,
    host_functions_run_in_order_and_may_not_call_back,
    a_pageable_source_may_change_once_the_call_returns,
    a_pinned_source_is_read_in_stream_order,
    priorities_are_clamped_and_flags_read_back,
    stale_and_garbage_handles_are_refused,
    many_threads_work_at_once_with_their_own_last_errors,
);

fn launches(test: &str) {
    passes("launches", test, &[]);
}

sub_tests!(launches:
    arguments_keep_their_alignment,
    impossible_launches_are_refused_without_harm,
    large_dynamic_shared_memory_needs_an_opt_in,
    occupancy_agrees_with_the_toolkits_calculator,
    a_cooperative_grid_must_be_resident,
    a_launch_records_only_an_untimed_event_and_takes_only_known_attributes,
    a_mode_decides_whether_shared_memory_must_be_portable,
);

#[test]
fn a_mode_decides_whether_a_cluster_must_be_portable() {
    let run = Run::new(nvcc("launches").compile()).options(["--gpu", "sm_90"]);
    run.arg("a_mode_decides_whether_a_cluster_must_be_portable").finish().assert_ok();
}

#[test]
fn a_batch_makes_each_of_its_copies() {
    Run::new(nvcc("memory").compile()).arg("a_batch_makes_each_of_its_copies").finish().assert_ok();
}

#[test]
fn a_per_thread_build_leaves_the_legacy_stream_alone() {
    let program = nvcc("streams").flags(["--default-stream", "per-thread"]).compile();
    for test in ["the_null_stream_is_the_one_that_the_build_chose", "a_pinned_source_is_read_in_stream_order"]
    {
        Run::new(&program).arg(test).finish().assert_ok();
    }
}

#[test]
fn occupancy_agrees_with_the_toolkits_calculator_on_other_models() {
    let program = nvcc("launches").compile();
    for gpu in ["sm_75", "sm_86", "sm_87", "sm_89", "sm_90", "sm_100", "sm_110", "sm_120"] {
        let run = Run::new(&program).arg("occupancy_agrees_with_the_toolkits_calculator");
        run.options(["--gpu", gpu]).finish().assert_ok();
    }
}

#[test]
fn the_host_and_two_devices_share_a_managed_variable() {
    for linking in ["-rdc=false", "-rdc=true"] {
        Run::new(nvcc("managed_variable").flag(linking).compile())
            .options(["--devices", "2"])
            .finish()
            .assert_ok();
    }
}
