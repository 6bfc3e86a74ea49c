//! The commands that CUDA programs have, on the same sources built for HIP.

use testkit::{Build, Run};

use super::super::programs::{MISTAKES, TOUR, at, break_at, line, sum};
use super::super::{Batch, Transcript, place};
use super::{AMD, batch, break_if, on_each, optimised, unoptimised};

#[test]
fn a_condition_stops_in_one_thread_from_which_steps_go_both_ways() {
    let commands = [
        &break_if(TOUR, "int first =", "i == 70 && blockIdx.x == 1"),
        "run",
        "step",
        "step",
        "backtrace",
        "next",
        "finish",
        "finish",
        "next",
        "next",
        "print second",
        "reverse-next",
        "reverse-step",
        "delete",
        "continue",
    ];
    let total = sum((0..256).map(|i| 2 * i * i + 3));
    for outcome in on_each(unoptimised(TOUR), "calls", &commands) {
        outcome.assert_shows(&[
            "[Switching focus to HIP kernel 0, grid 1, block (1,0,0), thread (6,0,0), device 0, wave 0, lane 6]",
            "Breakpoint 1, calls<<<(4,1,1),(64,1,1)>>> (out=0x",
            "#0  square (x=70) at ",
            &at("int product ="),
            "#1  square_plus (x=70, more=1)",
            "#2  calls<<<",
            " main () at",
            &line("  return product;"),
            "Value returned is $1 = 4900",
            &line("  out[i] = first + second;"),
            "$2 = 4902",
            &line("  int second ="),
            &total,
        ]);
        outcome.assert_lacks("CUDA").assert_code(0);
    }
}

#[test]
fn optimised_code_has_backtraces_through_real_and_inlined_calls() {
    // HIP 5 ignores `__noinline__`, and leaves `square` no instruction of its own.
    let by_clang = optimised(TOUR).into_iter().filter(|program| program.compiler == "clang").collect();
    for outcome in on_each(by_clang, "calls", &["break square if threadIdx.x == 9", "run", "backtrace"]) {
        outcome.assert_shows(&[
            "#0  square (x=9)",
            "#1  square_plus (",
            "#2  calls<<<(4,1,1),(64,1,1)>>> (out=0x",
        ]);
    }
    for outcome in on_each(optimised(AMD), "arms", &["start", "break put", "continue", "backtrace"]) {
        outcome.assert_shows(&["]\narms<<<", "#0  put (into=", ", value=", "#1  arms<<<", "#2  main ()"]);
    }
}

#[test]
fn a_lane_is_stepped_through_the_lines_that_it_runs_and_no_others() {
    let (first, test) = (break_if(AMD, "if (n > 2)", "n == 2"), place(AMD, "// the second test"));
    let lines = [
        "if (n > 2) {",
        "} else if (n == 1) {",
        "sum += 3;",
        "for (",
        "if (i == 1) continue;",
        "if (i == 3) break;",
        "sum += i;",
        "for (",
        "if (i == 1) continue;",
        "for (",
        "if (n == 4) return;",
        "out[n] = sum;",
    ];
    let commands = [&[&first, "run"][..], &["next"; 14]].concat();
    for program in unoptimised(AMD) {
        let outcome = batch(&program).arg("paths").run(&commands);
        let shown = outcome.stdout.lines().filter_map(|line| Some(line.rsplit_once('\t')?.1.trim()));
        // Some compilers give a closing brace an instruction.
        let shown = Vec::from_iter(shown.filter(|&line| line != "}").take(lines.len()));
        let agrees = shown.iter().zip(lines).filter(|(shown, line)| shown.starts_with(line)).count();
        assert_eq!(agrees, lines.len(), "{outcome}");

        let commands = [&format!("break {test}"), "run", "print $exec"];
        batch(&program).arg("paths").run(&commands).assert_shows(&["$1 = 7\n"]);
    }
}

#[test]
fn a_watchpoint_on_lds_leads_back_to_the_thread_that_wrote() {
    let stop = break_if(TOUR, "= opposite;", "blockIdx.x == 1 && t == 5");
    let commands =
        [&stop, "run", "print opposite", "delete", "watch -l tile[90]", "reverse-continue", "print t"];
    for outcome in on_each(unoptimised(TOUR), "mirror", &commands) {
        outcome.assert_shows(&[
            "$1 = 1091",
            "Old value = 1091",
            "Written by block (1,0,0), thread (90,0,0)",
            "$2 = 90",
        ]);
    }
}

