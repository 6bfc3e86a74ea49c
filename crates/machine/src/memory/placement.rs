//! Choosing addresses, far enough apart that an overrun is traced to the allocation it came from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Kind;
use super::backing::{Backing, Mapping, PAGE};
use crate::fault::Space;

/// Fixed places keep addresses the same from run to run. These lie between AddressSanitizer's shadow and its heap.
const DEVICE_HINT: usize = 0x2000_0000_0000;
const HOST_HINT: usize = 0x4000_0000_0000;
const DEVICE_SIZE: usize = 1 << 45;
const HOST_SIZE: usize = 1 << 43;
const SMALLEST_RESERVATION: usize = 1 << 24;
/// Under a limit on address space, each takes at most one part in this many. The rest is for the program, the threads
/// and the storage behind device addresses.
const DEVICE_SHARE: usize = 4;
const HOST_SHARE: usize = 8;

/// Gaps between allocations, as powers of two. Each has its own zone, and the next is used when one is full. The
/// widest holds a wrapped 32-bit index into 16-byte elements.
const GAPS: [u32; 4] = [37, 31, 24, 16];
const CONSTANT_GAPS: [u32; 2] = [22, 12];
const HEAP_GAP: u32 = 18;

/// The windows lie above every host address that Linux hands out unasked on x86-64.
const WINDOWS: u64 = 0xf000_0000_0000;
const WINDOW_SPACING: u64 = 1 << 40;

/// Where the spaces with addresses of their own appear in the unified address space.
///
/// Each window has 2^32 bytes, and owns the emptiness around it, so that a wild index stays attributed to its space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Windows {
    pub shared: u64,
    pub local: u64,
    pub constant: u64,
    pub parameter: u64,
}

impl Windows {
    /// The space of a unified address, and the base of that space's window.
    #[inline]
    pub fn space_of(&self, address: u64) -> (Space, u64) {
        let near = |base: u64| address.wrapping_sub(base - WINDOW_SPACING / 2) < WINDOW_SPACING;
        [Space::Local, Space::Shared, Space::Constant, Space::Parameter]
            .into_iter()
            .map(|space| (space, self.base(space)))
            .find(|&(_, base)| near(base))
            .unwrap_or((Space::Global, 0))
    }

    #[inline]
    pub fn base(&self, space: Space) -> u64 {
        match space {
            Space::Global => 0,
            Space::Shared => self.shared,
            Space::Local => self.local,
            Space::Constant => self.constant,
            Space::Parameter => self.parameter,
        }
    }
}

/// A range of addresses handed out in rotation, so that one is reused as late as possible.
struct Zone {
    start: u64,
    end: u64,
    gap: u64,
    cursor: u64,
    /// The bases and ends of the ranges in use.
    taken: BTreeMap<u64, u64>,
    /// The smallest size that has not fitted since the last release.
    refused: u64,
}

impl Zone {
    fn new(start: u64, size: u64, gap_bits: u32) -> Zone {
        // An index that has wrapped is off by a power of two, which must not be the distance to a neighbour.
        let gap = (1 << gap_bits) + (((1u64 << gap_bits) / 23) & !(PAGE as u64 - 1));
        Zone { start, end: start + size, gap, cursor: start, taken: BTreeMap::new(), refused: u64::MAX }
    }

    fn place(&mut self, size: u64) -> Option<u64> {
        if size >= self.refused {
            return None;
        }
        let unit = self.gap.min(PAGE as u64);
        let length = size.max(1).checked_next_multiple_of(unit)?;
        let Some(base) = self.first_fit(self.cursor, length).or_else(|| self.first_fit(self.start, length))
        else {
            self.refused = size;
            return None;
        };
        self.cursor = base + length;
        self.taken.insert(base, self.cursor);
        Some(base)
    }

    /// The first base after `from` with room for `length` and a gap on each side.
    fn first_fit(&self, from: u64, length: u64) -> Option<u64> {
        let room = length.checked_add(2 * self.gap)?;
        let mut free = self.taken.range(..from).next_back().map_or(from, |(_, &end)| end.max(from));
        for (&base, &end) in self.taken.range(from..).chain([(&self.end, &self.end)]) {
            if base.saturating_sub(free) >= room {
                return Some(free + self.gap);
            }
            free = end;
        }
        None
    }
}

/// Splits a range into zones of a half, a quarter and so on, one for each gap of which it holds more than a few.
fn zones(mut start: u64, mut size: u64, gaps: &[u32]) -> Vec<Zone> {
    let gaps = &gaps[gaps.partition_point(|&gap| size >> gap < 32).min(gaps.len() - 1)..];
    let zone = |(index, &gap): (usize, &u32)| {
        let share = if index + 1 == gaps.len() { size } else { size / 2 };
        let zone = Zone::new(start, share, gap);
        (start, size) = (start + share, size - share);
        zone
    };
    gaps.iter().enumerate().map(zone).collect()
}

