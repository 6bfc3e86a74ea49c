//! Programs that use tinygrad.

use testkit::{Outcome, output_guarded};

use super::{debug_python, nvrtc, python};

const APP: &str = "tests/programs/clients/with_tinygrad.py";

#[test]
fn a_gradient_and_a_graph_are_right_and_clean_and_leave_its_cache_alone() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache.db");
    python("check", &[APP]).env("NVRTC_PATH", nvrtc()).env("CACHEDB", &cache).finish().assert_ok();
    assert!(!cache.exists());
}

#[test]
fn the_ptx_that_it_writes_itself_is_right_and_profiled() {
    let outcome = python("profile", &[APP]).env("DEV", "CUDA:PTX").finish();
    assert!(outcome.assert_ok().json["launches"].as_array().unwrap().len() > 4, "{outcome}");
}

#[test]
fn the_debugger_shows_the_source_that_it_generates() {
    let commands = ["set cuda break_on_launch application", "run", "list"];
    let output = output_guarded(debug_python(&[APP]).command(&commands).env("NVRTC_PATH", nvrtc()));
    Outcome::new(&output, None).assert_prints("program.cu:").assert_prints("__global__");
}
