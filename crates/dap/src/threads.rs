//! Warps as an editor's threads, each seen through one of its lanes, and their stacks.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use debug::session::{Coordinates, StackFrame};
use debug::target::state::Path as LanePath;
use debug::target::{self, BlockId, ThreadId, WarpId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, Handles, Result, refuse};

/// The thread that stands in while no warp is in view, since an editor needs one to pause or continue.
const HOST: usize = 1;

#[derive(Default)]
pub struct Warps {
    /// Their numbers come after the host's.
    known: Handles<WarpId>,
    numbers: HashMap<WarpId, usize>,
    /// The lane that each was last seen through.
    lanes: HashMap<WarpId, u32>,
    frames: Handles<Frame>,
    /// The files that are not on the disk, such as those that a core file holds.
    absent_files: Handles<String>,
}

/// A place in the stack of a warp's lane, or of the host.
#[derive(Clone, Copy)]
pub struct Frame {
    warp: Option<WarpId>,
    level: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackPage {
    thread_id: usize,
    #[serde(default)]
    start_frame: usize,
    /// Zero means all.
    #[serde(default)]
    levels: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceWanted {
    source_reference: usize,
}

impl Warps {
    fn number(&mut self, warp: WarpId) -> usize {
        *self.numbers.entry(warp).or_insert_with(|| HOST + self.known.add(warp))
    }

    fn warp(&self, number: usize) -> Result<Option<WarpId>> {
        let warp = (number != HOST).then(|| self.known.get(number.saturating_sub(HOST)));
        warp.transpose().or_else(|_| refuse(format!("There is no thread {number}.")))
    }

    /// The remembered lane while it lives, and otherwise the first of those that run next.
    fn thread(&self, warp: WarpId, paths: &[LanePath]) -> Option<ThreadId> {
        let is_alive = |&lane: &u32| paths.iter().any(|path| path.lanes.contains(lane as usize));
        let first = || paths.iter().flat_map(|path| path.lanes).next().map(|lane| lane as u32);
        Some(ThreadId { warp, lane: self.lanes.get(&warp).copied().filter(is_alive).or_else(first)? })
    }

    pub fn frame(&self, handle: usize) -> Result<Frame> {
        self.frames.get(handle)
    }

    pub fn forget_frames(&mut self) {
        self.frames = Handles::default();
    }
}

impl Adapter {
    /// The number of the session's focused warp, whose lane is remembered.
    pub(super) fn focused_thread(&mut self) -> usize {
        let Ok(ThreadId { warp, lane }) = self.debugger.session.focus() else { return HOST };
        self.warps.lanes.insert(warp, lane);
        self.warps.number(warp)
    }

    fn thread_of(&mut self, warp: WarpId) -> Result<ThreadId> {
        let state = self.debugger.session.target()?.warp(warp)?;
        Ok(self.warps.thread(warp, &state.paths).ok_or(target::Error::Exited)?)
    }

    pub(super) fn enter_thread(&mut self, number: usize) -> Result<()> {
        let warp = self.warps.warp(number)?;
        warp.map_or(Ok(()), |warp| self.enter(Frame { warp: Some(warp), level: 0 }))
    }

    /// Makes the session look at a frame.
    pub(super) fn enter(&mut self, frame: Frame) -> Result<()> {
        if let Some(warp) = frame.warp {
            let thread = self.thread_of(warp)?;
            if self.debugger.session.focus().ok() != Some(thread) {
                self.debugger.session.set_focus(thread)?;
            }
        }
        // Another lane's stack may be shallower.
        let depth = self.debugger.session.frames()?.len();
        Ok(self.debugger.session.select_frame(frame.level.min(depth.saturating_sub(1)))?)
    }

    /// The same for a request that may name a frame.
    pub(super) fn enter_handle(&mut self, handle: Option<usize>) -> Result<()> {
        handle.map_or(Ok(()), |handle| self.enter(self.warps.frame(handle)?))
    }

    /// The frame that the session is looking at.
    pub(super) fn current_frame(&self) -> Frame {
        let session = &self.debugger.session;
        Frame { warp: session.focus().ok().map(|thread| thread.warp), level: session.selected() }
    }

    pub(super) fn threads(&mut self) -> Result<Value> {
        let (mut threads, noun) = (Vec::new(), self.debugger.session.words().warp);
        if self.is_running || self.debugger.session.focus().is_err() {
            threads.push(json!({"id": HOST, "name": "host"}));
        }
        if let Ok(target) = self.debugger.session.target()
            && !self.is_running
        {
            for launch in target.launches()? {
                let kernel = symbols::demangle(&target.function(launch.kernel)?.symbol).base;
                let warp_size = target.device()?.warp_size;
                for block in target.blocks(launch.id)? {
                    for (index, paths) in (0..).zip(&block.warps) {
                        let warp = WarpId { block: BlockId { launch: launch.id, index: block.index }, index };
                        let Some(id) = self.warps.thread(warp, paths) else { continue };
                        let Coordinates { block, thread, .. } = Coordinates::new(id, &launch, warp_size);
                        let name = format!(
                            "{kernel} block {block} {noun} {index} lane {}, thread {thread}",
                            id.lane
                        );
                        threads.push(json!({"id": self.warps.number(warp), "name": name}));
                    }
                }
            }
        }
        Ok(json!({"threads": threads}))
    }

    pub(super) fn stack_trace(&mut self, page: StackPage) -> Result<Value> {
        let warp = self.warps.warp(page.thread_id)?;
        let frames: Arc<[StackFrame]> = match warp {
            Some(warp) => {
                let thread = self.thread_of(warp)?;
                self.debugger.session.frames_of(thread)?.into()
            }
            None => self.debugger.session.frames().unwrap_or_default(),
        };
        let count = if page.levels == 0 { usize::MAX } else { page.levels };
        let described = frames.iter().enumerate().skip(page.start_frame).take(count).map(|(level, frame)| {
            let position = frame.position.as_ref();
            json!({
                "id": self.warps.frames.add(Frame { warp, level }),
                "name": frame.function,
                "source": position.map(|position| self.describe_source(&position.file)),
                "line": position.map_or(0, |position| self.desk.line(position.line)),
                "column": position.map_or(0, |_| self.desk.first_column.get()),
                "instructionPointerReference": frame.pc().map(|pc| format!("{pc:?}")),
                "presentationHint": frame.device.is_none().then_some("subtle"),
            })
        });
        Ok(json!({"stackFrames": described.collect::<Vec<_>>(), "totalFrames": frames.len()}))
    }

    pub(super) fn describe_source(&mut self, file: &str) -> Value {
        let name = Path::new(file).file_name().map(|name| name.to_string_lossy());
        let path = std::path::absolute(file).unwrap_or_else(|_| file.into());
        let is_elsewhere = !path.is_file() && self.debugger.session.source(file).is_some();
        let files = &mut self.warps.absent_files;
        let known = files.0.iter().position(|each| each == file).map(|index| index + 1);
        let reference = is_elsewhere.then(|| known.unwrap_or_else(|| files.add(file.to_owned())));
        json!({"name": name, "path": path.to_string_lossy(), "sourceReference": reference})
    }

    pub(super) fn source(&mut self, wanted: SourceWanted) -> Result<Value> {
        let file = self.warps.absent_files.get(wanted.source_reference).ok();
        let lines = file.and_then(|file| self.debugger.session.source(&file));
        lines.map_or_else(
            || refuse("The source file was not found."),
            |lines| Ok(json!({"content": lines.join("\n")})),
        )
    }
}
