//! Sets of signals, and keeping them from the calling thread.

use std::ptr;

use libc::{c_int, sigset_t};

pub fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: a set is plain data, which these calls only write.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Blocks these signals in the calling thread, and gives its mask as it was. It may be called after a fork.
pub fn block(signals: &sigset_t) -> sigset_t {
    change_mask(libc::SIG_BLOCK, signals)
}

pub fn unblock(signals: &sigset_t) {
    change_mask(libc::SIG_UNBLOCK, signals);
}

pub fn set_mask(mask: &sigset_t) {
    change_mask(libc::SIG_SETMASK, mask);
}

fn change_mask(how: c_int, signals: &sigset_t) -> sigset_t {
    let mut before = set_of([]);
    // SAFETY: both pointers are to live sets.
    unsafe { libc::pthread_sigmask(how, signals, &mut before) };
    before
}

/// Runs `start` with asynchronous signals blocked, so that a thread which it starts takes none. The program's handlers
/// expect its own threads.
pub fn with_all_blocked<T>(start: impl FnOnce() -> T) -> T {
    const SYNCHRONOUS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
    let before = block(&set_of((1..=libc::SIGRTMAX()).filter(|signal| !SYNCHRONOUS.contains(signal))));
    let started = start();
    set_mask(&before);
    started
}

/// Runs `write` so that a closed pipe or the limit on a file's size is its error, and not the program's death.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    const RAISED: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    let before = block(&set_of(RAISED));
    let written = write();
    // SAFETY: the sets and the time are live values, and no description of the signal is asked for.
    unsafe {
        // One that was blocked already may be waiting for the program.
        let ours = set_of(RAISED.into_iter().filter(|&signal| libc::sigismember(&before, signal) == 0));
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        while libc::sigtimedwait(&ours, ptr::null_mut(), &at_once) > 0 {}
    }
    set_mask(&before);
    written
}
