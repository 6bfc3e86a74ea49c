//! Vector moves, integer arithmetic and bitwise operations. A `bool` is a lane's bit of a mask.

use super::Code::{self, Absent, Vop1, Vop2, Vop3};
use super::{Table, UNSUPPORTED, rows};
use crate::exec::bits::{
    differences, leading_signs, leading_zeros, median, permute_bytes, signed_24, trailing_zeros, unsigned_24,
};
use crate::exec::{common, each, simd};
use crate::isa::Family;
use crate::isa::Trait::{Bare, FromAccumulator, KeepsHigh, Masks, Moves, Saturates, Sums, ToAccumulator};

pub fn add(t: &mut Table) {
    moves_and_bits(t);
    sums(t);
    products(t);
    orders(t);
    halves(t);
}

fn moves_and_bits(t: &mut Table) {
    let packed = |number| Code::In(Family::Packed, number);
    let (masks, sets) = (Masks { only_sets: false }, Masks { only_sets: true });
    rows! { t:
        "v_mov_b32", Vop1(1), Vop1(1), common::copy(), Moves;
        "v_mov_b64", Vop1(56).on_942(), Absent, common::copy_pair(), Moves;
        "v_accvgpr_mov_b32", Vop1(82), Absent, common::copy(), Moves, Bare, FromAccumulator, ToAccumulator;
        "v_accvgpr_read_b32", packed(88), Absent, common::copy(), Moves, FromAccumulator;
        "v_accvgpr_write_b32", packed(89), Absent, common::copy(), Moves, ToAccumulator;
        "v_cndmask_b32", Vop2(0), Vop2(1), common::select(), Moves;
        "v_not_b32", Vop1(43), Vop1(55), simd!(|a: u32| !a);
        "v_and_b32", Vop2(19), Vop2(27), simd!(|a: u32, b: u32| a & b), Moves, masks;
        "v_or_b32", Vop2(20), Vop2(28), simd!(|a: u32, b: u32| a | b), Moves, sets;
        "v_xor_b32", Vop2(21), Vop2(29), simd!(|a: u32, b: u32| a ^ b);
        "v_xnor_b32", Vop2(61), Vop2(30), each!(|a: u32, b: u32| !(a ^ b));
        "v_or3_b32", Vop3(514), Vop3(600), simd!(|a: u32, b: u32, c: u32| a | b | c), Moves, sets;
        "v_xor3_b32", Absent, Vop3(576), simd!(|a: u32, b: u32, c: u32| a ^ b ^ c);
        "v_and_or_b32", Vop3(513), Vop3(599), simd!(|a: u32, b: u32, c: u32| a & b | c), Moves, masks;
        "v_lshl_or_b32", Vop3(512), Vop3(598), simd!(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c), Moves, sets;
        "v_lshlrev_b32", Vop2(18), Vop2(24), common::shift_left(), Moves;
        "v_lshrrev_b32", Vop2(16), Vop2(25), simd!(|a: u32, b: u32| b.wrapping_shr(a)), Moves;
        "v_ashrrev_i32", Vop2(17), Vop2(26), simd!(|a: u32, b: i32| b.wrapping_shr(a)), Moves;
        "v_lshlrev_b64", Vop3(655), Vop3(828), simd!(|a: u32, b: u64| b.wrapping_shl(a)), Moves;
        "v_lshrrev_b64", Vop3(656), Vop3(829), simd!(|a: u32, b: u64| b.wrapping_shr(a)), Moves;
        "v_ashrrev_i64", Vop3(657), Vop3(830), simd!(|a: u32, b: i64| b.wrapping_shr(a)), Moves;
        "v_bfe_u32", Vop3(456), Vop3(528), common::field(), Moves;
        "v_bfe_i32", Vop3(457), Vop3(529), common::signed_field(), Moves;
        "v_bfi_b32", Vop3(458), Vop3(530), common::merge(), Moves, masks;
        "v_bfm_b32", Vop3(659), Vop3(797), each!(|a: u32, b: u32| (1u32.wrapping_shl(a) - 1).wrapping_shl(b));
        "v_alignbit_b32", Vop3(462), Vop3(534),
            simd!(|a: u32, b: u32, c: u32| (a << 1).wrapping_shl(!c) | b.wrapping_shr(c)), Moves;
        "v_alignbyte_b32", Vop3(463), Vop3(535),
            each!(|a: u32, b: u32, c: u32| ((u64::from(a) << 32 | u64::from(b)) >> (8 * (c & 3))) as u32), Moves;
        "v_perm_b32", Vop3(493), Vop3(580), each!(|a: u32, b: u32, c: u32| permute_bytes(a, b, c)), Moves;
        "v_bfrev_b32", Vop1(44), Vop1(56), each!(|a: u32| a.reverse_bits());
        "v_ffbh_u32|v_clz_i32_u32", Vop1(45), Vop1(57), each!(|a: u32| leading_zeros(u64::from(a) << 32));
        "v_ffbl_b32|v_ctz_i32_b32", Vop1(46), Vop1(58), each!(|a: u32| trailing_zeros(a.into()));
        "v_ffbh_i32|v_cls_i32", Vop1(47), Vop1(59), each!(|a: i32| leading_signs(a));
        "v_bcnt_u32_b32", Vop3(651), Vop3(798), simd!(|a: u32, b: u32| a.count_ones().wrapping_add(b));
    }
}

