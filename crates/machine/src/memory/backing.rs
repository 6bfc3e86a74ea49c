//! The host memory behind allocations. Pages cost nothing until they are touched.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Arc;

use super::Allocation;

/// Smaller allocations come from the host's allocator, since Linux allows a process only 65,530 mappings.
const OWN_MAPPING: usize = 256 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// A multiple of the page size of every supported host.
pub(super) const PAGE: usize = 64 << 10;

/// An anonymous mapping that reserves no swap.
pub(super) struct Mapping {
    pub start: usize,
    pub length: usize,
}

impl Mapping {
    /// The mapping is at `hint` if that range is free.
    pub fn new(hint: usize, length: usize, accessible: bool) -> Option<Mapping> {
        let protection = if accessible { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without MAP_FIXED, a new mapping replaces nothing.
        let start =
            unsafe { libc::mmap(std::ptr::without_provenance_mut(hint), length, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        // SAFETY: the advice only keeps terabytes of untouched pages out of the host's core dumps.
        unsafe { libc::madvise(start, length, libc::MADV_DONTDUMP) };
        Some(Mapping { start: start.expose_provenance(), length })
    }

    pub fn contains(&self, address: u64) -> bool {
        (address as usize).wrapping_sub(self.start) < self.length
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the mapping, and every backing inside it holds this value.
        unsafe { libc::munmap(pointer(self.start).cast(), self.length) };
    }
}

pub(super) struct Backing {
    start: usize,
    owner: Owner,
}

enum Owner {
    Allocator(Layout),
    /// Whole pages of a mapping, which may hold other backings too.
    Pages {
        _mapping: Arc<Mapping>,
        length: usize,
    },
    Program,
    /// Another allocation, over whose bytes this lies.
    Whole {
        _allocation: Arc<Allocation>,
    },
}

impl Backing {
    /// Zeroed memory at an address that the program never sees.
    pub fn private(size: u64) -> Option<Backing> {
        let size = usize::try_from(size).ok()?;
        if size >= OWN_MAPPING {
            let mapping = Mapping::new(0, size.checked_next_multiple_of(PAGE)?, true)?;
            let start = mapping.start;
            return Some(Backing::pages(Arc::new(mapping), start, size));
        }
        // An atomic operation on the last bytes goes through their whole word.
        let layout = Layout::from_size_align(size.max(1).next_multiple_of(4), 64).ok()?;
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        (!start.is_null())
            .then(|| Backing { start: start.expose_provenance(), owner: Owner::Allocator(layout) })
    }

    /// Untouched pages of `mapping`, from a page boundary, which nothing else uses.
    pub fn pages(mapping: Arc<Mapping>, start: usize, size: usize) -> Backing {
        Backing { start, owner: Owner::Pages { _mapping: mapping, length: size.next_multiple_of(PAGE) } }
    }

    pub fn borrowed(start: *mut u8) -> Backing {
        Backing { start: start.expose_provenance(), owner: Owner::Program }
    }

    pub fn inside(start: *mut u8, whole: Arc<Allocation>) -> Backing {
        Backing { start: start.expose_provenance(), owner: Owner::Whole { _allocation: whole } }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        pointer(self.start)
    }

    /// Zeroes a range, giving its whole pages back to the system if it is large.
    ///
    /// # Safety
    /// The range must be inside this backing.
    pub unsafe fn zero(&self, start: *mut u8, length: usize) {
        let mut kept = [start.addr()..start.addr() + length, 0..0];
        if let Some(pages) = self.huge_pages(start, length)
            // SAFETY: the pages are inside the range.
            && unsafe { discard(&pages) }
        {
            kept = [start.addr()..pages.start, pages.end..start.addr() + length];
        }
        for range in kept.into_iter().filter(|range| !range.is_empty()) {
            // SAFETY: these are parts of the caller's range.
            unsafe { pointer(range.start).write_bytes(0, range.len()) };
        }
    }

    /// Asks for huge pages under a range that is about to be written whole, where they waste nothing.
    pub fn expect_writes(&self, start: *mut u8, length: usize) {
        if let Some(pages) = self.huge_pages(start, length) {
            // SAFETY: the advice does not change what the memory holds.
            unsafe { libc::madvise(pointer(pages.start).cast(), pages.len(), libc::MADV_HUGEPAGE) };
        }
    }

    fn huge_pages(&self, start: *mut u8, length: usize) -> Option<Range<usize>> {
        let pages = start.addr().next_multiple_of(HUGE_PAGE)..(start.addr() + length) / HUGE_PAGE * HUGE_PAGE;
        (matches!(self.owner, Owner::Pages { .. }) && !pages.is_empty()).then_some(pages)
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        match self.owner {
            // SAFETY: `private` allocated it with this layout.
            Owner::Allocator(layout) => unsafe { alloc::dealloc(self.start(), layout) },
            // SAFETY: the pages are this backing's alone.
            Owner::Pages { length, .. } => _ = unsafe { discard(&(self.start..self.start + length)) },
            Owner::Program | Owner::Whole { .. } => {}
        }
    }
}

/// Makes private anonymous pages read as zero again, and says whether that worked.
///
/// # Safety
/// The caller must own the pages.
unsafe fn discard(pages: &Range<usize>) -> bool {
    // SAFETY: the caller owns the pages.
    unsafe { libc::madvise(pointer(pages.start).cast(), pages.len(), libc::MADV_DONTNEED) == 0 }
}

#[inline]
fn pointer(address: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address)
}

/// Whether the host process has anything mapped at `address`.
pub(super) fn is_mapped(address: u64) -> bool {
    linux::memory::is_mapped(address as usize..(address as usize).saturating_add(1))
}
