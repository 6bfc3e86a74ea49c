//! Loads and stores that take the long way, with the bytes of each lane and their definedness held in between.

use lanes::Mask;
use machine::fault::{Access, Space};
use machine::memory::{Poison, Undefined};

use super::access::{Errand, Piece};
use super::address::{Request, Transfer};
use crate::lower::Step;
use crate::wave::Exec;

/// The most bytes that a lane moves at once.
pub const WIDEST: usize = 16;

pub struct Parcel {
    pub words: [[u32; WIDEST / 4]; 64],
    pub poison: Poisons,
}

/// The poison of each word of each lane, if there is any.
#[derive(Default)]
pub struct Poisons(Option<Box<[[Poison; WIDEST / 4]; 64]>>);

impl Poisons {
    /// That of up to four bytes, which lie in one word.
    pub fn get(&self, lane: usize, byte: usize, size: usize) -> Poison {
        self.0.as_ref().map_or(Poison::NONE, |all| all[lane][byte / 4].part(byte as u32 % 4, size as u32))
    }

    pub fn add(&mut self, lane: usize, byte: usize, poison: Poison) {
        if !poison.is_none() {
            let word =
                &mut self.0.get_or_insert_with(|| Box::new([[Poison::NONE; WIDEST / 4]; 64]))[lane][byte / 4];
            *word = word.union(Poison { bits: poison.bits << (8 * (byte % 4)), ..poison });
        }
    }

    pub fn is_none(&self) -> bool {
        self.0.is_none()
    }
}

impl Parcel {
    pub fn new() -> Parcel {
        Parcel { words: [[0; WIDEST / 4]; 64], poison: Poisons::default() }
    }

    pub fn bytes(&mut self, lane: usize) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.words[lane])
    }
}

impl Piece<'_> {
    /// Its parts of up to a word each: which of the lane's bytes they start at, where they are, and their size.
    pub fn parts(&self, lane: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        let size = if (self.start | self.size).is_multiple_of(4) { 4 } else { 1 };
        (0..self.size).step_by(size).map(move |at| (self.start + at, self.offsets[lane] as usize + at, size))
    }
}

/// Copies a lane's bytes, those of a word or a pair in one go, since another worker may be using them atomically.
///
/// # Safety
/// `size` bytes must be readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller vouches for both.
    unsafe {
        match size {
            4 => to.copy_from(from, 4),
            8 => to.copy_from(from, 8),
            16 => to.copy_from(from, 16),
            _ => to.copy_from(from, size),
        }
    }
}

