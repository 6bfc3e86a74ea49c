//! Deals with the messages that a program's processes send.

use std::collections::{HashMap, HashSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use debug::host_frames::Symboliser;
use report::numbers::thousands;
use report::protocol::{Message, Reply};
use report::{Detail, Failure, Finding, Kind, LaunchStatus, Results};

use super::Session;
use super::glimpses::Glimpses;
use crate::result_file::Drafts;
use crate::suppressions::Suppressions;
use crate::terminal::Terminal;

pub(super) const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// A process that is stopped halfway through a message must not hold up the others for ever.
const MESSAGE_PATIENCE: Duration = Duration::from_secs(30);

pub struct Inbox<'a> {
    session: &'a Session,
    suppressions: &'a Suppressions,
    symboliser: Symboliser,
    failure: Option<Failure>,
    glimpses: Glimpses,
    drafts: Drafts,
    /// Under a debugger, the places among the results of the new findings that a stop may yet show.
    held: Option<Vec<usize>>,
    pub(super) interrupt: Interrupt,
    /// The longest launch of each process that has a long one, and when it was last heard of.
    long_launches: HashMap<u32, (Instant, LaunchStatus)>,
}

/// What has come of the latest Ctrl-C.
#[derive(Default)]
pub(super) struct Interrupt {
    pub answered_by: HashSet<u32>,
    pub found_a_launch: bool,
}

impl AsFd for Inbox<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.session.listener.as_fd()
    }
}

impl<'a> Inbox<'a> {
    pub fn new(session: &'a Session, suppressions: &'a Suppressions) -> Self {
        let (failure, glimpses, drafts, held, interrupt, long_launches) = Default::default();
        let symboliser = session.symboliser();
        Self { session, suppressions, symboliser, failure, glimpses, drafts, held, interrupt, long_launches }
    }

    /// Makes it save findings as they come.
    pub fn keep_drafts(&mut self, drafts: Drafts) {
        self.drafts = drafts;
    }

    pub fn has_unsaved_findings(&self) -> bool {
        self.drafts.are_stale()
    }

    /// Makes it keep findings back until [`Inbox::show_held`], since a message can overtake the stop for its finding.
    pub fn holding_findings(self) -> Self {
        Self { held: Some(Vec::new()), ..self }
    }

    pub fn show_held(&mut self, terminal: &mut Terminal, results: &Results) {
        let held = self.held.iter_mut().flat_map(|held| held.drain(..));
        held.for_each(|position| terminal.finding(&results.findings()[position]));
    }

    pub fn take_failure(&mut self) -> Option<Failure> {
        self.failure.take()
    }

    fn count_launches(&self, results: &mut Results) {
        let board = self.session.board;
        (results.launches, results.unchecked) = (board.launches(), board.unchecked());
    }

    /// Takes in what the processes could not say, now that all have ended.
    pub fn conclude(&mut self, terminal: &mut Terminal, results: &mut Results) {
        if let Some(outbox) = self.session.outbox {
            outbox.messages().into_iter().for_each(|message| _ = self.handle(message, terminal, results));
            results.interrupted |= outbox.has_overflowed();
        }
        self.glimpses.take().into_iter().for_each(|glimpse| self.record(glimpse, terminal, results));
        self.count_launches(results);
        let unfinished = self.session.board.unfinished_launches.load(Relaxed);
        // Ctrl-C and an exit that gives up on a launch have said so already.
        let is_known =
            results.interrupted || results.findings().iter().any(|finding| finding.kind == Kind::Hang);
        if unfinished > 0 && !is_known {
            terminal
                .remark(&format!("the program ended before {} of its launches did", thousands(unfinished)));
        }
        results.interrupted |= unfinished > 0;
    }

