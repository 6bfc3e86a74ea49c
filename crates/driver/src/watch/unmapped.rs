//! Registered memory that the program frees or unmaps without unregistering it.
//!
//! A GPU keeps the old pages. Here the hole is filled with pages that fault, so that nothing else is mapped there. A
//! kernel or a copy that touches them is reported, and goes on with zeros.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, Weak};

use linux::memory::{is_mapped, page_of, page_size};
use machine::{Address, Allocation, Launch};
use parking_lot::Mutex;
use report::Site;

use crate::gpu::{Gpu, Kind};
use crate::launcher;

/// How many of the latest registrations are looked at before each operation, for a system call each. A hole in an older
/// one is found when it is touched.
const GUARDED: usize = 8;

static LATEST: Mutex<VecDeque<Weak<Allocation>>> = Mutex::new(VecDeque::new());
/// The holes that have been filled. They stay, so their addresses are never the program's again.
static FILLED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

pub fn note_registration(allocation: &Arc<Allocation>) {
    let mut latest = LATEST.lock();
    latest.retain(|earlier| earlier.strong_count() > 0);
    latest.truncate(GUARDED - 1);
    latest.push_front(Arc::downgrade(allocation));
}

/// Fills holes before a worker's own memory can be put in one.
pub fn guard_registrations() {
    let Ok(gpu) = Gpu::running() else { return };
    for allocation in LATEST.lock().iter().filter_map(Weak::upgrade) {
        let is_registered =
            || gpu.locate(allocation.base.0).is_some_and(|(live, _)| live.id == allocation.id);
        if !is_mapped(pages(&allocation)) && is_registered() {
            fill_holes(pages(&allocation));
        }
    }
}

/// Whether this is registered memory of which some has gone.
pub fn is_unmapped(allocation: &Allocation) -> bool {
    let pages = pages(allocation);
    let overlaps = |filled: &Range<usize>| filled.start < pages.end && pages.start < filled.end;
    is_registration(allocation) && (!is_mapped(pages.clone()) || FILLED.lock().iter().any(overlaps))
}

/// Deals with a fault of the calling thread, if it is the GPU's and in such a hole. Says whether it can go on.
pub(super) fn recover(address: u64) -> bool {
    let Some(gpu) = Gpu::running().ok().filter(|_| linux::threads::is_own()) else { return false };
    let found = gpu.machine.memory().find(Address(address));
    let Some(allocation) = found.filter(|found| is_registration(found)) else { return false };
    fill_holes(pages(&allocation));
    let filled = FILLED.lock().iter().find(|filled| filled.contains(&(address as usize))).cloned();
    // The debugger reads memory that nothing else may ever touch.
    if std::thread::current().name() != Some("warpglass-debug") {
        // This may be a small signal stack, so another thread does the work.
        let reporter = linux::threads::spawn("warpglass-gpu", move || report(gpu, &allocation));
        _ = reporter.map(std::thread::JoinHandle::join);
    }
    // SAFETY: `fill_holes` has mapped these pages, and nothing else uses them.
    filled.is_some_and(|pages| unsafe {
        let start = ptr::without_provenance_mut(pages.start);
        libc::mprotect(start, pages.len(), libc::PROT_READ | libc::PROT_WRITE) == 0
    })
}

fn report(gpu: &Gpu, allocation: &Allocation) {
    let points_into = |launch: &Arc<Launch>| {
        let mut words = launch.arguments.as_chunks().0.iter();
        words.any(|&word| allocation.contains(Address(u64::from_le_bytes(word))))
    };
    let finding = check::host::unmapped(allocation);
    // Under a debugger, the worker that is waiting for this has its launch locked.
    let running = if gpu.machine.control().is_some() { Vec::new() } else { gpu.machine.status(false) };
    let finding = match running.into_iter().map(|status| status.launch).find(points_into) {
        Some(launch) => {
            check::in_launch(finding, &launch).with_site(Site::host(report::host_frames(&launch.origin)))
        }
        None => finding.with_site(Site::host(check::origin_frames(&allocation.origin))),
    };
    launcher::report_without_stopping(finding.on(Gpu::platform()));
}

fn is_registration(allocation: &Allocation) -> bool {
    matches!(allocation.kind, Kind::Registered { .. })
}

fn pages(allocation: &Allocation) -> Range<usize> {
    let start = allocation.base.0 as usize;
    page_of(start)..(start + allocation.size as usize).next_multiple_of(page_size())
}

fn fill_holes(pages: Range<usize>) {
    fn fill(pages: Range<usize>, filled: &mut Vec<Range<usize>>) {
        if is_mapped(pages.clone()) {
            return;
        }
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        let start = ptr::without_provenance_mut(pages.start);
        // SAFETY: with these flags the call replaces nothing.
        if unsafe { libc::mmap(start, pages.len(), libc::PROT_NONE, flags, -1, 0) } == start {
            filled.push(pages);
        } else if pages.len() > page_size() {
            let middle = page_of(pages.start + pages.len() / 2);
            fill(pages.start..middle, filled);
            fill(middle..pages.end, filled);
        }
    }
    fill(pages, &mut FILLED.lock());
}
