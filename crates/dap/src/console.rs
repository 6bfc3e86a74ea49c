//! Expressions for watches and hovers, and the debug console, which takes the debugger's commands too.

use debug::commands::{Debugger, Flow};
use debug::inspect::Named;
use serde::Deserialize;
use serde_json::{Value, json};

use super::motion::Transcript;
use super::variables::ValueFormat;
use super::{Adapter, Refusal, Result, Sequel, refuse};

/// Either makes a line a command, even if it is a valid expression, as `next` may be.
const COMMAND_MARKS: [&str; 2] = ["-exec ", "`"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    expression: String,
    frame_id: Option<usize>,
    context: Option<String>,
    #[serde(default)]
    format: ValueFormat,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Typing {
    text: String,
    /// In UTF-16 code units.
    column: usize,
    frame_id: Option<usize>,
}

impl Adapter {
    pub(super) fn evaluate(&mut self, evaluation: Evaluation) -> Result<Value> {
        let Evaluation { expression, frame_id, context, format } = evaluation;
        self.enter_handle(frame_id)?;
        if context.as_deref() != Some("repl") {
            return self.value_of(expression, context.as_deref() != Some("hover"), format);
        }
        if let Some(command) = COMMAND_MARKS.iter().find_map(|mark| expression.strip_prefix(mark)) {
            return self.command(command);
        }
        let is_for_commands = self.debugger.interpreter.is_reading_commands() || expression.trim().is_empty();
        match self.debugger.session.inspector().evaluate(&expression) {
            Ok(_) if !is_for_commands => self.value_of(expression, true, format),
            evaluated => self.command(&expression).map_err(|refusal| match evaluated {
                Err(error) if refusal.0.starts_with("Undefined command") => error.into(),
                _ => refusal,
            }),
        }
    }

    fn value_of(&mut self, expression: String, may_assign: bool, format: ValueFormat) -> Result<Value> {
        let mut evaluated = self.debugger.session.inspector().evaluate(&expression)?;
        if !evaluated.changes.is_empty() {
            if !may_assign {
                return refuse("A hover does not change the program.");
            }
            evaluated = self.debugger.session.evaluate(&expression)?;
            self.invalidate();
        }
        let mut described =
            self.describe(Named { name: expression.clone(), expression, value: evaluated.value }, format);
        described["result"] = described["value"].take();
        (described["name"], described["evaluateName"]) = (Value::Null, Value::Null);
        Ok(described)
    }

    fn command(&mut self, line: &str) -> Result<Value> {
        let thread = self.focused_thread();
        let Debugger { session, interpreter } = &mut self.debugger;
        let (was_alive, mut transcript) = (session.is_running(), Transcript::default());
        let outcome = interpreter.execute(session, &mut transcript, line);
        let has_ended = matches!(outcome, Ok(Flow::Quit(_))) || (was_alive && !session.is_running());
        if let Some(event) = transcript.stop {
            self.sequels.push_back(Sequel::Stop(event.into()));
        } else if has_ended {
            self.terminate();
        } else if self.focused_thread() != thread {
            // Only a stop moves the editor's own focus.
            let body = self.stopped(json!({"reason": "goto", "description": "Focus changed"}));
            self.sequels.push_back(Sequel::Event("stopped", body));
        } else {
            self.invalidate();
        }
        outcome.map_err(|error| Refusal(format!("{}{error}", transcript.text)))?;
        Ok(json!({"result": transcript.text.trim_end(), "variablesReference": 0}))
    }

    pub(super) fn completions(&mut self, typing: Typing) -> Result<Value> {
        self.enter_handle(typing.frame_id)?;
        let first = self.desk.first_column.get() as usize;
        let units: Vec<u16> = typing.text.encode_utf16().take(typing.column.saturating_sub(first)).collect();
        let typed = String::from_utf16_lossy(&units);
        // The line may be a command, or else a bare expression.
        let targets = [typed.clone(), format!("print {typed}")].into_iter().flat_map(|line| {
            let found = self.debugger.complete(&line);
            let length = line[found.start..].encode_utf16().count().min(units.len());
            let start = units.len() - length + first;
            found.candidates.into_iter().map(move |label| (label, start, length))
        });
        let mut targets: Vec<_> = targets.collect();
        let longest = targets.iter().map(|&(_, _, length)| length).max();
        targets.retain(|&(_, _, length)| Some(length) == longest);
        targets.sort();
        targets.dedup();
        let targets = targets
            .iter()
            .map(|(label, start, length)| json!({"label": label, "start": start, "length": length}));
        Ok(json!({"targets": targets.collect::<Vec<_>>()}))
    }
}
