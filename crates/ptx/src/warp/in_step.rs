//! Running all of a block's warps from one barrier to the next, without going back to the machine for each.
//!
//! They run in the order, and for the slices, that the machine would give them. A warp whose lanes are together in
//! the kernel's own frame is known by its op alone, and gets its path back when they leave off. If compiled code takes
//! it from there to a barrier or to its end, as is usual, the dispatch loop is not entered at all.

use std::any::Any;

use jit::{Compiled, Leave, Variant};
use lanes::Mask;
use machine::{Arrival, Context, Pace, Pause, Tally, Waiting};
use smallvec::SmallVec;

use super::callbacks::Telling;
use super::compiled::Begun;
use super::frames::FrameId;
use super::paths::Path;
use super::run::Rest;
use super::{Exec, State, Warp};
use crate::code::{Action, Function};
use crate::compiled::Meaning;
use crate::program::Program;

/// The most that a block has.
const WARPS: usize = 32;

struct Member<'a> {
    /// `None` while it is the one that runs.
    state: Option<&'a mut State>,
    stand: Stand,
}

/// Where a warp's last turn has left it. It fits a register.
#[derive(Clone, Copy)]
enum Stand {
    Ready,
    /// At a plain barrier, with no path.
    Parked {
        pc: u32,
        barrier: u8,
    },
    /// Its paths wait at a plain barrier.
    Blocked {
        barrier: u8,
    },
    Exited,
    /// For any other reason, which is kept with the others of the round.
    Paused,
}

impl Stand {
    /// The barrier at which it waits for the whole block, and to which it brings no vote.
    #[inline(always)]
    fn barrier(self) -> Option<u8> {
        match self {
            Stand::Parked { barrier, .. } | Stand::Blocked { barrier } => Some(barrier),
            Stand::Ready | Stand::Exited | Stand::Paused => None,
        }
    }
}

