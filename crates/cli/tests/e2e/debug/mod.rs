//! `warpglass debug` and `warpglass dap`, and a harness for transcripts of batch mode.

mod amd;
mod cores;
mod dap;
mod gdb;
mod history;
mod looking;
mod manual;
mod moving;
mod patching;
mod process;
mod programs;
mod prompt;
mod stopping;
mod values_device;
mod values_gdb;
mod values_paths;
mod watching;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{Build, Outcome, line_containing, output_guarded, warpglass};

/// A program built as for a debugger, with `nvcc -g -G`.
pub fn debug_build(source: &str) -> PathBuf {
    Build::nvcc(source).flags(["-g", "-G"]).compile()
}

/// `FILE:LINE` for the one line of a source that holds `text`.
pub fn place(source: &str, text: &str) -> String {
    format!("{}:{}", Path::new(source).file_name().unwrap().display(), line_containing(source, text))
}

/// One `warpglass debug --batch [options] -ex COMMAND... -- TARGET [arguments]`, from the repository's root.
#[must_use]
pub struct Batch {
    options: Vec<OsString>,
    target: Vec<OsString>,
}

impl Batch {
    pub fn new(target: impl Into<OsString>) -> Self {
        Self { options: Vec::new(), target: vec![target.into()] }
    }

    /// Adds options for Warpglass, such as `["--check"]`.
    pub fn options(mut self, options: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.options.extend(options.into_iter().map(Into::into));
        self
    }

    /// Adds an argument for the program.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.target.push(argument.into());
        self
    }

    pub fn command(self, commands: &[&str]) -> Command {
        let mut command = warpglass();
        command.args(["debug", "--batch"]).args(self.options);
        command.args(commands.iter().flat_map(|each| ["-ex", each])).arg("--").args(self.target);
        command
    }

    pub fn run(self, commands: &[&str]) -> Outcome {
        Outcome::new(&output_guarded(&mut self.command(commands)), None)
    }
}

/// Assertions on standard output, which holds the debugger's answers and what the program prints.
pub trait Transcript {
    /// It holds these texts, in this order.
    fn assert_shows(&self, texts: &[&str]) -> &Self;
    /// Neither it nor standard error holds this text.
    fn assert_lacks(&self, text: &str) -> &Self;
}

impl Transcript for Outcome {
    #[track_caller]
    fn assert_shows(&self, texts: &[&str]) -> &Self {
        let mut rest = self.stdout.as_str();
        for (index, text) in texts.iter().enumerate() {
            let Some((_, after)) = rest.split_once(text) else {
                panic!("expected {text:?} after {:?}\n{self}", &texts[..index])
            };
            rest = after;
        }
        self
    }

    #[track_caller]
    fn assert_lacks(&self, text: &str) -> &Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "expected no {text:?}\n{self}");
        self
    }
}
