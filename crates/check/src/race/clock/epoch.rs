//! Who made an access, and when.

use machine::cluster::Tiling;

/// A thread of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Seat(pub u16);

impl Seat {
    pub const BITS: u32 = 12;

    #[inline]
    pub fn new(warp: usize, lane: usize) -> Seat {
        Seat((warp << 6 | lane) as u16)
    }

    #[inline]
    pub fn warp(self) -> usize {
        usize::from(self.0 >> 6)
    }

    #[inline]
    pub fn lane(self) -> usize {
        usize::from(self.0 & 63)
    }
}

/// A task that touches memory. A chain is a series of tasks of which each follows the one before, as in a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TaskId {
    pub chain: u32,
    /// Counted from 1 in the order in which the machine's tasks start.
    pub number: u64,
}

/// Who made an access, and when by the time of their block. A copy or set is one thread of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Epoch {
    pub task: TaskId,
    pub block: u64,
    pub seat: Seat,
    pub time: u64,
}

/// No launch gets as far as a block whose index needs more bits.
const BLOCK_BITS: u32 = 40;

impl Epoch {
    /// The epoch of a [transfer](super::transfers) that this thread starts in a channel, which is counted from 1.
    pub fn through(self, channel: u32) -> Epoch {
        Epoch { block: self.block | u64::from(channel) << BLOCK_BITS, ..self }
    }

    pub fn is_of_transfer(&self) -> bool {
        self.block >> BLOCK_BITS != 0
    }

    /// The thread that started the transfer, or else this very one.
    pub fn issuer(self) -> Epoch {
        Epoch { block: self.block % (1 << BLOCK_BITS), ..self }
    }

    pub fn shares_cluster(&self, other: &Epoch, tiling: Tiling) -> bool {
        let cluster = |epoch: &Epoch| tiling.seat_of(epoch.issuer().block).0;
        self.task == other.task && cluster(self) == cluster(other)
    }

    #[inline]
    pub fn shares_block(&self, other: &Epoch) -> bool {
        self.task == other.task && self.block == other.block
    }

    pub fn shares_thread(&self, other: &Epoch) -> bool {
        self.shares_block(other) && self.seat == other.seat
    }
}
