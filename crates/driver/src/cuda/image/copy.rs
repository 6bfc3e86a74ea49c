//! The copies that are only for arrays. The general ones take arrays too.

use machine::transfer::Extent;

use crate::api::{Call, entry_points};
use crate::cuda::copy::{self, Direction, Queue};
use crate::cuda::copy_pitched::{PitchedPointer, element_size};
use crate::gpu::{Array, Claim, Error, Gpu, Handle, Result, Side, Stream};

/// One end of a copy.
#[derive(Clone, Copy)]
enum End {
    /// From a byte of a row.
    Array(Handle<Array>, usize, usize),
    /// With a pitch, if the copy has rows.
    Memory(u64, usize),
}

/// Rows of a width, or one run of bytes that ignores them.
#[derive(Clone, Copy)]
enum Size {
    Rows(usize, usize),
    Run(usize),
}

impl Size {
    fn extent(self) -> Extent {
        match self {
            Self::Rows(width, height) => Extent { width, height, depth: 1 },
            Self::Run(bytes) => Extent::linear(bytes),
        }
    }
}

impl End {
    fn side(self, gpu: &Gpu, claim: Claim, size: Size) -> Result<Side> {
        match (self, size) {
            (Self::Array(array, x, y), Size::Rows(..)) => {
                gpu.array(array, false)?.side([x, y, 0], size.extent())
            }
            (Self::Array(array, x, y), Size::Run(bytes)) => gpu.array(array, false)?.run([x, y], bytes),
            (Self::Memory(address, pitch), Size::Rows(width, height)) => {
                // The pitch of a single row means nothing, and programs leave it zero.
                let pitch = if height == 1 { pitch.max(width) } else { pitch };
                PitchedPointer::rows(address, pitch, width, height)?;
                Side::pitched(address, claim, [pitch, height], [0; 3], size.extent())
            }
            (Self::Memory(address, _), Size::Run(_)) => Ok(Side::linear(address, claim)),
        }
    }
}

fn transfer(call: &Call, to: End, from: End, size: Size, direction: Direction, queue: Queue) -> Result<()> {
    let (destination, source) = direction.claims()?;
    let is_taken_for_host = |end, claim| matches!(end, End::Array(..)) && claim != Claim::Device;
    if direction.0 != Direction::INFERRED.0
        && (is_taken_for_host(to, destination) || is_taken_for_host(from, source))
    {
        return Err(Error::InvalidDirection.because("an array is device memory".into()));
    }
    copy::transfer(call, queue, |gpu| {
        copy::between(gpu, to.side(gpu, destination, size)?, from.side(gpu, source, size)?, size.extent())
    })
}

/// The driver copies only whole elements out of an array within the device.
fn require_elements(call: &Call, arrays: [Handle<Array>; 2], size: usize) -> Result<()> {
    if call.is_cuda() && !size.is_multiple_of(element_size(call.gpu()?, arrays.map(Handle::raw))?) {
        return Err(Error::InvalidValue.because("the size is not a multiple of the array's element".into()));
    }
    Ok(())
}

