//! The recipes of integer and bit operations, scalar and vector.

use jit::Term;
use jit::lockstep::Recipe::{self, Flagged, Plain};

use super::recipes::{COPY, PACK, SHIFT_LEFT};

/// Its operands are a mask, a sum, the lane that the mask's first bit stands for, and each lane's number.
pub const COUNT_BELOW: Recipe =
    Plain(|[mask, sum, first, lane]| ones(field(mask, mask.like(0), (lane - first).signed_max(0))) + sum);

/// As each search for a bit does, it gives all ones if there is none.
const LEADING_ZEROS: Recipe = Plain(|[a, ..]| {
    let smeared = halvings(a).fold(a, |a, count| a | (a >> count));
    ones(!smeared) | a.equals(0).low()
});

pub fn named(name: &str) -> Option<Recipe> {
    logic(name).or_else(|| scalar_relation(name)).or_else(|| word(name)).or_else(|| half(name))
}

/// A bitwise operation on one word or two, which may be one that sets EXEC.
fn logic(name: &str) -> Option<Recipe> {
    let stem = name.get(2..)?.strip_suffix("_b32").or(name[2..].strip_suffix("_b64"))?;
    Some(match stem.trim_end_matches("_saveexec").trim_end_matches("_wrexec") {
        "mov" => COPY,
        "not" => Plain(|[a, ..]| !a),
        "and" => Plain(|[a, b, ..]| a & b),
        "or" => Plain(|[a, b, ..]| a | b),
        "xor" => Plain(|[a, b, ..]| a ^ b),
        "nand" => Plain(|[a, b, ..]| !(a & b)),
        "nor" => Plain(|[a, b, ..]| !(a | b)),
        "xnor" => Plain(|[a, b, ..]| !(a ^ b)),
        "andn1" | "and_not0" => Plain(|[a, b, ..]| b.without(a)),
        "andn2" | "and_not1" => Plain(|[a, b, ..]| a.without(b)),
        "orn1" | "or_not0" => Plain(|[a, b, ..]| !a | b),
        "orn2" | "or_not1" => Plain(|[a, b, ..]| a | !b),
        "or3" => Plain(|[a, b, c, _]| a | b | c),
        "xor3" => Plain(|[a, b, c, _]| a ^ b ^ c),
        "and_or" => Plain(|[a, b, c, _]| (a & b) | c),
        "lshl_or" => Plain(|[a, b, c, _]| (a << count(a, b)) | c),
        "lshl" => Plain(|[a, b, ..]| a << count(a, b)),
        "lshr" => Plain(|[a, b, ..]| a >> count(a, b)),
        "lshlrev" => SHIFT_LEFT,
        "lshrrev" => Plain(|[a, b, ..]| b >> count(b, a)),
        "cmov" | "cselect" => Plain(|[a, b, c, _]| c.choose(a, b)),
        "bitset0" => Plain(|[a, b, ..]| b.without(b.like(1) << count(b, a))),
        "bitset1" => Plain(|[a, b, ..]| b | (b.like(1) << count(b, a))),
        "bitcmp0" => Plain(|[a, b, ..]| ((a >> count(a, b)) & 1).equals(0)),
        "bitcmp1" => Plain(|[a, b, ..]| ((a >> count(a, b)) & 1).equals(1)),
        "bcnt1_i32" => Plain(|[a, ..]| ones(a)),
        "ff1_i32" | "ffbl" => Plain(|[a, ..]| ones((a - 1).without(a)) | a.equals(0).low()),
        "flbit_i32" => LEADING_ZEROS,
        "brev" | "bfrev" => Plain(|[a, ..]| reversed(a)),
        "bcnt_u32" => Plain(|[a, b, ..]| ones(a) + b),
        "alignbit" => Plain(|[a, b, c, _]| (a << 1 << (!c & 31)) | (b >> (c & 31))),
        _ => return None,
    })
}

