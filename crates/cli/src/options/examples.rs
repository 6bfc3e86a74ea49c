//! Every command's help has examples, and they are right.

use std::ffi::OsString;

use clap::CommandFactory;

use super::Options;

/// The words of each example, up to any redirection.
fn examples_of(command: &clap::Command) -> Vec<Vec<String>> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines =
        help.strip_prefix("Examples:\n").unwrap_or_default().lines().take_while(|line| !line.is_empty());
    let words = lines.map(|line| shlex::split(line).unwrap_or_else(|| panic!("bad quoting in {line}")));
    words.map(|words| words.into_iter().take_while(|word| word != ">" && word != "|").collect()).collect()
}

#[test]
fn every_command_has_examples_of_itself_and_all_examples_parse() {
    let top = Options::command();
    for command in top.get_subcommands().filter(|command| !command.is_hide_set()).chain([&top]) {
        let (name, examples) = (command.get_name(), examples_of(command));
        let is_of_itself = |words: &Vec<String>| words.iter().take(2).any(|word| word == name);
        assert!(examples.iter().any(is_of_itself), "the help of `{name}` should end with `Examples:` of it");
        for words in examples {
            assert_eq!(words[0], "warpglass");
            if let Err(error) = Options::try_of(&Vec::from_iter(words[1..].iter().map(OsString::from))) {
                panic!("{}: {error}", words.join(" "));
            }
        }
    }
}
