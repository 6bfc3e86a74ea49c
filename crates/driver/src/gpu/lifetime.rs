//! The GPU's place in the life of the process: its start, forks, host functions and exit.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use machine::{Config, Launch, Machine};
use report::{Detail, Finding, Kind, Platform, Site};

use super::{Device, Error, Gpu, Model, Result, last_thread, output};
use crate::{debugger, launcher};

/// How long exit waits for work in which no block finishes.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long it waits in all.
const LONGEST_EXIT: Duration = Duration::from_secs(30);

static GPU: OnceLock<Result<Gpu>> = OnceLock::new();
/// Set in a child that was forked after the start. It has the GPU's memory but none of its threads.
static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) };
}

impl Gpu {
    pub fn running() -> Result<&'static Gpu> {
        match GPU.get() {
            Some(started) if !FORKED.load(SeqCst) => started.as_ref().map_err(Error::clone),
            _ => Err(Error::NotInitialized),
        }
    }

    /// Whether the GPU is this process's own, and the process has not begun to exit.
    pub fn is_in_service() -> bool {
        Self::running().is_ok() && !Gpu::is_exiting()
    }

    /// The platform of the devices, which is CUDA until there are any.
    pub fn platform() -> Platform {
        let device = GPU.get().and_then(|gpu| gpu.as_ref().ok()?.devices.first());
        device.map_or(Platform::Cuda, |device| device.model.platform())
    }

    pub fn is_exiting() -> bool {
        EXITING.load(SeqCst)
    }

    /// Writes out what kernels have printed.
    pub fn flush_output(&self) {
        self.contexts.all().iter().for_each(|context| output::flush(&context.domain));
    }

    /// Something that changes whenever a block finishes, and is empty while no launch runs.
    pub fn progress(&self) -> Vec<(usize, u64)> {
        let launches = self.machine.status(false);
        launches.iter().map(|status| (Arc::as_ptr(&status.launch).addr(), status.finished_blocks)).collect()
    }

    /// Describes every device, visible or not, without starting the GPU.
    pub fn installed(default_model: impl FnOnce() -> &'static Model) -> Result<Vec<Device>> {
        let settings = launcher::settings();
        let model = match Self::running() {
            Ok(gpu) => gpu.devices[0].model,
            Err(_) => settings.gpu.as_deref().map_or_else(|| Ok(default_model()), named_model)?,
        };
        Ok(Device::visible(model, settings.devices, None))
    }

    /// Starts the GPU unless that has been done. `default_model` serves when the user has named none, and
    /// the environment variable `visibility` may list the devices to show.
    pub fn start(
        default_model: impl FnOnce() -> &'static Model,
        visibility: Option<&str>,
    ) -> Result<&'static Gpu> {
        GPU.get_or_init(|| {
            launcher::gpu_used();
            let settings = launcher::settings();
            let model = settings.gpu.as_deref().map_or_else(|| Ok(default_model()), named_model)?;
            let list = visibility.and_then(|variable| std::env::var(variable).ok());
            let devices = Device::visible(model, settings.devices, list.as_deref());
            if devices.is_empty() {
                return Err(Error::NoDevice);
            }
            let machine = Machine::new(machine_config()).map_err(|_| Error::OutOfMemory)?;
            launcher::board().inspect(|board| machine.count_unfinished_launches(&board.unfinished_launches));
            launcher::on_status_request(status);
            last_thread::end_process_with_it();
            crate::watch::explain_crashes();
            // SAFETY: both handlers are functions of this library, which is never unloaded.
            unsafe {
                libc::pthread_atfork(None, None, Some(note_fork));
                libc::atexit(finish_before_exit);
            }
            let gpu = Gpu::new(machine, devices);
            debugger::attach(&gpu);
            Ok(gpu)
        });
        Self::running()
    }
}

fn named_model(name: &str) -> Result<&'static Model> {
    Model::named(name).ok_or_else(|| {
        let remedy = format!("give `--gpu` one of {}", Model::names(Platform::of_gpu(name)));
        launcher::report(Finding::unsupported(format!("there is no virtual GPU called `{name}`"), remedy));
        Error::NoDevice
    })
}

