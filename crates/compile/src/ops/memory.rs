//! Moves, loads, stores and addresses.
//!
//! Shared and local addresses are offsets in LDS and scratch memory. Constant variables and a kernel's parameters lie in
//! global memory, so their addresses are generic ones too.

use ptx::link::Symbol;
use ptx::syntax::StateSpace;

use super::atomic::{Ordering, take_scope};
use crate::instruction::{Instruction, Outcome};
use crate::ir::{BOOL, Space, Type, U64, Value};
use crate::scalar::Scalar;

/// Takes a state space, if the instruction names one. The parameters of functions and calls are local memory.
pub fn take_space(i: &mut Instruction<'_, '_>) -> Space {
    let is_kernels = i.function.syntax().is_kernel || i.opcode() == "cvta";
    let spaces = [
        ("global", Space::Global),
        ("shared", Space::Shared),
        ("shared::cta", Space::Shared),
        ("local", Space::Local),
        ("const", Space::Constant),
        ("param", if is_kernels { Space::Constant } else { Space::Local }),
        ("param::entry", Space::Constant),
        ("param::func", Space::Local),
    ];
    i.choose(&spaces).unwrap_or(Space::Generic)
}

/// Takes the modifiers that only steer caches, and says how many operands they add.
pub fn take_cache_hints(i: &mut Instruction<'_, '_>) -> usize {
    let has_policy = i.take("L2::cache_hint");
    let is_hint = |modifier: &str| {
        matches!(modifier, "ca" | "cg" | "cs" | "lu" | "wb" | "wt" | "nc" | "unified" | "L1" | "L2")
            || modifier.starts_with("L1::")
            || modifier.starts_with("L2::")
    };
    while i.take_with(|modifier| is_hint(modifier).then_some(())).is_some() {}
    has_policy.into()
}

pub fn take_count(i: &mut Instruction<'_, '_>) -> u32 {
    i.choose(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
}

/// With vectors on one side only, it packs or unpacks.
pub fn mov(i: &mut Instruction<'_, '_>) -> Outcome {
    i.expect_operands(2)?;
    let (count, ty, to, from) = (take_count(i), i.take_type()?, i.operand(0)?, i.operand(1)?);
    let part = |parts: u32| {
        (ty.whole().bits() >= 8 * parts && parts > 0).then(|| Type::Unsigned(ty.whole().bits() / parts))
    };
    let values = match (count, i.count(to), i.count(from)) {
        (2.., ..) | (_, 1, 1) => i.elements(from, ty, count)?,
        (_, 1, parts @ (2 | 4)) => {
            let part = part(parts).ok_or_else(|| i.unsupported())?;
            vec![Value::join(&i.elements(from, part.into(), parts)?)]
        }
        (_, parts @ (2 | 4), 1) => {
            let (part, whole) = (part(parts).ok_or_else(|| i.unsupported())?, i.value(from, ty)?);
            (0..parts).map(|index| whole.part(part, index)).collect()
        }
        _ => return Err(i.unsupported()),
    };
    i.assign_elements(to, &values)
}

/// The modifiers that loads and stores share.
struct Access {
    space: Space,
    ty: Scalar,
    count: u32,
    is_volatile: bool,
    /// The scope and the order, as the IR spells them.
    atomic: Option<String>,
}

impl Access {
    fn take(i: &mut Instruction<'_, '_>, orders: &[&str]) -> Outcome<Self> {
        // A load that passes the first cache by is how older code polls.
        let is_uncached = i.syntax.opcode == "ld" && i.take("cg");
        let (space, count, ty, hints) = (take_space(i), take_count(i), i.take_type()?, take_cache_hints(i));
        i.expect_operands(2 + hints)?;
        i.take("weak");
        let is_volatile = i.take_any(&["volatile", "cv", "mmio"]).is_some() || is_uncached;
        let order = i.take_any(orders).and_then(Ordering::named);
        let atomic = order.map(|order| format!("{}{order}", take_scope(i)));
        i.require(ty.element != BOOL && (atomic.is_none() || ty.whole().bits() <= 64))?;
        Ok(Self { space, ty, count, is_volatile, atomic: atomic.filter(|_| space != Space::Local) })
    }

    fn bytes(&self) -> u32 {
        self.ty.whole().bits() / 8
    }

    fn vector(&self) -> Type {
        Type::Vector { count: self.count, bits: self.ty.whole().bits() }
    }

    /// What follows the opcode, and what follows the pointer, for an access to so many elements.
    fn spelling(&self, count: u32) -> (&'static str, String) {
        let alignment = count * self.bytes();
        match &self.atomic {
            Some(order) => (" atomic", format!(" {order}, align {alignment}")),
            None => (if self.is_volatile { " volatile" } else { "" }, format!(", align {alignment}")),
        }
    }

    /// LLVM has no atomic vectors, and PTX promises no more than that each element is atomic.
    fn is_by_element(&self) -> bool {
        self.count == 1 || self.atomic.is_some()
    }
}

pub fn load(i: &mut Instruction<'_, '_>) -> Outcome {
    let (access, code) = (Access::take(i, &["relaxed", "acquire"])?, i.code);
    if access.is_volatile || access.atomic.is_some() {
        i.poll();
    }
    let (pointer, element) = (i.pointer(1, access.space)?, access.ty.whole());
    i.step.load(pointer);
    let load = |ty: Type, index: u32, count: u32| {
        let ((kind, rest), place) = (access.spelling(count), pointer.offset((index * access.bytes()).into()));
        code.assign(ty, format_args!("load{kind} {ty}, {place}{rest}"))
    };
    let values: Vec<_> = if access.is_by_element() {
        (0..access.count).map(|index| load(element, index, 1)).collect()
    } else {
        let vector = load(access.vector(), 0, access.count);
        (0..access.count)
            .map(|index| code.assign(element, format_args!("extractelement {vector}, i32 {index}")))
            .collect()
    };
    i.assign_elements(i.operand(0)?, &values)
}

pub fn store<'c>(i: &mut Instruction<'_, 'c>) -> Outcome {
    let (access, code) = (Access::take(i, &["relaxed", "release"])?, i.code);
    let (pointer, values) =
        (i.pointer(0, access.space)?, i.elements(i.operand(1)?, access.ty, access.count)?);
    i.require(pointer.ty != Type::Pointer(Space::Constant))?;
    i.step.store(pointer);
    if pointer.ty == Type::Pointer(Space::Shared) {
        i.function.flow.add_shared_store(code.block());
    }
    let store = |value: Value<'c>, index: u32, count: u32| {
        let ((kind, rest), place) = (access.spelling(count), pointer.offset((index * access.bytes()).into()));
        code.statement(format_args!("store{kind} {value}, {place}{rest}"));
    };
    if access.is_by_element() {
        (0..).zip(values).for_each(|(index, value)| store(value, index, 1));
    } else {
        let insert = |vector: Value<'c>, (index, value)| {
            code.assign(vector.ty, format_args!("insertelement {vector}, {value}, i32 {index}"))
        };
        let empty = code.named(access.vector(), "poison".into());
        store(values.into_iter().enumerate().fold(empty, insert), 0, access.count);
    }
    Ok(())
}

