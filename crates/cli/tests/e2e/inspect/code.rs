//! Printing PTX and machine code beside their source, and extracting images.

use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::{Outcome, Run, line_containing, toolchain};

use super::{CUBIN_WITH_LINES, KERNELS, MACHINE_CODE_ONLY, WITH_LINES, built, inspect, kernel};

/// The code between the comment for the barrier in `stage` and the next comment.
#[track_caller]
fn code_of_barrier(outcome: &Outcome) -> &str {
    let line = line_containing(KERNELS, "tile[threadIdx.x] =") + 1;
    let comment = format!("kernels.cu:{line}  __syncthreads();\n");
    let (_, rest) = outcome.assert_code(0).assert_prints(&comment).stdout.split_once(&comment).unwrap();
    rest.split("\n// ").next().unwrap()
}

fn sass(file: &Path, options: &[&str]) -> Outcome {
    Run::tool("inspect", file)
        .options(["--sass"])
        .options(options)
        .env("PATH", toolchain::nvdisasm_folder())
        .finish()
}

#[test]
fn each_source_line_stands_above_its_ptx() {
    for flags in [WITH_LINES, CUBIN_WITH_LINES, &["-G", "-c"]] {
        let outcome = inspect(&built(flags), &["--ptx", "--kernel", "stage"]);
        assert!(code_of_barrier(&outcome).contains("bar.sync"), "{outcome}");
        assert!(!outcome.stdout.contains("txq") && !outcome.stdout.contains(".loc\t"), "{outcome}");
    }
}

#[test]
fn the_line_that_calls_an_inlined_function_stands_above_that_functions_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.cu"), "inner();\nouter();\n").unwrap();
    let (file, locs) = (
        folder.path().join("a.ptx"),
        ".loc 1 2 1 // a.cu:2:1\n.loc 1 1 1, function_name L, inlined_at 1 2 1\n",
    );
    let body = format!("{locs}membar.gl;\n{locs}ret;\n");
    fs::write(
        &file,
        format!(".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"a.cu\"\n.entry k() {{\n{body}}}\n"),
    )
    .unwrap();
    inspect(&file, &["--ptx"])
        .assert_prints("{\n// a.cu:2  outer();\n// a.cu:1  inner();\nmembar.gl;\nret;\n");
}

#[test]
fn a_chosen_kernel_is_printed_with_the_functions_that_it_calls() {
    let outcome = inspect(&built(WITH_LINES), &["--ptx", "--kernel", "samples"]);
    outcome.assert_prints(".entry samples(").assert_prints("tex.2dms.v4.s32.s32 {%r");
    assert!(!outcome.stdout.contains("stage") && outcome.stdout.trim_end().ends_with('}'), "{outcome}");
}

#[test]
fn the_printed_ptx_is_still_valid() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("printed.ptx");
    fs::write(&file, &inspect(&built(WITH_LINES), &["--ptx"]).assert_prints("bar.sync").stdout).unwrap();
    let mut ptxas = Command::new(toolchain::cuda13().join("bin/ptxas"));
    assert!(ptxas.current_dir(&folder).arg("-arch=sm_80").arg(file).status().unwrap().success());
}

#[test]
fn control_characters_in_source_and_names_are_shown_as_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.cu"), "return; // \x1b[2J\n").unwrap();
    let file = folder.path().join("\x1b[31m.ptx");
    let text = ".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"a.cu\"\n.entry k() {\n.loc 1 1 1\nret;\n}\n";
    fs::write(&file, text).unwrap();
    inspect(&file, &["--ptx"]).assert_prints("// a.cu:1  return; // \\u{1b}[2J\nret;");
    inspect(&file, &[]).assert_prints("\\u{1b}[31m.ptx: PTX with 1 kernel");
}

#[test]
fn each_source_line_stands_above_its_machine_code() {
    let outcome = sass(&built(WITH_LINES), &["--kernel", "stage"]);
    assert!(code_of_barrier(&outcome).contains("BAR.SYNC"), "{outcome}");
    assert!(!outcome.stdout.contains("pick"), "{outcome}");
    sass(&built(MACHINE_CODE_ONLY), &[]).assert_code(0).assert_prints(".text._ZN4demo4pickIfEEvPT_i");
}

#[test]
fn code_that_is_not_there_and_a_failing_nvdisasm_are_named() {
    inspect(&built(MACHINE_CODE_ONLY), &["--ptx"])
        .assert_code(125)
        .assert_says("only machine code for sm_90");
    sass(&built(&["-ptx"]), &[]).assert_code(125).assert_says("there is no machine code");
    sass(&built(WITH_LINES), &["--gpu", "sm_90"]).assert_code(125).assert_says("no machine code for sm_90");

    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/false", folder.path().join("nvdisasm")).unwrap();
    let broken =
        Run::tool("inspect", built(WITH_LINES)).options(["--sass"]).env("PATH", folder.path()).finish();
    broken.assert_code(125).assert_says("nvdisasm could not read module 1");
}

#[test]
fn extracted_machine_code_is_what_cuobjdump_extracts_and_extracted_ptx_runs() {
    let (ours, theirs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let out = ours.path().join("new/folder");
    inspect(&built(WITH_LINES), &["--extract", out.to_str().unwrap()])
        .assert_code(0)
        .assert_prints("PTX for sm_80");
    let mut cuobjdump = Command::new(toolchain::cuda13().join("bin/cuobjdump"));
    assert!(
        cuobjdump
            .current_dir(&theirs)
            .args(["-xelf", "all"])
            .arg(built(WITH_LINES))
            .output()
            .unwrap()
            .status
            .success()
    );
    let with_extension = |folder: &Path, extension: &str| {
        let mut paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths.find(|path| path.extension().unwrap() == extension).unwrap()
    };
    assert!(
        fs::read(with_extension(&out, "cubin")).unwrap()
            == fs::read(with_extension(theirs.path(), "cubin")).unwrap()
    );

    let launch = ["--kernel", "pick", "--arg", "f32[32]=iota", "--arg", "7", "--print", "1"];
    Run::new(with_extension(&out, "ptx")).options(launch).finish().assert_code(0).assert_prints("7 1 2 3");
}

#[test]
fn the_ptx_inside_a_cubin_is_extracted_and_an_edited_file_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let extract = || inspect(&built(CUBIN_WITH_LINES), &["--extract", folder.path().to_str().unwrap()]);
    extract().assert_code(0);
    extract().assert_code(0);
    let ptx = folder.path().join("module_0001_01.ptx");
    assert_eq!(kernel(&inspect(&ptx, &[]), "stage").0["runs"], true);

    fs::write(&ptx, "edited").unwrap();
    extract().assert_code(125).assert_says("a different file is there");
    assert_eq!(fs::read_to_string(ptx).unwrap(), "edited");
}
