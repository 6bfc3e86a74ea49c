//! Misused barriers and masks.
//!
//! The instruction set finds most of these by itself. Two need a history, which is kept here: lanes that went round
//! an aligned barrier and then did more than exit, and a barrier object that is initialised again in mid-phase.

use lanes::Mask;
use machine::fault::{Access, Thread};
use machine::observe::{At, MemoryAccess, Misuse, ObjectOperation, Synchronisation, Target};
use machine::{LanePosition, Waiting};
use report::protocol::Checks;
use report::{Finding, Kind, Site};

use crate::findings::Findings;
use crate::site::site;
use crate::waiting::activity;

const OBJECT_BYTES: u64 = 8;

#[derive(Default)]
pub struct BlockSync {
    bypasses: Vec<Bypass>,
    /// The offsets of the barrier objects whose current phase has had an arrival.
    objects_in_use: Vec<u32>,
}

/// Lanes that have gone round an aligned barrier at which others of their warp wait.
struct Bypass {
    warp: u32,
    lanes: Mask,
    /// Those of them that have since used shared or global memory.
    active: Mask,
    may_be_merged: bool,
    key: u64,
    waiting: Mask,
    first_waiting: Thread,
    first_passing: Thread,
}

impl BlockSync {
    pub fn start(&mut self) {
        self.bypasses.clear();
        self.objects_in_use.clear();
    }

    /// Whether [`BlockSync::access`] has any use for a load.
    pub fn follows_loads(&self) -> bool {
        !self.bypasses.is_empty()
    }

    #[inline]
    pub fn access(&mut self, at: &At<'_>, access: &MemoryAccess<'_>) {
        let is_store = access.access == Access::Write;
        for bypass in self.bypasses.iter_mut().filter(|bypass| bypass.warp == at.warp) {
            if !(is_store && bypass.may_be_merged) {
                bypass.active |= bypass.lanes & at.lanes;
            }
        }
        if is_store && matches!(access.target, Target::Shared) {
            let overlaps = |object: u64, offset: u64| {
                offset < object + OBJECT_BYTES && object < offset + u64::from(access.size)
            };
            self.objects_in_use.retain(|&object| {
                !at.lanes.into_iter().any(|lane| overlaps(object.into(), access.offsets.at(lane)))
            });
        }
    }

    /// Whether [`BlockSync::synchronise`] could do anything with an event.
    #[inline]
    pub fn needs(&self, event: &Synchronisation) -> bool {
        !self.bypasses.is_empty() || matches!(event, Synchronisation::Object { .. })
    }

    pub fn synchronise(&mut self, findings: &Findings, at: &At<'_>, event: Synchronisation) {
        match event {
            // Another block can complete a phase, and this one would not hear of that.
            Synchronisation::Object { .. } if at.running.launch.tiling().size() > 1 => {}
            Synchronisation::Object { offset, operation } => self.operate(findings, at, offset, operation),
            // Lanes that come to a barrier after all are judged by which one it is.
            Synchronisation::Arrive { .. }
            | Synchronisation::ArriveInCluster { .. }
            | Synchronisation::PassInCluster => self.forget(at),
            Synchronisation::Exit => {
                let is_guilty =
                    |bypass: &mut Bypass| bypass.warp == at.warp && !(bypass.active & at.lanes).is_empty();
                for bypass in self.bypasses.extract_if(.., is_guilty) {
                    findings.add(
                        (bypass.key, Kind::BarrierDivergence),
                        at.into(),
                        bypass.waiting.count().into(),
                        || bypass.describe(at),
                    );
                }
                self.forget(at);
            }
            _ => {}
        }
    }

    fn forget(&mut self, at: &At<'_>) {
        self.bypasses.retain_mut(|bypass| {
            if bypass.warp == at.warp {
                bypass.lanes -= at.lanes;
                bypass.active -= at.lanes;
            }
            !bypass.lanes.is_empty()
        });
    }

    fn operate(&mut self, findings: &Findings, at: &At<'_>, offset: u32, operation: ObjectOperation) {
        let known = self.objects_in_use.iter().position(|&object| object == offset);
        match (operation, known) {
            (ObjectOperation::Arrive { .. }, None) => self.objects_in_use.push(offset),
            (ObjectOperation::CompletePhase | ObjectOperation::Invalidate, Some(index)) => {
                self.objects_in_use.swap_remove(index);
            }
            (ObjectOperation::Initialise, Some(index)) => {
                self.objects_in_use.swap_remove(index);
                let rule = "an mbarrier is initialised again while its phase has arrivals, which are lost";
                findings
                    .add((at.code.key(), rule), at.into(), 1, || barrier_object(rule).with_site(here(at)));
            }
            _ => {}
        }
    }

