//! Vector floating-point arithmetic, and the instructions from which the math library is built.

use lanes::float::Rounding::{Down, NearestEven, TowardZero, Up};
use lanes::float::{Arithmetic, F16, Float, Half, elementary};

use super::Code::{Absent, Vop1, Vop2, Vop3};
use super::{Table, rows};
use crate::exec::division::{fix_up, scale, scaled_fused};
use crate::exec::real::{
    Cube, exponent, fraction, greatest, in_double, least, legacy_product, log2, mantissa, middle,
    propagating, scaled, sine_of_turns, two_over_pi, unfused,
};
use crate::exec::{common, each, simd};
use crate::isa::Trait::{Accumulates, EndsDivision, Inspects, KeepsHigh, Literal, Rounds, Transcendental};
use crate::isa::opcode::Rounded::{Difference, Fused, Product, ReverseDifference, Scaling, Sum};

pub fn add(t: &mut Table) {
    singles(t);
    doubles(t);
    halves(t);
    library(t);
}

fn singles(t: &mut Table) {
    let fused = common::fused();
    let mad = each!(|a: f32, b: f32, c: f32| unfused(a, b, c));
    let legacy = each!(|a: f32, b: f32, c: f32| if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) });
    rows! { t:
        "v_add_f32", Vop2(1), Vop2(3), simd!(|a: f32, b: f32| propagating([a, b], a + b)), Rounds(Sum);
        "v_sub_f32", Vop2(2), Vop2(4), simd!(|a: f32, b: f32| a - b), Rounds(Difference);
        "v_subrev_f32", Vop2(3), Vop2(5), simd!(|a: f32, b: f32| b - a), Rounds(ReverseDifference);
        "v_mul_f32", Vop2(5), Vop2(8), simd!(|a: f32, b: f32| propagating([a, b], a * b)), Rounds(Product);
        "v_fma_f32", Vop3(459), Vop3(531), fused, Rounds(Fused);
        "v_fmac_f32", Vop2(59), Vop2(43), fused, Rounds(Fused), Accumulates;
        "v_fmamk_f32", Vop2(23).on_942(), Vop2(44), fused, Rounds(Fused), Literal(1);
        "v_fmaak_f32", Vop2(24).on_942(), Vop2(45), fused, Rounds(Fused), Literal(2);
        "v_mad_f32", Vop3(449).on_90a(), Absent, mad;
        "v_mac_f32", Vop2(22).on_90a(), Absent, mad, Accumulates;
        "v_madmk_f32", Vop2(23).on_90a(), Absent, mad, Literal(1);
        "v_madak_f32", Vop2(24).on_90a(), Absent, mad, Literal(2);
        "v_mul_legacy_f32|v_mul_dx9_zero_f32", Vop3(673), Vop2(7), each!(|a: f32, b: f32| legacy_product(a, b));
        "v_mad_legacy_f32", Vop3(448).on_90a(), Absent,
            each!(|a: f32, b: f32, c: f32| unfused(legacy_product(a.flush(), b.flush()), 1.0, c));
        "v_fma_dx9_zero_f32", Absent, Vop3(521), legacy;
        "v_fmac_dx9_zero_f32", Absent, Vop2(6), legacy, Accumulates;
        "v_mullit_f32", Absent, Vop3(536), super::UNSUPPORTED;
        "v_min_f32", Vop2(10), Vop2(15), simd!(|a: f32, b: f32| least(a, b));
        "v_max_f32", Vop2(11), Vop2(16), simd!(|a: f32, b: f32| greatest(a, b));
        "v_min3_f32", Vop3(464), Vop3(537), each!(|a: f32, b: f32, c: f32| least(least(a, b), c));
        "v_max3_f32", Vop3(467), Vop3(540), each!(|a: f32, b: f32, c: f32| greatest(greatest(a, b), c));
        "v_med3_f32", Vop3(470), Vop3(543), each!(|a: f32, b: f32, c: f32| middle(a, b, c));
        "v_maxmin_f32", Absent, Vop3(606), each!(|a: f32, b: f32, c: f32| least(greatest(a, b), c));
        "v_minmax_f32", Absent, Vop3(607), each!(|a: f32, b: f32, c: f32| greatest(least(a, b), c));
        "v_trunc_f32", Vop1(28), Vop1(33), simd!(|a: f32| propagating([a], a.trunc()));
        "v_ceil_f32", Vop1(29), Vop1(34), each!(|a: f32| propagating([a], a.ceil()));
        "v_rndne_f32", Vop1(30), Vop1(35), simd!(|a: f32| propagating([a], a.round_ties_even()));
        "v_floor_f32", Vop1(31), Vop1(36), simd!(|a: f32| propagating([a], a.floor()));
        "v_cubeid_f32", Vop3(452), Vop3(524), each!(|a: f32, b: f32, c: f32| Cube::of(a, b, c).face);
        "v_cubesc_f32", Vop3(453), Vop3(525), each!(|a: f32, b: f32, c: f32| Cube::of(a, b, c).s);
        "v_cubetc_f32", Vop3(454), Vop3(526), each!(|a: f32, b: f32, c: f32| Cube::of(a, b, c).t);
        "v_cubema_f32", Vop3(455), Vop3(527), each!(|a: f32, b: f32, c: f32| 2.0 * Cube::of(a, b, c).major);
    }
}

