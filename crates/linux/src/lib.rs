//! What Warpglass needs of Linux to live in another program's process. Nothing here knows of GPUs.

mod leak_sanitizer;
pub mod memory;
pub mod signals;
pub mod threads;
pub mod whole_file;

use std::path::{Path, PathBuf};

/// A file in which the kernel describes this process. Those of `/proc/self` are empty once the main thread has ended.
pub fn own_proc_file(name: &str) -> PathBuf {
    Path::new("/proc/thread-self").join(name)
}
