//! Breakpoints, launches, failed calls, faults, findings and Ctrl-C.

use testkit::{Conversation, fault_line};

use super::programs::{MISTAKES, TOUR, at, break_at, line, mistake, optimised, sum, tour};
use super::{Batch, Transcript, place};

#[test]
fn a_breakpoint_is_pending_until_its_kernel_is_launched() {
    let store = at("out[i] = first");
    tour(
        "calls",
        &[&format!("break {store}"), "info breakpoints", "run", "info breakpoints", "delete", "continue"],
    )
    .assert_shows(&[
        &format!("Breakpoint 1 ({store}) pending."),
        "<PENDING>",
        "[Switching focus to CUDA kernel 0, grid 1, block (0,0,0), thread (0,0,0), device 0, warp 0, lane 0]",
        "Breakpoint 1, calls<<<(4,1,1),(64,1,1)>>> (out=0x",
        &format!("{store}\n{}", line("  out[i] = first + second;")),
        "in calls(int*) at",
        "breakpoint already hit 1 time\n",
        &sum((0..256).map(|i| 2 * i * i + 3)),
        "exited normally]",
    ])
    .assert_code(0);
}

#[test]
fn a_function_stops_after_its_prologue_whether_it_is_real_inlined_or_a_kernel() {
    tour(
        "calls",
        &["tbreak calls", "tbreak square_plus", "tbreak square", "run", "continue", "continue", "info break"],
    )
    .assert_shows(&[
        "Temporary breakpoint 1, calls<<<",
        "calls begins",
        "Temporary breakpoint 2, square_plus (x=0, more=1) at",
        &line("  int squared = square(x);"),
        "Temporary breakpoint 3, square (x=0) at",
        &line("  int product = x * x;"),
        "No breakpoints or watchpoints.",
    ]);
}

#[test]
fn a_line_of_an_inlined_function_has_a_place_in_each_copy() {
    let breakpoint = format!("{} if x == 5", break_at("return squared + more"));
    tour("calls", &[&breakpoint, "run", "continue", "info breakpoints", "continue"]).assert_shows(&[
        "square_plus (x=5, more=1)",
        "square_plus (x=5, more=2)",
        "<MULTIPLE>",
        "stop only if x == 5",
        "1.1",
        "1.2",
        "exited normally",
    ]);
}

#[test]
fn a_template_answers_to_its_bare_qualified_and_instantiated_names() {
    for name in ["fill", "shapes::fill"] {
        tour("fill", &[&format!("break {name}"), "run", "continue"]).assert_shows(&[
            "1, shapes::fill<float><<<",
            "value=1.5)",
            "1, shapes::fill<int><<<",
            "value=7)",
        ]);
    }
    tour("fill", &["break shapes::fill<int>", "run"]).assert_shows(&["value=7)"]).assert_lacks("value=1.5");
}

#[test]
fn a_line_without_code_moves_on_but_never_out_of_its_function() {
    let host_line = at("loop<<<1, 32>>>");
    tour("calls", &[&break_at("This line has no code"), "run"]).assert_shows(&[&line("  int second = ")]);
    tour("diverge", &[&format!("break {host_line}"), "break no_such_function", "run"])
        .assert_shows(&[
            &format!("breakpoint 1 ({host_line}) was never placed"),
            "breakpoint 2 (no_such_function) was never placed",
            "exited normally",
        ])
        .assert_lacks("Breakpoint 1,");
}

#[test]
fn a_bare_line_is_in_the_kernels_file_and_an_address_is_an_instruction() {
    let number = at("total += ").replace("tour.cu:", "");
    tour(
        "loop",
        &[
            &format!("tbreak {number}"),
            "run",
            "stepi",
            "break *$pc",
            "continue",
            "print round",
            "run",
            "print round",
        ],
    )
    .assert_shows(&[
        "Temporary breakpoint 1, loop",
        "Breakpoint 2 at 0x",
        "Breakpoint 2, loop",
        "$1 = 2",
        "Breakpoint 2, loop",
        "$2 = 1",
    ]);
}

#[test]
fn a_condition_sees_variables_and_coordinates() {
    let breakpoint = format!("{} if blockIdx.x == 2 && threadIdx.x == 37", break_at("out[i] = first"));
    tour(
        "calls",
        &[&breakpoint, "run", "print i", "condition 1 second == 40002", "continue", "print i", "continue"],
    )
    .assert_shows(&[
        "block (2,0,0), thread (37,0,0)",
        "$1 = 165",
        "block (3,0,0), thread (8,0,0)",
        "$2 = 200",
        "exited normally",
    ]);
}

#[test]
fn a_bad_condition_is_refused_at_once_or_stops_at_its_first_test() {
    let breakpoint = format!("{} if nothing > 1", break_at("total += "));
    tour("loop", &[&breakpoint, "run", &breakpoint, "condition 1", "info breakpoints"])
        .assert_shows(&[
            "Error in testing condition for breakpoint 1:\nNo symbol \"nothing\"",
            "Breakpoint 1 now unconditional.",
        ])
        .assert_shows(&["No symbol \"nothing\"", "No symbol \"nothing\""])
        .assert_lacks("Breakpoint 2");
}

#[test]
fn breakpoints_are_ignored_disabled_and_cleared_and_last_into_the_next_run() {
    let commands = [
        &break_at("total += "),
        "ignore 1 1",
        "run",
        "print round",
        "continue 2",
        "print round",
        "disable 1",
        "run",
        "enable",
        "run",
        "print round",
        "clear",
        "continue",
    ];
    tour("loop", &commands).assert_shows(&[
        "Will ignore next crossing of breakpoint 1.",
        "$1 = 2",
        "$2 = 4",
        "exited normally",
        "$3 = 1",
        "Deleted breakpoint 1",
        "exited normally",
    ]);
}

