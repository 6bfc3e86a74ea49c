//! Integer arithmetic. Results wrap unless an instruction says `.sat`.

use super::field::Field;
use super::typed::{each_integer, each_type, each_width};
use super::{Opcode, carry};
use crate::compiled::Verb;
use crate::lower::{Decoded, Instruction, Reject};
use crate::syntax::ScalarType::{self, S32, U32};

pub const OPCODES: &[Opcode] = &[
    ("clmad", clmad),
    ("dp2a", dp2a),
    ("dp4a", dp4a),
    ("mad24", |i| multiply_24(i, true)),
    ("mul24", |i| multiply_24(i, false)),
    ("rem", rem),
    ("sad", sad),
];

/// The upper half of a full product.
pub trait High {
    fn high(self, other: Self) -> Self;
}

macro_rules! high {
    ($($type:ty: $wide:ty),*) => {$(
        impl High for $type {
            #[inline(always)]
            fn high(self, other: Self) -> Self {
                (<$wide>::from(self).wrapping_mul(other.into()) >> Self::BITS) as Self
            }
        }
    )*};
}
high!(u16: u32, i16: i32, u32: u64, i32: i64, u64: u128, i64: i128);

/// Takes the type of two 16-bit integers in one register, and gives that of each.
fn take_pair(i: &mut Instruction) -> Option<Field> {
    i.choose(&[("u16x2", Field::unsigned(16)), ("s16x2", Field::signed(16))])
}

fn map_pairs(
    i: &mut Instruction,
    half: Field,
    function: impl Fn(i128, i128) -> i128 + Send + Sync + 'static,
) -> Decoded {
    i.map_scalar(move |a: u32, b: u32| {
        (0..2)
            .fold(0, |d, n| half.insert(d, n, function(half.extract(a.into(), n), half.extract(b.into(), n))))
    })
}

pub fn add(i: &mut Instruction) -> Decoded {
    if let Some(half) = take_pair(i) {
        return map_pairs(i, half, |a, b| a + b);
    }
    match i.take_type()? {
        ty if i.take("cc") => carry::add(i, ty, carry::Chain::FIRST),
        S32 if i.take("sat") => i.map_scalar(i32::saturating_add),
        ty => each_width!(ty, T => i.map_as(Verb::Add, |a: T, b: T| a.wrapping_add(b))),
    }
}

pub fn sub(i: &mut Instruction) -> Decoded {
    match i.take_type()? {
        ty if i.take("cc") => carry::sub(i, ty, carry::Chain::FIRST),
        S32 if i.take("sat") => i.map_scalar(i32::saturating_sub),
        ty => each_width!(ty, T => i.map_as(Verb::Sub, |a: T, b: T| a.wrapping_sub(b))),
    }
}

/// Like `each_type!`, with `$W` naming the type of twice the width.
macro_rules! each_widening {
    ($ty:expr, $T:ident, $W:ident => $body:expr) => {
        each_type!($ty, $T => { type $W = <$T as Widening>::Wide; $body }; U16 = u16, S16 = i16, U32 = u32, S32 = i32)
    };
}

trait Widening {
    type Wide;
}

impl Widening for u16 {
    type Wide = u32;
}

impl Widening for i16 {
    type Wide = i32;
}

impl Widening for u32 {
    type Wide = u64;
}

impl Widening for i32 {
    type Wide = i64;
}

pub fn mul(i: &mut Instruction) -> Decoded {
    let ty = i.take_type()?;
    match i.take_any(&["lo", "hi", "wide"]).ok_or(Reject::Unsupported)? {
        "lo" => each_width!(ty, T => i.map_as(Verb::Mul, |a: T, b: T| a.wrapping_mul(b))),
        "hi" => each_integer!(ty, T => i.map_as(Verb::MulHigh, |a: T, b: T| a.high(b))),
        _ => each_widening!(ty, T, W => i.map_as(Verb::Mul, |a: T, b: T| W::from(a).wrapping_mul(b.into()))),
    }
}

pub fn mad(i: &mut Instruction) -> Decoded {
    let ty = i.take_type()?;
    if i.take("cc") {
        return carry::mad(i, ty, carry::Chain::FIRST);
    }
    match i.take_any(&["lo", "hi", "wide"]).ok_or(Reject::Unsupported)? {
        "lo" => {
            each_width!(ty, T => i.map_as(Verb::Mul, |a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)))
        }
        "hi" if ty == S32 && i.take("sat") => {
            i.map_scalar(|a: i32, b: i32, c: i32| a.high(b).saturating_add(c))
        }
        "hi" => each_integer!(ty, T => i.map_scalar(|a: T, b: T, c: T| a.high(b).wrapping_add(c))),
        _ => {
            each_widening!(ty, T, W => i.map_as(Verb::Mul, |a: T, b: T, c: W| W::from(a).wrapping_mul(b.into()).wrapping_add(c)))
        }
    }
}

/// Takes `.u32` or `.s32`, and gives the integer of that signedness with this many bits.
pub fn take_field(i: &mut Instruction, bits: u32) -> Result<Field, Reject> {
    i.choose(&[("u32", Field::unsigned(bits)), ("s32", Field::signed(bits))]).ok_or(Reject::Unsupported)
}

