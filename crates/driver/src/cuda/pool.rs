//! Stream-ordered allocation, and its pools.

use std::sync::Arc;

use machine::observe::Effect;

use super::caller::Ordinal;
use super::constants::{ACCESS, ALLOCATION_TYPE, POOL_ATTRIBUTE};
use super::location::Location;
use super::require;
use crate::api::{self, Call, In, Memory, Out, entry_points, shown};
use crate::gpu::graph::Content;
use crate::gpu::{Device, Error, Handle, Kind, Operation, Place, Pool, Result, Stream, Supply};

const PINNED: u32 = 1;
const MANAGED: u32 = 2;
const READ_WRITE: u32 = 3;

const RELEASE_THRESHOLD: u32 = 4;
const RESERVED_HIGH: u32 = 6;
const USED_HIGH: u32 = 8;

/// The start of `CUmemPoolProps`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Properties {
    kind: u32,
    shareable_handles: u32,
    location: Location,
    security: u64,
    capacity: u64,
    usage: u16,
}

shown!(Properties { kind: of(&ALLOCATION_TYPE), shareable_handles, location, capacity, usage });

impl Properties {
    pub fn on(device: &Device) -> Self {
        let location = Location::from_ordinal(device.ordinal);
        Self { kind: PINNED, shareable_handles: 0, location, security: 0, capacity: 0, usage: 0 }
    }

    /// For a graph's node, which allocates only device memory.
    pub fn device(&self, call: &Call) -> Result<&'static Device> {
        self.source(call).and_then(|(device, supply)| require_device_memory(supply).map(|()| device))
    }

    fn source(&self, call: &Call) -> Result<(&'static Device, Supply)> {
        let (device, supply) = source_at(call, self.location, self.kind)?;
        if self.shareable_handles != 0 {
            require(!matches!(supply, Supply::Managed(_) | Supply::Pinned(Place::Host)))?;
            return Err(Error::unsupported("memory that is shared between processes"));
        }
        if self.usage != 0 {
            return Err(Error::unsupported("memory for hardware decompression"));
        }
        require(self.kind != MANAGED || self.capacity == 0)?;
        Ok((device, supply))
    }
}

/// `CUmemAccessDesc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Access {
    pub location: Location,
    pub flags: u32,
}

shown!(Access { location, flags: of(&ACCESS) });

impl Access {
    /// The device, unless it is the host, and whether it may touch the memory.
    pub fn read(self, call: &Call) -> Result<(Option<&'static Device>, bool)> {
        require(self.flags == 0 || self.flags == READ_WRITE)?;
        Ok((self.location.device(call)?, self.flags == READ_WRITE))
    }

    pub fn granted_as_bytes(device: &Device) -> impl Iterator<Item = u8> {
        Location::from_ordinal(device.ordinal).to_bytes().chain(READ_WRITE.to_ne_bytes())
    }
}

/// What a pool of this kind at this location supplies, and the device that keeps it.
fn source_at(call: &Call, location: Location, kind: u32) -> Result<(&'static Device, Supply)> {
    let home = location.home(call)?;
    let ordinal = if let Some(Place::Device(ordinal)) = home { ordinal } else { 0 };
    let supply = match (kind, home) {
        (PINNED, Some(Place::Device(_))) => Supply::Device,
        (PINNED, Some(host)) => Supply::Pinned(host),
        (MANAGED, preferred) => Supply::Managed(preferred),
        _ => return Err(Error::InvalidValue),
    };
    Ok((call.device(ordinal)?, supply))
}

/// The inverse of [`source_at`].
fn kind_and_location(pool: &Pool) -> (u32, Location) {
    match pool.supply {
        Supply::Device => (PINNED, Location::from_ordinal(pool.device.ordinal)),
        Supply::Pinned(host) => (PINNED, Some(host).into()),
        Supply::Managed(preferred) => (MANAGED, preferred.into()),
    }
}

fn require_device_memory(supply: Supply) -> Result<()> {
    if supply == Supply::Device {
        Ok(())
    } else {
        Err(Error::unsupported("host or managed memory in a graph"))
    }
}

fn allocate_from(call: &Call, address: Out<u64>, size: u64, pool: &Arc<Pool>, stream: &Stream) -> Result<()> {
    address.set(0)?;
    if size == 0 {
        return Ok(());
    }
    if stream.is_captured() {
        require_device_memory(pool.supply)?;
        let memory = call.gpu()?.reserve(pool.device, size, pool.peers(), call.origin())?;
        stream.capture(Content::Allocate(Arc::clone(&memory)))?;
        return address.set(memory.address());
    }
    stream.forbid_capture()?;
    let buffer = pool.allocate(size, call.origin())?;
    address.set(buffer.address())?;
    stream.enqueue(Operation::Mark(Effect::Allocate(Arc::clone(&buffer.allocation))))
}

