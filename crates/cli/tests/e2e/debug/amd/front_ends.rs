//! An editor and gdb, on a HIP program.

use super::super::Transcript;
use super::super::dap::play_on;
use super::super::process::HOST;
use super::{batch, break_if, unoptimised};

#[test]
fn an_editor_sees_waves_as_threads_with_their_variables_and_registers() {
    for program in unoptimised(HOST) {
        play_on(&program.path, "waves", Some(program.gpu));
    }
}

#[test]
fn gdb_debugs_the_host_beside_the_waves() {
    let stop = format!("gpu {}", break_if(HOST, "// after the call", "i == 70"));
    let commands = [
        "break sum_of_fill",
        &stop,
        "run",
        "print offset",
        "continue",
        "gpu print pair",
        "gpu lane 7",
        "gpu print value",
    ];
    for program in unoptimised(HOST) {
        let outcome = batch(&program).options(["--gdb", "-nx"]).arg("sum").run(&commands);
        outcome.assert_shows(&[
            "$1 = 0",
            "// after the call",
            "= {index = 70, half = 35}",
            "AMDGPU Lane",
            "= 142",
        ]);
    }
}
