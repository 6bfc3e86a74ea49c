//! The words, marks and literals of an expression. What a mark means depends on where it is, so the parser asks.

use lanes::float::Format;
use report::text::printable;

use super::tree::{Node, Op};
use crate::value::scalar::from_float;
use crate::value::types::Type;
use crate::value::{Contents, Error, Result, Scalar, Value};

/// The longer ones come first.
const MARKS: [&str; 46] = [
    "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=", "::", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", "?", ":",
    ",", ".", "@", "(", ")", "[", "]", "{", "}",
];

/// The text that is still to be read, which never starts with a space.
#[derive(Clone, Copy)]
pub struct Cursor<'t>(&'t str);

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Cursor<'t> {
        Cursor(text.trim())
    }

    pub fn rest(self) -> &'t str {
        self.0
    }

    pub fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_start();
        taken
    }

    pub fn unexpected(self) -> Error {
        match self.0.chars().next() {
            Some(first) if !is_word_character(first) && !"'\"".contains(first) && self.mark().is_none() => {
                Error::invalid(format!("Invalid character '{}' in expression.", first.escape_debug()))
            }
            _ => Error::Syntax(printable(self.0)),
        }
    }

    pub fn mark(self) -> Option<&'static str> {
        MARKS.into_iter().find(|mark| self.0.starts_with(mark))
    }

    /// An identifier or a keyword.
    pub fn word(self) -> Option<&'t str> {
        let word = self.0.split(|character| !is_word_character(character)).next()?;
        word.starts_with(|first: char| !first.is_ascii_digit()).then_some(word)
    }

    pub fn take_word(&mut self) -> Result<&'t str> {
        Ok(self.take(self.word().ok_or_else(|| self.unexpected())?.len()))
    }

    /// Takes the name of an address space and its `#`, if those are next.
    pub fn take_space(&mut self) -> Option<&'t str> {
        let name = self.word().filter(|word| self.0[word.len()..].starts_with('#'))?;
        self.take(name.len() + 1);
        Some(name)
    }

    /// Takes a mark or a word if it is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.mark().or(self.word()) == Some(token);
        self.take(if is_next { token.len() } else { 0 });
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// A qualified name, with or without anything that could be its template arguments.
    pub fn take_name(&mut self, with_arguments: bool) -> Result<String> {
        let mut name = String::from(if self.eat("::") { "::" } else { "" });
        loop {
            match self.quoted_name() {
                Some(quoted) => name += &printable(&self.take(quoted.len() + 2)[1..=quoted.len()]),
                None => name += self.take_word()?,
            }
            if let Some(length) = self.arguments().filter(|_| with_arguments) {
                name += &printable(self.take(length));
            }
            if !self.eat("::") {
                return Ok(name);
            }
            name += "::";
        }
    }

    /// What is in single quotes, if that is too long for a character.
    pub fn quoted_name(self) -> Option<&'t str> {
        let (name, _) = self.0.strip_prefix('\'')?.split_once('\'')?;
        (name.chars().count() > 1 && !name.starts_with('\\')).then_some(name)
    }

    fn arguments(self) -> Option<usize> {
        let mut depth = 0;
        let is_last = |character| {
            depth += i32::from(character == '<') - i32::from(character == '>');
            depth == 0
        };
        self.0.find(is_last).filter(|&last| last > 0 && self.0.starts_with('<')).map(|last| last + 1)
    }

    pub fn take_literal(&mut self) -> Result<Option<Node>> {
        let is_digit = |character: char| character.is_ascii_digit();
        Ok(Some(match self.0.chars().next() {
            Some('"') => {
                let mut bytes = Vec::new();
                while self.0.starts_with('"') {
                    bytes.extend(
                        self.take_quoted(b'"').ok_or(Error::invalid("Unterminated string in expression."))?,
                    );
                }
                bytes.push(0);
                Node::constant(Value::new(Type::char().array(bytes.len() as u64), Contents::Bytes(bytes)))
            }
            Some('\'') if self.quoted_name().is_none() => {
                match self.take_quoted(b'\'').ok_or(Error::invalid("Unmatched single quote."))?[..] {
                    [byte] => Node::leaf(Type::char(), Op::Number(Scalar::Signed(1).decode(byte.into()))),
                    [] => {
                        return Err(Error::invalid(
                            "A character constant must contain at least one character.",
                        ));
                    }
                    _ => return Err(Error::invalid("Invalid character constant.")),
                }
            }
            _ if self.0.strip_prefix('.').unwrap_or(self.0).starts_with(is_digit) => {
                number(self.take_number())?
            }
            _ => return Ok(None),
        }))
    }

    fn take_number(&mut self) -> &'t str {
        let is_hex = self.0.starts_with("0x") || self.0.starts_with("0X");
        let mut previous = ' ';
        let is_beyond = |character: char| {
            let is_sign = "+-".contains(character) && "eE".contains(previous) && !is_hex;
            previous = character;
            !(character.is_alphanumeric() || character == '.' || character == '_' || is_sign)
        };
        self.take(self.0.find(is_beyond).unwrap_or(self.0.len()))
    }

    fn take_quoted(&mut self, quote: u8) -> Option<Vec<u8>> {
        let (mut rest, mut bytes) = (&self.0.as_bytes()[1..], Vec::new());
        loop {
            match *rest.split_off_first()? {
                b'\\' => bytes.push(escape(&mut rest)?),
                byte if byte != quote => bytes.push(byte),
                _ => break,
            }
        }
        self.take(self.0.len() - rest.len());
        Some(bytes)
    }
}

