//! The pages and mappings of this process.

use std::ops::Range;
use std::{fs, io};

pub fn page_size() -> usize {
    // SAFETY: the call only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The start of the page that holds `address`.
pub fn page_of(address: usize) -> usize {
    address - address % page_size()
}

/// The most that all mappings together may take, as `ulimit -v` sets it.
pub fn address_space_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live record.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as usize
}

/// Whether every byte of the range is in some mapping, whatever its rights.
pub fn is_mapped(range: Range<usize>) -> bool {
    let start = page_of(range.start);
    // SAFETY: with this flag Linux only looks the range up.
    unsafe { libc::msync(std::ptr::without_provenance_mut(start), range.end - start, libc::MS_ASYNC) == 0 }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Mapping {
    pub range: Range<u64>,
    pub is_readable: bool,
    pub is_writable: bool,
    /// Whether other processes may see what is written.
    pub is_shared: bool,
    /// The path of the file that lies behind it.
    pub file: Option<String>,
}

/// In address order.
pub fn mappings() -> io::Result<Vec<Mapping>> {
    let text = fs::read(crate::own_proc_file("maps"))?;
    Ok(String::from_utf8_lossy(&text).lines().filter_map(parse).collect())
}

pub fn file_mapped_at(address: u64) -> Option<String> {
    mappings().ok()?.into_iter().find(|mapping| mapping.range.contains(&address))?.file
}

fn parse(line: &str) -> Option<Mapping> {
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let rights = fields.next()?;
    Some(Mapping {
        range: u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?,
        is_readable: rights.contains('r'),
        is_writable: rights.contains('w'),
        is_shared: rights.contains('s'),
        file: line.find('/').map(|start| line[start..].to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_spaces_and_a_label_is_no_file() {
        let file = parse("7f00-7f80 r--s 00001000 fe:01 42        /opt/my tools/lib.so").unwrap();
        assert_eq!((file.range, file.file.as_deref()), (0x7f00..0x7f80, Some("/opt/my tools/lib.so")));
        assert!(file.is_readable && !file.is_writable && file.is_shared);
        assert_eq!(parse("1000-2000 rw-p 00000000 00:00 0        [heap]").unwrap().file, None);
    }

    #[test]
    fn the_stack_is_mapped_and_the_first_page_is_not() {
        let variable = 0u8;
        let address = (&raw const variable).addr();
        assert!(is_mapped(address..address + 1) && !is_mapped(8..9));
    }
}
