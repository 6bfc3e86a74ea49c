//! Launches one kernel of a module, as a program would, or the launch in a capture.
//!
//! `run` starts a copy of this command for it, with the library preloaded. So a module takes the same
//! path as any program, and the command does not link the engine.

mod argument;
mod driver;
mod kernel;
mod scalar;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use report::Failure;
use report::protocol::{Message, Settings};

pub use argument::Argument;

use self::argument::Field;
use self::driver::{DeviceBuffer, Kernel};
use self::scalar::Scalar;
use crate::exit;
use crate::options::{LaunchOptions, RunOptions};

pub fn launch_in_this_process(options: &RunOptions) -> u8 {
    launch(options).map_or_else(|failure| give_up(&failure), |()| 0)
}

pub fn replay_in_this_process(capture: &Path) -> u8 {
    match driver::replay(capture) {
        Ok(true) => 0,
        Ok(false) => exit::COULD_NOT_DO_THE_JOB,
        Err(failure) => give_up(&failure),
    }
}

fn give_up(failure: &Failure) -> u8 {
    let session = Settings::from_environment().ok().and_then(|settings| settings.session);
    if session.is_none_or(|session| Message::Failure(failure.clone()).send(&session).is_err()) {
        crate::terminal::Terminal::new(Default::default()).failure(failure);
    }
    exit::COULD_NOT_DO_THE_JOB
}

fn launch(options: &RunOptions) -> Result<(), Failure> {
    let (path, launch) = (options.target(), &options.launch);
    let image = report::input::read(path, report::input::LARGEST_FILE).map_err(|error| {
        Failure::new(format!("cannot read {}: {error}", path.display()), "give a module's file")
    })?;
    let kernels = driver::describe(&image)?;
    let signature = kernel::choose(&kernels, launch.kernel.as_deref())?;
    let fields = kernel::bind(signature, &launch.arguments)?;
    check_outputs(launch, &fields)?;

    let kernel = Kernel::load(image, &signature.name)?;
    let mut buffers = Vec::new();
    let arguments =
        fields.iter().zip(1..).map(|(fields, number)| lay_out(&kernel, fields, number, &mut buffers));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    let (grid, block) = (launch.grid.unwrap_or([1; 3]), launch.block.unwrap_or([1; 3]));
    kernel.run(grid, block, launch.shared.unwrap_or(0), &arguments)?;
    write_outputs(launch, &buffers)
}

struct Uploaded {
    /// The argument that it is, or is in, counted from 1.
    argument: usize,
    element: Scalar,
    buffer: DeviceBuffer,
}

/// The bytes of one argument. Its buffers are allocated and filled on the way.
fn lay_out(
    kernel: &Kernel,
    fields: &[Field],
    argument: usize,
    buffers: &mut Vec<Uploaded>,
) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    for field in fields {
        bytes.resize(bytes.len().next_multiple_of(field.size()), 0);
        match field {
            Field::Value(_, value) => bytes.extend(value),
            Field::Buffer(wanted) => {
                let content = wanted.bytes().map_err(|why| {
                    Failure::new(
                        format!("argument {argument}: {why}"),
                        "check the buffer's type, length and file",
                    )
                })?;
                let buffer = DeviceBuffer::upload(kernel, &content)?;
                bytes.extend(buffer.address.to_le_bytes());
                buffers.push(Uploaded { argument, element: wanted.element, buffer });
            }
        }
    }
    bytes.resize(bytes.len().next_multiple_of(size_of::<u64>()), 0);
    Ok(bytes)
}

fn check_outputs(launch: &LaunchOptions, arguments: &[Vec<Field>]) -> Result<(), Failure> {
    let has_buffer = |fields: &Vec<Field>| fields.iter().any(|field| matches!(field, Field::Buffer(_)));
    let mut wanted = launch.print.iter().chain(launch.save.iter().map(|(number, _)| number));
    match wanted.find(|number| !arguments.get(number.get() - 1).is_some_and(has_buffer)) {
        Some(number) => Err(Failure::new(
            format!("argument {number} is not a buffer"),
            "give --print and --save the place of a buffer among the --arg options, counted from 1",
        )),
        None => Ok(()),
    }
}

fn write_outputs(launch: &LaunchOptions, buffers: &[Uploaded]) -> Result<(), Failure> {
    let of = |number: NonZeroUsize| buffers.iter().filter(move |uploaded| uploaded.argument == number.get());
    let failed = |name: &dyn std::fmt::Display, error| {
        Failure::new(format!("cannot write {name}: {error}"), "choose somewhere writable")
    };
    for (number, path) in &launch.save {
        let contents =
            of(*number).map(|uploaded| uploaded.buffer.download()).collect::<Result<Vec<_>, _>>()?;
        crate::result_file::replace(path, &contents.concat())
            .map_err(|error| failed(&path.display(), error))?;
    }
    for Uploaded { element, buffer, .. } in launch.print.iter().flat_map(|&number| of(number)) {
        let values: Vec<String> =
            buffer.download()?.chunks(element.size()).map(|value| element.format(value)).collect();
        match writeln!(io::stdout(), "{}", values.join(" ")) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(failed(&"standard output", error));
            }
            _ => {}
        }
    }
    Ok(())
}
