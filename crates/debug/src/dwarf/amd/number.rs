//! The numbers on the stack of a location expression, and their arithmetic.

use gimli::Operation;

use crate::dwarf::entry::Slice;
use crate::value::scalar::from_bytes;

/// A base type of at most eight bytes.
#[derive(Clone, Copy, Debug)]
pub struct Base {
    pub bytes: u8,
    pub is_signed: bool,
    pub is_float: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Number {
    /// Extended as its type is.
    pub bits: u64,
    /// `None` for DWARF's generic type, which is as wide as an address.
    pub base: Option<Base>,
}

impl Number {
    pub fn generic(bits: u64) -> Number {
        Number { bits, base: None }
    }

    pub fn new(bits: u64, base: Option<Base>) -> Number {
        let unused = Number { bits, base }.unused_bits();
        let bits = match base.is_some_and(|base| base.is_signed) {
            true => ((bits << unused) as i64 >> unused) as u64,
            false => bits << unused >> unused,
        };
        Number { bits, base }
    }

    pub fn from_bytes(bytes: &[u8], base: Option<Base>) -> Number {
        Number::new(from_bytes(&bytes[..bytes.len().min(size_of::<u64>())]) as u64, base)
    }

    pub fn size(self) -> usize {
        self.base.map_or(size_of::<u64>(), |base| base.bytes.clamp(1, 8).into())
    }

    pub fn is_float(self) -> bool {
        self.base.is_some_and(|base| base.is_float)
    }

    fn unused_bits(self) -> u32 {
        u64::BITS - 8 * self.size() as u32
    }

    /// Its value where the generic type counts as signed, as it does in divisions and comparisons.
    pub fn signed(self) -> i128 {
        if self.base.is_none_or(|base| base.is_signed) { (self.bits as i64).into() } else { self.bits.into() }
    }

    fn with(self, bits: u64) -> Option<Number> {
        Some(Number::new(bits, self.base))
    }

    fn shift(self) -> u32 {
        self.bits.try_into().unwrap_or(u32::MAX)
    }
}

/// Is given the second number of the stack, and then the top one.
pub type Arithmetic = fn(Number, Number) -> Option<Number>;

pub const PLUS: Arithmetic = |a, b| a.with(a.bits.wrapping_add(b.bits));
pub const TIMES: Arithmetic = |a, b| a.with(a.bits.wrapping_mul(b.bits));
pub const XOR: Arithmetic = |a, b| a.with(a.bits ^ b.bits);

fn truth(holds: bool) -> Option<Number> {
    Some(Number::generic(holds.into()))
}

/// That of an operation on two integers.
pub fn arithmetic(operation: &Operation<Slice<'_>>) -> Option<Arithmetic> {
    Some(match operation {
        Operation::Plus => PLUS,
        Operation::Mul => TIMES,
        Operation::Xor => XOR,
        Operation::Minus => |a, b| a.with(a.bits.wrapping_sub(b.bits)),
        Operation::Div => |a, b| a.with(a.signed().checked_div(b.signed())? as u64),
        Operation::Mod => |a, b| match a.base {
            Some(_) => a.with(a.signed().checked_rem(b.signed())? as u64),
            None => a.with(a.bits.checked_rem(b.bits)?),
        },
        Operation::And => |a, b| a.with(a.bits & b.bits),
        Operation::Or => |a, b| a.with(a.bits | b.bits),
        Operation::Shl => |a, b| a.with(a.bits.unbounded_shl(b.shift())),
        Operation::Shr => |a, b| {
            a.with((a.bits << a.unused_bits()).unbounded_shr(b.shift().saturating_add(a.unused_bits())))
        },
        Operation::Shra => |a, b| {
            let high = (a.bits << a.unused_bits()) as i64;
            a.with(high.unbounded_shr(b.shift().saturating_add(a.unused_bits())) as u64)
        },
        Operation::Eq => |a, b| truth(a.signed() == b.signed()),
        Operation::Ne => |a, b| truth(a.signed() != b.signed()),
        Operation::Lt => |a, b| truth(a.signed() < b.signed()),
        Operation::Le => |a, b| truth(a.signed() <= b.signed()),
        Operation::Gt => |a, b| truth(a.signed() > b.signed()),
        Operation::Ge => |a, b| truth(a.signed() >= b.signed()),
        _ => return None,
    })
}