#[test]
fn watchpoints_see_locals_and_globals_change() {
    let stop = break_if(TOUR, "for (int round", "threadIdx.x == 3");
    let commands = [
        &stop,
        "run",
        "delete",
        "watch total",
        "continue",
        "continue",
        "delete",
        "rwatch rounds",
        "continue",
    ];
    for outcome in on_each(unoptimised(TOUR), "loop", &commands) {
        outcome.assert_shows(&[
            "Old value = 0\nNew value = 3\n",
            "Old value = 3\nNew value = 9\n",
            "Value = 4\n",
        ]);
    }
    for outcome in on_each(unoptimised(TOUR), "tally", &["start", "watch tickets", "continue", "continue"]) {
        outcome
            .assert_shows(&["New value = 1\nWritten by block (0,0,0), thread (40,0,0)", "New value = 3\n"]);
    }
}

#[test]
fn assignments_reach_the_program() {
    let stop = break_if(TOUR, "for (int round", "threadIdx.x == 3");
    let commands = [&stop, "run", "set var total = 1000, rounds = 1", "lanes total", "delete", "continue"];
    let total = sum((0..32).map(|thread| if thread == 3 { 1003 } else { 10 * thread }));
    for outcome in on_each(unoptimised(TOUR), "loop", &commands) {
        outcome.assert_shows(&["Wave Lane", " 1000\n", &total]);
    }
}

#[test]
fn memory_is_examined_in_each_of_amds_spaces() {
    let commands = [
        &break_if(TOUR, "= opposite;", "t == 5"),
        "run",
        "x/2dw local#8",
        "x/dw private_lane#(unsigned) &opposite",
        "x/dw generic#&tile[7]",
        "x/dw global#out",
        "x/x private_wave#0",
        "x/x local#4000",
        "xinfo &tile[1]",
    ];
    for outcome in on_each(unoptimised(TOUR), "mirror", &commands) {
        outcome.assert_shows(&[
            "local#0x8:\t3\t4\n",
            "private_lane#0x",
            ":\t91\n",
            "local#0x1c:\t8\n",
            ":\t0\n",
        ]);
        outcome.assert_shows(&[
            "\"private_wave\" is not supported",
            "Cannot access memory",
            "at offset 4 of",
        ]);
    }
}

#[test]
fn registers_and_instructions_are_those_of_the_machine_code() {
    let commands = [
        &break_at("parity = 100"),
        "run",
        "info registers exec v0 s32",
        "print sizeof $v0 / 4 == warpSize && $v0[$_lane] == %v0",
        "set $before = $pc",
        "stepi",
        "disassemble",
        "reverse-stepi",
        "print $pc == $before",
        "print $exec_lo",
        "info registers system scalar",
        "set var $vcc = 5, $s10 = 6, $v1[3] = 7",
        "print $vcc * 100 + $s10 * 10 + $v1[3]",
    ];
    for outcome in on_each(unoptimised(TOUR), "diverge", &commands) {
        outcome.assert_shows(&["exec           0xff ", "v0             {0x", "s32  ", "$1 = true"]);
        outcome.assert_shows(&[
            "assembler code for function diverge(int*)",
            "=> 0x",
            "s_endpgm",
            "$2 = true\n$3 = 255",
            "\nexec ",
            "\nscc ",
            "\ns0 ",
            "$4 = 567",
        ]);
    }
}

#[test]
fn a_fault_stops_with_rocgdbs_signal_and_is_kept_in_a_core_file() {
    let folder = tempfile::tempdir().unwrap();
    let commands = [
        "backtrace",
        "print span.size",
        "up",
        "print staged[63] + bias",
        "info threads",
        "lane 7",
        "print i",
    ];
    let fault = place(MISTAKES, "// FAULT overrun");
    let answers = [
        "#0  store (span=..., index=194, value=77)",
        &fault,
        "$1 = 192",
        "$2 = 141",
        "AMDGPU Wave 1:1:1:",
        "lane 7",
    ];
    for (program, number) in unoptimised(MISTAKES).into_iter().zip(0..) {
        let live = batch(&program).arg("overrun").run(&[&["run"], &commands[..]].concat());
        live.assert_shows(&["\"overrun\" received signal SIGSEGV", "out-of-bounds"]).assert_shows(&answers);

        let core = folder.path().join(format!("{number}.core"));
        program
            .under("run")
            .options(["--core".as_ref(), core.as_os_str()])
            .arg("overrun")
            .finish()
            .assert_code(66);
        Batch::new(&core).run(&commands).assert_shows(&answers);
    }
}

