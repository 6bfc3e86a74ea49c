//! The types that PTX instructions name.

use crate::format::Format;
use crate::ir::{BOOL, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scalar {
    /// The integer that holds one element.
    pub element: Type,
    /// What the elements encode, if they are floats.
    pub format: Option<Format>,
    /// How many elements share a register.
    pub count: u32,
}

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        let (element, count) = name.strip_suffix("x2").map_or((name, 1), |element| (element, 2));
        if let Some(format) = Format::named(element) {
            return (format.bits() * count <= 64).then(|| Self { count, ..format.into() });
        }
        let element = match (element.split_at_checked(1)?, count) {
            (("p", "red"), 1) => BOOL,
            (("u", "16"), 2) => Type::Unsigned(16),
            (("s", "16"), 2) => Type::Signed(16),
            (("b", "128"), 1) => Type::Unsigned(128),
            (("b" | "u", bits @ ("8" | "16" | "32" | "64")), 1) => Type::Unsigned(bits.parse().ok()?),
            (("s", bits @ ("8" | "16" | "32" | "64")), 1) => Type::Signed(bits.parse().ok()?),
            _ => return None,
        };
        Some(Self { element, format: None, count })
    }

    /// The integer that holds all of the elements.
    pub fn whole(self) -> Type {
        self.element.with_bits(self.element.bits() * self.count)
    }
}

impl From<Type> for Scalar {
    fn from(element: Type) -> Self {
        Self { element, format: None, count: 1 }
    }
}

impl From<Format> for Scalar {
    fn from(format: Format) -> Self {
        Self { element: Type::Unsigned(format.bits()), format: Some(format), count: 1 }
    }
}
