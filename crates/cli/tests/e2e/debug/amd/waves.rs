//! ROCgdb's commands, with waves as threads.

use super::super::programs::{TOUR, at, line, tour};
use super::super::{Transcript, place};
use super::{AMD, batch, break_if, on_each, unoptimised, wave_size};

/// A transcript with every run of spaces as one, since columns are as wide as their cells.
fn squeezed(mut outcome: testkit::Outcome) -> testkit::Outcome {
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ") + "\n";
    outcome.stdout = outcome.stdout.lines().map(words).collect();
    outcome
}

#[test]
fn agents_queues_dispatches_and_threads_are_listed_as_in_rocgdb() {
    let stop = break_if(AMD, "// the branch", "threadIdx.x == 2");
    let commands = [
        "info agents",
        &stop,
        "run",
        "info agents",
        "info queues",
        "info dispatches",
        "info threads",
        "info threads 9",
    ];
    for program in unoptimised(AMD) {
        let (size, outcome) =
            (wave_size(&program), squeezed(batch(&program).arg("branching").run(&commands)));
        let last = 70u32.div_ceil(size);
        outcome.assert_shows(&[
            "No agents are currently active.\n",
            "Id State Target Id Architecture Device Name Cores Threads Location\n",
            &format!("* 1 A AMDGPU Agent (GPUID 0) {} ", program.gpu),
            "Id Target Id Type Read Write Size Address\n* 1 AMDGPU Queue 1:1 (QID 0) HSA 0 1 ",
            "Id Target Id Grid Workgroup Fence Kernel Function\n",
            "* 1 AMDGPU Dispatch 1:1:1 (PKID 0) [140,1,1] [70,1,1] B|As|Rs ",
            "branching(int*, int)\nId Target Id Frame\n* 1 AMDGPU Wave 1:1:1:1 (0,0,0)/0 \"branching\" branching<<<",
            &place(AMD, "// the branch"),
            &format!("\n{last} AMDGPU Wave 1:1:1:{last} (0,0,0)/{} \"branching\"", last - 1),
            "No threads match '9'.\n",
        ]);
    }
}

#[test]
fn thread_and_lane_move_the_focus_and_each_wave_remembers_its_lane() {
    let stop = break_if(AMD, "// the branch", "threadIdx.x == 2");
    let commands = [
        &stop,
        "run",
        "thread",
        "thread 2",
        "lane 3",
        "print mine",
        "lane 99",
        "thread 1",
        "lane",
        "thread 50",
    ];
    for program in unoptimised(AMD) {
        let item = wave_size(&program) + 3;
        batch(&program).arg("branching").run(&commands).assert_shows(&[
            "[Current thread is 1, lane 2 (AMDGPU Lane 1:1:1:1/2 (0,0,0)[2,0,0])]\n",
            "[Switching to thread 2, lane 0 (",
            &format!(
                "[Switching to thread 2, lane 3 (AMDGPU Lane 1:1:1:2/3 (0,0,0)[{item},0,0])]\n#0  branching"
            ),
            &format!("$1 = {}\nLane 99 does not exist on this thread.\n", 10 * item),
            "[Current lane is 2, thread 1 (",
            "Unknown thread 50.",
        ]);
    }
}

#[test]
fn a_lane_that_has_not_made_a_call_is_inactive_and_still_in_the_caller() {
    let stop = break_if(AMD, "// factorial returns", "n == 2");
    let commands =
        [&stop, "run", "info lanes 2-4", "info lanes -active", "lane 9", "print mine", "lane 2", "backtrace"];
    for outcome in on_each(unoptimised(AMD), "branching", &commands).map(squeezed) {
        // Lane 2 has gone as deep as lane 3 now is, and has returned early there.
        outcome.assert_shows(&[
            "Id State Target Id Frame\n2 I AMDGPU Lane 1:1:1:1/2 (0,0,0)[2,0,0] (inactive)\n",
            "* 3 A AMDGPU Lane 1:1:1:1/3 (0,0,0)[3,0,0] factorial (n=2) at ",
            "4 I AMDGPU",
            "Id State Target Id Frame\n* 3 A",
            "warning: Current lane is inactive.\n",
            "#0 branching<<<",
            "$1 = 90\n",
            "#0 factorial (n=1)",
            "#1 factorial (n=2)",
            "#2 branching<<<",
        ]);
    }
}

