//! Makes more room at the end of a file, and maps it. That is a good part of what a call costs, so a long trace
//! has it done ahead of need, on another thread.

use std::ffi::c_void;
use std::fs::File;
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use linux::signals::without_write_signals;
use memmap2::{Advice, MmapMut, MmapOptions};

/// Room is made in multiples of this.
pub const STEP: usize = 4096;

static SPACES: [u8; STEP] = [b' '; STEP];

pub struct Growth {
    /// No descriptor is kept, since the program may close or reuse any.
    pub path: PathBuf,
    /// Where the room ends so far, and the file's `ending` begins.
    pub end: usize,
    pub ending: &'static str,
    pub size: usize,
    /// How many bytes before `end` are mapped with the new ones.
    pub overlap: usize,
}

impl Growth {
    /// Writing the padding, rather than setting a length, makes a full disk an error and not a SIGBUS.
    pub fn make(&self) -> io::Result<MmapMut> {
        let mut file = File::options().read(true).write(true).open(&self.path)?;
        // The mapping keeps the lock, which tells `tidy` to wait. Some file systems have no locks.
        _ = file.lock_shared();
        let mut padding = vec![IoSlice::new(&SPACES); self.size / STEP];
        padding.push(IoSlice::new(self.ending.as_bytes()));
        file.seek(SeekFrom::Start(self.end as u64))?;
        without_write_signals(|| write_all(&file, &mut padding).inspect_err(|_| self.undo(&file)))?;
        let mut options = MmapOptions::new();
        options.offset((self.end - self.overlap) as u64).len(self.overlap + self.size);
        // SAFETY: the file is this process's own, and `tidy` does not shorten it while it is locked.
        let window = unsafe { options.map_mut(&file) }?;
        // Without the second, each page faults when it is first written. Older kernels lack it.
        _ = [Advice::DontFork, Advice::PopulateWrite].map(|advice| window.advise(advice));
        Ok(window)
    }

    /// Puts back the ending, over which part of the padding has been written.
    fn undo(&self, file: &File) {
        let ending = if self.end == 0 { "" } else { self.ending };
        _ = file.set_len((self.end + ending.len()) as u64);
        _ = file.write_all_at(ending.as_bytes(), self.end as u64);
    }

    /// Starts a thread that makes the room, and unmaps a window that is `spent`.
    pub fn make_ahead(self, spent: Option<MmapMut>) -> Ahead {
        let job = Arc::new(Mutex::new(Job { growth: Some(self), spent, window: None }));
        start_helper(Arc::clone(&job));
        Ahead(job)
    }
}

fn write_all(mut file: &File, mut parts: &mut [IoSlice]) -> io::Result<()> {
    while !parts.is_empty() {
        match file.write_vectored(parts) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut parts, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Room that has been asked for.
pub struct Ahead(Arc<Mutex<Job>>);

struct Job {
    /// Whichever thread comes first takes it, so nothing waits for one that has not begun.
    growth: Option<Growth>,
    spent: Option<MmapMut>,
    window: Option<io::Result<MmapMut>>,
}

impl Job {
    fn run(&mut self) {
        if let Some(growth) = self.growth.take() {
            self.window = Some(growth.make());
        }
    }
}

impl Ahead {
    pub fn finish(self) -> io::Result<MmapMut> {
        let mut job = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        job.run();
        job.window.take().unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
    }
}

/// `std::thread` takes the loader's lock, which a thread that waits to write a call may hold.
fn start_helper(job: Arc<Mutex<Job>>) {
    let job = Arc::into_raw(job);
    // SAFETY: the count passes to the new thread, if there is one.
    linux::signals::with_all_blocked(|| unsafe {
        let mut thread = 0;
        match libc::pthread_create(&mut thread, std::ptr::null(), help, job.cast_mut().cast()) {
            0 => _ = libc::pthread_detach(thread),
            _ => drop(Arc::from_raw(job)),
        }
    });
}

extern "C" fn help(job: *mut c_void) -> *mut c_void {
    // SAFETY: `start_helper` has given this thread a count.
    let job = unsafe { Arc::from_raw(job.cast_const().cast::<Mutex<Job>>()) };
    // The thread gets an empty table of descriptors, which the program cannot close under it.
    // SAFETY: the flag keeps the call from closing any of the program's.
    let is_apart =
        unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) } == 0;
    if is_apart && let Ok(mut job) = job.lock() {
        job.run();
        let spent = job.spent.take();
        drop((job, spent));
    }
    std::ptr::null_mut()
}
