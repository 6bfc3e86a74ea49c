//! Calls, returns, and stack memory allocated at run time.
//!
//! Every argument and result passes through the stack. One that is named as a register is moved there and back.

use lanes::WIDTH;
use machine::fault::Space;

use super::memory::{self, Element};
use super::{Opcode, builtin, device_runtime};
use crate::code::{Action, Call};
use crate::lower::{Binding, Decoded, Instruction, Reject, Storage, Value, Width};
use crate::syntax::{Name, Operand, Variable};

pub const OPCODES: &[Opcode] = &[
    ("call", call),
    ("ret", ret),
    ("alloca", alloca),
    ("stacksave", stacksave),
    ("stackrestore", stackrestore),
];

fn call(i: &mut Instruction) -> Decoded {
    i.take("uni");
    let (results, rest) = match i.operands() {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    let (target, name, arguments) = match rest {
        [target @ Operand::Name(name), Operand::List(arguments), ..] => (target, name, &arguments[..]),
        [target @ Operand::Name(name), ..] => (target, name, &[][..]),
        _ => return Err(Reject::Invalid("it names no function".into())),
    };
    let (callee, pointer) = match i.binding(name)? {
        Binding::Function(callee) => (callee, None),
        _ => (None, Some(i.read_operand::<u64>(target)?)),
    };
    let signature = callee.map(|callee| &i.program().linked().function(callee).signature);
    let signature = signature.or_else(|| match rest {
        [_, .., Operand::Name(prototype)] => i.prototype(prototype),
        _ => None,
    });
    let passed = match signature {
        Some(signature) => pass_declared(i, name, arguments, &signature.parameters)?,
        None => arguments.iter().map(|argument| pass(i, argument, None)).collect::<Result<_, _>>()?,
    };
    let received: Vec<_> = results.iter().map(|result| receiver(i, result)).collect::<Result<_, _>>()?;
    let storage: Vec<Storage> = received.iter().map(|&(storage, _)| storage).collect();
    if pointer.is_none() && (callee.is_none() || device_runtime::find(name).is_some()) {
        builtin::call(i, name, &passed, &storage)?;
    } else {
        i.needs().callees.extend(callee);
        i.needs().calls_pointers |= pointer.is_some();
        let [arguments, results] =
            [passed, storage].map(|list| list.into_iter().map(Storage::span).collect());
        i.emit_control(Action::Call(Box::new(Call { callee, arguments, results })), pointer.as_slice());
    }
    for (result, (storage, element)) in results.iter().zip(received) {
        if let Some(element) = element {
            let register = element.write(i, result)?;
            memory::load_from_stack(i, element, &[register], storage.offset);
        }
    }
    Ok(())
}

/// The storage that an operand of a call is, or else the element as which a register is moved.
fn classify(i: &mut Instruction, name: &Name) -> Result<Result<Storage, Element>, Reject> {
    match i.binding(name)? {
        Binding::Variable(storage) if storage.space == Space::Local => Ok(Ok(storage)),
        Binding::Registers { width: Width::Narrow, .. } => Ok(Err(Element::WORD)),
        _ => Ok(Err(Element::DOUBLE_WORD)),
    }
}

fn pass_declared(
    i: &mut Instruction,
    callee: &Name,
    arguments: &[Operand],
    formals: &[Variable],
) -> Result<Vec<Storage>, Reject> {
    let may_omit = formals.last().is_some_and(Variable::is_variadic);
    if arguments.len() != formals.len() && !(may_omit && arguments.len() + 1 == formals.len()) {
        return Err(Reject::Invalid(format!("`{callee}` takes a different number of arguments")));
    }
    let pass_one = |(index, formal): (usize, &Variable)| match arguments.get(index) {
        Some(argument) if !formal.is_variadic() => pass(i, argument, Some(formal)),
        variadic => pass_address(i, variadic),
    };
    formals.iter().enumerate().map(pass_one).collect()
}

/// Passes the local address of a call's variadic arguments, which may be none.
fn pass_address(i: &mut Instruction, arguments: Option<&Operand>) -> Result<Storage, Reject> {
    let address = match arguments {
        Some(arguments) => i.read_operand::<u64>(arguments)?,
        None => i.constant(0u64),
    };
    let storage = i.scratch(Element::DOUBLE_WORD.size());
    memory::store_to_stack(i, Element::DOUBLE_WORD, &[address], storage.offset);
    Ok(storage)
}

fn pass(i: &mut Instruction, argument: &Operand, formal: Option<&Variable>) -> Result<Storage, Reject> {
    let element = match (argument, formal) {
        (Operand::Name(name), _) => match classify(i, name)? {
            Ok(storage) => return Ok(storage),
            Err(element) => element,
        },
        (_, Some(formal)) => Element::of(formal.ty)?,
        (Operand::Float32(_), None) => Element::WORD,
        (_, None) => Element::DOUBLE_WORD,
    };
    let (value, storage) = (element.read(i, argument)?, i.scratch(element.size()));
    memory::store_to_stack(i, element, &[value], storage.offset);
    Ok(storage)
}

fn receiver(i: &mut Instruction, result: &Operand) -> Result<(Storage, Option<Element>), Reject> {
    let Operand::Name(name) = result else { return Ok((i.scratch(8), None)) };
    Ok(match classify(i, name)? {
        Ok(storage) => (storage, None),
        Err(element) => (i.scratch(element.size()), Some(element)),
    })
}

/// The start of a function, where parameters that are declared as registers are loaded.
pub fn receive_parameters(i: &mut Instruction) -> Decoded {
    for (formal, storage) in i.register_parameters() {
        let element = Element::of(formal.ty)?;
        let registers = element.write_all(i, &Operand::Name(formal.name.clone()), formal.vector.into())?;
        memory::load_from_stack(i, element, &registers, storage.offset);
    }
    Ok(())
}

pub fn ret(i: &mut Instruction) -> Decoded {
    i.take("uni");
    for (formal, storage) in i.register_results() {
        let element = Element::of(formal.ty)?;
        let values = element.read_all(i, &Operand::Name(formal.name.clone()), formal.vector.into())?;
        memory::store_to_stack(i, element, &values, storage.offset);
    }
    i.emit_control(if i.in_kernel() { Action::Exit } else { Action::Return }, &[]);
    Ok(())
}

/// Every allocation is aligned beyond what the optional third operand can ask.
fn alloca(i: &mut Instruction) -> Decoded {
    i.needs().allocates = true;
    let is_wide = take_width(i)?;
    let (size, address) = (read_local(i, 1, is_wide)?, i.temporary::<u64>());
    i.emit_closure(&[address], &[size], |exec, op| {
        let sizes = *exec.row(op.slots[1]);
        if let Some(address) = exec.alloca(op, &sizes) {
            exec.write(op.slots[0], &[address; WIDTH]);
        }
    });
    write_local(i, address, is_wide)
}

/// Whether the type is `.u64` rather than `.u32`.
fn take_width(i: &mut Instruction) -> Result<bool, Reject> {
    i.choose(&[("u32", false), ("u64", true)]).ok_or(Reject::Unsupported)
}

/// A local address or a size, widened if the instruction's type is `.u32`. Local addresses fit in that.
fn read_local(i: &mut Instruction, index: usize, is_wide: bool) -> Result<Value, Reject> {
    let value = if is_wide { i.read::<u64>(index)? } else { i.read::<u32>(index)? };
    Ok(i.widen(value, false))
}

fn write_local(i: &mut Instruction, address: Value, is_wide: bool) -> Decoded {
    let (destination, value) =
        if is_wide { (i.write::<u64>(0)?, address) } else { (i.write::<u32>(0)?, i.narrow(address)) };
    i.copy(destination, value);
    Ok(())
}

fn stacksave(i: &mut Instruction) -> Decoded {
    let (is_wide, mark) = (take_width(i)?, i.temporary::<u64>());
    i.emit_closure(&[mark], &[], |exec, op| exec.write(op.slots[0], &[exec.save_stack(); WIDTH]));
    write_local(i, mark, is_wide)
}

fn stackrestore(i: &mut Instruction) -> Decoded {
    let is_wide = take_width(i)?;
    let mark = read_local(i, 0, is_wide)?;
    i.emit_closure(&[], &[mark], |exec, op| {
        let marks = *exec.row(op.slots[0]);
        exec.restore_stack(&marks);
    });
    Ok(())
}
