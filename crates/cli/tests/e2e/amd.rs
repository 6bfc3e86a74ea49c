//! AMD's instruction sets and memory model, on code that real compilers have built.

use std::fs;

use testkit::{AMD_TARGETS, Build, Run, fault_lines_named, repository};

use crate::hip::everywhere;

const ARITHMETIC: &str = "tests/programs/amd/arithmetic.hip";
const WAVES: &str = "tests/programs/amd/waves.hip";
const IDIOMS: &str = "tests/programs/amd/idioms.hip";
const MODES: &str = "tests/programs/amd/modes.hip";
const MISTAKES: &str = "tests/programs/amd/mistakes.hip";

/// The lines of [`MISTAKES`] that end with a comment of this name.
fn marked(name: &str) -> Vec<u64> {
    let text = fs::read_to_string(repository().join(MISTAKES)).unwrap();
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.ends_with(&format!("// {name}")))
        .map(|(number, _)| number)
        .collect()
}

#[test]
fn arithmetic_agrees_with_the_host() {
    let program = Build::hip_clang(ARITHMETIC, &AMD_TARGETS).cuda_as_hip().flag("-g").compile();
    for gpu in AMD_TARGETS {
        Run::new(&program).options(["--gpu", gpu]).finish().assert_ok();
    }
}

#[test]
fn every_matrix_shape_and_every_narrow_format_is_exact() {
    for source in ["tests/programs/amd/matrices.hip", "tests/programs/amd/narrow.hip"] {
        let program = Build::hip_clang(source, &AMD_TARGETS).cuda_as_hip().compile();
        for gpu in AMD_TARGETS {
            Run::check(&program).options(["--gpu", gpu]).finish().assert_ok();
        }
    }
}

#[test]
fn lanes_matrices_buffers_and_flags_work_and_check_clean() {
    for program in everywhere(WAVES) {
        program.under("run").finish().assert_ok();
        program.under("check").finish().assert_ok();
    }
}

#[test]
fn unoptimised_code_checks_clean_too() {
    for source in [WAVES, IDIOMS] {
        let program = Build::hip_clang(source, &AMD_TARGETS).cuda_as_hip().flags(["-g", "-O0"]).compile();
        for gpu in AMD_TARGETS {
            Run::tool("check", &program).options(["--gpu", gpu]).finish().assert_ok();
        }
    }
}

#[test]
fn what_only_looks_like_a_mistake_in_machine_code_is_told_from_one() {
    for program in everywhere(IDIOMS) {
        program.under("check").finish().assert_ok();
        for (name, kind) in [
            ("chosen_by_another_wave", "race"),
            ("scalar_misaligned", "misaligned"),
            ("set_never_cleared", "uninitialized"),
        ] {
            program.under("check").arg(name).finish().assert_names(kind, &fault_lines_named(IDIOMS, name));
        }
    }
}

#[test]
fn modes_and_loads_to_lds_work_in_each_version_of_code_object() {
    for (version, gpu) in [(4, "gfx90a"), (5, "gfx1100"), (6, "gfx942")] {
        let flags = ["-fgpu-flush-denormals-to-zero", &format!("-mcode-object-version={version}")];
        let program = Build::hip_clang(MODES, &[gpu]).cuda_as_hip().flags(flags).compile();
        Run::tool("check", &program).finish().assert_ok();
    }
}

macro_rules! mistakes {
    ($($test:ident: $name:literal is $kind:literal;)*) => {$(
        #[test]
        fn $test() {
            for program in everywhere(MISTAKES) {
                program.under("check").options(["--nan"]).arg($name).finish().assert_names($kind, &marked($name));
            }
        }
    )*};
}

mistakes! {
    a_register_is_not_used_before_its_wait: "early_register" is "race";
    a_value_from_lds_is_not_used_before_its_wait: "early_lds" is "race";
    waves_of_a_block_race_without_a_barrier: "between_waves" is "race";
    lanes_race_within_one_store: "within_a_store" is "race";
    a_plain_store_races_with_atomic_additions: "late_reset" is "race";
    scratch_memory_starts_undefined: "unset_local" is "uninitialized";
    a_block_from_the_heap_has_its_own_bounds: "past_the_heap" is "out-of-bounds";
    an_atomic_operation_must_be_aligned: "misaligned" is "misaligned";
    lanes_that_contend_for_a_lock_hang: "lock_in_a_wave" is "hang";
    a_stored_nan_is_traced_to_its_division: "makes_nan" is "nan";
}

#[test]
fn an_opcode_that_cannot_run_is_named() {
    for program in everywhere(MISTAKES) {
        let outcome = program.under("run").arg("unsupported").finish();
        outcome.assert_says("--offload-arch=gfx942").assert_unsupported("s_sethalt");
    }
}
