//! What is said of each kernel, from PTX and from machine code.

use std::process::Command;

use serde_json::{Value, json};
use testkit::{Build, Run, line_containing, toolchain};

use super::{
    CUBIN_WITH_LINES, KERNELS, MACHINE_CODE_ONLY, WITH_LINES, built, elements, images, inspect, kernel,
};

fn layout(kernel: &Value) -> Value {
    elements(&kernel["parameters"]).iter().map(|each| json!([each["offset"], each["size"]])).collect()
}

#[test]
fn parameters_and_sizes_are_those_of_the_source_in_every_build() {
    for file in [
        built(&[]),
        built(MACHINE_CODE_ONLY),
        built(CUBIN_WITH_LINES),
        Build::clang(KERNELS).flag("-O2").compile(),
    ] {
        let outcome = inspect(&file, &[]);
        let (stage, module) = kernel(&outcome, "stage");
        assert_eq!(stage["signature"], "stage(float const*, float*, Pair, char)");
        assert_eq!(layout(stage), json!([[0, 8], [8, 8], [16, 16], [32, 1]]), "{outcome}");
        assert_eq!([&stage["shared_bytes"], &stage["local_bytes"], &stage["max_threads"]], [1024, 0, 256]);
        let (pick, _) = kernel(&outcome, "pick");
        assert_eq!([&pick["shared_bytes"], &pick["local_bytes"]], [0, 128]);
        for variable in [
            json!({"name": "coefficients", "symbol": "coefficients", "space": "constant", "size": 64}),
            json!({"name": "launches", "symbol": "launches", "space": "global", "size": 12}),
        ] {
            assert!(elements(&module["variables"]).contains(&variable), "{variable} is missing\n{outcome}");
        }
        outcome.assert_prints("kernel void demo::pick<float>(float*, int)").assert_prints("1,024 bytes");
    }
}

#[test]
fn register_counts_are_those_that_cuobjdump_gives() {
    for file in [built(&[]), built(MACHINE_CODE_ONLY)] {
        let mut cuobjdump = Command::new(toolchain::cuda13().join("bin/cuobjdump"));
        let usage =
            String::from_utf8(cuobjdump.arg("-res-usage").arg(&file).output().unwrap().stdout).unwrap();
        let outcome = inspect(&file, &[]);
        for name in ["stage", "pick", "samples"] {
            let (found, _) = kernel(&outcome, name);
            let expected = format!("{}:\n  REG:{} ", found["symbol"].as_str().unwrap(), found["registers"]);
            assert!(usage.contains(&expected), "{expected} is not in {usage}");
        }
    }
}

#[test]
fn parameters_beyond_four_kib_are_read_from_machine_code() {
    let folder = tempfile::tempdir().unwrap();
    let (ptx, cubin) = (folder.path().join("wide.ptx"), folder.path().join("wide.cubin"));
    let text = ".version 8.4\n.target sm_80\n.address_size 64\n\
                .visible .entry wide(.param .u64 a, .param .align 4 .b8 b[20000], .param .u32 c) { ret; }\n";
    std::fs::write(&ptx, text).unwrap();
    let mut ptxas = Command::new(toolchain::cuda13().join("bin/ptxas"));
    assert!(ptxas.arg("-arch=sm_80").arg(&ptx).arg("-o").arg(&cubin).status().unwrap().success());
    for file in [ptx, cubin] {
        assert_eq!(layout(kernel(&inspect(&file, &[]), "wide").0), json!([[0, 8], [8, 20000], [20008, 4]]));
    }
}

#[test]
fn debug_information_follows_the_flags() {
    for (flags, expected) in
        [(&[][..], "none"), (WITH_LINES, "lines"), (CUBIN_WITH_LINES, "lines"), (&["-G", "-c"], "full")]
    {
        assert_eq!(kernel(&inspect(&built(flags), &[]), "stage").1["debug_info"], expected, "{flags:?}");
    }
    let outcome = inspect(&built(WITH_LINES), &[]);
    assert_eq!(kernel(&outcome, "stage").0["source"]["line"], line_containing(KERNELS, " stage(const"));
}

#[test]
fn a_kernel_lacks_what_a_function_that_it_calls_does_and_a_launch_agrees() {
    let file = built(CUBIN_WITH_LINES);
    let outcome = inspect(&file, &[]);
    let [stage, samples] = ["stage", "samples"].map(|name| kernel(&outcome, name).0);
    assert_eq!([&stage["runs"], &samples["runs"]], [true, false]);
    assert_eq!([&stage["dynamic_shared"], &samples["dynamic_shared"]], [false, true]);
    let [lack] = elements(&samples["lacks"]) else { panic!("expected one lack\n{outcome}") };
    assert_eq!(lack["source"]["line"], line_containing(KERNELS, "tex.2dms"));
    outcome.assert_prints("Warpglass can run 2 of 3").assert_prints("`tex.2dms.v4.s32.s32`");

    let launch = Run::new(file).options(["--kernel", "samples", "--arg", "0", "--shared", "4"]).finish();
    launch.assert_unsupported(lack["what"].as_str().unwrap());
}

#[test]
fn machine_code_alone_cannot_run_and_the_flag_to_add_is_given() {
    let outcome = inspect(&built(MACHINE_CODE_ONLY), &[]);
    let (stage, module) = kernel(&outcome, "stage");
    assert_eq!(stage["runs"], false);
    assert_eq!(images(module), ["cubin sm_90"]);
    outcome
        .assert_prints("only machine code for sm_90")
        .assert_prints("-gencode arch=compute_90,code=compute_90");
}

#[test]
fn every_architecture_is_listed_and_the_device_chooses_among_them() {
    let file = built(&[
        "-fatbin",
        "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]",
        "-gencode=arch=compute_90a,code=compute_90a",
    ]);
    let outcome = inspect(&file, &[]);
    let (_, module) = kernel(&outcome, "stage");
    assert_eq!(images(module), ["cubin sm_80", "cubin sm_86", "ptx sm_80", "ptx sm_90a"]);
    assert_eq!([&outcome.json["format"], &module["gpu"]], ["fat-binary", "sm_80"]);

    inspect(&file, &["--ptx", "--gpu", "sm_90"]).assert_prints(".target sm_90a");
    let too_old = inspect(&file, &["--gpu", "sm_75"]);
    assert_eq!(kernel(&too_old, "stage").0["runs"], false);
    too_old.assert_prints("which the sm_75 device cannot run");
    inspect(&file, &["--gpu", "sm_12"]).assert_code(125).assert_says("no device named `sm_12`");
}

#[test]
fn a_kernel_is_chosen_by_any_form_of_its_name() {
    for name in ["pick", "demo::pick<float>", "_ZN4demo4pickIfEEvPT_i"] {
        let outcome = inspect(&built(WITH_LINES), &["--kernel", name]);
        assert_eq!(elements(&kernel(&outcome, "pick").1["kernels"]).len(), 1);
    }
    inspect(&built(WITH_LINES), &["--kernel", "absent"])
        .assert_code(125)
        .assert_says("no kernel named `absent`");
}
