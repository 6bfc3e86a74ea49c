//! Running a wave that an observer watches: the same steps, with events for the observer, and with every undefined
//! bit followed from where it is read to where it is used.

mod bypass;
mod nan;
mod order;
mod propagate;
mod taint;
mod unused;
mod waits;

use lanes::Mask;
use machine::fault::{Cause, Object, Space};
use machine::memory::{Poison, Read, Undefined};
use machine::observe::{At, BlockObserver, Hazard, Synchronisation, UndefinedUse};

use super::calls::Here;
use super::{Exec, Interrupt, Place};
use crate::exec::address::Request;
use crate::exec::parcel::{Parcel, Poisons, WIDEST};
use crate::isa::EXEC;
use crate::isa::opcode::Update;
use crate::lower::{Rule, Slot, Step};

/// A wave that has been refused this many accesses may be searching memory for something that the zeros it gets will
/// never give it, so it ends at the next.
const MOST_FAULTS: u32 = 1 << 16;

#[derive(Clone, Default)]
pub struct Watch {
    pub taint: taint::Taint,
    order: order::Order,
    waits: waits::Waits,
    uses: unused::Uses,
    bypasses: Vec<bypass::Bypass>,
    non_finite: nan::Origins,
    faults: u32,
    /// The lanes whose addresses in the running step are undefined. That has been reported, so their faults are not.
    excused: Mask,
}