#[test]
fn launches_failed_calls_and_findings_stop_in_hips_words() {
    let commands = ["set hip api_failures stop", "set amdgpu precise-memory on", "run", "backtrace"];
    for outcome in on_each(unoptimised(MISTAKES), "api", &commands) {
        outcome.assert_shows(&[
            "HIP API error detected: hipSetDevice returned hipErrorInvalidDevice",
            "main ()",
        ]);
    }
    for program in unoptimised(MISTAKES) {
        let commands = [
            "set hip break_on_launch application",
            "break nowhere",
            "run",
            "continue",
            "print threadIdx.x / 32",
            "continue",
        ];
        let outcome = batch(&program).options(["--check"]).arg("race").run(&commands);
        outcome.assert_shows(&[
            "[Launch of HIP Kernel 0 (race<<<",
            "error[race]",
            &place(MISTAKES, "// FAULT race"),
        ]);
        outcome.assert_lacks("CUDA").assert_lacks("-G");
    }
}

#[test]
fn a_capture_is_debugged_with_its_variables() {
    for program in unoptimised(TOUR) {
        let folder = tempfile::tempdir().unwrap();
        let run: Run = program.under("capture").options(["--out".as_ref(), folder.path().as_os_str()]);
        run.arg("loop").finish().assert_code(0);
        let mut files = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let capture =
            files.find(|path| path.extension().is_some_and(|extension| extension == "wgcap")).unwrap();
        let stop = break_if(TOUR, "= total;", "threadIdx.x == 3");
        Batch::new(capture).run(&[&stop, "run", "print total"]).assert_shows(&["rounds=4)", "$1 = 30"]);
    }
}

/// What the two launches of `scale` give with these factors.
fn scaled(first: i64, second: i64) -> String {
    sum((0..32).map(|thread| thread * (first + second)))
}

#[test]
fn a_kernel_is_swapped_for_another_build_and_run_again() {
    let edited = Build::hip_clang(TOUR, &testkit::AMD_TARGETS).cuda_as_hip();
    let edited = edited.flags(["-O0", "-g", "-DFACTOR=5", "--cuda-device-only", "-c"]).compile();
    let (patch, wrong) = (format!("patch kernel {}", edited.display()), format!("patch kernel {TOUR}"));
    let stop = break_if(TOUR, "+= scaled", "threadIdx.x == 1");
    let commands = [&stop, "run", &wrong, &patch, "rerun", "print scaled", "delete", "continue"];
    for outcome in on_each(unoptimised(TOUR), "scale", &commands) {
        outcome.assert_shows(&["was not loaded", "Running kernel 0 again", "$1 = 5", &scaled(5, 5)]);
    }
}

#[test]
fn an_instruction_is_replaced_by_one_that_fits() {
    for program in optimised(TOUR) {
        let listing = batch(&program).arg("scale").run(&["start", "disassemble"]);
        let store = listing.stdout.lines().find(|line| line.contains("\tglobal_store_"));
        let (address, text) =
            store.unwrap_or_else(|| panic!("no store\n{listing}")).split_once('\t').unwrap();
        let patch = |text: &str| format!("patch *{} {text}", address[3..].split(' ').next().unwrap());
        // Each thread stores its result an element further on, where the second launch finds one of the first's.
        let (moved, twice) = (patch(&format!("{text} offset:4")), patch(&format!("{text}; {text}")));
        let commands =
            ["start", &twice, &patch("frobnicate v0"), &patch(".long 0xdc708000"), &moved, "continue"];
        let total = sum((0..32).map(|thread| 6 * thread).chain([3 * 31]));
        batch(&program).arg("scale").run(&commands).assert_shows(&[
            "has only 8",
            "invalid instruction",
            "ends in the middle of an instruction",
            "Patched",
            &total,
        ]);
    }
}

#[test]
fn a_faulting_instruction_can_be_removed_and_the_launch_carried_on() {
    for outcome in on_each(unoptimised(MISTAKES), "stale", &["run", "patch ;", "continue"]) {
        outcome.assert_shows(&["use-after-free", "Patched", "ended with hipSuccess"]);
    }
}
