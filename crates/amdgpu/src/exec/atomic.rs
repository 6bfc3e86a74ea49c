//! Atomic operations, and the grid barrier that is made of them.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use lanes::Mask;
use lanes::float::{Arithmetic, Bf16, F16, Rounding};
use machine::fault::{Access, Cause, Space};
use machine::hang::Poll;
use machine::memory::{Poison, Undefined};

use super::access::{Errand, Piece};
use super::address::Request;
use super::bits::pair;
use super::parcel::{Parcel, Poisons, escape};
use super::real::{greatest, least};
use crate::isa::opcode::Update;
use crate::lower::{Slot, Step};
use crate::system::GRID_COUNTER;
use crate::wave::{Exec, Interrupt};

fn add_pairs<H: Arithmetic>(old: u64, data: u64) -> u64 {
    let sum =
        |at: u32| H::from_raw(old >> at).sum(H::from_raw(data >> at), Rounding::NearestEven).to_raw() as u16;
    pair(sum(0), sum(16)).into()
}

/// The new value of a word as wide as `F`, unless a comparison fails.
fn updated<F: Arithmetic>(update: Update, old: u64, [data, second]: [u64; 2]) -> Option<u64> {
    let unused = 64 - F::FORMAT.bits();
    let is_less = ((data << unused) as i64) < (old << unused) as i64;
    let (real, real_data) = (F::from_raw(old), F::from_raw(data));
    Some(match update {
        Update::Swap => data,
        Update::CompareSwap => (old == second).then_some(data)?,
        Update::CompareSwapFloat => (real.native() == F::from_raw(second).native()).then_some(data)?,
        Update::Add => old.wrapping_add(data),
        Update::Subtract => old.wrapping_sub(data),
        Update::SubtractFrom => data.wrapping_sub(old),
        Update::SubtractToZero => old.saturating_sub(data),
        Update::Least => old.min(data),
        Update::Greatest => old.max(data),
        Update::LeastSigned => {
            if is_less {
                data
            } else {
                old
            }
        }
        Update::GreatestSigned => {
            if is_less {
                old
            } else {
                data
            }
        }
        Update::LeastFloat => least(real, real_data).to_raw(),
        Update::GreatestFloat => greatest(real, real_data).to_raw(),
        Update::And => old & data,
        Update::Or => old | data,
        Update::Xor => old ^ data,
        Update::Increment => {
            if old >= data {
                0
            } else {
                old + 1
            }
        }
        Update::Decrement => {
            if old == 0 || old > data {
                data
            } else {
                old - 1
            }
        }
        Update::MaskOr => old & !data | second,
        Update::Wrap => old.checked_sub(data).unwrap_or(old.wrapping_add(second)),
        Update::AddFloat => real.sum(real_data, Rounding::NearestEven).to_raw(),
        Update::AddHalves => add_pairs::<F16>(old, data),
        Update::AddBrainHalves => add_pairs::<Bf16>(old, data),
    })
}

/// Updates a lane's word. Gives what it was, and whether it was written.
fn modify(piece: &Piece<'_>, lane: usize, update: Update, data: [u64; 2]) -> (u64, bool) {
    macro_rules! with {
        ($atomic:ty, $word:ty, $float:ty) => {{
            let change = |old: $word| updated::<$float>(update, old.into(), data).map(|new| new as $word);
            let place = piece.host(lane).cast::<$word>();
            let outcome = if piece.is_global && place.is_aligned() {
                // SAFETY: the piece has the word, and it is aligned.
                let word = unsafe { <$atomic>::from_ptr(place) };
                match update {
                    Update::Add => Ok(word.fetch_add(data[0] as $word, SeqCst)),
                    _ => word.fetch_update(SeqCst, SeqCst, change),
                }
            } else {
                // SAFETY: the piece has the word, which no other worker reaches.
                unsafe {
                    let old = place.read_unaligned();
                    change(old).map(|new| place.write_unaligned(new)).map(|()| old).ok_or(old)
                }
            };
            (outcome.unwrap_or_else(|old| old).into(), outcome.is_ok())
        }};
    }
    if piece.size == 8 { with!(AtomicU64, u64, f64) } else { with!(AtomicU32, u32, f32) }
}

