//! The arguments and locals that one frame can see.

use std::ops::Range;
use std::sync::Arc;

use machine::SourceFrame;

use super::amd::lds::SharedLayout;
use super::assignments::{Assignments, Declaration, declared_bools};
use super::entry::Entry;
use super::flow::Flow;
use super::location::{Location, Site, is_untouched, locate, locate_undescribed, static_symbol};
use super::names::{Path, is_static_of};
use super::{Program, amd};
use crate::target::Pc;
use crate::value::types::Type;

/// How deeply blocks may nest. Only damaged information goes further.
const MAX_BLOCKS: usize = 256;
/// How far back the instruction is sought from which another has its frames.
const MAX_BORROWED: usize = 256;

pub struct Scope {
    pub program: Arc<Program>,
    pub flow: Arc<Flow>,
    pub pc: Pc,
    /// That of the frame's function in the source.
    pub symbol: String,
    pub position: SourceFrame,
    /// How many frames lie outside this one, within the real call.
    pub level: usize,
    /// The lines of the position's file, if that can be read.
    pub source: Arc<[String]>,
    /// That of the kernel that is running, in machine code.
    pub shared: Option<Arc<SharedLayout>>,
    /// From the function, or its inlined call, inwards. None without debug information.
    blocks: Vec<Entry>,
}

impl Scope {
    pub fn new(program: Arc<Program>, flow: Arc<Flow>, pc: Pc, inlined: u32) -> Scope {
        let function = &flow.function;
        let frames = function.instructions.get(pc.index()).map_or(&[][..], |instruction| &instruction.frames);
        let frames = frames.get(inlined as usize..).unwrap_or(&[]);
        let calls = frames.split_last().map_or(&[][..], |(_, calls)| calls);
        let blocks_at = |at: u32| {
            let outermost = program.function(function.id)?;
            let own = calls.iter().try_rfold(outermost, |caller, call| inlined_call(&caller, call, at))?;
            Some(std::iter::successors(Some(own), |block| inner_block(block, at)).take(MAX_BLOCKS).collect())
        };
        let blocks = match program.linked() {
            // An instruction without a line of its own has the frames of one before it, and lies outside their ranges.
            Some(_) => {
                let earlier = function.instructions.iter().take(pc.index() + 1).rev().take(MAX_BORROWED);
                earlier.map(|instruction| instruction.isa_line).find_map(blocks_at)
            }
            None => blocks_at(pc.index() as u32),
        };
        let blocks = blocks.unwrap_or_default();
        let symbol = frames.first().map_or(&function.symbol, |frame| &frame.function).clone();
        let (position, level) = (frames.first().cloned().unwrap_or_default(), calls.len());
        Scope { program, flow, pc, symbol, position, level, source: Arc::default(), shared: None, blocks }
    }

    /// That of its instruction, in machine code.
    pub fn address(&self) -> u64 {
        self.flow
            .function
            .instructions
            .get(self.pc.index())
            .map_or(0, |instruction| instruction.isa_line.into())
    }

    pub fn function(&self) -> Option<&Entry> {
        self.blocks.first()
    }

    pub fn arguments(&self) -> Vec<Entry> {
        self.function().map(|function| declared(function, gimli::DW_TAG_formal_parameter)).unwrap_or_default()
    }

    /// From the innermost block outwards, and in each as the source declares them.
    pub fn locals(&self) -> Vec<Entry> {
        let mut blocks: Vec<Vec<Entry>> =
            self.blocks.iter().map(|block| declared(block, gimli::DW_TAG_variable)).collect();
        // A function's statics may be described apart from it. They join its outermost variables.
        let own: Vec<_> = self.function().into_iter().flat_map(Entry::descendants).collect();
        let is_placed = |symbol: &str| own.iter().filter_map(static_symbol).any(|placed| placed == symbol);
        let outermost =
            blocks.iter().position(|block| !block.is_empty()).filter(|&index| index < 2).unwrap_or(0);
        if let Some((block, function)) = blocks.get_mut(outermost).zip(self.function()) {
            let statics = function.tree.variables().statics.iter();
            let statics =
                statics.filter(|(symbol, _)| is_static_of(symbol, &self.symbol) && !is_placed(symbol));
            block.extend(statics.map(|&(_, index)| function.tree.entry(index)));
        }
        blocks.iter_mut().for_each(|block| block.sort_by_cached_key(Entry::line));
        blocks.into_iter().rev().flatten().collect()
    }

    /// The argument or local that a name means here. One that is declared on a later line hides no other.
    pub fn variable(&self, name: &str) -> Option<Entry> {
        let mut all = self.locals();
        all.extend(self.arguments());
        all.retain(|entry| local_name(entry).as_deref() == Some(name));
        let innermost = all.iter().find(|entry| entry.line() <= self.position.line.into()).or(all.first())?;
        let siblings = all.iter().filter(|entry| {
            entry.parent() == innermost.parent() && entry.line() <= self.position.line.into()
        });
        Some(siblings.max_by_key(|entry| entry.line()).unwrap_or(innermost).clone())
    }

    /// The parameter with this tag and name, of the function's template or its class's.
    pub fn template_parameter(&self, tag: gimli::DwTag, name: &str) -> Option<Entry> {
        let owners =
            self.function()?.descriptions().flat_map(|entry| [entry.parent(), Some(entry)]).flatten();
        owners.filter(|owner| owner.parent().is_some()).find_map(|owner| {
            owner.children().find(|child| child.tag() == tag && child.name().as_deref() == Some(name))
        })
    }

    pub fn encloses(&self, entry: &Entry) -> bool {
        entry.parent().is_some_and(|parent| {
            self.blocks.iter().flat_map(Entry::descriptions).any(|block| block == parent)
        })
    }

