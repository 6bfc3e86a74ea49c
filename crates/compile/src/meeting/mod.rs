//! The places where threads wait for each other.
//!
//! An AMD wave runs in lockstep: it takes one arm of a branch to its end, and only then the other. NVIDIA's lanes may
//! wait for each other across arms, and its warps always can, while a wave of 64 holds two of them. Most kernels never
//! do so, and there a meeting is just an instruction. [`flow`] finds the others, which get a [`scheduler`].

mod flow;
mod luggage;
mod scheduler;

use ptx::link::FunctionId;
use ptx::syntax;

pub use self::flow::{Flow, Step};
pub use self::scheduler::Scheduler;
use crate::instruction::Instruction;
use crate::ir::{BOOL, Code, U32, Value};

/// Before this architecture, a warp ran in lockstep too.
const FIRST_WITH_INDEPENDENT_THREADS: u32 = 70;

/// An instruction that reads what other threads may write, by its function and its line.
pub type Poll = (FunctionId, u32);

/// Each takes two words, `a` and `b`, from every lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meeting {
    /// Waits for nobody, but lets the others run.
    Yield,
    WarpBarrier,
    /// Gives the `a` of the lane `b`.
    Shuffle,
    /// Gives the members whose `a` is not zero.
    Ballot,
    /// Gives the members that have the same `a` and `b`.
    Match,
    /// Combines the members' `a` by the operation that `b` numbers.
    Reduce,
    /// Counts the warp at a barrier that opens for `b` threads, and gives its last opening. `a` is its number and a vote.
    Arrive,
    BlockBarrier,
    /// A barrier that gives the number of threads whose `a` is not zero.
    BlockCount,
}

#[derive(Clone, Copy)]
pub struct Offer<'c> {
    pub a: Value<'c>,
    pub b: Value<'c>,
    /// The lanes of the warp that are named.
    pub members: Value<'c>,
}

impl<'c> Offer<'c> {
    /// Nothing, from all lanes.
    pub fn empty(code: &'c Code) -> Self {
        Self { a: code.integer(U32, 0), b: code.integer(U32, 0), members: code.integer(U32, -1) }
    }
}

pub struct Answer<'c> {
    pub value: Value<'c>,
    /// The members that have come, which leaves out those that have exited.
    pub present: Value<'c>,
}

impl Meeting {
    fn is_of_block(self) -> bool {
        self >= Self::BlockBarrier
    }

    /// Holds the meeting among the lanes that are active.
    pub fn hold(self, Offer { a, b, members }: Offer<'_>) -> Answer<'_> {
        let code = a.code;
        let nothing = |function: &str| {
            code.call_void(function, &[]);
            a
        };
        let value = match self {
            Self::Yield => a,
            Self::WarpBarrier => nothing("ptx.warp.barrier"),
            Self::Shuffle => code.call(U32, "ptx.shuffle", &[a, b]),
            Self::Ballot => ballot(a.is_not(0)) & members,
            Self::Match => code.call(U32, "ptx.match", &[a, b]) & members,
            Self::Reduce => code.call(U32, "ptx.reduce", &[a, b, members]),
            Self::Arrive => code.call(U32, "ptx.barrier.arrive", &[a, b]),
            Self::BlockBarrier => nothing("ptx.barrier"),
            Self::BlockCount => code.call(U32, "ptx.barrier.count", &[a]),
        };
        let asks_who_came = matches!(self, Self::Ballot | Self::Match);
        Answer {
            value,
            present: if asks_who_came { ballot(code.integer(BOOL, 1)) & members } else { members },
        }
    }
}

/// The active lanes of the thread's own warp for which the condition holds.
pub fn ballot(condition: Value<'_>) -> Value<'_> {
    condition.code.call(U32, "ptx.ballot", &[condition])
}

pub fn may_wait(instruction: &syntax::Instruction) -> bool {
    let is_strong = |modifier: &syntax::Name| {
        matches!(modifier.as_str(), "volatile" | "relaxed" | "acquire" | "cv" | "cg")
    };
    match instruction.opcode.as_str() {
        "ld" => instruction.modifiers.iter().any(is_strong),
        opcode => {
            matches!(opcode, "atom" | "bar" | "barrier" | "elect" | "match" | "redux" | "shfl" | "vote")
        }
    }
}

impl<'c> Instruction<'_, 'c> {
    /// No value from before this may be used after it, since other lanes' code may run in between.
    pub fn meet(&mut self, meeting: Meeting, offer: Offer<'c>) -> Answer<'c> {
        self.step.varies = true;
        self.function.flow.add_meeting(self.code.block(), meeting);
        match &mut self.function.scheduler {
            Some(scheduler) => scheduler.meet(meeting, offer),
            None => meeting.hold(offer),
        }
    }

    /// Comes first in an instruction by which a thread could wait for another to write.
    pub fn poll(&mut self) {
        let (id, linked) = (self.function.frame.id, self.function.unit.linked);
        let poll = (id, self.syntax.line);
        self.step.varies = true;
        let has_independent_lanes =
            linked.module(linked.module_of(id)).target.sm >= FIRST_WITH_INDEPENDENT_THREADS;
        if has_independent_lanes || self.function.unit.has_waves_of_64() {
            self.step.poll = Some((poll, self.code.block()));
        }
        if self.function.scheduler.as_ref().is_some_and(|scheduler| scheduler.spins.contains(&poll)) {
            self.meet(Meeting::Yield, Offer::empty(self.code));
        }
    }
}
