//! Finds fat binaries, cubins and PTX among a program's data, and where each ends.

use memchr::memmem;
use object::LittleEndian;
use object::elf::{EM_CUDA, FileHeader64};
use object::read::elf::FileHeader;

use crate::target::{ELF_MAGIC, FAT_BINARY_MAGIC};

const FAT_BINARY_HEADER: usize = 16;
/// How far `.target` may come after `.version`.
const PTX_PREAMBLE: usize = 256;

/// Takes bytes that start with a magic number, and gives the whole of what starts there if it is one.
type Recogniser = fn(&[u8]) -> Option<&[u8]>;

pub fn embedded(data: &[u8]) -> Vec<&[u8]> {
    let kinds: [(&[u8], Recogniser); 3] =
        [(&FAT_BINARY_MAGIC, fat_binary), (ELF_MAGIC, cubin), (b".version ", ptx)];
    let mut starts: Vec<(usize, Recogniser)> = (kinds.into_iter())
        .flat_map(|(magic, recognise)| memmem::find_iter(data, magic).map(move |start| (start, recognise)))
        .collect();
    starts.sort_by_key(|&(start, _)| start);
    let (mut found, mut end) = (Vec::new(), 0);
    for (start, recognise) in starts {
        if start >= end
            && let Some(code) = recognise(&data[start..])
        {
            found.push(code);
            end = start + code.len();
        }
    }
    found
}

pub fn fat_binary(bytes: &[u8]) -> Option<&[u8]> {
    let rest = bytes.strip_prefix(&FAT_BINARY_MAGIC)?;
    let header_size = usize::from(u16::from_le_bytes(*rest.get(2..)?.first_chunk()?));
    let entries_size = usize::from_le_bytes(*rest.get(4..)?.first_chunk()?);
    bytes.get(..header_size.checked_add(entries_size)?).filter(|_| header_size >= FAT_BINARY_HEADER)
}

/// A cubin ends with its tables of sections and segments.
fn cubin(bytes: &[u8]) -> Option<&[u8]> {
    let header = FileHeader64::<LittleEndian>::parse(bytes).ok()?;
    let end = |offset: u64, count: u16, size: u16| offset.saturating_add(u64::from(count) * u64::from(size));
    let little = LittleEndian;
    let sections = end(header.e_shoff(little), header.e_shnum(little), header.e_shentsize(little));
    let segments = end(header.e_phoff(little), header.e_phnum(little), header.e_phentsize(little));
    bytes.get(..sections.max(segments) as usize).filter(|_| header.e_machine(little) == EM_CUDA)
}

/// Rust's strings have no terminator, so the text is cut after the last line that can end a module.
fn ptx(bytes: &[u8]) -> Option<&[u8]> {
    memmem::find(&bytes[..bytes.len().min(PTX_PREAMBLE)], b".target sm_")?;
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    let next_module = memmem::find(&bytes[1..], b".version ").map_or(bytes.len(), |start| start + 1);
    let text = bytes[..next_module].split(|byte| !is_text(byte)).next()?;
    let (mut end, mut length) = (None, 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        length += line.len();
        if line.trim_ascii().ends_with(b"}") || line.trim_ascii().starts_with(b".file") {
            end = Some(length);
        }
    }
    Some(&text[..end?])
}

#[cfg(test)]
mod tests {
    use super::embedded;

    #[test]
    fn ptx_without_a_terminator_ends_before_the_strings_that_follow_it() {
        let module = ".version 8.0\n.target sm_80\n.entry k()\n{\nret;\n}\n";
        let data = format!("\0usage: .version N{module}{module}cannot open {{}} now\0");
        assert_eq!(embedded(data.as_bytes()), [module.as_bytes(); 2]);
    }
}
