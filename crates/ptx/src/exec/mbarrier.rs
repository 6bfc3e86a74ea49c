//! Barrier objects in shared memory.

use lanes::{Mask, Row, WIDTH};
use machine::fault::{Access, Cause, Space};
use machine::hang::Seen;
use machine::memory::Poison;
use machine::observe::{ObjectOperation, Order, Synchronisation};

use super::Opcode;
use super::address::{Reference, take_space};
use super::atomic::{take_order, take_scope};
use crate::code::Op;
use crate::dataflow::Effect;
use crate::lower::{Decoded, Instruction, Lane, Reject, Value};
use crate::syntax::Operand;
use crate::warp::{Exec, Poll, Request};

pub const OPCODES: &[Opcode] = &[("mbarrier", mbarrier)];

/// The largest count of arrivals or of bytes.
const MOST: u32 = (1 << 20) - 1;

/// Two bits of an object that tell whether it may be used. The second is what `mbarrier.inval` leaves.
const MARK: u64 = 3 << 61;
const VALID: u64 = 2 << 61;
const INVALIDATED: u64 = 1 << 61;

/// The object's 64 bits, whose layout the ISA leaves open. An arrival's token is the state before it.
#[derive(Clone, Copy)]
struct Barrier {
    phase: bool,
    expected: u32,
    pending: u32,
    /// Bytes of asynchronous transfers yet to land. It goes below zero if they land before they are expected.
    transactions: i32,
}

type Outcome<T> = Result<T, String>;

impl Barrier {
    fn from_bits(bits: u64) -> Barrier {
        let field = |shift: u32| (bits >> shift) as u32 & MOST;
        Barrier {
            phase: bits >> 63 != 0,
            expected: field(0),
            pending: field(20),
            transactions: ((bits << 3) as i64 >> 43) as i32,
        }
    }

    fn in_use(bits: u64) -> Outcome<Barrier> {
        let barrier = Barrier::from_bits(bits);
        if bits == INVALIDATED {
            Err("an mbarrier is used after it has been invalidated".into())
        } else if bits & MARK != VALID || barrier.pending > barrier.expected {
            Err("an mbarrier is used that has not been initialised, or has been overwritten".into())
        } else {
            Ok(barrier)
        }
    }

    fn to_bits(self) -> u64 {
        let transactions = self.transactions as u64 & ((1 << 21) - 1);
        u64::from(self.phase) << 63
            | VALID
            | transactions << 40
            | u64::from(self.pending) << 20
            | u64::from(self.expected)
    }

    fn new(count: u32) -> Outcome<Barrier> {
        match count {
            1..=MOST => Ok(Barrier { phase: false, expected: count, pending: count, transactions: 0 }),
            _ => Err(format!("an mbarrier is initialised with a count of {count}, outside 1 to {MOST}")),
        }
    }

    fn arrive(&mut self, count: u32, drops: bool) -> Outcome<()> {
        let pending = self.pending;
        let too_many = || format!("{count} arrivals come to an mbarrier that awaits {pending}");
        self.pending = pending.checked_sub(count).ok_or_else(too_many)?;
        if drops {
            self.expected = self.expected.saturating_sub(count);
        }
        self.transact(0)
    }

    fn transact(&mut self, bytes: i64) -> Outcome<()> {
        let outstanding = i64::from(self.transactions) + bytes;
        if outstanding.unsigned_abs() > MOST.into() {
            return Err(format!(
                "an mbarrier's count of outstanding bytes reaches {outstanding}, beyond {MOST}"
            ));
        }
        self.transactions = outstanding as i32;
        if self.pending == 0 && self.transactions == 0 {
            (self.phase, self.pending) = (!self.phase, self.expected);
        }
        Ok(())
    }
}

/// What a thread that waits on the object with these bits sees.
pub fn describe(bits: u64) -> Seen {
    let Barrier { pending, expected, transactions, phase } = Barrier::from_bits(bits);
    Seen::Barrier { pending, expected, bytes: transactions, is_odd: phase }
}

