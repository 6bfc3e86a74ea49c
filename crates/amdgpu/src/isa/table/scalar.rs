//! Scalar arithmetic. A `bool` is SCC.

use super::Code::{self, Absent};
use super::{Table, UNSUPPORTED, rows};
use crate::exec::bits::{
    field, leading_signs, leading_zeros, quads, signed_field, trailing_zeros, whole_quads,
};
use crate::exec::scalar;
use crate::isa::Trait::{Accumulates, Masks, Moves, Unsigned};
use crate::isa::opcode::{Formula, Signature};
use crate::isa::{Family, Meaning};

pub const fn sop1(number: u16) -> Code {
    Code::In(Family::Sop1, number)
}

pub const fn sop2(number: u16) -> Code {
    Code::In(Family::Sop2, number)
}

pub const fn sopc(number: u16) -> Code {
    Code::In(Family::Sopc, number)
}

pub const fn sopk(number: u16) -> Code {
    Code::In(Family::Sopk, number)
}

/// A result, with SCC saying whether it is not zero.
#[inline(always)]
fn tested<T: Copy + Default + PartialEq>(value: T) -> (T, bool) {
    (value, value != T::default())
}

#[inline(always)]
fn carried(sum: u64) -> (u32, bool) {
    (sum as u32, sum >> 32 != 0)
}

pub fn add(t: &mut Table) {
    arithmetic(t);
    logic(t);
    bits(t);
    comparisons(t);
}

fn arithmetic(t: &mut Table) {
    rows! { t:
        "s_mov_b32", sop1(0), sop1(0), scalar!(|a: u32| a), Moves;
        "s_mov_b64", sop1(1), sop1(1), scalar!(|a: u64| a), Moves;
        "s_movk_i32", sopk(0), sopk(0), scalar!(|a: u32| a);
        "s_cmov_b32", sop1(2), sop1(2), scalar!(|a: u32, d: u32, c: bool| if c { a } else { d }), Accumulates, Moves;
        "s_cmov_b64", sop1(3), sop1(3), scalar!(|a: u64, d: u64, c: bool| if c { a } else { d }), Accumulates, Moves;
        "s_cmovk_i32", sopk(1), sopk(2), scalar!(|a: u32, d: u32, c: bool| if c { a } else { d }), Accumulates;
        "s_cselect_b32", sop2(10), sop2(48), scalar!(|a: u32, b: u32, c: bool| if c { a } else { b }), Moves;
        "s_cselect_b64", sop2(11), sop2(49), scalar!(|a: u64, b: u64, c: bool| if c { a } else { b }), Moves;
        "s_add_u32", sop2(0), sop2(0), scalar!(|a: u32, b: u32| a.overflowing_add(b));
        "s_sub_u32", sop2(1), sop2(1), scalar!(|a: u32, b: u32| a.overflowing_sub(b));
        "s_add_i32", sop2(2), sop2(2), scalar!(|a: i32, b: i32| a.overflowing_add(b));
        "s_sub_i32", sop2(3), sop2(3), scalar!(|a: i32, b: i32| a.overflowing_sub(b));
        "s_addk_i32", sopk(14), sopk(15), scalar!(|a: i32, d: i32| a.overflowing_add(d)), Accumulates;
        "s_addc_u32", sop2(4), sop2(4),
            scalar!(|a: u32, b: u32, c: bool| carried(u64::from(a) + u64::from(b) + u64::from(c)));
        "s_subb_u32", sop2(5), sop2(5),
            scalar!(|a: u32, b: u32, c: bool| carried(u64::from(a).wrapping_sub(u64::from(b) + u64::from(c))));
        "s_min_i32", sop2(6), sop2(18), scalar!(|a: i32, b: i32| (a.min(b), a < b));
        "s_min_u32", sop2(7), sop2(19), scalar!(|a: u32, b: u32| (a.min(b), a < b));
        "s_max_i32", sop2(8), sop2(20), scalar!(|a: i32, b: i32| (a.max(b), a > b));
        "s_max_u32", sop2(9), sop2(21), scalar!(|a: u32, b: u32| (a.max(b), a > b));
        "s_mul_i32", sop2(36), sop2(44), scalar!(|a: u32, b: u32| a.wrapping_mul(b));
        "s_mulk_i32", sopk(15), sopk(16), scalar!(|a: u32, d: u32| a.wrapping_mul(d)), Accumulates;
        "s_mul_hi_u32", sop2(44), sop2(45), scalar!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32);
        "s_mul_hi_i32", sop2(45), sop2(46), scalar!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32);
        "s_abs_i32", sop1(48), sop1(21), scalar!(|a: i32| tested(a.wrapping_abs()));
        "s_absdiff_i32", sop2(42), sop2(6), scalar!(|a: i32, b: i32| tested(a.wrapping_sub(b).wrapping_abs()));
        "s_lshl1_add_u32", sop2(46), sop2(14), scalar!(|a: u32, b: u32| carried(2 * u64::from(a) + u64::from(b)));
        "s_lshl2_add_u32", sop2(47), sop2(15), scalar!(|a: u32, b: u32| carried(4 * u64::from(a) + u64::from(b)));
        "s_lshl3_add_u32", sop2(48), sop2(16), scalar!(|a: u32, b: u32| carried(8 * u64::from(a) + u64::from(b)));
        "s_lshl4_add_u32", sop2(49), sop2(17), scalar!(|a: u32, b: u32| carried(16 * u64::from(a) + u64::from(b)));
        "s_movrelsd_2_b32", Absent, sop1(68), UNSUPPORTED;
    }
}

