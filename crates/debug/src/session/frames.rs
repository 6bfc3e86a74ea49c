//! Backtraces, which run from a thread's innermost call to the host code that launched its kernel.

use std::sync::Arc;

use machine::Dim3;

use super::error::{Error, Result, refuse};
use super::{Position, Session};
use crate::inspect;
use crate::target::{Pc, Reason, ThreadId};

#[derive(Clone, Debug)]
pub struct StackFrame {
    /// With its scopes and template arguments, or `??`.
    pub function: String,
    pub position: Option<Position>,
    /// The grid and block, in the frame of a kernel.
    pub launch: Option<(Dim3, Dim3)>,
    /// `None` in a host frame, of which only the function and line are known.
    pub device: Option<DeviceFrame>,
}

#[derive(Clone, Debug)]
pub struct DeviceFrame {
    pub thread: ThreadId,
    /// Its place in [`inspect::Frame::stack`], which has the inlined calls that have not been stepped into too.
    pub number: u32,
    pub frame: inspect::Frame,
}

impl StackFrame {
    pub fn pc(&self) -> Option<Pc> {
        self.device.as_ref().map(|device| device.frame.pc)
    }

    pub fn on_device(&self) -> Result<&DeviceFrame> {
        let advice = "A host frame is selected. Only `warpglass debug --gdb` looks inside host code.";
        self.device.as_ref().map_or_else(|| refuse(advice), Ok)
    }

    /// Whether it is on a line of the user's own, and not in the toolkit's code.
    pub fn is_own(&self) -> bool {
        self.position.as_ref().is_some_and(|position| !report::is_toolkit(&position.file))
    }

    fn on_host(frame: report::Frame) -> Self {
        Self {
            position: frame.location().map(|(file, line)| Position { file: file.to_owned(), line }),
            function: frame.function.unwrap_or_else(|| "??".into()),
            launch: None,
            device: None,
        }
    }
}

/// A function's name without the namespace that nvcc invents for static ones.
fn source_name(symbol: &str) -> String {
    let name = symbols::demangle(symbol).qualified;
    match name.split_once("::") {
        Some((scope, own)) if scope.starts_with("_INTERNAL_") => own.to_owned(),
        _ => name,
    }
}

impl Session {
    /// The focused thread's frames, innermost first. At a stop in an API call, those of the host.
    pub fn frames(&mut self) -> Result<Arc<[StackFrame]>> {
        if let Some(frames) = &self.frames {
            return Ok(frames.clone());
        }
        let frames = match (self.focus, self.stop.as_ref().map(|stop| &stop.reason)) {
            (Some(thread), _) => self.frames_of(thread)?,
            (None, Some(Reason::Fault(finding) | Reason::Finding(finding) | Reason::ApiFailure(finding))) => {
                let site = finding.sites.iter().find(|site| site.block.is_none()).ok_or(Error::NoStack)?;
                self.host_frames(site.frames.clone())
            }
            _ => return Err(Error::NoStack),
        };
        Ok(self.frames.insert(frames.into()).clone())
    }

    /// Any thread's frames, innermost first: real and inlined calls, the kernel, and the host's calls.
    pub fn frames_of(&mut self, thread: ThreadId) -> Result<Vec<StackFrame>> {
        let mut frames = self.device_frames(thread)?;
        let origin = self.launch(thread.warp.block.launch)?.origin;
        frames.extend(self.host_frames(origin));
        Ok(frames)
    }

    /// The same without the host's.
    pub fn device_frames(&mut self, thread: ThreadId) -> Result<Vec<StackFrame>> {
        let launch = self.launch(thread.warp.block.launch)?;
        let target = self.target()?;
        let warp = target.warp(thread.warp)?;
        let stack = inspect::Frame::stack(target, &warp, thread.lane)?;
        let outermost = stack.len().saturating_sub(1);
        let hidden =
            stack.first().map_or(0, |innermost| self.hidden_at(innermost.pc) as usize).min(outermost);
        let frames = stack.into_iter().enumerate().skip(hidden).map(|(number, frame)| StackFrame {
            function: source_name(frame.symbol()),
            position: frame.source().and_then(Position::of),
            launch: (number == outermost).then_some((launch.grid, launch.block)),
            device: Some(DeviceFrame { thread, number: number as u32, frame }),
        });
        Ok(frames.collect())
    }

    fn host_frames(&mut self, mut frames: Vec<report::Frame>) -> Vec<StackFrame> {
        self.symboliser.resolve(&mut frames);
        frames.into_iter().map(StackFrame::on_host).collect()
    }

    /// The number of the selected frame among [`Session::frames`].
    pub fn selected(&self) -> usize {
        self.selected
    }

    /// The number of the innermost device frame in the user's own code, or else 0.
    pub(super) fn own_frame(&mut self) -> usize {
        let is_own = |frame: &StackFrame| frame.device.is_some() && frame.is_own();
        self.frames().ok().and_then(|frames| frames.iter().position(is_own)).unwrap_or(0)
    }

    pub fn selected_frame(&mut self) -> Result<StackFrame> {
        self.frames()?.get(self.selected).cloned().ok_or(Error::NoStack)
    }

    pub fn select_frame(&mut self, number: usize) -> Result<()> {
        if number >= self.frames()?.len() {
            return refuse(format!("No frame at level {number}."));
        }
        self.selected = number;
        Ok(())
    }
}
