//! Barriers, and operations across the 32 lanes of a warp.

use super::special::lane;
use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{BOOL, S32, U32, U64, Value};
use crate::meeting::{Answer, Meeting, Offer, ballot};

/// The operations of `redux`, in the order in which `ptx.combine` numbers them. The signed extremes follow.
const REDUCTIONS: [(&str, u32); 6] = [("add", 0), ("and", 1), ("or", 2), ("xor", 3), ("min", 4), ("max", 5)];

/// The mask is the operand after `count` others. The old forms without `.sync` have none, and wait for nobody.
fn meet<'c>(
    i: &mut Instruction<'_, 'c>,
    meeting: Meeting,
    [a, b]: [Value<'c>; 2],
    count: usize,
) -> Outcome<Answer<'c>> {
    let (syncs, offer) = (i.take("sync"), Offer { a: a.to(U32), b: b.to(U32), ..Offer::empty(i.code) });
    i.expect_operands(count + usize::from(syncs))?;
    i.step.varies = true;
    if !syncs {
        return Ok(meeting.hold(offer));
    }
    let members = i.read(count, U32)?;
    Ok(i.meet(meeting, Offer { members, ..offer }))
}

pub fn shfl(i: &mut Instruction<'_, '_>) -> Outcome {
    let (mode, _) = (i.one_of(&["up", "down", "bfly", "idx"])?, i.take_word()?);
    let (value, distance, limits) = (i.read(1, U32)?, i.read(2, S32)? & 31, i.read(3, S32)?);
    let (own, segment) = (lane(i.code).signed(), limits >> 8 & 31);
    let source = match mode {
        "up" => own - distance,
        "down" => own + distance,
        "bfly" => own ^ distance,
        _ => own & segment | distance & !segment,
    };
    let bound = own & segment | limits & 31 & !segment;
    let (is_in_range, flag) = (
        if mode == "up" { source.at_least(bound) } else { source.at_most(bound) },
        i.code.slot("in_range", BOOL),
    );
    flag.set(is_in_range);
    let answer = meet(i, Meeting::Shuffle, [value, own.except(is_in_range, source)], 4)?;
    i.write_pair(0, answer.value, flag.get())
}

pub fn vote(i: &mut Instruction<'_, '_>) -> Outcome {
    let mode = i.one_of(&["all", "any", "uni", "ballot"])?;
    i.one_of(&[if mode == "ballot" { "b32" } else { "pred" }])?;
    let vote = i.read(1, BOOL)?;
    let Answer { value: votes, present } = meet(i, Meeting::Ballot, [vote; 2], 2)?;
    let outcome = match mode {
        "all" => votes.is(present),
        "any" => votes.is_not(0),
        "uni" => votes.is(present) | votes.is(0),
        _ => votes,
    };
    i.write(0, outcome)
}

pub fn match_values(i: &mut Instruction<'_, '_>) -> Outcome {
    let (mode, ty) = (i.one_of(&["any", "all"])?, i.take_integer()?);
    let value = i.read(1, ty)?.to(U64);
    let Answer { value: alike, present } =
        meet(i, Meeting::Match, [0, 1].map(|half| value.part(U32, half)), 2)?;
    if mode == "any" {
        return i.write(0, alike);
    }
    let all_are_alike = alike.is(present);
    i.write_pair(0, present.except(!all_are_alike, 0), all_are_alike)
}

pub fn redux(i: &mut Instruction<'_, '_>) -> Outcome {
    let (operation, ty) = (i.choose(&REDUCTIONS).ok_or_else(|| i.unsupported())?, i.take_word()?);
    let operation = if operation >= 4 && ty.is_signed() { operation + 2 } else { operation };
    let operands = [i.read(1, ty)?, i.code.integer(U32, operation)];
    let answer = meet(i, Meeting::Reduce, operands, 2)?;
    i.write(0, answer.value)
}

/// The manual promises only that one mask always elects the same lane. It is the lowest.
pub fn elect(i: &mut Instruction<'_, '_>) -> Outcome {
    let elected = meet(i, Meeting::Ballot, [i.code.integer(U32, 1); 2], 1)?.value.count_zeros("cttz");
    i.write_pair(0, elected, elected.is(lane(i.code)))
}

