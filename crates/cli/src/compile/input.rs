//! Takes the PTX out of the file that is to be compiled.

use std::path::{Path, PathBuf};

use capture::Capture;
use report::Failure;
use report::protocol::Focus;

use super::stages::Files;
use crate::engine::Engine;
use crate::target::{self, ELF_MAGIC, FAT_BINARY_MAGIC, Target};
use crate::{captures, gpu_code};

pub struct Input {
    /// Modules that are linked together.
    pub texts: Vec<Vec<u8>>,
    pub capture: Option<Capture>,
    /// The file, if it is the text itself.
    text_file: Option<PathBuf>,
}

impl Input {
    pub fn read(path: &Path, engine: &Engine) -> Result<Self, Failure> {
        let refuse = |why: &str, remedy: &str| Failure::new(format!("{} {why}", path.display()), remedy);
        let unreadable = |error| {
            Failure::new(
                format!("cannot read {}: {error}", path.display()),
                "give the path of a PTX file or a capture",
            )
        };
        let bytes = gpu_code::map(path).map_err(unreadable)?;
        let is_container = bytes.starts_with(ELF_MAGIC) || bytes.starts_with(&FAT_BINARY_MAGIC);
        let mut input = Self { texts: Vec::new(), capture: None, text_file: None };
        match Target::of(path) {
            Target::Capture if !target::is_ptx(&bytes) => {
                let capture = captures::open(path)?;
                input.texts =
                    capture.modules().map_err(|error| Failure::new(error.to_string(), error.remedy()))?;
                input.capture = Some(capture);
            }
            Target::Module if is_container && !gpu_code::is_hip(&bytes) => {
                let listings = engine.ptx(&bytes, &Focus::default())?;
                input.texts = listings.into_iter().map(|listing| listing.text.into_bytes()).collect();
            }
            Target::Module | Target::Capture => {
                input.texts =
                    vec![report::input::read(path, report::input::LARGEST_FILE).map_err(unreadable)?];
                input.text_file = Some(path.into());
            }
            Target::Source => {
                return Err(refuse(
                    "is source code",
                    "make PTX of it, as with `clang++ --cuda-device-only -S`",
                ));
            }
            Target::Program | Target::Core => {
                return Err(refuse("is not a module", "take its PTX out with `warpglass inspect --extract`"));
            }
            Target::Unknown => {
                return Err(refuse(
                    "is not PTX",
                    "give a PTX file, which starts with `.version`, or a capture",
                ));
            }
        }
        if input.texts.iter().any(|text| gpu_code::is_hip(text)) {
            return Err(refuse(
                "holds AMD's machine code, and no PTX",
                "run it as it is, with `warpglass run`",
            ));
        }
        Ok(input)
    }

    /// The file of each text. PTX that came out of another file is saved, so that its lines can be named.
    pub fn paths(&self, files: &Files) -> Result<Vec<PathBuf>, Failure> {
        if let Some(file) = &self.text_file {
            return Ok(vec![file.clone()]);
        }
        let save = |(text, number): (&Vec<u8>, usize)| files.write(&format!("module{number}.ptx"), text);
        self.texts.iter().zip(1..).map(save).collect()
    }
}
