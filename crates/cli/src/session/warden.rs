//! Makes sure that no process or temporary folder outlives the command, however that ends.
//!
//! The command forks. The process that the user started becomes the warden, which only takes signals and tells its child
//! of them, and the child does the job. Each adopts orphaned descendants, and each clears up when the other dies, so one
//! survives to do so even after SIGKILL.

use std::io::{self, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, process};

use libc::{c_int, pid_t};
use linux::signals::{block, set_mask, set_of};

use super::processes;
use super::signals::{self, Signal};
use crate::exit;

const PASSED_ON: [c_int; 7] =
    [libc::SIGALRM, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static ARRANGEMENTS: Mutex<Arrangements> = Mutex::new(Arrangements { relay: None, last_acts: Vec::new() });

/// What the job has asked to be done with a signal.
struct Arrangements {
    /// Where signals go. Until there is such a place, they end the job.
    relay: Option<UnixStream>,
    last_acts: Vec<Box<dyn FnOnce() + Send>>,
}

/// Which SIGINTs are only noted, for a debugger to [take](take_interrupt).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interrupts {
    None,
    All,
    /// Ctrl-C, which the terminal sends to every process in the foreground, is disregarded.
    FromProcesses,
}

/// What is left to put right after the processes.
struct Traces {
    folder: PathBuf,
    terminal: Option<libc::termios>,
}

/// Returns only in the child. There must be no other thread yet. `folder` is removed at the end.
pub fn post(folder: &Path, interrupts: Interrupts) -> io::Result<()> {
    let has_prompt = interrupts != Interrupts::None;
    let traces = Traces { folder: folder.to_owned(), terminal: has_prompt.then(terminal_modes).flatten() };
    // A shell leaves the reader of `2> >(tee log)` as a child of this process.
    let strangers = processes::children();
    let (from_warden, to_job) = io::pipe()?;
    // What `nohup` has had ignored stays so. A shell ignores SIGINT in every background job, but `kill -INT` means it.
    let heeded =
        PASSED_ON.into_iter().filter(|&signal| signal == libc::SIGINT || !signals::is_ignored(signal));
    let watched = set_of(heeded.chain([libc::SIGCHLD]));
    let before = block(&watched);
    // SAFETY: the process has one thread, so the child may go on with anything. If SIGCHLD were inherited as ignored,
    // the kernel would discard the child's status.
    let job = unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::fork()
    };
    if job < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the request takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
    if job > 0 {
        drop(from_warden);
        let code = watch(job, &watched, &to_job);
        processes::end_descendants_sparing(&strangers);
        traces.remove();
        process::exit(code.into());
    }
    drop(to_job);
    leave_signals_to_warden();
    set_mask(&before);
    linux::threads::spawn("warden", move || listen(from_warden, interrupts, &traces)).map(drop)
}

/// Whether there has been a SIGINT since the last call.
pub fn take_interrupt() -> bool {
    INTERRUPTED.swap(false, SeqCst)
}

/// From now on each signal is [sent](Signal::send) there, the warden's own SIGKILL included, and ends nothing by itself.
pub fn relay_signals(to: UnixStream) {
    arrangements().relay = Some(to);
}

/// Has this done, on another thread, if a signal ends the job.
pub fn before_sudden_end(act: impl FnOnce() + Send + 'static) {
    arrangements().last_acts.push(Box::new(act));
}

fn arrangements() -> MutexGuard<'static, Arrangements> {
    ARRANGEMENTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A signal to the process group must count once, so the job heeds only the warden.
fn leave_signals_to_warden() {
    static WARDEN: AtomicI32 = AtomicI32::new(0);
    /// Whoever wants the command to end may have picked either of its processes.
    extern "C" fn pass_to_warden(signal: c_int) {
        // SAFETY: both calls are safe in a handler. An orphan hears of the warden's death anyway.
        unsafe {
            if libc::getppid() == WARDEN.load(SeqCst) {
                libc::kill(libc::getppid(), signal);
            }
        }
    }
    WARDEN.store(std::os::unix::process::parent_id().cast_signed(), SeqCst);
    for signal in PASSED_ON {
        match signal {
            libc::SIGTERM if !signals::is_ignored(signal) => signals::handle(signal, pass_to_warden),
            _ => signals::disregard(signal),
        }
    }
}

/// The warden's work. Gives the command's exit code.
fn watch(job: pid_t, watched: &libc::sigset_t, to_job: &PipeWriter) -> u8 {
    loop {
        // SAFETY: any bytes make a valid record, and both pointers are to live values.
        let (number, about) = unsafe {
            let mut about: libc::siginfo_t = std::mem::zeroed();
            (libc::sigwaitinfo(watched, &mut about), about)
        };
        match number {
            libc::SIGCHLD => {
                if let Some(status) = processes::reap_ended(job).status {
                    return exit::code_of(status);
                }
            }
            ..0 => {}
            _ => {
                let is_key =
                    matches!(number, libc::SIGINT | libc::SIGQUIT) && about.si_code == libc::SI_KERNEL;
                Signal { number, is_key }.send(to_job);
            }
        }
    }
}

fn listen(from_warden: PipeReader, interrupts: Interrupts, traces: &Traces) {
    while let Some(signal) = Signal::receive(&from_warden) {
        match (signal.number, interrupts) {
            (libc::SIGINT, Interrupts::FromProcesses) if signal.is_key => {}
            (libc::SIGINT, Interrupts::All | Interrupts::FromProcesses) => INTERRUPTED.store(true, SeqCst),
            _ => relay_or_end(signal, || {}),
        }
    }
    relay_or_end(Signal { number: libc::SIGKILL, is_key: false }, || {
        processes::end_descendants();
        traces.remove();
    });
    // The job may be held up, by a reader of its reports for example.
    processes::signal_descendants(libc::SIGKILL);
}

fn relay_or_end(signal: Signal, clear_up: impl FnOnce()) {
    let mut arrangements = arrangements();
    if let Some(relay) = &arrangements.relay {
        return signal.send(relay);
    }
    arrangements.last_acts.drain(..).for_each(|act| act());
    clear_up();
    // SAFETY: it ends the process without running anything that another thread could be in the middle of.
    unsafe { libc::_exit(128 + signal.number) }
}

fn terminal_modes() -> Option<libc::termios> {
    let mut modes = MaybeUninit::uninit();
    // SAFETY: the record is read only if the call has filled it.
    unsafe { (libc::tcgetattr(libc::STDIN_FILENO, modes.as_mut_ptr()) == 0).then(|| modes.assume_init()) }
}

impl Traces {
    fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
        // The prompt may have been killed in the middle of a line, with echo off.
        // SAFETY: the record is one that the terminal gave, and the other calls take no pointer.
        unsafe {
            if let Some(modes) = &self.terminal
                && libc::tcgetpgrp(libc::STDIN_FILENO) == libc::getpgrp()
            {
                libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, modes);
            }
        }
    }
}
