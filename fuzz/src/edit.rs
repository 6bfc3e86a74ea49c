//! Reads a fuzzer's input as edits of a large sample, most of which then stays well formed.

use serde_json::Value;

/// Numbers at which arithmetic and indexing tend to go wrong.
const EDGES: [u64; 12] =
    [0, 1, 31, 32, 64, 255, 1 << 16, 1 << 31, u32::MAX as u64, 1 << 47, 1 << 63, u64::MAX];
const TEXTS: [&str; 8] = ["", "\u{1b}[2J", "é", "/", "/dev/zero", "_Z", "a\rb\n", "%r1, [;"];
const MOST_EDITS: usize = 16;

/// One change to one part of a sample.
pub struct Edit {
    pub part: usize,
    place: usize,
    how: u8,
    number: u8,
}

impl Edit {
    pub fn all(input: &[u8]) -> impl Iterator<Item = Edit> {
        input.as_chunks().0.iter().take(MOST_EDITS).map(|&[part, low, high, how, number]| Edit {
            part: part.into(),
            place: u16::from_le_bytes([low, high]).into(),
            how,
            number,
        })
    }

    /// Overwrites one, four or eight bytes, or adds to one.
    pub fn apply_to_bytes(&self, bytes: &mut [u8]) {
        let Some(start) = self.place.checked_rem(bytes.len()) else { return };
        let (value, size) = match self.how % 4 {
            0 => (self.number.into(), 1),
            1 => (bytes[start].wrapping_add(self.number).into(), 1),
            2 => (*self.among(&EDGES), 4),
            _ => (*self.among(&EDGES), 8),
        };
        bytes[start..].iter_mut().zip(&value.to_le_bytes()[..size]).for_each(|(byte, new)| *byte = *new);
    }

    /// Changes a value that is found by going down from the root, so that a long array hides no field.
    pub fn apply_to_json(&self, root: &mut Value) {
        let (mut value, mut choices) = (root, self.place * 64 + usize::from(self.how / 4));
        let resizes = self.how.is_multiple_of(4);
        loop {
            let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
            let Some(count @ 1..) = count.filter(|_| !(resizes && value.is_array() && choices % 3 == 0))
            else {
                return self.replace(value);
            };
            let choice = choices % count;
            choices = choices.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32);
            value = match value {
                Value::Array(elements) => &mut elements[choice],
                Value::Object(fields) => fields.values_mut().nth(choice).expect("it was counted"),
                _ => unreachable!("only arrays and objects have a count"),
            };
        }
    }

    fn replace(&self, value: &mut Value) {
        match value {
            Value::Number(old) => {
                let nearby = old.as_u64().unwrap_or(0).wrapping_add_signed(self.number.cast_signed().into());
                *value = match self.how % 4 {
                    0 | 1 => *self.among(&EDGES),
                    2 => self.number.into(),
                    _ => nearby,
                }
                .into();
            }
            Value::String(text) => *text = (*self.among(&TEXTS)).into(),
            Value::Bool(truth) => *truth = !*truth,
            Value::Null => *value = self.number.into(),
            Value::Array(elements) if self.number.is_multiple_of(2) => {
                elements.extend(elements.last().cloned())
            }
            Value::Array(elements) => elements.truncate(usize::from(self.number / 2) % elements.len().max(1)),
            Value::Object(_) => {}
        }
    }

    fn among<'a, T>(&self, choices: &'a [T]) -> &'a T {
        &choices[usize::from(self.number) % choices.len()]
    }
}