/// A bitwise operation on 32 and on 64 bits.
macro_rules! bitwise {
    (|$a:ident, $b:ident| $body:expr) => {
        [scalar!(|$a: u32, $b: u32| tested($body)), scalar!(|$a: u64, $b: u64| tested($body))]
    };
}

fn logic(t: &mut Table) {
    let (and_not0, and_not1) = (bitwise!(|a, b| !a & b), bitwise!(|a, b| a & !b));
    // The names on CDNA and RDNA, and the numbers of the 32-bit operation and of the first that saves EXEC.
    let operations = [
        ("and", "and", Some((12, 22)), (32, 32), bitwise!(|a, b| a & b)),
        ("or", "or", Some((14, 24)), (33, 34), bitwise!(|a, b| a | b)),
        ("xor", "xor", Some((16, 26)), (34, 36), bitwise!(|a, b| a ^ b)),
        ("andn2", "and_not1", Some((18, 34)), (35, 48), and_not1),
        ("orn2", "or_not1", Some((20, 36)), (36, 50), bitwise!(|a, b| a | !b)),
        ("nand", "nand", Some((22, 28)), (37, 38), bitwise!(|a, b| !(a & b))),
        ("nor", "nor", Some((24, 30)), (38, 40), bitwise!(|a, b| !(a | b))),
        ("xnor", "xnor", Some((26, 32)), (39, 42), bitwise!(|a, b| !(a ^ b))),
        ("andn1", "and_not0", None, (51, 44), and_not0),
        ("orn1", "or_not0", None, (52, 46), bitwise!(|a, b| !a | b)),
    ];
    for (old, new, plain, saving, formulas @ [narrow, wide]) in operations {
        if let Some((cdna, rdna)) = plain {
            let masks = Masks { only_sets: old == "or" };
            rows! { t:
                format!("s_{old}_b32|s_{new}_b32"), sop2(cdna), sop2(rdna), narrow, Moves, masks;
                format!("s_{old}_b64|s_{new}_b64"), sop2(cdna + 1), sop2(rdna + 1), wide, Moves, masks;
            }
        }
        set_exec(t, (old, new), saving, formulas, true);
    }
    set_exec(t, ("andn1", "and_not0"), (53, 52), and_not0, false);
    set_exec(t, ("andn2", "and_not1"), (54, 54), and_not1, false);
}

fn set_exec(
    t: &mut Table,
    (old, new): (&str, &str),
    (cdna, rdna): (u16, u16),
    formulas: [Formula; 2],
    saves: bool,
) {
    let [narrow, wide] = formulas.map(|formula| {
        (
            Signature::new(formula.signature.result, &formula.signature.sources[..1]),
            Meaning::SetExec { formula, saves },
        )
    });
    let verb = if saves { "saveexec" } else { "wrexec" };
    rows! { t:
        format!("s_{new}_{verb}_b32"), Absent, sop1(rdna), narrow;
        format!("s_{old}_{verb}_b64|s_{new}_{verb}_b64"), sop1(cdna), sop1(rdna + 1), wide;
    }
}