#[inline(always)]
fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | ((a == b) & borrow))
}

fn sums(t: &mut Table) {
    let (sum, difference) =
        (simd!(|a: u32, b: u32| a.wrapping_add(b)), simd!(|a: u32, b: u32| a.wrapping_sub(b)));
    rows! { t:
        "v_add_u32|v_add_nc_u32", Vop2(52), Vop2(37), sum, Sums([1, 1, 0]),
            Saturates(each!(|a: u32, b: u32| a.saturating_add(b)));
        "v_sub_u32|v_sub_nc_u32", Vop2(53), Vop2(38), difference, Sums([1, -1, 0]),
            Saturates(each!(|a: u32, b: u32| a.saturating_sub(b)));
        "v_subrev_u32|v_subrev_nc_u32", Vop2(54), Vop2(39), simd!(|a: u32, b: u32| b.wrapping_sub(a)),
            Sums([-1, 1, 0]), Saturates(each!(|a: u32, b: u32| b.saturating_sub(a)));
        "v_add_i32|v_add_nc_i32", Vop3(668), Vop3(806), sum, Saturates(each!(|a: i32, b: i32| a.saturating_add(b)));
        "v_sub_i32|v_sub_nc_i32", Vop3(669), Vop3(805), difference,
            Saturates(each!(|a: i32, b: i32| a.saturating_sub(b)));
        "v_add_co_u32", Vop2(25), Vop3(768), simd!(|a: u32, b: u32| (a.wrapping_add(b), b > !a)),
            Saturates(each!(|a: u32, b: u32| (a.saturating_add(b), b > !a)));
        "v_sub_co_u32", Vop2(26), Vop3(769), simd!(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
            Saturates(each!(|a: u32, b: u32| (a.saturating_sub(b), a < b)));
        "v_subrev_co_u32", Vop2(27), Vop3(770), each!(|a: u32, b: u32| b.overflowing_sub(a)),
            Saturates(each!(|a: u32, b: u32| (b.saturating_sub(a), b < a)));
        "v_addc_co_u32|v_add_co_ci_u32", Vop2(28), Vop2(32),
            simd!(|a: u32, b: u32, c: bool| (a.wrapping_add(b).wrapping_add(c.into()), (b > !a) | ((b == !a) & c)));
        "v_subb_co_u32|v_sub_co_ci_u32", Vop2(29), Vop2(33), simd!(|a: u32, b: u32, c: bool| subtract(a, b, c));
        "v_subbrev_co_u32|v_subrev_co_ci_u32", Vop2(30), Vop2(34), each!(|a: u32, b: u32, c: bool| subtract(b, a, c));
        "v_add3_u32", Vop3(511), Vop3(597), simd!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
            Sums([1; 3]);
        "v_xad_u32", Vop3(499), Vop3(581), simd!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c));
        "v_lshl_add_u32", Vop3(509), Vop3(582), simd!(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c));
        "v_add_lshl_u32", Vop3(510), Vop3(583), simd!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c));
        "v_lshl_add_u64", Vop3(520).on_942(), Absent, simd!(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c));
        "v_sad_u8", Vop3(473), Vop3(546), each!(|a: u32, b: u32, c: u32| differences(a, b, 8, false).wrapping_add(c));
        "v_sad_hi_u8", Vop3(474), Vop3(547),
            each!(|a: u32, b: u32, c: u32| (differences(a, b, 8, false) << 16).wrapping_add(c));
        "v_sad_u16", Vop3(475), Vop3(548), each!(|a: u32, b: u32, c: u32| differences(a, b, 16, false).wrapping_add(c));
        "v_sad_u32", Vop3(476), Vop3(549), each!(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c));
        "v_msad_u8", Vop3(484), Vop3(569), each!(|a: u32, b: u32, c: u32| differences(a, b, 8, true).wrapping_add(c));
        "v_qsad_pk_u16_u8", Vop3(485), Vop3(570), each!(|a: u64, b: u32, c: u64| sliding_differences(a, b, c, false));
        "v_mqsad_pk_u16_u8", Vop3(486), Vop3(571), each!(|a: u64, b: u32, c: u64| sliding_differences(a, b, c, true));
        "v_mqsad_u32_u8", Vop3(487), Vop3(573), UNSUPPORTED;
        "v_lerp_u8", Vop3(461), Vop3(533), each!(|a: u32, b: u32, c: u32| {
            let mean = |bit: u32| ((a >> bit & 255) + (b >> bit & 255) + (c >> bit & 1)) >> 1 << bit;
            mean(0) | mean(8) | mean(16) | mean(24)
        });
    }
}

