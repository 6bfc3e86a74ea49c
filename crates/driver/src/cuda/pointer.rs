//! What an address points to.

use std::sync::atomic::Ordering::Relaxed;

use machine::Allocation;
use machine::memory::Rights;

use super::caller::Ordinal;
use super::constants::{MEMORY_TYPE, POINTER_ATTRIBUTE};
use super::location::NO_ORDINAL;
use super::require;
use crate::api::{Call, In, Library, Out, entry_points, shown};
use crate::gpu::{Context, Error, Gpu, Kind, Result};

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const MANAGED: u32 = 3;

const DEVICE_POINTER: u32 = 3;
const HOST_POINTER: u32 = 4;
const SYNC_MEMOPS: u32 = 6;
const DEVICE_ORDINAL: u32 = 9;

/// `cudaPointerAttributes`. Runtime 13 follows it with eight more words.
#[repr(C)]
#[derive(Clone, Copy)]
struct Attributes {
    memory_type: u32,
    device: Ordinal,
    device_pointer: u64,
    host_pointer: u64,
}

shown!(Attributes { memory_type: of(&MEMORY_TYPE), device, device_pointer, host_pointer });

/// The size of a driver attribute's value.
fn width(number: u32) -> Result<usize> {
    match number {
        1 | 3 | 4 | 7 | 11 | 12 | 14 | 17..=20 => Ok(8),
        2 | 8 | 9 | 16 | 22 => Ok(4),
        // Truth values. Callers pass a `bool` or an integer that they have cleared.
        6 | 10 | 13 | 15 | 21 => Ok(1),
        5 => Err(Error::unsupported("peer-to-peer tokens")),
        _ => Err(Error::InvalidValue),
    }
}

/// Whether the context's kernels have an address for the memory. A mapping has one before it is given any access.
fn is_reachable(allocation: &Allocation, context: &Context) -> bool {
    allocation.mapping.is_some() || allocation.rights(&context.domain) > Rights::None
}

/// A driver attribute's value, or `None` if the address has no such thing.
pub fn attribute(gpu: &'static Gpu, address: u64, number: u32) -> Option<u64> {
    let (allocation, _) = gpu.locate(address)?;
    let buffer = gpu.buffer(allocation.base.0);
    let buffer = buffer.as_deref();
    let on_host = matches!(allocation.kind, Kind::Pinned | Kind::Registered { .. });
    Some(match number {
        1 => match buffer {
            Some(buffer) => buffer.context().map_or(0, |context| context.handle.raw()),
            None => super::caller::current_handle().unwrap_or_default().raw(),
        },
        2 => if on_host { HOST } else { DEVICE }.into(),
        DEVICE_POINTER => {
            let current = super::caller::current_handle().and_then(|handle| gpu.context(handle).ok());
            let is_hidden = gpu.devices[0].model.platform().is_cuda()
                && current.is_some_and(|context| !is_reachable(&allocation, &context));
            (!is_hidden).then_some(address)?
        }
        HOST_POINTER => allocation.kind.is_host_visible().then_some(address)?,
        SYNC_MEMOPS => buffer.is_some_and(|buffer| buffer.always_synchronous.load(Relaxed)).into(),
        7 | 20 => allocation.id,
        8 => (allocation.kind == Kind::Managed).into(),
        DEVICE_ORDINAL => allocation.device.into(),
        11 | 19 => allocation.base.0,
        12 | 18 => allocation.size,
        13 => 1,
        16 => {
            if allocation.kind.is_read_only() {
                1
            } else {
                3
            }
        }
        17 => buffer.and_then(|buffer| buffer.pool()).map_or(0, |pool| pool.handle.raw()),
        // The locality domain: none.
        22 => u64::MAX,
        // Ways of sharing memory that the virtual GPU lacks.
        _ => 0,
    })
}

pub fn write(data: Out<u8>, number: u32, value: u64) -> Result<()> {
    data.set_all(&value.to_le_bytes()[..width(number)?])
}

entry_points!(
    const TOPIC: &str = "Pointer attributes";

    #[names(cudart(cudaPointerGetAttributes))]
    fn describe(call: &Call, attributes: Out<Attributes>, address: u64) -> Result<()> {
        let unknown = Attributes { memory_type: 0, device: NO_ORDINAL, device_pointer: 0, host_pointer: 0 };
        let context = call.any_context()?;
        attributes.set(context.gpu.locate(address).map_or(unknown, |(allocation, _)| Attributes {
            memory_type: match allocation.kind {
                Kind::Managed => MANAGED,
                Kind::Pinned | Kind::Registered { .. } => HOST,
                Kind::Device | Kind::Constant | Kind::Heap => DEVICE,
            },
            device: allocation.device as Ordinal,
            device_pointer: if is_reachable(&allocation, &context) { address } else { 0 },
            host_pointer: if allocation.kind.is_host_visible() { address } else { 0 },
        }))?;
        if call.library == Library::Cudart13 {
            // No locality domain, and reserved space.
            attributes.element(1).cast::<[i64; 8]>().set([-1, 0, 0, 0, 0, 0, 0, 0])?;
        }
        Ok(())
    }

    #[names(cuda(cuPointerGetAttribute))]
    fn get_attribute(
        call: &Call,
        data: Out<u8>,
        #[shown(of(&POINTER_ATTRIBUTE))] number: u32,
        address: u64,
    ) -> Result<()> {
        if number == DEVICE_POINTER {
            call.any_context()?;
        }
        write(data, number, attribute(call.gpu()?, address, number).ok_or(Error::InvalidValue)?)
    }

    /// Unlike the single query, this gives defaults for an address that it does not know.
    #[names(cuda(cuPointerGetAttributes))]
    fn get_attributes(
        call: &Call,
        count: u32,
        #[shown(of(&POINTER_ATTRIBUTE), count("count"))] numbers: In<u32>,
        #[shown(count("count"))] data: In<Out<u8>>,
        address: u64,
    ) -> Result<()> {
        let gpu = call.gpu()?;
        numbers.to_vec(count as usize)?.into_iter().enumerate().try_for_each(|(index, number)| {
            let default = if number == DEVICE_ORDINAL { NO_ORDINAL as u64 } else { 0 };
            write(data.at(index)?, number, attribute(gpu, address, number).unwrap_or(default))
        })
    }

    #[names(cuda(cuPointerSetAttribute), hip(hipPointerSetAttribute))]
    fn set_attribute(
        call: &Call,
        value: In<u8>,
        #[shown(of(&POINTER_ATTRIBUTE))] number: u32,
        address: u64,
    ) -> Result<()> {
        require(number == SYNC_MEMOPS)?;
        let buffer = call.gpu()?.buffer_around(address).ok_or(Error::InvalidValue)?;
        buffer.always_synchronous.store(value.get()? != 0, Relaxed);
        Ok(())
    }
);
