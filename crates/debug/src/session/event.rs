//! What came of a motion.

use report::Finding;

use super::Position;
use crate::target::{ThreadId, WatchKind};
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct Event {
    pub cause: Cause,
    /// The thread that now has the focus, if a kernel is running.
    pub thread: Option<ThreadId>,
    /// Whether that is another thread than before.
    pub has_new_focus: bool,
    /// Whether it is in another call than before.
    pub has_new_frame: bool,
    /// Sentences about what happened on the way, such as the end of a watchpoint.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// A kernel is at the start of its body.
    Launched,
    /// The thread is about to run the last instruction of its launch.
    Ending,
    /// Never empty.
    Breakpoints(Vec<Hit>),
    /// Never empty.
    Watchpoints(Vec<Access>),
    BadCondition {
        number: u32,
        error: String,
    },
    /// A step has ended.
    Arrived,
    /// A call has ended, with its value if it has one that is known.
    Returned(Option<Value>),
    /// The thread that was stepping has ended.
    ThreadExited,
    /// This and the other findings have their host frames resolved.
    Fault(Box<Finding>),
    Finding(Box<Finding>),
    ApiFailure(Box<Finding>),
    Interrupted,
    /// Going back has ended, for the reason in this clause.
    NoMoreHistory(String),
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
    },
}

/// A breakpoint or watchpoint that stopped the program. A temporary one has been deleted.
#[derive(Clone, Debug)]
pub struct Hit {
    pub number: u32,
    pub is_temporary: bool,
    pub commands: Vec<String>,
    /// See [`Breakpoint::prints`](super::Breakpoint::prints).
    pub prints: Option<String>,
}

/// What a thread did to a watched value.
#[derive(Clone, Debug)]
pub struct Access {
    pub hit: Hit,
    pub kind: WatchKind,
    pub expression: String,
    pub wrote: bool,
    /// The value before, in the direction of travel, if it has changed.
    pub old: Option<String>,
    pub new: String,
    /// Where the access is. Going forward, the thread may already be on the next line.
    pub position: Option<Position>,
}

impl Event {
    /// The breakpoints and watchpoints that caused it.
    pub fn hits(&self) -> Vec<&Hit> {
        match &self.cause {
            Cause::Breakpoints(hits) => hits.iter().collect(),
            Cause::Watchpoints(accesses) => accesses.iter().map(|access| &access.hit).collect(),
            _ => Vec::new(),
        }
    }
}
