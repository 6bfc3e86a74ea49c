//! Copies of one dimension.

use check::host::Role;
use machine::transfer::Extent;

use super::caller::Ordinal;
use super::constants::DIRECTION;
use super::registration;
use crate::api::{Call, Type, entry_points, shown};
use crate::gpu::Claim::{self, Anywhere, Device};
use crate::gpu::{Blocking, Context, Error, Gpu, Handle, Operation, Result, Side, Stream, Transfer};

/// `cudaMemcpyKind`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Direction(pub u32);

shown!(Direction = Type::Constant(&DIRECTION));

impl Direction {
    pub const HOST_TO_DEVICE: Self = Self(1);
    pub const DEVICE_TO_HOST: Self = Self(2);
    pub const DEVICE_TO_DEVICE: Self = Self(3);
    pub const INFERRED: Self = Self(4);

    /// What it says of the destination and of the source.
    pub fn claims(self) -> Result<(Claim, Claim)> {
        match self.0 {
            0 | 4 => Ok((Anywhere, Anywhere)),
            1 => Ok((Device, Anywhere)),
            2 => Ok((Anywhere, Device)),
            // HIP has a second number, for a copy that is to use no compute units.
            3 | 1024 => Ok((Device, Device)),
            _ => Err(Error::InvalidDirection),
        }
    }
}

/// Where a transfer goes: to the default stream for a synchronous call, or to the one that is named.
pub type Queue = Option<Handle<Stream>>;

/// Enqueues what `operation` makes, unless that is nothing because the transfer is empty.
pub fn transfer(
    call: &Call,
    queue: Queue,
    operation: impl FnOnce(&Gpu) -> Result<Option<Operation>>,
) -> Result<()> {
    let stream = queue.map_or_else(|| call.default_stream(), |stream| call.stream(stream))?;
    let blocking = if queue.is_some() { Blocking::No } else { Blocking::Yes };
    let Some(operation) = operation(stream.context.gpu)? else { return Ok(()) };
    stream.enqueue_as(operation, blocking)?;
    let always_waits = || stream.context.preferences.lock().flags & super::context::SYNC_MEMOPS != 0;
    if queue.is_none() && always_waits() { stream.synchronize() } else { Ok(()) }
}

/// The copy between two sides. The addresses of an empty one are not looked at.
pub fn between(gpu: &Gpu, to: Side, from: Side, extent: Extent) -> Result<Option<Operation>> {
    (!extent.is_empty()).then(|| Transfer::new(gpu, to, from, extent).map(Operation::Copy)).transpose()
}

pub fn linear(gpu: &Gpu, to: u64, from: u64, size: usize, direction: Direction) -> Result<Option<Operation>> {
    let (destination, source) = direction.claims()?;
    between(gpu, Side::linear(to, destination), Side::linear(from, source), Extent::linear(size))
}

fn copy(call: &Call, to: u64, from: u64, size: usize, direction: Direction, queue: Queue) -> Result<()> {
    transfer(call, queue, |gpu| linear(gpu, to, from, size, direction))
}

/// The address of `size` bytes at `offset` in a symbol, for a copy whose other end may be `host_direction`.
pub fn in_symbol(
    call: &Call,
    symbol: u64,
    offset: u64,
    size: usize,
    direction: Direction,
    host_direction: Direction,
) -> Result<u64> {
    let variable = registration::variable(call, symbol)?;
    if offset.checked_add(size as u64).is_none_or(|end| end > variable.size) {
        let role =
            if host_direction.0 == Direction::HOST_TO_DEVICE.0 { Role::Destination } else { Role::Source };
        let problem = crate::watch::identify(call.gpu()?, variable.base.0);
        return Err(Error::misuse(check::host::bad_range(
            role,
            variable.base.0.wrapping_add(offset),
            size as u64,
            &problem,
        )));
    }
    if ![host_direction.0, Direction::DEVICE_TO_DEVICE.0, Direction::INFERRED.0].contains(&direction.0) {
        return Err(Error::InvalidDirection);
    }
    Ok(variable.base.0 + offset)
}

/// Addresses are unified, so the devices of a peer copy only have to exist.
pub fn check_devices(call: &Call, devices: [Ordinal; 2]) -> Result<()> {
    devices.into_iter().try_for_each(|device| call.device(device).map(drop))
}

pub fn check_contexts(call: &Call, contexts: [Handle<Context>; 2]) -> Result<()> {
    contexts.into_iter().try_for_each(|context| call.gpu()?.context(context).map(drop))
}

