//! Evaluating an expression for one thread. Numbers are computed without allocating.

use std::collections::BTreeMap;
use std::sync::Arc;

use machine::Dim3;

use super::call::Call;
use super::tree::{Builtin, Node, Op, Reads};
use crate::dwarf::location::Location;
use crate::target::ThreadView;
use crate::value::scalar::ScalarBytes;
use crate::value::types::{Kind, Type};
use crate::value::{Contents, Error, MAX_VALUE_BYTES, Result, Scalar, Storage, Value};

/// The largest variable outside memory that is searched byte by byte for the parts that are available.
const MAX_SCATTERED_BYTES: u64 = 4096;

pub struct Evaluator<'a> {
    pub call: Call<'a>,
    /// The convenience variables that have been assigned.
    pub assigned: BTreeMap<String, Arc<Value>>,
    /// The value of [`Op::Current`].
    current: u128,
}

/// An offset in something that has bytes.
struct Place<'n> {
    object: Object<'n>,
    offset: u64,
}

enum Object<'n> {
    Memory,
    Variable(&'n Location),
    Copy(Arc<Value>),
    Convenience(&'n str, Arc<Value>),
    /// With its size.
    Computed(ScalarBytes, usize),
}

fn outside() -> Error {
    Error::invalid("no such vector element")
}

fn scalar_of(node: &Node) -> Result<Scalar> {
    node.scalar.ok_or_else(|| Error::invalid("Value can't be converted to integer."))
}

impl<'a> Evaluator<'a> {
    pub fn new(thread: &'a mut dyn ThreadView, depth: u32) -> Evaluator<'a> {
        Evaluator { call: Call::new(thread, depth), assigned: BTreeMap::new(), current: 0 }
    }

    /// The value of a node that is a scalar.
    pub fn number(&mut self, node: &Node) -> Result<u128> {
        match &node.op {
            Op::Number(number) => Ok(*number),
            Op::Current => Ok(self.current),
            Op::Address(object) => self.address(object).map(u128::from),
            Op::Convert(operand) => Ok(scalar_of(operand)?.convert(self.number(operand)?, scalar_of(node)?)),
            Op::Binary(operator, scalar, left, right) => {
                operator.apply(*scalar, self.number(left)?, self.number(right)?)
            }
            Op::Choice(nodes) => self.chosen(nodes).and_then(|chosen| self.number(chosen)),
            _ => self.place(node).and_then(|place| self.load(&place, node)),
        }
    }

    fn chosen<'n>(&mut self, [condition, if_true, if_false]: &'n [Node; 3]) -> Result<&'n Node> {
        Ok(if self.number(condition)? != 0 { if_true } else { if_false })
    }

    fn load(&mut self, place: &Place<'_>, node: &Node) -> Result<u128> {
        let (scalar, mut bytes) = (scalar_of(node)?, ScalarBytes::default());
        let size = node.field.map_or(scalar.bytes(), |field| field.bytes() as usize);
        self.read(place, &mut bytes[..size])?;
        let number = scalar.decode_field(u128::from_le_bytes(bytes), node.field);
        // Pointers to one place must be equal, whichever aperture the code has used.
        Ok(match node.ty.kind() {
            Kind::Pointer { space: None, bytes: 8, .. } => {
                self.call.thread.device().generic(None, number as u64).into()
            }
            _ => number,
        })
    }

    fn place<'n>(&mut self, node: &'n Node) -> Result<Place<'n>> {
        let (object, offset) = match &node.op {
            Op::Variable(location) => match self.call.memory_of(location)? {
                Some(address) => (Object::Memory, address),
                None => (Object::Variable(location), 0),
            },
            Op::Constant(value) => (Object::Copy(value.clone()), 0),
            Op::Convenience(name, old) => {
                (Object::Convenience(name, self.assigned.get(name).unwrap_or(old).clone()), 0)
            }
            Op::Builtin(builtin) => (self.builtin(*builtin), 0),
            Op::Target(address, space) => {
                let address = self.number(address)? as u64;
                (Object::Memory, self.call.thread.device().generic(*space, address))
            }
            Op::Part(object, offset) => return Ok(self.place(object)?.moved(*offset)),
            Op::Element(array, index) => {
                return Ok(self.place(array)?.moved((self.number(index)? as u64).wrapping_mul(node.size())));
            }
            Op::VirtualBase(object, slot) => return self.virtual_base(object, *slot),
            Op::Choice(nodes) => return self.chosen(nodes).and_then(|chosen| self.place(chosen)),
            Op::Sequence(first, last) => return self.place(first).and_then(|_| self.place(last)),
            Op::List(items) => (Object::Copy(self.list(&node.ty, items)?), 0),
            Op::Assign { target, value, reads } => (Object::Copy(self.assign(target, value, *reads)?), 0),
            Op::Number(_) | Op::Current | Op::Address(_) | Op::Convert(_) | Op::Binary(..) => {
                let scalar = scalar_of(node)?;
                (Object::Computed(scalar.encode(self.number(node)?).to_le_bytes(), scalar.bytes()), 0)
            }
        };
        Ok(Place { object, offset })
    }

    fn builtin(&self, builtin: Builtin) -> Object<'static> {
        let (thread, one) = (&self.call.thread, |x| Dim3::new(x, 0, 0));
        let Dim3 { x, y, z } = match builtin {
            Builtin::ThreadIndex => thread.geometry().thread_position,
            Builtin::BlockIndex => thread.geometry().block_position,
            Builtin::BlockSize => thread.geometry().block,
            Builtin::GridSize => thread.geometry().grid,
            Builtin::WarpSize => one(thread.device().warp_size),
            Builtin::Warp => one(thread.geometry().warp),
            Builtin::Lane => one(thread.geometry().lane),
        };
        Object::Computed(
            (u128::from(x) | u128::from(y) << 32 | u128::from(z) << 64).to_le_bytes(),
            size_of::<Dim3>(),
        )
    }

    fn virtual_base<'n>(&mut self, object: &'n Node, slot: u64) -> Result<Place<'n>> {
        let (place, mut word) = (self.place(object)?, [0; 8]);
        self.read(&place, &mut word)?;
        self.call.read(u64::from_le_bytes(word).wrapping_sub(slot), &mut word)?;
        Ok(place.moved(u64::from_le_bytes(word)))
    }

    fn list(&mut self, ty: &Type, items: &[Node]) -> Result<Arc<Value>> {
        let mut bytes = Vec::with_capacity(copyable(ty.size())?);
        for item in items {
            bytes.extend(self.bytes(item)?);
        }
        Ok(Arc::new(Value::new(ty.clone(), Contents::Bytes(bytes))))
    }

    fn address(&mut self, object: &Node) -> Result<u64> {
        let place = self.place(object)?;
        match (place.storage(), &place.object) {
            (Storage::Memory(address), _) => Ok(address),
            (_, Object::Variable(Location::Loaded(home, _))) => {
                Ok(self.call.address(*home)?.wrapping_add(place.offset))
            }
            (Storage::Registers, _) => {
                Err(Error::invalid("Can't take address of a variable that is not in memory."))
            }
            _ => Err(Error::invalid("Attempt to take address of value not located in memory.")),
        }
    }

    fn read(&mut self, place: &Place<'_>, into: &mut [u8]) -> Result<()> {
        let range = place.offset as usize..(place.offset as usize).saturating_add(into.len());
        match &place.object {
            Object::Memory => return self.call.read(place.offset, into),
            Object::Variable(location) => return self.call.read_variable(location, place.offset, into),
            Object::Computed(bytes, size) => {
                into.copy_from_slice(bytes[..*size].get(range).ok_or_else(outside)?)
            }
            Object::Copy(value) | Object::Convenience(_, value) => match (&value.contents, place.storage()) {
                (Contents::Bytes(bytes), _) if range.end <= bytes.len() => {
                    into.copy_from_slice(&bytes[range])
                }
                (Contents::Partial(bytes), _) => {
                    let known: Option<Vec<u8>> =
                        bytes.get(range).ok_or_else(outside)?.iter().copied().collect();
                    into.copy_from_slice(&known.ok_or(Error::Unavailable)?);
                }
                (Contents::Failed(error), _) => return Err(error.clone()),
                (_, Storage::Memory(address)) => return self.call.read(address, into),
                _ => return Err(outside()),
            },
        }
        Ok(())
    }

    /// All the bytes of a node's value. Around a bit-field they are zero.
    pub fn bytes(&mut self, node: &Node) -> Result<Vec<u8>> {
        let (place, mut bytes) = (self.place(node)?, vec![0; copyable(node.size())?]);
        self.read(&place, &mut bytes)?;
        if let Some(field) = node.field {
            bytes.iter_mut().zip(field.mask().to_le_bytes()).for_each(|(byte, mask)| *byte &= mask);
        }
        Ok(bytes)
    }

    /// A node's value, which may be unavailable in whole or in part.
    pub fn value(&mut self, node: &Node) -> Result<Value> {
        let mut value = Value { field: node.field, ..Value::new(node.ty.clone(), Contents::Unread) };
        let place = match self.place(node) {
            Err(Error::Unavailable) if matches!(node.op, Op::Variable(_)) => {
                return Ok(Value {
                    contents: Contents::Failed(Error::Unavailable),
                    storage: Storage::Registers,
                    ..value
                });
            }
            place => place?,
        };
        value.storage = place.storage();
        if let (Storage::Memory(_), true) = (value.storage, node.size() > MAX_VALUE_BYTES) {
            return self.read(&place, &mut [0]).map(|()| value);
        }
        let mut bytes = vec![0; copyable(node.size())?];
        value.contents = match self.read(&place, &mut bytes) {
            Ok(()) => Contents::Bytes(bytes),
            Err(Error::Unavailable) if node.scalar.is_none() && node.size() <= MAX_SCATTERED_BYTES => {
                Contents::of(&self.available_bytes(place, node.size()))
            }
            Err(Error::Unavailable) => Contents::Failed(Error::Unavailable),
            Err(error) => return Err(error),
        };
        Ok(value)
    }

    fn available_bytes(&mut self, mut place: Place<'_>, size: u64) -> Vec<Option<u8>> {
        let next = |_| {
            let mut byte = [0];
            let read = self.read(&place, &mut byte);
            place.offset = place.offset.wrapping_add(1);
            read.ok().map(|()| byte[0])
        };
        (0..size).map(next).collect()
    }

    fn assign(&mut self, target: &Node, value: &Node, reads: Reads) -> Result<Arc<Value>> {
        let place = self.place(target)?;
        let old = if reads == Reads::Nothing { None } else { Some(self.load(&place, target)?) };
        self.current = old.unwrap_or(0);
        let mut new = self.value(value)?;
        if let (Some(scalar), Some(_)) = (value.scalar, new.field) {
            new = Value::from_bits(new.ty.clone(), scalar.narrow(new.to_integer()? as u128));
        }
        match (&target.op, target.field) {
            (Op::Convenience(name, _), _) => {
                self.assigned.insert(name.clone(), Arc::new(new.clone()));
            }
            (_, Some(field)) => {
                let mut bytes = ScalarBytes::default();
                self.read(&place, &mut bytes[..field.bytes() as usize])?;
                let bits = u128::from_le_bytes(bytes) & !field.mask()
                    | (new.to_integer()? as u128) << field.shift & field.mask();
                self.write(&place, &bits.to_le_bytes()[..field.bytes() as usize], 0)?;
                new = Value::from_bits(new.ty, scalar_of(target)?.decode_field(bits, Some(field)));
            }
            _ => {
                let is_negative = value.scalar.is_some_and(Scalar::is_signed) && new.to_integer()? < 0;
                self.write(&place, new.bytes()?, if is_negative { u8::MAX } else { 0 })?;
            }
        }
        Ok(Arc::new(match old.filter(|_| reads == Reads::ToGive) {
            Some(old) => Value::from_bits(new.ty, scalar_of(target)?.encode(old)),
            None => Value { storage: Storage::Nowhere, ..new },
        }))
    }

    fn write(&mut self, place: &Place<'_>, bytes: &[u8], above: u8) -> Result<()> {
        match &place.object {
            Object::Memory => self.call.write(place.offset, bytes),
            Object::Variable(location) => self.call.write_variable(location, place.offset, bytes, above),
            Object::Convenience(name, old) => {
                let mut all = old.bytes()?.to_vec();
                let start = all.get_mut(place.offset as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
                start.ok_or_else(outside)?.copy_from_slice(bytes);
                self.assigned.insert(name.to_string(), Arc::new(old.with_bytes(&all)));
                Ok(())
            }
            Object::Copy(_) => Err(Error::invalid("Left operand of assignment is not a modifiable lvalue.")),
            Object::Computed(..) => Err(Error::invalid("Left operand of assignment is not an lvalue.")),
        }
    }
}

fn copyable(size: u64) -> Result<usize> {
    if size > MAX_VALUE_BYTES { Err(Error::TooLarge(size)) } else { Ok(size as usize) }
}

impl Place<'_> {
    fn moved(self, offset: u64) -> Self {
        Place { offset: self.offset.wrapping_add(offset), ..self }
    }

    fn storage(&self) -> Storage {
        match &self.object {
            Object::Memory => Storage::Memory(self.offset),
            Object::Variable(_) => Storage::Registers,
            Object::Copy(value) | Object::Convenience(_, value) => match value.storage {
                Storage::Memory(address) => Storage::Memory(address.wrapping_add(self.offset)),
                _ => Storage::Nowhere,
            },
            Object::Computed(..) => Storage::Nowhere,
        }
    }
}
