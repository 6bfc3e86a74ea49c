//! The command language of gdb, cuda-gdb and ROCgdb, over a [`Session`].
//!
//! An [`Interpreter`] takes lines and writes text to a [`Console`]. One table of commands yields the dispatch, the
//! abbreviations, the help and the completions.

mod agents;
mod arguments;
mod assembler;
mod breakpoints;
mod code;
mod columns;
mod complete;
mod data;
mod debugger;
mod focus;
mod help;
mod listing;
mod memory;
mod printf;
mod running;
mod scripts;
mod settings;
mod stack;
mod stops;
mod survey;
mod table;
mod threads;
mod waves;

use std::fmt::Display;
use std::path::Path;

pub use complete::Completions;
pub use debugger::{Debugger, guarded};
use report::text::printable_layout as printable;
use table::Repeat;

use crate::inspect::Examiner;
use crate::session::{Event, Result, Session};

/// Where commands write, and whom they ask.
pub trait Console {
    /// The text holds no control characters but line ends and tabs, and colours if they were asked for.
    fn write(&mut self, text: &str);

    /// Asks a question that ends in `? `. Whoever cannot ask answers yes.
    fn confirm(&mut self, _question: &str) -> bool {
        true
    }

    fn has_colour(&self) -> bool {
        false
    }

    /// Tells that a command has moved the program, after the stop has been described.
    fn stopped(&mut self, _event: &Event) {}
}

impl Console for String {
    fn write(&mut self, text: &str) {
        self.push_str(text);
    }
}

/// What a front end does after a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// With the exit code that was given to `quit`, if any. The program has been ended.
    Quit(Option<u8>),
}

/// Why a command failed, as text that is safe to show.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Runs commands. It holds what only the command language needs; all else is in the session.
#[derive(Default)]
pub struct Interpreter {
    settings: settings::Settings,
    /// What an empty line stands for.
    repetition: Option<String>,
    /// The breakpoints whose commands are being read, and the lines so far.
    recording: Option<(Vec<u32>, Vec<String>)>,
    /// The commands of the breakpoints at the latest stop, until they are run.
    due: Option<Vec<String>>,
    /// The breakpoints at the latest stop.
    stopped_at: Vec<u32>,
    listed: Option<listing::Listed>,
    examiner: Examiner,
    /// How many scripts and breakpoints' commands are running.
    nesting: usize,
    quit: Option<Flow>,
}

impl Interpreter {
    /// Runs a line of a script, in which an empty line does nothing.
    pub fn execute(
        &mut self,
        session: &mut Session,
        console: &mut dyn Console,
        line: &str,
    ) -> std::result::Result<Flow, Error> {
        self.with(session, console, |context| context.line(line))
    }

    /// Runs a line that a person typed, for whom an empty line repeats the last command.
    pub fn execute_typed(
        &mut self,
        session: &mut Session,
        console: &mut dyn Console,
        line: &str,
    ) -> std::result::Result<Flow, Error> {
        if !self.is_reading_commands() {
            if line.trim().is_empty() {
                return self.execute(session, console, &self.repetition.clone().unwrap_or_default());
            }
            self.repetition = table::find(line).ok().and_then(|(command, _)| match command.repeat {
                Repeat::Never => None,
                Repeat::Whole => Some(line.to_owned()),
                Repeat::Bare => Some(command.name.to_owned()),
            });
        }
        self.execute(session, console, line)
    }

    /// Runs the lines of a file, up to the first that fails.
    pub fn source(
        &mut self,
        session: &mut Session,
        console: &mut dyn Console,
        path: &Path,
    ) -> std::result::Result<Flow, Error> {
        self.with(session, console, |context| context.script(path))
    }

    /// Describes the end of a motion that the front end asked the session for, and runs its breakpoints' commands.
    pub fn report(
        &mut self,
        session: &mut Session,
        console: &mut dyn Console,
        event: &Event,
    ) -> std::result::Result<Flow, Error> {
        self.with(session, console, |context| {
            if event.hits().iter().any(|hit| hit.prints.is_some()) {
                context.moved(event.clone(), false)?;
            } else {
                context.report(event);
            }
            context.run_due_commands()
        })
    }

    /// Whether lines are being kept for `commands`, until `end`. gdb's prompt is then `>`.
    pub fn is_reading_commands(&self) -> bool {
        self.recording.is_some()
    }

    /// The ways in which the text before the cursor could go on.
    pub fn complete(&self, session: &mut Session, line: &str) -> Completions {
        complete::line(session, line)
    }

    fn with(
        &mut self,
        session: &mut Session,
        console: &mut dyn Console,
        work: impl FnOnce(&mut Context) -> Result<()>,
    ) -> std::result::Result<Flow, Error> {
        let outcome = work(&mut Context { session, console, state: self });
        self.due = None;
        outcome.map_err(|error| Error(printable(&error.to_string())))?;
        Ok(self.quit.take().unwrap_or(Flow::Continue))
    }
}

/// All that a command works with.
struct Context<'a> {
    session: &'a mut Session,
    console: &'a mut dyn Console,
    state: &'a mut Interpreter,
}

impl Context<'_> {
    fn write(&mut self, text: &str) {
        self.console.write(&printable(text));
    }

    fn say(&mut self, line: impl Display) {
        self.write(&format!("{line}\n"));
    }

    /// Asks before something is lost, unless `set confirm off` or a script is in charge.
    fn confirm(&mut self, question: &str) -> bool {
        !self.state.settings.confirms || self.state.nesting > 0 || self.console.confirm(&printable(question))
    }
}
