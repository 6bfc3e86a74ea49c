//! Gathering a launch's findings, so that the repeats of one mistake become one finding with a count.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use machine::Launch;
use machine::observe::At;
use parking_lot::Mutex;
use report::Finding;

use crate::site;

/// A launch that runs long, or never ends, hands over what it has this often.
const PATIENCE: Duration = Duration::from_secs(1);

/// Where findings go. It is called on any thread.
pub type Reporter = Arc<dyn Fn(Finding) + Send + Sync>;

/// Hears of each mistake of a launch as soon as it is known, with the [`Rank::time`] at which it was made.
pub type Herald = fn(&Finding, &Launch, u64);

/// Which of a mistake's repeats is described: the lowest, so that it does not depend on the schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub block: u64,
    pub warp: u32,
    /// Under a debugger, the launch's time just before the guilty instruction.
    pub time: u64,
}

impl From<&At<'_>> for Rank {
    fn from(at: &At<'_>) -> Rank {
        Rank { block: at.block, warp: at.warp, time: at.time }
    }
}

pub struct Findings {
    reporter: Reporter,
    herald: Option<(Herald, Arc<Launch>)>,
    state: Mutex<State>,
}

struct State {
    /// In the order in which they were first found.
    found: Vec<(Rank, Finding)>,
    places: HashMap<u64, usize>,
    since: Instant,
}

impl Findings {
    pub fn new(reporter: Reporter, herald: Option<(Herald, Arc<Launch>)>) -> Findings {
        Findings {
            reporter,
            herald,
            state: Mutex::new(State { found: Vec::new(), places: HashMap::new(), since: Instant::now() }),
        }
    }

    /// Counts `count` more repeats of `mistake`. `describe` runs only if this one is the lowest so far.
    pub fn add(&self, mistake: impl Hash, rank: Rank, count: u64, describe: impl FnOnce() -> Finding) {
        let mut hasher = DefaultHasher::new();
        mistake.hash(&mut hasher);
        let State { found, places, since } = &mut *self.state.lock();
        let place = *places.entry(hasher.finish()).or_insert(found.len());
        match found.get_mut(place) {
            Some((lowest, finding)) if rank < *lowest => {
                (*lowest, *finding) = (rank, Finding { count: finding.count + count, ..describe() });
            }
            Some((_, finding)) => finding.count += count,
            None => {
                let finding = Finding { count, ..describe() };
                if let Some((herald, launch)) = &self.herald {
                    herald(&finding, launch, rank.time);
                    // The debugger shows it first.
                    *since = Instant::now();
                }
                found.push((rank, finding));
            }
        }
    }

    pub fn flush_if_due(&self, launch: &Launch) {
        if self.state.lock().since.elapsed() >= PATIENCE {
            self.flush(launch);
        }
    }

    /// Reports what has been found. Those that name no kernel or launch get this one.
    pub fn flush(&self, launch: &Launch) {
        let mut state = self.state.lock();
        state.since = Instant::now();
        state.places.clear();
        state.found.sort_by_key(|(rank, _)| *rank);
        for (_, finding) in state.found.drain(..) {
            (self.reporter)(site::in_launch(finding, launch));
        }
    }
}
