//! The folders and files of a trace, and what becomes of them when processes fork or are killed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testkit::{Build, files_in, toolchain};

use super::{RUNTIME, Trace, calls_in, runtime_program, sub_test, traced};

fn events(trace: &Trace) -> Vec<Value> {
    let timeline: Value = serde_json::from_str(&trace.text("timeline.json")).unwrap();
    timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").cloned().collect()
}

fn count(calls: &[Value], function: &str) -> usize {
    calls.iter().filter(|call| call["function"] == function).count()
}

fn file_names(folder: &Path) -> Vec<String> {
    files_in(folder).iter().map(|path| path.file_name().unwrap().to_string_lossy().into()).collect()
}

#[test]
fn the_three_files_tell_of_the_same_calls_in_order() {
    let trace = Trace::of(sub_test("threads"));
    let (calls, events, log) = (trace.calls(), events(&trace), trace.text("log.txt"));
    assert_eq!(count(&calls, "cudaGetDevice"), 2000);
    assert_eq!([events.len(), log.lines().count()], [calls.len(); 2]);
    for (((number, call), event), line) in (1..).zip(&calls).zip(&events).zip(log.lines()) {
        assert_eq!(
            [&call["call"], &event["name"], &event["tid"]],
            [&number.into(), &call["function"], &call["thread"]]
        );
        assert!((event["ts"].as_f64().unwrap() - 1e6 * call["time"].as_f64().unwrap()).abs() < 0.01);
        let start = format!("[{}] {}(", call["thread"], call["function"].as_str().unwrap());
        assert!(
            line.starts_with(&format!("#{number} ")) && line.contains(&start) && line.ends_with(')'),
            "{line}"
        );
    }
    let threads =
        BTreeSet::from_iter(trace.calls_of("cudaGetDevice").iter().map(|call| call["thread"].as_u64()));
    assert_eq!(threads.len(), 4);
}

#[test]
fn a_module_is_saved_as_ptx_and_as_machine_code_that_nvidias_tools_read() {
    let trace = Trace::of(sub_test("decoded"));
    let expected = ["calls.jsonl", "log.txt", "module_0001_01.cubin", "module_0001_02.ptx", "timeline.json"];
    assert_eq!(file_names(&trace.folder()), expected);
    assert_eq!(trace.arguments("__cudaRegisterFatBinary")["saved_as"], "module_0001");
    let run = |tool: &str, arguments: &[&str]| {
        let mut command = Command::new(toolchain::cuda13().join("bin").join(tool));
        let output = command.current_dir(trace.folder()).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    run("ptxas", &["module_0001_02.ptx", "-o", "assembled.cubin"]);
    for cubin in ["module_0001_01.cubin", "assembled.cubin"] {
        assert!(run("cuobjdump", &["--dump-elf-symbols", cubin]).contains("_Z4pokePi"));
    }
}

#[test]
fn a_kill_loses_no_completed_call() {
    let trace = Trace::of(sub_test("killed"));
    trace.outcome.assert_code(128 + libc::SIGKILL);
    assert_eq!(count(&trace.calls(), "cudaGetDevice"), 3000);
    assert_eq!(events(&trace).len(), trace.calls().len());
    assert!(trace.text("log.txt").ends_with(" us)\n"));
}

#[test]
fn the_files_are_whole_even_if_warpglass_is_killed_too() {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out");
    let mut command = testkit::warpglass();
    command.env("TMPDIR", scratch.path()).arg("trace").arg("--out").arg(&out);
    let output = testkit::output_guarded(command.arg(runtime_program().compile()).arg("all_killed"));
    assert_eq!(output.status.code(), Some(128 + libc::SIGKILL));
    let folder = &files_in(&out)[0];
    assert_eq!(count(&calls_in(folder), "cudaGetDevice"), 3000);
    let timeline: Value = serde_json::from_slice(&fs::read(folder.join("timeline.json")).unwrap()).unwrap();
    assert!(timeline["traceEvents"].as_array().unwrap().len() > 3000);
}

#[test]
fn a_forked_child_gets_its_own_folder_with_the_modules() {
    let trace = Trace::of(sub_test("forks"));
    trace.outcome.assert_code(0).assert_says("2 folders");
    let folders = files_in(trace.out.path());
    let counts = BTreeSet::from_iter(folders.iter().map(|folder| count(&calls_in(folder), "cudaGetDevice")));
    assert_eq!(counts, [3, 5].into());
    assert_eq!(file_names(&folders[0]), file_names(&folders[1]));
}

#[test]
fn only_the_processes_of_a_script_that_make_calls_get_folders() {
    let script = traced("sh").args(["-c", "cd / && \"$0\" mistakes; ls >/dev/null; \"$0\" decoded; exit 7"]);
    let trace = Trace::of(script.arg(Build::clang(RUNTIME).compile()));
    trace.outcome.assert_code(7);
    assert_eq!(files_in(trace.out.path()).len(), 2);
}

#[test]
fn the_folder_is_created_and_an_earlier_run_is_left_alone() {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("new/traces");
    let run = |name| _ = sub_test(name).options(["--out".as_ref(), out.as_path()]).finish().assert_code(0);
    run("mistakes");
    let first = files_in(&out).remove(0);
    let before = calls_in(&first);
    run("decoded");
    assert_eq!((files_in(&out).len(), calls_in(&first)), (2, before));
}

#[test]
fn a_folder_that_cannot_be_made_is_refused_before_the_program_starts() {
    let outcome = sub_test("decoded").options(["--out", "Cargo.toml/traces"]).finish();
    outcome.assert_code(125).assert_says("cannot write the trace in Cargo.toml/traces");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn a_trace_that_cannot_be_finished_is_reported_and_the_program_runs_on() {
    let script = traced("sh").args(["-c", "trap '' XFSZ; ulimit -f 64; \"$0\" threads && echo ran"]);
    let trace = Trace::of(script.arg(runtime_program().compile()));
    trace.outcome.assert_code(125).assert_says("cannot write the trace");
    assert_eq!(trace.outcome.stdout, "ran\n");
    assert!(count(&trace.calls(), "cudaGetDevice") > 0);
}
