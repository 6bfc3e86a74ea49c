//! PTX text: parsed, linked, and then lowered for one of the tools or for `warpglass compile`.
//!
//! An input without a `.version` is a kernel's statements.

#![no_main]

use std::sync::Arc;

use ptx::link::Linked;
use ptx::syntax::Module;
use ptx::{Options, Program};
use report::protocol::Lowering;
use warpglass_fuzz::MEMORY;

const BEFORE_STATEMENTS: &[u8] = b".version 8.7\n.target sm_90a\n.address_size 64
.global .u32 g[4]; .const .u32 c[4]; .shared .u32 s[4];
.func (.param .b32 r) f(.param .b32 a) { ret; }
.entry k(.param .u64 p) {
.reg .pred %p<10>; .reg .b16 %rs<10>; .reg .b32 %r<10>; .reg .b64 %rd<10>; .reg .f32 %f<10>; .reg .f64 %fd<10>;
.local .u32 l[4];
L:\n";

const WORDS: &str = "%p1 !%p1 %rs1 %r1 %rd1 %f1 %fd1 %r1|%p1 %tid %tid.x %clock64 _ g c s l p f k L {} () {%r1} {%r1,%r2} \
    {%r1,_,%r2,%r3} {%rd1,%rd2} [g] [p] [l+8] [s+%r1] [%rd1,{%r1}] l[1] 0f3F800000 \
    .pred .b1 .b8 .s4 .u8 .s8 .b16 .s16 .b32 .u32 .s32 .b64 .u64 .s64 .b128 .f16 .f16x2 .bf16 .bf16x2 .tf32 .f32 .f64 \
    .e4m3x2 .texref .v2 .v4 .v8 .v2.b128 .reg .param .local .shared .const .global .shared::cluster .func .entry .extern";

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    warpglass_fuzz::words::mutate(buffer, size, most, seed, WORDS)
});

warpglass_fuzz::target!(|input| {
    let is_module = input.windows(8).any(|word| word == b".version");
    let text = if is_module { input.to_vec() } else { [BEFORE_STATEMENTS, input, b"\n}"].concat() };
    let Ok(module) = Module::parse(text) else { return };
    let Ok(linked) = Linked::new(vec![Arc::new(module)]) else { return };
    linked.function_ids().for_each(|function| _ = ptx::declared::check(&linked, function));

    let is_for = |tool: usize| input.len() % 6 == tool;
    if is_for(4) || is_for(5) {
        let (processor, files) = (if is_for(4) { "gfx942" } else { "gfx1100" }.into(), vec!["a.ptx".into()]);
        compile::lower(&linked, &Lowering { processor, files, has_lines: is_for(4), kernels: Vec::new() });
        return;
    }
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
