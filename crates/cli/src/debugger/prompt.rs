//! The commands of `-ex` and `-x`, and then the prompt, on a terminal or a pipe.

use std::cell::RefCell;
use std::env;
use std::fs::{DirBuilder, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anstream::{AutoStream, ColorChoice};
use debug::Target;
use debug::commands::{self, Console, Flow, Interpreter};
use debug::session::{self, FrontEnd, Session};
use report::Failure;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::launcher::Launcher;
use super::program::Program;
use super::{Debugger, guarded, warden};
use crate::exit::Fatal;
use crate::options::{DebugOptions, Scripted, Tool};
use crate::run::Job;

const PROMPT: &str = "(warpglass) ";
const HISTORY_LINES: usize = 1000;
/// As in gdb.
const LAST_COMMAND_FAILED: u8 = 1;

pub fn debug(tool: &Tool, options: &DebugOptions, job: &Job, program: &Program) -> Result<u8, Fatal> {
    let (launcher, premises) = (Launcher::new(tool, job, program)?, program.get().premises);
    let debugger =
        Debugger::new(Foreground(launcher), crate::target::sources(tool.run_options()), premises.own_code());
    let is_interactive = !options.batch && io::stdin().is_terminal();
    let mut prompt = Prompt {
        debugger: Rc::new(RefCell::new(debugger)),
        screen: Screen { asks: is_interactive, error: None },
        has_failed: false,
    };
    if let Job::Core = job {
        prompt.open_core(tool.run_options().target())?;
    }
    let mut flow = prompt.follow(&options.script);
    if flow == Flow::Continue && !options.batch {
        flow = prompt.converse(is_interactive, !options.check.output.quiet);
    }
    prompt.debugger.borrow_mut().session.kill();
    crate::answer::judge_output(prompt.screen.error.take())?;
    Ok(match (flow, program.get().code) {
        (Flow::Quit(Some(code)), _) | (_, Some(code)) => code,
        _ if options.batch && prompt.has_failed => LAST_COMMAND_FAILED,
        _ => 0,
    })
}

/// A program that shares the debugger's standard streams and its Ctrl-C.
struct Foreground(Launcher);

impl FrontEnd for Foreground {
    fn start(&mut self, arguments: Option<&str>) -> Result<Box<dyn Target>, String> {
        self.0.start(arguments)
    }

    fn kill(&mut self) {
        self.0.program.get().kill();
    }

    fn is_interrupted(&mut self) -> bool {
        warden::take_interrupt()
    }

    fn process_id(&self) -> Option<u32> {
        self.0.program.get().process_id()
    }
}

struct Prompt {
    /// The line editor has it too, for completions.
    debugger: Rc<RefCell<Debugger>>,
    screen: Screen,
    /// Whether the latest command did.
    has_failed: bool,
}

impl Prompt {
    fn open_core(&mut self, path: &Path) -> Result<(), Failure> {
        let event = self.debugger.borrow_mut().session.open_core(path).map_err(|error| match error {
            session::Error::Core(error) => Failure::new(error.to_string(), error.remedy()),
            other => {
                Failure::new(format!("cannot open {}: {other}", path.display()), "write the core file again")
            }
        })?;
        self.perform(|interpreter, session, screen| interpreter.report(session, screen, &event));
        Ok(())
    }

    fn perform(
        &mut self,
        work: impl FnOnce(&mut Interpreter, &mut Session, &mut Screen) -> Result<Flow, commands::Error>,
    ) -> Flow {
        let Debugger { session, interpreter } = &mut *self.debugger.borrow_mut();
        let outcome = guarded(|| work(interpreter, session, &mut self.screen));
        self.has_failed = outcome.is_err();
        match outcome.inspect_err(|error| self.screen.write(&format!("{error}\n"))) {
            // Nobody would see what came next.
            _ if self.screen.error.is_some() => Flow::Quit(None),
            outcome => outcome.unwrap_or(Flow::Continue),
        }
    }

    fn follow(&mut self, script: &[Scripted]) -> Flow {
        let mut flows = script.iter().map(|scripted| {
            self.perform(|interpreter, session, screen| match scripted {
                Scripted::Command(line) => interpreter.execute(session, screen, line),
                Scripted::File(path) => interpreter.source(session, screen, path),
            })
        });
        flows.find(|&flow| flow != Flow::Continue).unwrap_or(Flow::Continue)
    }

    fn converse(&mut self, is_interactive: bool, greets: bool) -> Flow {
        let mut keyboard = is_interactive.then(|| Keyboard::new(self.debugger.clone())).flatten();
        if is_interactive && greets {
            self.screen.write(concat!(
                "Warpglass ",
                env!("CARGO_PKG_VERSION"),
                ". `help` lists the commands.\n"
            ));
        }
        loop {
            let prompt = if self.debugger.borrow().interpreter.is_reading_commands() { ">" } else { PROMPT };
            let line = match &mut keyboard {
                Some(keyboard) => keyboard.read(prompt, &mut self.screen),
                None => self.screen.ask(prompt),
            };
            let Some(line) = line else {
                self.screen.write("quit\n");
                return Flow::Continue;
            };
            // One that came at the prompt is not meant for this command.
            warden::take_interrupt();
            let flow = self
                .perform(|interpreter, session, screen| interpreter.execute_typed(session, screen, &line));
            if flow != Flow::Continue {
                return flow;
            }
        }
    }
}

/// Standard output.
struct Screen {
    asks: bool,
    /// Why it takes no more.
    error: Option<io::Error>,
}

impl Screen {
    /// Reads a line a byte at a time, since what follows it may be for the program.
    fn ask(&mut self, prompt: &str) -> Option<String> {
        self.write(prompt);
        let mut input = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
        let (mut line, mut byte) = (Vec::new(), [0]);
        while !line.ends_with(b"\n") && input.read_exact(&mut byte).is_ok() {
            line.extend(byte);
        }
        (!line.is_empty()).then(|| report::input::text(&line).trim_end().to_owned())
    }
}

impl Console for Screen {
    fn write(&mut self, text: &str) {
        // The program writes to the same stream, so nothing may wait in a buffer.
        let mut output = io::stdout();
        if let Err(error) = output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            self.error = Some(error);
        }
    }

    fn confirm(&mut self, question: &str) -> bool {
        while self.asks {
            let Some(answer) = self.ask(&format!("{question}(y or n) ")) else { break };
            match answer.trim().to_lowercase().as_str() {
                "y" | "yes" => break,
                "n" | "no" => return false,
                _ => self.write("Please answer y or n.\n"),
            }
        }
        true
    }

    fn has_colour(&self) -> bool {
        AutoStream::choice(&io::stdout()) != ColorChoice::Never
    }
}

