//! Translates between the Debug Adapter Protocol and a session.
//!
//! One thread does everything. A request that comes while the GPU moves interrupts it, and once that is answered the
//! motion goes on.

mod breakpoints;
mod console;
mod launch;
mod memory;
mod motion;
mod threads;
mod variables;
mod wire;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, TryRecvError};

use debug::Target;
use debug::commands::{Debugger, guarded};
use debug::session::{self, Breakpoint, FrontEnd};
use report::text::Sources;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::launch::{Configuration, Launched};
pub use self::wire::{Editor, Request, Wire, read_request};

/// What starts and ends programs for the adapter. An error is sentences for the user.
pub trait Host {
    /// Prepares what an editor asks for, without starting it.
    fn launch(&mut self, configuration: &Configuration) -> std::result::Result<Launched, String>;

    /// See [`FrontEnd::start`].
    fn start(&mut self, arguments: Option<&str>) -> std::result::Result<Box<dyn Target>, String>;

    /// See [`FrontEnd::kill`].
    fn kill(&mut self);

    /// Whether a signal has asked for a pause since the last call.
    fn take_interrupt(&mut self) -> bool;

    fn process_id(&self) -> Option<u32>;

    /// Warpglass's own files and folders, which host backtraces leave out.
    fn own_code(&self) -> Vec<PathBuf>;
}

/// Why a request failed, in words for the user.
struct Refusal(String);

impl<E: std::error::Error> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

type Result<T> = std::result::Result<T, Refusal>;

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Refusal(why.into()))
}

/// Answers requests until the editor disconnects. An error says why the next request could not be read.
pub fn serve(host: Box<dyn Host>, requests: Receiver<io::Result<Request>>, editor: Editor) -> io::Result<()> {
    Adapter::new(host, requests, editor).serve()
}

/// What the adapter shares with its session's [`FrontEnd`].
struct Desk {
    editor: Editor,
    requests: Receiver<io::Result<Request>>,
    waiting: RefCell<VecDeque<io::Result<Request>>>,
    /// A request for a motion, which succeeds once that is under way.
    unanswered: RefCell<Option<Request>>,
    host: RefCell<Box<dyn Host>>,
    wants_pause: Cell<bool>,
    /// The number that the editor gives to a file's first line, and to a line's first column.
    first_line: Cell<u32>,
    first_column: Cell<u32>,
}

impl Desk {
    /// `None` at the end of the input.
    fn next_request(&self) -> Option<io::Result<Request>> {
        self.waiting.borrow_mut().pop_front().or_else(|| self.requests.recv().ok())
    }

    fn has_request(&self) -> bool {
        let next = self.requests.try_recv();
        let has_ended = matches!(next, Err(TryRecvError::Disconnected));
        self.waiting.borrow_mut().extend(next);
        has_ended || !self.waiting.borrow().is_empty()
    }

    /// A line's number as the editor counts.
    fn line(&self, line: u32) -> u32 {
        line.saturating_sub(1) + self.first_line.get()
    }
}

impl FrontEnd for Shared {
    fn start(&mut self, arguments: Option<&str>) -> std::result::Result<Box<dyn Target>, String> {
        self.0.host.borrow_mut().start(arguments)
    }

    fn kill(&mut self) {
        self.0.host.borrow_mut().kill();
    }

    fn is_interrupted(&mut self) -> bool {
        self.0.acknowledge_motion();
        self.0.wants_pause.set(self.0.wants_pause.get() || self.0.host.borrow_mut().take_interrupt());
        self.0.wants_pause.get() || self.0.has_request()
    }

    fn process_id(&self) -> Option<u32> {
        self.0.host.borrow().process_id()
    }

    fn breakpoint_changed(&mut self, breakpoint: &Breakpoint) {
        let breakpoint = breakpoints::placed(breakpoint, &self.0);
        self.0.editor.event("breakpoint", json!({"reason": "changed", "breakpoint": breakpoint}));
    }
}

struct Shared(Rc<Desk>);

/// What follows the response to a request.
enum Sequel {
    Event(&'static str, Value),
    Motion(motion::Motion),
    /// A command in the console has moved the GPU.
    Stop(Box<session::Event>),
    Disconnection,
}

struct Adapter {
    desk: Rc<Desk>,
    debugger: Debugger,
    launch: launch::Launch,
    breakpoints: breakpoints::Table,
    warps: threads::Warps,
    containers: variables::Containers,
    sequels: VecDeque<Sequel>,
    /// Whether the editor takes the GPU to be moving.
    is_running: bool,
    /// What the latest stop found.
    finding: Option<Box<report::Finding>>,
    takes_invalidations: bool,
}

impl Adapter {
    fn new(host: Box<dyn Host>, requests: Receiver<io::Result<Request>>, editor: Editor) -> Self {
        let (own_code, host) = (host.own_code(), RefCell::new(host));
        let (waiting, unanswered, wants_pause) = Default::default();
        let (first_line, first_column) = (Cell::new(1), Cell::new(1));
        let desk = Rc::new(Desk {
            editor,
            requests,
            waiting,
            unanswered,
            host,
            wants_pause,
            first_line,
            first_column,
        });
        Self {
            debugger: Debugger::new(Shared(desk.clone()), Sources::default(), own_code),
            desk,
            launch: Default::default(),
            breakpoints: Default::default(),
            warps: Default::default(),
            containers: Default::default(),
            sequels: VecDeque::new(),
            is_running: false,
            finding: None,
            takes_invalidations: false,
        }
    }

