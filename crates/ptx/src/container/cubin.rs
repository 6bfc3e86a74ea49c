//! What a cubin holds besides machine code: its architecture, register counts and embedded PTX.

use object::elf::{EM_CUDA, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex};
use rustc_hash::FxHashSet;

use super::source_lines::SourceLines;
use super::{Architecture, ContainerError};
use crate::syntax::MAX_SIZE;

pub type Cubin<'a> = ElfFile64<'a, LittleEndian>;

const PTX_SECTION_PREFIX: &str = ".nv_debug_ptx_txt";
/// Sections with these prefixes hold the program's functions and variables.
const CODE_SECTION_PREFIXES: [&str; 3] = [".text", ".nv.global", ".nv.constant3"];
/// From this ABI version on, the architecture is the second byte of the flags rather than the first.
const SHIFTED_FLAGS_ABI: u8 = 8;
/// How many times its own size a file's names and PTX may add up to.
const MAX_SHARING: usize = 16;

/// A `.nv.info` record of this format has a size and then data; the others hold a 16-bit value.
const FORMAT_SIZED: u8 = 4;
pub const ATTRIBUTE_REGISTER_COUNT: u8 = 0x2f;

pub struct Contents {
    pub has_code: bool,
    /// One module for each source file that was built with `-lineinfo` or `-G`.
    pub ptx: Vec<Vec<u8>>,
}

/// The architecture of a cubin; `None` for any other ELF file.
pub fn architecture(bytes: &[u8]) -> Option<Architecture> {
    let header = FileHeader64::<LittleEndian>::parse(bytes).ok()?;
    let shift = if header.e_ident.abi_version >= SHIFTED_FLAGS_ABI { 8 } else { 0 };
    let sm = (header.e_flags(LittleEndian) >> shift) & 0xff;
    (header.e_machine(LittleEndian) == EM_CUDA).then_some(Architecture::portable(sm))
}

/// Refuses a file whose tables name the same bytes over and over, since each mention would be copied.
pub fn open(bytes: &[u8]) -> Result<Cubin<'_>, ContainerError> {
    let cubin = Cubin::parse(bytes).map_err(|error| ContainerError::corrupt("cubin", error))?;
    let of_sections = cubin.sections().map(|section| match section.name().unwrap_or_default() {
        name if name.starts_with(PTX_SECTION_PREFIX) => name.len() + section.data().map_or(0, <[u8]>::len),
        name => name.len(),
    });
    let mut mentions =
        of_sections.chain(cubin.symbols().map(|symbol| symbol.name_bytes().map_or(0, <[u8]>::len)));
    match mentions.try_fold(MAX_SHARING * bytes.len(), usize::checked_sub) {
        Some(_) => Ok(cubin),
        None => Err(ContainerError::corrupt("cubin", "its tables name far more than it holds")),
    }
}

pub fn contents(bytes: &[u8]) -> Result<Contents, ContainerError> {
    let corrupt = |error| ContainerError::corrupt("cubin", error);
    let cubin = open(bytes)?;
    // Without its line tables the PTX still runs, and reports then show PTX lines.
    let source_lines = SourceLines::read(&cubin).unwrap_or_default();
    let (mut contents, mut room) = (Contents { has_code: false, ptx: Vec::new() }, MAX_SIZE);
    for section in cubin.sections() {
        let name = section.name().map_err(corrupt)?;
        contents.has_code |= CODE_SECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if name.starts_with(PTX_SECTION_PREFIX) {
            let lines: Vec<_> = section.data().map_err(corrupt)?.split(|&byte| byte == 0).collect();
            for (index, module) in distinct_modules(&lines).into_iter().enumerate() {
                // The line tables count from the start of the section.
                let name = if index == 0 { name } else { "" };
                let text = source_lines.annotate(name, module.iter().copied());
                room = room.checked_sub(text.len()).ok_or(ContainerError::TooLarge("cubin"))?;
                contents.ptx.push(text);
            }
        }
    }
    Ok(contents)
}

/// The linker joins sections of one name, as those of a module that it is given twice are.
fn distinct_modules<'a>(lines: &'a [&'a [u8]]) -> Vec<&'a [&'a [u8]]> {
    let starts = (0..lines.len()).filter(|&index| lines[index].trim_ascii_start().starts_with(b".version"));
    let (mut modules, mut seen, mut start) = (Vec::new(), FxHashSet::default(), 0);
    for end in starts.skip(1).chain([lines.len()]) {
        let module = &lines[std::mem::replace(&mut start, end)..end];
        if seen.insert(Vec::from_iter(module.iter().filter(|line| !line.is_empty()))) {
            modules.push(module);
        }
    }
    modules
}

/// Each function's name and register count. A damaged cubin has none.
pub fn register_counts(bytes: &[u8]) -> Vec<(String, u32)> {
    let Ok(cubin) = open(bytes) else { return Vec::new() };
    let info = cubin.section_by_name(".nv.info").and_then(|section| section.data().ok()).unwrap_or_default();
    let counts = records(info).filter(|&(attribute, _)| attribute == ATTRIBUTE_REGISTER_COUNT);
    let named = counts.filter_map(|(_, data)| {
        let [symbol, count] = bytemuck::try_pod_read_unaligned::<[u32; 2]>(data).ok()?;
        let name = cubin.symbol_by_index(SymbolIndex(symbol as usize)).ok()?.name().ok()?;
        Some((name.to_owned(), count))
    });
    named.collect()
}

/// The attribute and data of each record in a `.nv.info` section.
pub fn records(mut info: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[format, attribute, low, high], rest) = info.split_first_chunk()?;
        let size = if format == FORMAT_SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
        let (data, rest) = rest.split_at_checked(size)?;
        info = rest;
        Some((attribute, data))
    })
}

#[cfg(test)]
mod tests {
    use super::distinct_modules;

    #[test]
    fn a_section_is_split_before_each_later_version_and_repeats_are_dropped() {
        let lines =
            ["", ".version 8.0", "a", "", ".version 8.0", "a", ".version 8.0", "b"].map(str::as_bytes);
        assert_eq!(distinct_modules(&lines), [&lines[..4], &lines[6..]]);
    }
}
