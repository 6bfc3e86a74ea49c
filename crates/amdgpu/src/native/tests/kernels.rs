//! Random kernels, with divergent branches and loops, calls, barriers, races, clocks and faults, on every tier.

use fastrand::Rng;

use super::{DIALECTS, SHARED_BYTES, address, assert_tiers_agree, effort};
use crate::isa::Dialect;

const KERNELS: usize = 16;
/// Enough for a kernel to get hot, to be surprised, and to be compiled again.
const BLOCKS: u32 = 160;
/// The bytes that statements reach. After them comes what the threads of the last blocks had in their registers.
const BYTES: u32 = 1 << 16;
/// Statements work on this many registers from `v2` and from `s16` on. The last few are read before they are written.
const REGISTERS: u32 = 12;

/// Each `@v` is a vector register, `@V` two, `@s` and `@S` the same of scalar ones, `@m` a mask and `@n` a small number.
/// `|` parts CDNA's form from RDNA's.
const ARITHMETIC: [&str; 37] = [
    "v_add_u32 @v, @v, @v",
    "v_xor_b32 @v, @s, @v",
    "v_mov_b32 @v, @s",
    "v_mov_b32 @v, @v",
    "v_mul_hi_u32 @v, @v, @v",
    "v_lshl_add_u32 @v, v0, @n, @v",
    "v_fma_f32 @v, @v, -@v, @v",
    "v_cvt_f32_i32 @v, @v",
    "v_add_f64 @V, @V, @V",
    "v_lshlrev_b64 @V, @n, @V",
    "v_mad_u64_u32 @V, @m, @v, @v, @V",
    "v_add_co_u32 @v, VCC, @v, @v",
    "v_addc_co_u32 @v, VCC, @v, @v, VCC|v_add_co_ci_u32 @v, VCC, @v, @v, VCC",
    "v_cmp_lt_i32 VCC, @v, @v",
    "v_cmp_ge_u64 @m, @V, @V",
    "v_cndmask_b32 @v, @v, @v, VCC",
    "v_cndmask_b32 @v, 1, @v, @m",
    "v_div_fmas_f32 @v, @v, @v, @v",
    "v_pk_mul_f32 @V, @V, @V|v_sub_f32 @v, @v, @v",
    "v_perm_b32 @v, @v, @v, @v",
    "v_mbcnt_lo_u32_b32 @v, @s, @v",
    "v_readfirstlane_b32 @s, @v",
    "v_readlane_b32 @s, @v, @n",
    "v_writelane_b32 @v, @s, @n",
    "v_mov_b32_dpp @v, @v row_shr:1 row_mask:0xf bank_mask:0x7",
    "s_add_u32 @s, @s, @s",
    "s_addc_u32 @s, @s, @n",
    "s_cselect_b64 @S, @S, -1",
    "s_xor_MASK @m, @m, EXEC",
    "s_and_MASK VCC, @m, VCC",
    "s_mov_b64 @S, @n",
    "s_andn2_b64 @S, @S, @S",
    "s_or_b64 @S, @S, @S",
    "s_lshl_b64 @S, @S, @n",
    "s_wqm_b32 @s, @s",
    "s_load_dword s8, s[0:1], 0\ns_sub_u32 @s, s8, s4",
    "s_memtime @S|s_getreg_b32 @s, hwreg(29)",
];

/// `v20` is an offset, `v[22:23]` the address that it makes, and `@Q` four vector registers.
const GLOBAL: [&str; 14] = [
    "global_load_dword @v, v20, s[4:5] offset:16",
    "global_load_dword v22, v[22:23], off\nv_mov_b32 @v, v22",
    "global_load_dwordx2 @V, v[22:23], off",
    "global_load_dwordx3 v[4:6], v20, s[4:5] offset:1",
    "global_load_dwordx4 @Q, v[22:23], off",
    "global_load_sbyte @v, v20, s[4:5]",
    "global_load_short_d16_hi @v, v20, s[4:5]",
    "flat_load_dword @v, v[22:23]",
    "global_store_dword v20, @v, s[4:5]",
    "global_store_dword v[22:23], @v, off offset:4",
    "global_store_short v20, @v, s[4:5]",
    "global_atomic_add v20, @v, s[4:5]",
    "s_and_b32 s8, @s, 0xfff\ns_load_dwordx4 s[20:23], s[4:5], s8",
    "v_mov_b32 v20, 0\nglobal_load_ushort @v, v20, s[0:1] offset:8",
];
const SHARED: [&str; 6] = [
    "ds_read_b32 @v, v20 offset:4",
    "ds_read2_b32 @V, v20 offset1:3",
    "ds_read_b128 @Q, v20",
    "ds_read_u16 @v, v20",
    "ds_write_b32 v20, @v",
    "ds_write2_b32 v20, @v, @v offset1:9",
];
/// Lanes that store several words do not overlap in part, since no order is promised for that.
const WIDE_STORES: [(&str, u32); 2] =
    [("global_store_dwordx2 v20, @V, s[4:5]", 3), ("global_store_dwordx4 v20, @Q, s[4:5]", 4)];

