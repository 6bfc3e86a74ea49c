//! Allocating and freeing device, managed, pinned, registered and pitched memory.

use std::sync::Arc;

use super::constants::{ATTACHMENT, PINNING_FLAGS, REGISTRATION_FLAGS};
use super::copy_pitched::{Extent, PitchedPointer};
use super::image::format::Channels;
use super::require;
use crate::api::{Call, Effect, Memory, Out, Plain, entry_points};
use crate::gpu::{Buffer, Error, Gpu, Kind, Model, Result};

const MAPPED: u32 = 2;
const ALL_ALLOCATION_FLAGS: u32 = 7;
const IO_MEMORY: u32 = 4;
const READ_ONLY: u32 = 8;

/// The runtime gives null for an empty allocation; the driver refuses one.
pub fn allocate(call: &Call, address: Out<u64>, kind: Kind, size: u64, flags: u32) -> Result<()> {
    let context = call.context()?;
    address.set(0)?;
    if size == 0 {
        return require(call.is_runtime() || kind == Kind::Pinned);
    }
    address.set(context.allocate(kind, size, flags, call.origin())?.address())
}

/// Frees the buffer at the address if it is of a kind that this call frees. Null is nothing to free.
fn free(call: &Call, address: u64, kinds: &[Kind]) -> Result<()> {
    if address == 0 || call.is_runtime() {
        call.context()?;
    }
    if address == 0 {
        return Ok(());
    }
    let gpu = call.gpu()?;
    // What comes from a pool is freed as device memory is, whatever it is.
    let kind = |buffer: &Buffer| if buffer.pool().is_some() { Kind::Device } else { buffer.allocation.kind };
    let buffer = gpu.buffer(address).filter(|buffer| kinds.contains(&kind(buffer)));
    gpu.free(&*buffer.ok_or_else(|| bad_free(call, gpu, address))?, call.origin())
}

pub fn bad_free(call: &Call, gpu: &Gpu, address: u64) -> Error {
    Error::misuse(check::host::bad_free(call.source_name(), address, &crate::watch::identify(gpu, address)))
}

/// The pinned or registered buffer that holds the address.
fn host_buffer(call: &Call, address: u64) -> Result<Arc<Buffer>> {
    let is_host =
        |buffer: &Arc<Buffer>| matches!(buffer.allocation.kind, Kind::Pinned | Kind::Registered { .. });
    call.context()?.gpu.buffer_around(address).filter(is_host).ok_or(Error::InvalidValue)
}

/// Allocates rows and gives their pitch.
fn allocate_rows(call: &Call, address: Out<u64>, width: u64, rows: u64) -> Result<u64> {
    let pitch = width.checked_next_multiple_of(Model::PITCH_ALIGNMENT.into()).ok_or(Error::OutOfMemory)?;
    allocate(call, address, Kind::Device, pitch.saturating_mul(rows), 0)?;
    Ok(pitch)
}

