//! Programs that use numba-cuda.

use std::process::Command;

use testkit::{Outcome, line_containing, output_guarded, repository, warpglass};

use super::{debug_python, instructions_on, python};
use crate::debug::place;

const APP: &str = "tests/programs/clients/with_numba.py";

fn line(text: &str) -> u64 {
    line_containing(APP, text)
}

#[test]
fn block_and_grid_barriers_are_right_and_clean_and_cached_apart() {
    let cache = tempfile::tempdir().unwrap();
    python("check", &[APP, "all_kinds"]).env("NUMBA_CACHE_DIR", cache.path()).finish().assert_ok();
    let folders = cache.path().read_dir().unwrap().flatten();
    let files: Vec<_> = folders.flat_map(|folder| folder.path().read_dir().unwrap().flatten()).collect();
    let is_private = |file: &std::fs::DirEntry| file.file_name().to_string_lossy().contains(".warpglass-");
    assert!(!files.is_empty() && files.iter().all(is_private), "{files:?}");
}

#[test]
fn bugs_are_found_on_their_python_lines_without_lineinfo() {
    let cache = tempfile::tempdir().unwrap();
    let outcome = python("check", &[APP, "bugs"]).env("NUMBA_CACHE_DIR", cache.path()).finish();
    outcome.assert_names("out-of-bounds", &[line("The read."), line("The store.")]);
    outcome.assert_names("race", &[line("The store."), line("The sum.")]);
    outcome.assert_names("race", &[line("After the grid's barrier.")]);
    outcome.assert_says(&format!("launched at {APP}:{}", line("sum_of_squares[4")));
}

#[test]
fn python_lines_are_profiled() {
    let cache = tempfile::tempdir().unwrap();
    let outcome = python("profile", &[APP, "reduction"]).env("NUMBA_CACHE_DIR", cache.path()).finish();
    assert!(instructions_on(outcome.assert_ok(), "sum_of_squares", line("The sum.")) >= 256);
}

#[test]
fn the_debugger_shows_python_variables() {
    let cache = tempfile::tempdir().unwrap();
    let stop = format!("break {}", place(APP, "The sum."));
    let commands = [&stop, "run", "continue", "continue", "print index", "print values.nitems", "backtrace"];
    let mut command = debug_python(&[APP, "reduction"]).command(&commands);
    let outcome = Outcome::new(&output_guarded(command.env("NUMBA_CACHE_DIR", cache.path())), None);
    outcome
        .assert_prints("$1 = 2\n$2 = 256\n#0  __main__::sum_of_squares<<<")
        .assert_prints("#1  total () at ");
}

/// The whole suite takes too long for every commit.
#[test]
fn a_slice_of_its_own_test_suite_passes() {
    let slice = [
        "cudadrv.test_context_stack",
        "cudadrv.test_cuda_memory",
        "cudadrv.test_managed_alloc",
        "cudapy.test_cooperative_groups",
        "cudapy.test_debuginfo.TestCudaDebugInfo.test_chained_device_function_two_calls",
        "cudapy.test_sync",
        "cudapy.test_userexc",
    ];
    let (results, binary) = (tempfile::tempdir().unwrap(), warpglass());
    let mut suite = Command::new(repository().join("scripts/numba-suite"));
    suite.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    suite.env("WARPGLASS", binary.get_program()).args(["--gpu", "sm_80", "--require", "100", "--results"]);
    Outcome::new(&output_guarded(suite.arg(results.path()).args(slice)), None).assert_code(0);
}
