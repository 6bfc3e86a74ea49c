//! The stages and their files, what is refused, finding LLVM, and the other tools on the result.

use std::fs;
use std::path::Path;

use serde_json::json;
use testkit::{AMD_TARGETS, Build, Outcome, Run, line_containing};

use super::{Compiled, Module, llvm_with};
use crate::debug::{Batch, Transcript};
use crate::inspect::elements;

const BLUR: &str = "examples/blur.ptx";
const BLUR_SOURCE: &str = "examples/blur.cu";
const BLUR_LAUNCH: [&str; 6] =
    ["--grid=4", "--block=256", "--arg=f32[1000]=1", "--arg=f32[1000]", "--arg=50", "--arg=1000"];

const ORDINARY: &str = "
.visible .entry ordinary(.param .u8 first, .param .u64 out, .param .f64 second, .param .u16 third) {
  .reg .b32 r<2>; .reg .b64 d<2>; .shared .align 4 .b8 tile[1000]; .local .align 4 .b8 frame[400];
  ld.param.u64 d0, [out];
  ld.param.u8 r0, [first]; st.volatile.shared.u32 [tile+996], r0; ld.volatile.shared.u32 r1, [tile+996];
  st.global.u32 [d0], r1;
  ld.param.f64 d1, [second]; cvt.rzi.u32.f64 r1, d1; st.global.u32 [d0+4], r1;
  ld.param.u16 r1, [third]; mov.u64 d1, frame; mad.wide.u32 d1, r0, 4, d1;
  st.local.u32 [d1], r1; ld.local.u32 r1, [frame+28]; st.global.u32 [d0+8], r1;
  ret;
}
";

const EXOTIC: &str = "\
.extern .func elsewhere();
.func unused() { .reg .b32 r; movmatrix.sync.aligned.m8n8.trans.b16 r, r; ret; }
.visible .entry exotic() {
  .reg .b32 r<4>; .reg .b64 d;
  tex.1d.v4.s32.s32 {r0, r1, r2, r3}, [d, {r0}];
  add.s32 r0, r0, 1;
  add.novel.s32 r0, r0, 1;
  mov.u32 r0, %clusterid.x;
  call elsewhere;
  add.s32 r0, r0, r9;
}
";

fn names<'a>(outcome: &'a Outcome, list: &str, field: &str) -> Vec<&'a str> {
    elements(&outcome.json[list]).iter().map(|each| each[field].as_str().unwrap()).collect()
}

#[test]
fn every_stage_is_kept_and_timed_and_the_kernel_keeps_its_name_and_parameters() {
    let module = Module::new(ORDINARY);
    for gpu in AMD_TARGETS {
        let compiled = Compiled::of(module.path(), gpu, &[]);
        let (code_object, outcome) = (compiled.code_object(), &compiled.outcome);
        assert_eq!(compiled.endings(), ["hsaco", "linked.ll", "lowered.ll", "o", "optimised.ll", "s"]);
        let stages = names(outcome, "stages", "name");
        assert_eq!(stages, ["lower", "link", "optimise", "assembly", "object", "code object"]);
        assert_eq!(outcome.stderr.matches(" ms ").count(), stages.len(), "{outcome}");
        assert!(compiled.text("lowered.ll").contains("; 9: st.global.u32 [d0], r1"));

        let (kernel, assembly) = (&outcome.json["kernels"][0], compiled.text("s"));
        assert!(assembly.contains(&format!("amdgcn-amd-amdhsa--{gpu}")));
        for (field, key) in [("vgprs", "vgpr_count"), ("scratch_bytes", "private_segment_fixed_size")] {
            let line = assembly.lines().find(|line| line.contains(&format!(" .{key}:"))).unwrap();
            assert!(line.ends_with(&format!(" {}", kernel[field])), "{line}\n{outcome}");
        }
        assert!(kernel["scratch_bytes"].as_u64() >= Some(400), "{outcome}");
        outcome
            .assert_says(&format!("ordinary: {} vector", kernel["vgprs"]))
            .assert_says("1,000 bytes of LDS");

        let launch = ["--kernel=ordinary", "--arg=7", "--arg=u32[3]", "--arg=8.5", "--arg=9", "--print=2"];
        Run::new(code_object).options(launch).finish().assert_code(0).assert_prints("7 8 9");
    }
}

