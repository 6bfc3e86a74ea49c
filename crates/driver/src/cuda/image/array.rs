//! Making, describing and freeing arrays.

use ptx::image::{Format, Geometry, Image};

use super::format::{Channels, DriverFormat};
use super::limits::{self, CUBE_LAYERS, LAYERS, SIDE};
use crate::api::{Call, In, Out, entry_points, shown};
use crate::cuda::caller::Ordinal;
use crate::cuda::copy_pitched::Extent;
use crate::cuda::require;
use crate::gpu::{Array, Error, Handle, Result, Standing};

const LAYERED: u32 = 1;
const CUBEMAP: u32 = 4;
const GATHER: u32 = 8;
/// The lowest flag that does more than allow a use which every array here allows.
const DEPTH_TEXTURE: u32 = 0x10;
const COLOUR_ATTACHMENT: u32 = 0x20;
const ALL_FLAGS: u32 = 0x1ff;

/// `CUDA_ARRAY_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Flat {
    extent: [usize; 2],
    texel: DriverFormat,
}

shown!(Flat { extent, texel });

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Deep {
    extent: Extent,
    texel: DriverFormat,
    flags: u32,
}

shown!(Deep { extent, texel, flags });

/// The image that an extent and flags ask for. An axis that it lacks is zero, and layers count as depth.
fn shape(format: Format, extent: Extent, flags: u32) -> Result<Image> {
    require(flags <= ALL_FLAGS)?;
    if flags & !COLOUR_ATTACHMENT >= DEPTH_TEXTURE {
        return Err(Error::unsupported("sparse, deferred, depth and video arrays"));
    }
    let given =
        [extent.width, extent.height, extent.depth].map(|count| u32::try_from(count).unwrap_or(u32::MAX));
    let within = |limits: &[u32]| given.iter().zip(limits).all(|(count, limit)| count <= limit);
    let geometry = match (given, flags & LAYERED != 0, flags & CUBEMAP != 0) {
        ([0, ..], ..) => None,
        ([_, 0, 0], false, false) => within(&limits::LINE).then_some(Geometry::Line),
        ([_, _, 0], false, false) => within(&limits::PLANE).then_some(Geometry::Plane),
        ([_, (1..), _], false, false) => {
            (within(&limits::VOLUME) || within(&limits::SLIM_VOLUME)).then_some(Geometry::Volume)
        }
        ([_, 0, (1..)], true, false) => within(&[SIDE, 0, LAYERS]).then_some(Geometry::LayeredLine),
        ([_, _, (1..)], true, false) => within(&[SIDE, SIDE, LAYERS]).then_some(Geometry::LayeredPlane),
        ([width, height, 6], false, true) if width == height => within(&[SIDE]).then_some(Geometry::Cube),
        ([width, height, faces @ (1..)], true, true) if width == height && faces.is_multiple_of(6) => {
            within(&[SIDE, SIDE, 6 * CUBE_LAYERS]).then_some(Geometry::LayeredCube)
        }
        _ => None,
    };
    let can_gather = |geometry: &Geometry| *geometry == Geometry::Plane && within(&[SIDE, SIDE]);
    let geometry =
        geometry.filter(|geometry| flags & GATHER == 0 || can_gather(geometry)).ok_or_else(|| {
            Error::InvalidValue
                .because(format!("no array with flags {flags:#x} can have the extent {given:?}"))
        })?;
    let [width, height, depth] = given.map(|count| count.max(1));
    let (depth, layers) = if geometry == Geometry::Volume { (depth, 1) } else { (1, depth) };
    Ok(Image::new(0, geometry, format, [width, height, depth], layers))
}

/// The inverse of [`shape`].
pub fn extent_of(image: &Image) -> Extent {
    let [width, height, depth] = image.size.map(|count| count as usize);
    let height = if image.geometry.axes() > 1 { height } else { 0 };
    let is_flat = matches!(image.geometry, Geometry::Line | Geometry::Plane);
    Extent { width, height, depth: if is_flat { 0 } else { depth * image.layers as usize } }
}

/// `levels` is that of a mipmapped array, and is brought into the range that its size allows.
fn create(
    call: &Call,
    array: Out<Handle<Array>>,
    format: Format,
    extent: Extent,
    flags: u32,
    levels: Option<u32>,
) -> Result<()> {
    let image = shape(format, extent, flags)?;
    let most = image.size.into_iter().fold(1, u32::max).ilog2() + 1;
    let image = Image { levels: levels.unwrap_or(1).clamp(1, most), ..image };
    array.check()?.set(call.context()?.create_array(image, flags, levels.is_some(), call.origin())?.handle)
}

fn free(call: &Call, array: Handle<Array>, is_mipmapped: bool) -> Result<()> {
    let gpu = call.context()?.gpu;
    if array.is_null() && call.is_runtime() {
        return Ok(());
    }
    gpu.free_array(&*gpu.array(array, is_mipmapped)?, call.origin())
}