pub fn cvta(i: &mut Instruction<'_, '_>) -> Outcome {
    let (is_from_generic, space, ty) = (i.take("to"), take_space(i), i.take_integer()?);
    let narrow = Type::Unsigned(Type::Pointer(space).bits());
    i.require(space != Space::Generic && (ty == U64 || (is_from_generic && ty == narrow)))?;
    let [address] = i.sources([ty])?;
    let converted = match space {
        _ if narrow == U64 => address,
        // An aperture starts at a multiple of 2^32.
        _ if is_from_generic => address.to(narrow).to(ty),
        _ => address.pointer(space).cast("addrspacecast", Type::Pointer(Space::Generic)).bits(),
    };
    i.write(0, converted)
}

pub fn isspacep(i: &mut Instruction<'_, '_>) -> Outcome {
    let space = i.one_of(&[
        "global",
        "shared",
        "shared::cta",
        "shared::cluster",
        "local",
        "const",
        "param",
        "param::entry",
    ])?;
    let ([address], code, unit) = (i.sources([U64])?, i.code, i.function.unit);
    let is_in =
        |aperture| code.call(BOOL, &format!("llvm.amdgcn.is.{aperture}"), &[address.pointer(Space::Generic)]);
    let is_constant = || {
        let constants = unit.linked.variable_ids().filter(|&id| !unit.linked.is_replaced(id));
        constants.filter(|&id| unit.linked.variable(id).space == StateSpace::Const).fold(
            code.integer(BOOL, 0),
            |found, id| {
                let start =
                    code.named(Type::Pointer(Space::Constant), unit.refer(Symbol::Variable(id))).bits();
                found | (address - start).below(unit.linked.variable(id).size())
            },
        )
    };
    let answer = match space {
        "global" => !(is_in("shared") | is_in("private") | is_constant()),
        "local" => is_in("private"),
        "const" => is_constant(),
        "param" | "param::entry" => super::special::is_among_parameters(address),
        _ => is_in("shared"),
    };
    i.write(0, answer)
}

/// Advice for caches, which changes no result. A policy is opaque, and no access looks at it.
pub fn hint(i: &mut Instruction<'_, '_>) -> Outcome {
    take_space(i);
    take_cache_hints(i);
    if i.opcode() != "createpolicy" {
        return Ok(());
    }
    i.one_of(&["fractional", "range", "cvt"])?;
    i.one_of(&["b64"])?;
    i.write(0, i.code.integer(U64, 0))
}
