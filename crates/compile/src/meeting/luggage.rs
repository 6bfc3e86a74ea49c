//! What lanes take with them through the scheduler's loop.
//!
//! LLVM cannot tell where a lane will go on from, so it would keep every register that outlives any meeting through all
//! of them. Instead, each meeting packs those that outlive it into a few slots that all meetings share.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::ir::{Access, Code, Label, Slot};

/// A place where lanes leave the kernel's code for the scheduler's.
pub struct Stop {
    /// The block, not yet written, in which they leave. The kernel's start has none.
    pub arrival: Option<Label>,
    /// The block in which they go on.
    pub departure: Label,
}

/// Writes the blocks that pack, which go on to `gathering`, and those that unpack, whose labels it gives. Lanes that
/// have ended come through `last_arrival`.
pub fn carry(
    code: &Code,
    stops: &[Stop],
    exempt: &[Slot<'_>],
    [last_arrival, gathering]: [Label; 2],
) -> Vec<Label> {
    let (mut live, mut bags) = (live_slots(code, stops, exempt), Bags::default());
    let mut packings = vec![(last_arrival, BTreeMap::new())];
    let mut unpack = |stop: &Stop| {
        let (place, slots) = (code.label(), live.remove(&stop.departure).unwrap_or_default());
        code.begin(place);
        if let Some(arrival) = stop.arrival {
            let packing = bags.share_out(code, slots);
            packing.iter().for_each(|(&bag, slot)| slot.set(bags.all[bag].get()));
            packings.push((arrival, packing));
        } else {
            slots.into_iter().for_each(|access| code.slot_of(access).set(0));
        }
        code.jump(stop.departure);
        place
    };
    let places = stops.iter().map(&mut unpack).collect();
    for (arrival, packing) in packings {
        code.begin(arrival);
        for (index, bag) in bags.all.iter().enumerate() {
            bag.set(
                packing.get(&index).map_or_else(|| code.named(bag.ty, "poison".into()), |slot| slot.get()),
            );
        }
        code.jump(gathering);
    }
    places
}

#[derive(Default)]
struct Bags<'c> {
    all: Vec<Slot<'c>>,
    /// The one that each slot last had. A register that stays in one from meeting to meeting is never copied.
    usual: HashMap<usize, usize>,
}

impl<'c> Bags<'c> {
    /// Gives each of these slots a bag of its own, by its index.
    fn share_out(&mut self, code: &'c Code, mut slots: Vec<Access>) -> BTreeMap<usize, Slot<'c>> {
        slots.sort_by_key(|access| !self.usual.contains_key(&access.slot));
        let mut packing = BTreeMap::new();
        for access in slots {
            let is_free = |bag: &usize| !packing.contains_key(bag) && self.all[*bag].ty == access.ty;
            let free =
                self.usual.get(&access.slot).copied().into_iter().chain(0..self.all.len()).find(is_free);
            let bag = free.unwrap_or_else(|| {
                self.all.push(code.slot("bag", access.ty));
                self.all.len() - 1
            });
            self.usual.insert(access.slot, bag);
            packing.insert(bag, code.slot_of(access));
        }
        packing
    }
}

/// For each departure, an access to each slot that may be read from there before it is written.
fn live_slots(code: &Code, stops: &[Stop], exempt: &[Slot<'_>]) -> HashMap<Label, Vec<Access>> {
    let (blocks, edges) = code.graph();
    let mut predecessors = vec![Vec::new(); blocks];
    let through_meetings = stops.iter().filter_map(|stop| Some((stop.arrival?, stop.departure)));
    edges.into_iter().chain(through_meetings).for_each(|(from, to)| predecessors[to.0 as usize].push(from));
    let mut by_slot = BTreeMap::<usize, Vec<Access>>::new();
    code.accesses().into_iter().for_each(|access| by_slot.entry(access.slot).or_default().push(access));
    by_slot.retain(|&slot, _| exempt.iter().all(|exempt| exempt.pointer.identity() != Some(slot)));

    let mut live: HashMap<_, _> = stops.iter().map(|stop| (stop.departure, Vec::new())).collect();
    for accesses in by_slot.into_values() {
        let (mut written, mut pending, mut reached) = (HashSet::new(), Vec::new(), HashSet::new());
        for access in &accesses {
            if access.writes {
                written.insert(access.block);
            } else if !written.contains(&access.block) {
                pending.push(access.block);
            }
        }
        while let Some(block) = pending.pop() {
            if reached.insert(block) {
                live.get_mut(&block).into_iter().for_each(|slots| slots.push(accesses[0]));
                pending.extend(predecessors[block.0 as usize].iter().filter(|from| !written.contains(from)));
            }
        }
    }
    live
}
