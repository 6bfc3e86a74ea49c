//! Logic, shifts, bit fields and byte permutation. LLVM's shifts are undefined beyond the width, and PTX's are not.

use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{BOOL, S32, Type, U8, U32, U64, Value};

/// `and`, `or`, `xor`, `not` and `cnot`.
pub fn logic(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = if i.take("pred") { BOOL } else { i.take_integer()? };
    match i.opcode() {
        "and" => i.map(ty.into(), |[a, b]| a & b),
        "or" => i.map(ty.into(), |[a, b]| a | b),
        "xor" => i.map(ty.into(), |[a, b]| a ^ b),
        "not" => i.map(ty.into(), |[a]| !a),
        _ => i.map(ty.into(), |[a]| a.is(0).to(ty)),
    }
}

pub fn lop3(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, combination) = (i.take_word()?, i.take_any(&["and", "or"]));
    i.expect_operands(5 + usize::from(combination.is_some()))?;
    let operands = [i.read(1, ty)?, i.read(2, ty)?, i.read(3, ty)?];
    let table = i.read(4, U8)?.as_constant().ok_or_else(|| Reject::invalid("its table is not a constant"))?;
    let result = look_up(table as u32, &operands, operands[0].constant(0));
    match combination {
        None => i.write(0, result),
        Some(operation) => {
            let (own, other) = (result.is_not(0), i.read(5, BOOL)?);
            i.write_pair(0, result, if operation == "and" { own & other } else { own | other })
        }
    }
}

/// The function that has this truth table, in which the first operand is the highest bit of a row's number.
fn look_up<'c>(table: u32, operands: &[Value<'c>], zero: Value<'c>) -> Value<'c> {
    let Some((&first, rest)) = operands.split_first() else { return zero.constant(-i64::from(table & 1)) };
    let half = 1 << rest.len();
    let if_clear = table & ((1 << half) - 1);
    // The first operand, where it is set, flips the rows in which the two halves differ.
    match if_clear ^ table >> half {
        0 => look_up(if_clear, rest, zero),
        flipped => look_up(if_clear, rest, zero) ^ first & look_up(flipped, rest, zero),
    }
}

pub fn shift(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = i.take_integer()?;
    let [a, count] = i.sources([ty, U32])?;
    i.write(0, if i.opcode() == "shl" { left(a, count) } else { right(a, count) })
}

fn left<'c>(a: Value<'c>, count: Value<'c>) -> Value<'c> {
    if is_short(a, count) { a << count } else { (a << count).except(count.at_least(a.ty.bits()), 0) }
}

fn right<'c>(a: Value<'c>, count: Value<'c>) -> Value<'c> {
    match a.ty {
        _ if is_short(a, count) => a >> count,
        Type::Signed(bits) => a >> count.min(bits - 1),
        ty => (a >> count).except(count.at_least(ty.bits()), 0),
    }
}

fn is_short(a: Value<'_>, count: Value<'_>) -> bool {
    count.as_constant().is_some_and(|count| count < a.ty.bits().into())
}

