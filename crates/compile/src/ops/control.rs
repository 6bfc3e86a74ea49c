//! Branches, returns, traps, and instructions that only mark time.

use ptx::syntax::{Name, Operand};

use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{Label, U32};
use crate::scope::Binding;

fn label(i: &mut Instruction<'_, '_>, name: &Name) -> Outcome<Label> {
    match i.binding(name)? {
        Binding::Label(label) => Ok(label),
        _ => Err(Reject::invalid(format!("`{name}` is not a label"))),
    }
}

pub fn bra(i: &mut Instruction<'_, '_>) -> Outcome {
    i.take("uni");
    let [Operand::Name(name)] = i.operands() else {
        return Err(Reject::invalid("its target is not a label"));
    };
    i.code.jump(label(i, name)?);
    Ok(())
}

/// An index beyond the list traps.
pub fn brx(i: &mut Instruction<'_, '_>) -> Outcome {
    i.one_of(&["idx"])?;
    i.take("uni");
    let no_list = || Reject::invalid("it names no list of labels");
    let [_, Operand::Name(list)] = i.operands() else { return Err(no_list()) };
    let Binding::Targets(names) = i.binding(list)? else { return Err(no_list()) };
    let labels = names.iter().map(|name| label(i, name)).collect::<Outcome<Vec<_>>>()?;
    let (index, beyond) = (i.read(0, U32)?, i.code.label());
    i.step.decide(i.code.block());
    i.code.switch(index, &labels, beyond);
    i.code.begin(beyond);
    trap(i)
}

/// `ret` and `exit`.
pub fn leave(i: &mut Instruction<'_, '_>) -> Outcome {
    i.take("uni");
    i.code.jump(if i.opcode() == "ret" { i.function.frame.end } else { i.function.exit });
    i.expect_operands(0)
}

/// With no debugger attached, a breakpoint ends the launch as a trap does.
pub fn trap(i: &mut Instruction<'_, '_>) -> Outcome {
    i.code.call_void("llvm.trap", &[]);
    i.code.jump(i.function.exit);
    Ok(())
}

/// The manual allows any sleep up to twice as long as is asked for.
pub fn nanosleep(i: &mut Instruction<'_, '_>) -> Outcome {
    i.one_of(&["u32"])?;
    i.read(0, U32)?;
    i.code.call_void("llvm.amdgcn.s.sleep", &[i.code.integer(U32, 1)]);
    i.expect_operands(1)
}

/// Signals to NVIDIA's profiler, to its allocator of registers, and between launches that overlap, as none does here.
pub fn hint(i: &mut Instruction<'_, '_>) -> Outcome {
    while i.take_any(&["mask", "wait", "launch_dependents", "inc", "dec", "sync", "aligned", "u32"]).is_some()
    {
    }
    Ok(())
}
