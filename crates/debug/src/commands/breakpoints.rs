//! Setting, changing and listing breakpoints and watchpoints.

use super::stops::watchpoint_title;
use super::table::{Command, Takes, command};
use super::{Context, arguments, printf};
use crate::session::{Breakpoint, Location, Place, Result, Trigger, Wave, refuse};
use crate::target::WatchKind;
use crate::value::Value;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "break",
        "[LOCATION] [thread N] [if CONDITION]",
        |c, a| set(c, a, "Breakpoint", |_| {}),
        "Stop at a line, a function, a kernel or an instruction.\n\
         LOCATION is FILE:LINE, LINE, FUNCTION or *ADDRESS. It is pending until a kernel of its \
         module is launched.\n\
         CONDITION is tested for every thread, and may use variables, threadIdx and blockIdx.\n\
         For HIP, `thread N` stops only that wave.",
    )
    .or(&["b", "br", "bre", "brea", "hbreak"])
    .takes(Takes::Location),
    command(
        "tbreak",
        "[LOCATION] [thread N] [if CONDITION]",
        |c, a| set(c, a, "Temporary breakpoint", |new| new.is_temporary = true),
        "Set a breakpoint that its first stop deletes.",
    )
    .or(&["tb"])
    .takes(Takes::Location),
    command(
        "dprintf",
        "LOCATION,\"FORMAT\", EXPRESSION...",
        dprintf,
        "Print values each time that a warp comes to a location, and do not stop.\n\
         They are those of its first lane that meets the condition, which `condition` gives.",
    )
    .takes(Takes::Location),
    command(
        "watch",
        "[-l] EXPRESSION [if CONDITION]",
        |c, a| watch(c, a, WatchKind::Write),
        "Stop when a value changes, and name the thread that changed it.\n\
         Global and shared memory is watched by its address, as with -l. Anything else follows \
         the focused thread.",
    )
    .or(&["wa"])
    .takes(Takes::Expression),
    command(
        "rwatch",
        "[-l] EXPRESSION [if CONDITION]",
        |c, a| watch(c, a, WatchKind::Read),
        "Stop when memory is read.",
    )
    .takes(Takes::Expression),
    command(
        "awatch",
        "[-l] EXPRESSION [if CONDITION]",
        |c, a| watch(c, a, WatchKind::Access),
        "Stop when memory is read or written.",
    )
    .takes(Takes::Expression),
    command(
        "condition",
        "N [CONDITION]",
        condition,
        "Give a breakpoint a condition, or take its condition away.",
    )
    .or(&["cond"])
    .takes(Takes::Expression),
    command(
        "ignore",
        "N COUNT",
        ignore,
        "Pass a breakpoint COUNT times. Each warp that comes by counts once.",
    ),
    command(
        "commands",
        "[N...]",
        commands,
        "Give breakpoints the lines that follow, up to `end`, to run at each stop.\n\
         A first line `silent` leaves out the description of the stop.",
    ),
    command("delete", "[N...]", delete, "Delete some breakpoints, or all.").or(&["d", "del"]),
    command("delete breakpoints", "[N...]", delete, "The same as `delete`."),
    command("clear", "[LOCATION]", clear, "Delete the breakpoints at a location, or on the current line.")
        .takes(Takes::Location),
    command(
        "disable",
        "[N...]",
        |c, a| change(c, a, |each| each.is_enabled = false),
        "Turn off some breakpoints, or all.",
    )
    .or(&["dis", "disa"]),
    command(
        "enable",
        "[N...]",
        |c, a| change(c, a, |each| each.is_enabled = true),
        "Turn on some breakpoints, or all.",
    )
    .or(&["en"]),
    command(
        "enable delete",
        "N...",
        |c, a| change(c, a, |each| (each.is_enabled, each.is_temporary) = (true, true)),
        "Turn on breakpoints, and make them temporary.",
    ),
    command("info breakpoints", "[N...]", |c, a| list(c, a, false), "List the breakpoints and watchpoints.")
        .or(&["b", "br"]),
    command("info watchpoints", "[N...]", |c, a| list(c, a, true), "List the watchpoints."),
];

impl Context<'_> {
    fn breakpoint_numbers(&mut self, text: &str) -> Result<Vec<u32>> {
        let existing: Vec<u32> = self.session.breakpoints().iter().map(|each| each.number).collect();
        self.numbers(text, &existing)
    }

    fn note_newest(&mut self, number: u32) {
        self.session.history().set("bpnum", Value::from_integer(number.into()));
    }

    pub(super) fn ignore(&mut self, number: u32, count: u64) -> Result<()> {
        self.session.breakpoint_mut(number)?.ignore_count = count;
        self.say(match count {
            0 => format!("Will stop next time breakpoint {number} is reached."),
            1 => format!("Will ignore next crossing of breakpoint {number}."),
            _ => format!("Will ignore next {count} crossings of breakpoint {number}."),
        });
        Ok(())
    }

    /// `in f(int) at FILE:LINE`
    fn whereabouts(&self, place: &Place) -> String {
        let at = place.position.as_ref().map(|position| format!(" at {}", self.place(position)));
        format!("in {}{}", place.function, at.unwrap_or_default())
    }
}

