//! Loads and stores, with shortcuts for unwatched lanes that all reach one object.

use lanes::simd::Routine;
use lanes::{Mask, Row, WIDTH, row};
use machine::fault::Space;
use machine::hang::Poll;

use super::Steps;
use super::address::{Addressing, Transfer};
use crate::lower::{Slot, Step};
use crate::system;
use crate::wave::Exec;

static ZEROS: Row<u32> = [0; WIDTH];

/// The line, among those set aside for broadcasts, that holds the distances of scattered lanes.
const DISTANCES: usize = 0;

/// Where the lanes of one row are.
#[derive(Clone, Copy)]
enum Spot {
    /// All are at one place.
    Uniform(*mut u8),
    /// All are active, and each one's word follows the last's.
    Contiguous(*mut u8),
    /// Each is at its [distance](DISTANCES) from here, within bounds. Inactive lanes have distance zero.
    Scattered(*mut u8),
    /// All are at one place in their own scratch memory, whose first line this is.
    Scratch(usize),
}

impl Exec<'_> {
    /// Finds the lanes of one row, if a shortcut serves them.
    #[inline(always)]
    fn spot<const WRITES: bool>(
        &mut self,
        step: &Step,
        transfer: &Transfer,
        half: usize,
        lanes: Mask,
    ) -> Option<Spot> {
        let (registers, leader) = (&self.wave.registers, lanes.lowest()? % WIDTH);
        let [vector, _, base, _] = step.sources;
        let own = if vector == Slot::None { &ZEROS } else { registers.row(vector, 0, half) };
        let (scalar, offset) = (registers.scalar(base), transfer.offset);
        // A lane's address is `origin` plus the 32-bit sum of its own part and `added`.
        let (mut space, mut origin, mut added) = match transfer.addressing {
            Addressing::Global | Addressing::Flat => {
                let mut start = scalar;
                if vector.words() == 2 {
                    let high = registers.row(vector, 1, half);
                    if row::or_over(
                        lanes,
                        #[inline(always)]
                        |lane| high[lane] ^ high[leader],
                    ) != 0
                    {
                        return None;
                    }
                    start = u64::from(high[leader]) << 32;
                }
                (Some(Space::Global), start, 0)
            }
            Addressing::Shared => (Some(Space::Shared), 0, scalar as u32 & 0xffff),
            Addressing::Scratch => (Some(Space::Local), 0, scalar as u32),
            Addressing::Buffer { .. } => (Some(Space::Local), 0, self.scratch_offset(step)?),
            Addressing::Scalar => return None,
        };
        if transfer.addressing == Addressing::Flat {
            let windows = self.context.running.memory.windows();
            origin = system::generic(origin, windows);
            space = (origin == windows.local).then_some(Space::Local);
        }
        match space {
            None | Some(Space::Global) => origin = origin.wrapping_add_signed(offset.into()),
            _ => added = added.wrapping_add_signed(offset),
        }
        let first = own[leader].wrapping_add(added);
        let is_uniform = row::or_over(
            lanes,
            #[inline(always)]
            |lane| own[lane] ^ own[leader],
        ) == 0;
        let size = u32::from(transfer.bytes);
        if space == Some(Space::Local) {
            let is_whole = is_uniform && (first | size).is_multiple_of(4);
            return is_whole.then(|| self.scratch_line(first, size, half))?.map(Spot::Scratch);
        }
        let is_contiguous = size == 4 && lanes == Mask::first(WIDTH) && is_contiguous(own, first);
        let address = origin.wrapping_add(first.into());
        let window = self.window(step, space, WRITES, address)?;
        let host =
            window.at(address, if is_contiguous { size_of::<Row<u32>>() as u64 } else { size.into() })?;
        if is_uniform || is_contiguous {
            return Some(if is_uniform { Spot::Uniform(host) } else { Spot::Contiguous(host) });
        }
        // The part of the window that the lanes can reach without their sums wrapping.
        let below = (address - window.base).min(first.into()) as u32;
        let above = (window.base + window.size - u64::from(size) - address).min((!first).into()) as u32;
        let (shift, farthest, registers) =
            (added.wrapping_sub(first - below), below + above, &mut self.wave.registers);
        let (own, chosen) = (registers.row(vector, 0, half), row::expand::<u32>(lanes));
        let distances = row::from_fn(
            #[inline(always)]
            |lane| own[lane].wrapping_add(shift) & chosen[lane],
        );
        registers.lines[DISTANCES].0 = distances;
        let beyond = row::from_fn(
            #[inline(always)]
            |lane| u32::from(distances[lane] > farthest).wrapping_neg(),
        );
        row::signs(&beyond).is_empty().then(|| Spot::Scattered(host.wrapping_sub(below as usize)))
    }

    /// Tries `shortcut` on each row of active lanes, and takes the long way for the lanes that it cannot serve.
    #[inline(always)]
    fn each_row<const WRITES: bool>(
        &mut self,
        step: &Step,
        shortcut: impl Fn(&mut Self, &Transfer, Spot, usize, Mask),
    ) {
        let Some(transfer) = step.transfer() else { return };
        let mut rest = self.wave.registers.exec();
        if self.context.observer.is_none() {
            for half in 0..self.wave.registers.rows {
                let lanes = Mask::from((rest.0 >> (32 * half)) as u32);
                if let Some(spot) = self.spot::<WRITES>(step, transfer, half, lanes) {
                    shortcut(self, transfer, spot, half, lanes);
                    rest -= Mask(lanes.0 << (32 * half));
                }
            }
        }
        if !rest.is_empty() {
            if WRITES { self.store(step, transfer, rest) } else { self.load(step, transfer, rest) }
        }
    }

    /// Notes what a coherent load or an atomic operation has seen, since it may be waiting for that to change.
    pub fn note_poll(&mut self, step: &Step, poll: Poll) {
        let registers = &self.wave.registers;
        let Some(leader) = registers.exec().lowest() else { return };
        let values = registers.values(step.destination);
        let seen = registers.exec().into_iter().fold(0u64, |seen, lane| seen.rotate_left(5) ^ values[lane]);
        let place = (registers.get(step.sources[0], leader), registers.scalar(step.sources[2]));
        self.wave.polls.observe(poll, (step.instruction, place, seen));
    }
}

