//! Saying where the threads of an unfinished launch are, and what they wait for.

use std::time::Duration;

use machine::fault::{Gathering, Space};
use machine::{Arrival, Launch, Waiting};
use report::numbers::counted;
use report::{Finding, Kind, LaunchStatus, Platform, Site, WarpGroup};

use crate::site::{base_name, site};

/// A finding shows this many of the places where threads are.
const PLACES: usize = 4;

pub fn activity(waiting: Waiting) -> Option<String> {
    match waiting {
        Waiting::No => None,
        Waiting::Barrier(Arrival::NAMED..Arrival::BARRIERS) => {
            Some("waiting for the rest of a warpgroup".into())
        }
        Waiting::Barrier(number) => Some(format!("waiting at {}", Arrival::name(number))),
        Waiting::Lanes(lanes) => Some(format!("waiting for lanes {lanes:?}")),
        Waiting::Memory => Some("polling memory".into()),
        Waiting::Loop => Some("repeating a loop".into()),
    }
}

pub fn status(status: &machine::LaunchStatus, platform: Platform) -> LaunchStatus {
    let launch = &status.launch;
    let group = |at: &Gathering| WarpGroup {
        count: at.warps,
        site: Site { label: activity(at.waiting), ..site(&*launch.kernel, &at.first) },
    };
    LaunchStatus {
        kernel: base_name(launch.kernel.name()),
        platform,
        grid: launch.grid.into(),
        block: launch.block.into(),
        blocks_done: status.finished_blocks,
        elapsed: status.elapsed,
        warps: status.warps.iter().map(group).collect(),
    }
}

pub fn deadlock(launch: &Launch, gatherings: &[Gathering]) -> Finding {
    let group = if launch.tiling().size() > 1 { "cluster" } else { "block" };
    hang(format!("the threads of a {group} wait for each other and none can go on"), launch, gatherings)
        .with_remedy("every thread that a barrier or a mask names must reach it, or exit")
}

pub fn timeout(launch: &Launch, limit: Duration, gatherings: &[Gathering]) -> Finding {
    hang(format!("the launch was still running after {} s", limit.as_secs_f64()), launch, gatherings)
        .with_remedy("if it is only slow, raise --timeout")
}

/// The places, with those that most likely hold up the others first.
pub fn by_guilt(gatherings: &[Gathering]) -> Vec<&Gathering> {
    let mut places = Vec::from_iter(gatherings);
    places.sort_by_key(|at| {
        let is_at_barrier = matches!(at.waiting, Waiting::Barrier(_));
        let watches_shared = at.watched.as_ref().map(|watched| watched.space == Space::Shared);
        let polls = at.waiting == Waiting::Memory;
        (is_at_barrier, !polls, watches_shared.is_none(), watches_shared, std::cmp::Reverse(at.threads))
    });
    places
}

pub fn hang(message: String, launch: &Launch, gatherings: &[Gathering]) -> Finding {
    let places = by_guilt(gatherings);
    let (shown, others) = places.split_at(places.len().min(PLACES));
    let mut finding = Finding::error(Kind::Hang, message);
    for at in shown {
        let label = format!(
            "{} {}",
            counted(at.threads, "thread"),
            activity(at.waiting).as_deref().unwrap_or("running")
        );
        finding.sites.push(site(&*launch.kernel, &at.first).with_label(label));
    }
    let elsewhere: u64 = others.iter().map(|at| at.threads).sum();
    finding.notes.extend((elsewhere > 0).then(|| format!("{} elsewhere", counted(elsewhere, "more thread"))));
    finding
}
