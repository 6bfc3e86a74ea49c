//! Which bits of memory have been given a value.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

use lanes::Mask;
use parking_lot::Mutex;

use super::backing::Backing;
use super::{Poison, Undefined};
use crate::observe::Shape;

/// The bytes that share a [`State`].
const CHUNK: usize = 64;

#[derive(Clone, Copy)]
enum State {
    /// Its bits tell, and have only been gaining values. Whoever defines the last may say so without a lock.
    Filling = 0,
    /// Every bit is defined, whatever its bits say.
    Defined = 1,
    /// Its bits tell, and something undefined has been stored in it.
    Spoilt = 2,
}

/// The definedness of a range of memory: a state for each chunk, a bit for each bit of the chunks that are not wholly
/// defined, and an origin for each word that holds copied poison. Pages of each cost nothing until they are touched.
///
/// Like the memory itself it is shared without locks, so it is exact for programs without races.
pub struct Definedness {
    states: Backing,
    /// Ones for the defined bits.
    bits: Backing,
    origins: Backing,
    size: usize,
    /// What a byte of `states` is XORed with, so that zero is the first state.
    flip: u8,
    has_origins: AtomicBool,
    abandoned: AtomicBool,
    /// Held while the bits of a defined chunk are brought up to date.
    spoiling: Mutex<()>,
}

impl Definedness {
    pub fn new(size: u64, starts_defined: bool) -> Option<Definedness> {
        Some(Definedness {
            // States are read eight at a time.
            states: Backing::private(size.div_ceil(CHUNK as u64) + 8)?,
            bits: Backing::private(size)?,
            origins: Backing::private(size.checked_next_multiple_of(4)?)?,
            size: size as usize,
            flip: if starts_defined { State::Defined } else { State::Filling } as u8,
            has_origins: AtomicBool::new(false),
            abandoned: AtomicBool::new(false),
            spoiling: Mutex::new(()),
        })
    }

    /// The poison of up to 8 bytes.
    #[inline]
    pub fn get(&self, offset: usize, size: usize) -> Poison {
        if self.vouches_for(offset..offset + size) { Poison::NONE } else { self.look_up(offset, size) }
    }

    fn look_up(&self, offset: usize, size: usize) -> Poison {
        let bits = (0..size.min(8))
            .fold(0, |bits, byte| bits | u64::from(self.undefined_bits(offset + byte)) << (8 * byte));
        if bits == 0 || self.abandoned.load(Relaxed) {
            return Poison::NONE;
        }
        // SAFETY: the word holds a byte of the range.
        Poison { bits, origin: unsafe { self.origin(offset + bits.trailing_zeros() as usize / 8).read() } }
    }

    /// Whether the states alone show a range to be defined, which takes a step for every 512 bytes.
    #[inline(always)]
    pub fn vouches_for(&self, range: Range<usize>) -> bool {
        self.check(&range);
        let defined = u64::from_le_bytes([State::Defined as u8 ^ self.flip; 8]);
        let (mut chunk, end) = (range.start / CHUNK, range.end.div_ceil(CHUNK));
        while chunk < end {
            // SAFETY: the chunk exists, and there is room for seven more after the last.
            let states = unsafe { self.states.start().add(chunk).cast::<[u8; 8]>().read() };
            if (u64::from_le_bytes(states) ^ defined) << (8 * 8usize.saturating_sub(end - chunk)) != 0 {
                return false;
            }
            chunk += 8;
        }
        true
    }

    #[inline(always)]
    pub fn is_defined(&self, range: Range<usize>) -> bool {
        self.vouches_for(range.clone()) || self.has_defined_bits(range)
    }

    /// Whether every bit is defined in the `size` bytes of each of `lanes`.
    #[inline]
    pub fn are_defined(&self, offsets: Shape<'_>, lanes: Mask, size: u32) -> bool {
        match offsets.solid(lanes, size) {
            Some(range) => self.is_defined(range),
            None => each_range(offsets, lanes, size)
                .all(|range| self.is_in_defined_chunk(&range) || self.has_defined_bits(range)),
        }
    }

    /// Defines the `size` bytes of each of `lanes`.
    #[inline]
    pub fn define_lanes(&self, offsets: Shape<'_>, lanes: Mask, size: u32) {
        match offsets.solid(lanes, size) {
            Some(range) => self.define(range.start, range.len()),
            None => each_range(offsets, lanes, size)
                .filter(|range| !self.is_in_defined_chunk(range))
                .for_each(|range| self.define_anew(range)),
        }
    }

