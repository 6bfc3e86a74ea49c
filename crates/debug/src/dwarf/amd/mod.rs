//! Where variables lie in AMD's machine code, whose DWARF is as the linker left it.
//!
//! Upstream clang writes standard expressions, but leaves address spaces and lanes to be understood. AMD's own compiler
//! spells them out, in the operations of LLVM's "DWARF Extensions For Heterogeneous Debugging".

mod arms;
mod evaluate;
pub mod lds;
mod number;
mod operations;
mod place;
pub mod results;
#[cfg(test)]
mod tests;
pub mod text;

use std::sync::Arc;

use evaluate::space;
use gimli::{DebugAddrIndex, Encoding, UnitOffset};
use lds::SharedLayout;
use machine::fault::Space;
use number::{Base, Number};
use operations::{Decoded, Op, Referents, decode};
pub use place::Place;
use place::Register;

use super::Scope;
use super::entry::{Entry, Slice};
use super::flow::Flow;
use super::location::{Location, Source};
use crate::expression::call::Call;
use crate::target::Function;
use crate::target::code::Home;
use crate::value::types::{Kind, Type};
use crate::value::{Error, Result, Scalar};

/// `DW_AT_LLVM_address_space`
const ADDRESS_SPACE: gimli::DwAt = gimli::DwAt(0x3e10);
/// The last release known to give private memory the address class 1, which is now that of generic addresses.
const LAST_WITH_OLD_CLASSES: u32 = 19;

/// The runs of DWARF's register numbers: the first, how many, and the prefix and first number of their names. Waves of
/// 32 and of 64 lanes have runs of their own.
const REGISTER_FILES: [(u64, u64, &str, u64); 6] = [
    (32, 64, "s", 0),
    (1088, 42, "s", 64),
    (1536, 256, "v", 0),
    (2048, 256, "a", 0),
    (2560, 256, "v", 0),
    (3072, 256, "a", 0),
];
const MASK_REGISTERS: [(u64, &str); 4] = [(1, "exec"), (17, "exec"), (512, "vcc"), (768, "vcc")];

/// A location that has to be worked out for each thread.
#[derive(Clone, Debug)]
pub struct Expression(Arc<[Op]>);

impl Expression {
    pub fn place(&self, call: &mut Call<'_>) -> Result<Place> {
        evaluate::evaluate(&self.0, call)
    }
}

fn malformed() -> Error {
    Error::invalid("The variable's DWARF expression is malformed.")
}

fn computed(ops: impl Into<Arc<[Op]>>) -> Location {
    Location::Computed(Expression(ops.into()))
}

/// That of a register from one of its bytes on. A vector's lanes lie side by side.
pub fn in_register(function: &Function, index: u32, start: u64) -> Location {
    let register = Op::Register(Some(Register::of(function, index)));
    computed([register, Op::Number(Number::generic(start)), Op::Offset(8)])
}

/// The space of a pointer type that holds an offset.
pub fn pointer_space(pointer: &Entry) -> Option<Space> {
    let is_old = pointer.clang_release().is_some_and(|release| release <= LAST_WITH_OLD_CLASSES);
    match (pointer.number(ADDRESS_SPACE), pointer.number(gimli::DW_AT_address_class)) {
        (Some(space::LOCAL), _) | (None, Some(2 | space::LOCAL)) => Some(Space::Shared),
        (Some(space::PRIVATE_LANE), _) | (None, Some(space::PRIVATE_LANE)) => Some(Space::Local),
        (None, Some(1)) if is_old => Some(Space::Local),
        _ => None,
    }
}

/// Whether a variable has one place for all the calls of its function.
pub fn is_static(entry: &Entry) -> bool {
    let expression = entry.attribute(gimli::DW_AT_location).and_then(|location| location.exprloc_value());
    expression.and_then(|expression| decode_in(entry, expression.0, None).ok()).is_some_and(
        |Decoded { ops, .. }| {
            let is_in_lds =
                |pair: &[Op]| matches!(pair, [Op::Number(Number { bits: space::LOCAL, .. }), Op::InSpace]);
            let has_address =
                ops.iter().any(|op| matches!(op, Op::Address(_))) || ops.windows(2).any(is_in_lds);
            has_address && !ops.iter().any(|op| matches!(op, Op::Register(_) | Op::Frame))
        },
    )
}

