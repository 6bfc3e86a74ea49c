//! The helpers around the Newton-Raphson steps of a division, which together make it correctly rounded.

use std::marker::PhantomData;
use std::ops::{Mul, Sub};

use lanes::float::Rounding::{Down, NearestEven, Up};
use lanes::float::{Arithmetic, Float};
use lanes::simd::{Level, Routine};

use super::Steps;
use super::real::{infinity, propagating, quiet_bit};
use super::value::{self, Outcome, Value};
use crate::isa::opcode::{Body, Formula};
use crate::lower::Step;
use crate::wave::Exec;

pub trait Divisible:
    Arithmetic + Value + Outcome + PartialOrd + Mul<Output = Self> + Sub<Output = Self>
{
    const FRACTION_BITS: i32;
    const BIAS: i32;
    /// The power of two by which operands are scaled.
    const STEP: i32;
    /// The difference of exponents from which a quotient counts as near the largest number.
    const LARGE: i32;
}

impl Divisible for f32 {
    const FRACTION_BITS: i32 = 23;
    const BIAS: i32 = 127;
    const STEP: i32 = 64;
    const LARGE: i32 = 96;
}

impl Divisible for f64 {
    const FRACTION_BITS: i32 = 52;
    const BIAS: i32 = 1023;
    const STEP: i32 = 128;
    const LARGE: i32 = 768;
}

#[inline(always)]
fn power<F: Divisible>(exponent: i32) -> F {
    Float::from_raw(((exponent + F::BIAS) as u64) << F::FRACTION_BITS)
}

/// The biased exponent.
#[inline(always)]
fn binade<F: Float>(value: F) -> i32 {
    (value.magnitude().to_raw() >> F::FORMAT.min_normal().trailing_zeros()) as i32
}

/// Scales `value`, which is the numerator or the denominator, so that no step meets a subnormal number. The flag says
/// that only one of the two is scaled, so that the quotient must be scaled back.
#[inline(always)]
pub fn scale<F: Divisible>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let (up, down, limit) = (power::<F>(F::STEP), power::<F>(-F::STEP), power::<F>(F::BIAS - 1));
    let only = |which: F, factor: F| if value == which { factor } else { F::one() };
    let is_reciprocal_tiny = denominator.magnitude() > limit;
    let is_quotient_tiny = numerator.magnitude() * limit < denominator.magnitude();
    let (factor, is_lopsided) = if (numerator == F::zero()) | (denominator == F::zero()) {
        (Float::from_raw(F::FORMAT.nan()), false)
    } else if binade(numerator).wrapping_sub(binade(denominator)) >= F::LARGE {
        (only(denominator, up), true)
    } else if binade(denominator) == 0 {
        (up, false)
    } else if is_reciprocal_tiny {
        (if is_quotient_tiny { only(denominator, down) } else { down }, is_quotient_tiny)
    } else if is_quotient_tiny {
        (only(numerator, up), true)
    } else {
        (if binade(numerator) <= F::FRACTION_BITS + 1 { up } else { F::one() }, false)
    };
    (propagating([value], value * factor), is_lopsided)
}

/// The last step, `a * b + c`, with the scaling of the quotient `c` undone before it is rounded.
fn scaled_back<F: Divisible>(a: F, b: F, c: F) -> F {
    let (up, down) = (power::<F>(F::STEP), power::<F>(-F::STEP));
    let nearest = a.fused(b, c, NearestEven);
    if binade(c) > F::BIAS {
        return nearest * up;
    } else if nearest * down * up == nearest {
        return nearest * down;
    }
    // The result is subnormal. Of the two numbers around the exact one, at most one is a tie, and the other decides.
    let [below, above] = [Down, Up].map(|rounding| a.fused(b, c, rounding));
    let error = |value: F| (value * down * up - value).magnitude();
    if error(below) < error(above) { below * down } else { above * down }
}

struct ScaledFused<F>(PhantomData<F>);

impl<F: Divisible> Routine<Steps> for ScaledFused<F> {
    #[inline(always)]
    fn run(exec: &mut Exec<'_>, step: &Step) {
        let registers = &mut exec.wave.registers;
        if registers.scalar(step.sources[3]) & registers.exec().0 == 0 {
            registers.map(
                step,
                #[inline(always)]
                |(a, b, c): (F, F, F)| propagating([a, b, c], a.fused(b, c, NearestEven)),
            );
        } else {
            registers.map_slowly(step, |raw| {
                let (a, b, c, is_scaled): (F, F, F, bool) = value::Sources::from_raw(raw);
                if is_scaled { scaled_back(a, b, c) } else { a.fused(b, c, NearestEven) }.into_raw()
            });
        }
    }
}

/// A fused multiply-add whose result is scaled in the lanes of VCC.
pub fn scaled_fused<F: Divisible>() -> Formula {
    value::formula(|(a, ..): (F, F, F, bool)| a, Body::Compiled(Level::compile::<Steps, ScaledFused<F>>))
}

/// Gives a quotient its sign, or replaces it where an operand is special or it is out of range.
#[inline(always)]
pub fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let quiet = |value: F| F::from_raw(value.to_raw() | quiet_bit::<F>());
    let is_zero = |value: F| value.magnitude().to_raw() == 0;
    let (is_huge, is_nothing) =
        (is_zero(denominator) | !numerator.is_finite(), is_zero(numerator) | !denominator.is_finite());
    let smallest = binade(F::one()) + F::FORMAT.min_normal().trailing_zeros() as i32;
    let magnitude =
        if is_nothing | (!is_huge & (binade(denominator).wrapping_sub(binade(numerator)) > smallest)) {
            F::zero()
        } else if is_huge | quotient.is_nan() {
            infinity()
        } else {
            quotient
        };
    if numerator.is_nan() {
        quiet(numerator)
    } else if denominator.is_nan() {
        quiet(denominator)
    } else if is_huge & is_nothing {
        quiet(infinity::<F>().negate())
    } else {
        magnitude.with_sign(denominator.has_sign_bit() != numerator.has_sign_bit())
    }
}