/// Emits a step in which each lane in turn applies `change` to its barrier and its operand, and gets the result.
/// `event` is what an observer hears of it. A wait has passed if its result is not 0.
fn emit(
    i: &mut Instruction,
    address: usize,
    operand: Value,
    event: ObjectOperation,
    change: impl Fn(&mut Barrier, u64) -> Outcome<u64> + Send + Sync + 'static,
) -> Result<Value, Reject> {
    let space = take_space(i);
    take_order(i);
    take_scope(i);
    let waits = matches!(event, ObjectOperation::Pass { .. });
    i.take("b64");
    i.take_any(&["layout::v0", "phase_type::primary"]);
    let (address, space) = Reference::whole(i, address, space)?;
    let (operand, result) = (i.widen(operand, false), i.temporary::<u64>());
    let request = Request::new(space, Access::Atomic, 8);
    i.emit_closure(&[result], &[address, operand], move |exec, op| {
        let (addresses, operands): (Row<u64>, Row<u64>) = (*exec.row(op.slots[1]), *exec.row(op.slots[2]));
        let (mut results, leader) = ([0; WIDTH], exec.leader());
        // A wait changes nothing, so lanes that ask the same are answered together.
        let is_asked_alike =
            |lane: usize| (addresses[lane], operands[lane]) == (addresses[leader], operands[leader]);
        let together = exec.mask.filter(|lane| waits && is_asked_alike(lane)) | Mask::only(leader);
        let mut has_failed = false;
        exec.try_each_lane(op, |exec, lane| {
            if lane != leader && together.contains(lane) && !has_failed {
                results[lane] = results[leader];
                return Ok(());
            }
            let lanes = if lane == leader { together } else { Mask::only(lane) };
            let change = |barrier: &mut Barrier| change(barrier, operands[lane]);
            results[lane] = operate(exec, op, (request, addresses[lane]), (lanes, event), &change)
                .inspect_err(|_| has_failed = true)?;
            Ok(())
        });
        exec.write(op.slots[0], &results);
        if waits && exec.mask.into_iter().any(|lane| results[lane] == 0) {
            exec.warp.polls.observe(Poll::Wait, (op.pc, exec.mask));
        }
    });
    i.touches(request, Some(0), None);
    if waits {
        i.has_effect(Effect::AwaitsObject);
    }
    Ok(result)
}