    #[inline]
    pub fn set(&self, offset: usize, size: usize, poison: Poison) {
        if poison.is_none() { self.define(offset, size) } else { self.poison(offset..offset + size, poison) }
    }

    #[inline]
    pub fn define(&self, offset: usize, length: usize) {
        if !self.vouches_for(offset..offset + length) {
            self.define_anew(offset..offset + length);
        }
    }

    /// Makes a range undefined and unread, as if it were newly allocated.
    pub fn forget(&self, offset: usize, length: usize) {
        let range = offset..offset + length;
        self.check(&range);
        if self.abandoned.load(Relaxed) {
            return;
        }
        let (whole, ends) = self.split(&range);
        ends.iter().filter(|end| !end.is_empty()).for_each(|end| self.spoil(end.start / CHUNK));
        self.enter_all(whole, State::Filling);
        // SAFETY: the range was checked.
        unsafe { self.bits.zero(self.bits.start().add(offset), length) };
        if self.has_origins.load(Relaxed) {
            let words = offset.next_multiple_of(4)..range.end.next_multiple_of(4);
            // SAFETY: `origins` reaches the end of the range's last word.
            unsafe { self.origins.zero(self.origins.start().add(words.start), words.len()) };
        }
    }

    /// Gives a range the definedness of another's.
    pub fn copy(&self, offset: usize, from: &Definedness, from_offset: usize, length: usize) {
        const PIECE: usize = 4096;
        let mut start = 0;
        while start < length {
            let end = length.min((offset + start + 1).next_multiple_of(PIECE) - offset);
            if from.is_defined(from_offset + start..from_offset + end) {
                self.define(offset + start, end - start);
            } else {
                for at in (start..end).step_by(4) {
                    let size = 4.min(end - at);
                    self.set(offset + at, size, from.get(from_offset + at, size));
                }
            }
            start = end;
        }
    }

    /// The runs of bytes in which no bit is defined.
    pub fn undefined_ranges(&self) -> Vec<Range<usize>> {
        let mut ranges = Vec::<Range<usize>>::new();
        if self.abandoned.load(Relaxed) {
            return ranges;
        }
        for piece in pieces(0..self.size).filter(|piece| !self.is_in_defined_chunk(piece)) {
            for (byte, _) in piece.clone().zip(self.bits(piece)).filter(|(_, bits)| **bits == 0) {
                match ranges.last_mut().filter(|last| last.end == byte) {
                    Some(last) => last.end += 1,
                    None => ranges.push(byte..byte + 1),
                }
            }
        }
        ranges
    }

