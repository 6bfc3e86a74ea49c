//! Types from their entries.

use std::sync::LazyLock;

use gimli::{AttributeValue, Operation};
use lanes::float::Format;
use machine::fault::Space;

use super::amd;
use super::entry::Entry;
use super::names::Path;
use crate::value::Scalar;
use crate::value::builtin::float_named;
use crate::value::types::{BitField, Enum, Kind, Member, Position, Record, Type};

/// How many entries make up one type, short of the members of records. Only a ring of them needs more.
const MAX_ENTRIES: u32 = 200;

impl Entry {
    /// The type of a variable or member, or the result of a function.
    pub fn ty(&self) -> Type {
        target(self, &mut { MAX_ENTRIES })
    }

    /// The type that this entry describes.
    pub fn as_type(&self) -> Type {
        read(self, &mut { MAX_ENTRIES })
    }
}

fn target(entry: &Entry, fuel: &mut u32) -> Type {
    let link = entry.descriptions().find_map(|entry| entry.link(gimli::DW_AT_type));
    link.map_or_else(Type::void, |link| read(&link, fuel))
}

fn read(entry: &Entry, fuel: &mut u32) -> Type {
    let unknown = || Kind::Unknown(entry.name().unwrap_or_else(|| format!("<{}>", entry.tag())));
    let Some(rest) = fuel.checked_sub(1) else { return unknown().into() };
    *fuel = rest;
    let mut qualified = |qualifier| Kind::Qualified { qualifier, target: target(entry, fuel) };
    let kind = match entry.tag() {
        gimli::DW_TAG_const_type => qualified("const"),
        gimli::DW_TAG_volatile_type => qualified("volatile"),
        gimli::DW_TAG_restrict_type => qualified("__restrict__"),
        gimli::DW_TAG_base_type => base(entry).unwrap_or_else(unknown),
        gimli::DW_TAG_unspecified_type => match entry.name() {
            Some(name) if name.contains("nullptr") => Kind::Alias { name, target: Type::void().pointer() },
            _ => Kind::Void,
        },
        gimli::DW_TAG_typedef | gimli::DW_TAG_template_type_parameter => {
            Kind::Alias { name: Path::of(entry).unwrap_or_default().text(), target: target(entry, fuel) }
        }
        gimli::DW_TAG_pointer_type => {
            let is_linked = entry.tree.is_linked();
            let space = if is_linked { amd::pointer_space(entry) } else { space(entry) };
            let is_short =
                entry.number(gimli::DW_AT_byte_size).map_or(is_linked && space.is_some(), |size| size == 4);
            Kind::Pointer { target: target(entry, fuel), space, bytes: if is_short { 4 } else { 8 } }
        }
        tag @ (gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type) => {
            Kind::Reference { target: target(entry, fuel), is_rvalue: tag != gimli::DW_TAG_reference_type }
        }
        gimli::DW_TAG_array_type => return array(entry, fuel),
        gimli::DW_TAG_structure_type => return record(entry, "struct"),
        gimli::DW_TAG_class_type => return record(entry, "class"),
        gimli::DW_TAG_union_type => return record(entry, "union"),
        gimli::DW_TAG_enumeration_type => enumeration(entry, fuel).unwrap_or_else(unknown),
        gimli::DW_TAG_subroutine_type | gimli::DW_TAG_subprogram => {
            let parameters = entry.children().filter(|child| child.tag() == gimli::DW_TAG_formal_parameter);
            let parameters = parameters.map(|parameter| target(&parameter, fuel)).collect();
            Kind::Function { result: target(entry, fuel), parameters }
        }
        _ => unknown(),
    };
    kind.into()
}

/// CUDA's address classes, as far as they have addresses of their own.
fn space(pointer: &Entry) -> Option<Space> {
    match pointer.number(gimli::DW_AT_address_class)? {
        4 => Some(Space::Constant),
        6 => Some(Space::Local),
        7 => Some(Space::Parameter),
        8 => Some(Space::Shared),
        _ => None,
    }
}

fn integer_size(entry: &Entry) -> Option<u8> {
    entry.number(gimli::DW_AT_byte_size).filter(|size| (1..=16).contains(size)).map(|size| size as u8)
}

fn base(entry: &Entry) -> Option<Kind> {
    let (name, bytes) = (entry.name()?, integer_size(entry)?);
    let scalar = match (gimli::DwAte(entry.number(gimli::DW_AT_encoding)? as u8), bytes) {
        (gimli::DW_ATE_boolean, 1) => Scalar::Bool,
        (gimli::DW_ATE_signed | gimli::DW_ATE_signed_char, _) => Scalar::Signed(bytes),
        (gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF, _) => {
            Scalar::Unsigned(bytes)
        }
        (gimli::DW_ATE_float, 2) => {
            Scalar::Float(if name.contains("bf") { Format::BF16 } else { Format::F16 })
        }
        (gimli::DW_ATE_float, 4) => Scalar::Float(Format::F32),
        (gimli::DW_ATE_float, 8) => Scalar::Float(Format::F64),
        _ => return None,
    };
    Some(Kind::Base { name, scalar })
}

fn array(entry: &Entry, fuel: &mut u32) -> Type {
    let count = |range: Entry| {
        range.number(gimli::DW_AT_count).or_else(|| range.number(gimli::DW_AT_upper_bound)?.checked_add(1))
    };
    let counts: Vec<_> = entry.children().take(*fuel as usize).map(count).collect();
    *fuel -= counts.len() as u32;
    counts.into_iter().rfold(target(entry, fuel), |element, count| Kind::Array { element, count }.into())
}

