//! Assignments that only the source shows.
//!
//! Even with `-G`, nvcc leaves no trace of a computed value that nothing uses, and records no place for many a
//! comparison that is assigned to a `bool`. The variable would seem to keep its old value, or not to exist. The text is searched, only
//! roughly, for lines that assign to it. The search can err in both directions, so it is never used against a value
//! that the code goes on to use.

use std::collections::BTreeSet;
use std::ops::Range;

use super::flow::Flow;
use super::names::split_outside_brackets;
use super::operands::Effect;
use crate::expression::lexer::is_word_character;

/// The words that can stand before an assignment. Any other makes it a declaration.
const STATEMENT_WORDS: [&str; 3] = ["else", "do", "return"];

/// The instructions of a variable's scope with their lines in its frame, and the lines that assign to it.
#[derive(Default)]
pub struct Assignments {
    code: Vec<(u32, u32)>,
    pub lines: Vec<u32>,
    /// Those that are one statement, which does nothing but assign to the variable.
    plain_lines: Vec<u32>,
}

/// A variable as the source declares it.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub file: &'a str,
    /// The lines up to this one are not searched.
    pub line: u64,
    pub scope: Range<u32>,
    /// How many frames lie outside its own, within the real call.
    pub level: usize,
}

impl Assignments {
    pub fn find(flow: &Flow, variable: &Declaration<'_>, source: &[String]) -> Assignments {
        let instructions = flow.function.instructions.iter().zip(0..);
        let code = instructions.filter(|(_, index)| variable.scope.contains(index)).filter_map(
            |(instruction, index)| {
                let frame = instruction
                    .frames
                    .iter()
                    .nth_back(variable.level)
                    .filter(|frame| frame.file == variable.file)?;
                Some((index, frame.line))
            },
        );
        let code: Vec<_> = code.collect();
        let last = code.iter().map(|&(_, line)| line as usize).max().unwrap_or(0);
        let lines = source.iter().zip(1..).take(last).skip(variable.line as usize);
        let lines: Vec<_> =
            lines.filter(|(text, _)| assigns(text, variable.name)).map(|(_, line)| line).collect();
        let is_plain = |&line: &u32| is_plain_assignment(&source[line as usize - 1], variable.name);
        Assignments { code, plain_lines: lines.iter().copied().filter(is_plain).collect(), lines }
    }

    pub fn instructions_on(&self, line: u32) -> impl Iterator<Item = u32> {
        self.code.iter().filter(move |entry| entry.1 == line).map(|entry| entry.0)
    }

    /// The instruction with which a line ends, and its register, if that gives a truth value for later lines.
    pub fn truth_on(&self, line: u32, flow: &Flow) -> Option<(u32, u32)> {
        let is_carrying = |register: u32| flow.is_merging(register) && !flow.is_predicate(register);
        let result = |index: u32| Some((index, *flow.operands[index as usize].writes.first()?));
        let (index, register) =
            self.instructions_on(line).filter_map(result).filter(|last| !is_carrying(last.1)).last()?;
        let is_widened = flow.operands.iter().any(|operands| operands.effect == Effect::Widen(register));
        let is_truth = is_widened || matches!(flow.operands[index as usize].effect, Effect::Widen(_));
        (is_truth && self.plain_lines.contains(&line)).then_some((index, register))
    }

    /// The instructions before which a line may just have run, whether or not it has code of its own.
    pub fn points_after(&self, line: u32, flow: &Flow) -> BTreeSet<u32> {
        let lines = || self.code.iter().map(|entry| entry.1);
        let own: BTreeSet<_> =
            self.instructions_on(lines().filter(|&other| other <= line).max().unwrap_or(0)).collect();
        let next = own.iter().flat_map(|&index| &flow.function.instructions[index as usize].successors);
        let mut points: BTreeSet<_> = next.copied().filter(|next| !own.contains(next)).collect();
        if lines().all(|other| other != line) {
            points.extend(
                lines()
                    .filter(|&other| other > line)
                    .min()
                    .and_then(|next| self.instructions_on(next).next()),
            );
        }
        points
    }
}

/// Without its comment, and without `bool` if it declares one.
fn statement(text: &str) -> &str {
    let code = text.split("//").next().unwrap_or(text).trim();
    code.strip_prefix("const bool ").or(code.strip_prefix("bool ")).unwrap_or(code)
}

fn is_plain_assignment(text: &str, name: &str) -> bool {
    let value = statement(text).strip_prefix(name).and_then(|rest| rest.trim_start().strip_prefix('='));
    let is_single = |value: &str| split_outside_brackets(&value.replace(['<', '>'], ""), ",").len() == 1;
    value
        .and_then(|value| value.strip_suffix(';'))
        .is_some_and(|value| !value.contains(';') && is_single(value))
}

/// The `bool`s that some lines declare and whose blocks are still open at their end, each with its line's index.
pub fn declared_bools(lines: &[String]) -> Vec<(usize, &str)> {
    let mut blocks = vec![Vec::new()];
    for (index, text) in lines.iter().enumerate() {
        let code = statement(text);
        let name = &code[..code.len() - code.trim_start_matches(is_word_character).len()];
        if !text.trim_start().starts_with(code) && is_plain_assignment(text, name) {
            blocks.last_mut().into_iter().for_each(|block| block.push((index, name)));
        }
        for brace in code.matches(['{', '}']) {
            blocks
                .resize_with(if brace == "{" { blocks.len() + 1 } else { blocks.len().max(2) - 1 }, Vec::new);
        }
    }
    blocks.concat()
}

pub fn assigns(text: &str, name: &str) -> bool {
    let code = statement(text);
    code.match_indices(name).any(|(start, _)| {
        let (before, after) = (&code[..start], &code[start + name.len()..]);
        if before.ends_with(is_word_character) || after.starts_with(is_word_character) {
            return false;
        }
        let (before, after) = (before.trim_end(), after.trim_start());
        let word = &before[before.trim_end_matches(is_word_character).len()..];
        let is_another = before.ends_with(['.', '>'])
            || before.ends_with("::")
            || !(word.is_empty() || STATEMENT_WORDS.contains(&word));
        let operator = ["<<", ">>"].into_iter().find_map(|shift| after.strip_prefix(shift));
        let operator =
            operator.or(after.strip_prefix(['+', '-', '*', '/', '%', '&', '|', '^'])).unwrap_or(after);
        let is_assigned =
            operator.starts_with('=') && !operator.starts_with("==") && !before.ends_with(['*', '&']);
        let is_part = after.starts_with(['.', '[']) || after.starts_with("->");
        let is_stepped = ["++", "--"]
            .into_iter()
            .any(|step| after.starts_with(step) || before.ends_with(step) && !is_part);
        !is_another && (is_assigned || is_stepped)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_told_from_a_use_a_member_and_a_declaration() {
        for text in ["n = 1;", "if (c) n<<=1; else", "else n %= 2;", "*n++ = 0;", "f(--n)"] {
            assert!(assigns(text, "n"), "{text}");
        }
        for text in
            ["n == 1", "n <= 1", "p.n = 1", "p->n++", "*n = 1", "int n = 1", "++n[0]", "in = n", "// n = 1"]
        {
            assert!(!assigns(text, "n"), "{text}");
        }
    }

    #[test]
    fn a_bool_is_declared_until_its_block_closes() {
        let text = "void f() {\n bool a = x < g(y, 1);\n if (a) {\n bool b = y;\n } else {\n const bool c = x; // {\n bool d = x < y, e;";
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        assert_eq!(declared_bools(&lines), [(1, "a"), (5, "c")]);
    }
}
