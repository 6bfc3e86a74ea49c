//! Core files: opened, and looked at in every way.

#![no_main]

use std::sync::LazyLock;

use capture::Kind;
use warpglass_fuzz::sections::Sample;
use warpglass_fuzz::{assert_inert, choose, debugger, fixture};

static SAMPLES: LazyLock<[Sample; 2]> = LazyLock::new(|| {
    ["version-1.wgcore", "version-1-hip.wgcore"].map(|name| Sample::read(&fixture(name), Kind::Core))
});

const COMMANDS: &str = "backtrace full
    info frame
    info all-registers
    print span.data[0]@4
    x/3i $pc
    xinfo span.data
    lanes -block index
    up
    info locals
    list
    info line
    disassemble /s
    break store
    break 22
    info breakpoints
    info variables
    info functions
    info source
    info sources
    info cuda devices
    info cuda kernels
    info cuda blocks
    info cuda barriers
    info cuda threads
    info cuda warps
    info cuda lanes
    info agents
    info dispatches
    info threads
    info lanes
    cuda thread 40,0,0
    info locals";

warpglass_fuzz::target!(|input| {
    let (file, mut debugger, mut report) =
        (choose(&*SAMPLES, input).damaged(input), debugger::empty(), String::new());
    let Ok(event) = debugger.session.open_core(&file) else { return };
    _ = debugger.interpreter.report(&mut debugger.session, &mut report, &event);
    assert_inert("opening", &report);
    COMMANDS.lines().for_each(|line| debugger::run(&mut debugger, line));
});
