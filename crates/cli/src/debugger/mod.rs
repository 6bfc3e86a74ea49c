//! The debugger's front ends: the prompt, the adapter for editors and the bridge to gdb.
//!
//! Each shows one [`Session`](debug::session::Session), which lives in this process and outlasts runs of the program.

pub mod dap;
mod debuggee;
pub mod gdb;
mod launcher;
mod program;
mod prompt;
mod recipe;

use std::io;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use debug::commands::{Debugger, guarded};
use report::text::Sources;
use report::{Failure, Results};

use self::program::Program;
use crate::core_file::CoreFile;
use crate::exit::Fatal;
use crate::libraries::Libraries;
use crate::options::{DebugOptions, Tool};
use crate::result_file::Drafts;
use crate::run::{self, Job};
use crate::session;
use crate::session::warden::{self, Interrupts};
use crate::suppressions::Suppressions;
use crate::terminal::Terminal;

/// `warpglass debug`. Returns the exit code that it would have if nothing were found.
pub fn execute(
    tool: &Tool,
    options: &DebugOptions,
    job: &Job,
    suppressions: Suppressions,
    terminal: &mut Terminal,
    results: &mut Results,
) -> Result<u8, Fatal> {
    run::check_usage(tool.run_options(), job)?;
    let premises = Premises::open(if options.gdb { Interrupts::FromProcesses } else { Interrupts::All })?;
    let run = tool.run_options();
    let core = run.core.as_ref().map(|path| CoreFile::prepare(path, run.target())).transpose()?;
    let program =
        Program::new(premises, suppressions, std::mem::replace(terminal, Terminal::new(Sources::default())));
    program.get().keep_drafts(Drafts::of(tool));
    program.get().core = core.as_ref().map(CoreFile::staged);
    let front_end = if options.gdb { gdb::debug } else { prompt::debug };
    let code = front_end(tool, options, job, &program);
    program.get().finish(terminal, results);
    core.map(|core| core.conclude(terminal, results)).transpose()?;
    code
}

/// What all runs of the program share. The warden removes it.
pub struct Premises {
    libraries: Libraries,
    session: session::Session,
    /// Where each process that starts a GPU connects.
    listener: UnixListener,
}

impl Premises {
    /// There must be no other thread yet.
    fn open(interrupts: Interrupts) -> Result<&'static Self, Failure> {
        let libraries = Libraries::extract()?;
        let session = session::Session::create(&libraries)?;
        let listener =
            UnixListener::bind(debug::remote::socket_path(session.folder())).map_err(cannot_start)?;
        listener.set_nonblocking(true).map_err(cannot_start)?;
        warden::post(session.folder(), interrupts).map_err(cannot_start)?;
        Ok(Box::leak(Box::new(Self { libraries, session, listener })))
    }

    /// Warpglass's own files and folders, which host backtraces leave out.
    fn own_code(&self) -> Vec<PathBuf> {
        self.session.own_code.clone()
    }
}

fn cannot_start(error: io::Error) -> Failure {
    Failure::new(
        format!("cannot start the debugger: {error}"),
        "check the limits on open files and processes",
    )
}

/// A failure as a session words its errors.
fn sentences(Fatal { failure, .. }: Fatal) -> String {
    format!("{}; {}.", failure.cause, failure.remedy)
}