    fn serve(mut self) -> io::Result<()> {
        loop {
            match self.sequels.pop_front() {
                Some(Sequel::Event(name, body)) => self.desk.editor.event(name, body),
                Some(Sequel::Motion(motion)) => self.travel(motion),
                Some(Sequel::Stop(event)) => self.announce(&event),
                Some(Sequel::Disconnection) => return Ok(()),
                None if self.is_running && !self.desk.has_request() => self.travel(motion::Motion::GoOn),
                None => match self.desk.next_request() {
                    Some(request) => self.answer(request?),
                    None => return Ok(()),
                },
            }
        }
    }

    fn answer(&mut self, request: Request) {
        let outcome = guarded(|| self.dispatch(&request).map_err(|Refusal(why)| why));
        for notice in self.debugger.session.take_notices() {
            self.desk.editor.say(&format!("{notice}\n"));
        }
        match (&outcome, self.sequels.front()) {
            (Ok(_), Some(Sequel::Motion(_))) => *self.desk.unanswered.borrow_mut() = Some(request),
            _ => self.desk.editor.respond(&request, outcome),
        }
    }

    fn dispatch(&mut self, request: &Request) -> Result<Value> {
        match request.command.as_str() {
            "initialize" => Ok(self.initialize(parse(request)?)),
            "launch" => self.launch(parse(request)?),
            "attach" => {
                refuse("A program gets the virtual GPU only if Warpglass starts it. Use a `launch` request.")
            }
            "configurationDone" => self.finish_configuration(),
            "restart" => self.restart(),
            "terminate" => Ok(self.terminate()),
            "disconnect" => Ok(self.disconnect()),
            "setBreakpoints"
            | "setFunctionBreakpoints"
            | "setInstructionBreakpoints"
            | "setDataBreakpoints" => self.set_breakpoints(&request.command, parse(request)?),
            "setExceptionBreakpoints" => self.set_exception_filters(parse(request)?),
            "pause" => Ok(self.pause()),
            "threads" => self.threads(),
            _ if self.is_running => refuse("The program is running. Pause it first."),
            "continue" | "reverseContinue" | "next" | "stepIn" | "stepOut" | "stepBack" => {
                self.plan_motion(&request.command, parse(request)?)
            }
            "exceptionInfo" => self.exception_info(),
            "stackTrace" => self.stack_trace(parse(request)?),
            "source" => self.source(parse(request)?),
            "scopes" => self.scopes(parse(request)?),
            "variables" => self.variables(parse(request)?),
            "setVariable" => self.set_variable(parse(request)?),
            "setExpression" => self.set_expression(parse(request)?),
            "dataBreakpointInfo" => self.data_breakpoint_info(parse(request)?),
            "evaluate" => self.evaluate(parse(request)?),
            "completions" => self.completions(parse(request)?),
            "readMemory" => self.read_memory(parse(request)?),
            "writeMemory" => self.write_memory(parse(request)?),
            "disassemble" => self.disassemble(parse(request)?),
            other => refuse(format!("Warpglass does not support this request: {other}.")),
        }
    }

    /// Has the editor ask again for what it shows of threads, stacks and variables.
    fn invalidate(&mut self) {
        self.containers.note_change();
        if self.takes_invalidations {
            self.sequels.push_back(Sequel::Event("invalidated", json!({"areas": ["all"]})));
        }
    }
}

fn parse<T: DeserializeOwned>(request: &Request) -> Result<T> {
    let arguments = if request.arguments.is_null() { &json!({}) } else { &request.arguments };
    T::deserialize(arguments)
        .or_else(|error| refuse(format!("Bad arguments for `{}`: {error}.", request.command)))
}

/// Numbers things for the editor, from 1.
struct Handles<T>(Vec<T>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Handles<T> {
    fn add(&mut self, thing: T) -> usize {
        self.0.push(thing);
        self.0.len()
    }

    fn get(&self, handle: usize) -> Result<T> {
        let thing = handle.checked_sub(1).and_then(|index| self.0.get(index)).cloned();
        thing.map_or_else(|| refuse(format!("Reference {handle} is not one of this stop's.")), Ok)
    }
}
