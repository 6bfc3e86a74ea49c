//! Runs a capture on the virtual GPU, in a process that has no program.

mod compare;
mod limits;
mod restore;
mod translation;
mod typing;

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use capture::Capture;
use capture::launch::{Launch, LaunchError, Outcome};
use machine::Dim3;
use report::Failure;
use report::protocol::Message;
use report::replay::{Comparison, Ending};

pub use limits::{compares_with_virtual_gpu, qualify};

use self::restore::Restored;
use self::translation::Addresses;
use crate::gpu::{Error, Explanation, Function, Gpu, Image, Limit, Model, Operation, Shape};
use crate::launcher;

/// What keeps a capture from running.
enum Refusal {
    File(capture::Error),
    Gpu(Error),
}

impl From<capture::Error> for Refusal {
    fn from(error: capture::Error) -> Self {
        Self::File(error)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Gpu(error)
    }
}

/// See [`report::protocol::REPLAY`].
///
/// # Safety
///
/// `path` must be a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn warpglass_replay(path: *const c_char) -> bool {
    // SAFETY: the caller vouches for the string.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    let outcome = std::panic::catch_unwind(|| replay(path)).unwrap_or(Err(Error::Internal.into()));
    outcome.map_err(|refusal| refuse(path, refusal)).is_ok()
}

fn refuse(path: &Path, refusal: Refusal) {
    let cannot =
        |cause: &str, remedy| Failure::new(format!("cannot replay {}: {cause}", path.display()), remedy);
    let failure = match refusal {
        Refusal::File(error) => Failure::new(error.to_string(), error.remedy()),
        Refusal::Gpu(Error::Unloadable(problem)) => return launcher::report(problem.finding()),
        Refusal::Gpu(Error::OutOfMemory) => {
            cannot("its memory does not fit", "replay it on a machine with more")
        }
        Refusal::Gpu(Error::NoDevice) => cannot("there is no such device", "leave out --gpu"),
        Refusal::Gpu(Error::Internal) => {
            cannot("Warpglass failed", "please report this with the message above")
        }
        Refusal::Gpu(error) => {
            let reason = match &error {
                Error::Explained(_, explanation) => match &**explanation {
                    Explanation::Reason(reason) => reason,
                    Explanation::Mistake(finding) => &finding.message,
                },
                _ => "its launch is outside the limits of the device",
            };
            cannot(reason, "choose a device like the one that it was recorded on with --gpu")
        }
    };
    launcher::send(&Message::Failure(failure));
}

