//! What a run under Warpglass left behind, and the usual assertions on it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::Value;

pub struct Outcome {
    /// `None` if a signal ended Warpglass itself.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The `--json` file, or null if there is none.
    pub json: Value,
}

impl Outcome {
    pub fn new(output: &Output, json: Option<&[u8]>) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            json: json.map_or(Value::Null, |json| serde_json::from_slice(json).expect("valid JSON")),
        }
    }

    #[track_caller]
    pub fn findings(&self) -> &[Value] {
        match self.json["findings"].as_array() {
            Some(findings) => findings,
            None => panic!("no JSON result was written\n{self}"),
        }
    }

    /// The only finding, which must be of this kind.
    #[track_caller]
    pub fn finding(&self, kind: &str) -> &Value {
        match self.findings() {
            [finding] if finding["kind"] == kind => finding,
            _ => panic!("expected exactly one finding, of kind {kind}\n{self}"),
        }
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert!(self.code == Some(code), "expected exit code {code}\n{self}");
        self
    }

    /// The program checked itself and printed `ok` last, and nothing was found.
    #[track_caller]
    pub fn assert_ok(&self) -> &Self {
        assert!(self.stdout.lines().last() == Some("ok"), "expected the program to print ok\n{self}");
        assert!(self.findings().is_empty(), "expected no findings\n{self}");
        self.assert_code(0)
    }

    /// Exit code 66, and one finding, of this kind and with its guilty site on this line. Returns it.
    #[track_caller]
    pub fn assert_fault(&self, kind: &str, line: u64) -> &Value {
        let finding = self.assert_code(66).finding(kind);
        assert!(finding["sites"][0]["line"] == line, "expected the fault on line {line}\n{self}");
        finding
    }

    /// Exit code 66, and a finding of this kind with a site on each of these lines, directly or through
    /// its call chain. There may be other findings. Returns it.
    #[track_caller]
    pub fn assert_names(&self, kind: &str, lines: &[u64]) -> &Value {
        assert!(!lines.is_empty(), "no line is marked");
        let names = |finding: &Value, line: u64| {
            let mut frames = elements(&finding["sites"]).flat_map(|site| elements(&site["frames"]));
            frames.any(|frame| frame["line"] == line)
        };
        let mut of_kind = self.assert_code(66).findings().iter().filter(|finding| finding["kind"] == kind);
        match of_kind.find(|finding| lines.iter().all(|&line| names(finding, line))) {
            Some(finding) => finding,
            None => panic!("expected a finding of kind {kind} that names lines {lines:?}\n{self}"),
        }
    }

    /// Exit code 125, and one `unsupported` finding whose report holds this text. Returns it.
    #[track_caller]
    pub fn assert_unsupported(&self, text: &str) -> &Value {
        self.assert_code(125).assert_says(text).finding("unsupported")
    }

    /// Standard output holds this text.
    #[track_caller]
    pub fn assert_prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "expected standard output to hold {text:?}\n{self}");
        self
    }

    /// Standard error holds this text.
    #[track_caller]
    pub fn assert_says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "expected standard error to hold {text:?}\n{self}");
        self
    }
}

/// What a run left in a folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().expect("the folder exists");
    let mut paths = Vec::from_iter(entries.map(|entry| entry.expect("the folder can be read").path()));
    paths.sort();
    paths
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code: {:?}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
