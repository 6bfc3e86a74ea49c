//! Reading and writing operands.

use ptx::syntax::{Address, Name, Operand};

use crate::format::Format;
use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{BOOL, S64, Slot, Space, Type, U64, Value};
use crate::ops::special;
use crate::scalar::Scalar;
use crate::scope::Binding;

const COMPONENTS: [[&str; 4]; 2] = [["x", "y", "z", "w"], ["r", "g", "b", "a"]];

impl<'c> Instruction<'_, 'c> {
    /// The bits of the operand at `index`. A wider register is truncated.
    pub fn read(&mut self, index: usize, ty: impl Into<Scalar>) -> Outcome<Value<'c>> {
        self.value(self.operand(index)?, ty)
    }

    /// A wider register gets the value extended as its type says.
    pub fn write(&mut self, index: usize, value: Value<'c>) -> Outcome {
        self.assign(self.operand(index)?, value)
    }

    /// Writes `d` or `d|p`.
    pub fn write_pair(&mut self, index: usize, value: Value<'c>, flag: Value<'c>) -> Outcome {
        match self.operand(index)? {
            Operand::Pair(first, second) => {
                self.assign(first, value).and_then(|()| self.assign(second, flag))
            }
            only => self.assign(only, value),
        }
    }

    pub fn value(&mut self, operand: &Operand, ty: impl Into<Scalar>) -> Outcome<Value<'c>> {
        let scalar = ty.into();
        let ty = scalar.whole();
        let value = match operand {
            Operand::Integer(_) | Operand::Float32(_) | Operand::Float64(_) => {
                let bits = literal(operand, scalar)
                    .ok_or_else(|| Reject::invalid("a constant does not suit its type"))?;
                return Ok(self.code.integer(ty, bits));
            }
            Operand::Name(name) => self.named(name, None, ty)?,
            Operand::Component { name, suffix } => self.named(name, Some(suffix), ty)?,
            Operand::Offset { name, offset } => self.named(name, None, ty)? + *offset,
            Operand::Element { array, index } => self.element(array, index)?.bits().to(ty),
            Operand::Not(predicate) => !self.value(predicate, BOOL)?,
            Operand::Vector(elements) if elements.len() == 1 => return self.value(&elements[0], scalar),
            _ => return Err(Reject::invalid("a source is not a register, a constant or a variable")),
        };
        check_fit(value.ty, ty).map(|()| value.to(ty))
    }

    pub fn assign(&mut self, operand: &Operand, value: Value<'c>) -> Outcome {
        let (name, suffix) = match operand {
            Operand::Sink => return Ok(()),
            Operand::Name(name) => (name, None),
            Operand::Component { name, suffix } => (name, Some(suffix)),
            Operand::Vector(elements) if elements.len() == 1 => return self.assign(&elements[0], value),
            _ => return Err(Reject::invalid("its destination is not a register")),
        };
        let (slot, element, index) = self.register(name, suffix)?;
        check_fit(element, value.ty)?;
        self.step.write(slot.pointer);
        slot.set(if element == slot.ty { value } else { slot.get().with_part(value.to(element), index) });
        Ok(())
    }

    /// Reads `{a, b}` or a vector register.
    pub fn elements(&mut self, operand: &Operand, ty: Scalar, count: u32) -> Outcome<Vec<Value<'c>>> {
        self.components(operand, count)?.iter().map(|element| self.value(element, ty)).collect()
    }

    pub fn assign_elements(&mut self, operand: &Operand, values: &[Value<'c>]) -> Outcome {
        let elements = self.components(operand, values.len() as u32)?;
        elements.iter().zip(values).try_for_each(|(element, &value)| self.assign(element, value))
    }

    /// How many elements an operand has.
    pub fn count(&mut self, operand: &Operand) -> u32 {
        match operand {
            Operand::Vector(elements) => elements.len() as u32,
            Operand::Name(name) => match self.function.lookup(name) {
                Some(Binding::Register { count, .. }) => count,
                None if special::VECTORS.contains(&name.as_str()) => 4,
                _ => 1,
            },
            _ => 1,
        }
    }

    fn components(&mut self, operand: &Operand, count: u32) -> Outcome<Vec<Operand>> {
        match (operand, self.count(operand)) {
            (Operand::Sink, _) => Ok(vec![Operand::Sink; count as usize]),
            (_, found) if found != count => {
                Err(Reject::invalid(format!("it moves {count} values but names {found}")))
            }
            (Operand::Vector(elements), _) => Ok(elements.clone()),
            (Operand::Name(name), 2..=4) => {
                let component = |suffix: &&'static str| Operand::Component {
                    name: name.clone(),
                    suffix: Name::new_static(suffix),
                };
                Ok(COMPONENTS[0][..count as usize].iter().map(component).collect())
            }
            (_, 1) => Ok(vec![operand.clone()]),
            _ => Err(Reject::unsupported("a register of eight elements")),
        }
    }

    /// The memory operand at `index`. A variable that it names says by itself which space it is in.
    pub fn pointer(&mut self, index: usize, space: Space) -> Outcome<Value<'c>> {
        match self.operand(index)? {
            Operand::Address(Address { base: None, offset }) => {
                Ok(self.code.integer(U64, *offset).pointer(space))
            }
            Operand::Address(Address { base: Some(name), offset }) => match self.binding(name)? {
                Binding::Memory { pointer, .. } => {
                    self.step.variable = pointer.identity();
                    Ok(pointer.offset(*offset))
                }
                _ => Ok(self.named(name, None, U64)?.pointer(space).offset(*offset)),
            },
            Operand::Element { array, index } => self.element(array, index),
            _ => Err(Reject::invalid("an address in brackets is needed")),
        }
    }

    pub fn binding(&mut self, name: &Name) -> Outcome<Binding<'c>> {
        match self.function.lookup(name) {
            Some(Binding::Unusable(what)) => Err(Reject::unsupported(format!("`{name}`, {what}"))),
            Some(binding) => Ok(binding),
            None => Err(Reject::invalid(format!("`{name}` is not declared"))),
        }
    }

    fn element(&mut self, array: &Name, index: &Address) -> Outcome<Value<'c>> {
        let Binding::Memory { pointer, variable } = self.binding(array)? else {
            return Err(Reject::invalid(format!("`{array}` is not an array")));
        };
        let position = match &index.base {
            Some(register) => self.named(register, None, S64)?.signed().to(S64) + index.offset,
            None => self.code.integer(S64, index.offset),
        };
        let stride = variable.element_size();
        Ok(self.code.assign(pointer.ty, format_args!("getelementptr [{stride} x i8], {pointer}, {position}")))
    }

    /// A register in its own width, or an address or a special register in the wanted one.
    fn named(&mut self, name: &Name, suffix: Option<&Name>, wanted: Type) -> Outcome<Value<'c>> {
        if self.function.lookup(name).is_none()
            && let Some(value) = special::read(self, name, suffix.map(Name::as_str))?
        {
            return Ok(value.to(wanted));
        }
        match self.binding(name)? {
            Binding::Memory { pointer, .. } => {
                self.step.expose(pointer);
                Ok(pointer.bits().to(wanted))
            }
            Binding::Variadic(address) => Ok(address.get().to(wanted)),
            Binding::Function(Some(id)) => {
                let symbol = self.function.unit.address_of(id);
                Ok(self.code.named(Type::Pointer(Space::Generic), symbol).bits().to(wanted))
            }
            Binding::Function(None) => {
                Err(Reject::unsupported(format!("the address of `{name}`, which the module does not define")))
            }
            _ => {
                let (slot, element, index) = self.register(name, suffix)?;
                self.step.read(slot.pointer);
                Ok(slot.get().part(element, index))
            }
        }
    }

    /// A register's slot, and the type and index of the element that is meant.
    fn register(&mut self, name: &Name, suffix: Option<&Name>) -> Outcome<(Slot<'c>, Type, u32)> {
        let Binding::Register { slot, count } = self.binding(name)? else {
            return Err(Reject::invalid(format!("`{name}` is not a register")));
        };
        let Some(suffix) = suffix else { return Ok((slot, slot.ty, 0)) };
        match component(suffix) {
            Some(index) if index < count as usize => {
                Ok((slot, Type::Unsigned(slot.ty.bits() / count), index as u32))
            }
            _ => Err(Reject::invalid(format!("`{name}` has no element `{suffix}`"))),
        }
    }
}

