//! Reads a suppression file.

use wildmatch::WildMatch;

use super::{Condition, HEADER, Rule, VERSION};
use crate::{Failure, Kind};

/// The file's rules, or its first mistake and the line that it is on.
pub(super) fn rules(text: &str) -> Result<Vec<Rule>, (usize, Failure)> {
    let mut rules = None;
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        read_line(line, &mut rules).map_err(|failure| (number, failure))?;
    }
    Ok(rules.unwrap_or_default())
}

/// `rules` is `None` until the header. That may come again, so that files can be joined.
fn read_line(line: &str, rules: &mut Option<Vec<Rule>>) -> Result<(), Failure> {
    let (key, value) =
        line.split_once(char::is_whitespace).map_or((line, ""), |(key, value)| (key, value.trim()));
    match (key, rules.as_mut()) {
        (HEADER, _) if value == VERSION => _ = rules.get_or_insert_default(),
        (HEADER, _) => {
            let cause =
                format!("it has version {value} of the format, and this Warpglass reads version {VERSION}");
            return Err(Failure::new(
                cause,
                "upgrade Warpglass, or write the rules again with --write-suppressions",
            ));
        }
        (_, None) => {
            let cause = if line.starts_with('<') {
                "compute-sanitizer's XML suppressions are not supported"
            } else {
                "this is not a suppression file"
            };
            let remedy = format!("begin with the line `{HEADER} {VERSION}`, or use --write-suppressions");
            return Err(Failure::new(cause, remedy));
        }
        ("suppress", Some(rules)) => rules.push(Rule { kind: kind(value)?, conditions: Vec::new() }),
        (_, Some(rules)) => {
            let condition = condition(key, value)?;
            let orphan =
                || Failure::new(format!("`{key}` is outside a rule"), "put `suppress KIND` above it");
            rules.last_mut().ok_or_else(orphan)?.conditions.push(condition);
        }
    }
    Ok(())
}

fn kind(name: &str) -> Result<Option<Kind>, Failure> {
    let kinds = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Unsupported);
    match kinds.clone().find(|kind| kind.name() == name) {
        None if name != "*" => Err(Failure::new(
            format!("`{name}` is not a kind of finding that can be suppressed"),
            format!("write * or one of {}", kinds.map(Kind::name).collect::<Vec<_>>().join(", ")),
        )),
        kind => Ok(kind),
    }
}

fn condition(key: &str, value: &str) -> Result<Condition, Failure> {
    let glob = || match value {
        "" => {
            Err(Failure::new(format!("`{key}` has no value"), "give a name, in which * and ? are wildcards"))
        }
        _ => Ok(WildMatch::new(value)),
    };
    match (key, value.rsplit_once(':')) {
        ("kernel", _) => glob().map(Condition::Kernel),
        ("message", _) => glob().map(Condition::Message),
        ("function", _) => glob().map(Condition::Function),
        ("file", None) => Ok(Condition::File(glob()?, 1..=u32::MAX)),
        ("file", Some((file, lines))) => {
            let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
            match (first.parse(), last.parse()) {
                (Ok(first @ 1..), Ok(last)) if first <= last => {
                    Ok(Condition::File(WildMatch::new(file), first..=last))
                }
                _ => Err(Failure::new(
                    format!("`{lines}` is not a line or a range of lines"),
                    "write a.cu, a.cu:12 or a.cu:12-20",
                )),
            }
        }
        _ => Err(Failure::new(
            format!("`{key}` is not a keyword"),
            "write suppress, kernel, function, file or message",
        )),
    }
}
