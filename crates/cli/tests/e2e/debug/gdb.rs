//! `warpglass debug --gdb`, with the machine's own gdb.

use testkit::{Conversation, Outcome, line_containing, output_guarded, warpglass};

use super::process::{HOST, assert_ends, break_at, host, process_after, sum};
use super::{Batch, Transcript, place};

fn under_gdb(mode: &str) -> Batch {
    Batch::new(host()).options(["--gdb", "-nx"]).arg(mode)
}

fn gpu_break(text: &str, condition: &str) -> String {
    format!("gpu {} if {condition}", break_at(text))
}

#[test]
fn host_and_device_stop_and_step_in_turn_beside_a_busy_thread() {
    let outcome = under_gdb("busy").run(&[
        &(break_at("// the launch") + " if offset == 2"),
        &gpu_break("// the call", "i == 70 && offset == 2"),
        "run",
        "print offset",
        "continue",
        "gpu backtrace",
        "gpu step",
        "gpu finish",
        "gpu next",
        "gpu next",
        "gpu print value",
        "gpu reverse-next",
        "gpu print value",
        "gpu print nothing",
        "gpu delete",
        &format!("t{}", break_at("// on the host afterwards")),
        "gpu continue",
        "print sum",
        "next",
        "continue",
    ]);
    let total = format!("$2 = {}", sum(2).trim_start_matches("sum "));
    outcome.assert_shows(&[
        "// the launch",
        "$1 = 2",
        "// the call",
        &place(HOST, "// the launch"),
        "// in twice",
    ]);
    outcome.assert_shows(&["// the store", "= 142", "= 140", &total, &sum(7), "exited normally"]);
    outcome.assert_says("No symbol \"nothing\"").assert_lacks("Python").assert_code(0);
}

#[test]
fn a_gpu_command_leaves_the_host_and_gdb_as_they_were() {
    let look = ["echo <<<", "thread", "frame", "show scheduler-locking", "info breakpoints", "echo >>>"];
    let stop = gpu_break("// the call", "i == 3");
    let prepare =
        [&stop, "tbreak sum_of_fill", "run", "continue", "break malloc", "up", "set scheduler-locking step"];
    let outcome =
        under_gdb("sum").run(&[&prepare[..], &look, &["gpu next", "gpu print value"], &look].concat());
    let seen: Vec<_> =
        outcome.stdout.split("<<<[").filter_map(|part| Some(part.split_once(">>>")?.0)).collect();
    let [.., before, after] = seen[..] else { panic!("{outcome}") };
    assert!(before == after && before.contains("#1 "), "{outcome}");
    outcome.assert_shows(&["$1 = 6"]);
}

#[test]
fn every_stop_answers_wherever_the_busy_thread_is_frozen() {
    let mut commands = vec![gpu_break("// the store", "i % 32 == 0"), "run".into()];
    for _ in 0..31 {
        commands.extend(["gpu print out[0] * 0 + value - 2 * i", "continue"].map(String::from));
    }
    let outcome = under_gdb("busy").run(&commands.iter().map(String::as_str).collect::<Vec<_>>());
    let answers: Vec<_> = (0..31).map(|stop| format!("${} = {}\n", stop + 1, stop / 4)).collect();
    outcome.assert_shows(&answers.iter().map(String::as_str).collect::<Vec<_>>()).assert_code(0);
}

#[test]
fn a_thread_that_is_frozen_with_a_lock_does_not_hang_a_gpu_command() {
    let ask_while_frozen = |function: &str, selection: &str| {
        let outcome = under_gdb("busy").run(&[
            &format!("break {function}"),
            "run",
            "delete",
            "set $allocator = $_thread",
            "catch syscall mmap",
            "condition $bpnum $_thread == $allocator && $rsi >= 256 << 20",
            "continue",
            selection,
            "gpu info cuda devices",
            "gpu x/w 16",
            "delete",
            "continue",
        ]);
        let transcript = format!("{outcome}");
        assert!(transcript.contains("Cannot access memory at address 0x10"), "{transcript}");
        outcome.assert_shows(&["call to syscall mmap", "sm_", &sum(7)]).assert_code(0);
        transcript.contains("held a lock")
    };
    ask_while_frozen("allocate_much", "thread");
    assert!(!ask_while_frozen("allocate_much_on_the_device", "thread 1"));
    assert!(ask_while_frozen("allocate_much_on_the_device", "thread"));
}

#[test]
fn a_fault_halts_gdb_in_every_run_and_sets_the_exit_code() {
    let outcome = under_gdb("overrun").run(&["run", "gpu run", "gpu print threadIdx.x", "continue"]);
    let fault = "error[out-of-bounds]";
    outcome.assert_shows(&[fault, "// FAULT overrun", fault, "$1 = 0", "status 700"]).assert_code(66);
    under_gdb("exit").arg("5").run(&["run"]).assert_code(5);
}

#[test]
fn only_the_program_gets_the_preloaded_library() {
    let python = "python print('mapped:', 'libwarpglass' in open('/proc/self/maps').read())";
    let outcome = under_gdb("sum").run(&["shell echo preloaded: $LD_PRELOAD.", python, "run"]);
    outcome.assert_shows(&["preloaded: .", "mapped: False", &sum(0)]);
}

#[test]
fn ctrl_c_stops_both_and_ends_a_gpu_command_that_would_not() {
    let mut command = warpglass();
    command.args(["debug", "--gdb", "-nx", "-ex", "set style enabled off", "-ex", "set pagination off"]);
    command.arg(host()).arg("spin");
    let mut terminal = Conversation::on_terminal(command);
    terminal.expect("(gdb) ");
    terminal.say("run\r");
    let program = process_after(&mut terminal, "spinning in");
    terminal.say("\x03");
    terminal.expect("SIGINT");
    terminal.expect("(gdb) ");
    terminal.say("gpu backtr\t\r");
    terminal.expect(&place(HOST, "// the loop"));
    terminal.expect("(gdb) ");
    terminal.say(&format!("gpu until {}\r", line_containing(HOST, "// the loop") + 1));
    terminal.expect("\n");
    terminal.await_foreground(&program);
    terminal.say("\x03");
    terminal.expect("// the loop");
    terminal.expect("(gdb) ");
    terminal.signal(libc::SIGKILL);
    assert_ends(&program);
}

#[test]
fn without_gdb_the_error_says_what_to_install() {
    let output = output_guarded(under_gdb("sum").command(&["run"]).env("PATH", "/nowhere"));
    Outcome::new(&output, None).assert_code(125).assert_says("install gdb");
}
