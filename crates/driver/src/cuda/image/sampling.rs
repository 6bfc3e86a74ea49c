//! How a texture object is sampled.

use ptx::image::{Addressing, Image, Sampler};

use crate::api::shown;
use crate::cuda::require;
use crate::gpu::{Error, Result};

const READ_AS_INTEGER: u32 = 1;
const NORMALISED: u32 = 2;
const SRGB: u32 = 0x10;
const EXACT_TRILINEAR: u32 = 0x20;
const SEAMLESS: u32 = 0x40;
const LINEAR: u32 = 1;

/// The start of `CUDA_TEXTURE_DESC`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Sampling {
    address_modes: [u32; 3],
    filter: u32,
    flags: u32,
    mipmap: Mipmapping,
    /// An integer texture's border is given as the bits of floats.
    border: [u32; 4],
}

shown!(Sampling { address_modes, filter, flags, mipmap, border: like(<[f32; 4]>::TYPE) });

#[repr(C)]
#[derive(Clone, Copy)]
struct Mipmapping {
    anisotropy: u32,
    filter: u32,
    bias: f32,
    range: [f32; 2],
}

shown!(Mipmapping { anisotropy, filter, bias, range });

/// `cudaTextureDesc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RuntimeSampling {
    address_modes: [u32; 3],
    filter: u32,
    read_mode: u32,
    srgb: u32,
    border: [u32; 4],
    normalised: u32,
    mipmap: Mipmapping,
    exact_trilinear: u32,
    seamless: u32,
}

shown!(RuntimeSampling {
    address_modes,
    filter,
    read_mode,
    srgb,
    border: like(<[f32; 4]>::TYPE),
    normalised,
    mipmap,
    seamless
});

impl From<RuntimeSampling> for Sampling {
    fn from(given: RuntimeSampling) -> Self {
        let RuntimeSampling { address_modes, filter, border, mipmap, .. } = given;
        let switches = [
            (given.read_mode == 0, READ_AS_INTEGER),
            (given.normalised != 0, NORMALISED),
            (given.srgb != 0, SRGB),
            (given.exact_trilinear != 0, EXACT_TRILINEAR),
            (given.seamless != 0, SEAMLESS),
        ];
        let flags = switches.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag)).sum();
        Self { address_modes, filter, flags, mipmap, border }
    }
}

impl From<Sampling> for RuntimeSampling {
    fn from(Sampling { address_modes, filter, flags, mipmap, border }: Sampling) -> Self {
        let [as_integer, normalised, srgb, exact_trilinear, seamless] =
            [READ_AS_INTEGER, NORMALISED, SRGB, EXACT_TRILINEAR, SEAMLESS]
                .map(|flag| u32::from(flags & flag != 0));
        let read_mode = 1 - as_integer;
        Self { address_modes, filter, read_mode, srgb, border, normalised, mipmap, exact_trilinear, seamless }
    }
}

impl Sampling {
    /// The image as fetches read it, and their sampler.
    pub fn apply(self, mut image: Image, is_mipmapped: bool) -> Result<(Image, Sampler)> {
        let has = |flag: u32| self.flags & flag != 0;
        require(self.filter <= LINEAR && (image.geometry.is_cube() || !has(SEAMLESS)))?;
        if !has(READ_AS_INTEGER) {
            image.format = image.format.promoted();
        }
        let (blends_texels, blends_levels) =
            (self.filter == LINEAR, is_mipmapped && self.mipmap.filter == LINEAR);
        let is_filtered = image.geometry != ptx::image::Geometry::Buffer && (blends_texels || blends_levels);
        if is_filtered && !image.format.gives_floats() {
            return Err(
                Error::InvalidFilter.because("only a texture that gives floats can be filtered".into())
            );
        }
        let mode = |axis: usize| {
            let modes = [Addressing::Wrap, Addressing::Clamp, Addressing::Mirror, Addressing::Border];
            modes.get(self.address_modes[axis] as usize).copied().ok_or(Error::InvalidValue)
        };
        let sampler = Sampler {
            border: self.border,
            level_bias: self.mipmap.bias,
            level_range: self.mipmap.range,
            along_x: mode(0)?,
            along_y: mode(1)?,
            along_z: mode(2)?,
            blends_texels,
            blends_levels,
            is_normalised: has(NORMALISED) || is_mipmapped,
            is_srgb: has(SRGB),
            is_seamless: has(SEAMLESS),
            is_anisotropic: self.mipmap.anisotropy > 1,
            padding: [0; 3],
        };
        Ok((image, sampler))
    }
}
