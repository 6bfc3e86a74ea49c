//! `warpglass dap`, driven by the client in `@vscode/debugadapter-testsupport`. The scenarios are in `tests/dap`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use testkit::{Outcome, output_guarded, repository, toolchain, warpglass};

use super::process::{HOST, host};

#[track_caller]
fn play(scenario: &str) {
    play_on(&host(), scenario, None);
}

/// `program` is a build of [`HOST`].
#[track_caller]
pub fn play_on(program: &Path, scenario: &str, gpu: Option<&str>) {
    let adapter = warpglass();
    let mut node = Command::new("node");
    node.arg(repository().join("tests/dap/scenarios.js")).arg(scenario).args(gpu);
    node.envs(adapter.get_envs().filter_map(|(name, value)| Some((name, value?))));
    node.env("NODE_PATH", toolchain::dap_client()).env("WARPGLASS", adapter.get_program());
    node.env("SOURCE", program.with_file_name(HOST)).env("PROGRAM", program);
    let outcome = Outcome::new(&output_guarded(&mut node), None);
    assert!(outcome.code == Some(0) && outcome.stdout == "ok\n", "{outcome}");
}

#[test]
fn source_breakpoints_take_conditions_and_the_stack_goes_on_into_the_host() {
    play("breakpoints");
}

#[test]
fn hits_are_counted_and_log_points_print_without_stopping() {
    play("hit_counts_and_log_points");
}

#[test]
fn functions_and_disassembled_instructions_take_breakpoints() {
    play("functions_and_instructions");
}

#[test]
fn a_warp_steps_in_out_over_and_back() {
    play("stepping");
}

#[test]
fn each_warp_is_a_thread_with_its_own_focused_lane() {
    play("warps_and_lanes");
}

#[test]
fn variables_and_memory_are_read_and_written() {
    play("variables_and_memory");
}

#[test]
fn a_data_breakpoint_stops_in_the_thread_that_wrote() {
    play("data_breakpoints");
}

#[test]
fn faults_launches_and_failed_calls_stop_as_the_filters_say() {
    play("exceptions");
}

#[test]
fn a_running_kernel_can_be_paused_or_given_a_breakpoint() {
    play("pausing");
}

#[test]
fn bad_requests_are_refused_and_the_programs_streams_become_events() {
    play("launching");
}

#[test]
fn a_stream_that_is_not_the_protocol_ends_the_adapter_with_a_reason() {
    let mut adapter = warpglass();
    adapter.arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut adapter = adapter.spawn().unwrap();
    adapter.stdin.take().unwrap().write_all(b"Content-Length: many\r\n\r\n{}").unwrap();
    Outcome::new(&adapter.wait_with_output().unwrap(), None).assert_code(125).assert_says("Content-Length");
}

#[test]
fn the_manifest_for_vs_code_names_a_script_that_starts_the_adapter() {
    let folder = repository().join("editors/vscode");
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(folder.join("package.json")).unwrap()).unwrap();
    let debugger = &manifest["contributes"]["debuggers"][0];
    let warpglass = warpglass();
    let path = Path::new(warpglass.get_program()).parent().unwrap();
    let mut script = Command::new(format!("/bin/{}", debugger["runtime"].as_str().unwrap()));
    script.arg(folder.join(debugger["program"].as_str().unwrap())).env("PATH", path);
    script.envs(warpglass.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut adapter = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let request =
        r#"{"seq":1,"type":"request","command":"initialize","arguments":{"adapterID":"warpglass"}}"#;
    write!(adapter.stdin.take().unwrap(), "Content-Length: {}\r\n\r\n{request}", request.len()).unwrap();
    let outcome = Outcome::new(&adapter.wait_with_output().unwrap(), None);
    assert!(outcome.assert_code(0).stdout.contains(r#""supportsStepBack":true"#), "{outcome}");
}
