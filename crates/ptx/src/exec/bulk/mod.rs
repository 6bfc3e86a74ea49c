//! sm_90's asynchronous transfers: bulk and tensor copies, stores to other blocks, and the groups and fences that go
//! with them. A transfer may finish at any time before it is waited for, and here finishes at once.

mod descriptor;
mod reduce;
mod remote;
mod tensor;
mod tile;
mod transfer;

use machine::cluster::split_address;
use machine::fault::{Access, Cause, Space};
use machine::observe::{Completion, Order, Proxy, ProxyFence, Synchronisation};

use self::reduce::Reduction;
pub use self::remote::store_or_reduce;
use self::transfer::{Cargo, Piece, Transfer};
use super::address::{Reference, take_cache_hints, take_space};
use super::{Opcode, cluster, mbarrier};
use crate::code::Op;
use crate::dataflow::Effect;
use crate::lower::{Decoded, Instruction, Reject, Value};
use crate::syntax::Operand;
use crate::warp::Exec;

pub const OPCODES: &[Opcode] = &[("tensormap", descriptor::tensormap)];

/// Bulk copies move whole units of this many bytes, between addresses that are multiples of it.
const UNIT: u32 = 16;

type Outcome<T = ()> = Result<T, Box<Cause>>;

fn illegal<T>(rule: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Cause::Illegal(rule.into())))
}

/// The modifiers that bulk and tensor copies share.
#[derive(Clone, Copy)]
struct Route {
    from: Space,
    to: Space,
    is_multicast: bool,
}

impl Route {
    /// A copy to shared memory completes on a barrier object, and one to global memory in a group.
    fn take(i: &mut Instruction) -> Result<Route, Reject> {
        let (to, from) = take_space(i).zip(take_space(i)).ok_or(Reject::Unsupported)?;
        take_cache_hints(i);
        let completion = match (from, to) {
            (Space::Global | Space::Shared, Space::Shared) => "mbarrier::complete_tx::bytes",
            (Space::Shared, Space::Global) => "bulk_group",
            _ => return Err(Reject::Unsupported),
        };
        i.take_any(&[completion]).ok_or(Reject::Unsupported)?;
        Ok(Route { from, to, is_multicast: i.take("multicast::cluster") })
    }

    /// The barrier object and the mask of blocks, from the operands with these indices, or zero where there are none.
    fn signals(self, i: &mut Instruction, barrier: usize, mask: usize) -> Result<[Value; 2], Reject> {
        Ok([
            if self.to == Space::Shared {
                Reference::whole(i, barrier, Some(self.to))?.0
            } else {
                i.constant(0u64)
            },
            if self.is_multicast { i.read::<u16>(mask)? } else { i.constant(0u32) },
        ])
    }

    /// Has `carry` make the copy once for each block that it goes to. That is given the copy's destination there, and
    /// says how many bytes it stands for. The op's first three operands are that destination and the [signals](Self::signals).
    fn deliver(
        self,
        exec: &mut Exec<'_>,
        op: &Op,
        lane: usize,
        mut carry: impl FnMut(&mut Transfer<'_, '_>, u64) -> u64,
    ) -> Outcome {
        let [to, barrier] = [op.slots[0], op.slots[1]].map(|slot| exec.row::<u64>(slot)[lane]);
        if self.to == Space::Global {
            let mut transfer = Transfer::begin(exec, op, lane, Completion::Group);
            carry(&mut transfer, to);
            return transfer.finish();
        } else if !self.is_multicast {
            return signalled(exec, op, lane, [to, barrier], &mut carry);
        }
        let (ranks, blocks) =
            (exec.row::<u32>(op.slots[2])[lane] as u16, exec.context.running.launch.tiling().size());
        if u32::from(ranks) >> blocks != 0 {
            return illegal(format!(
                "a multicast's mask, {ranks:#x}, names blocks that a cluster of {blocks} lacks"
            ));
        }
        let mut outcome = Ok(());
        for rank in (0..blocks).filter(|rank| ranks >> rank & 1 != 0) {
            let there = [cluster::map(exec, to, rank)?, cluster::map(exec, barrier, rank)?];
            outcome = outcome.and(signalled(exec, op, lane, there, &mut carry));
        }
        outcome
    }
}

/// Makes a transfer to shared memory, and tells a barrier object of its bytes. A transfer that has faulted does so
/// too, so that under a checker one mistake stays one.
fn signalled(
    exec: &mut Exec<'_>,
    op: &Op,
    lane: usize,
    [to, barrier]: [u64; 2],
    carry: &mut dyn FnMut(&mut Transfer<'_, '_>, u64) -> u64,
) -> Outcome {
    let rank = |address| split_address(address).0.unwrap_or(exec.context.peers.rank);
    if rank(to) != rank(barrier) {
        return illegal(format!(
            "an asynchronous operation writes to the block of rank {}, but its mbarrier is in that of rank {}",
            rank(to),
            rank(barrier)
        ));
    }
    let object = exec.context.shared_offset(barrier).map(|offset| Completion::Object(offset as u32));
    let mut transfer = Transfer::begin(exec, op, lane, object.unwrap_or(Completion::AtOnce));
    let bytes = carry(&mut transfer, to);
    let moved = transfer.finish();
    moved.and(mbarrier::complete_bytes(exec, op, lane, barrier, bytes))
}

