//! Backtraces and frames.

use super::table::{Command, Takes, command};
use super::{Context, arguments};
use crate::inspect::{Inspector, Named, Style};
use crate::session::{Position, Result, StackFrame, refuse};
use crate::target::FunctionId;
use crate::value;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "backtrace",
        "[full] [N | -N]",
        backtrace,
        "Show the focused thread's calls, and then the host's calls that launched it.\n\
         With N, only the innermost N, or with -N the outermost. `full` adds the locals.",
    )
    .or(&["bt", "where"])
    .takes(Takes::Words(&["full"])),
    command("frame", "[N | function NAME]", frame, "Select a frame, and show it.").or(&["f"]),
    command("up", "[N]", |c, a| climb(c, a, 1), "Select the frame that called this one.").repeats(),
    command("down", "[N]", |c, a| climb(c, a, -1), "Select the frame that this one called.")
        .or(&["dow"])
        .repeats(),
    command("info frame", "", info_frame, "Describe the selected frame.").or(&["f"]),
    command(
        "info args",
        "",
        |c, _| variables(c, |i| i.arguments(), "arguments"),
        "Show the selected frame's arguments.",
    )
    .or(&["ar"]),
    command(
        "info locals",
        "",
        |c, _| variables(c, |i| i.locals(), "locals"),
        "Show the selected frame's local variables.",
    ),
    command("info stack", "[full] [N | -N]", backtrace, "The same as `backtrace`.").or(&["s"]),
];

impl Context<'_> {
    /// `FILE:LINE`
    pub(super) fn place(&self, position: &Position) -> String {
        format!("{}:{}", self.session.short_name(&position.file), position.line)
    }

    pub(super) fn function_name(&mut self, id: FunctionId) -> String {
        let function = self.session.target().ok().and_then(|target| target.function(id).ok());
        function.map_or("??".into(), |function| symbols::demangle(&function.symbol).qualified)
    }

    /// `f (n=3) at FILE:LINE`
    pub(super) fn heading(&mut self, frame: &StackFrame) -> String {
        let shape = frame.launch.map(|(grid, block)| format!("<<<{grid},{block}>>>")).unwrap_or_default();
        let call = format!("{}{shape} ({})", frame.function, self.arguments_of(frame));
        match (&frame.position, frame.pc()) {
            (Some(position), _) => format!("{call} at {}", self.place(position)),
            (None, Some(pc)) => format!("{:#018x} in {call}", pc.0),
            (None, None) => call,
        }
    }

    pub(super) fn numbered_heading(&mut self, number: usize, frame: &StackFrame) -> String {
        format!("#{number:<2} {}", self.heading(frame))
    }

    /// `n=3, out=0x100`
    pub(super) fn arguments_of(&mut self, frame: &StackFrame) -> String {
        let mut inspector = self.session.inspector_in(frame.device.as_ref());
        if frame.device.is_none() || !inspector.has_debug_information() {
            return String::new();
        }
        let arguments = inspector.arguments().unwrap_or_default();
        let text =
            |each: &Named| format!("{}={}", each.name, inspector.show(&each.value, None, Style::Argument));
        arguments.iter().map(text).collect::<Vec<_>>().join(", ")
    }

    /// Shows the frame's source line, or else its instruction.
    pub(super) fn say_line(&mut self, frame: &StackFrame, with_address: bool) {
        if let Some(position) = &frame.position {
            let address = frame.pc().filter(|_| with_address).map(|pc| format!("{:#018x}\t", pc.0));
            let line = self.source_line(position);
            self.say(address.unwrap_or_default() + &line);
        }
        let wants_instruction = frame.position.is_none() || self.state.settings.shows_next_instruction;
        if let Some(device) = frame.device.as_ref().filter(|_| wants_instruction) {
            self.say_instruction(&device.frame.code, device.frame.pc.index());
        }
    }

    /// A line's number, a tab and its text.
    pub(super) fn source_line(&mut self, position: &Position) -> String {
        let text = self.session.source(&position.file);
        match text.as_ref().and_then(|lines| lines.get((position.line as usize).checked_sub(1)?)) {
            Some(line) => format!("{}\t{line}", position.line),
            None => format!("{}\tin {}", position.line, self.session.short_name(&position.file)),
        }
    }

    /// Shows the selected frame and its line.
    pub(super) fn say_frame(&mut self) -> Result<()> {
        let frame = self.session.selected_frame()?;
        let heading = self.numbered_heading(self.session.selected(), &frame);
        self.say(heading);
        self.say_line(&frame, false);
        self.state.listed = None;
        Ok(())
    }

    fn say_variables(&mut self, frame: &StackFrame, list: List, noun: &str, indent: &str) -> Result<()> {
        let mut inspector = self.session.inspector_in(frame.device.as_ref());
        let has_symbols = frame.device.is_some() && inspector.has_debug_information();
        let variables = if frame.device.is_some() { list(&mut inspector)? } else { Vec::new() };
        let line =
            |each: &Named| format!("{} = {}", each.name, inspector.show(&each.value, None, Style::Listed));
        let mut lines: Vec<String> = variables.iter().map(line).collect();
        if lines.is_empty() {
            lines.push(match (has_symbols, &frame.device) {
                (true, _) => format!("No {noun}."),
                (false, Some(_)) => {
                    format!("No symbol table info available. {}", self.how_to_see_variables())
                }
                (false, None) => "No symbol table info available.".into(),
            });
        }
        lines.iter().for_each(|line| self.say(format!("{indent}{line}")));
        Ok(())
    }
}

