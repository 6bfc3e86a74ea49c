//! The counts of one request, for patterns of addresses.

use std::collections::BTreeSet;

use machine::fault::Access;

use super::*;

const GEOMETRY: Geometry = Geometry { sector: 32, banks: 32, bank_width: 4 };
const WARP: Mask = Mask::first(32);

fn request(space: Space, size: u32, lanes: Mask, addresses: &[u64]) -> Request<'_> {
    Request { space, access: Access::Read, size, lanes, bases: Bases::Wide(addresses), offset: 0 }
}

fn measured(space: Space, size: u32, lanes: Mask, address: impl Fn(u64) -> u64) -> Pattern {
    let (addresses, mut pattern) = ((0..32).map(address).collect::<Vec<_>>(), Pattern::default());
    pattern.update(&request(space, size, lanes, &addresses), GEOMETRY);
    pattern
}

fn cost(space: Space, size: u32, lanes: Mask, address: impl Fn(u64) -> u64) -> (u32, u32) {
    let Cost { actual, ideal } = measured(space, size, lanes, address).cost;
    (actual, ideal)
}

#[test]
fn a_stride_spreads_a_warp_over_more_sectors_up_to_one_for_each_lane() {
    for (stride, sectors) in [(4, 4), (8, 8), (12, 12), (16, 16), (32, 32), (4096, 32)] {
        assert_eq!(cost(Space::Global, 4, WARP, |lane| lane * stride), (sectors, 4), "{stride}");
    }
}

#[test]
fn a_row_that_starts_inside_a_sector_takes_one_more() {
    assert_eq!(cost(Space::Global, 4, WARP, |lane| 4 + 4 * lane), (5, 4));
}

#[test]
fn the_order_of_the_lanes_does_not_matter() {
    assert_eq!(cost(Space::Global, 4, WARP, |lane| 4 * (31 - lane)), (4, 4));
    assert_eq!(cost(Space::Shared, 4, WARP, |lane| 4 * (lane ^ 5)), (1, 1));
}

#[test]
fn a_broadcast_takes_one_sector_or_one_pass() {
    for size in [1, 4, 8, 16] {
        assert_eq!(cost(Space::Global, size, WARP, |_| 64), (1, 1));
        assert_eq!(cost(Space::Shared, size, WARP, |_| 64), (1, 1));
    }
}

#[test]
fn packed_vectors_are_ideal_at_every_width() {
    for (size, sectors, passes) in [(1, 1, 1), (2, 2, 1), (4, 4, 1), (8, 8, 2), (16, 16, 4)] {
        let packed = |lane| lane * u64::from(size);
        assert_eq!(cost(Space::Global, size, WARP, packed), (sectors, sectors));
        assert_eq!(cost(Space::Shared, size, WARP, packed), (passes, passes));
    }
}

#[test]
fn a_stride_conflicts_as_often_as_it_shares_a_factor_with_the_banks() {
    for (words, passes) in [(1, 1), (2, 2), (3, 1), (4, 4), (12, 4), (16, 16), (32, 32), (33, 1)] {
        assert_eq!(cost(Space::Shared, 4, WARP, |lane| 4 * words * lane), (passes, 1), "{words}");
    }
    assert_eq!(cost(Space::Shared, 8, WARP, |lane| 16 * lane), (4, 2));
    assert_eq!(cost(Space::Shared, 16, WARP, |lane| 128 * lane), (32, 4));
}

#[test]
fn lanes_that_take_no_part_cost_nothing() {
    let address = |lane| if lane < 10 { 4 * lane } else { lane << 20 };
    assert_eq!(cost(Space::Global, 4, Mask::first(10), address), (2, 2));
    assert_eq!(cost(Space::Global, 4, Mask(0x5555_5555), |lane| 4 * lane), (4, 2));
    assert_eq!(cost(Space::Shared, 4, Mask(0b10_0110), |lane| 128 * lane), (3, 1));
}

#[test]
fn local_memory_is_coalesced_when_every_lane_has_the_same_index() {
    assert_eq!(cost(Space::Local, 4, WARP, |_| 40), (4, 4));
    assert_eq!(cost(Space::Local, 16, WARP, |_| 48), (16, 16));
    assert_eq!(cost(Space::Local, 1, WARP, |_| 43), (4, 1));
    assert_eq!(cost(Space::Local, 4, WARP, |lane| 4 * lane), (32, 4));
}

#[test]
fn lanes_on_one_address_contend() {
    let pattern = measured(Space::Global, 4, WARP, |lane| 4 * (lane % 3));
    assert_eq!((pattern.repeats, pattern.contenders), (29, 11));
}

/// The definitions, worked out byte by byte.
fn by_bytes(request: &Request<'_>) -> Cost {
    let lanes = request.bases.width() as u64;
    let place = |lane: usize, byte: u64| match (request.space, request.address(lane) + byte) {
        (Space::Local, address) => (address / 4 * lanes + lane as u64) * 4 + address % 4,
        (_, address) => address,
    };
    let of_lane = |lane| (0..request.size.into()).map(move |byte| place(lane, byte));
    let bytes: BTreeSet<u64> = request.lanes.into_iter().flat_map(of_lane).collect();
    let units = |unit: u64| bytes.iter().map(|byte| byte / unit).collect::<BTreeSet<_>>();
    let (actual, ideal) = if request.space == Space::Shared {
        let words = units(4);
        let depth = |bank| words.iter().filter(|&word| word % 32 == bank).count();
        ((0..32).map(depth).max().unwrap(), words.len().div_ceil(32))
    } else {
        (units(32).len(), bytes.len().div_ceil(32))
    };
    Cost { actual: actual as u32, ideal: ideal as u32 }
}

#[test]
fn a_remembered_pattern_gives_what_the_definitions_do() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..300 {
        let space = [Space::Global, Space::Shared, Space::Local][random.usize(..3)];
        let (size, width) = (1 << random.u32(..5), [32, 64][random.usize(..2)]);
        let (mut pattern, mut lanes, mut elements) = (Pattern::default(), Mask::first(width), vec![0; width]);
        for _ in 0..12 {
            let (stride, period) = (random.u64(..40), random.u64(1..=64));
            match random.u8(..6) {
                0 => lanes = Mask(random.u64(..) | 1 << random.usize(..width)) & Mask::first(width),
                1 => elements = (0..width as u64).map(|lane| lane % period * stride).collect(),
                2 => elements[random.usize(..width)] = random.u64(..500),
                _ => {}
            }
            let wide: Vec<u64> = elements.iter().map(|element| element * u64::from(size)).collect();
            let narrow: Vec<u32> = wide.iter().map(|&base| base as u32).collect();
            let bases = if space == Space::Shared { Bases::Narrow(&narrow) } else { Bases::Wide(&wide) };
            let offset = random.u64(..64) * u64::from(size);
            let request = Request { bases, offset, ..request(space, size, lanes, &wide) };
            pattern.update(&request, GEOMETRY);
            assert_eq!(pattern.cost, by_bytes(&request), "{space:?} {size} {lanes:?} {wide:?} + {offset}");
        }
    }
}

#[test]
fn wild_addresses_are_counted_like_any_others() {
    for space in [Space::Global, Space::Shared, Space::Local] {
        for size in [1, 16] {
            let ends = |lane: u64| [u64::MAX, 0, 1 << 63, (1 << 63) - 1][lane as usize % 4];
            assert!(cost(space, size, WARP, ends).0 > 0);
        }
    }
}
