//! Captures launches on their way to a real driver. Each waits for its context's earlier work, and is waited for.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use capture::Source;
use capture::launch::{self as stored, MemoryKind, Outcome};
use parking_lot::Mutex;
use report::{FailedCall, Finding, Kind, Site};

use super::inventory::{self, Inventory};
use super::{Pending, launch_error};
use crate::api::Effect;
use crate::gpu::Model;
use crate::interpose::device::{self, Chosen, Device, Module};
use crate::interpose::{Intercepted, Kernel, Launch, peek};
use crate::launcher::{self, HostStack};

const CLUSTER_ATTRIBUTE: u64 = 4;
/// What a context has until the program asks for more.
const DEFAULT_STACK: u64 = 1024;
const DEFAULT_HEAP: u64 = 8 << 20;
const USE_THE_VIRTUAL_GPU: &str =
    "capture it on the virtual GPU, without --driver, or choose other kernels with --kernel-name";

/// Launches whose arguments have been given by earlier calls.
const STEPWISE_LAUNCHES: [&str; 4] = ["hipLaunchByPtr", "cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync"];

/// How many streams are being recorded into graphs. Waiting for the context would spoil those.
static RECORDING_STREAMS: AtomicUsize = AtomicUsize::new(0);
/// Keeps other threads' launches from running beside a captured one.
static LAUNCHING: Mutex<()> = Mutex::new(());

pub fn capture_call(call: &mut Intercepted) {
    let settings = launcher::settings();
    if settings.capture.is_none() || settings.driver.is_none() {
        return;
    }
    match call.effect() {
        Some(Effect::Allocate(_) | Effect::Free) => inventory::note_origin(call),
        _ if call.is_above_driver() => {}
        Some(Effect::Launch) => _ = call.launch().map(|launch| capture_launch(call, &launch)),
        Some(Effect::LaunchGraph) if settings.selection == Default::default() => {
            let cause = "the kernels of a graph cannot be captured on a real driver";
            crate::watch::report_here(Finding::unsupported(cause, USE_THE_VIRTUAL_GPU));
        }
        _ if STEPWISE_LAUNCHES.contains(&call.entry.name.as_str()) => {
            let cause = format!("a launch by {} cannot be captured on a real GPU", call.entry.name);
            crate::watch::report_here(Finding::unsupported(cause, USE_THE_VIRTUAL_GPU));
        }
        _ if call.entry.name.contains("StreamBeginCapture") => {
            RECORDING_STREAMS.fetch_add(usize::from(call.proceed() == 0), SeqCst);
        }
        // A recording that has been spoilt ends too, although the call fails.
        _ if call.entry.name.contains("StreamEndCapture") => {
            call.proceed();
            _ = RECORDING_STREAMS.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
        }
        _ => {}
    }
}

fn capture_launch(call: &mut Intercepted, launch: &Launch) {
    let _alone = LAUNCHING.lock();
    let name = launch.kernel.as_ref().map_or("an unknown kernel", |kernel| &kernel.name);
    let number = super::next_launch();
    if !launcher::count_launch(
        name,
        launch.grid.iter().map(|&extent| u64::from(extent)).fold(1, u64::saturating_mul),
    ) {
        call.proceed();
        return;
    }
    let name = symbols::demangle(name).base;
    let refuse = |(why, remedy): (String, &str)| {
        crate::watch::report_here(Finding::unsupported(
            format!("`{name}` cannot be captured: {why}"),
            remedy,
        ));
    };
    if RECORDING_STREAMS.load(SeqCst) > 0 {
        return refuse(("a stream is being recorded into a graph".into(), USE_THE_VIRTUAL_GPU));
    }
    match device::synchronize() {
        Ok(()) => {}
        // The context has failed already, or there is none, so the launch will not run.
        Err(refused) if refused.status.is_some() => return,
        Err(refused) => return refuse((refused.to_string(), USE_THE_VIRTUAL_GPU)),
    }

    // Host memory may have gone with its context since it was last read.
    peek::forget_pages();
    let pending = begin(call, launch, number);
    let status = match call.proceed() {
        0 => device::synchronize().err().and_then(|refused| refused.status),
        status => Some(status),
    };
    if let Some(status) = status {
        report_failure(call, &name, status);
    }
    match pending {
        Ok(Some(pending)) => {
            pending.finish(Some(Outcome { error: status.map(launch_error), overlapped: false }), &Driver)
        }
        // A closed library's kernel is of no concern unless it is the one that fails.
        Err(why) if status.is_some() || super::settings().is_some_and(|settings| !settings.on_error) => {
            refuse(why)
        }
        _ => {}
    }
}