#[test]
fn a_variadic_function_reads_its_further_arguments() {
    let module = Module::new(
        ".func (.reg .b32 last) pick(.reg .b32 count, .param .align 4 .b8 further[]) { .reg .b64 d; .reg .pred p;
           mov.u64 d, further; mad.wide.u32 d, count, 4, d; mov.u32 last, 5; bar.sync 0;
           setp.ne.u32 p, count, 0; @p ld.local.u32 last, [d+-4]; ret; }
         .entry k(.param .u64 out) { .reg .b32 r; .reg .b64 d; .param .align 4 .b8 two[8]; ld.param.u64 d, [out];
           st.param.u32 [two], 11; st.param.u32 [two+4], 22;
           call (r), pick, (2, two); st.u32 [d], r; call (r), pick, (0); st.u32 [d+4], r; }",
    );
    let compiled = Compiled::of(module.path(), "gfx90a", &[]);
    for target in [compiled.code_object(), module.path()] {
        Run::new(target).options(["--arg=u32[2]", "--print=1"]).finish().assert_prints("22 5");
    }
}

#[test]
fn a_kernel_with_a_scheduler_keeps_only_the_registers_that_are_live() {
    let step =
        |n| format!("ld.u32 r{n}, [d+{}]; shfl.sync.bfly.b32 s, s, 1, 31, -1; add.u32 s, s, r{n};", 4 * n);
    let module = Module::new(&format!(
        ".entry k(.param .u64 p) {{ .reg .b32 r<60>, s; .reg .b64 d; .reg .pred q; ld.param.u64 d, [p];
         wait: ld.volatile.u32 s, [d+4]; setp.eq.u32 q, s, 0; @q bra wait; {} st.u32 [d], s; }}",
        String::from_iter((0..60).map(step))
    ));
    let compiled = Compiled::of(module.path(), "gfx1100", &[]);
    let run = Run::new(compiled.code_object()).options(["--block=32", "--arg=u32[60]=iota", "--print=1"]);
    run.finish().assert_prints("1771 1 2");
    assert!(compiled.text("lowered.ll").contains("The scheduler"));
    assert!(compiled.outcome.json["kernels"][0]["vgprs"].as_u64() < Some(40), "{}", compiled.outcome);
}

#[test]
fn the_level_decides_how_much_is_optimised() {
    let module = Module::new(
        ".entry sum(.param .u64 out) { .reg .b32 r; .reg .b64 d; ld.param.u64 d, [out];
         mov.u32 r, 0; again: add.u32 r, r, 1234; .reg .pred p; setp.lt.u32 p, r, 5000; @p bra again; st.u32 [d], r; }",
    );
    for (level, is_folded) in [("-O0", false), ("-O1", true), ("-O3", true)] {
        let compiled = Compiled::of(module.path(), "gfx942", &[level]);
        let run = Run::new(compiled.code_object()).options(["--arg=u32[1]", "--print=1"]);
        run.finish().assert_prints("6170");
        assert_eq!(compiled.text("optimised.ll").contains("store i32 6170"), is_folded, "{level}");
    }
}

#[test]
fn all_that_cannot_be_compiled_is_listed_at_once_and_no_earlier_code_object_is_left() {
    let (module, folder) = (Module::new(ORDINARY), tempfile::tempdir().unwrap());
    let compile = |options: &[&str]| {
        let run = Run::tool("compile", module.path()).options([Path::new("--out"), folder.path()]);
        run.options(["--arch=gfx1100"]).options(options).finish()
    };
    compile(&[]).assert_code(0);
    fs::write(module.path(), conformance::kernel::header(90) + EXOTIC + ORDINARY).unwrap();
    let outcome = compile(&[]);
    outcome.assert_code(125).assert_says("6 statements cannot be compiled");
    assert!(testkit::files_in(folder.path()).is_empty());
    let expected = [
        (5, "movmatrix"),
        (8, "tex.1d"),
        (10, "add.novel.s32"),
        (11, "%clusterid"),
        (12, "elsewhere"),
        (13, "r9"),
    ];
    for (index, (line, name)) in expected.into_iter().enumerate() {
        let obstacle = &outcome.json["unsupported"][index];
        let reason = obstacle["reason"].as_str().unwrap();
        assert!(obstacle["line"] == line && reason.contains(name), "{outcome}");
        outcome.assert_says(&format!("module.ptx:{line}: {reason}"));
    }
    assert_eq!(names(compile(&["--kernel=ordinary"]).assert_code(0), "kernels", "symbol"), ["ordinary"]);
}

