//! Every tool that runs a target, from the options to the exit code.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use report::profile::Baseline;
use report::protocol::Settings;
use report::replay::Comparison;
use report::{Failure, Results};

use crate::captures::{self, Staging};
use crate::core_file::CoreFile;
use crate::exit::{self, Fatal};
use crate::libraries::Libraries;
use crate::options::{self, CheckOptions, LAUNCH_CAPTURE, LAUNCH_MODULE, RunOptions, Tool};
use crate::profile;
use crate::result_file::{Drafts, ResultFile};
use crate::session::warden::{self, Interrupts};
use crate::session::{self, Ending, Inbox, Session};
use crate::source::Detail;
use crate::suppressions::Suppressions;
use crate::target::{self, Target};
use crate::terminal::Terminal;
use crate::trace::Trace;
use crate::{debugger, replacements, shims, source};

pub fn run(tool: &Tool) -> u8 {
    match Job::of(tool, options::arguments()) {
        (job, Some(arguments)) => run_job(&Tool::parse_from(&arguments), &job),
        (job, None) => run_job(tool, &job),
    }
}

pub enum Job {
    Program,
    Source,
    /// With the arguments for the copy of this command that launches it.
    Module(Vec<OsString>),
    Capture,
    Core,
}

impl Job {
    /// The job of a tool that was parsed from `arguments`. A module, a capture or a core file takes no arguments of its
    /// own, so what follows it is read as options too, and it comes with the arguments to parse instead.
    pub fn of(tool: &Tool, mut arguments: Vec<OsString>) -> (Self, Option<Vec<OsString>>) {
        let options = tool.run_options();
        let target = options.target();
        let is_launch_option = |argument: &OsString| {
            matches!(argument.to_str(), Some("--kernel" | "--grid" | "--block" | "--arg"))
        };
        let gives_a_launch_later = options.program_arguments().iter().any(is_launch_option);
        // A damaged module is not recognised, but its launch gives it away.
        let is_meant_as_module = options.launch.is_given() || (gives_a_launch_later && target.is_file());
        arguments.truncate(arguments.len() - options.command.len());
        arguments.pop_if(|last| last == "--");
        arguments.extend_from_slice(options.program_arguments());
        arguments.extend(["--".into(), target.into()]);
        let job = match Target::of(target) {
            _ if matches!(tool, Tool::Replay { .. }) => Self::Capture,
            Target::Capture => Self::Capture,
            Target::Core => Self::Core,
            Target::Module => Self::Module(arguments.clone()),
            Target::Unknown if is_meant_as_module => Self::Module(arguments.clone()),
            Target::Source => return (Self::Source, None),
            Target::Program | Target::Unknown => return (Self::Program, None),
        };
        (job, Some(arguments))
    }
}

pub fn run_job(tool: &Tool, job: &Job) -> u8 {
    let options = tool.run_options();
    let mut terminal = Terminal::new(target::sources(options));
    let mut results = Results::default();
    let mut files = ResultFile::all(tool);
    let outcome = load_baseline(tool, &mut files).and_then(|baseline| {
        let suppressions = prepare(tool, &mut terminal, &mut files)?;
        if let Tool::Debug { debug, .. } = tool {
            return debugger::execute(tool, debug, job, suppressions, &mut terminal, &mut results);
        }
        let code = execute(tool, job, &suppressions, &mut terminal, &mut results)?;
        if let Some(options) = tool.profile_options() {
            profile::conclude(options, baseline.as_ref(), &mut terminal, &mut results)?;
        }
        Ok(code)
    });
    let own_code = outcome.unwrap_or_else(|Fatal { code, failure }| {
        terminal.failure(&failure);
        results.failure = Some(failure);
        code
    });
    let unwritten: Vec<Failure> = files.iter().filter_map(|file| file.write(&results).err()).collect();
    unwritten.iter().for_each(|failure| terminal.failure(failure));
    if let Some(check) = tool.check_options() {
        terminal.end_check(check, &results);
    }

    let differs =
        results.comparison().inspect(|found| terminal.comparison(found)).is_some_and(Comparison::differs);
    let has_lost_output = !unwritten.is_empty() || terminal.has_lost_its_log();

    if (results.has_program_errors() || differs || results.has_regressions()) && options.error_exitcode != 0 {
        options.error_exitcode
    } else if has_lost_output || (results.reached_unsupported() && !results.has_program_errors()) {
        exit::COULD_NOT_DO_THE_JOB
    } else {
        own_code
    }
}

