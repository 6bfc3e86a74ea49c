//! How a function gives its result: in vector registers, or in an object that its caller points to.

use std::ops::Range;

use crate::dwarf::entry::Entry;
use crate::value::scalar::from_bytes;
use crate::value::types::{Kind, Position, Type};
use crate::value::{Contents, Value};

const WORD: u64 = 4;
/// The most registers that a result takes. A target gives them, and then the two that pointed to the result.
const REGISTERS: u64 = 16;
/// The last release in which that pointer is known to be a generic one.
const LAST_WITH_GENERIC_POINTER: u32 = 19;
/// How many types a result is searched through. Only damaged information has more.
const MAX_TYPES: u32 = 256;

/// Whether a function's caller points to its result, in a way that is understood.
pub fn is_pointed_to(function: &Entry) -> bool {
    is_indirect(function)
        && function.clang_release().is_some_and(|release| release <= LAST_WITH_GENERIC_POINTER)
}

fn is_indirect(function: &Entry) -> bool {
    let result = function.descriptions().find_map(|entry| entry.link(gimli::DW_AT_type));
    let names = [gimli::DW_TAG_typedef, gimli::DW_TAG_const_type];
    let named = |entry: &Entry| entry.link(gimli::DW_AT_type).filter(|_| names.contains(&entry.tag()));
    let mut types = std::iter::successors(result, named).take(MAX_TYPES as usize);
    types.any(|ty| has_convention(&ty, gimli::DW_CC_pass_by_reference))
        || registers_for(&function.ty(), &mut { MAX_TYPES }) > REGISTERS
}

fn has_convention(entry: &Entry, convention: gimli::DwCc) -> bool {
    entry.attribute(gimli::DW_AT_calling_convention)
        == Some(gimli::AttributeValue::CallingConvention(convention))
}

/// As clang counts them, which is with an array packed.
fn registers_for(ty: &Type, fuel: &mut u32) -> u64 {
    *fuel = fuel.saturating_sub(1);
    match ty.record().filter(|_| *fuel > 0) {
        Some(record) => {
            let stored =
                record.members.iter().filter(|member| !matches!(member.position, Position::Static(_)));
            stored.map(|member| registers_for(&member.ty, fuel)).fold(0, u64::saturating_add)
        }
        None => ty.size().div_ceil(WORD),
    }
}

/// What a function has returned, unless that cannot be told. `generic` makes an address of a pointer.
pub fn returned(function: &Entry, registers: &[u8], generic: impl Fn(u64) -> u64) -> Option<Value> {
    let (ty, (registers, pointer)) =
        (function.ty(), registers.split_at_checked((REGISTERS * WORD) as usize)?);
    // An optimiser has changed such a function's convention.
    if function.descriptions().any(|entry| has_convention(&entry, gimli::DW_CC_nocall)) {
        return None;
    } else if is_indirect(function) {
        let address = generic(from_bytes(pointer.get(..size_of::<u64>())?) as u64);
        return is_pointed_to(function).then(|| Value::at(ty, address));
    } else if ty.size() <= 2 * WORD {
        return Some(Value::new(ty, Contents::Unread).with_bytes(registers));
    }
    let (mut parts, mut bytes) =
        (Vec::new(), vec![0; usize::try_from(ty.size()).ok().filter(|&size| size < 4096)?]);
    flatten(&ty, 0, &mut parts, &mut { MAX_TYPES })?;
    let mut rest = registers;
    for part in parts {
        let own = bytes.get_mut(part.start as usize..part.end as usize)?;
        own.copy_from_slice(&rest.split_off(..own.len().next_multiple_of(WORD as usize))?[..own.len()]);
    }
    Some(Value::new(ty, Contents::Bytes(bytes)))
}

/// Lists the bytes of each scalar in a larger result, since each starts a register of its own.
fn flatten(ty: &Type, offset: u64, parts: &mut Vec<Range<u64>>, fuel: &mut u32) -> Option<()> {
    *fuel = fuel.checked_sub(1)?;
    match ty.kind() {
        _ if ty.scalar().is_some() => {
            // Wider padding would take registers too.
            let (size, end) = (ty.size().max(1), parts.last().map_or(0, |last| last.end));
            offset.checked_sub(end).filter(|&padding| padding < size.max(2 * WORD))?;
            parts.push(offset..offset.checked_add(size)?);
        }
        Kind::Array { element, count } => {
            for index in 0..(*count)? {
                flatten(element, offset.checked_add(index.checked_mul(element.size())?)?, parts, fuel)?;
            }
        }
        Kind::Record(record) if record.keyword != "union" => {
            for member in record.members.iter() {
                match member.position {
                    Position::Offset(own) => flatten(&member.ty, offset.checked_add(own)?, parts, fuel)?,
                    Position::Static(_) => {}
                    Position::Bits(..) | Position::Virtual(_) => return None,
                }
            }
        }
        _ => return None,
    }
    Some(())
}
