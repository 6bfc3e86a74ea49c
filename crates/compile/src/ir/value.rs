//! Values of the IR. Each operation on one writes an instruction.

use std::fmt::{self, Display};
use std::ops;

use super::{BOOL, Code, Space, Type};

#[derive(Clone, Copy)]
pub(super) enum Atom {
    Temporary(u32),
    Named(usize),
    Integer(i128),
    Float(f64),
}

/// It is displayed with its type, as an operand is.
#[derive(Clone, Copy)]
pub struct Value<'c> {
    pub code: &'c Code,
    pub ty: Type,
    atom: Atom,
}

/// A second operand, which takes on the type of the first.
pub trait Operand<'c> {
    fn like(self, first: Value<'c>) -> Value<'c>;
}

impl<'c> Operand<'c> for Value<'c> {
    fn like(self, first: Value<'c>) -> Value<'c> {
        self.to(first.ty)
    }
}

impl<'c> Operand<'c> for f64 {
    fn like(self, first: Value<'c>) -> Value<'c> {
        let rounded = if first.ty.bits() == 64 { self } else { (self as f32).into() };
        Value { atom: Atom::Float(rounded), ..first }
    }
}

macro_rules! integer_operands {
    ($($type:ty),*) => {$(
        impl<'c> Operand<'c> for $type {
            fn like(self, first: Value<'c>) -> Value<'c> {
                first.code.integer(first.ty, self)
            }
        }
    )*};
}

integer_operands!(i32, u32, i64, u64, i128);

/// Each with its instruction for unsigned integers, signed ones and floats.
macro_rules! operators {
    ($($trait:ident $method:ident $instructions:expr;)*) => {$(
        impl<'c, T: Operand<'c>> ops::$trait<T> for Value<'c> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let (instruction, other) = (self.by_type($instructions), other.like(self));
                self.code.assign(self.ty, format_args!("{instruction} {self}, {}", other.bare()))
            }
        }
    )*};
}

operators! {
    Add add ["add", "add", "fadd"];
    Sub sub ["sub", "sub", "fsub"];
    Mul mul ["mul", "mul", "fmul"];
    Div div ["udiv", "sdiv", "fdiv"];
    Rem rem ["urem", "srem", "frem"];
    BitAnd bitand ["and"; 3];
    BitOr bitor ["or"; 3];
    BitXor bitxor ["xor"; 3];
    Shl shl ["shl"; 3];
    Shr shr ["lshr", "ashr", "lshr"];
}

impl ops::Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.ty {
            Type::Float(_) => self.code.assign(self.ty, format_args!("fneg {self}")),
            _ => self.constant(0) - self,
        }
    }
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.bare())
    }
}

/// The number that the low bits of `value` are in this type.
fn wrap(value: i128, ty: Type) -> i128 {
    let spare = 128u32.saturating_sub(ty.bits());
    if ty.is_signed() { value << spare >> spare } else { ((value << spare) as u128 >> spare) as i128 }
}

impl<'c> Value<'c> {
    pub(super) fn new(code: &'c Code, ty: Type, atom: Atom) -> Self {
        Self { code, ty, atom }
    }

    /// Without its type.
    pub fn bare(self) -> String {
        match self.atom {
            Atom::Temporary(number) => format!("%t{number}"),
            Atom::Named(index) => self.code.names.borrow()[index].clone(),
            Atom::Integer(value) if self.ty.bits() == 1 => (value & 1 == 1).to_string(),
            Atom::Integer(value) => wrap(value, Type::Signed(self.ty.bits())).to_string(),
            Atom::Float(value) => format!("0x{:016X}", value.to_bits()),
        }
    }

    /// What tells a named value from the function's others.
    pub fn identity(self) -> Option<usize> {
        if let Atom::Named(index) = self.atom { Some(index) } else { None }
    }

    pub fn as_constant(self) -> Option<i128> {
        if let Atom::Integer(value) = self.atom { Some(wrap(value, self.ty)) } else { None }
    }

    /// A number of the same type.
    pub fn constant(self, number: impl Operand<'c>) -> Self {
        number.like(self)
    }

    fn by_type(self, [unsigned, signed, float]: [&str; 3]) -> &str {
        match self.ty {
            Type::Signed(_) => signed,
            Type::Float(_) => float,
            _ => unsigned,
        }
    }

    pub fn cast(self, instruction: &str, ty: Type) -> Self {
        self.code.assign(ty, format_args!("{instruction} {self} to {ty}"))
    }

    /// An integer as an integer of another width, extended as its own type says, or a float as another float.
    pub fn to(self, ty: Type) -> Self {
        match self.as_constant() {
            Some(value) => self.code.integer(ty, value),
            None if ty.bits() == self.ty.bits() => Self { ty, ..self },
            None if ty.bits() < self.ty.bits() => self.cast(self.by_type(["trunc", "trunc", "fptrunc"]), ty),
            None => self.cast(self.by_type(["zext", "sext", "fpext"]), ty),
        }
    }

    pub fn signed(self) -> Self {
        self.to(Type::Signed(self.ty.bits()))
    }

    pub fn unsigned(self) -> Self {
        self.to(Type::Unsigned(self.ty.bits()))
    }

    /// The encoding of a float, or the address in a pointer.
    pub fn bits(self) -> Self {
        let instruction = if matches!(self.ty, Type::Pointer(_)) { "ptrtoint" } else { "bitcast" };
        self.cast(instruction, Type::Unsigned(self.ty.bits()))
    }

