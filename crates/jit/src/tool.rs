//! What compiled code tells a tool about its accesses: a batch at a time, and before it makes any of them.

use lanes::Row;

use crate::pattern::Pattern;

/// What the program's tool needs, in the variants [for it](crate::Variant::for_tool).
#[derive(Clone, Copy)]
pub struct Tool {
    /// Whether each jump and branch is [stepped](crate::Host::step) before it is taken.
    pub sees_branches: bool,
    /// Whether only handlers may store.
    pub makes_stores: bool,
}

/// One access of a batch, but for where its guard finds it.
#[derive(Clone)]
pub struct Member {
    pub pc: u32,
    pub pointer: u8,
    pub offset: i64,
    pub wide: bool,
    pub pattern: Pattern,
    pub stride: Option<i32>,
}

/// Accesses of one straight run, in order. Each is aligned and inside one object, its idle lanes too.
#[derive(Clone, Copy)]
pub struct Batch<'b> {
    pub(crate) members: &'b [Member],
    pub(crate) origins: &'b [u64],
}

/// An access that the running lanes are about to make.
pub struct Announced<'b> {
    pub pc: u32,
    /// Its place among the batch's [origins](Batch::origins).
    pub origin: usize,
    /// The address of lane 0, whether or not it is running.
    pub first: u64,
    /// The bytes from there to each lane's.
    pub offsets: &'b Row<i32>,
    /// The bytes from each lane to the next, if those are all the same.
    pub stride: Option<i32>,
}

impl<'b> Batch<'b> {
    /// Batches that agree in this differ only by their origins, for as long as the function lives.
    #[inline(always)]
    pub fn identity(self) -> usize {
        self.members.as_ptr().addr()
    }

    /// Each access lies at a fixed distance from one of these addresses, in the object of all that share it.
    #[inline(always)]
    pub fn origins(self) -> &'b [u64] {
        self.origins
    }

    /// There is always one with the index 0.
    #[inline(always)]
    pub fn access(self, index: usize) -> Announced<'b> {
        let Member { pc, pointer, offset, wide, ref pattern, stride } = self.members[index];
        let first = self.origins[usize::from(pointer)].wrapping_add_signed(offset);
        let first = if wide { first } else { i64::from(first as i32) as u64 };
        Announced { pc, origin: pointer.into(), first, offsets: &pattern.0, stride }
    }

    #[inline(always)]
    pub fn accesses(self) -> impl Iterator<Item = Announced<'b>> {
        (0..self.members.len()).map(move |index| self.access(index))
    }
}

impl Announced<'_> {
    #[inline(always)]
    pub fn addresses(&self) -> Row<u64> {
        lanes::row::from_fn(|lane| self.first.wrapping_add_signed(self.offsets[lane].into()))
    }
}
