//! Working out why an access was refused.

use super::backing::is_mapped;
use super::{Address, Kind, Memory, Region, Rights};
use crate::Context;
use crate::cluster::split_address;
use crate::fault::{Access, BadAccess, Object, Problem, Space};

/// Addresses this close to zero are taken for a null pointer and an index.
const NULL_REACH: u64 = 1 << 32;
/// An address this close to an allocation is an overrun of that one, whatever the kernel was given.
const NEARBY: u64 = 1 << 20;
/// The furthest that a 32-bit index into 16-byte elements reaches.
const INDEX_REACH: u64 = 1 << 36;
/// Host memory has no gaps, so only an address this close to a registered range is taken for its overrun.
const REGISTERED_REACH: u64 = 4096;

fn distance(region: &Region, address: u64) -> u64 {
    region.base.0.saturating_sub(address).max(address.saturating_sub(region.end()))
}

impl Memory {
    /// What is wrong with an address that no live allocation holds. `suspects` are pointers that the code was given.
    pub fn diagnose(&self, address: u64, suspects: impl IntoIterator<Item = u64>) -> Problem {
        let suspects: Vec<_> =
            suspects.into_iter().filter_map(|pointer| self.find(Address(pointer))).collect();
        let table = self.table.read();
        let live = [table.live.range(..=address).next_back(), table.live.range(address..).next()];
        let live = live.into_iter().flatten().map(|(_, allocation)| (allocation.region(), None));
        let freed = [table.freed.range(..=address).next_back(), table.freed.range(address..).next()];
        let freed = freed.into_iter().flatten().map(|(_, (region, by))| (region, Some(by)));
        let is_hosts = !table.is_restored && !table.space.owns(address) && is_mapped(address);
        let reach = |region: &Region| match region.kind {
            Kind::Registered { .. } => REGISTERED_REACH,
            _ if is_hosts => 0,
            _ => INDEX_REACH,
        };
        let rank = |region: &Region| {
            let suspected = suspects.iter().any(|suspect| suspect.id == region.id);
            let distance = distance(region, address);
            (distance > NEARBY, distance > NEARBY && !suspected, distance)
        };
        let candidates = live.chain(freed).chain(suspects.iter().map(|suspect| (suspect.region(), None)));
        let candidates = candidates.filter(|(region, _)| distance(region, address) <= reach(region));
        match candidates.min_by_key(|(region, _)| rank(region)) {
            Some((region, Some(by))) => Problem::Freed { region: region.clone(), by: by.clone() },
            Some((region, None)) => Problem::OutOfBounds(Some(Object::Allocation(region.clone()))),
            None if is_hosts => Problem::Host,
            None if address.min(address.wrapping_neg()) < NULL_REACH => Problem::Null,
            None => Problem::Unmapped,
        }
    }
}

impl Context<'_> {
    /// Explains an access outside local memory that is misaligned or has no [window](Context::window).
    pub fn diagnose(
        &self,
        space: Option<Space>,
        access: Access,
        address: u64,
        size: u32,
        alignment: u32,
    ) -> BadAccess {
        let (space, origin) = self.resolve(space, address);
        let address = address.wrapping_sub(origin);
        let (rank, address) = if space == Space::Shared { split_address(address) } else { (None, address) };
        let (launch, blocks) = (&self.running.launch, self.running.launch.tiling().size());
        let absent = rank.filter(|&rank| rank >= blocks || self.peers.has_exited(rank));
        let problem = match (space, absent.zip(self.running.shared.find(address))) {
            (_, Some((rank, _))) if rank >= blocks => Problem::NoSuchBlock { blocks },
            (_, Some((rank, segment))) => {
                Problem::ExitedBlock { rank, object: Object::Segment(segment.clone()) }
            }
            (Space::Global | Space::Constant, _) => {
                self.diagnose_allocation(space, access, address, size, alignment)
            }
            _ => {
                let layout =
                    if space == Space::Shared { &self.running.shared } else { launch.kernel.parameters() };
                match layout.nearest(address).cloned() {
                    Some(segment)
                        if segment.holds(address, size) && address.is_multiple_of(alignment.into()) =>
                    {
                        Problem::ReadOnly(Object::Segment(segment))
                    }
                    Some(segment)
                        if segment.holds(address, 1) && !address.is_multiple_of(alignment.into()) =>
                    {
                        Problem::Misaligned { alignment, object: Some(Object::Segment(segment)) }
                    }
                    nearest => Problem::OutOfBounds(nearest.map(Object::Segment)),
                }
            }
        };
        BadAccess { access, space, address, size, problem }
    }

    fn diagnose_allocation(
        &self,
        space: Space,
        access: Access,
        address: u64,
        size: u32,
        alignment: u32,
    ) -> Problem {
        let memory = &self.running.memory;
        let marks = self.running.launch.marks;
        let Some(allocation) = memory.find_as_of(Address(address), marks) else {
            if let Some(problem) = memory.diagnose_between_blocks(Address(address), marks) {
                return problem;
            }
            return match memory.windows().space_of(address).0 {
                // An unsigned index that has gone below zero leaves the window by a multiple of its size.
                Space::Constant => {
                    let window = memory.windows().constant;
                    memory.diagnose(window + u64::from(address.wrapping_sub(window) as u32), [])
                }
                Space::Global => {
                    let (words, _) = self.running.launch.arguments.as_chunks();
                    memory.diagnose(address, words.iter().map(|word| u64::from_le_bytes(*word)))
                }
                other => Problem::WrongSpace(other),
            };
        };
        let (region, rights) = (allocation.region().clone(), allocation.rights(&self.running.domain));
        if let Some(by) = allocation.retired_by() {
            Problem::Freed { region, by }
        } else if space == Space::Constant && region.kind != Kind::Constant {
            Problem::WrongSpace(Space::Global)
        } else if rights == Rights::None && allocation.mapping.is_some() {
            Problem::NotGranted { mapping: region, device: self.running.domain.device() }
        } else if rights == Rights::None {
            Problem::OtherDevice(region)
        } else if !address.is_multiple_of(alignment.into()) {
            Problem::Misaligned { alignment, object: Some(Object::Allocation(region)) }
        } else if access != Access::Read
            && rights == Rights::Read
            && address + u64::from(size) <= region.end()
        {
            Problem::ReadOnly(Object::Allocation(region))
        } else {
            Problem::OutOfBounds(Some(Object::Allocation(region)))
        }
    }
}
