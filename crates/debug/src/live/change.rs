//! Changing a stopped machine: its memory, its registers and its code.

use std::sync::Arc;

use machine::Kernel;
use machine::control::{Boundary, Scene, Stage};
use machine::memory::Layout;

use super::Live;
use crate::target::{Change, Code, Error, LaunchId, ModuleId, Pc, Result, ThreadId};

const UNCHECKED: &str = "The rest of this launch runs without --check; later launches are checked again.";

fn refusal(action: &str, boundary: Boundary) -> Error {
    Error::Refused(format!("Cannot {action}, as {boundary}."))
}

impl Live {
    pub(super) fn apply(&mut self, change: Change) -> Result<Vec<String>> {
        let checked: Vec<LaunchId> =
            self.control.stages().iter().filter(|it| it.is_observed()).map(Stage::id).collect();
        let mut notes = match change {
            Change::Memory { thread, address, bytes } => self.write(thread, address, &bytes),
            Change::Register { thread, depth, register, value } => {
                self.set_register(thread, depth, register, value)
            }
            Change::CatchUp { leader, block, traps } => {
                self.judge.lock().arm(&traps);
                self.catch_up(leader, block).map(|()| Vec::new())
            }
            Change::Instruction { pc, text } => self.patch_instruction(pc, &text),
            Change::Kernel { module, symbol, file } => self.patch_kernel(module, &symbol, &file),
            Change::Rerun(launch) => self.rerun(self.stage(launch)?).map(|()| Vec::new()),
        }?;
        let is_unchecked = |&launch: &LaunchId| self.stage(launch).is_ok_and(|stage| !stage.is_observed());
        notes.extend(checked.iter().any(is_unchecked).then(|| UNCHECKED.into()));
        Ok(notes)
    }