entry_points!(
    const TOPIC: &str = "Arrays";

    #[names(cudart(cudaMallocArray), hip(hipMallocArray))]
    fn runtime_flat(
        call: &Call,
        array: Out<Handle<Array>>,
        channels: In<Channels>,
        width: usize,
        height: usize,
        flags: u32,
    ) -> Result<()> {
        runtime_deep(call, array, channels, Extent { width, height, depth: 0 }, flags)
    }

    #[names(cudart(cudaMalloc3DArray), hip(hipMalloc3DArray))]
    fn runtime_deep(
        call: &Call,
        array: Out<Handle<Array>>,
        channels: In<Channels>,
        extent: Extent,
        flags: u32,
    ) -> Result<()> {
        create(call, array, channels.get()?.read()?, extent, flags, None)
    }

    #[names(cudart(cudaMallocMipmappedArray), hip(hipMallocMipmappedArray))]
    fn runtime_mipmapped(
        call: &Call,
        array: Out<Handle<Array>>,
        channels: In<Channels>,
        extent: Extent,
        levels: u32,
        flags: u32,
    ) -> Result<()> {
        create(call, array, channels.get()?.read()?, extent, flags, Some(levels))
    }

    #[names(cuda(cuArrayCreate_v2), hip(hipArrayCreate))]
    fn driver_flat(call: &Call, array: Out<Handle<Array>>, description: In<Flat>) -> Result<()> {
        let Flat { extent: [width, height], texel } = description.get()?;
        create(call, array, texel.read()?, Extent { width, height, depth: 0 }, 0, None)
    }

    #[names(cuda(cuArray3DCreate_v2), hip(hipArray3DCreate))]
    fn driver_deep(call: &Call, array: Out<Handle<Array>>, description: In<Deep>) -> Result<()> {
        let Deep { extent, texel, flags } = description.get()?;
        create(call, array, texel.read()?, extent, flags, None)
    }

    #[names(cuda(cuMipmappedArrayCreate), hip(hipMipmappedArrayCreate))]
    fn driver_mipmapped(
        call: &Call,
        array: Out<Handle<Array>>,
        description: In<Deep>,
        levels: u32,
    ) -> Result<()> {
        let Deep { extent, texel, flags } = description.get()?;
        create(call, array, texel.read()?, extent, flags, Some(levels))
    }

    #[names(
        cuda(cuMipmappedArrayGetLevel),
        cudart(cudaGetMipmappedArrayLevel),
        hip(hipGetMipmappedArrayLevel, hipMipmappedArrayGetLevel)
    )]
    fn level(call: &Call, array: Out<Handle<Array>>, mipmapped: Handle<Array>, level: u32) -> Result<()> {
        let Standing::Mipmapped(levels) = &call.gpu()?.array(mipmapped, true)?.standing else {
            return Err(Error::InvalidHandle);
        };
        array.set(levels.get(level as usize).ok_or(Error::InvalidValue)?.handle)
    }

    #[names(cuda(cuArrayDestroy), cudart(cudaFreeArray), hip(hipFreeArray, hipArrayDestroy))]
    fn free_plain(call: &Call, array: Handle<Array>) -> Result<()> {
        free(call, array, false)
    }

    #[names(
        cuda(cuMipmappedArrayDestroy),
        cudart(cudaFreeMipmappedArray),
        hip(hipFreeMipmappedArray, hipMipmappedArrayDestroy)
    )]
    fn free_mipmapped(call: &Call, array: Handle<Array>) -> Result<()> {
        free(call, array, true)
    }

    #[names(cudart(cudaArrayGetInfo), hip(hipArrayGetInfo))]
    fn runtime_description(
        call: &Call,
        channels: Out<Channels>,
        extent: Out<Extent>,
        flags: Out<u32>,
        array: Handle<Array>,
    ) -> Result<()> {
        let array = call.gpu()?.array(array, false)?;
        channels.offer(array.image.format.into());
        extent.offer(extent_of(&array.image));
        flags.offer(array.flags);
        Ok(())
    }

    #[names(cudart(cudaGetChannelDesc), hip(hipGetChannelDesc))]
    fn runtime_channels(call: &Call, channels: Out<Channels>, array: Handle<Array>) -> Result<()> {
        runtime_description(call, channels.check()?, Out::NULL, Out::NULL, array)
    }

    #[names(cuda(cuArrayGetDescriptor_v2), hip(hipArrayGetDescriptor))]
    fn flat_description(call: &Call, description: Out<Flat>, array: Handle<Array>) -> Result<()> {
        let image = call.gpu()?.array(array, false)?.image;
        let Extent { width, height, depth } = extent_of(&image);
        require(depth == 0)?;
        description.set(Flat { extent: [width, height], texel: image.format.into() })
    }

    #[names(cuda(cuArray3DGetDescriptor_v2), hip(hipArray3DGetDescriptor))]
    fn deep_description(call: &Call, description: Out<Deep>, array: Handle<Array>) -> Result<()> {
        let array = call.gpu()?.array(array, false)?;
        description.set(Deep {
            extent: extent_of(&array.image),
            texel: array.image.format.into(),
            flags: array.flags,
        })
    }

    #[names(cudart(cudaDeviceGetTexture1DLinearMaxWidth))]
    fn runtime_widest(call: &Call, width: Out<usize>, channels: In<Channels>, device: Ordinal) -> Result<()> {
        let DriverFormat { format, channels } = channels.get()?.read()?.into();
        driver_widest(call, width, format, channels, device)
    }

    #[names(cuda(cuDeviceGetTexture1DLinearMaxWidth))]
    fn driver_widest(
        call: &Call,
        width: Out<usize>,
        format: u32,
        channels: u32,
        device: Ordinal,
    ) -> Result<()> {
        call.device(device)?;
        DriverFormat { format, channels }.read()?;
        width.set(limits::BUFFER as usize)
    }
);
