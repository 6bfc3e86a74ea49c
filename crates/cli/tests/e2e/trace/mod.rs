//! `warpglass trace`, on the virtual GPU and forwarding to a driver.

mod decoding;
mod files;
mod forwarding;
mod options;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use testkit::{Build, Outcome, Run, files_in};

const RUNTIME: &str = "tests/programs/trace/runtime.cu";

/// nvcc's default build, which has a static runtime.
fn runtime_program() -> Build {
    Build::nvcc(RUNTIME).flag("-g")
}

fn sub_test(name: &str) -> Run {
    traced(runtime_program().compile()).arg(name)
}

fn traced(program: impl Into<OsString>) -> Run {
    Run::tool("trace", program)
}

/// A finished run, and the folder that it wrote.
struct Trace {
    outcome: Outcome,
    out: TempDir,
}

impl Trace {
    fn of(run: Run) -> Self {
        let out = tempfile::tempdir().unwrap();
        Self { outcome: run.options(["--out".as_ref(), out.path()]).finish(), out }
    }

    #[track_caller]
    fn folder(&self) -> PathBuf {
        let [folder] = &files_in(self.out.path())[..] else {
            panic!("expected one folder\n{}", self.outcome)
        };
        folder.clone()
    }

    #[track_caller]
    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.folder().join(file)).unwrap()
    }

    #[track_caller]
    fn calls(&self) -> Vec<Value> {
        calls_in(&self.folder())
    }

    #[track_caller]
    fn functions(&self) -> Vec<String> {
        self.calls().iter().map(|call| call["function"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    fn calls_of(&self, function: &str) -> Vec<Value> {
        let calls = Vec::from_iter(self.calls().into_iter().filter(|call| call["function"] == function));
        assert!(!calls.is_empty(), "no call of {function} in\n{}\n{}", self.text("log.txt"), self.outcome);
        calls
    }

    /// The arguments of the first call.
    #[track_caller]
    fn arguments(&self, function: &str) -> Value {
        self.calls_of(function)[0]["args"].clone()
    }
}

fn calls_in(folder: &Path) -> Vec<Value> {
    let lines = fs::read_to_string(folder.join("calls.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The allocation and offset of a decoded pointer.
#[track_caller]
fn place(pointer: &Value) -> (u64, u64) {
    let place = pointer["allocation"].as_u64().zip(pointer["offset"].as_u64());
    place.unwrap_or_else(|| panic!("{pointer} points into no allocation"))
}