pub fn activemask(i: &mut Instruction<'_, '_>) -> Outcome {
    i.take_word()?;
    i.expect_operands(1)?;
    i.step.varies = true;
    i.write(0, ballot(i.code.integer(BOOL, 1)))
}

/// All threads must come to a barrier that has no count before any goes on, so its number makes no difference.
pub fn barrier(i: &mut Instruction<'_, '_>) -> Outcome {
    let nothing = Offer::empty(i.code);
    if i.take("warp") {
        return meet(i, Meeting::WarpBarrier, [nothing.a; 2], 0).map(drop);
    }
    let is_of_cluster = i.take("cluster");
    i.require(!is_of_cluster)?;
    i.take("cta");
    i.take("aligned");
    let mode = i.one_of(&["sync", "arrive", "red"])?;
    let first = usize::from(mode == "red");
    let has_count = i.operands().len() > 1 + 2 * first;
    i.expect_operands(1 + 2 * first + usize::from(has_count))?;
    i.read(first, U32)?;
    let threads = has_count.then(|| i.read(first + 1, U32)).transpose()?;
    let threads = threads.filter(|threads| mode == "arrive" || !is_whole_block(i, *threads));
    match (mode, threads) {
        ("red", _) => reduction(i, threads)?,
        ("sync", None) => _ = i.meet(Meeting::BlockBarrier, nothing),
        (_, None) => return Err(Reject::invalid("an arrival needs a count of threads")),
        (_, Some(threads)) => {
            let arrival = arrive(i, 0, threads, nothing.a)?;
            if mode == "sync" {
                wait(i, 0, arrival)?;
            }
        }
    }
    Ok(())
}

fn is_whole_block(i: &Instruction<'_, '_>, threads: Value<'_>) -> bool {
    let required = i.function.unit.linked.function(i.function.id).directives.required_threads;
    let size = required.map(|extents| extents.into_iter().map(i128::from).product());
    threads.as_constant().is_some_and(|threads| threads == 0 || Some(threads) == size)
}

fn reduction<'c>(i: &mut Instruction<'_, 'c>, threads: Option<Value<'c>>) -> Outcome {
    let operation = i.one_of(&["popc", "and", "or"])?;
    i.one_of(&[if operation == "popc" { "u32" } else { "pred" }])?;
    let vote = i.read(i.operands().len() - 1, BOOL)?;
    let a = if operation == "and" { !vote } else { vote }.to(U32);
    let count = match threads {
        None => i.meet(Meeting::BlockCount, Offer { a, ..Offer::empty(i.code) }).value,
        Some(threads) => arrive(i, 1, threads, a).and_then(|arrival| wait(i, 1, arrival))?,
    };
    let outcome = match operation {
        "popc" => count,
        "and" => count.is(0),
        _ => count.is_not(0),
    };
    i.write(0, outcome)
}

/// Comes with a vote to a barrier for some of the block's warps, whose number is this operand. Gives its last opening.
fn arrive<'c>(
    i: &mut Instruction<'_, 'c>,
    barrier: usize,
    threads: Value<'c>,
    vote: Value<'c>,
) -> Outcome<Value<'c>> {
    let unit = i.function.unit;
    if unit.is_reached.get() && !unit.linked.function(i.function.id).is_kernel {
        return Err(Reject::unsupported(
            "a barrier with a count, in a function that cannot be made part of a kernel",
        ));
    }
    let offer = Offer { a: i.read(barrier, U32)? & 15 | vote << 4, b: threads, ..Offer::empty(i.code) };
    Ok(i.meet(Meeting::Arrive, offer).value)
}

/// Waits until the barrier has opened again, and gives the votes of those who came.
fn wait<'c>(i: &mut Instruction<'_, 'c>, barrier: usize, last_opening: Value<'c>) -> Outcome<Value<'c>> {
    let code = i.code;
    let (known, again, open) = (code.slot("opening", U32), code.label(), code.label());
    known.set(last_opening);
    code.begin(again);
    i.meet(Meeting::Yield, Offer::empty(code));
    let opening = code.call(U32, "ptx.barrier.opening", &[i.read(barrier, U32)?]);
    code.branch(opening.is(known.get()), again, open);
    code.begin(open);
    Ok(opening & 0xffff)
}
