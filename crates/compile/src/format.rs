//! Floating-point formats, and what can be done to their encodings without arithmetic.

use crate::ir::{F32, Type, U16, U32, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    E4m3,
    E5m2,
    F16,
    Bf16,
    /// The upper 19 bits of a word.
    Tf32,
    F32,
    F64,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "e4m3" => Self::E4m3,
            "e5m2" => Self::E5m2,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "tf32" => Self::Tf32,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::E4m3 | Self::E5m2 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Tf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::E4m3 => 3,
            Self::E5m2 => 2,
            Self::F16 => 10,
            Self::Bf16 => 7,
            Self::Tf32 | Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    /// The low bits of the fraction that are always zero.
    pub fn unused_bits(self) -> u32 {
        if self == Self::Tf32 { 13 } else { 0 }
    }

    pub fn bias(self) -> u32 {
        (1 << (self.bits() - self.fraction_bits() - 2)) - 1
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn one(self) -> u64 {
        u64::from(self.bias()) << self.fraction_bits()
    }

    /// The magnitude after the largest finite one. In `e4m3` that is NaN.
    pub fn infinity(self) -> u64 {
        if self == Self::E4m3 { self.nan() } else { self.sign() - (1 << self.fraction_bits()) }
    }

    /// The NaN that NVIDIA's GPUs give.
    pub fn nan(self) -> u64 {
        self.sign() - (1 << self.unused_bits())
    }

    pub fn magnitude(self, bits: Value<'_>) -> Value<'_> {
        bits & (self.sign() - 1)
    }

    pub fn is_nan(self, bits: Value<'_>) -> Value<'_> {
        match self {
            Self::F16 | Self::F32 | Self::F64 => bits.float().is_nan(),
            Self::E4m3 => self.magnitude(bits).is(self.nan()),
            _ => self.magnitude(bits).above(self.infinity()),
        }
    }

    /// With `ftz`, a subnormal number becomes a zero of its sign.
    pub fn flush(self, bits: Value<'_>, ftz: bool) -> Value<'_> {
        if ftz { bits.except((bits & self.infinity()).is(0), bits & self.sign()) } else { bits }
    }

    /// The number, as an `f32` unless it needs an `f64`.
    pub fn decode(self, bits: Value<'_>) -> Value<'_> {
        match self {
            Self::Tf32 | Self::F32 | Self::F64 => bits.float(),
            Self::F16 => bits.float().to(F32),
            Self::Bf16 => (bits.to(U32) << 16).float(),
            Self::E5m2 => Self::F16.decode(bits.to(U16) << 8),
            Self::E4m3 => {
                // Its fields fit those of an `f16`, whose bias is greater by 8.
                let half = (bits & self.sign()).to(U16) << 8 | self.magnitude(bits).to(U16) << 7;
                Self::F16.decode(half.except(self.is_nan(bits), Self::F16.nan())) * 256.0
            }
        }
    }

    pub fn encoding(self) -> Type {
        Type::Unsigned(self.bits())
    }
}

/// What happens to a result after it has been rounded.
#[derive(Clone, Copy, Default)]
pub struct Finish {
    pub ftz: bool,
    pub sat: bool,
    pub relu: bool,
    /// Whether anything can tell one NaN from another.
    pub is_observed: bool,
}

impl Finish {
    /// A NaN becomes NVIDIA's, except in `f64`, where both kinds of GPU pass payloads on.
    pub fn apply(self, format: Format, rounded: Value<'_>) -> Value<'_> {
        let bits = format.flush(rounded, self.ftz);
        if self.sat {
            // The encodings above infinity's are the NaNs and all that is negative.
            return bits.min(format.one()).except(bits.above(format.infinity()), 0);
        }
        let clamped = if self.relu { bits.signed().max(0).unsigned() } else { bits };
        match self.relu || (self.is_observed && format != Format::F64) {
            true => clamped.except(format.is_nan(bits), format.nan()),
            false => clamped,
        }
    }
}
