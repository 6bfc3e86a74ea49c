//! Finds the registers in which one NaN can be told from another.
//!
//! AMD's GPUs give other NaNs than NVIDIA's. Replacing one takes two instructions, which a result that goes only into
//! more arithmetic does not need.

use std::collections::{HashMap, HashSet};

use ptx::syntax::{Body, Instruction, Name, Operand, Signature};

use crate::scalar::Scalar;

/// The opcodes whose results do not depend on which NaN an operand is.
const BLIND: [&str; 20] = [
    "abs", "add", "cos", "div", "ex2", "fma", "lg2", "mad", "max", "min", "mul", "neg", "rcp", "rsqrt",
    "set", "setp", "sin", "sqrt", "sub", "tanh",
];

/// Namesakes in different scopes count as one register.
pub fn observed_registers<'p>(signature: &'p Signature, body: &'p Body) -> HashSet<&'p Name> {
    let mut pending: Vec<&Name> = signature.returns.iter().map(|result| &result.name).collect();
    let mut copied_into: HashMap<&Name, Vec<&Name>> = HashMap::new();
    for instruction in body.instructions().filter(|instruction| !is_blind(instruction)) {
        match (instruction.opcode.as_str(), &instruction.operands[..]) {
            ("mov" | "selp", [Operand::Name(copy), sources @ ..]) => {
                sources.iter().for_each(|source| names(source, copied_into.entry(copy).or_default()));
            }
            ("ld", _) => {}
            (_, operands) => operands.iter().for_each(|operand| names(operand, &mut pending)),
        }
    }
    let mut observed = HashSet::new();
    while let Some(name) = pending.pop() {
        observed.insert(name);
        pending.extend(copied_into.remove(name).into_iter().flatten());
    }
    observed
}

fn is_blind(instruction: &Instruction) -> bool {
    let ty = instruction.modifiers.last().and_then(|name| Scalar::named(name));
    BLIND.contains(&instruction.opcode.as_str())
        && ty.is_some_and(|ty| ty.format.is_some() && ty.element.bits() <= 32)
        && !instruction.modifiers.iter().any(|modifier| modifier == "xorsign")
}

fn names<'p>(operand: &'p Operand, found: &mut Vec<&'p Name>) {
    match operand {
        Operand::Name(name) | Operand::Component { name, .. } | Operand::Offset { name, .. } => {
            found.push(name)
        }
        Operand::Not(inner) | Operand::Negate(inner) => names(inner, found),
        Operand::Vector(inner) | Operand::List(inner) => inner.iter().for_each(|each| names(each, found)),
        _ => {}
    }
}
