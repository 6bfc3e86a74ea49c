//! The thread that tells the command what the launches are doing, on request and after Ctrl-C.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{process, ptr};

use report::protocol::{Board, Message, Requests};
use report::{Detail, LaunchStatus};

type StatusSource = Box<dyn Fn(Detail) -> Vec<LaunchStatus> + Send + Sync>;

static SOURCE: OnceLock<StatusSource> = OnceLock::new();
/// The process that has a service thread. A forked child inherits the number but not the thread.
static SERVED_PROCESS: AtomicU32 = AtomicU32::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Whether the command was last told of a long launch, and so has a progress line on the terminal.
static PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Names the function that lists the launches in flight. It is called on a thread of its own, and only
/// the first one named is kept.
pub fn on_status_request(source: impl Fn(Detail) -> Vec<LaunchStatus> + Send + Sync + 'static) {
    SOURCE.get_or_init(|| Box::new(source));
}

/// Has the progress line erased if its launch has ended, before the program prints over it.
pub fn retire_progress() {
    if PROGRESS_SHOWN.load(SeqCst)
        && SERVED_PROCESS.load(SeqCst) == process::id()
        && !has_long(&status(Detail::Progress))
    {
        send_status(Detail::Progress);
    }
}

pub(super) fn ensure_started(board: &'static Board) {
    // Asking for the process's number is slow, and a child that is forked after a launch can make none.
    if SERVED_PROCESS.load(SeqCst) != 0 || SERVED_PROCESS.swap(process::id(), SeqCst) != 0 {
        return;
    }
    let seen = board.requests();
    if linux::threads::spawn("warpglass-status", move || serve(board, seen)).is_ok() {
        catch_interrupt();
    }
}

fn serve(board: &Board, mut seen: Requests) {
    loop {
        let request = board.wait(&mut seen);
        if INTERRUPTED.load(SeqCst) {
            send_status(Detail::Positions);
            end_by_interrupt();
        } else if let Some(detail) = request {
            send_status(detail);
        }
    }
}

fn status(detail: Detail) -> Vec<LaunchStatus> {
    SOURCE.get().map(|source| source(detail)).unwrap_or_default()
}

fn has_long(launches: &[LaunchStatus]) -> bool {
    launches.iter().any(LaunchStatus::is_long)
}

fn send_status(detail: Detail) {
    // An older status must not overtake a newer one.
    static SENDING: Mutex<()> = Mutex::new(());
    let _sending = SENDING.lock().unwrap_or_else(PoisonError::into_inner);
    let mut launches = status(detail);
    for group in launches.iter_mut().flat_map(|launch| &mut launch.warps) {
        super::stack::resolve_objects(&mut group.site.frames);
    }
    let is_shown = detail == Detail::Progress && has_long(&launches);
    PROGRESS_SHOWN.fetch_or(is_shown, SeqCst);
    super::send(&Message::Status { process: process::id(), detail, launches });
    PROGRESS_SHOWN.store(is_shown, SeqCst);
}

/// Puts off death by SIGINT until the warps' positions are sent. A program's own handler is left alone.
fn catch_interrupt() {
    // SAFETY: a zeroed `sigaction` is valid, and the handler does only what is safe in one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, ptr::null(), &mut action);
        if action.sa_sigaction == libc::SIG_DFL {
            action.sa_sigaction = on_interrupt as extern "C" fn(libc::c_int) as usize;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(libc::SIGINT, &action, ptr::null_mut());
        }
    }
}

extern "C" fn on_interrupt(_signal: libc::c_int) {
    match super::board() {
        Some(board) if SERVED_PROCESS.load(SeqCst) == process::id() => {
            INTERRUPTED.store(true, SeqCst);
            board.ring();
            // The program must not run on meanwhile. The service thread ends this sleep once the workers have
            // finished their turns, which on a busy machine can take seconds.
            let text = b"warpglass: gave up waiting to hear where the warps were\n";
            // SAFETY: both calls are safe in a signal handler, and the length is the text's.
            unsafe {
                libc::sleep(20);
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            }
        }
        _ => {}
    }
    end_by_interrupt();
}

fn end_by_interrupt() {
    // SAFETY: both calls are safe in a signal handler and touch no memory.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        libc::kill(libc::getpid(), libc::SIGINT);
    }
    // Warpglass's threads block it, and so does the program's while it is in the handler.
    linux::signals::unblock(&linux::signals::set_of([libc::SIGINT]));
}