impl Exec<'_> {
    /// Runs `tell` on the observer, if there is one, for `lanes` at an instruction of the running function.
    fn observe_at<T>(
        &mut self,
        instruction: u32,
        lanes: Mask,
        tell: impl FnOnce(&mut dyn BlockObserver, &At<'_>) -> T,
    ) -> Option<T> {
        let place = Place { function: self.function.index, instruction };
        let code = &Here { plan: self.plan, calls: &self.wave.calls, place };
        let (running, block, time) =
            (self.context.running, self.context.block_index, self.context.instruction_time());
        let at = At { running, block, warp: self.wave.index, lanes, live: self.wave.present, code, time };
        Some(tell(self.context.observer.as_deref_mut()?, &at))
    }

    pub fn observe<T>(
        &mut self,
        step: &Step,
        lanes: Mask,
        tell: impl FnOnce(&mut dyn BlockObserver, &At<'_>) -> T,
    ) -> Option<T> {
        self.observe_at(step.instruction, lanes, tell)
    }

    /// An event of the whole wave.
    fn synchronise(&mut self, instruction: u32, event: Synchronisation) {
        self.observe_at(instruction, self.wave.present, |observer, at| observer.synchronise(at, event));
    }

    fn hazard(&mut self, instruction: u32, lanes: Mask, hazard: Hazard) {
        let lanes = lanes & self.wave.present;
        if !lanes.is_empty() {
            self.observe_at(instruction, lanes, |observer, at| observer.hazard(at, hazard));
        }
    }

    /// Reports a fault, and ends the wave if it cannot go on after that.
    pub(super) fn carry_on(&mut self, step: &Step, lanes: Mask, cause: Cause) {
        let watch = self.watch();
        watch.faults += 1;
        let lanes = lanes - watch.excused;
        if !matches!(cause, Cause::Access(_) | Cause::BadFree { .. }) || watch.faults > MOST_FAULTS {
            self.interrupt = Interrupt::Exit;
        }
        self.hazard(step.instruction, lanes, Hazard::Fault(cause));
    }

    fn watch(&mut self) -> &mut Watch {
        self.wave.watch.get_or_insert_default()
    }

    pub(super) fn after_instruction(&mut self, at: u32) {
        if matches!(self.interrupt, Interrupt::Moved(_)) {
            return;
        }
        self.count_accesses(at);
        self.note_ordering(at);
        if self.interrupt == Interrupt::Exit {
            self.report_unused(at);
            self.synchronise(at, Synchronisation::Exit);
        }
    }

    /// Makes this step the source of an undefined value that `lane` is the first to read.
    pub fn first_read(&mut self, step: &Step, lane: usize, read: Read) -> Undefined {
        let record = |_: &mut dyn BlockObserver, at: &At<'_>| {
            at.running.memory.undefined_sources().record(at, || read)
        };
        self.observe(step, Mask::only(lane), record).unwrap_or(Undefined::EXCUSED)
    }

    pub fn set_poison(&mut self, word: Slot, lane: usize, poison: Poison) {
        self.watch().taint.set(word, lane, poison);
    }

    /// Marks a slot as defined in the active lanes.
    #[inline]
    pub fn define(&mut self, slot: Slot) {
        if let Some(watch) = &mut self.wave.watch {
            watch.taint.clear(slot, self.wave.registers.exec());
        }
    }

    /// Reports the lanes whose `origins` are there, those with one origin together.
    fn report_uses(&mut self, step: &Step, usage: UndefinedUse, origins: &[(usize, Undefined)]) {
        for group in origins.chunk_by(|a, b| a.1.source() == b.1.source()) {
            let lanes = group.iter().fold(Mask::NONE, |lanes, &(lane, _)| lanes | Mask::only(lane));
            self.hazard(step.instruction, lanes, Hazard::Undefined { usage, origin: group[0].1 });
        }
    }

    /// Reports any of `lanes` in which the slots are undefined as using them, and gives those.
    fn require_defined(&mut self, step: &Step, slots: &[Slot], lanes: Mask, usage: UndefinedUse) -> Mask {
        let taint = &self.watch().taint;
        let undefined = slots.iter().fold(Mask::NONE, |all, &slot| all | taint.lanes(slot)) & lanes;
        if !undefined.is_empty() {
            let origins: Vec<_> =
                undefined.into_iter().map(|lane| (lane, taint.union(slots, lane).origin)).collect();
            self.report_uses(step, usage, &origins);
        }
        undefined
    }

    pub(super) fn run_watched(&mut self, step: &Step) {
        let [first, second, third, fourth] = step.sources;
        let active = self.wave.registers.exec();
        self.follow_loaded_values(step);
        match step.rule {
            Rule::Computes | Rule::Moves | Rule::Mixes => {
                let before = self.floats_before(step);
                self.propagate(step);
                self.follow_floats(step, before);
            }
            Rule::Accesses => {
                self.watch().excused =
                    self.require_defined(step, &[first, third, fourth], active, UndefinedUse::Address);
                step.handler.call(self, step);
                self.watch().excused = Mask::NONE;
            }
            Rule::Exchanges => {
                self.require_defined(step, &[second, third], active, UndefinedUse::Branch);
                step.handler.call(self, step);
                self.define(step.flag);
            }
            Rule::Steers | Rule::ReadsClock | Rule::Signals => {
                self.require_defined(step, &step.sources, self.lanes(), UndefinedUse::Branch);
                self.define(step.destination);
                if step.rule == Rule::Signals {
                    self.wait_for_everything();
                }
                step.handler.call(self, step);
            }
        }
        self.require_defined_exec(step);
    }

    /// Setting EXEC is how lanes branch.
    fn require_defined_exec(&mut self, step: &Step) {
        let exec = Slot::Scalar { index: EXEC, words: self.plan.dialect.mask_words() };
        let taint = &mut self.watch().taint;
        if taint.lanes(exec).is_empty() {
            return;
        }
        let poison = |lane: usize| taint.get(exec.word(lane as u8 / 32), 0);
        let lanes = Mask::first(32 * usize::from(exec.words()))
            .filter(|lane| poison(lane).bits >> (lane % 32) & 1 != 0);
        let origins: Vec<_> = lanes.into_iter().map(|lane| (lane, poison(lane).origin)).collect();
        taint.clear(exec, Mask::NONE);
        self.report_uses(step, UndefinedUse::Branch, &origins);
    }

    /// A value's poison, with this step as its source if nothing has read it before.
    fn as_read(
        &mut self,
        step: &Step,
        request: &Request,
        lane: usize,
        poison: Poison,
        origin: &mut Option<Undefined>,
    ) -> Poison {
        if poison.is_none() || poison.origin != Undefined::UNREAD {
            return poison;
        }
        let origin = *origin.get_or_insert_with(|| {
            let (space, start) = self.context.resolve(request.space, request.addresses[lane]);
            let (running, address) = (self.context.running, request.addresses[lane].wrapping_sub(start));
            let object = match space {
                Space::Shared => running.shared.find(address).cloned().map(Object::Segment),
                Space::Local => None,
                _ => running
                    .memory
                    .find_as_of(machine::Address(address), running.launch.marks)
                    .map(|it| Object::Allocation(it.region().clone())),
            };
            self.first_read(step, lane, Read::Memory { space, address, size: request.size, object })
        });
        Poison { origin, ..poison }
    }

    /// Gives a load's destination, from its word `first` on, the poison that was found.
    pub fn stain_loaded(&mut self, step: &Step, request: &Request, found: &Poisons, first: u8) {
        if self.wave.watch.is_none() {
            return;
        }
        let (words, mut origin) =
            (step.destination.words().saturating_sub(first).min(WIDEST as u8 / 4), None);
        self.watch().taint.clear(step.destination.part(first, words), request.lanes);
        for lane in if found.is_none() { Mask::NONE } else { request.lanes & self.wave.present } {
            for word in 0..words {
                let poison =
                    self.as_read(step, request, lane, found.get(lane, 4 * usize::from(word), 4), &mut origin);
                let (slot, is_named) = (step.destination.word(first + word), poison.origin.term() != 0);
                let term = if is_named { poison.origin.term() } else { self.new_term(slot, lane) };
                self.set_poison(slot, lane, Poison { origin: poison.origin.with_term(term), ..poison });
            }
        }
    }

    pub fn report_stored(
        &mut self,
        step: &Step,
        parcel: &Parcel,
        lanes: Mask,
        escapes: &[(usize, Undefined)],
    ) {
        self.report_uses(step, UndefinedUse::Store, escapes);
        self.report_stored_floats(step, parcel, lanes);
    }

    /// The source of any word of LDS that an atomic operation is about to be the first to read.
    pub fn origin_of_count(&mut self, step: &Step, request: &Request) -> Undefined {
        let Some(memory) = self.context.shared_definedness else { return Undefined::EXCUSED };
        let shared = self.by_space(request).find(|&(space, ..)| space == Space::Shared);
        let unread = shared.and_then(|(_, start, lanes)| {
            let poison = |lane: usize| {
                let bytes =
                    self.context.running.shared.stored(request.addresses[lane].wrapping_sub(start), 4)?;
                Some((lane, memory.get(bytes.start, 4)))
                    .filter(|(_, it)| !it.is_none() && it.origin == Undefined::UNREAD)
            };
            lanes.into_iter().find_map(poison)
        });
        unread.map_or(Undefined::EXCUSED, |(lane, poison)| {
            self.as_read(step, request, lane, poison, &mut None).origin
        })
    }

    /// An operation that computes with an undefined word of global memory stores something computed from it.
    pub fn report_updated(
        &mut self,
        step: &Step,
        request: &Request,
        update: Update,
        spoilt: &Poisons,
        escapes: &[(usize, Undefined)],
    ) {
        let (mut uses, mut origin) = (escapes.to_vec(), None);
        for lane in if spoilt.is_none() { Mask::NONE } else { request.lanes } {
            let poison = spoilt.get(lane, 0, 4).union(spoilt.get(lane, 4, 4));
            if !poison.is_none() {
                uses.push((lane, self.as_read(step, request, lane, poison, &mut origin).origin));
            }
        }
        self.report_uses(step, UndefinedUse::Store, &uses);
        if update.compares() {
            self.excuse_first_guess(step, request);
        }
    }
}
