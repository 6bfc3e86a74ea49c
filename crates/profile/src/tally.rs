//! What one worker has counted of a launch.

use std::ops::Range;

use lanes::Mask;
use machine::meter::{Class, Instruction, Precision, Request};
use report::profile::{Counter, Counters};

use crate::habit::Habit;
use crate::site::Site;

/// Runs of instructions are counted at their two ends, and added up only when the launch is over.
#[derive(Default)]
pub struct Tally {
    /// For each instruction, how many more warps and threads ran it than the one before, modulo 2^64.
    edges: Vec<[u64; 2]>,
    decisions: Vec<Decisions>,
    /// For each instruction, one for each space that it has reached.
    pub sites: Vec<Vec<Site>>,
    /// For each instruction, those of the batches that are known by it.
    pub habits: Vec<Vec<Habit>>,
    /// Which instructions some lanes ran while others of their warp were waiting.
    pub ran_ahead: Vec<bool>,
}

/// What came of a guard.
#[derive(Clone, Copy, Default)]
struct Decisions {
    /// The warps in which any lane passed it, and the lanes that did.
    warps: u64,
    threads: u64,
    splits: u64,
}

impl Tally {
    pub fn new(instructions: usize) -> Tally {
        Tally {
            edges: vec![[0; 2]; instructions + 1],
            decisions: vec![Decisions::default(); instructions],
            sites: (0..instructions).map(|_| Vec::new()).collect(),
            habits: (0..instructions).map(|_| Vec::new()).collect(),
            ran_ahead: vec![false; instructions],
        }
    }

    #[inline(always)]
    pub fn ran(&mut self, instructions: Range<u32>, lanes: Mask) {
        let threads = u64::from(lanes.count());
        add(&mut self.edges[instructions.start as usize], [1, threads]);
        add(&mut self.edges[instructions.end as usize], [1, threads].map(u64::wrapping_neg));
    }

    #[inline(always)]
    pub fn decided(&mut self, instruction: u32, lanes: Mask, chosen: Mask) {
        let decisions = &mut self.decisions[instruction as usize];
        decisions.warps += u64::from(!chosen.is_empty());
        decisions.threads += u64::from(chosen.count());
        decisions.splits += u64::from(!chosen.is_empty() && chosen != lanes);
    }

    #[inline(always)]
    pub fn site(&mut self, instruction: u32, request: &Request<'_>) -> &mut Site {
        let sites = &mut self.sites[instruction as usize];
        let place = sites.iter().position(|site| site.space == request.space);
        let place = place.unwrap_or_else(|| add_site(sites, request));
        &mut sites[place]
    }

    /// Adds up the batches that have been repeated. Nothing more can be counted then.
    pub fn settle(&mut self) {
        std::mem::take(&mut self.habits)
            .into_iter()
            .flatten()
            .for_each(|habit| habit.settle(&mut self.sites));
    }

    /// Adds what another worker has counted.
    pub fn absorb(&mut self, other: Tally) {
        self.edges.iter_mut().zip(other.edges).for_each(|(ours, theirs)| add(ours, theirs));
        self.ran_ahead.iter_mut().zip(other.ran_ahead).for_each(|(ours, theirs)| *ours |= theirs);
        for (ours, theirs) in self.decisions.iter_mut().zip(other.decisions) {
            ours.warps += theirs.warps;
            ours.threads += theirs.threads;
            ours.splits += theirs.splits;
        }
        for (ours, theirs) in self.sites.iter_mut().zip(other.sites) {
            for site in theirs {
                match ours.binary_search_by_key(&(site.space as u8), |known| known.space as u8) {
                    Ok(place) => ours[place].absorb(site),
                    Err(place) => ours.insert(place, site),
                }
            }
        }
    }

    /// The index and the counters, but for distinct bytes, of each of `instructions` that ran.
    pub fn counters<'a>(
        &'a self,
        instructions: &'a [Instruction],
    ) -> impl Iterator<Item = (usize, Counters)> {
        let runs = self.edges.iter().scan([0; 2], |sums, &edge| {
            add(sums, edge);
            Some(*sums)
        });
        let ran = instructions.iter().zip(runs).enumerate().filter(|(_, (_, [warps, _]))| *warps > 0);
        ran.map(|(index, (instruction, runs))| {
            let mut counters = issued(instruction, runs, self.decisions[index]);
            self.sites[index].iter().for_each(|site| counters += &site.counters());
            (index, counters)
        })
    }
}

#[inline(always)]
fn add(sums: &mut [u64; 2], more: [u64; 2]) {
    *sums = [sums[0].wrapping_add(more[0]), sums[1].wrapping_add(more[1])];
}

/// Sites stay in the order of their spaces, whichever was reached first.
#[cold]
fn add_site(sites: &mut Vec<Site>, request: &Request<'_>) -> usize {
    let place = sites.partition_point(|site| (site.space as u8) < request.space as u8);
    sites.reserve_exact(1);
    sites.insert(place, Site::new(request));
    place
}

fn issued(instruction: &Instruction, [warps, threads]: [u64; 2], decisions: Decisions) -> Counters {
    let mut counters =
        Counters::from_iter([(Counter::WarpInstructions, warps), (Counter::ThreadInstructions, threads)]);
    let passed = if instruction.is_guarded { decisions } else { Decisions { warps, threads, splits: 0 } };
    match instruction.class {
        Class::Branch => {
            (counters[Counter::Branches], counters[Counter::DivergentBranches]) = (warps, decisions.splits)
        }
        Class::Barrier { .. } => counters[Counter::Barriers] = passed.warps,
        _ => {}
    }
    if let Some(flops) = instruction.flops {
        let counter = match flops.precision {
            Precision::Half => Counter::FlopsF16,
            Precision::Single => Counter::FlopsF32,
            Precision::Double => Counter::FlopsF64,
        };
        counters[counter] = passed.threads * u64::from(flops.count);
    }
    counters
}
