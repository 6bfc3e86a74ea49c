//! The `warpglass` command.

mod answer;
mod captures;
mod clients;
mod compile;
mod core_file;
mod debugger;
mod doctor;
mod engine;
mod exit;
mod explain;
mod gpu_code;
mod inspect;
mod installed;
mod libraries;
mod module;
mod options;
mod platform;
mod profile;
mod question;
mod replacements;
mod resources;
mod result_file;
mod run;
mod session;
mod shared_library;
mod shims;
mod source;
mod target;
mod terminal;
mod trace;

use std::process::ExitCode;

use options::{Command, Options};
use report::suppressions;

fn main() -> ExitCode {
    // A file that outgrows the limit on sizes is then an error to report.
    session::signals::disregard(libc::SIGXFSZ);
    ExitCode::from(match Options::of(&options::arguments()).command {
        Command::Tool(tool) => run::run(&tool),
        Command::LaunchCapture { file } => module::replay_in_this_process(&file),
        Command::Compile(options) => compile::compile(&options),
        Command::Dap => debugger::dap::serve(),
        Command::Preload { command } => debugger::gdb::preload(&command),
        Command::Question(question) => question::answer(&question),
        Command::Resource(resource) => resources::give(&resource),
        Command::LaunchModule(tool) => module::launch_in_this_process(tool.run_options()),
    })
}
