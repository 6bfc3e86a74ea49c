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
    static DEBUGGER: RefCell<Debugger> = debugger::among_variables(|_| {}).into();
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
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
