//! Rounding in every direction, where LLVM's own instructions round only to nearest.

use crate::format::Format;
use crate::ir::{F32, F64, S32, Type, U32, Value, list};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
    /// To the neighbour whose last bit is set, after which rounding to a narrower format is as if there were one step.
    Odd,
}

impl Rounding {
    pub const NAMED: [(&str, Self); 4] =
        [("rn", Self::Nearest), ("rz", Self::Zero), ("rm", Self::Down), ("rp", Self::Up)];

    /// Whether a directed rounding makes the magnitude of an inexact number larger.
    fn goes_outwards(self, is_negative: Value<'_>) -> Value<'_> {
        match self {
            Self::Down => is_negative,
            Self::Up => !is_negative,
            _ => is_negative.constant(0),
        }
    }

    /// Moves the nearest float to the right neighbour, given whether its magnitude is above or below the exact one.
    fn correct<'c>(self, nearest: Value<'c>, is_too_large: Value<'c>, is_too_small: Value<'c>) -> Value<'c> {
        let bits = nearest.bits();
        let (truncated, is_inexact) = (bits - is_too_large, is_too_large | is_too_small);
        match self {
            Self::Odd => truncated | is_inexact,
            _ => truncated + (is_inexact & self.goes_outwards(bits.signed().below(0))),
        }
        .float()
    }
}

/// `add`, `mul` or `fma` of floats. For a directed rounding, the MODE register is changed around the one instruction.
pub fn arithmetic<'c>(operation: &str, operands: &[Value<'c>], rounding: Rounding) -> Value<'c> {
    let first = operands[0];
    // Two bits for `f32` and the same two for `f64`.
    let mode = match (rounding, operation) {
        (Rounding::Nearest | Rounding::NearestAway, "add") => return first + operands[1],
        (Rounding::Nearest | Rounding::NearestAway, "mul") => return first * operands[1],
        (Rounding::Nearest | Rounding::NearestAway, _) => return first.intrinsic("fma", &operands[1..]),
        (Rounding::Odd, _) => {
            let [down, up] = [Rounding::Down, Rounding::Up].map(|way| arithmetic(operation, operands, way));
            return up.except((down.bits() & 1).is(1), down);
        }
        (Rounding::Up, _) => 0b0101,
        (Rounding::Down, _) => 0b1010,
        (Rounding::Zero, _) => 0b1111,
    };
    let set = |mode: u32| format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), {mode}\\0A\\09s_nop 1");
    let registers = list((0..=operands.len()).map(|index| format!("${index}")));
    let (ty, sources) = (first.ty, ",v".repeat(operands.len()));
    let text = format!("{}\\0A\\09v_{operation}_{} {registers}\\0A\\09{}", set(mode), ty.suffix(), set(0));
    first.code.assign(ty, format_args!("call {ty} asm \"{text}\", \"=v{sources}\"({}) #2", list(operands)))
}

pub fn divide<'c>(a: Value<'c>, b: Value<'c>, rounding: Rounding) -> Value<'c> {
    if rounding == Rounding::Nearest {
        return a / b;
    } else if a.ty == F32 {
        // A quotient of two `f32` that is no `f32` is too far from one for an `f64` to round to it.
        return to_single(a.to(F64) / b.to(F64), rounding);
    }
    let quotient = a / b;
    // The remainder is taken among numbers near 1, where it cannot underflow.
    let [(dividend, above), (divisor, below)] = [a, b].map(|operand| split(operand.abs()));
    let scaled = a.code.call(F64, "llvm.ldexp.f64.i32", &[quotient.abs(), below - above]);
    let excess = scaled.intrinsic("fma", &[divisor, -dividend]);
    let is_ordinary = |operand: Value<'c>| operand.is_not(0.0) & operand.abs().below(f64::INFINITY);
    let excess = excess.except(!(is_ordinary(a) & is_ordinary(b)), 0.0);
    rounding.correct(quotient, excess.above(0.0), excess.below(0.0))
}

/// The fraction and the exponent of an `f64`.
fn split(number: Value<'_>) -> (Value<'_>, Value<'_>) {
    let exponent = number.code.call(S32, "llvm.amdgcn.frexp.exp.i32.f64", &[number]);
    (number.intrinsic("amdgcn.frexp.mant", &[]), exponent)
}

