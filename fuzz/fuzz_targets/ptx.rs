//! PTX text: parsed, linked, loaded, lowered and described. An input without a `.version` is a kernel's statements.

#![no_main]

use std::sync::Arc;

use ptx::link::Linked;
use ptx::syntax::Module;
use ptx::{Options, Program};
use warpglass_fuzz::MEMORY;

const BEFORE_STATEMENTS: &[u8] = b".version 8.7\n.target sm_90a\n.address_size 64
.global .u32 g[4]; .const .u32 c[4]; .shared .u32 s[4];
.func (.param .b32 r) f(.param .b32 a) { ret; }
.entry k(.param .u64 p) {
.reg .pred %p<10>; .reg .b16 %rs<10>; .reg .b32 %r<10>; .reg .b64 %rd<10>; .reg .f32 %f<10>; .reg .f64 %fd<10>;
.local .u32 l[4];
L:\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let is_module = input.windows(8).any(|word| word == b".version");
    let text = if is_module { input.to_vec() } else { [BEFORE_STATEMENTS, input, b"\n}"].concat() };
    let Ok(module) = Module::parse(text) else { return };
    let Ok(linked) = Linked::new(vec![Arc::new(module)]) else { return };
    linked.function_ids().for_each(|function| _ = ptx::declared::check(&linked, function));

    let is_for = |tool: usize| input.len() % 4 == tool;
    let options = Options {
        checked: is_for(1),
        nan: is_for(1),
        profiled: is_for(2),
        debugged: is_for(3),
        ..Options::default()
    };
    let Ok(program) = Program::load(linked, &MEMORY, 0, options) else { return };
    for id in program.linked().kernels() {
        program.survey(id);
        let Some(kernel) = program.kernel(&program.linked().function(id).name, None) else { continue };
        kernel.shared_layout(0);
        if let Some((code, function)) = kernel.code() {
            code.describe();
            code.function(function);
        }
    }
});
