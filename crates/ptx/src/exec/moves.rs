//! `mov`, with its packing and unpacking forms.

use super::Opcode;
use super::memory::Element;
use super::special;
use crate::compiled::Verb;
use crate::lower::{Decoded, Instruction, Reject, Value};
use crate::syntax::{Operand, ScalarType};

pub const OPCODES: &[Opcode] = &[("mov", mov)];

fn mov(i: &mut Instruction) -> Decoded {
    i.expect_operands(2)?;
    let vector = i.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
    let ty = i.take_type()?;
    let (to, from) = (i.operand(0)?, i.operand(1)?);
    if ty == ScalarType::Pred {
        let (source, destination) = (i.read::<bool>(1)?, i.write::<bool>(0)?);
        i.copy(destination, source);
        return Ok(());
    }
    let element = Element::of(ty)?;
    match (i.elements(to).len(), i.elements(from).len()) {
        (4, 1) if vector == 4 => special_vector(i, element, to, from),
        (1, 1) if ty != ScalarType::B128 => scalar(i, element, to, from),
        (targets, sources) if targets == sources => {
            let count = if ty == ScalarType::B128 { 2 } else { vector };
            // The sources may be the destinations in another order.
            let mut held = Vec::new();
            for source in element.read_all(i, from, count)? {
                held.push(element.temporary(i));
                i.copy(held[held.len() - 1], source);
            }
            let destinations = element.write_all(i, to, count)?;
            destinations.into_iter().zip(held).for_each(|(destination, source)| i.copy(destination, source));
            Ok(())
        }
        (1, parts) if ty != ScalarType::B128 => pack(i, ty.size(), parts),
        (parts, 1) if ty != ScalarType::B128 => unpack(i, ty.size(), parts),
        (2, 4) => {
            let (words, halves) = (Element::WORD.read_all(i, from, 4)?, element.write_all(i, to, 2)?);
            halves
                .into_iter()
                .zip(words.chunks(2))
                .for_each(|(half, words)| i.emit_as(Verb::Join, half, words, join_words));
            Ok(())
        }
        (4, 2) => {
            let (halves, words) = (element.read_all(i, from, 2)?, Element::WORD.write_all(i, to, 4)?);
            words.chunks(2).zip(halves).for_each(|(words, half)| split_words(i, words, half));
            Ok(())
        }
        _ => Err(Reject::Unsupported),
    }
}

fn scalar(i: &mut Instruction, element: Element, to: &Operand, from: &Operand) -> Decoded {
    let destination = element.write(i, to)?;
    match from {
        Operand::Component { name, suffix } if special::is_special(name) => {
            special::read(i, destination, name, Some(suffix))
        }
        _ => element.read(i, from).map(|source| i.copy(destination, source)),
    }
}

/// All of a special register such as `%tid`.
fn special_vector(i: &mut Instruction, element: Element, to: &Operand, from: &Operand) -> Decoded {
    let name = match from {
        Operand::Name(name) if special::is_special(name) => name,
        _ => return Err(Reject::Invalid("its source is not a vector".into())),
    };
    let mut parts = element.write_all(i, to, 4)?.into_iter().zip(["x", "y", "z", "w"]);
    parts.try_for_each(|(destination, suffix)| special::read(i, destination, name, Some(suffix)))
}

fn join_words(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn split_words(i: &mut Instruction, words: &[Value], whole: Value) {
    i.emit_as(Verb::Convert, words[0], &[whole], |whole: u64| whole as u32);
    i.emit_as(Verb::HighWord, words[1], &[whole], |whole: u64| (whole >> 32) as u32);
}

fn pack(i: &mut Instruction, size: u32, parts: usize) -> Decoded {
    let values = Element::WORD.read_all(i, i.operand(1)?, parts)?;
    let whole = if size == 8 { i.write::<u64>(0)? } else { i.write::<u32>(0)? };
    match (size, parts) {
        (8, 2) => i.emit_as(Verb::Join, whole, &values, join_words),
        (4, 2) => i.emit_as(Verb::Join, whole, &values, |low: u32, high: u32| high << 16 | low & 0xffff),
        (2, 2) => i.emit_scalar(whole, &values, |a: u8, b: u8| u16::from_le_bytes([a, b])),
        (4, 4) => {
            i.emit_scalar(whole, &values, |a: u8, b: u8, c: u8, d: u8| u32::from_le_bytes([a, b, c, d]))
        }
        (8, 4) => i.emit_scalar(whole, &values, |a: u16, b: u16, c: u16, d: u16| {
            bytemuck::cast::<_, u64>([a, b, c, d])
        }),
        _ => return Err(Reject::Unsupported),
    }
    Ok(())
}

fn unpack(i: &mut Instruction, size: u32, parts: usize) -> Decoded {
    let whole = if size == 8 { i.read::<u64>(1)? } else { i.read::<u32>(1)? };
    let destinations = Element::WORD.write_all(i, i.operand(0)?, parts)?;
    if (size, parts) == (8, 2) {
        split_words(i, &destinations, whole);
        return Ok(());
    }
    let bits = match (size, parts) {
        (2, 2) | (4, 2 | 4) | (8, 4) => 8 * size / parts as u32,
        _ => return Err(Reject::Unsupported),
    };
    for (index, part) in (0..).zip(destinations) {
        let operands = [whole, i.constant(index * bits), i.constant((1u32 << bits) - 1)];
        if size == 8 {
            i.emit_scalar(part, &operands, |whole: u64, shift: u32, mask: u32| {
                (whole >> shift) as u32 & mask
            });
        } else {
            i.emit_as(Verb::Part, part, &operands, |whole: u32, shift: u32, mask: u32| {
                whole.wrapping_shr(shift) & mask
            });
        }
    }
    Ok(())
}