entry_points!(
    const TOPIC: &str = "Memory pools";

    #[names(cuda(cuMemAllocAsync(ptsz)), cudart(cudaMallocAsync(ptsz)), hip(hipMallocAsync))]
    #[shown(effect(api::Effect::Allocate(Memory::Device)))]
    fn allocate(call: &Call, address: Out<u64>, size: u64, stream: Handle<Stream>) -> Result<()> {
        let stream = call.stream(stream)?;
        allocate_from(
            call,
            address,
            size,
            &call.gpu()?.current_pool(stream.context.device, Supply::Device),
            &stream,
        )
    }

    #[names(
        cuda(cuMemAllocFromPoolAsync(ptsz)),
        cudart(cudaMallocFromPoolAsync(ptsz)),
        hip(hipMallocFromPoolAsync)
    )]
    #[shown(effect(api::Effect::Allocate(Memory::Device)))]
    fn allocate_in_pool(
        call: &Call,
        address: Out<u64>,
        size: u64,
        pool: Handle<Pool>,
        stream: Handle<Stream>,
    ) -> Result<()> {
        allocate_from(call, address, size, &call.pool(pool)?, &*call.stream(stream)?)
    }

    #[names(cuda(cuMemFreeAsync(ptsz)), cudart(cudaFreeAsync(ptsz)), hip(hipFreeAsync))]
    #[shown(effect(api::Effect::Free))]
    fn free(call: &Call, address: u64, stream: Handle<Stream>) -> Result<()> {
        let stream = call.stream(stream)?;
        if address == 0 {
            return Ok(());
        }
        if stream.is_captured() {
            return stream.capture(Content::Free(call.gpu()?.reservation(address)?));
        }
        let gpu = call.gpu()?;
        let buffer = gpu
            .buffer(address)
            .filter(|buffer| buffer.allocation.kind == Kind::Device || buffer.pool().is_some());
        stream.enqueue(Operation::Free(
            buffer.ok_or_else(|| super::memory::bad_free(call, gpu, address))?,
            call.origin(),
        ))
    }

    #[names(cuda(cuMemPoolCreate), cudart(cudaMemPoolCreate), hip(hipMemPoolCreate))]
    fn create(call: &Call, pool: Out<Handle<Pool>>, properties: In<Properties>) -> Result<()> {
        let properties = properties.get()?;
        let capacity = (properties.capacity != 0).then_some(properties.capacity);
        let (device, supply) = properties.source(call)?;
        pool.check()?.set(call.gpu()?.create_pool(device, supply, capacity).handle)
    }

    #[names(cuda(cuMemPoolDestroy), cudart(cudaMemPoolDestroy), hip(hipMemPoolDestroy))]
    fn destroy(call: &Call, pool: Handle<Pool>) -> Result<()> {
        call.pool(pool)?.destroy()
    }

    #[names(
        cuda(cuDeviceGetDefaultMemPool),
        cudart(cudaDeviceGetDefaultMemPool),
        hip(hipDeviceGetDefaultMemPool)
    )]
    fn get_default(call: &Call, pool: Out<Handle<Pool>>, device: Ordinal) -> Result<()> {
        pool.set(call.gpu()?.default_pool(call.device(device)?, Supply::Device).handle)
    }

    #[names(cuda(cuDeviceGetMemPool), cudart(cudaDeviceGetMemPool), hip(hipDeviceGetMemPool))]
    fn get_current(call: &Call, pool: Out<Handle<Pool>>, device: Ordinal) -> Result<()> {
        pool.set(call.gpu()?.current_pool(call.device(device)?, Supply::Device).handle)
    }

    #[names(cuda(cuDeviceSetMemPool), cudart(cudaDeviceSetMemPool), hip(hipDeviceSetMemPool))]
    fn set_current(call: &Call, device: Ordinal, pool: Handle<Pool>) -> Result<()> {
        call.pool(pool)?.make_current(call.device(device)?, Supply::Device)
    }

    #[names(cuda(cuMemGetDefaultMemPool), cudart13(cudaMemGetDefaultMemPool))]
    fn get_default_at(
        call: &Call,
        pool: Out<Handle<Pool>>,
        location: In<Location>,
        #[shown(of(&ALLOCATION_TYPE))] kind: u32,
    ) -> Result<()> {
        let (device, supply) = source_at(call, location.get()?, kind)?;
        pool.set(call.gpu()?.default_pool(device, supply).handle)
    }

    #[names(cuda(cuMemGetMemPool), cudart13(cudaMemGetMemPool), hip(hipMemGetMemPool))]
    fn get_current_at(
        call: &Call,
        pool: Out<Handle<Pool>>,
        location: In<Location>,
        #[shown(of(&ALLOCATION_TYPE))] kind: u32,
    ) -> Result<()> {
        let (device, supply) = source_at(call, location.get()?, kind)?;
        pool.set(call.gpu()?.current_pool(device, supply).handle)
    }

    #[names(cuda(cuMemSetMemPool), cudart13(cudaMemSetMemPool), hip(hipMemSetMemPool))]
    fn set_current_at(
        call: &Call,
        location: In<Location>,
        #[shown(of(&ALLOCATION_TYPE))] kind: u32,
        pool: Handle<Pool>,
    ) -> Result<()> {
        let (device, supply) = source_at(call, location.get()?, kind)?;
        call.pool(pool)?.make_current(device, supply)
    }

    #[names(cuda(cuMemPoolTrimTo), cudart(cudaMemPoolTrimTo), hip(hipMemPoolTrimTo))]
    fn trim(call: &Call, pool: Handle<Pool>, keep: u64) -> Result<()> {
        call.pool(pool)?.trim(keep);
        Ok(())
    }

    /// Sizes are 64 bits wide, and the other attributes 32.
    #[names(cuda(cuMemPoolGetAttribute), cudart(cudaMemPoolGetAttribute), hip(hipMemPoolGetAttribute))]
    fn get_attribute(
        call: &Call,
        pool: Handle<Pool>,
        #[shown(of(&POOL_ATTRIBUTE))] number: u32,
        value: Out<u64>,
    ) -> Result<()> {
        let pool = call.pool(pool)?;
        let (state, narrow) = (pool.state.lock(), value.cast::<i32>());
        let (kind, location) = kind_and_location(&pool);
        match number {
            1..=3 => narrow.set((!state.reuse_forbidden[number as usize - 1]).into()),
            RELEASE_THRESHOLD => value.set(state.release_threshold),
            5 => value.set(state.reserved.current),
            RESERVED_HIGH => value.set(state.reserved.highest),
            7 => value.set(state.used.current),
            USED_HIGH => value.set(state.used.highest),
            9 => narrow.set(kind as i32),
            // The shareable handle types, and hardware decompression.
            10 | 14 => narrow.set(0),
            11 => narrow.set(location.id),
            12 => narrow.set(location.kind as i32),
            13 => value.set(pool.capacity.unwrap_or(0)),
            // The locality domain: none.
            15 => narrow.set(-1),
            _ => Err(Error::InvalidValue),
        }
    }

    #[names(cuda(cuMemPoolSetAttribute), cudart(cudaMemPoolSetAttribute), hip(hipMemPoolSetAttribute))]
    fn set_attribute(
        call: &Call,
        pool: Handle<Pool>,
        #[shown(of(&POOL_ATTRIBUTE))] number: u32,
        value: In<u64>,
    ) -> Result<()> {
        let pool = call.pool(pool)?;
        let mut state = pool.state.lock();
        match number {
            1..=3 => state.reuse_forbidden[number as usize - 1] = value.cast::<i32>().get()? == 0,
            RELEASE_THRESHOLD => state.release_threshold = value.get()?,
            RESERVED_HIGH if value.get()? == 0 => state.reserved.reset_highest(),
            USED_HIGH if value.get()? == 0 => state.used.reset_highest(),
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }

    #[names(cuda(cuMemPoolSetAccess), cudart(cudaMemPoolSetAccess), hip(hipMemPoolSetAccess))]
    fn set_access(
        call: &Call,
        pool: Handle<Pool>,
        #[shown(count("count"))] list: In<Access>,
        count: usize,
    ) -> Result<()> {
        let pool = call.pool(pool)?;
        list.to_vec(count)?.into_iter().try_for_each(|access| {
            let (device, allowed) = access.read(call)?;
            // The host's access is fixed by the kind of memory.
            device.map_or(require(allowed == (pool.supply != Supply::Device)), |device| {
                pool.set_access(device, allowed)
            })
        })
    }

    #[names(cuda(cuMemPoolGetAccess), cudart(cudaMemPoolGetAccess), hip(hipMemPoolGetAccess))]
    fn get_access(
        call: &Call,
        #[shown(of(&ACCESS))] flags: Out<u32>,
        pool: Handle<Pool>,
        location: In<Location>,
    ) -> Result<()> {
        let (pool, device) = (call.pool(pool)?, location.get()?.device(call)?);
        let accessible =
            device.map_or(pool.supply != Supply::Device, |device| pool.is_accessible_from(device));
        flags.set(if accessible { READ_WRITE } else { 0 })
    }
);

impl Call {
    fn pool(&self, handle: Handle<Pool>) -> Result<Arc<Pool>> {
        self.gpu()?.pools.get(handle).map_err(|_| Error::InvalidValue)
    }
}