entry_points!(
    const TOPIC: &str = "Copies";

    #[names(cudart(cudaMemcpy(ptds)), hip(hipMemcpy(spt)))]
    fn directed(call: &Call, to: u64, from: u64, size: usize, direction: Direction) -> Result<()> {
        copy(call, to, from, size, direction, None)
    }

    #[names(cudart(cudaMemcpyAsync(ptsz)), hip(hipMemcpyAsync(spt)))]
    fn directed_async(
        call: &Call,
        to: u64,
        from: u64,
        size: usize,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        copy(call, to, from, size, direction, Some(stream))
    }

    #[names(cuda(cuMemcpy(ptds)))]
    fn inferred(call: &Call, to: u64, from: u64, size: usize) -> Result<()> {
        copy(call, to, from, size, Direction::INFERRED, None)
    }

    #[names(cuda(cuMemcpyAsync(ptsz)))]
    fn inferred_async(call: &Call, to: u64, from: u64, size: usize, stream: Handle<Stream>) -> Result<()> {
        copy(call, to, from, size, Direction::INFERRED, Some(stream))
    }

    #[names(cuda(cuMemcpyHtoD_v2(ptds)), hip(hipMemcpyHtoD))]
    fn upload(call: &Call, to: u64, from: u64, size: usize) -> Result<()> {
        copy(call, to, from, size, Direction::HOST_TO_DEVICE, None)
    }

    #[names(cuda(cuMemcpyHtoDAsync_v2(ptsz)), hip(hipMemcpyHtoDAsync))]
    fn upload_async(call: &Call, to: u64, from: u64, size: usize, stream: Handle<Stream>) -> Result<()> {
        copy(call, to, from, size, Direction::HOST_TO_DEVICE, Some(stream))
    }

    #[names(cuda(cuMemcpyDtoH_v2(ptds)), hip(hipMemcpyDtoH))]
    fn download(call: &Call, to: u64, from: u64, size: usize) -> Result<()> {
        copy(call, to, from, size, Direction::DEVICE_TO_HOST, None)
    }

    #[names(cuda(cuMemcpyDtoHAsync_v2(ptsz)), hip(hipMemcpyDtoHAsync))]
    fn download_async(call: &Call, to: u64, from: u64, size: usize, stream: Handle<Stream>) -> Result<()> {
        copy(call, to, from, size, Direction::DEVICE_TO_HOST, Some(stream))
    }

    #[names(cuda(cuMemcpyDtoD_v2(ptds)), hip(hipMemcpyDtoD))]
    fn on_device(call: &Call, to: u64, from: u64, size: usize) -> Result<()> {
        copy(call, to, from, size, Direction::DEVICE_TO_DEVICE, None)
    }

    #[names(cuda(cuMemcpyDtoDAsync_v2(ptsz)), hip(hipMemcpyDtoDAsync))]
    fn on_device_async(call: &Call, to: u64, from: u64, size: usize, stream: Handle<Stream>) -> Result<()> {
        copy(call, to, from, size, Direction::DEVICE_TO_DEVICE, Some(stream))
    }

    #[names(cudart(cudaMemcpyToSymbol(ptds)), hip(hipMemcpyToSymbol(spt)))]
    fn to_symbol(
        call: &Call,
        symbol: u64,
        from: u64,
        size: usize,
        offset: u64,
        direction: Direction,
    ) -> Result<()> {
        let to = in_symbol(call, symbol, offset, size, direction, Direction::HOST_TO_DEVICE)?;
        copy(call, to, from, size, direction, None)
    }

    #[names(cudart(cudaMemcpyToSymbolAsync(ptsz)), hip(hipMemcpyToSymbolAsync(spt)))]
    fn to_symbol_async(
        call: &Call,
        symbol: u64,
        from: u64,
        size: usize,
        offset: u64,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        let to = in_symbol(call, symbol, offset, size, direction, Direction::HOST_TO_DEVICE)?;
        copy(call, to, from, size, direction, Some(stream))
    }

    #[names(cudart(cudaMemcpyFromSymbol(ptds)), hip(hipMemcpyFromSymbol(spt)))]
    fn from_symbol(
        call: &Call,
        to: u64,
        symbol: u64,
        size: usize,
        offset: u64,
        direction: Direction,
    ) -> Result<()> {
        let from = in_symbol(call, symbol, offset, size, direction, Direction::DEVICE_TO_HOST)?;
        copy(call, to, from, size, direction, None)
    }

    #[names(cudart(cudaMemcpyFromSymbolAsync(ptsz)), hip(hipMemcpyFromSymbolAsync(spt)))]
    fn from_symbol_async(
        call: &Call,
        to: u64,
        symbol: u64,
        size: usize,
        offset: u64,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        let from = in_symbol(call, symbol, offset, size, direction, Direction::DEVICE_TO_HOST)?;
        copy(call, to, from, size, direction, Some(stream))
    }

    #[names(cudart(cudaMemcpyPeer), hip(hipMemcpyPeer))]
    fn between_devices(
        call: &Call,
        to: u64,
        to_device: Ordinal,
        from: u64,
        from_device: Ordinal,
        size: usize,
    ) -> Result<()> {
        check_devices(call, [to_device, from_device])?;
        copy(call, to, from, size, Direction::DEVICE_TO_DEVICE, None)
    }

    #[names(cudart(cudaMemcpyPeerAsync), hip(hipMemcpyPeerAsync))]
    fn between_devices_async(
        call: &Call,
        to: u64,
        to_device: Ordinal,
        from: u64,
        from_device: Ordinal,
        size: usize,
        stream: Handle<Stream>,
    ) -> Result<()> {
        check_devices(call, [to_device, from_device])?;
        copy(call, to, from, size, Direction::DEVICE_TO_DEVICE, Some(stream))
    }

    #[names(cuda(cuMemcpyPeer(ptds)))]
    fn between_contexts(
        call: &Call,
        to: u64,
        to_context: Handle<Context>,
        from: u64,
        from_context: Handle<Context>,
        size: usize,
    ) -> Result<()> {
        check_contexts(call, [to_context, from_context])?;
        copy(call, to, from, size, Direction::DEVICE_TO_DEVICE, None)
    }

    #[names(cuda(cuMemcpyPeerAsync(ptsz)))]
    fn between_contexts_async(
        call: &Call,
        to: u64,
        to_context: Handle<Context>,
        from: u64,
        from_context: Handle<Context>,
        size: usize,
        stream: Handle<Stream>,
    ) -> Result<()> {
        check_contexts(call, [to_context, from_context])?;
        copy(call, to, from, size, Direction::DEVICE_TO_DEVICE, Some(stream))
    }
);
