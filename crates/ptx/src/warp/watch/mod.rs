//! Running a block that an observer watches: the same ops, with events for the observer, and with every undefined
//! bit followed from where it is read to where it is used.

mod access;
mod accumulators;
mod batch;
mod choice;
mod liveness;
mod nan;
mod ordinary;
mod poison;
mod propagate;
mod uses;

use std::hash::{Hash, Hasher};

use lanes::Mask;
use machine::CallStack;
use machine::fault::Cause;
use machine::memory::{Poison, Read, Undefined};
use machine::observe::{At, BlockObserver, CodePath, Hazard, Synchronisation, UndefinedUse};
use rustc_hash::FxHasher;

pub use access::{Cell, Escapes};
pub use accumulators::Accumulators;
pub use batch::Batches;
pub use choice::Choices;
pub use liveness::Liveness;
pub use nan::{Progress, Tags};
pub use ordinary::Verdict;
pub use poison::Taint;
pub use uses::Executed;

use super::frames::{FrameId, Frames};
use super::{Exec, Interrupt};
use crate::code::{Action, Function, Op, Slot};
use crate::dataflow::Rule;

/// A warp that has been refused this many accesses may be searching memory for something that the zeros it gets
/// will never give it, so the next lanes that fault exit.
const MOST_FAULTS: u32 = 1 << 16;

struct Here<'f> {
    frames: &'f Frames,
    frame: FrameId,
    pc: u32,
}

impl CodePath for Here<'_> {
    fn key(&self) -> u64 {
        path_key(self.frames[self.frame].key, self.pc)
    }

    fn stack(&self) -> CallStack {
        self.frames.call_stack(self.frame, self.pc)
    }
}

/// The hash of a call chain and one more step along it.
#[inline]
pub(super) fn path_key(chain: u64, step: u32) -> u64 {
    let mut hasher = FxHasher::default();
    (chain, step).hash(&mut hasher);
    hasher.finish()
}