/// The function that declares a static variable. Where that has only been inlined, clang 19 leaves it without a name, and
/// it is known by its line. Of a template's instances it is the one whose arguments give the variable's type, if one is.
pub fn owner(variable: &Entry) -> Option<Entry> {
    let parent = variable.function()?;
    if parent.symbol().is_some() {
        return Some(parent);
    }
    let file = |entry: &Entry| entry.descriptions().find_map(|it| it.number(gimli::DW_AT_decl_file));
    let may_hold = |function: &Entry| {
        function.attribute(gimli::DW_AT_inline).is_some()
            && function.unit() == variable.unit()
            && file(function) == file(variable)
            && function.line() <= variable.line()
            && function.name().is_some_and(|name| name != "operator()")
    };
    let mut functions = Vec::from_iter(variable.tree.entries(&[gimli::DW_TAG_subprogram]).filter(may_hold));
    let nearest = functions.iter().map(Entry::line).max()?;
    functions.retain(|function| function.line() == nearest);
    let ty = variable.ty();
    let element = if let Kind::Array { element, .. } = ty.kind() { element } else { &ty };
    let is_element =
        |child: Entry| child.tag() == gimli::DW_TAG_template_type_parameter && child.ty().is_like(element);
    if functions.len() > 1 {
        functions.retain(|function| function.children().any(is_element));
    }
    functions.pop().filter(|_| functions.is_empty())
}

/// That of a variable outside the frame, or of an enumerator.
pub fn locate_static(entry: &Entry, ty: &Type, shared: Option<&SharedLayout>) -> Location {
    if lds::unplaced(entry).is_some() {
        return match shared.map(|shared| shared.variables.get(&entry.index)) {
            Some(Some(&address)) => Location::Memory(Home::At(address)),
            Some(None) => Location::Unknown(Error::invalid(
                "Its place in LDS is not recorded and cannot be worked out. Read it by address, as in `x/8x local#0`.",
            )),
            None => Location::Unknown(Error::NoFrame),
        };
    }
    let Some(expression) = entry.attribute(gimli::DW_AT_location).and_then(|it| it.exprloc_value()) else {
        return constant(entry, ty).unwrap_or(Location::Unknown(Error::Unavailable));
    };
    let ops = match decode_in(entry, expression.0, None) {
        Ok(decoded) => decoded.ops,
        Err(error) => return Location::Unknown(error),
    };
    let [Op::Address(address @ 1..), ref rest @ ..] = ops[..] else { return computed(ops) };
    match managed_pointer(entry, address) {
        Some(pointer) => computed([Op::Address(pointer), Op::Load(size_of::<u64>() as u8, None)]),
        None if rest.is_empty() => Location::Memory(Home::At(address)),
        None => computed(ops),
    }
}

/// A `__managed__` variable is described where its first value is kept. The code reaches it through a pointer.
fn managed_pointer(entry: &Entry, address: u64) -> Option<u64> {
    let variables = &entry.tree.dwarf().variables;
    let described = variables.iter().find(|variable| variable.home == Some(Home::At(address)))?;
    let symbol = described.symbol.strip_suffix(".managed")?;
    let Home::At(pointer) = variables.iter().find(|variable| variable.symbol == symbol)?.home? else {
        return None;
    };
    Some(pointer)
}

fn constant(entry: &Entry, ty: &Type) -> Option<Location> {
    Some(Location::among(ty.size(), [Source::Constant(entry.constant(ty.size())?)]))
}

/// That of any variable that a frame can see.
pub fn locate(entry: &Entry, ty: &Type, scope: &Scope) -> Location {
    if is_static(entry) {
        return locate_static(entry, ty, scope.shared.as_deref());
    }
    let is_in_prologue = scope.pc.index() < scope.flow.function.body as usize;
    // One place for the whole function holds nothing until the prologue has put it there.
    let is_due = !is_in_prologue
        || entry.attribute(gimli::DW_AT_location).is_none_or(|it| it.exprloc_value().is_none());
    let described = entry.location_at(scope.address()).filter(|expression| is_due && !expression.is_empty());
    let found = described.and_then(|expression| match decode_in(entry, expression, Some(&scope.flow)) {
        Ok(Decoded { ops, is_extended: true }) => Some(computed(ops)),
        Ok(Decoded { mut ops, is_extended: false }) => {
            forget_other_arms(&mut ops, scope);
            as_upstream_means(ops, ty, frame_register(scope))
        }
        Err(error) => Some(Location::Unknown(error)),
    });
    let found =
        found.or_else(|| constant(entry, ty)).or_else(|| as_launched(entry, ty, scope, is_in_prologue));
    found.or_else(|| in_result(entry, ty, scope)).unwrap_or(Location::Unknown(Error::Unavailable))
}

fn forget_other_arms(ops: &mut [Op], scope: &Scope) {
    let function = &scope.flow.function;
    let before = function.instructions.get(..scope.pc.index()).unwrap_or_default();
    for op in ops {
        if let Op::Register(register) = op {
            register.take_if(|it| {
                it.lanes > 0 && arms::is_of_other_arm(before, &function.registers[it.index as usize].name)
            });
        }
    }
}

/// The index of the register that a real call's frame is counted from.
fn frame_register(scope: &Scope) -> Option<u32> {
    let function = scope.program.function(scope.pc.function())?;
    let base = function.attribute(gimli::DW_AT_frame_base)?.exprloc_value()?;
    let [Op::Register(register)] = decode_in(&function, base.0, Some(&scope.flow)).ok()?.ops[..] else {
        return None;
    };
    Some(register?.index)
}

