//! The loads whose values some lanes never take to a store, a branch, an address or another lane.
//!
//! Compilers load early what a `?:` may not choose, so such a load must race with nothing. Each value is followed through
//! the vector registers until it is used or overwritten.

use lanes::Mask;
use machine::CodeAddress;
use machine::observe::Synchronisation;
use rustc_hash::FxHashMap;

use crate::isa::{M0, Type};
use crate::lower::{Rule, Slot, Step};
use crate::wave::Exec;

/// Beyond this, every value that is being followed counts as used, which bounds the cost of a step.
const MOST_CARRIERS: usize = 32;

/// A vector register that in some lanes holds what a load gave, or something made from that.
#[derive(Clone, Copy)]
struct Carrier {
    register: usize,
    load: CodeAddress,
    lanes: Mask,
}

impl Carrier {
    fn is_in(&self, slot: Slot) -> bool {
        matches!(slot, Slot::Vector { .. })
            && self.register.wrapping_sub(slot.register()) < slot.words().into()
    }
}

#[derive(Clone, Default)]
pub struct Uses {
    /// For each load: the lanes that have run it, and those that have used a value of it.
    loads: FxHashMap<CodeAddress, (Mask, Mask)>,
    carriers: Vec<Carrier>,
}

impl Uses {
    pub fn note_load(&mut self, load: CodeAddress, destination: Slot, lanes: Mask) {
        if matches!(destination, Slot::Vector { .. }) {
            let (ran, used) = self.loads.entry(load).or_default();
            *ran |= lanes;
            let unused = lanes - *used;
            self.carry(load, destination, unused);
        }
    }

    fn carry(&mut self, load: CodeAddress, slot: Slot, lanes: Mask) {
        for register in slot.each_word().map(Slot::register).filter(|_| !lanes.is_empty()) {
            match self.carriers.iter_mut().find(|it| (it.register, it.load) == (register, load)) {
                Some(carrier) => carrier.lanes |= lanes,
                None => self.carriers.push(Carrier { register, load, lanes }),
            }
        }
    }

    fn note_use(&mut self, load: CodeAddress, lanes: Mask) {
        self.loads.entry(load).or_default().1 |= lanes;
        self.carriers.iter_mut().filter(|it| it.load == load).for_each(|it| it.lanes -= lanes);
    }

    /// Follows a step that is about to run. `chosen` has the lanes that take the second source, if it is a selection.
    fn follow(&mut self, step: &Step, active: Mask, chosen: Option<Mask>) {
        let is_lanewise = matches!(step.rule, Rule::Computes | Rule::Moves | Rule::Accesses);
        let is_indexed = !is_lanewise && step.sources.contains(&Slot::Scalar { index: M0, words: 1 });
        let reads_all = is_indexed || self.carriers.len() > MOST_CARRIERS;
        let readers = |source: usize| match chosen {
            _ if !is_lanewise => Mask(u64::MAX),
            Some(chosen) if source == 0 => active - chosen,
            Some(chosen) => active & chosen,
            None => active,
        };
        let mut reached = Vec::new();
        for carrier in &mut self.carriers {
            let sources = (0..step.sources.len()).filter(|&source| carrier.is_in(step.sources[source]));
            let read = sources.map(readers).fold(Mask::NONE, |all, lanes| all | lanes);
            let lanes = if reads_all { carrier.lanes } else { carrier.lanes & read };
            reached.extend((!lanes.is_empty()).then_some((carrier.load, lanes)));
            if is_lanewise && carrier.is_in(step.destination) {
                carrier.lanes -= active;
            }
        }
        let passes_on = matches!(step.rule, Rule::Computes | Rule::Moves) && step.flag == Slot::None;
        for (load, lanes) in reached {
            match passes_on && !reads_all {
                true => self.carry(load, step.destination, lanes),
                false => self.note_use(load, lanes),
            }
        }
        self.carriers.retain(|carrier| !carrier.lanes.is_empty());
    }
}

impl Step {
    /// Whether its third source is a mask that chooses between the other two.
    pub(super) fn selects(&self) -> bool {
        self.rule == Rule::Moves
            && self.signature.sources[2] == Type::Mask
            && matches!(self.destination, Slot::Vector { .. })
    }
}

impl Exec<'_> {
    pub(super) fn follow_loaded_values(&mut self, step: &Step) {
        let registers = &self.wave.registers;
        if let Some(watch) = self.wave.watch.as_mut().filter(|watch| !watch.uses.carriers.is_empty()) {
            let chosen = step.selects().then(|| Mask(registers.scalar(step.sources[2])));
            watch.uses.follow(step, registers.exec(), chosen);
        }
    }

    /// Tells the observer of them, as the wave ends.
    pub(super) fn report_unused(&mut self, at: u32) {
        for (load, (ran, used)) in std::mem::take(&mut self.watch().uses.loads) {
            if !(ran - used).is_empty() {
                let event = Synchronisation::Unused { load };
                self.observe_at(at, ran - used, |observer, at| observer.synchronise(at, event));
            }
        }
    }
}
