//! Mistakes that host code makes. The caller adds the site of the call.

mod leak;

use machine::fault::{Object, Problem, Space};
use machine::memory::{Kind as MemoryKind, MarkError, Origin, Region};
use report::numbers::{counted, thousands};
use report::{Finding, Kind};

pub use leak::leaks;

use crate::access::freed;
use crate::object::{describe, noun};

/// What a transfer does to the range that is wrong.
#[derive(Clone, Copy)]
pub enum Role {
    Source,
    Destination,
    Filled,
}

fn named(region: &Region) -> String {
    noun(&Object::Allocation(region.clone()), Space::Global)
}

fn about(region: &Region, finding: Finding) -> Finding {
    Finding { allocation: Some(describe(&Object::Allocation(region.clone()), None)), ..finding }
}

fn after_free(region: &Region, by: &Origin, message: String) -> Finding {
    Finding { allocation: Some(freed(region, by, None)), ..Finding::error(Kind::UseAfterFree, message) }
}

/// A copy or fill that spans `size` bytes from `address`.
pub fn bad_range(role: Role, address: u64, size: u64, problem: &Problem) -> Finding {
    let subject = format!(
        "{}-byte {}",
        thousands(size),
        match role {
            Role::Source => "copy from",
            Role::Destination => "copy to",
            Role::Filled => "fill of",
        }
    );
    let invalid = |what: String| Finding::error(Kind::InvalidAddress, format!("{subject} {what}"));
    let overrun = |region: &Region| {
        let place = match address.checked_sub(region.base.0) {
            Some(offset) => format!(
                "ends {} past its end",
                counted(offset.saturating_add(size).saturating_sub(region.size), "byte")
            ),
            None => format!("starts {} before it", counted(region.base.0 - address, "byte")),
        };
        let finding = Finding::error(Kind::OutOfBounds, format!("{subject} {} {place}", named(region)));
        about(
            region,
            finding
                .with_remedy("sizes, offsets and pitches are in bytes; check them against the allocation's"),
        )
    };
    match problem {
        Problem::OutOfBounds(Some(Object::Allocation(region))) => overrun(region),
        Problem::Unmarked { after: Some(block), .. } => overrun(block),
        Problem::Unmarked { pool, .. } => about(
            pool,
            Finding::error(
                Kind::OutOfBounds,
                format!("{subject} a part of {} that is not handed out", named(pool)),
            ),
        ),
        Problem::Freed { region, by } => {
            after_free(region, by, format!("{subject} {} after it was freed", named(region)))
        }
        Problem::Null => invalid("a null pointer".into()),
        Problem::Host => {
            invalid(format!("host memory at {address:#x}, which the call takes for device memory"))
                .with_remedy(
                    "check the direction, and the order of the arguments: the destination comes first",
                )
        }
        _ => invalid(format!("{address:#x}, which is not memory that this call can reach")),
    }
}

/// A free of `address` by `function`. For a pointer into a live allocation, the problem is an overrun of that one.
pub fn bad_free(function: &str, address: u64, problem: &Problem) -> Finding {
    let invalid = |what: String| Finding::error(Kind::InvalidAddress, format!("{function} of {what}"));
    match problem {
        Problem::Freed { region, by } if region.base.0 == address => {
            after_free(region, by, format!("{function} of {} that has already been freed", named(region)))
        }
        Problem::OutOfBounds(Some(Object::Allocation(region))) if region.base.0 == address => {
            let remedy = match (&region.origin, region.kind) {
                (Origin::Variable(_), _) => "a variable lasts as long as its module",
                (_, MemoryKind::Heap) => "free it in a kernel",
                (_, MemoryKind::Pinned) => "free it with cudaFreeHost",
                (_, MemoryKind::Registered { .. }) => {
                    "call cudaHostUnregister, and then free it as it was allocated"
                }
                _ => "free it once, with cudaFree",
            };
            about(
                region,
                invalid(format!("{}, which this call cannot free", named(region))).with_remedy(remedy),
            )
        }
        Problem::OutOfBounds(Some(Object::Allocation(region))) => {
            let offset = address.wrapping_sub(region.base.0) as i64;
            let finding = invalid(format!("a pointer at offset {offset} of {}", named(region)));
            about(region, finding.with_remedy("pass the pointer that the allocation returned"))
        }
        Problem::Host => invalid(format!("ordinary host memory at {address:#x}")),
        _ => invalid(format!("{address:#x}, where nothing was allocated")),
    }
}

/// An allocator's mark that contradicts the earlier ones.
pub fn bad_mark(address: u64, error: &MarkError) -> Finding {
    let invalid = |message: String| Finding::error(Kind::InvalidAddress, message);
    match error {
        MarkError::NotLive(problem) => bad_free("an allocator's free", address, problem),
        MarkError::Overlaps(other) => about(
            other,
            invalid(format!(
                "an allocator hands out a block that overlaps {}, which is in use",
                named(other)
            )),
        ),
        MarkError::Outside(Problem::Freed { region, by }) => after_free(
            region,
            by,
            format!("an allocator hands out part of {} after it was freed", named(region)),
        ),
        MarkError::Outside(_) => {
            invalid(format!("an allocator hands out a block at {address:#x} that no allocation holds whole"))
        }
    }
}

/// A kernel or a copy has touched registered memory that the program has given back to the system.
pub fn unmapped(region: &Region) -> Finding {
    let message = format!("the GPU uses {} after the program freed or unmapped it", named(region));
    let finding = Finding::error(Kind::UseAfterFree, message)
        .with_note("a GPU goes on using the old pages, which the program no longer sees")
        .with_remedy("wait for the work, call cudaHostUnregister, and only then free the memory");
    about(region, finding)
}

/// The host has touched a device address. For one in a live allocation, the problem is an overrun of that one.
pub fn crash(address: u64, problem: &Problem) -> Finding {
    let finding = |what: String| {
        Finding::error(Kind::InvalidAddress, format!("host code dereferences {what}, and crashes"))
            .with_remedy("copy the data with cudaMemcpy, or allocate it with cudaMallocManaged")
    };
    match problem {
        Problem::OutOfBounds(Some(Object::Allocation(region))) => {
            let offset = address.wrapping_sub(region.base.0) as i64;
            about(region, finding(format!("device memory at offset {offset} of {}", named(region))))
        }
        Problem::Freed { region, by } => Finding {
            allocation: Some(freed(region, by, None)),
            ..finding(format!("freed device memory, {}", named(region)))
        },
        _ => finding(format!("the device address {address:#x}")),
    }
}
