//! Which formulas have a recipe for the compiler: opcodes by name, and the ones that only lowering uses.

use jit::lockstep::Recipe::{self, Plain};

use super::{float, integer};

pub const COPY: Recipe = Plain(|[a, ..]| a);
pub const INTERSECTION: Recipe = Plain(|[a, b, ..]| a & b);
pub const IS_ZERO: Recipe = Plain(|[a, ..]| a.equals(0).low() & 1);
pub const SELECT: Recipe = Plain(|[a, b, c, _]| c.choose(b, a));
pub const SHIFT_LEFT: Recipe = Plain(|[a, b, ..]| b << (a & (b.bits() - 1)));
pub const FIELD: Recipe = Plain(|[a, b, c, _]| integer::field(a, b & 31, c & 31));
pub const SIGNED_FIELD: Recipe = Plain(|[a, b, c, _]| integer::signed_field(a, b & 31, c & 31));
pub const MERGE: Recipe = Plain(|[a, b, c, _]| (a & b) | c.without(a));
pub const PACK: Recipe = Plain(|[a, b, ..]| (a & 0xffff) | (b << 16));
pub const CHANGE_SIGN: Recipe = Plain(|[a, b, c, _]| (a & b) ^ c);
/// Every NaN becomes the same one.
pub const TO_HALF: Recipe = Plain(|[a, ..]| a.is_nan().choose(a.like(0x7fff), a.single_to_half()));
/// A signalling NaN stays one, although the processor makes it quiet.
pub const FROM_HALF: Recipe = Plain(|[a, ..]| {
    let single = a.half_to_single();
    single.without(single.is_nan() & ((!a & 0x200) << 13))
});
pub const FUSED: Recipe = Plain(|[a, b, c, _]| a.fused(b, c));
pub const FLUSH: Recipe = Plain(|[a, ..]| float::flush(a));
pub const CLAMP: Recipe = Plain(|[a, ..]| float::least(float::greatest(a, a.like(0.0)), a.like(1.0)));

/// The recipe of the opcode with this name, which is CDNA's if there are two.
pub fn named(name: &str) -> Option<Recipe> {
    let (stem, of) = name.rsplit_once('_')?;
    let relation = ["v_cmp_", "v_cmpx_"].iter().find_map(|prefix| stem.strip_prefix(prefix));
    match (relation, of) {
        (Some(relation), "f32" | "f64") => float::relation(relation),
        (Some(relation), _) => integer::relation(relation, of),
        (None, _) => integer::named(name).or_else(|| float::named(name)),
    }
}
