//! One user's debugging of one program, as typed requests and answers.
//!
//! A [`Session`] holds what outlives a run of the program (breakpoints, displays, values) and what the user is looking
//! at (the focused thread, the selected frame). It starts and ends the program through a [`FrontEnd`].

mod absent;
mod breakpoints;
mod displays;
mod error;
mod event;
mod focus;
mod frames;
mod location;
mod memory;
mod motion;
mod patch;
mod places;
mod source;
mod values;
mod watch;
mod waves;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use breakpoints::{Breakpoint, Code, Trigger};
pub use displays::Display;
pub(crate) use error::refuse;
pub use error::{Error, Result};
pub use event::{Access, Cause, Event, Hit};
pub(crate) use focus::index_in;
pub use focus::{Coordinates, Wanted, live_threads};
pub use frames::{DeviceFrame, StackFrame};
pub use location::Location;
pub(crate) use location::unquoted;
pub use memory::Region;
pub use motion::Step;
pub use places::Place;
use report::text::{Sources, TextRenderer};
pub use source::Position;
pub use watch::Watch;
pub use waves::Wave;
pub use words::Words;

use crate::Symbols;
use crate::core::{self, Core};
use crate::host_frames::Symboliser;
use crate::target::{Change, Module, Reason, Stop, Target, ThreadId};
use crate::value::{self, History};

type Modules = Vec<Arc<Module>>;

/// What a session needs from whoever shows it.
pub trait FrontEnd {
    /// Starts the program, which runs no device code until the target is first resumed. `arguments` are as the user
    /// typed them after `run` or `set args`, if they ever did. An error is sentences for the user.
    fn start(&mut self, arguments: Option<&str>) -> std::result::Result<Box<dyn Target>, String>;

    /// Ends the program if it is still alive, and waits for it. Its target has just been dropped.
    fn kill(&mut self);

    /// Whether the user has asked to stop since the last call. Asked every few milliseconds while the program runs.
    fn is_interrupted(&mut self) -> bool;

    fn process_id(&self) -> Option<u32> {
        None
    }

    /// Tells of a breakpoint whose places have changed, because code was loaded or patched.
    fn breakpoint_changed(&mut self, _breakpoint: &Breakpoint) {}
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The program's arguments as they were typed, or `None` for those that the front end was given.
    pub arguments: Option<String>,
    pub breaks_on_launch: bool,
    pub breaks_on_end: bool,
    pub stops_on_api_failure: bool,
    /// Whether a breakpoint may wait for its code.
    pub allows_pending: bool,
    pub print: value::Options,
}

pub struct Session {
    pub options: Options,
    front_end: Box<dyn FrontEnd>,
    symboliser: Symboliser,
    files: source::SourceFiles,
    symbols: Symbols,
    history: History,
    notices: Vec<String>,
    /// Stands in for the target while there is none.
    absent: absent::Absent,
    breakpoints: Vec<Breakpoint>,
    last_breakpoint: u32,
    displays: Vec<Display>,
    last_display: u32,
    target: Option<Box<dyn Target>>,
    is_core: bool,
    platform: Option<report::Platform>,
    numbers: waves::Numbers,
    /// What the user was looking at before the latest motion.
    before: motion::Before,
    /// Set by [`Session::start`], until a launch begins.
    wants_next_launch: bool,
    stop: Option<Stop>,
    /// The instruction at which the stop's thread is.
    stop_pc: Option<crate::target::Pc>,
    focus: Option<ThreadId>,
    /// The focused thread's frames, once they have been asked for.
    frames: Option<Arc<[StackFrame]>>,
    selected: usize,
}

impl Session {
    /// `own_code` lists Warpglass's own files and folders, which host backtraces leave out.
    pub fn new(front_end: Box<dyn FrontEnd>, sources: Sources, own_code: Vec<PathBuf>) -> Self {
        Self {
            options: Options {
                arguments: None,
                breaks_on_launch: false,
                breaks_on_end: false,
                stops_on_api_failure: false,
                allows_pending: true,
                print: value::Options::default(),
            },
            front_end,
            symboliser: Symboliser::new(own_code),
            symbols: Symbols::with_sources(sources.clone()),
            files: source::SourceFiles::new(sources),
            history: History::default(),
            notices: Vec::new(),
            absent: absent::Absent,
            breakpoints: Vec::new(),
            last_breakpoint: 0,
            displays: Vec::new(),
            last_display: 0,
            target: None,
            is_core: false,
            platform: None,
            numbers: waves::Numbers::default(),
            before: motion::Before::default(),
            wants_next_launch: false,
            stop: None,
            stop_pc: None,
            focus: None,
            frames: None,
            selected: 0,
        }
    }

