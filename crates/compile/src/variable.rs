//! The definitions of variables in global, constant and shared memory.

use ptx::link::{Symbol, VariableId};
use ptx::syntax::{Relocation, ScalarType, StateSpace, Variable};

use crate::instruction::Reject;
use crate::ir::{Space, Type, list, quoted};
use crate::unit::Unit;

/// Where a variable of a module lives, or what it is if it cannot be compiled.
pub fn space(variable: &Variable) -> Result<Space, &'static str> {
    match variable.space {
        _ if variable.ty == ScalarType::Opaque => Err("a texture, sampler or surface reference"),
        StateSpace::Global => Ok(Space::Global),
        StateSpace::Const => Ok(Space::Constant),
        StateSpace::Shared => Ok(Space::Shared),
        StateSpace::Tex => Err("a texture reference"),
        _ => Err("a register or local variable outside a function"),
    }
}

/// It fills whole words, since an atomic operation on 16 bits swaps the word around them.
pub fn define_shared(symbol: &str, variable: &Variable) -> String {
    let (size, alignment) = (variable.size().next_multiple_of(4), variable.alignment().max(4));
    format!("{symbol} = internal addrspace(3) global [{size} x i8] undef, align {alignment}\n")
}

/// The host may look up and change any variable, so none is private or taken to keep its first value.
pub fn define(unit: &Unit<'_>, id: VariableId) -> Result<String, Reject> {
    let (variable, symbol) = (unit.linked.variable(id), unit.refer(Symbol::Variable(id)));
    let space = space(variable).map_err(Reject::unsupported)?;
    if space == Space::Shared {
        return Ok(define_shared(&symbol, variable));
    }
    let (bytes, mut relocations): (&[u8], &[Relocation]) =
        variable.initializer.as_ref().map_or((&[], &[]), |given| (&given.bytes, &given.relocations));
    let (mut fields, mut done) = (Vec::new(), 0);
    let data = |bytes: &[u8]| (format!("[{} x i8]", bytes.len()), format!("c{}", quoted(bytes)));
    while let Some(first) = relocations.first() {
        let start = first.offset as usize;
        relocations = &relocations[whole_address(relocations)?..];
        fields.extend([data(&bytes[done..start]), address(unit, id, first)?]);
        done = start + 8;
    }
    let zeros = format!("[{} x i8]", variable.size().saturating_sub(bytes.len() as u64));
    fields.extend([data(&bytes[done..]), (zeros, "zeroinitializer".into())]);
    fields.retain(|(ty, _)| ty != "[0 x i8]");
    let values = list(fields.iter().map(|(ty, value)| format!("{ty} {value}")));
    Ok(format!(
        "{symbol} = protected addrspace({}) externally_initialized global <{{ {} }}> <{{ {values} }}>, align {}\n",
        space as u8,
        list(fields.iter().map(|(ty, _)| ty)),
        variable.alignment(),
    ))
}

/// How many of these make up the first address. Compilers give one in a packed structure a byte at a time.
fn whole_address(relocations: &[Relocation]) -> Result<usize, Reject> {
    let first = &relocations[0];
    let is_byte = |byte: u8| {
        let wanted =
            Relocation { offset: first.offset + u64::from(byte), size: 1, byte: Some(byte), ..first.clone() };
        relocations.get(usize::from(byte)) == Some(&wanted)
    };
    match (first.size, first.byte) {
        (8, None) => Ok(1),
        _ if (0..8).all(is_byte) => Ok(8),
        _ => Err(Reject::unsupported("an initialiser that holds only part of an address")),
    }
}

/// Global and constant addresses are generic ones too.
fn address(unit: &Unit<'_>, holder: VariableId, relocation: &Relocation) -> Result<(String, String), Reject> {
    let unresolved =
        || Reject::invalid(format!("`{}` has no address to initialise it with", relocation.symbol));
    let (space, base) = match unit.linked.resolve_beside(holder, &relocation.symbol).ok_or_else(unresolved)? {
        Symbol::Function(id) => (Space::Generic, unit.address_of(id)),
        Symbol::Variable(id) => match space(unit.linked.variable(id)) {
            Ok(space @ (Space::Global | Space::Constant)) => (space, unit.refer(Symbol::Variable(id))),
            _ => return Err(unresolved()),
        },
        Symbol::Undefined => {
            // Virtual tables name functions, such as `__cxa_pure_virtual`, that are never defined.
            let functions = &unit.linked.module(unit.linked.module_of_variable(holder)).functions;
            functions.iter().find(|function| function.name == relocation.symbol).ok_or_else(unresolved)?;
            (Space::Generic, "null".into())
        }
    };
    let ty = Type::Pointer(space);
    Ok((ty.to_string(), format!("getelementptr (i8, {ty} {base}, i64 {})", relocation.addend)))
}
