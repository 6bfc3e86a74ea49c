//! A program's debug sections, and what it takes to read them besides.

use std::collections::BTreeSet;

use machine::control::code::{Dwarf, Home, Linked, SharedUse, Variable};

use crate::Program;

/// Those that describe scopes, types and variables.
const SECTIONS: [&str; 10] = [
    ".debug_abbrev",
    ".debug_addr",
    ".debug_info",
    ".debug_line_str",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
];

pub fn describe(program: &Program) -> Dwarf {
    let (object, base) = (program.object(), program.base());
    let sections = SECTIONS.iter().filter_map(|&name| Some((name.into(), object.section(name)?.to_vec())));
    let variables = object.declared_variables().map(|symbol| Variable {
        symbol: symbol.name.clone(),
        home: Some(Home::At(base + symbol.addresses.start)),
        size: symbol.size(),
    });
    let shared_use = |index: usize| {
        let bytes = Some(object.descriptor(index).shared_bytes).filter(|&bytes| bytes > 0)?;
        let kernel = object.function_at(object.entry(index))? as u32;
        let callees = callees(program, kernel).into_iter().map(|callee| program.debug_id(callee)).collect();
        Some(SharedUse { kernel: program.debug_id(kernel), bytes, callees })
    };
    let kernels = (0..object.kernels().len()).filter_map(shared_use).collect();
    Dwarf {
        sections: sections.collect(),
        variables: variables.collect(),
        linked: Some(Linked { base, shared: program.windows().shared, kernels }),
        ..Dwarf::default()
    }
}

/// The functions that a kernel names, and those that they name in turn.
fn callees(program: &Program, kernel: u32) -> BTreeSet<u32> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![kernel]);
    while let Some(function) = pending.pop() {
        let references = program.function(function).flow(program).references.iter();
        let named = references.filter_map(|&address| Some(program.object().function_at(address)? as u32));
        pending.extend(named.filter(|&callee| callee != kernel && found.insert(callee)));
    }
    found
}
