//! Floating-point instructions whose results are exact. Subnormal numbers are kept, and `.ftz` flushes by hand.

use super::approximate;
use crate::format::{Finish, Format};
use crate::instruction::{Instruction, Outcome};
use crate::ir::{BOOL, Value};
use crate::rounding::{self, Rounding};
use crate::scalar::Scalar;

/// An instruction's type, and the modifiers that apply to its operands and its result.
#[derive(Clone, Copy)]
pub struct Form {
    ty: Scalar,
    pub format: Format,
    pub finish: Finish,
}

impl Form {
    pub fn take(i: &mut Instruction<'_, '_>) -> Outcome<Self> {
        let (ty, format) = i.take_float()?;
        Ok(Self { ty, format, finish: take_finish(i) })
    }

    /// Computes encodings from encodings.
    pub fn map<'c, const N: usize>(
        self,
        i: &mut Instruction<'_, 'c>,
        compute: impl Fn([Value<'c>; N]) -> Value<'c>,
    ) -> Outcome {
        let Self { ty, format, finish } = self;
        i.map(ty, |sources| finish.apply(format, compute(sources.map(|bits| format.flush(bits, finish.ftz)))))
    }

    /// Computes a number from numbers, and rounds it to nearest if the type is narrower.
    pub fn map_numbers<'c, const N: usize>(
        self,
        i: &mut Instruction<'_, 'c>,
        compute: impl Fn([Value<'c>; N]) -> Value<'c>,
    ) -> Outcome {
        self.map(i, |sources| {
            rounding::encode(
                compute(sources.map(|bits| self.format.decode(bits))),
                self.format,
                Rounding::Nearest,
                false,
            )
        })
    }

    fn take_rounding(self, i: &mut Instruction<'_, '_>) -> Outcome<Rounding> {
        let rounding = i.choose(&Rounding::NAMED).unwrap_or(Rounding::Nearest);
        i.require(self.format.bits() > 16 || rounding == Rounding::Nearest).map(|()| rounding)
    }
}

pub fn take_finish(i: &mut Instruction<'_, '_>) -> Finish {
    Finish { ftz: i.take("ftz"), sat: i.take("sat"), relu: i.take("relu"), is_observed: i.is_observed() }
}

/// `add`, `sub`, `mul`, `fma` and `mad`.
pub fn arithmetic(i: &mut Instruction<'_, '_>) -> Outcome {
    let form = Form::take(i)?;
    let (format, rounding) = (form.format, form.take_rounding(i)?);
    match i.opcode() {
        "fma" | "mad" => form.map(i, |operands: [_; 3]| compute("fma", &operands, format, rounding)),
        "sub" => form.map(i, |[a, b]| {
            // A NaN in `f64` keeps its sign.
            let negated = if format == Format::F64 {
                (b ^ format.sign()).except(format.is_nan(b), b)
            } else {
                b ^ format.sign()
            };
            compute("add", &[a, negated], format, rounding)
        }),
        opcode => form.map(i, |operands: [_; 2]| compute(opcode, &operands, format, rounding)),
    }
}

/// `add`, `mul` or `fma` of encodings.
pub fn compute<'c>(operation: &str, operands: &[Value<'c>], format: Format, rounding: Rounding) -> Value<'c> {
    if format != Format::Bf16 {
        let numbers = Vec::from_iter(operands.iter().map(|bits| bits.float()));
        return rounding::arithmetic(operation, &numbers, rounding).bits();
    }
    // An `f32` has enough bits to round a sum or a product twice, but not a fused one.
    let first_step = if operation == "fma" { Rounding::Odd } else { Rounding::Nearest };
    let numbers = Vec::from_iter(operands.iter().map(|&bits| format.decode(bits)));
    rounding::encode(rounding::arithmetic(operation, &numbers, first_step), format, rounding, false)
}

