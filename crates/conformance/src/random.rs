//! Seeded random kernels, for holding two ways of running PTX to each other.
//!
//! They compute on a few registers, branch and loop both together and apart, and reach every kind of memory in the
//! patterns that real kernels use. Races and reads of unwritten memory come by chance, so a comparison needs one worker.

pub mod portable;

use std::fmt::Write;

use fastrand::Rng;

/// The kernel's name. Its one parameter points at [`BYTES`] of memory.
pub const ENTRY: &str = "random";
/// Kernels work in the first part of that memory, and each thread leaves its registers in the rest.
const WORKSPACE: u32 = 1 << 14;
pub const BYTES: usize = WORKSPACE as usize + (THREADS * RESULT_BYTES) as usize;
pub const BLOCKS: u32 = 6;
const THREADS: u32 = BLOCKS * 128;
const RESULT_BYTES: u32 = 128;
const SHARED_BYTES: u32 = 4096;

/// `R`, `D`, `H` and `P` stand for registers of 32, 64 and 16 bits and predicates, and `K` for a small constant.
const ARITHMETIC: &[&str] = &[
    "add.s32 R, R, R",
    "add.s32 R, R, K",
    "sub.u32 R, R, R",
    "mad.lo.s32 R, R, K, R",
    "mul.hi.u32 R, R, R",
    "div.s32 R, R, R",
    "rem.u32 R, R, K",
    "min.s32 R, R, R",
    "xor.b32 R, R, R",
    "shl.b32 R, R, K",
    "shr.s32 R, R, R",
    "shf.l.wrap.b32 R, R, R, K",
    "shf.r.clamp.b32 R, R, R, K",
    "lop3.b32 R, R, R, R, K",
    "lop3.b32 R, R, R, R, 0xe8",
    "prmt.b32 R, R, R, 0x6243",
    "bfe.s32 R, R, K, K",
    "bfi.b32 R, R, R, K, K",
    "popc.b32 R, R",
    "brev.b32 R, R",
    "mov.b32 R, R",
    "mov.b32 R, K",
    "mov.u32 R, %tid.x",
    "mov.u32 R, %ctaid.x",
    "mov.u32 R, %ntid.y",
    "mov.u32 R, %lanemask_le",
    "selp.b32 R, R, R, P",
    "cvt.rn.f32.s32 R, R",
    "add.f32 R, R, R",
    "fma.rn.f32 R, R, R, R",
    "mul.ftz.f32 R, R, R",
    "div.rn.f32 R, R, R",
    "sqrt.rn.f32 R, R",
    "max.f32 R, R, R",
    "neg.f32 R, R",
    "ex2.approx.f32 R, R",
    "cvt.rzi.s32.f32 R, R",
    "cvt.rn.f16.f32 H, R",
    "cvt.f32.f16 R, H",
    "add.s16 H, H, H",
    "cvt.s32.s16 R, H",
    "mov.b32 R, {H, H}",
    "add.s64 D, D, D",
    "mul.lo.s64 D, D, D",
    "mul.wide.s32 D, R, K",
    "shr.s64 D, D, K",
    "cvt.u32.u64 R, D",
    "mov.b64 D, D",
    "mov.b64 D, {R, R}",
    "selp.b64 D, D, D, P",
    "cvt.f64.f32 D, R",
    "fma.rn.f64 D, D, D, D",
    "sub.f64 D, D, D",
    "cvt.rn.f32.f64 R, D",
    "setp.lt.s32 P, R, R",
    "setp.gtu.f32 P, R, R",
    "setp.ne.s64 P, D, D",
    "and.pred P, P, P",
    "not.pred P, P",
    "activemask.b32 R",
];
/// These need the whole warp.
const TOGETHER: &[&str] = &[
    "bar.sync 0",
    "bar.sync 0",
    "bar.warp.sync -1",
    "shfl.sync.bfly.b32 R, R, K, 31, -1",
    "shfl.sync.up.b32 R|P, R, K, 0, -1",
    "shfl.sync.idx.b32 R, R, R, 31, -1",
    "vote.sync.ballot.b32 R, P, -1",
    "match.any.sync.b32 R, R, -1",
    "bar.red.popc.u32 R, 1, P",
];
/// A type, its bytes, and the registers that it moves.
const MOVED: &[(&str, u32, &str)] = &[
    ("u32", 4, "R"),
    ("u32", 4, "R"),
    ("u32", 4, "R"),
    ("u64", 8, "D"),
    ("s8", 1, "R"),
    ("u8", 1, "R"),
    ("s16", 2, "R"),
    ("v2.u32", 8, "{r0, r5}"),
    ("v4.u32", 16, "{r1, r2, r4, r7}"),
    ("v2.u64", 16, "{d0, d2}"),
    ("v2.u16", 4, "{h0, h1}"),
];
/// Ways to pick an element: adjacent, all the same, strided, in tiles, backwards, and by data.
const INDICES: &[&str] = &[
    "mov.u32 i, t",
    "mov.u32 i, t",
    "mov.u32 i, t",
    "mov.u32 i, K",
    "mul.lo.u32 i, t, 2",
    "and.b32 i, t, 15",
    "shr.u32 i, t, 4",
    "sub.u32 i, 127, t",
    "xor.b32 i, t, 1",
    "and.b32 i, R, 127",
    "add.u32 i, t, n0",
];

