//! The Rust types in which formulas are written, from which their operands' types are taken.

use lanes::float::F16;

use crate::isa::Type;
use crate::isa::opcode::{Body, Formula, Signature};

pub trait Value: Copy {
    const TYPE: Type;

    /// Ignores the bits that it has no room for.
    fn from_raw(raw: u64) -> Self;
}

/// What a formula gives: a value, a flag, or both.
pub trait Outcome {
    const RESULT: Type;
    const HAS_FLAG: bool;

    fn into_raw(self) -> (u64, bool);
}

macro_rules! values {
    ($($type:ty, $tag:ident, $bits:ty;)*) => {$(
        impl Value for $type {
            const TYPE: Type = Type::$tag;

            #[inline(always)]
            fn from_raw(raw: u64) -> Self {
                bytemuck::cast(raw as $bits)
            }
        }

        impl Outcome for $type {
            const RESULT: Type = Type::$tag;
            const HAS_FLAG: bool = false;

            #[inline(always)]
            fn into_raw(self) -> (u64, bool) {
                (bytemuck::cast::<_, $bits>(self).into(), false)
            }
        }
    )*};
}

values! {
    u16, B16, u16;
    i16, B16, u16;
    F16, F16, u16;
    u32, B32, u32;
    i32, B32, u32;
    f32, F32, u32;
    u64, B64, u64;
    i64, I64, u64;
    f64, F64, u64;
}

impl Value for bool {
    const TYPE: Type = Type::Mask;

    #[inline(always)]
    fn from_raw(raw: u64) -> bool {
        raw as u32 != 0
    }
}

impl Outcome for bool {
    const RESULT: Type = Type::None;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn into_raw(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Outcome> Outcome for (T, bool) {
    const RESULT: Type = T::RESULT;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn into_raw(self) -> (u64, bool) {
        (self.0.into_raw().0, self.1)
    }
}

/// A tuple of values.
pub trait Sources {
    const TYPES: [Type; 4];

    fn from_raw(raw: [u64; 4]) -> Self;
}

macro_rules! sources {
    ($($name:ident $index:literal)*) => {
        impl<$($name: Value),*> Sources for ($($name,)*) {
            const TYPES: [Type; 4] = Signature::new(Type::None, &[$($name::TYPE),*]).sources;

            #[inline(always)]
            fn from_raw(raw: [u64; 4]) -> Self {
                ($($name::from_raw(raw[$index]),)*)
            }
        }
    };
}

sources!(A 0);
sources!(A 0 B 1);
sources!(A 0 B 1 C 2);
sources!(A 0 B 1 C 2 D 3);

/// A formula with the types of `_model`, which is never called.
pub fn formula<S: Sources, R: Outcome>(_model: impl Fn(S) -> R, body: Body) -> Formula {
    Formula {
        signature: Signature { result: R::RESULT, has_flag: R::HAS_FLAG, sources: S::TYPES },
        body,
        recipe: None,
    }
}
