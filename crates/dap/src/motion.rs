//! Moves the GPU for an editor, and tells it of each stop.

use std::path::PathBuf;

use debug::commands::{Console, Debugger, guarded};
use debug::session::{self, Cause, Event, Step};
use debug::target::Direction::{self, Forward, Reverse};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, Desk, Result, Sequel, refuse};

#[derive(Clone)]
pub enum Motion {
    Run,
    Start,
    OpenCore(PathBuf),
    Resume(Direction),
    Step(Step, Direction),
    /// After a stop that the editor has not seen.
    GoOn,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    thread_id: Option<usize>,
    granularity: Option<String>,
}

/// What commands wrote, and the last stop that they came to.
#[derive(Default)]
pub struct Transcript {
    pub text: String,
    pub stop: Option<Event>,
}

impl Console for Transcript {
    fn write(&mut self, text: &str) {
        self.text += text;
    }

    fn stopped(&mut self, event: &Event) {
        self.stop = Some(event.clone());
    }
}

impl Desk {
    pub(super) fn acknowledge_motion(&self) {
        if let Some(request) = self.unanswered.take() {
            let body = (request.command == "continue").then(|| json!({"allThreadsContinued": true}));
            self.editor.respond(&request, Ok(body.unwrap_or_default()));
        }
    }
}

impl Adapter {
    pub(super) fn plan_motion(&mut self, command: &str, wanted: Wanted) -> Result<Value> {
        if self.debugger.session.is_core() {
            return refuse("A core file cannot be moved.");
        }
        let focused = wanted.thread_id.map(|thread| self.enter_thread(thread)).transpose();
        let by_instruction = wanted.granularity.as_deref() == Some("instruction");
        let over = if by_instruction { Step::OverInstruction } else { Step::Over };
        let motion = match command {
            "continue" => Motion::Resume(Forward),
            "reverseContinue" => Motion::Resume(Reverse),
            "next" => Motion::Step(over, Forward),
            "stepBack" => Motion::Step(over, Reverse),
            "stepIn" => Motion::Step(if by_instruction { Step::Instruction } else { Step::Into }, Forward),
            _ => Motion::Step(Step::Out, Forward),
        };
        // All warps continue together, so it does not matter if the one named has exited.
        if let Motion::Step(..) = motion {
            focused?;
        }
        self.sequels.push_back(Sequel::Motion(motion));
        Ok(Value::Null)
    }

    pub(super) fn pause(&mut self) -> Value {
        self.desk.wants_pause.set(self.is_running);
        Value::Null
    }

    /// Moves until there is a stop, or a request to answer.
    pub(super) fn travel(&mut self, motion: Motion) {
        self.is_running = true;
        let session = &mut self.debugger.session;
        let outcome = guarded(|| -> session::Result<Event> {
            match &motion {
                Motion::Run => session.run(),
                Motion::Start => session.start(),
                Motion::OpenCore(path) => session.open_core(path),
                Motion::Resume(direction) => session.resume(*direction),
                Motion::Step(step, direction) => session.step(step, *direction),
                Motion::GoOn => session.go_on(),
            }
        });
        match outcome {
            Ok(event) => {
                self.desk.acknowledge_motion();
                let is_for_a_request =
                    matches!(event.cause, Cause::Interrupted) && !self.desk.wants_pause.get();
                if is_for_a_request || self.passes_by(&event) {
                    event.notices.iter().for_each(|notice| self.desk.editor.say(&format!("{notice}\n")));
                } else {
                    self.report(event);
                }
            }
            Err(error) => self.fail_to_move(error),
        }
    }

    fn fail_to_move(&mut self, error: String) {
        self.is_running = false;
        let is_alive = self.debugger.session.target().is_ok();
        match self.desk.unanswered.take() {
            Some(request) => self.desk.editor.respond(&request, Err(error)),
            None => {
                self.desk.editor.say(&format!("{error}\n"));
                if is_alive {
                    self.send_stopped(json!({"reason": "step", "description": error}));
                }
            }
        }
        if !is_alive {
            self.desk.editor.event("terminated", json!({}));
        }
    }

    /// Describes a stop in the console as the prompt would, runs its breakpoints' commands, and announces it.
    fn report(&mut self, event: Event) {
        let Debugger { session, interpreter } = &mut self.debugger;
        let mut transcript = Transcript::default();
        if let Err(error) = guarded(|| interpreter.report(session, &mut transcript, &event)) {
            transcript.write(&format!("{error}\n"));
        }
        if !matches!(event.cause, Cause::Arrived) || !event.notices.is_empty() {
            self.desk.editor.say(&transcript.text);
        }
        self.announce(&transcript.stop.unwrap_or(event));
    }

    pub(super) fn announce(&mut self, event: &Event) {
        (self.is_running, self.finding) = (false, None);
        self.desk.wants_pause.set(false);
        self.warps.forget_frames();
        self.containers = Default::default();
        let hits: Vec<u32> = event.hits().iter().map(|hit| hit.number).collect();
        let (reason, description) = match &event.cause {
            &Cause::Exited { code, signal } => {
                self.desk
                    .editor
                    .event("exited", json!({"exitCode": code.or(signal.map(|signal| 128 + signal))}));
                return self.desk.editor.event("terminated", json!({}));
            }
            Cause::Launched => ("entry", None),
            Cause::Ending => ("end of launch", None),
            Cause::Breakpoints(_) => (self.breakpoints.reason(&hits), None),
            Cause::Watchpoints(_) => ("data breakpoint", None),
            Cause::BadCondition { error, .. } => ("breakpoint", Some(error.clone())),
            Cause::Arrived | Cause::Returned(_) => ("step", None),
            Cause::ThreadExited => ("step", Some("The thread has exited".into())),
            Cause::NoMoreHistory(why) => ("step", Some(format!("No more history: {why}"))),
            Cause::Interrupted => ("pause", None),
            Cause::Fault(finding) | Cause::Finding(finding) | Cause::ApiFailure(finding) => {
                self.finding = Some(finding.clone());
                ("exception", Some(finding.message.clone()))
            }
        };
        let kind = self.finding.as_ref().map(|finding| finding.kind.name());
        let hits = (!hits.is_empty()).then_some(hits);
        self.send_stopped(
            json!({"reason": reason, "description": description, "text": kind, "hitBreakpointIds": hits}),
        );
    }

    fn send_stopped(&mut self, body: Value) {
        let body = self.stopped(body);
        self.desk.editor.event("stopped", body);
    }

    /// Completes the body of a `stopped` event with the thread that has the focus.
    pub(super) fn stopped(&mut self, mut body: Value) -> Value {
        body["threadId"] = self.focused_thread().into();
        body["allThreadsStopped"] = true.into();
        body
    }

    pub(super) fn exception_info(&mut self) -> Result<Value> {
        let Some(finding) = &self.finding else { return refuse("The program has not stopped at a finding.") };
        let report = self.debugger.session.describe(finding, false);
        Ok(json!({
            "exceptionId": finding.kind.name(),
            "description": finding.message,
            "breakMode": "always",
            "details": {"message": finding.message, "typeName": finding.kind.name(), "stackTrace": report},
        }))
    }
}
