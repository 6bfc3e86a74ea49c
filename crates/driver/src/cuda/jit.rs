//! The images and options that are passed to the calls that load and link code.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;

use ptx::container::Container;

use super::require;
use crate::api::{In, Out, Text};
use crate::gpu::{AmdCode, Error, Image, Model, Reason, Result};

const THREADS_PER_BLOCK: u32 = 1;
const WALL_TIME: u32 = 2;
const INFO_LOG: u32 = 3;
const INFO_LOG_SIZE: u32 = 4;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;
const GLOBAL_SYMBOL_COUNT: u32 = 19;
const LINK_TIME_OPTIMISATION: u32 = 20;
const OVERRIDE_DIRECTIVES: u32 = 33;
const LAST: u32 = 35;

/// Copies an image whose size is known only from its content.
pub fn image_at(image: In<u8>) -> Result<Image> {
    require(!image.is_null())?;
    if AmdCode::is_at(image) {
        return AmdCode::at(image).map(Image::from);
    }
    // The comparison stops at the first difference, so it never reads past a short image.
    let mut prefix = Image::LINKED_PREFIX.iter().enumerate();
    if prefix.all(|(index, &expected)| image.at(index).is_ok_and(|byte| byte == expected)) {
        return Image::from_bytes(image.text().bytes()?);
    }
    // SAFETY: the API obliges the caller to pass a whole image, and it is copied before the call returns.
    Ok(unsafe { Container::from_pointer(image.as_ptr().cast()) }?.into_owned().into())
}

pub fn image_in_file(path: Text) -> Result<Image> {
    Image::from_bytes(&read_file(path)?)
}

pub fn read_file(path: Text) -> Result<Vec<u8>> {
    let read = report::input::read(OsStr::from_bytes(path.bytes()?).as_ref(), report::input::LARGEST_FILE);
    read.map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => Error::unloadable(Reason::Image, error, "split the module"),
        ErrorKind::OutOfMemory => Error::OutOfMemory,
        _ => Error::FileNotFound,
    })
}

/// The options that ask for something back. The rest tune machine code, of which there is none.
#[derive(Default)]
pub struct Options {
    values: Vec<(u32, Out<u64>)>,
    /// The sizes of the two logs as they were given, since the options are overwritten with what is used.
    capacities: [usize; 2],
}

// SAFETY: the API obliges the caller to keep the options valid for as long as the link that they belong to.
unsafe impl Send for Options {}

impl Options {
    pub fn read(count: u32, names: In<u32>, values: Out<u64>) -> Result<Self> {
        let mut options = Self::default();
        for (index, name) in names.to_vec(count as usize)?.into_iter().enumerate() {
            let place = values.check()?.element(index);
            // An integer is stored in the low half of the pointer-sized value.
            let number = place.input().get()? as u32;
            match name {
                INFO_LOG_SIZE => options.capacities[0] = number as usize,
                ERROR_LOG_SIZE => options.capacities[1] = number as usize,
                GLOBAL_SYMBOL_COUNT if number != 0 => {
                    return Err(Error::unsupported("binding symbols to host addresses"));
                }
                LINK_TIME_OPTIMISATION if number != 0 => {
                    return Err(Error::unsupported("link-time optimisation"));
                }
                OVERRIDE_DIRECTIVES if number != 0 => {
                    return Err(Error::unsupported("overriding a kernel's directives"));
                }
                _ => require(name <= LAST)?,
            }
            options.values.push((name, place));
        }
        Ok(options)
    }

    /// Writes the logs and the other outputs, and passes the result on.
    pub fn conclude<T>(&self, result: Result<T>) -> Result<T> {
        let problem = match &result {
            Err(Error::Unloadable(problem)) => problem.cause.as_str(),
            _ => "",
        };
        self.write_log(INFO_LOG, INFO_LOG_SIZE, self.capacities[0], "");
        self.write_log(ERROR_LOG, ERROR_LOG_SIZE, self.capacities[1], problem);
        if let Some(time) = self.place(WALL_TIME) {
            time.cast::<f32>().offer(0.0);
        }
        if let Some(threads) = self.place(THREADS_PER_BLOCK) {
            threads.offer(Model::THREADS_PER_BLOCK.into());
        }
        result
    }

    fn place(&self, name: u32) -> Option<Out<u64>> {
        self.values.iter().find(|&&(other, _)| other == name).map(|&(_, place)| place)
    }

    fn write_log(&self, buffer: u32, size: u32, capacity: usize, text: &str) {
        if let Some((buffer, size)) = self.place(buffer).zip(self.place(size)) {
            let written = buffer.input().cast::<Out<u8>>().get().and_then(|log| log.set_text(text, capacity));
            size.offer(written.unwrap_or(0) as u64);
        }
    }
}
