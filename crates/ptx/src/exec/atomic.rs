//! Atomic operations and fences. Each is sequentially consistent, which satisfies every weaker order and scope.

use std::sync::atomic::{Ordering, fence};

use lanes::float::{Arithmetic, Bf16, F16, Rounding};
use lanes::{Mask, Row, WIDTH};
use machine::fault::{Access, Space};
use machine::memory::Poison;
use machine::observe::{Order, Scope, Strength, Synchronisation};

use super::Format;
use super::Opcode;
use super::address::{Reference, take_cache_hints, take_space};
use super::memory::Element;
use crate::code::Op;
use crate::dataflow::Rule;
use crate::lower::{Decoded, Instruction, Reject, Value};
use crate::syntax::ScalarType;
use crate::warp::{Escapes, Exec, Poll, Request};

pub const OPCODES: &[Opcode] = &[("atom", atomic), ("red", atomic), ("membar", membar), ("fence", membar)];

pub fn take_scope(i: &mut Instruction) -> Scope {
    i.choose(&[
        ("cta", Scope::Block),
        ("cluster", Scope::Cluster),
        ("gpu", Scope::Device),
        ("gl", Scope::Device),
        ("sys", Scope::System),
    ])
    .unwrap_or(Scope::Device)
}

pub fn take_order(i: &mut Instruction) -> Option<Order> {
    use Order::*;
    i.choose(&[
        ("relaxed", Relaxed),
        ("acquire", Acquire),
        ("release", Release),
        ("acq_rel", AcquireRelease),
        ("sc", Sequential),
    ])
}

/// The new value from the old one and the operands. Bits beyond the type's width are ignored.
pub type Update = fn(u64, u64, u64) -> u64;

pub fn update(operation: &str, ty: ScalarType) -> Option<Update> {
    use ScalarType::*;
    use lanes::float;
    Some(match (operation, ty) {
        ("and", B32 | B64) => |old, b, _| old & b,
        ("or", B32 | B64) => |old, b, _| old | b,
        ("xor", B32 | B64) => |old, b, _| old ^ b,
        ("exch", B32 | B64) => |_, b, _| b,
        ("cas", B16) => |old, b, c| if old as u16 == b as u16 { c } else { old },
        ("cas", B32 | B64) => |old, b, c| if old == b { c } else { old },
        ("add", U32 | S32 | U64 | S64) => |old, b, _| old.wrapping_add(b),
        ("inc", U32) => |old, b, _| if old >= b { 0 } else { old + 1 },
        ("dec", U32) => |old, b, _| if old == 0 || old > b { b } else { old - 1 },
        ("min", U32 | U64) => |old, b, _| old.min(b),
        ("max", U32 | U64) => |old, b, _| old.max(b),
        ("min", S32) => |old, b, _| (old as i32).min(b as i32) as u64,
        ("max", S32) => |old, b, _| (old as i32).max(b as i32) as u64,
        ("min", S64) => |old, b, _| (old as i64).min(b as i64) as u64,
        ("max", S64) => |old, b, _| (old as i64).max(b as i64) as u64,
        ("add", F32) => |old, b, _| add_f32(old, b),
        ("add", F64) => |old, b, _| {
            Arithmetic::sum(f64::from_bits(old), f64::from_bits(b), Rounding::NearestEven).to_bits()
        },
        ("add", F16 | F16x2) => |old, b, _| by_halves(old, b, add_f16),
        ("add", Bf16 | Bf16x2) => |old, b, _| by_halves(old, b, add_bf16),
        ("min", F16 | F16x2) => {
            |old, b, _| by_halves(old, b, |a, b| extreme(float::Format::F16, a, b, false))
        }
        ("max", F16 | F16x2) => |old, b, _| by_halves(old, b, |a, b| extreme(float::Format::F16, a, b, true)),
        ("min", Bf16 | Bf16x2) => {
            |old, b, _| by_halves(old, b, |a, b| extreme(float::Format::BF16, a, b, false))
        }
        ("max", Bf16 | Bf16x2) => {
            |old, b, _| by_halves(old, b, |a, b| extreme(float::Format::BF16, a, b, true))
        }
        _ => return None,
    })
}

