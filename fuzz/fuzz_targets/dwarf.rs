//! Debug information: the scopes, types, locations and values that damaged sections describe.
//!
//! The first byte chooses the core file, and the rest is edits.

#![no_main]

use std::sync::Arc;

use warpglass_fuzz::edit::Edit;
use warpglass_fuzz::{choose, debugger};

const COMMANDS: [&str; 6] = [
    "info args",
    "info locals",
    "info variables",
    "ptype marker",
    "print *first.next",
    "print sizeof(Point)",
];

warpglass_fuzz::target!(|input| {
    let core = *choose(&debugger::CORES, input);
    let mut debugger = debugger::among_variables(core, |module| {
        let sections = &mut Arc::make_mut(module).dwarf[0].sections;
        for edit in Edit::all(input.get(1..).unwrap_or_default()) {
            // Half of the edits go to the entries, and the others to any section.
            let other = (edit.part / 2) % sections.len();
            let section = match edit.part % 2 {
                0 => sections.get_mut(".debug_info"),
                _ => sections.values_mut().nth(other),
            };
            edit.apply_to_bytes(section.unwrap());
        }
    });
    COMMANDS.into_iter().for_each(|line| debugger::run(&mut debugger, line));
});
