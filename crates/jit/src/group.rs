//! The operations from which formulas are built, each on a group of eight lanes.
//!
//! Those that suit both widths work at that of their operands, which must agree. A comparison gives all ones or zero.

use iced_x86::Code::{self, *};

use lanes::float::Rounding;

use crate::graph::{Form, Graph, Node, Operation, Step};

/// The `f32` that every [loose](Value::with_canonical_nan) NaN stands for.
pub const CANONICAL_NAN: u32 = 0x7fff_ffff;

/// A 32-bit or 64-bit value for each lane of a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    /// A wide value's first four lanes and its last. A narrow one has the same vector twice.
    pub(crate) parts: [Node; 2],
    pub(crate) wide: bool,
    pub(crate) loose: bool,
    /// Whether its lanes are known to be equal.
    pub(crate) uniform: bool,
}

impl Value {
    pub(crate) fn narrow(node: Node, uniform: bool) -> Value {
        Value { parts: [node; 2], wide: false, loose: false, uniform }
    }

    pub(crate) fn wide(parts: [Node; 2], uniform: bool) -> Value {
        Value { parts, wide: true, loose: false, uniform }
    }

    pub(crate) fn vectors(&self) -> &[Node] {
        &self.parts[..1 + usize::from(self.wide)]
    }

    pub fn is_wide(self) -> bool {
        self.wide
    }

    /// This `f32` with any NaN replaced by `0x7fffffff`, which is put off until something looks at the bits.
    pub fn with_canonical_nan(self) -> Value {
        Value { loose: true, ..self }
    }

    /// This float, for a formula to which all NaNs are alike.
    pub fn with_any_nan(self) -> Value {
        Value { loose: false, ..self }
    }
}

/// The values are the processor's own numbers for them.
#[derive(Clone, Copy)]
pub enum Comparison {
    Equal = 0,
    Less = 1,
    LessOrEqual = 2,
    Unordered = 3,
    LessOrGreater = 12,
}

pub struct Group<'g>(pub(crate) &'g mut Graph);

const PLAIN: Form = Form::Plain(None);
const ADD: [Code; 2] = [VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256];

/// The byte that asks an instruction for a rounding.
fn control(rounding: Rounding) -> u8 {
    match rounding {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
    }
}

/// Declares operations that are one instruction at each width.
macro_rules! direct {
    ($($(#[$doc:meta])* $name:ident($($source:ident),+) = $narrow:ident | $wide:ident, $form:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $($source: Value),+) -> Value {
            self.each([$narrow, $wide], $form, [$($source),+])
        }
    )*};
}

