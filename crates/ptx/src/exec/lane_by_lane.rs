//! Loads and stores that go one lane at a time: those that fault, that other threads may watch, or that move
//! undefined bits.

use lanes::{Row, WIDTH};
use machine::memory::Poison;
use machine::observe::Strength;

use crate::code::{Op, Slot};
use crate::warp::{Bytes, Escapes, Exec, Poll, Request};

/// An element's bytes, and whether a load extends its sign.
#[derive(Clone, Copy)]
pub struct Format {
    pub size: u32,
    pub signed: bool,
}

impl Format {
    /// The low bytes of `bits` as a register holds them.
    fn extend(self, bits: u64) -> u64 {
        let spare = 64 - 8 * self.size;
        if self.signed { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare }
    }

    pub fn extend_poison(self, poison: Poison) -> Poison {
        Poison { bits: self.extend(poison.bits), ..poison }
    }

    fn get(self, bytes: &Bytes, element: usize) -> u64 {
        // An element is aligned to its size, so it lies inside one word.
        let (words, _) = bytes.as_chunks();
        let byte = element * self.size as usize;
        self.extend(u64::from_le_bytes(words[byte / 8]) >> (byte % 8 * 8))
    }
}

#[inline(never)]
pub fn load(
    exec: &mut Exec<'_>,
    op: &Op,
    request: Request<'_>,
    format: Format,
    slots: &[Slot],
    addresses: &Row<u64>,
) {
    let (mut loaded, mut found) = ([Bytes::default(); WIDTH], Vec::new());
    let refused = exec.for_each_place(op, request, addresses, |lane, place| {
        place.read(&mut loaded[lane]);
        for element in 0..slots.len() {
            let mut poison = place.poison(element as u32 * format.size, format.size.min(place.size()));
            if matches!(request.strength, Strength::Atomic { .. }) {
                poison = poison.as_read_atomically(format.size);
            }
            if !poison.is_none() {
                found.push((lane, element, poison));
            }
        }
        false
    });
    for (element, &slot) in slots.iter().enumerate() {
        let values: Row<u64> = lanes::row::from_fn(|lane| format.get(&loaded[lane], element));
        exec.write_values(slot, format.size == 8, &values);
    }
    if exec.is_watched() {
        exec.note_first_reads(
            op,
            request,
            addresses,
            found.iter_mut().map(|(lane, _, poison)| (*lane, poison)),
        );
        exec.finish_load(slots, format, refused, &found);
    }
}

#[inline(never)]
pub fn store(
    exec: &mut Exec<'_>,
    op: &Op,
    request: Request<'_>,
    size: u32,
    slots: &[Slot],
    addresses: &Row<u64>,
) {
    let mut words = [[0u64; 4]; WIDTH];
    for (element, &slot) in slots.iter().enumerate() {
        let (values, byte) = (exec.values(slot, size == 8), element * size as usize);
        let format = Format { size, signed: false };
        (0..WIDTH).for_each(|lane| words[lane][byte / 8] |= format.extend(values[lane]) << (byte % 8 * 8));
    }
    let stored: &Row<Bytes> = bytemuck::cast_ref(&words);
    let poisons: smallvec::SmallVec<[_; 4]> = slots.iter().map(|&slot| exec.poison_row(op, slot)).collect();
    let mut escapes = Escapes::default();
    exec.for_each_place(op, Request { stored: Some(stored), ..request }, addresses, |lane, place| {
        place.write(&stored[lane]);
        for (element, poisons) in (0..).zip(&poisons) {
            let poison = poisons.as_ref().map_or(Poison::NONE, |poisons| poisons[lane]);
            escapes.store(lane, &place, element * size, size, poison);
        }
        true
    });
    escapes.report(exec, op);
}

/// Notes what a strong load has just seen, in case the lanes are waiting for it to change.
pub fn observe_load(exec: &mut Exec<'_>, op: &Op, format: Format, slots: &[Slot], addresses: &Row<u64>) {
    let mut seen = 0u64;
    for values in slots.iter().map(|&slot| exec.values(slot, format.size == 8)) {
        for lane in exec.mask {
            seen =
                seen.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(values[lane] ^ addresses[lane] << 24);
        }
    }
    exec.warp.polls.observe(Poll::Load, (op.pc, exec.mask, seen));
}
