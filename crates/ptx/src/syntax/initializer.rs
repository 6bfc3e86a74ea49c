//! Variable initialisers, which are flattened to bytes and relocations as they are read.

use super::cursor::{Cursor, Parsed};
use super::expression::{Constant, WARP_SIZE_NAME};
use super::lexer::Kind;
use super::{Initializer, Relocation, ScalarType, Variable};

/// Reads what follows the `=`, and fills in the variable's outermost extent if it was left open.
pub fn parse(cursor: &mut Cursor<'_>, variable: &mut Variable) -> Parsed<()> {
    let mut extents = variable.dimensions.clone();
    if variable.vector > 1 {
        extents.push(variable.vector.into());
    }
    let mut writer = Writer { ty: variable.ty, output: Initializer::default() };
    let count = writer.aggregate(cursor, &extents, 0)?;
    if let Some(extent @ 0) = variable.dimensions.first_mut() {
        *extent = count;
    }
    variable.initializer = Some(writer.output);
    Ok(())
}

struct Writer {
    ty: ScalarType,
    output: Initializer,
}

impl Writer {
    /// Reads a value of the given shape, and returns how many of its outermost elements were present.
    fn aggregate(&mut self, cursor: &mut Cursor<'_>, extents: &[u64], offset: u64) -> Parsed<u64> {
        let Some((&extent, inner)) = extents.split_first() else {
            return self.scalar(cursor, offset).map(|()| 1);
        };
        let stride =
            inner.iter().fold(u64::from(self.ty.size()), |size, &extent| size.saturating_mul(extent));
        let mut count = 0u64;
        cursor.expect("{")?;
        cursor.list("}", |cursor| {
            if count == extent && extent != 0 {
                let message =
                    format!("the initialiser has more than the {extent} elements that were declared");
                return Err(cursor.error_at(cursor.token, message));
            }
            let offset = offset.saturating_add(count.saturating_mul(stride));
            count += 1;
            cursor.nested(|cursor| self.aggregate(cursor, inner, offset)).map(drop)
        })?;
        Ok(count)
    }

    fn scalar(&mut self, cursor: &mut Cursor<'_>, offset: u64) -> Parsed<()> {
        let start = cursor.token;
        cursor.expand(start, offset - self.output.bytes.len() as u64)?;
        let is_masked = start.kind == Kind::Number && start.text.len() > 3 && cursor.peek().text == "(";
        let byte = if is_masked { Some(mask_byte(cursor)?) } else { None };
        if cursor.token.kind == Kind::Word && !cursor.at(WARP_SIZE_NAME) {
            self.relocation(cursor, offset, byte)?;
        } else if let Some(byte) = byte {
            let value = cursor.integer()?.to_le_bytes()[usize::from(byte)];
            self.write(offset, value.into());
        } else {
            let bits = encode(cursor.constant()?, self.ty);
            let mismatch =
                || cursor.error_at(start, "this value does not suit the variable's type".to_owned());
            self.write(offset, bits.ok_or_else(mismatch)?);
        }
        if is_masked { cursor.expect(")") } else { Ok(()) }
    }

    fn relocation(&mut self, cursor: &mut Cursor<'_>, offset: u64, byte: Option<u8>) -> Parsed<()> {
        let generic = cursor.at("generic") && cursor.peek().text == "(";
        if generic {
            cursor.advance();
            cursor.advance();
        }
        let symbol = cursor.name("the name of a variable or function")?;
        let mut addend = cursor.displacement()?;
        if generic {
            cursor.expect(")")?;
            addend = addend.wrapping_add(cursor.displacement()?);
        }
        self.write(offset, 0);
        let size = self.ty.size() as u8;
        self.output.relocations.push(Relocation { offset, size, symbol, generic, addend, byte });
        Ok(())
    }

    fn write(&mut self, offset: u64, bits: i128) {
        self.output.bytes.resize(offset as usize, 0);
        self.output.bytes.extend_from_slice(&bits.to_le_bytes()[..self.ty.size() as usize]);
    }
}

/// Reads the `0xFF00(` that selects one byte of a value.
fn mask_byte(cursor: &mut Cursor<'_>) -> Parsed<u8> {
    let start = cursor.token;
    let mask: u64 = cursor.number("a byte mask")?;
    cursor.expect("(")?;
    (0..8)
        .find(|byte| mask == 0xFF << (8 * byte))
        .ok_or_else(|| cursor.error_at(start, "a mask must select exactly one byte".to_owned()))
}

fn encode(constant: Constant, ty: ScalarType) -> Option<i128> {
    Some(match (constant, ty, ty.size()) {
        (Constant::Integer { value, .. }, ScalarType::F32, _) => (value as f32).to_bits().into(),
        (Constant::Integer { value, .. }, ScalarType::F64, _) => (value as f64).to_bits().into(),
        (Constant::Integer { value, unsigned: true }, ..) => (value as u64).into(),
        (Constant::Integer { value, unsigned: false }, ..) => value.into(),
        (Constant::Single(bits), _, 4) => bits.into(),
        (Constant::Single(bits), _, 8) => f64::from(f32::from_bits(bits)).to_bits().into(),
        (Constant::Double(value), _, 4) => (value as f32).to_bits().into(),
        (Constant::Double(value), _, 8) => value.to_bits().into(),
        _ => return None,
    })
}
