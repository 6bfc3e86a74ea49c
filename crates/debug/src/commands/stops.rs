//! Tells why and where the program stopped.

use std::ffi::CStr;

use report::{Finding, Kind};

use super::Context;
use crate::inspect::Style;
use crate::session::{Access, Cause, Event, Hit, StackFrame};
use crate::target::WatchKind;

impl Context<'_> {
    /// Describes a stop, and makes its breakpoints' commands due.
    pub(super) fn report(&mut self, event: &Event) {
        let hits = event.hits();
        self.state.stopped_at = hits.iter().filter(|hit| !hit.is_temporary).map(|hit| hit.number).collect();
        self.state.due = Some(hits.iter().flat_map(|hit| hit.commands.clone()).collect());
        self.state.listed = None;
        event.notices.iter().for_each(|notice| self.say(notice));
        let is_silent = |hit: &&Hit| hit.commands.first().is_some_and(|first| first == "silent");
        if !hits.is_empty() && hits.iter().all(is_silent) {
            return;
        }

        self.say_cause(&event.cause);
        // Whoever hit a watchpoint is always named.
        if event.has_new_focus || matches!(event.cause, Cause::Watchpoints(_)) {
            self.announce_focus(if event.has_new_focus {
                "Switching focus to"
            } else {
                "Current focus set to"
            });
        }
        let Ok(frame) = self.session.selected_frame() else { return };
        match &event.cause {
            Cause::Breakpoints(hits) => {
                let kind = if hits[0].is_temporary { "Temporary breakpoint" } else { "Breakpoint" };
                let heading = self.heading(&frame);
                self.say(format!("\n{kind} {}, {heading}", hits[0].number));
            }
            _ if self.session.is_core() || self.session.selected() > 0 => {
                let heading = self.numbered_heading(self.session.selected(), &frame);
                self.say(heading);
            }
            Cause::Arrived if !event.has_new_frame => {}
            _ => {
                let heading = self.heading(&frame);
                self.say(heading);
            }
        }
        self.say_line(&frame, matches!(event.cause, Cause::Arrived) && is_inside_a_line(&frame));
        if let Cause::Returned(Some(value)) = &event.cause {
            let text = self.session.inspector().show(value, None, Style::Print);
            let number = self.session.history().record(value.clone());
            self.say(format!("Value returned is ${number} = {text}"));
        }
        self.show_displays();
    }

    fn say_cause(&mut self, cause: &Cause) {
        let platform = self.session.words().platform;
        match cause {
            Cause::Breakpoints(_) | Cause::Arrived | Cause::Returned(_) => {}
            Cause::Launched => self.say_launch(),
            Cause::Ending => self.say("[The launch is at its last instruction]"),
            Cause::Watchpoints(accesses) => accesses.iter().for_each(|access| self.say_access(access)),
            Cause::BadCondition { number, error } => {
                self.say(format!("Error in testing condition for breakpoint {number}:\n{error}"));
            }
            Cause::ThreadExited => self.say(format!("[The focused {platform} thread has exited]")),
            Cause::Fault(finding) => {
                self.say_exception(finding.kind);
                self.say_finding(finding);
            }
            Cause::Finding(finding) => {
                self.say("");
                self.say_finding(finding);
            }
            Cause::ApiFailure(finding) => {
                if let Some(call) = &finding.call {
                    self.say(format!(
                        "\n{platform} API error detected: {} returned {} ({:#x})",
                        call.function, call.error, call.code
                    ));
                }
                self.say_finding(finding);
            }
            Cause::Interrupted => {
                self.say("\nProgram received signal SIGINT, Interrupt.");
                if self.session.focus().is_err() {
                    self.say("No kernel is running.");
                }
            }
            Cause::NoMoreHistory(why) => self.say(format!("\nNo more reverse-execution history: {why}.")),
            Cause::Exited { signal: Some(signal), .. } => {
                self.say(format!(
                    "\nProgram terminated with signal {}.\nThe program no longer exists.",
                    signal_name(*signal)
                ));
            }
            Cause::Exited { code: Some(code @ 1..), .. } => {
                self.say(format!("[{} exited with code {code:02}]", self.inferior()));
            }
            Cause::Exited { .. } => self.say(format!("[{} exited normally]", self.inferior())),
        }
    }

    fn say_exception(&mut self, kind: Kind) {
        let Some((exception, signal)) = exception(kind) else { return };
        if self.session.platform().is_cuda() {
            return self.say(format!("\nCUDA Exception: {exception}"));
        }
        let thread = self.thread_title().unwrap_or_else(|| "Program".into());
        self.say(format!("\n{thread} received signal {}.", signal_name(signal)));
    }

    fn say_launch(&mut self) {
        let Ok(launch) =
            self.session.focus().and_then(|thread| self.session.launch(thread.warp.block.launch))
        else {
            return;
        };
        let name = self.function_name(launch.kernel);
        let (id, grid, block, device) = (launch.id.0, launch.grid, launch.block, launch.device);
        let platform = self.session.words().platform;
        self.say(format!(
            "[Launch of {platform} Kernel {id} ({name}<<<{grid},{block}>>>) on Device {device}]"
        ));
    }

    fn say_finding(&mut self, finding: &Finding) {
        // The renderer has made the user's text safe, and its colours must stay.
        let text = self.session.describe(finding, self.console.has_colour());
        self.console.write(&text);
    }

    fn say_access(&mut self, access: &Access) {
        let Access { hit, kind, expression, wrote, old, new, position } = access;
        self.say(format!("\n{} {}: {expression}\n", watchpoint_title(*kind), hit.number));
        match old {
            Some(old) => self.say(format!("Old value = {old}\nNew value = {new}")),
            None => self.say(format!("Value = {new}")),
        }
        if let Ok(thread) = self.session.focus().and_then(|thread| self.session.coordinates(thread)) {
            let verb = if *wrote { "Written" } else { "Read" };
            let place =
                position.as_ref().map(|position| format!(" at {}", self.place(position))).unwrap_or_default();
            self.say(format!("{verb} by block {}, thread {}{place}", thread.block, thread.thread));
        }
    }

    pub(super) fn announce_focus(&mut self, words: &str) {
        if let Ok(thread) = self.session.focus().and_then(|thread| self.session.coordinates(thread)) {
            let own = self.session.words();
            self.say(format!("[{words} {} {}]", own.platform, thread.text(own)));
        }
    }

    pub(super) fn inferior(&self) -> String {
        self.session.process_id().map_or("Inferior 1".into(), |id| format!("Inferior 1 (process {id})"))
    }
}