/// Four 16-bit sums, each for the bytes of `window` one further on.
fn sliding_differences(window: u64, reference: u32, sums: u64, is_masked: bool) -> u64 {
    let sum = |index: u32| {
        let added = differences((window >> (8 * index)) as u32, reference, 8, is_masked);
        u64::from(((sums >> (16 * index)) as u16).wrapping_add(added as u16)) << (16 * index)
    };
    (0..4).map(sum).sum()
}

fn products(t: &mut Table) {
    rows! { t:
        "v_mul_lo_u32", Vop3(645), Vop3(812), simd!(|a: u32, b: u32| a.wrapping_mul(b));
        "v_mul_hi_u32", Vop3(646), Vop3(813), simd!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32);
        "v_mul_hi_i32", Vop3(647), Vop3(814), simd!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32);
        "v_mul_i32_i24", Vop2(6), Vop2(9), simd!(|a: i32, b: i32| signed_24(a).wrapping_mul(signed_24(b)));
        "v_mul_u32_u24", Vop2(8), Vop2(11), simd!(|a: u32, b: u32| unsigned_24(a).wrapping_mul(unsigned_24(b)));
        "v_mul_hi_i32_i24", Vop2(7), Vop2(10),
            each!(|a: i32, b: i32| ((i64::from(signed_24(a)) * i64::from(signed_24(b))) >> 32) as i32);
        "v_mul_hi_u32_u24", Vop2(9), Vop2(12),
            each!(|a: u32, b: u32| ((u64::from(unsigned_24(a)) * u64::from(unsigned_24(b))) >> 32) as u32);
        "v_mad_i32_i24", Vop3(450), Vop3(522),
            simd!(|a: i32, b: i32, c: i32| signed_24(a).wrapping_mul(signed_24(b)).wrapping_add(c));
        "v_mad_u32_u24", Vop3(451), Vop3(523),
            simd!(|a: u32, b: u32, c: u32| unsigned_24(a).wrapping_mul(unsigned_24(b)).wrapping_add(c));
        "v_mad_u64_u32", Vop3(488), Vop3(766), simd!(|a: u32, b: u32, c: u64| {
            let product = u64::from(a).wrapping_mul(b.into());
            (product.wrapping_add(c), c > !product)
        });
        "v_mad_i64_i32", Vop3(489), Vop3(767), simd!(|a: i32, b: i32, c: i64| {
            // The flag is the sign of the 65-bit sum.
            let product = i64::from(a).wrapping_mul(b.into());
            (product.wrapping_add(c), c < product.wrapping_neg())
        });
        "v_mad_u32_u16", Vop3(497), Vop3(601),
            each!(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c));
        "v_mad_i32_i16", Vop3(498), Vop3(602),
            each!(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c));
    }
}

fn orders(t: &mut Table) {
    rows! { t:
        "v_min_i32", Vop2(12), Vop2(17), simd!(|a: i32, b: i32| a.min(b));
        "v_max_i32", Vop2(13), Vop2(18), simd!(|a: i32, b: i32| a.max(b));
        "v_min_u32", Vop2(14), Vop2(19), simd!(|a: u32, b: u32| a.min(b));
        "v_max_u32", Vop2(15), Vop2(20), simd!(|a: u32, b: u32| a.max(b));
        "v_min3_i32", Vop3(465), Vop3(538), each!(|a: i32, b: i32, c: i32| a.min(b).min(c));
        "v_min3_u32", Vop3(466), Vop3(539), each!(|a: u32, b: u32, c: u32| a.min(b).min(c));
        "v_max3_i32", Vop3(468), Vop3(541), each!(|a: i32, b: i32, c: i32| a.max(b).max(c));
        "v_max3_u32", Vop3(469), Vop3(542), each!(|a: u32, b: u32, c: u32| a.max(b).max(c));
        "v_med3_i32", Vop3(471), Vop3(544), each!(|a: i32, b: i32, c: i32| median(a, b, c));
        "v_med3_u32", Vop3(472), Vop3(545), each!(|a: u32, b: u32, c: u32| median(a, b, c));
        "v_maxmin_u32", Absent, Vop3(610), each!(|a: u32, b: u32, c: u32| a.max(b).min(c));
        "v_minmax_u32", Absent, Vop3(611), each!(|a: u32, b: u32, c: u32| a.min(b).max(c));
        "v_maxmin_i32", Absent, Vop3(612), each!(|a: i32, b: i32, c: i32| a.max(b).min(c));
        "v_minmax_i32", Absent, Vop3(613), each!(|a: i32, b: i32, c: i32| a.min(b).max(c));
        "v_min3_i16", Vop3(501), Vop3(586), each!(|a: i16, b: i16, c: i16| a.min(b).min(c)), KeepsHigh;
        "v_min3_u16", Vop3(502), Vop3(587), each!(|a: u16, b: u16, c: u16| a.min(b).min(c)), KeepsHigh;
        "v_max3_i16", Vop3(504), Vop3(589), each!(|a: i16, b: i16, c: i16| a.max(b).max(c)), KeepsHigh;
        "v_max3_u16", Vop3(505), Vop3(590), each!(|a: u16, b: u16, c: u16| a.max(b).max(c)), KeepsHigh;
        "v_med3_i16", Vop3(507), Vop3(592), each!(|a: i16, b: i16, c: i16| median(a, b, c)), KeepsHigh;
        "v_med3_u16", Vop3(508), Vop3(593), each!(|a: u16, b: u16, c: u16| median(a, b, c)), KeepsHigh;
    }
}

