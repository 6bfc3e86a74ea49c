//! How a target is told to move, what may stop it, and why it stopped.

use report::Finding;
use serde::{Deserialize, Serialize};

use super::{BlockId, Pc, ThreadId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Motion {
    Begin {
        direction: Direction,
        goal: Goal,
        /// Every goal but [`Goal::Continue`] needs one. Its warp runs first.
        focus: Option<ThreadId>,
        /// The frame that the goal is about, counted from the innermost, with inlined and hidden ones.
        frame: u32,
    },
    /// Goes on with the last motion, after a stop that the user need not see.
    Again,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Forward,
    /// Within the focused launch.
    Reverse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Continue,
    /// `stepi` and `nexti`.
    Instruction {
        enters_calls: bool,
    },
    /// `step` and `next`. Code without lines, and the toolkit's own, is never entered.
    Line {
        enters_calls: bool,
    },
    /// Out of the frame: to its caller after the call or, in reverse, before it.
    Finish,
    /// `until`: as `next`, but not round a loop.
    Onward,
    /// `until LOCATION` and `advance`: to one of these, or out of the frame. `until` stops at them only in the frame itself.
    Reach {
        places: Vec<Pc>,
        in_any_frame: bool,
    },
}

/// Everything that stops a moving target, besides its goal and faults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traps {
    pub breakpoints: Vec<Breakpoint>,
    pub watchpoints: Vec<Watchpoint>,
    pub on_launch: bool,
    /// At the last instruction of each launch, from where all of it can be run backwards.
    pub on_launch_end: bool,
    pub on_api_failure: bool,
}

/// Stops each warp once each time that it comes to a place. While a thread steps, it stops no other warp.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub number: u32,
    /// Each with the number of inlined calls that start there and are deeper than the line that was asked for. The
    /// condition is read in the frame of that line.
    pub places: Vec<(Pc, u32)>,
    /// Evaluated for each lane.
    pub condition: Option<String>,
    /// The only one that it stops, if it is not for all.
    pub warp: Option<super::WarpId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watchpoint {
    pub number: u32,
    pub kind: WatchKind,
    pub watched: Watched,
    /// Evaluated for the thread that hits it, where it then is.
    pub condition: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WatchKind {
    /// A write that changes the value.
    Write,
    Read,
    Access,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Watched {
    /// Global or constant memory.
    Global {
        address: u64,
        length: u64,
    },
    Shared {
        block: BlockId,
        address: u64,
        length: u64,
    },
    Local {
        thread: ThreadId,
        address: u64,
        length: u64,
    },
    /// An expression that is not one range of memory, such as a variable in a register. It is evaluated after each
    /// instruction that `thread` runs in `frame`, which is counted from the outermost, with inlined ones.
    Expression {
        thread: ThreadId,
        frame: u32,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub reason: Reason,
    /// The thread to focus on, if any kernel is running.
    pub thread: Option<ThreadId>,
    /// How many of its innermost frames are inlined calls that it has not yet stepped into.
    pub hidden: u32,
    /// Whether the target is at an earlier point than it has been.
    pub is_in_past: bool,
    /// Watchpoints whose block, thread or frame has ended, and that can never be hit again.
    pub expired: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    /// There is a new module, in which breakpoints may have places. None of its code has run.
    Loaded,
    /// The process has ended, and another of the same program has started a GPU, in which every name is new.
    NewProcess,
    /// The thread is at the start of its kernel's body.
    Launched,
    /// The thread is about to run the last instruction of its launch.
    Ending,
    Breakpoints(Vec<u32>),
    /// Going forward the thread has just made the access, and in reverse it is about to.
    Watchpoints(Vec<WatchHit>),
    /// The condition of a breakpoint or watchpoint could not be evaluated.
    BadCondition {
        number: u32,
        error: String,
    },
    /// The goal was reached.
    Arrived,
    /// The goal [`Goal::Finish`] was reached, from a real call that gave these bytes.
    Returned(Vec<u8>),
    /// The thread that was stepping has exited.
    ThreadExited,
    /// The thread is at the instruction that faulted, or the launch cannot go on. Resuming ends the launch, unless
    /// something has been changed, when the instruction is tried again.
    Fault(Box<Finding>),
    /// A check has found something, in the thread if there is one and otherwise on the host.
    Finding(Box<Finding>),
    /// The host thread is still inside the call.
    ApiFailure(Box<Finding>),
    Interrupted,
    /// Going back has ended, for the reason in this clause.
    NoMoreHistory(String),
    /// With the program's exit code, or the signal that ended it.
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WatchHit {
    pub number: u32,
    /// The instruction that made the access.
    pub pc: Pc,
    pub wrote: bool,
    /// The bytes before and after, in the direction of travel. Empty if an expression had no value.
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}
