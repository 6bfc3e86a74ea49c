//! What kernels print. It goes through the program's own C streams, to keep its place among the host's output.

use machine::Domain;
use parking_lot::Mutex;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

pub fn flush(domain: &Domain) {
    crate::launcher::retire_progress();
    // A thread that finds nothing to write must not return before another has written what it took.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    // SAFETY: the C library sets both before any of the program's code runs.
    let streams = unsafe { [stdout, stderr] };
    // The message of a failed assertion quotes names and source.
    let diagnostics = report::text::printable_layout(&report::input::text(&domain.take_diagnostics()));
    for (stream, text) in streams.into_iter().zip([domain.take_output(), diagnostics.into_bytes()]) {
        if !text.is_empty() {
            // SAFETY: the stream is one of the standard ones, and the length is the text's own.
            unsafe {
                libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
                libc::fflush(stream);
            }
        }
    }
}
