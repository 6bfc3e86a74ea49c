//! Atomic operations and fences.

use std::fmt;

use super::float::{compute, extreme_of};
use super::memory::{take_cache_hints, take_count, take_space};
use crate::format::{Finish, Format};
use crate::instruction::{Instruction, Outcome};
use crate::ir::{BOOL, Space, Type, Value};
use crate::rounding::Rounding;
use crate::scalar::Scalar;

/// An order of memory accesses, by LLVM's name.
#[derive(Clone, Copy)]
pub struct Ordering(&'static str);

impl Ordering {
    const RELAXED: Self = Self("monotonic");
    const SEQUENTIAL: Self = Self("seq_cst");

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "relaxed" => Self::RELAXED,
            "acquire" => Self("acquire"),
            "release" => Self("release"),
            "acq_rel" => Self("acq_rel"),
            "sc" => Self::SEQUENTIAL,
            _ => return None,
        })
    }

    /// What is left of it when a compare-and-swap writes nothing.
    fn of_reading(self) -> Self {
        match self.0 {
            "release" => Self::RELAXED,
            "acq_rel" => Self("acquire"),
            _ => self,
        }
    }
}

impl fmt::Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The scope as the IR spells it before an order. There are no clusters, so the device stands in for one.
pub fn take_scope(i: &mut Instruction<'_, '_>) -> &'static str {
    match i.take_any(&["cta", "cluster", "gpu", "gl", "sys"]) {
        Some("cta") => "syncscope(\"workgroup\") ",
        Some("sys") => "",
        _ => "syncscope(\"agent\") ",
    }
}

/// `membar` and `fence`.
pub fn fence(i: &mut Instruction<'_, '_>) -> Outcome {
    // Two addresses of the same memory need no more than any fence gives.
    let is_between_aliases = i.take("proxy") && i.one_of(&["alias"]).map(|_| true)?;
    let usual = if i.opcode() == "membar" || is_between_aliases { "sc" } else { "acq_rel" };
    let order = i.take_any(&["sc", "acq_rel", "acquire", "release"]).unwrap_or(usual);
    let (order, scope) = (Ordering::named(order).unwrap_or(Ordering::SEQUENTIAL), take_scope(i));
    i.code.statement(format_args!("fence {scope}{order}"));
    i.expect_operands(0)
}

/// One element in memory, and how it is accessed.
#[derive(Clone, Copy)]
struct Target<'c> {
    pointer: Value<'c>,
    scope: &'static str,
    order: Ordering,
}

impl<'c> Target<'c> {
    fn modify(self, operation: &str, operand: Value<'c>) -> Value<'c> {
        let Self { pointer, scope, order } = self;
        pointer
            .code
            .assign(operand.ty, format_args!("atomicrmw {operation} {pointer}, {operand} {scope}{order}"))
    }

    fn compare_and_swap(self, expected: Value<'c>, new: Value<'c>) -> Value<'c> {
        let (Self { pointer, scope, order }, ty) = (self, new.ty);
        let text = format!("cmpxchg {pointer}, {expected}, {new} {scope}{order} {}", order.of_reading());
        let outcome = pointer.code.assign(Type::Void, text).bare();
        pointer.code.assign(ty, format_args!("extractvalue {{ {ty}, i1 }} {outcome}, 0"))
    }

    /// Applies any function, by swapping until nobody has come between.
    fn retry(self, ty: Type, update: impl Fn(Value<'c>) -> Value<'c>) -> Value<'c> {
        let (Self { pointer, scope, .. }, code) = (self, self.pointer.code);
        let (guess, again, done) = (code.slot("guess", ty), code.label(), code.label());
        guess.set(code.assign(
            ty,
            format_args!("load atomic {ty}, {pointer} {scope}monotonic, align {}", ty.bits() / 8),
        ));
        code.begin(again);
        let expected = guess.get();
        let found = self.compare_and_swap(expected, update(expected));
        guess.set(found);
        code.branch(found.is(expected), done, again);
        code.begin(done);
        found
    }

    /// The hardware's own operations treat subnormal numbers and NaNs differently from one target to the next.
    fn modify_floats(self, operation: &str, (ty, format): (Scalar, Format), operand: Value<'c>) -> Value<'c> {
        let (code, finish) = (self.pointer.code, Finish { is_observed: true, ..Finish::default() });
        // In global memory, but not in shared, an addition of `f32` flushes subnormal numbers.
        let flushes = match self.pointer.ty {
            _ if format != Format::F32 => None,
            Type::Pointer(Space::Shared) => None,
            Type::Pointer(Space::Generic) => Some(!code.call(BOOL, "llvm.amdgcn.is.shared", &[self.pointer])),
            _ => Some(code.integer(BOOL, 1)),
        };
        let flush =
            |bits: Value<'c>| flushes.map_or(bits, |flushes| bits.except(flushes, format.flush(bits, true)));
        self.retry(ty.whole(), |old| {
            let element = |index| {
                let pair = [old, operand].map(|packed| flush(packed.part(ty.element, index)));
                let new = match operation {
                    "add" => compute("add", &pair, format, Rounding::Nearest),
                    _ => extreme_of(pair, format, operation == "min"),
                };
                finish.apply(format, flush(new))
            };
            Value::join(&Vec::from_iter((0..ty.count).map(element)))
        })
    }
}

/// `atom`, and `red`, which is the same without a result. Each element of a vector is atomic by itself.
pub fn atomic(i: &mut Instruction<'_, '_>) -> Outcome {
    let (space, scope, count, hints) = (take_space(i), take_scope(i), take_count(i), take_cache_hints(i));
    let order = i.take_with(Ordering::named).unwrap_or(Ordering::RELAXED);
    let operation = i.one_of(&["and", "or", "xor", "exch", "cas", "add", "inc", "dec", "min", "max"])?;
    let (ty, returns, _) = (i.take_type()?, i.opcode() == "atom", i.take("noftz"));
    let (address, last) = (usize::from(returns), usize::from(returns) + 1 + usize::from(operation == "cas"));
    i.require((16..=64).contains(&ty.element.bits()) && !matches!(space, Space::Local | Space::Constant))?;
    i.require(ty.format.is_none() || matches!(operation, "add" | "min" | "max" | "exch"))?;
    i.expect_operands(last + 1 + hints)?;
    if returns {
        i.poll();
    }
    let pointer = i.pointer(address, space)?;
    let (first, operands) =
        (i.elements(i.operand(address + 1)?, ty, count)?, i.elements(i.operand(last)?, ty, count)?);
    let mut results = Vec::new();
    for (index, (first, operand)) in (0..).zip(first.into_iter().zip(operands)) {
        let target =
            Target { pointer: pointer.offset(index * i64::from(ty.whole().bits() / 8)), scope, order };
        results.push(match (operation, ty.format) {
            ("cas", _) => target.compare_and_swap(first, operand),
            ("exch", _) => target.modify("xchg", operand),
            (_, Some(format)) => {
                i.function.unit.is_approximate.set(true);
                target.modify_floats(operation, (ty, format), operand)
            }
            ("inc" | "dec", _) => target.modify(&format!("u{operation}_wrap"), operand),
            ("min" | "max", _) if !ty.element.is_signed() => target.modify(&format!("u{operation}"), operand),
            _ => target.modify(operation, operand),
        });
    }
    if returns { i.assign_elements(i.operand(0)?, &results) } else { Ok(()) }
}
