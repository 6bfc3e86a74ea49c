//! Every command, and how a typed line finds its own.

use super::{
    Context, agents, breakpoints, code, data, focus, help, listing, memory, printf, running, scripts,
    settings, stack, survey, threads, waves,
};
use crate::session::{Result, refuse};

/// Is given what follows the command's name, trimmed.
pub(super) type Action = fn(&mut Context, &str) -> Result<()>;

pub(super) struct Command {
    /// One word or several, such as `info cuda threads`.
    pub name: &'static str,
    /// Other spellings of the last word. Any start of it that no other command has will do too.
    pub aliases: &'static [&'static str],
    pub usage: &'static str,
    /// The first line is a summary.
    pub help: &'static str,
    pub repeat: Repeat,
    pub takes: Takes,
    /// `None` for a word that only leads to others.
    pub action: Option<Action>,
}

/// What an empty line does after a command.
#[derive(Clone, Copy)]
pub(super) enum Repeat {
    Never,
    Whole,
    /// Repeats it without its arguments, so that it goes on from where it ended.
    Bare,
}

/// What a command's arguments are completed with.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    Nothing,
    Expression,
    Location,
    File,
    Command,
    Words(&'static [&'static str]),
}

pub(super) const fn command(
    name: &'static str,
    usage: &'static str,
    action: Action,
    help: &'static str,
) -> Command {
    Command { action: Some(action), usage, ..prefix(name, help) }
}

pub(super) const fn prefix(name: &'static str, help: &'static str) -> Command {
    Command {
        name,
        aliases: &[],
        usage: "",
        help,
        repeat: Repeat::Never,
        takes: Takes::Nothing,
        action: None,
    }
}

impl Command {
    pub const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn repeats(self) -> Self {
        Self { repeat: Repeat::Whole, ..self }
    }

    pub const fn goes_on(self) -> Self {
        Self { repeat: Repeat::Bare, ..self }
    }

    pub const fn takes(self, takes: Takes) -> Self {
        Self { takes, ..self }
    }

    pub fn last_word(&self) -> &'static str {
        self.name.rsplit(' ').next().unwrap_or(self.name)
    }

    pub fn summary(&self) -> &'static str {
        self.help.lines().next().unwrap_or_default()
    }
}

/// Commands that `help` lists together.
pub(super) struct Topic {
    pub name: &'static str,
    pub summary: &'static str,
    pub commands: &'static [&'static [Command]],
}

pub(super) static TOPICS: &[Topic] = &[
    Topic {
        name: "running",
        summary: "Running the program, forwards and backwards",
        commands: &[running::COMMANDS],
    },
    Topic { name: "breakpoints", summary: "Making the program stop", commands: &[breakpoints::COMMANDS] },
    Topic { name: "stack", summary: "Examining the stack", commands: &[stack::COMMANDS] },
    Topic {
        name: "data",
        summary: "Examining and changing data",
        commands: &[data::COMMANDS, printf::COMMANDS, memory::COMMANDS],
    },
    Topic {
        name: "gpu",
        summary: "Kernels, blocks, warps or waves, and lanes",
        commands: &[focus::COMMANDS, survey::COMMANDS, threads::COMMANDS, agents::COMMANDS, waves::COMMANDS],
    },
    Topic {
        name: "code",
        summary: "Source, instructions and patches",
        commands: &[listing::COMMANDS, code::COMMANDS],
    },
    Topic {
        name: "support",
        summary: "Settings, scripts and help",
        commands: &[settings::COMMANDS, scripts::COMMANDS, help::COMMANDS],
    },
];

pub(super) fn all() -> impl Iterator<Item = &'static Command> {
    TOPICS.iter().flat_map(|topic| topic.commands).copied().flatten()
}

/// The commands whose names are one word longer than `parent`, which is empty for the first word.
pub(super) fn under(parent: &str) -> impl Iterator<Item = &'static Command> {
    all().filter(move |command| command.name.rsplit_once(' ').map_or("", |(start, _)| start) == parent)
}

/// The command that a line starts with, and its arguments.
pub(super) fn find(line: &str) -> Result<(&'static Command, &str)> {
    let (word, rest) = first_word(line);
    let Some(mut command) = spelled("", word)? else {
        let word = if word.is_empty() { line.trim() } else { word };
        return refuse(format!("Undefined command: \"{word}\".  Try \"help\"."));
    };
    let mut arguments = rest.trim();
    loop {
        let (word, rest) = first_word(arguments);
        match spelled(command.name, word) {
            _ if is_assignment(rest) && command.action.is_some() => break,
            Ok(Some(longer)) => (command, arguments) = (longer, rest.trim()),
            Err(ambiguity) => return Err(ambiguity),
            Ok(None) if command.action.is_some() || arguments.is_empty() => break,
            Ok(None) => {
                let name = command.name;
                return refuse(format!("Undefined {name} command: \"{arguments}\".  Try \"help {name}\"."));
            }
        }
    }
    Ok((command, arguments))
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    text.split_at(text.len() - rest.len())
}

/// Whether the word before this text is a variable, as in `set p = 0`, however much it is like a command's name.
fn is_assignment(rest: &str) -> bool {
    let operator = rest.trim_start().trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^', '<', '>']);
    operator.starts_with('=') || rest.starts_with(['[', '.', '>', '+'])
}

fn spelled(parent: &str, word: &str) -> Result<Option<&'static Command>> {
    if word.is_empty() {
        return Ok(None);
    }
    if let Some(exact) = under(parent).find(|each| each.last_word() == word || each.aliases.contains(&word)) {
        return Ok(Some(exact));
    }
    let mut candidates: Vec<_> = under(parent).filter(|each| each.last_word().starts_with(word)).collect();
    if candidates.len() < 2 {
        return Ok(candidates.pop());
    }
    let mut words: Vec<_> = candidates.iter().map(|each| each.last_word()).collect();
    words.sort_unstable();
    let kind = format!("{parent} command");
    refuse(format!("Ambiguous {} \"{word}\": {}.", kind.trim_start(), words.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gdbs_abbreviations_mean_what_they_do_in_gdb() {
        for (line, name, arguments) in [
            ("b a.cu:3", "break", "a.cu:3"),
            ("c", "continue", ""),
            ("cont 3", "continue", "3"),
            ("p/x n", "print", "/x n"),
            ("i b", "info breakpoints", ""),
            ("i r", "info registers", ""),
            ("i lo", "info locals", ""),
            ("info cuda th block 1", "info cuda threads", "block 1"),
            ("info hip warps", "info cuda warps", ""),
            ("i disp", "info display", ""),
            ("t 3", "thread", "3"),
            ("d 1 2", "delete", "1 2"),
            ("dis 1", "disable", "1"),
            ("disas", "disassemble", ""),
            ("rsi", "reverse-stepi", ""),
            ("where", "backtrace", ""),
            ("set var n = 3", "set variable", "n = 3"),
            ("set p = 0", "set", "p = 0"),
            ("set a[2] += 1", "set", "a[2] += 1"),
            ("set args --size=3", "set args", "--size=3"),
        ] {
            let (command, rest) = find(line).unwrap();
            assert_eq!((command.name, rest), (name, arguments), "{line}");
        }
    }

    #[test]
    fn every_spelling_leads_to_its_own_command() {
        for command in all() {
            let parent = command.name.strip_suffix(command.last_word()).unwrap();
            for word in command.aliases.iter().chain([&command.last_word()]) {
                assert!(std::ptr::eq(find(&format!("{parent}{word}")).unwrap().0, command), "{parent}{word}");
            }
        }
    }
}
