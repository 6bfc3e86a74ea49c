//! The files that go with the command: its C header, shell completions and manual pages.

mod manual;

use clap::{Command, CommandFactory};

use crate::answer::Answer;
use crate::options::{Options, Resource};

const HEADER: &str = include_str!("../../../../include/warpglass.h");

pub fn give(resource: &Resource) -> u8 {
    Answer::give(|answer| {
        let text = match resource {
            Resource::Header => HEADER.to_owned(),
            Resource::Completions { shell } => completions(*shell),
            Resource::Man { command, out: None } => manual::page(command_line(), command.as_deref())?,
            Resource::Man { out: Some(folder), .. } => {
                manual::write_all(command_line(), folder)?;
                String::new()
            }
        };
        text.lines().for_each(|line| answer.line(line));
        Ok(0)
    })
}

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line(), "warpglass", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn command_line() -> Command {
    visible(&Options::command()).version(env!("CARGO_PKG_VERSION"))
}

/// A command without what its help hides, which the shells would otherwise offer.
fn visible(command: &Command) -> Command {
    let arguments = command.get_arguments().filter(|argument| !argument.is_hide_set());
    let subcommands = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    // clap takes only names that live for ever.
    Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .after_help(command.get_after_help().cloned().unwrap_or_default())
        .subcommand_required(command.is_subcommand_required_set())
        .args(arguments.cloned())
        .subcommands(subcommands.map(visible))
}
