//! Floating-point operations that are not one of the host's own.

use lanes::float::{Arithmetic, F16, Float, Format, Half, Rounding};

use crate::isa::Type;
use crate::isa::opcode::Rounded;

/// The first 1,201 bits of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

#[inline(always)]
pub fn quiet_bit<F: Float>() -> u64 {
    F::FORMAT.min_normal() >> 1
}

#[inline(always)]
pub fn infinity<F: Float>() -> F {
    F::from_raw(F::FORMAT.max_finite() + 1)
}

/// The first operand that is a NaN, made quiet, or else the result. Rust leaves open which NaN comes out.
#[inline(always)]
pub fn propagating<F: Float, const N: usize>(operands: [F; N], mut result: F) -> F {
    for index in 1..=N {
        let operand = operands[N - index];
        result = if operand.is_nan() { F::from_raw(operand.to_raw() | quiet_bit::<F>()) } else { result };
    }
    result
}

fn widen<F: Float>(value: F) -> f64 {
    F::FORMAT.decode(value.to_raw())
}

/// A NaN loses to a number, and -0 is less than +0.
#[inline(always)]
pub fn least<F: Float>(a: F, b: F) -> F {
    if b.is_nan() | (!a.is_nan() & a.precedes(b)) { a } else { b }
}

#[inline(always)]
pub fn greatest<F: Float>(a: F, b: F) -> F {
    if b.is_nan() | (!a.is_nan() & b.precedes(a)) { a } else { b }
}

pub fn middle<F: Float>(a: F, b: F, c: F) -> F {
    match a.is_nan() || b.is_nan() || c.is_nan() {
        true => least(least(a, b), c),
        false => greatest(least(a, b), least(greatest(a, b), c)),
    }
}

/// Within 0 and 1. A NaN becomes 0.
#[inline(always)]
pub fn saturated<F: Float>(value: F) -> F {
    least(greatest(value, F::zero()), F::one())
}

/// A multiply-add that rounds twice, and has no subnormal numbers.
pub fn unfused<F: Arithmetic>(a: F, b: F, c: F) -> F {
    let product = propagating([a, b], a.flush().product(b.flush(), Rounding::NearestEven).flush());
    propagating([product, c], product.sum(c.flush(), Rounding::NearestEven).flush())
}

/// Zero times anything is zero.
pub fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

pub fn in_double<F: Float>(value: F, function: impl Fn(f64) -> f64) -> F {
    F::from_raw(F::FORMAT.encode(function(widen(value)), Rounding::NearestEven))
}

/// The sine of an angle in turns and some more quarters of one, exact at each quarter.
pub fn sine_of_turns(turns: f64, quarters: i32) -> f64 {
    if turns == 0.0 && quarters == 0 {
        return turns;
    }
    let within = 4.0 * (turns - turns.round());
    let angle = (within - within.round()) * std::f64::consts::FRAC_PI_2;
    match (within.round() as i32 + quarters) & 3 {
        0 => libm::sin(angle),
        1 => libm::cos(angle),
        2 => 0.0 - libm::sin(angle),
        _ => -libm::cos(angle),
    }
}

/// The base-2 logarithm of a number that is not subnormal, within the one unit that the math library counts on.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let exponent = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let factor = f64::from(f32::from_bits(x.to_bits().wrapping_sub((exponent as u32) << 23)));
    // ln(factor) is 2 atanh(s), whose series has the odd powers of s over their exponents.
    let s = (factor - 1.0) / (factor + 1.0);
    let t = s * s;
    let series =
        1.0 + t * (1.0 / 3.0 + t * (1.0 / 5.0 + t * (1.0 / 7.0 + t * (1.0 / 9.0 + t * (1.0 / 11.0)))));
    let logarithm = (f64::from(exponent) + 2.0 * std::f64::consts::LOG2_E * s * series) as f32;
    let special = if x == 0.0 {
        f32::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f32::NAN
    };
    if (x > 0.0) & (x < f32::INFINITY) { logarithm } else { special }
}

/// What lies above the floor, which never rounds up to one.
pub fn fraction<F: Arithmetic>(value: F) -> F {
    let rest = value.sum(value.whole(Rounding::Down).negate(), Rounding::NearestEven);
    if rest.is_nan() { rest } else { least(rest, F::from_raw(F::one().to_raw() - 1)) }
}

