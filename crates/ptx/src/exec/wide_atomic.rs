//! `atom.exch.b128` and `atom.cas.b128`. Each value is two registers of 64 bits.

use lanes::{Row, WIDTH, row};
use machine::fault::{Access, Space};
use machine::memory::Poison;
use machine::observe::Strength;

use super::Format;
use super::address::Reference;
use super::memory::Element;
use crate::code::{Op, Slot};
use crate::dataflow::Rule;
use crate::lower::{Decoded, Instruction, Reject};
use crate::warp::{Escapes, Exec, Poll, Request};

const HALF: Format = Format { size: 8, signed: false };

pub fn decode(
    i: &mut Instruction,
    operation: &str,
    (space, strength): (Option<Space>, Strength),
    has_policy: bool,
) -> Decoded {
    let compares = match (i.opcode(), operation) {
        ("atom", "exch") => false,
        ("atom", "cas") => true,
        _ => return Err(Reject::Unsupported),
    };
    let last = 2 + usize::from(compares);
    i.expect_operands(last + 1 + usize::from(has_policy))?;
    let (address, space) = Reference::whole(i, 1, space)?;
    let expected = Element::DOUBLE_WORD.read_all(i, i.operand(2)?, 2)?;
    let new = Element::DOUBLE_WORD.read_all(i, i.operand(last)?, 2)?;
    let results = Element::DOUBLE_WORD.write_all(i, i.operand(0)?, 2)?;
    let request = Request { strength, ..Request::new(space, Access::Atomic, 16) };
    let reads = [expected, new, vec![address]].concat();
    i.emit_closure(&results, &reads, move |exec, op| run(exec, op, request, compares));
    i.follow(Rule::Memory);
    i.touches(request, Some(4), None);
    Ok(())
}

fn joined(exec: &Exec<'_>, halves: &[Slot]) -> Row<u128> {
    let (low, high) = (exec.row::<u64>(halves[0]), exec.row::<u64>(halves[1]));
    std::array::from_fn(|lane| u128::from(high[lane]) << 64 | u128::from(low[lane]))
}

/// The op's operands are the result, the expected value, the new one and the address.
fn run(exec: &mut Exec<'_>, op: &Op, request: Request<'_>, compares: bool) {
    let slots = op.operands();
    let (expected, new, addresses) =
        (joined(exec, &slots[2..4]), joined(exec, &slots[4..6]), *exec.row::<u64>(slots[6]));
    let brought = [slots[4], slots[5]].map(|slot| exec.poison_row(op, slot));
    let (mut old, mut found, mut escapes) = ([0; WIDTH], Vec::new(), Escapes::default());
    let refused = exec.for_each_place(op, request, &addresses, |lane, place| {
        old[lane] = place.swap_wide(compares.then_some(expected[lane]), new[lane]);
        let wrote = !compares || old[lane] == expected[lane];
        for (half, brought) in (0..).zip(&brought) {
            let before = place.poison(half * HALF.size, HALF.size).as_read_atomically(HALF.size);
            found.extend((!before.is_none()).then_some((lane, half as usize, before)));
            if wrote {
                let poison = brought.as_ref().map_or(Poison::NONE, |row| row[lane]);
                escapes.store(lane, &place, half * HALF.size, HALF.size, poison);
            }
        }
        wrote
    });
    exec.write(slots[0], &row::from_fn(|lane| old[lane] as u64));
    exec.write(slots[1], &row::from_fn(|lane| (old[lane] >> 64) as u64));
    if exec.is_watched() {
        exec.note_first_reads(
            op,
            request,
            &addresses,
            found.iter_mut().map(|(lane, _, poison)| (*lane, poison)),
        );
        exec.finish_load(&slots[..2], HALF, refused, &found);
        escapes.report(exec, op);
    }
    // Lanes that change nothing may be waiting for another thread to.
    let lanes = exec.mask - refused;
    if compares || lanes.into_iter().all(|lane| old[lane] == new[lane]) {
        let mix = |seen: u64, lane: usize| {
            (seen ^ addresses[lane] ^ old[lane] as u64).rotate_left(23) ^ (old[lane] >> 64) as u64
        };
        exec.warp.polls.observe(Poll::Atomic, (op.pc, exec.mask, lanes.into_iter().fold(0, mix)));
    }
}
