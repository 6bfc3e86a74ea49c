//! One run of the program as a target, from before any process has a GPU until the last has ended.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::Arc;

use debug::remote::{Remote, Wait};
use debug::target::{
    BlockId, BlockState, Change, Code, Device, Direction, Error, Function, FunctionId, Goal, Launch,
    LaunchId, Module, ModuleId, Motion, Object, Reason, Result, Stop, Target, Traps, WarpId, WarpState,
};
use report::protocol::Settings;
use report::text::Sources;

use super::program::{Program, State};

const ONWARD: Motion =
    Motion::Begin { direction: Direction::Forward, goal: Goal::Continue, focus: None, frame: 0 };

pub struct Debuggee {
    program: Program,
    make_wait: Box<dyn Fn() -> Wait>,
    /// Whether a failed call is also reported as a finding.
    reports_api_failures: bool,
    remote: Option<Remote>,
    has_had_gpu: bool,
    /// Whether the GPU has yet to be told of any motion.
    is_new: bool,
}

impl Debuggee {
    pub fn new(program: &Program, settings: &Settings) -> Self {
        let reports_api_failures = settings.check.as_ref().is_some_and(|checks| checks.api_errors);
        let handle = program.clone();
        let make_wait = Box::new(move || -> Wait {
            let program = handle.clone();
            Box::new(move |socket| _ = program.get().wait(Some(socket)))
        });
        Self {
            program: program.clone(),
            make_wait,
            reports_api_failures,
            remote: None,
            has_had_gpu: false,
            is_new: true,
        }
    }

    /// Waits for the GPU's answers in another way than by [`State::wait`](super::program::State::wait) alone.
    pub fn waiting_with(self, make_wait: impl Fn() -> Wait + 'static) -> Self {
        Self { make_wait: Box::new(make_wait), ..self }
    }

    fn remote(&mut self) -> Result<&mut Remote> {
        self.remote
            .as_mut()
            .ok_or_else(|| Error::Refused("The program is not using the GPU yet; `continue` goes on.".into()))
    }

    /// Waits for a process to start a GPU. Gives the reason to stop instead, if one comes.
    fn await_gpu(&mut self, is_interrupted: &mut dyn FnMut() -> bool) -> Option<Reason> {
        loop {
            let mut program = self.program.get();
            program.show_findings();
            if program.is_under_gdb && self.has_had_gpu {
                // gdb tells how it ended.
                return Some(Reason::Exited { code: None, signal: None });
            } else if let Some(stream) = program.take_arrival() {
                (self.remote, self.is_new) = (Some(Remote::new(stream, (self.make_wait)())), true);
                return std::mem::replace(&mut self.has_had_gpu, true).then_some(Reason::NewProcess);
            } else if let Some(status) = program.status() {
                if !self.has_had_gpu && program.results.failure.is_none() {
                    program.terminal.remark("the program ended without using the GPU");
                }
                return Some(Reason::Exited { code: status.code(), signal: status.signal() });
            }
            program.wait(None);
            drop(program);
            if is_interrupted() {
                return Some(Reason::Interrupted);
            }
        }
    }

    fn save_core(&mut self, stop: &Stop) {
        let is_due = matches!(stop.reason, Reason::Fault(_) | Reason::Finding(_)) && stop.thread.is_some();
        let Some(path) = self.program.get().core.take_if(|_| is_due) else { return };
        let mut symboliser = self.program.get().premises.session.symboliser();
        if let Err(error) =
            debug::core::write_with(self, stop, &path, &mut symboliser, &Sources::beside(Path::new(".")))
        {
            let State { terminal, results, .. } = &mut *self.program.get();
            results.add(error.into()).into_iter().for_each(|finding| terminal.finding(finding));
        }
    }

    /// Counts what a stop has found. Says whether to show the stop, as it is unless a suppression covers it.
    fn note(&self, stop: &Stop) -> bool {
        match &stop.reason {
            Reason::Finding(finding) => self.program.get().anticipate(finding),
            Reason::ApiFailure(_) if !self.reports_api_failures => true,
            Reason::Fault(finding) | Reason::ApiFailure(finding) => {
                self.program.get().anticipate(finding);
                true
            }
            _ => {
                // Findings stop the GPU before anything else does, so none that has come is still to be stopped at.
                self.program.get().show_findings();
                true
            }
        }
    }
}

impl Code for Debuggee {
    fn module(&mut self, id: ModuleId) -> Result<Arc<Module>> {
        self.remote()?.module(id)
    }

    fn function(&mut self, id: FunctionId) -> Result<Arc<Function>> {
        self.remote()?.function(id)
    }
}

impl Target for Debuggee {
    fn device(&mut self) -> Result<Device> {
        self.remote()?.device()
    }

    fn modules(&mut self) -> Result<Vec<ModuleId>> {
        self.remote.as_mut().map_or(Ok(Vec::new()), Remote::modules)
    }

    fn launches(&mut self) -> Result<Vec<Launch>> {
        self.remote.as_mut().map_or(Ok(Vec::new()), Remote::launches)
    }

    fn blocks(&mut self, launch: LaunchId) -> Result<Vec<BlockState>> {
        self.remote()?.blocks(launch)
    }

    fn warp(&mut self, warp: WarpId) -> Result<Arc<WarpState>> {
        self.remote()?.warp(warp)
    }

    fn objects(&mut self, block: Option<BlockId>) -> Result<Vec<Object>> {
        self.remote()?.objects(block)
    }

    fn read(&mut self, block: Option<BlockId>, address: u64, length: usize) -> Result<Vec<u8>> {
        self.remote()?.read(block, address, length)
    }

    fn change(&mut self, change: Change) -> Result<Vec<String>> {
        self.remote()?.change(change)
    }

    fn resume(
        &mut self,
        mut motion: Motion,
        traps: &Traps,
        is_interrupted: &mut dyn FnMut() -> bool,
    ) -> Result<Stop> {
        if matches!(motion, Motion::Begin { direction: Direction::Reverse, .. }) {
            self.remote()?;
        }
        loop {
            let Some(remote) = &mut self.remote else {
                let Some(reason) = self.await_gpu(is_interrupted) else { continue };
                return Ok(Stop { reason, thread: None, hidden: 0, is_in_past: false, expired: Vec::new() });
            };
            if std::mem::take(&mut self.is_new) {
                motion = ONWARD;
            }
            match remote.resume(std::mem::replace(&mut motion, Motion::Again), traps, is_interrupted) {
                Err(Error::Gone) => {
                    self.remote = None;
                    self.program.get().hang_up();
                }
                Ok(stop) if !self.note(&stop) => {}
                answer => return answer.inspect(|stop| self.save_core(stop)),
            }
        }
    }
}