fn doubles(t: &mut Table) {
    let fused = simd!(|a: f64, b: f64, c: f64| propagating([a, b, c], a.mul_add(b, c)));
    rows! { t:
        "v_add_f64", Vop3(640), Vop3(807), simd!(|a: f64, b: f64| propagating([a, b], a + b)), Rounds(Sum);
        "v_mul_f64", Vop3(641), Vop3(808), simd!(|a: f64, b: f64| propagating([a, b], a * b)), Rounds(Product);
        "v_fma_f64", Vop3(460), Vop3(532), fused, Rounds(Fused);
        "v_fmac_f64", Vop2(4), Absent, fused, Rounds(Fused), Accumulates;
        "v_min_f64", Vop3(642), Vop3(809), each!(|a: f64, b: f64| least(a, b));
        "v_max_f64", Vop3(643), Vop3(810), each!(|a: f64, b: f64| greatest(a, b));
        "v_trunc_f64", Vop1(23), Vop1(23), each!(|a: f64| propagating([a], a.trunc()));
        "v_ceil_f64", Vop1(24), Vop1(24), each!(|a: f64| propagating([a], a.ceil()));
        "v_rndne_f64", Vop1(25), Vop1(25), each!(|a: f64| propagating([a], a.round_ties_even()));
        "v_floor_f64", Vop1(26), Vop1(26), each!(|a: f64| propagating([a], a.floor()));
    }
}

