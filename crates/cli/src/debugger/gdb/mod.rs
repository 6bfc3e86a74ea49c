//! `warpglass debug --gdb`: gdb runs the program, and its extension passes `gpu` commands to the session here.
//!
//! While gdb lets the program run, the session resumes the GPU. To get gdb's attention it rings the board's bell, which
//! sends a thread of the program's to the extension's breakpoint.

mod link;
mod start;

use std::cell::RefCell;
use std::os::unix::net::UnixListener;
use std::rc::Rc;
use std::time::{Duration, Instant};

use debug::Target;
use debug::commands::Console;
use debug::remote::Wait;
use debug::session::{self, Cause, Event, FrontEnd, Session};
use debug::target::Direction;
use report::protocol::Settings;
pub use start::preload;

use self::link::{Link, Message, Request};
use super::debuggee::Debuggee;
use super::program::Program;
use super::recipe::Recipe;
use super::{Debugger, cannot_start, guarded};
use crate::exit::{self, Fatal};
use crate::options::{DebugOptions, Tool};
use crate::run::Job;

/// How long the GPU may keep a `gpu` command waiting before the extension is told, and between tellings.
const SLOW: Duration = Duration::from_millis(200);

pub fn debug(tool: &Tool, options: &DebugOptions, job: &Job, program: &Program) -> Result<u8, Fatal> {
    let premises = program.get().premises;
    let recipe = Recipe::new(tool, job, premises)?;
    let socket = premises.session.folder().join("gdb");
    let listener = UnixListener::bind(&socket).map_err(cannot_start)?;
    listener.set_nonblocking(true).map_err(cannot_start)?;
    program.get().is_under_gdb = true;
    program.get().start(start::command(&recipe, options, &socket)?).map_err(cannot_start)?;

    let link = Rc::new(RefCell::new(Link::new(listener, program)));
    let front_end = UnderGdb { program: program.clone(), link: link.clone(), settings: recipe.settings };
    let debugger = Debugger::new(front_end, crate::target::sources(tool.run_options()), premises.own_code());
    let mut bridge = Bridge { debugger, link, stops: 0, starts_stopped: false, code: None };
    loop {
        let status = program.get().status();
        if let Some(status) = status {
            program.get().results.interrupted |= bridge.code.is_none();
            return Ok(bridge.code.unwrap_or(exit::code_of(status)));
        }
        let request = bridge.link.borrow_mut().next();
        match request {
            Some(request) => bridge.handle(request, program),
            None if program.get().has_arrival() => bridge.begin(),
            None => _ = program.get().wait(None),
        }
    }
}

/// A program that gdb starts and ends.
struct UnderGdb {
    program: Program,
    link: Rc<RefCell<Link>>,
    settings: Settings,
}

impl FrontEnd for UnderGdb {
    fn start(&mut self, _arguments: Option<&str>) -> Result<Box<dyn Target>, String> {
        if !self.program.get().has_arrival() {
            return Err("Under gdb, the program is started with gdb's own `run`.".into());
        }
        let (program, link) = (self.program.clone(), self.link.clone());
        let make_wait = move || complaining_wait(program.clone(), link.clone());
        Ok(Box::new(Debuggee::new(&self.program, &self.settings).waiting_with(make_wait)))
    }

    fn kill(&mut self) {
        self.program.get().hang_up();
    }

    fn is_interrupted(&mut self) -> bool {
        self.link.borrow_mut().take_interrupt()
    }

    fn process_id(&self) -> Option<u32> {
        self.program.get().process_id()
    }
}

/// Tells the extension when an answer is long in coming, since a frozen thread may be why.
fn complaining_wait(program: Program, link: Rc<RefCell<Link>>) -> Wait {
    let mut waited = Duration::ZERO;
    Box::new(move |socket| {
        let began = Instant::now();
        let is_answered = program.get().wait(Some(socket));
        waited = if !is_answered && link.borrow_mut().is_awaited() {
            waited + began.elapsed()
        } else {
            Duration::ZERO
        };
        if waited >= SLOW {
            waited = Duration::ZERO;
            link.borrow_mut().send(&Message::Slow);
        }
    })
}

