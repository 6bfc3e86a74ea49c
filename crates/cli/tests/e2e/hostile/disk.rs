//! A disk with no room. A limit on the size of files stands in for one that fills during a write.

use std::fs::File;
use std::path::Path;

use testkit::{Outcome, warpglass};

use super::scene::{Limit, limit};
use super::{CUDA, HIP, Scene, assert_overrun};

/// Runs a tool whose files may have this many bytes, once the libraries are in the cache.
fn with_room(
    bytes: u64,
    tool: &str,
    options: &[&str],
    program: &Path,
    arguments: &[&str],
) -> (Scene, Outcome) {
    Scene::play(tool, program, &["clean"]).assert_code(0);
    let scene = Scene::new();
    let mut command = scene.tool(tool);
    limit(command.args(options).arg(program).args(arguments), Limit::FileSize, bytes);
    let outcome = scene.finish(&mut command);
    (scene, outcome)
}

#[test]
fn a_result_that_does_not_fit_leaves_the_unfinished_one_and_the_report() {
    let (_, outcome) = with_room(400, "run", &[], &CUDA, &["fault"]);
    outcome.assert_code(66).assert_says("error[out-of-bounds]").assert_says("cannot write result.json");
    assert_eq!(outcome.json["complete"], false);
}

#[test]
fn results_that_could_never_fit_are_refused_before_the_run() {
    for (tool, files) in
        [("check", ["result.sarif", "result.xml"]), ("profile", ["result.csv", "result.html"])]
    {
        let (scene, outcome) = with_room(100, tool, &[], &CUDA, &["clean"]);
        assert_eq!(outcome.assert_code(125).assert_says("cannot write result.").stdout, "");
        assert!(!files.iter().any(|file| scene.out().join(file).exists()));
    }
}

#[test]
fn a_capture_that_does_not_fit_is_not_left_and_the_program_runs_on() {
    for program in [&*CUDA, &*HIP] {
        let (scene, outcome) = with_room(300_000, "capture", &[], program, &["bulky"]);
        outcome.assert_prints("ok\n").assert_unsupported("could not be captured");
        assert_eq!(scene.files("wgcap").len(), 0);
    }
}

#[test]
fn a_core_that_does_not_fit_is_not_left_and_the_fault_is_reported() {
    for tool in ["run", "check", "debug"] {
        let (scene, outcome) = with_room(300_000, tool, &["--core", "x.wgcore"], &CUDA, &["bulky", "fault"]);
        outcome.assert_code(66).assert_prints("ok\n").assert_says("the core file could not be written");
        assert!(outcome.findings().iter().any(|finding| finding["kind"] == "out-of-bounds"));
        assert_eq!(scene.files("wgcore").len(), 0);
    }
}

#[test]
fn a_trace_that_does_not_fit_ends_with_a_whole_call_and_the_program_runs_on() {
    for program in [&*CUDA, &*HIP] {
        let (scene, outcome) = with_room(70_000, "trace", &[], program, &["bulky"]);
        outcome.assert_code(125).assert_prints("ok\n").assert_says("cannot write the trace");
        assert_eq!(scene.files("jsonl").len(), 1);
    }
}

#[test]
fn a_full_device_for_any_output_fails_a_clean_run() {
    let check = ["--json", "--sarif", "--junit", "--log-file", "--write-suppressions"]
        .map(|option| ("check", option));
    for (tool, option) in
        check.into_iter().chain(["--json", "--csv", "--html"].map(|option| ("profile", option)))
    {
        let scene = Scene::new();
        let outcome =
            scene.finish(scene.enter(warpglass()).args([tool, option, "/dev/full"]).arg(&*CUDA).arg("clean"));
        outcome.assert_code(125).assert_says("cannot write /dev/full").assert_says(option);
    }
}

#[test]
fn reports_that_the_log_cannot_take_go_to_standard_error() {
    let scene = Scene::new();
    assert_overrun(
        &scene.finish(scene.tool("check").args(["--log-file", "/dev/full"]).arg(&*CUDA).arg("fault")),
    );
}

#[test]
fn an_answer_that_cannot_be_written_is_a_failure() {
    let program = CUDA.to_str().unwrap();
    for question in [&["inspect", program][..], &["header"], &["debug", "--batch", "-ex", "help", program]] {
        let output = warpglass().args(question).stdout(File::create("/dev/full").unwrap()).output().unwrap();
        Outcome::new(&output, None).assert_code(125).assert_says("cannot write to standard output");
    }
}
