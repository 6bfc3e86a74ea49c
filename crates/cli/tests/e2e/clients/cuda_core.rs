//! Programs that use cuda.core.

use super::{debug_python, instructions_on, line_in_string, python};

const APP: &str = "tests/programs/clients/with_cuda_core.py";
const STATEMENT: &str = "y[i] += a * x[i]";

#[test]
fn ptx_a_cubin_and_linked_code_are_right_and_clean() {
    python("check", &[APP, "200", "ptx", "cubin", "ltoir"]).finish().assert_ok();
}

#[test]
fn a_fault_in_a_cubin_is_shown_in_its_string() {
    let outcome = python("run", &[APP, "201", "cubin"]).finish();
    outcome.assert_says("saxpy.cu").assert_says(STATEMENT);
    outcome.assert_fault("out-of-bounds", line_in_string(APP, STATEMENT));
}

#[test]
fn a_cubin_is_profiled_and_debugged_by_line() {
    let (arguments, line) = ([APP, "200", "cubin"], line_in_string(APP, STATEMENT));
    assert!(instructions_on(python("profile", &arguments).finish().assert_ok(), "saxpy", line) >= 200);
    let commands = [&format!("break saxpy.cu:{line}"), "run", "delete", "continue"];
    debug_python(&arguments).run(&commands).assert_prints(STATEMENT).assert_prints("exited normally");
}

#[test]
fn nvml_finds_the_devices_that_the_driver_does() {
    let run = python("run", &["tests/programs/clients/with_nvml.py"]);
    run.options(["--devices", "2", "--gpu", "sm_90"]).finish().assert_ok();
}