    /// Readies a launch for a change: the past becomes the present, and an instruction that faulted is undone, so that
    /// it is tried again.
    fn make_present(&mut self, stage: &mut Stage) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        match stage.fault() {
            _ if stage.is_in_past() => {
                let is_just_behind = stage.time() + 1 >= stage.now();
                notes.extend(
                    (!is_just_behind).then(|| "What the launch did after this point is forgotten.".into()),
                );
            }
            Some((_, Some(time))) => {
                if let Err(boundary) = stage.seek(time) {
                    return Ok(vec![format!(
                        "The fault stands and its instruction cannot be tried again, as {boundary}."
                    )]);
                }
            }
            _ => stage.pardon(),
        }
        stage.commit().map_err(|boundary| refusal("make a change at this earlier point", boundary))?;
        self.shown_fault = None;
        Ok(notes)
    }

    fn write(&mut self, thread: Option<ThreadId>, address: u64, bytes: &[u8]) -> Result<Vec<String>> {
        let lane = thread.map(|thread| (thread.warp, thread.lane as usize));
        let own = thread.and_then(|thread| self.stage(thread.warp.block.launch).ok());
        let Some(mut stage) = own.or_else(|| self.current_stage()) else {
            return if self.control.memory().poke(address, bytes) {
                Ok(Vec::new())
            } else {
                Err(Error::Memory(address))
            };
        };
        // A write that fails must not cost the history.
        let mut old = vec![0; bytes.len()];
        let as_lane =
            lane.and_then(|(warp, lane)| stage.show(warp, lane, |scene| scene.read(lane, address, &mut old)));
        if !as_lane.unwrap_or_else(|| stage.read(lane.map(|(warp, _)| warp.block.index), address, &mut old)) {
            return Err(Error::Memory(address));
        }
        let notes = self.make_present(&mut stage)?;
        let read_only = || Error::Refused(format!("The memory at {address:#x} is read-only."));
        stage.write(lane, address, bytes).then_some(notes).ok_or_else(read_only)
    }

    fn set_register(
        &mut self,
        thread: ThreadId,
        depth: u32,
        register: u32,
        value: u64,
    ) -> Result<Vec<String>> {
        let (mut stage, lane) = (self.stage(thread.warp.block.launch)?, thread.lane as usize);
        stage.show(thread.warp, lane, |_: &Scene<'_>| ()).ok_or(Error::Exited)?;
        let notes = self.make_present(&mut stage)?;
        let absent =
            || Error::Refused("The thread has no such register, or a call is keeping it elsewhere.".into());
        stage.set_register(thread.warp, lane, depth, register, value).then_some(notes).ok_or_else(absent)
    }

    /// The launches whose kernel is from a module.
    fn stages_of(&self, module: ModuleId) -> Vec<Stage> {
        let mut stages = self.control.stages();
        stages.retain(|stage| {
            stage.running().launch.kernel.code().is_some_and(|(code, _)| code.id() == module)
        });
        stages
    }

    fn patch_instruction(&mut self, pc: Pc, text: &str) -> Result<Vec<String>> {
        let mut judge = self.judge.lock();
        let module = judge.code.function(pc.function())?.module;
        if judge.code.is_superseded(module) {
            return Err(Error::Refused(
                "That address is in code that a patch has replaced; disassemble again.".into(),
            ));
        }
        let (old, stages) = (judge.code.loaded(module)?, self.stages_of(module));
        drop(judge);
        let new = old.with_instruction(pc, text).map_err(Error::Refused)?;
        let mut moves = Vec::new();
        for stage in stages {
            let lost = || Error::Refused("The patched code has no such kernel.".into());
            let kernel = new.clone().kernel(stage.running().launch.kernel.name()).ok_or_else(lost)?;
            stage.can_move_to(&*kernel).map_err(Error::Refused)?;
            moves.push((stage, kernel));
        }
        let mut notes = Vec::new();
        for (mut stage, kernel) in moves {
            notes.extend(self.make_present(&mut stage)?);
            stage.move_to(kernel).map_err(Error::Refused)?;
        }
        let mut judge = self.judge.lock();
        judge.code.replace(module, None, new);
        judge.forget_scopes();
        Ok(notes)
    }

    fn patch_kernel(&mut self, module: ModuleId, symbol: &str, file: &[u8]) -> Result<Vec<String>> {
        let mut judge = self.judge.lock();
        let old = judge.code.newest(judge.code.loaded(module)?, symbol);
        let new = old.with_module(symbol, file).map_err(Error::Refused)?;
        let sizes = |kernel: Arc<dyn Kernel>| parameter_sizes(kernel.parameters());
        let [before, after] =
            [&old, &new].map(|code| code.clone().kernel(symbol).map(sizes).unwrap_or_default());
        if before != after {
            return Err(Error::Refused(format!(
                "The new kernel's parameters have the sizes {after:?}, but launches pass {before:?}. Keep the parameter list."
            )));
        }
        judge.code.replace(old.id(), Some(symbol), new);
        drop(judge);
        let mut notes = Vec::new();
        for stage in self.control.stages() {
            let kernel = stage.running().launch.kernel.clone();
            if kernel.name() != symbol || self.judge.lock().code.patched(&*kernel).is_none() {
                continue;
            }
            let has_restarted = self.is_at_start(&stage) && self.rerun(stage).is_ok();
            notes.push(match has_restarted {
                true => "The running launch had not begun its body, so it runs the new code.".into(),
                false => {
                    "The running launch keeps the old code; \"rerun\" starts it again with the new.".into()
                }
            });
        }
        Ok(notes)
    }

    /// Whether no thread of a launch has gone beyond its kernel's prologue.
    fn is_at_start(&self, stage: &Stage) -> bool {
        let launch = &stage.running().launch;
        let Some(body) = self.body_of(stage) else { return false };
        let (blocks, prologue) = (stage.blocks(), Pc::new(body.function(), 0)..=body);
        let paths = blocks.iter().flat_map(|block| block.warps.iter().flatten());
        let waiting: u64 =
            paths.filter(|path| prologue.contains(&path.pc)).map(|path| u64::from(path.lanes.count())).sum();
        let unstarted: u64 = stage.unstarted().iter().map(|range| range.end - range.start).sum();
        waiting == (launch.grid.volume() - unstarted) * launch.block.volume()
    }

    fn rerun(&mut self, mut stage: Stage) -> Result<()> {
        let kernel = stage.running().launch.kernel.clone();
        let patched = self.judge.lock().code.patched(&*kernel);
        stage.rerun(patched.unwrap_or(kernel)).map_err(|boundary| refusal("undo the launch", boundary))?;
        self.shown_fault = None;
        self.sentry.lock().start_over();
        self.judge.lock().forget_scopes();
        stage.next_block().map_or(Ok(()), |first| self.bring_to_body(&stage, first))
    }
}

fn parameter_sizes(parameters: &Layout) -> Vec<u32> {
    parameters.segments().iter().map(|parameter| parameter.size).collect()
}
