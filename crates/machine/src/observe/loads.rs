//! Several plain loads that an observer hears of at once, so that it does what they have in common only once.

use std::sync::Arc;

use lanes::{Row, row};

use super::{At, CodePath, MemoryAccess, Shape, Stored, Strength, Target};
use crate::CallStack;
use crate::fault::Access;

/// Loads that the same lanes are about to make from one target, in order and with nothing else in between.
pub struct Loads<'a> {
    pub target: Target<'a>,
    /// As [`MemoryAccess::memory`].
    pub memory: *const u8,
    /// Code that makes them again gives the very same list, so an observer can keep what it works out from it.
    pub loads: &'a Arc<[Load]>,
    /// Places in the target, from which those of the loads are counted.
    pub origins: &'a [u64],
    /// The stack of the load with a [`Load::step`].
    pub stack: &'a dyn Fn(u32) -> CallStack,
}

#[derive(Clone)]
pub struct Load {
    /// Which instruction it is, in the producer's own terms, and the [key](CodePath::key) of its path.
    pub step: u32,
    pub key: u64,
    /// Lane 0's place is `offset` further than this one of the [origins](Loads::origins).
    pub origin: usize,
    pub offset: u64,
    pub spacing: Spacing,
    pub size: u32,
    /// As [`MemoryAccess::is_dead`].
    pub is_dead: bool,
}

#[derive(Clone)]
pub enum Spacing {
    Stride(u32),
    /// The bytes from lane 0's place to each lane's.
    Listed(Box<Row<i32>>),
}

impl Load {
    #[inline(always)]
    pub fn with_offsets<T>(&self, origins: &[u64], then: impl FnOnce(Shape<'_>) -> T) -> T {
        let (first, places) = (origins[self.origin].wrapping_add(self.offset), &mut None);
        then(match &self.spacing {
            &Spacing::Stride(stride) => Shape::Strided { first, stride: stride.into() },
            Spacing::Listed(distances) => Shape::Scattered(
                places.insert(row::from_fn(|lane| first.wrapping_add_signed(distances[lane].into()))),
            ),
        })
    }
}

struct Path<'a>(&'a Loads<'a>, &'a Load);

impl CodePath for Path<'_> {
    fn key(&self) -> u64 {
        self.1.key
    }

    fn stack(&self) -> CallStack {
        (self.0.stack)(self.1.step)
    }
}

impl<'a> Loads<'a> {
    pub fn code(&'a self, load: &'a Load) -> impl CodePath {
        Path(self, load)
    }

    /// Gives `then` one of the loads as the event that it would be on its own.
    pub fn alone<T>(
        &self,
        at: &At<'_>,
        load: &Load,
        then: impl FnOnce(&At<'_>, &MemoryAccess<'_>) -> T,
    ) -> T {
        let (&Loads { target, memory, .. }, &Load { size, is_dead, .. }) = (self, load);
        let (access, strength, stored) = (Access::Read, Strength::Plain, Stored::NONE);
        load.with_offsets(self.origins, |offsets| {
            let event = MemoryAccess { access, strength, target, offsets, size, memory, stored, is_dead };
            then(&At { code: &Path(self, load), ..*at }, &event)
        })
    }
}
