//! The output of the commands that answer a question: text on standard output, and perhaps JSON.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::Path;

use report::Failure;
use report::text::{Sources, printable};
use serde::Serialize;

use crate::exit::Fatal;
use crate::result_file;
use crate::terminal::Terminal;

/// The version of the JSON that `inspect` and `doctor` write.
const JSON_VERSION: u32 = 1;
const WIDTH: usize = 100;

/// Lines for standard output, in which nothing that a file supplied can act on the terminal.
pub struct Answer {
    out: BufWriter<StdoutLock<'static>>,
    error: Option<io::Error>,
}

impl Answer {
    /// Runs a command, and gives its exit code.
    pub fn give(command: impl FnOnce(&mut Self) -> Result<u8, Fatal>) -> u8 {
        let mut answer = Self { out: BufWriter::new(io::stdout().lock()), error: None };
        let outcome = command(&mut answer);
        let written = answer.finish();
        outcome.and_then(|code| Ok(written.map(|()| code)?)).unwrap_or_else(|Fatal { code, failure }| {
            Terminal::new(Sources::default()).failure(&failure);
            code
        })
    }

    pub fn line(&mut self, text: impl Display) {
        if self.error.is_none() {
            let pieces: Vec<String> = text.to_string().split('\t').map(printable).collect();
            self.error = writeln!(self.out, "{}", pieces.join("\t")).err();
        }
    }

    /// Prose, folded at spaces. Later lines are indented as far as `lead` reaches.
    pub fn paragraph(&mut self, lead: &str, text: &str) {
        let (mut line, indent) = (lead.to_owned(), lead.chars().count());
        for word in text.split_whitespace() {
            let length = line.chars().count();
            if length > indent && length + word.chars().count() >= WIDTH {
                self.line(std::mem::replace(&mut line, " ".repeat(indent)));
            } else if length > indent {
                line.push(' ');
            }
            line += word;
        }
        self.line(line);
    }

    fn finish(mut self) -> Result<(), Failure> {
        judge_output(self.error.take().or_else(|| self.out.flush().err()))
    }
}

/// What an error of standard output means. A reader that stops early, as `head` does, is no failure.
pub fn judge_output(error: Option<io::Error>) -> Result<(), Failure> {
    match error {
        Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(
            format!("cannot write to standard output: {error}"),
            "send it somewhere that has room",
        )),
        _ => Ok(()),
    }
}

/// Writes `content`, after a version, to the file of `--json` if there is one.
pub fn write_json(path: Option<&Path>, content: &impl Serialize) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        #[serde(flatten)]
        content: &'a T,
    }
    let Some(path) = path else { return Ok(()) };
    serde_json::to_string_pretty(&Versioned { version: JSON_VERSION, content })
        .map_err(io::Error::other)
        .and_then(|json| result_file::replace(path, (json + "\n").as_bytes()))
        .map_err(|error| result_file::cannot_write("--json", path, &error))
}

/// Refuses a `--json` that would replace the file that is being examined.
pub fn protect_input(json: Option<&Path>, input: &Path) -> Result<(), Fatal> {
    match json.and_then(|json| json.canonicalize().ok()) {
        Some(json) if input.canonicalize().is_ok_and(|input| input == json) => Err(Fatal::new(
            crate::exit::BAD_USAGE,
            format!("--json would replace {}", input.display()),
            "give --json the name of another file",
        )),
        _ => Ok(()),
    }
}
