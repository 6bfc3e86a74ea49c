//! Starting, moving and ending the program.

use super::table::{Command, Takes, command};
use super::{Context, arguments, printf};
use crate::session::{Cause, Event, Result, Session, Step, refuse};
use crate::target::Direction::{self, Reverse};

pub(super) const COMMANDS: &[Command] = &[
    command("run", "[ARGUMENTS]", |c, a| begin(c, a, Session::run), "Start the program from its beginning.")
        .or(&["r"]),
    command(
        "start",
        "[ARGUMENTS]",
        |c, a| begin(c, a, Session::start),
        "Start the program, and stop in its first kernel.",
    ),
    command("kill", "", kill, "End the program.").or(&["k"]),
    command(
        "continue",
        "[N]",
        |c, a| resume(c, a, None),
        "Run until something stops the program.\nWith N, pass this breakpoint N - 1 times.",
    )
    .or(&["c", "cont", "fg"])
    .repeats(),
    command(
        "step",
        "[N]",
        |c, a| step(c, a, &Step::Into, None),
        "Run the focused thread to its next line, entering calls.\n\
         Its warp moves with it. Other warps move only if it must wait for them, as at a barrier.",
    )
    .or(&["s"])
    .repeats(),
    command(
        "next",
        "[N]",
        |c, a| step(c, a, &Step::Over, None),
        "Run the focused thread to its next line, passing over calls.",
    )
    .or(&["n"])
    .repeats(),
    command(
        "stepi",
        "[N]",
        |c, a| step(c, a, &Step::Instruction, None),
        "Run one instruction of the focused thread.",
    )
    .or(&["si"])
    .repeats(),
    command(
        "nexti",
        "[N]",
        |c, a| step(c, a, &Step::OverInstruction, None),
        "Run one instruction, or a whole call.",
    )
    .or(&["ni"])
    .repeats(),
    command(
        "finish",
        "",
        |c, a| finish(c, a, None),
        "Run until the selected frame returns, and print its value.",
    )
    .or(&["fin"])
    .repeats(),
    command(
        "until",
        "[LOCATION]",
        until,
        "Run to a later line, or to a location in this frame.\n\
         It leaves loops, and stops too when the frame returns.",
    )
    .or(&["u"])
    .takes(Takes::Location)
    .repeats(),
    command("advance", "LOCATION", advance, "Run the focused thread to a location, or out of the frame.")
        .takes(Takes::Location)
        .repeats(),
    command(
        "reverse-continue",
        "[N]",
        |c, a| resume(c, a, Some(Reverse)),
        "Run backwards to a breakpoint, a watchpoint or the start of the launch.\n\
         After `watch -l`, it finds the last write of a value.",
    )
    .or(&["rc"])
    .repeats(),
    command(
        "reverse-step",
        "[N]",
        |c, a| step(c, a, &Step::Into, Some(Reverse)),
        "Go back to the focused thread's previous line, entering calls.",
    )
    .or(&["rs"])
    .repeats(),
    command(
        "reverse-next",
        "[N]",
        |c, a| step(c, a, &Step::Over, Some(Reverse)),
        "Go back to the previous line, passing over calls.",
    )
    .or(&["rn"])
    .repeats(),
    command(
        "reverse-stepi",
        "[N]",
        |c, a| step(c, a, &Step::Instruction, Some(Reverse)),
        "Go back one instruction.",
    )
    .or(&["rsi"])
    .repeats(),
    command(
        "reverse-nexti",
        "[N]",
        |c, a| step(c, a, &Step::OverInstruction, Some(Reverse)),
        "Go back one instruction, or a whole call.",
    )
    .or(&["rni"])
    .repeats(),
    command(
        "reverse-finish",
        "",
        |c, a| finish(c, a, Some(Reverse)),
        "Go back to the call of the selected frame.",
    )
    .repeats(),
    command("record", "", record, "Do nothing: a launch can always be run backwards.").or(&["rec"]),
    command("rerun", "", rerun, "Undo the focused launch, and run it again with the newest code."),
    command(
        "generate-core-file",
        "[FILE]",
        generate_core,
        "Save the stopped GPU in a file that `warpglass debug FILE` opens.",
    )
    .or(&["gcore"])
    .takes(Takes::File),
    command("core-file", "FILE", open_core, "End the program, and look at a core file.")
        .or(&["core"])
        .takes(Takes::File),
];

fn begin(context: &mut Context, arguments: &str, start: fn(&mut Session) -> Result<Event>) -> Result<()> {
    let question = "The program being debugged has been started already.\nStart it from the beginning? ";
    if context.session.is_running() && !context.confirm(question) {
        return refuse("Program not restarted.");
    }
    if !arguments.is_empty() {
        context.session.options.arguments = Some(arguments.to_owned());
    }
    let event = start(context.session)?;
    context.moved(event, false).map(drop)
}