#[test]
fn a_breakpoints_commands_run_at_every_stop() {
    let commands = [
        &format!("{} if threadIdx.x == 3", break_at("total += ")),
        "commands",
        "silent",
        r#"printf "%d: %5.1f %s\n", round, total, "so far""#,
        "continue",
        "echo never",
        "end",
        "run",
    ];
    tour("loop", &commands)
        .assert_shows(&[
            "1:   0.0 so far\n2:   3.0 so far\n3:   9.0 so far\n4:  18.0 so far\n",
            "exited normally",
        ])
        .assert_lacks("never")
        .assert_lacks("Breakpoint 1,");
}

#[test]
fn every_launch_or_only_the_first_can_stop_the_program() {
    tour("fill", &["set cuda break_on_launch application", "run", "continue", "continue"]).assert_shows(&[
        "[Launch of CUDA Kernel 0 (shapes::fill<float><<<(1,1,1),(32,1,1)>>>) on Device 0]",
        &line("  out[threadIdx.x] = value;"),
        "[Launch of CUDA Kernel 1 (shapes::fill<int>",
        "exited normally",
    ]);
    tour("fill", &["start", "continue"])
        .assert_shows(&["Kernel 0", "exited normally"])
        .assert_lacks("Kernel 1");
}

#[test]
fn a_failed_call_stops_the_program_with_the_hosts_backtrace() {
    let call = place(MISTAKES, "cudaSetDevice(99)");
    mistake("api").run(&["set cuda api_failures stop", "run", "backtrace", "continue"]).assert_shows(&[
        "cudaSetDevice returned cudaErrorInvalidDevice",
        "#0  main () at ",
        &call,
        "exited normally",
    ]);
    mistake("api").run(&["run"]).assert_shows(&["exited normally"]).assert_lacks("cudaErrorInvalidDevice");
}

#[test]
fn a_fault_stops_at_its_instruction_in_its_thread() {
    let guilty = format!("mistakes.cu:{}", fault_line(MISTAKES, "overrun"));
    let outcome = mistake("overrun").run(&["run", "print index", "disassemble", "continue"]);
    outcome
        .assert_shows(&[
            "CUDA Exception: Warp Illegal Address",
            "error[out-of-bounds]",
            "block (1,0,0), thread (6,0,0)",
            "store (span=..., index=194, value=77) at ",
            &guilty,
            "$1 = 194",
            "ended with cudaErrorIllegalAddress",
        ])
        .assert_code(66);
    let marked = outcome.stdout.lines().find(|line| line.starts_with("=>")).unwrap();
    assert!(marked.contains("\tst.") && marked.ends_with("// faults"), "{outcome}");
}

#[test]
fn a_finding_stops_the_program_only_under_check() {
    let guilty = format!("mistakes.cu:{}", fault_line(MISTAKES, "race"));
    mistake("race")
        .options(["--check"])
        .run(&["run", "backtrace", "continue"])
        .assert_shows(&["error[race]", "#0  race<<<", &guilty, "ended with cudaSuccess"])
        .assert_code(66);
    mistake("race").run(&["run"]).assert_lacks("error[race]").assert_code(0);
}

#[test]
fn ctrl_c_stops_a_kernel_that_never_ends_and_a_change_frees_it() {
    let commands = ["start", "continue", "backtrace", "set var *flag = 1", "continue"];
    let mut debugger = Conversation::on_pipes(mistake("spin").command(&commands));
    debugger.expect("Continuing.");
    debugger.signal(libc::SIGINT);
    for text in ["Program received signal SIGINT", "#0  spin<<<", "ended with cudaSuccess"] {
        debugger.expect(text);
    }
}

#[test]
fn optimised_code_stops_on_its_lines_and_in_its_inlined_functions() {
    let commands = [
        "tbreak square_plus",
        "run",
        "backtrace",
        &break_at("out[i] = first"),
        "continue",
        "info registers",
        "print first",
    ];
    Batch::new(optimised(TOUR))
        .arg("calls")
        .run(&commands)
        .assert_shows(&[
            "#0  square_plus () at",
            "#1  calls<<<(4,1,1),(64,1,1)>>> () at ",
            &at("int first = "),
            "#2  main () at",
            &line("  out[i] = first + second;"),
            "\npc ",
            "\n%r",
        ])
        .assert_shows(&["No symbol \"first\"", "Build with -G"]);
}

#[test]
fn an_offset_from_a_function_is_in_its_code() {
    tour("calls", &["start", "break *square+16", "continue", "info registers pc"])
        .assert_shows(&["Breakpoint 1, square (x=0)", "<square+16>"]);
}

#[test]
fn dprintf_prints_on_the_way_and_ends_no_step() {
    let dprintf = format!("dprintf {},\"round %d has %d\\n\", round, total", at("total += round"));
    let advance = format!("advance {}", at("= total;"));
    let commands =
        [&dprintf, "condition 1 threadIdx.x == 3", "start", "cuda thread 3", &advance, "info breakpoints"];
    let printed = "round 1 has 0\nround 2 has 3\nround 3 has 9\nround 4 has 18\n";
    tour("loop", &commands).assert_shows(&[
        "Dprintf 1",
        printed,
        &line("  out[threadIdx.x] = total;"),
        "hit 4 times",
    ]);
}
