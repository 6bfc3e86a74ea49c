//! How the library inside a program and the `warpglass` command talk to each other.
//!
//! The command makes a private session folder and names it in [`Settings`], which every process of the
//! program inherits. A process holds no descriptor open, since the program may close or reuse any: it
//! connects to the folder's socket for each [`Message`], and maps the folder's [`Board`] for the rest.

mod board;
mod capture;
mod checks;
mod inquiry;
mod lowering;
mod outbox;
mod selection;
mod settings;
mod shared_page;
mod signature;
mod tracing;

use std::io::{self, BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use board::{Board, Requests};
pub use capture::{Capturing, Comparing, REPLAY, Replacement};
pub use checks::Checks;
pub use inquiry::{
    Attachment, BuiltInRuntime, Bytes, Focus, INQUIRE, Inquire, Listing, Question, Receive, Routine,
};
pub use lowering::{Footprint, Lowered, Lowering, Obstacle};
pub use outbox::Outbox;
pub use selection::{KernelPattern, Selection, Unchecked};
pub use settings::{Compile, Settings};
pub use shared_page::SharedPage;
pub use signature::{DESCRIBE_MODULE, KernelSignature, Parameter, ParameterKind};
pub use tracing::{Driver, Tracing};

use crate::profile::Record;
use crate::replay::Comparison;
use crate::{Detail, Failure, Finding, Frame, LaunchStatus};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    Finding(Box<Finding>),
    /// The first sight of a mistake in a running launch. It counts only if the process dies before its full report.
    Glimpse(Box<Finding>),
    /// From a process that works for the command, such as the one that launches a module.
    Failure(Failure),
    /// A capture is whole, under this path in the staging folder.
    Captured(PathBuf),
    Replayed(Box<Comparison>),
    /// A kernel will run from this replacement.
    Replaced(Replacement),
    /// Asks for the source lines of a host call chain, which come back as [`Reply::Frames`].
    Symbolise(Vec<Frame>),
    Profile {
        process: u32,
        record: Box<Record>,
    },
    Status {
        process: u32,
        detail: Detail,
        launches: Vec<LaunchStatus>,
    },
}

/// The command's answer, once it has dealt with a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Frames(Vec<Frame>),
}

/// The environment variable that names the folder for clients' kernel caches, and for sources that came as strings.
pub const CLIENT_CACHE_VARIABLE: &str = "WARPGLASS_CLIENT_CACHE";

pub fn socket_path(session: &Path) -> PathBuf {
    session.join("socket")
}

impl Message {
    /// Delivers the message, and returns once the command has dealt with it.
    pub fn send(&self, session: &Path) -> io::Result<Reply> {
        let stream = UnixStream::connect(socket_path(session))?;
        write_line(&stream, self)?;
        read_line(&stream)
    }

    /// Reads one message, and lets its sender go on once `handle` has returned.
    pub fn receive(stream: &UnixStream, handle: impl FnOnce(Self) -> Reply) -> io::Result<()> {
        write_line(stream, &handle(read_line(stream)?))
    }
}

fn write_line(stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    send_without_sigpipe(stream, &line)
}

fn read_line<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = Vec::new();
    BufReader::new(stream).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// A plain write to a command that has gone would kill the program.
fn send_without_sigpipe(stream: &UnixStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the pointer and length are those of a live slice.
        let sent =
            unsafe { libc::send(stream.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL) };
        match usize::try_from(sent).map_err(|_| io::Error::last_os_error()) {
            Ok(sent) => bytes = &bytes[sent..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