/// Upstream counts from the frame's register as if that held an address, and ends with an `xderef` to name a space.
fn as_upstream_means(mut ops: Vec<Op>, ty: &Type, frame: Option<u32>) -> Option<Location> {
    for first in 0..ops.len() {
        if let [Op::Register(Some(register)), Op::Load(..), ..] = &ops[first..]
            && frame == Some(register.index)
        {
            ops[first..first + 2].clone_from_slice(&[Op::Frame, Op::Convert(None)]);
        }
    }
    if let [Op::Frame, .., Op::Number(_), Op::Swap, Op::Swap, Op::InSpace, Op::Load(..)] = ops[..] {
        ops.truncate(ops.len() - 5);
    }
    // A `bool` in scalar registers may be a mask with a bit for each lane, which upstream cannot say.
    let is_scalar = |op: &Op| matches!(op, Op::Register(Some(Register { lanes: 0, .. })));
    match ops[..] {
        _ if ty.scalar() == Some(Scalar::Bool) && ops.iter().any(is_scalar) => None,
        [Op::Frame, Op::Number(offset), Op::Offset(8)] => Some(Location::Memory(Home::Frame(offset.bits))),
        _ => Some(computed(ops)),
    }
}

/// A kernel's argument that has no place is what the launch passed, unless the source may have changed it since.
fn as_launched(entry: &Entry, ty: &Type, scope: &Scope, is_in_prologue: bool) -> Option<Location> {
    let (arguments, function) = (scope.arguments(), &scope.flow.function);
    let number = arguments.iter().position(|argument| argument == entry)?;
    let parameter = function.parameters.get(number).filter(|parameter| {
        scope.level == 0 && arguments.len() == function.parameters.len() && parameter.size == ty.size()
    })?;
    let is_kept = || {
        let own = function.instructions.iter().filter_map(|instruction| instruction.frames.last());
        let last = own.filter(|frame| frame.file == scope.position.file).map(|frame| frame.line).max()?;
        let (name, lines) =
            (entry.name()?, scope.source.get((entry.line() as usize).checked_sub(1)?..last as usize)?);
        Some(!lines.iter().any(|line| text::may_change(line, &name)))
    };
    Some(Location::Memory(parameter.home?)).filter(|_| is_in_prologue || is_kept() == Some(true))
}

/// Without optimisation, the only local that has no place is one that is built where its function's result goes.
fn in_result(entry: &Entry, ty: &Type, scope: &Scope) -> Option<Location> {
    let function = scope.function().filter(|function| scope.level == 0 && function.ty().is_like(ty))?;
    let is_local = entry.tag() == gimli::DW_TAG_variable && !entry.has(gimli::DW_AT_location);
    let is_optimised = function.has(gimli::DW_AT_call_all_calls)
        || scope.program.module.functions.iter().any(|heading| heading.is_optimised);
    (is_local && !is_optimised && results::is_pointed_to(function)).then(|| computed([Op::Result]))
}

fn decode_in(entry: &Entry, expression: Slice<'_>, flow: Option<&Flow>) -> Result<Decoded> {
    let encoding = entry.header().ok_or_else(malformed)?.encoding();
    decode(expression, &Surroundings { entry, flow, encoding })
}

struct Surroundings<'a> {
    entry: &'a Entry,
    flow: Option<&'a Flow>,
    encoding: Encoding,
}

impl Referents for Surroundings<'_> {
    fn encoding(&self) -> Encoding {
        self.encoding
    }

    fn indexed_address(&self, index: DebugAddrIndex) -> Option<u64> {
        self.entry.indexed_address(index)
    }

    fn base(&self) -> u64 {
        self.entry.tree.dwarf().linked.as_ref().map_or(0, |linked| linked.base)
    }

    fn register(&self, number: u64) -> Option<Register> {
        let flow = self.flow?;
        Some(Register::of(&flow.function, flow.register(&register_name(number)?)?))
    }

    fn base_type(&self, offset: UnitOffset) -> Option<Base> {
        let entry = self.entry.in_unit(offset)?;
        let bytes = entry.number(gimli::DW_AT_byte_size).filter(|&bytes| bytes <= 8)?.max(1) as u8;
        let encoding = gimli::DwAte(entry.number(gimli::DW_AT_encoding)? as u8);
        let is_signed = matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char);
        Some(Base { bytes, is_signed, is_float: encoding == gimli::DW_ATE_float })
    }
}

fn register_name(number: u64) -> Option<String> {
    let mask = MASK_REGISTERS.iter().find(|entry| entry.0 == number).map(|entry| entry.1.to_owned());
    mask.or_else(|| {
        let (first, _, prefix, start) =
            REGISTER_FILES.iter().find(|file| (file.0..file.0 + file.1).contains(&number))?;
        Some(format!("{prefix}{}", start + number - first))
    })
}