fn kill(context: &mut Context, junk: &str) -> Result<()> {
    arguments::nothing(junk)?;
    if !context.session.is_running() {
        return Err(crate::session::Error::NotRunning);
    }
    if !context.confirm("Kill the program being debugged? ") {
        return refuse("Not confirmed.");
    }
    let inferior = context.inferior();
    context.session.kill();
    context.say(format!("[{inferior} killed]"));
    Ok(())
}

impl Context<'_> {
    /// Plain commands go the way that `set exec-direction` says.
    fn direction(&self, given: Option<Direction>) -> Direction {
        given.unwrap_or(self.state.settings.direction)
    }

    /// Goes on past any `dprintf`, and describes the stop that ends the motion.
    pub(super) fn moved(&mut self, mut event: Event, names_frame: bool) -> Result<Event> {
        while let Cause::Breakpoints(hits) = &mut event.cause {
            let mut formats = hits.iter().filter_map(|hit| hit.prints.as_deref());
            // One that fails stops the program, as a breakpoint would.
            if let Err(error) = formats.try_for_each(|format| printf::printf(self, format)) {
                self.say(error);
                break;
            }
            hits.retain(|hit| hit.prints.is_none());
            if !hits.is_empty() {
                break;
            }
            event.notices.iter().for_each(|notice| self.say(notice));
            event = self.session.go_on()?;
        }
        event.has_new_frame |= names_frame;
        self.report(&event);
        self.console.stopped(&event);
        Ok(event)
    }

    fn take_step(&mut self, step: &Step, direction: Direction) -> Result<Event> {
        let event = self.session.step(step, direction)?;
        // gdb names the frame at the end of these even if it is the same.
        self.moved(event, matches!(step, Step::Out | Step::Until(_) | Step::Advance(_)))
    }
}

fn resume(context: &mut Context, count: &str, direction: Option<Direction>) -> Result<()> {
    let passes = context.count(count)?.saturating_sub(1);
    if !context.session.is_running() {
        return context.session.resume(context.direction(direction)).map(drop);
    }
    if !count.is_empty() {
        let numbers = context.state.stopped_at.clone();
        if numbers.is_empty() {
            context.say("Not stopped at any breakpoint; argument ignored.");
        }
        for number in numbers {
            context.ignore(number, passes)?;
        }
    }
    if context.state.nesting == 0 {
        context.say("Continuing.");
    }
    let event = context.session.resume(context.direction(direction))?;
    context.moved(event, false).map(drop)
}

fn step(context: &mut Context, count: &str, step: &Step, direction: Option<Direction>) -> Result<()> {
    for _ in 0..context.count(count)? {
        if !matches!(context.take_step(step, context.direction(direction))?.cause, Cause::Arrived) {
            break;
        }
    }
    Ok(())
}

fn finish(context: &mut Context, junk: &str, direction: Option<Direction>) -> Result<()> {
    arguments::nothing(junk)?;
    context.session.focus()?;
    let (frame, direction) = (context.session.selected_frame()?, context.direction(direction));
    if frame.device.is_some() && frame.launch.is_none() && context.session.is_running() {
        let heading = context.numbered_heading(context.session.selected(), &frame);
        let words = if direction == Reverse { "Run back to call of" } else { "Run till exit from" };
        context.say(format!("{words} {heading}"));
    }
    context.take_step(&Step::Out, direction).map(drop)
}

fn until(context: &mut Context, location: &str) -> Result<()> {
    context.session.focus()?;
    let step =
        if location.is_empty() { Step::Onward } else { Step::Until(context.session.location(location)?) };
    context.take_step(&step, context.direction(None)).map(drop)
}

fn advance(context: &mut Context, location: &str) -> Result<()> {
    context.session.focus()?;
    let location = context.session.location(arguments::required(location, "a location")?)?;
    context.take_step(&Step::Advance(location), context.direction(None)).map(drop)
}

fn record(context: &mut Context, _: &str) -> Result<()> {
    context.say("There is no need to record: a launch can always be run backwards.");
    Ok(())
}

fn rerun(context: &mut Context, junk: &str) -> Result<()> {
    arguments::nothing(junk)?;
    let launch = context.session.rewind_launch()?;
    context.say(format!("Running kernel {} again from its start.", launch.0));
    context.say_notices();
    let event = context.session.resume(Direction::Forward)?;
    context.moved(event, false).map(drop)
}

fn generate_core(context: &mut Context, file: &str) -> Result<()> {
    let path = match context.session.process_id() {
        _ if !file.is_empty() => arguments::path(file)?,
        Some(process) => format!("core.{process}.wgcore").into(),
        None => "core.wgcore".into(),
    };
    context.session.write_core(&path)?;
    context.say(format!("Saved corefile {}", path.display()));
    Ok(())
}

fn open_core(context: &mut Context, file: &str) -> Result<()> {
    let path = arguments::path(file)?;
    if context.session.is_running() && !context.confirm("A program is being debugged already. Kill it? ") {
        return refuse("Program not killed.");
    }
    let event = context.session.open_core(&path)?;
    context.moved(event, false).map(drop)
}
