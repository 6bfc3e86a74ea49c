//! The loop that shows a running program's findings and progress, and passes signals on to it.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::pid_t;
use report::{Detail, Failure, Results};

use super::inbox::{Inbox, Interrupt, PROGRESS_INTERVAL};
use super::signals::{Signal, Signals};
use super::stragglers::{self, Stragglers};
use super::{Session, processes};
use crate::terminal::Terminal;

/// How long the processes that outlive the first have, after a signal, to say where their warps were and to end.
const GRACE: Duration = Duration::from_secs(2);
/// How long they are waited for in silence.
const SILENT_WAIT: Duration = Duration::from_secs(2);

pub struct Ending {
    pub status: ExitStatus,
    pub gpu_was_used: bool,
    pub failure: Option<Failure>,
}

pub struct Running<'a> {
    session: &'a Session,
    inbox: Inbox<'a>,
    signals: Signals,
    /// The program's first process, and how it has ended.
    first: pid_t,
    status: Option<ExitStatus>,
    has_processes: bool,
    /// The latest signal that asked the run to end.
    ended_by: Option<Signal>,
    has_had_interrupt: bool,
    asked_for_progress: Instant,
}

impl<'a> Running<'a> {
    pub(super) fn new(session: &'a Session, inbox: Inbox<'a>, first: pid_t, signals: Signals) -> Self {
        let asked_for_progress = Instant::now();
        Self {
            session,
            inbox,
            signals,
            first,
            status: None,
            has_processes: true,
            ended_by: None,
            has_had_interrupt: false,
            asked_for_progress,
        }
    }

    /// Returns once all of the program's processes have ended.
    pub fn supervise(mut self, terminal: &mut Terminal, results: &mut Results) -> io::Result<Ending> {
        let mut status = loop {
            self.attend(None, terminal, results)?;
            if let Some(status) = self.status {
                break status;
            }
        };
        if self.has_processes && self.ended_by.is_none() {
            self.await_stragglers(terminal, results)?;
            status = self.ended_by.map_or(status, |signal| ExitStatus::from_raw(signal.number));
        }
        if self.has_processes {
            self.end_stragglers(terminal, results)?;
        }
        self.inbox.empty(terminal, results);
        terminal.clear_progress();
        self.inbox.conclude(terminal, results);
        let gpu_was_used = self.session.board.gpu_was_used();
        Ok(Ending { status, gpu_was_used, failure: self.inbox.take_failure() })
    }

    fn await_stragglers(&mut self, terminal: &mut Terminal, results: &mut Results) -> io::Result<()> {
        let (mut stragglers, mut silent_since) = (Stragglers::new(self.session), Some(Instant::now()));
        while self.has_processes && self.ended_by.is_none() {
            if !stragglers.are_worth_waiting_for() {
                results.interrupted |= stragglers.have_gpu();
                let names = stragglers.names();
                terminal
                    .remark(&format!("ending {names}; to have them checked, make the program wait for them"));
                break;
            }
            if silent_since.take_if(|since| since.elapsed() >= SILENT_WAIT).is_some() {
                terminal
                    .remark(&format!("waiting for {}, which the program left running", stragglers.names()));
            }
            self.attend(Some(stragglers::INTERVAL), terminal, results)?;
        }
        Ok(())
    }

    fn end_stragglers(&mut self, terminal: &mut Terminal, results: &mut Results) -> io::Result<()> {
        match self.ended_by {
            Some(Signal { is_key: true, .. }) => {}
            signal => processes::signal_descendants(signal.map_or(libc::SIGTERM, |signal| signal.number)),
        }
        let began = Instant::now();
        while let (true, Some(left)) = (self.has_processes, GRACE.checked_sub(began.elapsed())) {
            self.attend(Some(left), terminal, results)?;
        }
        processes::end_descendants();
        Ok(())
    }

    /// Sleeps until there is a signal or a message, or until `limit`, and deals with what has come.
    fn attend(
        &mut self,
        limit: Option<Duration>,
        terminal: &mut Terminal,
        results: &mut Results,
    ) -> io::Result<()> {
        let has_chores = terminal.is_interactive() || self.inbox.has_unsaved_findings();
        self.wait(limit.into_iter().chain(has_chores.then_some(PROGRESS_INTERVAL)).min())?;
        while let Some(signal) = self.signals.take() {
            self.handle(signal);
        }
        // Whatever a process has said is heard before its end is.
        let reaped = processes::reap_ended(self.first);
        (self.status, self.has_processes) = (self.status.or(reaped.status), reaped.some_are_left);
        self.inbox.empty(terminal, results);
        if terminal.is_interactive() && self.asked_for_progress.elapsed() >= PROGRESS_INTERVAL {
            self.asked_for_progress = Instant::now();
            self.session.board.request(Detail::Progress);
            self.inbox.show_progress(terminal);
        }
        Ok(())
    }

    fn wait(&self, limit: Option<Duration>) -> io::Result<()> {
        let mut events = [self.signals.as_fd(), self.inbox.as_fd()].map(|source| libc::pollfd {
            fd: source.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        });
        let milliseconds = limit.map_or(-1, |limit| limit.as_millis() as libc::c_int);
        // SAFETY: the pointer and count are those of a live array.
        let result = unsafe { libc::poll(events.as_mut_ptr(), events.len() as _, milliseconds) };
        match io::Error::last_os_error() {
            error if result < 0 && error.kind() != io::ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }

    fn handle(&mut self, mut signal: Signal) {
        match signal.number {
            libc::SIGCHLD => return,
            // An interpreter that catches Ctrl-C cannot act on it while it waits for a launch.
            libc::SIGINT if self.has_had_interrupt && self.inbox.interrupt.found_a_launch => {
                signal = Signal { number: libc::SIGKILL, is_key: false };
            }
            libc::SIGINT => {
                // A process may have answered its own copy of the first before the warden passed that on.
                if std::mem::replace(&mut self.has_had_interrupt, true) {
                    self.inbox.interrupt = Interrupt::default();
                }
                self.session.board.request(Detail::Positions);
            }
            _ => {}
        }
        if signal.asks_to_end() {
            self.ended_by = Some(signal);
        }
        if !signal.is_key && self.status.is_none() {
            processes::signal(self.first, signal.number);
        }
    }
}
