//! What the program's processes leave in the session folder for the summary. It survives their crashes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, AtomicU64};

use report::Frame;
use report::protocol::SharedPage;
use serde::{Deserialize, Serialize};

const EVENTS: &str = "trace-events";
const THREADS: usize = 256;
const LONGEST_NAME: usize = 59;

/// Nanoseconds on a clock that all processes share.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Opened(PathBuf),
    /// The first time that a function gave a certain error in a process.
    Failed {
        folder: PathBuf,
        number: u64,
        result: String,
        description: String,
        frames: Vec<Frame>,
    },
    ModuleSaved {
        has_note: bool,
    },
}

impl Event {
    pub fn post(&self, session: &Path) -> io::Result<()> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        let mut file = File::options().append(true).create(true).open(session.join(EVENTS))?;
        linux::signals::without_write_signals(|| file.write_all(&line))
    }

    /// In the order in which they were posted.
    pub fn all(session: &Path) -> Vec<Self> {
        let lines = fs::read(session.join(EVENTS)).unwrap_or_default();
        lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}

#[repr(C)]
pub struct Tally {
    pub calls: AtomicU64,
    pub failures: AtomicU64,
    /// The system's number for an error that has kept a process from writing. A full disk cannot keep it from here.
    write_error: AtomicI32,
    /// Each thread uses the one that its identifier gives, so a thread may hide another's.
    threads: [Progress; THREADS],
}

// SAFETY: it holds only atomic integers.
unsafe impl SharedPage for Tally {
    const FILE_NAME: &str = "tally";
}

/// The call that a thread is in.
#[repr(C, align(64))]
pub struct Progress {
    thread: AtomicU32,
    /// Zero between calls.
    length: AtomicU8,
    function: [AtomicU8; LONGEST_NAME],
}

impl Tally {
    pub fn note_write_error(&self, error: &io::Error) {
        self.write_error.store(error.raw_os_error().unwrap_or(libc::EIO), Relaxed);
    }

    pub fn write_error(&self) -> Option<io::Error> {
        Some(self.write_error.load(Relaxed)).filter(|&number| number != 0).map(io::Error::from_raw_os_error)
    }

    pub fn begin(&self, thread: u32, function: &str) -> &Progress {
        let progress = &self.threads[thread as usize % THREADS];
        progress.function.iter().zip(function.bytes()).for_each(|(place, byte)| place.store(byte, Relaxed));
        progress.thread.store(thread, Relaxed);
        progress.length.store(function.len().min(LONGEST_NAME) as u8, Relaxed);
        progress
    }

    /// The threads that are in a call, and their functions.
    pub fn unfinished(&self) -> impl Iterator<Item = (u32, String)> {
        self.threads.iter().filter_map(|progress| {
            let name = progress.function.iter().take(progress.length.load(Relaxed).into());
            let name: String = name.map(|byte| char::from(byte.load(Relaxed))).collect();
            (!name.is_empty()).then(|| (progress.thread.load(Relaxed), name))
        })
    }
}

impl Progress {
    pub fn end(&self) {
        self.length.store(0, Relaxed);
    }
}