struct Bridge {
    debugger: Debugger,
    link: Rc<RefCell<Link>>,
    /// How many device stops gdb has been told of.
    stops: u64,
    /// Whether `gpu start` has asked the next GPU to stop at its first launch.
    starts_stopped: bool,
    /// The program's exit code, if its latest run has ended by itself.
    code: Option<u8>,
}

/// What the GPU's free run wrote, and whether its last stop is one for gdb to halt at.
#[derive(Default)]
struct Transcript {
    text: String,
    halts: bool,
}

impl Console for Transcript {
    fn write(&mut self, text: &str) {
        // gdb has said so itself.
        if text != "Continuing.\n" {
            self.text += text;
        }
    }

    fn stopped(&mut self, event: &Event) {
        self.halts = !matches!(event.cause, Cause::Interrupted | Cause::Exited { .. });
    }
}

impl Bridge {
    fn handle(&mut self, request: Request, program: &Program) {
        let Debugger { session, interpreter } = &mut self.debugger;
        let (mut text, mut error, mut completions) = (String::new(), None, Vec::new());
        match request {
            Request::Resume { stops_seen, .. } if stops_seen != self.stops => return,
            Request::Resume { line, .. } => return self.resume(line.as_deref()),
            Request::Interrupt => return,
            Request::Execute(line) => {
                error = guarded(|| interpreter.execute(session, &mut text, &line)).err()
            }
            Request::Complete(line) => {
                let found = self.debugger.complete(&line);
                completions =
                    found.candidates.iter().map(|word| format!("{}{word}", &line[..found.start])).collect();
            }
            Request::Exited(code) => {
                self.code = code;
                if program.get().has_lost_gpu() {
                    self.resume(None);
                }
            }
        }
        self.link.borrow_mut().send(&Message::Answered { text, error, completions });
    }

    fn begin(&mut self) {
        self.code = None;
        let start = if std::mem::take(&mut self.starts_stopped) { Session::start } else { Session::run };
        self.run_freely(start);
    }

    /// `line` is the `gpu` command that has made gdb resume, if any.
    fn resume(&mut self, line: Option<&str>) {
        match line {
            Some("start") => self.starts_stopped = true,
            _ if !self.debugger.session.is_running() => {}
            Some(line) => self.tell(|Debugger { session, interpreter }, transcript| {
                interpreter.execute(session, transcript, line).map(drop).map_err(|error| error.to_string())
            }),
            None => self.run_freely(|session| session.resume(Direction::Forward)),
        }
    }

    fn run_freely(&mut self, motion: impl FnOnce(&mut Session) -> session::Result<Event>) {
        self.tell(|Debugger { session, interpreter }, transcript| {
            let event = motion(session).map_err(|error| error.to_string())?;
            transcript.stopped(&event);
            if transcript.halts {
                interpreter.report(session, transcript, &event).map_err(|error| error.to_string())?;
            } else {
                event.notices.iter().for_each(|notice| transcript.write(&format!("{notice}\n")));
            }
            Ok(())
        });
    }

    /// Moves the GPU beside the host, and tells gdb what came of it.
    fn tell(&mut self, work: impl FnOnce(&mut Debugger, &mut Transcript) -> Result<(), String>) {
        let mut transcript = Transcript::default();
        if let Err(error) = guarded(|| work(&mut self.debugger, &mut transcript)) {
            transcript.write(&format!("{error}\n"));
            transcript.halts = self.debugger.session.is_running();
        }
        let Transcript { text, halts } = transcript;
        self.stops += u64::from(halts);
        self.link.borrow_mut().send(&if halts { Message::Stopped { text } } else { Message::Said { text } });
    }
}
