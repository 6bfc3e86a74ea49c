//! The realistic programs in `tests/cases`, as HIP.

use testkit::{expected_kind, fault_lines};

use super::everywhere;

const CASES: &str = "tests/programs/hip/cases.hip";

fn finds_the_mistake_and_passes_the_fix(name: &str) {
    let source = format!("tests/cases/{name}.cu");
    let kind = &expected_kind(&source);
    for program in everywhere(CASES) {
        program.under("check").arg(name).finish().assert_names(kind, &fault_lines(&source));
        program.under("check").args([name, "fixed"]).finish().assert_ok();
    }
}

macro_rules! cases {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            finds_the_mistake_and_passes_the_fix(stringify!($name));
        }
    )*};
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
}

#[test]
fn counting_on_lockstep_is_no_mistake_in_a_wave() {
    for program in everywhere(CASES) {
        program.under("check").arg("warp_lockstep_assumed").finish().assert_ok();
    }
}