#[test]
fn what_is_not_ptx_is_refused_with_a_remedy() {
    let (damaged, compiled) =
        (Module::new(".entry k() {\n add.s32 r0, [;\n"), Compiled::of(BLUR, "gfx90a", &[]));
    for (file, options, text) in [
        (damaged.path(), &[][..], "module.ptx"),
        (compiled.code_object(), &[], "holds AMD's machine code"),
        (BLUR_SOURCE.into(), &[], "is source code"),
        ("Cargo.toml".into(), &[], "is not PTX"),
        ("absent.ptx".into(), &[], "cannot read absent.ptx"),
        (BLUR.into(), &["--kernel=sharpen"], "no kernel named `sharpen`"),
    ] {
        let refused = Compiled::of(file, "gfx90a", options);
        refused.outcome.assert_code(125).assert_says(text);
        assert!(refused.endings().is_empty() && refused.outcome.json["failure"].is_object());
    }
    Compiled::of(BLUR, "gfx1030", &[]).outcome.assert_code(2).assert_says("gfx1100");
}

#[test]
fn a_failure_of_llvm_shows_its_stage_and_message_and_leaves_the_earlier_files() {
    let too_much = Module::new(&ORDINARY.replace("tile[1000]", "tile[100000]"));
    let compiled = Compiled::of(too_much.path(), "gfx90a", &[]);
    compiled.outcome.assert_code(125).assert_says("the assembly stage failed").assert_says("exceeds limit");
    assert_eq!(compiled.endings(), ["linked.ll", "lowered.ll", "optimised.ll"]);

    let llvm = llvm_with("ld.lld", r#"real "$@"; echo out of inodes >&2; exit 1"#);
    let compiled = Compiled::of(BLUR, "gfx90a", &["--llvm", llvm.path().to_str().unwrap()]);
    compiled
        .outcome
        .assert_code(125)
        .assert_says("the code object stage failed")
        .assert_says("out of inodes");
    assert_eq!(compiled.endings(), ["linked.ll", "lowered.ll", "o", "optimised.ll", "s"]);
}

#[test]
fn tools_are_found_on_the_path_by_their_release_and_doctor_reports_them() {
    let llvm = llvm_with("llc", r#"real "$@""#);
    let paths = |outcome: &Outcome| {
        let of_llvm = |tool: &&serde_json::Value| ["opt", "llc"].iter().any(|&name| tool["name"] == name);
        Vec::from_iter(
            elements(&outcome.json["tools"]).iter().filter(of_llvm).map(|tool| tool["path"].clone()),
        )
    };
    let on_path = |run: Run| run.env("PATH", llvm.path());
    fs::rename(llvm.path().join("opt-19"), llvm.path().join("opt")).unwrap();
    Compiled::by(on_path(Run::tool("compile", BLUR)), "gfx942").outcome.assert_code(0);
    let doctor = on_path(Run::without_target("doctor")).finish();
    assert_eq!(paths(&doctor), [json!(llvm.path().join("opt")), json!(llvm.path().join("llc-19"))]);
    doctor.assert_prints("llc-19 (19.");

    fs::rename(llvm.path().join("llc-19"), llvm.path().join("llc-18")).unwrap();
    let compiled = Compiled::by(on_path(Run::tool("compile", BLUR)), "gfx942");
    compiled.outcome.assert_code(125).assert_says("needs LLVM 19 or later, and there is no such llc on PATH");
    assert_eq!(compiled.endings(), ["lowered.ll"]);
    assert!(paths(&on_path(Run::without_target("doctor")).finish())[1].is_null());
}

#[test]
fn only_a_kernel_that_calls_the_device_libraries_needs_them() {
    let callee = ".extern .func (.param .b32 y) __nv_cbrtf(.param .b32 x);
        .func (.reg .b32 y) root(.reg .b32 x) { call (y), __nv_cbrtf, (x); ret; }";
    let caller = ".entry k(.param .u64 p) { .reg .b32 r; .reg .b64 d;
        ld.param.u64 d, [p]; ld.b32 r, [d]; call (r), root, (r); st.b32 [d], r; }";
    let (idle, calling) =
        (Module::new(&[callee, ORDINARY].concat()), Module::new(&[callee, caller].concat()));
    let nowhere = ["--device-libs=examples"];
    Compiled::of(idle.path(), "gfx1100", &nowhere).outcome.assert_code(0);
    Compiled::of(calling.path(), "gfx1100", &nowhere).outcome.assert_code(125).assert_says("ocml.bc");
    let compiled = Compiled::of(calling.path(), "gfx1100", &[]);
    assert!(compiled.text("linked.ll").contains("@__ocml_cbrt_f32(float noundef %0)"));
    let run = Run::new(compiled.code_object()).options(["--arg=f32[1]=343", "--print=1"]);
    assert_eq!(run.finish().stdout.trim().parse(), Ok(7.0));
}

#[test]
fn a_variable_may_have_the_name_of_a_table_of_the_allocator() {
    let module = Module::new(
        ".extern .func (.param .b64 block) malloc(.param .b64 size); .global .u32 __unnamed_1 = 77;
         .entry k(.param .u64 p) { .reg .b32 r; .reg .b64 d; call (d), malloc, (4); ld.global.u32 r, [__unnamed_1];
           st.volatile.u32 [d], r; ld.volatile.u32 r, [d]; ld.param.u64 d, [p]; st.u32 [d], r; }",
    );
    let compiled = Compiled::of(module.path(), "gfx942", &[]);
    Run::new(compiled.code_object()).options(["--arg=u32[1]", "--print=1"]).finish().assert_prints("77");
}

#[test]
fn check_and_debug_show_the_original_lines() {
    let line = line_containing(BLUR_SOURCE, "in[i + width]");
    for (gpu, level) in AMD_TARGETS.into_iter().zip(["-O0", "-O2", "-O1"]) {
        let compiled = Compiled::of(BLUR, gpu, &["-g", level]);
        let checked = Run::check(compiled.code_object()).options(BLUR_LAUNCH).finish();
        checked.assert_says("out[i] = 0.5f * (here + in[i + width]);").assert_fault("out-of-bounds", line);
        let batch = Batch::new(compiled.code_object()).options(BLUR_LAUNCH);
        let session = batch.run(&[&format!("break blur.cu:{line}"), "run", "backtrace"]);
        session.assert_shows(&["Breakpoint 1", "in[i + width]", "#0", "blur", &format!("blur.cu:{line}")]);
    }
}

#[test]
fn inlined_calls_keep_their_frames_and_ptx_without_lines_is_its_own_source() {
    let module = Module::new(
        r#".file 1 "app.cu"
        .func poke(.reg .b64 p) { .loc 1 3 1
          bar.sync 0; st.u32 [p+4], 1; ret; }
        .entry k(.param .u64 p) { .reg .b64 d; .loc 1 8 1
          ld.param.u64 d, [p]; .loc 1 9 1
          call poke, (d); }"#,
    );
    let fault = |module: &Module| {
        let compiled = Compiled::of(module.path(), "gfx942", &["-g"]);
        Run::check(compiled.code_object()).options(["--arg=u32[1]"]).finish()
    };
    fault(&module).assert_names("out-of-bounds", &[3, 9]);
    let bare =
        Module::new(".entry k(.param .u64 p) { .reg .b64 d;\nld.param.u64 d, [p];\nst.u32 [d+4], 1;\nret; }");
    fault(&bare).assert_says("module.ptx:6").assert_says("st.u32 [d+4], 1;").assert_fault("out-of-bounds", 6);
}

#[test]
fn a_race_between_warps_is_found_on_its_source_lines() {
    let source = "tests/cases/loop_missing_barrier.cu";
    let flags = ["-O2", "-gline-tables-only"];
    let program = super::programs::Program::built(Build::clang(source).flags(flags));
    let outcome = program.translated("check", "gfx1100", &["-g"]);
    outcome.assert_names("race", &testkit::fault_lines(source));
}