pub fn mantissa<F: Float>(value: F) -> F {
    if value.is_finite() { in_double(value, |value| libm::frexp(value).0) } else { value }
}

pub fn exponent<F: Float>(value: F) -> i32 {
    if value.is_finite() { libm::frexp(widen(value)).1 } else { 0 }
}

#[inline(always)]
fn exactly_scaled(value: f32, exponent: i32) -> f64 {
    f64::from(value) * f64::from_bits(((exponent.clamp(-400, 400) + 1023) as u64) << 52)
}

#[inline(always)]
pub fn scaled(value: f32, exponent: i32) -> f32 {
    exactly_scaled(value, exponent) as f32
}

/// The 53 bits of 2/π that `segment` chooses among those that matter to reducing `value`, at their own scale.
pub fn two_over_pi(value: f64, segment: u32) -> f64 {
    let exponent = (value.to_bits() >> 52 & 0x7ff) as i32;
    let shift = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64) >> (128 - 53);
    // For the largest values the result is scaled up, so that it keeps its precision.
    let scale = -53 - shift + if exponent >= 1968 { 128 } else { 0 };
    libm::scalbn(bits as f64, scale)
}

/// The bits of `classes` are for signalling and quiet NaNs, and then for each class from -∞ up to +∞.
pub fn is_of_class<F: Float>(value: F, classes: u32) -> bool {
    let magnitude = value.magnitude().to_raw();
    let size = u32::from(magnitude > 0)
        + u32::from(magnitude >= F::FORMAT.min_normal())
        + u32::from(!value.is_finite());
    let class = match (value.is_nan(), value.has_sign_bit()) {
        (true, _) => u32::from(magnitude & quiet_bit::<F>() != 0),
        (false, true) => 5 - size,
        (false, false) => 6 + size,
    };
    classes >> class & 1 != 0
}

pub fn dot_of_halves<H: Half>(a: u32, b: u32, sum: f32) -> f32 {
    let half = |pair: u32, at: u32| f64::from(H::from_raw((pair >> at).into()).to_f32());
    (half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16) + f64::from(sum)) as f32
}

/// Where a direction meets a cube.
pub struct Cube {
    pub face: f32,
    pub s: f32,
    pub t: f32,
    pub major: f32,
}

impl Cube {
    pub fn of(x: f32, y: f32, z: f32) -> Cube {
        let facing = |major: f32, value: f32| if major < 0.0 { -value } else { value };
        let (axis, s, t, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            (2, facing(z, x), -y, z)
        } else if y.abs() >= x.abs() {
            (1, x, facing(y, z), y)
        } else {
            (0, facing(x, -z), -y, x)
        };
        Cube { face: f32::from(2 * axis + u8::from(major < 0.0)), s, t, major }
    }
}

/// An operation under a rounding mode other than the default.
pub fn rounded(operation: Rounded, result: Type, raw: [u64; 4], rounding: Rounding) -> u64 {
    match result {
        Type::F16 => rounded_to::<F16>(operation, raw, Format::F32, rounding),
        Type::F32 => rounded_to::<f32>(operation, raw, Format::F64, rounding),
        _ => rounded_to::<f64>(operation, raw, Format::F64, rounding),
    }
}

fn rounded_to<F: Arithmetic>(operation: Rounded, raw: [u64; 4], wider: Format, rounding: Rounding) -> u64 {
    let [a, b, c, _] = raw.map(F::from_raw);
    let encode = |value: f64| F::FORMAT.encode(value, rounding);
    match operation {
        Rounded::Sum => a.sum(b, rounding).to_raw(),
        Rounded::Difference => a.sum(b.negate(), rounding).to_raw(),
        Rounded::ReverseDifference => b.sum(a.negate(), rounding).to_raw(),
        Rounded::Product => a.product(b, rounding).to_raw(),
        Rounded::Fused => a.fused(b, c, rounding).to_raw(),
        Rounded::Narrowing => encode(wider.decode(raw[0])),
        Rounded::FromSigned => encode((raw[0] as i32).into()),
        Rounded::FromUnsigned => encode((raw[0] as u32).into()),
        Rounded::Scaling => encode(exactly_scaled(f32::from_raw(raw[0]), raw[1] as i32)),
    }
}