fn replay(path: &Path) -> Result<(), Refusal> {
    let capture = Capture::open(path)?;
    limits::note(&capture);
    let (launch, texts) = (&capture.launch, capture.modules()?);
    let mut image = Image::default();
    let translation = translation::read()?;
    let mut code = translation.as_ref().map_or(&texts[..], std::slice::from_ref).iter();
    code.try_for_each(|code| Image::from_bytes(code).map(|module| image.extend(module)))?;
    let recorded_model = Model::named(&launch.device.architecture).filter(|model| image.runs_on(model));
    let model = || recorded_model.unwrap_or_else(|| image.best_model());
    let gpu = Gpu::start(model, None)?;
    let context = gpu.device(0)?.retain_primary(gpu);
    // A translation's frames have other sizes.
    let stack = if translation.is_some() { u64::MAX } else { launch.stack_limit };
    context.set_limit(Limit::StackSize, stack.min(Model::STACK_PER_THREAD.into()).next_multiple_of(16))?;
    context.domain.set_heap_limit(launch.heap_limit);

    let mut restored = Restored::new(&capture, &context, translation.is_some())?;
    if translation.is_some() {
        translation::rename_namesakes(&mut restored.existing);
    }
    let registers = launch.registers.map(|count| (launch.kernel.clone(), count));
    let module = gpu.add_library(image).module_over(&context, &restored.existing, registers)?;
    let function = module.function(&launch.kernel).map_err(|error| match error {
        Error::NotFound => capture.malformed("its modules lack its kernel").into(),
        other => Refusal::Gpu(other),
    })?;
    let addresses = translation.as_ref().map(|_| Addresses::of(&restored.existing, &module.program));
    addresses.iter().for_each(|addresses| addresses.translate_memory(&restored));
    let operation = prepare(&capture, &function, &restored, addresses.as_ref())?;
    context.legacy_stream().enqueue(operation)?;
    let error = match context.synchronize() {
        Err(Error::Failed(failure)) => Some(crate::capture::launch_error(failure.code)),
        outcome => outcome.map(|()| None)?,
    };

    addresses.into_iter().for_each(|addresses| addresses.reversed().translate_memory(&restored));

    let Some(settings) = &launcher::settings().compare else { return Ok(()) };
    let mut comparison = Comparison {
        kernel: symbols::demangle(&launch.kernel).base,
        device: launch.device.name.clone(),
        translated_for: translation.and(context.device.model.target).map(|target| target.name().into()),
        recorded: capture
            .outcome
            .as_ref()
            .map_or(Ending::Unfinished, |outcome| ending(outcome.error.clone())),
        replayed: ending(error),
        overlapped: matches!(capture.outcome, Some(Outcome { overlapped: true, .. })),
        compared: 0,
        within_tolerance: 0,
        differences: Vec::new(),
    };
    if comparison.replayed == Ending::Succeeded {
        compare::memory(&capture, &restored, typing::Floats::in_code(&texts), settings, &mut comparison)?;
    }
    launcher::send(&Message::Replayed(Box::new(comparison)));
    Ok(())
}

fn ending(error: Option<LaunchError>) -> Ending {
    error.map_or(Ending::Succeeded, |LaunchError { code, name }| Ending::Failed { code, name })
}

/// The launch, on a device with as many multiprocessors as the recorded one, since its grid may count on them.
fn prepare(
    capture: &Capture,
    function: &Arc<Function>,
    restored: &Restored,
    addresses: Option<&Addresses>,
) -> Result<Operation, Refusal> {
    let Launch { grid, block, dynamic_shared, cooperative, arguments, device, launched_at, .. } =
        &capture.launch;
    let parameters = function.kernel.parameters();
    if !parameters
        .segments()
        .iter()
        .map(|parameter| parameter.size as usize)
        .eq(arguments.iter().map(Vec::len))
    {
        return Err(capture.malformed("its arguments are not those of its kernel").into());
    }
    let mut packed = vec![0; parameters.storage() as usize];
    for (parameter, argument) in parameters.segments().iter().zip(arguments) {
        packed[parameter.offset as usize..][..argument.len()].copy_from_slice(argument);
    }
    addresses.into_iter().for_each(|addresses| _ = addresses.translate(&mut packed));
    function.set_max_dynamic_shared(*dynamic_shared)?;
    let [grid, block] = [grid, block].map(|&[x, y, z]| Dim3::new(x, y, z));
    function.change_clusters(|clusters| clusters.allows_unportable = true);
    let cluster = capture.launch.cluster.map(|[x, y, z]| Dim3::new(x, y, z));
    let shape = Shape { cluster, ..Shape::plain(grid, block, *dynamic_shared) };
    // A driver was given the shape as the program gave it.
    let shape = if device.forwarded { function.meant_by(shape) } else { shape };
    let mut operation = function.launch(shape, packed)?;
    if let Operation::Launch(_, launch) = &mut operation {
        let launch = Arc::make_mut(launch);
        let per_multiprocessor = launch.resident_blocks.div_ceil(launch.multiprocessors);
        launch.multiprocessors = device.multiprocessors.max(1);
        launch.resident_blocks = per_multiprocessor.saturating_mul(launch.multiprocessors);
        if *cooperative {
            launch.resident_blocks = launch.resident_blocks.max(grid.volume().try_into().unwrap_or(u32::MAX));
            launch.cooperative = true;
        }
        launch.origin = restored.stacks[*launched_at].clone();
    }
    Ok(operation)
}
