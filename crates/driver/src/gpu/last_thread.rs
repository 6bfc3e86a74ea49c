//! Ends the process when the program's last thread ends, as it would if the GPU's threads were not there.
//!
//! That comes about when `main` leaves by `pthread_exit`. Nothing is watched while the thread that started the GPU lives.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::time::Duration;

use super::Gpu;

const INTERVAL: Duration = Duration::from_millis(50);

/// The thread that starts the GPU calls this.
pub fn end_process_with_it() {
    let mut key = 0;
    // SAFETY: the destructor is a function of this library, which is never unloaded, and does not use the value.
    // Unlike that of a thread-local variable, it runs at the main thread's `pthread_exit`, and not at `exit`.
    unsafe {
        if libc::pthread_key_create(&mut key, Some(begin_watch)) == 0 {
            libc::pthread_setspecific(key, NonNull::dangling().as_ptr());
        }
    }
}

extern "C" fn begin_watch(_: *mut c_void) {
    // A forked child has none of the GPU's threads.
    if Gpu::running().is_ok() {
        _ = std::panic::catch_unwind(|| linux::threads::spawn("warpglass-exit", watch));
    }
}

fn watch() {
    while !linux::threads::program_has_none() {
        std::thread::sleep(INTERVAL);
    }
    // The program's exit handlers run here, and no other thread is left to take a signal.
    linux::signals::set_mask(&linux::signals::set_of([]));
    std::process::exit(0);
}
