//! Finds the PTX in what compilers write: fat binaries, cubins, relocatable objects and plain text.

mod architecture;
mod cubin;
mod entry;
mod error;
mod fatbin;
mod line_table;
mod machine_code;
mod pointer;
mod source_lines;

use std::borrow::Cow;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

pub use architecture::{Architecture, Variant};
pub use entry::{Entry, Kind};
pub use error::ContainerError;
pub use machine_code::{MachineCode, MachineKernel, MachineVariable};

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// The starts of an LLVM bitcode file and of NVIDIA's wrapper around one.
const LTO_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xed\x43\x4e\x7f"];

/// GPU code as a program hands it over. Only headers have been read.
#[derive(Clone, Debug)]
pub struct Container<'a> {
    /// The source files that are to be linked, each with its code for one or more architectures.
    units: Vec<Vec<Entry<'a>>>,
    /// The machine code that NVIDIA's linker made of the units, under `-rdc`.
    prelinked: Vec<Entry<'a>>,
}

/// The code of a container that suits one device.
#[derive(Clone, Debug, Default)]
pub struct Code {
    /// The text of each module to be linked. There is none if the container holds no device code.
    pub modules: Vec<Vec<u8>>,
    /// Why a source file gave no module although others did. What it defines will be missing.
    pub left_out: Option<ContainerError>,
}

impl<'a> Container<'a> {
    /// Recognises a container by its content.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, ContainerError> {
        let units = if bytes.starts_with(&fatbin::MAGIC) {
            vec![fatbin::entries(bytes)?]
        } else if bytes.starts_with(ELF_MAGIC) {
            match cubin::architecture(bytes) {
                Some(architecture) => vec![vec![Entry::plain(Kind::Cubin, architecture, bytes)]],
                None => relocatable_units(bytes)?,
            }
        } else if LTO_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
            return Err(ContainerError::LtoOnly);
        } else if is_text(bytes) {
            let target = crate::syntax::target_of(bytes)?;
            vec![vec![Entry::plain(Kind::Ptx, Architecture::from_target(&target), bytes)]]
        } else {
            return Err(ContainerError::Unrecognised);
        };
        Ok(Self { units, prelinked: Vec::new() })
    }

    /// The members of a static library that hold relocatable device code.
    pub fn from_archive(bytes: &'a [u8]) -> Result<Vec<Self>, ContainerError> {
        let corrupt = |error| ContainerError::corrupt("static library", error);
        let mut members = Vec::new();
        for member in ArchiveFile::parse(bytes).map_err(corrupt)?.members() {
            match Self::from_bytes(member.and_then(|member| member.data(bytes)).map_err(corrupt)?) {
                Ok(container) => members.push(container),
                Err(error) if error.is_damage() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(members)
    }

    /// Copies the bytes, for callers that may free theirs.
    pub fn into_owned(self) -> Container<'static> {
        let own = |entries: Vec<Entry<'_>>| entries.into_iter().map(Entry::into_owned).collect();
        Container { units: self.units.into_iter().map(own).collect(), prelinked: own(self.prelinked) }
    }

    /// Every piece of code, in the order in which they are stored.
    pub fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.units.iter().flatten().chain(&self.prelinked)
    }

    /// Whether a device of this compute capability (80 for sm_80) suits every source file. Nothing is
    /// decompressed, so a file without PTX is judged by its cubins, which may turn out to hold none.
    pub fn runs_on(&self, sm: u32) -> bool {
        self.units.iter().all(|unit| {
            let kinds = [Kind::Ptx, Kind::Cubin].into_iter();
            let present = kinds.map(|kind| architectures(unit, kind)).find(|list| !list.is_empty());
            present.is_none_or(|list| list.iter().any(|architecture| architecture.runs_on(sm)))
        })
    }

    /// For each source file, the newest PTX that a device of this compute capability runs.
    pub fn code(&self, sm: u32) -> Result<Code, ContainerError> {
        let (mut code, mut room) = (Code::default(), crate::syntax::MAX_SIZE);
        for unit in &self.units {
            match unit_code(unit, sm) {
                Ok(modules) => {
                    let size = modules.iter().map(Vec::len).sum();
                    room = room.checked_sub(size).ok_or(ContainerError::TooLarge("linked code"))?;
                    code.modules.extend(modules);
                }
                Err(error) if error.is_damage() => return Err(error),
                Err(error) => code.left_out = code.left_out.or(Some(error)),
            }
        }
        match code.left_out {
            Some(error) if code.modules.is_empty() => Err(error),
            _ => Ok(code),
        }
    }

    /// The symbols of the kernels in each source file's first cubin.
    pub fn machine_kernels(&self) -> Vec<String> {
        let cubins = self.units.iter().filter_map(|unit| unit.iter().find(|entry| entry.kind == Kind::Cubin));
        let code = cubins.filter_map(|entry| MachineCode::read(&entry.bytes().ok()?).ok());
        code.flat_map(|code| code.kernels).map(|kernel| kernel.symbol).collect()
    }

    /// How many registers NVIDIA's assembler gave each function, by mangled name, in the machine
    /// code nearest to this compute capability. Empty if there is no machine code.
    pub fn register_counts(&self, sm: u32) -> FxHashMap<String, u32> {
        let nearest = self.units.iter().chain([&self.prelinked]).filter_map(|unit| {
            let cubins = unit.iter().filter(|entry| entry.kind == Kind::Cubin);
            cubins.min_by_key(|entry| entry.architecture.sm.abs_diff(sm))?.bytes().ok()
        });
        nearest.flat_map(|bytes| cubin::register_counts(&bytes)).collect()
    }
}

