//! `--native` chooses what is compiled for the host, and changes no result.

use testkit::HipProgram;

use super::everywhere;

const HOT: &str = "tests/programs/hip/hot.hip";

/// The program's result, and whether it had native code.
fn outcome(program: &HipProgram, tool: &'static str, native: &str) -> (String, bool) {
    let outcome = program.under(tool).options(["--native", native]).finish();
    let (result, how) = outcome.assert_code(0).stdout.split_once('\n').expect("the program prints two lines");
    assert!(result.ends_with(" hipSuccess"), "{outcome}");
    (result.into(), how == "native\n")
}

#[test]
fn native_code_gives_the_bits_of_the_interpreter() {
    let has_compiler = std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(" avx2 ");
    let unoptimised = HipProgram::all(HOT, |build| build.flag("-O0"));
    for program in everywhere(HOT).iter().chain(&unoptimised) {
        let (expected, is_native) = outcome(program, "run", "none");
        assert!(!is_native);
        for native in ["hot", "all"] {
            assert_eq!(outcome(program, "run", native), (expected.clone(), has_compiler), "{native}");
        }
    }
}

#[test]
fn the_checker_and_the_profiler_see_every_instruction_interpreted() {
    for program in everywhere(HOT) {
        for tool in ["check", "profile"] {
            assert!(!outcome(&program, tool, "all").1);
        }
    }
}
