//! Prefetching managed memory, advice about it, and reading that back.

use super::caller::Ordinal;
use super::constants::{ADVICE, ATTACHMENT, RANGE_ATTRIBUTE};
use super::location::{HOST_ORDINAL, Location, NO_ORDINAL};
use super::require;
use crate::api::{Call, In, Out, entry_points};
use crate::gpu::{Advice, Error, Handle, Kind, Operation, Place, Result, Stream};

/// HIP's attribute for how finely host and device agree on a range, and its advice to set and to unset that.
const HIP_COHERENCY: u32 = 100;
const HIP_COARSE_GRAIN: u32 = 100;
const HIP_FINE_GRAIN: u32 = 101;

const TO_ONE_STREAM: u32 = 4;

fn ordinal(place: Option<Place>) -> Ordinal {
    match place {
        Some(Place::Device(ordinal)) => ordinal,
        Some(Place::Host | Place::HostNode(_)) => HOST_ORDINAL,
        None => NO_ORDINAL,
    }
}

/// Writes a range's attribute, which is one integer or, for the devices that access it, a list of them.
fn write_attribute(advice: &Advice, number: u32, data: Out<i32>, size: usize) -> Result<()> {
    let value = match number {
        1 => advice.read_mostly.into(),
        2 => ordinal(advice.preferred),
        4 => ordinal(advice.last_prefetch),
        5 => Location::from(advice.preferred).kind as i32,
        6 => Location::from(advice.preferred).id,
        7 => Location::from(advice.last_prefetch).kind as i32,
        8 => Location::from(advice.last_prefetch).id,
        HIP_COHERENCY => advice.coarse_grained.into(),
        3 => {
            require(size > 0 && size.is_multiple_of(size_of::<i32>()))?;
            let mut places = advice.accessed_by.iter().copied();
            return (0..size / size_of::<i32>())
                .try_for_each(|index| data.check()?.element(index).set(ordinal(places.next())));
        }
        _ => return Err(Error::InvalidValue),
    };
    require(size == size_of::<i32>())?;
    data.set(value)
}

