//! Video instructions, which compute on parts of words in a wider signed type.

use ptx::syntax::Operand;

use super::bits::take_limit;
use super::compare::take_predicate;
use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{S32, S64, Type, U32, Value};

/// Room for a product, or for a word that is shifted by 32.
const S128: Type = Type::Signed(128);

fn bad_selector() -> Reject {
    Reject::invalid("a selector names no part of its operand")
}

/// An operand without its selector.
fn split(operand: &Operand) -> (Operand, Option<&str>) {
    match operand {
        Operand::Component { name, suffix } => (Operand::Name(name.clone()), Some(suffix)),
        other => (other.clone(), None),
    }
}

/// The width and index of the part that a scalar selector names.
fn span(selector: Option<&str>) -> Outcome<(u32, u32)> {
    match selector.map(str::as_bytes) {
        None => Ok((32, 0)),
        Some(&[b'b', digit @ b'0'..=b'3']) => Ok((8, (digit - b'0').into())),
        Some(&[b'h', digit @ b'0'..=b'1']) => Ok((16, (digit - b'0').into())),
        _ => Err(bad_selector()),
    }
}

fn read_part<'c>(i: &mut Instruction<'_, 'c>, operand: &Operand, ty: Type) -> Outcome<Value<'c>> {
    let (register, selector) = split(operand);
    let (bits, index) = span(selector)?;
    Ok(i.value(&register, U32)?.part(ty.with_bits(bits), index))
}

/// The types of the result and the two sources, and the operation.
struct Head<'c> {
    types: [Type; 3],
    operation: &'c str,
    relation: Option<&'static str>,
}

impl<'c> Head<'c> {
    fn take(i: &mut Instruction<'_, 'c>) -> Outcome<Self> {
        let operation = i.opcode()[1..].trim_end_matches(['2', '4']);
        let relation = (operation == "set").then(|| take_predicate(i, S32.into())).transpose()?;
        let result = if relation.is_some() { U32 } else { i.take_word()? };
        Ok(Self { types: [result, i.take_word()?, i.take_word()?], operation, relation })
    }

    fn apply(&self, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        match (self.operation, self.relation) {
            (_, Some(relation)) => a.compare(relation, b).to(a.ty),
            ("add", _) => a + b,
            ("sub", _) => a - b,
            ("absdiff", _) => (a - b).abs(),
            ("min", _) => a.min(b),
            ("max", _) => a.max(b),
            ("shl", _) => a << b,
            ("shr", _) => a >> b,
            // An average is rounded away from zero.
            _ => (a + b + (a + b).at_least(0)) >> 1,
        }
    }
}

pub fn scalar(i: &mut Instruction<'_, '_>) -> Outcome {
    let (head, saturates, secondary) = (Head::take(i)?, i.take("sat"), i.take_any(&["add", "min", "max"]));
    let (destination, selector) = split(i.operand(0)?);
    let ([result_type, a_type, b_type], (bits, index)) = (head.types, span(selector)?);
    i.expect_operands(3 + usize::from(secondary.is_some() || selector.is_some()))?;
    let a = read_part(i, i.operand(1)?, a_type)?.to(if head.operation == "shl" { S128 } else { S64 });
    let b = read_part(i, i.operand(2)?, b_type)?;
    let b = if head.operation.starts_with("sh") { take_limit(i)?(b.to(U32)) } else { b };
    let exact = head.apply(a, b.to(a.ty));
    let value = if saturates { exact.clamp_to(result_type.with_bits(bits)) } else { exact };
    let result = match secondary {
        Some("add") => value + i.read(3, result_type)?,
        Some("min") => value.min(i.read(3, result_type)?),
        Some(_) => value.max(i.read(3, result_type)?),
        None if selector.is_some() => i.read(3, U32)?.with_part(value.to(Type::Unsigned(bits)), index),
        None => value,
    };
    i.assign(&destination, result.to(U32))
}

/// The digits of a selector such as `b3210`, the last first.
fn digits(selector: Option<&str>, lanes: u32, limit: u32, otherwise: u32) -> Outcome<Vec<u32>> {
    let Some(selector) = selector else { return Ok((otherwise..otherwise + lanes).collect()) };
    let digits = selector.strip_prefix(if lanes == 2 { 'h' } else { 'b' }).ok_or_else(bad_selector)?;
    digits.chars().rev().map(|digit| digit.to_digit(limit).ok_or_else(bad_selector)).collect()
}

pub fn simd(i: &mut Instruction<'_, '_>, lanes: u32) -> Outcome {
    let (head, saturates, adds) = (Head::take(i)?, i.take("sat"), i.take("add"));
    i.expect_operands(4)?;
    let [(destination, mask), (a, of_a), (b, of_b)] = [0, 1, 2].map(|index| split(&i.operands()[index]));
    let (of_a, of_b) = (digits(of_a, lanes, 2 * lanes, 0)?, digits(of_b, lanes, 2 * lanes, lanes)?);
    let both = Value::join(&[i.value(&a, U32)?, i.value(&b, U32)?]);
    let [result_type, a_type, b_type] = head.types.map(|ty| ty.with_bits(32 / lanes));
    let mut result = i.read(3, U32)?;
    for lane in digits(mask, lanes, lanes, 0)? {
        let source =
            |ty, chosen: &[u32]| chosen.get(lane as usize).map(|&index| both.part(ty, index).to(S32));
        let (a, b) = source(a_type, &of_a).zip(source(b_type, &of_b)).ok_or_else(bad_selector)?;
        let value = if saturates { head.apply(a, b).clamp_to(result_type) } else { head.apply(a, b) };
        result = if adds { result + value } else { result.with_part(value.to(result_type), lane) };
    }
    i.assign(&destination, result)
}

pub fn vmad<'c>(i: &mut Instruction<'_, 'c>) -> Outcome {
    let [_, a_type, b_type] = Head::take(i)?.types;
    let (plus_one, saturates, shift) = (i.take("po"), i.take("sat"), i.choose(&[("shr7", 7), ("shr15", 15)]));
    i.expect_operands(4)?;
    let [(a, negates_a), (b, negates_b), (c, negates_c)] =
        [1, 2, 3].map(|index| match &i.operands()[index] {
            Operand::Negate(operand) => (&**operand, true),
            operand => (operand, false),
        });
    let is_signed = a_type.is_signed() || b_type.is_signed() || negates_a != negates_b || negates_c;
    let result_type = if is_signed { S32 } else { U32 };
    let negated = |negates, value: Value<'c>| if negates { -value } else { value };
    let product = read_part(i, a, a_type)?.to(S128) * read_part(i, b, b_type)?;
    let addend = negated(negates_c, i.value(c, result_type)?.to(S128)) + i32::from(plus_one);
    let sum = (negated(negates_a != negates_b, product) + addend) >> shift.unwrap_or(0);
    i.write(0, if saturates { sum.clamp_to(result_type) } else { sum }.to(U32))
}
