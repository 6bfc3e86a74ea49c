//! The recipes of `f32` and `f64` arithmetic, conversions, and the helpers of a division.

use jit::Term;
use jit::lockstep::Recipe::{self, Flagged, Plain};
use lanes::float::Format;
use lanes::float::Rounding::{Down, NearestEven, TowardZero, Up};

use super::recipes::FUSED;
use crate::exec::division::Divisible;

const TWO_TO_THE_31: f64 = (1u64 << 31) as f64;
/// Added to a whole `f64` that fits a word, this leaves that in the low word.
const TWO_TO_THE_52: f64 = (1u64 << 52) as f64;

pub fn named(name: &str) -> Option<Recipe> {
    let stem = name.strip_suffix("_f32").or(name.strip_suffix("_f64"));
    single(name).or_else(|| either(stem?)).or_else(|| conversion(name))
}

/// What is the same at both widths.
fn either(stem: &str) -> Option<Recipe> {
    Some(match stem {
        "v_add" => Plain(|[a, b, ..]| a.float_add(b)),
        "v_sub" => Plain(|[a, b, ..]| a.float_sub(b)),
        "v_subrev" => Plain(|[a, b, ..]| b.float_sub(a)),
        "v_mul" => Plain(|[a, b, ..]| a.float_mul(b)),
        "v_fma" | "v_fmac" | "v_div_fmas" => FUSED,
        "v_min" => Plain(|[a, b, ..]| least(a, b)),
        "v_max" => Plain(|[a, b, ..]| greatest(a, b)),
        "v_min3" => Plain(|[a, b, c, _]| least(least(a, b), c)),
        "v_max3" => Plain(|[a, b, c, _]| greatest(greatest(a, b), c)),
        "v_maxmin" => Plain(|[a, b, c, _]| least(greatest(a, b), c)),
        "v_minmax" => Plain(|[a, b, c, _]| greatest(least(a, b), c)),
        "v_med3" => Plain(|[a, b, c, _]| {
            let middle = greatest(least(a, b), least(greatest(a, b), c));
            (a.is_unordered(b) | c.is_nan()).choose(least(least(a, b), c), middle)
        }),
        "v_trunc" => Plain(|[a, ..]| a.whole(TowardZero)),
        "v_ceil" => Plain(|[a, ..]| a.whole(Up)),
        "v_floor" => Plain(|[a, ..]| a.whole(Down)),
        "v_rndne" => Plain(|[a, ..]| a.whole(NearestEven)),
        "v_rcp" => Plain(|[a, ..]| reciprocal(a)),
        "v_rsq" => Plain(|[a, ..]| reciprocal(a.sqrt())),
        "v_sqrt" => Plain(|[a, ..]| a.sqrt()),
        "v_ldexp" => Plain(|[a, b, ..]| scaled(a, b)),
        "v_div_scale" => {
            Flagged(|[a, b, c, _]| if a.is_wide() { scale::<f64>(a, b, c) } else { scale::<f32>(a, b, c) })
        }
        "v_div_fixup" => Plain(|[a, b, c, _]| fix_up(a, b, c)),
        _ => return None,
    })
}

/// What flushes subnormal numbers whatever the mode.
fn single(name: &str) -> Option<Recipe> {
    Some(match name {
        "v_rcp_f32" | "v_rcp_iflag_f32" => Plain(|[a, ..]| flush(reciprocal(flush(a)))),
        "v_rsq_f32" => Plain(|[a, ..]| reciprocal(flush(a).sqrt())),
        "v_sqrt_f32" => Plain(|[a, ..]| flush(a).sqrt()),
        "v_mad_f32" | "v_mac_f32" | "v_madmk_f32" | "v_madak_f32" => {
            Plain(|[a, b, c, _]| flush(flush(flush(a).float_mul(flush(b))).float_add(flush(c))))
        }
        _ => return None,
    })
}

