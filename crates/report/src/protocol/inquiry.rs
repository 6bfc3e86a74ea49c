//! What the command can ask the library about GPU code and the programs that hold it. Nothing is run.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The library's export of type [`Inquire`].
pub const INQUIRE: &CStr = c"warpglass_inquire";

/// Takes a [`Question`] as JSON and the `count` things that it is about. It hands `receive` a JSON
/// `Result` of the answer or a [`Failure`](crate::Failure), and then any bytes that go with the answer.
pub type Inquire = unsafe extern "C" fn(
    question: Bytes<'_>,
    subjects: *const Bytes<'_>,
    count: usize,
    receive: Receive,
    context: *mut c_void,
);

pub type Receive = unsafe extern "C" fn(context: *mut c_void, bytes: Bytes<'_>);

/// A slice that can cross the C ABI.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    start: *const u8,
    length: usize,
    borrowed: PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { start: bytes.as_ptr(), length: bytes.len(), borrowed: PhantomData }
    }

    pub fn get(self) -> &'a [u8] {
        // SAFETY: the only constructor takes these from a slice that lives for `'a`.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// About containers that are linked together, of which the last `prelinked` hold the machine code that
    /// NVIDIA's linker made of the others. The answer is a [`Module`](crate::inventory::Module) for each.
    Survey { focus: Focus, prelinked: usize },
    /// About one container. The answer is a [`Listing`] for each PTX module that would run.
    Ptx(Focus),
    /// About one container. The answer is nothing, with the bytes of the image that has this index.
    Image(usize),
    /// About one container of HIP code. The answer is a [`Routine`] for each function of the image that has this index.
    Disassembly { focus: Focus, image: usize },
    /// About PTX texts that are linked together. The answer is a [`Lowered`](super::Lowered), with LLVM IR.
    Lowering(super::Lowering),
    /// About one code object. The answer is a [`Footprint`](super::Footprint) for each kernel.
    Footprints,
    /// About the path of an executable or library. The answer is an [`Attachment`].
    Attachment,
    /// About the names of CUDA and HIP functions. The answer is those that are known and not implemented.
    Unimplemented,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Focus {
    /// The device. By default, one that can run the code.
    pub gpu: Option<String>,
    /// Kernels by any form of their names. By default, all of them.
    pub kernels: Vec<String>,
}

impl Focus {
    /// Whether a kernel is chosen, given a test of whether a name is one of its own.
    pub fn admits(&self, answers_to: impl Fn(&str) -> bool) -> bool {
        self.kernels.is_empty() || self.kernels.iter().any(|name| answers_to(name))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub text: String,
    /// The paths that `.file` directives give, by index.
    pub files: BTreeMap<u32, String>,
    /// The lines, counted from 1, of the chosen kernels and what they call. `None` if none were chosen.
    pub chosen: Option<Vec<RangeInclusive<u32>>>,
}

/// A function of a code object.
#[derive(Debug, Serialize, Deserialize)]
pub struct Routine {
    pub symbol: String,
    /// The address, text and source of each.
    pub instructions: Vec<(u64, String, Option<crate::inventory::SourceLine>)>,
}

/// What decides whether Warpglass can get into one executable or library.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Attachment {
    /// The name of the closed NVIDIA library that it is.
    pub vendor: Option<String>,
    pub runtime: Option<BuiltInRuntime>,
}

/// A copy of the CUDA runtime inside a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltInRuntime {
    /// Of this major release, and ready to be taken over.
    Major(u32),
    Stripped,
    /// CUDA 11 or older.
    TooOld,
}
