//! Formulas as expressions, over the operations of a [`Group`]. What is constant is worked out at once.
//!
//! The operators are those of wrapping integers, and `>>` brings in zeros. A flag is all ones or zero, and is as wide as
//! what was compared.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use lanes::float::Rounding;

use crate::graph::Graph;
use crate::{Comparison, Group, Value};

/// A 32-bit or 64-bit value for each of some lanes.
#[derive(Clone, Copy)]
pub struct Term<'t> {
    pub(crate) value: Value,
    pub(crate) graph: &'t RefCell<Graph>,
}

/// What can stand beside a term: another, or a constant that takes the term's width.
pub trait Beside<'t>: Copy {
    fn beside(self, other: Term<'t>) -> Term<'t>;
}

impl<'t> Beside<'t> for Term<'t> {
    fn beside(self, _: Term<'t>) -> Term<'t> {
        self
    }
}

impl<'t> Beside<'t> for u64 {
    fn beside(self, other: Term<'t>) -> Term<'t> {
        other.made(|g, other| g.like(other, self))
    }
}

impl<'t> Beside<'t> for f64 {
    fn beside(self, other: Term<'t>) -> Term<'t> {
        if other.is_wide() { self.to_bits() } else { (self as f32).to_bits().into() }.beside(other)
    }
}

/// Declares an operator. On its right it may have a constant that changes nothing, or one that decides the result. One
/// that is bitwise can be done a word at a time.
macro_rules! operators {
    ($($trait:ident $method:ident: $fold:expr, $operation:ident, $neutral:expr, $deciding:expr, $commutes:expr, $is_bitwise:expr;)*) => {$(
        impl<'t, B: Beside<'t>> $trait<B> for Term<'t> {
            type Output = Term<'t>;

            fn $method(self, b: B) -> Term<'t> {
                let (a, b) = (self, b.beside(self));
                let (a, b) = if $commutes && a.known().is_some() { (b, a) } else { (a, b) };
                match (a.known(), b.known()) {
                    (Some(left), Some(right)) => a.like($fold(left, right)),
                    _ if b.is($neutral) => a,
                    _ if $deciding.is_some_and(|bits| b.is(bits)) => b,
                    _ if $is_bitwise && a.is_in_words() && b.is_in_words() => {
                        a.low().$method(b.low()).under(a.high().$method(b.high()))
                    }
                    _ => a.made(|g, a| g.$operation(a, b.value)),
                }
            }
        }
    )*};
}

operators! {
    Add add: u64::wrapping_add, add, 0, None, true, false;
    Sub sub: u64::wrapping_sub, sub, 0, None, false, false;
    Mul mul: u64::wrapping_mul, mul, 1, Some(0), true, false;
    BitAnd bitand: u64::bitand, and, u64::MAX, Some(0), true, true;
    BitOr bitor: u64::bitor, or, 0, Some(u64::MAX), true, true;
    BitXor bitxor: u64::bitxor, xor, 0, None, true, true;
}

impl Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u64::MAX
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0u64) - self
    }
}

/// As with each shift, the count is narrow, and one that is too great shifts everything out.
impl<'t, B: Beside<'t>> Shl<B> for Term<'t> {
    type Output = Term<'t>;

    fn shl(self, count: B) -> Term<'t> {
        self.shifted(count, u64::unbounded_shl, |g, a, count| g.shift_left(a, count))
    }
}

impl<'t, B: Beside<'t>> Shr<B> for Term<'t> {
    type Output = Term<'t>;

    fn shr(self, count: B) -> Term<'t> {
        self.shifted(count, u64::unbounded_shr, |g, a, count| g.shift_right(a, count, false))
    }
}

/// Declares methods that are one operation of a group, with some more arguments.
macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($term:ident),*) = $operation:ident($($more:expr),*);)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $($term: impl Beside<'t>),*) -> Self {
            $(let $term = $term.beside(self).value;)*
            self.made(|g, a| g.$operation(a, $($term,)* $($more),*))
        }
    )*};
}

impl<'t> Term<'t> {
    methods! {
        equals(b) = equal();
        /// Integers are unsigned unless a name says otherwise.
        below(b) = less(false);
        signed_below(b) = less(true);
        min(b) = extreme(false, false);
        max(b) = extreme(true, false);
        signed_min(b) = extreme(false, true);
        signed_max(b) = extreme(true, true);
        /// The high word of the product of two narrow terms.
        mul_high(b) = mul_high(false);
        signed_mul_high(b) = mul_high(true);
        /// As with all arithmetic on floats, the first operand that is a NaN comes out, quiet.
        float_add(b) = float_add();
        float_sub(b) = float_sub();
        float_mul(b) = float_mul();
        float_div(b) = float_div();
        fused(b, c) = float_fma();
        sqrt() = float_sqrt();
        /// This if it is less than `b`, and otherwise `b`.
        lesser(b) = float_lesser();
        /// This if it is greater than `b`, and otherwise `b`.
        greater(b) = float_greater();
        float_equals(b) = float_compare(Comparison::Equal);
        float_below(b) = float_compare(Comparison::Less);
        float_at_most(b) = float_compare(Comparison::LessOrEqual);
        float_differs(b) = float_compare(Comparison::LessOrGreater);
        is_unordered(b) = float_compare(Comparison::Unordered);
        is_nan() = is_nan();
        /// A signed word as the nearest float.
        to_single() = float_from_word(false);
        to_double() = float_from_word(true);
        /// A float cut to a signed word. One that does not fit gives the lowest.
        to_word() = float_to_word();
        /// An `f32` as an `f64`, or the reverse.
        resized() = float_resize();
        /// The `f16` in the low half as an `f32`, and the reverse.
        half_to_single() = float_from_half();
        single_to_half() = float_to_half();
    }

