//! Compares the memory after a replay with the recording, a chunk at a time.

use std::ops::Range;

use capture::Capture;
use machine::fault::Object;
use machine::memory::Kind;
use machine::{Address, Allocation};
use report::protocol::Comparing;
use report::replay::{Comparison, Difference, ElementType, Sample};

use super::restore::Restored;
use super::typing::{Floats, pointee};

/// How many of a buffer's differing elements are listed.
const SAMPLES: usize = 8;

pub fn memory(
    capture: &Capture,
    restored: &Restored,
    floats: Floats,
    settings: &Comparing,
    comparison: &mut Comparison,
) -> Result<(), capture::Error> {
    let newest_restored = restored.saved.iter().map(|(_, allocation)| allocation.id).max().unwrap_or(0);
    let is_new_heap_block = |address| {
        restored
            .memory
            .find(Address(address))
            .is_some_and(|found| found.kind == Kind::Heap && found.id > newest_restored)
    };
    let pointers = pointers(capture);
    for (index, allocation) in restored.saved.iter().filter(|(index, _)| capture.has_after(*index)) {
        let size = capture.launch.allocations[*index].size;
        let mut buffers = Buffer::all_in(allocation, size, &pointers);
        let mut replayed = Vec::new();
        capture.after(*index, |offset, recorded| {
            replayed.resize(recorded.len(), 0);
            allocation.read(offset as usize, &mut replayed);
            if replayed != recorded {
                excuse_pointers(recorded, &mut replayed, is_new_heap_block);
                let chunk = Chunk { offset, recorded, replayed: &replayed };
                buffers.iter_mut().for_each(|buffer| buffer.compare(&chunk, floats, settings));
            }
        })?;
        comparison.compared += 1;
        comparison.within_tolerance += buffers.iter().map(|buffer| buffer.within_tolerance).sum::<u64>();
        comparison
            .differences
            .extend(buffers.into_iter().filter_map(|buffer| buffer.difference(allocation, size)));
    }
    comparison.differences.sort_by_key(|difference| difference.allocation.argument.unwrap_or(u32::MAX));
    Ok(())
}

/// What device-side `malloc` returns depends on the order of the threads, so any block stands for any other.
fn excuse_pointers(recorded: &[u8], replayed: &mut [u8], is_new_heap_block: impl Fn(u64) -> bool) {
    for (recorded, replayed) in recorded.as_chunks::<8>().0.iter().zip(replayed.as_chunks_mut().0) {
        if recorded != replayed && *recorded != [0; 8] && is_new_heap_block(u64::from_le_bytes(*replayed)) {
            *replayed = *recorded;
        }
    }
}

/// An argument that may be a pointer.
struct Pointer {
    address: u64,
    /// Counted from 1.
    argument: u32,
    element: Option<ElementType>,
}

/// In the order of their addresses, each address once.
fn pointers(capture: &Capture) -> Vec<Pointer> {
    let arguments = &capture.launch.arguments;
    let types =
        symbols::bare_parameter_types(&capture.launch.kernel).filter(|types| types.len() == arguments.len());
    let pointer = |(index, bytes): (usize, &Vec<u8>)| {
        let element = types.as_ref().and_then(|types| pointee(&types[index]));
        Some(Pointer {
            address: u64::from_le_bytes(bytes[..].try_into().ok()?),
            argument: index as u32 + 1,
            element,
        })
    };
    let mut pointers: Vec<_> = arguments.iter().enumerate().filter_map(pointer).collect();
    pointers.sort_by_key(|pointer| pointer.address);
    pointers.dedup_by_key(|pointer| pointer.address);
    pointers
}

struct Chunk<'a> {
    offset: u64,
    recorded: &'a [u8],
    replayed: &'a [u8],
}

/// A part of an allocation with one type of element.
#[derive(Default)]
struct Buffer {
    bytes: Range<u64>,
    argument: Option<u32>,
    /// Unless it is declared, it is settled at the first difference.
    element: Option<ElementType>,
    type_is_guessed: bool,
    within_tolerance: u64,
    differing: u64,
    largest_error: Option<f64>,
    first: Vec<Sample>,
}