/// Takes what follows a backslash.
fn escape(rest: &mut &[u8]) -> Option<u8> {
    let digits = |rest: &mut &[u8], radix: u32, limit: usize| {
        let values: Vec<_> =
            rest.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix)).collect();
        *rest = &rest[values.len()..];
        values.into_iter().reduce(|number, digit| number * radix + digit).map(|number| number as u8)
    };
    digits(rest, 8, 3).or_else(|| match *rest.split_off_first()? {
        b'x' => digits(rest, 16, 2),
        b'e' => Some(0x1b),
        byte => {
            Some(b"abtnvfr".iter().position(|&letter| letter == byte).map_or(byte, |index| index as u8 + 7))
        }
    })
}

fn number(text: &str) -> Result<Node> {
    let invalid = || Error::invalid(format!("Invalid number \"{text}\"."));
    let lower = text.to_ascii_lowercase();
    if !lower.starts_with("0x") && lower.contains(['.', 'e']) {
        let (format, value) = match lower.strip_suffix('f') {
            Some(digits) => (Format::F32, digits.parse::<f32>().map(f64::from)),
            None => (Format::F64, lower.strip_suffix('l').unwrap_or(&lower).parse()),
        };
        return Ok(Node::number(Scalar::Float(format), from_float(value.map_err(|_| invalid())?)));
    }
    let (digits, suffix) = lower.split_at(lower.trim_end_matches(['u', 'l']).len());
    let prefixed = [("0x", 16), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((digits, if digits.starts_with('0') { 8 } else { 10 }));
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => Error::invalid("Numeric constant too large."),
        _ => invalid(),
    })?;
    // It has the first type that holds it. A decimal is unsigned only by its suffix, or if nothing signed will do.
    let (is_unsigned, longs) = (suffix.contains('u'), suffix.matches('l').count());
    let is_long =
        longs > 0 || value > if is_unsigned || radix != 10 { u32::MAX.into() } else { i32::MAX as u64 };
    let is_unsigned = is_unsigned || value > if is_long { i64::MAX as u64 } else { i32::MAX as u64 };
    let mut words = vec!["long"; longs.max(is_long.into())];
    words.push(if is_unsigned { "unsigned" } else { "signed" });
    Ok(Node::leaf(Type::fundamental(&words).ok_or_else(invalid)?, Op::Number(value.into())))
}