    pub(crate) fn made(self, make: impl FnOnce(&mut Group<'_>, Value) -> Value) -> Self {
        let value = make(&mut Group(&mut self.graph.borrow_mut()), self.value);
        Term { value, ..self }
    }

    fn known(self) -> Option<u64> {
        Group(&mut self.graph.borrow_mut()).known(self.value)
    }

    /// Whether it is a wide scalar whose words are at hand, as those of a mask are.
    fn is_in_words(self) -> bool {
        let is_paired = self.graph.borrow().pairs.words.contains_key(&self.value.parts);
        self.is_wide() && self.value.uniform && (is_paired || self.known().is_some())
    }

    fn shifted(
        self,
        count: impl Beside<'t>,
        fold: impl Fn(u64, u32) -> u64,
        shift: fn(&mut Group<'_>, Value, Value) -> Value,
    ) -> Self {
        let count = count.beside(self.made(|g, _| g.constant(0, false)));
        match (self.known(), count.known()) {
            (Some(0), _) | (_, Some(0)) => self,
            (Some(bits), Some(count)) => self.like(fold(bits, count as u32)),
            _ => self.made(|g, a| shift(g, a, count.value)),
        }
    }

    pub fn is_wide(self) -> bool {
        self.value.is_wide()
    }

    pub fn bits(self) -> u64 {
        if self.is_wide() { 64 } else { 32 }
    }

    /// Whether it is a constant, with as many of these bits as it has room for.
    fn is(self, bits: u64) -> bool {
        self.known() == Some(bits & u64::MAX >> (64 - self.bits()))
    }

    /// A constant as wide as this.
    pub fn like(self, constant: impl Beside<'t>) -> Self {
        constant.beside(self)
    }

    pub fn signed_shr(self, count: impl Beside<'t>) -> Self {
        let unused = 64 - self.bits();
        let fold = |bits: u64, count| ((bits << unused) as i64 >> unused).unbounded_shr(count) as u64;
        self.shifted(count, fold, |g, a, count| g.shift_right(a, count, true))
    }

    /// This, without the bits of `b`.
    pub fn without(self, b: impl Beside<'t>) -> Self {
        let b = b.beside(self);
        if b.known().or(self.known()).is_some() {
            self & !b
        } else if self.is_in_words() && b.is_in_words() {
            self.low().without(b.low()).under(self.high().without(b.high()))
        } else {
            self.made(|g, a| g.clear(b.value, a))
        }
    }

    /// The sum of two narrow terms, and a flag for its carry.
    pub fn sum_and_carry(self, b: Self) -> (Self, Self) {
        let (sum, carry) = (self + b, (self + b).below(self));
        let noted = (sum.value.parts[0], [self.value, b.value]);
        self.graph.borrow_mut().pairs.carries.insert(carry.value.parts[0], noted);
        (sum, carry)
    }

    /// The sum of two narrow terms, and one more where a flag is set.
    pub fn sum_with_carry(self, b: Self, carry: Self) -> Self {
        let sum = self + b - carry;
        let pairs = &mut self.graph.borrow_mut().pairs;
        if let Some(&(low, terms)) = pairs.carries.get(&carry.value.parts[0]) {
            pairs.sums.insert([low, sum.value.parts[0]], [terms, [self.value, b.value]]);
        }
        sum
    }

    /// The low bits of a narrow term, extended by their sign.
    pub fn signed_bits(self, count: u32) -> Self {
        self.made(|g, a| g.low_bits(a, count, true))
    }

    /// `a` where this is negative, and otherwise `b`. This may have either width.
    pub fn choose(self, a: Self, b: impl Beside<'t>) -> Self {
        let b = b.beside(a);
        if let Some(bits) = self.known() {
            return if bits >> (self.bits() - 1) != 0 { a } else { b };
        }
        let condition = if self.is_wide() && !a.is_wide() { self.high() } else { self };
        condition.made(|g, condition| g.select(condition, a.value, b.value))
    }

    /// The low word, which is all of a narrow term.
    pub fn low(self) -> Self {
        if self.is_wide() { self.made(|g, a| g.split(a)[0]) } else { self }
    }

    /// The high word of a wide term.
    pub fn high(self) -> Self {
        self.made(|g, a| g.split(a)[1])
    }

    /// A wide term with this low word.
    pub fn under(self, high: impl Beside<'t>) -> Self {
        let high = high.beside(self);
        self.made(|g, low| g.pair([low, high.value]))
    }

    /// A narrow term as a wide one. A wide one stays as it is.
    pub fn extended(self) -> Self {
        if self.is_wide() { self } else { self.made(|g, a| g.extend(a, false)) }
    }

    /// The wide product of two narrow terms.
    pub fn whole_product(self, b: Self, signed: bool) -> Self {
        let b = b.extended();
        self.extended().made(|g, a| g.mul_words(a, b.value, signed))
    }

    pub fn whole(self, rounding: Rounding) -> Self {
        self.made(|g, a| g.float_whole(a, rounding))
    }

    /// Replaces each byte, which must be below 16, with that entry of a table.
    pub fn looked_up(self, table: [u8; 16]) -> Self {
        self.made(|g, a| g.look_up_bytes(a, table))
    }
}
