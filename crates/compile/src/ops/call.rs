//! Calls: direct, through pointers, inlined, and to the libraries.

use ptx::link::Symbol;
use ptx::syntax::{Name, Operand, Signature, Variable};

use super::library;
use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{Space, Type, U32, U64, Value};
use crate::passing;
use crate::scalar::Scalar;
use crate::scope::Binding;

pub fn call(i: &mut Instruction<'_, '_>) -> Outcome {
    i.take("uni");
    let (results, rest) = match i.operands() {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    let (target, name, arguments, description) = match rest {
        [target @ Operand::Name(name), Operand::List(arguments), rest @ ..] => {
            (target, name, &arguments[..], rest)
        }
        [target @ Operand::Name(name), rest @ ..] => (target, name, &[][..], rest),
        _ => return Err(Reject::invalid("it names no function")),
    };
    let (unit, callee) = (i.function.unit, i.binding(name)?);
    let signature = match description {
        [Operand::Name(description)] if !matches!(callee, Binding::Function(_)) => signature(i, description)?,
        _ => signature(i, name)?,
    };
    let omits_further = signature.parameters.get(arguments.len()).is_some_and(Variable::is_variadic);
    if arguments.len() + usize::from(omits_further) != signature.parameters.len()
        || results.len() > signature.returns.len()
    {
        return Err(Reject::invalid(format!("`{name}` has another number of parameters or results")));
    }
    let mut pieces = Vec::new();
    for (argument, formal) in arguments.iter().zip(&signature.parameters) {
        pieces.extend(pass(i, argument, formal)?);
    }
    pieces.extend(omits_further.then(|| i.code.integer(U32, 0)));
    let given = match callee {
        Binding::Function(None) => library::call(i, name, &pieces, signature)?,
        Binding::Function(Some(id)) if unit.linked.function(id).is_kernel => {
            return Err(Reject::invalid(format!("`{name}` is a kernel")));
        }
        Binding::Function(Some(id)) if i.function.should_inline(id) => {
            i.function.flow.pass(&mut i.step);
            let given = i.function.inline(id, &pieces);
            i.function.flow.pass(&mut i.step);
            given
        }
        Binding::Function(Some(id)) => call_outside(i, &unit.refer(Symbol::Function(id)), &pieces, signature),
        _ => {
            let pointer = i.value(target, U64)?.pointer(Space::Generic);
            call_outside(i, &pointer.bare(), &pieces, signature)
        }
    };
    let mut given = &given[..];
    for (result, formal) in results.iter().zip(&signature.returns) {
        let own = given.split_off(..passing::pieces(formal).len()).unwrap_or_default();
        if let Some(binding) = storage(i, result, formal)? {
            passing::receive(binding, own);
            i.step.write(pointer_of(binding));
        } else if *result != Operand::Sink {
            return Err(Reject::invalid("a result goes to no register or parameter"));
        }
    }
    Ok(())
}

/// That of a function, of a prototype, or of the first function in a list or a table.
fn signature<'c>(i: &mut Instruction<'_, 'c>, name: &Name) -> Outcome<&'c Signature> {
    let linked = i.function.unit.linked;
    let declared = &linked.module(linked.module_of(i.function.frame.id)).functions;
    let function = match i.binding(name)? {
        Binding::Prototype(signature) => return Ok(signature),
        Binding::Function(Some(id)) => return Ok(&linked.function(id).signature),
        Binding::Targets(targets) => targets.first(),
        Binding::Memory { variable, .. } => variable
            .initializer
            .as_ref()
            .and_then(|table| table.relocations.first())
            .map(|entry| &entry.symbol),
        _ => Some(name),
    };
    let found = declared.iter().find(|declared| Some(&declared.name) == function);
    found
        .map(|function| &function.signature)
        .ok_or_else(|| Reject::invalid(format!("`{name}` describes no function")))
}

/// The register or the parameter that an operand is.
fn storage<'c>(
    i: &mut Instruction<'_, 'c>,
    operand: &Operand,
    formal: &Variable,
) -> Outcome<Option<Binding<'c>>> {
    let Operand::Name(name) = operand else { return Ok(None) };
    Ok(match i.function.lookup(name) {
        Some(Binding::Memory { variable, .. }) if variable.space != ptx::syntax::StateSpace::Param => None,
        Some(Binding::Memory { variable, .. }) if variable.size().div_ceil(4) < formal.size().div_ceil(4) => {
            return Err(Reject::invalid(format!("`{name}` is smaller than the parameter `{}`", formal.name)));
        }
        found => found.filter(|binding| matches!(binding, Binding::Register { .. } | Binding::Memory { .. })),
    })
}

fn pointer_of(storage: Binding<'_>) -> Value<'_> {
    match storage {
        Binding::Register { slot, .. } => slot.pointer,
        Binding::Memory { pointer, .. } => pointer,
        _ => unreachable!("storage is a register or a parameter"),
    }
}

fn pass<'c>(i: &mut Instruction<'_, 'c>, argument: &Operand, formal: &Variable) -> Outcome<Vec<Value<'c>>> {
    if formal.is_variadic() {
        return Ok(vec![i.value(argument, U32)?]);
    } else if let Some(binding) = storage(i, argument, formal)? {
        i.step.read(pointer_of(binding));
        return Ok(passing::send(i.code, binding, formal));
    }
    let named = Scalar::named(&format!("{:?}", formal.ty).to_lowercase());
    Ok(passing::split(i.value(argument, named.unwrap_or(Type::Unsigned(64).into()))?, formal))
}

fn call_outside<'c>(
    i: &mut Instruction<'_, 'c>,
    callee: &str,
    pieces: &[Value<'c>],
    signature: &Signature,
) -> Vec<Value<'c>> {
    let (code, unit) = (i.code, i.function.unit);
    i.step.varies = true;
    let mut given = passing::call(code, callee, pieces, &passing::returned(unit, signature));
    if let Some(has_exited) = given.pop_if(|_| unit.functions_exit) {
        code.when(has_exited, || code.jump(i.function.exit));
    }
    given
}
