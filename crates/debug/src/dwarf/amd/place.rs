//! What a location expression gives: the bits of registers, memory and constants that a value is made of.

use std::ops::Range;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::expression::call::Call;
use crate::target::Function;
use crate::target::code::RegisterKind;
use crate::value::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// Among [`Function::registers`].
    pub index: u32,
    /// Those of one lane.
    pub bytes: u8,
    /// 0 for one that the lanes share.
    pub lanes: u8,
}

impl Register {
    pub fn of(function: &Function, index: u32) -> Register {
        let register = &function.registers[index as usize];
        let lanes = if let RegisterKind::Lanes(count) = register.kind { count.min(64) } else { 0 };
        Register { index, bytes: register.bytes.clamp(1, 8), lanes }
    }
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// From this generic address.
    Memory(u64),
    /// The thread's own part of a register, which is what upstream clang means by one.
    Register(Register),
    /// A register's lanes side by side, which is what AMD's compiler means, and always follows with an offset.
    Lanes(Register),
    Implicit(Arc<[u8]>),
    Undefined,
}

#[derive(Clone, Debug)]
struct Part {
    storage: Storage,
    /// In bits.
    start: u64,
    length: u64,
}

/// Parts in the order of the value's bits. A place that is not a composite has one, without an end.
#[derive(Clone, Debug, Default)]
pub struct Place(SmallVec<[Part; 1]>);

impl From<Storage> for Place {
    fn from(storage: Storage) -> Place {
        Place(smallvec![Part { storage, start: 0, length: u64::MAX }])
    }
}

impl Place {
    pub fn parts(&self) -> usize {
        self.0.len()
    }

    /// Its address, if it is whole bytes of memory.
    pub fn address(&self) -> Option<u64> {
        match self.0[..] {
            [Part { storage: Storage::Memory(address), start: 0, length: u64::MAX }] => Some(address),
            _ => None,
        }
    }

    pub fn append(&mut self, other: Place) {
        self.0.extend(other.0);
    }

    /// Some of its bits. Those beyond its end are undefined.
    pub fn slice(&self, mut start: u64, mut length: u64) -> Place {
        let mut parts = SmallVec::new();
        for part in &self.0 {
            let taken = part.length.saturating_sub(start).min(length);
            if taken > 0 {
                let start = part.start.saturating_add(start);
                parts.push(Part { storage: part.storage.clone(), start, length: taken });
            }
            (start, length) = (start.saturating_sub(part.length), length - taken);
        }
        parts.extend((length > 0).then_some(Part { storage: Storage::Undefined, start: 0, length }));
        Place(parts)
    }

    /// The place that lies a number of bits further on, unless that is before the start of its storage.
    pub fn moved(self, bits: i128) -> Option<Place> {
        let [Part { storage, start, length: u64::MAX }] = &self.0[..] else {
            return Some(self.slice(bits.try_into().ok()?, u64::MAX - 1));
        };
        let start = i128::from(*start) + bits;
        let (storage, start) = match *storage {
            Storage::Memory(address) => {
                (Storage::Memory(address.wrapping_add(start.div_euclid(8) as u64)), start.rem_euclid(8))
            }
            Storage::Register(register) if register.lanes > 0 => (Storage::Lanes(register), start),
            ref other => (other.clone(), start),
        };
        Some(Place(smallvec![Part { storage, start: start.try_into().ok()?, length: u64::MAX }]))
    }

    /// The parts that hold some bytes, each with the bit of those that it starts at.
    fn covering(&self, offset: u64, length: usize) -> impl Iterator<Item = (usize, Part)> + use<> {
        let parts = self.slice(offset.saturating_mul(8), 8 * length as u64).0.into_iter();
        parts.scan(0, |next, part| Some((std::mem::replace(next, *next + part.length as usize), part)))
    }

    pub fn read(&self, call: &mut Call<'_>, offset: u64, into: &mut [u8]) -> Result<()> {
        for (first, part) in self.covering(offset, into.len()) {
            copy_bits((&part.bytes(call)?, part.start as usize % 8), (into, first), part.length as usize);
        }
        Ok(())
    }

    pub fn write(&self, call: &mut Call<'_>, offset: u64, new: &[u8]) -> Result<()> {
        for (first, part) in self.covering(offset, new.len()) {
            let mut bytes = part.bytes(call)?;
            copy_bits((new, first), (&mut bytes, part.start as usize % 8), part.length as usize);
            part.store(call, &bytes)?;
        }
        Ok(())
    }
}

impl Part {
    /// The bytes of its storage that it has any bits of.
    fn span(&self) -> Range<u64> {
        self.start / 8..self.start / 8 + (self.start % 8 + self.length).div_ceil(8)
    }

    /// The lane that has a byte of a register, unless that is the thread's own, and which of the lane's it is.
    fn lane_of(&self, register: Register, byte: u64) -> Result<(Option<u32>, usize)> {
        let (lane, byte) = (byte / u64::from(register.bytes), (byte % u64::from(register.bytes)) as usize);
        match self.storage {
            Storage::Lanes(_) if lane < register.lanes.into() => Ok((Some(lane as u32), byte)),
            Storage::Register(_) if lane == 0 => Ok((None, byte)),
            _ => Err(Error::Unavailable),
        }
    }

    fn bytes(&self, call: &mut Call<'_>) -> Result<Vec<u8>> {
        let span = self.span();
        match &self.storage {
            Storage::Memory(address) => {
                let mut bytes = vec![0; (span.end - span.start) as usize];
                call.read(address.wrapping_add(span.start), &mut bytes).map(|()| bytes)
            }
            &(Storage::Register(register) | Storage::Lanes(register)) => {
                let byte = |at: u64| {
                    let (lane, byte) = self.lane_of(register, at)?;
                    Ok(call.lane_register(lane, register.index).ok_or(Error::Unavailable)?.to_le_bytes()
                        [byte])
                };
                span.map(byte).collect()
            }
            Storage::Implicit(bytes) => {
                bytes.get(span.start as usize..span.end as usize).map(Vec::from).ok_or(Error::Unavailable)
            }
            Storage::Undefined => Err(Error::Unavailable),
        }
    }

    fn store(&self, call: &mut Call<'_>, bytes: &[u8]) -> Result<()> {
        match self.storage {
            Storage::Memory(address) => call.write(address.wrapping_add(self.span().start), bytes),
            Storage::Register(register) | Storage::Lanes(register) => {
                self.span().zip(bytes).try_for_each(|(at, &new)| {
                    let (lane, byte) = self.lane_of(register, at)?;
                    let mut word =
                        call.lane_register(lane, register.index).ok_or(Error::Unavailable)?.to_le_bytes();
                    word[byte] = new;
                    call.set_lane_register(lane, register.index, u64::from_le_bytes(word));
                    Ok(())
                })
            }
            Storage::Implicit(_) | Storage::Undefined => {
                Err(Error::invalid("Left operand of assignment is not an lvalue."))
            }
        }
    }
}

/// Each side is some bytes and the bit of them to start at.
fn copy_bits((from, source): (&[u8], usize), (to, destination): (&mut [u8], usize), count: usize) {
    if (source | destination | count).is_multiple_of(8) {
        return to[destination / 8..][..count / 8].copy_from_slice(&from[source / 8..][..count / 8]);
    }
    for (source, destination) in (source..).zip(destination..).take(count) {
        let (bit, shift) = (from[source / 8] >> (source % 8) & 1, destination % 8);
        to[destination / 8] = to[destination / 8] & !(1 << shift) | bit << shift;
    }
}
