//! How to start the program, which the debugger may do any number of times.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use report::protocol::Settings;

use super::Premises;
use crate::exit::Fatal;
use crate::options::Tool;
use crate::run::{self, Job};
use crate::source::Detail;
use crate::{replacements, session, target};

pub struct Recipe {
    /// What the user asked to debug.
    pub target: PathBuf,
    pub executable: OsString,
    /// Those that make the executable act as the target, as for a module.
    pub leading_arguments: Vec<OsString>,
    pub arguments: Vec<OsString>,
    pub settings: Settings,
    premises: &'static Premises,
}

impl Recipe {
    /// Builds whatever has to be built.
    pub fn new(tool: &Tool, job: &Job, premises: &'static Premises) -> Result<Self, Fatal> {
        let (options, folder) = (tool.run_options(), premises.session.folder());
        let command = run::command_for(tool, job, folder, &premises.libraries)?;
        let mut leading_arguments: Vec<_> = command.get_args().map(OsStr::to_owned).collect();
        let arguments =
            leading_arguments.split_off(leading_arguments.len() - options.program_arguments().len());
        // To a shell or to gdb, that name would mean themselves.
        let executable = match env::current_exe() {
            Ok(this) if command.get_program() == "/proc/self/exe" => this.into(),
            _ => target::find(command.get_program().as_ref())?.into(),
        };
        let settings =
            Settings { replacements: replacements::prepare(options, folder)?, ..tool.settings(folder) };
        Ok(Self {
            target: options.target().into(),
            executable,
            leading_arguments,
            arguments,
            settings,
            premises,
        })
    }

    /// `typed` takes the place of the program's arguments. A shell reads it, as in gdb, so it may redirect streams.
    pub fn command(&self, typed: Option<&str>) -> Result<Command, Fatal> {
        let mut command =
            Command::new(if typed.is_some() { OsStr::new("/bin/sh") } else { &self.executable });
        match typed {
            Some(typed) => {
                command.args(["-c", &format!("exec \"$@\" {typed}"), "sh"]);
                command.arg(&self.executable).args(&self.leading_arguments)
            }
            None => command.args(&self.leading_arguments).args(&self.arguments),
        };
        self.premises.libraries.inject_into(&mut command, Detail::Variables);
        command.env(Settings::VARIABLE, self.encoded_settings()?);
        // It shares the terminal, but Ctrl-C is for the debugger. Some shells clear the mask, and some programs set a
        // handler, so the signal is both blocked and ignored.
        // SAFETY: the closure makes only system calls, as it must after a fork.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_IGN);
                linux::signals::block(&linux::signals::set_of([libc::SIGINT]));
                Ok(())
            });
        }
        Ok(command)
    }

    pub fn encoded_settings(&self) -> Result<String, Fatal> {
        Ok(self.settings.encode().map_err(|error| session::broken(error.into()))?)
    }
}
