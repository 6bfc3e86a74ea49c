//! The types that C++, CUDA and HIP give every program.

use lanes::float::Format;

use super::Scalar;
use super::types::{Kind, Type};

/// The integer types of each size, signed and unsigned. Of two with one size, arithmetic gives the first.
const INTEGERS: [(u8, &str, &str); 6] = [
    (1, "signed char", "unsigned char"),
    (2, "short", "unsigned short"),
    (4, "int", "unsigned int"),
    (8, "long", "unsigned long"),
    (8, "long long", "unsigned long long"),
    (16, "__int128", "unsigned __int128"),
];

const FLOATS: [(&str, Format); 10] = [
    ("double", Format::F64),
    ("float", Format::F32),
    ("__half", Format::F16),
    ("__nv_bfloat16", Format::BF16),
    ("__nv_fp8_e4m3", Format::E4M3),
    ("__nv_fp8_e5m2", Format::E5M2),
    ("__hip_bfloat16", Format::BF16),
    ("hip_bfloat16", Format::BF16),
    ("__hip_fp8_e4m3", Format::E4M3),
    ("__hip_fp8_e5m2", Format::E5M2),
];

/// What the names of CUDA's vector types, such as `uchar4`, begin with.
const VECTOR_ELEMENTS: [(&str, &str); 12] = [
    ("char", "signed char"),
    ("uchar", "unsigned char"),
    ("short", "short"),
    ("ushort", "unsigned short"),
    ("int", "int"),
    ("uint", "unsigned"),
    ("long", "long"),
    ("ulong", "unsigned long"),
    ("longlong", "long long"),
    ("ulonglong", "unsigned long long"),
    ("float", "float"),
    ("double", "double"),
];

const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// The words that make up the name of a fundamental type, in any order.
pub const TYPE_WORDS: [&str; 11] =
    ["void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "__int128"];

/// The format that a class of the toolkit's with this name wraps.
pub fn float_named(name: &str) -> Option<Format> {
    FLOATS.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

impl Type {
    pub fn of(scalar: Scalar) -> Type {
        let names = INTEGERS.iter().find(|entry| usize::from(entry.0) == scalar.bytes());
        let name = match scalar {
            Scalar::Bool => Some("bool"),
            Scalar::Signed(_) => names.map(|entry| entry.1),
            Scalar::Unsigned(_) => names.map(|entry| entry.2),
            Scalar::Float(format) => FLOATS.iter().find(|entry| entry.1 == format).map(|entry| entry.0),
        };
        Type::base(name.unwrap_or("<unknown type>"), scalar)
    }

    pub fn char() -> Type {
        Type::base("char", Scalar::Signed(1))
    }

    /// The type that some of [`TYPE_WORDS`] name together.
    pub fn fundamental(words: &[&str]) -> Option<Type> {
        let is_unsigned = words.contains(&"unsigned");
        let mut rest: Vec<_> = words.iter().copied().filter(|word| !word.ends_with("signed")).collect();
        let signs = words.len() - rest.len();
        rest.sort_unstable();
        let name = match (&rest[..], signs) {
            (["void"], 0) => return Some(Type::void()),
            (["bool"], 0) => return Some(Type::of(Scalar::Bool)),
            (["char"], 0) => return Some(Type::char()),
            (["float"], 0) => return Some(Type::of(Scalar::Float(Format::F32))),
            // Device code has nothing wider than a double.
            (["double"] | ["double", "long"], 0) => return Some(Type::of(Scalar::Float(Format::F64))),
            (["char"], 1) => "signed char".to_owned(),
            ([], 1) => "int".to_owned(),
            (["int", rest @ ..], 0 | 1) if !rest.is_empty() => rest.join(" "),
            (rest, 0 | 1) => rest.join(" "),
            _ => return None,
        };
        let &(bytes, signed, unsigned) = INTEGERS.iter().find(|entry| entry.1 == name)?;
        Some(match is_unsigned {
            true => Type::base(unsigned, Scalar::Unsigned(bytes)),
            false => Type::base(signed, Scalar::Signed(bytes)),
        })
    }

    /// A type of the standard headers, for a program that does not describe it.
    pub fn standard(name: &str) -> Option<Type> {
        let alias = |target| Some(Kind::Alias { name: name.to_owned(), target }.into());
        let integer = match name {
            "size_t" | "uintptr_t" => "uint64_t",
            "ptrdiff_t" | "intptr_t" => "int64_t",
            "half" | "half2" | "nv_bfloat16" | "nv_bfloat162" => {
                return alias(Type::standard(&format!("__{name}"))?);
            }
            "__half2" | "__nv_bfloat162" | "__hip_bfloat162" => {
                return Some(Type::vector(name, &Type::standard(name.strip_suffix('2')?)?, &AXES[..2]));
            }
            "dim3" => return Some(Type::vector(name, &Type::of(Scalar::Unsigned(4)), &AXES[..3])),
            _ => name,
        };
        if let Some(bits) = ["8", "16", "32", "64"]
            .iter()
            .position(|bits| integer.strip_prefix('u').unwrap_or(integer) == format!("int{bits}_t"))
        {
            let scalar = if integer.starts_with('u') { Scalar::Unsigned } else { Scalar::Signed };
            return alias(Type::of(scalar(1 << bits)));
        }
        let float = float_named(name).map(|format| Type::of(Scalar::Float(format)));
        float.or_else(|| Type::packed_floats(name)).or_else(|| Type::vector_named(name))
    }

    fn vector_named(name: &str) -> Option<Type> {
        let (element, count) = name.split_at_checked(name.len().checked_sub(1)?)?;
        let words: Vec<_> = VECTOR_ELEMENTS.iter().find(|entry| entry.0 == element)?.1.split(' ').collect();
        let axes = AXES.get(..count.parse().ok()?).filter(|axes| !axes.is_empty())?;
        Some(Type::vector(name, &Type::fundamental(&words)?, axes))
    }

    /// A type such as `HIP_vector_type<float, 4U>` or `__half2`, with its elements in place of the headers' unions.
    pub fn hip_vector(name: &str) -> Option<Type> {
        let Some(arguments) = name.strip_prefix("HIP_vector_type<") else {
            return matches!(name, "__half2" | "__hip_bfloat162").then(|| Type::standard(name))?;
        };
        let (element, count) = arguments.trim_end_matches(['>', 'U']).split_once(", ")?;
        let element = Type::fundamental(&Vec::from_iter(element.split(' ')))?;
        Some(Type::vector(name, &element, AXES.get(..count.parse().ok()?)?))
    }

    /// A type such as `__nv_fp8x4_e4m3`, with a member for each number where the toolkit has one integer for all.
    pub fn packed_floats(name: &str) -> Option<Type> {
        let (count, encoding) = name.strip_prefix("__nv_fp8x")?.split_once('_')?;
        let element = Type::of(Scalar::Float(float_named(&format!("__nv_fp8_{encoding}"))?));
        Some(Type::vector(name, &element, AXES.get(..count.parse().ok()?)?))
    }
}