impl Buffer {
    /// A program's own allocator cuts many buffers from one allocation, so each argument begins another.
    fn all_in(allocation: &Allocation, size: u64, pointers: &[Pointer]) -> Vec<Self> {
        let mut buffers = vec![Self { bytes: 0..size, ..Self::default() }];
        for pointer in pointers.iter().filter(|pointer| allocation.contains(Address(pointer.address))) {
            let start = pointer.address - allocation.base.0;
            buffers.last_mut().into_iter().for_each(|before| before.bytes.end = start);
            let (argument, element) = (Some(pointer.argument), pointer.element);
            buffers.push(Self { bytes: start..size, argument, element, ..Self::default() });
        }
        buffers
    }

    fn compare(&mut self, chunk: &Chunk, floats: Floats, settings: &Comparing) {
        let start = self.bytes.start.max(chunk.offset);
        let end = self.bytes.end.min(chunk.offset + chunk.recorded.len() as u64).max(start);
        let inside = (start - chunk.offset) as usize..(end - chunk.offset) as usize;
        let (Some(recorded), Some(replayed)) =
            (chunk.recorded.get(inside.clone()), chunk.replayed.get(inside))
        else {
            return;
        };
        if recorded == replayed {
            return;
        }
        let element = self.element.or(settings.element).unwrap_or_else(|| {
            self.type_is_guessed = true;
            floats.guess(if capture::container::is_zero(recorded) { replayed } else { recorded })
        });
        // Elements must not straddle chunks.
        let element =
            if self.bytes.start.is_multiple_of(element.size() as u64) { element } else { ElementType::U8 };
        self.element = Some(element);

        let pairs = recorded.chunks(element.size()).zip(replayed.chunks(element.size()));
        let first_index = (start - self.bytes.start) / element.size() as u64;
        for (index, (recorded, replayed)) in
            (first_index..).zip(pairs).filter(|(_, (one, other))| one != other)
        {
            let (is_whole, recorded, replayed) =
                (recorded.len() == element.size(), bits(recorded), bits(replayed));
            let values = element.float(recorded).zip(element.float(replayed)).filter(|_| is_whole);
            if values.is_some_and(|(recorded, replayed)| are_near(recorded, replayed, element, settings)) {
                self.within_tolerance += 1;
                continue;
            }
            self.differing += 1;
            if let Some(error) =
                values.map(|(one, other)| relative_error(one, other)).filter(|error| error.is_finite())
            {
                self.largest_error = Some(error.max(self.largest_error.unwrap_or(0.0)));
            }
            if self.first.len() < SAMPLES {
                self.first.push(Sample {
                    index,
                    recorded: element.format(recorded),
                    replayed: element.format(replayed),
                });
            }
        }
    }

    fn difference(self, allocation: &Allocation, size: u64) -> Option<Difference> {
        let element = self.element.filter(|_| self.differing > 0)?;
        let mut described = check::describe_object(&Object::Allocation(allocation.region().clone()), None);
        described.allocated_at = crate::launcher::symbolise(described.allocated_at);
        Some(Difference {
            allocation: report::Allocation { argument: self.argument, size, ..described },
            offset: self.bytes.start,
            element,
            type_is_guessed: self.type_is_guessed,
            elements: (self.bytes.end - self.bytes.start).div_ceil(element.size() as u64),
            differing: self.differing,
            largest_relative_error: self.largest_error,
            first: self.first,
        })
    }
}

/// Up to eight little-endian bytes.
pub(super) fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn relative_error(one: f64, other: f64) -> f64 {
    (one - other).abs() / one.abs().max(other.abs())
}

/// Any NaN stands for any other, since devices choose their payloads differently.
fn are_near(recorded: f64, replayed: f64, element: ElementType, settings: &Comparing) -> bool {
    (recorded.is_nan() && replayed.is_nan())
        || (recorded - replayed).abs() <= settings.absolute_tolerance
        || relative_error(recorded, replayed) <= settings.tolerance.unwrap_or(element.usual_tolerance())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tolerance_never_excuses_an_infinity_or_a_nan() {
        let settings = Comparing { tolerance: Some(0.5), absolute_tolerance: 1e-3, ..Comparing::default() };
        let near = |one, other| are_near(one, other, ElementType::F64, &settings);
        assert!(near(1.0, 1.9) && near(0.0, -1e-4) && near(f64::NAN, -f64::NAN));
        assert!(!near(1.0, 2.1) && !near(f64::MAX, f64::INFINITY) && !near(1.0, f64::NAN));
    }
}
