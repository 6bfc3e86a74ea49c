//! The syntax of `--arg`.

use std::path::PathBuf;
use std::str::FromStr;

use report::input;
use report::protocol::{Parameter, ParameterKind};

use super::scalar::{Scalar, integer};

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A number that takes its parameter's type.
    Number(String),
    Field(Field),
    /// Fields, each at its natural alignment.
    Structure(Vec<Field>),
}

/// A value whose size is known without its parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Value(Scalar, Vec<u8>),
    Buffer(Buffer),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub element: Scalar,
    /// In elements. `None` takes the length of the list or file.
    length: Option<usize>,
    content: Content,
}

#[derive(Clone, Debug, PartialEq)]
enum Content {
    /// Bytes that repeat until the buffer is full.
    Pattern(Vec<u8>),
    Iota,
    File(PathBuf),
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(fields) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) {
            fields.split(';').map(|field| field.trim().parse()).collect::<Result<_, _>>().map(Self::Structure)
        } else if integer(text).is_some() || text.parse::<f64>().is_ok() {
            Ok(Self::Number(text.into()))
        } else {
            text.parse().map(Self::Field)
        }
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_at(text.find([':', '[']).unwrap_or(text.len()));
        if text == "null" {
            Ok(Self::Value(Scalar::Unsigned(8), vec![0; 8]))
        } else if let Some(value) = rest.strip_prefix(':') {
            let scalar: Scalar = name.parse()?;
            Ok(Self::Value(scalar, scalar.encode(value)?))
        } else if let Some((length, content)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Buffer::parse(name.parse()?, length, content).map(Self::Buffer)
        } else {
            Err("expected a number, a typed value such as i32:7, null, or a buffer such as f32[100]".into())
        }
    }
}

impl Buffer {
    fn parse(element: Scalar, length: &str, content: &str) -> Result<Self, String> {
        let length = match length {
            "" => None,
            _ => Some(length.parse().ok().filter(|&n| n > 0).ok_or(format!("`{length}` is not a length"))?),
        };
        let content = match content.strip_prefix('=') {
            None if !content.is_empty() => return Err(format!("expected `=` before `{content}`")),
            None | Some("iota") if length.is_none() => return Err("the buffer needs a length".into()),
            None => Content::Pattern(vec![0]),
            Some("iota") => Content::Iota,
            Some(file) if file.starts_with('@') => Content::File(file[1..].into()),
            Some(list) => {
                let values: Vec<_> =
                    list.split(',').map(|value| element.encode(value.trim())).collect::<Result<_, _>>()?;
                if length.is_some_and(|length| values.len() > length) {
                    return Err("there are more values than elements".into());
                }
                Content::Pattern(values.concat())
            }
        };
        Ok(Self { element, length, content })
    }

    /// The buffer's initial content.
    pub fn bytes(&self) -> Result<Vec<u8>, String> {
        let size = self.length.map(|length| length.saturating_mul(self.element.size()));
        let filled = |source: &mut dyn Iterator<Item = u8>, size: usize| {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size).map_err(|_| format!("{size} bytes do not fit in memory"))?;
            bytes.extend(source.take(size));
            Ok(bytes)
        };
        match &self.content {
            Content::Pattern(pattern) => {
                filled(&mut pattern.iter().copied().cycle(), size.unwrap_or(pattern.len()))
            }
            Content::Iota => filled(&mut (0..).flat_map(|index| self.element.wrap(index)), size.unwrap_or(0)),
            Content::File(path) => {
                // A regular file may be as large as the device, but what has no size must end.
                let limit = path.metadata().map_or(0, |about| about.len()).max(input::LARGEST_FILE);
                let bytes = input::read(path, limit)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                let whole_elements = bytes.len().max(1).next_multiple_of(self.element.size());
                match size.unwrap_or(whole_elements) {
                    expected if expected == bytes.len() => Ok(bytes),
                    expected => Err(format!("{} has {} bytes, not {expected}", path.display(), bytes.len())),
                }
            }
        }
    }
}

