//! Manual pages, one for each command, made from its help.

use std::path::Path;
use std::{fs, io, iter};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use report::Failure;

use crate::exit::{self, Fatal};
use crate::result_file;

/// The page of the command with this name, or else the one that lists the commands.
pub fn page(top: Command, name: Option<&str>) -> Result<String, Fatal> {
    let top = built(top);
    let Some(name) = name else { return Ok(render(&top)) };
    top.find_subcommand(name).map(render).ok_or_else(|| {
        let names = Vec::from_iter(top.get_subcommands().map(Command::get_name));
        Fatal::new(
            exit::BAD_USAGE,
            format!("there is no command `{name}`"),
            format!("give one of {}", names.join(", ")),
        )
    })
}

pub fn write_all(top: Command, folder: &Path) -> Result<(), Failure> {
    let top = built(top);
    let write = |command: &Command| {
        let path = folder.join(Man::new(command.clone()).get_filename());
        result_file::replace(&path, render(command).as_bytes())
    };
    fs::create_dir_all(folder)
        .and_then(|()| iter::once(&top).chain(top.get_subcommands()).try_for_each(write))
        .map_err(|error| {
            Failure::new(
                format!("cannot write in {}: {error}", folder.display()),
                "give --out a folder that is writable",
            )
        })
}

/// Building gives each command its full name, such as `warpglass-check`.
fn built(top: Command) -> Command {
    let mut top = top.disable_help_subcommand(true);
    top.build();
    top
}

fn render(command: &Command) -> String {
    let mut page = Vec::new();
    write_sections(command, &mut page).expect("a vector takes every write");
    String::from_utf8_lossy(&page).into_owned()
}

fn write_sections(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    // The generator's own synopsis lists every option.
    let usage = command.clone().render_usage().to_string();
    let man = Man::new(command.clone().override_usage(usage.trim_start_matches("Usage: ").to_owned()))
        // An empty date would be left out, and the later fields would move up.
        .date(" ")
        .source(concat!("Warpglass ", env!("CARGO_PKG_VERSION")))
        .manual("Warpglass manual");
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(page)?;
    }
    man.render_options_section(page)?;
    closing_sections(command).to_writer(page)
}

/// The help ends with examples, whose lines must not be joined, and then perhaps with prose.
fn closing_sections(command: &Command) -> Roff {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (examples, notes) = help.split_once("\n\n").unwrap_or((&help, ""));
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for example in examples.lines().skip(1) {
        roff.text([roman(example.trim_start())]);
    }
    roff.control("fi", []);
    if !notes.is_empty() {
        roff.control("SH", ["NOTES"]).text([roman(notes.replace('\n', " "))]);
    }
    if !command.has_subcommands() {
        roff.control("SH", ["SEE ALSO"]).text([bold("warpglass"), roman("(1)")]);
    }
    roff
}
