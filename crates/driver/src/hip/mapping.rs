//! The calls of virtual memory that take `hipMemAllocationProp`, which is CUDA's structure only since HIP 6.

use super::release::Release;
use crate::api::{Call, In, Out, entry_points};
use crate::cuda::location::Location;
use crate::cuda::mapping::{PINNED, Properties};
use crate::gpu::{Handle, Physical, Result};

/// Pinned memory that no cache holds, which makes no difference here.
const UNCACHED: u32 = 0x4000_0000;

/// The structure in HIP 5, whose fields are in the order of their names.
#[repr(C)]
#[derive(Clone, Copy)]
struct OldProperties {
    compression: u8,
    location: Location,
    shareable_handles: u32,
    kind: u32,
    usage: u16,
    for_windows: u64,
}

fn read(given: In<u8>) -> Result<Properties> {
    if Release::linked() == Release::Five {
        let OldProperties { location, shareable_handles, kind, .. } = given.cast().get()?;
        return Ok(Properties { kind, shareable_handles, location, hints: [0; 2] });
    }
    let properties: Properties = given.cast().get()?;
    Ok(if properties.kind == UNCACHED { Properties { kind: PINNED, ..properties } } else { properties })
}

entry_points!(
    const TOPIC: &str = "HIP: virtual memory";

    #[names(hip(hipMemGetAllocationGranularity))]
    fn granularity(call: &Call, granularity: Out<u64>, properties: In<u8>, option: u32) -> Result<()> {
        granularity.set(read(properties)?.granularity(call, option)?)
    }

    #[names(hip(hipMemCreate))]
    fn create(
        call: &Call,
        memory: Out<Handle<Physical>>,
        size: u64,
        properties: In<u8>,
        flags: u64,
    ) -> Result<()> {
        memory.check()?.set(read(properties)?.create(call, size, flags)?)
    }

    #[names(hip(hipMemGetAllocationPropertiesFromHandle))]
    fn describe(call: &Call, properties: Out<u8>, memory: Handle<Physical>) -> Result<()> {
        let found @ Properties { kind, shareable_handles, location, .. } = Properties::of(call, memory)?;
        if Release::linked() != Release::Five {
            return properties.cast().set(found);
        }
        properties.cast().set(OldProperties {
            compression: 0,
            location,
            shareable_handles,
            kind,
            usage: 0,
            for_windows: 0,
        })
    }
);
