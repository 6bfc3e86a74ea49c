//! Answers the command's questions about GPU code, without starting a GPU. See [`report::protocol::Question`].

mod amd;
mod kernel;
mod listing;
mod lowering;
mod survey;

use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ptx::container::Container;
use report::protocol::{Bytes, Focus, Inquire, Question, Receive};
use report::{Failure, Platform};
use serde_json::{Value, json};

use crate::gpu::{Error, Image, Model};
use crate::{api, attach};

const _: Inquire = warpglass_inquire;

/// # Safety
///
/// `subjects` must point to `count` values, and `receive` must accept `context`.
#[unsafe(no_mangle)]
unsafe extern "C" fn warpglass_inquire(
    question: Bytes<'_>,
    subjects: *const Bytes<'_>,
    count: usize,
    receive: Receive,
    context: *mut c_void,
) {
    // SAFETY: the caller vouches for the count.
    let subjects = unsafe { std::slice::from_raw_parts(subjects, count) };
    let subjects: Vec<&[u8]> = subjects.iter().map(|subject| subject.get()).collect();
    let question = question.get();
    let (answer, attached) = match std::panic::catch_unwind(|| answer(question, &subjects)) {
        Ok(Ok((answer, attached))) => (Ok(answer), attached),
        Ok(Err(failure)) => (Err(failure), Vec::new()),
        Err(_) => (Err(internal("it panicked")), Vec::new()),
    };
    for bytes in [json!(answer).to_string().into_bytes(), attached] {
        // SAFETY: the caller vouches for the pair.
        unsafe { receive(context, Bytes::new(&bytes)) };
    }
}

fn answer(question: &[u8], subjects: &[&[u8]]) -> Result<(Value, Vec<u8>), Failure> {
    let first = subjects.first().copied().unwrap_or_default();
    let answer = match serde_json::from_slice(question).map_err(internal)? {
        Question::Survey { focus, prelinked } => json!(survey::modules(subjects, prelinked, &focus)?),
        Question::Ptx(focus) => json!(listing::of(&Image::from_bytes(first).map_err(failure)?, &focus)?),
        Question::Image(index) => return Ok((Value::Null, image_bytes(first, index).map_err(failure)?)),
        Question::Disassembly { focus, image } => {
            json!(amd::routines(&image_bytes(first, image).map_err(failure)?, &focus).map_err(failure)?)
        }
        Question::Lowering(request) => {
            return lowering::lower(subjects, &request)
                .map(|(lowered, ir)| (json!(lowered), ir.into_bytes()));
        }
        Question::Footprints => json!(lowering::footprints(first)?),
        Question::Attachment => json!(attach::foresee(Path::new(OsStr::from_bytes(first)))),
        Question::Unimplemented => {
            let names = subjects.iter().filter_map(|name| str::from_utf8(name).ok());
            json!(names.filter(|name| api::is_unimplemented(name)).collect::<Vec<_>>())
        }
    };
    Ok((answer, Vec::new()))
}

fn image_bytes(container: &[u8], index: usize) -> Result<Vec<u8>, Error> {
    let image = Image::from_bytes(container)?;
    if let Some(code) = image.amd() {
        return Ok(code.bundle.entries().nth(index).ok_or(Error::NotFound)?.code.to_vec());
    }
    let entry = image.containers().iter().flat_map(Container::entries).nth(index).ok_or(Error::NotFound)?;
    Ok(entry.bytes()?.into_owned())
}

/// The device that the user named, or else the one that `run` would choose for these images.
fn device<'a>(
    focus: &Focus,
    images: impl Iterator<Item = &'a Image> + Clone,
) -> Result<&'static Model, Failure> {
    let Some(name) = &focus.gpu else {
        let platform = images.clone().next().map_or(Platform::Cuda, Image::platform);
        return Ok(Model::best(platform, |model| {
            images.clone().filter(|image| image.runs_on(model)).count()
        }));
    };
    Model::named(name).ok_or_else(|| {
        Failure::new(
            format!("there is no device named `{name}`"),
            format!("give --gpu one of {}", Model::names(Platform::of_gpu(name))),
        )
    })
}

fn is_chosen(focus: &Focus, symbol: &str) -> bool {
    focus.admits(|name| symbols::name_distance(symbol, name).is_some())
}

fn failure(error: impl Into<Error>) -> Failure {
    match error.into() {
        Error::Unloadable(unloadable) => Failure::new(&unloadable.cause, &unloadable.remedy),
        Error::OutOfMemory => Failure::new("its variables do not fit in memory", "make them smaller"),
        other => internal(format!("{other:?}")),
    }
}

fn internal(why: impl std::fmt::Display) -> Failure {
    Failure::new(format!("Warpglass failed to read the code: {why}"), "report this as a bug, with the file")
}