    /// Takes everything as defined from now on, because writes that nobody watched may have happened.
    pub fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
    }

    #[inline(always)]
    fn is_in_defined_chunk(&self, range: &Range<usize>) -> bool {
        range.start % CHUNK + range.len() <= CHUNK && self.is(range.start / CHUNK, State::Defined)
    }

    fn has_defined_bits(&self, range: Range<usize>) -> bool {
        self.abandoned.load(Relaxed)
            || pieces(range).all(|piece| self.is_in_defined_chunk(&piece) || self.are_all_set(piece))
    }

    fn are_all_set(&self, range: Range<usize>) -> bool {
        let (words, rest) = self.bits(range).as_chunks::<4>();
        words.iter().all(|&word| word == [u8::MAX; 4]) && rest.iter().all(|&bits| bits == u8::MAX)
    }

    fn undefined_bits(&self, byte: usize) -> u8 {
        if self.is(byte / CHUNK, State::Defined) { 0 } else { !self.bits(byte..byte + 1)[0] }
    }

    fn define_anew(&self, range: Range<usize>) {
        self.check(&range);
        if self.abandoned.load(Relaxed) {
            return;
        }
        let (whole, ends) = self.split(&range);
        self.enter_all(whole, State::Defined);
        for end in ends.into_iter().filter(|end| !end.is_empty() && !self.is_in_defined_chunk(end)) {
            let chunk = end.start / CHUNK;
            self.set_all(end);
            if self.is(chunk, State::Filling) && self.are_all_set(self.bytes_of(chunk)) {
                let [filling, defined] = [State::Filling, State::Defined].map(|state| self.code(state));
                _ = self.state(chunk).compare_exchange(filling, defined, Relaxed, Relaxed);
            }
        }
    }

    fn poison(&self, range: Range<usize>, poison: Poison) {
        self.check(&range);
        pieces(range.clone()).for_each(|piece| self.spoil(piece.start / CHUNK));
        if !self.has_origins.load(Relaxed) {
            self.has_origins.store(true, Relaxed);
        }
        for (byte, bits) in range.zip(poison.bits.to_le_bytes()) {
            // SAFETY: the range was checked, and the word holds a byte of it.
            unsafe {
                self.bits.start().add(byte).write(!bits);
                if bits != 0 {
                    self.origin(byte).write(poison.origin);
                }
            }
        }
    }

    /// Makes a chunk's bits tell, so that some can be cleared.
    fn spoil(&self, chunk: usize) {
        if !self.is(chunk, State::Spoilt) {
            let _turn = self.spoiling.lock();
            if self.is(chunk, State::Defined) {
                self.set_all(self.bytes_of(chunk));
            }
            self.state(chunk).store(self.code(State::Spoilt), Release);
        }
    }

    /// The chunks that a range covers, and its bytes before and after them.
    #[inline]
    fn split(&self, range: &Range<usize>) -> (Range<usize>, [Range<usize>; 2]) {
        let first = range.start.div_ceil(CHUNK);
        let end =
            if range.end == self.size { range.end.div_ceil(CHUNK) } else { range.end / CHUNK }.max(first);
        let [before, after] = [first, end].map(|chunk| range.end.min(chunk * CHUNK));
        (first..end, [range.start..before, after..range.end])
    }

    fn bytes_of(&self, chunk: usize) -> Range<usize> {
        chunk * CHUNK..self.size.min((chunk + 1) * CHUNK)
    }

    #[inline(always)]
    fn code(&self, state: State) -> u8 {
        state as u8 ^ self.flip
    }

    #[inline(always)]
    fn is(&self, chunk: usize, state: State) -> bool {
        self.state(chunk).load(Acquire) == self.code(state)
    }

    #[inline(always)]
    fn state(&self, chunk: usize) -> &AtomicU8 {
        assert!(chunk * CHUNK < self.size, "range outside its definedness");
        // SAFETY: the chunk exists.
        unsafe { AtomicU8::from_ptr(self.states.start().add(chunk)) }
    }

    /// `chunks` must come from [`Definedness::split`] of a checked range.
    #[inline]
    fn enter_all(&self, chunks: Range<usize>, state: State) {
        let start = self.states.start().wrapping_add(chunks.start);
        match self.code(state) {
            _ if chunks.is_empty() => {}
            // SAFETY: the chunks exist.
            0 => unsafe { self.states.zero(start, chunks.len()) },
            // SAFETY: the chunks exist.
            code => unsafe { start.write_bytes(code, chunks.len()) },
        }
    }

    /// The slice must be dropped before anything here writes.
    #[inline]
    fn bits(&self, range: Range<usize>) -> &[u8] {
        self.check(&range);
        // SAFETY: the range was checked.
        unsafe { std::slice::from_raw_parts(self.bits.start().add(range.start), range.len()) }
    }

    fn set_all(&self, range: Range<usize>) {
        self.check(&range);
        // SAFETY: the range was checked.
        unsafe { self.bits.start().add(range.start).write_bytes(u8::MAX, range.len()) };
    }

    #[inline(always)]
    fn check(&self, range: &Range<usize>) {
        assert!(range.start <= range.end && range.end <= self.size, "range outside its definedness");
    }

    fn origin(&self, offset: usize) -> *mut Undefined {
        self.origins.start().wrapping_add(offset & !3).cast()
    }
}

#[inline(always)]
fn each_range(offsets: Shape<'_>, lanes: Mask, size: u32) -> impl Iterator<Item = Range<usize>> {
    lanes
        .into_iter()
        .map(move |lane| offsets.at(lane) as usize)
        .map(move |start| start..start + size as usize)
}

/// The parts of a range that lie in one chunk each.
fn pieces(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let chunks = if range.is_empty() { 0..0 } else { range.start / CHUNK..range.end.div_ceil(CHUNK) };
    chunks.map(move |chunk| range.start.max(chunk * CHUNK)..range.end.min((chunk + 1) * CHUNK))
}

#[cfg(test)]
mod tests;
