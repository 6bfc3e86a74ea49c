//! Runs a kernel from another module, as `--replace` asks.

mod forwarded;
mod signature;

use std::sync::Arc;

use amdgpu::CodeObject;
use ptx::link::Linked;
use report::protocol::{Message, Replacement};
use symbols::{demangle, name_distance};

pub use forwarded::replace_call;

use self::signature::Signature;
use crate::gpu::{Error, Image, Model, Reason, Result};
use crate::launcher;

/// Edited code, of which one kernel takes the same parameters as the one that it stands in for.
pub struct Substitute {
    bytes: Vec<u8>,
    pub image: Image,
    pub linked: Arc<Linked>,
    /// Whether `linked` has the original's other modules as well as the image's.
    is_joined: bool,
    pub kernel: String,
}

/// The same for an AMD GPU.
pub struct AmdSubstitute {
    image: Image,
    pub object: Arc<CodeObject>,
    pub kernel: String,
}

/// As a forwarded driver, the virtual GPU is handed a replacement like any other module.
pub fn wanted_here(kernel: &str) -> Option<&'static Replacement> {
    wanted(kernel).filter(|_| launcher::settings().driver.is_none())
}

/// The replacement that the user has asked for, if any. The most exact name wins.
pub fn wanted(kernel: &str) -> Option<&'static Replacement> {
    let distance =
        |replacement: &'static Replacement| Some((name_distance(kernel, &replacement.kernel)?, replacement));
    let named = launcher::settings().replacements.iter().filter_map(distance);
    named.min_by_key(|&(distance, _)| distance).map(|(_, replacement)| replacement)
}

impl Substitute {
    /// Reads the replacement for the kernel of this name in `original`.
    pub fn read(
        replacement: &'static Replacement,
        original: &Linked,
        kernel: &str,
        model: &Model,
    ) -> Result<Self> {
        let refuse = |cause: String, remedy: &str| refusal(replacement, cause, remedy);
        let id = original.kernel(kernel).ok_or(Error::NotFound)?;
        let (bytes, image) = read(replacement, model)?;
        let choice = image.link(model).and_then(|choice| choice.check_bodies().map(|()| choice));
        let mut linked = choice.map_err(|error| blame(replacement, error))?.linked;
        let kernels = Vec::from_iter(linked.kernels().map(|id| Signature::of_ptx(linked.function(id))));
        let kernel = stand_in(replacement, &Signature::of_ptx(original.function(id)), &kernels)?;
        // One file of a program that was built with `-rdc` needs the others.
        let is_joined = linked.needs(original);
        if is_joined {
            let own = original.module_of(id).0 as usize;
            let others = original.modules().iter().enumerate().filter(|&(index, _)| index != own);
            let modules = linked.modules().iter().chain(others.map(|(_, module)| module)).cloned().collect();
            let joined = Linked::new(modules)
                .map_err(|error| refuse(error.to_string(), "build only the kernel's own file"));
            linked = Arc::new(joined?);
        }
        Ok(Self { bytes, image, linked, is_joined, kernel })
    }
}

impl AmdSubstitute {
    /// Reads the replacement for the kernel of this name in `original`.
    pub fn read(
        replacement: &Replacement,
        original: &CodeObject,
        kernel: &str,
        model: &Model,
    ) -> Result<Self> {
        let index = original.kernel_named(kernel).ok_or(Error::NotFound)?;
        let (_, image) = read(replacement, model)?;
        let object =
            image.amd().ok_or(Error::Internal)?.object(model).map_err(|error| blame(replacement, error))?;
        let kernels = Vec::from_iter(object.kernels().iter().map(Signature::of_amd));
        let kernel = stand_in(replacement, &Signature::of_amd(&original.kernels()[index]), &kernels)?;
        Ok(Self { image, object, kernel })
    }
}

/// Tells the command that the replacement is in use.
pub fn announce(replacement: &Replacement) {
    launcher::send(&Message::Replaced(replacement.clone()));
}

fn read(replacement: &Replacement, model: &Model) -> Result<(Vec<u8>, Image)> {
    let bytes = report::input::read(&replacement.module, report::input::LARGEST_FILE).map_err(|error| {
        refusal(replacement, format!("it cannot be read: {error}"), "leave the file in place during the run")
    })?;
    let image = Image::from_bytes(&bytes).map_err(|error| blame(replacement, error))?;
    if image.platform() != model.platform() {
        let cause = format!("it is {} code, and the device is {}", image.platform().name(), model.name());
        return Err(refusal(replacement, cause, "build it as the program was built"));
    }
    Ok((bytes, image))
}

/// The symbol of the edited kernel that takes the original's place.
fn stand_in(replacement: &Replacement, original: &Signature, kernels: &[Signature]) -> Result<String> {
    let edited = counterpart(kernels, original.symbol, &replacement.kernel).map_err(|cause| {
        refusal(replacement, cause, "give a module with a kernel of the same name, or with only one kernel")
    })?;
    match original.difference(edited) {
        Some(difference) => Err(refusal(
            replacement,
            difference,
            "keep the parameter list as it is, since the caller's arguments stay the same",
        )),
        None => Ok(edited.symbol.into()),
    }
}

/// The kernel with the original's symbol, or else the nearest to the name that the user gave, or else the only one.
fn counterpart<'a, 's>(
    kernels: &'a [Signature<'s>],
    symbol: &str,
    typed: &str,
) -> std::result::Result<&'a Signature<'s>, String> {
    let name = demangle(symbol);
    for wanted in [symbol, &name.qualified, typed, &name.base] {
        let mut named = kernels.iter().filter(|kernel| name_distance(kernel.symbol, wanted).is_some());
        match (named.next(), named.next()) {
            (Some(only), None) if is_same_instance(symbol, only.symbol) => return Ok(only),
            (Some(_), Some(_)) => break,
            _ => {}
        }
    }
    match kernels {
        [only] if is_same_instance(symbol, only.symbol) => Ok(only),
        _ => Err(format!("it has no kernel `{}`", name.full)),
    }
}

/// One instance of a template must not stand in for another, even if their parameters are alike.
fn is_same_instance(original: &str, edited: &str) -> bool {
    let arguments =
        |symbol| demangle(symbol).qualified.split_once('<').map(|(_, arguments)| arguments.to_owned());
    arguments(original).zip(arguments(edited)).is_none_or(|(original, edited)| original == edited)
}

fn refusal(replacement: &Replacement, cause: impl std::fmt::Display, remedy: &str) -> Error {
    let Replacement { kernel, name, .. } = replacement;
    Error::unloadable(Reason::Code, format!("{name} cannot replace `{kernel}`: {cause}"), remedy)
}

pub fn unloadable(replacement: &Replacement, error: &impl std::fmt::Display) -> Error {
    refusal(replacement, error, "declare the variables that it uses as the program does")
}

/// Makes an error in loading say that it is the replacement's.
fn blame(replacement: &Replacement, error: Error) -> Error {
    match error {
        Error::Unloadable(problem) => refusal(replacement, &problem.cause, &problem.remedy),
        other => other,
    }
}
