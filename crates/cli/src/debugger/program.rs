//! The program's processes: starts and ends them, hears their messages, and picks the one to debug.
//!
//! All of it happens on the debugger's own thread while that waits for the GPU, so nothing is written over a prompt.

use std::cell::{RefCell, RefMut};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::rc::Rc;
use std::time::Duration;

use debug::remote;
use report::{Finding, Results};

use super::Premises;
use crate::exit;
use crate::result_file::Drafts;
use crate::session::{Inbox, processes};
use crate::suppressions::Suppressions;
use crate::terminal::Terminal;

/// The longest that a wait goes without looking for an interrupt, or for the program's end.
pub const TICK: Duration = Duration::from_millis(5);

/// A shared handle, since the session, its target and the front end all have a use for it.
#[derive(Clone)]
pub struct Program(Rc<RefCell<State>>);

pub struct State {
    pub terminal: Terminal,
    /// Of all runs together.
    pub results: Results,
    /// Whether gdb runs the program, in which case the child is gdb.
    pub is_under_gdb: bool,
    /// How the latest run ended, unless it was killed.
    pub code: Option<u8>,
    /// Where to save the first stop at a fault or a finding.
    pub core: Option<PathBuf>,
    pub premises: &'static Premises,
    inbox: Inbox<'static>,
    child: Option<Child>,
    status: Option<ExitStatus>,
    /// A copy of the connection of the process that is being debugged.
    debugged: Option<UnixStream>,
    /// That connection, until a target takes it.
    arrival: Option<UnixStream>,
}

impl Program {
    pub fn new(premises: &'static Premises, suppressions: Suppressions, terminal: Terminal) -> Self {
        Self(Rc::new(RefCell::new(State {
            terminal,
            results: Results::default(),
            is_under_gdb: false,
            code: None,
            core: None,
            premises,
            inbox: Inbox::new(&premises.session, Box::leak(Box::new(suppressions))).holding_findings(),
            child: None,
            status: None,
            debugged: None,
            arrival: None,
        })))
    }

    pub fn get(&self) -> RefMut<'_, State> {
        self.0.borrow_mut()
    }
}

impl State {
    pub fn start(&mut self, mut command: Command) -> io::Result<()> {
        (self.child, self.status, self.code) = (Some(processes::spawn(&mut command)?), None, None);
        Ok(())
    }

    pub fn keep_drafts(&mut self, drafts: Drafts) {
        self.inbox.keep_drafts(drafts);
    }

    /// Ends all of the program's processes that are still alive.
    pub fn kill(&mut self) {
        self.results.interrupted |= self.child.is_some() && self.status.is_none();
        processes::end_descendants();
        self.child = None;
        self.attend();
        self.show_findings();
        (self.debugged, self.arrival) = (None, None);
    }

    pub fn interrupt_child(&self) {
        if let Some(child) = self.child.as_ref().filter(|_| self.status.is_none()) {
            processes::signal(child.id().cast_signed(), libc::SIGINT);
        }
    }

    pub fn process_id(&self) -> Option<u32> {
        let debugged = self.debugged.as_ref().and_then(peer).map(i32::cast_unsigned);
        debugged.or(self.child.as_ref().map(Child::id))
    }

    /// How the child ended, if it did so by itself.
    pub fn status(&self) -> Option<ExitStatus> {
        self.status
    }

    /// Whether the process that was being debugged has ended.
    pub fn has_lost_gpu(&self) -> bool {
        self.debugged.as_ref().is_none_or(has_ended)
    }

    pub fn has_arrival(&self) -> bool {
        self.arrival.is_some()
    }

    /// The connection of a process whose GPU is to be debugged next.
    pub fn take_arrival(&mut self) -> Option<UnixStream> {
        self.arrival.take()
    }

    /// Closes the last end of a connection that its target has dropped, which ends its process.
    pub fn hang_up(&mut self) {
        if self.arrival.is_none() {
            self.debugged = None;
        }
    }

    /// Sleeps for a [`TICK`] at most, until `also` is readable or the program has something to say, and attends to that.
    /// Says whether `also` is readable.
    pub fn wait(&mut self, also: Option<BorrowedFd<'_>>) -> bool {
        let sources = [Some(self.inbox.as_fd()), Some(self.premises.listener.as_fd()), also];
        let mut events = sources.map(|source| event(source, libc::POLLIN));
        // SAFETY: the pointer and count are those of a live array.
        unsafe { libc::poll(events.as_mut_ptr(), events.len() as _, TICK.as_millis() as libc::c_int) };
        self.attend();
        events[2].revents != 0
    }

    fn attend(&mut self) {
        // Whatever a process has said is heard before its end is.
        let status = self.child.as_mut().and_then(|child| child.try_wait().ok()?);
        self.inbox.empty(&mut self.terminal, &mut self.results);
        if let Some(failure) = self.inbox.take_failure() {
            self.terminal.failure(&failure);
            self.results.failure = Some(failure);
        }
        while let Ok((stream, _)) = self.premises.listener.accept() {
            self.admit(stream);
        }
        self.status = self.status.or(status);
        self.code = self.code.or(status.map(exit::code_of));
    }

    fn admit(&mut self, stream: UnixStream) {
        let Some(process) = peer(&stream).filter(|_| !has_ended(&stream)) else { return };
        let obstacle = if !self.has_lost_gpu() {
            "another process's is being debugged"
        } else if self.is_under_gdb
            && processes::status_field(process, "TracerPid").is_none_or(|id| id == "0")
        {
            "gdb does not follow it; see `set follow-fork-mode`"
        } else {
            (self.debugged, self.arrival) = (stream.try_clone().ok(), Some(stream));
            return;
        };
        self.terminal
            .remark(&format!("the GPU of process {process} runs without the debugger, since {obstacle}"));
        remote::decline(&stream);
    }

    /// Records a finding that a stop is about to show, so that the program's own report of it is not shown too.
    /// Says whether the user wants to hear of it.
    pub fn anticipate(&mut self, finding: &Finding) -> bool {
        self.inbox.anticipate(finding.clone(), &mut self.results)
    }

    /// Shows the findings that have come as messages, and that no stop has shown.
    pub fn show_findings(&mut self) {
        self.inbox.show_held(&mut self.terminal, &self.results);
    }

    /// Gives back what the command concludes with.
    pub fn finish(&mut self, terminal: &mut Terminal, results: &mut Results) {
        self.kill();
        self.inbox.conclude(&mut self.terminal, &mut self.results);
        self.show_findings();
        std::mem::swap(terminal, &mut self.terminal);
        std::mem::swap(results, &mut self.results);
    }
}

fn event(source: Option<BorrowedFd<'_>>, events: libc::c_short) -> libc::pollfd {
    libc::pollfd { fd: source.map_or(-1, |source| source.as_raw_fd()), events, revents: 0 }
}

fn has_ended(connection: &UnixStream) -> bool {
    // SAFETY: the pointer is that of one live record.
    unsafe { libc::poll(&mut event(Some(connection.as_fd()), libc::POLLRDHUP), 1, 0) > 0 }
}

/// The process at the other end.
fn peer(connection: &UnixStream) -> Option<libc::pid_t> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the pointers are to a live record and its size.
    let result = unsafe {
        libc::getsockopt(
            connection.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut size,
        )
    };
    (result == 0).then_some(peer.pid)
}
