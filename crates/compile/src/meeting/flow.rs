//! Decides whether a kernel's threads might wait for each other in a way that lockstep cannot serve.
//!
//! It may say so of a kernel whose threads never do, which costs only speed. Dependence is followed between whole
//! registers and variables, whatever the order of the instructions.

use std::collections::{HashMap, HashSet};

use petgraph::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

use super::{Meeting, Poll};
use crate::ir::{Code, Label, Space, Type, Value};
use crate::scope::Binding;

/// A register or a variable, by the identity of its pointer.
type Place = usize;

/// All local memory that is reached through an address.
const MEMORY: Place = Place::MAX;

/// What one instruction does.
#[derive(Default)]
pub struct Step {
    reads: Vec<Place>,
    writes: Vec<Place>,
    /// The blocks that it ends with a choice, and what that depends on.
    decisions: Vec<(Label, Vec<Place>)>,
    exposed: Vec<Place>,
    /// The variable that its memory operand names.
    pub variable: Option<Place>,
    /// Whether its results may differ between threads that read the same.
    pub varies: bool,
    pub poll: Option<(Poll, Label)>,
}

impl Step {
    pub fn read(&mut self, pointer: Value<'_>) {
        self.reads.extend(pointer.identity());
    }

    pub fn write(&mut self, pointer: Value<'_>) {
        self.writes.extend(pointer.identity());
    }

    pub fn load(&mut self, pointer: Value<'_>) {
        self.reads.extend(self.accessed(pointer));
    }

    pub fn store(&mut self, pointer: Value<'_>) {
        self.writes.extend(self.accessed(pointer));
    }

    fn accessed(&self, pointer: Value<'_>) -> Option<Place> {
        matches!(pointer.ty, Type::Pointer(Space::Local | Space::Generic))
            .then(|| self.variable.unwrap_or(MEMORY))
    }

    /// Notes that a variable's address has been taken.
    pub fn expose(&mut self, pointer: Value<'_>) {
        self.exposed.extend(pointer.identity().filter(|_| pointer.ty == Type::Pointer(Space::Local)));
    }

    /// Notes that what has been read so far decides where this block goes.
    pub fn decide(&mut self, block: Label) {
        self.decisions.push((block, self.reads.clone()));
    }
}

#[derive(Default)]
pub struct Flow {
    /// What is computed from each place.
    dependents: HashMap<Place, Vec<Place>>,
    written: HashSet<Place>,
    /// Places that are written twice count too, since threads may have taken different ways.
    varying: Vec<Place>,
    decisions: Vec<(Label, Vec<Place>)>,
    polls: Vec<(Poll, Label, Vec<Place>)>,
    /// The meetings, and as `None` the stores that other threads of the block may read.
    sites: Vec<(Label, Option<Meeting>)>,
    /// The arguments or results on their way into or out of an inlined call.
    passed: Vec<Place>,
}

impl Flow {
    pub fn add(&mut self, step: Step) {
        step.reads.iter().for_each(|&read| self.dependents.entry(read).or_default().extend(&step.writes));
        self.varying.extend(step.writes.iter().filter(|&&place| !self.written.insert(place) || step.varies));
        for place in step.exposed {
            self.dependents.entry(place).or_default().push(MEMORY);
            self.dependents.entry(MEMORY).or_default().push(place);
        }
        self.decisions.extend(step.decisions);
        self.polls.extend(step.poll.map(|(poll, block)| (poll, block, step.writes)));
    }

    pub fn add_meeting(&mut self, block: Label, meeting: Meeting) {
        self.sites.push((block, Some(meeting)));
    }

    pub fn add_shared_store(&mut self, block: Label) {
        if self.sites.last() != Some(&(block, None)) {
            self.sites.push((block, None));
        }
    }

    /// Exchanges what a call has read for what its inlined callee gives.
    pub fn pass(&mut self, call: &mut Step) {
        std::mem::swap(&mut self.passed, &mut call.reads);
    }

    pub fn pass_into(&mut self, parameter: Binding<'_>) {
        let writes = Vec::from_iter(place_of(parameter));
        self.add(Step { reads: self.passed.clone(), writes, ..Step::default() });
    }

