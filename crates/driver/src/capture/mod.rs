//! Saves launches as captures. The virtual GPU and a forwarded driver each describe a launch and lend their
//! memory; the rest is shared.

mod forwarded;
mod inventory;
mod isolation;
mod stacks;
mod unwritten;
mod virtual_gpu;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use capture::launch::{Launch, LaunchError, MemoryKind, Outcome};
use capture::{Recording, Scope, Source, UNREACHED_BYTES};
use linux::signals::without_write_signals;
use machine::memory::Kind;
use report::Finding;
use report::protocol::{Capturing, Message};

pub use forwarded::capture_call;
pub use isolation::{await_launches, submit};
pub use unwritten::{follow_allocation, observer};

use crate::gpu::Gpu;
use crate::launcher;

/// Whether the virtual GPU captures its own launches. As a forwarded driver, it is captured from outside.
pub fn is_on_virtual_gpu() -> bool {
    settings().is_some() && launcher::settings().driver.is_none()
}

/// Whether launches that succeed are kept, so that a replay will be compared with them.
pub fn is_for_comparison() -> bool {
    settings().is_some_and(|settings| !settings.on_error)
}

fn settings() -> Option<&'static Capturing> {
    launcher::settings().capture.as_ref()
}

/// Counts a launch, whether or not it is captured, and gives its number.
fn next_launch() -> u64 {
    static LAUNCHES: AtomicU64 = AtomicU64::new(0);
    LAUNCHES.fetch_add(1, Relaxed) + 1
}

/// The error that a status code stands for.
pub fn launch_error(code: u32) -> LaunchError {
    let platform = launcher::settings().driver.as_ref().map_or_else(Gpu::platform, |driver| driver.platform);
    let known = platform.code(code).or_else(|| report::codes::driver(code));
    LaunchError {
        code,
        name: known.map_or("unknown".into(), |known| known.name.to_string_lossy().into_owned()),
    }
}

fn memory_kind(kind: Kind) -> MemoryKind {
    match kind {
        Kind::Device => MemoryKind::Device,
        Kind::Constant => MemoryKind::Constant,
        Kind::Heap => MemoryKind::Heap,
        Kind::Managed => MemoryKind::Managed,
        Kind::Pinned => MemoryKind::Pinned,
        Kind::Registered { read_only: false } => MemoryKind::Registered,
        Kind::Registered { read_only: true } => MemoryKind::RegisteredReadOnly,
    }
}

/// A capture that waits for its launch to end.
struct Pending {
    recording: Recording,
    path: PathBuf,
    settings: &'static Capturing,
}

impl Pending {
    /// Saves the state before a launch, or reports why that failed.
    fn begin(mut launch: Launch, modules: &[&[u8]], source: &dyn Source) -> Option<Self> {
        let settings = settings()?;
        launch.program = launcher::executable().unwrap_or_default().to_string_lossy().into_owned();
        let path = settings.staging.join(format!("{}-{}", std::process::id(), launch.number));
        let scope =
            if settings.all_memory { Scope::Everything } else { Scope::Reachable { spare: UNREACHED_BYTES } };
        let recording = without_write_signals(|| Recording::begin(&path, launch, modules, scope, source));
        let recording = recording.map_err(report_unwritten).ok()?;
        Some(Self { recording, path, settings })
    }

    /// `outcome` is `None` if the launch was cut short from outside.
    fn finish(self, outcome: Option<Outcome>, source: &dyn Source) {
        if self.settings.on_error && outcome.as_ref().is_none_or(|outcome| outcome.error.is_none()) {
            return;
        }
        match without_write_signals(|| self.recording.finish(outcome.as_ref(), source)) {
            Ok(()) => _ = launcher::send(&Message::Captured(self.path)),
            Err(error) => report_unwritten(error),
        }
    }
}

/// The staged file's name is left out, so that one cause is reported once.
fn report_unwritten(error: capture::Error) {
    let cause = match &error.problem {
        capture::Problem::Unwritable(cause) => cause.to_string(),
        _ => error.to_string(),
    };
    launcher::report(Finding::unsupported(
        format!("a launch could not be captured: {cause}"),
        error.remedy(),
    ));
}