fn word(name: &str) -> Option<Recipe> {
    Some(match name {
        "s_movk_i32" => COPY,
        "v_ffbh_u32" => LEADING_ZEROS,
        "s_cmovk_i32" => Plain(|[a, b, c, _]| c.choose(a, b)),
        "v_add_u32" | "v_add_i32" => Plain(|[a, b, ..]| a + b),
        "v_sub_u32" | "v_sub_i32" => Plain(|[a, b, ..]| a - b),
        "v_subrev_u32" => Plain(|[a, b, ..]| b - a),
        "s_add_u32" | "v_add_co_u32" => Flagged(|[a, b, ..]| a.sum_and_carry(b)),
        "s_sub_u32" | "v_sub_co_u32" => Flagged(|[a, b, ..]| (a - b, a.below(b))),
        "v_subrev_co_u32" => Flagged(|[a, b, ..]| (b - a, b.below(a))),
        "s_addc_u32" | "v_addc_co_u32" => Flagged(|[a, b, carry, _]| {
            let sum = a.sum_with_carry(b, carry);
            (sum, ((a & b) | (a | b).without(sum)).signed_shr(31))
        }),
        "s_subb_u32" | "v_subb_co_u32" => Flagged(|[a, b, borrow, _]| subtract(a, b, borrow)),
        "v_subbrev_co_u32" => Flagged(|[a, b, borrow, _]| subtract(b, a, borrow)),
        "s_add_i32" | "s_addk_i32" => {
            Flagged(|[a, b, ..]| (a + b, (a ^ (a + b)).without(a ^ b).signed_shr(31)))
        }
        "s_sub_i32" => Flagged(|[a, b, ..]| (a - b, ((a ^ (a - b)) & (a ^ b)).signed_shr(31))),
        "v_add3_u32" => Plain(|[a, b, c, _]| a + b + c),
        "v_xad_u32" => Plain(|[a, b, c, _]| (a ^ b) + c),
        "v_lshl_add_u32" => Plain(|[a, b, c, _]| (a << (b & 31)) + c),
        "v_add_lshl_u32" => Plain(|[a, b, c, _]| (a + b) << (c & 31)),
        "v_lshl_add_u64" => Plain(|[a, b, c, _]| (a << (b & 7)) + c),
        "s_lshl1_add_u32" => Flagged(|[a, b, ..]| scaled_sum(a, 1, b)),
        "s_lshl2_add_u32" => Flagged(|[a, b, ..]| scaled_sum(a, 2, b)),
        "s_lshl3_add_u32" => Flagged(|[a, b, ..]| scaled_sum(a, 3, b)),
        "s_lshl4_add_u32" => Flagged(|[a, b, ..]| scaled_sum(a, 4, b)),
        "s_abs_i32" => Plain(|[a, ..]| a.signed_max(-a)),
        "s_ashr_i32" | "s_ashr_i64" => Plain(|[a, b, ..]| a.signed_shr(count(a, b))),
        "v_ashrrev_i32" | "v_ashrrev_i64" => Plain(|[a, b, ..]| b.signed_shr(count(b, a))),
        "s_bfe_u32" | "s_bfe_u64" => Plain(|[a, b, ..]| field(a, count(a, b), (b >> 16) & 127)),
        "s_bfe_i32" | "s_bfe_i64" => {
            Plain(|[a, b, ..]| signed_field(a, count(a, b), ((b >> 16) & 127).min(a.bits())))
        }
        "s_sext_i32_i8" => Plain(|[a, ..]| a.signed_bits(8)),
        "s_sext_i32_i16" | "v_cvt_i32_i16" => Plain(|[a, ..]| a.signed_bits(16)),
        "s_pack_ll_b32_b16" | "v_pack_b32_f16" => PACK,
        "s_mul_i32" | "s_mulk_i32" | "v_mul_lo_u32" => Plain(|[a, b, ..]| a * b),
        "s_mul_hi_u32" | "v_mul_hi_u32" => Plain(|[a, b, ..]| a.mul_high(b)),
        "s_mul_hi_i32" | "v_mul_hi_i32" => Plain(|[a, b, ..]| a.signed_mul_high(b)),
        "v_mul_u32_u24" | "v_mad_u32_u24" => Plain(|[a, b, c, _]| (a & 0xff_ffff) * (b & 0xff_ffff) + c),
        "v_mul_i32_i24" | "v_mad_i32_i24" => Plain(|[a, b, c, _]| a.signed_bits(24) * b.signed_bits(24) + c),
        "v_mul_hi_u32_u24" => Plain(|[a, b, ..]| (a & 0xff_ffff).mul_high(b & 0xff_ffff)),
        "v_mul_hi_i32_i24" => Plain(|[a, b, ..]| a.signed_bits(24).signed_mul_high(b.signed_bits(24))),
        "v_mad_u64_u32" => Flagged(|[a, b, c, _]| {
            let sum = a.whole_product(b, false) + c;
            (sum, sum.below(c))
        }),
        "v_mad_i64_i32" => Flagged(|[a, b, c, _]| {
            let product = a.whole_product(b, true);
            (product + c, c.signed_below(-product))
        }),
        "s_min_u32" => Flagged(|[a, b, ..]| (a.min(b), a.below(b))),
        "s_max_u32" => Flagged(|[a, b, ..]| (a.max(b), b.below(a))),
        "s_min_i32" => Flagged(|[a, b, ..]| (a.signed_min(b), a.signed_below(b))),
        "s_max_i32" => Flagged(|[a, b, ..]| (a.signed_max(b), b.signed_below(a))),
        "v_min_u32" => Plain(|[a, b, ..]| a.min(b)),
        "v_max_u32" => Plain(|[a, b, ..]| a.max(b)),
        "v_min_i32" => Plain(|[a, b, ..]| a.signed_min(b)),
        "v_max_i32" => Plain(|[a, b, ..]| a.signed_max(b)),
        "v_min3_u32" => Plain(|[a, b, c, _]| a.min(b).min(c)),
        "v_max3_u32" => Plain(|[a, b, c, _]| a.max(b).max(c)),
        "v_min3_i32" => Plain(|[a, b, c, _]| a.signed_min(b).signed_min(c)),
        "v_max3_i32" => Plain(|[a, b, c, _]| a.signed_max(b).signed_max(c)),
        "v_med3_u32" => Plain(|[a, b, c, _]| a.min(b).max(a.max(b).min(c))),
        "v_med3_i32" => Plain(|[a, b, c, _]| a.signed_min(b).signed_max(a.signed_max(b).signed_min(c))),
        "v_maxmin_u32" => Plain(|[a, b, c, _]| a.max(b).min(c)),
        "v_minmax_u32" => Plain(|[a, b, c, _]| a.min(b).max(c)),
        "v_maxmin_i32" => Plain(|[a, b, c, _]| a.signed_max(b).signed_min(c)),
        "v_minmax_i32" => Plain(|[a, b, c, _]| a.signed_min(b).signed_max(c)),
        _ => return None,
    })
}