/// If it is refused, nothing is written, since one of `files` may be the baseline itself.
fn load_baseline(tool: &Tool, files: &mut Vec<ResultFile>) -> Result<Option<Baseline>, Fatal> {
    let baseline = tool.profile_options().map_or(Ok(None), profile::load_baseline);
    Ok(baseline.inspect_err(|_| files.clear())?)
}

/// Opens every file that the run depends on, and drops from `files` those that must not be written.
fn prepare(tool: &Tool, terminal: &mut Terminal, files: &mut Vec<ResultFile>) -> Result<Suppressions, Fatal> {
    let check = tool.check_options();
    if let Some(file) = check.and_then(overwritten_suppressions) {
        files.clear();
        return Err(Fatal::new(
            exit::BAD_USAGE,
            format!("--write-suppressions would replace the rules in {}", file.display()),
            "write the new rules to another file, and then append them",
        ));
    }
    let mut refusal = check.and_then(|check| terminal.begin_check(check).err());
    files.retain(|file| file.prepare().map_err(|failure| _ = refusal.get_or_insert(failure)).is_ok());
    match (refusal, check) {
        (Some(failure), _) => Err(failure.into()),
        (None, Some(check)) => Ok(Suppressions::load(&check.output.suppressions)?),
        (None, None) => Ok(Suppressions::default()),
    }
}

fn overwritten_suppressions(check: &CheckOptions) -> Option<&PathBuf> {
    let written = check.output.write_suppressions.as_ref()?.canonicalize().ok()?;
    check.output.suppressions.iter().find(|read| read.canonicalize().is_ok_and(|read| read == written))
}

/// Runs the job, and returns the exit code that it would have if nothing were found.
fn execute(
    tool: &Tool,
    job: &Job,
    suppressions: &Suppressions,
    terminal: &mut Terminal,
    results: &mut Results,
) -> Result<u8, Fatal> {
    let options = tool.run_options();
    check_usage(options, job)?;
    let mut libraries = Libraries::extract()?;
    let interposes = tool.trace_options().is_some() || tool.driver().is_some();
    let driver =
        if interposes { shims::interpose(&mut libraries, tool.driver(), options.target())? } else { None };
    let session = Session::create(&libraries)?;
    warden::post(session.folder(), Interrupts::None).map_err(session::broken)?;
    let mut command = command_for(tool, job, session.folder(), &libraries)?;
    libraries.inject_into(&mut command, Detail::Lines);
    let trace = tool.trace_options().map(|options| Trace::begin(options, &session)).transpose()?;
    let replacements = replacements::prepare(options, session.folder())?;
    let staging = tool.capture_options().map(Staging::create).transpose()?;
    let core = options.core.as_ref().map(|path| CoreFile::prepare(path, options.target())).transpose()?;
    let settings = Settings {
        core: core.as_ref().map(CoreFile::staged),
        driver,
        trace: trace.as_ref().map(Trace::settings),
        replacements,
        capture: staging.as_ref().map(Staging::capturing),
        ..tool.settings(session.folder())
    };
    let mut inbox = Inbox::new(&session, suppressions);
    inbox.keep_drafts(Drafts::of(tool));
    let running = session
        .start(command, &settings, inbox)
        .map_err(|error| target::not_started(options.target(), &error))?;
    let ending = running.supervise(terminal, results).map_err(session::broken)?;
    staging.into_iter().for_each(|staging| staging.conclude(terminal, results));
    let core = core.map(|core| core.conclude(terminal, results)).transpose();
    let code = conclude(tool, ending, terminal, results);
    trace.map(|trace| trace.end(&session, terminal)).transpose().and(core)?;
    let code = code?;
    replacements::check_used(&settings.replacements, results)?;
    Ok(code)
}