fn add_f32(a: u64, b: u64) -> u64 {
    let sum = f32::from_bits(a as u32) + f32::from_bits(b as u32);
    if sum.is_nan() { 0x7fff_ffff } else { sum.to_bits().into() }
}

/// In global memory, but not in shared, an f32 addition flushes subnormal inputs and results to zero.
pub fn add_f32_flushing(old: u64, b: u64, _: u64) -> u64 {
    let flush = |bits: u64| if bits & 0x7f80_0000 == 0 { bits & 0x8000_0000 } else { bits };
    flush(add_f32(flush(old), flush(b)))
}

fn add_f16(a: u16, b: u16) -> u16 {
    Arithmetic::sum(F16::from_bits(a), F16::from_bits(b), Rounding::NearestEven).to_bits()
}

fn add_bf16(a: u16, b: u16) -> u16 {
    Arithmetic::sum(Bf16::from_bits(a), Bf16::from_bits(b), Rounding::NearestEven).to_bits()
}

/// As in `min` and `max`, a NaN gives way to a number, and -0 is less than +0.
fn extreme(format: lanes::float::Format, old: u16, new: u16, is_max: bool) -> u16 {
    match [old, new].map(|bits| format.decode(bits.into())) {
        [a, b] if a.is_nan() && b.is_nan() => format.nan() as u16,
        [a, b] if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_gt() == is_max => new,
        _ => old,
    }
}

fn by_halves(a: u64, b: u64, operation: fn(u16, u16) -> u16) -> u64 {
    u64::from(operation((a >> 16) as u16, (b >> 16) as u16)) << 16 | u64::from(operation(a as u16, b as u16))
}

/// `atom`, and `red`, which is the same without a result.
fn atomic(i: &mut Instruction) -> Decoded {
    if i.opcode() == "red" && i.take("async") {
        return super::bulk::store_or_reduce(i);
    }
    let space = take_space(i);
    let strength = Strength::Atomic { order: take_order(i).unwrap_or(Order::Relaxed), scope: take_scope(i) };
    let flushes = !i.take("noftz");
    let has_policy = take_cache_hints(i);
    let operation =
        i.take_any(&["and", "or", "xor", "exch", "cas", "add", "inc", "dec", "min", "max"]).unwrap_or("");
    let ty = i.take_type()?;
    if ty == ScalarType::B128 {
        return super::wide_atomic::decode(i, operation, (space, strength), has_policy);
    }
    let count = i.choose(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1);
    let (element, returns) = (Element::of(ty)?, i.opcode() == "atom");
    let (first, values) = (usize::from(returns), if operation == "cas" { 2 } else { 1 });
    update(operation, ty).ok_or(Reject::Unsupported)?;
    i.expect_operands(first + 1 + values + usize::from(has_policy))?;
    let (address, space) = Reference::whole(i, first, space)?;
    let b = element.read_all(i, i.operand(first + 1)?, count)?;
    let c = element.read_all(i, i.operand(first + values)?, count)?;
    let results = match returns {
        true => element.write_all(i, i.operand(0)?, count)?,
        false => vec![element.temporary(i); count],
    };
    // Each element of a vector is atomic by itself. The first stands for the whole in its alignment and to a profiler.
    let may_overhang = (operation, ty) == ("cas", ScalarType::B32);
    let each = Request { strength, may_overhang, ..Request::new(space, Access::Atomic, element.size()) };
    let whole = each.size * count as u32;
    for index in 0..count {
        let address = i.displace(address, i64::from(each.size) * index as i64);
        let request = if index == 0 { Request { alignment: whole, ..each } } else { each };
        emit(i, (operation, ty, flushes), request, [results[index], b[index], c[index], address])?;
        if index == 0 {
            i.touches(Request { size: whole, ..each }, Some(2), None);
        }
    }
    Ok(())
}

