//! A private folder in which Warpglass runs, and the inspection of what it leaves behind.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use capture::container::Reader;
use capture::{Capture, Kind};
use serde_json::Value;
use tempfile::TempDir;
use testkit::{HANG_GUARD, Outcome, output_guarded, warpglass};

/// Its `out` is the current folder, which tells the run's processes from all others, and its `tmp` is TMPDIR.
pub struct Scene(TempDir);

impl Scene {
    pub fn new() -> Self {
        let scene = Self(tempfile::tempdir().unwrap());
        [scene.out(), scene.tmp()].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        scene
    }

    /// For a test's own files, which are not inspected.
    pub fn root(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap()
    }

    pub fn out(&self) -> PathBuf {
        self.root().join("out")
    }

    fn tmp(&self) -> PathBuf {
        self.root().join("tmp")
    }

    pub fn enter(&self, mut command: Command) -> Command {
        command.current_dir(self.out()).env("TMPDIR", self.tmp());
        limit(&mut command, Limit::CoreSize, 0);
        command
    }

    /// The tool, with every kind of file that it writes. More options may follow, and then the program.
    pub fn tool(&self, tool: &str) -> Command {
        println!("under {tool}");
        let mut command = self.enter(warpglass());
        command.args([tool, "--json", "result.json"]).args(match tool {
            "check" => &["--sarif", "result.sarif", "--junit", "result.xml"][..],
            "profile" => &["--csv", "result.csv", "--html", "result.html"],
            "trace" | "capture" => &["--out", "saved"],
            "debug" => &["--batch", "-ex", "run", "-ex", "continue", "-ex", "continue", "-ex", "continue"],
            _ => &[],
        });
        command
    }

    /// Runs a program in a new scene, and inspects that.
    pub fn play(tool: &str, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        let scene = Self::new();
        scene.finish(scene.tool(tool).arg(program).args(arguments))
    }

    /// Runs the command to its end, and inspects the scene.
    pub fn finish(&self, command: &mut Command) -> Outcome {
        println!("{:?}", command.get_args());
        let output = output_guarded(command);
        let outcome = Outcome::new(&output, fs::read(self.out().join("result.json")).ok().as_deref());
        println!("{outcome}");
        self.assert_tidy();
        outcome
    }

    /// No process or temporary file is left, and every file is whole.
    pub fn assert_tidy(&self) {
        assert_eq!(self.processes(), [""; 0], "processes were left behind");
        assert_eq!(files_under(&self.tmp()), Vec::<PathBuf>::new(), "temporary files were left behind");
        self.assert_files_are_whole();
    }

    pub fn assert_files_are_whole(&self) {
        files_under(&self.out()).iter().for_each(|file| assert_whole(file));
    }

    /// For after SIGKILL, when nobody can wait for the processes.
    pub fn await_processes(&self) {
        let began = Instant::now();
        while !self.processes().is_empty() {
            assert!(began.elapsed() < HANG_GUARD, "{:?} never ended", self.processes());
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn processes(&self) -> Vec<String> {
        let root = self.root();
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let ours =
            all.filter(|process| process.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&root)));
        ours.filter_map(|process| fs::read_to_string(process.join("stat")).ok()).collect()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.out().join(name)).unwrap()).unwrap()
    }

    pub fn files(&self, extension: &str) -> Vec<PathBuf> {
        let mut files = files_under(&self.out());
        files.retain(|file| file.extension().is_some_and(|other| other == extension));
        files
    }
}

#[derive(Clone, Copy)]
pub enum Limit {
    AddressSpace,
    CoreSize,
    FileSize,
}

pub fn limit(command: &mut Command, limit: Limit, bytes: u64) {
    let resource = match limit {
        Limit::AddressSpace => libc::RLIMIT_AS,
        Limit::CoreSize => libc::RLIMIT_CORE,
        Limit::FileSize => libc::RLIMIT_FSIZE,
    };
    // SAFETY: the closure makes only a system call, as it must after a fork.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(resource, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            Ok(())
        });
    }
}

/// A temporary folder of Warpglass's counts as a file, even if it is empty.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let is_temporary = |path: &Path| path.file_name().unwrap().to_string_lossy().contains("warpglass-");
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() && !is_temporary(&path) { files_under(&path) } else { vec![path] })
        .collect()
}

fn assert_whole(file: &Path) {
    let text = || fs::read_to_string(file).unwrap();
    let is_json = |text: &str| serde_json::from_str::<Value>(text).is_ok();
    let is_whole = match file.extension().and_then(OsStr::to_str) {
        Some("json" | "sarif") => is_json(&text()),
        Some("jsonl") => text().lines().all(is_json),
        Some("xml") => roxmltree::Document::parse(&text()).is_ok(),
        Some("html") => text().trim_end().ends_with("</html>"),
        Some("csv") => text().ends_with('\n'),
        Some("txt") => text().lines().all(|line| line.trim_end().ends_with(" us)")),
        Some("ptx") => {
            text().contains(".entry") && text().matches('{').count() == text().matches('}').count()
        }
        Some("cubin" | "hsaco") => object::File::parse(&*fs::read(file).unwrap()).is_ok(),
        Some("wgcap") => Capture::open(file).is_ok(),
        Some("wgcore") => Reader::open(file, Kind::Core).is_ok(),
        _ => panic!("{} should not be there", file.display()),
    };
    assert!(is_whole, "{} is not whole", file.display());
}