    /// The float that has this encoding.
    pub fn float(self) -> Self {
        self.cast("bitcast", Type::Float(self.ty.bits()))
    }

    /// The nearest float to an integer.
    pub fn nearest(self, ty: Type) -> Self {
        self.cast(if self.ty.is_signed() { "sitofp" } else { "uitofp" }, ty)
    }

    /// The pointer that has this address.
    pub fn pointer(self, space: Space) -> Self {
        let ty = Type::Pointer(space);
        self.to(Type::Unsigned(ty.bits())).cast("inttoptr", ty)
    }

    /// The pointer that is so many bytes further.
    pub fn offset(self, bytes: i64) -> Self {
        if bytes == 0 {
            return self;
        }
        self.code.assign(self.ty, format_args!("getelementptr i8, {self}, i64 {bytes}"))
    }

    pub fn load(self, ty: Type, alignment: u32) -> Self {
        self.code.assign(ty, format_args!("load {ty}, {self}, align {alignment}"))
    }

    pub fn store(self, value: Self, alignment: u32) {
        self.code.statement(format_args!("store {value}, {self}, align {alignment}"));
    }

    /// By one of LLVM's predicates, such as `ult`.
    pub fn compare(self, predicate: &str, other: impl Operand<'c>) -> Self {
        let (instruction, other) = (self.by_type(["icmp", "icmp", "fcmp"]), other.like(self));
        self.code.assign(BOOL, format_args!("{instruction} {predicate} {self}, {}", other.bare()))
    }

    pub fn is(self, other: impl Operand<'c>) -> Self {
        self.compare(self.by_type(["eq", "eq", "oeq"]), other)
    }

    pub fn is_not(self, other: impl Operand<'c>) -> Self {
        self.compare(self.by_type(["ne", "ne", "one"]), other)
    }

    pub fn below(self, other: impl Operand<'c>) -> Self {
        self.compare(self.by_type(["ult", "slt", "olt"]), other)
    }

    pub fn at_most(self, other: impl Operand<'c>) -> Self {
        self.compare(self.by_type(["ule", "sle", "ole"]), other)
    }

    pub fn above(self, other: impl Operand<'c>) -> Self {
        self.compare(self.by_type(["ugt", "sgt", "ogt"]), other)
    }

    pub fn at_least(self, other: impl Operand<'c>) -> Self {
        self.compare(self.by_type(["uge", "sge", "oge"]), other)
    }

    pub fn is_nan(self) -> Self {
        self.compare("uno", self)
    }

    /// This value, or the other where the condition holds.
    pub fn except(self, condition: Self, other: impl Operand<'c>) -> Self {
        let other = other.like(self);
        self.code.assign(self.ty, format_args!("select {condition}, {other}, {self}"))
    }

    /// An intrinsic that is overloaded on the type of this, its first operand and its result.
    pub fn intrinsic(self, name: &str, others: &[Self]) -> Self {
        self.code.call(self.ty, &format!("llvm.{name}.{}", self.ty.suffix()), &[&[self], others].concat())
    }

    pub fn min(self, other: impl Operand<'c>) -> Self {
        self.intrinsic(self.by_type(["umin", "smin", "minnum"]), &[other.like(self)])
    }

    pub fn max(self, other: impl Operand<'c>) -> Self {
        self.intrinsic(self.by_type(["umax", "smax", "maxnum"]), &[other.like(self)])
    }

    pub fn abs(self) -> Self {
        match self.ty {
            Type::Float(_) => self.intrinsic("fabs", &[]),
            _ => self.intrinsic("abs", &[self.code.integer(BOOL, 0)]),
        }
    }

    /// `ctlz` or `cttz`, which give the width for zero.
    pub fn count_zeros(self, intrinsic: &str) -> Self {
        self.intrinsic(intrinsic, &[self.code.integer(BOOL, 0)])
    }

    /// The nearest integer that `ty` can hold, still in this one's type.
    pub fn clamp_to(self, ty: Type) -> Self {
        let is_wider =
            |bound: fn(Type) -> i128| self.ty.bits() > 64 || bound(self.ty).abs() > bound(ty).abs();
        let lifted =
            if self.ty.is_signed() && is_wider(Type::smallest) { self.max(ty.smallest()) } else { self };
        if is_wider(Type::largest) { lifted.min(ty.largest()) } else { lifted }
    }

    /// The element of this type that has this index, counted from the low end.
    pub fn part(self, ty: Type, index: u32) -> Self {
        if index == 0 { self.to(ty) } else { (self >> (index * ty.bits())).to(ty) }
    }

    /// This integer with another in place of the element of that one's width at `index`.
    pub fn with_part(self, part: Self, index: u32) -> Self {
        let position = index * part.ty.bits();
        let mask = part.unsigned().constant(-1).to(self.ty) << position;
        self & !mask | part.unsigned().to(self.ty) << position
    }

    /// The integer whose elements these are, the lowest first. There must be one at least.
    pub fn join(parts: &[Self]) -> Self {
        let bits = parts[0].ty.bits();
        let ty = Type::Unsigned(bits * parts.len() as u32);
        let add = |whole: Self, (index, part): (u32, &Self)| whole | part.unsigned().to(ty) << (index * bits);
        if let [only] = parts { *only } else { (1..).zip(&parts[1..]).fold(parts[0].unsigned().to(ty), add) }
    }
}