/// One to an integer saturates, and gives zero for a NaN.
fn conversion(name: &str) -> Option<Recipe> {
    Some(match name.strip_prefix("v_cvt_")? {
        "f32_i32" => Plain(|[a, ..]| a.to_single()),
        "f64_i32" => Plain(|[a, ..]| a.to_double()),
        // Each half converts exactly, so their sum is rounded once.
        "f32_u32" => Plain(|[a, ..]| (a >> 16).to_single().fused(65536.0, (a & 0xffff).to_single())),
        "f64_u32" => Plain(|[a, ..]| a.under(TWO_TO_THE_52.to_bits() >> 32).float_sub(TWO_TO_THE_52)),
        "f32_f64" | "f64_f32" => Plain(|[a, ..]| a.resized()),
        "f32_ubyte0" => Plain(|[a, ..]| (a & 255).to_single()),
        "f32_ubyte1" => Plain(|[a, ..]| ((a >> 8) & 255).to_single()),
        "f32_ubyte2" => Plain(|[a, ..]| ((a >> 16) & 255).to_single()),
        "f32_ubyte3" => Plain(|[a, ..]| (a >> 24).to_single()),
        "i32_f32" => {
            Plain(|[a, ..]| (a.to_word() ^ a.like(TWO_TO_THE_31).float_at_most(a)).without(a.is_nan()))
        }
        "i32_f64" => Plain(|[a, ..]| a.without(a.is_nan()).lesser(TWO_TO_THE_31 - 1.0).to_word()),
        "u32_f32" => Plain(|[a, ..]| {
            // A word that does not fit has only its top bit, and the rest is then what lies above that.
            let (word, rest) = (a.greater(0.0).to_word(), a.float_sub(TWO_TO_THE_31).to_word());
            word | (rest & word.signed_shr(31)) | a.like(2.0 * TWO_TO_THE_31).float_at_most(a)
        }),
        "u32_f64" => Plain(|[a, ..]| {
            a.greater(0.0).lesser(f64::from(u32::MAX)).whole(TowardZero).float_add(TWO_TO_THE_52).low()
        }),
        _ => return None,
    })
}

/// What a comparison is before its sources are exchanged or its answer is inverted.
pub fn relation(name: &str) -> Option<Recipe> {
    Some(match name {
        "lt" | "gt" | "nlt" | "ngt" => Plain(|[a, b, ..]| a.float_below(b)),
        "le" | "ge" | "nle" | "nge" => Plain(|[a, b, ..]| a.float_at_most(b)),
        "eq" | "neq" => Plain(|[a, b, ..]| a.float_equals(b)),
        "lg" | "nlg" => Plain(|[a, b, ..]| a.float_differs(b)),
        "o" | "u" => Plain(|[a, b, ..]| !a.is_unordered(b)),
        "class" => Plain(|[a, classes, ..]| -((classes >> class(a).low()) & 1)),
        _ => return None,
    })
}

fn format(a: Term<'_>) -> Format {
    if a.is_wide() { Format::F64 } else { Format::F32 }
}