pub fn square_root(a: Value<'_>, rounding: Rounding) -> Value<'_> {
    if rounding == Rounding::Nearest {
        return a.intrinsic("sqrt", &[]);
    } else if a.ty == F32 {
        return to_single(a.to(F64).intrinsic("sqrt", &[]), rounding);
    }
    let root = a.intrinsic("sqrt", &[]);
    // Small numbers are scaled, so that the remainder cannot underflow.
    let scale = a.constant(1.0).except(a.below(1.0), 2f64.powi(200));
    let scaled = root * scale;
    let excess = scaled.intrinsic("fma", &[scaled, -(a * scale * scale)]);
    rounding.correct(root, excess.above(0.0), excess.below(0.0))
}

fn to_single(number: Value<'_>, rounding: Rounding) -> Value<'_> {
    let nearest = number.to(F32);
    if number.ty == F32 || rounding == Rounding::Nearest {
        return nearest;
    }
    let (rounded, exact) = (nearest.to(F64).abs(), number.abs());
    rounding.correct(nearest, rounded.above(exact), rounded.below(exact))
}

/// An integer in this format.
pub fn encode_integer(integer: Value<'_>, format: Format, rounding: Rounding) -> Value<'_> {
    if rounding == Rounding::Nearest && matches!(format, Format::F32 | Format::F64) {
        return integer.nearest(Type::Float(format.bits())).bits();
    }
    let double = if integer.ty.bits() < 64 {
        integer.nearest(F64)
    } else {
        let high = integer.part(integer.ty.with_bits(32), 1).nearest(F64) * 2f64.powi(32);
        let first_step = if format == Format::F64 { rounding } else { Rounding::Odd };
        arithmetic("add", &[high, integer.to(U32).nearest(F64)], first_step)
    };
    encode(double, format, rounding, false)
}

/// An `f32` or `f64` in this format. With `stays_finite`, what would be infinite is the largest finite number.
pub fn encode(number: Value<'_>, format: Format, rounding: Rounding, stays_finite: bool) -> Value<'_> {
    match format {
        Format::F64 => number.to(F64).bits(),
        Format::F32 => to_single(number, rounding).bits(),
        Format::F16 if rounding == Rounding::Nearest && !stays_finite => {
            to_single(number, Rounding::Odd).to(Type::Float(16)).bits()
        }
        _ => narrow(to_single(number, Rounding::Odd), format, rounding, stays_finite),
    }
}

/// Rounds an `f32` to fewer bits, with integer instructions.
fn narrow(single: Value<'_>, format: Format, rounding: Rounding, stays_finite: bool) -> Value<'_> {
    let (bits, unused) = (single.bits(), format.unused_bits());
    let (magnitude, is_negative) = (Format::F32.magnitude(bits), bits.signed().below(0));
    let (fraction_bits, rebias) = (format.fraction_bits() - unused, Format::F32.bias() - format.bias());
    // Below the format's normal numbers, the significand is shifted further, until nothing is left of it.
    let (kept, dropped) = if rebias == 0 {
        (magnitude, bits.constant(23 - fraction_bits))
    } else {
        let exponent = (magnitude >> 23).max(1).min(rebias + 1);
        let dropped = (bits.constant(23 - fraction_bits + rebias + 1) - exponent).min(26);
        (magnitude - ((exponent - 1) << 23), dropped)
    };
    let all_dropped = (bits.constant(1) << dropped) - 1;
    let (increment, overflows) = match rounding {
        Rounding::Nearest => ((all_dropped >> 1) + (kept >> dropped & 1), is_negative.constant(1)),
        Rounding::NearestAway => ((all_dropped >> 1) + 1, is_negative.constant(1)),
        _ => {
            let outwards = rounding.goes_outwards(is_negative);
            (all_dropped.except(!outwards, 0), outwards | magnitude.is(Format::F32.infinity()))
        }
    };
    let largest = bits.constant((format.infinity() >> unused) - 1);
    let limit = if stays_finite { largest } else { largest + overflows };
    let rounded = (((kept + increment) >> dropped).min(limit) << unused).to(format.encoding());
    rounded.except(is_negative, rounded | format.sign()).except(single.is_nan(), format.nan())
}
