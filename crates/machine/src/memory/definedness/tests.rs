//! Definedness, against small cases and against a plain array.

use super::*;

#[test]
fn a_copy_carries_undefined_bytes_and_their_origin() {
    let (from, to) = (Definedness::new(16, false).unwrap(), Definedness::new(16, true).unwrap());
    from.define(0, 5);
    from.set(8, 4, Poison { bits: 0xff00, origin: Undefined(7) });
    to.copy(4, &from, 0, 12);
    assert_eq!(to.get(0, 8), Poison::NONE);
    assert_eq!(to.get(8, 4), Poison { bits: 0xffff_ff00, origin: Undefined::UNREAD });
    assert_eq!(to.get(12, 2), Poison { bits: 0xff00, origin: Undefined(7) });
}

#[test]
fn the_undefined_ranges_are_what_was_never_written() {
    let memory = Definedness::new(16, false).unwrap();
    memory.define(2, 5);
    memory.define(8, 1);
    assert_eq!(memory.undefined_ranges(), [0..2, 7..8, 9..16]);
    memory.abandon();
    assert_eq!(memory.undefined_ranges(), []);
}

#[test]
fn forgetting_makes_a_range_unread_again() {
    let memory = Definedness::new(8, false).unwrap();
    memory.set(0, 8, Poison { bits: 1 << 40, origin: Undefined(7) });
    memory.forget(4, 4);
    assert_eq!(memory.get(0, 8), Poison { bits: 0xffff_ffff << 32, origin: Undefined::UNREAD });
}

#[test]
fn it_agrees_with_a_plain_array_of_undefined_bits() {
    const SIZE: usize = 11 * CHUNK + 9;
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let starts_defined = rng.bool();
        let memory = Definedness::new(SIZE as u64, starts_defined).unwrap();
        let mut model = [if starts_defined { 0 } else { u8::MAX }; SIZE];
        for _ in 0..60 {
            let start = rng.usize(..SIZE) & usize::MAX << rng.u32(..8);
            let longest = 1 << rng.u32(..11);
            let range = start..SIZE.min(start + rng.usize(1..=longest));
            assert_eq!(memory.is_defined(range.clone()), model[range.clone()].iter().all(|&bits| bits == 0));
            match rng.u8(..6) {
                0 => {
                    memory.forget(start, range.len());
                    model[range].fill(u8::MAX);
                }
                1 => {
                    let size = range.len().min(8);
                    let poison = Poison { bits: rng.u64(..), origin: Undefined(7) }.part(0, size as u32);
                    memory.set(start, size, poison);
                    model[start..][..size].copy_from_slice(&poison.bits.to_le_bytes()[..size]);
                }
                _ => {
                    memory.define(start, range.len());
                    model[range].fill(0);
                }
            }
        }
        assert!((0..SIZE).all(|byte| memory.get(byte, 1).bits == model[byte].into()), "seed {seed}");
    }
}

#[test]
fn scattered_stores_that_fill_a_chunk_spare_later_loads_its_bits() {
    let memory = Definedness::new(256, false).unwrap();
    let offsets: Vec<u64> = (0..32).map(|lane| 124 - 4 * lane).collect();
    memory.define_lanes(Shape::Scattered(&offsets), Mask::first(31), 4);
    assert!(memory.vouches_for(64..128) && !memory.vouches_for(4..64));
    let are_defined = |lanes| memory.are_defined(Shape::Scattered(&offsets), Mask::first(lanes), 4);
    assert!(are_defined(31) && !are_defined(32));
}