pub fn run_in_step<'a>(
    program: &'a Program,
    kernel: &'a Function,
    warps: &'a mut [Box<dyn machine::Warp>],
    context: Context<'a>,
    pace: Pace,
    pauses: &mut Vec<Pause>,
) {
    let mut members = SmallVec::<[Member<'a>; WARPS]>::new();
    for warp in warps {
        let warp = (&mut **warp as &mut dyn Any).downcast_mut::<Warp>();
        members.push(Member { state: warp.map(|warp| &mut warp.state), stand: Stand::Ready });
    }
    let (members, mut unusual) = (&mut members[..], Vec::new());
    let last = members.last_mut().and_then(|last| last.state.take()).expect("a kernel made its warps");
    let mut exec = Exec::new(program, last, context);
    let (have_run, running) = match exec.has_tool() {
        true => exec.run_rounds::<true>(kernel, members, pace, &mut unusual),
        false => exec.run_rounds::<false>(kernel, members, pace, &mut unusual),
    };
    members[running].state = Some(exec.warp);
    let mut unusual = unusual.into_iter();
    for (index, Member { state, stand }) in members.iter_mut().enumerate() {
        let has_passed = index >= have_run;
        if let (Some(state), Stand::Parked { pc, barrier }) = (state, *stand) {
            let path = Path::new(state.live, FrameId::ROOT, pc + u32::from(has_passed));
            match has_passed {
                true => state.paths.add(&state.frames, path),
                false => state.paths.block(path, Waiting::Barrier(barrier.into())),
            }
        }
        match *stand {
            _ if has_passed => {}
            Stand::Exited => pauses.push(Pause::Exited),
            Stand::Parked { barrier, .. } | Stand::Blocked { barrier } => {
                pauses.push(Pause::Barrier(Arrival::plain(barrier.into())))
            }
            Stand::Ready | Stand::Paused => pauses.extend(unusual.next()),
        }
    }
}

impl<'a> Exec<'a> {
    /// Starts with the last member's state. Gives how many have run since a barrier last opened, and whose state it
    /// ends with.
    #[inline(always)]
    fn run_rounds<const FOR_TOOL: bool>(
        &mut self,
        kernel: &'a Function,
        members: &mut [Member<'a>],
        Pace { slice, end }: Pace,
        unusual: &mut Vec<Pause>,
    ) -> (usize, usize) {
        let (compiled, mut running) = (self.compiled(kernel), members.len() - 1);
        loop {
            let (mut common, mut have_paths) = (None, false);
            for index in 0..members.len() {
                if let Some(state) = members[index].state.take() {
                    members[running].state = Some(std::mem::replace(&mut self.warp, state));
                    running = index;
                }
                self.context.deadline = self.context.time.executed + slice;
                let stand = self.take_turn::<FOR_TOOL>(kernel, compiled, members[index].stand, unusual);
                members[index].stand = stand;
                common = stand.barrier().filter(|&barrier| index == 0 || common == Some(barrier));
                have_paths |= matches!(stand, Stand::Blocked { .. });
                if matches!((stand, unusual.last()), (Stand::Paused, Some(Pause::Barrier(_)))) {
                    return (index + 1, running);
                }
            }
            let Some(barrier) = common else { return (members.len(), running) };
            if FOR_TOOL && let Some(observer) = self.context.observer.as_deref_mut() {
                observer.barrier_opened(barrier.into(), Mask::first(members.len()));
            }
            if have_paths {
                self.release_blocked(members);
            }
            if self.context.time.executed >= end {
                return (0, running);
            }
        }
    }

    #[inline(never)]
    fn release_blocked(&mut self, members: &mut [Member<'a>]) {
        for member in members.iter_mut().filter(|member| matches!(member.stand, Stand::Blocked { .. })) {
            member.stand = Stand::Ready;
            member.state.as_deref_mut().unwrap_or(self.warp).release(Tally::default());
        }
    }

    #[inline(always)]
    fn take_turn<const FOR_TOOL: bool>(
        &mut self,
        kernel: &'a Function,
        compiled: Option<&Compiled>,
        stand: Stand,
        unusual: &mut Vec<Pause>,
    ) -> Stand {
        let start = match stand {
            Stand::Parked { pc, .. } => Some(pc + 1),
            _ => self.warp.paths.take_only(FrameId::ROOT),
        };
        let Some(start) = start else { return self.finish_turn(None, None, unusual) };
        self.focus_on_all(kernel);
        let entry = compiled.and_then(|compiled| compiled.entry(start, Variant::new(self.mask, FOR_TOOL)));
        let entry =
            entry.filter(|_| !(FOR_TOOL && self.is_watched()) || self.registers_are_defined(kernel, start));
        let Some(entry) = entry else { return self.finish_turn(Some(start), None, unusual) };

        let mut telling = Telling::from(start);
        let stop = self.enter(kernel, entry, u32::MAX, &mut telling);
        let op = &kernel.ops[stop.pc as usize];
        let plain = match (stop.leave, kernel.meanings[op.pc as usize], &op.action) {
            (Leave::At | Leave::Before, Meaning::Barrier(plain @ Some(_)), _) => plain,
            (Leave::At | Leave::Before, _, Action::Return | Action::Exit) => None,
            _ => return self.finish_turn(Some(start), Some(Begun { stop, telling }), unusual),
        };
        self.context.time.executed += stop.executed;
        if FOR_TOOL {
            plain.inspect(|&plain| self.tell_of_barrier(op, plain));
            self.finish_telling(kernel, &telling, u32::MAX, Some(op));
        }
        self.context.time.executed += 1;
        let Some(plain) = plain else {
            self.exit(op);
            return Stand::Exited;
        };
        Stand::Parked { pc: op.pc, barrier: plain.barrier as u8 }
    }

    /// Leaves the rest of a turn to the dispatch loop. If the lanes have no path, they started at `start`.
    #[inline(never)]
    fn finish_turn(&mut self, start: Option<u32>, begun: Option<Begun>, unusual: &mut Vec<Pause>) -> Stand {
        let rest = start.and_then(|pc| self.follow(Path::new(self.warp.live, FrameId::ROOT, pc), begun));
        let pause = match rest.unwrap_or_else(|| self.follow_all()) {
            Rest::AtBarrier { pc, barrier } if self.frame == FrameId::ROOT => {
                return Stand::Parked { pc, barrier: barrier as u8 };
            }
            rest => self.pause(rest),
        };
        match pause {
            Pause::Exited => Stand::Exited,
            Pause::Barrier(arrival @ Arrival { barrier: barrier @ ..Arrival::NAMED, .. })
                if arrival == Arrival::plain(barrier) =>
            {
                Stand::Blocked { barrier: barrier as u8 }
            }
            _ => {
                unusual.push(pause);
                Stand::Paused
            }
        }
    }
}