pub(super) struct AddressSpace {
    /// Keeps the host from using device addresses, and makes it fault on them.
    reservation: Mapping,
    host_mapping: Arc<Mapping>,
    device: Vec<Zone>,
    heap: Vec<Zone>,
    constant: Vec<Zone>,
    host: Vec<Zone>,
}

impl AddressSpace {
    pub fn reserve() -> Option<AddressSpace> {
        let share = |parts: usize| 1 << (linux::memory::address_space_limit() / parts).max(1).ilog2();
        // Strict overcommit, or a program that is near its limit, allows less.
        let largest = |hint, size: usize, accessible| {
            let sizes = std::iter::successors(Some(size), |size| Some(size / 4));
            sizes
                .take_while(|&size| size >= SMALLEST_RESERVATION)
                .find_map(|size| Mapping::new(hint, size, accessible))
        };
        let host_mapping = Arc::new(largest(HOST_HINT, HOST_SIZE.min(share(HOST_SHARE)), true)?);
        let reservation = largest(DEVICE_HINT, DEVICE_SIZE.min(share(DEVICE_SHARE)), false)?;
        let (start, size) = (reservation.start as u64, reservation.length as u64);
        let heap_size = size / 16;
        Some(AddressSpace {
            device: zones(start, size - heap_size, &GAPS),
            heap: zones(start + size - heap_size, heap_size, &[HEAP_GAP, 12]),
            constant: zones(WINDOWS + 2 * WINDOW_SPACING, 1 << 32, &CONSTANT_GAPS),
            host: zones(host_mapping.start as u64, host_mapping.length as u64, &GAPS),
            reservation,
            host_mapping,
        })
    }

    pub fn windows(&self) -> Windows {
        let [shared, local, constant, parameter] = [0, 1, 2, 3].map(|index| WINDOWS + index * WINDOW_SPACING);
        Windows { shared, local, constant, parameter }
    }

    pub fn place(&mut self, kind: Kind, size: u64) -> Option<u64> {
        let zones = match kind {
            Kind::Device => &mut self.device,
            Kind::Constant => &mut self.constant,
            Kind::Heap => &mut self.heap,
            Kind::Managed | Kind::Pinned | Kind::Registered { .. } => &mut self.host,
        };
        zones.iter_mut().find_map(|zone| zone.place(size))
    }

    /// Places a range of device addresses at `base`, with no gap around it, and says whether that was free.
    pub fn place_at(&mut self, base: u64, size: u64) -> bool {
        let end = base.saturating_add(size).checked_next_multiple_of(PAGE as u64).unwrap_or(u64::MAX);
        let is_free = |zone: &&mut Zone| {
            let before = zone.taken.range(..end).next_back();
            zone.start <= base && end <= zone.end && before.is_none_or(|(_, &reached)| reached <= base)
        };
        self.device.iter_mut().find(is_free).map(|zone| zone.taken.insert(base, end)).is_some()
    }

    /// Keeps later allocations clear of a range that was not placed here, and puts them after it.
    pub fn claim(&mut self, base: u64, end: u64) {
        let zones = [&mut self.device, &mut self.heap, &mut self.constant, &mut self.host];
        for zone in zones.into_iter().flatten().filter(|zone| base < zone.end && end > zone.start) {
            let end = end.min(zone.end).next_multiple_of(zone.gap.min(PAGE as u64));
            let taken = zone.taken.entry(base.max(zone.start)).or_default();
            *taken = end.max(*taken);
            zone.cursor = zone.cursor.max(end);
        }
    }

    /// Allows a placed range to be reused. Any other address is ignored.
    pub fn release(&mut self, base: u64) {
        for zone in
            [&mut self.device, &mut self.heap, &mut self.constant, &mut self.host].into_iter().flatten()
        {
            if zone.taken.remove(&base).is_some() {
                zone.refused = u64::MAX;
            }
        }
    }

    /// The pages at a base that was placed for a host-visible kind.
    pub fn host_backing(&self, base: u64, size: u64) -> Backing {
        Backing::pages(self.host_mapping.clone(), base as usize, size as usize)
    }

    pub fn is_device_only(&self, address: u64) -> bool {
        self.reservation.contains(address) || self.windows().space_of(address).0 != Space::Global
    }

    /// Whether `address` is in a range from which allocations are placed.
    pub fn owns(&self, address: u64) -> bool {
        self.is_device_only(address) || self.host_mapping.contains(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_zone_reuses_only_what_was_released() {
        let mut zone = Zone::new(1 << 20, 64 << 12, 12);
        let bases: Vec<u64> = std::iter::from_fn(|| zone.place(100)).collect();
        assert_eq!(bases.len(), 31);
        assert!(bases.windows(2).all(|pair| pair[1] - pair[0] == 2 << 12));
        zone.taken.remove(&bases[7]);
        zone.refused = u64::MAX;
        assert_eq!([zone.place(4097), zone.place(1), zone.place(1)], [None, Some(bases[7]), None]);
    }
}