fn set(context: &mut Context, text: &str, kind: &str, adjust: impl FnOnce(&mut Breakpoint)) -> Result<()> {
    let (text, condition) = arguments::condition(text)?;
    let (text, wave) = only_wave(context, text)?;
    let location = context.session.location(text)?;
    let shown = if text.is_empty() { location.to_string() } else { text.to_owned() };
    let breakpoint = context.session.add_breakpoint(location, condition)?;
    breakpoint.wave = wave;
    adjust(breakpoint);
    let (number, places) = (breakpoint.number, breakpoint.places().to_vec());
    let rest = match &places[..] {
        [] => format!("({shown}) pending."),
        [Place { pc, position: Some(at), .. }] => {
            format!("at {:#x}: file {}, line {}.", pc.0, context.session.short_name(&at.file), at.line)
        }
        [only] => format!("at {:#x}", only.pc.0),
        [first, ..] => format!("at {:#x}: {shown}. ({} locations)", first.pc.0, places.len()),
    };
    context.say(format!("{kind} {number} {rest}"));
    context.note_newest(number);
    Ok(())
}

/// Splits `LOCATION thread N`.
fn only_wave<'t>(context: &mut Context, text: &'t str) -> Result<(&'t str, Option<Wave>)> {
    let last_word = |text: &'t str| {
        text.rsplit_once(char::is_whitespace).map_or(("", text), |(rest, word)| (rest.trim_end(), word))
    };
    let (rest, number) = last_word(text);
    match last_word(rest) {
        (location, "thread") => {
            context.require_hip("break LOCATION if CONDITION")?;
            let number = context.number(number)?;
            Ok((location, Some(context.session.wave_numbered(number)?)))
        }
        (_, "lane") => refuse(format!("To stop in one lane, give the condition `if $_lane == {number}`.")),
        _ => Ok((text, None)),
    }
}

fn dprintf(context: &mut Context, text: &str) -> Result<()> {
    let split =
        text.find('"').and_then(|quote| Some((text[..quote].trim_end().strip_suffix(',')?, &text[quote..])));
    let Some((location, format)) = split else { return refuse("Format string required") };
    printf::parse(format)?;
    set(context, location, "Dprintf", |new| new.prints = Some(format.to_owned()))
}

fn watch(context: &mut Context, text: &str, kind: WatchKind) -> Result<()> {
    let (first, rest) = arguments::word(text);
    let by_location = matches!(first, "-l" | "-loc" | "-location");
    let (expression, condition) = arguments::condition(if by_location { rest } else { text })?;
    let expression = arguments::required(expression, "expression to compute")?;
    let watchpoint = context.session.add_watchpoint(kind, expression, by_location, condition)?;
    let (number, flag) = (watchpoint.number, if by_location { "-location " } else { "" });
    context.say(format!("{} {number}: {flag}{expression}", watchpoint_title(kind)));
    context.note_newest(number);
    Ok(())
}

fn condition(context: &mut Context, text: &str) -> Result<()> {
    let (number, condition) = arguments::word(arguments::required(text, "breakpoint number")?);
    let number = context.number(number)?;
    context.session.set_condition(number, Some(condition).filter(|text| !text.is_empty()))?;
    if condition.is_empty() {
        context.say(format!("Breakpoint {number} now unconditional."));
    }
    Ok(())
}

fn ignore(context: &mut Context, text: &str) -> Result<()> {
    let (number, count) = arguments::word(arguments::required(text, "a breakpoint number")?);
    let (number, count) =
        (context.number(number)?, context.count(arguments::required(count, "an ignore count")?)?);
    context.ignore(number, count)
}

fn commands(context: &mut Context, text: &str) -> Result<()> {
    let mut numbers = context.breakpoint_numbers(text)?;
    if text.is_empty() {
        numbers = numbers.pop().into_iter().collect();
    }
    if numbers.is_empty() {
        return refuse("No breakpoints specified.");
    }
    numbers.iter().try_for_each(|&number| context.session.breakpoint_mut(number).map(drop))?;
    if context.state.nesting == 0 {
        let list: Vec<String> = numbers.iter().map(u32::to_string).collect();
        context.say(format!("Type commands for breakpoint(s) {}, one per line.", list.join(" ")));
        context.say("End with a line saying just \"end\".");
    }
    context.state.recording = Some((numbers, Vec::new()));
    Ok(())
}

fn delete(context: &mut Context, text: &str) -> Result<()> {
    let numbers = context.breakpoint_numbers(text)?;
    if text.is_empty() && !numbers.is_empty() && !context.confirm("Delete all breakpoints? ") {
        return Ok(());
    }
    numbers.into_iter().map(|number| context.session.delete_breakpoint(number)).fold(Ok(()), Result::and)
}

