//! How functions take parameters and give results: in integer pieces that depend only on their sizes, so that a call
//! through a pointer agrees with its callee whatever types the two declare.

use ptx::syntax::{Signature, Variable};

use crate::ir::{BOOL, Code, Type, U32, U64, Value, list};
use crate::scope::Binding;
use crate::unit::Unit;

/// No larger variable gets any storage.
const LARGEST: u64 = 128 << 10;

/// Variadic arguments stay in the caller's frame, and the callee gets their address.
pub fn pieces(formal: &Variable) -> Vec<Type> {
    if formal.is_variadic() {
        return vec![U32];
    }
    let words = formal.size().min(LARGEST).div_ceil(4) as usize;
    if words.is_multiple_of(2) { vec![U64; words / 2] } else { vec![U32; words] }
}

/// The pieces of all results, and then perhaps whether the thread has exited.
pub fn returned(unit: &Unit<'_>, signature: &Signature) -> Vec<Type> {
    signature.returns.iter().flat_map(pieces).chain(unit.functions_exit.then_some(BOOL)).collect()
}

pub fn structure(returned: &[Type]) -> String {
    if returned.is_empty() { "void".into() } else { format!("{{ {} }}", list(returned)) }
}

pub fn give_back<'c>(code: &'c Code, returned: &[Type], values: impl Iterator<Item = Value<'c>>) {
    if returned.is_empty() {
        return code.terminate("ret void", &[]);
    }
    let ty = structure(returned);
    let whole = values.enumerate().fold("poison".to_owned(), |whole, (index, value)| {
        code.assign(Type::Void, format_args!("insertvalue {ty} {whole}, {value}, {index}")).bare()
    });
    code.terminate(format_args!("ret {ty} {whole}"), &[]);
}

/// Calls the function that `callee` names or points to.
pub fn call<'c>(code: &'c Code, callee: &str, arguments: &[Value<'c>], returned: &[Type]) -> Vec<Value<'c>> {
    let ty = structure(returned);
    // LLVM would otherwise take a function such as `_Z3minii` for OpenCL's.
    let call = format!("call {ty} {callee}({}) convergent nobuiltin", list(arguments));
    if returned.is_empty() {
        code.statement(call);
        return Vec::new();
    }
    let whole = code.assign(Type::Void, call).bare();
    let piece = |(index, &piece)| code.assign(piece, format_args!("extractvalue {ty} {whole}, {index}"));
    returned.iter().enumerate().map(piece).collect()
}

/// The pieces of a number that is passed for this parameter.
pub fn split<'c>(whole: Value<'c>, formal: &Variable) -> Vec<Value<'c>> {
    let piece = |(index, ty): (u32, Type)| match index * ty.bits() < whole.ty.bits() {
        true => whole.part(ty, index),
        false => whole.code.integer(ty, 0),
    };
    (0..).zip(pieces(formal)).map(piece).collect()
}

/// The pieces of a register or variable that is passed for this parameter.
pub fn send<'c>(code: &'c Code, binding: Binding<'c>, formal: &Variable) -> Vec<Value<'c>> {
    match binding {
        Binding::Register { slot, .. } => split(slot.get(), formal),
        Binding::Memory { pointer, .. } => {
            let piece =
                |(index, ty): (i64, Type)| pointer.offset(index * i64::from(ty.bits() / 8)).load(ty, 4);
            (0..).zip(pieces(formal)).map(piece).collect()
        }
        _ => split(code.integer(U32, 0), formal),
    }
}

pub fn receive<'c>(binding: Binding<'c>, pieces: &[Value<'c>]) {
    match binding {
        Binding::Register { slot, .. } if !pieces.is_empty() => slot.set(Value::join(pieces)),
        Binding::Memory { pointer, .. } => {
            for (index, &piece) in (0..).zip(pieces) {
                pointer.offset(index * i64::from(piece.ty.bits() / 8)).store(piece, 4);
            }
        }
        _ => {}
    }
}
