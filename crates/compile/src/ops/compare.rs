//! Comparison and selection.

use crate::format::Format;
use crate::instruction::{Instruction, Outcome};
use crate::ir::{BOOL, Type, Value};
use crate::scalar::Scalar;

/// Each relation with LLVM's predicate for unsigned integers, signed ones and floats, where it has one.
const RELATIONS: [(&str, [&str; 3]); 18] = [
    ("eq", ["eq", "eq", "oeq"]),
    ("ne", ["ne", "ne", "one"]),
    ("lt", ["ult", "slt", "olt"]),
    ("le", ["ule", "sle", "ole"]),
    ("gt", ["ugt", "sgt", "ogt"]),
    ("ge", ["uge", "sge", "oge"]),
    ("lo", ["ult", "ult", ""]),
    ("ls", ["ule", "ule", ""]),
    ("hi", ["ugt", "ugt", ""]),
    ("hs", ["uge", "uge", ""]),
    ("equ", ["", "", "ueq"]),
    ("neu", ["", "", "une"]),
    ("ltu", ["", "", "ult"]),
    ("leu", ["", "", "ule"]),
    ("gtu", ["", "", "ugt"]),
    ("geu", ["", "", "uge"]),
    ("num", ["", "", "ord"]),
    ("nan", ["", "", "uno"]),
];

/// Takes a relation, and gives its predicate for this type.
pub fn take_predicate(i: &mut Instruction<'_, '_>, ty: Scalar) -> Outcome<&'static str> {
    let kind = if ty.format.is_some() { 2 } else { usize::from(ty.element.is_signed()) };
    let predicate = i.choose(&RELATIONS).map(|predicates| predicates[kind]);
    predicate.filter(|predicate| !predicate.is_empty()).ok_or_else(|| i.unsupported())
}

/// The outcome for each of two elements, or for one element and then its opposite, combined with the last operand.
fn outcomes<'c>(i: &mut Instruction<'_, 'c>, ty: Scalar, wanted: u32) -> Outcome<Vec<Value<'c>>> {
    let (predicate, ftz, combination) =
        (take_predicate(i, ty)?, i.take("ftz"), i.take_any(&["and", "or", "xor"]));
    i.expect_operands(3 + usize::from(combination.is_some()))?;
    let sources = [i.read(1, ty)?, i.read(2, ty)?];
    let other = combination.map(|operation| i.read(3, BOOL).map(|other| (operation, other))).transpose()?;
    let number = |bits| ty.format.map_or(bits, |format| format.decode(format.flush(bits, ftz)));
    let outcome = |index: u32| {
        let [a, b] = sources.map(|source| number(source.part(ty.element, index % ty.count)));
        let holds = if index < ty.count { a.compare(predicate, b) } else { !a.compare(predicate, b) };
        match other {
            None => holds,
            Some(("and", other)) => holds & other,
            Some(("or", other)) => holds | other,
            Some((_, other)) => holds ^ other,
        }
    };
    Ok((0..wanted).map(outcome).collect())
}

pub fn setp(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, is_pair) = (i.take_type()?, matches!(i.operand(0)?, ptx::syntax::Operand::Pair(..)));
    let outcomes = outcomes(i, ty, 1 + u32::from(is_pair))?;
    i.write_pair(0, outcomes[0], outcomes[usize::from(is_pair)])
}

pub fn set(i: &mut Instruction<'_, '_>) -> Outcome {
    let (result, ty) = (i.take_type()?, i.take_type()?);
    let element = Type::Unsigned(result.whole().bits().div_ceil(ty.count));
    let truth = result.format.map_or(u64::MAX, Format::one);
    let outcomes = outcomes(i, ty, ty.count)?;
    let elements =
        Vec::from_iter(outcomes.into_iter().map(|holds| i.code.integer(element, 0).except(holds, truth)));
    i.write(0, Value::join(&elements))
}

pub fn selp(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = i.take_type()?;
    let [a, b, takes_first] = i.sources([ty, ty, BOOL.into()])?;
    i.write(0, b.except(takes_first, a))
}

pub fn slct(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, chooser, ftz) = (i.take_type()?, i.take_type()?, i.take("ftz"));
    let [a, b, c] = i.sources([ty, ty, chooser])?;
    let takes_first = match chooser.format {
        Some(format) => format.decode(format.flush(c, ftz)).at_least(0.0),
        None => c.at_least(0),
    };
    i.write(0, b.except(takes_first, a))
}
