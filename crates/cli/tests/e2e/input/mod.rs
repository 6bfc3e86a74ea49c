//! Input that is too large, damaged, saved in unusual ways, or full of control characters.

mod control_characters;
mod damage;
mod limits;
mod saved_text;

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use testkit::{Outcome, output_guarded, repository, warpglass};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
/// Makes the bundled example read beyond its first buffer, on line 12 of its source.
const OVERRUN: &str = "--kernel blur --block 2 --arg f32[2] --arg f32[2] --arg 1 --arg 2";

const MEMORY_CAP: u64 = 512 << 20;
const PROCESSOR_SECONDS: u64 = 20;

/// A folder in which commands run under caps on memory and processor time. Its name has a space and an accent.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("déjà vu").tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// A file of zeros that takes no room.
    fn sparse(&self, name: &str, start: &str, size: u64) {
        File::options().write(true).open(self.write(name, start)).unwrap().set_len(size).unwrap();
    }

    /// `words` are split at spaces, and `more` are not.
    fn command(&self, words: &str, more: &[&str]) -> Command {
        let cap = |resource, limit| {
            // SAFETY: the call only reads the structure.
            match unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) } {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        };
        let mut command = warpglass();
        command.args(words.split(' ')).args(more).current_dir(&self.0);
        // A device reserves terabytes of addresses, so the cap is on writable memory.
        let set_caps =
            move || cap(libc::RLIMIT_DATA, MEMORY_CAP).and(cap(libc::RLIMIT_CPU, PROCESSOR_SECONDS));
        // SAFETY: between fork and exec, this makes only system calls.
        unsafe { command.pre_exec(set_caps) };
        command
    }

    fn run(&self, words: &str, more: &[&str]) -> Outcome {
        Outcome::new(&output_guarded(&mut self.command(words, more)), None)
    }

    fn run_with_input(&self, words: &str, input: impl AsRef<[u8]>) -> Outcome {
        let input = File::open(self.write("input", input)).unwrap();
        Outcome::new(&self.command(words, &[]).stdin(Stdio::from(input)).output().unwrap(), None)
    }

    /// Launches the kernel `k` of a module. Each worker's stack counts against the cap, so there is one.
    fn launch(&self, module: impl AsRef<[u8]>) -> Outcome {
        self.write("module.ptx", module);
        self.run("run --threads 1 --kernel k module.ptx", &[])
    }
}

fn repository_text(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The bundled example's PTX, whose source is said to be in this file.
fn example_module(source: &str) -> String {
    repository_text("examples/blur.ptx").replace("\"./examples/blur.cu\"", &format!("\"{source}\""))
}

fn fixture(name: &str) -> String {
    repository().join("tests/fixtures").join(name).to_str().unwrap().into()
}

/// One error, with this cause and some remedy.
#[track_caller]
fn assert_refused(outcome: &Outcome, cause: &str) {
    outcome.assert_code(125).assert_says(cause).assert_says("help:");
    assert!(!outcome.stderr.contains("panicked"), "{outcome}");
}