fn bits(t: &mut Table) {
    rows! { t:
        "s_not_b32", sop1(4), sop1(30), scalar!(|a: u32| tested(!a)), Moves;
        "s_not_b64", sop1(5), sop1(31), scalar!(|a: u64| tested(!a)), Moves;
        "s_lshl_b32", sop2(28), sop2(8), scalar!(|a: u32, b: u32| tested(a.wrapping_shl(b))), Moves;
        "s_lshl_b64", sop2(29), sop2(9), scalar!(|a: u64, b: u32| tested(a.wrapping_shl(b))), Moves;
        "s_lshr_b32", sop2(30), sop2(10), scalar!(|a: u32, b: u32| tested(a.wrapping_shr(b))), Moves;
        "s_lshr_b64", sop2(31), sop2(11), scalar!(|a: u64, b: u32| tested(a.wrapping_shr(b))), Moves;
        "s_ashr_i32", sop2(32), sop2(12), scalar!(|a: i32, b: u32| tested(a.wrapping_shr(b))), Moves;
        "s_ashr_i64", sop2(33), sop2(13), scalar!(|a: i64, b: u32| tested(a.wrapping_shr(b))), Moves;
        "s_bfm_b32", sop2(34), sop2(42), scalar!(|a: u32, b: u32| (1u32.wrapping_shl(a) - 1).wrapping_shl(b));
        "s_bfm_b64", sop2(35), sop2(43), scalar!(|a: u32, b: u32| (1u64.wrapping_shl(a) - 1).wrapping_shl(b));
        "s_bfe_u32", sop2(37), sop2(38),
            scalar!(|a: u32, b: u32| tested(field(a.into(), b & 31, b >> 16 & 127) as u32)), Moves;
        "s_bfe_i32", sop2(38), sop2(39),
            scalar!(|a: i32, b: u32| tested(signed_field(a.into(), b & 31, b >> 16 & 127) as i32)), Moves;
        "s_bfe_u64", sop2(39), sop2(40), scalar!(|a: u64, b: u32| tested(field(a, b & 63, b >> 16 & 127))), Moves;
        "s_bfe_i64", sop2(40), sop2(41),
            scalar!(|a: i64, b: u32| tested(signed_field(a, b & 63, b >> 16 & 127))), Moves;
        "s_pack_ll_b32_b16", sop2(50), sop2(50), scalar!(|a: u32, b: u32| a & 0xffff | b << 16), Moves;
        "s_pack_lh_b32_b16", sop2(51), sop2(51), scalar!(|a: u32, b: u32| a & 0xffff | b & !0xffff), Moves;
        "s_pack_hh_b32_b16", sop2(52), sop2(52), scalar!(|a: u32, b: u32| a >> 16 | b & !0xffff), Moves;
        "s_pack_hl_b32_b16", Absent, sop2(53), scalar!(|a: u32, b: u32| a >> 16 | b << 16), Moves;
        "s_wqm_b32", sop1(6), sop1(28), scalar!(|a: u32| tested(whole_quads(a.into()) as u32));
        "s_wqm_b64", sop1(7), sop1(29), scalar!(|a: u64| tested(whole_quads(a)));
        "s_quadmask_b32", sop1(40), sop1(26), scalar!(|a: u32| tested(quads(a.into()) as u32));
        "s_quadmask_b64", sop1(41), sop1(27), scalar!(|a: u64| tested(quads(a)));
        "s_brev_b32", sop1(8), sop1(4), scalar!(|a: u32| a.reverse_bits());
        "s_brev_b64", sop1(9), sop1(5), scalar!(|a: u64| a.reverse_bits());
        "s_bcnt0_i32_b32", sop1(10), sop1(22), scalar!(|a: u32| tested(a.count_zeros()));
        "s_bcnt0_i32_b64", sop1(11), sop1(23), scalar!(|a: u64| tested(a.count_zeros()));
        "s_bcnt1_i32_b32", sop1(12), sop1(24), scalar!(|a: u32| tested(a.count_ones()));
        "s_bcnt1_i32_b64", sop1(13), sop1(25), scalar!(|a: u64| tested(a.count_ones()));
        "s_ff0_i32_b32", sop1(14), Absent, scalar!(|a: u32| trailing_zeros((!a).into()));
        "s_ff0_i32_b64", sop1(15), Absent, scalar!(|a: u64| trailing_zeros(!a));
        "s_ff1_i32_b32|s_ctz_i32_b32", sop1(16), sop1(8), scalar!(|a: u32| trailing_zeros(a.into()));
        "s_ff1_i32_b64|s_ctz_i32_b64", sop1(17), sop1(9), scalar!(|a: u64| trailing_zeros(a));
        "s_flbit_i32_b32|s_clz_i32_u32", sop1(18), sop1(10), scalar!(|a: u32| leading_zeros(u64::from(a) << 32));
        "s_flbit_i32_b64|s_clz_i32_u64", sop1(19), sop1(11), scalar!(|a: u64| leading_zeros(a));
        "s_flbit_i32|s_cls_i32", sop1(20), sop1(12), scalar!(|a: i32| leading_signs(a));
        "s_flbit_i32_i64|s_cls_i32_i64", sop1(21), sop1(13), scalar!(|a: i64| leading_zeros((a ^ a >> 63) as u64));
        "s_sext_i32_i8", sop1(22), sop1(14), scalar!(|a: u32| i32::from(a as i8)), Moves;
        "s_sext_i32_i16", sop1(23), sop1(15), scalar!(|a: u32| i32::from(a as i16)), Moves;
        "s_bitset0_b32", sop1(24), sop1(16), scalar!(|a: u32, d: u32| d & !1u32.wrapping_shl(a)), Accumulates;
        "s_bitset0_b64", sop1(25), sop1(17), scalar!(|a: u32, d: u64| d & !1u64.wrapping_shl(a)), Accumulates;
        "s_bitset1_b32", sop1(26), sop1(18), scalar!(|a: u32, d: u32| d | 1u32.wrapping_shl(a)), Accumulates;
        "s_bitset1_b64", sop1(27), sop1(19), scalar!(|a: u32, d: u64| d | 1u64.wrapping_shl(a)), Accumulates;
        "s_bitreplicate_b64_b32", sop1(55), sop1(20),
            scalar!(|a: u32| (0..32).map(|bit| (u64::from(a >> bit & 1) * 3) << (2 * bit)).sum::<u64>());
    }
}

