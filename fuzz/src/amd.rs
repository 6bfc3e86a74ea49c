//! All that is done with a code object before a kernel runs.

use std::sync::Arc;

use amdgpu::{Agent, CodeObject, Options, Program};

/// Disassembles it, loads it, and lowers each kernel as the tools do.
pub fn prepare(object: CodeObject) {
    let disassembler = object.disassembler();
    (0..object.functions().len()).for_each(|function| _ = disassembler.function(function));
    drop(disassembler);

    let options = Options { checked: true, profiled: true, debugged: true, ..Options::default() };
    let Ok(program) = Program::load(Arc::new(object), &Agent::new(&crate::MEMORY, 0), options) else {
        return;
    };
    for kernel in program.object().kernels().iter().filter_map(|kernel| program.kernel(&kernel.name)) {
        kernel.listing();
        kernel.shared_layout(0);
        if let Some((code, function)) = kernel.code() {
            code.describe();
            code.function(function);
        }
    }
}
