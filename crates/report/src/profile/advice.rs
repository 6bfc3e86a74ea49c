//! What each line wastes, and what to do about it, in the programmer's terms.

use serde::Serialize;

use super::Counter::{self, *};
use super::{AccessSample, Code, Counters, Counts, Line, Padding, Resize, SourceLine, Space};
use crate::numbers::{counted, thousands};

/// A kind of waste that is less than this share of a kernel's instructions is not worth a change.
const NOTICEABLE: f64 = 0.01;
/// Few kernels keep every lane busy, so divergence must cost more before it is mentioned.
const NOTICEABLE_DIVERGENCE: f64 = 0.05;
/// Accesses that take less than this many times the ideal are good enough.
const NOTICEABLE_EXCESS: f64 = 1.2;
/// Up to this stride, lanes more likely read a field of a structure than a column of a matrix.
const LARGEST_STRUCTURE: u64 = 64;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    pub kind: Waste,
    #[serde(flatten)]
    pub place: SourceLine,
    /// The sectors, wavefronts, instructions or atomic operations that could be saved. Each takes about a cycle.
    pub waste: u64,
    pub headline: String,
    pub explanation: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Waste {
    Uncoalesced,
    BankConflict,
    Divergence,
    ContendedAtomics,
    LocalMemory,
    DoublePrecision,
}

impl From<Waste> for &str {
    fn from(kind: Waste) -> Self {
        match kind {
            Waste::Uncoalesced => "uncoalesced",
            Waste::BankConflict => "bank-conflict",
            Waste::Divergence => "divergence",
            Waste::ContendedAtomics => "contended-atomics",
            Waste::LocalMemory => "local-memory",
            Waste::DoublePrecision => "double-precision",
        }
    }
}

/// The waste, the headline and the explanation.
type Found = Option<(u64, String, String)>;
type Rule = fn(&Review<'_>, &Line<'_>) -> Found;

const RULES: [(Waste, Rule); 6] = [
    (Waste::Uncoalesced, |_, line| uncoalesced(line)),
    (Waste::BankConflict, |_, line| bank_conflict(line)),
    (Waste::Divergence, divergence),
    (Waste::ContendedAtomics, contended_atomics),
    (Waste::LocalMemory, local_memory),
    (Waste::DoublePrecision, double_precision),
];

/// What a line is judged against.
struct Review<'p> {
    code: &'p Code,
    totals: &'p Counters,
    /// Those of the kernel's first instruction, which every warp runs once.
    entry: Counters,
    /// How often warps turned a double into a float.
    narrowings: u64,
}

impl Counts {
    /// The most wasteful first.
    pub fn advice(&self, code: &Code) -> Vec<Advice> {
        let entry = self.instructions.first().map(|first| first.measures.counters).unwrap_or_default();
        let lines = self.lines(code);
        let narrowings = lines.iter().map(|line| resizes(code, line, Resize::DoubleToSingle)).sum();
        let review = Review { code, totals: &self.totals.counters, entry, narrowings };
        let mut advice = Vec::new();
        for line in &lines {
            for (kind, rule) in RULES {
                let Some((waste, headline, explanation)) = rule(&review, line) else { continue };
                if waste > 0 && review.share(waste) >= NOTICEABLE {
                    advice.push(Advice { kind, place: line.place.clone(), waste, headline, explanation });
                }
            }
        }
        advice.sort_by_key(|advice| std::cmp::Reverse(advice.waste));
        advice
    }
}

impl Review<'_> {
    fn share(&self, waste: u64) -> f64 {
        waste as f64 / self.totals[WarpInstructions].max(1) as f64
    }
}

/// A line's excess in one space, how many times the ideal it took, and its worst request.
fn excess<'p>(
    line: &Line<'p>,
    space: Space,
    [actual, ideal]: [Counter; 2],
) -> Option<(u64, f64, &'p AccessSample)> {
    let (actual, ideal) = (line.measures.counters[actual], line.measures.counters[ideal]);
    let samples = line.samples().filter(|sample| sample.space == space);
    let worst = samples.min_by_key(|sample| std::cmp::Reverse(sample.excess()))?;
    let times = actual as f64 / ideal.max(1) as f64;
    (times >= NOTICEABLE_EXCESS).then(|| (actual - ideal, times, worst))
}

