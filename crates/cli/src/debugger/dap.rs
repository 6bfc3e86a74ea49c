//! `warpglass dap`: gives the adapter the standard streams, and starts the programs that an editor names.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use dap::{Configuration, Host, Launched, Wire};
use debug::Target;
use report::Failure;
use report::suppressions::Suppressions;
use report::text::{Sources, TextRenderer};

use super::launcher::Launcher;
use super::program::Program;
use super::{Premises, cannot_start, sentences};
use crate::exit::{self, Fatal};
use crate::options::{Command, Options, Tool};
use crate::result_file::ResultFile;
use crate::run::{self, Job};
use crate::session::warden::{self, Interrupts};
use crate::terminal::Terminal;

pub fn serve() -> u8 {
    let opened = Premises::open(Interrupts::All)
        .and_then(|premises| Ok((premises, Wire::take_standard_streams().map_err(cannot_start)?)));
    let (premises, Wire { requests, editor, mut log }) = match opened {
        Ok(opened) => opened,
        Err(failure) => {
            Terminal::new(Sources::default()).failure(&failure);
            return exit::COULD_NOT_DO_THE_JOB;
        }
    };
    let host = Box::new(Programs { premises, launcher: None });
    let Err(error) = dap::serve(host, requests, editor) else { return 0 };
    let failure = Failure::new(
        format!("cannot read the editor's requests: {error}"),
        "`warpglass dap` is for an editor to start; `warpglass debug` has a prompt",
    );
    let _ = log.write_all(TextRenderer::new(Sources::default(), false).failure(&failure).as_bytes());
    exit::COULD_NOT_DO_THE_JOB
}

struct Programs {
    premises: &'static Premises,
    launcher: Option<Launcher>,
}

impl Host for Programs {
    fn launch(&mut self, configuration: &Configuration) -> Result<Launched, String> {
        enter(configuration)?;
        let (tool, job) = tool(configuration)?;
        let sources = crate::target::sources(tool.run_options());
        let Tool::Debug { debug, .. } = &tool else { unreachable!("the arguments are those of `debug`") };
        let has_files = tool.run_options().core.is_some() || !ResultFile::all(&tool).is_empty();
        if debug.gdb || debug.batch || !debug.script.is_empty() || has_files {
            let why =
                "--gdb, --batch, -ex, -x and files of results are for `warpglass debug`, not for editors.";
            return Err(why.into());
        }
        let launcher = || -> Result<_, Fatal> {
            run::check_usage(tool.run_options(), &job)?;
            let suppressions = Suppressions::load(&debug.check.output.suppressions)?;
            Launcher::new(
                &tool,
                &job,
                &Program::new(self.premises, suppressions, Terminal::new(sources.clone())),
            )
        };
        self.launcher = Some(launcher().map_err(sentences)?);
        Ok(Launched { sources, core: matches!(job, Job::Core).then(|| tool.run_options().target().into()) })
    }

    fn start(&mut self, arguments: Option<&str>) -> Result<Box<dyn Target>, String> {
        self.launcher.as_ref().ok_or("No program has been launched.")?.start(arguments)
    }

    fn kill(&mut self) {
        self.launcher.iter().for_each(|launcher| launcher.program.get().kill());
    }

    fn take_interrupt(&mut self) -> bool {
        warden::take_interrupt()
    }

    fn process_id(&self) -> Option<u32> {
        self.launcher.as_ref()?.program.get().process_id()
    }

    fn own_code(&self) -> Vec<PathBuf> {
        self.premises.own_code()
    }
}

/// Makes the folder and the environment this process's own, so that a build gets them as well as the program.
fn enter(configuration: &Configuration) -> Result<(), String> {
    if let Some(folder) = configuration.cwd.as_ref().filter(|folder| !folder.as_os_str().is_empty()) {
        env::set_current_dir(folder)
            .map_err(|error| format!("Cannot enter {}: {error}.", folder.display()))?;
    }
    for (name, value) in &configuration.env {
        if name.is_empty()
            || name.contains(['=', '\0'])
            || value.as_ref().is_some_and(|value| value.contains('\0'))
        {
            return Err(format!("{name:?} cannot be an environment variable with that value."));
        }
        // SAFETY: the other threads only move bytes between descriptors, and never look at the environment.
        unsafe {
            match value {
                Some(value) => env::set_var(name, value),
                None => env::remove_var(name),
            }
        }
    }
    Ok(())
}

/// The `warpglass debug` that does the same.
fn tool(configuration: &Configuration) -> Result<(Tool, Job), String> {
    let Configuration { program, args, check, options, .. } = configuration;
    if program.is_empty() {
        return Err("The launch configuration needs a `program`.".into());
    }
    let options = check.then_some("--check").into_iter().chain(options.iter().map(String::as_str));
    let target = ["--", program].into_iter().chain(args.iter().map(String::as_str));
    let arguments: Vec<OsString> =
        ["debug"].into_iter().chain(options).chain(target).map(Into::into).collect();
    let parse = |arguments: &[OsString]| match Options::try_of(arguments).map(|options| options.command) {
        Ok(Command::Tool(tool)) => Ok(tool),
        Ok(_) => unreachable!("`debug` is a tool"),
        Err(error) => Err(error.to_string().lines().next().unwrap_or_default().to_owned()),
    };
    let tool = parse(&arguments)?;
    Ok(match Job::of(&tool, arguments) {
        (job, Some(arguments)) => (parse(&arguments)?, job),
        (job, None) => (tool, job),
    })
}