/// Whether every lane's four bytes follow the last's, where the first lane's are at `first` and none wraps.
#[inline(always)]
fn is_contiguous(own: &Row<u32>, first: u32) -> bool {
    let is_off = row::from_fn(
        #[inline(always)]
        |lane| u32::from(own[lane] != own[0].wrapping_add((lane as u32) << 2)).wrapping_neg(),
    );
    first.checked_add(size_of::<Row<u32>>() as u32).is_some() && row::signs(&is_off).is_empty()
}

/// # Safety
/// A `T` must be readable at each distance from `host`.
#[inline(always)]
unsafe fn gather<T: Copy>(host: *const u8, distances: &Row<u32>, widen: impl Fn(T) -> u32) -> Row<u32> {
    // SAFETY: the caller vouches for each place.
    row::from_fn(
        #[inline(always)]
        |lane| widen(unsafe { host.wrapping_add(distances[lane] as usize).cast::<T>().read_unaligned() }),
    )
}

/// # Safety
/// A `T` must be writable at the distance of each of `lanes` from `host`.
#[inline(always)]
unsafe fn scatter<T>(host: *mut u8, distances: &Row<u32>, lanes: Mask, value: impl Fn(usize) -> T) {
    for lane in lanes {
        // SAFETY: the caller vouches for each place.
        unsafe {
            host.add(distances[lane % WIDTH] as usize).cast::<T>().write_unaligned(value(lane % WIDTH))
        };
    }
}

/// The word of each lane that starts at `host`, or the byte or the half that it is made from.
///
/// # Safety
/// That must be readable at each distance.
#[inline(always)]
unsafe fn gather_word(host: *const u8, distances: &Row<u32>, transfer: &Transfer) -> Row<u32> {
    // SAFETY: the caller vouches for each place.
    unsafe {
        match (transfer.bytes, transfer.is_signed) {
            (4.., _) => gather(
                host,
                distances,
                #[inline(always)]
                |value: u32| value,
            ),
            (2, false) => gather::<u16>(host, distances, u32::from),
            (2, true) => gather(host, distances, |value: i16| value as u32),
            (_, false) => gather::<u8>(host, distances, u32::from),
            (_, true) => gather(host, distances, |value: i8| value as u32),
        }
    }
}

pub struct Load;

