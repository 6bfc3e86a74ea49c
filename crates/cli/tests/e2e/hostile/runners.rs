//! Other tools around Warpglass, and inside it: MPI, CTest, pytest-xdist and AddressSanitizer.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use testkit::{Build, fault_line, repository, toolchain, warpglass};

use super::{CUDA, HIP, Scene, TOOLS, assert_overrun, cuda_build, launches};

const RANKS: &str = "tests/programs/hostile/ranks.cu";
/// Two ranks on this machine, which talk through shared memory.
const MPIRUN: [&str; 10] =
    ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-genv", "UCX_TLS", "self,sm", "-n", "2"];

fn ranks() -> PathBuf {
    let headers = format!("-I/usr/include/{}-linux-gnu/mpich", env::consts::ARCH);
    Build::nvcc(RANKS).flags(["-lineinfo", &headers, "-lmpich"]).compile()
}

/// A runner that will start Warpglass itself.
fn outside(scene: &Scene, runner: &str) -> Command {
    let mut command = scene.enter(Command::new(runner));
    command.envs(warpglass().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn every_rank_of_an_mpi_job_is_followed() {
    for tool in &TOOLS[..5] {
        let scene = Scene::new();
        let outcome = scene.finish(scene.tool(tool).args(MPIRUN).arg(ranks()));
        outcome.assert_prints("total 3\n").assert_fault("out-of-bounds", fault_line(RANKS, "store"));
        assert_eq!(launches(&outcome), 3);
    }
}

#[test]
fn each_rank_can_have_a_warpglass_and_a_file_of_its_own() {
    let scene = Scene::new();
    let mut mpirun = outside(&scene, MPIRUN[0]);
    mpirun.args(&MPIRUN[1..]).arg(warpglass().get_program());
    let outcome = scene.finish(mpirun.args(["check", "--json", "%q{PMI_RANK}.json"]).arg(ranks()));
    outcome.assert_code(66).assert_prints("total 3\n");
    let counts = ["0.json", "1.json"].map(|name| scene.json(name)["findings"].as_array().unwrap().len());
    assert_eq!(counts, [0, 1]);
}

/// Arguments for CTest to run eight tests, four at a time, of which every other one overruns.
fn suite(scene: &Scene, wrapper: &str) -> [String; 4] {
    let test = |number: usize| {
        let (program, condition) = ([&*CUDA, &*HIP][number / 4].display(), ["clean", "fault"][number % 2]);
        format!("add_test(test{number} {wrapper} \"{program}\" {condition})\n")
    };
    fs::write(scene.root().join("CTestTestfile.cmake"), (0..8).map(test).collect::<String>()).unwrap();
    ["--test-dir", "..", "-j", "4"].map(String::from)
}

#[test]
fn one_check_covers_a_parallel_ctest() {
    let scene = Scene::new();
    let outcome = scene.finish(scene.tool("check").arg("ctest").args(suite(&scene, "")));
    let findings = outcome.assert_code(66).assert_prints("100% tests passed").findings();
    let overruns: u64 = findings.iter().map(|finding| finding["count"].as_u64().unwrap()).sum();
    assert_eq!((overruns, launches(&outcome)), (4, 8));
}

#[test]
fn a_parallel_ctest_fails_just_the_tests_whose_checks_find_something() {
    let scene = Scene::new();
    let wrapper = format!("\"{}\" check --json out/%p.json", warpglass().get_program().display());
    let outcome = scene.finish(outside(&scene, "ctest").args(suite(&scene, &wrapper)));
    outcome.assert_prints("4 tests failed out of 8");
    let files = scene.files("json");
    let failed = files.iter().filter(|file| fs::read_to_string(file).unwrap().contains("out-of-bounds"));
    assert_eq!((failed.count(), files.len()), (4, 8));
}

#[test]
fn the_workers_of_pytest_xdist_are_followed() {
    let scene = Scene::new();
    let mut command = scene.tool("check");
    command.arg(toolchain::python_with_clients()).env("PYTHONDONTWRITEBYTECODE", "1");
    command.env("PYTHONPATH", toolchain::pytest_xdist());
    command.args(["-m", "pytest", "-n", "2", "-p", "no:cacheprovider", "--basetemp", "../pytest"]);
    let outcome = scene.finish(command.arg(repository().join("tests/programs/hostile/test_workers.py")));
    assert_eq!(outcome.assert_code(66).assert_prints("4 passed").finding("out-of-bounds")["count"], 4);
}

#[test]
fn address_sanitizer_and_warpglass_each_report_their_own_finding_and_no_other() {
    let program = cuda_build().flags(["-Xcompiler", "-fsanitize=address"]).compile();
    let play = |tool, condition| {
        let scene = Scene::new();
        scene.finish(scene.tool(tool).env("ASAN_OPTIONS", "symbolize=0").arg(&program).arg(condition))
    };
    for tool in TOOLS {
        assert!(!play(tool, "clean").assert_code(0).assert_prints("ok\n").stderr.contains("Sanitizer"));
        let outcome = play(tool, "fault_and_overrun_the_heap");
        assert_overrun(outcome.assert_says("AddressSanitizer: heap-buffer-overflow"));
    }
    // The thread that starts the GPU ends before the process does.
    assert!(!play("check", "sixteen_threads").assert_prints("ok\n").stderr.contains("Sanitizer"));
}