/// The high half of a 16-bit operand may hold anything, and that of a result is clear.
fn half(name: &str) -> Option<Recipe> {
    Some(match name {
        "v_mov_b16" | "v_cvt_u32_u16" => Plain(|[a, ..]| low(a)),
        "v_add_u16" | "v_add_i16" => Plain(|[a, b, ..]| low(a + b)),
        "v_sub_u16" | "v_sub_i16" => Plain(|[a, b, ..]| low(a - b)),
        "v_mul_lo_u16" | "v_mad_u16" | "v_mad_i16" | "v_mad_legacy_u16" => {
            Plain(|[a, b, c, _]| low(a * b + c))
        }
        "v_lshlrev_b16" => Plain(|[a, b, ..]| low(b << (a & 15))),
        "v_lshrrev_b16" => Plain(|[a, b, ..]| low(b) >> (a & 15)),
        "v_ashrrev_i16" => Plain(|[a, b, ..]| low(b.signed_bits(16).signed_shr(a & 15))),
        "v_min_u16" => Plain(|[a, b, ..]| low(a).min(low(b))),
        "v_max_u16" => Plain(|[a, b, ..]| low(a).max(low(b))),
        "v_min_i16" => Plain(|[a, b, ..]| (a << 16).signed_min(b << 16) >> 16),
        "v_max_i16" => Plain(|[a, b, ..]| (a << 16).signed_max(b << 16) >> 16),
        "v_and_b16" => Plain(|[a, b, ..]| low(a & b)),
        "v_or_b16" => Plain(|[a, b, ..]| low(a | b)),
        "v_xor_b16" => Plain(|[a, b, ..]| low(a ^ b)),
        _ => return None,
    })
}

