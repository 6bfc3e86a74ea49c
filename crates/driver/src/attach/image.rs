//! Finds a copy of the CUDA runtime in an executable or library on disk.

use std::fs::File;
use std::io;
use std::path::Path;

use memchr::memmem;
use memmap2::Mmap;
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::api::Library;

pub(super) type Elf<'data> = ElfFile64<'data, NativeEndian>;

pub(super) struct Image(Mmap);

pub(super) enum Runtime {
    Supported {
        library: Library,
        /// Everything named like an entry point, the program's own functions included.
        functions: Vec<Function>,
    },
    /// CUDA 11 or older, whose structures differ from both of ours.
    TooOld,
}

pub(super) struct Function {
    pub name: String,
    pub offset: usize,
    /// Its size, with the padding up to the next symbol.
    pub room: usize,
}

impl Image {
    pub fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: the loader has this file mapped too, so it is already assumed not to change.
        unsafe { Mmap::map(&File::open(path)?) }.map(Self)
    }

    /// Whether the file is still laid out as an object in memory is. It may have been rebuilt since.
    pub fn has_program_headers(&self, headers: &[u8]) -> bool {
        Elf::parse(&*self.0).is_ok_and(|elf| object::bytes_of_slice(elf.elf_program_headers()) == headers)
    }

    fn section_holds(&self, section: &str, text: &str) -> bool {
        let data = Elf::parse(&*self.0).ok().and_then(|elf| elf.section_by_name(section)?.data().ok());
        data.is_some_and(|data| memmem::find(data, text.as_bytes()).is_some())
    }

    /// The file, if it exports or imports a name that holds one of these.
    pub fn if_naming(&self, parts: &[&str]) -> Option<Elf<'_>> {
        parts.iter().find(|part| self.section_holds(".dynstr", part))?;
        Elf::parse(&*self.0).ok()
    }

    /// Whether the runtime's code is here, with or without symbols. It names both an error that only
    /// it gives and the driver call that it starts with.
    pub fn has_runtime_code(&self) -> bool {
        ["cudaErrorCudartUnloading", "cuGetExportTable"]
            .iter()
            .all(|text| self.section_holds(".rodata", text))
    }

    /// The runtime in this file, if there is one and its symbols remain.
    pub fn runtime(&self) -> Option<Runtime> {
        // Every object in every process comes through here. The runtime opens the driver itself, and
        // this test dismisses most objects without reading their symbols. This library's are very many.
        if !self.section_holds(".dynstr", "dlopen") || self.section_holds(".dynstr", "warpglass_cuda_cuInit")
        {
            return None;
        }
        let functions = entry_points(&Elf::parse(&*self.0).ok()?);
        let defines = |name| functions.iter().any(|function| function.name == name);
        if !defines("__cudaRegisterFatBinary") || !self.has_runtime_code() {
            return None;
        }
        // CUDA 12 introduced the first of these names, and CUDA 13 removed both.
        let library = match (defines("cudaGetDeviceProperties_v2"), defines("cudaThreadSynchronize")) {
            (true, _) => Library::Cudart12,
            (false, true) => return Some(Runtime::TooOld),
            (false, false) => Library::Cudart13,
        };
        Some(Runtime::Supported { library, functions })
    }

    /// The name of the function that holds `offset`.
    pub fn function_at(&self, offset: u64) -> Option<&str> {
        let elf = Elf::parse(&*self.0).ok()?;
        let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
        symbols.find(|symbol| offset.wrapping_sub(symbol.address()) < symbol.size())?.name().ok()
    }
}

fn entry_points(elf: &Elf<'_>) -> Vec<Function> {
    let code = || {
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        symbols.filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text)
    };
    let mut functions: Vec<Function> = code()
        .filter_map(|symbol| {
            let name = symbol.name().ok().filter(|name| name.trim_start_matches('_').starts_with("cuda"))?;
            Some(Function {
                name: name.into(),
                offset: symbol.address() as usize,
                room: symbol.size() as usize,
            })
        })
        .collect();
    if functions.is_empty() {
        return functions;
    }
    functions.sort_by_key(|function| function.offset);
    functions.dedup_by(|a, b| a.name == b.name);

    // Local symbols may have been discarded, so the gap before the next one is not all padding.
    let mut starts: Vec<usize> = code().map(|symbol| symbol.address() as usize).collect();
    starts.sort_unstable();
    for function in &mut functions {
        let next = starts.get(starts.partition_point(|&start| start <= function.offset));
        if let Some(gap) = next.map(|next| next - function.offset).filter(|&gap| gap <= FUNCTION_ALIGNMENT) {
            function.room = gap;
        }
    }
    functions
}

const FUNCTION_ALIGNMENT: usize = 16;