entry_points!(
    const TOPIC: &str = "Managed memory";

    #[names(cuda(cuMemPrefetchAsync(ptsz)), cudart12(cudaMemPrefetchAsync(ptsz)), hip(hipMemPrefetchAsync))]
    fn prefetch_to_ordinal(
        call: &Call,
        address: u64,
        size: u64,
        device: Ordinal,
        stream: Handle<Stream>,
    ) -> Result<()> {
        prefetch(call, address, size, Location::from_ordinal(device), 0, stream)
    }

    #[names(
        cuda(cuMemPrefetchAsync_v2(ptsz)),
        cudart12(cudaMemPrefetchAsync_v2(ptsz)),
        cudart13(cudaMemPrefetchAsync(ptsz)),
        hip(hipMemPrefetchAsync_v2)
    )]
    fn prefetch(
        call: &Call,
        address: u64,
        size: u64,
        to: Location,
        flags: u32,
        stream: Handle<Stream>,
    ) -> Result<()> {
        require(flags == 0)?;
        let (stream, place) = (call.stream(stream)?, to.place(call)?);
        call.gpu()?.advise(address, size, |advice| advice.last_prefetch = Some(place))?;
        stream.enqueue(Operation::Nothing)
    }

    /// What is discarded may hold anything afterwards, and here holds what it did.
    #[names(cuda(cuMemDiscardBatchAsync(ptsz)), cudart13(cudaMemDiscardBatchAsync(ptsz)))]
    fn discard_batch(
        call: &Call,
        #[shown(count("count"))] addresses: In<u64>,
        #[shown(count("count"))] sizes: In<u64>,
        count: usize,
        flags: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        require(flags == 0 && count > 0)?;
        let (gpu, stream) = (call.gpu()?, call.batch_stream(stream)?);
        (0..count).try_for_each(|index| gpu.advice(addresses.at(index)?, sizes.at(index)?).map(drop))?;
        stream.enqueue(Operation::Nothing)
    }

    /// Each location serves the ranges from its index up to the next one's.
    #[names(
        cuda(cuMemPrefetchBatchAsync(ptsz), cuMemDiscardAndPrefetchBatchAsync(ptsz)),
        cudart13(cudaMemPrefetchBatchAsync(ptsz), cudaMemDiscardAndPrefetchBatchAsync(ptsz)),
        hip(hipMemPrefetchBatchAsync)
    )]
    fn prefetch_batch(
        call: &Call,
        #[shown(count("count"))] addresses: In<u64>,
        #[shown(count("count"))] sizes: In<u64>,
        count: usize,
        #[shown(count("location_count"))] locations: In<Location>,
        #[shown(count("location_count"))] starts: In<usize>,
        location_count: usize,
        flags: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        require(flags == 0)?;
        call.batch_stream(stream)?;
        for (index, to) in
            super::copy_batch::spread(locations, starts, location_count, count)?.into_iter().enumerate()
        {
            prefetch(call, addresses.at(index)?, sizes.at(index)?, to, 0, stream)?;
        }
        Ok(())
    }

    #[names(cuda(cuMemAdvise), cudart12(cudaMemAdvise), hip(hipMemAdvise))]
    fn advise_ordinal(
        call: &Call,
        address: u64,
        size: u64,
        #[shown(of(&ADVICE))] advice: u32,
        device: Ordinal,
    ) -> Result<()> {
        advise(call, address, size, advice, Location::from_ordinal(device))
    }

    #[names(cuda(cuMemAdvise_v2), cudart12(cudaMemAdvise_v2), cudart13(cudaMemAdvise), hip(hipMemAdvise_v2))]
    fn advise(
        call: &Call,
        address: u64,
        size: u64,
        #[shown(of(&ADVICE))] number: u32,
        location: Location,
    ) -> Result<()> {
        let gpu = call.context()?.gpu;
        match number {
            1 | 2 => gpu.advise(address, size, |advice| advice.read_mostly = number == 1),
            HIP_COARSE_GRAIN | HIP_FINE_GRAIN if !call.library.platform().is_cuda() => {
                gpu.advise(address, size, |advice| advice.coarse_grained = number == HIP_COARSE_GRAIN)
            }
            4 => gpu.advise(address, size, |advice| advice.preferred = None),
            3 | 5 | 6 => {
                let place = location.place(call)?;
                require(number == 3 || !matches!(place, Place::HostNode(_)))?;
                gpu.advise(address, size, |advice| match number {
                    3 => advice.preferred = Some(place),
                    5 => _ = advice.accessed_by.insert(place),
                    _ => _ = advice.accessed_by.remove(&place),
                })
            }
            _ => Err(Error::InvalidValue),
        }
    }

    #[names(cuda(cuMemRangeGetAttribute), cudart(cudaMemRangeGetAttribute), hip(hipMemRangeGetAttribute))]
    fn get_attribute(
        call: &Call,
        data: Out<i32>,
        data_size: usize,
        #[shown(of(&RANGE_ATTRIBUTE))] number: u32,
        address: u64,
        size: u64,
    ) -> Result<()> {
        write_attribute(&call.context()?.gpu.advice(address, size)?, number, data, data_size)
    }

    #[names(cuda(cuMemRangeGetAttributes), cudart(cudaMemRangeGetAttributes), hip(hipMemRangeGetAttributes))]
    fn get_attributes(
        call: &Call,
        #[shown(count("count"))] data: In<Out<i32>>,
        #[shown(count("count"))] data_sizes: In<usize>,
        #[shown(of(&RANGE_ATTRIBUTE), count("count"))] numbers: In<u32>,
        count: usize,
        address: u64,
        size: u64,
    ) -> Result<()> {
        let advice = call.context()?.gpu.advice(address, size)?;
        (0..count).try_for_each(|index| {
            write_attribute(&advice, numbers.at(index)?, data.at(index)?, data_sizes.at(index)?)
        })
    }

    /// Attachment restricts access only on devices without concurrent managed access.
    #[names(
        cuda(cuStreamAttachMemAsync(ptsz)),
        cudart(cudaStreamAttachMemAsync(ptsz)),
        hip(hipStreamAttachMemAsync)
    )]
    fn attach(
        call: &Call,
        stream: Handle<Stream>,
        address: u64,
        size: u64,
        #[shown(of(&ATTACHMENT))] attachment: u32,
    ) -> Result<()> {
        let stream = call.stream(stream)?;
        let (allocation, offset) = call.gpu()?.locate(address).ok_or(Error::InvalidValue)?;
        let whole = offset == 0 && (size == 0 || size == allocation.size);
        require(allocation.kind == Kind::Managed && whole && matches!(attachment, 1 | 2 | TO_ONE_STREAM))?;
        if attachment == TO_ONE_STREAM && stream.is_legacy() && call.is_cuda() {
            return Err(
                Error::InvalidValue.because("memory cannot be attached to the null stream alone".into())
            );
        }
        stream.enqueue(Operation::Nothing)
    }
);
