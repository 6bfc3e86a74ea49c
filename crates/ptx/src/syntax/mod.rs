//! PTX text to a syntax tree.

pub mod ast;
mod body;
mod cursor;
mod declaration;
mod expression;
mod initializer;
mod lexer;
mod module;
mod operand;
mod scalar;
mod section;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

pub use ast::*;
pub use section::{Reference, SectionData};

/// Modules up to this size have every body checked when they are opened. Larger ones are
/// libraries, of which a program runs a small part.
const EAGER_LIMIT: usize = 2 << 20;

/// The most text in one module, or that one container may expand to. Offsets in it fit 32 bits.
pub(crate) const MAX_SIZE: usize = 2 << 30;
/// How many inlined calls may lie around one instruction, each of which is a frame of it.
pub(crate) const MAX_INLINING: usize = 4096;

/// Why PTX text could not be parsed, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("PTX line {line}, column {column}: {message}")]
pub struct SyntaxError {
    pub line: u32,
    pub column: u32,
    /// The offending line, shortened if it is very long.
    pub text: String,
    /// What was expected, and what was found.
    pub message: String,
}

/// One parsed PTX module, with its text.
pub struct Module {
    pub version: Version,
    pub target: Target,
    /// 32 or 64.
    pub address_size: u32,
    /// Module-scope variables, each name once: a definition replaces its declarations.
    pub variables: Vec<Variable>,
    /// Kernels and functions, each name once: a definition replaces its declarations.
    pub functions: Vec<Function>,
    pub aliases: Vec<Alias>,
    /// The paths that `.file` directives give, by index.
    pub files: FxHashMap<u32, String>,
    pub sections: Vec<Section>,
    text: String,
    bodies: Vec<OnceLock<Result<Body, SyntaxError>>>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Module {
    /// Parses PTX text. It need not be UTF-8, and ends at a NUL if it has one.
    pub fn parse(text: impl Into<Vec<u8>>) -> Result<Self, SyntaxError> {
        let text = decode(text.into());
        if text.len() > MAX_SIZE {
            let message = "the module is larger than the limit of 2 GiB; split it".into();
            return Err(SyntaxError { line: 1, column: 1, text: String::new(), message });
        }
        let module = module::parse(text)?;
        if !module.is_library() {
            for function in 0..module.functions.len() {
                module.body(function)?;
            }
        }
        Ok(module)
    }

    /// Whether it is so large that a mistake in a body is found only when that is first needed.
    pub fn is_library(&self) -> bool {
        self.text.len() > EAGER_LIMIT
    }

    /// The body of `self.functions[function]`, parsed on first use. That of a declaration is empty.
    pub fn body(&self, function: usize) -> Result<&Body, SyntaxError> {
        let parse = || match &self.functions[function].body {
            Some(span) => body::parse(&self.text, span),
            None => Ok(Body::default()),
        };
        self.bodies[function].get_or_init(parse).as_ref().map_err(Clone::clone)
    }

    /// The text of the body of `self.functions[function]`; empty for a declaration.
    pub fn body_text(&self, function: usize) -> &str {
        self.functions[function].body.as_ref().map_or("", |span| &self.text[span.bytes.clone()])
    }

    /// The lines of `self.functions[function]`, from its first directive to its closing brace.
    pub fn lines_of(&self, function: usize) -> std::ops::RangeInclusive<u32> {
        let Function { line, body, .. } = &self.functions[function];
        let breaks = memchr::memchr_iter(b'\n', self.body_text(function).as_bytes()).count() as u32;
        *line..=body.as_ref().map_or(*line, |span| span.line + breaks)
    }

    /// Assembles the data of every section with this name, such as `.debug_str`.
    pub fn section_data(&self, name: &str) -> Result<SectionData, SyntaxError> {
        let spans = self.sections.iter().filter(|section| section.name == name).map(|section| &section.span);
        section::assemble(&self.text, spans)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A line of the text, counted from 1, without its line ending.
    pub fn line_text(&self, line: u32) -> Option<&str> {
        let starts = self.line_starts.get_or_init(|| {
            let later = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|newline| newline + 1);
            std::iter::once(0).chain(later).collect()
        });
        let start = *starts.get((line as usize).checked_sub(1)?)?;
        Some(self.text[start..].lines().next().unwrap_or(""))
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Module").field("target", &self.target.name).finish_non_exhaustive()
    }
}

fn decode(mut bytes: Vec<u8>) -> String {
    const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
    if let Some(end) = memchr::memchr(0, &bytes) {
        bytes.truncate(end);
    }
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// The `.target` of PTX text, found without parsing the rest of it.
pub fn target_of(text: &[u8]) -> Result<Target, SyntaxError> {
    /// Usually room for the comments that come before the first directive.
    const HEAD: usize = 64 << 10;
    let in_first = |length: usize| module::parse_target(&decode(text[..text.len().min(length)].to_vec()));
    in_first(HEAD).or_else(|_| in_first(MAX_SIZE))
}
