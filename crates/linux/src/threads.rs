//! Warpglass's threads, among the program's.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{Builder, JoinHandle};
use std::{fs, io};

/// Kernels' calls and the debugger's expressions are followed recursively.
const STACK_SIZE: usize = 8 << 20;

/// How many of the threads that [`spawn`] has started are running.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_OWN: Cell<bool> = const { Cell::new(false) };
}

/// Starts a thread that takes none of the program's signals.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            RUNNING.fetch_sub(1, SeqCst);
        }
    }
    let start = || {
        Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(|| {
            RUNNING.fetch_add(1, SeqCst);
            let _counted = Counted;
            body();
        })
    };
    // The standard library keeps records of both threads in the C library's heap. Until the new one runs, only our own
    // heap points to its record, and that of a thread which is already ending is never freed.
    crate::signals::with_all_blocked(|| crate::leak_sanitizer::unwatched(start))
}

/// Marks the calling thread as one that runs none of the program's code.
pub fn claim() {
    IS_OWN.set(true);
}

pub fn is_own() -> bool {
    IS_OWN.get()
}

/// Whether the main thread has ended, and so has every other that [`spawn`] did not start.
pub fn program_has_none() -> bool {
    let ours = RUNNING.load(SeqCst);
    let status = fs::read("/proc/self/status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    // The main thread stays, as a zombie, until the process ends.
    field("State:").is_some_and(|state| state.starts_with('Z'))
        && field("Threads:").and_then(|count| count.parse().ok()) == Some(ours + 1)
        && RUNNING.load(SeqCst) == ours
}