fn uncoalesced(line: &Line<'_>) -> Found {
    let (waste, times, worst) = excess(line, Space::Global, [GlobalSectors, GlobalSectorsIdeal])?;
    let (size, unit) = (u64::from(worst.size), worst.unit);
    let explanation = match worst.stride.map(i64::unsigned_abs) {
        Some(stride) if stride == size => format!(
            "Neighbouring lanes are next to each other, but their rows do not fill whole {unit}-byte sectors. Start \
             each row at a multiple of {unit} bytes, and give a whole warp one row."
        ),
        Some(stride @ 1..=LARGEST_STRUCTURE) => format!(
            "Each lane moves {}, with a stride of {stride} bytes from one lane to the next. Keep each field in an \
             array of its own, or move a whole element at once with an aligned vector type.",
            counted(size, "byte")
        ),
        Some(stride @ 1..) => format!(
            "Each lane moves {}, with a stride of {} bytes ({}) from one lane to the next. Let threadIdx.x run along \
             the dimension that is contiguous in memory, or go through a tile of shared memory.",
            counted(size, "byte"),
            thousands(stride),
            counted(stride / size, "element")
        ),
        _ => format!(
            "The lanes follow no one stride, and one request took {} where {} would do. Sort or group the data so that \
             neighbouring threads use neighbouring elements.",
            counted(worst.cost.into(), "sector"),
            worst.ideal
        ),
    };
    Some((
        waste,
        format!("uncoalesced global access moves {times:.1} times the sectors that it needs"),
        explanation,
    ))
}

fn bank_conflict(line: &Line<'_>) -> Found {
    let (waste, times, worst) = excess(line, Space::Shared, [SharedWavefronts, SharedWavefrontsIdeal])?;
    let array = worst.variable.as_ref().map_or("shared memory".into(), |name| format!("`{name}`"));
    let stride = worst.stride.filter(|&stride| stride != 0).map(i64::unsigned_abs);
    let seen = stride.map(|stride| format!("With a stride of {} bytes, up", thousands(stride)));
    let cause =
        format!("{} to {} words of {array} fall in one bank.", seen.as_deref().unwrap_or("Up"), worst.cost);
    let remedy = match worst.padding {
        Some(Padding { pitch, extra }) => {
            let (row, padded) = (pitch / worst.size, (pitch + extra) / worst.size);
            let times = if padded - row == 1 { String::new() } else { format!("{} * ", padded - row) };
            format!(
                "Pad each row of {row} {}-byte elements to {padded}, so that element i is at i + {times}(i / {row}). That \
                 removes the conflict from its worst access.",
                worst.size
            )
        }
        None => "No padding removes that; arrange for neighbouring lanes to use neighbouring words.".into(),
    };
    let headline =
        format!("bank conflicts make shared memory take {times:.1} times the wavefronts that it needs");
    Some((waste, headline, format!("{cause} {remedy}")))
}

/// The instructions that full warps would save are shared out among the branches that diverged.
fn divergence(review: &Review<'_>, line: &Line<'_>) -> Found {
    let (counters, totals) = (&line.measures.counters, review.totals);
    let divergent = counters[DivergentBranches];
    // The test of a bound parts only the last warp of a launch.
    if divergent <= 1.max(review.entry[WarpInstructions] / 16) || line.measures.schedule_dependent {
        return None;
    }
    let launched = review.entry.active_lanes()?;
    let idle = totals[WarpInstructions] as f64 - totals[ThreadInstructions] as f64 / launched;
    let waste = (idle * divergent as f64 / totals[DivergentBranches] as f64) as u64;
    let headline = format!(
        "the lanes of a warp part here at {} of {} branches",
        thousands(divergent),
        thousands(counters[Branches])
    );
    let explanation = format!(
        "A warp runs each side while the other's lanes wait, and this kernel keeps {:.1} of {launched:.0} lanes busy. \
         Give the threads of a warp work that goes the same way, or branch on a value that they share.",
        totals.active_lanes()?
    );
    (review.share(waste) >= NOTICEABLE_DIVERGENCE).then_some((waste, headline, explanation))
}