pub struct Kernel {
    pub text: String,
    pub block: [u32; 3],
}

struct Writer {
    random: Rng,
    text: String,
    labels: u32,
    may_fault: bool,
    is_portable: bool,
}

/// With `may_fault`, a few accesses leave their objects.
pub fn kernel(seed: u64, may_fault: bool) -> Kernel {
    generate(seed, may_fault, false)
}

fn generate(seed: u64, may_fault: bool, is_portable: bool) -> Kernel {
    let mut writer =
        Writer { random: Rng::with_seed(seed), text: String::new(), labels: 0, may_fault, is_portable };
    let block = *writer.pick(&[[32, 1, 1], [64, 1, 1], [128, 1, 1], [16, 8, 1], [80, 1, 1]]);
    writer.begin();
    if is_portable {
        writer.claim_memory();
    }
    writer.statements(32, 0, true);
    writer.end();
    Kernel { text: writer.text, block }
}

impl Writer {
    fn pick<'t, T>(&mut self, choices: &'t [T]) -> &'t T {
        &choices[self.random.usize(..choices.len())]
    }

    /// Writes a statement, with a choice for each capital letter.
    fn line(&mut self, template: &str) {
        for letter in template.chars() {
            _ = match letter {
                'R' => write!(self.text, "r{}", self.random.u32(..8)),
                'D' => write!(self.text, "d{}", self.random.u32(..3)),
                'H' => write!(self.text, "h{}", self.random.u32(..2)),
                'P' => write!(self.text, "p{}", self.random.u32(..3)),
                'K' => write!(self.text, "{}", self.random.u32(..36)),
                _ => self.text.write_char(letter),
            };
        }
        self.text.push_str(";\n");
    }

    fn lines(&mut self, templates: &str) {
        templates.split("; ").for_each(|template| self.line(template));
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("label{}", self.labels)
    }

    fn begin(&mut self) {
        self.text = format!(
            "{}.func (.reg .b32 out) twice(.reg .b32 in) {{ add.s32 out, in, in; ret; }}\n\
             .entry {ENTRY}(.param .u64 memory) {{\n",
            crate::kernel::header(80)
        );
        self.lines(
            ".reg .b32 r<8>, n<2>, t, i; .reg .b64 d<3>, base, frame, a; .reg .b16 h<2>; .reg .pred p<3>, q",
        );
        self.lines(&format!(".shared .align 16 .b8 tile[{SHARED_BYTES}]; .local .align 16 .b8 depot[64]"));
        self.lines("ld.param.u64 base, [memory]; mov.u64 frame, depot; mov.u32 n0, 0");
        self.lines("mov.u32 t, %tid.y; mov.u32 i, %ntid.x; mov.u32 r0, %tid.x; mad.lo.u32 t, t, i, r0");
        self.lines("mad.wide.u32 a, t, 64, base; ld.global.v4.u32 {r0, r1, r2, r3}, [a]; ld.global.v4.u32 {r4, r5, r6, r7}, [a+16]");
        self.lines("ld.global.v2.u64 {d0, d1}, [a+32]; mov.b64 d2, 7; mov.b32 {h0, h1}, r0");
        self.lines("setp.lt.u32 p0, t, K; setp.lt.s32 p1, r1, 0; setp.eq.u32 p2, n0, 0");
        if self.random.u32(..5) > 0 {
            self.lines("mov.u32 i, tile; mad.lo.u32 i, t, 16, i");
            for offset in (0..SHARED_BYTES).step_by(32 * 16) {
                self.lines(&format!(
                    "setp.lt.u32 q, t, 32; @q st.shared.v4.u32 [i+{offset}], {{r0, r1, r2, r3}}"
                ));
            }
            self.lines("st.local.v2.u64 [depot], {d0, d1}; st.local.v2.u64 [depot+16], {d1, d0}");
            self.lines("st.local.v2.u64 [depot+32], {d2, d0}; bar.sync 0");
        }
    }

    /// The clock shows whether the same number of instructions has run.
    fn end(&mut self) {
        self.lines(&format!(
            "mov.u32 i, %ctaid.x; mad.lo.u32 i, i, 128, t; mad.wide.u32 a, i, {RESULT_BYTES}, base"
        ));
        self.lines(&format!("add.u64 a, a, {WORKSPACE}; st.global.v4.u32 [a], {{r0, r1, r2, r3}}"));
        self.lines("st.global.v4.u32 [a+16], {r4, r5, r6, r7}; st.global.v2.u64 [a+32], {d0, d1}; st.global.u64 [a+48], d2");
        self.lines(
            "st.global.v2.u16 [a+56], {h0, h1}; @p0 st.global.u8 [a+60], 1; @p1 st.global.u8 [a+61], 1",
        );
        self.lines("@p2 st.global.u8 [a+62], 1; mov.u32 i, %clock; st.global.u32 [a+64], i; ret");
        self.text.push_str("}\n");
    }

    /// `is_converged` says that every thread of the block runs these.
    fn statements(&mut self, most: u32, depth: u32, is_converged: bool) {
        for _ in 0..self.random.u32(most / 2..=most) {
            let arithmetic = *self.pick(ARITHMETIC);
            match self.random.u32(..40) {
                choice
                    if self.is_portable && self.write_portably(choice, arithmetic, depth, is_converged) => {}
                0..9 => self.access(),
                9..11 => self.line(&format!("@P {arithmetic}")),
                11..13 if depth < 2 => self.branch(depth),
                13..15 if depth < 2 => self.repeat(depth, is_converged),
                15..18 if is_converged => {
                    let template = *self.pick(TOGETHER);
                    self.line(template);
                }
                18 => self.line("call (R), twice, (R)"),
                _ => self.line(arithmetic),
            }
        }
    }

    fn branch(&mut self, depth: u32) {
        let (otherwise, after) = (self.label(), self.label());
        self.line(&format!("@P bra {otherwise}"));
        self.statements(8, depth + 1, false);
        self.line(&format!("bra {after}"));
        _ = writeln!(self.text, "{otherwise}:");
        self.statements(4, depth + 1, false);
        _ = writeln!(self.text, "{after}:");
    }

    fn repeat(&mut self, depth: u32, is_converged: bool) {
        let (again, is_uniform) = (self.label(), self.random.bool());
        self.line(&if is_uniform {
            format!("mov.u32 n{depth}, 3")
        } else {
            format!("and.b32 n{depth}, R, 3")
        });
        _ = writeln!(self.text, "{again}:");
        self.statements(12, depth + 1, is_converged && is_uniform);
        self.lines(&format!("setp.gt.s32 q, n{depth}, 0; @q sub.s32 n{depth}, n{depth}, 1; @q bra {again}"));
    }

    fn access(&mut self) {
        let (&(ty, size, registers), index) = (self.pick(MOVED), *self.pick(INDICES));
        let mut offset = size * self.random.u32(..2);
        if self.may_fault && self.random.u32(..24) == 0 {
            offset = *self.pick(&[SHARED_BYTES - 16 * size, BYTES as u32 - 16 * size, 1]);
        }
        // Several accesses through one register can share a check.
        let (space, address, count) = match self.random.u32(..8) {
            0..3 => {
                self.lines(&format!("{index}; mad.wide.u32 a, i, {size}, base"));
                (*self.pick(&[".global", ""]), "a", 3)
            }
            3..6 => {
                self.lines(&format!(
                    "{index}; mul.lo.u32 i, i, {size}; cvt.u64.u32 a, i; add.u64 a, a, tile; cvt.u32.u64 i, a"
                ));
                if self.random.bool() {
                    self.line("cvta.shared.u64 a, a");
                    ("", "a", 1)
                } else {
                    (".shared", "i", if size < 16 { 3 } else { 1 })
                }
            }
            _ => (".local", *self.pick(&["depot", "frame"]), 2),
        };
        for step in 0..self.random.u32(1..=count) {
            let place = format!("[{address}+{}]", offset + step * size);
            let statement = match self.random.u32(..9) {
                0 if ty == "u32" && space != ".local" => format!("atom{space}.add.u32 R, {place}, K"),
                0..4 => format!("st{space}.{ty} {place}, {registers}"),
                _ => format!("ld{space}.{ty} {registers}, {place}"),
            };
            self.line(&statement);
        }
    }
}