    /// The hidden parameter that points to the function's result, if a local is built there. nvcc still gives such a
    /// local a place in the frame, which stays empty.
    fn result_parameter(&self, local: &Entry, ty: &Type) -> Option<Entry> {
        ty.record().filter(|_| local.tag() == gimli::DW_TAG_variable)?;
        let is_result = |parameter: &Entry| {
            parameter.name().is_none() && parameter.ty().pointee().is_some_and(|result| result.is_like(ty))
        };
        self.arguments()
            .into_iter()
            .find(is_result)
            .filter(|_| is_untouched(local, ty.size(), &self.flow.function))
    }

    pub fn locate(&self, entry: &Entry, ty: &Type) -> Location {
        if entry.tree.is_linked() {
            return amd::locate(entry, ty, self);
        } else if let Some(pointer) = self.result_parameter(entry, ty) {
            return self.locate(&pointer, &pointer.ty()).pointed_to(ty.size());
        }
        let is_block = |parent: &Entry| parent.tag() != gimli::DW_TAG_subprogram;
        let scope =
            entry.parent().filter(is_block).and_then(|block| block.instructions()).unwrap_or(0..u32::MAX);
        self.at_site(&local_name(entry).unwrap_or_default(), entry.line(), scope, |site| {
            locate(entry, ty, Some(site))
        })
    }

    /// The `bool`s that the source has declared on the way here and that nvcc does not describe, innermost first.
    pub fn undescribed(&self) -> Vec<(String, Location)> {
        let function = self.function().filter(|function| !function.tree.is_linked());
        let Some(first) = function.map(|function| function.line() as usize) else { return Vec::new() };
        let lines = self.source.get(first.saturating_sub(1)..self.position.line.saturating_sub(1) as usize);
        let declared = declared_bools(lines.unwrap_or(&[]));
        let described: Vec<_> = self.function().into_iter().flat_map(Entry::descendants).collect();
        let undescribed = declared.into_iter().rev().filter_map(|(index, name)| {
            let line = (first.max(1) + index) as u64;
            let is_described = |entry: &Entry| entry.line() >= line && entry.name().as_deref() == Some(name);
            let scope = self
                .function()
                .filter(|_| self.level > 0)
                .and_then(Entry::instructions)
                .unwrap_or(0..u32::MAX);
            let locate = || (name.to_owned(), self.at_site(name, line - 1, scope, locate_undescribed));
            (!described.iter().any(is_described)).then(locate)
        });
        undescribed.collect()
    }

    fn at_site(
        &self,
        name: &str,
        line: u64,
        scope: Range<u32>,
        locate: impl Fn(&Site<'_>) -> Location,
    ) -> Location {
        let variable =
            Declaration { name, file: &self.position.file, line, scope: scope.clone(), level: self.level };
        let assignments = || Assignments::find(&self.flow, &variable, &self.source);
        locate(&Site {
            flow: &self.flow,
            instruction: self.pc.index() as u32,
            scope,
            assignments: &assignments,
        })
    }
}

/// Without the scopes that nvcc sometimes mangles into it.
pub fn local_name(entry: &Entry) -> Option<String> {
    entry
        .name()
        .map(|name| if name.starts_with("_Z") { Path::of_symbol(&name).last().to_owned() } else { name })
}

/// A block's arguments or variables. clang leaves those that have no place out of an inlined copy, so they are taken
/// from its original.
fn declared(block: &Entry, tag: gimli::DwTag) -> Vec<Entry> {
    let of = |block: &Entry| Vec::from_iter(block.children().filter(|child| child.tag() == tag));
    let mut own = of(block);
    let original = block.link(gimli::DW_AT_abstract_origin).filter(|_| block.tree.is_linked());
    let mut all = Vec::new();
    for declaration in original.iter().flat_map(of).filter(|it| !it.has(gimli::DW_AT_location)) {
        let copy =
            own.iter().position(|it| it.link(gimli::DW_AT_abstract_origin).as_ref() == Some(&declaration));
        all.push(copy.map_or(declaration, |index| own.remove(index)));
    }
    all.extend(own);
    all
}

/// `at` is an instruction's index, or its address in machine code. Ranges of indices have no holes, so those of
/// siblings can overlap. The one that starts last is the closer fit.
fn covering(candidates: impl Iterator<Item = Entry>, at: u32) -> Option<Entry> {
    let start = |entry: Entry| match entry.tree.is_linked() {
        true => entry.covers(at.into()).then_some((0, entry)),
        false => Some((entry.instructions().filter(|range| range.contains(&at))?.start, entry)),
    };
    candidates.filter_map(start).max_by_key(|(start, _)| *start).map(|(_, entry)| entry)
}

fn inner_block(block: &Entry, at: u32) -> Option<Entry> {
    covering(block.children().filter(|child| child.tag() == gimli::DW_TAG_lexical_block), at)
}

fn inlined_call(caller: &Entry, call: &SourceFrame, at: u32) -> Option<Entry> {
    let is_call = |entry: &Entry| {
        entry.tag() == gimli::DW_TAG_inlined_subroutine
            && entry.ancestors().find(|scope| scope.tag() != gimli::DW_TAG_lexical_block).as_ref()
                == Some(caller)
            && entry.symbol().as_ref() == Some(&call.function)
    };
    // A call without a line is not among the frames, so the next may lie deeper.
    let is_deeper_call = |entry: &Entry| {
        entry.tag() == gimli::DW_TAG_inlined_subroutine
            && entry.covers(at.into())
            && entry.symbol().as_ref() == Some(&call.function)
    };
    match caller.tree.is_linked() {
        true => caller.descendants().find(is_deeper_call),
        false => covering(caller.descendants().filter(is_call), at),
    }
}