pub(super) fn watchpoint_title(kind: WatchKind) -> &'static str {
    match kind {
        WatchKind::Write => "Hardware watchpoint",
        WatchKind::Read => "Hardware read watchpoint",
        WatchKind::Access => "Hardware access (read/write) watchpoint",
    }
}

/// Whether the instruction before the frame's is on the same line, in a function that keeps its lines apart.
fn is_inside_a_line(frame: &StackFrame) -> bool {
    let Some(device) = &frame.device else { return false };
    let (code, index) = (&device.frame.code, device.frame.pc.index());
    let line = |index: usize| {
        let frames = &code.instructions.get(index)?.frames;
        frames.first().map(|source| (&source.file, source.line, frames.len()))
    };
    let falls_in =
        |before: usize| code.instructions.get(before).is_some_and(|each| each.successors == [index as u32]);
    index != code.body as usize
        && index.checked_sub(1).is_some_and(|before| falls_in(before) && line(before) == line(index))
}

/// cuda-gdb's name for a fault, and the signal that ROCgdb calls it.
fn exception(kind: Kind) -> Option<(&'static str, i32)> {
    match kind {
        Kind::OutOfBounds | Kind::UseAfterFree | Kind::InvalidAddress => {
            Some(("Warp Illegal Address", libc::SIGSEGV))
        }
        Kind::Misaligned => Some(("Warp Misaligned Address", libc::SIGBUS)),
        Kind::StackOverflow => Some(("Lane User Stack Overflow", libc::SIGSEGV)),
        Kind::Assert => Some(("Warp Assert", libc::SIGABRT)),
        Kind::Trap => Some(("Warp Illegal Instruction", libc::SIGABRT)),
        _ => None,
    }
}

/// Such as `SIGSEGV, Segmentation fault`.
fn signal_name(signal: i32) -> String {
    const NAMES: [(i32, &str); 10] = [
        (libc::SIGABRT, "SIGABRT"),
        (libc::SIGBUS, "SIGBUS"),
        (libc::SIGFPE, "SIGFPE"),
        (libc::SIGHUP, "SIGHUP"),
        (libc::SIGILL, "SIGILL"),
        (libc::SIGINT, "SIGINT"),
        (libc::SIGKILL, "SIGKILL"),
        (libc::SIGPIPE, "SIGPIPE"),
        (libc::SIGSEGV, "SIGSEGV"),
        (libc::SIGTERM, "SIGTERM"),
    ];
    // SAFETY: the C library gives a string for any number, which lasts until this thread asks again.
    let meaning = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
    match NAMES.iter().find(|(number, _)| *number == signal) {
        Some((_, name)) => format!("{name}, {meaning}"),
        None => format!("{signal}, {meaning}"),
    }
}
