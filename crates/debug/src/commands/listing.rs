//! Source files and their lines.

use super::table::{Command, Takes, command};
use super::{Context, arguments};
use crate::session::{Location, Position, Result, refuse};
use crate::target::Pc;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "list",
        "[LOCATION | FIRST,LAST | -]",
        list,
        "List the lines around a location, or the next ten, or with - the ten before.",
    )
    .or(&["l"])
    .takes(Takes::Location)
    .goes_on(),
    command("directory", "FOLDER", directory, "Look in a folder for source files that have moved.")
        .or(&["dir"])
        .takes(Takes::File),
    command("info line", "[LOCATION]", info_line, "Show where a line's code starts.").takes(Takes::Location),
    command("info source", "", info_source, "Describe the current source file."),
    command("info sources", "", info_sources, "List the source files of the code that has been launched."),
    command(
        "info functions",
        "[TEXT]",
        info_functions,
        "List the kernels and device functions, or those whose names hold some text.",
    ),
];

/// The lines that `list` showed last.
#[derive(Clone)]
pub(super) struct Listed {
    file: String,
    first: u32,
    last: u32,
}

impl Context<'_> {
    /// The line that a location starts on. A bare number is in `file`.
    fn position_of(&mut self, text: &str, file: Option<&str>) -> Result<Position> {
        if let (Ok(line), Some(file)) = (text.parse(), file) {
            return Ok(Position { file: file.to_owned(), line });
        }
        let location = self.session.location(text)?;
        if let Location::Line { file: Some(file), line } = &location {
            return Ok(Position { file: self.session.file_named(file), line: *line });
        }
        let place = self.session.places(&location).ok().and_then(|places| places.into_iter().next());
        let Some(place) = place else { return refuse(not_loaded(&location)) };
        let flags = self.session.words().for_lines;
        place
            .position
            .map_or_else(|| refuse(format!("{} has no lines; build with {flags}.", place.function)), Ok)
    }

    fn lines_to_list(&mut self, text: &str) -> Result<Listed> {
        let size = self.state.settings.list_size.max(1);
        let from = |file, first: u32| Listed {
            file,
            first: first.max(1),
            last: first.max(1).saturating_add(size - 1),
        };
        let up_to = |file, last: u32| Listed { file, first: last.saturating_sub(size - 1).max(1), last };
        let around = |Position { file, line }| from(file, u32::saturating_sub(line, size / 2));
        let listed = self.state.listed.clone();
        let here = self.session.current_position();
        let file = listed.as_ref().map(|listed| listed.file.clone()).or(here.clone().map(|here| here.file));
        Ok(match (&arguments::comma_separated(text)[..], listed, here) {
            (["" | "+"], Some(listed), _) => from(listed.file, listed.last.saturating_add(1)),
            (["-"], Some(Listed { file, first: 1, .. }), _) => {
                return refuse(format!("Already at the start of {}.", self.session.short_name(&file)));
            }
            (["-"], Some(listed), _) => up_to(listed.file, listed.first - 1),
            (["" | "+" | "-" | "."], _, Some(here)) => around(here),
            (["" | "+" | "-" | "."], _, None) => {
                return refuse("No source file is current. Give FILE:LINE, or stop in code that has lines.");
            }
            ([only], ..) => around(self.position_of(only, file.as_deref())?),
            ([first, ""], ..) => self.position_of(first, file.as_deref()).map(|at| from(at.file, at.line))?,
            (["", last], ..) => self.position_of(last, file.as_deref()).map(|at| up_to(at.file, at.line))?,
            ([first, last], ..) => {
                let first = self.position_of(first, file.as_deref())?;
                let last = match last.strip_prefix('+') {
                    Some(count) => first.line.saturating_add(self.number(count)?),
                    None => self.position_of(last, Some(&first.file))?.line,
                };
                Listed { file: first.file, first: first.line.max(1), last }
            }
            _ => return refuse("Junk at end of line specification."),
        })
    }
}

