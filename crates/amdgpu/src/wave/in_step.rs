//! Running all of a block's waves from one barrier to the next, without going back to the machine for each.
//!
//! They run in the order, and for the slices, that the machine would give them.

use std::any::Any;

use machine::{Arrival, Context, Pace, Pause};
use smallvec::SmallVec;

use super::{Exec, State, Status, Wave};
use crate::kernel::Plan;

/// The most that a block has.
const WAVES: usize = 32;

/// As [`machine::Kernel::run_in_step`], for a block that no tool follows.
pub fn run_in_step<'a>(
    plan: &'a Plan,
    warps: &'a mut [Box<dyn machine::Warp>],
    context: Context<'a>,
    Pace { slice, end }: Pace,
    pauses: &mut Vec<Pause>,
) {
    let waves = warps.iter_mut().filter_map(|warp| (&mut **warp as &mut dyn Any).downcast_mut::<Wave>());
    let mut others: SmallVec<[&mut State; WAVES]> = waves.map(|wave| &mut wave.state).collect();
    // Between turns, `exec` has the last wave.
    let mut exec = Exec::new(plan, others.pop().expect("a kernel made its waves"), context);
    let others = &mut others[..];
    // The usual pauses are known by a wave's status, which costs far less than to keep them.
    let mut unusual = Vec::new();
    loop {
        let mut have_all_arrived = true;
        for index in 0..=others.len() {
            let mut other = others.get_mut(index);
            other.iter_mut().for_each(|other| std::mem::swap(&mut exec.wave, other));
            exec.context.deadline = exec.context.time.executed + slice;
            match exec.run_unobserved() {
                Pause::Barrier(_) | Pause::Exited => {}
                pause => unusual.push(pause),
            }
            have_all_arrived &= exec.wave.status == Status::AtBarrier;
            other.iter_mut().for_each(|other| std::mem::swap(&mut exec.wave, other));
        }
        if !have_all_arrived {
            break;
        }
        others.iter_mut().for_each(|wave| wave.release());
        exec.wave.release();
        if exec.context.time.executed >= end {
            return;
        }
    }
    let mut unusual = unusual.into_iter();
    for index in 0..=others.len() {
        match others.get(index).unwrap_or(&exec.wave).status {
            Status::Exited => pauses.push(Pause::Exited),
            Status::AtBarrier => pauses.push(Pause::Barrier(Arrival::plain(0))),
            Status::Fresh | Status::Running => pauses.extend(unusual.next()),
        }
    }
}