#[test]
fn lanes_beyond_the_block_are_unused() {
    let stop = break_if(AMD, "// the branch", "threadIdx.x == 69");
    for outcome in on_each(
        unoptimised(AMD),
        "branching",
        &[&stop, "run", "info lanes 5-6", "info lanes -all 6", "lane 6"],
    ) {
        squeezed(outcome).assert_shows(&[
            "[69,0,0]",
            "Frame\n6 U AMDGPU",
            "[?,?,?] (unused)\nLane 6 is unused",
        ]);
    }
}

#[test]
fn a_command_is_applied_to_waves_and_lanes() {
    let commands = [
        &break_if(AMD, "// the branch", "threadIdx.x == 2"),
        "run",
        "lane apply 1 3-4 print mine + $_lane",
        "lane apply all -q -s print nothing",
        "lane apply 0-2 -q -c print 60 / (mine - 10)",
        "thread apply all print threadIdx.x % $_lane_count",
        "print mine",
    ];
    for outcome in on_each(unoptimised(AMD), "branching", &commands) {
        outcome.assert_shows(&[
            "\nLane 1 (AMDGPU Lane 1:1:1:1/1 (0,0,0)[1,0,0]):\n$1 = 11\n\nLane 3 (",
            "$2 = 33\n\nLane 4 (",
            "$3 = 44\n$4 = -6\nDivision by zero\n$5 = 6\n\nThread 1 (AMDGPU Wave 1:1:1:1 (0,0,0)/0):\n$6 = 2\n",
            "\nThread 2 (AMDGPU Wave 1:1:1:2 (0,0,0)/1):\n$7 = 0\n",
            " = 20\n",
        ]);
    }
}

#[test]
fn a_wave_that_waits_in_the_toolkit_is_seen_and_stepped_in_the_users_code() {
    let stop = format!("t{}", break_if(TOUR, "__syncthreads();", "t == 0"));
    let commands = [&stop, "run", "next", "info threads 2", "thread 2", "print t", "backtrace", "step"];
    for program in unoptimised(TOUR) {
        batch(&program).arg("mirror").run(&commands).assert_shows(&[
            "\"mirror\" mirror<<<",
            &at("__syncthreads();"),
            &format!("$1 = {}\n#0  __", wave_size(&program)),
            &line("  int opposite ="),
        ]);
    }
}

#[test]
fn a_breakpoint_can_be_for_one_wave() {
    let stop = format!("break {} thread 2", at("= opposite;"));
    let commands = [
        "start",
        "set scheduler-locking step",
        "break mirror thread 9",
        &stop,
        "info breakpoints",
        "continue",
        "print $_thread",
        "continue",
    ];
    for outcome in on_each(unoptimised(TOUR), "mirror", &commands) {
        outcome.assert_lacks("Undefined").assert_shows(&[
            "Unknown thread 9.",
            "\tstop only in thread 2\n",
            "wave 1, lane 0]\n\nBreakpoint 1,",
            "$1 = 2\nContinuing.\nsum ",
            "Thread-specific breakpoint 1 deleted",
        ]);
    }
}

#[test]
fn a_cuda_program_has_lanes_and_is_told_of_its_own_commands() {
    let commands = ["start", "lane 3", "lane apply 4 print threadIdx.x", "info agents", "thread 2"];
    tour("loop", &commands).assert_shows(&[
        "thread (3,0,0), device 0, warp 0, lane 3]",
        "$1 = 4",
        "`info cuda devices`",
        "`cuda block",
    ]);
}
