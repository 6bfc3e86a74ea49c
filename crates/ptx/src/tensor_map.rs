//! Tensor maps: the 128 opaque bytes that describe a tensor in global memory and the tile that one copy moves.
//!
//! The driver encodes them, and kernels change and use them. The layout is this machine's own.

use bytemuck::{Pod, Zeroable};

use crate::syntax::ScalarType;

pub const MOST_DIMENSIONS: usize = 5;

/// What an element outside the tensor may be filled with. Repeated, it is a NaN in every floating-point format.
pub(crate) const NAN_FILL: u16 = 0x7ff7;
/// The rule that bytes without the mark of a tensor map break.
pub const NOT_A_MAP: &str = "what is used as a tensor map was never encoded, or has been overwritten";

/// CUTLASS and Triton clear bit 21 of a map's second word for some drivers, so that bit is clear here.
const MARK: u32 = 0x5447_4d57;
const MOST_EXTENT: u64 = 1 << 31;
const STRIDE_LIMIT: u64 = 1 << 40;
const MOST_TILE: u32 = 256;
const MOST_PIXELS: u32 = 1024;
const MOST_STEP: u32 = 8;

/// Dimensions are counted from the innermost. Choices are numbered as `tensormap.replace` numbers them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TensorMap {
    /// It comes first, and whole, so that a capture finds the tensor as it finds anything that is pointed to.
    pub address: u64,
    mark: u32,
    pub rank: u8,
    pub element: u8,
    pub interleave: u8,
    pub swizzle: u8,
    /// The bytes between neighbours in each dimension but the innermost.
    pub strides: [u64; MOST_DIMENSIONS - 1],
    pub extents: [u32; MOST_DIMENSIONS],
    /// For im2col, the channels of a pixel and then the pixels of a column.
    pub tile: [u32; MOST_DIMENSIONS],
    /// For im2col, how far the box in which filters start lies from the image's lower corner, and from its upper.
    pub corners: [[i32; 3]; 2],
    /// How many elements a copy advances by in each dimension.
    pub steps: [u8; MOST_DIMENSIONS],
    /// 1 if elements outside the tensor read as NaN rather than as zero.
    pub fill: u8,
    pub is_im2col: u8,
    spare: [u8; 9],
}

/// The type of a tensor's elements.
#[derive(Clone, Copy)]
pub struct Element {
    pub ty: ScalarType,
    pub flushes_subnormals: bool,
    /// Whether a load rounds it to the ten bits of fraction that tensor cores take.
    pub is_tf32: bool,
}

impl Element {
    pub fn numbered(number: u8) -> Option<Element> {
        use ScalarType::*;
        let ty =
            *[U8, U16, U32, S32, U64, S64, F16, F32, F32, F64, Bf16, F32, F32].get(usize::from(number))?;
        Some(Element { ty, flushes_subnormals: matches!(number, 8 | 12), is_tf32: matches!(number, 11 | 12) })
    }

    fn is_float(self) -> bool {
        matches!(self.ty, ScalarType::F16 | ScalarType::Bf16 | ScalarType::F32 | ScalarType::F64)
    }
}

fn require(holds: bool, rule: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule()) }
}

/// The first of `values` that is not from 1 to `most` breaks a rule.
fn require_each<T: Copy + Into<u64>>(name: &str, values: &[T], most: u64) -> Result<(), String> {
    values.iter().map(|&value| value.into()).enumerate().try_for_each(|(dimension, value)| {
        require((1..=most).contains(&value), || {
            format!("the {name} of dimension {dimension} is {value}, outside 1 to {most}")
        })
    })
}

impl TensorMap {
    pub const SIZE: usize = size_of::<TensorMap>();
    pub const ALIGNMENT: u32 = 64;

