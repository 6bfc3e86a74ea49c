//! How coordinates and other people's text are written.

pub use crate::numbers::{counted, thousands};
use crate::{Element, Site};

/// Whether a character could move the cursor, change colours or reorder the text around it.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a program or its files, with anything that a terminal would obey written as an escape.
pub fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            result.extend(character.escape_default());
        } else {
            result.push(character);
        }
    }
    result
}

/// The same, but with line ends and tabs kept.
pub fn printable_layout(text: &str) -> String {
    let piece = |piece: &str| {
        let content = piece.trim_end_matches(['\n', '\t']);
        printable(content) + &piece[content.len()..]
    };
    text.split_inclusive(['\n', '\t']).map(piece).collect()
}

pub(super) fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

pub(super) fn launches(count: u64) -> String {
    format!("{} launch{}", thousands(count), if count == 1 { "" } else { "es" })
}

pub(super) fn element(element: Element) -> String {
    format!("element {} of {}", element.index, element.count)
}

/// `<<<4, (16,16)>>>`
pub fn launch_shape(grid: [u32; 3], block: [u32; 3], shared: u64) -> String {
    let extent = |extent: [u32; 3]| match extent {
        [x, 1, 1] => format!("{x}"),
        [x, y, 1] => format!("({x},{y})"),
        all => coordinates(all),
    };
    let shared = if shared == 0 { String::new() } else { format!(", {shared}") };
    format!("<<<{}, {}{shared}>>>", extent(grid), extent(block))
}

/// `block (3,0,0) thread (217,0,0)`
pub(super) fn thread(site: &Site) -> Option<String> {
    let thread = site.thread.map(|thread| format!(" thread {}", coordinates(thread))).unwrap_or_default();
    Some(format!("block {}{thread}", coordinates(site.block?)))
}

fn coordinates([x, y, z]: [u32; 3]) -> String {
    format!("({x},{y},{z})")
}
