//! `warpglass compile`. The PTX is written here or made by clang.

mod command;
mod generated;
mod programs;
mod verify;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use testkit::{Outcome, Run, files_in};

/// A run of `compile`, and its folder.
struct Compiled {
    outcome: Outcome,
    folder: TempDir,
}

impl Compiled {
    fn by(run: Run, gpu: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let options = [OsString::from("--arch"), gpu.into(), "--out".into(), folder.path().into()];
        Self { outcome: run.options(options).finish(), folder }
    }

    fn of(file: impl AsRef<Path>, gpu: &str, options: &[&str]) -> Self {
        Self::by(Run::tool("compile", file.as_ref()).options(options), gpu)
    }

    /// What follows the input's stem in the name of each file that was written.
    fn endings(&self) -> Vec<String> {
        let ending = |path: &PathBuf| Some(path.file_name()?.to_str()?.split_once('.')?.1.to_owned());
        files_in(self.folder.path()).iter().filter_map(ending).collect()
    }

    #[track_caller]
    fn file(&self, ending: &str) -> PathBuf {
        let index = self.endings().iter().position(|each| each == ending);
        let index = index.unwrap_or_else(|| panic!("there is no {ending}\n{}", self.outcome));
        files_in(self.folder.path()).swap_remove(index)
    }

    #[track_caller]
    fn text(&self, ending: &str) -> String {
        fs::read_to_string(self.file(ending)).unwrap()
    }

    #[track_caller]
    fn code_object(&self) -> PathBuf {
        self.outcome.assert_code(0);
        self.file("hsaco")
    }
}

/// A file of PTX, whose three lines of header come before this text.
struct Module(TempDir);

impl Module {
    fn new(text: &str) -> Self {
        Self::whole(&(conformance::kernel::header(80) + text))
    }

    fn whole(text: &str) -> Self {
        let module = Self(tempfile::tempdir().unwrap());
        fs::write(module.path(), text).unwrap();
        module
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("module.ptx")
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{} is kept", self.path().display());
            self.0.disable_cleanup(true);
        }
    }
}

/// A folder with LLVM's tools, in which one is a shell script that may run the real one as `real`.
fn llvm_with(tool: &str, script: &str) -> TempDir {
    // The system's temporary folder may not allow code to be run from it.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for name in ["llvm-link", "opt", "llc", "ld.lld"].into_iter().filter(|&name| name != tool) {
        symlink(format!("/usr/bin/{name}-19"), folder.path().join(format!("{name}-19"))).unwrap();
    }
    // Another process writes it, since a file that one of this process's children holds open cannot be run.
    let text = format!("#!/bin/sh\nreal() {{ /usr/bin/{tool}-19 \"$@\"; }}\n{script}\n");
    let mut write = Command::new("sh");
    write.args(["-c", r#"printf %s "$0" > "$1" && chmod +x "$1""#, &text]);
    assert!(write.arg(folder.path().join(format!("{tool}-19"))).status().unwrap().success());
    folder
}