pub fn check_usage(options: &RunOptions, job: &Job) -> Result<(), Fatal> {
    let target = options.target().display();
    match job {
        Job::Module(_) if !options.target().exists() => {
            Err(Fatal::new(exit::NOT_FOUND, format!("{target} was not found"), "check the module's path"))
        }
        Job::Module(_) if !options.program_arguments().is_empty() => Err(Fatal::new(
            exit::BAD_USAGE,
            "a module takes no arguments of its own",
            "give one module, and each of the kernel's arguments with --arg",
        )),
        Job::Capture if !options.program_arguments().is_empty() => Err(Fatal::new(
            exit::BAD_USAGE,
            "a capture takes no arguments of its own",
            "give one capture at a time",
        )),
        Job::Core if !options.program_arguments().is_empty() || options.launch.is_given() => Err(Fatal::new(
            exit::BAD_USAGE,
            "a core file takes no arguments of its own",
            "give only the core file, which holds the program's code too",
        )),
        Job::Program | Job::Source | Job::Capture if options.launch.is_given() => Err(Fatal::new(
            exit::BAD_USAGE,
            format!("{target} makes its own launches, but options for launching a module were given"),
            "leave them out, or give a module such as `nvcc -ptx -lineinfo` writes",
        )),
        _ => Ok(()),
    }
}

pub fn command_for(tool: &Tool, job: &Job, scratch: &Path, libraries: &Libraries) -> Result<Command, Fatal> {
    let options = tool.run_options();
    let mut command;
    match job {
        Job::Program => {
            target::check_startable(options.target())?;
            command = Command::new(options.target());
        }
        Job::Source => {
            let detail = if matches!(tool, Tool::Debug { .. }) { Detail::Variables } else { Detail::Lines };
            command = Command::new(source::build(
                options.target(),
                options.gpu.as_deref(),
                detail,
                scratch,
                libraries,
            )?);
        }
        Job::Core => {
            let cause = format!("{} is a core file, which cannot be run", options.target().display());
            return Err(Failure::new(cause, "open it with `warpglass debug`, without --gdb").into());
        }
        Job::Module(arguments) => {
            command = Command::new("/proc/self/exe");
            command.arg(LAUNCH_MODULE).args(arguments);
        }
        Job::Capture if tool.driver().is_some() => {
            let cause =
                "a capture runs only on the virtual GPU, since no driver lets its addresses be chosen";
            return Err(Fatal::new(exit::BAD_USAGE, cause, "leave out --driver"));
        }
        Job::Capture => {
            captures::open(options.target())?;
            command = Command::new("/proc/self/exe");
            command.args([LAUNCH_CAPTURE, "--"]).arg(options.target());
        }
    }
    command.args(options.program_arguments());
    Ok(command)
}

fn conclude(
    tool: &Tool,
    ending: Ending,
    terminal: &mut Terminal,
    results: &mut Results,
) -> Result<u8, Fatal> {
    let target = tool.run_options().target();
    let Ending { status, gpu_was_used, failure } = ending;
    let nothing_was_found = !results.has_program_errors() && !results.reached_unsupported();
    results.interrupted |= status.signal().is_some() && !results.has_program_errors();
    if let Some(failure) = failure.filter(|_| nothing_was_found) {
        return Err(failure.into());
    }
    if let Some(death) = death(status).filter(|_| nothing_was_found) {
        terminal.remark(&format!("{} {death}", target.display()));
    } else if !gpu_was_used && nothing_was_found {
        if status.success() && tool.check_options().is_none_or(CheckOptions::requires_gpu_use) {
            return Err(never_used_the_gpu(target).into());
        }
        terminal.remark(&format!("{} ended without using the GPU", target.display()));
    }
    Ok(exit::code_of(status))
}

/// Describes a death by signal, except by those that a shell does not mention either.
fn death(status: ExitStatus) -> Option<String> {
    status.signal().filter(|&signal| signal != libc::SIGINT && signal != libc::SIGPIPE)?;
    Some(format!("was ended by {}", status.to_string().replacen(':', "", 1)))
}

fn never_used_the_gpu(target: &Path) -> Failure {
    Failure::new(
        format!("{} never used the GPU, so nothing was checked", target.display()),
        "check that it takes its GPU path; a fully static executable, or a child started with a cleared \
         environment, cannot reach the virtual GPU",
    )
}
