//! Holds compiled code to the interpreter, on kernels that `llvm-mc` assembles.

mod edges;
mod kernels;
mod opcodes;

use std::fmt::Write;
use std::process::Command;
use std::sync::Arc;

use jit::{Tier, Variant};
use lanes::Mask;
use machine::memory::{Kind, Origin};
use machine::{Config, Dim3, Domain, Launch, Machine, Work};

use crate::isa::Dialect;
use crate::{Agent, CodeObject, Options, Program, Target};

const DIALECTS: [Dialect; 4] = [
    Dialect { target: Target::Gfx90a, wave_size: 64 },
    Dialect { target: Target::Gfx942, wave_size: 64 },
    Dialect { target: Target::Gfx1100, wave_size: 32 },
    Dialect { target: Target::Gfx1100, wave_size: 64 },
];
const SHARED_BYTES: u32 = 8192;

/// How many times the usual number of cases to try, which `WARPGLASS_EFFORT` raises.
fn effort() -> usize {
    std::env::var("WARPGLASS_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

/// Kernels named by their numbers. Each starts with its arguments' address in `s[0:1]`, its block in `s2` and its thread
/// in `v0`, and has one argument, a pointer. Every fourth flushes subnormal numbers.
///
/// In their text, `MASK` is the suffix of an operation on masks, and `EXEC` and `VCC` are as wide as those.
fn assemble(dialect: Dialect, bodies: &[String]) -> Arc<CodeObject> {
    let Dialect { target, wave_size } = dialect;
    let own = match target.is_rdna() {
        true => format!(".amdhsa_wavefront_size32 {}", u8::from(wave_size == 32)),
        false => ".amdhsa_accum_offset 128".into(),
    };
    let (mut text, mut kernels) = (String::new(), String::new());
    for (n, body) in bodies.iter().enumerate() {
        let keeps = if n % 4 == 3 { 0 } else { 3 };
        _ = write!(
            text,
            ".text\n.globl k{n}\n.p2align 8\n.type k{n},@function\nk{n}:\n{body}\ns_endpgm\n.size k{n}, .-k{n}\n\
             .rodata\n.p2align 6\n.amdhsa_kernel k{n}\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n{own}\n\
             .amdhsa_group_segment_fixed_size {SHARED_BYTES}\n.amdhsa_float_denorm_mode_32 {keeps}\n\
             .amdhsa_next_free_vgpr 128\n.amdhsa_next_free_sgpr 96\n.end_amdhsa_kernel\n"
        );
        _ = writeln!(
            kernels,
            "  - {{ .name: k{n}, .symbol: k{n}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, \
             .group_segment_fixed_size: {SHARED_BYTES}, .private_segment_fixed_size: 0, .wavefront_size: {wave_size}, \
             .sgpr_count: 96, .vgpr_count: 128, .max_flat_workgroup_size: 256, \
             .args: [{{ .offset: 0, .size: 8, .value_kind: global_buffer }}] }}"
        );
    }
    let half = if wave_size == 32 { "_lo" } else { "" };
    let text = text.replace("MASK", &format!("b{wave_size}"));
    let text = text.replace("EXEC", &format!("exec{half}")).replace("VCC", &format!("vcc{half}"));
    let metadata = format!(
        ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--{target}\n\
         amdhsa.kernels:\n{kernels}...\n.end_amdgpu_metadata\n"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.s"), text + &metadata).unwrap();
    let commands = [
        format!(
            "llvm-mc-19 -triple=amdgcn-amd-amdhsa -mcpu={target} -mattr=+wavefrontsize{wave_size} -filetype=obj k.s -o k.o"
        ),
        "ld.lld-19 -shared k.o -o k.co".into(),
    ];
    for command in commands {
        let (program, arguments) = command.split_once(' ').unwrap();
        let output = Command::new(program).args(arguments.split(' ')).current_dir(&folder).output();
        let output = output.expect("LLVM 19 is needed; run scripts/install-toolchains");
        assert!(output.status.success(), "{target}: {:.2000}", String::from_utf8_lossy(&output.stderr));
    }
    Arc::new(CodeObject::parse(&std::fs::read(folder.path().join("k.co")).unwrap()).unwrap())
}

/// Puts in `v[22:23]` the address that is `v22 << shift` beyond `s[4:5]`, as compilers do. The index is too great by
/// `excess` before it is widened, and the base too small by as much.
fn address(dialect: Dialect, is_signed: bool, shift: u32, excess: i64) -> String {
    let widen = if is_signed { "v_ashrrev_i32 v23, 31, v22" } else { "v_mov_b32 v23, 0" };
    let scale = if shift > 0 { format!("v_lshlrev_b64 v[22:23], {shift}, v[22:23]") } else { String::new() };
    let with_carry = if dialect.target.is_rdna() { "v_add_co_ci_u32" } else { "v_addc_co_u32" };
    let add = match dialect.target {
        Target::Gfx942 if is_signed => format!("v_lshl_add_u64 v[22:23], v[22:23], {shift}, s[10:11]"),
        _ => format!(
            "{scale}\nv_mov_b32 v21, s11\nv_add_co_u32 v22, VCC, s10, v22\n{with_carry} v23, VCC, v21, v23, VCC"
        ),
    };
    let [excess, low, high] = [excess, excess << shift, excess << shift >> 32].map(|word| word as u32);
    format!(
        "s_sub_u32 s10, s4, {low}\ns_subb_u32 s11, s5, {high}\nv_add_u32 v22, {excess}, v22\n{widen}\n{add}\n"
    )
}

/// Runs each kernel, with the blocks and threads that its number gives, on every tier. Gives what came of them.
fn assert_tiers_agree(
    dialect: Dialect,
    bodies: &[String],
    shape: impl Fn(usize) -> (u32, u32),
    initial: &[u32],
) -> Vec<Outcome> {
    let object = assemble(dialect, bodies);
    let [interpreter, others @ ..] =
        [Tier::None, Tier::Hot, Tier::All].map(|tier| Engine::new(&object, tier));
    let compare = |(number, body): (usize, &String)| {
        let expected = interpreter.run(number, shape(number), initial);
        assert!(!interpreter.has_compiled(number));
        for engine in &others {
            let (found, tier) = (engine.run(number, shape(number), initial), engine.program.options().tier);
            let (difference, faults) = (found.difference(&expected), [&found.fault, &expected.fault]);
            assert!(
                found == expected,
                "{dialect:?}, {tier:?}, {number}: {difference:x?}, {faults:?}\n{body}"
            );
            let is_cold = tier == Tier::Hot && expected.fault.is_some();
            assert!(is_cold || engine.has_compiled(number), "{tier:?} compiled nothing of\n{body}");
        }
        expected
    };
    bodies.iter().enumerate().map(compare).collect()
}

/// A code object on a machine with one worker, where even races always end alike.
struct Engine {
    program: Arc<Program>,
    machine: Machine,
}

#[derive(PartialEq)]
struct Outcome {
    memory: Vec<u32>,
    fault: Option<String>,
}

impl Engine {
    fn new(object: &Arc<CodeObject>, tier: Tier) -> Engine {
        let on_fault = Box::new(|_: &_| {});
        let config =
            Config { workers: 1, seed: None, timeout: None, observer: None, supervision: None, on_fault };
        let machine = Machine::new(config).unwrap();
        let (agent, options) = (Agent::new(machine.memory(), 0), Options { tier, ..Options::default() });
        Engine { program: Program::load(object.clone(), &agent, options).unwrap(), machine }
    }

    fn run(&self, kernel: usize, (blocks, threads): (u32, u32), initial: &[u32]) -> Outcome {
        let (size, origin) = (size_of_val(initial) as u64, Origin::Variable("memory".into()));
        let (buffer, domain) =
            (self.machine.memory().allocate(Kind::Device, size, 0, origin).unwrap(), Domain::new(0));
        buffer.write(0, bytemuck::cast_slice(initial));
        let (entry, arguments) =
            (self.program.kernel(&format!("k{kernel}")).unwrap(), buffer.base.0.to_le_bytes());
        let launch =
            Launch::plain(entry, Dim3::new(blocks, 1, 1), Dim3::new(threads, 1, 1), arguments.into());
        self.machine.submit(&domain, Work::Launch(Arc::new(launch)), []).wait();
        let mut memory = initial.to_vec();
        buffer.read(0, bytemuck::cast_slice_mut(&mut memory));
        self.machine.memory().free(buffer.base, Origin::Variable("memory".into())).unwrap();
        let fault = domain.fault().map(|fault| format!("{} threads from {:?}", fault.count, fault.thread));
        Outcome { memory, fault }
    }

    /// Whether a whole wave of the kernel starts in compiled code.
    fn has_compiled(&self, kernel: usize) -> bool {
        let (program, object) = (&self.program, self.program.object());
        let index = object.kernel_named(&format!("k{kernel}")).unwrap();
        let function = program.function(object.function_at(object.entry(index)).unwrap() as u32);
        let rows = usize::from(object.dialect().mask_words());
        let compiled = function.lowered(program, object.descriptor(index).mode() as u8).compiled.as_ref();
        compiled.is_some_and(|it| it.entry(0, Variant::of_mask(Mask::first(32 * rows), rows)).is_some())
    }
}

impl Outcome {
    /// The first word of memory that is not as expected, with both of its values.
    fn difference(&self, expected: &Outcome) -> Option<(usize, u32, u32)> {
        let index =
            self.memory.iter().zip(&expected.memory).position(|(found, expected)| found != expected)?;
        Some((index, self.memory[index], expected.memory[index]))
    }
}