fn comparisons(t: &mut Table) {
    macro_rules! relation {
        ($operator:tt) => {
            [scalar!(|a: i32, b: i32| a $operator b), scalar!(|a: u32, b: u32| a $operator b)]
        };
    }
    let relations = [
        ("eq", relation!(==)),
        ("lg", relation!(!=)),
        ("gt", relation!(>)),
        ("ge", relation!(>=)),
        ("lt", relation!(<)),
        ("le", relation!(<=)),
    ];
    for (n, (name, [signed, unsigned])) in (0..).zip(relations) {
        rows! { t:
            format!("s_cmp_{name}_i32"), sopc(n), sopc(n), signed;
            format!("s_cmp_{name}_u32"), sopc(n + 6), sopc(n + 6), unsigned;
            format!("s_cmpk_{name}_i32"), sopk(n + 2), sopk(n + 3), signed;
            format!("s_cmpk_{name}_u32"), sopk(n + 8), sopk(n + 9), unsigned, Unsigned;
        }
    }
    rows! { t:
        "s_bitcmp0_b32", sopc(12), sopc(12), scalar!(|a: u32, b: u32| a.wrapping_shr(b) & 1 == 0), Moves;
        "s_bitcmp1_b32", sopc(13), sopc(13), scalar!(|a: u32, b: u32| a.wrapping_shr(b) & 1 == 1), Moves;
        "s_bitcmp0_b64", sopc(14), sopc(14), scalar!(|a: u64, b: u32| a.wrapping_shr(b) & 1 == 0), Moves;
        "s_bitcmp1_b64", sopc(15), sopc(15), scalar!(|a: u64, b: u32| a.wrapping_shr(b) & 1 == 1), Moves;
        "s_cmp_eq_u64", sopc(18), sopc(16), scalar!(|a: u64, b: u64| a == b);
        "s_cmp_lg_u64", sopc(19), sopc(17), scalar!(|a: u64, b: u64| a != b);
    }
}