struct Writer {
    random: Rng,
    dialect: Dialect,
    text: String,
    labels: u32,
    may_fault: bool,
}

impl Writer {
    fn mask(&self, first: u32) -> String {
        if self.dialect.wave_size == 32 { format!("s{first}") } else { format!("s[{first}:{}]", first + 1) }
    }

    fn line(&mut self, template: &str) {
        let forms = template.split_once('|').unwrap_or((template, template));
        let mut pieces = if self.dialect.target.is_rdna() { forms.1 } else { forms.0 }.split('@');
        self.text += pieces.next().unwrap();
        for piece in pieces {
            let (any, even) = (self.random.u32(..REGISTERS), self.random.u32(..REGISTERS) & !1);
            self.text += &match &piece[..1] {
                "v" => format!("v{}", 2 + any),
                "V" => format!("v[{}:{}]", 2 + even, 3 + even),
                "Q" => format!("v[{}:{}]", 2 + even / 4 * 4, 5 + even / 4 * 4),
                "s" => format!("s{}", 16 + any),
                "S" => format!("s[{}:{}]", 16 + even, 17 + even),
                "m" => self.mask(16 + even),
                _ => any.to_string(),
            };
            self.text += &piece[1..];
        }
        self.text.push('\n');
    }

    fn one_of(&mut self, templates: &[&str]) {
        let template = self.random.choice(templates).unwrap();
        self.line(template);
    }

    /// Puts an offset of `2^scale` bytes times something in `v20`.
    fn offset(&mut self, scale: u32, bytes: u32) {
        let indices = [
            "v_mov_b32 v20, v0",
            "v_add_u32 v20, s2, v0",
            "v_and_b32 v20, 15, v0",
            "v_lshrrev_b32 v20, 4, v0",
        ];
        self.one_of(
            &[&indices[..], &["v_mov_b32 v20, @s", "v_mov_b32 v20, @v", "v_mul_u32_u24 v20, s2, v0"]]
                .concat(),
        );
        let limit = if self.may_fault && self.random.u8(..4) == 0 { 2 * bytes } else { bytes / 2 };
        self.line(&format!("v_lshlrev_b32 v20, {scale}, v20\nv_and_b32 v20, {}, v20", limit - 1));
    }

    fn access(&mut self) {
        let scale = [2, 2, 2, 3, 4][self.random.usize(..5)];
        match self.random.u8(..8) {
            0 => {
                let (store, scale) = WIDE_STORES[self.random.usize(..2)];
                self.offset(scale, BYTES);
                self.line(store);
            }
            1..4 => {
                self.offset(scale, SHARED_BYTES);
                self.one_of(&SHARED);
            }
            _ => {
                self.offset(scale, BYTES);
                // A negative index is sometimes made up for by the base, as is one that is far too great.
                let (is_signed, shift) = (self.random.bool(), self.random.u32(..=scale));
                let excess = [0, 0, 7, 1 << 30, if is_signed { -9 } else { 1 << 31 }][self.random.usize(..5)];
                self.line(&format!("v_lshrrev_b32 v22, {shift}, v20"));
                self.line(&address(self.dialect, is_signed, shift, excess));
                // The address then comes from the frame, with nothing known of how it was made.
                self.one_of(&["", "", "", "s_barrier"]);
                self.one_of(&GLOBAL);
            }
        }
    }

    fn condition(&mut self) {
        let bound = [0, 5, 32, 40, 64, 300][self.random.usize(..6)];
        let [below, above] = ["gt", "le"].map(|relation| format!("v_cmp_{relation}_u32 VCC, {bound}, v0"));
        self.one_of(&[&below, &above, "v_cmp_lt_i32 VCC, @v, @v"]);
    }

