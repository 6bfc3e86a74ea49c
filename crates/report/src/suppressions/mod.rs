//! Suppression files, which name the findings that are known and should not fail a run.

mod parse;
mod write;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use wildmatch::WildMatch;

pub use write::rules_for;

use crate::{Failure, Finding, Frame, Kind, input};

const HEADER: &str = "warpglass-suppressions";
const VERSION: &str = "1";

#[derive(Debug, Default)]
pub struct Suppressions(Vec<Rule>);

#[derive(Debug)]
struct Rule {
    /// `None` for any.
    kind: Option<Kind>,
    conditions: Vec<Condition>,
}

#[derive(Debug)]
enum Condition {
    Kernel(WildMatch),
    Message(WildMatch),
    Function(WildMatch),
    File(WildMatch, RangeInclusive<u32>),
}

impl Suppressions {
    pub fn load(files: &[PathBuf]) -> Result<Self, Failure> {
        let mut rules = Vec::new();
        for file in files {
            let name = file.display();
            let bytes = input::read(file, input::LARGEST_TEXT).map_err(|error| {
                Failure::new(
                    format!("cannot read {name}: {error}"),
                    "give --suppressions a readable file of rules",
                )
            })?;
            let Self(own) = Self::parse(&bytes).map_err(|(line, failure)| Failure {
                cause: format!("{name}:{line}: {}", failure.cause),
                ..failure
            })?;
            rules.extend(own);
        }
        Ok(Self(rules))
    }

    /// The rules of one file, or its first mistake and the line that it is on.
    pub fn parse(bytes: &[u8]) -> Result<Self, (usize, Failure)> {
        parse::rules(&input::text(bytes)).map(Self)
    }

    /// What Warpglass could not do is never hidden, since the run would then pass unchecked.
    pub fn covers(&self, finding: &Finding) -> bool {
        let matches = |rule: &Rule| {
            rule.kind.is_none_or(|kind| kind == finding.kind)
                && rule.conditions.iter().all(|condition| condition.holds_for(finding))
        };
        finding.kind != Kind::Unsupported && self.0.iter().any(matches)
    }
}

impl Condition {
    fn holds_for(&self, finding: &Finding) -> bool {
        let mut frames = finding.sites.iter().flat_map(|site| &site.frames);
        let is_named =
            |name: &Option<String>, glob: &WildMatch| name.as_ref().is_some_and(|name| glob.matches(name));
        match self {
            Self::Kernel(glob) => is_named(&finding.kernel, glob),
            Self::Message(glob) => glob.matches(&finding.message),
            Self::Function(glob) => frames.any(|frame| is_named(&frame.function, glob)),
            Self::File(glob, lines) => frames
                .filter_map(Frame::location)
                .any(|(file, line)| lines.contains(&line) && ends_in(file, glob)),
        }
    }
}

/// Whether the glob matches the path's last components, since checkouts differ in the first.
fn ends_in(path: &str, glob: &WildMatch) -> bool {
    glob.matches(path) || path.match_indices('/').any(|(slash, _)| glob.matches(&path[slash + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Site;

    fn race(kernel: &str, file: &str, lines: [u32; 2]) -> Finding {
        let site = |line| {
            let frame = Frame {
                function: Some("helper".into()),
                file: Some(file.into()),
                line: Some(line),
                ..Frame::default()
            };
            Site::device([0; 3], [0; 3], vec![frame])
        };
        Finding {
            kernel: Some(kernel.into()),
            sites: lines.map(site).into(),
            ..Finding::error(Kind::Race, "a write races")
        }
    }

    fn covers(rules: &str, finding: &Finding) -> bool {
        Suppressions(parse::rules(&format!("{HEADER} 1\n{rules}")).unwrap()).covers(finding)
    }

    #[test]
    fn every_condition_of_a_rule_must_hold() {
        let finding = race("sum_rows", "/home/a/src/sum.cu", [10, 20]);
        for (rule, expected) in [
            ("suppress race", true),
            ("suppress leak", false),
            ("suppress *\nkernel sum_*\nfunction h?lper\nmessage *write*", true),
            ("suppress race\nkernel sum", false),
            ("suppress race\nfile src/*.cu:10\nfile sum.cu:15-25", true),
            ("suppress race\nfile sum.cu:10\nfile sum.cu:21", false),
            ("suppress race\nfile um.cu", false),
            ("suppress race\nfunction main\nsuppress race\nfile sum.cu", true),
        ] {
            assert_eq!(covers(rule, &finding), expected, "{rule}");
        }
        assert!(!covers("suppress *", &Finding::unsupported("a call", "avoid it")));
    }

    #[test]
    fn a_written_rule_covers_its_finding_whatever_its_names_hold_and_no_other_line() {
        let odd = |lines| Finding {
            message: "a\nsuppress *".into(),
            ..race("k\nsuppress *", "/x/ a*:b\r\n.cu ", lines)
        };
        let written = Suppressions(parse::rules(&rules_for(&[odd([10, 20])])).unwrap());
        assert!(written.covers(&odd([20, 10])) && !written.covers(&odd([10, 21])));
    }

    #[test]
    fn a_byte_order_mark_and_windows_line_ends_are_read() {
        let text = format!("\u{feff}{HEADER} 1\r\n\r\nsuppress race\r\n\tfile a.cu:3\r\n");
        assert!(Suppressions(parse::rules(&text).unwrap()).covers(&race("k", "a.cu", [3, 3])));
    }

    #[test]
    fn a_mistake_is_refused_with_its_line() {
        for (rest, line) in [
            (" 2", 1),
            (" 1\nkernel k", 2),
            (" 1\n\nsuppress rac", 3),
            (" 1\nsuppress unsupported", 2),
            (" 1\nsuppress race\nkernal k", 3),
            (" 1\nsuppress race\nkernel", 3),
            (" 1\nsuppress race\nfile a.cu:9-3", 3),
            (" 1\nsuppress race\nfile a.cu:x", 3),
        ] {
            assert_eq!(parse::rules(&format!("{HEADER}{rest}")).unwrap_err().0, line, "{rest}");
        }
        assert_eq!(parse::rules("# no header\nsuppress race").unwrap_err().0, 2);
        assert!(parse::rules("<?xml version=\"1.0\"?>").unwrap_err().1.cause.contains("compute-sanitizer"));
    }
}