/// `div` and `rcp`. Their approximate forms are rounded correctly, but for what the manual says of large divisors.
pub fn divide(i: &mut Instruction<'_, '_>) -> Outcome {
    let (form, precision) = (Form::take(i)?, i.take_any(&["approx", "full"]));
    let rounding = form.take_rounding(i)?;
    i.require(form.format.bits() > 16)?;
    if precision.is_some() {
        i.function.unit.is_approximate.set(true);
    }
    match (i.opcode(), precision, form.format) {
        ("rcp", Some(_), Format::F64) => approximate::of_upper_word(i, |a| a.constant(1.0) / a),
        ("rcp", ..) => form.map_numbers(i, |[a]| rounding::divide(a.constant(1.0), a, rounding)),
        (_, Some("approx"), Format::F32) => {
            form.map_numbers(i, |[a, b]| a / b.except(b.abs().above(2f64.powi(126)), b * f64::INFINITY))
        }
        _ => form.map_numbers(i, |[a, b]| rounding::divide(a, b, rounding)),
    }
}

pub fn square_root(i: &mut Instruction<'_, '_>) -> Outcome {
    let form = Form::take(i)?;
    let rounding = form.take_rounding(i)?;
    if i.take("approx") {
        i.function.unit.is_approximate.set(true);
    }
    i.require(form.format.bits() > 16)?;
    form.map_numbers(i, |[a]| rounding::square_root(a, rounding))
}

/// `abs` and `neg`, which keep the sign of a NaN in `f64`. `neg` makes it quiet.
pub fn sign(i: &mut Instruction<'_, '_>) -> Outcome {
    let (form, negates) = (Form::take(i)?, i.opcode() == "neg");
    let format = form.format;
    form.map(i, |[a]| {
        let changed = if negates { a ^ format.sign() } else { format.magnitude(a) };
        if format == Format::F64 && form.finish.is_observed {
            changed.except(format.is_nan(a), a | u64::from(negates) << (format.fraction_bits() - 1))
        } else {
            changed
        }
    })
}

/// `min` and `max`.
pub fn extreme(i: &mut Instruction<'_, '_>) -> Outcome {
    let (form, is_min, keeps_nan) = (Form::take(i)?, i.opcode() == "min", i.take("NaN"));
    let (format, by_magnitude) = (form.format, i.take("xorsign") && i.take("abs"));
    form.map(i, |[a, b]| {
        let chosen = match by_magnitude {
            true => {
                extreme_of([a, b].map(|bits| format.magnitude(bits)), format, is_min)
                    | (a ^ b) & format.sign()
            }
            false => extreme_of([a, b], format, is_min),
        };
        if keeps_nan { chosen.except(format.is_nan(a) | format.is_nan(b), format.nan()) } else { chosen }
    })
}

/// A NaN gives way to a number, even a signalling one, and -0 is less than +0.
pub fn extreme_of(encodings: [Value<'_>; 2], format: Format, is_min: bool) -> Value<'_> {
    let [a, b] = encodings.map(|bits| format.decode(bits).intrinsic("canonicalize", &[]));
    let chosen = if is_min { a.min(b) } else { a.max(b) };
    match format {
        Format::Bf16 => chosen.bits().part(format.encoding(), 1),
        _ => rounding::encode(chosen, format, Rounding::Nearest, false),
    }
}

pub fn copysign(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, format) = i.take_float()?;
    i.map(ty, |[sign, magnitude]| sign & format.sign() | format.magnitude(magnitude))
}

pub fn testp(i: &mut Instruction<'_, '_>) -> Outcome {
    const NAN: u32 = 0b00_0000_0011;
    const INFINITE: u32 = 0b10_0000_0100;
    const SUBNORMAL: u32 = 0b00_1001_0000;
    /// The manual counts zero as normal.
    const NORMAL: u32 = 0b01_0110_1000;
    let classes = i.choose(&[
        ("finite", NORMAL | SUBNORMAL),
        ("infinite", INFINITE),
        ("number", NORMAL | SUBNORMAL | INFINITE),
        ("notanumber", NAN),
        ("normal", NORMAL),
        ("subnormal", SUBNORMAL),
    ]);
    let (classes, (ty, format)) = (classes.ok_or_else(|| i.unsupported())?, i.take_float()?);
    i.require(format.bits() > 16 && ty.count == 1)?;
    let [a] = i.sources([ty])?.map(Value::float);
    let test = format!("llvm.is.fpclass.{}", a.ty.suffix());
    i.write(0, i.code.call(BOOL, &test, &[a, i.code.integer(crate::ir::U32, classes)]))
}
