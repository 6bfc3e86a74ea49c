//! Debug information: the scopes, types, locations and values that damaged sections describe.

#![no_main]

use std::sync::Arc;

use warpglass_fuzz::debugger;
use warpglass_fuzz::edit::Edit;

const SECTIONS: [&str; 4] = [".debug_info", ".debug_info", ".debug_abbrev", ".debug_loc"];
const COMMANDS: [&str; 6] = [
    "info args",
    "info locals",
    "info variables",
    "ptype marker",
    "print *first.next",
    "print sizeof(Point)",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut debugger = debugger::among_variables(|module| {
        let sections = &mut Arc::make_mut(module).dwarf[0].sections;
        for edit in Edit::all(input) {
            edit.apply_to_bytes(sections.entry(SECTIONS[edit.part % SECTIONS.len()].into()).or_default());
        }
    });
    COMMANDS.into_iter().for_each(|line| debugger::run(&mut debugger, line));
});
