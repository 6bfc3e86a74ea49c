//! One process's folder, and the three files in which each call is written there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::IgnoredAny;

use crate::record::{Call, Records};
use crate::sheet::{self, Format, Sheet};

const TIMELINE_START: &str = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";

static LOG: Format = Format { name: "log.txt", ending: "\n", is_whole: |line| line.ends_with(b" us)") };
static CALLS: Format = Format { name: "calls.jsonl", ending: "\n", is_whole: is_json };
/// Chrome's trace event format, which Perfetto opens. Each line but the first begins with its comma.
static TIMELINE: Format = Format {
    name: "timeline.json",
    ending: "\n]}\n",
    is_whole: |line| {
        line.strip_prefix(TIMELINE_START.as_bytes()).or(line.strip_prefix(b",")).is_some_and(is_json)
    },
};

fn is_json(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

pub struct Folder {
    path: PathBuf,
    process: String,
    calls: Sheet,
    log: Sheet,
    timeline: Sheet,
    records: Records,
}

impl Folder {
    /// Makes a new folder under `out`, which is named for the calling process.
    pub fn create(out: &Path, program: &str) -> io::Result<Self> {
        let plain =
            |letter: char| if letter.is_alphanumeric() || "+-_.".contains(letter) { letter } else { '_' };
        let name: String = program.trim_start_matches('.').chars().take(50).map(plain).collect();
        let path = create_unique(out, &format!("{name}-{}", std::process::id()))?;
        Self::begin(path.clone(), program).inspect_err(|_| _ = fs::remove_dir_all(path))
    }

    fn begin(path: PathBuf, program: &str) -> io::Result<Self> {
        let process = std::process::id();
        let mut folder = Self {
            calls: Sheet::create(&path, &CALLS)?,
            log: Sheet::create(&path, &LOG)?,
            timeline: Sheet::create(&path, &TIMELINE)?,
            records: Records::default(),
            process: process.to_string(),
            path,
        };
        let naming =
            serde_json::json!({"name": "process_name", "ph": "M", "pid": process, "args": {"name": program}});
        folder.timeline.append(format!("{TIMELINE_START}{naming}").as_bytes())?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&mut self, call: &Call) -> io::Result<()> {
        self.records.format(call, &self.process);
        self.calls.append(self.records.json.as_ref())?;
        self.log.append(self.records.text.as_ref())?;
        self.timeline.append(self.records.event.as_ref())
    }
}

/// Process identifiers come round again, and a process keeps its own through `exec`.
fn create_unique(out: &Path, name: &str) -> io::Result<PathBuf> {
    let mut path = out.join(name);
    for repeat in 2.. {
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                path = out.join(format!("{name}-{repeat}"))
            }
            result => return result.map(|()| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// Trims the files of a process that has ended.
pub fn tidy(folder: &Path) -> io::Result<()> {
    [&CALLS, &LOG, &TIMELINE].into_iter().try_for_each(|format| sheet::tidy(folder, format))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_comes_again_gets_another_folder() {
        let out = tempfile::tempdir().unwrap();
        let [first, second] = ["../a b"; 2].map(|program| Folder::create(out.path(), program).unwrap().path);
        assert_eq!(first, out.path().join(format!("_a_b-{}", std::process::id())));
        assert_eq!(second, out.path().join(format!("_a_b-{}-2", std::process::id())));
    }
}
