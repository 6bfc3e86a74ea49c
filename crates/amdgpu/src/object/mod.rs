//! Code objects: the ELF files that hold kernels, their metadata and their variables.

mod descriptor;
mod metadata;

use std::ops::Range;

pub use descriptor::Descriptor;
pub use metadata::{Argument, KernelMetadata, Metadata};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget,
    SymbolKind, elf,
};

use crate::bundle::{self, Peek, cut_short, number_at};
use crate::isa::Dialect;
use crate::{Error, Target};

pub(crate) const ELF_MAGIC: &[u8] = b"\x7fELF";
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const METADATA_NOTE: u32 = 32;
/// More than any device holds.
const LARGEST_IMAGE: u64 = 1 << 40;
const LARGEST_ARGUMENTS: u32 = 1 << 20;
/// How many times its own size a file's names and functions may add up to.
const MOST_SHARING: u64 = 64;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// A linked code object for a supported target. Addresses here are its own, which start from zero.
pub struct CodeObject {
    bytes: Vec<u8>,
    target: Target,
    version: u32,
    metadata: Metadata,
    /// One for each of the metadata's kernels, with the address of its first instruction.
    descriptors: Vec<(Descriptor, u64)>,
    /// In address order, as are `functions` and `variables`.
    pub(crate) sections: Vec<Section>,
    functions: Vec<Symbol>,
    variables: Vec<Symbol>,
    pub(crate) relocations: Vec<Relocation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub addresses: Range<u64>,
}

/// A section that is loaded.
pub(crate) struct Section {
    pub addresses: Range<u64>,
    /// Where its contents are in the file, unless they are all zero.
    pub contents: Option<Range<usize>>,
    pub is_code: bool,
    pub is_writable: bool,
}

/// A place that is to hold `size` bytes of a loaded address, after that has been shifted right.
pub(crate) struct Relocation {
    pub place: u64,
    pub target: u64,
    pub shift: u32,
    pub size: usize,
}

pub fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(ELF_MAGIC) && bytes.get(18..20) == Some(&elf::EM_AMDGPU.to_le_bytes())
}

/// The length of an ELF file, whose section headers come last.
pub(crate) fn extent(peek: Peek<'_, '_>) -> Result<usize, Error> {
    let headers = number_at(peek, 58, 2)? * number_at(peek, 60, 2)?;
    number_at(peek, 40, 8)?.checked_add(headers).ok_or_else(cut_short)
}

/// The metadata of a code object for any processor.
pub fn metadata(bytes: &[u8]) -> Result<Metadata, Error> {
    let file = Elf::parse(bytes).map_err(Error::damaged)?;
    for section in file.elf_section_table().iter() {
        let Some(mut notes) = section.notes(LittleEndian, bytes).map_err(Error::damaged)? else { continue };
        while let Some(note) = notes.next().map_err(Error::damaged)? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA_NOTE {
                return rmp_serde::from_slice(note.desc()).map_err(Error::damaged);
            }
        }
    }
    Err(Error::damaged("the code object has no metadata"))
}

pub(crate) fn processor_of(bytes: &[u8]) -> String {
    let target = metadata(bytes).unwrap_or_default().target;
    bundle::processor(&target).unwrap_or("an unnamed AMD GPU").into()
}

impl CodeObject {
    pub fn parse(bytes: &[u8]) -> Result<CodeObject, Error> {
        if bytes.starts_with(BITCODE_MAGIC) {
            return Err(Error::NotLinked);
        } else if !is_code_object(bytes) {
            return Err(Error::Unrecognised);
        }
        let file = Elf::parse(bytes).map_err(Error::damaged)?;
        let version = u32::from(file.elf_header().e_ident().abi_version) + 2;
        if !(4..=6).contains(&version) {
            return Err(Error::Version(version));
        } else if file.elf_header().e_type(LittleEndian) != elf::ET_DYN {
            return Err(Error::NotLinked);
        }
        check_sharing(&file)?;
        let metadata = metadata(bytes)?;
        let processor = bundle::processor(&metadata.target).unwrap_or_default();
        let target =
            Target::running(processor).ok_or_else(|| Error::UnsupportedTarget(vec![processor.into()]))?;
        let mut object = CodeObject {
            bytes: bytes.to_vec(),
            target,
            version,
            metadata,
            descriptors: Vec::new(),
            sections: sections(&file)?,
            functions: symbols(&file, SymbolKind::Text)?,
            variables: symbols(&file, SymbolKind::Data)?,
            relocations: relocations(&file)?,
        };
        object.read_descriptors()?;
        Ok(object)
    }

