//! `printf`, which gives the values of expressions to the device's own formatter.

use std::collections::VecDeque;

use machine::printf::{Arguments, format};

use super::table::{Command, Takes, command};
use super::{Context, arguments};
use crate::session::{Error, Result, refuse};
use crate::value::Storage;

pub(super) const COMMANDS: &[Command] =
    &[command("printf", "\"FORMAT\", EXPRESSION...", printf, "Print values as C's printf does.")
        .takes(Takes::Expression)];

/// A string that is longer than this is cut.
const LONGEST_STRING: u64 = 4096;

/// Arguments in the order of their use. A string is known by its place among `strings`, counted from 1.
#[derive(Default)]
struct Values {
    numbers: VecDeque<u64>,
    strings: Vec<Vec<u8>>,
}

impl Arguments for Values {
    type Error = Error;

    fn value(&mut self, _: u64, _: u64) -> Result<u64> {
        self.numbers.pop_front().map_or_else(wrong_count, Ok)
    }

    fn string(&mut self, number: u64, _: usize) -> Result<Vec<u8>> {
        self.strings.get(number as usize - 1).cloned().map_or_else(wrong_count, Ok)
    }
}

fn wrong_count<T>() -> Result<T> {
    refuse("Wrong number of arguments for specified format-string")
}

fn literal(text: &str) -> Option<String> {
    Some(arguments::unescaped(text.strip_prefix('"')?.strip_suffix('"')?))
}

/// The letter of the conversion that takes each argument, with `d` for a `*`.
fn conversions(template: &str) -> Result<Vec<char>> {
    let mut letters = Vec::new();
    let mut characters = template.chars();
    while characters.any(|character| character == '%') {
        loop {
            match characters.next() {
                Some('*') => letters.push('d'),
                Some(part) if "#- +.0123456789hljztL".contains(part) => {}
                Some('%') => break,
                Some(letter) if "cdiouxXpeEfFgGaAs".contains(letter) => break letters.push(letter),
                Some(other) => return refuse(format!("Unrecognized format specifier '{other}' in printf")),
                None => return refuse("Incomplete format specifier at end of format string"),
            }
        }
    }
    Ok(letters)
}

/// A format, and the letter of each conversion with its expression.
pub(super) fn parse(text: &str) -> Result<(String, Vec<(char, &str)>)> {
    let parts = arguments::comma_separated(text);
    let Some(template) = literal(parts[0]) else { return refuse("Bad format string") };
    let letters = conversions(&template)?;
    if letters.len() != parts.len() - 1 {
        return wrong_count();
    }
    Ok((template, letters.into_iter().zip(parts.into_iter().skip(1)).collect()))
}

pub(super) fn printf(context: &mut Context, text: &str) -> Result<()> {
    let ((template, expressions), mut values) = (parse(text)?, Values::default());
    for (letter, expression) in expressions {
        let number = if letter == 's' {
            values.strings.push(string(context, expression)?);
            values.strings.len() as u64
        } else {
            let value = context.session.evaluate(expression)?.value;
            match letter {
                'p' => context.session.inspector().address(&value)?,
                _ if "eEfFgGaA".contains(letter) => value.to_float()?.to_bits(),
                _ => value.to_integer()? as u64,
            }
        };
        values.numbers.push_back(number);
    }
    let formatted = format(template.as_bytes(), &mut values)?;
    context.write(&String::from_utf8_lossy(&formatted.text));
    Ok(())
}

fn string(context: &mut Context, expression: &str) -> Result<Vec<u8>> {
    if let Some(text) = literal(expression) {
        return Ok(text.into_bytes());
    }
    let value = context.session.evaluate(expression)?.value;
    if value.is_array() && !matches!(value.storage(), Storage::Memory(_)) {
        return Ok(value.bytes()?.iter().copied().take_while(|&byte| byte != 0).collect());
    }
    let mut inspector = context.session.inspector();
    let start = inspector.address(&value)?;
    if start == 0 {
        return Ok(b"(null)".into());
    }
    let limit = if value.is_array() { value.size() } else { LONGEST_STRING };
    let mut bytes = Vec::new();
    for offset in 0..limit.min(LONGEST_STRING) {
        match inspector.read(start.wrapping_add(offset), 1)?[..] {
            [byte @ 1..=255] => bytes.push(byte),
            _ => break,
        }
    }
    Ok(bytes)
}
