//! Device models, several devices, and structure layouts.

use testkit::Run;

use super::{nvcc, passes, with_both_runtimes};

fn devices(test: &str) {
    passes("devices", test, &["--devices", "2"]);
}

sub_tests!(devices:
    properties_agree_with_attributes,
    other_structures_have_the_sizes_of_the_headers,
    unknown_devices_and_attributes_are_refused,
    limits_have_their_defaults_and_can_be_raised,
    the_heap_and_the_print_buffer_are_sized_before_their_first_use,
    two_devices_keep_their_own_variables_and_copy_to_each_other,
    two_devices_reach_each_other_once_peer_access_is_enabled,
    a_reset_frees_memory_and_reloads_variables,
);

#[test]
fn the_depth_of_synchronisation_is_a_limit_only_before_sm_90() {
    for gpu in ["sm_89", "sm_90"] {
        passes("devices", "the_depth_of_synchronisation_is_a_limit_only_before_sm_90", &["--gpu", gpu]);
    }
}

#[test]
fn links_have_the_atomics_that_their_attributes_promise() {
    let run = Run::new(nvcc("devices").compile()).options(["--devices", "2"]);
    run.arg("links_have_the_atomics_that_their_attributes_promise").finish().assert_ok();
}

fn limits(run: Run) -> String {
    run.arg("print_limits").finish().assert_ok().stdout.lines().nth(1).unwrap().to_owned()
}

#[test]
fn each_model_has_the_limits_of_the_programming_guide() {
    let program = nvcc("devices").compile();
    for expected in [
        "sm_75: 1024 threads, 16 blocks, 64 KiB, 64 KiB a block",
        "sm_80: 2048 threads, 32 blocks, 164 KiB, 163 KiB a block",
        "sm_86: 1536 threads, 16 blocks, 100 KiB, 99 KiB a block",
        "sm_89: 1536 threads, 24 blocks, 100 KiB, 99 KiB a block",
        "sm_90: 2048 threads, 32 blocks, 228 KiB, 227 KiB a block",
    ] {
        assert_eq!(limits(Run::new(&program).options(["--gpu", &expected[..5]])), expected);
    }
}

#[test]
fn the_default_model_runs_the_programs_code() {
    assert!(limits(Run::new(nvcc("devices").compile())).starts_with("sm_80:"));
    assert!(limits(Run::new(nvcc("devices").flag("-arch=sm_89").compile())).starts_with("sm_89:"));
}

#[test]
fn a_named_model_refuses_newer_code_and_says_which_would_run_it() {
    let run = Run::new(nvcc("devices").flag("-arch=sm_89").compile()).options(["--gpu", "sm_80"]);
    let outcome = run.arg("other_structures_have_the_sizes_of_the_headers").finish();
    outcome.assert_unsupported("--gpu sm_89");
    assert!(outcome.stdout.contains("is 209"), "{}", outcome.stdout);
}

#[test]
fn an_empty_visible_list_hides_every_device() {
    for run in with_both_runtimes("devices", "no_device_is_visible") {
        run.env("CUDA_VISIBLE_DEVICES", "").finish().assert_ok();
    }
}
