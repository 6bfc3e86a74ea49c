//! Conversions between every pair of types.

use super::float::take_finish;
use crate::format::{Finish, Format};
use crate::instruction::{Instruction, Outcome};
use crate::ir::{S32, Type, U32, Value};
use crate::rounding::{self, Rounding};
use crate::scalar::Scalar;

/// The roundings to a whole number, each with its intrinsic.
const TO_WHOLE: [(&str, &str); 4] =
    [("rni", "roundeven"), ("rzi", "trunc"), ("rmi", "floor"), ("rpi", "ceil")];

pub fn cvt(i: &mut Instruction<'_, '_>) -> Outcome {
    if i.take("pack") {
        return pack(i);
    }
    let (result, source) = (i.take_type()?, i.take_type()?);
    i.require([result, source].iter().all(|ty| (8..=64).contains(&ty.element.bits())))?;
    if let (Some(to), Some(from)) = (result.format, source.format) {
        return between_floats(i, (result, to), (source, from));
    }
    i.require(result.count == 1 && source.count == 1)?;
    let [a] = i.sources([source])?;
    let converted = match (result.format, source.format) {
        (Some(format), _) => {
            let rounding = i.choose(&Rounding::NAMED).ok_or_else(|| i.unsupported())?;
            Finish { is_observed: false, ..take_finish(i) }
                .apply(format, rounding::encode_integer(a, format, rounding))
        }
        (_, Some(format)) => to_integer(i, a, format, result.element)?,
        _ if i.take("sat") => a.clamp_to(result.element).to(result.element),
        _ => a.to(result.element),
    };
    i.write(0, converted)
}

/// It always saturates. A NaN gives zero, except that 64 bits on either side make it the highest bit alone.
fn to_integer<'c>(
    i: &mut Instruction<'_, 'c>,
    bits: Value<'c>,
    format: Format,
    ty: Type,
) -> Outcome<Value<'c>> {
    let (whole, ftz, _) = (i.choose(&TO_WHOLE).ok_or_else(|| i.unsupported())?, i.take("ftz"), i.take("sat"));
    let number = format.decode(format.flush(bits, ftz)).intrinsic(whole, &[]);
    let intrinsic =
        format!("llvm.fpto{}i.sat.{ty}.{}", if ty.is_signed() { 's' } else { 'u' }, number.ty.suffix());
    let integer = i.code.call(ty, &intrinsic, &[number]);
    Ok(if format == Format::F64 || ty.bits() == 64 {
        integer.except(number.is_nan(), 1u64 << (ty.bits() - 1))
    } else {
        integer
    })
}

fn between_floats(
    i: &mut Instruction<'_, '_>,
    (result, to): (Scalar, Format),
    (source, from): (Scalar, Format),
) -> Outcome {
    let rounding = i.choose(&Rounding::NAMED).or_else(|| i.take("rna").then_some(Rounding::NearestAway));
    let (whole, stays_finite, modifiers) = (i.choose(&TO_WHOLE), i.take("satfinite"), take_finish(i));
    i.require(source.count <= result.count && (to.bits() <= 16 || to == Format::Tf32 || !stays_finite))?;
    // `.ftz` is only about `f32`. A NaN keeps its payload from `f64`, and from `bf16`, which is only shifted.
    let keeps_payload =
        to == Format::F32 && (from == Format::F64 || (from == Format::Bf16 && !modifiers.ftz));
    let is_copy = to == from && whole.is_none() && !modifiers.ftz;
    let is_observed = modifiers.is_observed && !keeps_payload && !is_copy;
    let finish = Finish { ftz: modifiers.ftz && to == Format::F32, is_observed, ..modifiers };
    let elements = if source.count < result.count {
        // The first of two sources goes into the upper half.
        i.sources([source; 2])?.into_iter().rev().collect()
    } else {
        let [packed] = i.sources([source])?;
        Vec::from_iter((0..source.count).map(|index| packed.part(source.element, index)))
    };
    let convert = |bits| {
        if is_copy {
            return finish.apply(to, bits);
        }
        let number = from.decode(from.flush(bits, modifiers.ftz && from == Format::F32));
        let number = whole.map_or(number, |whole| number.intrinsic(whole, &[]));
        finish.apply(to, rounding::encode(number, to, rounding.unwrap_or(Rounding::Nearest), stays_finite))
    };
    i.write(0, Value::join(&Vec::from_iter(elements.into_iter().map(convert))))
}

fn pack(i: &mut Instruction<'_, '_>) -> Outcome {
    let field = i.take_with(|name| match name.split_at_checked(1)? {
        ("u", bits @ ("2" | "4" | "8" | "16")) => bits.parse().ok().map(Type::Unsigned),
        ("s", bits @ ("2" | "4" | "8" | "16")) => bits.parse().ok().map(Type::Signed),
        _ => None,
    });
    let (field, ..) = (field.ok_or_else(|| i.unsupported())?, i.one_of(&["sat"])?, i.one_of(&["s32"])?);
    let has_rest = field.bits() < 16 && i.take("b32");
    i.expect_operands(3 + usize::from(has_rest))?;
    let fields = [i.read(2, S32)?, i.read(1, S32)?].map(|value| value.clamp_to(field).to(field));
    let packed = Value::join(&fields).to(U32);
    let whole = if has_rest { packed | i.read(3, U32)? << (2 * field.bits()) } else { packed };
    i.write(0, whole)
}