/// Line editing, completion and history.
struct Keyboard {
    editor: Editor<Completions, FileHistory>,
    history_file: Option<PathBuf>,
}

impl Keyboard {
    fn new(debugger: Rc<RefCell<Debugger>>) -> Option<Self> {
        let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true);
        // Each line of a paste is then a command.
        let config = config.bracketed_paste(false).max_history_size(HISTORY_LINES).ok()?.build();
        let mut editor = Editor::with_config(config).ok()?;
        editor.set_helper(Some(Completions(debugger)));
        let history_file = history_file();
        // The history is a convenience, whose loss is not worth an error.
        history_file.iter().for_each(|file| _ = editor.load_history(file));
        Some(Self { editor, history_file })
    }

    /// `None` at the end of input.
    fn read(&mut self, prompt: &str, screen: &mut Screen) -> Option<String> {
        loop {
            match self.editor.readline(prompt) {
                Ok(line) => {
                    self.history_file.iter().for_each(|file| _ = self.editor.append_history(file));
                    return Some(line);
                }
                Err(ReadlineError::Interrupted) => screen.write("Quit\n"),
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    screen.write("That line is not UTF-8.\n");
                }
                Err(_) => return None,
            }
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("warpglass");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    Some(folder.join("history"))
}

struct Completions(Rc<RefCell<Debugger>>);

impl Completer for Completions {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let found = self.0.borrow_mut().complete(&line[..cursor]);
        Ok((found.start, found.candidates))
    }
}

impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Completions {}
impl rustyline::validate::Validator for Completions {}
impl rustyline::Helper for Completions {}
