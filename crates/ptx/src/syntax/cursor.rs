//! The parser's view of the tokens: one token of lookahead, and errors that say where they are.

use super::lexer::{Kind, Lexer, Token};
use super::{BodySpan, Name, SyntaxError};

pub type Parsed<T> = Result<T, SyntaxError>;

/// How deeply brackets and operators may nest, so that no input overflows the stack.
const MAX_NESTING: u32 = 64;
/// How many bytes may be made for what the text leaves unwritten, such as the rest of an initialiser's row: outside
/// functions in all, and inside one for each byte of its text.
const MODULE_SHORTHAND: u64 = 64 << 20;
const BODY_SHORTHAND_RATIO: u64 = 256;
/// How many characters of a line or a token an error quotes.
const MAX_QUOTED_LINE: usize = 200;
const MAX_QUOTED_TOKEN: usize = 40;

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    previous: Token<'a>,
    nesting: u32,
    shorthand_left: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::starting(text, 0, 1, MODULE_SHORTHAND)
    }

    /// A cursor on the opening brace of a block.
    pub fn at_block(text: &'a str, span: &BodySpan) -> Self {
        let shorthand = MODULE_SHORTHAND.min(BODY_SHORTHAND_RATIO * span.bytes.len() as u64);
        Self::starting(text, span.bytes.start, span.line, shorthand)
    }

    fn starting(text: &'a str, position: usize, line: u32, shorthand_left: u64) -> Self {
        let mut lexer = Lexer::new(text, position, line);
        let token = lexer.next_token();
        Self { text, lexer, token, previous: token, nesting: 0, shorthand_left }
    }

    /// Takes the current token.
    pub fn advance(&mut self) -> Token<'a> {
        self.previous = std::mem::replace(&mut self.token, self.lexer.next_token());
        self.previous
    }

    /// Where the last token that was taken ends.
    pub fn end_of_previous(&self) -> usize {
        self.previous.start + self.previous.text.len()
    }

    /// The token after the current one.
    pub fn peek(&self) -> Token<'a> {
        self.lexer.clone().next_token()
    }

    pub fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.missing(&format!("`{text}`"))) }
    }

    /// Takes a token of this kind, or says that `what` was expected.
    pub fn take(&mut self, kind: Kind, what: &str) -> Parsed<&'a str> {
        if self.token.kind == kind { Ok(self.advance().text) } else { Err(self.expected(what)) }
    }

    pub fn name(&mut self, what: &str) -> Parsed<Name> {
        self.take(Kind::Word, what).map(Name::new)
    }

    /// Takes a dotted word, if one is next, and returns it without its dot.
    pub fn modifier(&mut self) -> Option<Name> {
        (self.token.kind == Kind::Dotted).then(|| Name::new(&self.advance().text[1..]))
    }

    pub fn string(&mut self) -> Parsed<String> {
        let quoted = self.take(Kind::String, "a string")?;
        Ok(unescape(&quoted[1..quoted.len() - 1]))
    }

    /// One or more items with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, and then `close`.
    pub fn list<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.missing(&format!("`,` or `{close}`"))) }
    }

    /// Runs a recursive step of the parser.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error_at(self.token, format!("nested more than {MAX_NESTING} levels deep")));
        }
        self.nesting += 1;
        let result = step(self);
        self.nesting -= 1;
        result
    }

    /// Counts bytes that are about to be made for the shorthand at `token`.
    pub fn expand(&mut self, token: Token<'_>, bytes: u64) -> Parsed<()> {
        let too_much =
            || "this leaves more unwritten than the limit allows; write every element out".to_owned();
        self.shorthand_left =
            self.shorthand_left.checked_sub(bytes).ok_or_else(|| self.error_at(token, too_much()))?;
        Ok(())
    }

    /// Skips the block that the current token opens. If it is never closed, nothing moves.
    pub fn skip_block(&mut self) -> Option<BodySpan> {
        let end = self.lexer.skip_block()?;
        let open = self.advance();
        Some(BodySpan { bytes: open.start..end, line: open.line })
    }

    /// An error at the current token.
    pub fn expected(&self, what: &str) -> SyntaxError {
        self.error_at(self.token, format!("expected {what}, found {}", describe(self.token)))
    }

    /// An error for absent punctuation, which belongs on the line that lacks it rather than the next.
    fn missing(&self, what: &str) -> SyntaxError {
        let error = self.expected(what);
        if self.previous.line == self.token.line {
            return error;
        }
        let after = Token { start: self.previous.start + self.previous.text.len(), ..self.previous };
        self.error_at(after, error.message)
    }

    pub fn error_at(&self, token: Token<'_>, message: String) -> SyntaxError {
        let line_start = self.text[..token.start].rfind('\n').map_or(0, |newline| newline + 1);
        let column = self.text[line_start..token.start].chars().count() as u32 + 1;
        let line = self.text[line_start..].lines().next().unwrap_or("");
        SyntaxError { line: token.line, column, text: shorten(line, MAX_QUOTED_LINE), message }
    }
}

fn describe(token: Token<'_>) -> String {
    match (token.kind, token.text) {
        (Kind::End, _) => "the end of the text".to_owned(),
        (Kind::Invalid, "\"") => "a string that is never closed".to_owned(),
        (Kind::Invalid, text) if text.starts_with("/*") => "a comment that is never closed".to_owned(),
        (Kind::Invalid, text) => format!("the character `{}`", text.escape_default()),
        (_, text) => format!("`{}`", shorten(text, MAX_QUOTED_TOKEN)),
    }
}

fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Compilers escape quotes and backslashes in paths, and write bytes beyond ASCII in octal.
fn unescape(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    loop {
        let (byte, tail) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail)
            }
            [b'\\', byte @ (b'\\' | b'"'), tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}
