//! One instruction as it is lowered: its guard, and the modifiers that have yet to be accounted for.

use std::fmt;

use ptx::syntax::{self, Operand};

use crate::format::Format;
use crate::function::Function;
use crate::ir::{BOOL, Code, Type, Value};
use crate::meeting::Step;
use crate::ops;
use crate::scalar::Scalar;
use crate::unit::one_line;

/// Why a statement cannot be compiled.
pub enum Reject {
    Unsupported(String),
    Invalid(String),
}

pub type Outcome<T = ()> = Result<T, Reject>;

impl Reject {
    /// `what` is a noun phrase.
    pub fn unsupported(what: impl Into<String>) -> Self {
        Self::Unsupported(what.into())
    }

    /// `why` is a clause.
    pub fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(why.into())
    }
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported(what) => write!(f, "unsupported: {what}"),
            Self::Invalid(why) => write!(f, "invalid: {why}"),
        }
    }
}

pub struct Instruction<'f, 'c> {
    pub function: &'f mut Function<'c>,
    pub code: &'c Code,
    pub syntax: &'c syntax::Instruction,
    modifiers: Vec<&'c str>,
    /// What it reads and writes.
    pub step: Step,
}

impl<'f, 'c> Instruction<'f, 'c> {
    pub fn lower(function: &'f mut Function<'c>, syntax: &'c syntax::Instruction) -> Outcome {
        let (code, linked) = (function.code, function.unit.linked);
        let text = linked.module(linked.module_of(function.frame.id)).text().get(syntax.bytes());
        code.comment(format_args!("{}: {}", syntax.line, one_line(text.unwrap_or_default())));
        let modifiers = syntax.modifiers.iter().map(|modifier| modifier.as_str()).collect();
        let mut instruction = Self { function, code, syntax, modifiers, step: Step::default() };
        let lower = ops::lowering(&syntax.opcode).ok_or_else(|| instruction.unsupported())?;
        match &syntax.guard {
            None => lower(&mut instruction)?,
            Some(guard) => {
                let holds = instruction.value(&Operand::Name(guard.predicate.clone()), BOOL)?;
                instruction.step.decide(code.block());
                code.when(if guard.negated { !holds } else { holds }, || lower(&mut instruction))?;
            }
        }
        if !instruction.modifiers.is_empty() {
            return Err(instruction.unsupported());
        }
        instruction.function.flow.add(instruction.step);
        Ok(())
    }

    pub fn unsupported(&self) -> Reject {
        Reject::unsupported(format!("the instruction `{}`", self.syntax.mnemonic()))
    }

    pub fn require(&self, holds: bool) -> Outcome {
        if holds { Ok(()) } else { Err(self.unsupported()) }
    }

    pub fn opcode(&self) -> &'c str {
        &self.syntax.opcode
    }

    /// Takes the first modifier that means something to `interpret`.
    pub fn take_with<T>(&mut self, interpret: impl Fn(&'c str) -> Option<T>) -> Option<T> {
        let (index, meaning) = self
            .modifiers
            .iter()
            .enumerate()
            .find_map(|(index, modifier)| Some((index, interpret(modifier)?)))?;
        self.modifiers.remove(index);
        Some(meaning)
    }

    pub fn take_any(&mut self, names: &[&str]) -> Option<&'c str> {
        let index = self.modifiers.iter().position(|modifier| names.contains(modifier))?;
        Some(self.modifiers.remove(index))
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.take_any(&[name]).is_some()
    }

    /// Takes a modifier that must be one of these.
    pub fn one_of(&mut self, names: &[&str]) -> Outcome<&'c str> {
        self.take_any(names).ok_or_else(|| self.unsupported())
    }

    pub fn choose<T: Copy>(&mut self, meanings: &[(&str, T)]) -> Option<T> {
        self.take_with(|modifier| {
            meanings.iter().find(|(name, _)| *name == modifier).map(|&(_, meaning)| meaning)
        })
    }

    pub fn take_type(&mut self) -> Outcome<Scalar> {
        self.take_with(Scalar::named).ok_or_else(|| self.unsupported())
    }

    /// Takes an integer type of one element, of 16 to 64 bits.
    pub fn take_integer(&mut self) -> Outcome<Type> {
        let ty = self.take_type()?;
        self.require(ty.format.is_none() && ty.count == 1 && (16..=64).contains(&ty.element.bits()))?;
        Ok(ty.element)
    }

    /// Takes `.u32`, `.s32` or `.b32`.
    pub fn take_word(&mut self) -> Outcome<Type> {
        let ty = self.take_integer()?;
        self.require(ty.bits() == 32).map(|()| ty)
    }

    /// Takes a type that has arithmetic.
    pub fn take_float(&mut self) -> Outcome<(Scalar, Format)> {
        let ty = self.take_type()?;
        match ty.format {
            Some(format @ (Format::F16 | Format::Bf16 | Format::F32 | Format::F64)) => Ok((ty, format)),
            _ => Err(self.unsupported()),
        }
    }

    pub fn has_float_type(&self) -> bool {
        self.modifiers.iter().any(|modifier| Scalar::named(modifier).is_some_and(|ty| ty.format.is_some()))
    }

    pub fn operands(&self) -> &'c [Operand] {
        &self.syntax.operands
    }

    pub fn expect_operands(&self, count: usize) -> Outcome {
        match self.operands().len() {
            found if found == count => Ok(()),
            found => Err(Reject::invalid(format!(
                "`{}` takes {count} operands, not {found}",
                self.syntax.mnemonic()
            ))),
        }
    }

    pub fn operand(&self, index: usize) -> Outcome<&'c Operand> {
        self.operands().get(index).ok_or_else(|| Reject::invalid("an operand is missing"))
    }

    /// Reads the operands after the first, which must be the last.
    pub fn sources<const N: usize>(&mut self, types: [impl Into<Scalar>; N]) -> Outcome<[Value<'c>; N]> {
        self.expect_operands(N + 1)?;
        let mut values = [self.code.integer(BOOL, 0); N];
        for (index, ty) in types.into_iter().enumerate() {
            values[index] = self.read(index + 1, ty)?;
        }
        Ok(values)
    }

    /// Computes the first operand from the others, an element at a time if the type packs several.
    pub fn map<const N: usize>(
        &mut self,
        ty: Scalar,
        compute: impl Fn([Value<'c>; N]) -> Value<'c>,
    ) -> Outcome {
        let sources = self.sources([ty; N])?;
        let element = |index| compute(sources.map(|source| source.part(ty.element, index)));
        self.write(0, Value::join(&Vec::from_iter((0..ty.count).map(element))))
    }

    /// Whether anything can tell which NaN the first operand holds.
    pub fn is_observed(&self) -> bool {
        !matches!(self.operands(), [Operand::Name(name), ..] if !self.function.frame.observed.contains(name))
    }
}
