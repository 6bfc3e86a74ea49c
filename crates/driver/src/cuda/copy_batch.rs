//! Batches of copies. Every copy is checked before the first is enqueued.

use super::copy::{self, Direction};
use super::copy_pitched::{Extent, element_size, in_array};
use super::location::Location;
use super::require;
use crate::api::{Call, In, Out, entry_points, shown};
use crate::gpu::{Claim, Error, Gpu, Handle, Operation, Result, Side, Stream};

const POINTER: u32 = 1;
const ARRAY: u32 = 2;
const IN_STREAM_ORDER: u32 = 1;
const DURING_THE_CALL: u32 = 2;
const AT_ANY_TIME: u32 = 3;

/// `CUmemcpyAttributes`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Attributes {
    source_order: u32,
    hints: [Location; 2],
    flags: u32,
}

shown!(Attributes { source_order, hints, flags });

/// `CUmemcpy3DOperand`, as its member for pointers sees it. Lengths are in bytes when there is no array.
#[repr(C)]
#[derive(Clone, Copy)]
struct Operand {
    kind: u32,
    address: u64,
    row_length: usize,
    layer_height: usize,
    hint_or_slice: usize,
}

shown!(Operand { kind, address, row_length, layer_height });

/// `CUDA_MEMCPY3D_BATCH_OP`.
#[repr(C)]
#[derive(Clone, Copy)]
struct VolumeCopy {
    from: Operand,
    to: Operand,
    extent: Extent,
    source_order: u32,
    flags: u32,
}

shown!(VolumeCopy { from, to, extent, source_order, flags });

impl Operand {
    /// An array's handle is where the address would be, and its offset follows.
    fn array(self) -> u64 {
        if self.kind == ARRAY { self.address } else { 0 }
    }

    /// The extent's width is in bytes already.
    fn side(self, gpu: &Gpu, element: usize, extent: Extent) -> Result<Side> {
        let across = self.row_length.saturating_mul(element);
        match self.kind {
            POINTER => Side::pitched(
                self.address,
                Claim::Anywhere,
                extent.packed_unless([across, self.layer_height]),
                [0; 3],
                extent.into(),
            ),
            ARRAY => in_array(gpu, self.address, [across, self.layer_height, self.hint_or_slice], extent),
            _ => Err(Error::InvalidValue),
        }
    }
}

impl VolumeCopy {
    fn operation(self, gpu: &Gpu) -> Result<Option<Operation>> {
        let Self { from, to, extent, source_order, .. } = self;
        require(!machine::transfer::Extent::from(extent).is_empty())?;
        let element = element_size(gpu, [to.array(), from.array()])?;
        let extent = Extent { width: extent.width.saturating_mul(element), ..extent };
        let (to, from) = (to.side(gpu, element, extent)?, from.side(gpu, element, extent)?);
        ordered(copy::between(gpu, to, from, extent.into())?, source_order)
    }
}

/// One value for each of `count` items, from values that each serve the items from its start to the next one's.
pub fn spread<T: Copy>(values: In<T>, starts: In<usize>, value_count: usize, count: usize) -> Result<Vec<T>> {
    let starts = starts.to_vec(value_count)?;
    require(starts.first() == Some(&0) && starts.is_sorted_by(|a, b| a < b) && starts.last() < Some(&count))?;
    (0..count).map(|index| values.at(starts.partition_point(|&start| start <= index) - 1)).collect()
}

/// A copy that reads its source when it is told to.
fn ordered(operation: Option<Operation>, source_order: u32) -> Result<Option<Operation>> {
    match (operation, source_order) {
        (Some(Operation::Copy(transfer)), DURING_THE_CALL) => Ok(Some(Operation::Copy(transfer.staged()))),
        (operation, IN_STREAM_ORDER..=AT_ANY_TIME) => Ok(operation),
        _ => Err(Error::InvalidValue),
    }
}

fn enqueue_all(
    call: &Call,
    count: usize,
    failed: Out<usize>,
    stream: Handle<Stream>,
    operation: impl Fn(&Gpu, usize) -> Result<Option<Operation>>,
) -> Result<()> {
    failed.offer(usize::MAX);
    let stream = call.batch_stream(stream)?;
    require(count > 0)?;
    let checked = |index| operation(stream.context.gpu, index).inspect_err(|_| failed.offer(index));
    let operations = (0..count).map(checked).collect::<Result<Vec<_>>>()?;
    operations.into_iter().flatten().try_for_each(|operation| stream.enqueue(operation))
}

