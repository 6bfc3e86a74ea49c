//! Graphs, captured and built by hand. The programs are in `tests/programs/graphs`.

use testkit::{Build, Outcome, Run, fault_line};

fn source(program: &str) -> String {
    format!("tests/programs/graphs/{program}.cu")
}

fn nvcc(program: &str) -> Build {
    Build::nvcc(&source(program)).flags(["-g", "-lineinfo"])
}

fn run(build: &Build, test: &str) -> Outcome {
    Run::new(build.compile()).arg(test).finish()
}

/// The two runtimes give the same names to different calls.
fn passes_with_both_runtimes(program: &str, test: &str) {
    run(&nvcc(program), test).assert_ok();
    run(&Build::clang(&source(program)).flag("-O1"), test).assert_ok();
}

fn capture(test: &str) {
    passes_with_both_runtimes("capture", test);
}

sub_tests!(capture:
    captured_work_runs_only_when_launched_and_reads_its_sources_then,
    events_fork_and_join_independent_branches,
    a_capture_must_begin_and_end_properly,
    conflicting_calls_invalidate_a_capture,
    a_reset_ends_captures_and_unloads_the_kernels_of_graphs,
    only_a_blocking_capture_takes_the_legacy_stream_out_of_use,
    the_modes_of_the_capture_and_the_thread_decide_who_may_allocate,
    captured_and_hand_built_nodes_mix,
    external_events_become_nodes_that_order_other_streams,
    captured_allocations_belong_to_the_graph,
    threads_capture_at_once_and_share_an_executable,
);

fn built(test: &str) {
    passes_with_both_runtimes("built", test);
}

sub_tests!(built:
    sets_and_copies_of_every_form_run_in_order,
    edges_are_listed_edited_and_checked,
    data_on_edges_is_kept_and_never_dropped,
    a_cycle_is_refused_and_one_of_its_nodes_named,
    clones_and_child_graphs_are_copies,
    launches_of_one_executable_keep_their_order_and_their_parameters,
    an_update_takes_all_parameters_or_says_why_not,
    a_kernel_node_keeps_its_attributes_when_its_arguments_change,
    memory_nodes_keep_their_address_and_restrict_their_graph,
    the_generic_call_adds_and_changes_nodes,
    a_user_object_lasts_until_the_last_launch_ends,
    stale_and_garbage_handles_are_invalid_values,
    a_graph_is_printed_in_dot,
    conditional_nodes_restrict_their_graph_and_their_bodies,
);

fn built_under(tool: &'static str, test: &str) -> Run {
    Run::tool(tool, nvcc("built").compile()).arg(test)
}

fn under_every_tool(test: &str) {
    built(test);
    built_under("check", test).finish().assert_ok();
    built_under("profile", test).finish().assert_ok();
    built_under("debug", test).options(["--batch", "-ex", "run"]).finish().assert_prints("\nok\n");
}

sub_tests!(under_every_tool:
    a_kernel_chooses_the_body_that_runs,
    a_loop_runs_until_a_kernel_ends_it_and_starts_afresh_in_each_launch,
);

#[test]
fn mistakes_in_bodies_and_after_free_nodes_are_found() {
    for (tool, test, kind) in [
        ("run", "a_loop_without_an_end_overruns", "out-of-bounds"),
        ("check", "a_body_races_with_a_node_beside_it", "race"),
        ("run", "a_kernel_uses_what_a_node_has_freed", "use-after-free"),
        ("check", "a_kernel_uses_what_a_node_has_freed", "use-after-free"),
    ] {
        built_under(tool, test).finish().assert_code(66).finding(kind);
    }
}

fn driver(test: &str) {
    run(&nvcc("driver").driver_api(), test).assert_ok();
}

sub_tests!(driver:
    driver_nodes_are_built_read_and_changed,
    driver_calls_are_captured_and_update_an_executable,
    a_node_waits_for_a_word_that_another_writes,
    a_moved_graph_belongs_to_its_node,
    a_conditional_node_stays_in_its_graph_and_its_context,
);

#[test]
fn a_fault_names_the_line_that_put_its_kernel_in_the_graph() {
    for (program, test) in [("capture", "a_captured_kernel_overruns"), ("built", "a_kernel_node_overruns")] {
        let outcome = run(&nvcc(program), test);
        let launch = &outcome.assert_code(66).finding("out-of-bounds")["launch"];
        assert_eq!(launch["frames"][0]["line"], fault_line(&source(program), ""), "{outcome}");
    }
}
