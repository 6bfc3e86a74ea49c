//! Every way for a program, or for Warpglass, to end.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use libc::{SIGABRT, SIGINT, SIGKILL, SIGPIPE, SIGSEGV, SIGTERM};
use testkit::{Conversation, fault_line, warpglass};

use super::{CONDITIONS, CUDA, HIP, Scene, TOOLS, assert_overrun, every_tool_and_platform, launches};

/// Each with the exit code that it gives the program.
const SUDDEN_ENDS: [(&str, i32); 5] =
    [("_exit", 5), ("exec", 5), ("abort", 128 + SIGABRT), ("segv", 128 + SIGSEGV), ("kill", 128 + SIGKILL)];

#[test]
fn forks_among_busy_threads_and_execs_lose_no_finding() {
    for (tool, program) in every_tool_and_platform() {
        assert_eq!(assert_overrun(&Scene::play(tool, program, &["fork_and_exec"])), 3);
    }
}

#[test]
fn exit_waits_for_the_fault_of_a_launch_in_flight() {
    for (tool, program) in every_tool_and_platform() {
        let outcome = Scene::play(tool, program, &["exit_in_flight"]);
        assert_eq!((assert_overrun(&outcome), launches(&outcome)), (1, 21));
    }
}

#[test]
fn what_a_check_has_found_in_a_running_launch_survives_any_sudden_end() {
    for (program, (how, _)) in
        [&*CUDA, &*HIP].into_iter().flat_map(|program| SUDDEN_ENDS.map(|end| (program, end)))
    {
        let outcome = Scene::play("check", program, &["end_in_flight", "overrun", how]);
        let finding = outcome.assert_fault("out-of-bounds", fault_line(CONDITIONS, "stay"));
        assert_eq!(
            (&finding["kernel"], &outcome.json["complete"]),
            (&"store_and_stay".into(), &false.into())
        );
    }
}

#[test]
fn a_sudden_end_with_a_launch_in_flight_keeps_its_code_and_is_not_complete() {
    for (tool, (how, code)) in TOOLS.into_iter().zip(SUDDEN_ENDS.into_iter().cycle()) {
        let scene = Scene::new();
        let outcome = scene.finish(scene.tool(tool).arg(&*CUDA).args(["end_in_flight", "correct", how]));
        assert!(outcome.assert_code(code).findings().is_empty());
        assert_eq!(outcome.json["complete"], false);
        assert_eq!(scene.files("wgcap").len(), usize::from(tool == "capture"));
    }
}

#[test]
fn the_process_ends_with_its_last_thread_when_main_leaves_by_pthread_exit() {
    for (tool, program) in every_tool_and_platform() {
        let after_using_the_gpu = (program == &*CUDA).then_some("first");
        let arguments = Vec::from_iter(["main_thread_exits"].into_iter().chain(after_using_the_gpu));
        assert_overrun(Scene::play(tool, program, &arguments).assert_prints("ok\n"));
    }
}

#[test]
fn a_process_that_outlives_the_first_is_waited_for() {
    // The pipe closes when the first process has ended.
    let script = r#"mkfifo ../pipe; setsid sh -c 'read line <../pipe; "$0" fault' "$0" & exec 3>../pipe"#;
    for tool in &TOOLS[..5] {
        assert_overrun(&Scene::play(tool, "sh", &["-c", script, CUDA.to_str().unwrap()]));
    }
}

#[test]
fn a_server_that_the_program_leaves_asleep_is_ended() {
    let script = r#"trap '' TERM; setsid sleep 999 & "$0" clean; exit 3"#;
    let outcome = Scene::play("check", "sh", &["-c", script, CUDA.to_str().unwrap()]);
    assert_eq!(outcome.assert_code(3).assert_says("ending sleep (pid ").json["complete"], true);
}