    fn read_descriptors(&mut self) -> Result<(), Error> {
        let places: rustc_hash::FxHashMap<_, _> =
            self.variables.iter().map(|symbol| (&symbol.name, symbol.addresses.start)).collect();
        let read = |kernel: &KernelMetadata| {
            let address = *places.get(&kernel.descriptor)?;
            let bytes = self.contents(address..address.checked_add(size_of::<Descriptor>() as u64)?)?;
            let descriptor: Descriptor = bytemuck::pod_read_unaligned(bytes);
            let entry = address.wrapping_add_signed(descriptor.entry_offset);
            let fits =
                |argument: &Argument| argument.offset.saturating_add(argument.size) <= LARGEST_ARGUMENTS;
            let is_sound = kernel.argument_bytes <= LARGEST_ARGUMENTS && kernel.arguments.iter().all(fits);
            self.function_at(entry).filter(|_| is_sound).map(|_| (descriptor, entry))
        };
        let lacks = |kernel: &KernelMetadata| Error::damaged(format!("`{}` is not described", kernel.name));
        let descriptors =
            self.metadata.kernels.iter().map(|kernel| read(kernel).ok_or_else(|| lacks(kernel)));
        self.descriptors = descriptors.collect::<Result<_, _>>()?;
        self.variables.retain(|symbol| !symbol.name.ends_with(".kd"));
        Ok(())
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// All of its code is taken to be for the wave size of its kernels, since a compiler is given one.
    pub(crate) fn dialect(&self) -> Dialect {
        let asked = self.descriptors.first().filter(|_| self.target.is_rdna());
        let wave_size = asked.map_or(self.target.wave_size(), |(descriptor, _)| descriptor.wave_size());
        Dialect { target: self.target, wave_size }
    }

    /// From 4 to 6.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn kernels(&self) -> &[KernelMetadata] {
        &self.metadata.kernels
    }

    /// The index among [`CodeObject::kernels`] of the one with this mangled name.
    pub fn kernel_named(&self, name: &str) -> Option<usize> {
        self.kernels().iter().position(|kernel| kernel.name == name)
    }

    pub fn descriptor(&self, kernel: usize) -> &Descriptor {
        &self.descriptors[kernel].0
    }

    /// The address of a kernel's first instruction.
    pub fn entry(&self, kernel: usize) -> u64 {
        self.descriptors[kernel].1
    }

    /// Kernels and other functions, in address order.
    pub fn functions(&self) -> &[Symbol] {
        &self.functions
    }

    /// The index of the function that holds an address.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        let after = self.functions.partition_point(|function| function.addresses.start <= address);
        after.checked_sub(1).filter(|&index| self.functions[index].addresses.contains(&address))
    }

    /// Global and constant variables, in address order.
    pub fn variables(&self) -> &[Symbol] {
        &self.variables
    }

    /// The contents of a section, such as `.debug_line`.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        Elf::parse(&self.bytes).ok()?.section_by_name(name)?.data().ok()
    }

    /// What the file has for a range of addresses in one section.
    pub(crate) fn contents(&self, addresses: Range<u64>) -> Option<&[u8]> {
        let section = self.sections.iter().find(|section| section.addresses.contains(&addresses.start))?;
        let offset = |address: u64| usize::try_from(address.checked_sub(section.addresses.start)?).ok();
        self.bytes[section.contents.clone()?].get(offset(addresses.start)?..offset(addresses.end)?)
    }
}

