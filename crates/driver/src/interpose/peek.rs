//! Reads the program's memory through pointers that may be wrong. A bad argument is what a trace is for, so it
//! must not crash the tracer.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No page is smaller.
const PAGE: u64 = 4096;
const REMEMBERED: usize = 256;

/// Pages that were readable, each at the index that its number gives. Page zero never is.
static READABLE: [AtomicU64; REMEMBERED] = [const { AtomicU64::new(0) }; REMEMBERED];

/// Makes later reads ask the kernel again, for when a call has failed, perhaps over a stale pointer.
pub fn forget_pages() {
    READABLE.iter().for_each(|page| page.store(0, Relaxed));
}

#[inline]
fn is_readable(page: u64) -> bool {
    let remembered = &READABLE[page as usize % REMEMBERED];
    page != 0
        && (remembered.load(Relaxed) == page
            || kernel_can_read(page * PAGE).then(|| remembered.store(page, Relaxed)).is_some())
}

/// The kernel reads a new signal mask before it finds that the operation is invalid.
#[cold]
fn kernel_can_read(address: u64) -> bool {
    const MASK_SIZE: usize = 8;
    // SAFETY: the call always fails, and writes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0, MASK_SIZE) };
    std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

/// How many of these bytes can be read before the first that cannot.
pub fn readable_length(address: u64, length: usize) -> usize {
    let end = address.saturating_add(length as u64);
    let first_bad = (address / PAGE..end.div_ceil(PAGE)).find(|&page| !is_readable(page));
    first_bad.map_or(end, |page| (page * PAGE).max(address)).wrapping_sub(address) as usize
}

pub fn copy(address: u64, destination: &mut [u8]) -> Option<()> {
    let length = destination.len();
    (readable_length(address, length) == length).then(|| {
        // SAFETY: the bytes can be read, and the destination is Warpglass's own.
        unsafe {
            destination.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(address as usize), length)
        }
    })
}

pub fn bytes(address: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = (readable_length(address, length) == length).then(|| vec![0; length])?;
    copy(address, &mut bytes).map(|()| bytes)
}

/// An unsigned number of up to eight bytes.
#[inline]
pub fn number(address: u64, size: usize) -> Option<u64> {
    // Nearly every number has eight bytes of its page from its start, and one load is much quicker than a copy.
    if (1..=8).contains(&size) && address % PAGE <= PAGE - 8 && is_readable(address / PAGE) {
        // SAFETY: all eight bytes can be read.
        let word = unsafe { std::ptr::with_exposed_provenance::<u64>(address as usize).read_unaligned() };
        return Some(word & u64::MAX >> (64 - 8 * size));
    }
    let mut bytes = [0; 8];
    copy(address, bytes.get_mut(..size)?).map(|()| u64::from_le_bytes(bytes))
}

/// A NUL-terminated string, or its first `limit` bytes.
pub fn text(address: u64, limit: usize) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    while text.len() < limit {
        // An aligned word does not cross into a page that the string does not reach. It is loaded and not copied, since
        // AddressSanitizer watches the C library's copies, and would blame the program for the bytes past the end.
        let from = address.checked_add(text.len() as u64)?;
        let word = number(from & !7, 8)?.to_le_bytes();
        let bytes = &word[from as usize % 8..];
        let end = bytes.iter().position(|&byte| byte == 0);
        text.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
        if end.is_some() {
            break;
        }
    }
    text.truncate(limit);
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_stops_at_a_page_that_would_fault() {
        let size = linux::memory::page_size();
        let mut pages = memmap2::MmapMut::map_anon(2 * size).unwrap();
        pages[size - 7..size].copy_from_slice(b"end\0abc");
        // SAFETY: the second page is part of the mapping, and is not used again.
        assert_eq!(unsafe { libc::mprotect(pages[size..].as_mut_ptr().cast(), size, libc::PROT_NONE) }, 0);
        let edge = (pages.as_ptr().expose_provenance() + size) as u64;

        forget_pages();
        assert_eq!(number(edge - 8, 4), Some(u32::from_le_bytes(*b"\0end").into()));
        assert_eq!(readable_length(edge - 7, 100), 7);
        assert_eq!(text(edge - 7, 100).as_deref(), Some(&b"end"[..]));
        assert_eq!(text(edge - 3, 100), None);
        assert_eq!(text(edge - 3, 2).as_deref(), Some(&b"ab"[..]));
        assert_eq!(number(edge - 2, 2), Some(u16::from_le_bytes(*b"bc").into()));
        for bad in [0, 0x1234, edge - 2, u64::MAX - 3] {
            assert_eq!(number(bad, 8), None, "{bad:#x}");
        }
    }
}