fn emit(
    i: &mut Instruction,
    (operation, ty, flushes): (&str, ScalarType, bool),
    request: Request<'static>,
    [result, b, c, address]: [Value; 4],
) -> Decoded {
    let in_shared = update(operation, ty).ok_or(Reject::Unsupported)?;
    let in_global =
        if flushes && (operation, ty) == ("add", ScalarType::F32) { add_f32_flushing } else { in_shared };
    let returns = i.opcode() == "atom";
    let atomic = Atomic {
        request,
        in_shared,
        in_global,
        swaps: operation == "exch",
        masks: matches!(operation, "and" | "or"),
        compares: operation == "cas",
        returns,
    };
    if operation == "add" && matches!(ty, ScalarType::U32 | ScalarType::S32) {
        i.emit_closure(&[result], &[b, c, address], move |exec, op| atomic.count(exec, op));
    } else {
        i.emit_closure(&[result], &[b, c, address], move |exec, op| atomic.run(exec, op));
    }
    i.follow(Rule::Memory);
    Ok(())
}

struct Atomic {
    request: Request<'static>,
    in_shared: Update,
    in_global: Update,
    swaps: bool,
    masks: bool,
    compares: bool,
    returns: bool,
}

impl Atomic {
    /// The op's slots are the result, two operands and the address.
    fn run(&self, exec: &mut Exec<'_>, op: &Op) {
        let (size, addresses) = (self.request.size, *exec.row::<u64>(op.slots[3]));
        let [b, c] = [op.slots[1], op.slots[2]].map(|slot| exec.values(slot, size == 8));
        let mut old = [0; WIDTH];
        let (mut lanes, mut space) = (exec.mask, Space::Global);
        if let Some(places) = exec.in_one_object(op, self.request, &addresses) {
            space = places.space;
            let update = self.update(space);
            places.for_each(|lane, place| old[lane] = place.update(|old| update(old, b[lane], c[lane])));
            exec.write_values(op.slots[0], size == 8, &old);
        } else {
            lanes -= self.run_lane_by_lane(exec, op, &addresses, [&b, &c], &mut old, &mut space);
        }
        let update = self.update(space);
        let is_unchanged = |lane: usize| self.compares || update(old[lane], b[lane], c[lane]) == old[lane];
        if self.returns && lanes.into_iter().all(is_unchanged) {
            let mix = |seen: u64, lane: usize| {
                (seen.rotate_left(5) ^ addresses[lane] ^ old[lane] << 20).wrapping_mul(b[lane] | 1)
            };
            exec.warp.polls.observe(Poll::Atomic, (op.pc, exec.mask, lanes.into_iter().fold(0, mix)));
        }
    }

    /// The same for an addition of 32-bit integers, the commonest of all. It can be a poll only if it adds nothing.
    fn count(&self, exec: &mut Exec<'_>, op: &Op) {
        let (addends, addresses) = (*exec.row::<u32>(op.slots[1]), *exec.row::<u64>(op.slots[3]));
        let (may_poll, mut old) = (addends[exec.leader()] == 0, [0; WIDTH]);
        let Some(places) = exec.in_one_object(op, self.request, &addresses).filter(|_| !may_poll) else {
            return self.run(exec, op);
        };
        places.for_each(|lane, place| old[lane] = place.add_word(addends[lane]));
        exec.write(op.slots[0], &old);
    }

    fn update(&self, space: Space) -> Update {
        if space == Space::Shared { self.in_shared } else { self.in_global }
    }