fn is_text(bytes: &[u8]) -> bool {
    const SAMPLE: usize = 64;
    let mut start = bytes.iter().take(SAMPLE).take_while(|&&byte| byte != 0).peekable();
    start.peek().is_some() && start.all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

/// The fat binaries of a host object that was compiled with `-rdc=true`.
fn relocatable_units(bytes: &[u8]) -> Result<Vec<Vec<Entry<'_>>>, ContainerError> {
    let file = object::File::parse(bytes).map_err(|error| ContainerError::corrupt("ELF file", error))?;
    let section = file.section_by_name("__nv_relfatbin").ok_or(ContainerError::HostCode)?;
    fatbin::sequence(section.data().map_err(|error| ContainerError::corrupt("ELF file", error))?)
}

fn architectures<'e, 'a: 'e>(
    entries: impl IntoIterator<Item = &'e Entry<'a>>,
    kind: Kind,
) -> Vec<Architecture> {
    let mut list: Vec<_> =
        entries.into_iter().filter(|entry| entry.kind == kind).map(|entry| entry.architecture).collect();
    list.sort_unstable();
    list.dedup();
    list
}

/// PTX of its own is preferred to PTX inside a cubin, which has lost some of its debug information.
fn unit_code(unit: &[Entry<'_>], sm: u32) -> Result<Vec<Vec<u8>>, ContainerError> {
    let newest_first = |kind| {
        let mut entries: Vec<_> = unit.iter().filter(|entry| entry.kind == kind).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.architecture));
        entries
    };
    if let Some(entry) = newest_first(Kind::Ptx).into_iter().find(|entry| entry.architecture.runs_on(sm)) {
        return Ok(vec![Cow::into_owned(entry.bytes()?)]);
    }
    let mut available = architectures(unit, Kind::Ptx);
    let mut cubins = newest_first(Kind::Cubin);
    // The device linker leaves a cubin without code in every program; it asks for nothing.
    let mut has_code = !available.is_empty() || unit.iter().any(|entry| entry.kind == Kind::Lto);
    cubins.sort_by_key(|entry| !entry.architecture.runs_on(sm));
    for entry in cubins {
        let contents = cubin::contents(&entry.bytes()?)?;
        has_code |= contents.has_code;
        match (contents.ptx.is_empty(), entry.architecture.runs_on(sm)) {
            (false, true) => return Ok(contents.ptx),
            (false, false) => available.push(entry.architecture),
            (true, _) => {}
        }
    }
    available.sort_unstable();
    available.dedup();
    let machine_code = architectures(unit, Kind::Cubin);
    if !available.is_empty() {
        Err(ContainerError::OtherArchitecture { device: sm, available })
    } else if !has_code {
        Ok(Vec::new())
    } else if machine_code.is_empty() {
        Err(ContainerError::LtoOnly)
    } else {
        Err(ContainerError::MachineCodeOnly { available: machine_code })
    }
}
