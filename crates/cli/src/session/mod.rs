//! Starts a program, and listens to all of its processes until it ends.

mod glimpses;
mod inbox;
pub mod processes;
pub mod signals;
mod stragglers;
mod supervisor;
pub mod warden;

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use debug::host_frames::Symboliser;
use report::Failure;
use report::protocol::{self, Board, Outbox, Settings, SharedPage};
use tempfile::TempDir;

pub use inbox::Inbox;
pub use supervisor::{Ending, Running};

use self::signals::Signals;
use crate::libraries::Libraries;

/// The private folder through which a program's processes reach this one.
pub struct Session {
    folder: TempDir,
    listener: UnixListener,
    pub board: &'static Board,
    /// A run can do without one.
    outbox: Option<&'static Outbox>,
    /// The files and folders whose frames are left out of host call chains.
    pub own_code: Vec<PathBuf>,
}

impl Session {
    pub fn create(libraries: &Libraries) -> Result<Self, Failure> {
        // TMPDIR may be missing, or too long for the name of a socket.
        Self::create_in(&std::env::temp_dir(), libraries)
            .or_else(|_| Self::create_in(Path::new("/tmp"), libraries))
            .or_else(|_| Self::create_in(libraries.folder(), libraries))
            .map_err(|error| {
                Failure::new(
                    format!("cannot make a temporary folder: {error}"),
                    "set TMPDIR to a writable folder on a disk with room",
                )
            })
    }

    fn create_in(parent: &Path, libraries: &Libraries) -> io::Result<Self> {
        parent.to_str().ok_or(io::ErrorKind::InvalidFilename)?;
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("warpglass-").permissions(private).tempdir_in(parent)?;
        let listener = UnixListener::bind(protocol::socket_path(folder.path()))?;
        listener.set_nonblocking(true)?;
        let board = Board::create(folder.path())?;
        let outbox = Outbox::create(folder.path()).ok();
        let own_code = std::env::current_exe().into_iter().chain([libraries.folder().to_owned()]).collect();
        Ok(Self { folder, listener, board, outbox, own_code })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn symboliser(&self) -> Symboliser {
        Symboliser::new(self.own_code.clone())
    }

    /// The [warden] must have been posted.
    pub fn start<'a>(
        &'a self,
        mut command: Command,
        settings: &Settings,
        inbox: Inbox<'a>,
    ) -> io::Result<Running<'a>> {
        let signals = Signals::intercept()?;
        let child = processes::spawn(command.env(Settings::VARIABLE, settings.encode()?))?;
        Ok(Running::new(self, inbox, child.id().cast_signed(), signals))
    }
}

pub fn broken(error: io::Error) -> Failure {
    Failure::new(
        format!("lost contact with the program: {error}"),
        "check the limits on open files, processes and memory",
    )
}