/// Applies `change` once to the barrier at an address, and tells an observer that `lanes` have.
fn operate(
    exec: &mut Exec<'_>,
    op: &Op,
    (request, address): (Request<'_>, u64),
    (lanes, event): (Mask, ObjectOperation),
    change: &dyn Fn(&mut Barrier) -> Outcome<u64>,
) -> Result<u64, Box<Cause>> {
    let outcome = exec.access(op, request, lanes.lowest().unwrap_or(0), address, |place| {
        if place.space != Space::Shared {
            return Err("an mbarrier lies outside shared memory".into());
        }
        let mut barrier = match event {
            ObjectOperation::Initialise | ObjectOperation::Invalidate => Barrier::from_bits(0),
            _ => Barrier::in_use(place.get())?,
        };
        let (phase, result) = (barrier.phase, change(&mut barrier)?);
        let bits = if event == ObjectOperation::Invalidate { INVALIDATED } else { barrier.to_bits() };
        place.write(&bits.to_le_bytes());
        Ok((result, barrier.phase != phase))
    })?;
    let (result, completes) = outcome.map_err(Cause::BarrierObject)?;
    if !exec.is_watched() || (matches!(event, ObjectOperation::Pass { .. }) && result == 0) {
        return Ok(result);
    }
    if event == ObjectOperation::Initialise
        && let Some(place) = exec.tracked_place(op, request, address)
    {
        place.set_poison(0, request.size, Poison::NONE);
    }
    let address = address.wrapping_sub(exec.context.resolve(request.space, address).1);
    if let Some(offset) = exec.context.shared_offset(address) {
        for operation in [event].into_iter().chain(completes.then_some(ObjectOperation::CompletePhase)) {
            exec.synchronise(op, lanes, Synchronisation::Object { offset: offset as u32, operation });
        }
    }
    Ok(result)
}

/// Tells the barrier at a shared address that a lane's transfer of this many bytes has landed.
pub fn complete_bytes(
    exec: &mut Exec<'_>,
    op: &Op,
    lane: usize,
    address: u64,
    bytes: u64,
) -> Result<(), Box<Cause>> {
    let request = Request::new(Some(Space::Shared), Access::Atomic, 8);
    let change = |barrier: &mut Barrier| barrier.transact(-(bytes as i64)).map(|()| 0);
    operate(exec, op, (request, address), (Mask::only(lane), ObjectOperation::CountBytes), &change).map(drop)
}

fn mbarrier(i: &mut Instruction) -> Decoded {
    let operations = [
        "init",
        "inval",
        "arrive",
        "arrive_drop",
        "expect_tx",
        "complete_tx",
        "test_wait",
        "try_wait",
        "pending_count",
    ];
    match i.take_any(&operations).ok_or(Reject::Unsupported)? {
        "init" => {
            let count = i.read::<u32>(1)?;
            emit(i, 0, count, ObjectOperation::Initialise, |barrier, count| {
                Barrier::new(count as u32).map(|new| *barrier = new).map(|()| 0)
            })
            .map(drop)
        }
        "inval" => emit(i, 0, i.constant(0u64), ObjectOperation::Invalidate, |_, _| Ok(0)).map(drop),
        operation @ ("arrive" | "arrive_drop") => arrive(i, operation == "arrive_drop"),
        operation @ ("expect_tx" | "complete_tx") => {
            let (bytes, sign) = (i.read::<u32>(1)?, if operation == "expect_tx" { 1 } else { -1 });
            emit(i, 0, bytes, ObjectOperation::CountBytes, move |barrier, bytes| {
                barrier.transact(sign * bytes as i64).map(|()| 0)
            })
            .map(drop)
        }
        "pending_count" => {
            i.take("b64");
            i.map_scalar(|token: u64| Barrier::from_bits(token).pending)
        }
        _ => wait(i),
    }
}

fn arrive(i: &mut Instruction, drops: bool) -> Decoded {
    let (expects, may_complete) = (i.take("expect_tx"), !i.take("noComplete"));
    let operand = if i.operands().len() > 2 { i.read::<u32>(2)? } else { i.constant(1u32) };
    let order = take_order(i).unwrap_or(Order::Release);
    let token = emit(i, 1, operand, ObjectOperation::Arrive { order }, move |barrier, operand| {
        let before = *barrier;
        if expects {
            barrier.transact(operand as i64)?;
        }
        barrier.arrive(if expects { 1 } else { operand as u32 }, drops)?;
        if barrier.phase != before.phase && !may_complete {
            return Err("a `.noComplete` arrival completes its mbarrier's phase".into());
        }
        Ok(before.to_bits())
    })?;
    let destination = i.write::<u64>(0)?;
    i.copy(destination, token);
    Ok(())
}

/// `test_wait`, and `try_wait`, which may give up at any time and here does so at once.
fn wait(i: &mut Instruction) -> Decoded {
    if matches!(i.operand(0)?, Operand::Pair(..)) {
        return Err(Reject::Needs("a wait that asks for an mbarrier's report".into()));
    }
    let by_parity = i.take("parity");
    let operand = if by_parity { i.read::<u32>(2)? } else { i.read::<u64>(2)? };
    let order = take_order(i).unwrap_or(Order::Acquire);
    let passed = emit(i, 1, operand, ObjectOperation::Pass { order }, move |barrier, operand| {
        let phase = if by_parity { operand & 1 != 0 } else { Barrier::from_bits(operand).phase };
        Ok((barrier.phase != phase).to_word().into())
    })?;
    let (passed, destination) = (i.narrow(passed), i.write::<bool>(0)?);
    i.copy(destination, passed);
    Ok(())
}

/// `cp.async.mbarrier.arrive`. The copies have already landed, so only an arrival that was not first added counts.
pub fn arrive_after_copies(i: &mut Instruction) -> Decoded {
    i.take("arrive");
    let counts = i.take("noinc");
    emit(i, 0, i.constant(0u64), ObjectOperation::TrackCopies, move |barrier, _| {
        if counts { barrier.arrive(1, false).map(|()| 0) } else { Ok(0) }
    })
    .map(drop)
}