impl Exec<'_> {
    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.context.observer.is_some()
    }

    /// Runs `tell` on the observer, if there is one, for `lanes` at `op`.
    #[inline]
    pub fn observe<T>(
        &mut self,
        op: &Op,
        lanes: Mask,
        tell: impl FnOnce(&mut dyn BlockObserver, &At<'_>) -> T,
    ) -> Option<T> {
        self.observe_stacks(op, lanes, |observer, at, _| tell(observer, at))
    }

    /// The same, with a way to get the call stack of any op of the running function.
    #[inline(always)]
    fn observe_stacks<T>(
        &mut self,
        op: &Op,
        lanes: Mask,
        tell: impl FnOnce(&mut dyn BlockObserver, &At<'_>, &dyn Fn(u32) -> CallStack) -> T,
    ) -> Option<T> {
        let time = self.context.instruction_time();
        let observer = self.context.observer.as_deref_mut()?;
        let (frames, frame) = (&self.warp.frames, self.frame);
        let (running, block, code) =
            (self.context.running, self.context.block_index, &Here { frames, frame, pc: op.pc });
        let at = At { running, block, warp: self.warp.index, lanes, live: self.warp.live, code, time };
        Some(tell(observer, &at, &|pc| frames.call_stack(frame, pc)))
    }

    #[inline]
    pub fn synchronise(&mut self, op: &Op, lanes: Mask, event: Synchronisation) {
        self.observe(op, lanes, |observer, at| observer.synchronise(at, event));
    }

    pub fn hazard(&mut self, op: &Op, lanes: Mask, hazard: Hazard) {
        self.observe(op, lanes, |observer, at| observer.hazard(at, hazard));
    }

    /// Reports a fault, and ends the lanes that cannot go on after it.
    pub(super) fn carry_on(&mut self, op: &Op, lanes: Mask, cause: Cause) {
        self.warp.faults += 1;
        if !matches!(cause, Cause::Access(_) | Cause::BadFree { .. }) || self.warp.faults > MOST_FAULTS {
            self.interrupt = Some(Interrupt::Abandon(lanes));
        }
        self.hazard(op, lanes, Hazard::Fault(cause));
    }

    /// Makes this op the source of an undefined value that `lane` is the first to read.
    pub fn first_read(&mut self, op: &Op, lane: usize, read: impl FnOnce() -> Read) -> Undefined {
        let record =
            |_: &mut dyn BlockObserver, at: &At<'_>| at.running.memory.undefined_sources().record(at, read);
        self.observe(op, Mask::only(lane), record).unwrap_or(Undefined::EXCUSED)
    }

    /// The running lanes in which a slot holds undefined bits.
    #[inline]
    pub fn poisoned(&self, slot: Slot) -> Mask {
        slot.line().map_or(Mask::NONE, |line| self.warp.frames[self.frame].taint.lanes(line) & self.mask)
    }

    /// The poison in one lane of a slot. A register that was never written gets this op as its source.
    pub fn poison(&mut self, op: &Op, slot: Slot, lane: usize) -> Poison {
        let poison = slot.line().map_or(Poison::NONE, |line| self.taint().get(line, lane));
        if poison.is_none() || poison.origin != Undefined::UNREAD {
            return poison;
        }
        Poison { origin: self.first_read(op, lane, || Read::Register), ..poison }
    }

    pub fn set_poison(&mut self, slot: Slot, lane: usize, poison: Poison) {
        if let Some(line) = slot.line() {
            self.taint().set(line, lane, poison);
        }
    }

    /// Marks a slot as defined in `lanes`.
    #[inline]
    pub fn define(&mut self, slot: Slot, lanes: Mask) {
        if let Some(line) = slot.line() {
            self.taint().clear(line, lanes);
        }
    }

    #[inline]
    fn taint(&mut self) -> &mut Taint {
        &mut self.warp.frames[self.frame].taint
    }

    /// Reports the lanes whose `origins` are there, those with one origin together.
    pub fn report_uses(&mut self, op: &Op, usage: UndefinedUse, origins: &[(usize, Undefined)]) {
        for group in origins.chunk_by(|a, b| a.1.source() == b.1.source()) {
            let lanes = group.iter().fold(Mask::NONE, |lanes, &(lane, _)| lanes | Mask::only(lane));
            self.hazard(op, lanes, Hazard::Undefined { usage, origin: group[0].1 });
        }
    }

    /// Reports any undefined lanes of a slot as used, and gives them.
    #[inline]
    pub fn require_defined(&mut self, op: &Op, slot: Slot, usage: UndefinedUse) -> Mask {
        let lanes = self.poisoned(slot);
        if !lanes.is_empty() {
            let origins: Vec<_> =
                lanes.into_iter().map(|lane| (lane, self.poison(op, slot, lane).origin)).collect();
            self.report_uses(op, usage, &origins);
        }
        lanes
    }

    /// Like `run_straight`, with the poison of each op's results worked out beside them.
    #[inline(never)]
    pub(super) fn run_watched<'f>(&mut self, function: &Function, ops: &'f [Op]) -> Option<&'f Op> {
        if let Some(count) = self.next_choice_end(ops) {
            let (before, after) = ops.split_at(count);
            return self.run_watched(function, before).or_else(|| {
                self.end_choices(function, after[0].pc);
                self.run_watched(function, after)
            });
        }
        let mut is_defined = ops.len() > 1 && self.registers_are_defined(function, ops[0].pc);
        for op in ops {
            let flow = &function.dataflow[op.pc as usize];
            if is_defined && matches!(flow.rule, Rule::Lanewise(_) | Rule::Steered) {
                if !self.run_op(op) || self.interrupt.is_some() {
                    return Some(op);
                }
                continue;
            }
            match flow.rule {
                Rule::Lanewise(kind) if flow.read().any(|slot| !self.poisoned(op.slots[slot]).is_empty()) => {
                    self.propagate(op, flow, kind);
                    continue;
                }
                Rule::Lanewise(_) => self.define(op.slots[0], self.mask),
                Rule::Steered if self.begins_choice(function, op) => {}
                Rule::Steered => {
                    for slot in flow.read() {
                        let usage =
                            if flow.is_wide(slot) { UndefinedUse::Address } else { UndefinedUse::Branch };
                        self.require_defined(op, op.operands()[slot], usage);
                    }
                    flow.written().for_each(|slot| self.define(op.operands()[slot], self.mask));
                }
                Rule::Memory => {
                    let address = op.operands()[flow.read().end - 1];
                    self.excused = self.require_defined(op, address, UndefinedUse::Address);
                }
                Rule::Exchange => {
                    flow.read()
                        .skip(2)
                        .for_each(|slot| _ = self.require_defined(op, op.slots[slot], UndefinedUse::Branch));
                }
                Rule::Opaque => {}
                Rule::FromStack(format) => self.poison_from_stack(op, format),
                Rule::ToStack(format) => self.poison_to_stack(op, format),
            }
            let has_run = self.run_op(op);
            self.excused = Mask::NONE;
            if !has_run || self.interrupt.is_some() {
                return Some(op);
            }
            is_defined =
                is_defined && flow.written().all(|slot| self.poisoned(op.operands()[slot]).is_empty());
        }
        None
    }

    /// Runs one op for lanes whose [registers are defined](Self::registers_are_defined). Says whether they can go
    /// on, and still are.
    #[inline]
    pub(super) fn run_watched_while_defined(&mut self, function: &Function, op: &Op) -> bool {
        let flow = &function.dataflow[op.pc as usize];
        match flow.rule {
            Rule::FromStack(format) => self.poison_from_stack(op, format),
            Rule::ToStack(format) => self.poison_to_stack(op, format),
            Rule::Lanewise(_) | Rule::Steered | Rule::Memory | Rule::Exchange | Rule::Opaque => {}
        }
        self.run_op(op)
            && self.interrupt.is_none()
            && flow.written().all(|slot| self.poisoned(op.operands()[slot]).is_empty())
    }

    /// Runs an op's handler, unless it is one of those that move lanes.
    #[inline(always)]
    pub(super) fn run_op(&mut self, op: &Op) -> bool {
        if let Action::Simd(handler) = &op.action {
            handler.call(self, op);
        } else if let Action::Closure(handler) = &op.action {
            handler(self, op);
        } else {
            return false;
        }
        true
    }
}
