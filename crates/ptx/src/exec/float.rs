//! Floating-point instructions whose results are exact, in every format.

use lanes::float::{Arithmetic, Division, Float, Rounding};

use super::real::{Mode, Operation, Real, compute_as, scalar, vector};
use super::typed::{each_float, each_half, each_native};
use super::{Opcode, approximate};
use crate::compiled::{FloatVerb, Verb};
use crate::lower::{Decoded, Instruction, Reject};
use crate::syntax::ScalarType::{self, F32, F64};
use crate::tensor_map::NAN_FILL;

pub const OPCODES: &[Opcode] = &[
    ("copysign", copysign),
    ("fma", |i| i.take_type().and_then(|ty| fma(i, ty))),
    ("rcp", rcp),
    ("sqrt", sqrt),
    ("testp", testp),
];

/// Like [`compute_as`], and also vectorised in the directed modes with which CUDA's math library reduces arguments.
fn compute_directed<const N: usize>(
    i: &mut Instruction,
    verb: FloatVerb,
    mode: Mode,
    operation: impl Operation<f32, N>,
) -> Decoded {
    const DOWN: Mode = Mode { rounding: Rounding::Down, ..Mode::PLAIN };
    const DOWN_FTZ: Mode = Mode { ftz: true, ..DOWN };
    const TOWARD_ZERO: Mode = Mode { rounding: Rounding::TowardZero, ..Mode::PLAIN };
    const TOWARD_ZERO_FTZ: Mode = Mode { ftz: true, ..TOWARD_ZERO };
    match mode {
        DOWN => vector::<f32, N>(i, || DOWN, operation),
        DOWN_FTZ => vector::<f32, N>(i, || DOWN_FTZ, operation),
        TOWARD_ZERO => vector::<f32, N>(i, || TOWARD_ZERO, operation),
        TOWARD_ZERO_FTZ => vector::<f32, N>(i, || TOWARD_ZERO_FTZ, operation),
        _ => compute_as::<f32, N>(i, verb, mode, operation),
    }
}

fn sum<F: Real>() -> impl Operation<F, 2> {
    always_inlined(
        #[inline(always)]
        |[a, b]: [F; 2], rounding| a.sum(b, rounding),
    )
}

fn fused<F: Real>() -> impl Operation<F, 3> {
    always_inlined(
        #[inline(always)]
        |[a, b, c]: [F; 3], rounding| a.fused(b, c, rounding),
    )
}

/// A closure can carry an attribute only as an argument.
fn always_inlined<F, const N: usize>(operation: impl Operation<F, N>) -> impl Operation<F, N> {
    operation
}

pub fn add(i: &mut Instruction, ty: ScalarType) -> Decoded {
    let mode = Mode::take(i);
    if ty == F32 {
        compute_directed(i, FloatVerb::Add, mode, sum())
    } else {
        each_float!(ty, T => compute_as::<T, 2>(i, FloatVerb::Add, mode, sum()))
    }
}

/// With `.oob`, an operand that a tensor copy has filled in makes the result zero.
pub fn fma(i: &mut Instruction, ty: ScalarType) -> Decoded {
    let mode = Mode::take(i);
    if i.take("oob") {
        each_half!(ty, T => scalar::<T, 3>(i, mode, |[a, b, c], rounding| {
            let is_outside = [a, b, c].iter().any(|operand| operand.to_raw() == NAN_FILL.into());
            if is_outside { Float::zero() } else { a.fused(b, c, rounding) }
        }))
    } else if ty == F32 {
        compute_directed(i, FloatVerb::Fma, mode, fused())
    } else {
        each_float!(ty, T => compute_as::<T, 3>(i, FloatVerb::Fma, mode, fused()))
    }
}

