//! Typed values, and their text.

pub(crate) mod builtin;
mod error;
mod format;
mod history;
pub(crate) mod numbers;
pub(crate) mod print;
pub(crate) mod scalar;
pub(crate) mod spelling;
mod strings;
pub(crate) mod types;

pub use error::{Error, Result};
pub use format::{Format, Letters, Options};
pub use history::History;
use print::Surroundings;
pub(crate) use scalar::Scalar;
use scalar::{from_bytes, to_float};
use types::{BitField, Kind, Member, Position, Type};

/// The most that is copied at once. Of a larger object, only the parts that are looked at are read.
pub(crate) const MAX_VALUE_BYTES: u64 = 1 << 20;

/// A copy of something in the program, or a result computed from such things.
#[derive(Clone, Debug)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) storage: Storage,
    pub(crate) contents: Contents,
    pub(crate) field: Option<BitField>,
    /// The type of the reference through which it was reached, if that is what was asked for.
    pub(crate) reference: Option<Type>,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// At this generic address.
    Memory(u64),
    /// In registers, or in a place that changes as the thread runs.
    Registers,
    /// It was computed.
    Nowhere,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Bytes(Vec<u8>),
    /// Some bytes are available and some are not.
    Partial(Vec<Option<u8>>),
    /// It is in memory, and has not been copied.
    Unread,
    Failed(Error),
}

impl Contents {
    pub fn of(bytes: &[Option<u8>]) -> Contents {
        match bytes.iter().copied().collect() {
            Some(bytes) => Contents::Bytes(bytes),
            None if bytes.iter().any(Option::is_some) => Contents::Partial(bytes.to_vec()),
            None => Contents::Failed(Error::Unavailable),
        }
    }
}

impl Value {
    pub(crate) fn new(ty: Type, contents: Contents) -> Value {
        Value { ty, storage: Storage::Nowhere, contents, field: None, reference: None }
    }

    pub(crate) fn void() -> Value {
        Value::new(Type::void(), Contents::Bytes(Vec::new()))
    }

    pub(crate) fn from_bits(ty: Type, bits: u128) -> Value {
        let bytes = bits.to_le_bytes().into_iter().take(ty.size() as usize).collect();
        Value::new(ty, Contents::Bytes(bytes))
    }

    pub(crate) fn at(ty: Type, address: u64) -> Value {
        Value { storage: Storage::Memory(address), ..Value::new(ty, Contents::Unread) }
    }

    /// An `int`, or a `long` if it does not fit.
    pub fn from_integer(number: i64) -> Value {
        let scalar = if i32::try_from(number).is_ok() { Scalar::INT } else { Scalar::LONG };
        Value::from_bits(Type::of(scalar), number as u128)
    }

    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// In bytes. For a bit-field, those that hold it.
    pub fn size(&self) -> u64 {
        self.field.map_or_else(|| self.ty.size(), BitField::bytes)
    }

    /// As `whatis` gives it.
    pub fn type_name(&self) -> String {
        self.reference.as_ref().unwrap_or(&self.ty).to_string()
    }

    pub fn is_void(&self) -> bool {
        matches!(self.ty.kind(), Kind::Void)
    }

    /// All of its bytes, unless some are not available.
    pub fn bytes(&self) -> Result<&[u8]> {
        match &self.contents {
            Contents::Bytes(bytes) => Ok(bytes),
            Contents::Partial(_) => Err(Error::Unavailable),
            Contents::Unread => Err(Error::TooLarge(self.size())),
            Contents::Failed(error) => Err(error.clone()),
        }
    }

    /// The same thing when its storage held these bytes, as a watchpoint reports them. Too few make it unavailable.
    pub fn with_bytes(&self, bytes: &[u8]) -> Value {
        let contents = match bytes.get(..self.size() as usize) {
            Some(bytes) => Contents::Bytes(bytes.to_vec()),
            None => Contents::Failed(Error::Unavailable),
        };
        Value { ty: self.ty.clone(), contents, reference: None, ..*self }
    }

    fn converted(&self, to: Scalar) -> Result<u128> {
        let scalar = self.ty.scalar().ok_or(Error::invalid("Value can't be converted to integer."))?;
        Ok(scalar.convert(scalar.decode_field(from_bytes(self.bytes()?), self.field), to))
    }