fn halves(t: &mut Table) {
    let (sum, difference) =
        (simd!(|a: u16, b: u16| a.wrapping_add(b)), each!(|a: u16, b: u16| a.wrapping_sub(b)));
    let fused = each!(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c));
    let unsigned_fused =
        each!(|a: u16, b: u16, c: u16| (u32::from(a) * u32::from(b) + u32::from(c)).min(0xffff) as u16);
    let signed_fused =
        each!(|a: i16, b: i16, c: i16| (i32::from(a) * i32::from(b) + i32::from(c)).clamp(-0x8000, 0x7fff)
            as i16);
    rows! { t:
        "v_add_u16|v_add_nc_u16", Vop2(38), Vop3(771), sum, Saturates(each!(|a: u16, b: u16| a.saturating_add(b)));
        "v_sub_u16|v_sub_nc_u16", Vop2(39), Vop3(772), difference,
            Saturates(each!(|a: u16, b: u16| a.saturating_sub(b)));
        "v_subrev_u16", Vop2(40), Absent, each!(|a: u16, b: u16| b.wrapping_sub(a)),
            Saturates(each!(|a: u16, b: u16| b.saturating_sub(a)));
        "v_add_i16|v_add_nc_i16", Vop3(670), Vop3(781), sum, KeepsHigh,
            Saturates(each!(|a: i16, b: i16| a.saturating_add(b)));
        "v_sub_i16|v_sub_nc_i16", Vop3(671), Vop3(782), difference, KeepsHigh,
            Saturates(each!(|a: i16, b: i16| a.saturating_sub(b)));
        "v_mul_lo_u16", Vop2(41), Vop3(773), each!(|a: u16, b: u16| a.wrapping_mul(b));
        "v_mad_u16", Vop3(516), Vop3(577), fused, KeepsHigh, Saturates(unsigned_fused);
        "v_mad_i16", Vop3(517), Vop3(595), fused, KeepsHigh, Saturates(signed_fused);
        "v_mad_legacy_u16", Vop3(491), Absent, fused, Saturates(unsigned_fused);
        "v_mad_legacy_i16", Vop3(492), Absent, fused, Saturates(signed_fused);
        "v_lshlrev_b16", Vop2(42), Vop3(824), each!(|a: u16, b: u16| b << (a & 15)), Moves;
        "v_lshrrev_b16", Vop2(43), Vop3(825), each!(|a: u16, b: u16| b >> (a & 15)), Moves;
        "v_ashrrev_i16", Vop2(44), Vop3(826), each!(|a: u16, b: i16| b >> (a & 15)), Moves;
        "v_max_u16", Vop2(47), Vop3(777), each!(|a: u16, b: u16| a.max(b));
        "v_max_i16", Vop2(48), Vop3(778), each!(|a: i16, b: i16| a.max(b));
        "v_min_u16", Vop2(49), Vop3(779), each!(|a: u16, b: u16| a.min(b));
        "v_min_i16", Vop2(50), Vop3(780), each!(|a: i16, b: i16| a.min(b));
        "v_mov_b16", Absent, Vop1(28), each!(|a: u16| a), Moves;
        "v_not_b16", Absent, Vop1(105), each!(|a: u16| !a);
        "v_and_b16", Absent, Vop3(866), each!(|a: u16, b: u16| a & b), Moves, Masks { only_sets: false };
        "v_or_b16", Absent, Vop3(867), each!(|a: u16, b: u16| a | b), Moves, Masks { only_sets: true };
        "v_xor_b16", Absent, Vop3(868), each!(|a: u16, b: u16| a ^ b);
        "v_cndmask_b16", Absent, Vop3(605), each!(|a: u16, b: u16, c: bool| if c { b } else { a }), Moves;
    }
}