fn machine_config() -> Config {
    let (settings, supervision) = (launcher::settings(), debugger::supervision());
    // With one worker, a launch whose result depends on the order of its threads replays as it was recorded.
    let is_repeatable = crate::capture::is_for_comparison() || crate::replay::compares_with_virtual_gpu();
    Config {
        supervision,
        workers: settings
            .threads
            .or_else(|| if is_repeatable { None } else { std::thread::available_parallelism().ok() })
            .map_or(1, usize::from),
        seed: settings.seed,
        timeout: settings.timeout,
        observer: settings
            .check
            .clone()
            .map(|checks| {
                let checker = check::Checker::new(checks, launcher::selector(), Arc::new(launcher::report));
                Arc::new(checker.with_herald(found_in_kernel)) as _
            })
            .or_else(crate::capture::observer),
        on_fault: Box::new(|fault| launcher::report(check::explain(fault))),
    }
}

fn found_in_kernel(finding: &Finding, launch: &Launch, time: u64) {
    debugger::found_in_kernel(finding, time);
    if !launcher::settings().debug {
        launcher::report_glimpse(finding, launch);
    }
}

fn status(detail: Detail) -> Vec<report::LaunchStatus> {
    let launches = Gpu::running().map(|gpu| gpu.machine.status(detail == Detail::Positions));
    launches.unwrap_or_default().iter().map(|launch| check::status(launch, Gpu::platform())).collect()
}

extern "C" fn note_fork() {
    FORKED.store(true, SeqCst);
}

/// Runs one of the program's host functions, unless the program has begun to exit, when the data that the
/// function uses may be gone.
pub(super) fn run_host_function(function: impl FnOnce()) {
    if !Gpu::is_exiting() {
        IN_HOST_FUNCTION.set(true);
        function();
        IN_HOST_FUNCTION.set(false);
    }
}

/// A host function that made a call could wait for the stream that waits for it.
pub(super) fn forbid_in_host_function() -> Result<()> {
    if IN_HOST_FUNCTION.get() { Err(Error::NotPermitted) } else { Ok(()) }
}

/// Lets work that nobody waited for finish, so that its faults are reported.
extern "C" fn finish_before_exit() {
    EXITING.store(true, SeqCst);
    let Ok(gpu) = Gpu::running() else { return };
    // The panic hook has already said what went wrong, and the exit must go on.
    _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        if !IN_HOST_FUNCTION.get() && !drain(gpu) {
            gpu.machine.status(false).iter().for_each(report_abandoned);
            // Later exit handlers must not wait for it either.
            gpu.contexts.all().iter().for_each(|context| context.domain.cancel());
        }
        gpu.flush_output();
        debugger::wait_while_stopped();
    }));
}

/// Waits for all work for as long as it gets anywhere, and says whether it has finished.
fn drain(gpu: &Gpu) -> bool {
    let began = Instant::now();
    gpu.contexts.all().iter().flat_map(|context| context.pending()).all(|task| {
        let mut before = gpu.progress();
        while !task.wait_for(PATIENCE) {
            let now = gpu.progress();
            // Under a debugger, it is for the user to give up.
            let is_held = debugger::wait_while_stopped() || launcher::settings().debug;
            if !is_held && (now == before || began.elapsed() > LONGEST_EXIT) {
                return false;
            }
            before = now;
        }
        true
    })
}

fn report_abandoned(running: &machine::LaunchStatus) {
    let kernel = check::status(running, Gpu::platform()).kernel;
    let message = format!("the program exited while `{kernel}` was still running");
    let finding = Finding::warning(Kind::Hang, message)
        .with_site(Site::host(report::host_frames(&running.launch.origin)))
        .with_remedy("synchronise before exiting; the rest of the launch was not run");
    launcher::report(Finding { kernel: Some(kernel), ..finding });
}

/// An identifier for the calling thread. Unlike the standard library's, it can be had in exit handlers.
pub(super) fn this_thread() -> u64 {
    thread_local!(static THREAD: u64 = super::Handle::<()>::fresh().id());
    THREAD.with(|&thread| thread)
}