    pub fn to_integer(&self) -> Result<i128> {
        Ok(self.converted(Scalar::Signed(16))? as i128)
    }

    pub fn to_float(&self) -> Result<f64> {
        self.converted(Scalar::Float(lanes::float::Format::F64)).map(to_float)
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(self.converted(Scalar::Bool)? != 0)
    }

    /// How many members or elements it has, or 1 for a pointer that can be followed.
    pub fn child_count(&self) -> u64 {
        let is_null = self.to_integer() == Ok(0);
        match self.ty.kind() {
            _ if matches!(self.contents, Contents::Failed(_)) => 0,
            Kind::Array { count, .. } => count.unwrap_or(0),
            Kind::Record(record) if record.number.is_none() => record.members.len() as u64,
            Kind::Pointer { target, .. } => (target.size() > 0 && !is_null).into(),
            _ => 0,
        }
    }

    /// Whether its children are elements, which an editor may ask for in pages.
    pub fn is_array(&self) -> bool {
        matches!(self.ty.kind(), Kind::Array { .. })
    }

    /// [`Value::fetched`], and with a reference replaced by what it refers to.
    pub(crate) fn settled(&self, surroundings: &mut dyn Surroundings) -> Value {
        let value = self.fetched(surroundings);
        match (value.ty.kind(), value.bytes()) {
            (Kind::Reference { target, .. }, Ok(address)) => {
                let address = surroundings.generic(&value.ty, from_bytes(address) as u64);
                let referent = Value::at(target.clone(), address).fetched(surroundings);
                Value { reference: Some(value.ty.clone()), ..referent }
            }
            _ => value,
        }
    }

    /// Itself with its bytes, unless it is too large to copy.
    pub(crate) fn fetched(&self, surroundings: &mut dyn Surroundings) -> Value {
        match (&self.contents, self.storage) {
            (Contents::Unread, Storage::Memory(address)) if self.size() <= MAX_VALUE_BYTES => {
                let mut bytes = vec![0; self.size() as usize];
                let read = surroundings.read(address, &mut bytes);
                Value {
                    contents: read.map_or_else(Contents::Failed, |()| Contents::Bytes(bytes)),
                    ..self.clone()
                }
            }
            _ => self.clone(),
        }
    }

    /// What lies at an offset in it.
    pub(crate) fn part(&self, offset: u64, ty: Type, field: Option<BitField>) -> Value {
        let size = field.map_or_else(|| ty.size(), BitField::bytes);
        let range = offset as usize..offset.saturating_add(size) as usize;
        let contents = match &self.contents {
            Contents::Bytes(bytes) => bytes.get(range).map(|bytes| Contents::Bytes(bytes.to_vec())),
            Contents::Partial(bytes) => bytes.get(range).map(Contents::of),
            other => Some(other.clone()),
        };
        let (storage, beyond) = match self.storage {
            Storage::Memory(address) => (Storage::Memory(address.wrapping_add(offset)), Contents::Unread),
            other => (other, Contents::Failed(Error::Unavailable)),
        };
        Value { ty, storage, contents: contents.unwrap_or(beyond), field, reference: None }
    }

    pub(crate) fn member(&self, member: &Member, surroundings: &mut dyn Surroundings) -> Value {
        let ty = member.ty.clone();
        match &member.position {
            Position::Offset(offset) => self.part(*offset, ty, None),
            Position::Bits(offset, field) => self.part(*offset, ty, Some(*field)),
            Position::Static(bytes) => {
                Value::new(ty, Contents::Unread).with_bytes(bytes.as_deref().unwrap_or(&[]))
            }
            Position::Virtual(slot) => {
                let word = Type::of(Scalar::LONG);
                let table = self.part(0, word.clone(), None).fetched(surroundings).to_integer();
                let entry = table.map(|table| Value::at(word, (table as u64).wrapping_sub(*slot)));
                match entry.and_then(|entry| entry.fetched(surroundings).to_integer()) {
                    Ok(offset) => self.part(offset as u64, ty, None),
                    Err(error) => Value::new(ty, Contents::Failed(error)),
                }
            }
        }
    }
}