/// Refuses a file whose symbols name the same bytes over and over, since each mention is copied or decoded.
fn check_sharing(file: &Elf<'_>) -> Result<(), Error> {
    let mut mentions = file.symbols().chain(file.dynamic_symbols()).map(|symbol| {
        let code = if symbol.kind() == SymbolKind::Text { symbol.size() } else { 0 };
        code.saturating_add(symbol.name_bytes().map_or(0, <[u8]>::len) as u64)
    });
    let spare = mentions.try_fold(MOST_SHARING * file.data().len() as u64, u64::checked_sub);
    spare.map(drop).ok_or_else(|| Error::damaged("its symbols name far more than it holds"))
}

fn sections(file: &Elf<'_>) -> Result<Vec<Section>, Error> {
    let mut sections = Vec::new();
    for section in file.sections() {
        let header = section.elf_section_header();
        let has = |flag: u32| header.sh_flags(LittleEndian) & u64::from(flag) != 0;
        let kinds = [elf::SHT_PROGBITS, elf::SHT_NOBITS, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY];
        let is_padding = section.name() == Ok(".relro_padding");
        if !has(elf::SHF_ALLOC) || !kinds.contains(&header.sh_type(LittleEndian)) || is_padding {
            continue;
        }
        section.data().map_err(Error::damaged)?;
        let end = section.address().checked_add(section.size()).filter(|&end| end <= LARGEST_IMAGE);
        sections.push(Section {
            addresses: section.address()..end.ok_or_else(|| Error::damaged("a section is too large"))?,
            contents: section.file_range().map(|(start, size)| start as usize..(start + size) as usize),
            is_code: has(elf::SHF_EXECINSTR),
            is_writable: has(elf::SHF_WRITE),
        });
    }
    sections.retain(|section| !section.addresses.is_empty());
    sections.sort_by_key(|section| section.addresses.start);
    if sections.windows(2).any(|pair| pair[0].addresses.end > pair[1].addresses.start) {
        return Err(Error::damaged("sections overlap"));
    }
    Ok(sections)
}

/// Aliases are kept.
fn symbols(file: &Elf<'_>, kind: SymbolKind) -> Result<Vec<Symbol>, Error> {
    let defined = file.symbols().chain(file.dynamic_symbols());
    let defined = defined.filter(|symbol| symbol.kind() == kind && symbol.section_index().is_some());
    let describe = |symbol: object::read::elf::ElfSymbol64<'_, '_, LittleEndian>| {
        let addresses = symbol.address()..symbol.address().checked_add(symbol.size())?;
        Some(Symbol { name: symbol.name().ok()?.into(), addresses }).filter(|_| symbol.size() > 0)
    };
    let mut symbols: Vec<Symbol> = defined.filter_map(describe).collect();
    symbols.sort_by(|a, b| (a.addresses.start, &a.name).cmp(&(b.addresses.start, &b.name)));
    symbols.dedup();
    if symbols.iter().any(|symbol| symbol.addresses.end > LARGEST_IMAGE) {
        return Err(Error::damaged("a symbol lies beyond any image"));
    }
    Ok(symbols)
}

fn relocations(file: &Elf<'_>) -> Result<Vec<Relocation>, Error> {
    let mut relocations = Vec::new();
    for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
        let (shift, size) = match r_type {
            0 => continue,
            // The low half of an address, its high half, and all of a symbol's or of one relative to the image.
            1 | 6 => (0, 4),
            2 => (32, 4),
            3 | 13 => (0, 8),
            other => return Err(Error::Relocation(other)),
        };
        let mut target = relocation.addend() as u64;
        if let RelocationTarget::Symbol(index) = relocation.target() {
            let table = file.dynamic_symbol_table().ok_or_else(cut_short)?;
            let symbol = table.symbol_by_index(index).map_err(Error::damaged)?;
            if symbol.is_undefined() && symbol.is_weak() {
                continue;
            } else if symbol.is_undefined() {
                return Err(Error::Undefined(symbol.name().unwrap_or_default().into()));
            }
            target = target.wrapping_add(symbol.address());
        }
        relocations.push(Relocation { place, target, shift, size });
    }
    Ok(relocations)
}
