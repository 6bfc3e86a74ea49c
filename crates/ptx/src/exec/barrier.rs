//! Block barriers. The machine counts whole warps, each once all of its live lanes have arrived.

use lanes::{WIDTH, row};
use machine::fault::Cause;
use machine::observe::Synchronisation;
use machine::{Arrival, Tally};

use super::{Opcode, cluster, collective};
use crate::compiled::{Meaning, PlainBarrier};
use crate::lower::{Decoded, Instruction, Lane, Mark, Reject, Value};
use crate::warp::Interrupt;

pub const OPCODES: &[Opcode] = &[("bar", barrier), ("barrier", barrier)];

fn barrier(i: &mut Instruction) -> Decoded {
    if i.take("warp") {
        return collective::warp_barrier(i);
    }
    if i.take("cluster") {
        return cluster::barrier(i);
    }
    i.take("cta");
    let aligned = i.take("aligned") || i.opcode() == "bar";
    let mode = i.take_any(&["sync", "arrive", "red"]).ok_or(Reject::Unsupported)?;
    let (reduces, waits) = (mode == "red", mode != "arrive");
    let first = usize::from(reduces);
    let has_count = i.operands().len() > 1 + 2 * first;
    i.expect_operands(1 + 2 * first + usize::from(has_count))?;
    let is_plain = waits && !reduces && !has_count;
    let number = i.read::<u32>(first)?;
    let threads = if has_count { i.read::<u32>(first + 1)? } else { number };
    let vote = if reduces { i.read::<bool>(i.operands().len() - 1)? } else { number };
    i.emit_closure(&[], &[number, threads, vote], move |exec, op| {
        let barrier = exec.row::<u32>(op.slots[0])[exec.leader()];
        let threads = has_count.then(|| exec.row::<u32>(op.slots[1])[exec.leader()]);
        if barrier >= Arrival::NAMED {
            let rule = format!("barrier {barrier} is named, but a block has only barriers 0 to 15");
            return exec.stop(op, exec.mask, Cause::Illegal(rule));
        } else if let Some(threads) = threads.filter(|threads| !threads.is_multiple_of(WIDTH as u32)) {
            let rule =
                format!("a barrier is told to wait for {threads} threads, which is not a multiple of 32");
            return exec.stop(op, exec.mask, Cause::Illegal(rule));
        }
        exec.synchronise(op, exec.mask, Synchronisation::Arrive { barrier, aligned });
        if is_plain && exec.mask == exec.warp.live {
            exec.interrupt = Some(Interrupt::WholeWarpAtBarrier(barrier));
            return;
        }
        let warps = threads.filter(|&threads| threads > 0).map(|threads| threads / WIDTH as u32);
        let tally = match reduces {
            true => Tally {
                threads: exec.mask.count(),
                votes: (row::signs(exec.row(op.slots[2])) & exec.mask).count(),
            },
            false => Tally::default(),
        };
        let arrival = Arrival { barrier, warps, waits, tally };
        exec.interrupt = Some(Interrupt::Barrier { arrival, aligned });
    });
    i.means(Meaning::Barrier(match number {
        Value::Constant(number, _) if is_plain && number < Arrival::NAMED.into() => {
            Some(PlainBarrier { barrier: number as u32, aligned })
        }
        _ => None,
    }));
    if reduces { reduction(i) } else { Ok(()) }
}

/// The step after a `red` barrier, which reads what the block brought to it.
fn reduction(i: &mut Instruction) -> Decoded {
    let reduce: fn(Tally) -> u32 = match (i.take_any(&["popc", "and", "or"]), i.take_any(&["u32", "pred"])) {
        (Some("popc"), Some("u32")) => |tally| tally.votes,
        (Some("and"), Some("pred")) => |tally| (tally.votes == tally.threads).to_word(),
        (Some("or"), Some("pred")) => |tally| (tally.votes > 0).to_word(),
        _ => return Err(Reject::Unsupported),
    };
    let result = i.write::<u32>(0)?;
    i.emit_closure(&[result], &[], move |exec, op| {
        exec.write(op.slots[0], &[reduce(exec.warp.tally); WIDTH])
    });
    i.mark(Mark::Tally);
    Ok(())
}
