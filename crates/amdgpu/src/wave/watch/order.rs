//! What AMD's machine code orders, in the terms that an observer knows. docs/amd.md gives the model.

use std::collections::VecDeque;

use lanes::Mask;
use machine::CodeAddress;
use machine::fault::Access;
use machine::observe::{self, Scope, Strength, Synchronisation, Target};

use crate::exec::address::{Addressing, Request};
use crate::flow::Habits;
use crate::isa::opcode::{Memory, Update};
use crate::lower::{Slot, Step};
use crate::wave::{Exec, Interrupt, Place};

/// How many loads are remembered in case a compare-and-swap or a store to the same word follows.
const RECENT_LOADS: usize = 16;

#[derive(Clone, Default)]
pub struct Order {
    /// What the lanes have done since they were last said to be in step.
    has_accessed: bool,
    pub has_written: bool,
    /// The widest release since the last access or barrier.
    released: Option<Scope>,
    /// The latest plain loads, each with its lanes and their addresses.
    loads: VecDeque<(CodeAddress, Mask, Box<[u64; 64]>)>,
    /// The latest loads since the lanes were in step, each with its instruction and its first lane's address.
    reads: VecDeque<(Place, u64)>,
}

/// Whether any two lanes have one address. Usually the addresses ascend.
fn collide(request: &Request, lanes: Mask) -> bool {
    let addresses = || lanes.into_iter().map(|lane| request.addresses[lane]);
    !addresses().is_sorted_by(|a, b| a < b) && {
        let mut sorted: Vec<u64> = addresses().collect();
        sorted.sort_unstable();
        sorted.windows(2).any(|pair| pair[0] == pair[1])
    }
}

