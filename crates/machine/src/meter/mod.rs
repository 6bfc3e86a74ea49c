//! How a profiler counts what a launch does. Unlike an [observer](crate::observe), a meter changes nothing about how
//! the launch runs, and hears of straight runs of instructions rather than of each.

mod listing;

use std::ops::Range;
use std::sync::Arc;

use lanes::Mask;

pub use listing::{Class, Flops, Function, Instruction, Listing, Precision, Register};

use crate::Running;
use crate::fault::{Access, Space};

/// Measures one launch, whose blocks run on several workers at once.
pub trait LaunchMeter: Send + Sync {
    /// A meter for one worker's turn at the launch. It is dropped when the turn ends.
    fn lend(self: Arc<Self>, running: &Running) -> Box<dyn Meter>;
    /// No block will run again. Unless the launch `is_complete`, some were cut short or never ran.
    fn end(&self, running: &Running, is_complete: bool);
}

/// Hears what one worker runs. Instructions are indices into the kernel's [`Listing`].
///
/// An instruction's accesses come before the run that holds it, since only its end shows how long a run was. Those of a
/// guarded instruction come after that run and after its [decision](Meter::decided).
pub trait Meter: Send {
    /// The events that follow are those of the block with this index in launch order, which may have run before.
    fn enter_block(&mut self, index: u64);

    /// `lanes` of a warp have reached each of `instructions` in turn.
    fn ran(&mut self, warp: u32, instructions: Range<u32>, lanes: Mask);

    /// They did so without other lanes of their warp, which were waiting for memory to change.
    fn ran_ahead(&mut self, instructions: Range<u32>);

    /// Of the `lanes` that have just reached a guarded instruction or a branch, `chosen` take it. For a branch with
    /// many targets, those are the lanes that go where the lowest does.
    fn decided(&mut self, instruction: u32, lanes: Mask, chosen: Mask);

    /// That and [`Meter::ran`], for a run that ends with a branch.
    fn branched(&mut self, warp: u32, instructions: Range<u32>, branch: u32, lanes: Mask, chosen: Mask) {
        if !instructions.is_empty() {
            self.ran(warp, instructions, lanes);
        }
        self.decided(branch, lanes, chosen);
    }

    /// Lanes are about to access global, shared or local memory. The addresses have not been checked.
    fn access(&mut self, warp: u32, instruction: u32, request: &Request<'_>);

    /// The same for several requests, in order.
    fn access_together(&mut self, warp: u32, batch: &Batch<'_>) {
        (batch.each)(&mut |instruction, _, request| self.access(warp, instruction, request));
    }
}

/// Requests of global and shared memory that code makes together, again and again.
pub struct Batch<'a> {
    /// One of its instructions, which is always the same.
    pub instruction: u32,
    /// Batches that agree in these two differ only by their origins.
    pub identity: usize,
    pub lanes: Mask,
    /// Each request lies at a fixed distance from one of these. The high word of each decides the space.
    pub origins: &'a [u64],
    /// Spells the requests out, which takes much longer than counting them.
    pub each: &'a dyn Fn(TakeRequest<'_>),
}

/// Is given an instruction, the place of its origin, and its request.
pub type TakeRequest<'a> = &'a mut dyn FnMut(u32, usize, &Request<'_>);

/// One warp's access to one space.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub space: Space,
    pub access: Access,
    /// The bytes of each lane: a power of two.
    pub size: u32,
    /// There is always one.
    pub lanes: Mask,
    /// A lane's address in `space` is its base plus `offset`, wrapped to the width of the base.
    pub bases: Bases<'a>,
    pub offset: u64,
}

/// One for each lane of the warp, by lane number.
#[derive(Clone, Copy)]
pub enum Bases<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl Bases<'_> {
    /// The lanes that the warp has room for.
    pub fn width(self) -> usize {
        match self {
            Bases::Narrow(bases) => bases.len(),
            Bases::Wide(bases) => bases.len(),
        }
    }
}

impl Request<'_> {
    #[inline]
    pub fn address(&self, lane: usize) -> u64 {
        match self.bases {
            Bases::Narrow(bases) => bases[lane].wrapping_add(self.offset as u32).into(),
            Bases::Wide(bases) => bases[lane].wrapping_add(self.offset),
        }
    }
}