    pub fn misuse(&mut self, findings: &Findings, checks: &Checks, at: &At<'_>, misuse: Misuse) {
        // On a GPU those lanes wait for ever, which no choice of checks may hide.
        let is_wanted = match misuse {
            Misuse::NeverArrive { .. } => true,
            Misuse::Unawaited { .. } => checks.races,
            _ => checks.synchronization,
        };
        if !is_wanted {
            return;
        }
        let add = |kind: Kind, describe: &dyn Fn() -> Finding| {
            findings.add((at.code.key(), kind), at.into(), at.lanes.count().into(), describe);
        };
        match &misuse {
            Misuse::BypassedBarrier { others, may_be_merged } => self.bypasses.push(Bypass {
                warp: at.warp,
                lanes: others.lanes,
                active: Mask::NONE,
                may_be_merged: *may_be_merged,
                key: at.code.key(),
                waiting: at.lanes,
                first_waiting: at.thread(leader(at.lanes)),
                first_passing: first_of(at, others),
            }),
            Misuse::DivergentBarrier { others } => add(Kind::BarrierDivergence, &|| {
                let doing = match others.waiting {
                    Waiting::Barrier(_) => "wait at another barrier",
                    Waiting::No => "go round it and carry on",
                    _ => "wait at a warp-wide operation",
                };
                let note =
                    format!("lanes {} {doing}{}", list(others.lanes), line_of(at, &first_of(at, others)));
                divergence(here(at), at.lanes).with_note(note)
            }),
            Misuse::Unawaited { value, wait, load } => add(Kind::Race, &|| {
                let loader = Thread { stack: load.clone(), ..at.thread(leader(at.lanes)) };
                Finding::error(
                    Kind::Race,
                    format!("{value} is used before the `{wait}` that covers its load"),
                )
                .with_site(here(at).with_label("this may see the old value"))
                .with_site(
                    site(&*at.running.launch.kernel, &loader).with_label("the load is still in flight"),
                )
                .with_remedy(format!("put `{wait}(0)` between the load and the use"))
            }),
            Misuse::NotInOwnMask { mask } => add(Kind::InvalidMask, &|| {
                Finding::error(
                    Kind::InvalidMask,
                    format!("lane {} is missing from its own mask, {mask:?}", leader(at.lanes)),
                )
                .with_site(here(at).with_label(format!("left out: lanes {}", list(at.lanes))))
                .with_remedy("name every lane that executes the call, or let only the named lanes execute it")
            }),
            Misuse::MismatchedMasks { mask, other, other_mask } => add(Kind::InvalidMask, &|| {
                let lane = leader(at.lanes);
                let message =
                    format!("lane {lane}'s mask, {mask:?}, names lane {other}, whose mask is {other_mask:?}");
                Finding::error(Kind::InvalidMask, message)
                    .with_site(here(at))
                    .with_remedy("all the lanes that a mask names must pass that same mask")
            }),
            Misuse::NeverArrive { mask, others } => {
                add(Kind::InvalidMask, &|| never_arrive(at, *mask, others))
            }
        }
    }
}

impl Bypass {
    fn describe(&self, at: &At<'_>) -> Finding {
        let note = format!(
            "lanes {} go round it and carry on{}",
            list(self.lanes),
            line_of(at, &self.first_passing)
        );
        divergence(site(&*at.running.launch.kernel, &self.first_waiting), self.waiting).with_note(note)
    }
}

fn divergence(barrier: Site, lanes: Mask) -> Finding {
    Finding::error(Kind::BarrierDivergence, "only some lanes of a warp execute a barrier that needs them all")
        .with_site(barrier.with_label(format!("reached by lanes {}", list(lanes))))
        .with_remedy("move the barrier out of the branch, or make the condition the same for the whole block")
}

fn never_arrive(at: &At<'_>, mask: Mask, others: &LanePosition) -> Finding {
    let doing = match others.waiting {
        Waiting::Lanes(_) => "at another warp-wide operation, or at one with another mask".into(),
        waiting => activity(waiting).unwrap_or_default(),
    };
    let absent = list(others.lanes);
    Finding::error(Kind::InvalidMask, format!("the mask {mask:?} names lanes that never arrive"))
        .with_site(here(at).with_label(format!("reached by lanes {}", list(at.lanes))))
        .with_note(format!("lanes {absent} are {doing}{}", line_of(at, &first_of(at, others))))
        .with_remedy("name only the lanes that get here, for example with __ballot_sync before the branch")
}

pub fn barrier_object(rule: &str) -> Finding {
    Finding::error(Kind::BarrierDivergence, rule).with_remedy(
        "initialise an mbarrier once, with the number of arrivals in each phase, and synchronise the block before using it",
    )
}

fn leader(lanes: Mask) -> usize {
    lanes.lowest().unwrap_or(0)
}

fn here(at: &At<'_>) -> Site {
    site(&*at.running.launch.kernel, &at.thread(leader(at.lanes)))
}

fn first_of(at: &At<'_>, others: &LanePosition) -> Thread {
    Thread { stack: others.stack.clone(), ..at.thread(leader(others.lanes)) }
}

/// Such as ", at scan.cu:40". Lanes that are only held up are no site of the finding, since they did nothing wrong.
fn line_of(at: &At<'_>, thread: &Thread) -> String {
    let frames = site(&*at.running.launch.kernel, thread).frames;
    let location = report::user_frame(&frames).and_then(|frame| frame.location());
    location
        .map(|(file, line)| format!(", at {}:{line}", file.rsplit('/').next().unwrap_or(file)))
        .unwrap_or_default()
}

/// Such as "0-3, 8", or the mask itself if that is shorter.
fn list(lanes: Mask) -> String {
    const MOST_RUNS: usize = 3;
    let runs = report::numbers::runs(lanes);
    if runs.len() <= MOST_RUNS { runs.join(", ") } else { format!("{lanes:?}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_are_listed_as_runs_unless_there_are_many() {
        assert_eq!(
            [0x10f, 0xffff_0000, 0x55].map(|bits| list(Mask(bits))),
            ["0-3, 8", "16-31", "0x00000055"]
        );
    }
}