/// A shell with a process that has left its session, and the program as another child.
fn with_family(scene: &Scene, tool: &str, condition: &str, ready: &str) -> Conversation {
    let mut command = scene.tool(tool);
    command.args(["sh", "-c", &format!(r#"setsid sleep 999 & "$0" {condition} & wait"#)]).arg(&*CUDA);
    let mut run = Conversation::on_pipes(command);
    run.expect(ready);
    run
}

#[test]
fn a_signal_ends_every_process_and_keeps_the_findings() {
    // To a debugger, SIGINT means something else.
    let cases = TOOLS.into_iter().flat_map(|tool| [SIGINT, SIGTERM, SIGKILL].map(|signal| (tool, signal)));
    for (tool, signal) in cases.filter(|&case| case != ("debug", SIGINT)) {
        let scene = Scene::new();
        let mut run = with_family(&scene, tool, "fault_and_wait", "waiting in");
        run.signal(signal);
        let code = run.exit_code();
        match (tool, signal) {
            (_, SIGKILL) => scene.await_processes(),
            ("debug", _) => assert_eq!(code, Some(128 + signal)),
            _ => assert_eq!(code, Some(66)),
        }
        scene.assert_tidy();
        assert_eq!(scene.json("result.json")["findings"][0]["kind"], "out-of-bounds");
    }
}

#[test]
fn a_signal_during_a_launch_is_the_exit_code() {
    for (tool, signal) in TOOLS.into_iter().zip([SIGINT, SIGTERM].into_iter().cycle()) {
        let scene = Scene::new();
        let mut command = scene.tool(tool);
        command.arg(&*HIP).args(["end_in_flight", "correct", "wait"]);
        let mut run = Conversation::on_pipes(command);
        run.expect("running in");
        run.signal_group(signal);
        assert_eq!(run.exit_code(), Some(128 + signal));
        scene.assert_tidy();
        assert_eq!(scene.json("result.json")["complete"], false);
    }
}

#[test]
fn an_interrupted_process_ends_as_soon_as_it_has_said_where_its_warps_were() {
    let scene = Scene::new();
    let mut command = scene.tool("check");
    command.arg(&*CUDA).args(["end_in_flight", "correct", "wait"]);
    let mut run = Conversation::on_pipes(command);
    run.expect("running in");
    run.signal(SIGINT);
    run.expect("interrupted: store_and_stay");
    assert!(!run.expect("the run was cut short").contains("gave up waiting"));
    assert_eq!(run.exit_code(), Some(128 + SIGINT));
}

#[test]
fn the_findings_so_far_are_in_the_files_when_the_whole_group_is_killed() {
    let scene = Scene::new();
    let mut command = scene.tool("check");
    command.arg(&*CUDA).arg("fault_and_wait");
    let mut run = Conversation::on_pipes(command);
    run.expect("waiting in");
    run.signal_group(SIGKILL);
    scene.await_processes();
    scene.assert_files_are_whole();
    let json = scene.json("result.json");
    assert_eq!((&json["findings"][0]["kind"], &json["complete"]), (&"out-of-bounds".into(), &false.into()));
    assert_eq!(scene.json("result.sarif")["runs"][0]["results"][0]["ruleId"], "out-of-bounds");
}

#[test]
fn a_core_file_survives_the_end_of_its_debugger() {
    let scene = Scene::new();
    let mut command = scene.tool("debug");
    command.args(["--core", "fault.wgcore"]).arg(&*CUDA).arg("fault_and_wait");
    let mut run = Conversation::on_pipes(command);
    run.expect("waiting in");
    run.signal(SIGTERM);
    assert_eq!(run.exit_code(), Some(128 + SIGTERM));
    scene.assert_tidy();
    assert_eq!(scene.files("wgcore").len(), 1);
}

#[test]
fn a_signal_during_a_build_ends_the_compiler() {
    let scene = Scene::new();
    let compiler = scene.root().join("nvcc");
    // Another thread's child could hold a file open that this process wrote, and it could then not be run.
    let script = r#"printf '#!/bin/sh\necho building; sleep 999\n' >"$0"; chmod +x "$0""#;
    assert!(Command::new("sh").args(["-c", script]).arg(&compiler).status().unwrap().success());
    let mut command = scene.tool("run");
    command.env("PATH", format!("{}:/usr/bin:/bin", scene.root().display()));
    command.arg(testkit::repository().join("examples/blur.cu"));
    let mut run = Conversation::on_pipes(command);
    run.expect("building");
    run.signal(SIGTERM);
    assert_eq!(run.exit_code(), Some(128 + SIGTERM));
    scene.assert_tidy();
}

#[test]
fn a_child_that_warpglass_inherits_from_its_shell_is_not_the_programs() {
    let scene = Scene::new();
    let mut shell = scene.enter(Command::new("bash"));
    let script = r#"exec "$0" run "$1" fault 2> >(report=$(cat); sleep 0.2; echo "$report" | head -1)"#;
    shell.envs(warpglass().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output =
        testkit::output_guarded(shell.args(["-c", script]).arg(warpglass().get_program()).arg(&*CUDA));
    testkit::Outcome::new(&output, None).assert_code(66).assert_prints("error[out-of-bounds]");
}

fn closed_pipe() -> Stdio {
    io::pipe().unwrap().1.into()
}

#[test]
fn closed_pipes_end_the_program_but_lose_no_finding() {
    for tool in TOOLS {
        let scene = Scene::new();
        let mut command = scene.tool(tool);
        command.arg(&*CUDA).arg("prints_for_ever").process_group(0);
        let status = command.stdin(Stdio::null()).stdout(closed_pipe()).stderr(closed_pipe()).status();
        assert_eq!(status.unwrap().code(), Some(66));
        scene.assert_tidy();
        assert_eq!(scene.json("result.json")["findings"][0]["kind"], "out-of-bounds");
    }
}

#[test]
fn a_closed_pipe_is_the_programs_own_signal_and_no_failure_of_an_answer() {
    let code = |arguments: &[&str]| {
        let output = warpglass().args(arguments).stdout(closed_pipe()).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let program = CUDA.to_str().unwrap();
    assert_eq!(code(&["run", program, "clean"]), (Some(128 + SIGPIPE), String::new()));
    for question in [&["inspect", program][..], &["explain", "700"], &["header"], &["--help"]] {
        assert_eq!(code(question), (Some(0), String::new()), "{question:?}");
    }
}

#[test]
fn a_process_that_has_run_out_of_descriptors_is_still_heard() {
    for tool in ["run", "check", "debug"] {
        assert_overrun(&Scene::play(tool, &*CUDA, &["out_of_descriptors"]));
    }
}

#[test]
fn registered_memory_that_is_unmapped_is_a_finding_when_the_gpu_touches_it() {
    for (tool, program) in every_tool_and_platform() {
        let outcome = Scene::play(tool, program, &["unmapped_while_registered", "kernel"]);
        let line = fault_line(CONDITIONS, if tool == "debug" { "register" } else { "unmapped" });
        outcome.assert_prints("ok\n").assert_names("use-after-free", &[line]);
    }
    let outcome = Scene::play("run", &*CUDA, &["unmapped_while_registered", "copy"]);
    outcome.assert_prints("ok\n").assert_names("use-after-free", &[fault_line(CONDITIONS, "register")]);
    for tool in ["check", "capture"] {
        Scene::play(tool, &*CUDA, &["unmapped_while_registered", "nothing"]).assert_ok();
    }
}
