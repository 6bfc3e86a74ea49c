//! Programs that use CuPy.

use testkit::line_containing;

use super::{debug_python, instructions_on, line_in_string, python};

const APP: &str = "tests/programs/clients/with_cupy.py";

#[test]
fn raw_elementwise_and_reduction_kernels_are_right_and_clean() {
    python("check", &[APP, "all_kinds"]).finish().assert_ok();
}

#[test]
fn an_overrun_by_one_element_is_shown_in_its_string_and_at_its_python_launch() {
    let outcome = python("check", &[APP, "bugs"]).finish();
    outcome.assert_names("out-of-bounds", &[line_in_string(APP, "in[i + 1]")]);
    outcome.assert_says("float next = in[i + 1];").assert_says("z = x[i + 1]");
    outcome.assert_says(&format!("launched at {APP}:{}", line_containing(APP, "cp.RawKernel")));
    assert_eq!(outcome.findings().len(), 2, "{outcome}");
}

#[test]
fn its_own_cache_is_left_alone_and_its_lines_are_profiled() {
    let cache = tempfile::tempdir().unwrap();
    let outcome = python("profile", &[APP, "raw"]).env("CUPY_CACHE_DIR", cache.path()).finish();
    assert!(instructions_on(outcome.assert_ok(), "difference", line_in_string(APP, "in[i + 1]")) >= 999);
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_debugger_shows_a_raw_kernels_variables_and_its_python_callers() {
    let stop = format!("break program.cu:{} if i == 130", line_in_string(APP, "in[i + 1]"));
    let outcome = debug_python(&[APP, "raw"]).run(&[&stop, "run", "print n - i", "backtrace"]);
    outcome.assert_prints("float next = in[i + 1];").assert_prints("$1 = 869");
    outcome.assert_prints("#1  differences () at ").assert_prints("#2  raw () at ");
}

#[test]
fn a_closed_library_is_named_at_the_python_line_that_reaches_it() {
    let outcome = python("run", &[APP, "closed_library"]).finish();
    let finding = outcome.assert_says("capture --driver system").assert_unsupported("cuRAND cannot run");
    assert_eq!(finding["sites"][0]["line"], line_containing(APP, "This calls cuRAND"), "{outcome}");
}
