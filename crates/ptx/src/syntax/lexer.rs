//! Splits PTX text into tokens, and skips braced blocks without doing so.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or an opcode.
    Word,
    /// A directive, type or modifier, with its dot.
    Dotted,
    Number,
    /// With its quotes.
    String,
    Punctuation,
    /// A character that starts no token, or a string or comment that is never closed.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    pub line: u32,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    line: u32,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    /// A lexer that starts at a byte offset, which lies on the given line.
    pub fn new(text: &'a str, position: usize, line: u32) -> Self {
        Self { text, position, line }
    }

    pub fn next_token(&mut self) -> Token<'a> {
        self.skip_blanks();
        let start = self.position;
        let (kind, end) = self.classify(start);
        self.position = end;
        Token { kind, text: &self.text[start..end], start, line: self.line }
    }

    /// Moves past the brace that closes the one just read, and returns the new position.
    pub fn skip_block(&mut self) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let mut at = self.position;
        let (mut depth, mut next) = (1usize, 0);
        while depth > 0 {
            // Searching again after each string that comes first would take quadratic time.
            if next < at {
                next = at + memchr::memchr3(b'{', b'}', b'/', &bytes[at..])?;
            }
            if let Some(quote) = memchr::memchr(b'"', &bytes[at..next]) {
                at = self.string_end(at + quote)?;
                continue;
            }
            at = next + 1;
            match bytes[next] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ if matches!(self.byte(at), b'/' | b'*') => at = self.comment_end(next)?,
                _ => {}
            }
        }
        self.move_to(at);
        Some(at)
    }

    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn move_to(&mut self, end: usize) {
        let newlines = memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.position..end]).count();
        self.line = self.line.saturating_add(newlines as u32);
        self.position = end;
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.byte(self.position) {
                b'\n' => {
                    self.line = self.line.saturating_add(1);
                    self.position += 1;
                }
                b' ' | b'\t' | b'\r' | 0x0b | 0x0c => self.position += 1,
                b'/' => match self.comment_end(self.position) {
                    Some(end) => self.move_to(end),
                    None => return,
                },
                _ => return,
            }
        }
    }

    fn comment_end(&self, slash: usize) -> Option<usize> {
        let rest = self.text.as_bytes().get(slash + 2..)?;
        let length = match self.byte(slash + 1) {
            b'/' => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            b'*' => memchr::memmem::find(rest, b"*/")? + 2,
            _ => return None,
        };
        Some(slash + 2 + length)
    }

    fn string_end(&self, quote: usize) -> Option<usize> {
        let mut at = quote + 1;
        loop {
            match self.byte(at) {
                b'"' => return Some(at + 1),
                b'\n' | 0 => return None,
                b'\\' if self.byte(at + 1) != b'\n' => at += 2,
                _ => at += 1,
            }
        }
    }

    fn word_end(&self, mut at: usize) -> usize {
        while is_word_byte(self.byte(at)) {
            at += 1;
        }
        at
    }

    fn dotted_end(&self, dot: usize) -> usize {
        let mut end = self.word_end(dot + 1);
        while self.byte(end) == b':' && self.byte(end + 1) == b':' {
            end = self.word_end(end + 2);
        }
        end
    }

    fn number_end(&self, start: usize) -> usize {
        let mut end = self.word_end(start);
        if self.byte(start) == b'0' && matches!(self.byte(start + 1) | 0x20, b'x' | b'b' | b'f' | b'd') {
            return end;
        }
        if self.byte(end) == b'.' {
            end = self.word_end(end + 1);
        }
        if matches!(self.byte(end - 1), b'e' | b'E') && matches!(self.byte(end), b'+' | b'-') {
            end = self.word_end(end + 1);
        }
        end
    }

    fn classify(&self, start: usize) -> (Kind, usize) {
        let Some(first) = self.text[start..].chars().next() else { return (Kind::End, start) };
        match (first, self.byte(start + 1)) {
            ('0'..='9', _) => (Kind::Number, self.number_end(start)),
            ('a'..='z' | 'A'..='Z' | '_' | '$', _) => (Kind::Word, self.word_end(start)),
            ('%', next) if is_word_byte(next) => (Kind::Word, self.word_end(start + 1)),
            // A modifier such as `.2d` starts with a digit too.
            ('.', b'0'..=b'9') if self.text[start..self.number_end(start + 1)].parse::<f64>().is_ok() => {
                (Kind::Number, self.number_end(start + 1))
            }
            ('.', next) if is_word_byte(next) => (Kind::Dotted, self.dotted_end(start)),
            ('"', _) => self.string_end(start).map_or((Kind::Invalid, start + 1), |end| (Kind::String, end)),
            ('/', b'*') => (Kind::Invalid, self.text.len()),
            ('<', b'<' | b'=') | ('>', b'>' | b'=') | ('=' | '!', b'=') | ('&', b'&') | ('|', b'|') => {
                (Kind::Punctuation, start + 2)
            }
            _ if first.is_ascii_punctuation() => (Kind::Punctuation, start + 1),
            _ => (Kind::Invalid, start + first.len_utf8()),
        }
    }
}
