//! The realistic programs in `tests/cases`. Each names its finding on its first line, and has a fixed form.

use std::fs;

use testkit::{Build, Run, expected_kind, fault_lines, repository};

use super::DEBUG_INFO;

fn finds_the_mistake_and_passes_the_fix(name: &str) {
    let source = format!("tests/cases/{name}.cu");
    let kind = &expected_kind(&source);
    for build in DEBUG_INFO.map(|flag| Build::nvcc(&source).flag(flag)) {
        Run::check(build.compile()).finish().assert_names(kind, &fault_lines(&source));
        let fixed = Run::check(build.flag("-DFIXED").compile()).finish();
        assert!(fixed.assert_code(0).findings().is_empty() && fixed.json["complete"] == true, "{fixed}");
    }
}

macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        $(#[test]
        fn $name() {
            finds_the_mistake_and_passes_the_fix(stringify!($name));
        })*

        #[test]
        fn every_case_has_a_test() {
            for file in fs::read_dir(repository().join("tests/cases")).unwrap() {
                let name = file.unwrap().file_name();
                assert!([$(concat!(stringify!($name), ".cu")),*].iter().any(|known| name == **known), "{name:?}");
            }
        }
    };
}

cases! {
    barrier_in_branch,
    dynamic_shared_too_small,
    free_async_other_stream,
    grid_barrier_hang,
    host_pointer_in_struct,
    index_overflow,
    loop_missing_barrier,
    missing_acquire_fence,
    uninit_shared_first_block,
    warp_lockstep_assumed,
}
