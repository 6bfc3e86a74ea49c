//! Disassembling and patching.

use std::ops::Range;

use super::listing::not_loaded;
use super::scripts::read_file;
use super::table::{Command, Takes, command};
use super::{Context, arguments, assembler};
use crate::session::{Location, Position, Result, refuse};
use crate::target::{Function, Pc, Reason};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "disassemble",
        "[FUNCTION | ADDRESS | START,END | START,+BYTES]",
        disassemble,
        "Show instructions among their source lines.\n\
         => marks the selected frame's instruction, and a comment the one that faulted.",
    )
    .or(&["disas", "disass"])
    .takes(Takes::Location),
    command(
        "patch",
        "[*ADDRESS] INSTRUCTION...",
        patch,
        "Replace an instruction, by default the selected frame's, with any number of others.\n\
         It holds at once, for every thread and for later launches. `patch ;` removes the \
         instruction.\n\
         AMD's instructions must fit into the old one's bytes, and are assembled by llvm-mc.",
    ),
    command(
        "patch kernel",
        "[NAME] FILE",
        patch_kernel,
        "Replace a kernel, by default the focused one, with its version in a PTX file or an AMD code object.\n\
         Later launches use it, and so does the focused one after `rerun`.",
    )
    .takes(Takes::File),
];

impl Context<'_> {
    /// Shows an instruction, with its marks.
    pub(super) fn say_instruction(&mut self, function: &Function, index: usize) {
        let Some(instruction) = function.instructions.get(index) else { return };
        let pc = Pc::new(function.id, index as u32);
        let is_current = self.session.selected_frame().is_ok_and(|frame| frame.pc() == Some(pc));
        let mark = if is_current { "=>" } else { "  " };
        let comment = if self.faulting_pc() == Some(pc) { "\t// faults" } else { "" };
        let offset = index as u64 * Pc::STRIDE;
        self.say(format!("{mark} {:#018x} <+{offset}>:\t{}{comment}", pc.0, instruction.text));
    }

    fn faulting_pc(&mut self) -> Option<Pc> {
        let stop = self.session.stop().filter(|stop| matches!(stop.reason, Reason::Fault(_)))?;
        let thread = stop.thread?;
        self.session.device_frames(thread).ok()?.first()?.pc()
    }

    /// An instruction of each function that a name, a line or an address stands for.
    fn code_named(&mut self, text: &str) -> Result<Vec<Pc>> {
        if text.is_empty() {
            let frame = self.session.selected_frame().or_else(|_| refuse("No frame selected."))?;
            return Ok(vec![frame.on_device()?.frame.pc]);
        }
        let location =
            self.session.location(text).ok().filter(|at| !matches!(at, Location::Line { file: None, .. }));
        let places = location.as_ref().map(|location| self.session.places(location)).transpose()?;
        let mut pcs: Vec<Pc> = places.iter().flatten().map(|place| place.pc).collect();
        pcs.dedup_by_key(|pc| pc.function());
        match location {
            _ if !pcs.is_empty() => Ok(pcs),
            Some(location @ Location::Line { .. }) => refuse(not_loaded(&location)),
            _ => Ok(vec![self.session.code_address(text)?]),
        }
    }

    fn say_instructions(&mut self, function: &Function, indices: Range<usize>) {
        let mut shown: Option<Position> = None;
        for (index, instruction) in
            function.instructions.iter().enumerate().take(indices.end).skip(indices.start)
        {
            let mut positions = instruction.frames.iter().filter_map(Position::of);
            let position = positions.clone().find(|at| !report::is_toolkit(&at.file)).or(positions.next());
            if let Some(position) = position.filter(|position| shown.as_ref() != Some(position)) {
                if shown.is_some() {
                    self.say("");
                }
                if shown.as_ref().is_none_or(|shown| shown.file != position.file) {
                    self.say(format!("{}:", self.session.short_name(&position.file)));
                }
                let line = self.source_line(&position);
                self.say(line);
                shown = Some(position);
            }
            instruction.labels.iter().for_each(|label| self.say(format!("{label}:")));
            self.say_instruction(function, index);
        }
        self.say("End of assembler dump.");
    }
}

fn disassemble(context: &mut Context, text: &str) -> Result<()> {
    // Source is always shown, and raw bytes never are, so gdb's /s, /m and /r change nothing.
    let text = if text.starts_with('/') { arguments::word(text).1 } else { text };
    if let [start, end] = arguments::comma_separated(text)[..]
        && !start.contains('<')
    {
        let start = context.session.code_address(start)?;
        let end = match end.strip_prefix('+') {
            Some(length) => start.0.saturating_add(context.count(length)?),
            None => context.session.address_of(end)?,
        };
        let function = context.session.target()?.function(start.function())?;
        let count = end.saturating_sub(start.0).div_ceil(Pc::STRIDE) as usize;
        context.say(format!("Dump of assembler code from {:#x} to {end:#x}:", start.0));
        context.say_instructions(&function, start.index()..start.index() + count);
        return Ok(());
    }
    for pc in context.code_named(text)? {
        let function = context.session.target()?.function(pc.function())?;
        context.say(format!(
            "Dump of assembler code for function {}:",
            symbols::demangle(&function.symbol).full
        ));
        context.say_instructions(&function, 0..function.instructions.len());
    }
    Ok(())
}

fn patch(context: &mut Context, text: &str) -> Result<()> {
    let (pc, text) = match text.strip_prefix('*').map(arguments::word) {
        Some((address, text)) => (context.session.code_address(address)?, text),
        None => (context.code_named("")?[0], text),
    };
    let text = arguments::required(text, "the new instruction")?;
    let function = context.session.target()?.function(pc.function())?;
    let Some(old) = function.instructions.get(pc.index()) else {
        return refuse(not_loaded(&Location::Address(pc)));
    };
    let new = match text {
        ";" => String::new(),
        _ if text.ends_with([';', '}']) => text.to_owned(),
        _ => format!("{text};"),
    };
    let device = context.session.target()?.device()?;
    let code = if device.platform().is_cuda() {
        new.clone()
    } else {
        assembler::assemble(&new, &device.architecture)?
    };
    context.session.patch_instruction(pc, &code)?;
    let (name, offset) = (symbols::demangle(&function.symbol).qualified, pc.index() as u64 * Pc::STRIDE);
    context.say(format!("Patched <{name}+{offset}>:\n-\t{}\n+\t{new}", old.text));
    Ok(())
}

fn patch_kernel(context: &mut Context, text: &str) -> Result<()> {
    let quoted = text.chars().last().filter(|last| ['"', '\''].contains(last));
    let file_start = match quoted {
        Some(quote) => text[..text.len() - 1].rfind(quote).unwrap_or(0),
        None => text.trim_end_matches(|c: char| !c.is_whitespace()).len(),
    };
    let (name, path) = (crate::session::unquoted(&text[..file_start]), arguments::path(&text[file_start..])?);
    let module = read_file(&path, report::input::LARGEST_FILE)?;
    let name = match context.session.patch_kernel(Some(name).filter(|name| !name.is_empty()), module) {
        Ok(name) => name,
        Err(error) => return refuse(format!("{} was not loaded. {error}", path.display())),
    };
    context.say(format!("Later launches of {name} use the code in {}.", path.display()));
    Ok(())
}
