//! The debugger's expressions, formats and locations. The first byte chooses the command, and the rest follows it.

#![no_main]

use std::cell::RefCell;

use debug::commands::Debugger;
use warpglass_fuzz::debugger;

/// None of these writes a file or starts a program, whatever follows it.
const COMMANDS: [&str; 16] = [
    "print ",
    "print/",
    "output ",
    "ptype ",
    "whatis ",
    "set variable ",
    "printf ",
    "x/",
    "xinfo ",
    "lanes ",
    "break ",
    "break look if ",
    "watch ",
    "list ",
    "cuda ",
    "disassemble ",
];

thread_local! {
    static DEBUGGER: RefCell<Debugger> = debugger::among_variables(debugger::CORES[0], |_| {}).into();
}

const WORDS: &str = "marker points first out total third huge letter word colour access is_big look threadIdx $pc $r1 $ $a \
    \"\" {1,2} *out &marker out[0]@2 void char __int128 __half double bool Point Access int[0] int*[2] .x .next .y";

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    warpglass_fuzz::words::mutate(buffer, size, most, seed, WORDS)
});

warpglass_fuzz::target!(|input| {
    let Some((&command, arguments)) = input.split_first() else { return };
    let line = COMMANDS[usize::from(command) % COMMANDS.len()].to_owned() + &report::input::text(arguments);
    DEBUGGER.with_borrow_mut(|debugger| {
        debugger::run(debugger, &line);
        if command >= 0xf0 {
            debugger.complete(&line);
        }
        debugger::run(debugger, "delete");
        *debugger.session.history() = Default::default();
    });
});