impl Group<'_> {
    direct! {

        sub(a, b) = VEX_Vpsubd_ymm_ymm_ymmm256 | VEX_Vpsubq_ymm_ymm_ymmm256, PLAIN;
        and(a, b) = VEX_Vpand_ymm_ymm_ymmm256 | VEX_Vpand_ymm_ymm_ymmm256, Form::Commuting;
        or(a, b) = VEX_Vpor_ymm_ymm_ymmm256 | VEX_Vpor_ymm_ymm_ymmm256, Form::Commuting;
        xor(a, b) = VEX_Vpxor_ymm_ymm_ymmm256 | VEX_Vpxor_ymm_ymm_ymmm256, Form::Commuting;
        /// The bits of `b` that are not in `a`.
        clear(a, b) = VEX_Vpandn_ymm_ymm_ymmm256 | VEX_Vpandn_ymm_ymm_ymmm256, PLAIN;
        equal(a, b) = VEX_Vpcmpeqd_ymm_ymm_ymmm256 | VEX_Vpcmpeqq_ymm_ymm_ymmm256, Form::Commuting;
        signed_greater(a, b) = VEX_Vpcmpgtd_ymm_ymm_ymmm256 | VEX_Vpcmpgtq_ymm_ymm_ymmm256, PLAIN;
        /// As with each of the arithmetic operations on floats, the first operand that is a NaN comes out, quiet.
        float_add(a, b) = VEX_Vaddps_ymm_ymm_ymmm256 | VEX_Vaddpd_ymm_ymm_ymmm256, PLAIN;
        float_sub(a, b) = VEX_Vsubps_ymm_ymm_ymmm256 | VEX_Vsubpd_ymm_ymm_ymmm256, PLAIN;
        float_mul(a, b) = VEX_Vmulps_ymm_ymm_ymmm256 | VEX_Vmulpd_ymm_ymm_ymmm256, PLAIN;
        float_div(a, b) = VEX_Vdivps_ymm_ymm_ymmm256 | VEX_Vdivpd_ymm_ymm_ymmm256, PLAIN;
        float_sqrt(a) = VEX_Vsqrtps_ymm_ymmm256 | VEX_Vsqrtpd_ymm_ymmm256, PLAIN;
        float_fma(a, b, c) = VEX_Vfmadd231ps_ymm_ymm_ymmm256 | VEX_Vfmadd231pd_ymm_ymm_ymmm256, Form::Fused;
        /// `a` if it is less than `b`, and otherwise `b`.
        float_lesser(a, b) = VEX_Vminps_ymm_ymm_ymmm256 | VEX_Vminpd_ymm_ymm_ymmm256, PLAIN;
        /// `a` if it is greater than `b`, and otherwise `b`.
        float_greater(a, b) = VEX_Vmaxps_ymm_ymm_ymmm256 | VEX_Vmaxpd_ymm_ymm_ymmm256, PLAIN;
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        let is_one_vector = |term: &Value| term.uniform && term.parts[0] == term.parts[1];
        self.0.uniform_terms.extend([a, b].into_iter().filter(is_one_vector).map(|term| term.parts[0]));
        self.each(ADD, Form::Commuting, [a, b])
    }

    /// A sum's term that is the same in every lane, and its other term.
    pub(crate) fn split_sum(&self, sum: Value) -> Option<(Node, Value)> {
        let split = |part: Node| match self.0.step(part) {
            Step::Compute(Operation { code, sources, .. }) if *code == ADD[usize::from(sum.wide)] => {
                let uniform = sources.iter().position(|term| self.0.uniform_terms.contains(term))?;
                Some((sources[uniform], sources[1 - uniform]))
            }
            _ => None,
        };
        let [(uniform, first), (same, last)] = [split(sum.parts[0])?, split(sum.parts[1])?];
        (uniform == same).then_some((uniform, Value { parts: [first, last], ..sum }))
    }

    pub fn constant(&mut self, bits: u64, wide: bool) -> Value {
        if wide {
            Value::wide([self.0.constant(bytemuck::cast([bits; 4])); 2], true)
        } else {
            Value::narrow(self.0.constant([bits as u32; 8]), true)
        }
    }

    /// A constant as wide as `other`.
    pub fn like(&mut self, other: Value, bits: u64) -> Value {
        self.constant(bits, other.wide)
    }

    /// The value, if it is one constant.
    pub fn known(&self, value: Value) -> Option<u64> {
        let words = self.0.constant_words(value.parts[0]).filter(|_| value.uniform && !value.loose)?;
        Some(u64::from(words[0]) | if value.wide { u64::from(words[1]) << 32 } else { 0 })
    }

    pub fn not(&mut self, a: Value) -> Value {
        let ones = self.like(a, u64::MAX);
        self.xor(a, ones)
    }

    /// `a` where `condition`, of either width, is negative, and otherwise `b`.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let condition = if a.wide && !condition.wide { self.extend(condition, true) } else { condition };
        let codes = [VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VEX_Vblendvpd_ymm_ymm_ymmm256_ymm];
        self.each(codes, Form::Blend, [b, a, condition])
    }

    /// The low half of the product.
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        if let Some(factor) = self.known(b).filter(|factor| factor.is_power_of_two()) {
            return self.shift_left_by(a, factor.ilog2());
        } else if !a.wide {
            return self.each([VEX_Vpmulld_ymm_ymm_ymmm256; 2], Form::Commuting, [a, b]);
        }
        let (a_high, b_high) = (self.shift_right_by(a, 32, false), self.shift_right_by(b, 32, false));
        let crossed = [self.mul_words(a_high, b, false), self.mul_words(a, b_high, false)];
        let crossed = self.add(crossed[0], crossed[1]);
        let (low, high) = (self.mul_words(a, b, false), self.shift_left_by(crossed, 32));
        self.add(low, high)
    }

    /// The whole product of the low words of two wide values.
    pub fn mul_words(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let code = if signed { VEX_Vpmuldq_ymm_ymm_ymmm256 } else { VEX_Vpmuludq_ymm_ymm_ymmm256 };
        self.each([code; 2], Form::Commuting, [a, b])
    }

    pub fn less(&mut self, a: Value, b: Value, signed: bool) -> Value {
        if signed {
            return self.signed_greater(b, a);
        }
        let sign = self.like(a, if a.wide { 1 << 63 } else { 1 << 31 });
        let (a, b) = (self.xor(a, sign), self.xor(b, sign));
        self.signed_greater(b, a)
    }

    /// The greater, or else the lesser.
    pub fn extreme(&mut self, a: Value, b: Value, greater: bool, signed: bool) -> Value {
        if a.wide {
            let less = self.less(a, b, signed);
            return if greater { self.select(less, b, a) } else { self.select(less, a, b) };
        }
        let code = match (greater, signed) {
            (true, true) => VEX_Vpmaxsd_ymm_ymm_ymmm256,
            (true, false) => VEX_Vpmaxud_ymm_ymm_ymmm256,
            (false, true) => VEX_Vpminsd_ymm_ymm_ymmm256,
            (false, false) => VEX_Vpminud_ymm_ymm_ymmm256,
        };
        self.each([code; 2], Form::Commuting, [a, b])
    }

    /// The count is a narrow value, and one that is too great shifts everything out.
    pub fn shift_left(&mut self, a: Value, count: Value) -> Value {
        let fixed = [VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8];
        self.shift(a, count, fixed, [VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256])
    }

    pub fn shift_right(&mut self, a: Value, count: Value, signed: bool) -> Value {
        if !signed {
            let fixed = [VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8];
            return self.shift(a, count, fixed, [VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256]);
        } else if !a.wide {
            return self.shift(a, count, [VEX_Vpsrad_ymm_ymm_imm8; 2], [VEX_Vpsravd_ymm_ymm_ymmm256; 2]);
        }
        let zero = self.like(a, 0);
        let sign = self.signed_greater(zero, a);
        let positive = self.xor(a, sign);
        let shifted = self.shift_right(positive, count, false);
        self.xor(shifted, sign)
    }

    pub fn shift_left_by(&mut self, a: Value, count: u32) -> Value {
        let count = self.constant(count.into(), false);
        self.shift_left(a, count)
    }

    pub fn shift_right_by(&mut self, a: Value, count: u32, signed: bool) -> Value {
        let count = self.constant(count.into(), false);
        self.shift_right(a, count, signed)
    }

    /// A narrow value's low bits, extended to all 32.
    pub fn low_bits(&mut self, a: Value, bits: u32, signed: bool) -> Value {
        if bits >= 32 {
            a
        } else if signed {
            let at_top = self.shift_left_by(a, 32 - bits);
            self.shift_right_by(at_top, 32 - bits, true)
        } else {
            let mask = self.like(a, (1 << bits) - 1);
            self.and(a, mask)
        }
    }

    /// Each byte of a narrow result is the byte of the lane's word that `bytes` numbers, or zero.
    pub fn pick_bytes(&mut self, a: Value, bytes: [Option<u8>; 4]) -> Value {
        let word = |lane: usize| bytes.map(|byte| byte.map_or(0x80, |byte| 4 * (lane as u8 % 4) + byte));
        let selectors = self.0.constant(std::array::from_fn(|lane| u32::from_le_bytes(word(lane))));
        self.each([VEX_Vpshufb_ymm_ymm_ymmm256; 2], PLAIN, [a, Value::narrow(selectors, true)])
    }

    /// Replaces each byte, which must be below 16, with that entry of a table.
    pub fn look_up_bytes(&mut self, a: Value, table: [u8; 16]) -> Value {
        let table = Value::narrow(self.0.constant(bytemuck::cast([table; 2])), true);
        self.each([VEX_Vpshufb_ymm_ymm_ymmm256; 2], PLAIN, [table, a])
    }

    pub fn extend(&mut self, a: Value, signed: bool) -> Value {
        match self.known(a) {
            Some(bits) => self.constant(if signed { i64::from(bits as i32) as u64 } else { bits }, true),
            None if signed => self.widen(VEX_Vpmovsxdq_ymm_xmmm128, a),
            None => self.widen(VEX_Vpmovzxdq_ymm_xmmm128, a),
        }
    }

    /// The high word of a wide value, or else the low one.
    pub fn word(&mut self, a: Value, high: bool) -> Value {
        let choice = Form::Plain(Some(if high { 0b11_01_11_01 } else { 0b10_00_10_00 }));
        let mixed = self.0.compute(VEX_Vshufps_ymm_ymm_ymmm256_imm8, choice, &a.parts);
        Value::narrow(if a.uniform { mixed } else { self.swap_middle_quarters(mixed) }, a.uniform)
    }

    pub fn join(&mut self, low: Value, high: Value) -> Value {
        let uniform = low.uniform && high.uniform;
        let words = [low, high].map(|word| self.exact(word).parts[0]);
        let words = if uniform { words } else { words.map(|word| self.swap_middle_quarters(word)) };
        let first = self.0.compute(VEX_Vpunpckldq_ymm_ymm_ymmm256, PLAIN, &words);
        let last =
            if uniform { first } else { self.0.compute(VEX_Vpunpckhdq_ymm_ymm_ymmm256, PLAIN, &words) };
        Value::wide([first, last], uniform)
    }

    pub fn float_compare(&mut self, a: Value, b: Value, comparison: Comparison) -> Value {
        let codes = [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8];
        self.each(codes, Form::Plain(Some(comparison as u8)), [a.with_any_nan(), b.with_any_nan()])
    }

    pub fn is_nan(&mut self, a: Value) -> Value {
        self.float_compare(a, a, Comparison::Unordered)
    }

    pub fn float_whole(&mut self, a: Value, rounding: Rounding) -> Value {
        let codes = [VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8];
        self.each(codes, Form::Plain(Some(control(rounding))), [a])
    }

    /// A signed word as the nearest float.
    pub fn float_from_word(&mut self, a: Value, wide: bool) -> Value {
        match wide {
            true => self.widen(VEX_Vcvtdq2pd_ymm_xmmm128, a),
            false => self.each([VEX_Vcvtdq2ps_ymm_ymmm256; 2], PLAIN, [a]),
        }
    }

    /// A float cut to a signed word. One that does not fit gives the lowest.
    pub fn float_to_word(&mut self, a: Value) -> Value {
        match a.wide {
            true => self.halve(VEX_Vcvttpd2dq_xmm_ymmm256, a),
            false => self.each([VEX_Vcvttps2dq_ymm_ymmm256; 2], PLAIN, [a]),
        }
    }

    /// An `f32` as an `f64`, or the reverse. A NaN keeps its sign and the top of its payload.
    pub fn float_resize(&mut self, a: Value) -> Value {
        if a.wide {
            self.halve(VEX_Vcvtpd2ps_xmm_ymmm256, a)
        } else {
            self.widen(VEX_Vcvtps2pd_ymm_xmmm128, a)
        }
    }

    /// The `f16` in each word's low half, as an `f32`.
    pub fn float_from_half(&mut self, a: Value) -> Value {
        let halves = self.low_halves(a);
        Value::narrow(self.0.compute(VEX_Vcvtph2ps_ymm_xmmm128, Form::FromHalf, &[halves]), a.uniform)
    }

    pub fn float_to_half(&mut self, a: Value) -> Value {
        let (source, nearest) = (self.exact(a).parts[0], Form::Extract(control(Rounding::NearestEven)));
        let halves = self.0.compute(VEX_Vcvtps2ph_xmmm128_ymm_imm8, nearest, &[source]);
        Value::narrow(self.0.compute(VEX_Vpmovzxwd_ymm_xmmm128, Form::FromHalf, &[halves]), a.uniform)
    }

    /// A vector that starts with the low 16 bits of each lane.
    pub(crate) fn low_halves(&mut self, a: Value) -> Node {
        let clean = self.low_bits(a, 16, false).parts[0];
        let packed = self.0.compute(VEX_Vpackusdw_ymm_ymm_ymmm256, PLAIN, &[clean, clean]);
        self.swap_middle_quarters(packed)
    }

    /// The value with the very bits that it stands for.
    pub(crate) fn exact(&mut self, a: Value) -> Value {
        if !a.loose {
            return a;
        }
        let (is_nan, nan) = (self.is_nan(a), self.like(a, CANONICAL_NAN.into()));
        self.select(is_nan, nan, a.with_any_nan())
    }

    fn each<const N: usize>(&mut self, codes: [Code; 2], form: Form, sources: [Value; N]) -> Value {
        let wide = sources[0].wide;
        assert!(sources.iter().all(|source| source.wide == wide), "a formula mixes widths");
        let sources = sources.map(|source| self.exact(source));
        let mut part = |part: usize| {
            self.0.compute(codes[usize::from(wide)], form, &sources.map(|source| source.parts[part]))
        };
        let (first, uniform) = (part(0), sources.iter().all(|source| source.uniform));
        if wide { Value::wide([first, part(1)], uniform) } else { Value::narrow(first, uniform) }
    }

    fn shift(&mut self, a: Value, count: Value, fixed: [Code; 2], varying: [Code; 2]) -> Value {
        if let Some(count) = self.known(count) {
            return self.each(fixed, Form::Shift(count.min(64) as u8), [a]);
        }
        let count = if a.wide { self.extend(count, false) } else { count };
        self.each(varying, PLAIN, [a, count])
    }

    fn widen(&mut self, code: Code, a: Value) -> Value {
        let low = self.exact(a).parts[0];
        let high = match a.uniform {
            true => low,
            false => self.0.compute(VEX_Vextracti128_xmmm128_ymm_imm8, Form::Extract(1), &[low]),
        };
        Value::wide([low, high].map(|half| self.0.compute(code, Form::FromHalf, &[half])), a.uniform)
    }

    fn halve(&mut self, code: Code, a: Value) -> Value {
        let halves = a.parts.map(|part| self.0.compute(code, Form::ToHalf, &[part]));
        Value::narrow(
            self.0.compute(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, Form::Concatenate, &halves),
            a.uniform,
        )
    }

    fn swap_middle_quarters(&mut self, vector: Node) -> Node {
        self.0.compute(VEX_Vpermq_ymm_ymmm256_imm8, Form::Plain(Some(0b11_01_10_00)), &[vector])
    }
}
