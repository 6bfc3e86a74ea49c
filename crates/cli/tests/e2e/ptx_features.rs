//! Self-checking programs for everything in PTX but arithmetic, as each compiler and mode emits it.

use testkit::{Build, Outcome, Run, fault_lines_named};

fn source(name: &str) -> String {
    format!("tests/programs/ptx/{name}.cu")
}

fn nvcc(name: &str, mode: &str) -> Build {
    Build::nvcc(&source(name)).flags(["-arch=sm_80", "--extended-lambda", mode])
}

fn run(build: Build) -> Outcome {
    Run::new(build.compile()).finish()
}

/// Gives each program a test optimised and a test with `-G`, which keeps every call and generic address.
macro_rules! in_both_modes {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn optimised() {
                super::run(super::nvcc(stringify!($name), "-lineinfo")).assert_ok();
            }

            #[test]
            fn with_device_debugging() {
                super::run(super::nvcc(stringify!($name), "-G")).assert_ok();
            }
        }
    )*};
}

in_both_modes!(atomics, barriers, calls, groups, heap, progress, spaces, warp);

#[test]
fn device_printf_prints_what_the_hosts_does() {
    for mode in ["-lineinfo", "-G"] {
        let outcome = run(nvcc("printf", mode));
        let (device, host) = outcome.assert_code(0).stdout.split_once("---\n").expect("both halves");
        assert_eq!(device, host, "{mode}");
        assert!(device.starts_with("no arguments, 100%\n"), "{outcome}");
    }
}

#[test]
fn optimised_ptx_from_clang_runs() {
    for name in ["barriers", "calls", "warp"] {
        run(Build::clang(&source(name)).flag("-O2")).assert_ok();
    }
}

#[test]
fn unoptimised_ptx_from_clang_runs() {
    for name in ["heap", "spaces"] {
        run(Build::clang(&source(name)).flag("-O0")).assert_ok();
    }
}

#[test]
fn rare_instructions_and_atomics_of_unusual_sizes_work() {
    let source = source("rare");
    let program = Build::nvcc(&source).flags(["-arch=sm_90", "-lineinfo"]).compile();
    for tool in ["run", "check", "profile"] {
        Run::tool(tool, &program).finish().assert_ok();
        for (bug, kind) in [
            ("a_wide_atomic_is_misaligned", "misaligned"),
            ("a_swap_changes_bytes_beyond_the_end", "out-of-bounds"),
        ] {
            Run::tool(tool, &program).arg(bug).finish().assert_names(kind, &fault_lines_named(&source, bug));
        }
    }
}