/// nvcc calls a type without a name `__C` and a number.
fn type_name(entry: &Entry) -> Option<String> {
    let is_invented =
        |name: &String| name.strip_prefix("__C").is_some_and(|rest| rest.parse::<u32>().is_ok());
    Path::of(entry).map(|path| path.text()).filter(|name| !is_invented(name))
}

fn record(entry: &Entry, keyword: &'static str) -> Type {
    let (name, size) = (type_name(entry), entry.number(gimli::DW_AT_byte_size));
    let plain =
        |name: &str| if entry.tree.is_linked() { Type::hip_vector(name) } else { Type::packed_floats(name) };
    if let Some(plain) = name.as_deref().and_then(plain).filter(|ty| Some(ty.size()) == size) {
        return plain;
    }
    let number =
        name.as_deref().and_then(float_named).filter(|format| Some(u64::from(format.bits() / 8)) == size);
    let entry = entry.clone();
    let members = move || {
        let usual = if keyword == "class" { "private" } else { "public" };
        let mut members: Vec<_> = entry.children().filter_map(|child| member(&child, usual)).collect();
        members.sort_by_key(|member| !member.is_base);
        members
    };
    Kind::Record(Record { keyword, name, size, number, members: LazyLock::new(Box::new(members)) }).into()
}

fn member(entry: &Entry, usual_access: &'static str) -> Option<Member> {
    let is_base = entry.tag() == gimli::DW_TAG_inheritance;
    if !is_base && !matches!(entry.tag(), gimli::DW_TAG_member | gimli::DW_TAG_variable) {
        return None;
    }
    let ty = entry.ty();
    let position = match offset(entry)? {
        _ if entry.has(gimli::DW_AT_declaration) => Position::Static(entry.constant(ty.size())),
        Position::Offset(offset) if entry.has(gimli::DW_AT_bit_size) => bits(entry, offset, &ty)?,
        position => position,
    };
    let access = match entry.number(gimli::DW_AT_accessibility) {
        Some(1) => "public",
        Some(2) => "protected",
        Some(3) => "private",
        _ => usual_access,
    };
    // nvcc gives no name to the `this` that a lambda captures.
    let name =
        entry.name().or(ty.pointee().map(|_| "this".to_owned())).filter(|_| !is_base).unwrap_or_default();
    Some(Member { name, ty, position, is_base, access })
}

fn offset(member: &Entry) -> Option<Position> {
    let expression = match member.attribute(gimli::DW_AT_data_member_location) {
        None => return Some(Position::Offset(0)),
        Some(AttributeValue::Exprloc(expression)) => expression,
        Some(number) => return number.udata_value().map(Position::Offset),
    };
    let mut operations = expression.operations(member.header()?.encoding());
    match std::iter::from_fn(|| operations.next().ok()?).collect::<Vec<_>>()[..] {
        [Operation::PlusConstant { value }] => Some(Position::Offset(value)),
        [
            Operation::Pick { .. },
            Operation::Deref { .. },
            Operation::UnsignedConstant { value },
            Operation::Minus,
            ..,
        ] => Some(Position::Virtual(value)),
        _ => None,
    }
}

/// DWARF 2 counts from the most significant bit of the storage unit, and past it in a packed struct.
fn bits(member: &Entry, offset: u64, ty: &Type) -> Option<Position> {
    let width = member.number(gimli::DW_AT_bit_size).filter(|width| (1..=64).contains(width))?;
    let first = match member.attribute(gimli::DW_AT_bit_offset) {
        Some(above) => {
            let above = above.udata_value().map(|above| above as i64).or(above.sdata_value())?;
            let unit = member.number(gimli::DW_AT_byte_size).unwrap_or(ty.size());
            offset
                .checked_add(unit)?
                .checked_mul(8)?
                .checked_add_signed(above.checked_neg()?)?
                .checked_sub(width)?
        }
        None => member.number(gimli::DW_AT_data_bit_offset)?,
    };
    Some(Position::Bits(first / 8, BitField { shift: (first % 8) as u8, width: width as u8 }))
}

fn enumeration(entry: &Entry, fuel: &mut u32) -> Option<Kind> {
    let enumerator = |child: Entry| Some((Path::of(&child)?.text(), child.integer()?));
    let enumerators: Vec<_> = entry.children().filter_map(enumerator).collect();
    let underlying = entry.has(gimli::DW_AT_type).then(|| target(entry, fuel));
    let name = type_name(entry);
    let is_inside = |name: &String| enumerators.iter().any(|entry| entry.0.starts_with(&format!("{name}::")));
    let is_scoped = entry.has(gimli::DW_AT_enum_class) || name.as_ref().is_some_and(is_inside);
    // nvcc gives no underlying type. That of a scoped one is `int` unless the source says otherwise.
    let bytes = integer_size(entry)?;
    let is_signed = enumerators.iter().any(|entry| entry.1 < 0)
        || (is_scoped && bytes == 4 && enumerators.iter().all(|entry| entry.1 <= i32::MAX.into()));
    let is_signed = underlying.as_ref().and_then(Type::scalar).map_or(is_signed, Scalar::is_signed);
    let scalar = if is_signed { Scalar::Signed(bytes) } else { Scalar::Unsigned(bytes) };
    Some(Kind::Enum(Enum { name, scalar, underlying, is_scoped, enumerators }))
}