entry_points!(
    const TOPIC: &str = "Copies of arrays";

    #[names(cudart(cudaMemcpy2DToArray(ptds)), hip(hipMemcpy2DToArray(spt)))]
    fn rows_in(
        call: &Call,
        array: Handle<Array>,
        x: usize,
        y: usize,
        from: u64,
        pitch: usize,
        width: usize,
        height: usize,
        direction: Direction,
    ) -> Result<()> {
        transfer(
            call,
            End::Array(array, x, y),
            End::Memory(from, pitch),
            Size::Rows(width, height),
            direction,
            None,
        )
    }

    #[names(cudart(cudaMemcpy2DToArrayAsync(ptsz)), hip(hipMemcpy2DToArrayAsync(spt)))]
    fn rows_in_async(
        call: &Call,
        array: Handle<Array>,
        x: usize,
        y: usize,
        from: u64,
        pitch: usize,
        width: usize,
        height: usize,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        transfer(
            call,
            End::Array(array, x, y),
            End::Memory(from, pitch),
            Size::Rows(width, height),
            direction,
            Some(stream),
        )
    }

    #[names(cudart(cudaMemcpy2DFromArray(ptds)), hip(hipMemcpy2DFromArray(spt)))]
    fn rows_out(
        call: &Call,
        to: u64,
        pitch: usize,
        array: Handle<Array>,
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        direction: Direction,
    ) -> Result<()> {
        transfer(
            call,
            End::Memory(to, pitch),
            End::Array(array, x, y),
            Size::Rows(width, height),
            direction,
            None,
        )
    }

    #[names(cudart(cudaMemcpy2DFromArrayAsync(ptsz)), hip(hipMemcpy2DFromArrayAsync(spt)))]
    fn rows_out_async(
        call: &Call,
        to: u64,
        pitch: usize,
        array: Handle<Array>,
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        transfer(
            call,
            End::Memory(to, pitch),
            End::Array(array, x, y),
            Size::Rows(width, height),
            direction,
            Some(stream),
        )
    }

    #[names(cudart(cudaMemcpy2DArrayToArray(ptds)), hip(hipMemcpy2DArrayToArray))]
    fn rows_between(
        call: &Call,
        to: Handle<Array>,
        to_x: usize,
        to_y: usize,
        from: Handle<Array>,
        from_x: usize,
        from_y: usize,
        width: usize,
        height: usize,
        direction: Direction,
    ) -> Result<()> {
        let (to, from) = (End::Array(to, to_x, to_y), End::Array(from, from_x, from_y));
        transfer(call, to, from, Size::Rows(width, height), direction, None)
    }

    #[names(cudart(cudaMemcpyToArray(ptds)), hip(hipMemcpyToArray))]
    fn run_in(
        call: &Call,
        array: Handle<Array>,
        x: usize,
        y: usize,
        from: u64,
        size: usize,
        direction: Direction,
    ) -> Result<()> {
        transfer(call, End::Array(array, x, y), End::Memory(from, 0), Size::Run(size), direction, None)
    }

    #[names(cudart(cudaMemcpyToArrayAsync(ptsz)))]
    fn run_in_async(
        call: &Call,
        array: Handle<Array>,
        x: usize,
        y: usize,
        from: u64,
        size: usize,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        transfer(
            call,
            End::Array(array, x, y),
            End::Memory(from, 0),
            Size::Run(size),
            direction,
            Some(stream),
        )
    }

    #[names(cudart(cudaMemcpyFromArray(ptds)), hip(hipMemcpyFromArray(spt)))]
    fn run_out(
        call: &Call,
        to: u64,
        array: Handle<Array>,
        x: usize,
        y: usize,
        size: usize,
        direction: Direction,
    ) -> Result<()> {
        transfer(call, End::Memory(to, 0), End::Array(array, x, y), Size::Run(size), direction, None)
    }

    #[names(cudart(cudaMemcpyFromArrayAsync(ptsz)))]
    fn run_out_async(
        call: &Call,
        to: u64,
        array: Handle<Array>,
        x: usize,
        y: usize,
        size: usize,
        direction: Direction,
        stream: Handle<Stream>,
    ) -> Result<()> {
        transfer(call, End::Memory(to, 0), End::Array(array, x, y), Size::Run(size), direction, Some(stream))
    }

    #[names(cudart(cudaMemcpyArrayToArray(ptds)))]
    fn run_between(
        call: &Call,
        to: Handle<Array>,
        to_x: usize,
        to_y: usize,
        from: Handle<Array>,
        from_x: usize,
        from_y: usize,
        size: usize,
        direction: Direction,
    ) -> Result<()> {
        transfer(
            call,
            End::Array(to, to_x, to_y),
            End::Array(from, from_x, from_y),
            Size::Run(size),
            direction,
            None,
        )
    }

    #[names(cuda(cuMemcpyHtoA_v2(ptds)), hip(hipMemcpyHtoA))]
    fn upload(call: &Call, array: Handle<Array>, offset: usize, from: u64, size: usize) -> Result<()> {
        run_in(call, array, offset, 0, from, size, Direction::HOST_TO_DEVICE)
    }

    #[names(cuda(cuMemcpyHtoAAsync_v2(ptsz)), hip(hipMemcpyHtoAAsync))]
    fn upload_async(
        call: &Call,
        array: Handle<Array>,
        offset: usize,
        from: u64,
        size: usize,
        stream: Handle<Stream>,
    ) -> Result<()> {
        run_in_async(call, array, offset, 0, from, size, Direction::HOST_TO_DEVICE, stream)
    }

    #[names(cuda(cuMemcpyAtoH_v2(ptds)), hip(hipMemcpyAtoH))]
    fn download(call: &Call, to: u64, array: Handle<Array>, offset: usize, size: usize) -> Result<()> {
        run_out(call, to, array, offset, 0, size, Direction::DEVICE_TO_HOST)
    }

    #[names(cuda(cuMemcpyAtoHAsync_v2(ptsz)), hip(hipMemcpyAtoHAsync))]
    fn download_async(
        call: &Call,
        to: u64,
        array: Handle<Array>,
        offset: usize,
        size: usize,
        stream: Handle<Stream>,
    ) -> Result<()> {
        run_out_async(call, to, array, offset, 0, size, Direction::DEVICE_TO_HOST, stream)
    }

    #[names(cuda(cuMemcpyDtoA_v2(ptds)), hip(hipMemcpyDtoA))]
    fn from_device(call: &Call, array: Handle<Array>, offset: usize, from: u64, size: usize) -> Result<()> {
        run_in(call, array, offset, 0, from, size, Direction::DEVICE_TO_DEVICE)
    }

    #[names(cuda(cuMemcpyAtoD_v2(ptds)), hip(hipMemcpyAtoD))]
    fn to_device(call: &Call, to: u64, array: Handle<Array>, offset: usize, size: usize) -> Result<()> {
        require_elements(call, [array; 2], size)?;
        run_out(call, to, array, offset, 0, size, Direction::DEVICE_TO_DEVICE)
    }

    #[names(cuda(cuMemcpyAtoA_v2(ptds)), hip(hipMemcpyAtoA))]
    fn between(
        call: &Call,
        to: Handle<Array>,
        to_offset: usize,
        from: Handle<Array>,
        from_offset: usize,
        size: usize,
    ) -> Result<()> {
        require_elements(call, [to, from], size)?;
        run_between(call, to, to_offset, 0, from, from_offset, 0, size, Direction::DEVICE_TO_DEVICE)
    }
);