impl Exec<'_> {
    /// Runs `part` on the lanes and bytes of a request that a buffer has room for. Each word is judged by itself.
    pub fn within_buffer(
        &mut self,
        request: &Request,
        lanes: Mask,
        mut part: impl FnMut(&mut Self, Mask, (u32, u32)),
    ) {
        let Some(room) = &request.room else { return part(self, lanes, (0, request.size)) };
        let whole = lanes.filter(|lane| room[lane] >= request.size.into());
        part(self, whole, (0, request.size));
        for start in (0..request.size / 4 * 4).step_by(4).filter(|_| request.access != Access::Atomic) {
            part(self, (lanes - whole).filter(|lane| room[lane] >= (start + 4).into()), (start, 4));
        }
    }

    /// The lanes that reach scratch memory, and what to subtract from their addresses.
    pub fn private_lanes(&self, request: &Request) -> (Mask, u64) {
        match request.space {
            Some(Space::Local) => (request.lanes, 0),
            Some(_) => (Mask::NONE, 0),
            None => {
                let private = self.by_space(request).find(|&(space, ..)| space == Space::Local);
                private.map_or((Mask::NONE, 0), |(_, origin, lanes)| (lanes, origin))
            }
        }
    }

    pub fn fetch(&mut self, step: &Step, request: &Request) -> Parcel {
        let mut parcel = Parcel::new();
        let (private, origin) = self.private_lanes(request);
        let mut refused = self.visit_scratch(step, request, (private, origin), &mut parcel);
        let mut read = |piece: &Piece<'_>, lanes: Mask| {
            let doubtful = piece
                .definedness
                .filter(|memory| !memory.are_defined(piece.shape(), lanes, piece.size as u32));
            for lane in lanes {
                let to = parcel.bytes(lane)[piece.start..][..piece.size].as_mut_ptr();
                // SAFETY: the piece has that many bytes for the lane.
                unsafe { copy(piece.host(lane), to, piece.size) };
                if let Some(definedness) = doubtful {
                    for (byte, offset, size) in piece.parts(lane) {
                        parcel.poison.add(lane, byte, definedness.get(offset, size));
                    }
                }
            }
            Mask::NONE
        };
        let errand = Errand { step, request, stored: &[] };
        self.within_buffer(request, request.lanes - private, |exec, lanes, bytes| {
            refused |= exec.visit(&errand, lanes, bytes, &mut read);
        });
        for lane in refused {
            let excused = Poison::all(Undefined::EXCUSED).part(0, 4);
            (0..request.size as usize).step_by(4).for_each(|byte| parcel.poison.add(lane, byte, excused));
        }
        parcel
    }

    pub fn load(&mut self, step: &Step, transfer: &Transfer, lanes: Mask) {
        let request = Request { lanes, ..self.request(step, transfer) };
        let mut parcel = self.fetch(step, &request);
        if transfer.is_signed {
            let unused = 32 - 8 * request.size;
            for lane in lanes {
                parcel.words[lane][0] = ((parcel.words[lane][0] << unused) as i32 >> unused) as u32;
                let poison = parcel.poison.get(lane, 0, 4);
                let bits = (((poison.bits as u32) << unused) as i32 >> unused) as u32;
                parcel.poison.add(lane, 0, Poison { bits: bits.into(), ..poison });
            }
        }
        self.deliver(step, &request, &parcel, 0);
    }

    /// Puts what was read in the destination, from its word `first` on, unless the wave is to stop at the instruction.
    pub fn deliver(&mut self, step: &Step, request: &Request, parcel: &Parcel, first: u8) {
        if self.stop.is_some() {
            return;
        }
        for word in 0..(step.destination.words().saturating_sub(first)).min(WIDEST as u8 / 4) {
            let values = parcel.words.map(|words| words[usize::from(word)].into());
            self.wave.registers.set_values(step.destination.word(first + word), &values, request.lanes);
        }
        self.stain_loaded(step, request, &parcel.poison, first);
    }

    /// A scalar load. Compilers widen one to a power of two if its address is aligned for that, so such a load may
    /// reach a little past its allocation, with words that nothing uses.
    pub fn load_for_wave(&mut self, step: &Step, transfer: &Transfer) {
        let whole = self.request(step, transfer);
        let (address, mut size) = (whole.addresses[0], u64::from(whole.size));
        let is_inside =
            self.window(step, whole.space, false, address).is_some_and(|it| it.at(address, size).is_some());
        if !is_inside && address.is_multiple_of(size) {
            let left = self.bytes_left(address);
            let mut beyond = step.destination.each_word().skip(left.div_ceil(4) as usize);
            let is_widened = left > 0
                && (left > size / 2 || size == 4)
                && !beyond.any(|word| self.function.uses(&self.plan.program, word, step.instruction));
            size = if is_widened { left.min(size) } else { size };
        }
        for start in (0..u64::from(whole.size)).step_by(WIDEST) {
            let mut request =
                Request { size: size.saturating_sub(start).min(WIDEST as u64) as u32, ..whole.clone() };
            request.addresses = [address.wrapping_add(start); 64];
            request.room.iter_mut().for_each(|room| **room = [room[0].saturating_sub(start); 64]);
            let parcel = if request.size == 0 { Parcel::new() } else { self.fetch(step, &request) };
            self.deliver(step, &request, &parcel, start as u8 / 4);
        }
    }

    /// The data of a store or an atomic operation.
    pub fn pack(&self, step: &Step, lanes: Mask) -> Parcel {
        let (mut parcel, data) = (Parcel::new(), step.sources[1]);
        for word in 0..data.words() {
            let values = self.wave.registers.values(data.word(word));
            lanes.into_iter().for_each(|lane| parcel.words[lane][usize::from(word)] = values[lane] as u32);
            let Some(watch) = &self.wave.watch else { continue };
            for lane in watch.taint.lanes(data.word(word)) & lanes {
                parcel.poison.add(lane, 4 * usize::from(word), watch.taint.get(data.word(word), lane));
            }
        }
        parcel
    }

    pub fn store(&mut self, step: &Step, transfer: &Transfer, lanes: Mask) {
        let request = &Request { lanes, ..self.request(step, transfer) };
        let (mut parcel, mut escapes) = (self.pack(step, lanes), Vec::new());
        let (private, origin) = self.private_lanes(request);
        self.visit_scratch(step, request, (private, origin), &mut parcel);
        let errand = Errand { step, request, stored: bytemuck::cast_slice(&parcel.words) };
        let mut write = |piece: &Piece<'_>, lanes: Mask| {
            if let Some(memory) = piece.definedness.filter(|_| parcel.poison.is_none()) {
                memory.define_lanes(piece.shape(), lanes, piece.size as u32);
            }
            for lane in lanes {
                let from = errand.stored[lane * WIDEST + piece.start..][..piece.size].as_ptr();
                // SAFETY: the piece has that many bytes for the lane, and was opened for writing.
                unsafe { copy(from, piece.host(lane), piece.size) };
                if !parcel.poison.is_none() {
                    for (byte, offset, size) in piece.parts(lane) {
                        let poison = escape(parcel.poison.get(lane, byte, size), piece, lane, &mut escapes);
                        piece.definedness.inspect(|memory| memory.set(offset, size, poison));
                    }
                }
            }
            lanes
        };
        self.within_buffer(request, lanes - private, |exec, lanes, bytes| {
            _ = exec.visit(&errand, lanes, bytes, &mut write)
        });
        self.report_stored(step, &parcel, lanes - private, &escapes);
    }
}

/// The poison that memory keeps. What was computed from an undefined value and reaches global memory is reported
/// once, and counts as defined from then on.
pub fn escape(
    poison: Poison,
    piece: &Piece<'_>,
    lane: usize,
    escapes: &mut Vec<(usize, Undefined)>,
) -> Poison {
    if poison.is_none() || !poison.origin.is_computed() || !piece.is_global {
        return poison;
    }
    escapes.push((lane, poison.origin));
    Poison::NONE
}
