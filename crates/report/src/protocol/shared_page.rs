//! Memory that the command and all of the program's processes map from a file in the session folder.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::{io, ptr};

/// # Safety
/// Any bytes are a valid value, and it is changed only through atomics.
pub unsafe trait SharedPage: Sized + 'static {
    const FILE_NAME: &str;

    /// Makes the page of a new session, filled with zeros. It stays mapped until the process ends.
    fn create(session: &Path) -> io::Result<&'static Self> {
        let file =
            OpenOptions::new().read(true).write(true).create_new(true).open(session.join(Self::FILE_NAME))?;
        // Writing the zeros, rather than setting a length, makes a full disk an error and not a SIGBUS.
        (&file).write_all(&vec![0; size_of::<Self>()])?;
        map(&file)
    }

    fn open(session: &Path) -> io::Result<&'static Self> {
        map(&OpenOptions::new().read(true).write(true).open(session.join(Self::FILE_NAME))?)
    }
}

fn map<T: SharedPage>(file: &File) -> io::Result<&'static T> {
    if file.metadata()?.len() < size_of::<T>() as u64 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choice disturbs no other memory.
    let page = unsafe {
        libc::mmap(ptr::null_mut(), size_of::<T>(), protection, libc::MAP_SHARED, file.as_raw_fd(), 0)
    };
    if page == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the page is aligned, long enough and never unmapped, and any bytes are valid.
    Ok(unsafe { &*page.cast::<T>() })
}