pub fn sub(i: &mut Instruction, ty: ScalarType) -> Decoded {
    let mode = Mode::take(i);
    each_float!(ty, T => compute_as::<T, 2>(i, FloatVerb::Sub, mode, #[inline(always)] |[a, b], rounding| a.sum(b.negate(), rounding)))
}

pub fn mul(i: &mut Instruction, ty: ScalarType) -> Decoded {
    let mode = Mode::take(i);
    each_float!(ty, T => compute_as::<T, 2>(i, FloatVerb::Mul, mode, #[inline(always)] |[a, b], rounding| a.product(b, rounding)))
}

/// The correctly rounded result is within the bounds of `.full` too.
pub fn div(i: &mut Instruction, ty: ScalarType) -> Decoded {
    if ty == F32 && i.take_any(&["approx", "full"]) == Some("approx") {
        return approximate::div(i);
    }
    let mode = Mode::take(i);
    each_native!(ty, T => compute_as::<T, 2>(i, FloatVerb::Div, mode, #[inline(always)] |[a, b], rounding| a.quotient(b, rounding)))
}

/// For `f32`, the correctly rounded result serves as the approximation.
fn rcp(i: &mut Instruction) -> Decoded {
    let ty = i.take_type()?;
    if i.take("approx") && ty == F64 {
        return if i.take("ftz") { approximate::upper_word(i, f64::recip) } else { Err(Reject::Unsupported) };
    }
    let mode = Mode::take(i);
    each_native!(ty, T => compute_as::<T, 1>(i, FloatVerb::Rcp, mode, #[inline(always)] |[a], rounding| T::one().quotient(a, rounding)))
}

/// The correctly rounded result serves as the approximation.
fn sqrt(i: &mut Instruction) -> Decoded {
    i.take("approx");
    let mode = Mode::take(i);
    each_native!(i.take_type()?, T => compute_as::<T, 1>(i, FloatVerb::Sqrt, mode, #[inline(always)] |[a], rounding| {
        // LLVM drops a choice between a root and a constant NaN, which lets the host's NaN out. This hides the pattern.
        if a < 0.0 { T::NAN } else { a.abs().root(rounding).copysign(a) }
    }))
}

pub fn abs(i: &mut Instruction, ty: ScalarType) -> Decoded {
    if ty == F64 {
        return i.map_as(Verb::Float { verb: FloatVerb::Abs, ftz: false }, |a: f64| {
            if a.is_nan() { a } else { a.abs() }
        });
    }
    let mode = Mode::take_ftz(i);
    each_float!(ty, T => compute_as::<T, 1>(i, FloatVerb::Abs, mode, |[a], _| a.magnitude()))
}

pub fn neg(i: &mut Instruction, ty: ScalarType) -> Decoded {
    let mode = Mode::take_ftz(i);
    each_float!(ty, T => compute_as::<T, 1>(i, FloatVerb::Neg, mode, |[a], _| a.negate()))
}

/// The larger or smaller operand. A number wins over NaN, and -0 is smaller than +0.
#[inline(always)]
fn pick<F: Float>(max: bool, a: F, b: F) -> F {
    if !b.is_nan() & (a.is_nan() | (a.precedes(b) == max)) { b } else { a }
}

/// `max`, or else `min`.
pub fn extreme<const MAX: bool>(i: &mut Instruction, ty: ScalarType) -> Decoded {
    // The form with three sources belongs to sm_100.
    if i.operands().len() == 4 {
        return Err(Reject::Unsupported);
    }
    let (mode, nan_wins, xor_sign) = (Mode::take_ftz(i), i.take("NaN"), i.take("xorsign") && i.take("abs"));
    if !nan_wins && !xor_sign {
        let verb = FloatVerb::Extreme { max: MAX };
        return each_float!(ty, T => compute_as::<T, 2>(i, verb, mode, #[inline(always)] |[a, b], _| pick(MAX, a, b)));
    }
    each_float!(ty, T => scalar::<T, 2>(i, mode, move |[a, b], _| {
        if nan_wins && (a.is_nan() || b.is_nan()) {
            Real::nan([a, b])
        } else if xor_sign {
            pick(MAX, a.magnitude(), b.magnitude()).with_sign(a.has_sign_bit() != b.has_sign_bit())
        } else {
            pick(MAX, a, b)
        }
    }))
}

/// The sign comes from the first source, unlike in C.
fn copysign(i: &mut Instruction) -> Decoded {
    each_native!(i.take_type()?, T => i.map_as(Verb::CopySign, |sign: T, magnitude: T| magnitude.copysign(sign)))
}

fn testp(i: &mut Instruction) -> Decoded {
    use std::num::FpCategory::{self, Infinite, Nan, Normal, Subnormal, Zero};
    const CLASSES: &[(&str, &[FpCategory])] = &[
        ("finite", &[Zero, Subnormal, Normal]),
        ("infinite", &[Infinite]),
        ("number", &[Zero, Subnormal, Normal, Infinite]),
        ("notanumber", &[Nan]),
        ("normal", &[Zero, Normal]),
        ("subnormal", &[Subnormal]),
    ];
    let class = i.choose(CLASSES).ok_or(Reject::Unsupported)?;
    each_native!(i.take_type()?, T => i.map_scalar(move |a: T| class.contains(&a.classify())))
}