/// `mul24` and `mad24`: bits 0 to 31, or 16 to 47, of a 48-bit product.
fn multiply_24(i: &mut Instruction, accumulates: bool) -> Decoded {
    let shift = i.choose(&[("lo", 0), ("hi", 16)]).ok_or(Reject::Unsupported)?;
    let factor = take_field(i, 24)?;
    if accumulates && shift != 0 && factor.signed && i.take("sat") {
        return i.map_scalar(|a: i32, b: i32, c: i32| product_24(a, b, true, 16).saturating_add(c));
    }
    i.expect_operands(if accumulates { 4 } else { 3 })?;
    let addend = if accumulates { i.read::<i32>(3)? } else { i.constant(0i32) };
    let sources =
        [i.read::<i32>(1)?, i.read::<i32>(2)?, addend, i.constant(factor.signed), i.constant::<u32>(shift)];
    let destination = i.write::<i32>(0)?;
    i.emit(destination, &sources, |a: i32, b: i32, c: i32, signed: bool, shift: u32| {
        product_24(a, b, signed, shift).wrapping_add(c)
    });
    Ok(())
}

#[inline(always)]
fn product_24(a: i32, b: i32, signed: bool, shift: u32) -> i32 {
    let factor = |x: i32| i64::from(if signed { x << 8 >> 8 } else { x & 0xff_ffff });
    factor(a).wrapping_mul(factor(b)).wrapping_shr(shift) as i32
}

/// The low 32 bits of a whole number below 2^51. Unlike `as`, this vectorises.
#[inline(always)]
pub fn low_word(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

/// Hosts have no vector integer division, but `f64` is precise enough never to round a 32-bit quotient up to a whole.
#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    low_word((a / b).trunc())
}

/// Dividing by zero gives all ones, as both quotient and remainder.
pub fn div(i: &mut Instruction) -> Decoded {
    match i.take_type()? {
        ty @ (U32 | S32) => each_type!(ty, T => {
            i.map_as(Verb::Div, |a: T, b: T| if b == 0 { !0 } else { quotient(a.into(), b.into()) })
        }; U32 = u32, S32 = i32),
        ty => each_integer!(ty, T => i.map_scalar(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_div(b) })),
    }
}

fn rem(i: &mut Instruction) -> Decoded {
    match i.take_type()? {
        ty @ (U32 | S32) => each_type!(ty, T => {
            i.map_as(Verb::Rem, |a: T, b: T| {
                if b == 0 { !0 } else { a.wrapping_sub(b.wrapping_mul(quotient(a.into(), b.into()) as T)) }
            })
        }; U32 = u32, S32 = i32),
        ty => each_integer!(ty, T => i.map_scalar(|a: T, b: T| if b == 0 { !0 } else { a.wrapping_rem(b) })),
    }
}

pub fn abs(i: &mut Instruction) -> Decoded {
    each_type!(i.take_type()?, T => i.map_as(Verb::Abs, |a: T| a.wrapping_abs()); S16 = i16, S32 = i32, S64 = i64)
}

pub fn neg(i: &mut Instruction) -> Decoded {
    each_width!(i.take_type()?, T => i.map_as(Verb::Neg, |a: T| a.wrapping_neg()))
}

/// `max`, or else `min`.
pub fn extreme<const MAX: bool>(i: &mut Instruction) -> Decoded {
    #[inline(always)]
    fn pick<T: Ord>(max: bool, a: T, b: T) -> T {
        if max { a.max(b) } else { a.min(b) }
    }
    if let Some(half) = take_pair(i) {
        let floor = if i.take("relu") { 0 } else { i128::MIN };
        return map_pairs(i, half, move |a, b| pick(MAX, a, b).max(floor));
    }
    match i.take_type()? {
        ScalarType::S32 if i.take("relu") => i.map(|a: i32, b: i32| pick(MAX, a, b).max(0)),
        ty => each_integer!(ty, T => i.map_as(Verb::Extreme { max: MAX }, |a: T, b: T| pick(MAX, a, b))),
    }
}

/// Half of a product without carries, plus an addend without carries.
fn clmad(i: &mut Instruction) -> Decoded {
    let shift = i.choose(&[("lo", 0), ("hi", 64)]).filter(|_| i.take("u64")).ok_or(Reject::Unsupported)?;
    i.map_scalar(move |a: u64, b: u64, c: u64| {
        let terms = (0..u64::BITS).filter(|bit| b >> bit & 1 != 0).map(|bit| u128::from(a) << bit);
        (terms.fold(0, |product, term| product ^ term) >> shift) as u64 ^ c
    })
}

fn sad(i: &mut Instruction) -> Decoded {
    each_integer!(i.take_type()?, T => i.map_scalar(|a: T, b: T, c: T| c.wrapping_add(a.abs_diff(b) as T)))
}

fn dp4a(i: &mut Instruction) -> Decoded {
    let (a_type, b_type) = (i.take_type()?, i.take_type()?);
    each_type!(a_type, A => each_type!(b_type, B => i.map(#[inline(always)] |a: u32, b: u32, c: i32| {
        let term = |shift: u32| i32::from((a >> shift) as A) * i32::from((b >> shift) as B);
        c.wrapping_add(term(0) + term(8) + term(16) + term(24))
    }); U32 = u8, S32 = i8); U32 = u8, S32 = i8)
}

fn dp2a(i: &mut Instruction) -> Decoded {
    let first_byte = i.choose(&[("lo", 0), ("hi", 2)]).ok_or(Reject::Unsupported)?;
    let (half, byte) = (take_field(i, 16)?, take_field(i, 8)?);
    i.map_scalar(move |a: u32, b: u32, c: u32| {
        let term = |n| half.extract(a.into(), n) * byte.extract(b.into(), first_byte + n);
        c.wrapping_add((term(0) + term(1)) as u32)
    })
}