    /// Fills in what each lane found and the space of the last, and gives the lanes that were refused.
    #[inline(never)]
    fn run_lane_by_lane(
        &self,
        exec: &mut Exec<'_>,
        op: &Op,
        addresses: &Row<u64>,
        [b, c]: [&Row<u64>; 2],
        old: &mut Row<u64>,
        space: &mut Space,
    ) -> Mask {
        let (size, operand_poison) = (self.request.size, exec.poison_row(op, op.slots[2]));
        let mut found = Vec::new();
        let mut stored = Vec::new();
        let mut overrunning = Mask::NONE;
        let refused = exec.for_each_place(op, self.request, addresses, |lane, place| {
            if place.size() < size && (b[lane] ^ c[lane]) >> (8 * place.size()) != 0 {
                overrunning |= Mask::only(lane);
                return false;
            }
            let update = self.update(place.space);
            *space = place.space;
            old[lane] = place.update(|old| update(old, b[lane], c[lane]));
            let wrote = !self.compares || (old[lane] ^ b[lane]) << (64 - 8 * size) == 0;
            let (before, operand) = (
                place.poison(0, place.size()).as_read_atomically(size),
                operand_poison.as_ref().map_or(Poison::NONE, |row| row[lane]),
            );
            if !before.is_none() {
                found.push((lane, 0, before));
            }
            if wrote && !before.union(operand).is_none() {
                // A bit that comes out the same whatever was there is defined now.
                let varies = if self.masks && operand.is_none() {
                    update(0, b[lane], 0) ^ update(u64::MAX, b[lane], 0)
                } else {
                    u64::MAX
                };
                stored.push((lane, operand, varies));
            }
            wrote
        });
        if let Some(lane) = overrunning.lowest() {
            exec.stop(op, overrunning, exec.refusal(self.request, lane, addresses[lane]));
        }
        let refused = refused | overrunning;
        exec.write_values(op.slots[0], size == 8, old);
        if exec.is_watched() {
            exec.note_first_reads(
                op,
                self.request,
                addresses,
                found.iter_mut().map(|(lane, _, poison)| (*lane, poison)),
            );
            exec.finish_load(&op.slots[..1], Format { size, signed: false }, refused, &found);
            self.store_poison(exec, op, addresses, &stored);
        }
        refused
    }

    /// Updates the definedness of what was written by lanes that read or brought something undefined.
    fn store_poison(
        &self,
        exec: &mut Exec<'_>,
        op: &Op,
        addresses: &Row<u64>,
        lanes: &[(usize, Poison, u64)],
    ) {
        let mut escapes = Escapes::default();
        for &(lane, operand, varies) in lanes {
            let both = exec.poison(op, op.slots[0], lane).union(operand);
            let poison = if self.swaps || self.compares {
                operand
            } else {
                Poison { bits: varies, origin: both.origin.computed() }
            };
            if let Some(place) = exec.tracked_place(op, self.request, addresses[lane]) {
                escapes.store(lane, &place, 0, self.request.size, poison);
            }
        }
        escapes.report(exec, op);
    }
}

/// `membar`, which is `fence.sc`, and `fence`. One that is restricted to some accesses orders them all here.
fn membar(i: &mut Instruction) -> Decoded {
    let default = if i.opcode() == "membar" { Order::Sequential } else { Order::AcquireRelease };
    let (order, scope) = (take_order(i).unwrap_or(default), take_scope(i));
    i.take("mbarrier_init");
    let is_restricted =
        i.take_any(&["sync_restrict::shared::cta", "sync_restrict::shared::cluster"]).is_some();
    if i.take("proxy") {
        super::bulk::proxy_fence(i, order)?;
        if !is_restricted {
            return Ok(());
        }
    }
    i.emit_closure(&[], &[], move |exec, op| {
        // A cluster runs on one worker at a time, so its own accesses are already in order.
        if scope > Scope::Cluster {
            fence(Ordering::SeqCst);
        }
        exec.synchronise(op, exec.mask, Synchronisation::Fence { order, scope });
    });
    Ok(())
}
