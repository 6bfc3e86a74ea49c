//! Expressions in the frame that the user is looking at, or in any other.

use super::{DeviceFrame, Result, Session, StackFrame};
use crate::inspect::{Evaluated, Inspector};
use crate::target::{Target, ThreadId};
use crate::value::{History, Value};

impl Session {
    /// Looks at the selected frame. In a host frame, or without a thread, it sees only globals.
    pub fn inspector(&mut self) -> Inspector<'_> {
        let frame = self.selected_frame().ok().and_then(|frame| frame.device);
        self.inspector_in(frame.as_ref())
    }

    pub fn inspector_in(&mut self, frame: Option<&DeviceFrame>) -> Inspector<'_> {
        let target: &mut dyn Target = match &mut self.target {
            Some(target) => &mut **target,
            None => &mut self.absent,
        };
        Inspector {
            symbols: &mut self.symbols,
            target,
            history: &mut self.history,
            options: self.options.print,
            focus: frame.map(|frame| (frame.thread, frame.frame.clone())),
        }
    }

    /// Evaluates an expression in the selected frame, and makes its assignments.
    pub fn evaluate(&mut self, text: &str) -> Result<Evaluated> {
        let frame = self.selected_frame().ok().and_then(|frame| frame.device);
        self.evaluate_in(frame.as_ref(), text)
    }

    pub fn evaluate_in(&mut self, frame: Option<&DeviceFrame>, text: &str) -> Result<Evaluated> {
        self.note_thread(frame.map(|frame| frame.thread).or(self.focus), text)?;
        let mut evaluated = self.inspector_in(frame).evaluate(text)?;
        for change in std::mem::take(&mut evaluated.changes) {
            self.change(change)?;
        }
        Ok(evaluated)
    }

    /// The address that an expression means: a pointer's or integer's value, or an array's start.
    pub fn address_of(&mut self, text: &str) -> Result<u64> {
        let value = self.evaluate(text)?.value;
        Ok(self.inspector().address(&value)?)
    }

    /// `$1`, `$2` and so on, and the convenience variables.
    pub fn history(&mut self) -> &mut History {
        &mut self.history
    }

    pub(super) fn note_exit(&mut self, code: Option<i32>) {
        if let Some(code) = code {
            self.history.set("_exitcode", Value::from_integer(code.into()));
        }
    }

    /// The frame of another thread that best answers to the selected one: the same call, or else a call of the same
    /// function, or else the innermost in the user's own code.
    pub fn matching_frame(&mut self, thread: ThreadId) -> Result<StackFrame> {
        let selected = self.selected_frame()?;
        let calls_outside =
            self.frames()?.iter().skip(self.selected + 1).filter(|f| f.device.is_some()).count();
        let frames = self.device_frames(thread)?;
        let is_same_function = |frame: &&StackFrame| frame.function == selected.function;
        let same_call = frames.iter().rev().nth(calls_outside).filter(is_same_function);
        let frame = same_call.or_else(|| frames.iter().find(is_same_function));
        frame
            .or_else(|| frames.iter().find(|frame| frame.is_own()))
            .or(frames.first())
            .cloned()
            .ok_or(super::Error::NoStack)
    }
}