    pub fn pass_out_of<'c>(&mut self, results: impl Iterator<Item = Binding<'c>>) {
        self.passed = results.filter_map(place_of).collect();
    }

    /// If a scheduler is needed, the polls at which threads must give way.
    pub fn needs_scheduler(&self, code: &Code) -> Option<HashSet<Poll>> {
        let (blocks, edges) = code.graph();
        let mut graph = DiGraph::<(), ()>::new();
        (0..blocks).for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(edges.iter().map(|(from, to)| (from.0, to.0)));
        let spins = self.spins(&graph);
        let counts_arrivals = self.sites.iter().any(|&(_, site)| site == Some(Meeting::Arrive));
        (!spins.is_empty() || counts_arrivals || self.meets_across_arms(&graph)).then_some(spins)
    }

    /// These places, and all that is computed from them.
    fn reached_from(&self, mut pending: Vec<Place>) -> HashSet<Place> {
        let mut reached = HashSet::new();
        while let Some(place) = pending.pop() {
            if reached.insert(place) {
                pending.extend(self.dependents.get(&place).into_iter().flatten());
            }
        }
        reached
    }

    /// The polls that steer a loop which they are in.
    fn spins(&self, graph: &DiGraph<(), ()>) -> HashSet<Poll> {
        let mut loops = vec![None; graph.node_count()];
        for (number, blocks) in
            petgraph::algo::kosaraju_scc(graph).iter().enumerate().filter(|it| it.1.len() > 1)
        {
            blocks.iter().for_each(|block| loops[block.index()] = Some(number));
        }
        let steers = |(_, block, results): &&(Poll, Label, Vec<Place>)| {
            loops[block.0 as usize].is_some_and(|own| {
                let reached = self.reached_from(results.clone());
                let mut inside =
                    self.decisions.iter().filter(|(block, _)| loops[block.0 as usize] == Some(own));
                inside.any(|(_, places)| places.iter().any(|place| reached.contains(place)))
            })
        };
        self.polls.iter().filter(steers).map(|&(poll, ..)| poll).collect()
    }

    /// Whether threads can part at a branch, and some then come to a meeting that the others pass by, although those
    /// are on their way to one of its kind. Or, before a barrier, to a store after which they exit. Or to the next turn
    /// of a loop, in which they may come to the same one.
    fn meets_across_arms(&self, graph: &DiGraph<(), ()>) -> bool {
        let varying = self.reached_from([&self.varying[..], &[MEMORY]].concat());
        let parts = |(_, places): &&(Label, Vec<Place>)| places.iter().any(|place| varying.contains(place));
        let partings: HashSet<Label> = self.decisions.iter().filter(parts).map(|&(block, _)| block).collect();
        let none = Sites(vec![0; self.sites.len().div_ceil(64)]);
        let (mut ahead, mut kinds) = (vec![none.clone(); graph.node_count()], HashMap::new());
        let mut own = ahead.clone();
        for (index, &(block, kind)) in self.sites.iter().enumerate() {
            own[block.0 as usize].insert(index);
            kinds
                .entry(kind.map(|meeting| meeting as u8))
                .or_insert_with(|| (kind, none.clone()))
                .1
                .insert(index);
        }
        let stores = kinds.get(&None).map_or(&none, |(_, stores)| stores);
        let conflicts = |one: &Sites, other: &Sites| {
            kinds.values().any(|(kind, sites)| {
                let leaves_a_store = || kind.is_some_and(Meeting::is_of_block) && other.has(stores, one);
                kind.is_some() && one.has(sites, other) && (other.has(sites, &none) || leaves_a_store())
            })
        };
        let of_kind = |wanted: fn(Meeting) -> bool| {
            let chosen = kinds.values().filter(|(kind, _)| kind.is_some_and(wanted));
            chosen.fold(none.clone(), |all, (_, sites)| all.with(sites))
        };
        let (meetings, barriers) = (of_kind(|_| true), of_kind(Meeting::is_of_block));
        // A loop's header is finished after its body, so that nothing lies ahead along the way back to it.
        let order = Vec::from_iter(DfsPostOrder::new(graph, NodeIndex::new(0)).iter(graph));
        // For each block, the meetings of the loops that a thread can go round from there without passing a barrier.
        let mut again = vec![none.clone(); graph.node_count()];
        for (header, body) in loops(graph, &order) {
            let sites = body.iter().fold(none.clone(), |all, block| all.with(&own[block.index()]));
            again[header.index()] = sites.among(&meetings);
        }
        for block in order {
            let (index, arms) = (block.index(), Vec::from_iter(graph.neighbors(block).map(NodeIndex::index)));
            let part = |one: usize, other: usize| {
                conflicts(&ahead[one], &ahead[other]) || ahead[one].has(&again[other], &ahead[other])
            };
            if partings.contains(&Label(index as u32))
                && arms.iter().any(|&one| arms.iter().any(|&other| part(one, other)))
            {
                return true;
            }
            let of_arms = |sets: &[Sites], start| arms.iter().map(|&arm| &sets[arm]).fold(start, Sites::with);
            ahead[index] = of_arms(&ahead, own[index].clone());
            let has_barrier = own[index].has(&barriers, &none);
            again[index] = if has_barrier { none.clone() } else { of_arms(&again, none.clone()) };
        }
        false
    }
}

/// The blocks of each loop, by its header. `order` has every block after those that it leads to, but for the ways back.
fn loops(
    graph: &DiGraph<(), ()>,
    order: &[NodeIndex],
) -> impl Iterator<Item = (NodeIndex, HashSet<NodeIndex>)> {
    let ranks: HashMap<NodeIndex, usize> = order.iter().copied().zip(0..).collect();
    order.iter().filter_map(move |&header| {
        let is_latch = |from: &NodeIndex| ranks.get(from).is_some_and(|&rank| rank <= ranks[&header]);
        let mut pending = Vec::from_iter(graph.neighbors_directed(header, Incoming).filter(is_latch));
        let mut body = (!pending.is_empty()).then(|| HashSet::from([header]))?;
        while let Some(block) = pending.pop() {
            if body.insert(block) {
                pending.extend(graph.neighbors_directed(block, Incoming));
            }
        }
        Some((header, body))
    })
}

fn place_of(binding: Binding<'_>) -> Option<Place> {
    match binding {
        Binding::Register { slot, .. } => slot.pointer.identity(),
        Binding::Memory { pointer, .. } => pointer.identity(),
        _ => None,
    }
}

/// A set of indices into [`Flow::sites`].
#[derive(Clone)]
struct Sites(Vec<u64>);

impl Sites {
    fn insert(&mut self, index: usize) {
        self.0[index / 64] |= 1 << (index % 64);
    }

    fn with(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
        self
    }

    fn among(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(word, kept)| *word &= kept);
        self
    }

    /// Whether it has one of `wanted` that is not among `excepted`.
    fn has(&self, wanted: &Self, excepted: &Self) -> bool {
        self.0
            .iter()
            .zip(&wanted.0)
            .zip(&excepted.0)
            .any(|((own, wanted), excepted)| own & wanted & !excepted != 0)
    }
}
