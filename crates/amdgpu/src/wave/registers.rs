//! A wave's scalar and vector registers.

use lanes::{Mask, Row, WIDTH};

use crate::isa::EXEC;
use crate::lower::{FIRST_VECTOR, Slot};

/// A word for each of 32 lanes.
#[derive(Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub Row<u32>);

impl Line {
    pub const ZERO: Line = Line([0; WIDTH]);
}

#[derive(Clone)]
pub struct Registers {
    /// With room for a pair at any index.
    pub scalars: [u32; 257],
    /// Each vector register's rows in turn.
    pub lines: Vec<Line>,
    /// One for a wave of 32 lanes, and two for one of 64.
    pub rows: usize,
    /// Every lane that the wave has room for.
    all: u64,
}

impl Registers {
    pub fn new(wave_size: u32) -> Registers {
        let width = wave_size as usize;
        Registers { scalars: [0; _], lines: Vec::new(), rows: width / WIDTH, all: Mask::first(width).0 }
    }

    /// Leaves this many vector registers, and zero in all that an instruction can name.
    pub fn reset(&mut self, count: usize) {
        self.scalars.fill(0);
        self.lines.truncate(usize::from(FIRST_VECTOR) * self.rows);
        self.reserve(count);
    }

    #[inline(always)]
    pub fn reserve(&mut self, count: usize) {
        if self.lines.len() < count * self.rows {
            self.lines.resize(count * self.rows, Line::ZERO);
        }
    }

    /// The vector registers, temporaries included.
    pub fn count(&self) -> usize {
        self.lines.len() / self.rows
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.rows * WIDTH
    }

    #[inline(always)]
    fn pair(&self, index: u8) -> u64 {
        u64::from(self.scalars[usize::from(index)]) | u64::from(self.scalars[usize::from(index) + 1]) << 32
    }

    #[inline(always)]
    pub fn exec(&self) -> Mask {
        Mask(self.pair(EXEC) & self.all)
    }

    /// The first two words of a slot that is not a vector.
    #[inline(always)]
    pub fn scalar(&self, slot: Slot) -> u64 {
        let constant = if let Slot::Constant(value) = slot { value } else { 0 };
        let Slot::Scalar { index, words } = slot else { return constant };
        if words == 1 { self.scalars[usize::from(index)].into() } else { self.pair(index) }
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, slot: Slot, value: u64) {
        if let Slot::Scalar { index, words } = slot {
            // A pair is written at once, since a processor stalls on reading one that was written in halves.
            match words {
                ..2 => self.scalars[usize::from(index)] = value as u32,
                _ => bytemuck::cast_slice_mut(&mut self.scalars[index.into()..][..2])
                    .copy_from_slice(&value.to_le_bytes()),
            }
        }
    }

    #[inline(always)]
    pub fn row(&self, vector: Slot, word: u8, half: usize) -> &Row<u32> {
        &self.lines[(vector.register() + usize::from(word)) * self.rows + half].0
    }

    #[inline(always)]
    pub fn row_mut(&mut self, vector: Slot, word: u8, half: usize) -> &mut Row<u32> {
        &mut self.lines[(vector.register() + usize::from(word)) * self.rows + half].0
    }

    fn lanes(&self, register: usize) -> &[u32] {
        bytemuck::cast_slice(&self.lines[register * self.rows..][..self.rows])
    }

    /// The first two words of any slot in one lane.
    pub fn get(&self, slot: Slot, lane: usize) -> u64 {
        let Slot::Vector { words, .. } = slot else { return self.scalar(slot) };
        let word = |index: usize| u64::from(self.lanes(slot.register() + index)[lane]);
        if words > 1 { word(0) | word(1) << 32 } else { word(0) }
    }

    /// The same in every lane.
    pub fn values(&self, slot: Slot) -> [u64; 64] {
        let mut values = [self.scalar(slot); 64];
        if let Slot::Vector { words, .. } = slot {
            for word in 0..usize::from(words.min(2)) {
                let lanes = values.iter_mut().zip(self.lanes(slot.register() + word));
                lanes.for_each(|(value, &part)| *value |= u64::from(part) << (32 * word));
            }
        }
        values
    }

    /// A scalar slot gets the value of the lowest lane.
    fn set_each(&mut self, slot: Slot, lanes: Mask, value: impl Fn(usize) -> u64) {
        let Slot::Vector { words, .. } = slot else {
            return self.set_scalar(slot, value(lanes.lowest().unwrap_or(0)));
        };
        for word in 0..usize::from(words.min(2)) {
            let rows = &mut self.lines[(slot.register() + word) * self.rows..][..self.rows];
            let parts: &mut [u32] = bytemuck::cast_slice_mut(rows);
            (lanes & Mask(self.all))
                .into_iter()
                .for_each(|lane| parts[lane] = (value(lane) >> (32 * word)) as u32);
        }
    }

    pub fn set(&mut self, slot: Slot, lanes: Mask, value: u64) {
        self.set_each(slot, lanes, |_| value);
    }

    pub fn set_values(&mut self, slot: Slot, values: &[u64; 64], lanes: Mask) {
        self.set_each(slot, lanes, |lane| values[lane]);
    }
}
