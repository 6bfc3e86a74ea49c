//! The formulas that lowering also uses for modifiers and for parts of registers.

use lanes::float::{F16, Float, Half};

use super::real::{propagating, saturated};
use super::{each, scalar, simd};
use crate::isa::Type;
use crate::isa::opcode::Formula;
use crate::native::recipes::*;

pub fn copy() -> Formula {
    simd!(|a: u32| a).native(COPY)
}

pub fn copy_pair() -> Formula {
    simd!(|a: u64| a).native(COPY)
}

pub fn copy_scalar(words: u8) -> Formula {
    if words == 2 { scalar!(|a: u64| a) } else { scalar!(|a: u32| a) }.native(COPY)
}

/// The bits that two masks share. It leaves SCC alone.
pub fn intersect() -> Formula {
    scalar!(|a: u64, b: u64| a & b).native(INTERSECTION)
}

pub fn is_zero(words: u8) -> Formula {
    if words == 2 { scalar!(|a: u64| u32::from(a == 0)) } else { scalar!(|a: u32| u32::from(a == 0)) }
        .native(IS_ZERO)
}

pub fn select() -> Formula {
    simd!(|a: u32, b: u32, c: bool| if c { b } else { a }).native(SELECT)
}

pub fn shift_left() -> Formula {
    simd!(|a: u32, b: u32| b.wrapping_shl(a)).native(SHIFT_LEFT)
}

/// The bits of a value from an offset on, as many as a width.
pub fn field() -> Formula {
    simd!(|a: u32, b: u32, c: u32| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c)).native(FIELD)
}

pub fn signed_field() -> Formula {
    simd!(|a: i32, b: u32, c: u32| {
        let unused = c.wrapping_neg();
        if c & 31 == 0 { 0 } else { a.wrapping_shr(b).wrapping_shl(unused).wrapping_shr(unused) }
    })
    .native(SIGNED_FIELD)
}

/// The bits of the second source where the first is set, and of the third elsewhere.
pub fn merge() -> Formula {
    simd!(|a: u32, b: u32, c: u32| a & b | !a & c).native(MERGE)
}

pub fn pack() -> Formula {
    simd!(|a: u32, b: u32| a & 0xffff | b << 16).native(PACK)
}

/// Keeps some bits of a value and then flips some, which is what `abs` and `neg` do.
pub fn change_sign(words: u8) -> Formula {
    if words == 2 {
        simd!(|a: u64, b: u64, c: u64| a & b ^ c)
    } else {
        simd!(|a: u32, b: u32, c: u32| a & b ^ c)
    }
    .native(CHANGE_SIGN)
}

pub fn to_half() -> Formula {
    simd!(|a: f32| F16::from_f32(a)).native(TO_HALF)
}

pub fn from_half() -> Formula {
    simd!(|a: F16| a.to_f32()).native(FROM_HALF)
}

pub fn fused() -> Formula {
    simd!(|a: f32, b: f32, c: f32| propagating([a, b, c], a.mul_add(b, c))).native(FUSED)
}

pub fn flush(of: Type) -> Formula {
    match of {
        Type::F16 => each!(|a: F16| a.flush()),
        Type::F32 => simd!(|a: f32| a.flush()).native(FLUSH),
        _ => each!(|a: f64| a.flush()).native(FLUSH),
    }
}

pub fn clamp(of: Type) -> Formula {
    match of {
        Type::F16 => each!(|a: F16| saturated(a)),
        Type::F32 => simd!(|a: f32| saturated(a)).native(CLAMP),
        _ => each!(|a: f64| saturated(a)).native(CLAMP),
    }
}

/// Multiplies by a single, which is a power of two.
pub fn scale(of: Type) -> Formula {
    match of {
        Type::F16 => each!(|a: F16, b: f32| F16::from_f32(a.to_f32() * b)),
        Type::F32 => each!(|a: f32, b: f32| a * b),
        _ => each!(|a: f64, b: f32| a * f64::from(b)),
    }
}
