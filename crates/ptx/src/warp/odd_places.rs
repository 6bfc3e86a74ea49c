//! Atomic accesses of sizes that the usual ones lack: part of a word, and 16 bytes.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use lanes::{Mask, Row};
use machine::fault::Space;
use portable_atomic::AtomicU128;

use super::{Exec, Place, Request};
use crate::code::Op;

impl Exec<'_> {
    /// Gives `access` the bytes that an object has of its last, partial word, and returns the lanes that ask for one.
    ///
    /// Hardware has no atomics on bytes, so libraries load and compare the aligned word around one.
    #[cold]
    pub(super) fn in_last_word(
        &mut self,
        op: &Op,
        request: Request<'_>,
        lanes: Mask,
        addresses: &Row<u64>,
        access: &mut dyn FnMut(usize, Place<'_>) -> bool,
    ) -> Mask {
        lanes.filter(|lane| {
            let mut parts = (1..request.size).rev().map(|size| start_of(request, lane, size));
            let found = parts.find(|&part| self.window(op, part, addresses[lane]).is_some());
            found.is_some_and(|part| self.for_each_place(op, part, addresses, &mut *access).is_empty())
        })
    }
}

/// One lane's request for only the first `size` bytes.
fn start_of(request: Request<'_>, lane: usize, size: u32) -> Request<'_> {
    Request { size, lanes: Mask::only(lane), may_overhang: false, ..request }
}

impl Place<'_> {
    /// [`Place::update`] for the first bytes of an aligned word in global memory.
    #[cold]
    pub(super) fn update_part_of_word(&self, new: &dyn Fn(u64) -> u64) -> u64 {
        let own = u32::MAX >> (32 - 8 * self.size());
        // SAFETY: the place starts a word, and the memory behind every allocation has whole words.
        let word = unsafe { AtomicU32::from_ptr(self.start.cast()) };
        let changed = |old: u32| Some(old & !own | new((old & own).into()) as u32 & own);
        let (Ok(old) | Err(old)) = word.fetch_update(SeqCst, SeqCst, changed);
        (old & own).into()
    }

    /// Atomically stores 16 bytes, unless they are not as expected, and gives the old ones.
    pub fn swap_wide(&self, expected: Option<u128>, new: u128) -> u128 {
        if self.space == Space::Global {
            // SAFETY: the place is aligned, accessible, and in memory that is only ever reached through pointers.
            let cell = unsafe { AtomicU128::from_ptr(self.start.cast()) };
            let Some(expected) = expected else { return cell.swap(new, SeqCst) };
            let (Ok(old) | Err(old)) = cell.compare_exchange(expected, new, SeqCst, SeqCst);
            return old;
        }
        // Only the worker that runs a block can reach its shared memory.
        let mut bytes = [0; 16];
        self.read(&mut bytes);
        let old = u128::from_le_bytes(bytes);
        if expected.is_none_or(|expected| expected == old) {
            self.write(&new.to_le_bytes());
        }
        old
    }
}