/// Emits a step that each lane takes in turn. It changes memory as often as it is run, so no loop with one is idle.
fn emit_for_each_lane(
    i: &mut Instruction,
    reads: &[Value],
    run: impl Fn(&mut Exec<'_>, &Op, usize) -> Outcome + Send + Sync + 'static,
) {
    i.emit_closure(&[], reads, move |exec, op| exec.try_each_lane(op, |exec, lane| run(exec, op, lane)));
    i.has_effect(Effect::External);
    i.needs().transfers = true;
}

fn emit_event(i: &mut Instruction, event: Synchronisation) {
    i.emit_closure(&[], &[], move |exec, op| exec.synchronise(op, exec.mask, event));
}

/// `cp.async.bulk` and `cp.reduce.async.bulk`, in all their forms.
pub fn cp(i: &mut Instruction) -> Decoded {
    if i.take("commit_group") {
        emit_event(i, Synchronisation::CommitTransfers);
        return i.expect_operands(0);
    } else if i.take("wait_group") {
        let &[Operand::Integer(pending @ 0..=0xffff_ffff)] = i.operands() else {
            return Err(Reject::Invalid("it needs a constant number of groups".into()));
        };
        let only_reads = i.take("read");
        emit_event(i, Synchronisation::AwaitTransfers { pending: pending as u32, only_reads });
        return Ok(());
    } else if i.take("prefetch") {
        return prefetch(i);
    } else if i.take("ignore_oob") {
        // Its further operands must not be mistaken for a malformed instruction.
        return Err(Reject::Unsupported);
    }
    let operation = if i.take("reduce") { Some(reduce::take_operation(i)?) } else { None };
    if i.take("tensor") {
        return tensor::copy(i, operation);
    }
    let route = Route::take(i)?;
    let reduction = operation.map(|operation| Reduction::take(i, operation, route.to)).transpose()?;
    let (to, _) = Reference::whole(i, 0, Some(route.to))?;
    let (from, _) = Reference::whole(i, 1, Some(route.from))?;
    let ([barrier, ranks], size) = (route.signals(i, 3, 4)?, i.read::<u32>(2)?);
    emit_for_each_lane(i, &[to, barrier, ranks, from, size], move |exec, op, lane| {
        let (from, size) = (exec.row::<u64>(op.slots[3])[lane], exec.row::<u32>(op.slots[4])[lane]);
        if !size.is_multiple_of(UNIT) {
            return illegal(format!("a bulk copy is of {size} bytes, which is not a multiple of {UNIT}"));
        }
        route.deliver(exec, op, lane, |transfer, to| {
            copy_range(transfer, route, [from, to], size, reduction);
            size.into()
        })
    });
    Ok(())
}

fn copy_range(
    transfer: &mut Transfer<'_, '_>,
    route: Route,
    [from, to]: [u64; 2],
    size: u32,
    reduction: Option<Reduction>,
) {
    let writes = if reduction.is_some() { Access::Atomic } else { Access::Write };
    transfer.require_aligned(route.from, Access::Read, from, size, UNIT);
    transfer.require_aligned(route.to, writes, to, size, UNIT);
    let (access, shared) = if route.to == Space::Shared { (writes, to) } else { (Access::Read, from) };
    if !transfer.fits_in_shared(access, shared, size.into()) {
        return;
    }
    let (mut cargo, whole) = (transfer.cargo(size as usize), |address| Piece::whole(address, size as usize));
    transfer.proxy = Some(Proxy::Transfers);
    // `cuda::memcpy_async` is such a copy, and has no fence.
    transfer.is_fence_customarily_omitted = route.from == Space::Global;
    transfer.read(route.from, whole(from), &mut cargo);
    transfer.deposit(route.to, whole(to), &cargo, reduction);
}

/// A prefetch only steers a cache, and never faults.
fn prefetch(i: &mut Instruction) -> Decoded {
    take_space(i);
    take_cache_hints(i);
    if i.take("tensor") {
        tensor::take_rank(i)?;
        i.take_any(&["tile", "im2col"]);
    }
    i.emit_nothing();
    Ok(())
}

/// `fence.proxy`, whose order has been taken. Every proxy reaches the same memory here, so it is only for a checker.
pub fn proxy_fence(i: &mut Instruction, order: Order) -> Decoded {
    let fence = match i.take_any(&["alias", "async", "async::generic", "tensormap::generic"]) {
        Some("alias") => {
            i.emit_nothing();
            return Ok(());
        }
        Some("async") => {
            let space = take_space(i);
            ProxyFence::Transfers {
                shared: space != Some(Space::Global),
                global: space != Some(Space::Shared),
            }
        }
        Some("async::generic") => ProxyFence::Transfers { shared: true, global: false },
        Some(_) if order == Order::Acquire => ProxyFence::AcquireDescriptors,
        Some(_) => ProxyFence::ReleaseDescriptors,
        None => return Err(Reject::Unsupported),
    };
    emit_event(i, Synchronisation::ProxyFence(fence));
    Ok(())
}
