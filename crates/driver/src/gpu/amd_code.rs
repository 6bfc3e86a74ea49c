//! Code for AMD's devices as the program hands it over, and the choice from it of what a device runs.

use std::sync::Arc;

use amdgpu::{Bundle, CodeObject, bundle};
use report::Platform;

use super::{Error, Model, Reason, Result};
use crate::api::In;
use crate::launcher;

/// What a compiler's wrapper around a bundle starts with. A version and the bundle's address follow.
const WRAPPER_MAGIC: [u8; 4] = *b"FPIH";
/// Enough of an ELF header to tell its processor.
const ELF_HEAD: usize = 20;

#[derive(Clone)]
pub struct AmdCode {
    pub bundle: Arc<Bundle<'static>>,
    /// The variables that are to point to managed memory once the code is loaded, each with its address.
    pub managed: Vec<(String, u64)>,
}

impl From<amdgpu::Error> for Error {
    fn from(error: amdgpu::Error) -> Self {
        use amdgpu::Error::{Damaged, OutOfMemory, TooLarge, Unrecognised, UnsupportedTarget, Version};
        let reason = match error {
            OutOfMemory { .. } => return Error::OutOfMemory,
            Unrecognised | Damaged(_) | TooLarge => Reason::Image,
            UnsupportedTarget(_) | Version(_) => Reason::NoCode,
            _ => Reason::Code,
        };
        Error::unloadable(reason, &error, error.remedy())
    }
}

impl AmdCode {
    pub fn is_in(bytes: &[u8]) -> bool {
        bundle::is_bundle(bytes) || amdgpu::object::is_code_object(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::new(Bundle::parse(bytes)?.into_owned()))
    }

    fn new(bundle: Bundle<'static>) -> Self {
        Self { bundle: Arc::new(bundle), managed: Vec::new() }
    }

    /// Whether what is at this address is meant for AMD's devices. Nothing is read past the end of a short text.
    pub fn is_at(image: In<u8>) -> bool {
        let starts_with =
            |magic: &[u8]| (0..).zip(magic).all(|(index, &byte)| image.at(index).ok() == Some(byte));
        [&WRAPPER_MAGIC, b"CCOB", b"__CL"].into_iter().any(|magic| starts_with(magic))
            || (starts_with(b"\x7fELF") && image.bytes(ELF_HEAD).is_ok_and(Self::is_in))
    }

    /// Copies a bundle or a code object, which may be behind a compiler's wrapper.
    pub fn at(image: In<u8>) -> Result<Self> {
        let is_wrapper = image.cast::<[u8; 4]>().get()? == WRAPPER_MAGIC;
        let image = if is_wrapper { image.cast::<In<u8>>().at(1)? } else { image };
        image.get()?;
        // SAFETY: the API obliges the caller to pass a whole image, and it is copied before the call returns.
        Self::from_bytes(unsafe { bundle::bytes_at(image.as_ptr()) }?)
    }

    pub fn runs_on(&self, model: &Model) -> bool {
        self.bundle.targets().any(|target| Some(target) == model.target)
    }

    /// A device that the user has not named is meant to run the program's code, even code that arrives after
    /// the device was chosen.
    pub fn object(&self, model: &Model) -> Result<Arc<CodeObject>> {
        model.accept(Platform::Hip)?;
        let object = self.bundle.code_object(model.target)?;
        if launcher::settings().gpu.is_some() && !self.runs_on(model) {
            return Err(self.mismatch(model));
        }
        Ok(Arc::new(object))
    }

    pub fn mismatch(&self, model: &Model) -> Error {
        let (device, held) =
            (model.name(), Vec::from_iter(self.bundle.entries().map(|entry| entry.processor)));
        let rebuild = model.target.map(|target| format!(", or build it with --offload-arch={target}"));
        Error::unloadable(
            Reason::NoCode,
            format!("the HIP code is for {}, and the device is {device}", held.join(", ")),
            format!("leave out --gpu{}", rebuild.unwrap_or_default()),
        )
    }
}
