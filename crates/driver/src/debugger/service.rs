//! The threads through which the debugger, and gdb beside it, reach this process.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use debug::Target;
use debug::remote::{self, Parting};
use debug::target::{Direction, Goal, Motion, Reason, Traps};

use crate::launcher;

/// The descriptor of the connection to the debugger, or -1.
static CONNECTION: AtomicI32 = AtomicI32::new(-1);

/// Serves `target` to the debugger if there is one, on a thread of its own.
pub fn start(mut target: Box<dyn Target + Send>) {
    // SAFETY: the handler is a function of this library, which is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(close_in_child)) };
    if !launcher::settings().debug {
        return spawn("warpglass-debug", move || run_freely(&mut *target));
    }
    let start_service = || spawn("warpglass-debug", || serve(target));
    if launcher::settings().under_gdb {
        // gdb finds both threads by name, so both have theirs before the debugger hears of this process.
        spawn("warpglass-halt", || halt_on_request(start_service));
    } else {
        start_service();
    }
}

fn spawn(name: &str, body: impl FnOnce() + Send + 'static) {
    let claimed = || {
        linux::threads::claim();
        body();
    };
    if let Err(error) = linux::threads::spawn(name, claimed) {
        launcher::print_plainly(&format!("cannot start a thread for the debugger: {error}"));
        end_process();
    }
}

fn serve(mut target: Box<dyn Target + Send>) {
    let parting = connect().map_or(Parting::Abandoned, |stream| {
        CONNECTION.store(stream.as_raw_fd(), SeqCst);
        let parting = remote::serve(&mut *target, &stream);
        CONNECTION.store(-1, SeqCst);
        parting
    });
    match parting {
        Parting::Declined => run_freely(&mut *target),
        Parting::Abandoned => end_process(),
    }
}

fn connect() -> io::Result<UnixStream> {
    let session = launcher::settings().session.as_deref().ok_or(io::ErrorKind::NotFound)?;
    UnixStream::connect(remote::socket_path(session))
}

/// Resumes after every stop, and writes any core file that is wanted at the first in a kernel.
fn run_freely(target: &mut dyn Target) {
    let onward = Motion::Begin { direction: Direction::Forward, goal: Goal::Continue, focus: None, frame: 0 };
    let mut core = launcher::settings().core.as_deref();
    while let Ok(stop) = target.resume(onward.clone(), &Traps::default(), &mut || false) {
        let is_mistake = match stop.reason {
            Reason::Fault(_) => true,
            Reason::Finding(_) => stop.thread.is_some(),
            _ => false,
        };
        if let Some(Err(error)) =
            core.take_if(|_| is_mistake).map(|path| debug::core::write(target, &stop, path))
        {
            launcher::report_without_stopping(error.into());
        }
    }
}

/// Nothing could ever move the GPU again, so the program would only hang.
fn end_process() {
    // SAFETY: neither call touches memory.
    unsafe { libc::kill(libc::getpid(), libc::SIGKILL) };
}

/// The debugger learns of this process's end from the connection's, which a forked child would put off.
extern "C" fn close_in_child() {
    // SAFETY: the descriptor is -1, or belongs to a thread that the child does not have.
    unsafe { libc::close(CONNECTION.swap(-1, SeqCst)) };
}

/// Calls [`warpglass_halt`] whenever the board's bell rings. It takes no lock, so no frozen thread can hold it up.
fn halt_on_request(when_listening: impl FnOnce()) {
    let Some(board) = launcher::board() else { return end_process() };
    let mut seen = board.requests();
    when_listening();
    accept_interrupts();
    loop {
        board.wait(&mut seen);
        warpglass_halt();
    }
}

/// gdb sees Ctrl-C only when a running thread takes it, and during a `gpu` command the program's own are frozen.
fn accept_interrupts() {
    linux::signals::unblock(&linux::signals::set_of([libc::SIGINT]));
}

/// gdb's extension keeps a breakpoint here.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn warpglass_halt() {
    // Without an effect of its own, the call would be dropped or the function merged with another.
    std::hint::black_box(&CONNECTION);
}