entry_points!(
    const TOPIC: &str = "Memory";

    #[names(cuda(cuMemAlloc_v2), cudart(cudaMalloc), hip(hipMalloc))]
    #[shown(effect(Effect::Allocate(Memory::Device)))]
    fn allocate_device(call: &Call, address: Out<u64>, size: u64) -> Result<()> {
        allocate(call, address, Kind::Device, size, 0)
    }

    #[names(cudart(cudaMallocPitch), hip(hipMallocPitch))]
    #[shown(effect(Effect::Allocate(Memory::Device)))]
    fn allocate_pitched(
        call: &Call,
        address: Out<u64>,
        pitch: Out<u64>,
        width: u64,
        height: u64,
    ) -> Result<()> {
        pitch.check()?.set(allocate_rows(call, address, width, height)?)
    }

    #[names(cuda(cuMemAllocPitch_v2), hip(hipMemAllocPitch))]
    #[shown(effect(Effect::Allocate(Memory::Device)))]
    fn allocate_pitched_elements(
        call: &Call,
        address: Out<u64>,
        pitch: Out<u64>,
        width: u64,
        height: u64,
        element: u32,
    ) -> Result<()> {
        require(matches!(element, 4 | 8 | 16))?;
        allocate_pitched(call, address, pitch, width, height)
    }

    #[names(cudart(cudaMalloc3D), hip(hipMalloc3D))]
    #[shown(effect(Effect::Allocate(Memory::Device)))]
    fn allocate_volume(call: &Call, pointer: Out<PitchedPointer>, extent: Extent) -> Result<()> {
        let Extent { width, height, depth } = extent;
        // The address is the structure's first field.
        let address = pointer.cast();
        let pitch = allocate_rows(call, address, width as u64, height.saturating_mul(depth) as u64)? as usize;
        pointer.set(PitchedPointer { address: address.input().get()?, pitch, width, height })
    }

    /// Every device can reach managed memory at any time, however it is attached.
    #[names(cuda(cuMemAllocManaged), cudart(cudaMallocManaged), hip(hipMallocManaged))]
    #[shown(effect(Effect::Allocate(Memory::Managed)))]
    fn allocate_managed(
        call: &Call,
        address: Out<u64>,
        size: u64,
        #[shown(of(&ATTACHMENT))] attachment: u32,
    ) -> Result<()> {
        require(matches!(attachment, 1 | 2))?;
        allocate(call, address, Kind::Managed, size, 0)
    }

    #[names(cuda(cuMemAllocHost_v2), cudart(cudaMallocHost), hip(hipMallocHost, hipMemAllocHost))]
    #[shown(effect(Effect::Allocate(Memory::Pinned)))]
    fn allocate_pinned(call: &Call, address: Out<u64>, size: u64) -> Result<()> {
        allocate_pinned_with_flags(call, address, size, 0)
    }

    /// With unified addresses, pinned memory is always mapped and portable.
    #[names(cuda(cuMemHostAlloc), cudart(cudaHostAlloc))]
    #[shown(effect(Effect::Allocate(Memory::Pinned)))]
    fn allocate_pinned_with_flags(
        call: &Call,
        address: Out<u64>,
        size: u64,
        #[shown(of(&PINNING_FLAGS))] flags: u32,
    ) -> Result<()> {
        require(flags <= ALL_ALLOCATION_FLAGS)?;
        allocate(call, address, Kind::Pinned, size, flags | MAPPED)
    }

    #[names(cuda(cuMemFree_v2), cudart(cudaFree), hip(hipFree))]
    #[shown(effect(Effect::Free))]
    fn free_device(call: &Call, address: u64) -> Result<()> {
        free(call, address, &[Kind::Device, Kind::Managed])
    }

    #[names(cuda(cuMemFreeHost), cudart(cudaFreeHost), hip(hipFreeHost, hipHostFree))]
    #[shown(effect(Effect::Free))]
    fn free_pinned(call: &Call, address: u64) -> Result<()> {
        free(call, address, &[Kind::Pinned])
    }

    #[names(cuda(cuMemHostRegister, cuMemHostRegister_v2), cudart(cudaHostRegister))]
    #[shown(effect(Effect::Allocate(Memory::Registered)))]
    pub fn register(
        call: &Call,
        address: u64,
        size: u64,
        #[shown(of(&REGISTRATION_FLAGS))] flags: u32,
    ) -> Result<()> {
        require(flags < 2 * READ_ONLY)?;
        if flags & IO_MEMORY != 0 {
            return Err(Error::unsupported("I/O memory"));
        }
        call.context()?.register(address, size, flags & READ_ONLY != 0, flags | MAPPED, call.origin())
    }

    #[names(cuda(cuMemHostUnregister), cudart(cudaHostUnregister), hip(hipHostUnregister))]
    #[shown(effect(Effect::Free))]
    fn unregister(call: &Call, address: u64) -> Result<()> {
        require(address != 0)?;
        if call.gpu()?.locate(address).is_none() {
            return Err(Error::NotRegistered);
        }
        free(call, address, &[false, true].map(|read_only| Kind::Registered { read_only }))
    }

    #[names(
        cuda(cuMemHostGetDevicePointer_v2),
        cudart(cudaHostGetDevicePointer),
        hip(hipHostGetDevicePointer)
    )]
    fn device_pointer(call: &Call, device: Out<u64>, host: u64, flags: u32) -> Result<()> {
        let allocation = call.context()?.gpu.locate(host);
        require(flags == 0 && allocation.is_some_and(|(allocation, _)| allocation.kind.is_host_visible()))?;
        device.set(host)
    }

    #[names(cuda(cuMemHostGetFlags), cudart(cudaHostGetFlags), hip(hipHostGetFlags))]
    fn host_flags(call: &Call, #[shown(of(&PINNING_FLAGS))] flags: Out<u32>, host: u64) -> Result<()> {
        flags.set(host_buffer(call, host)?.flags)
    }

    /// Only fills in a structure: the bits of four channels, and their kind.
    #[names(cudart(cudaCreateChannelDesc), hip(hipCreateChannelDesc))]
    fn describe_channels(_: &Call, x: i32, y: i32, z: i32, w: i32, kind: i32) -> Result<Plain<Channels>> {
        Ok(Plain(Channels { bits: [x, y, z, w], kind }))
    }

    #[names(cuda(cuMemGetInfo_v2), cudart(cudaMemGetInfo), hip(hipMemGetInfo))]
    fn usage(call: &Call, free: Out<u64>, total: Out<u64>) -> Result<()> {
        free.offer(call.context()?.device.free_memory());
        total.offer(Model::MEMORY);
        Ok(())
    }

    #[names(cuda(cuMemGetAddressRange_v2), hip(hipMemGetAddressRange))]
    fn address_range(call: &Call, base: Out<u64>, size: Out<u64>, address: u64) -> Result<()> {
        let (allocation, _) = call.context()?.gpu.locate(address).ok_or(Error::NotFound)?;
        base.offer(allocation.base.0);
        size.offer(allocation.size);
        Ok(())
    }
);
