//! Files that appear under their names whole, or not at all.
//!
//! Where the file system allows it, a file has no name while it is written, so that not even SIGKILL leaves part of one.

use std::ffi::CString;
use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::TempPath;

/// Writes a file's content. It may be asked twice.
pub type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Takes the place of any file of that name.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, &|file| file.write_all(bytes))
}

pub fn replace_with(path: &Path, content: Content<'_>) -> io::Result<()> {
    Ok(write_beside(path, content)?.persist(path)?)
}

/// Fails if the name is taken.
pub fn create_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Ok(write_beside(path, &|file| file.write_all(bytes))?.persist_noclobber(path)?)
}

fn write_beside(path: &Path, content: Content<'_>) -> io::Result<TempPath> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut partial = tempfile::Builder::new();
    partial.prefix(".warpglass-partial-");
    if let Ok(unnamed) = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder) {
        fill(&unnamed, content)?;
        if let Ok(named) = partial.make_in(folder, |name| link(&unnamed, name)) {
            return Ok(named.into_temp_path());
        }
    }
    let named = partial.permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    fill(named.as_file(), content)?;
    // A network's file system may find only now that it is full.
    named.as_file().sync_data()?;
    Ok(named.into_temp_path())
}

fn fill(file: &File, content: Content<'_>) -> io::Result<()> {
    crate::signals::without_write_signals(|| {
        let mut buffered = BufWriter::new(file);
        content(&mut buffered).and_then(|()| buffered.flush())
    })
}

fn link(unnamed: &File, name: &Path) -> io::Result<()> {
    let descriptor = crate::own_proc_file(&format!("fd/{}", unnamed.as_raw_fd()));
    let from = CString::new(descriptor.as_os_str().as_bytes())?;
    let to = CString::new(name.as_os_str().as_bytes())?;
    // SAFETY: both paths are C strings.
    let result = unsafe {
        libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_write_that_fails_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        replace(&path, b"old").unwrap();
        let half =
            |file: &mut dyn Write| file.write_all(&[0; 100_000]).and(Err(io::ErrorKind::StorageFull.into()));
        assert_eq!(replace_with(&path, &half).unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!(create_new(&path, b"new").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