impl Exec<'_> {
    /// Gives what each lane's word was.
    fn update(&mut self, step: &Step, request: &Request, update: Update, data: &Parcel) -> Parcel {
        let (mut found, mut escapes, mut spoilt) = (Parcel::new(), Vec::new(), Poisons::default());
        let size = request.size;
        let (private, _) = self.private_lanes(request);
        if !private.is_empty() {
            self.refuse_private_atomics(step, request, private);
        }
        let counted = self.origin_of_count(step, request);
        let mut visit = |piece: &Piece<'_>, lanes: Mask| {
            lanes.filter(|lane| {
                let [a, b, c, d] = data.words[lane].map(u64::from);
                let (old, wrote) =
                    modify(piece, lane, update, if size == 8 { [a | b << 32, c | d << 32] } else { [a, b] });
                found.words[lane] = [old as u32, (old >> 32) as u32, 0, 0];
                if let Some(memory) = piece.definedness {
                    for (byte, offset, _) in piece.parts(lane) {
                        let (held, given) = (memory.get(offset, 4), data.poison.get(lane, byte, 4));
                        let before = held.as_read_atomically(4);
                        found.poison.add(lane, byte, before);
                        let after = match update {
                            _ if !wrote => continue,
                            Update::Swap | Update::CompareSwap | Update::CompareSwapFloat => given,
                            _ if piece.is_global => {
                                spoilt.add(lane, byte, before);
                                Poison { origin: given.origin.computed(), ..given }
                            }
                            _ => {
                                // A bit that comes out the same whatever was there is defined now.
                                let mask = u64::from(data.words[lane][byte / 4]);
                                let both = given.union(match update {
                                    Update::And => Poison { bits: held.bits & mask, ..held },
                                    Update::Or => Poison { bits: held.bits & !mask, ..held },
                                    _ => before,
                                });
                                let origin =
                                    if both.origin == Undefined::UNREAD { counted } else { both.origin };
                                Poison { origin: origin.computed(), ..both }
                            }
                        };
                        memory.set(offset, 4, escape(after, piece, lane, &mut escapes));
                    }
                }
                wrote
            })
        };
        let errand = Errand { step, request, stored: &[] };
        self.within_buffer(request, request.lanes - private, |exec, lanes, bytes| {
            _ = exec.visit(&errand, lanes, bytes, &mut visit)
        });
        self.report_updated(step, request, update, &spoilt, &escapes);
        found
    }
}

pub fn atomic(exec: &mut Exec<'_>, step: &Step) {
    let Some(transfer) = step.transfer() else { return };
    let request = exec.request(step, transfer);
    let found = exec.update(step, &request, transfer.update, &exec.pack(step, request.lanes));
    if step.destination != Slot::None {
        exec.deliver(step, &request, &found, 0);
        exec.note_poll(step, Poll::Atomic);
    }
}

/// Adds the number of active lanes, times the data, to a word of LDS. Each of them gets what it was.
pub fn count(exec: &mut Exec<'_>, step: &Step) {
    let (Some(transfer), active) = (step.transfer(), exec.wave.registers.exec()) else { return };
    let Some(leader) = active.lowest() else { return };
    let (request, mut data) =
        (Request { lanes: Mask::only(leader), ..exec.request(step, transfer) }, Parcel::new());
    data.words[leader][0] = active.count().wrapping_mul(exec.wave.registers.scalar(step.sources[1]) as u32);
    let found = exec.update(step, &request, Update::Add, &data);
    exec.wave.registers.set(step.destination, active, found.words[leader][0].into());
    exec.define(step.destination);
}

/// Waits until one more wave than the source says has arrived. The instruction runs again and again until then.
pub fn grid_barrier(exec: &mut Exec<'_>, step: &Step) {
    let Some(leader) = exec.wave.registers.exec().lowest() else { return };
    let Some(workspace) = &exec.context.running.workspace else {
        let rule = "the whole grid synchronises in a launch that is not cooperative";
        return exec.fault(step, exec.lanes(), Cause::Illegal(rule.into()));
    };
    let (lanes, addresses) = (Mask::only(leader), [workspace.base.0 + GRID_COUNTER; 64]);
    let mut request =
        Request { space: Some(Space::Global), access: Access::Atomic, size: 4, lanes, addresses, room: None };
    let waves = (exec.wave.registers.get(step.sources[0], leader) as u32).saturating_add(1);
    let goal = exec.wave.awaited_arrivals.take().unwrap_or_else(|| {
        let mut one = Parcel::new();
        one.words[leader][0] = 1;
        let earlier = exec.update(step, &request, Update::Add, &one).words[leader][0];
        (earlier / waves).wrapping_add(1).wrapping_mul(waves)
    });
    request.access = Access::Read;
    let arrived = exec.fetch(step, &request).words[leader][0];
    exec.wave.polls.observe(Poll::Wait, arrived);
    if (arrived.wrapping_sub(goal) as i32) < 0 {
        (exec.wave.awaited_arrivals, exec.interrupt) = (Some(goal), Interrupt::Jump(step.instruction));
    }
}
