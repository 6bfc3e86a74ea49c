//! The HIP runtime's symbols and calls.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use testkit::{Build, Run, separate_virtual_gpu, toolchain};

use super::{SCALE, SCALED, edited_scale, everywhere, scale};

const SHARED_CALLS: &str = "tests/programs/hip/shared_calls.hip";

/// Each as `name@@version`.
fn functions(library: &Path) -> BTreeSet<String> {
    let symbols = Command::new("nm").arg("-D").arg(library).output().unwrap().stdout;
    String::from_utf8(symbols)
        .unwrap()
        .lines()
        .filter_map(|line| Some(line.split_once(" T ")?.1.into()))
        .collect()
}

#[test]
fn every_function_of_the_real_runtimes_is_exported_with_its_version() {
    let debians = Command::new("gcc").arg("-print-file-name=libamdhip64.so.5").output().unwrap().stdout;
    let debians = Path::new(str::from_utf8(&debians).unwrap().trim());
    let (rocms, own) = (toolchain::rocm6().join("rocm/lib/libamdhip64.so.6"), separate_virtual_gpu());
    for (real, release) in [(debians, 5), (&rocms, 6), (&rocms, 7)] {
        let (expected, found) =
            (functions(real), functions(&own.path().join(format!("libamdhip64.so.{release}"))));
        assert!(expected.contains("hipMalloc@@hip_4.2"));
        assert_eq!(Vec::from_iter(expected.difference(&found)), [""; 0], "missing from release {release}");
    }
}

#[test]
fn memory_streams_events_and_stream_capture_behave_as_in_cuda() {
    let program = Build::hip_clang(SHARED_CALLS, &["gfx90a"]).cuda_as_hip().flag("-g").compile();
    // The last test of the program is one of a fault.
    let outcome = Run::new(program).finish();
    outcome.assert_prints("a_captured_kernel_overruns").assert_code(66).finding("out-of-bounds");
}

#[test]
fn the_null_stream_can_be_each_threads_own() {
    let build = Build::hip_clang("tests/programs/hip/per_thread.hip", &["gfx90a"]).cuda_as_hip();
    let program = build.flag("-fgpu-default-stream=per-thread").compile();
    Run::new(program).finish().assert_ok();
}

#[test]
fn hips_own_structures_and_numbers_are_those_of_each_release() {
    for program in everywhere("tests/programs/hip/own_calls.hip") {
        program.under("run").finish().assert_ok().assert_prints("thread 1 of 70 has  1.50%\n");
    }
}

#[test]
fn hip_7s_own_structures_and_numbers_are_followed_too() {
    // The program takes hip_ext.h from HIP 6, which needs a macro that HIP 7 has dropped.
    let build = Build::hip7("tests/programs/hip/own_calls.hip", &["gfx942"]).flag("-DDEPRECATED(why)=");
    Run::new(build.cuda_as_hip().compile()).finish().assert_ok();
}

#[test]
fn virtual_memory_arrays_peers_and_graphs_work_in_each_release() {
    const SOURCE: &str = "tests/programs/hip/releases.hip";
    for build in
        [Build::hipcc(SOURCE), Build::hip_clang(SOURCE, &["gfx942"]), Build::hip7(SOURCE, &["gfx1100"])]
    {
        Run::new(build.cuda_as_hip().compile()).options(["--devices", "2"]).finish().assert_ok();
    }
}

#[test]
fn a_module_is_loaded_from_a_file_and_launched_with_a_buffer_of_arguments() {
    let outcome = Run::new(scale()).arg("module").arg(edited_scale()).finish();
    assert_eq!(outcome.assert_code(0).stdout, "13 after 0 launches: hipSuccess\n");
}

#[test]
fn the_default_device_runs_a_compressed_bundle_and_another_one_is_refused() {
    let program = Build::hip_clang(SCALE, &["gfx1030", "gfx1100"]).flag("--offload-compress").compile();
    assert_eq!(Run::new(&program).finish().assert_code(0).stdout, SCALED);
    let on = |gpu| Run::new(&program).options(["--gpu", gpu]).finish();
    on("gfx942").assert_code(125).assert_says("is for gfx1030, gfx1100").assert_says("--offload-arch=gfx942");
    on("gfx906").assert_code(125).assert_says("one of gfx90a, gfx942, gfx1100");
    on("sm_80").assert_code(125).assert_says("it is HIP code, and the device is sm_80");
}

#[test]
fn an_unsupported_target_is_named_with_those_that_work() {
    let program = Build::hip_clang(SCALE, &["gfx1030"]).compile();
    for tool in ["run", "doctor"] {
        let outcome = Run::tool(tool, &program).finish();
        let text = format!("{outcome}");
        assert!(text.contains("for gfx1030") && text.contains("--offload-arch=gfx942"), "{outcome}");
        outcome.assert_code(if tool == "run" { 125 } else { 66 });
    }
}

#[test]
fn a_call_that_is_not_implemented_is_named() {
    Run::new(scale())
        .arg("texture")
        .finish()
        .assert_unsupported("`hipDestroyTextureObject` is not implemented");
    Run::tool("doctor", scale()).finish().assert_prints("imports hipDestroyTextureObject");
}