fn contended_atomics(review: &Review<'_>, line: &Line<'_>) -> Found {
    let (atomics, conflicts) = (line.measures.counters[Atomics], line.measures.counters[AtomicConflicts]);
    let global = line.instructions.iter().map(|counts| (&counts.measures.counters, &counts.samples));
    let global = global.filter(|(counters, _)| counters[Atomics] > 0 && counters[SharedRequests] == 0);
    let addresses = global
        .filter_map(|(counters, samples)| {
            Some(counters[GlobalBytesDistinct] / u64::from(samples.first()?.size))
        })
        .max()
        .filter(|&addresses| addresses > 0);
    // One operation for each warp, or fewer, is what the remedy leaves.
    let is_crowded = |&addresses: &u64| {
        atomics > review.entry[WarpInstructions] && atomics / addresses >= review.code.warp_size.into()
    };
    let (waste, headline) = match addresses.filter(is_crowded) {
        Some(addresses) => {
            let places = if addresses == 1 {
                "1 address".into()
            } else {
                format!("{} addresses", thousands(addresses))
            };
            (atomics - addresses, format!("{} atomic operations contend for {places}", thousands(atomics)))
        }
        None if 4 * conflicts >= atomics => (
            conflicts,
            format!(
                "{} of {} atomic operations wait for a lane of their own warp",
                thousands(conflicts),
                thousands(atomics)
            ),
        ),
        None => return None,
    };
    let explanation = "Operations on one address take turns. Combine the values within a warp or a block first, with \
                       shuffles or in shared memory, and let one thread do the atomic operation.";
    Some((waste, headline, explanation.into()))
}

fn local_memory(review: &Review<'_>, line: &Line<'_>) -> Found {
    let counters = &line.measures.counters;
    let headline = format!("local memory moves {}", counted(counters[LocalSectors], "sector"));
    let explanation = "An array that is indexed at run time, or a variable whose address is taken, lives in memory rather \
                       than in registers. Make its indices constants by unrolling, or move it to shared memory.";
    let others = match review.code.language.as_str() {
        "PTX" => {
            "A -G build keeps more there than an optimised one, and printf always passes its arguments there."
        }
        _ => {
            "Registers that run out are spilled there too, which __launch_bounds__ can prevent, and -O0 keeps every \
              variable there."
        }
    };
    Some((counters[LocalSectors], headline, format!("{explanation} {others}")))
}

fn resizes(code: &Code, line: &Line<'_>, resize: Resize) -> u64 {
    let matching =
        line.instructions.iter().filter(|it| code.instructions[it.index as usize].resize == Some(resize));
    matching.map(|counts| counts.measures.counters[WarpInstructions]).sum()
}

/// Floats that become doubles and then floats again. A sum that is kept in a double is narrowed only once.
fn double_precision(review: &Review<'_>, line: &Line<'_>) -> Found {
    let widenings = resizes(review.code, line, Resize::SingleToDouble);
    if widenings == 0 || 4 * review.narrowings < widenings {
        return None;
    }
    let in_double = review.code.mix(line.instructions.iter().copied()).get("fp64").copied().unwrap_or(0);
    let waste = widenings + in_double + resizes(review.code, line, Resize::DoubleToSingle);
    let explanation = "A constant such as 0.1, or a function of doubles, makes the whole expression double, which most \
                       GPUs run many times more slowly. If single precision is enough, write 0.1f and call sqrtf, expf \
                       and their like.";
    Some((waste, "floats are computed in double precision and rounded back".into(), explanation.into()))
}