fn magnitude(a: Term<'_>) -> Term<'_> {
    a.without(-0.0)
}

/// The biased exponent.
fn binade(a: Term<'_>) -> Term<'_> {
    magnitude(a) >> u64::from(format(a).min_normal().trailing_zeros())
}

fn is_finite(a: Term<'_>) -> Term<'_> {
    magnitude(a).float_below(f64::INFINITY)
}

fn reciprocal(a: Term<'_>) -> Term<'_> {
    a.like(1.0).float_div(a)
}

pub fn flush(a: Term<'_>) -> Term<'_> {
    a.without((a & f64::INFINITY).equals(0) >> 1)
}

/// A NaN loses to a number. The two orders of the operands differ only for zeros of both signs.
pub fn least<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    b.is_nan().choose(a, a.is_nan().choose(b, a.lesser(b) | b.lesser(a)))
}

pub fn greatest<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    b.is_nan().choose(a, a.is_nan().choose(b, a.greater(b) & b.greater(a)))
}

/// The number of its class, as `v_cmp_class` counts them.
fn class(a: Term<'_>) -> Term<'_> {
    let (format, size) = (format(a), magnitude(a));
    let reaches = |least: u64| a.like(least - 1).signed_below(size);
    let steps = reaches(1) + reaches(format.min_normal()) + reaches(format.max_finite() + 1);
    let quiet_bit = (a >> u64::from(format.min_normal().trailing_zeros() - 1)) & 1;
    a.is_nan().choose(quiet_bit, a.choose(steps + 5, a.like(6) - steps))
}

/// `a` times two to the power of a word, rounded once.
fn scaled<'t>(a: Term<'t>, exponent: Term<'t>) -> Term<'t> {
    let integer = |value: i64| exponent.like(value as u64);
    let power = |exponent: Term<'t>| integer(0).under((exponent + 1023) << 20);
    if !a.is_wide() {
        return a.resized().float_mul(power(exponent.signed_max(integer(-400)).signed_min(400))).resized();
    }
    // A step down stops 53 binades short, so that only the last product can be both subnormal and matter.
    let (mut value, mut rest) = (a, exponent);
    for _ in 0..2 {
        let step =
            (integer(1023).signed_below(rest) & 1023) | (rest.signed_below(integer(-1022)) & integer(-969));
        (value, rest) = (value.float_mul(power(step)), rest - step);
    }
    value.float_mul(power(rest.signed_max(integer(-1022)).signed_min(1023)))
}

/// As [`crate::exec::division::scale`].
fn scale<'t, F: Divisible>(
    value: Term<'t>,
    denominator: Term<'t>,
    numerator: Term<'t>,
) -> (Term<'t>, Term<'t>) {
    let [up, down, limit] = [F::STEP, -F::STEP, F::BIAS - 1].map(|exponent| value.like(2f64.powi(exponent)));
    let only = |which: Term<'t>, factor: Term<'t>| value.float_equals(which).choose(factor, 1.0);
    let has_zero = numerator.float_equals(0.0) | denominator.float_equals(0.0);
    let is_large = value.like(F::LARGE as u64 - 1).signed_below(binade(numerator) - binade(denominator));
    let is_subnormal = binade(denominator).equals(0);
    let is_quotient_tiny = magnitude(numerator).float_mul(limit).float_below(magnitude(denominator));
    let is_numerator_tiny = binade(numerator).signed_below(F::FRACTION_BITS as u64 + 2);
    let for_normal = limit.float_below(magnitude(denominator)).choose(
        is_quotient_tiny.choose(only(denominator, down), down),
        is_quotient_tiny.choose(only(numerator, up), is_numerator_tiny.choose(up, 1.0)),
    );
    let factor = is_large.choose(only(denominator, up), is_subnormal.choose(up, for_normal));
    let is_lopsided = (is_large | is_quotient_tiny.without(is_subnormal)).without(has_zero);
    (value.float_mul(has_zero.choose(value.like(format(value).nan()), factor)), is_lopsided)
}

/// As [`crate::exec::division::fix_up`].
fn fix_up<'t>(quotient: Term<'t>, denominator: Term<'t>, numerator: Term<'t>) -> Term<'t> {
    let (format, infinity) = (format(quotient), quotient.like(f64::INFINITY));
    let is_huge = denominator.float_equals(0.0) | !is_finite(numerator);
    let is_nothing = numerator.float_equals(0.0) | !is_finite(denominator);
    let smallest = binade(quotient.like(1.0)) + u64::from(format.min_normal().trailing_zeros());
    let underflows = smallest.signed_below(binade(denominator) - binade(numerator)).without(is_huge);
    let size =
        (is_huge | quotient.is_nan()).choose(infinity, magnitude(quotient)).without(is_nothing | underflows);
    let signed = size | ((denominator ^ numerator) & -0.0);
    let invalid =
        numerator.is_nan().choose(numerator, denominator.is_nan().choose(denominator, infinity | -0.0));
    (numerator.is_unordered(denominator) | (is_huge & is_nothing))
        .choose(invalid | (format.min_normal() >> 1), signed)
}
