//! Asks the embedded library about GPU code. It is opened rather than linked, so that it is built only once.

use std::ffi::c_void;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use report::Failure;
use report::inventory::Module;
use report::protocol::{
    Attachment, Bytes, Focus, Footprint, INQUIRE, Inquire, Listing, Lowered, Lowering, Question, Routine,
};
use serde::de::DeserializeOwned;

use crate::libraries::Libraries;
use crate::shared_library::SharedLibrary;

pub struct Engine(Inquire);

impl Engine {
    pub fn load() -> Result<Self, Failure> {
        let libraries = Libraries::extract()?;
        let unusable = |why: String| {
            let remedy = format!("delete {} and try again", libraries.folder().display());
            Failure::new(format!("cannot load Warpglass's library: {why}"), remedy)
        };
        let library = SharedLibrary::open(&libraries.core()).map_err(unusable)?;
        // SAFETY: the library checks that this export has this type.
        unsafe { library.function(INQUIRE) }.map(Self).ok_or_else(|| unusable("it lacks an export".into()))
    }

    /// A module for each of the containers, which are linked together. See [`Question::Survey`].
    pub fn survey(
        &self,
        containers: &[&[u8]],
        prelinked: usize,
        focus: &Focus,
    ) -> Result<Vec<Module>, Failure> {
        Ok(self.ask(&Question::Survey { focus: focus.clone(), prelinked }, containers)?.0)
    }

    pub fn ptx(&self, container: &[u8], focus: &Focus) -> Result<Vec<Listing>, Failure> {
        Ok(self.ask(&Question::Ptx(focus.clone()), &[container])?.0)
    }

    pub fn image(&self, container: &[u8], index: usize) -> Result<Vec<u8>, Failure> {
        self.ask(&Question::Image(index), &[container]).map(|((), bytes)| bytes)
    }

    pub fn disassembly(
        &self,
        container: &[u8],
        image: usize,
        focus: &Focus,
    ) -> Result<Vec<Routine>, Failure> {
        Ok(self.ask(&Question::Disassembly { focus: focus.clone(), image }, &[container])?.0)
    }

    /// What became of PTX texts that are linked together, and their LLVM IR.
    pub fn lower(&self, texts: &[&[u8]], request: Lowering) -> Result<(Lowered, Vec<u8>), Failure> {
        self.ask(&Question::Lowering(request), texts)
    }

    pub fn footprints(&self, code_object: &[u8]) -> Result<Vec<Footprint>, Failure> {
        Ok(self.ask(&Question::Footprints, &[code_object])?.0)
    }

    pub fn attachment(&self, object: &Path) -> Result<Attachment, Failure> {
        Ok(self.ask(&Question::Attachment, &[object.as_os_str().as_bytes()])?.0)
    }

    /// Those of the functions that the virtual GPU refuses.
    pub fn unimplemented(&self, functions: &[String]) -> Result<Vec<String>, Failure> {
        let names: Vec<&[u8]> = functions.iter().map(String::as_bytes).collect();
        Ok(self.ask(&Question::Unimplemented, &names)?.0)
    }

    fn ask<T: DeserializeOwned>(
        &self,
        question: &Question,
        subjects: &[&[u8]],
    ) -> Result<(T, Vec<u8>), Failure> {
        unsafe extern "C" fn receive(replies: *mut c_void, bytes: Bytes<'_>) {
            // SAFETY: the context is the list below, which nothing else touches during the call.
            unsafe { &mut *replies.cast::<Vec<Vec<u8>>>() }.push(bytes.get().to_vec());
        }
        let confused = |error| {
            Failure::new(format!("Warpglass's library gave no answer: {error}"), "report this as a bug")
        };
        let question = serde_json::to_vec(question).map_err(confused)?;
        let subjects: Vec<Bytes<'_>> = subjects.iter().map(|subject| Bytes::new(subject)).collect();
        let mut replies: Vec<Vec<u8>> = Vec::new();
        // SAFETY: the count is that of the subjects, and the context is what `receive` expects.
        unsafe {
            (self.0)(
                Bytes::new(&question),
                subjects.as_ptr(),
                subjects.len(),
                receive,
                (&raw mut replies).cast(),
            );
        }
        let mut replies = replies.into_iter();
        let answer: Result<T, Failure> =
            serde_json::from_slice(&replies.next().unwrap_or_default()).map_err(confused)?;
        Ok((answer?, replies.next().unwrap_or_default()))
    }
}
