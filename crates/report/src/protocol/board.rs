//! Memory shared by the command and all of the program's processes. What is written here survives a crash.

use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};

use super::{SharedPage, Unchecked};
use crate::Detail;

#[derive(Default)]
#[repr(C)]
pub struct Board {
    launches: AtomicU64,
    /// The launches that virtual GPUs have been given and have not finished. A process that dies leaves its own here.
    pub unfinished_launches: AtomicU64,
    unchecked_launches: AtomicU64,
    unchecked_blocks: AtomicU64,
    gpu_used: AtomicU32,
    /// A futex that changes whenever a service thread has something to look at.
    bell: AtomicU32,
    progress_requests: AtomicU32,
    position_requests: AtomicU32,
}

// SAFETY: it holds only atomic integers.
unsafe impl SharedPage for Board {
    const FILE_NAME: &str = "board";
}

/// The requests that a service thread has seen so far.
#[derive(Clone, Copy)]
pub struct Requests {
    bell: u32,
    progress: u32,
    positions: u32,
}

impl Board {
    pub fn note_gpu_use(&self) {
        self.gpu_used.store(1, Relaxed);
    }

    pub fn gpu_was_used(&self) -> bool {
        self.gpu_used.load(Relaxed) != 0
    }

    pub fn count_launch(&self) {
        self.launches.fetch_add(1, Relaxed);
    }

    pub fn launches(&self) -> u64 {
        self.launches.load(Relaxed)
    }

    pub fn count_unchecked(&self, work: Unchecked) {
        self.unchecked_launches.fetch_add(work.launches, Relaxed);
        self.unchecked_blocks.fetch_add(work.blocks, Relaxed);
    }

    pub fn unchecked(&self) -> Unchecked {
        Unchecked {
            launches: self.unchecked_launches.load(Relaxed),
            blocks: self.unchecked_blocks.load(Relaxed),
        }
    }

    /// Asks every process that has launched a kernel for its status.
    pub fn request(&self, detail: Detail) {
        match detail {
            Detail::Progress => self.progress_requests.fetch_add(1, SeqCst),
            Detail::Positions => self.position_requests.fetch_add(1, SeqCst),
        };
        self.ring();
    }

    /// Wakes every service thread. A signal handler may call this.
    pub fn ring(&self) {
        self.bell.fetch_add(1, SeqCst);
        self.futex(libc::FUTEX_WAKE, i32::MAX.cast_unsigned());
    }

    pub fn requests(&self) -> Requests {
        Requests {
            bell: self.bell.load(SeqCst),
            progress: self.progress_requests.load(SeqCst),
            positions: self.position_requests.load(SeqCst),
        }
    }

    /// Sleeps until the bell has rung since `seen`, and returns the most that was asked for meanwhile.
    pub fn wait(&self, seen: &mut Requests) -> Option<Detail> {
        self.futex(libc::FUTEX_WAIT, seen.bell);
        let before = std::mem::replace(seen, self.requests());
        if seen.positions != before.positions {
            Some(Detail::Positions)
        } else {
            (seen.progress != before.progress).then_some(Detail::Progress)
        }
    }

    fn futex(&self, operation: libc::c_int, value: u32) {
        let forever = ptr::null::<libc::timespec>();
        // SAFETY: the word outlives the call, and neither operation writes memory.
        unsafe { libc::syscall(libc::SYS_futex, self.bell.as_ptr(), operation, value, forever) };
    }
}