/// The number of this type whose lowest `count` bits are set.
fn low_bits(ty: Type, count: Value<'_>) -> Value<'_> {
    !left(count.code.integer(ty, -1), count)
}

/// Takes `.clamp` or `.wrap`, and brings a count of bits into the range of a word as that says.
pub fn take_limit<'c>(i: &mut Instruction<'_, 'c>) -> Outcome<impl Fn(Value<'c>) -> Value<'c> + use<'c>> {
    let clamps = i.one_of(&["clamp", "wrap"])? == "clamp";
    Ok(move |count: Value<'c>| if clamps { count.min(32) } else { count & 31 })
}

pub fn funnel_shift(i: &mut Instruction<'_, '_>) -> Outcome {
    let (is_left, limit, _) = (i.one_of(&["l", "r"])? == "l", take_limit(i)?, i.take_word()?);
    let [low, high, count] = i.sources([U32; 3])?;
    let count = limit(count);
    let shifted = high.intrinsic(if is_left { "fshl" } else { "fshr" }, &[low, count]);
    i.write(0, shifted.except(count.is(32), if is_left { low } else { high }))
}

/// `popc`, `clz`, `brev` and `bfind`.
pub fn search(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = i.take_integer()?;
    let ([a], top) = (i.sources([ty])?, ty.bits() - 1);
    let result = match i.opcode() {
        "brev" => a.intrinsic("bitreverse", &[]),
        "popc" => a.intrinsic("ctpop", &[]).to(U32),
        "clz" => a.count_zeros("ctlz").to(U32),
        _ => {
            let unlike_sign = if ty.is_signed() { a ^ a >> top } else { a };
            let above = unlike_sign.count_zeros("ctlz").to(U32);
            if i.take("shiftamt") { above } else { above ^ top }.except(unlike_sign.is(0), -1)
        }
    };
    i.write(0, result)
}

/// Finds the wanted set bit by halving the part of the mask that holds it.
pub fn fns(i: &mut Instruction<'_, '_>) -> Outcome {
    i.take_word()?;
    let [mask, base, offset] = i.sources([U32, U32, S32])?;
    let is_downwards = offset.below(0);
    let mirror = base.constant(0).except(is_downwards, 31);
    let start = (base & 31) ^ mirror;
    let ahead = mask.except(is_downwards, mask.intrinsic("bitreverse", &[])) >> start;
    let ahead = ahead.except(offset.is(0), ahead & 1);
    let wanted = offset.abs().unsigned().max(1);
    let mut distance = base.constant(0);
    for step in [16, 8, 4, 2, 1] {
        let further = distance + step;
        distance =
            distance.except((ahead & low_bits(U32, further)).intrinsic("ctpop", &[]).below(wanted), further);
    }
    i.write(0, ((start + distance) ^ mirror).except(ahead.intrinsic("ctpop", &[]).below(wanted), -1))
}

/// The lowest `length` bits, extended as the type says.
fn extend<'c>(a: Value<'c>, length: Value<'c>) -> Value<'c> {
    if !a.ty.is_signed() {
        return a & low_bits(a.ty, length);
    }
    let spare = length.constant(a.ty.bits()) - length.min(a.ty.bits());
    (a << spare >> spare).except(length.is(0), 0)
}

pub fn bfe(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = i.take_integer()?;
    let [a, start, length] = i.sources([ty, U32, U32])?;
    i.write(0, extend(right(a, start & 0xff), length & 0xff))
}

pub fn bfi(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = i.take_integer()?;
    let [field, whole, start, length] = i.sources([ty, ty, U32, U32])?;
    let start = start & 0xff;
    let mask = left(low_bits(ty, length & 0xff), start);
    i.write(0, whole & !mask | left(field, start) & mask)
}

/// `bmsk` and `szext`.
pub fn mask(i: &mut Instruction<'_, '_>) -> Outcome {
    let (limit, ty) = (take_limit(i)?, i.take_word()?);
    let [a, length] = i.sources([ty, U32])?;
    let length = limit(length);
    i.write(0, if i.opcode() == "bmsk" { left(low_bits(U32, length), limit(a)) } else { extend(a, length) })
}

pub fn prmt(i: &mut Instruction<'_, '_>) -> Outcome {
    /// Each mode's four sets of selectors, the first lowest.
    const MODES: [(&str, u64); 6] = [
        ("f4e", 0x6543_5432_4321_3210),
        ("b4e", 0x0123_7012_6701_5670),
        ("rc8", 0x3333_2222_1111_0000),
        ("ecl", 0x3333_3222_3211_3210),
        ("ecr", 0x3210_2210_1110_0000),
        ("rc16", 0x3232_1010_3232_1010),
    ];
    i.take_word()?;
    let [a, b, c] = i.sources([U32; 3])?;
    let selectors = i.choose(&MODES).map_or(c, |sets| (i.code.integer(U64, sets) >> ((c & 3) << 4)).to(U32));
    let source = Value::join(&[a, b]);
    let bytes = [0, 4, 8, 12].map(|position| {
        let selector = selectors >> position;
        let byte = (source >> ((selector & 7) << 3)).to(Type::Signed(8));
        byte.except((selector & 8).is_not(0), byte >> 7)
    });
    i.write(0, Value::join(&bytes))
}
