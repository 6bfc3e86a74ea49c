//! `--verify`, which holds a captured launch's translation to the PTX run.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use testkit::{AMD_TARGETS, Build, Outcome, Run, files_in};

use super::{Compiled, Module, llvm_with};

struct Captures(TempDir);

impl Captures {
    fn by(run: Run) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let outcome = run.options([Path::new("--out"), folder.path()]).finish();
        assert!(!files_in(folder.path()).is_empty(), "{outcome}");
        Self(folder)
    }

    fn of(module: impl Into<PathBuf>, launch: &[&str]) -> Self {
        Self::by(Run::tool("capture", module.into()).options(launch))
    }

    fn last(&self) -> PathBuf {
        files_in(self.0.path()).pop().unwrap()
    }

    fn verify(&self, gpu: &str, options: &[&str]) -> Outcome {
        Run::tool("compile", self.last()).options(["--verify", "--arch", gpu]).options(options).finish()
    }
}

#[track_caller]
fn assert_matches(outcome: &Outcome) {
    outcome.assert_code(0).assert_says("matches the PTX run");
    let comparison = &outcome.json["replay"];
    assert!(comparison["differs"] == false && comparison["compared"].as_u64() > Some(0), "{outcome}");
}

fn blur(pixels: &str) -> Captures {
    let launch =
        ["--grid=4", "--block=256", "--arg=f32[1000]=iota", "--arg=f32[1000]", "--arg=50", "--arg", pixels];
    Captures::of("examples/blur.ptx", &launch)
}

#[test]
fn a_right_translation_matches_on_every_target() {
    let captures = blur("950");
    for gpu in AMD_TARGETS {
        assert_matches(captures.verify(gpu, &[]).assert_says(&format!("on {gpu}, `blur`")));
    }
    let kept = Compiled::of(captures.last(), "gfx942", &["--verify"]);
    assert_matches(&kept.outcome);
    assert!(kept.text("module1.ptx").contains(".entry _Z4blur") && kept.code_object().exists());
}

#[test]
fn a_wrong_one_shows_the_first_difference() {
    let llvm =
        llvm_with("opt", r#"real "$@" && shift $(($# - 1)) && sed -i 's/5.000000e-01/2.500000e-01/' "$1""#);
    let outcome = blur("950").verify("gfx1100", &["--llvm", llvm.path().to_str().unwrap()]);
    outcome
        .assert_code(66)
        .assert_says("950 of the 1,000 f32 elements of argument 2 differ from the PTX run");
    outcome.assert_says("element 0: PTX 25.0, gfx1100 12.5").assert_says("note: a race");
    assert_eq!(outcome.json["replay"]["differences"][0]["first"][0]["index"], 0);
}

#[test]
fn only_a_kernel_with_approximations_may_be_off_in_its_last_bits() {
    let llvm = llvm_with(
        "opt",
        r#"real "$@" && shift $(($# - 1)) && sed -i 's/5.000000e-01/0x3FE0000020000000/' "$1""#,
    );
    blur("950").verify("gfx90a", &["--llvm", llvm.path().to_str().unwrap()]).assert_code(66);
    let module = Module::new(
        ".entry k(.param .u64 p) { .reg .b32 r; .reg .b64 d; ld.param.u64 d, [p]; mov.u32 r, %tid.x;
         mad.wide.u32 d, r, 4, d; ld.f32 r, [d]; mul.f32 r, r, 0.01; tanh.approx.f32 r, r; st.f32 [d], r; }",
    );
    let outcome = Captures::of(module.path(), &["--block=256", "--arg=f32[256]=iota"]).verify("gfx90a", &[]);
    assert_matches(outcome.assert_says("within the tolerance but not identical"));
}

#[test]
fn variables_and_pointers_to_them_and_to_functions_are_carried_over() {
    for (gpu, name, level, test) in [
        ("gfx90a", "spaces", "-O0", "variables_start_with_their_initialisers_and_outlive_a_launch"),
        ("gfx1100", "calls", "-O2", "a_function_pointer_survives_a_trip_through_the_host"),
    ] {
        let program = Build::clang(&format!("tests/programs/ptx/{name}.cu")).flag(level).compile();
        assert_matches(&Captures::by(Run::tool("capture", program).arg(test)).verify(gpu, &[]));
    }
}

