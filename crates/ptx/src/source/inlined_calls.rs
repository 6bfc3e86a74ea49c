//! The inlined calls that a module's DWARF describes.
//!
//! PTX has no addresses: DWARF names labels instead, and a call covers the lines between two of them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dwarf::{self, Die, UnitReader};
use super::{Call, UNKNOWN_FUNCTION};
use crate::syntax::{Body, MAX_INLINING, Name, Position, Statement};

#[derive(Debug)]
struct InlinedCall {
    function: Name,
    site: Position,
    end_label: Name,
    /// The inlined call that holds this one.
    parent: Option<usize>,
}

#[derive(Debug, Default)]
pub struct InlinedCalls {
    /// Outer calls come before those inside them.
    calls: Vec<InlinedCall>,
    by_start_label: FxHashMap<Name, Vec<usize>>,
}

impl InlinedCalls {
    /// The calls that cover a PTX line of a body, innermost first.
    pub fn around(&self, body: &Body, line: u32) -> Vec<Call> {
        if self.calls.is_empty() {
            return Vec::new();
        }
        let labels = body.statements.iter().filter_map(|statement| match statement {
            Statement::Label { name, line } => Some((name, *line)),
            _ => None,
        });
        let labels: FxHashMap<_, _> = labels.collect();
        let started = labels.iter().filter(|&(_, &start)| start <= line);
        let started = started.filter_map(|(&label, _)| self.by_start_label.get(label)).flatten().copied();
        let is_open =
            |&index: &usize| labels.get(&self.calls[index].end_label).is_some_and(|&end| line < end);
        self.chain(started.filter(is_open).max())
    }

    /// The innermost call that covers each of a body's instructions.
    pub fn innermost_of_each(&self, body: &Body) -> Vec<Option<usize>> {
        let (mut open, mut passed, mut innermost) = (Vec::<usize>::new(), FxHashSet::default(), Vec::new());
        for statement in &body.statements {
            match statement {
                Statement::Instruction(_) => innermost.push(open.iter().max().copied()),
                Statement::Label { name, .. } if !self.calls.is_empty() => {
                    passed.insert(name);
                    open.extend(self.by_start_label.get(name).into_iter().flatten());
                    open.retain(|&index| !passed.contains(&self.calls[index].end_label));
                }
                _ => {}
            }
        }
        innermost
    }

    /// A call and those around it.
    pub fn chain(&self, innermost: Option<usize>) -> Vec<Call> {
        std::iter::successors(innermost, |&index| self.calls[index].parent)
            .map(|index| Call { function: self.calls[index].function.clone(), site: self.calls[index].site })
            .collect()
    }

    pub(super) fn add_unit(&mut self, reader: &UnitReader<'_, '_>) -> Option<()> {
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut depth = 0;
        let mut entries = reader.unit.entries();
        while let Some((step, die)) = entries.next_dfs().ok()? {
            depth += step;
            open.truncate(open.partition_point(|&(call_depth, _)| call_depth < depth));
            if open.len() > MAX_INLINING {
                return None;
            } else if die.tag() == gimli::DW_TAG_inlined_subroutine
                && let Some(start_label) = reader.label(die, gimli::DW_AT_low_pc)
                && let Some(end_label) = reader.label(die, gimli::DW_AT_high_pc)
            {
                let function = function_name(reader, die).unwrap_or(Name::new(UNKNOWN_FUNCTION));
                let parent = open.last().map(|&(_, index)| index);
                self.by_start_label.entry(start_label).or_default().push(self.calls.len());
                open.push((depth, self.calls.len()));
                self.calls.push(InlinedCall { function, site: call_site(die), end_label, parent });
            }
        }
        Some(())
    }
}

fn call_site(die: &Die<'_, '_>) -> Position {
    let number = |name| dwarf::number(die, name).unwrap_or(0) as u32;
    Position {
        file: number(gimli::DW_AT_call_file),
        line: number(gimli::DW_AT_call_line),
        column: number(gimli::DW_AT_call_column),
    }
}

/// The mangled name if there is one, otherwise the plain name.
fn function_name<'r, 'a>(reader: &UnitReader<'r, 'a>, die: &Die<'r, 'a>) -> Option<Name> {
    let names = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
    names.into_iter().find_map(|name| reader.text(die, name))
}
