//! What only the source says of a variable. It is searched roughly, a line at a time.

use crate::dwarf::assignments::assigns;
use crate::expression::lexer::is_word_character;

fn code_of(line: &str) -> &str {
    line.split("//").next().unwrap_or(line)
}

/// The places in some code where a name stands as a word.
fn occurrences<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let sides = code.match_indices(name).map(|(at, _)| (&code[..at], &code[at + name.len()..]));
    sides.filter(|(before, after)| {
        !before.ends_with(is_word_character) && !after.starts_with(is_word_character)
    })
}

pub fn mentions(line: &str, name: &str) -> bool {
    occurrences(code_of(line), name).next().is_some()
}

/// Whether a line assigns to a variable or to one of its members, or takes its address.
pub fn may_change(line: &str, name: &str) -> bool {
    occurrences(code_of(line), name).any(|(before, after)| {
        let is_member = |character| character == '.' || is_word_character(character);
        let is_addressed = before.strip_suffix('&').is_some_and(|rest| !rest.ends_with('&'))
            && !after.starts_with('[')
            && !after.starts_with("->");
        is_addressed || assigns(&format!("{before}{name}{}", after.trim_start_matches(is_member)), name)
    })
}

/// The type of the elements, if a line declares an array of this name in dynamic shared memory.
pub fn dynamic_element(line: &str, name: &str) -> Option<String> {
    let (before, after) = occurrences(code_of(line), name).next()?;
    if let Some((_, argument)) = before.split_once("HIP_DYNAMIC_SHARED(") {
        return Some(argument.trim_end().strip_suffix(',')?.trim().to_owned());
    }
    let declaration = before.rsplit([';', '{']).next()?;
    let is_declared = ["extern", "__shared__"].iter().all(|word| mentions(declaration, word));
    let is_of_type =
        |word: &&str| !word.contains(['(', ')']) && !["extern", "__shared__", "volatile"].contains(word);
    let words: Vec<_> = declaration.split_whitespace().filter(is_of_type).collect();
    (is_declared && after.trim_start().starts_with('[')).then(|| words.join(" "))
}