impl Exec<'_> {
    /// Tells the observer that everything which any lane has done precedes what any does next.
    fn keep_in_step(&mut self, at: u32) {
        let order = &mut self.watch().order;
        (order.has_accessed, order.has_written) = (false, false);
        self.synchronise(at, Synchronisation::WarpBarrier);
    }

    fn release(&mut self, at: u32, scope: Scope) {
        let order = &mut self.watch().order;
        if order.released < Some(scope) {
            (order.released, order.has_accessed, order.has_written) = (Some(scope), false, false);
            self.synchronise(at, Synchronisation::WarpRelease { scope });
        }
    }

    fn acquire(&mut self, at: u32, scope: Scope) {
        self.keep_in_step(at);
        self.watch().order.released = None;
        self.synchronise(at, Synchronisation::Fence { order: observe::Order::Acquire, scope });
    }

    /// Only gfx942 has a cache that a release must write back. Elsewhere a store that is complete is visible.
    fn releases_by_waiting(&self) -> bool {
        self.plan.dialect.target != crate::Target::Gfx942
    }

    pub(super) fn note_completed_stores(&mut self, at: u32) {
        if self.releases_by_waiting() {
            self.release(at, Scope::System);
        }
    }

    fn strength(&self, step: &Step, request: &Request, target: Target<'_>, lanes: Mask) -> Option<Strength> {
        let atomic = |order| Strength::Atomic { order, scope: Scope::System };
        let is_workspace =
            |it| self.context.running.workspace.as_deref().is_some_and(|own| std::ptr::eq(own, it));
        if matches!(target, Target::Allocation(allocation) if is_workspace(allocation)) {
            // Each block arrives once in a round. The last then resets the count, by which it too sees the round end.
            let is_reset = step.transfer().is_some() && step.destination == Slot::None;
            let arrives = request.access == Access::Atomic && !is_reset;
            return Some(atomic(if arrives {
                observe::Order::AcquireRelease
            } else {
                observe::Order::Acquire
            }));
        }
        let (transfer, is_global) = (step.transfer()?, matches!(target, Target::Allocation(_)));
        let Habits { global_flags, shared_flags, .. } = self.plan.habits;
        let may_signal = if is_global {
            self.releases_by_waiting() && (global_flags || lanes.count() == 1)
        } else {
            shared_flags
        };
        Some(match request.access {
            _ if transfer.is_copy => Strength::Asynchronous,
            Access::Read if transfer.addressing == Addressing::Scalar && !transfer.is_coherent => {
                Strength::Plain
            }
            Access::Read
                if transfer.is_coherent || self.function.flow(&self.plan.program).polls(step.instruction) =>
            {
                Strength::Volatile { polls: true }
            }
            // Only gfx942 marks atomic stores, and volatile ones in the same way.
            Access::Write if transfer.is_coherent && is_global && !self.releases_by_waiting() => {
                atomic(observe::Order::Relaxed)
            }
            Access::Write if transfer.is_coherent || may_signal => Strength::Unmarked,
            Access::Atomic if transfer.update.compares() || transfer.update == Update::Swap => {
                Strength::Claiming
            }
            Access::Atomic => atomic(observe::Order::Relaxed),
            _ => Strength::Plain,
        })
    }

    /// The lanes that an observer is told have made an access. A scalar load is every running lane's, for which the first
    /// and the last stand.
    pub fn witnesses(&self, step: &Step, lanes: Mask) -> Mask {
        let is_scalar = step.transfer().is_some_and(|transfer| transfer.addressing == Addressing::Scalar);
        self.lanes().highest().filter(|_| is_scalar).map_or(lanes, |last| lanes | Mask::only(last))
    }

    /// Tells the observer what precedes an access, and gives the access's strength.
    pub fn before_access(
        &mut self,
        step: &Step,
        request: &Request,
        target: Target<'_>,
        lanes: Mask,
    ) -> Option<Strength> {
        let (strength, at, habits) =
            (self.strength(step, request, target, lanes)?, step.instruction, self.plan.habits);
        let (writes, is_global) = (request.access != Access::Read, matches!(target, Target::Allocation(_)));
        self.note_access_after_barriers(at, lanes, request.access);
        let is_ordered = writes && !self.loses_updates(step, request, lanes);
        if is_ordered && !matches!(strength, Strength::Plain | Strength::Asynchronous) {
            // A wait with nothing to wait for is left out, and a fence of the block alone leaves no trace at all.
            let may_release =
                habits.global_flags || request.access == Access::Atomic && habits.stores_globally;
            if is_global
                && may_release
                && self.releases_by_waiting()
                && self.watch().waits.are_stores_complete()
            {
                self.release(at, Scope::System);
            } else if habits.acquires {
                self.release(at, Scope::Block);
            }
        }
        let order = &self.watch().order;
        if order.has_written || is_ordered && order.has_accessed {
            self.keep_in_step(at);
        }
        let place = Place { function: self.function.index, instruction: at };
        let watch = self.watch();
        if writes || !watch.order.has_accessed {
            watch.order.reads.clear();
        }
        if let Some(leader) = lanes.lowest().filter(|_| !writes) {
            watch.order.reads.truncate(RECENT_LOADS - 1);
            watch.order.reads.push_front((place, request.addresses[leader]));
        }
        (watch.order.has_accessed, watch.order.has_written) = (true, writes);
        watch.order.released = None;
        watch.waits.has_stored |= is_global && request.access == Access::Write;
        watch.waits.has_reached_shared |= !is_global;
        Some(strength)
    }

    /// Whether several lanes store to one word what each has computed from that word, as in `++counts[bin]`. Lockstep
    /// is what makes them all read it before any writes it, so it must not excuse them.
    fn loses_updates(&self, step: &Step, request: &Request, lanes: Mask) -> bool {
        let (Some(watch), Some(leader)) = (&self.wave.watch, lanes.lowest()) else { return false };
        let is_source = |&&(place, address): &&(Place, u64)| {
            address == request.addresses[leader] && place.function == self.function.index
        };
        let Some((load, _)) = watch.order.reads.iter().find(is_source) else { return false };
        request.access == Access::Write
            && collide(request, lanes)
            && self.function.feeds(&self.plan.program, load.instruction, step)
    }

    pub fn after_access(&mut self, step: &Step, request: &Request, strength: Strength) {
        let address = CodeAddress(self.function.instructions[step.instruction as usize].address);
        if request.access == Access::Read {
            let lanes = request.lanes & self.wave.present;
            self.watch().uses.note_load(address, step.destination, lanes);
        }
        if strength != Strength::Plain && step.destination != Slot::None {
            self.acquire(step.instruction, Scope::Block);
        } else if request.access == Access::Read && self.plan.habits.compares {
            let lanes = self.witnesses(step, request.lanes);
            let loads = &mut self.watch().order.loads;
            loads.truncate(RECENT_LOADS - 1);
            loads.push_front((address, lanes, Box::new(request.addresses)));
        }
    }

    /// A loop of compare-and-swaps starts from a plain load, whose value is only a guess that the swap checks.
    pub(super) fn excuse_first_guess(&mut self, step: &Step, request: &Request) {
        let Some(watch) = self.wave.watch.as_mut().filter(|watch| !watch.order.loads.is_empty()) else {
            return;
        };
        let is_swapped =
            |address: u64| request.lanes.into_iter().any(|lane| request.addresses[lane] == address);
        let mut guesses = Vec::new();
        watch.order.loads.retain(|(load, lanes, addresses)| {
            let leader = request.lanes.lowest().map_or(0, |lane| request.addresses[lane]);
            let is_guess = lanes.into_iter().any(|lane| addresses[lane] == leader);
            guesses.extend(is_guess.then(|| (*load, lanes.filter(|lane| is_swapped(addresses[lane])))));
            !is_guess
        });
        for (load, lanes) in guesses {
            self.observe(step, lanes, |observer, at| {
                observer.synchronise(at, Synchronisation::Unused { load })
            });
        }
    }

    /// Follows barriers and cache operations.
    pub(super) fn note_ordering(&mut self, at: u32) {
        if self.interrupt == Interrupt::Barrier {
            self.note_barrier(at);
            self.watch().order = Order::default();
            return self.synchronise(at, Synchronisation::Arrive { barrier: 0, aligned: true });
        }
        let instruction = &self.function.instructions[at as usize];
        let is_wide = self.releases_by_waiting() || instruction.bits.scc;
        match instruction.opcode.memory() {
            Some(Memory::WriteBack) if is_wide => self.release(at, Scope::System),
            Some(Memory::Invalidate) if is_wide => {
                // A fence writes back first, and yet passes on what it then acquires.
                let is_fence =
                    !self.releases_by_waiting() && self.watch().order.released == Some(Scope::System);
                self.acquire(at, Scope::System);
                if is_fence {
                    self.release(at, Scope::System);
                }
            }
            _ => {}
        }
    }
}
