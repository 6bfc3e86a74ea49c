//! What random kernels seldom do: wait for each other, and wrap an index around.

use super::{DIALECTS, address, assert_tiers_agree};

const BLOCKS: u32 = 100;
const THREADS: u32 = 256;

/// Every thread stores its number to the word of that number. In the last block, the index wraps around part way through
/// a wave.
#[test]
fn lanes_whose_index_wraps_around_fault_and_the_others_store() {
    let reached = (BLOCKS - 1) * THREADS + 20;
    for dialect in DIALECTS {
        let kernel = |is_signed, end: i64, mask| {
            format!(
                "s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshl_add_u32 v1, s2, 8, v0\ns_mov_b32 exec_lo, {mask}\n\
                 v_mov_b32 v22, v1\n{}global_store_dword v[22:23], v1, off",
                address(dialect, is_signed, 2, end - i64::from(reached))
            )
        };
        let bodies =
            [-1, -2].map(|mask| [kernel(true, 1 << 31, mask), kernel(false, 1 << 32, mask)]).concat();
        let initial = vec![0; (BLOCKS * THREADS) as usize];
        for outcome in assert_tiers_agree(dialect, &bodies, |_| (BLOCKS, THREADS), &initial) {
            let (stored, rest) = outcome.memory.split_at(reached as usize);
            assert!(outcome.fault.is_some() && rest.iter().all(|&word| word == 0));
            assert_eq!(stored.last(), Some(&(reached - 1)));
        }
    }
}

/// Each wave of a block waits for the next to set a flag. It then stores how often it looked, and the time.
#[test]
fn waves_that_wait_for_each_other_take_the_same_turns() {
    for dialect in DIALECTS {
        let bypass = if dialect.target == crate::Target::Gfx942 { "sc0 sc1" } else { "glc" };
        let clock =
            if dialect.target.is_rdna() { "s_getreg_b32 s12, hwreg(29)" } else { "s_memtime s[12:13]" };
        let looks = [
            format!("global_load_dword v3, v2, s[4:5] offset:256 {bypass}"),
            "s_sleep 1\nglobal_load_dword v3, v2, s[4:5] offset:256".into(),
            // Nothing shows that this is a wait, so it lasts for whole slices of time.
            format!("{}global_load_dword v3, v2, s[4:5] offset:256", "s_nop 0\n".repeat(200)),
        ];
        let bodies = looks.map(|look| {
            format!(
                "s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshl_add_u32 v2, s2, 8, v0\nv_lshlrev_b32 v2, 2, v2\n\
                 v_mov_b32 v4, 1\nv_readfirstlane_b32 s8, v0\ns_cmp_ge_u32 s8, 192\ns_cbranch_scc1 2f\n\
                 1:\n{look}\nv_add_u32 v4, 1, v4\nv_cmp_eq_u32 VCC, 0, v3\ns_cbranch_vccnz 1b\n\
                 2:\n{clock}\nv_lshl_add_u32 v4, s12, 12, v4\nglobal_store_dword v2, v4, s[4:5]"
            )
        });
        let initial = vec![0; (BLOCKS * THREADS) as usize];
        for outcome in assert_tiers_agree(dialect, &bodies, |_| (BLOCKS, THREADS), &initial) {
            let looks = outcome.memory[0] % (1 << 12) - 1;
            assert!(outcome.fault.is_none() && looks > 1, "{:?} after {looks} looks", outcome.fault);
        }
    }
}