fn clear(context: &mut Context, text: &str) -> Result<()> {
    let location = match context.session.current_position() {
        Some(here) if text.is_empty() => Location::Line { file: Some(here.file), line: here.line },
        _ => context.session.location(text)?,
    };
    let places = context.session.places(&location).unwrap_or_default();
    let is_same = |a: &Place, b: &Place| a.pc == b.pc || (a.position.is_some() && a.position == b.position);
    let is_there = |breakpoint: &&Breakpoint| {
        matches!(&breakpoint.trigger, Trigger::Code(code) if code.location == location)
            || breakpoint.places().iter().any(|own| places.iter().any(|place| is_same(own, place)))
    };
    let numbers: Vec<u32> =
        context.session.breakpoints().iter().filter(is_there).map(|each| each.number).collect();
    if numbers.is_empty() {
        return refuse(format!("No breakpoint at {}.", if text.is_empty() { "this line" } else { text }));
    }
    numbers.iter().try_for_each(|&number| context.session.delete_breakpoint(number))?;
    let list: Vec<String> = numbers.iter().map(u32::to_string).collect();
    context.say(format!("Deleted breakpoint{} {}", if list.len() == 1 { "" } else { "s" }, list.join(" ")));
    Ok(())
}

fn change(context: &mut Context, text: &str, edit: fn(&mut Breakpoint)) -> Result<()> {
    let numbers = context.breakpoint_numbers(text.strip_prefix("breakpoints").unwrap_or(text).trim())?;
    numbers
        .into_iter()
        .map(|number| context.session.breakpoint_mut(number).map(edit))
        .fold(Ok(()), Result::and)
}

fn list(context: &mut Context, text: &str, only_watchpoints: bool) -> Result<()> {
    let numbers = context.breakpoint_numbers(text)?;
    let mut listed = context.session.breakpoints().to_vec();
    listed.retain(|each| {
        numbers.contains(&each.number) && (!only_watchpoints || matches!(each.trigger, Trigger::Watch(_)))
    });
    if listed.is_empty() {
        context.say(if only_watchpoints { "No watchpoints." } else { "No breakpoints or watchpoints." });
        return Ok(());
    }
    context.say(row(["Num", "Type", "Disp", "Enb", "Address", "What"]));
    listed.iter().for_each(|breakpoint| describe(context, breakpoint));
    Ok(())
}

fn row([number, kind, disposition, enabled, address, what]: [&str; 6]) -> String {
    format!("{number:<7} {kind:<15} {disposition:<4} {enabled:<3} {address:<18} {what}").trim_end().to_owned()
}

fn describe(context: &mut Context, breakpoint: &Breakpoint) {
    let Breakpoint { number, hits, ignore_count, .. } = *breakpoint;
    let address = |place: &Place| format!("{:#018x}", place.pc.0);
    let on_code = if breakpoint.prints.is_some() { "dprintf" } else { "breakpoint" };
    let (kind, at, what) = match (&breakpoint.trigger, breakpoint.places()) {
        (Trigger::Code(code), []) => (on_code, "<PENDING>".into(), code.location.to_string()),
        (Trigger::Code(_), [only]) => (on_code, address(only), context.whereabouts(only)),
        (Trigger::Code(_), _) => (on_code, "<MULTIPLE>".into(), String::new()),
        (Trigger::Watch(watch), _) => {
            let kind = match watch.kind {
                WatchKind::Write => "hw watchpoint",
                WatchKind::Read => "read watchpoint",
                WatchKind::Access => "acc watchpoint",
            };
            (kind, String::new(), watch.expression.clone())
        }
    };
    let disposition = if breakpoint.is_temporary { "del" } else { "keep" };
    let enabled = if breakpoint.is_enabled { "y" } else { "n" };
    context.say(row([&number.to_string(), kind, disposition, enabled, &at, &what]));
    if let Some(condition) = &breakpoint.condition {
        context.say(format!("\tstop only if {condition}"));
    }
    breakpoint.wave.iter().for_each(|wave| context.say(format!("\tstop only in thread {}", wave.number)));
    if hits > 0 {
        context.say(format!("\tbreakpoint already hit {hits} time{}", if hits == 1 { "" } else { "s" }));
    }
    if ignore_count > 0 {
        context.say(format!("\tignore next {ignore_count} hits"));
    }
    breakpoint.prints.iter().for_each(|format| context.say(format!("        printf {format}")));
    breakpoint.commands.iter().for_each(|line| context.say(format!("        {line}")));
    for (place, index) in breakpoint.places().iter().zip(1..).filter(|_| breakpoint.places().len() > 1) {
        context.say(row([
            &format!("{number}.{index}"),
            "",
            "",
            enabled,
            &address(place),
            &context.whereabouts(place),
        ]));
    }
}
