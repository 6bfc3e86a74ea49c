//! The ways in which a call fails. Each API gives them its own numbers.

use std::borrow::Cow;
use std::sync::Arc;

use report::Finding;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    InvalidValue,
    OutOfMemory,
    /// The GPU has not been started, or was started by the process from which this one was forked.
    NotInitialized,
    /// The process is exiting, and has given up on its unfinished work.
    ShuttingDown,
    /// A grid or block that no kernel could have.
    InvalidConfiguration,
    InvalidPitch,
    InvalidSymbol,
    InvalidChannels,
    InvalidFilter,
    InvalidDirection,
    MissingConfiguration,
    InvalidFunction,
    NoDevice,
    InvalidDevice,
    InvalidContext,
    ContextDestroyed,
    Unloadable(Arc<Unloadable>),
    UnsupportedLimit,
    FileNotFound,
    InvalidHandle,
    NotFound,
    NotReady,
    OutOfResources,
    CooperativeLaunchTooLarge,
    InvalidClusterSize,
    PeerAccessAlreadyEnabled,
    PeerAccessNotEnabled,
    PeerAccessUnsupported,
    AlreadyRegistered,
    NotRegistered,
    /// A call from inside a host function.
    NotPermitted,
    /// What a GPU does not allow either.
    NotSupported,
    IllegalState,
    /// An answer that would leave out the data on a graph's edges.
    LossyQuery,
    OperatingSystem,
    Capture(super::graph::CaptureError),
    GraphUpdateFailed,
    /// An entry point that Warpglass lacks.
    Unimplemented {
        topic: &'static str,
    },
    /// A flag, attribute or kind of argument that Warpglass lacks, as a noun phrase.
    Unsupported(Cow<'static, str>),
    /// The sticky error of a context in which a kernel has faulted.
    Failed(Failure),
    /// One of the others, with what `warpglass check` says of it.
    Explained(Box<Error>, Arc<Explanation>),
    /// A panic.
    Internal,
}

#[derive(Debug)]
pub enum Explanation {
    /// Why the call failed, as a clause.
    Reason(String),
    /// A more exact finding than that the call failed.
    Mistake(Box<Finding>),
}

impl Error {
    pub fn because(self, reason: String) -> Self {
        Self::Explained(Box::new(self), Arc::new(Explanation::Reason(reason)))
    }

    /// An invalid value that is a misuse of memory.
    pub fn misuse(finding: Finding) -> Self {
        Self::Explained(Box::new(Self::InvalidValue), Arc::new(Explanation::Mistake(Box::new(finding))))
    }

    pub fn unsupported(feature: impl Into<Cow<'static, str>>) -> Self {
        Self::Unsupported(feature.into())
    }

    pub fn unloadable(reason: Reason, cause: impl ToString, remedy: impl Into<String>) -> Self {
        let (cause, remedy) = (cause.to_string(), remedy.into());
        Self::Unloadable(Arc::new(Unloadable { reason, cause, remedy, kernels: Vec::new() }))
    }

    /// Names the kernels that are lost, if this is for want of code that can run.
    pub fn losing(self, kernels: impl FnOnce() -> Vec<String>) -> Self {
        match &self {
            Self::Unloadable(problem) if matches!(problem.reason, Reason::NoCode) => {
                Self::Unloadable(Arc::new(Unloadable { kernels: kernels(), ..Unloadable::clone(problem) }))
            }
            _ => self,
        }
    }
}

/// A fault as the program sees it.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    /// The number that its report gives.
    pub code: u32,
}

/// Why GPU code cannot be loaded.
#[derive(Clone, Debug)]
pub struct Unloadable {
    pub reason: Reason,
    pub cause: String,
    pub remedy: String,
    /// The symbols of the kernels that are lost, where they are known.
    kernels: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// The container is damaged, or is no container.
    Image,
    /// It holds nothing that the device can run.
    NoCode,
    /// The code does not parse or link.
    Code,
}

impl Unloadable {
    pub fn finding(&self) -> Finding {
        let kernel = self.kernels.first().map(|symbol| symbols::demangle(symbol).base);
        let what = match (&kernel, self.kernels.len()) {
            (None, _) => "GPU code".to_owned(),
            (Some(name), 1) => format!("the kernel `{name}`"),
            (Some(name), count) => format!("`{name}` and the rest of {count} kernels"),
        };
        Finding {
            kernel,
            ..Finding::unsupported(format!("cannot load {what}: {}", self.cause), &self.remedy)
        }
    }
}
