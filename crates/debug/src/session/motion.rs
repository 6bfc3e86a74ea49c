//! Moves the program, passes over the stops that the user need not see, and makes an event of the next.

use report::is_toolkit;

use super::error::{Error, Result, refuse};
use super::{Cause, Event, Location, Session, StackFrame};
use crate::target::{self, Change, Direction, Goal, LaunchId, Motion, Reason, Stop, ThreadId};

/// The ways to move the focused thread.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `step`
    Into,
    /// `next`
    Over,
    /// `stepi`
    Instruction,
    /// `nexti`
    OverInstruction,
    /// `finish`, from the selected frame.
    Out,
    /// `until`, which is `next` but does not go round a loop.
    Onward,
    /// `until LOCATION`
    Until(Location),
    /// `advance LOCATION`
    Advance(Location),
}

/// What the user was looking at before a motion.
#[derive(Clone, Default)]
pub(super) struct Before {
    thread: Option<ThreadId>,
    /// The innermost frame's function, and the number of frames.
    call: Option<(String, usize)>,
    /// The frame that is being finished.
    finishing: Option<StackFrame>,
}

impl Session {
    /// Starts the program anew, and runs it to its first stop.
    pub fn run(&mut self) -> Result<Event> {
        self.start_program()?;
        self.resume(Direction::Forward)
    }

    /// The same, and stops at the first launch if at nothing before.
    pub fn start(&mut self) -> Result<Event> {
        self.start_program()?;
        self.wants_next_launch = true;
        self.resume(Direction::Forward)
    }

    /// `continue` and `reverse-continue`.
    pub fn resume(&mut self, direction: Direction) -> Result<Event> {
        let before = self.before();
        self.travel(Motion::Begin { direction, goal: Goal::Continue, focus: self.focus, frame: 0 }, before)
    }

    /// Goes on with the last motion, after a front end has interrupted it for ends of its own.
    pub fn go_on(&mut self) -> Result<Event> {
        self.travel(Motion::Again, self.before.clone())
    }

    /// Undoes the focused launch, so that resuming runs it again with the newest code.
    pub fn rewind_launch(&mut self) -> Result<LaunchId> {
        let launch = self.focus()?.warp.block.launch;
        self.change(Change::Rerun(launch))?;
        self.place_breakpoints()?;
        (self.focus, self.selected, self.stop_pc) = (None, 0, None);
        Ok(launch)
    }

    pub fn step(&mut self, step: &Step, direction: Direction) -> Result<Event> {
        if self.is_core {
            return self.resume(direction);
        }
        let thread = self.focus()?;
        let mut before = self.before();
        if *step == Step::Into && direction == Direction::Forward && self.enter_inlined_call()? {
            return Ok(self.event(Cause::Arrived, &before));
        }
        let goal = match step {
            Step::Into | Step::Over => Goal::Line { enters_calls: *step == Step::Into },
            Step::Instruction | Step::OverInstruction => {
                Goal::Instruction { enters_calls: *step == Step::Instruction }
            }
            Step::Out => Goal::Finish,
            Step::Onward => Goal::Onward,
            Step::Until(location) | Step::Advance(location) => {
                let (current, replaced) = self.modules()?;
                let places = self.places_among(&[current, replaced].concat(), location)?;
                let places: Vec<_> = places.iter().map(|place| place.pc).collect();
                if places.is_empty() {
                    return refuse(format!("No loaded device code is at {location}."));
                }
                Goal::Reach { places, in_any_frame: matches!(step, Step::Advance(_)) }
            }
        };
        let frame = match goal {
            Goal::Finish | Goal::Reach { .. } => self.selected_frame()?,
            // The toolkit's code is stepped through only by someone who is looking at it.
            Goal::Line { .. } | Goal::Onward if self.selected == self.own_frame() => self.selected_frame()?,
            _ => self.frames()?.first().cloned().ok_or(Error::NoStack)?,
        };
        if goal == Goal::Finish && frame.launch.is_some() {
            return refuse("\"finish\" not meaningful in the outermost frame.");
        }
        let depth = frame.on_device()?.number;
        before.finishing = (goal == Goal::Finish && direction == Direction::Forward).then_some(frame);
        self.travel(Motion::Begin { direction, goal, focus: Some(thread), frame: depth }, before)
    }