fn scalar_relation(name: &str) -> Option<Recipe> {
    let (relation, of) = name.strip_prefix("s_cmp_").or(name.strip_prefix("s_cmpk_"))?.split_once('_')?;
    Some(match (relation, of.starts_with('i')) {
        ("eq", _) => Plain(|[a, b, ..]| a.equals(b)),
        ("lg", _) => Plain(|[a, b, ..]| !a.equals(b)),
        ("lt", false) => Plain(|[a, b, ..]| a.below(b)),
        ("gt", false) => Plain(|[a, b, ..]| b.below(a)),
        ("ge", false) => Plain(|[a, b, ..]| !a.below(b)),
        ("le", false) => Plain(|[a, b, ..]| !b.below(a)),
        ("lt", true) => Plain(|[a, b, ..]| a.signed_below(b)),
        ("gt", true) => Plain(|[a, b, ..]| b.signed_below(a)),
        ("ge", true) => Plain(|[a, b, ..]| !a.signed_below(b)),
        ("le", true) => Plain(|[a, b, ..]| !b.signed_below(a)),
        _ => return None,
    })
}

/// What a vector comparison is before its sources are exchanged or its answer is inverted.
pub fn relation(name: &str, of: &str) -> Option<Recipe> {
    Some(match (name, of) {
        ("f" | "t", _) => return None,
        ("eq" | "ne", "i16" | "u16") => Plain(|[a, b, ..]| low(a).equals(low(b))),
        ("eq" | "ne", "i32" | "u32" | "i64" | "u64") => Plain(|[a, b, ..]| a.equals(b)),
        (_, "i16") => Plain(|[a, b, ..]| (a << 16).signed_below(b << 16)),
        (_, "u16") => Plain(|[a, b, ..]| low(a).signed_below(low(b))),
        (_, "i32" | "i64") => Plain(|[a, b, ..]| a.signed_below(b)),
        (_, "u32" | "u64") => Plain(|[a, b, ..]| a.below(b)),
        _ => return None,
    })
}

fn low(a: Term<'_>) -> Term<'_> {
    a & 0xffff
}

/// The bits of a count that matter to a shift of `value`.
fn count<'t>(value: Term<'t>, count: Term<'t>) -> Term<'t> {
    count & (value.bits() - 1)
}

pub fn field<'t>(value: Term<'t>, offset: Term<'t>, width: Term<'t>) -> Term<'t> {
    (value >> offset).without(value.like(u64::MAX) << width)
}

/// The width is at most that of the value.
pub fn signed_field<'t>(value: Term<'t>, offset: Term<'t>, width: Term<'t>) -> Term<'t> {
    let unused = width.like(value.bits()) - width;
    (value.signed_shr(offset) << unused).signed_shr(unused)
}

fn subtract<'t>(a: Term<'t>, b: Term<'t>, borrow: Term<'t>) -> (Term<'t>, Term<'t>) {
    (a - b + borrow, a.below(b) | (a.equals(b) & borrow))
}

fn scaled_sum<'t>(a: Term<'t>, shift: u64, b: Term<'t>) -> (Term<'t>, Term<'t>) {
    let sum = (a.extended() << shift) + b.extended();
    (sum.low(), !sum.high().equals(0))
}

/// The powers of two that are less than a value's width.
fn halvings(a: Term<'_>) -> impl Iterator<Item = u64> + use<> {
    (0..a.bits().ilog2()).map(|power| 1 << power)
}

fn reversed(a: Term<'_>) -> Term<'_> {
    halvings(a).fold(a, |a, count| {
        let lower = u64::MAX / ((1 << count) + 1);
        ((a & lower) << count) | ((a >> count) & lower)
    })
}

/// How many bits are set, as a word.
fn ones(a: Term<'_>) -> Term<'_> {
    if a.is_wide() {
        return ones(a.low()) + ones(a.high());
    }
    let table = std::array::from_fn(|nibble| nibble.count_ones() as u8);
    let [low, high] = [a, a >> 4].map(|nibbles| (nibbles & 0x0f0f_0f0f).looked_up(table));
    ((low + high) * 0x0101_0101) >> 24
}