/// The index of the element that a suffix names.
pub fn component(suffix: &str) -> Option<usize> {
    COMPONENTS.iter().find_map(|names| names.iter().position(|&name| name == suffix))
}

fn check_fit(register: Type, value: Type) -> Outcome {
    if (register == BOOL) != (value == BOOL) {
        Err(Reject::invalid("a predicate stands for a number, or a number for a predicate"))
    } else if register.bits() < value.bits() && value.bits() > 32 {
        Err(Reject::invalid(format!(
            "a {}-bit register stands where {} bits are needed",
            register.bits(),
            value.bits()
        )))
    } else {
        Ok(())
    }
}

fn literal(operand: &Operand, ty: Scalar) -> Option<i128> {
    Some(match (operand, ty.format, ty.whole().bits()) {
        (&Operand::Integer(value), _, 1) => (value != 0).into(),
        (&Operand::Integer(value), Some(Format::F32), 32) => (value as f32).to_bits().into(),
        (&Operand::Integer(value), Some(Format::F64), _) => (value as f64).to_bits().into(),
        (&Operand::Integer(value), ..) => value.into(),
        (&Operand::Float32(bits), _, 32) => bits.into(),
        (&Operand::Float32(bits), _, 64) => f64::from(f32::from_bits(bits)).to_bits().into(),
        (&Operand::Float64(bits), _, 32) => (f64::from_bits(bits) as f32).to_bits().into(),
        (&Operand::Float64(bits), _, 64) => bits.into(),
        _ => return None,
    })
}