    /// Starts the program anew through the front end, without moving it.
    pub fn start_program(&mut self) -> Result<()> {
        self.kill();
        let target = self.front_end.start(self.options.arguments.as_deref()).map_err(Error::Refused)?;
        self.attach(target);
        Ok(())
    }

    /// Takes on a program that has just been started, in place of any other target.
    pub fn attach(&mut self, target: Box<dyn Target>) {
        self.forget_target();
        self.files.forget();
        self.reset_breakpoints();
        self.target = Some(target);
    }

    /// Ends the program and opens a core file. Gives the stop at which that was written.
    pub fn open_core(&mut self, path: &Path) -> Result<Event> {
        let core = Core::open(path)?;
        let (stop, saved) = (core.stop().clone(), core.sources()?);
        self.kill();
        self.attach(Box::new(core));
        self.is_core = true;
        self.files.sources.saved = Arc::new(saved);
        self.forget_symbols();
        self.saved_stop(stop)
    }

    /// Saves the stopped GPU, with the focus where it is now.
    pub fn write_core(&mut self, path: &Path) -> Result<()> {
        let (Some(target), Some(stop)) = (&mut self.target, &self.stop) else {
            return Err(Error::NotRunning);
        };
        let hidden = if self.focus == stop.thread { stop.hidden } else { 0 };
        let stop = Stop { thread: self.focus, hidden, expired: Vec::new(), ..stop.clone() };
        match core::write_with(&mut **target, &stop, path, &mut self.symboliser, &self.files.sources) {
            Ok(()) => Ok(()),
            Err(core::Error::File(error)) => Err(error.into()),
            Err(core::Error::Target(error)) => Err(error.into()),
        }
    }

    /// Ends the program, or closes the core file.
    pub fn kill(&mut self) {
        let was_running = self.is_running();
        self.forget_target();
        if was_running {
            self.front_end.kill();
        }
    }

    fn forget_target(&mut self) {
        (self.target, self.stop, self.stop_pc, self.focus) = (None, None, None, None);
        (self.is_core, self.wants_next_launch, self.selected) = (false, false, 0);
        (self.files.sources.saved, self.numbers) = Default::default();
        self.forget_symbols();
        self.drop_scoped_watchpoints();
        self.drop_wave_breakpoints();
        self.forget_state();
    }

    fn forget_symbols(&mut self) {
        self.symbols = Symbols::with_sources(self.files.sources.clone());
    }

    /// Drops all that was read from the target, which has changed.
    fn forget_state(&mut self) {
        self.frames = None;
    }

    /// Whether there is a live program, which a core file is not.
    pub fn is_running(&self) -> bool {
        self.target.is_some() && !self.is_core
    }

    pub fn is_core(&self) -> bool {
        self.is_core
    }

    pub fn process_id(&self) -> Option<u32> {
        self.front_end.process_id()
    }

    /// The target, for reading. Change and move it through the session, which must know.
    pub fn target(&mut self) -> Result<&mut dyn Target> {
        match &mut self.target {
            Some(target) => Ok(&mut **target),
            None => Err(Error::NotRunning),
        }
    }

    /// The latest stop that was shown.
    pub fn stop(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    fn change(&mut self, change: Change) -> Result<()> {
        self.forget_state();
        let ends_a_fault = !matches!(change, Change::CatchUp { .. } | Change::Kernel { .. });
        let notices = self.target()?.change(change)?;
        // The instruction will be tried again.
        if let Some(stop) =
            self.stop.as_mut().filter(|stop| ends_a_fault && matches!(stop.reason, Reason::Fault(_)))
        {
            stop.reason = Reason::Arrived;
        }
        self.notices.extend(notices);
        Ok(())
    }

    /// Sentences for the user about what recent requests did besides. A motion's are in its [`Event`].
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// The newest version of each module.
    pub fn current_modules(&mut self) -> Result<Vec<Arc<Module>>> {
        Ok(self.modules()?.0)
    }

    /// The current modules, and those that patches have replaced.
    fn modules(&mut self) -> Result<(Modules, Modules)> {
        let target = self.target()?;
        let modules = target.modules()?.into_iter().map(|id| Ok(target.module(id)?));
        let modules = modules.collect::<Result<Vec<_>>>()?;
        let replaced: Vec<_> = modules.iter().filter_map(|module| module.replaces).collect();
        Ok(modules.into_iter().partition(|module| !replaced.contains(&module.id)))
    }

    /// A finding as `warpglass check` shows it.
    pub fn describe(&self, finding: &report::Finding, in_colour: bool) -> String {
        TextRenderer::new(self.files.sources.clone(), in_colour).finding(finding)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.kill();
    }
}
