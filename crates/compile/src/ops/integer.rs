//! Integer arithmetic, with and without the carry flag.

use crate::instruction::{Instruction, Outcome};
use crate::ir::{BOOL, S32, Type, U32, Value};
use crate::scalar::Scalar;

/// An integer type of 16 to 64 bits, which may be packed.
fn take_packable(i: &mut Instruction<'_, '_>) -> Outcome<Scalar> {
    let ty = i.take_type()?;
    i.require(ty.format.is_none() && (16..=64).contains(&ty.element.bits())).map(|()| ty)
}

/// `add`, `sub`, `addc` and `subc`.
pub fn add(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, subtracts) = (take_packable(i)?, i.opcode().starts_with("sub"));
    let (reads_flag, writes_flag) = (i.opcode().ends_with('c'), i.take("cc"));
    if reads_flag || writes_flag {
        let [a, b] = i.sources([ty; 2])?;
        // As on NVIDIA's GPUs, a subtraction adds the complement, so its flag is the opposite of a borrow.
        return with_carry(
            i,
            [a, if subtracts { !b } else { b }],
            (!reads_flag).then_some(subtracts),
            writes_flag,
        );
    }
    let saturates = i.take("sat");
    i.map(ty, |[a, b]| match (saturates, subtracts) {
        (false, false) => a + b,
        (false, true) => a - b,
        (true, _) => saturating(if subtracts { "sub" } else { "add" }, a, b),
    })
}

fn saturating<'c>(operation: &str, a: Value<'c>, b: Value<'c>) -> Value<'c> {
    a.intrinsic(&format!("{}{operation}.sat", if a.ty.is_signed() { 's' } else { 'u' }), &[b])
}

/// Adds two numbers and a bit, which is the flag unless it is `given`.
fn with_carry<'c>(
    i: &mut Instruction<'_, 'c>,
    [a, b]: [Value<'c>; 2],
    given: Option<bool>,
    writes_flag: bool,
) -> Outcome {
    let flag = i.function.carry();
    let carry = given.map_or_else(|| flag.get(), |bit| i.code.integer(BOOL, bit));
    let partial = a.unsigned() + b;
    let sum = partial + carry;
    i.step.read(flag.pointer);
    if writes_flag {
        i.step.write(flag.pointer);
        flag.set(partial.below(a) | sum.below(partial));
    }
    i.write(0, sum)
}

/// `mul`, `mad`, `madc`, `mul24` and `mad24`.
pub fn multiply(i: &mut Instruction<'_, '_>) -> Outcome {
    let (part, ty) = (i.one_of(&["lo", "hi", "wide"])?, i.take_integer()?);
    let (adds, is_short) = (i.opcode().starts_with("mad"), i.opcode().ends_with("24"));
    let wide = ty.with_bits(2 * ty.bits());
    i.require(if is_short { ty.bits() == 32 && part != "wide" } else { ty.bits() < 64 || part != "wide" })?;
    i.expect_operands(3 + usize::from(adds))?;
    let factor = if is_short { ty.with_bits(24) } else { ty };
    let (a, b) = (i.read(1, ty)?.to(factor), i.read(2, ty)?.to(factor));
    let product = match part {
        "lo" => a.to(ty) * b,
        "hi" => ((a.to(wide) * b) >> if is_short { 16 } else { ty.bits() }).to(ty),
        _ => a.to(wide) * b,
    };
    if !adds {
        return i.write(0, product);
    }
    let (c, reads_flag, writes_flag) = (i.read(3, product.ty)?, i.opcode() == "madc", i.take("cc"));
    if reads_flag || writes_flag {
        return with_carry(i, [product, c], (!reads_flag).then_some(false), writes_flag);
    }
    let sum = if part == "hi" && i.take("sat") { saturating("add", product, c) } else { product + c };
    i.write(0, sum)
}

/// `div` and `rem`. LLVM may assume that nothing divides by zero or overflows, so those divide by one instead.
pub fn divide(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, is_quotient) = (i.take_integer()?, i.opcode() == "div");
    i.map(ty.into(), |[a, b]| {
        let is_zero = b.is(0);
        let is_undefined = if ty.is_signed() { is_zero | a.is(ty.smallest()) & b.is(-1) } else { is_zero };
        let divisor = b.except(is_undefined, 1);
        if is_quotient { a / divisor } else { a % divisor }.except(is_zero, -1)
    })
}

/// `abs` and `neg`.
pub fn sign(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, negates) = (i.take_integer()?, i.opcode() == "neg");
    i.require(ty.is_signed())?;
    i.map(ty.into(), |[a]| if negates { -a } else { a.abs() })
}

/// `min` and `max`.
pub fn extreme(i: &mut Instruction<'_, '_>) -> Outcome {
    let (ty, is_min, relu) = (take_packable(i)?, i.opcode() == "min", i.take("relu"));
    i.map(ty, |[a, b]| {
        let extreme = if is_min { a.min(b) } else { a.max(b) };
        if relu { extreme.max(0) } else { extreme }
    })
}

pub fn sad(i: &mut Instruction<'_, '_>) -> Outcome {
    let ty = i.take_integer()?;
    i.map(ty.into(), |[a, b, c]| a.max(b) - a.min(b) + c)
}

/// `dp4a` and `dp2a`.
pub fn dot_product(i: &mut Instruction<'_, '_>) -> Outcome {
    let (a_type, b_type) = (i.take_word()?, i.take_word()?);
    let (terms, first_byte) = match i.opcode() {
        "dp4a" => (4, 0),
        _ => (2, if i.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    let [a, b, c] = i.sources([U32; 3])?;
    let types: [Type; 2] = [a_type.with_bits(32 / terms), b_type.with_bits(8)];
    let term = |index| a.part(types[0], index).to(S32) * b.part(types[1], first_byte + index);
    i.write(0, (0..terms).fold(c, |sum, index| sum + term(index)))
}