impl Argument {
    /// The argument as fields, checked against its parameter.
    pub fn fields(&self, parameter: Parameter) -> Result<Vec<Field>, String> {
        let fields = match self {
            Self::Number(text) => {
                let scalar = type_for(text, parameter).ok_or("a plain number cannot fill it")?;
                vec![Field::Value(scalar, scalar.encode(text)?)]
            }
            Self::Field(field) => vec![field.clone()],
            Self::Structure(fields) => fields.clone(),
        };
        let is_float = matches!(fields[..], [Field::Value(Scalar::F32 | Scalar::F64, _)]);
        match parameter.kind {
            ParameterKind::Float if !is_float => return Err("the value is not a float".into()),
            ParameterKind::Integer if is_float => return Err("the value is a float".into()),
            _ => {}
        }
        let end =
            fields.iter().fold(0, |end: usize, field| end.next_multiple_of(field.size()) + field.size());
        match end.next_multiple_of(fields.iter().map(Field::size).max().unwrap_or(1)) {
            size if size as u64 == parameter.size => Ok(fields),
            size => Err(format!("the value takes {size} bytes")),
        }
    }
}

impl Field {
    pub fn size(&self) -> usize {
        match self {
            Self::Value(scalar, _) => scalar.size(),
            Self::Buffer(_) => size_of::<u64>(),
        }
    }
}

fn type_for(number: &str, parameter: Parameter) -> Option<Scalar> {
    let is_float = match parameter.kind {
        ParameterKind::Float => true,
        ParameterKind::Integer => false,
        ParameterKind::Bits => integer(number).is_none(),
        ParameterKind::Aggregate => return None,
    };
    match (is_float, parameter.size) {
        (true, 4) => Some(Scalar::F32),
        (true, 8) => Some(Scalar::F64),
        (false, 1 | 2 | 4 | 8) if number.starts_with('-') => Some(Scalar::Signed(parameter.size as usize)),
        (false, 1 | 2 | 4 | 8) => Some(Scalar::Unsigned(parameter.size as usize)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(text: &str, kind: ParameterKind, size: u64) -> Result<Vec<Field>, String> {
        text.parse::<Argument>()?.fields(Parameter { kind, size })
    }

    fn buffer(text: &str) -> Vec<u8> {
        let Ok(Field::Buffer(buffer)) = text.parse() else { panic!("{text} is not a buffer") };
        buffer.bytes().unwrap()
    }

    #[test]
    fn a_plain_number_takes_its_parameters_type() {
        let value = |scalar, bytes: &[u8]| Ok(vec![Field::Value(scalar, bytes.to_vec())]);
        assert_eq!(fields("2", ParameterKind::Float, 4), value(Scalar::F32, &2f32.to_le_bytes()));
        assert_eq!(fields("-2", ParameterKind::Integer, 2), value(Scalar::Signed(2), &[0xfe, 0xff]));
        assert_eq!(fields("0.5", ParameterKind::Bits, 8), value(Scalar::F64, &0.5f64.to_le_bytes()));
    }

    #[test]
    fn a_value_of_the_wrong_size_or_kind_is_refused() {
        for text in ["1.5", "f32:1", "i64:1", "f32[4]", "4294967296"] {
            assert!(fields(text, ParameterKind::Integer, 4).is_err(), "{text}");
        }
        assert!(fields("{f32[4];i32:4}", ParameterKind::Aggregate, 12).is_err());
        assert!(fields("{f32[4];i32:4}", ParameterKind::Aggregate, 16).is_ok());
    }

    #[test]
    fn buffers_are_zeroed_filled_counted_or_listed() {
        assert_eq!(buffer("u16[2]"), [0; 4]);
        assert_eq!(buffer("u8[5]=1,2"), [1, 2, 1, 2, 1]);
        assert_eq!(buffer("i16[3]=iota"), [0, 0, 1, 0, 2, 0]);
        assert_eq!(buffer("i8[]=-1, 0x10"), [0xff, 16]);
    }

    #[test]
    fn malformed_arguments_are_refused() {
        for text in
            ["", "f32", "f32[]", "f32[0]", "f32[-1]", "f33[1]", "u8[1]=1,2", "u8[1]7", "{}", "{1}", "i32:"]
        {
            assert!(text.parse::<Argument>().is_err(), "{text}");
        }
    }
}