fn halves(t: &mut Table) {
    let fused = simd!(|a: F16, b: F16, c: F16| a.mul_add(b, c));
    let mad = each!(|a: F16, b: F16, c: F16| unfused(a, b, c));
    rows! { t:
        "v_add_f16", Vop2(31), Vop2(50), simd!(|a: F16, b: F16| a.sum(b, NearestEven)), Rounds(Sum);
        "v_sub_f16", Vop2(32), Vop2(51), each!(|a: F16, b: F16| a.sum(b.negate(), NearestEven)), Rounds(Difference);
        "v_subrev_f16", Vop2(33), Vop2(52), each!(|a: F16, b: F16| b.sum(a.negate(), NearestEven)),
            Rounds(ReverseDifference);
        "v_mul_f16", Vop2(34), Vop2(53), simd!(|a: F16, b: F16| a.product(b, NearestEven)), Rounds(Product);
        "v_fma_f16", Vop3(518), Vop3(584), fused, Rounds(Fused), KeepsHigh;
        "v_fma_legacy_f16", Vop3(494), Absent, fused, Rounds(Fused);
        "v_fmac_f16", Absent, Vop2(54), fused, Rounds(Fused), Accumulates;
        "v_fmamk_f16", Absent, Vop2(55), fused, Rounds(Fused), Literal(1);
        "v_fmaak_f16", Absent, Vop2(56), fused, Rounds(Fused), Literal(2);
        "v_mad_f16", Vop3(515), Absent, mad, KeepsHigh;
        "v_mad_legacy_f16", Vop3(490), Absent, mad;
        "v_mac_f16", Vop2(35), Absent, mad, Accumulates;
        "v_madmk_f16", Vop2(36), Absent, mad, Literal(1);
        "v_madak_f16", Vop2(37), Absent, mad, Literal(2);
        "v_max_f16", Vop2(45), Vop2(57), each!(|a: F16, b: F16| greatest(a, b));
        "v_min_f16", Vop2(46), Vop2(58), each!(|a: F16, b: F16| least(a, b));
        "v_min3_f16", Vop3(500), Vop3(585), each!(|a: F16, b: F16, c: F16| least(least(a, b), c)), KeepsHigh;
        "v_max3_f16", Vop3(503), Vop3(588), each!(|a: F16, b: F16, c: F16| greatest(greatest(a, b), c)), KeepsHigh;
        "v_med3_f16", Vop3(506), Vop3(591), each!(|a: F16, b: F16, c: F16| middle(a, b, c)), KeepsHigh;
        "v_maxmin_f16", Absent, Vop3(608), each!(|a: F16, b: F16, c: F16| least(greatest(a, b), c));
        "v_minmax_f16", Absent, Vop3(609), each!(|a: F16, b: F16, c: F16| greatest(least(a, b), c));
        "v_floor_f16", Vop1(68), Vop1(91), each!(|a: F16| a.whole(Down));
        "v_ceil_f16", Vop1(69), Vop1(92), each!(|a: F16| a.whole(Up));
        "v_trunc_f16", Vop1(70), Vop1(93), each!(|a: F16| a.whole(TowardZero));
        "v_rndne_f16", Vop1(71), Vop1(94), each!(|a: F16| a.whole(NearestEven));
    }
}

