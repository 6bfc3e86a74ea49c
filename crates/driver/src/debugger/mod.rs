//! Puts the GPU under a debugger: the one in the `warpglass` command, or one that only writes a core file.

mod service;

use std::sync::{Arc, OnceLock};

use debug::live::{Host, Inbox, Live};
use debug::target::Device;
use machine::control::Supervision;
use machine::fault::Thread;
use machine::{Fault, Kernel, Launch};
use report::{Finding, Frame};

use crate::gpu::{Gpu, Model};
use crate::launcher;

static INBOX: OnceLock<Arc<Inbox>> = OnceLock::new();

/// A forked child has the parent's inbox, but no thread that would ever open it.
fn inbox() -> Option<&'static Inbox> {
    INBOX.get().map(|inbox| &**inbox).filter(|_| Gpu::running().is_ok())
}

/// `None` unless the GPU is to be debugged.
pub fn supervision() -> Option<Supervision> {
    let settings = launcher::settings();
    // A check's finding is shown one instruction back, which takes history.
    let needs_history = settings.debug || settings.check.is_some();
    (settings.debug || settings.core.is_some()).then(|| Supervision {
        history: if needs_history { settings.history } else { 0 },
        proves_hangs: !settings.debug || settings.check.is_some(),
    })
}

/// Takes charge of a GPU that has just been made, if it is supervised.
pub fn attach(gpu: &Gpu) {
    let (Some(control), Some(first)) = (gpu.machine.control(), gpu.devices.first()) else { return };
    let windows = *gpu.machine.memory().windows();
    let device = Device {
        name: first.name(),
        architecture: first.model.name(),
        count: gpu.devices.len() as u32,
        multiprocessors: Model::MULTIPROCESSORS,
        warps_per_multiprocessor: first.model.threads_per_multiprocessor / first.model.warp_size(),
        warp_size: first.model.warp_size(),
        windows,
        apertures: if first.model.platform().is_cuda() {
            Vec::new()
        } else {
            amdgpu::apertures(&windows).into()
        },
    };
    let inbox = INBOX.get_or_init(|| Arc::new(Inbox::new(control.clone()))).clone();
    service::start(Box::new(Live::new(control, device, inbox, Box::new(Library))));
}

/// Keeps a thread of the program waiting while the GPU is stopped, and says whether it was.
#[inline]
pub fn wait_while_stopped() -> bool {
    INBOX.get().is_some() && inbox().is_some_and(Inbox::wait)
}

/// Hears of a mistake as soon as a check finds it in a kernel.
pub fn found_in_kernel(finding: &Finding, time: u64) {
    inbox().into_iter().for_each(|inbox| inbox.found_in_kernel(&finding.clone().on(Gpu::platform()), time));
}

/// Hears of every finding that is reported. The program's own thread waits there.
pub fn found(finding: &Finding) {
    if inbox().is_some_and(|inbox| inbox.found(finding)) && !linux::threads::is_own() {
        wait_while_stopped();
    }
}

pub fn call_failed(describe: impl FnOnce() -> Option<Finding>) {
    if let Some(inbox) = inbox() {
        inbox.call_failed(describe);
    }
}

struct Library;

impl Host for Library {
    fn explain(&self, fault: &Fault) -> Finding {
        check::explain(fault).on(Gpu::platform())
    }

    fn in_launch(&self, finding: Finding, launch: &Launch) -> Finding {
        check::in_launch(finding, launch)
    }

    fn frames(&self, kernel: &dyn Kernel, thread: &Thread) -> Vec<Frame> {
        check::site(kernel, thread).frames
    }

    fn locate(&self, frames: &mut Vec<Frame>) {
        launcher::resolve_objects(frames);
    }

    fn flush_output(&self) {
        if let Some(gpu) = Gpu::running().ok().filter(|_| launcher::settings().debug) {
            gpu.flush_output();
        }
    }
}
