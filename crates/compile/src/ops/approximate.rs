//! The instructions that the manual only bounds. Results are within those bounds, but no GPU's to the last bit.

use std::f64::consts::{LOG2_E, TAU};

use super::float::Form;
use crate::format::Format;
use crate::instruction::{Instruction, Outcome};
use crate::ir::{F32, F64, Value};

pub fn function(i: &mut Instruction<'_, '_>) -> Outcome {
    let (form, _) = (Form::take(i)?, i.one_of(&["approx"])?);
    i.function.unit.is_approximate.set(true);
    match (i.opcode(), form.format) {
        ("rsqrt", Format::F64) if form.finish.ftz => of_upper_word(i, reciprocal_root),
        ("rsqrt", Format::F64) => form.map_numbers(i, |[a]| refined_reciprocal_root(a)),
        (_, Format::F64) => Err(i.unsupported()),
        ("rsqrt", _) => form.map_numbers(i, |[a]| reciprocal_root(a)),
        ("ex2", _) => form.map_numbers(i, |[a]| a.intrinsic("exp2", &[])),
        ("lg2", _) => form.map_numbers(i, |[a]| a.intrinsic("log2", &[])),
        ("tanh", _) => form.map_numbers(i, |[a]| tanh(a)),
        ("cos", _) => form.map_numbers(i, |[a]| turns(a).intrinsic("amdgcn.cos", &[])),
        _ => form.map_numbers(i, |[a]| {
            turns(a).intrinsic("amdgcn.sin", &[]).except(a.abs().below(2f64.powi(-12)), a)
        }),
    }
}

fn reciprocal_root(a: Value<'_>) -> Value<'_> {
    a.constant(1.0) / a.intrinsic("sqrt", &[])
}

/// CUDA's `rsqrt` is this instruction and promises one unit in the last place, which takes a Newton step.
fn refined_reciprocal_root(a: Value<'_>) -> Value<'_> {
    let estimate = reciprocal_root(a);
    let root = a * estimate;
    let error = (-root).intrinsic("fma", &[estimate, a.constant(1.0)])
        - a.intrinsic("fma", &[estimate, -root]) * estimate;
    (estimate * 0.5).intrinsic("fma", &[error, estimate]).except(error.is_nan(), estimate)
}

/// The hardware takes angles in turns, and only a few hundred of them.
fn turns(radians: Value<'_>) -> Value<'_> {
    let turns = radians.to(F64) * TAU.recip();
    (turns - turns.intrinsic("roundeven", &[])).to(F32)
}

/// Near zero, where the quotient would cancel, the series takes over.
fn tanh(a: Value<'_>) -> Value<'_> {
    let square = a * a;
    let coefficients = [2.0 / 15.0, -1.0 / 3.0, 1.0];
    let series =
        coefficients.into_iter().fold(a.constant(-17.0 / 315.0), |sum, next| sum * square + next) * a;
    let quotient =
        a.constant(1.0) - a.constant(2.0) / ((a.abs() * (2.0 * LOG2_E)).intrinsic("exp2", &[]) + 1.0);
    quotient.intrinsic("copysign", &[a]).except(a.abs().below(0.25), series)
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64`, which read and write only the upper 32 bits.
pub fn of_upper_word<'c>(i: &mut Instruction<'_, 'c>, function: impl Fn(Value<'c>) -> Value<'c>) -> Outcome {
    const UPPER: u64 = 0xffff_ffff << 32;
    let format = Format::F64;
    i.map(format.into(), |[a]| {
        let exact = function(format.flush(a & UPPER, true).float());
        format.flush((exact.bits() + (1u64 << 31)) & UPPER, true).except(exact.is_nan(), format.nan() & UPPER)
    })
}