    /// Steps into an inlined call that starts where the thread already is, which takes no instruction.
    fn enter_inlined_call(&mut self) -> Result<bool> {
        let Some(pc) = self.frames()?.first().and_then(StackFrame::pc) else { return Ok(false) };
        let Some(inner) = self.hidden_at(pc).checked_sub(1) else { return Ok(false) };
        let function = self.target()?.function(pc.function())?;
        let frame = function.instructions.get(pc.index()).and_then(|each| each.frames.get(inner as usize));
        let Some(stop) = self.stop.as_mut().filter(|_| frame.is_some_and(|frame| !is_toolkit(&frame.file)))
        else {
            return Ok(false);
        };
        (stop.hidden, self.selected) = (inner, 0);
        self.forget_state();
        Ok(true)
    }

    fn before(&mut self) -> Before {
        Before { thread: self.focus, call: self.innermost_call(), finishing: None }
    }

    fn innermost_call(&mut self) -> Option<(String, usize)> {
        let frames = self.frames().ok()?;
        Some((frames.first()?.function.clone(), frames.len()))
    }

    fn travel(&mut self, mut motion: Motion, before: Before) -> Result<Event> {
        self.before = before.clone();
        loop {
            let traps = self.traps();
            let (Some(target), front_end) = (&mut self.target, &mut self.front_end) else {
                return Err(Error::NotRunning);
            };
            let stop = match target.resume(motion, &traps, &mut || front_end.is_interrupted()) {
                Ok(stop) => stop,
                Err(target::Error::Gone) => {
                    self.kill();
                    return Err(target::Error::Gone.into());
                }
                Err(error) => return Err(error.into()),
            };
            motion = Motion::Again;
            self.stand_at(&stop);
            let cause = self.cause_of(stop.reason, &before)?;
            stop.expired.iter().for_each(|&number| self.expire_watchpoint(number));
            let Some(cause) = cause else { continue };
            match (&cause, stop.thread) {
                (Cause::Exited { code, .. }, _) => {
                    self.notices.extend(self.never_placed());
                    self.note_exit(*code);
                    self.kill();
                }
                (Cause::Breakpoints(_) | Cause::Launched, Some(leader)) if !stop.is_in_past => {
                    self.change(Change::CatchUp { leader, block: None, traps: self.traps() })?;
                }
                _ => {}
            }
            return Ok(self.event(cause, &before));
        }
    }

    /// The event for a core file's stop, whose breakpoints and watchpoints were those of another session.
    pub(super) fn saved_stop(&mut self, stop: Stop) -> Result<Event> {
        self.stand_at(&stop);
        let before = Before::default();
        let cause = match stop.reason {
            Reason::Fault(_) | Reason::Finding(_) | Reason::ApiFailure(_) => {
                self.cause_of(stop.reason, &before)?
            }
            _ => None,
        };
        Ok(self.event(cause.unwrap_or(Cause::Arrived), &before))
    }

    fn stand_at(&mut self, stop: &Stop) {
        // What was found on the host is shown there, whatever kernel is running meanwhile.
        let is_on_host = match &stop.reason {
            Reason::Finding(finding) | Reason::ApiFailure(finding) => {
                finding.sites.first().is_some_and(|site| site.block.is_none() && site.instruction.is_none())
            }
            _ => false,
        };
        (self.stop, self.focus, self.selected) = (Some(stop.clone()), stop.thread.filter(|_| !is_on_host), 0);
        self.stop_pc = None;
        self.forget_state();
        // It is still needed once the program has gone.
        if stop.reason == Reason::Loaded {
            self.known_platform();
        }
    }

