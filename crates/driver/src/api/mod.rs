//! The API table: every entry point of every library that Warpglass stands in for.
//!
//! An entry point is declared once, in [`entry_points!`], with its names and typed arguments. The
//! declaration yields an exported symbol `warpglass_LIBRARY_NAME` for each name, and a row of the
//! table from which look-up by name, the decoding of traced calls and the coverage page are made.

mod call;
#[cfg(test)]
mod coverage;
mod declare;
#[cfg(test)]
mod headers;
mod pointer;
mod shape;
mod shown;

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::LazyLock;

use report::Platform;
use report::codes::{self, Code};

pub(crate) use call::{Call, Plain, Reply};
pub(crate) use declare::{define, entry_points, export, exports, signature_of, unsupported};
pub(crate) use pointer::{In, Out, Text};
pub use shape::{Constants, Effect, Field, Meaning, Memory, Returns, Signature, Type};
pub(crate) use shown::{Shown, shown, type_of};

/// A library whose public entry points Warpglass provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Library {
    /// The driver API, `libcuda.so.1`.
    Cuda,
    /// `libcudart.so.12`, or its static form.
    Cudart12,
    /// `libcudart.so.13`, or its static form.
    Cudart13,
    /// The management library, `libnvidia-ml.so.1`.
    Nvml,
    /// `libamdhip64.so`, in each of its releases.
    Hip,
}

impl Library {
    pub fn soname(self) -> &'static str {
        match self {
            Self::Cuda => "libcuda.so.1",
            Self::Cudart12 => "libcudart.so.12",
            Self::Cudart13 => "libcudart.so.13",
            Self::Hip => "libamdhip64.so",
            Self::Nvml => "libnvidia-ml.so.1",
        }
    }

    pub fn with_soname(soname: &str) -> Option<Self> {
        [Self::Cuda, Self::Cudart12, Self::Cudart13, Self::Nvml, Self::Hip]
            .into_iter()
            .find(|library| soname.starts_with(library.soname()))
    }

    pub fn platform(self) -> Platform {
        if self == Self::Hip { Platform::Hip } else { Platform::Cuda }
    }

    /// One of its status codes.
    pub fn code(self, number: u32) -> Option<Code> {
        if self == Self::Cuda { codes::driver(number) } else { self.platform().code(number) }
    }
}

/// An entry point's name as the program's source spells it, without what the headers and the compiler add.
pub fn source_name(name: &str) -> &str {
    let name = name.trim_start_matches('_');
    let name = name.split_once('_').map_or(name, |(base, _)| base);
    name.trim_end_matches("R0000").trim_end_matches("R0600")
}

/// Whether an entry point takes the null stream to be the calling thread's own, rather than the legacy one.
pub fn is_per_thread(name: &str) -> bool {
    name.ends_with("_ptsz") || name.ends_with("_ptds") || name.ends_with("_spt")
}

/// One exported name.
pub(crate) struct Export {
    pub library: Library,
    pub name: &'static str,
    pub address: *const c_void,
}

// SAFETY: the address is that of a function, which any thread may hold.
unsafe impl Sync for Export {}

/// The entry points of one topic, declared together.
#[cfg_attr(not(test), expect(dead_code, reason = "the coverage page is made by a test"))]
pub(crate) struct Section {
    pub topic: &'static str,
    pub implemented: bool,
    pub functions: &'static [Function],
}

/// One declaration, with all of its names.
pub(crate) struct Function {
    /// Only some of the calls that are not implemented have one.
    pub signature: Option<&'static Signature>,
    /// In runs of one name's variants.
    pub exports: &'static [&'static [Export]],
}

impl Function {
    fn exports(&self) -> impl Iterator<Item = &'static Export> + use<> {
        self.exports.iter().copied().flatten()
    }
}

fn sections() -> impl Iterator<Item = &'static Section> {
    use crate::cuda::{SECTIONS, graph, unsupported};
    let present =
        SECTIONS.iter().chain(graph::SECTIONS).chain(crate::nvml::SECTIONS).chain(crate::hip::SECTIONS);
    present.copied().chain(unsupported::SECTIONS).chain(crate::hip::unsupported::SECTIONS)
}

type Row = (&'static Function, &'static Export);

fn row(library: Library, name: &str) -> Option<Row> {
    static BY_NAME: LazyLock<HashMap<(Library, &str), Row>> = LazyLock::new(|| {
        let functions = sections().flat_map(|section| section.functions);
        let rows = functions.flat_map(|function| function.exports().map(move |export| (function, export)));
        rows.map(|row @ (_, export)| ((export.library, export.name), row)).collect()
    });
    BY_NAME.get(&(library, name)).copied()
}

/// The entry point called `name` in `library`, implemented or not.
pub fn lookup(library: Library, name: &str) -> Option<*const c_void> {
    row(library, name).map(|(_, export)| export.address)
}

pub(crate) fn signature(library: Library, name: &str) -> Option<&'static Signature> {
    row(library, name)?.0.signature
}

/// Whether any library exports `name` only to say that it is not implemented.
pub fn is_unimplemented(name: &str) -> bool {
    let absent = sections().filter(|section| !section.implemented).flat_map(|section| section.functions);
    absent.flat_map(Function::exports).any(|export| export.name == name)
}