    /// A map of no tensor, to be filled in.
    pub fn blank() -> TensorMap {
        TensorMap { mark: MARK, ..TensorMap::zeroed() }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<TensorMap> {
        bytemuck::try_pod_read_unaligned(bytes).ok().filter(|map: &TensorMap| map.mark == MARK)
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }

    /// Sets the rank, and each dimension's extent and step. An error is the rule that they break.
    pub fn set_dimensions(&mut self, extents: &[u64], steps: &[u32]) -> Result<(), String> {
        require_each("extent", extents, MOST_EXTENT)?;
        require_each("element stride", steps, MOST_STEP.into())?;
        self.rank = extents.len() as u8;
        self.extents.iter_mut().zip(extents).for_each(|(own, &extent)| *own = extent as u32);
        self.steps.iter_mut().zip(steps).for_each(|(own, &step)| *own = step as u8);
        Ok(())
    }

    /// The bytes across which rows are swizzled in shared memory.
    pub fn swizzle_span(&self) -> Option<usize> {
        (self.swizzle > 0).then(|| 16 << self.swizzle)
    }

    /// The bytes of a group of interleaved channels, which is what the innermost dimension then counts.
    pub fn group_size(&self) -> Option<u32> {
        (self.interleave > 0).then(|| 8 << self.interleave)
    }

    /// Gives the type of the elements, or the first documented rule that the map breaks.
    pub fn check(&self) -> Result<Element, String> {
        let rank = usize::from(self.rank);
        let element = Element::numbered(self.element).ok_or("the element type is none of sm_90's")?;
        require(self.interleave <= 2, || "the interleave is none of those that exist".into())?;
        require(self.swizzle <= 3, || "the swizzle is none of sm_90's".into())?;
        require(self.fill <= 1, || "the fill is none of those that exist".into())?;
        require(self.fill == 0 || element.is_float(), || {
            "only floating-point tensors can be filled with NaN".into()
        })?;
        let least = if self.interleave > 0 || self.is_im2col != 0 { 3 } else { 1 };
        require((least..=MOST_DIMENSIONS).contains(&rank), || {
            format!("the rank is {rank}, outside {least} to {MOST_DIMENSIONS}")
        })?;
        require_each("extent", &self.extents[..rank], MOST_EXTENT)?;
        require_each("element stride", &self.steps[..rank], MOST_STEP.into())?;
        self.check_placement(rank)?;
        if self.is_im2col == 0 {
            require_each("box", &self.tile[..rank], MOST_TILE.into())?;
        } else {
            self.check_im2col(rank)?;
        }
        self.check_rows(element).map(|()| element)
    }

    fn check_placement(&self, rank: usize) -> Result<(), String> {
        let alignment = self.group_size().unwrap_or(16).into();
        require(self.address.is_multiple_of(alignment), || {
            format!("the tensor's address, {:#x}, is not a multiple of {alignment}", self.address)
        })?;
        (1..rank).zip(self.strides).try_for_each(|(dimension, stride)| {
            require(stride.is_multiple_of(alignment) && stride < STRIDE_LIMIT, || {
                format!("the stride of dimension {dimension} is {stride} bytes, which is not a multiple of {alignment} below 2^40")
            })
        })
    }

    fn check_rows(&self, element: Element) -> Result<(), String> {
        if self.interleave > 0 {
            return require(self.interleave == 1 || self.swizzle == 1, || {
                "an interleave of 32 bytes needs a swizzle of 32 bytes".into()
            });
        }
        let row = (self.tile[0] * element.ty.size()) as usize;
        require(row.is_multiple_of(16), || {
            format!("a row of the box has {row} bytes, which is not a multiple of 16")
        })?;
        let span = self.swizzle_span().unwrap_or(row);
        require(row <= span, || {
            format!("a row of the box has {row} bytes, and the swizzle spans only {span}")
        })
    }

    fn check_im2col(&self, rank: usize) -> Result<(), String> {
        let [channels, pixels, ..] = self.tile;
        require((1..=MOST_TILE).contains(&channels), || {
            format!("a pixel has {channels} channels, outside 1 to {MOST_TILE}")
        })?;
        require((1..=MOST_PIXELS).contains(&pixels), || {
            format!("a column has {pixels} pixels, outside 1 to {MOST_PIXELS}")
        })?;
        // The corners of all the image's dimensions share sixteen bits.
        let limit = 1 << (16 / (rank - 2) - 1);
        (0..rank - 2).try_for_each(|axis| {
            let ([lower, upper], dimension) = (self.corners.map(|corner| corner[axis]), axis + 1);
            require([lower, upper].iter().all(|corner| (-limit..limit).contains(corner)), || {
                format!(
                    "the corners of dimension {dimension} are {lower} and {upper}, outside -{limit} to {}",
                    limit - 1
                )
            })?;
            require(i64::from(self.extents[dimension]) + i64::from(upper - lower) > 0, || {
                format!("the corners of dimension {dimension} leave an empty box")
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_has_128_bytes_and_survives_the_bit_that_libraries_clear() {
        let mut words: [u64; 16] = bytemuck::pod_read_unaligned(TensorMap::blank().as_bytes());
        words[1] &= !(1 << 21);
        assert!(TensorMap::from_bytes(bytemuck::bytes_of(&words)).is_some());
        assert!(TensorMap::from_bytes(&[0; 128]).is_none());
    }
}