    /// Each depth has a mask from `s40` on, a count from `s60` on, and a count for each lane from `v30` on.
    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.u32(2..14 - 4 * depth) {
            self.labels += 1;
            let (label, saved) = (format!(".L{}", self.labels), self.mask(40 + 2 * depth));
            match self.random.u8(..if depth < 2 { 16 } else { 11 }) {
                0 if self.dialect.wave_size == 32 => {
                    self.line("v_dual_mul_f32 v2, v3, v4 :: v_dual_mov_b32 v3, v2")
                }
                0..7 => (0..3).for_each(|_| self.one_of(&ARITHMETIC)),
                7..11 => self.access(),
                11 => self.line("s_barrier"),
                12 if depth == 0 && self.random.bool() => {
                    self.line(&format!("s_branch {label}\n{label}_callee:"));
                    self.statements(depth + 1);
                    self.line(&format!(
                        "s_setpc_b64 s[30:31]\n{label}:\ns_call_b64 s[30:31], {label}_callee"
                    ));
                }
                12 => {
                    self.condition();
                    self.line(&format!(
                        "s_and_saveexec_MASK {saved}, VCC\ns_xor_MASK {saved}, EXEC, {saved}"
                    ));
                    self.one_of(&["", &format!("s_cbranch_execz {label}")]);
                    self.statements(depth + 1);
                    self.line(&format!("{label}:\ns_andn2_saveexec_MASK {saved}, {saved}"));
                    self.statements(depth + 1);
                    self.line(&format!("s_or_MASK EXEC, EXEC, {saved}"));
                }
                13 => {
                    let branch =
                        ["s_cmp_lt_i32 @s, @s\ns_cbranch_scc1", "s_cbranch_vccz"][self.random.usize(..2)];
                    self.line(&format!("{branch} {label}"));
                    self.statements(depth + 1);
                    self.line(&format!("{label}:"));
                }
                14 => {
                    let count = format!("s{}", 60 + depth);
                    self.line(&format!("s_and_b32 {count}, s2, 3\n{label}:"));
                    self.statements(depth + 1);
                    self.line(&format!("s_sub_u32 {count}, {count}, 1\ns_cbranch_scc0 {label}"));
                }
                _ => {
                    let count = format!("v{}", 30 + depth);
                    self.line(&format!("s_mov_MASK {saved}, EXEC\nv_and_b32 {count}, 3, @v\n{label}:"));
                    self.statements(depth + 1);
                    self.line(&format!(
                        "v_sub_co_u32 {count}, VCC, {count}, 1\ns_andn2_MASK EXEC, EXEC, VCC"
                    ));
                    self.line(&format!("s_cbranch_execnz {label}\ns_mov_MASK EXEC, {saved}"));
                }
            }
        }
    }

    fn kernel(&mut self) -> String {
        self.line("s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_lshl_b32 s8, s2, 5");
        self.line("s_load_dwordx8 s[16:23], s[4:5], s8");
        (0..REGISTERS - 3)
            .for_each(|n| self.line(&format!("global_load_dword v{}, v1, s[4:5] offset:{}", 2 + n, 400 * n)));
        self.statements(0);
        // Only some registers are kept, so that the others die early. Each block adds to what the last one left.
        self.line(&format!("v_add_u32 v1, {BYTES}, v1\nglobal_load_dword v20, v1, s[4:5]"));
        for _ in 0..REGISTERS / 2 {
            self.line("v_mul_lo_u32 v20, v20, 31\nv_add3_u32 v20, v20, @v, @s");
        }
        self.line("global_store_dword v1, v20, s[4:5]");
        std::mem::take(&mut self.text)
    }
}

#[test]
fn random_kernels_leave_the_same_memory_and_faults() {
    let mut faults = 0;
    for (seed, dialect) in (0..).zip(DIALECTS) {
        let mut writer = Writer {
            random: Rng::with_seed(seed),
            dialect,
            text: String::new(),
            labels: 0,
            may_fault: false,
        };
        let bodies = Vec::from_iter((0..KERNELS * effort()).map(|number| {
            writer.may_fault = number % 5 == 4;
            writer.kernel()
        }));
        let initial = Vec::from_iter((0..BYTES / 4 + 256).map(|_| writer.random.u32(..)));
        let shape = |number: usize| (BLOCKS, [256, 192, 200][number % 3]);
        for (number, outcome) in assert_tiers_agree(dialect, &bodies, shape, &initial).iter().enumerate() {
            assert!(outcome.fault.is_none() || number % 5 == 4, "{:?}\n{}", outcome.fault, bodies[number]);
            faults += usize::from(outcome.fault.is_some());
        }
    }
    assert!(faults > 0, "no kernel faulted");
}