    /// Records a finding that is shown in another way, so that its message is not. Says whether it is unsuppressed.
    pub fn anticipate(&mut self, mut finding: Finding, results: &mut Results) -> bool {
        finding.stacks_mut().for_each(|frames| self.symboliser.resolve(frames));
        let is_wanted = !self.suppressions.covers(&finding);
        if is_wanted {
            let position = results.anticipate(finding);
            self.held.iter_mut().for_each(|held| held.retain(|&each| each != position));
            self.drafts.note_finding();
            self.save_drafts(results);
        }
        is_wanted
    }

    /// Deals with every message that is waiting.
    pub fn empty(&mut self, terminal: &mut Terminal, results: &mut Results) {
        while let Ok((stream, _)) = self.session.listener.accept() {
            // A sender that gets no answer prints its finding itself, so a failure here needs no report.
            let _ = stream.set_read_timeout(Some(MESSAGE_PATIENCE));
            let _ = Message::receive(&stream, |message| self.handle(message, terminal, results));
        }
        self.save_drafts(results);
    }

    fn record(&mut self, mut finding: Finding, terminal: &mut Terminal, results: &mut Results) {
        self.glimpses.supersede(&finding);
        finding.stacks_mut().for_each(|frames| self.symboliser.resolve(frames));
        if self.suppressions.covers(&finding) {
            results.suppress(&finding);
        } else if results.add(finding).is_some() {
            self.drafts.note_finding();
            self.save_drafts(results);
            let position = results.findings().len() - 1;
            match &mut self.held {
                Some(held) => held.push(position),
                None => terminal.finding(&results.findings()[position]),
            }
        }
    }

    fn save_drafts(&mut self, results: &mut Results) {
        if self.drafts.are_due() {
            self.count_launches(results);
            self.drafts.save(results);
        }
    }

    fn handle(&mut self, message: Message, terminal: &mut Terminal, results: &mut Results) -> Reply {
        match message {
            Message::Finding(finding) => self.record(*finding, terminal, results),
            Message::Glimpse(glimpse) => self.glimpses.keep(*glimpse),
            Message::Profile { process, record } => results.records.add(process, *record),
            Message::Failure(failure) => self.failure = Some(failure),
            Message::Symbolise(mut frames) => {
                self.symboliser.resolve(&mut frames);
                return Reply::Frames(frames);
            }
            Message::Captured(staged) => match crate::captures::publish(&staged) {
                Ok(saved) => results.captures.push(saved),
                Err(failure) => self.failure = Some(failure),
            },
            Message::Replayed(comparison) => results.replay = Some(*comparison),
            Message::Replaced(replacement) if results.replaced.contains(&replacement) => {}
            Message::Replaced(replacement) => {
                terminal.remark(&format!("`{}` runs from {}", replacement.kernel, replacement.name));
                results.replaced.push(replacement);
            }
            Message::Status { process, detail: Detail::Progress, launches } => {
                let longest = launches.into_iter().max_by_key(|launch| launch.elapsed);
                match longest.filter(LaunchStatus::is_long) {
                    Some(launch) => self.long_launches.insert(process, (Instant::now(), launch)),
                    None => self.long_launches.remove(&process),
                };
                self.show_progress(terminal);
            }
            Message::Status { process, detail: Detail::Positions, launches } => {
                // A process may answer both the request and its own SIGINT.
                let interrupt = &mut self.interrupt;
                if interrupt.answered_by.insert(process) {
                    interrupt.found_a_launch |= !launches.is_empty();
                    results.interrupted |= interrupt.found_a_launch;
                    launches.iter().for_each(|launch| terminal.positions(launch));
                }
            }
        }
        Reply::Done
    }

    pub(super) fn show_progress(&mut self, terminal: &mut Terminal) {
        // A process that has ended answers no more.
        self.long_launches.retain(|_, (heard, _)| heard.elapsed() < 4 * PROGRESS_INTERVAL);
        match self.long_launches.values().map(|(_, launch)| launch).max_by_key(|launch| launch.elapsed) {
            Some(launch) => terminal.progress(launch),
            None => terminal.clear_progress(),
        }
    }
}