type List = fn(&mut Inspector) -> value::Result<Vec<Named>>;

fn backtrace(context: &mut Context, text: &str) -> Result<()> {
    let (full, rest): (Vec<&str>, Vec<&str>) =
        text.split_whitespace().partition(|word| matches!(*word, "full" | "-full"));
    let frames = context.session.frames()?;
    let limit = if rest.is_empty() { i64::MAX } else { context.integer(&rest.join(" "))? };
    let count = frames.len().min(limit.unsigned_abs() as usize);
    let first = if limit < 0 { frames.len() - count } else { 0 };
    for (number, frame) in frames.iter().enumerate().skip(first).take(count) {
        let heading = context.numbered_heading(number, frame);
        context.say(heading);
        if !full.is_empty() {
            context.say_variables(frame, |inspector| inspector.locals(), "locals", "        ")?;
        }
    }
    if first + count < frames.len() {
        context.say("(More stack frames follow...)");
    }
    Ok(())
}

fn frame(context: &mut Context, text: &str) -> Result<()> {
    let text = text.strip_prefix("level ").unwrap_or(text);
    if let Some(name) = text.strip_prefix("function ").map(str::trim) {
        let frames = context.session.frames()?;
        let is_named = |frame: &StackFrame| match &frame.device {
            Some(device) => symbols::name_distance(device.frame.symbol(), name).is_some(),
            None => frame.function == name,
        };
        let Some(number) = frames.iter().position(is_named) else {
            return refuse(format!("No frame for function \"{name}\"."));
        };
        context.session.select_frame(number)?;
    } else if !text.is_empty() {
        let number = context.count(text)?;
        context.session.select_frame(number as usize)?;
    }
    context.say_frame()
}

fn climb(context: &mut Context, text: &str, sign: i64) -> Result<()> {
    let steps = if text.is_empty() { sign } else { context.integer(text)?.saturating_mul(sign) };
    let (outermost, now) = (context.session.frames()?.len().saturating_sub(1), context.session.selected());
    let number = now.saturating_add_signed(steps as isize).min(outermost);
    match steps.signum() {
        1 if number == now => refuse("Initial frame selected; you can't go up."),
        -1 if number == now => refuse("Bottom (innermost) frame selected; you can't go down."),
        _ => context.session.select_frame(number).and_then(|()| context.say_frame()),
    }
}

fn info_frame(context: &mut Context, junk: &str) -> Result<()> {
    arguments::nothing(junk)?;
    let (frames, number) = (context.session.frames()?, context.session.selected());
    let frame = context.session.selected_frame()?;
    let place = frame.position.as_ref().map(|at| format!(" ({})", context.place(at))).unwrap_or_default();
    match &frame.device {
        Some(device) => {
            let kind = match frame.launch {
                Some(_) => "a kernel",
                None if device.frame.is_inlined() => "an inlined call",
                None => "a device call",
            };
            context.say(format!("Stack level {number}, {kind}:"));
            context.say(format!(" pc = {:#x} in {}{place}", device.frame.pc.0, frame.function));
        }
        None => context.say(format!("Stack level {number}, a host call:\n in {}{place}", frame.function)),
    }
    if let Some(caller) = frames.get(number + 1) {
        let verb = if frame.launch.is_some() { "launched" } else { "called" };
        context.say(format!(" {verb} by frame {}, {}", number + 1, caller.function));
    }
    if let Some(callee) = number.checked_sub(1) {
        context.say(format!(" caller of frame {callee}, {}", frames[callee].function));
    }
    let arguments = context.arguments_of(&frame);
    if !arguments.is_empty() {
        context.say(format!(" args: {arguments}"));
    }
    Ok(())
}

fn variables(context: &mut Context, list: List, noun: &str) -> Result<()> {
    let frame = context.session.selected_frame().or_else(|_| refuse("No frame selected."))?;
    context.say_variables(&frame, list, noun, "")
}
