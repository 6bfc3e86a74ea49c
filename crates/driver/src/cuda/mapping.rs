//! Virtual memory management: reserving addresses, making physical memory, and joining the two.

use machine::memory::Rights;

use super::constants::{ACCESS, ALLOCATION_TYPE};
use super::location::Location;
use super::pool::Access;
use super::require;
use crate::api::{Call, Effect, In, Memory, Out, entry_points, shown};
use crate::gpu::{Device, Error, Gpu, Handle, Physical, Place, Result};

pub const PINNED: u32 = 1;
/// No host's page is smaller.
const PAGE: u64 = 4096;
const RIGHTS: [(u32, Rights); 3] = [(0, Rights::None), (1, Rights::Read), (3, Rights::ReadWrite)];

/// `CUmemAllocationProp`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Properties {
    pub kind: u32,
    pub shareable_handles: u32,
    pub location: Location,
    /// What only Windows uses, and hints that a device may ignore.
    pub hints: [u64; 2],
}

shown!(Properties { kind: of(&ALLOCATION_TYPE), shareable_handles, location });

fn device_at(call: &Call, location: Location) -> Result<&'static Device> {
    match location.place(call)? {
        Place::Device(ordinal) => call.device(ordinal),
        Place::Host | Place::HostNode(_) => Err(Error::unsupported("a host location for mapped memory")),
    }
}

impl Properties {
    fn device(self, call: &Call) -> Result<&'static Device> {
        require(self.kind == PINNED)?;
        device_at(call, self.location)
    }

    pub fn granularity(self, call: &Call, option: u32) -> Result<u64> {
        self.device(call)?;
        require(option <= 1).map(|()| Gpu::GRANULARITY)
    }

    pub fn create(self, call: &Call, size: u64, flags: u64) -> Result<Handle<Physical>> {
        require(flags == 0)?;
        call.gpu()?.create_physical(self.device(call)?, size, self.shareable_handles, call.origin())
    }

    pub fn of(call: &Call, memory: Handle<Physical>) -> Result<Self> {
        let physical = call.gpu()?.physical(memory)?;
        let location = Location::from_ordinal(physical.device.ordinal);
        Ok(Self { kind: PINNED, shareable_handles: physical.shareable, location, hints: [0; 2] })
    }
}

entry_points!(
    const TOPIC: &str = "Virtual memory management";

    #[names(cuda(cuMemGetAllocationGranularity))]
    fn granularity(
        call: &Call,
        granularity: Out<u64>,
        properties: In<Properties>,
        option: u32,
    ) -> Result<()> {
        granularity.set(properties.get()?.granularity(call, option)?)
    }

    #[names(cuda(cuMemAddressReserve), hip(hipMemAddressReserve))]
    fn reserve(
        call: &Call,
        address: Out<u64>,
        size: u64,
        alignment: u64,
        wanted: u64,
        flags: u64,
    ) -> Result<()> {
        require(
            size > 0 && (size | wanted).is_multiple_of(PAGE) && alignment.count_ones() <= 1 && flags == 0,
        )?;
        address.check()?.set(call.gpu()?.reserve_addresses(size, alignment, wanted)?)
    }

    #[names(cuda(cuMemAddressFree), hip(hipMemAddressFree))]
    fn unreserve(call: &Call, address: u64, size: u64) -> Result<()> {
        call.gpu()?.free_addresses(address, size)
    }

    #[names(cuda(cuMemCreate))]
    fn create(
        call: &Call,
        memory: Out<Handle<Physical>>,
        size: u64,
        properties: In<Properties>,
        flags: u64,
    ) -> Result<()> {
        memory.check()?.set(properties.get()?.create(call, size, flags)?)
    }

    #[names(cuda(cuMemRelease), hip(hipMemRelease))]
    fn release(call: &Call, memory: Handle<Physical>) -> Result<()> {
        call.gpu()?.release_physical(memory)
    }

    #[names(cuda(cuMemRetainAllocationHandle), hip(hipMemRetainAllocationHandle))]
    fn retain(call: &Call, memory: Out<Handle<Physical>>, address: u64) -> Result<()> {
        memory.check()?.set(call.gpu()?.retain_physical_at(address)?)
    }

    #[names(cuda(cuMemGetAllocationPropertiesFromHandle))]
    fn describe(call: &Call, properties: Out<Properties>, memory: Handle<Physical>) -> Result<()> {
        properties.set(Properties::of(call, memory)?)
    }

    #[names(cuda(cuMemMap), hip(hipMemMap))]
    #[shown(effect(Effect::Allocate(Memory::Device)))]
    fn map(
        call: &Call,
        address: u64,
        size: u64,
        offset: u64,
        memory: Handle<Physical>,
        flags: u64,
    ) -> Result<()> {
        require(flags == 0)?;
        if offset != 0 {
            return Err(Error::NotSupported.because("the offset must be zero".into()));
        }
        call.gpu()?.map(address, size, memory, call.origin())
    }

    #[names(cuda(cuMemUnmap), hip(hipMemUnmap))]
    #[shown(effect(Effect::Free))]
    fn unmap(call: &Call, address: u64, size: u64) -> Result<()> {
        call.gpu()?.unmap(address, size, call.origin())
    }

    #[names(cuda(cuMemSetAccess), hip(hipMemSetAccess))]
    fn set_access(
        call: &Call,
        address: u64,
        size: u64,
        #[shown(count("count"))] list: In<Access>,
        count: usize,
    ) -> Result<()> {
        let grant = |Access { location, flags }| {
            let (_, rights) =
                RIGHTS.into_iter().find(|&(number, _)| number == flags).ok_or(Error::InvalidValue)?;
            Ok((device_at(call, location)?, rights))
        };
        require(count > 0)?;
        call.gpu()?.grant(
            address,
            size,
            &list.to_vec(count)?.into_iter().map(grant).collect::<Result<Vec<_>>>()?,
        )
    }

    #[names(cuda(cuMemGetAccess), hip(hipMemGetAccess))]
    fn get_access(
        call: &Call,
        #[shown(of(&ACCESS))] flags: Out<u64>,
        location: In<Location>,
        address: u64,
    ) -> Result<()> {
        let rights = call.gpu()?.rights(address, device_at(call, location.get()?)?)?;
        flags.set(RIGHTS[rights as usize].0.into())
    }
);
