//! Printing and changing values.

use super::table::{Command, Takes, command};
use super::{Context, arguments};
use crate::inspect::{Examiner, Style};
use crate::session::{Display, Error, Result, refuse};
use crate::value::{self, Format, Letters};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "print",
        "[/FORMAT] [EXPRESSION]",
        print,
        "Print a C expression, and keep its value as $1, $2 and so on.\n\
         FORMAT is x, z, d, u, o, t, c, f, a or s. `*p@N` is the N values at p.",
    )
    .or(&["p", "inspect", "call"])
    .takes(Takes::Expression)
    .repeats(),
    command("output", "[/FORMAT] EXPRESSION", output, "Print a value alone, without a line end.")
        .takes(Takes::Expression),
    command("set", "VARIABLE = EXPRESSION", assign, "Change a variable, a register or a setting.")
        .takes(Takes::Expression),
    command(
        "set variable",
        "VARIABLE = EXPRESSION",
        assign,
        "Change a variable, even one that is named like a setting.",
    )
    .or(&["var"])
    .takes(Takes::Expression),
    command("whatis", "EXPRESSION", whatis, "Name an expression's type.").takes(Takes::Expression),
    command("ptype", "EXPRESSION | TYPE", ptype, "Describe a type with its members.")
        .takes(Takes::Expression),
    command(
        "display",
        "[/FORMAT] [EXPRESSION]",
        display,
        "Print an expression at every stop. `display/i $pc` shows the next instruction.",
    )
    .or(&["disp"])
    .takes(Takes::Expression),
    command("undisplay", "[N...]", undisplay, "Delete some displays, or all."),
    command("delete display", "[N...]", undisplay, "The same as `undisplay`."),
    command(
        "disable display",
        "[N...]",
        |c, a| enable_displays(c, a, false),
        "Turn off some displays, or all.",
    ),
    command("enable display", "[N...]", |c, a| enable_displays(c, a, true), "Turn on some displays, or all."),
    command("info display", "", list_displays, "List the displays.").or(&["di", "dis", "disp"]),
    command(
        "info variables",
        "[TEXT]",
        list_globals,
        "List the device's global variables, or those whose names hold some text.",
    ),
];

fn print(context: &mut Context, text: &str) -> Result<()> {
    let (letters, expression) = Letters::split(text.strip_prefix("-- ").unwrap_or(text))?;
    let format = letters.format_for("print")?;
    let value = context.session.evaluate(expression)?.value;
    let shown = context.session.inspector().show(&value, format, Style::Print);
    let number = context.session.history().record(value);
    context.say(format!("${number} = {shown}"));
    Ok(())
}

fn output(context: &mut Context, text: &str) -> Result<()> {
    let (letters, expression) = Letters::split(text)?;
    let format = letters.format_for("output")?;
    let value = context.session.evaluate(arguments::required(expression, "expression to compute")?)?.value;
    let shown = context.session.inspector().show(&value, format, Style::Print);
    context.write(&shown);
    Ok(())
}

fn assign(context: &mut Context, text: &str) -> Result<()> {
    let is_assignment = ["=", "++", "--"].iter().any(|operator| text.contains(operator));
    let starts_a_word = |text: &str| text.starts_with(char::is_alphanumeric);
    if let Some((setting, _)) = text
        .split_once(' ')
        .filter(|(first, rest)| !is_assignment && starts_a_word(first) && starts_a_word(rest))
    {
        return refuse(format!("Undefined set command: \"{setting}\".  Try \"help set\"."));
    }
    context.session.evaluate(arguments::required(text, "expression to compute")?)?;
    if !is_assignment {
        context.say("warning: Expression is not an assignment (and might have no effect)");
    }
    Ok(())
}

fn whatis(context: &mut Context, text: &str) -> Result<()> {
    let name = context.session.inspector().whatis(text)?;
    context.say(format!("type = {name}"));
    Ok(())
}

fn ptype(context: &mut Context, text: &str) -> Result<()> {
    let description = context.session.inspector().ptype(text)?;
    context.say(format!("type = {description}"));
    Ok(())
}

fn display(context: &mut Context, text: &str) -> Result<()> {
    if text.is_empty() {
        context.show_displays();
        return Ok(());
    }
    let (_, expression) = Letters::split(text)?;
    let format = text[..text.len() - expression.len()].trim().trim_start_matches('/');
    let expression = arguments::required(expression, "expression to compute")?;
    // Before the program has stopped anywhere there are no names to check it against.
    let has_frame = context.session.selected_frame().is_ok();
    if has_frame {
        context.session.inspector().whatis(expression)?;
    }
    let display = context.session.add_display(format, expression);
    if has_frame {
        context.show_display(&display);
    }
    Ok(())
}

impl Context<'_> {
    pub(super) fn show_displays(&mut self) {
        let displays = self.session.displays().to_vec();
        displays.iter().filter(|display| display.is_enabled).for_each(|display| self.show_display(display));
    }

    fn show_display(&mut self, display: &Display) {
        match self.display_text(display) {
            Ok(text) => self.say(format!("{}: {text}", display.number)),
            // It belongs to another function.
            Err(Error::Value(value::Error::NoSymbol(_) | value::Error::NoFrame)) => {}
            Err(error) => self.say(format!("{}: {} = <error: {error}>", display.number, display.expression)),
        }
    }

    fn display_text(&mut self, display: &Display) -> Result<String> {
        let whole = with_format(display);
        let (letters, expression) = Letters::split(&whole)?;
        if letters.size.is_some() || matches!(letters.format, Some(Format::Instruction | Format::String)) {
            let mut lines = vec![format!("x{whole}")];
            self.session.inspector().examine(&mut Examiner::default(), &whole, &mut lines)?;
            return Ok(lines.join("\n"));
        }
        let value = self.session.evaluate(expression)?.value;
        Ok(format!("{whole} = {}", self.session.inspector().show(&value, letters.format, Style::Print)))
    }

    fn display_numbers(&mut self, text: &str) -> Result<Vec<u32>> {
        let existing: Vec<u32> = self.session.displays().iter().map(|each| each.number).collect();
        self.numbers(text, &existing)
    }
}

fn with_format(display: &Display) -> String {
    match display.format.as_str() {
        "" => display.expression.clone(),
        format => format!("/{format} {}", display.expression),
    }
}

fn undisplay(context: &mut Context, text: &str) -> Result<()> {
    context.display_numbers(text)?.into_iter().try_for_each(|number| context.session.delete_display(number))
}

fn enable_displays(context: &mut Context, text: &str, is_enabled: bool) -> Result<()> {
    for number in context.display_numbers(text)? {
        context.session.display_mut(number)?.is_enabled = is_enabled;
    }
    Ok(())
}

fn list_displays(context: &mut Context, _: &str) -> Result<()> {
    let displays = context.session.displays().to_vec();
    context.say(match displays.len() {
        0 => "There are no auto-display expressions now.",
        _ => "Auto-display expressions now in effect:\nNum Enb Expression",
    });
    for display in &displays {
        let enabled = if display.is_enabled { 'y' } else { 'n' };
        context.say(format!("{}:   {enabled}  {}", display.number, with_format(display)));
    }
    Ok(())
}

fn list_globals(context: &mut Context, text: &str) -> Result<()> {
    let mut globals = context.session.inspector().globals()?;
    globals.retain(|global| global.name.contains(text));
    if globals.is_empty() {
        context.say("No such variables are in the code that has been launched.");
    }
    globals.iter().for_each(|global| context.say(format!("{}: {}", global.name, global.value.type_name())));
    Ok(())
}
