//! The libraries embedded in this binary, and the environment in which a program loads them.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io, iter};

use report::Failure;
use trace::shim::Shim;

use crate::clients::Clients;
use crate::source::Detail;

struct Embedded {
    name: &'static str,
    bytes: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// A folder that holds this build's libraries.
pub struct Libraries {
    folder: PathBuf,
    /// The folder in which programs find what they link against, and the names of those files.
    front: (PathBuf, Vec<String>),
    /// Whether the program's calls go on to a driver that is not Warpglass's.
    pub has_real_driver: bool,
}

impl Libraries {
    /// Extracts whatever is not already in the first usable cache.
    pub fn extract() -> Result<Self, Failure> {
        let mut refusals = Vec::new();
        // One that has become read-only may hold the libraries, but takes no shims and no client's kernels.
        let mut caches = Vec::from_iter(caches());
        caches.sort_by_key(|cache| is_read_only(cache));
        for cache in caches {
            match extract_into(&cache) {
                Ok(folder) => {
                    return Ok(Self {
                        front: (folder.clone(), Self::facades().map(|(name, _)| name.into()).collect()),
                        folder,
                        has_real_driver: false,
                    });
                }
                Err(error) => refusals.push(format!("{}: {error}", cache.display())),
            }
        }
        Err(Failure::new(
            format!("there is nowhere to put Warpglass's libraries ({})", refusals.join("; ")),
            "set XDG_CACHE_HOME to a writable folder, on a disk with room, with no space or colon in its path",
        ))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn core(&self) -> PathBuf {
        self.folder.join(CORE.name)
    }

    /// The soname and the bytes of each.
    pub fn facades() -> impl Iterator<Item = (&'static str, &'static [u8])> {
        FACADES.iter().map(|facade| (facade.name, facade.bytes))
    }

    /// Has programs load these shims in place of the facades.
    pub fn substitute(&mut self, shims: &[Shim]) -> Result<(), Failure> {
        let files = Vec::from_iter(shims.iter().map(|shim| (shim.soname.as_str(), shim.to_bytes())));
        let folder =
            self.folder.join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&files)));
        let write = |(name, bytes): &(&str, Vec<u8>)| {
            write_if_missing(&folder, name, bytes)?;
            link_unversioned(&folder, name)
        };
        files.iter().try_for_each(write).map_err(|error| {
            Failure::new(
                format!("cannot write in {}: {error}", folder.display()),
                "make room there, or set XDG_CACHE_HOME",
            )
        })?;
        self.front = (folder, shims.iter().map(|shim| shim.soname.clone()).collect());
        Ok(())
    }

    /// Preloading beats a program's DT_RPATH, and the search path serves those that look for the file.
    pub fn inject_into(&self, command: &mut Command, detail: Detail) {
        let clients = Clients {
            cache: self.folder.parent().unwrap_or(&self.folder),
            python: self.folder.join("python"),
            driver: &self.front.0,
            is_virtual: !self.has_real_driver,
        };
        clients.arrange(command, detail);
        let inherited = |name| env::var_os(name).filter(|value| !value.is_empty());
        let mut set = |name, parts: Vec<OsString>| {
            command.env(name, parts.join(OsStr::new(":")));
        };
        let (front, names) = &self.front;
        let mut preloads: Vec<OsString> = names.iter().map(|name| front.join(name).into()).collect();
        // The user's own preloads wrap the facades. Shims come first, since one of those may be the driver.
        preloads.splice(
            if *front == self.folder { 0..0 } else { names.len()..names.len() },
            inherited("LD_PRELOAD"),
        );
        set("LD_PRELOAD", preloads);
        set("LD_LIBRARY_PATH", iter::once(front.into()).chain(inherited("LD_LIBRARY_PATH")).collect());
        // AddressSanitizer otherwise refuses to start unless it is loaded first.
        set(
            "ASAN_OPTIONS",
            iter::once("verify_asan_link_order=0".into()).chain(inherited("ASAN_OPTIONS")).collect(),
        );
    }
}

fn user_id() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

fn caches() -> impl Iterator<Item = PathBuf> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let own = xdg.into_iter().chain(env::home_dir().map(|home| home.join(".cache")));
    let shared = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let shared = shared.map(|folder| folder.join(format!("warpglass-{}", user_id())));
    own.map(|folder| folder.join("warpglass")).chain(shared).filter(|folder| folder.is_absolute())
}

fn extract_into(cache: &Path) -> io::Result<PathBuf> {
    if cache.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte)) {
        return Err(io::Error::other(
            "the loader cannot take a path with a space, colon, semicolon or dollar",
        ));
    }
    let mut private = DirBuilder::new();
    private.recursive(true).mode(0o700).create(cache)?;
    // Whoever can write here chooses the code that every program loads.
    let owns = |about: fs::Metadata| about.uid() == user_id();
    if !owns(cache.symlink_metadata()?) || !owns(cache.metadata()?) || cache.metadata()?.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write there"));
    }
    if is_mounted_noexec(cache)? {
        return Err(io::Error::other("it is mounted noexec"));
    }
    let folder = cache.join(CONTENT_HASH);
    private.create(&folder)?;
    iter::once(&CORE)
        .chain(FACADES)
        .chain(PYTHON)
        .try_for_each(|file| write_if_missing(&folder, file.name, file.bytes))?;
    FACADES.iter().try_for_each(|facade| link_unversioned(&folder, facade.name))?;
    Ok(folder)
}

/// Each file appears by rename, so that runs side by side never see part of one.
fn write_if_missing(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let path = folder.join(name);
    let is_there = || path.metadata().is_ok_and(|about| about.len() == bytes.len() as u64);
    if is_there() {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    // Of many first runs at once, one writes. Where folders cannot be locked they all do, which only takes more room.
    let lock = fs::File::open(folder)?;
    _ = lock.lock();
    if is_there() { Ok(()) } else { linux::whole_file::replace(&path, bytes) }
}

fn is_read_only(folder: &Path) -> bool {
    // SAFETY: the path is a C string.
    let may_write = |path: CString| unsafe { libc::access(path.as_ptr(), libc::W_OK) } == 0;
    folder.exists() && !CString::new(folder.as_os_str().as_bytes()).is_ok_and(may_write)
}

/// Links `libcuda.so` to `libcuda.so.1`. Of several versions, the first keeps the name.
fn link_unversioned(folder: &Path, soname: &str) -> io::Result<()> {
    match symlink(soname, folder.join(soname).with_extension("")) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}

fn is_mounted_noexec(folder: &Path) -> io::Result<bool> {
    let path = CString::new(folder.as_os_str().as_bytes())?;
    let mut about = std::mem::MaybeUninit::uninit();
    // SAFETY: the path is a C string, and `about` is read only once the call has filled it.
    Ok(unsafe {
        libc::statvfs(path.as_ptr(), about.as_mut_ptr()) == 0
            && about.assume_init().f_flag & libc::ST_NOEXEC != 0
    })
}