/// Saves the state before the launch. An error is a cause and a remedy.
fn begin(
    call: &Intercepted,
    launch: &Launch,
    number: u64,
) -> Result<Option<Pending>, (String, &'static str)> {
    let elsewhere = |why: &dyn std::fmt::Display| (why.to_string(), USE_THE_VIRTUAL_GPU);
    let kernel = launch.kernel.as_deref().ok_or_else(|| elsewhere(&"the driver does not name it"))?;
    let device = Device::current();
    let (code, model) = device.code_of(kernel).map_err(|why| (why, device::how_to_build()))?;
    let cluster = call
        .launch_attribute(CLUSTER_ATTRIBUTE)
        .map(|shape| [0, 1, 2].map(|axis| shape.element(axis).word().unwrap_or(0) as u32))
        .filter(|&shape| shape != [0; 3]);
    let arguments = arguments(launch, kernel)
        .ok_or_else(|| ("its arguments cannot be read".into(), "check the launch's pointers"))?;
    let callee = call.argument("callee").and_then(|callee| callee.word()).unwrap_or(0);
    let variables = match &code {
        Chosen::Ptx(linked) => Module::of(callee, kernel)
            .and_then(|module| inventory::ptx_variables(linked, module))
            .map_err(|refused| elsewhere(&refused))?,
        Chosen::Amd(object) => inventory::amd_variables(object, kernel).map_err(|why| elsewhere(&why))?,
    };
    let Inventory { allocations, mut stacks } = Inventory::take(variables, &arguments);
    let image = kernel.code.as_ref().and_then(|code| code.image.as_ref().ok());
    let registers =
        image.and_then(|image| image.register_counts(model).find(|(name, _)| *name == kernel.name));
    let description = stored::Launch {
        number,
        device: stored::Device {
            name: device.name().unwrap_or_else(|_| "an unnamed device".into()),
            architecture: device.architecture().unwrap_or_else(|_| model.name()),
            multiprocessors: device.multiprocessors().unwrap_or(Model::MULTIPROCESSORS),
            forwarded: true,
        },
        kernel: kernel.name.clone(),
        grid: launch.grid,
        block: launch.block,
        cluster,
        dynamic_shared: launch.dynamic_shared as u32,
        cooperative: launch.cooperative,
        arguments,
        registers: registers.map(|(_, count)| count),
        stack_limit: device::stack_limit().unwrap_or(DEFAULT_STACK),
        heap_limit: device::heap_limit().unwrap_or(DEFAULT_HEAP),
        allocations,
        launched_at: stacks.add(HostStack::capture().frames()),
        stacks: stacks.list,
        ..stored::Launch::default()
    };
    Ok(Pending::begin(description, &code.modules(), &Driver))
}

fn arguments(launch: &Launch, kernel: &Kernel) -> Option<Vec<Vec<u8>>> {
    let packed = launch.arguments.pack(kernel)?;
    Some(
        kernel
            .parameters()?
            .iter()
            .map(|parameter| packed[parameter.offset..][..parameter.size].to_vec())
            .collect(),
    )
}

/// A virtual GPU behind the forwarder has explained the failure itself.
fn report_failure(call: &Intercepted, kernel: &str, status: u32) {
    if launcher::settings().driver.as_ref().is_some_and(|driver| driver.is_virtual) {
        return;
    }
    let error = launch_error(status).name;
    let finding = Finding::error(
        Kind::ApiError,
        format!("the launch of `{kernel}` failed with error {status} ({error})"),
    )
    .with_site(Site::host(HostStack::capture().frames()))
    .with_remedy("`warpglass check` on its capture looks for the cause");
    let call = FailedCall { function: call.entry.name.to_string(), error, code: status };
    launcher::report(Finding { kernel: Some(kernel.into()), call: Some(call), ..finding });
}

/// The driver's memory.
struct Driver;

impl Source for Driver {
    /// An allocation goes with its context, unseen. A driver that cannot copy at all is left to fail by name.
    fn holds(&self, allocation: &stored::Allocation) -> bool {
        let is_refused = |error: io::Error| {
            error.downcast::<device::Refused>().map_or(true, |refused| refused.status.is_some())
        };
        !self.read(allocation, 0, &mut [0][..allocation.size.min(1) as usize]).is_err_and(is_refused)
    }

    fn read(&self, allocation: &stored::Allocation, offset: u64, into: &mut [u8]) -> io::Result<()> {
        match allocation.kind {
            MemoryKind::Pinned | MemoryKind::Registered => peek::copy(allocation.address + offset, into)
                .ok_or_else(|| io::Error::other("host memory has gone")),
            _ => device::read(allocation.address + offset, into).map_err(io::Error::other),
        }
    }
}
