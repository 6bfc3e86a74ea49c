//! The driver API.

use testkit::{Outcome, Run, separate_virtual_gpu, toolchain};

use super::{nvcc, source};

fn under(tool: &'static str, test: &str, format: &str) -> Run {
    let module = nvcc("module").flag(format).output("module").compile();
    Run::tool(tool, nvcc("driver").driver_api().compile()).arg(test).env("MODULE", module)
}

fn with_module(test: &str, format: &str) -> Outcome {
    under("run", test, format).finish()
}

fn driver(test: &str) {
    with_module(test, "-ptx").assert_ok();
}

sub_tests!(driver:
    calls_need_initialisation_and_then_a_context,
    the_primary_context_is_counted_and_shared_with_the_runtime,
    a_module_is_loaded_launched_and_unloaded,
    a_library_is_loaded_into_each_context_that_uses_it,
    a_large_module_is_read_only_as_far_as_it_is_used,
    linked_modules_call_each_other,
    sets_and_pitched_copies_use_their_element_sizes,
    pointers_describe_their_allocations,
    a_stream_waits_for_a_word_that_another_writes,
    entry_points_are_found_by_name_and_probes_are_quiet,
    a_context_lasts_until_its_last_user_detaches,
    a_reset_spares_a_context_that_the_program_made,
    handles_of_two_contexts_do_not_mix,
    a_flag_makes_synchronous_memory_operations_wait,
    streams_keep_their_advice_and_refuse_what_needs_a_capture,
    a_launch_is_prepared_step_by_step,
    managed_memory_is_placed_on_nodes_and_refused_where_the_header_says,
    pools_supply_host_and_managed_memory,
    copies_and_arrays_keep_to_the_shapes_that_the_header_allows,
);

#[test]
fn a_launch_that_is_prepared_step_by_step_is_not_captured_on_another_driver() {
    let (other, out) = (separate_virtual_gpu(), tempfile::tempdir().unwrap());
    let run =
        under("capture", "a_launch_is_prepared_step_by_step", "-ptx").options(["--out".as_ref(), out.path()]);
    let outcome = run.options(["--driver".as_ref(), &*other.path().join("libcuda.so.1")]).finish();
    for name in ["cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync"] {
        outcome.assert_code(125).assert_says(&format!("a launch by {name} cannot be captured"));
    }
}

#[test]
fn cubins_and_fat_binaries_load_as_ptx_does() {
    for format in ["-cubin", "-fatbin"] {
        with_module("a_module_is_loaded_launched_and_unloaded", format).assert_ok();
        with_module("a_library_is_loaded_into_each_context_that_uses_it", format).assert_ok();
    }
}

#[test]
fn malformed_ptx_is_refused_with_a_log() {
    let outcome = with_module("malformed_ptx_is_refused_with_a_log", "-ptx");
    outcome.assert_unsupported("line 4");
    assert!(outcome.stdout.ends_with("ok\n"), "{}", outcome.stdout);
}

#[test]
fn a_file_beyond_the_limit_is_refused() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(3 << 30).unwrap();
    let outcome =
        under("run", "a_file_beyond_the_limit_is_refused", "-ptx").env("MODULE", sparse.path()).finish();
    outcome.assert_unsupported("limit of 2,048 MiB");
    assert!(outcome.stdout.ends_with("ok\n"), "{}", outcome.stdout);
}

#[test]
fn an_undeclared_name_is_refused_before_it_is_reached() {
    let outcome = with_module("an_undeclared_name_is_refused_before_it_is_reached", "-ptx");
    outcome.assert_unsupported("`%r1` is not declared");
    assert!(outcome.stdout.ends_with("ok\n"), "{}", outcome.stdout);
}

#[test]
fn a_static_library_gives_the_members_that_are_needed() {
    let members = nvcc("archive/answer").source(&source("archive/store")).source(&source("archive/unneeded"));
    Run::new(nvcc("driver").driver_api().compile())
        .arg("a_static_library_gives_the_members_that_are_needed")
        .env("MODULE", members.flags(["-rdc=true", "-lib"]).output("libmembers.a").compile())
        .env("DEVICE_RUNTIME", toolchain::cuda13().join("lib/libcudadevrt.a"))
        .finish()
        .assert_ok();
}