pub(super) fn not_loaded(location: &Location) -> String {
    format!(
        "No loaded device code is at {location}. A module is loaded when one of its kernels is \
         first launched."
    )
}

fn list(context: &mut Context, text: &str) -> Result<()> {
    let listed = context.lines_to_list(text)?;
    let name = context.session.short_name(&listed.file);
    let Some(lines) = context.session.source(&listed.file) else {
        return refuse(format!("{name} cannot be read. If it has moved, give its folder to `directory`."));
    };
    if listed.first as usize > lines.len() {
        return refuse(format!(
            "Line number {} out of range; \"{name}\" has {} lines.",
            listed.first,
            lines.len()
        ));
    }
    let last = listed.last.min(lines.len() as u32);
    for number in listed.first..=last {
        context.say(format!("{number}\t{}", lines[number as usize - 1]));
    }
    context.state.listed = Some(Listed { last, ..listed });
    Ok(())
}

fn directory(context: &mut Context, text: &str) -> Result<()> {
    let folder = arguments::path(text)?;
    if !folder.is_dir() {
        return refuse(format!("{} is not a folder.", folder.display()));
    }
    context.say(format!("Source files are looked for in {} too.", folder.display()));
    context.session.add_source_folder(folder);
    Ok(())
}

fn info_line(context: &mut Context, text: &str) -> Result<()> {
    let location = match context.session.current_position() {
        Some(here) if text.is_empty() => Location::Line { file: Some(here.file), line: here.line },
        _ => context.session.location(text)?,
    };
    let places = context.session.places(&location)?;
    if places.is_empty() {
        return refuse(not_loaded(&location));
    }
    for place in places {
        let name = context.function_name(place.pc.function());
        let address = format!("address {:#x} <{name}+{}>", place.pc.0, place.pc.index() as u64 * Pc::STRIDE);
        let Some(Position { file, line }) = place.position else {
            context.say(format!("No line number information available for {address}"));
            continue;
        };
        let file = context.session.short_name(&file);
        context.say(match location {
            Location::Line { line: asked, .. } if asked < line => {
                format!("Line {asked} of \"{file}\" is at {address} but contains no code.")
            }
            Location::Address(_) => format!("Line {line} of \"{file}\" holds {address}."),
            _ => format!("Line {line} of \"{file}\" starts at {address}."),
        });
    }
    Ok(())
}

fn info_source(context: &mut Context, _: &str) -> Result<()> {
    let Some(Position { file, .. }) = context.session.current_position() else {
        context.say("No current source file.");
        return Ok(());
    };
    context.say(format!("Current source file is {}\nLocated in {file}", context.session.short_name(&file)));
    match context.session.source(&file) {
        Some(lines) => context.say(format!("Contains {} lines.", lines.len())),
        None => context.say("It cannot be read."),
    }
    if context.session.selected_frame()?.device.is_some() {
        let has_variables = context.session.inspector().has_debug_information();
        context.say(if has_variables {
            "Compiled with lines, types and variables."
        } else {
            "Compiled with lines only."
        });
    }
    Ok(())
}

fn info_sources(context: &mut Context, _: &str) -> Result<()> {
    let files = context.session.source_files();
    if files.is_empty() {
        context.say("No code with lines has been launched.");
    }
    files.iter().for_each(|file| context.say(file));
    Ok(())
}

fn info_functions(context: &mut Context, text: &str) -> Result<()> {
    let mut lines = Vec::new();
    for module in context.session.current_modules()? {
        for heading in &module.functions {
            let kind = if heading.is_kernel { "__global__" } else { "__device__" };
            lines.push((symbols::demangle(&heading.symbol).full, kind));
            lines.extend(heading.inlines.iter().map(|symbol| (symbols::demangle(symbol).full, "__device__")));
        }
    }
    lines.retain(|(name, _)| name.contains(text));
    lines.sort();
    lines.dedup();
    if lines.is_empty() {
        context.say("No such functions are in the code that has been launched.");
    }
    lines.iter().for_each(|(name, kind)| context.say(format!("{kind} {name}")));
    Ok(())
}