entry_points!(
    const TOPIC: &str = "Batched copies";

    #[names(cuda(cuMemcpyBatchAsync(ptsz)), cudart12(cudaMemcpyBatchAsync(ptsz)), hip(hipMemcpyBatchAsync))]
    fn linear_with_index(
        call: &Call,
        #[shown(count("count"))] destinations: In<u64>,
        #[shown(count("count"))] sources: In<u64>,
        #[shown(count("count"))] sizes: In<usize>,
        count: usize,
        #[shown(count("attribute_count"))] attributes: In<Attributes>,
        #[shown(count("attribute_count"))] starts: In<usize>,
        attribute_count: usize,
        failed: Out<usize>,
        stream: Handle<Stream>,
    ) -> Result<()> {
        let attributes =
            spread(attributes, starts, attribute_count, count).inspect_err(|_| failed.offer(usize::MAX))?;
        enqueue_all(call, count, failed, stream, |gpu, index| {
            let (to, from, size) = (destinations.at(index)?, sources.at(index)?, sizes.at(index)?);
            ordered(copy::linear(gpu, to, from, size, Direction::INFERRED)?, attributes[index].source_order)
        })
    }

    #[names(cuda(cuMemcpyBatchAsync_v2(ptsz)), cudart13(cudaMemcpyBatchAsync(ptsz)))]
    fn linear(
        call: &Call,
        #[shown(count("count"))] destinations: In<u64>,
        #[shown(count("count"))] sources: In<u64>,
        #[shown(count("count"))] sizes: In<usize>,
        count: usize,
        #[shown(count("attribute_count"))] attributes: In<Attributes>,
        #[shown(count("attribute_count"))] starts: In<usize>,
        attribute_count: usize,
        stream: Handle<Stream>,
    ) -> Result<()> {
        linear_with_index(
            call,
            destinations,
            sources,
            sizes,
            count,
            attributes,
            starts,
            attribute_count,
            Out::NULL,
            stream,
        )
    }

    #[names(cuda(cuMemcpyWithAttributesAsync(ptsz)), cudart13(cudaMemcpyWithAttributesAsync(ptsz)))]
    fn one_linear(
        call: &Call,
        to: u64,
        from: u64,
        size: usize,
        attributes: In<Attributes>,
        stream: Handle<Stream>,
    ) -> Result<()> {
        let source_order = attributes.get()?.source_order;
        copy::transfer(call, Some(stream), |gpu| {
            ordered(copy::linear(gpu, to, from, size, Direction::INFERRED)?, source_order)
        })
    }

    #[names(
        cuda(cuMemcpy3DBatchAsync(ptsz)),
        cudart12(cudaMemcpy3DBatchAsync(ptsz)),
        hip(hipMemcpy3DBatchAsync)
    )]
    fn volumes_with_index(
        call: &Call,
        count: usize,
        #[shown(count("count"))] copies: In<VolumeCopy>,
        failed: Out<usize>,
        flags: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        require(flags == 0)?;
        enqueue_all(call, count, failed, stream, |gpu, index| copies.at(index)?.operation(gpu))
    }

    #[names(cuda(cuMemcpy3DBatchAsync_v2(ptsz)), cudart13(cudaMemcpy3DBatchAsync(ptsz)))]
    fn volumes(
        call: &Call,
        count: usize,
        #[shown(count("count"))] copies: In<VolumeCopy>,
        flags: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        volumes_with_index(call, count, copies, Out::NULL, flags, stream)
    }

    #[names(cuda(cuMemcpy3DWithAttributesAsync(ptsz)), cudart13(cudaMemcpy3DWithAttributesAsync(ptsz)))]
    fn one_volume(call: &Call, copy: In<VolumeCopy>, flags: u64, stream: Handle<Stream>) -> Result<()> {
        require(flags == 0)?;
        copy::transfer(call, Some(stream), |gpu| copy.get()?.operation(gpu))
    }
);
