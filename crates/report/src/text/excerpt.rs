//! The line of source, or the instruction, that a site points at.

use annotate_snippets::{AnnotationKind, Element, Origin, Snippet};

use super::Sources;
use super::expression::{Clues, selects_member, underline};
use super::words::{self, is_unsafe, printable};
use crate::{Frame, Platform, Site, user_frame};

/// A longer line is named but not shown. Nobody wrote it, and searching it would take long.
const LONGEST_LINE: usize = 10_000;

/// What is written beside the underline.
pub(super) enum Label {
    Text(String),
    /// It takes the memory for an array of values as wide as the access.
    Element(crate::Element),
}

impl Label {
    /// An element is left out beside a member of a structure, whose array has other elements.
    fn beside(self, code: &str) -> Option<String> {
        match self {
            Self::Text(text) => Some(printable(&text)),
            Self::Element(element) => (!selects_member(code)).then(|| words::element(element)),
        }
    }
}

pub(super) fn of_site(
    site: &Site,
    platform: Platform,
    label: Option<Label>,
    variable: Option<&str>,
    sources: &Sources,
) -> Option<Element<'static>> {
    let Some(frame) = user_frame(&site.frames) else {
        let instruction = site.instruction.as_ref()?;
        let text = displayable(&instruction.text.split_whitespace().collect::<Vec<_>>().join(" "));
        let (path, text) = match platform {
            Platform::Cuda => ("<ptx>", text),
            Platform::Hip => ("<code object>", format!("{:#x}: {text}", instruction.line)),
        };
        let annotation =
            AnnotationKind::Primary.span(0..text.len()).label(label.and_then(|label| label.beside("")));
        return Some(
            Snippet::source(text)
                .path(path)
                .line_start(instruction.line as usize)
                .annotation(annotation)
                .into(),
        );
    };
    let (file, line) = frame.location()?;
    let path = printable(&sources.shorten(file));
    let text = sources.read(file).and_then(|source| source.lines().nth(line as usize - 1).map(displayable));
    let Some(text) = text.filter(|text| text.len() <= LONGEST_LINE) else {
        return Some(Origin::path(path).line(line as usize).into());
    };
    let clues = Clues { column: frame.column, access: site.access, variable, callee: callee(site, frame) };
    let span = underline(&text, clues);
    let label = label.and_then(|label| label.beside(&text[span.clone()]));
    let annotation = AnnotationKind::Primary.span(span).label(label);
    Some(Snippet::source(text).path(path).line_start(line as usize).annotation(annotation).into())
}

/// The function that `frame` calls, unless it is the innermost.
fn callee<'a>(site: &'a Site, frame: &Frame) -> Option<&'a str> {
    let inner = site.frames.iter().take_while(|&inner| !std::ptr::eq(inner, frame)).last()?;
    Some(inner.function.as_deref().unwrap_or_default())
}

/// A line of code in which each character still takes one column.
fn displayable(line: &str) -> String {
    line.replace(|character| character != '\t' && is_unsafe(character), "?")
}