/// Single-precision approximations flush subnormal numbers whatever the mode.
fn library(t: &mut Table) {
    let reciprocal = simd!(|a: f32| (1.0 / a.flush()).flush());
    let (power, logarithm) = (simd!(|a: f32| elementary::exp2(a).flush()), simd!(|a: f32| log2(a.flush())));
    let half_fix_up = each!(|a: F16, b: F16, c: F16| fix_up(a, b, c));
    rows! { t:
        "v_rcp_f32", Vop1(34), Vop1(42), reciprocal, Transcendental;
        "v_rcp_iflag_f32", Vop1(35), Vop1(43), reciprocal, Transcendental;
        "v_rsq_f32", Vop1(36), Vop1(46), simd!(|a: f32| 1.0 / a.flush().sqrt()), Transcendental;
        "v_sqrt_f32", Vop1(39), Vop1(51), simd!(|a: f32| a.flush().sqrt()), Transcendental;
        "v_exp_f32", Vop1(32), Vop1(37), power, Transcendental;
        "v_log_f32", Vop1(33), Vop1(39), logarithm, Transcendental;
        "v_exp_legacy_f32", Vop1(75), Absent, power, Transcendental;
        "v_log_legacy_f32", Vop1(76), Absent, logarithm, Transcendental;
        "v_sin_f32", Vop1(41), Vop1(53), each!(|a: f32| in_double(a, |x| sine_of_turns(x, 0))), Transcendental;
        "v_cos_f32", Vop1(42), Vop1(54), each!(|a: f32| in_double(a, |x| sine_of_turns(x, 1))), Transcendental;
        "v_rcp_f64", Vop1(37), Vop1(47), simd!(|a: f64| 1.0 / a), Transcendental;
        "v_rsq_f64", Vop1(38), Vop1(49), each!(|a: f64| 1.0 / a.sqrt()), Transcendental;
        "v_sqrt_f64", Vop1(40), Vop1(52), each!(|a: f64| a.sqrt()), Transcendental;
        "v_rcp_f16", Vop1(61), Vop1(84), each!(|a: F16| in_double(a, f64::recip)), Transcendental;
        "v_sqrt_f16", Vop1(62), Vop1(85), each!(|a: F16| in_double(a, f64::sqrt)), Transcendental;
        "v_rsq_f16", Vop1(63), Vop1(86), each!(|a: F16| in_double(a, |x| 1.0 / x.sqrt())), Transcendental;
        "v_log_f16", Vop1(64), Vop1(87), each!(|a: F16| in_double(a, libm::log2)), Transcendental;
        "v_exp_f16", Vop1(65), Vop1(88), each!(|a: F16| in_double(a, libm::exp2)), Transcendental;
        "v_sin_f16", Vop1(73), Vop1(96), each!(|a: F16| in_double(a, |x| sine_of_turns(x, 0))), Transcendental;
        "v_cos_f16", Vop1(74), Vop1(97), each!(|a: F16| in_double(a, |x| sine_of_turns(x, 1))), Transcendental;
        "v_fract_f32", Vop1(27), Vop1(32), each!(|a: f32| fraction(a));
        "v_fract_f64", Vop1(50), Vop1(62), each!(|a: f64| fraction(a));
        "v_fract_f16", Vop1(72), Vop1(95), each!(|a: F16| fraction(a));
        "v_frexp_mant_f32", Vop1(52), Vop1(64), each!(|a: f32| mantissa(a));
        "v_frexp_mant_f64", Vop1(49), Vop1(61), each!(|a: f64| mantissa(a));
        "v_frexp_mant_f16", Vop1(66), Vop1(89), each!(|a: F16| mantissa(a));
        "v_frexp_exp_i32_f32", Vop1(51), Vop1(63), each!(|a: f32| exponent(a));
        "v_frexp_exp_i32_f64", Vop1(48), Vop1(60), each!(|a: f64| exponent(a));
        "v_frexp_exp_i16_f16", Vop1(67), Vop1(90), each!(|a: F16| exponent(a) as i16);
        "v_ldexp_f32", Vop3(648), Vop3(796), simd!(|a: f32, b: i32| scaled(a, b)), Rounds(Scaling);
        "v_ldexp_f64", Vop3(644), Vop3(811), each!(|a: f64, b: i32| libm::scalbn(a, b));
        "v_ldexp_f16", Vop2(51), Vop2(59), each!(|a: F16, b: i16| F16::from_f32(scaled(a.to_f32(), b.into())));
        "v_trig_preop_f64", Vop3(658), Vop3(815), each!(|a: f64, b: u32| two_over_pi(a, b));
        "v_div_scale_f32", Vop3(480), Vop3(764), simd!(|a: f32, b: f32, c: f32| scale(a, b, c)), Inspects;
        "v_div_scale_f64", Vop3(481), Vop3(765), simd!(|a: f64, b: f64, c: f64| scale(a, b, c)), Inspects;
        "v_div_fmas_f32", Vop3(482), Vop3(567), scaled_fused::<f32>(), Inspects;
        "v_div_fmas_f64", Vop3(483), Vop3(568), scaled_fused::<f64>(), Inspects;
        "v_div_fixup_f32", Vop3(478), Vop3(551), simd!(|a: f32, b: f32, c: f32| fix_up(a, b, c)), EndsDivision;
        "v_div_fixup_f64", Vop3(479), Vop3(552), simd!(|a: f64, b: f64, c: f64| fix_up(a, b, c)), EndsDivision;
        "v_div_fixup_f16", Vop3(519), Vop3(596), half_fix_up, KeepsHigh, EndsDivision;
        "v_div_fixup_legacy_f16", Vop3(495), Absent, half_fix_up, EndsDivision;
    }
}
