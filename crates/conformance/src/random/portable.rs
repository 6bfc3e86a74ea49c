//! Random kernels whose results PTX fixes, for comparing machines that schedule threads differently.
//!
//! A thread touches only memory of its own, except between two barriers. Threads also meet from different arms of a
//! branch, which a machine that runs in lockstep finds hardest.

use std::fmt::Write;
use std::ops::Range;

use super::{ENTRY, MOVED, RESULT_BYTES, TOGETHER, WORKSPACE, Writer, generate};

/// The bytes that each thread has to itself in global, shared and local memory.
const OWN_BYTES: u32 = 32;

/// One module, and the name and block of its kernel for each seed.
pub fn module(seeds: Range<u64>) -> (String, Vec<(String, [u32; 3])>) {
    let (mut text, mut kernels) = (String::new(), Vec::new());
    for seed in seeds {
        let (kernel, name) = (generate(seed, false, true), format!("{ENTRY}{seed}"));
        let start = kernel.text.find(".entry").filter(|_| !text.is_empty()).unwrap_or(0);
        text += &kernel.text[start..].replace(ENTRY, &name).replace("%clock", "%warpid");
        kernels.push((name, kernel.block));
    }
    (text, kernels)
}

impl Writer {
    pub(super) fn claim_memory(&mut self) {
        self.lines(".reg .b64 in_global, in_shared; mov.u32 i, %ctaid.x; mad.lo.u32 i, i, 128, t");
        self.lines(&format!("mad.wide.u32 a, i, {RESULT_BYTES}, base"));
        self.lines(&format!("add.u64 in_global, a, {}", WORKSPACE + RESULT_BYTES - OWN_BYTES));
        self.lines(&format!("mov.u64 a, tile; mad.wide.u32 in_shared, t, {OWN_BYTES}, a"));
        for place in ["shared.v4.u32 [in_shared", "local.v4.u32 [frame"] {
            self.lines(&format!("st.{place}], {{R, R, R, R}}; st.{place}+16], {{R, R, R, R}}"));
        }
    }

    /// Writes a statement if the usual one for this choice would not be portable, and says whether it has.
    pub(super) fn write_portably(
        &mut self,
        choice: u32,
        arithmetic: &str,
        depth: u32,
        is_converged: bool,
    ) -> bool {
        match choice {
            0..9 => self.own_access(),
            19 if is_converged => self.exchange(),
            20 if is_converged && self.random.bool() => self.meet_across_arms(depth),
            11..19 if !arithmetic.contains("f64") && !is_open(arithmetic) => return false,
            _ if is_open(arithmetic) => self.line("atom.global.max.s32 R, [in_global], R"),
            _ if arithmetic.contains("f64") => {
                self.line(arithmetic);
                // Which NaN comes of several is open.
                for index in 0..3 {
                    self.lines(&format!("testp.notanumber.f64 q, d{index}; @q mov.b64 d{index}, -1"));
                }
            }
            _ => return false,
        }
        true
    }

    fn own_access(&mut self) {
        let &(ty, size, registers) = self.pick(MOVED);
        let &(space, address) =
            self.pick(&[("global", "in_global"), ("shared", "in_shared"), ("local", "frame")]);
        self.lines(&format!("and.b32 i, R, {}; cvt.u64.u32 a, i; add.u64 a, a, {address}", OWN_BYTES - size));
        let named = if self.random.bool() {
            self.line(&format!("cvta.{space}.u64 a, a"));
            String::new()
        } else {
            format!(".{space}")
        };
        let statement = match self.random.u32(..9) {
            0 if ty == "u32" && space != "local" => format!("atom{named}.add.u32 R, [a], K"),
            0..4 => format!("st{named}.{ty} [a], {registers}"),
            _ => format!("ld{named}.{ty} {registers}, [a]"),
        };
        self.line(&statement);
    }

    /// Reads the shared memory of one of the first 32 threads.
    fn exchange(&mut self) {
        self.lines(&format!("and.b32 i, R, 31; mov.u64 a, tile; mad.wide.u32 a, i, {OWN_BYTES}, a"));
        self.lines("barrier.sync 0; ld.shared.u32 R, [a]; barrier.sync 0");
    }

    fn meet_across_arms(&mut self, depth: u32) {
        let (otherwise, after, meeting) = (self.label(), self.label(), *self.pick(TOGETHER));
        // Only `barrier` lets the lanes of one warp come from different places.
        let meeting = meeting.replace("bar.sync", "barrier.sync").replace("bar.red", "barrier.red");
        self.line(&format!("@P bra {otherwise}"));
        for label in [&otherwise, &after] {
            self.statements(4, depth + 1, false);
            self.lines(&format!("{meeting}; bra {after}"));
            _ = writeln!(self.text, "{label}:");
        }
    }
}

/// Whether PTX leaves the result open: which lanes happen to be together, or the last bits of an approximation.
fn is_open(arithmetic: &str) -> bool {
    arithmetic.starts_with("activemask") || arithmetic.contains(".approx")
}