    /// Why the user should see a stop, if they should.
    fn cause_of(&mut self, reason: Reason, before: &Before) -> Result<Option<Cause>> {
        let mut resolved = |mut finding: Box<report::Finding>| {
            finding.stacks_mut().for_each(|frames| self.symboliser.resolve(frames));
            finding
        };
        Ok(Some(match reason {
            Reason::Fault(finding) => Cause::Fault(resolved(finding)),
            Reason::Finding(finding) => Cause::Finding(resolved(finding)),
            Reason::ApiFailure(finding) => Cause::ApiFailure(resolved(finding)),
            Reason::Loaded => return self.place_breakpoints().map(|()| None),
            Reason::NewProcess => {
                self.forget_symbols();
                self.drop_scoped_watchpoints();
                self.drop_wave_breakpoints();
                return self.place_breakpoints().map(|()| None);
            }
            Reason::Ending => Cause::Ending,
            Reason::Launched => {
                self.wants_next_launch = false;
                Cause::Launched
            }
            Reason::Breakpoints(numbers) => {
                let hits: Vec<_> = numbers.into_iter().filter_map(|number| self.count_hit(number)).collect();
                self.wants_next_launch &= hits.is_empty();
                return Ok((!hits.is_empty()).then_some(Cause::Breakpoints(hits)));
            }
            Reason::Watchpoints(hits) => {
                let accesses: Vec<_> = hits.iter().filter_map(|hit| self.count_access(hit)).collect();
                return Ok((!accesses.is_empty()).then_some(Cause::Watchpoints(accesses)));
            }
            Reason::BadCondition { number, error } => Cause::BadCondition { number, error },
            Reason::Arrived if before.finishing.is_some() => Cause::Returned(None),
            Reason::Arrived => Cause::Arrived,
            Reason::Returned(bytes) => Cause::Returned(
                before.finishing.as_ref().and_then(|frame| self.inspector().returned(frame.pc()?, &bytes)),
            ),
            Reason::ThreadExited => Cause::ThreadExited,
            Reason::Interrupted => Cause::Interrupted,
            Reason::NoMoreHistory(why) => Cause::NoMoreHistory(why),
            Reason::Exited { code, signal } => Cause::Exited { code, signal },
        }))
    }

    fn event(&mut self, cause: Cause, before: &Before) -> Event {
        let thread = self.focus;
        self.find_stop_pc();
        // Inside such a function as `atomicAdd`, the variables that matter are its caller's.
        let was_asked_for = matches!(
            cause,
            Cause::Breakpoints(_) | Cause::BadCondition { .. } | Cause::Arrived | Cause::Returned(_)
        );
        if !was_asked_for {
            self.selected = self.own_frame();
        }
        let has_new_focus = thread.is_some() && thread != before.thread;
        let has_new_frame = has_new_focus || self.innermost_call() != before.call;
        Event { cause, thread, has_new_focus, has_new_frame, notices: self.take_notices() }
    }

    /// Notes where the stop's thread is, if that matters.
    pub(super) fn find_stop_pc(&mut self) {
        let thread = self.stop.as_ref().filter(|stop| stop.hidden > 0).and_then(|stop| stop.thread);
        self.stop_pc = thread.and_then(|thread| {
            Some(self.target().ok()?.warp(thread.warp).ok()?.path_of(thread.lane as usize)?.pc)
        });
        self.forget_state();
    }

    /// How many inlined calls at this instruction have not been stepped into. Every thread that is where the stop
    /// was is shown as the stop's own is.
    pub(super) fn hidden_at(&self, pc: target::Pc) -> u32 {
        self.stop.as_ref().filter(|_| self.stop_pc == Some(pc)).map_or(0, |stop| stop.hidden)
    }
}