#[test]
fn an_atomic_on_a_half_at_the_end_of_its_memory_is_no_overrun() {
    let module = Module::new(
        ".entry k(.param .u64 p) { .reg .b16 h; .reg .b64 d; .shared .b16 cell; ld.param.u64 d, [p];
         mov.b16 h, 0x3c00; st.shared.b16 [cell], h; bar.sync 0; red.shared.add.noftz.f16 [cell], h; bar.sync 0;
         ld.shared.b16 h, [cell]; red.global.add.noftz.f16 [d+4], h; }",
    );
    assert_matches(&Captures::of(module.path(), &["--block=8", "--arg=u16[3]"]).verify("gfx942", &[]));
}

#[test]
fn a_thread_reads_its_coordinates_as_vectors() {
    let module = Module::new(
        ".entry k(.param .u64 p) { .reg .v4 .b32 v; .reg .b32 r; .reg .b64 d; ld.param.u64 d, [p];
         mov.u32 r, %tid.g; mad.wide.u32 d, r, 16, d; mov.v4.u32 v, %ntid; mov.u32 v.x, r; st.v4.u32 [d], v; }",
    );
    assert_matches(&Captures::of(module.path(), &["--block=1,5", "--arg=u32[20]=9"]).verify("gfx1100", &[]));
}

#[test]
fn only_a_parameters_address_is_among_the_parameters() {
    let module = Module::new(
        ".entry k(.param .u64 p) { .reg .pred a, b; .reg .b32 r; .reg .b64 d, e; ld.param.u64 d, [p];
         cvta.param.u64 e, p; isspacep.param a, e; isspacep.param b, d;
         selp.u32 r, 1, 0, a; st.u32 [d], r; selp.u32 r, 1, 0, b; st.u32 [d+4], r; }",
    );
    assert_matches(&Captures::of(module.path(), &["--arg=u32[2]=9"]).verify("gfx942", &[]));
}

#[test]
fn a_launch_that_faults_on_both_is_not_called_right() {
    let outcome = blur("1000").verify("gfx942", &["-g"]);
    outcome.assert_fault("out-of-bounds", testkit::line_containing("examples/blur.cu", "in[i + width]"));
}

#[test]
fn the_captured_kernel_must_be_among_those_that_are_chosen() {
    let module = Module::new(".entry one() { ret; } .entry other() { ret; }");
    let outcome = Captures::of(module.path(), &["--kernel=one"]).verify("gfx942", &["--kernel=other"]);
    outcome.assert_code(2).assert_says("a launch of `one`, which --kernel leaves out");
}

#[test]
fn a_warp_polls_for_another_of_its_wave_in_old_code_too() {
    for (sm, poll) in [(60, "ld.volatile.global"), (80, "ld.global.cg")] {
        for (waits, sets) in [("lt", 32), ("ge", 0)] {
            let module = Module::whole(&format!(
                ".version 7.0 .target sm_{sm} .address_size 64
                 .entry k(.param .u64 p) {{ .reg .pred q; .reg .b32 t, v; .reg .b64 d; ld.param.u64 d, [p];
                 mov.u32 t, %tid.x; setp.{waits}.u32 q, t, 32; @q bra wait;
                 setp.eq.u32 q, t, {sets}; @q st.volatile.global.u32 [d], 7; ret;
                 wait: {poll}.u32 v, [d]; membar.gl; setp.eq.u32 q, v, 0; @q bra wait;
                 st.global.u32 [d+4], v; }}"
            ));
            assert_matches(
                &Captures::of(module.path(), &["--block=64", "--arg=u32[2]"]).verify("gfx90a", &[]),
            );
        }
    }
}

#[test]
fn ptx_alone_has_no_launch_to_verify() {
    let compiled = Compiled::of("examples/blur.ptx", "gfx942", &["--verify"]);
    compiled.outcome.assert_code(2).assert_says("is not a capture");
}
