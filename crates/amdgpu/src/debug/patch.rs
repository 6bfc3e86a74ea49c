//! Versions of a program that a debugger has changed.

use std::sync::Arc;

use crate::wave::Place;
use crate::{Bundle, CodeObject, Error, Program};

/// `s_nop 0`, which every target encodes alike.
const NO_OPERATION: u32 = 0xbf80_0000;

/// The program with other machine code in place of one instruction. The text gives that as `.long WORD, ...`, or is
/// empty. Everything else keeps its address, so the new code must fit, and what it leaves over does nothing.
pub fn instruction(old: &Program, place: Place, text: &str) -> Result<Arc<Program>, String> {
    let (object, replaced) = (old.object(), old.instruction(place));
    let (mut words, room) = (words_of(text)?, usize::from(replaced.size) / size_of::<u32>());
    if words.len() > room {
        return Err(format!(
            "The new code takes {} bytes, and the old instruction has only {}. Rebuild the kernel, and give it to \
             `patch kernel`.",
            size_of_val(&words[..]),
            replaced.size
        ));
    }
    let given_end = replaced.address + size_of_val(&words[..]) as u64;
    words.resize(room, NO_OPERATION);
    let code: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let start = object.contents(replaced.address..replaced.end()).ok_or("There is no instruction there.")?;
    let mut bytes = object.bytes().to_vec();
    bytes[start.as_ptr().addr() - object.bytes().as_ptr().addr()..][..code.len()].copy_from_slice(&code);
    let new = old.patched(CodeObject::parse(&bytes).map_err(refusal)?, old.image().clone());

    let function = new.function(place.function);
    if function.index_of(given_end).is_none() {
        return Err("The new code ends in the middle of an instruction.".into());
    }
    let mut added =
        function.listed().iter().filter(|it| (replaced.address..replaced.end()).contains(&it.address));
    match added.find(|it| !it.opcode.is_supported()) {
        Some(unknown) => Err(format!("`{unknown}` cannot be run on {}.", object.target())),
        None => Ok(new),
    }
}

fn words_of(text: &str) -> Result<Vec<u32>, String> {
    let statements = text.split(';').map(str::trim).filter(|statement| !statement.is_empty());
    let mut words = Vec::new();
    for statement in statements {
        let malformed = || format!("`{statement}` is not of the form `.long 0xWORD, ...`.");
        for word in statement.strip_prefix(".long").ok_or_else(malformed)?.split(',') {
            let digits = word.trim().strip_prefix("0x").ok_or_else(malformed)?;
            words.push(u32::from_str_radix(digits, 16).map_err(|_| malformed())?);
        }
    }
    Ok(words)
}

/// The program in a bundle or code object, over the variables that it has in common with the old one.
pub fn kernel(old: &Program, symbol: &str, file: &[u8]) -> Result<Arc<Program>, String> {
    let target = old.object().target();
    let object = Bundle::parse(file).and_then(|bundle| bundle.code_object(Some(target))).map_err(refusal)?;
    if object.target() != target {
        return Err(format!("It has no code for {target}. Build it with --offload-arch={target}."));
    } else if object.dialect() != old.object().dialect() {
        return Err("Its waves have another size than those of the running code.".into());
    } else if object.kernel_named(symbol).is_none() {
        return Err(format!("The file has no kernel `{symbol}`. Keep its name and parameters."));
    }
    let common = object.variables_shared_with(old.object()).map_err(refusal)?;
    let shared = Vec::from_iter(common.iter().filter_map(|it| Some((&*it.name, old.variable(&it.name)?))));
    let image = old.image().successor(&object, &shared).map_err(refusal)?;
    Ok(old.patched(object, Arc::new(image)))
}

fn refusal(error: Error) -> String {
    format!("It cannot be used: {error}. Give what `hipcc --genco` writes.")
}