impl Routine<Steps> for Load {
    #[inline(always)]
    fn run(exec: &mut Exec<'_>, step: &Step) {
        exec.each_row::<false>(
            step,
            #[inline(always)]
            |exec, transfer, spot, half, lanes| {
                let wave = &mut *exec.wave;
                for word in 0..step.destination.words() {
                    let skipped = 4 * usize::from(word);
                    // SAFETY: the spot has the transfer's bytes for every lane, and no more than those are read.
                    let values = unsafe {
                        match spot {
                            Spot::Scratch(line) => {
                                wave.scratch[line + usize::from(word) * wave.registers.rows].0
                            }
                            Spot::Contiguous(host) => host.cast::<Row<u32>>().read_unaligned(),
                            Spot::Uniform(host) if transfer.bytes >= 4 => {
                                [host.add(skipped).cast::<u32>().read_unaligned(); WIDTH]
                            }
                            Spot::Uniform(host) => gather_word(host, &ZEROS, transfer),
                            Spot::Scattered(host) => {
                                gather_word(host.add(skipped), &wave.registers.lines[DISTANCES].0, transfer)
                            }
                        }
                    };
                    row::assign(wave.registers.row_mut(step.destination, word, half), &values, lanes);
                }
            },
        );
    }
}

pub struct Store;

impl Routine<Steps> for Store {
    #[inline(always)]
    fn run(exec: &mut Exec<'_>, step: &Step) {
        exec.each_row::<true>(
            step,
            #[inline(always)]
            |exec, transfer, spot, half, lanes| {
                let (wave, data) = (&mut *exec.wave, step.sources[1]);
                let word = |word: u8| wave.registers.row(data, word, half);
                let (host, distances) = match spot {
                    Spot::Scratch(line) => {
                        for index in 0..data.words() {
                            let line = &mut wave.scratch[line + usize::from(index) * wave.registers.rows];
                            row::assign(&mut line.0, word(index), lanes);
                        }
                        return;
                    }
                    Spot::Contiguous(host) => {
                        // SAFETY: the spot has a word for every lane.
                        return unsafe { host.cast::<Row<u32>>().write_unaligned(*word(0)) };
                    }
                    Spot::Uniform(host) => (host, &ZEROS),
                    Spot::Scattered(host) => (host, &wave.registers.lines[DISTANCES].0),
                };
                for index in (0..data.words()).step_by(2) {
                    let (low, high) = (word(index), word((index + 1).min(data.words() - 1)));
                    // SAFETY: the spot has the transfer's bytes at every distance, and no more than those are written.
                    unsafe {
                        let host = host.add(4 * usize::from(index));
                        match transfer.bytes - 4 * index {
                            1 => scatter(host, distances, lanes, |lane| low[lane] as u8),
                            2 => scatter(host, distances, lanes, |lane| low[lane] as u16),
                            4 => scatter(host, distances, lanes, |lane| low[lane]),
                            // A pair may be an atomic store, which another worker must not see in part.
                            _ => scatter(host, distances, lanes, |lane| {
                                u64::from(low[lane]) | u64::from(high[lane]) << 32
                            }),
                        }
                    }
                }
            },
        );
    }
}

/// A load that bypasses the caches, and so may be an atomic one whose words must be read together.
pub fn load_coherently(exec: &mut Exec<'_>, step: &Step) {
    let Some(transfer) = step.transfer() else { return };
    exec.load(step, transfer, exec.wave.registers.exec());
    exec.note_poll(step, Poll::Load);
}

pub fn load_scalar(exec: &mut Exec<'_>, step: &Step) {
    let Some(transfer) = step.transfer() else { return };
    let (registers, [_, _, base, extra]) = (&exec.wave.registers, step.sources);
    let offset = i64::from(transfer.offset) + i64::from(registers.scalar(extra) as u32);
    let given = registers.scalar(base).wrapping_add_signed(offset);
    let address = given & !3;
    if given != address && base.words() == 2 && exec.context.observer.is_some() {
        exec.report_misaligned_scalar(step, given);
    }
    let is_plain = base.words() == 2 && (exec.context.observer.is_none() || exec.wave.system.holds(address));
    let window = is_plain.then(|| exec.window(step, Some(Space::Global), false, address)).flatten();
    match (window.and_then(|window| window.at(address, transfer.bytes.into())), step.destination) {
        (Some(host), Slot::Scalar { index, words }) => {
            for (at, word) in
                exec.wave.registers.scalars[index.into()..][..words.into()].iter_mut().enumerate()
            {
                // SAFETY: the window has four bytes for each word.
                *word = unsafe { host.cast::<u32>().add(at).read_unaligned() };
            }
            exec.define(step.destination);
        }
        _ => exec.load_for_wave(step, transfer),
    }
}
