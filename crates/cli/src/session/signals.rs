//! The signals that are meant for the program or tell of its end, as events that can be read.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use libc::c_int;

use super::warden;

#[derive(Clone, Copy)]
pub struct Signal {
    pub number: c_int,
    /// The terminal's keys signal the whole process group, so the program already has these.
    pub is_key: bool,
}

impl Signal {
    /// It is safe in a handler.
    pub fn send(self, mut to: impl Write) {
        _ = to.write(&[self.number as u8, self.is_key.into()]);
    }

    pub fn receive(mut from: impl Read) -> Option<Self> {
        let mut bytes = [0; 2];
        from.read_exact(&mut bytes).ok()?;
        Some(Self { number: bytes[0].into(), is_key: bytes[1] != 0 })
    }

    /// Whether it is a way of asking the command to stop.
    pub fn asks_to_end(self) -> bool {
        matches!(self.number, libc::SIGHUP | libc::SIGINT | libc::SIGKILL | libc::SIGQUIT | libc::SIGTERM)
    }
}

pub struct Signals(UnixStream);

/// Whether a SIGCHLD is waiting to be taken.
static CHILD_IS_NOTED: AtomicBool = AtomicBool::new(false);

impl Signals {
    /// Takes over the signals that the [warden] passes on, and SIGCHLD, for the rest of this process's life.
    pub fn intercept() -> io::Result<Self> {
        static SENDER: OnceLock<UnixStream> = OnceLock::new();
        extern "C" fn note_child(number: c_int) {
            // SAFETY: the location is the calling thread's own, which the interrupted code may be about to read.
            let errno = unsafe { &mut *libc::__errno_location() };
            let before = *errno;
            // One is enough, and a flood of them would leave no room for other signals.
            if let Some(sender) = SENDER.get().filter(|_| !CHILD_IS_NOTED.swap(true, SeqCst)) {
                Signal { number, is_key: false }.send(sender);
            }
            *errno = before;
        }
        let (sender, receiver) = UnixStream::pair()?;
        [&sender, &receiver].into_iter().try_for_each(|end| end.set_nonblocking(true))?;
        warden::relay_signals(sender.try_clone()?);
        SENDER.get_or_init(|| sender);
        handle(libc::SIGCHLD, note_child);
        linux::signals::unblock(&linux::signals::set_of([libc::SIGCHLD]));
        Ok(Self(receiver))
    }

    /// The next signal that is waiting, if any.
    pub fn take(&self) -> Option<Signal> {
        Signal::receive(&self.0)
            .inspect(|signal| _ = CHILD_IS_NOTED.fetch_and(signal.number != libc::SIGCHLD, SeqCst))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed record is valid, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// `handler` must do only what is safe in one.
pub(super) fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    // SAFETY: the handler has the signature that the call expects.
    unsafe { libc::signal(signal, handler as usize) };
}

/// Makes a signal do nothing here. Unlike ignoring it, that is not passed on to the programs that are started.
pub fn disregard(signal: c_int) {
    extern "C" fn do_nothing(_signal: c_int) {}
    if !is_ignored(signal) {
        handle(signal, do_nothing);
    }
}
