//! Writes the suppression file that covers a run's findings.

use super::{HEADER, VERSION};
use crate::text::printable;
use crate::{Finding, Kind, Site, user_frame};

pub fn rules_for(findings: &[Finding]) -> String {
    let rules = findings.iter().filter(|finding| finding.kind != Kind::Unsupported).map(rule);
    format!("{HEADER} {VERSION}\n{}", rules.collect::<String>())
}

fn rule(finding: &Finding) -> String {
    let mut conditions: Vec<String> = finding.sites.iter().filter_map(place).collect();
    conditions.dedup();
    // Without a line, only the message tells one failed call from the next.
    let has_line = finding.sites.iter().any(|site| user_frame(&site.frames).is_some());
    if !has_line && (conditions.is_empty() || finding.kind == Kind::ApiError) {
        conditions.push(format!("message {}", literal(&finding.message)));
    }
    let kernel = finding.kernel.iter().map(|kernel| format!("kernel {}", literal(kernel)));
    let body: String = kernel.chain(conditions).map(|condition| format!("  {condition}\n")).collect();
    format!("\n# {}\nsuppress {}\n{body}", printable(&finding.message), finding.kind.name())
}

fn place(site: &Site) -> Option<String> {
    match user_frame(&site.frames).and_then(|frame| frame.location()) {
        Some((file, line)) => Some(format!("file {}:{line}", literal(file.rsplit('/').next()?))),
        None => Some(format!("function {}", literal(site.frames.first()?.function.as_ref()?))),
    }
}

/// A glob for this text, with `?` for each character that the format would not read back.
fn literal(text: &str) -> String {
    let is_lost = |at: usize, character: char| {
        let is_at_an_end = at == 0 || at + character.len_utf8() == text.len();
        character == '*' || character.is_control() || (is_at_an_end && character.is_whitespace())
    };
    text.char_indices().map(|(at, character)| if is_lost(at, character) { '?' } else { character }).collect()
}
