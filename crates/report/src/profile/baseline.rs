//! Comparing a profile with an earlier one, kernel by kernel.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::FORMAT_VERSION;
use super::{Counter, Counters, Key, Profile, Section, SourceLine};

/// The counters in which more is worse, and to which a threshold applies unless it names another.
const COSTS: [Counter; 8] = [
    Counter::WarpInstructions,
    Counter::FlopsF64,
    Counter::DivergentBranches,
    Counter::Barriers,
    Counter::GlobalSectors,
    Counter::LocalSectors,
    Counter::SharedWavefronts,
    Counter::AtomicConflicts,
];

/// What a comparison needs of a profile.
#[derive(Debug, Default)]
pub struct Baseline {
    section: Section,
    /// By full name.
    kernels: BTreeMap<String, Work>,
}

/// All launches of a kernel.
#[derive(Debug, Default)]
struct Work {
    launches: u64,
    is_partial: bool,
    /// Files go by their names alone, since two builds seldom share a folder. The flag marks a schedule-dependent line.
    lines: BTreeMap<SourceLine, (Counters, bool)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    NotAProfile(String),
    Version(u64),
}

/// How many percent a counter, or else every cost, may grow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    pub counter: Option<Counter>,
    pub percent: f64,
}

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    pub kernels: Vec<KernelChanges>,
    /// Kernels that only one side ran, or that did not finish on one.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub partial: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct KernelChanges {
    pub full_name: String,
    /// Before, and now.
    pub launches: [u64; 2],
    pub schedule_dependent_lines: usize,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub counter: &'static str,
    pub before: u64,
    pub after: u64,
    /// Whether it grew by more than its threshold.
    pub regressed: bool,
    /// The line that changed most in the same direction, if both sides have the same lines.
    pub mostly_at: Option<SourceLine>,
}

#[derive(Deserialize)]
struct StoredVersion {
    version: u64,
}

#[derive(Deserialize)]
struct Stored {
    #[serde(default)]
    section: Section,
    launches: Vec<StoredLaunch>,
}

#[derive(Deserialize)]
struct StoredLaunch {
    full_name: String,
    partial: bool,
    lines: Vec<StoredLine>,
}

#[derive(Deserialize)]
struct StoredLine {
    file: String,
    line: u32,
    schedule_dependent: bool,
    #[serde(flatten)]
    rest: HashMap<String, Value>,
}

impl Baseline {
    pub fn from_json(text: &[u8]) -> Result<Baseline, Unreadable> {
        let text = &crate::input::text(text);
        let malformed = |error: serde_json::Error| Unreadable::NotAProfile(error.to_string());
        let StoredVersion { version } = serde_json::from_str(text).map_err(malformed)?;
        if version != u64::from(FORMAT_VERSION) {
            return Err(Unreadable::Version(version));
        }
        let Stored { section, launches } = serde_json::from_str(text).map_err(malformed)?;
        let mut kernels = BTreeMap::<_, Work>::new();
        for launch in launches {
            let work = kernels.entry(launch.full_name).or_default();
            (work.launches, work.is_partial) = (work.launches + 1, work.is_partial || launch.partial);
            for StoredLine { file, line, schedule_dependent, rest } in launch.lines {
                let count = |&counter: &Counter| {
                    let missing =
                        || Unreadable::NotAProfile(format!("a line has no count of {}", counter.name()));
                    Ok((counter, rest.get(counter.name()).and_then(Value::as_u64).ok_or_else(missing)?))
                };
                let counters = Counter::ALL.iter().filter(|counter| counter.section() <= section).map(count);
                work.add(&file, line, &counters.collect::<Result<_, _>>()?, schedule_dependent);
            }
        }
        Ok(Baseline { section, kernels })
    }

    fn of(profile: &Profile) -> Baseline {
        let mut kernels = BTreeMap::<_, Work>::new();
        for kernel in profile.kernels() {
            let work = kernels.entry(kernel.code.full_name.clone()).or_default();
            work.launches += kernel.launches.len() as u64;
            work.is_partial |= kernel.is_partial();
            for line in kernel.counts.lines(kernel.code) {
                let (place, measures) = (line.place, line.measures);
                work.add(&place.file, place.line, &measures.counters, measures.schedule_dependent);
            }
        }
        Baseline { section: profile.section, kernels }
    }

    /// Whether a counter can be compared with that of a profile which collects `section`. Distinct bytes cannot, since
    /// those of lines do not add up.
    pub fn has(&self, counter: Counter, section: Section) -> bool {
        counter.section() <= self.section.min(section) && counter != Counter::GlobalBytesDistinct
    }

    pub fn compare(&self, profile: &Profile, thresholds: &[Threshold]) -> Changes {
        let (now, mut found) = (Baseline::of(profile), Changes::default());
        let counters: Vec<_> = Counter::ALL.iter().copied().filter(|&it| self.has(it, now.section)).collect();
        found.removed =
            self.kernels.keys().filter(|name| !now.kernels.contains_key(*name)).cloned().collect();
        for (name, after) in now.kernels {
            match self.kernels.get(&name) {
                None => found.added.push(name),
                Some(before) if before.is_partial || after.is_partial => found.partial.push(name),
                Some(before) => found.kernels.push(changes(name, [before, &after], &counters, thresholds)),
            }
        }
        found
    }
}

impl Work {
    fn add(&mut self, file: &str, line: u32, counters: &Counters, is_schedule_dependent: bool) {
        let file =
            Path::new(file).file_name().map_or(file.into(), |name| name.to_string_lossy().into_owned());
        let (sums, is_marked) = self.lines.entry(SourceLine { file, line }).or_default();
        *sums += counters;
        *is_marked |= is_schedule_dependent;
    }

    fn marks(&self, place: &SourceLine) -> bool {
        self.lines.get(place).is_some_and(|&(_, is_marked)| is_marked)
    }

    fn unmarked(&self) -> impl Iterator<Item = &SourceLine> {
        self.lines.keys().filter(|place| !self.marks(place))
    }
}

fn changes(
    full_name: String,
    sides: [&Work; 2],
    counters: &[Counter],
    thresholds: &[Threshold],
) -> KernelChanges {
    let [before, after] = sides;
    // One run can mark a line that another does not, and only the lines of a wait may run in just one. After an edit,
    // though, a number no longer means the same line on both sides.
    let has_all = |work: &Work, other: &Work| other.unmarked().all(|place| work.lines.contains_key(place));
    let lines_agree = has_all(before, after) && has_all(after, before);
    let is_steady = |place: &&SourceLine| !(lines_agree && (before.marks(place) || after.marks(place)));
    let steady =
        sides.map(|work| work.unmarked().filter(is_steady).map(|place| (place, &work.lines[place].0)));
    let steady = steady.map(Vec::from_iter);
    let change = |&counter: &Counter| {
        let sum = |lines: &Vec<(_, &Counters)>| {
            lines.iter().fold(0u64, |sum, (_, it)| sum.saturating_add(it[counter]))
        };
        let [before, after] = steady.each_ref().map(sum);
        let direction = (i128::from(after) - i128::from(before)).signum();
        let pairs = steady[0].iter().zip(&steady[1]).filter(|_| lines_agree);
        let most = pairs.max_by_key(|((_, old), (_, new))| {
            direction * (i128::from(new[counter]) - i128::from(old[counter]))
        });
        let allowed = allowance(counter, thresholds).map(|percent| before as f64 * percent / 100.0);
        (before != after).then(|| Change {
            counter: counter.name(),
            before,
            after,
            regressed: allowed.is_some_and(|allowed| after.saturating_sub(before) as f64 > allowed),
            mostly_at: most.map(|((place, _), _)| (*place).clone()),
        })
    };
    KernelChanges {
        full_name,
        launches: sides.map(|work| work.launches),
        schedule_dependent_lines: after.lines.len() - steady[1].len(),
        changes: counters.iter().filter_map(change).collect(),
    }
}

/// The last threshold that names the counter, or else the last that names none.
fn allowance(counter: Counter, thresholds: &[Threshold]) -> Option<f64> {
    let last = |wanted| thresholds.iter().rfind(|threshold| threshold.counter == wanted);
    last(Some(counter)).or(last(None).filter(|_| COSTS.contains(&counter))).map(|threshold| threshold.percent)
}

impl Changes {
    pub fn regressions(&self) -> u64 {
        self.kernels.iter().flat_map(|kernel| &kernel.changes).filter(|change| change.regressed).count()
            as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line has a number, a count of instructions and a mark.
    fn work(lines: &[(u32, u64, bool)]) -> Work {
        let mut work = Work::default();
        for &(line, count, is_marked) in lines {
            work.add(
                "/src/k.cu",
                line,
                &Counters::from_iter([(Counter::WarpInstructions, count)]),
                is_marked,
            );
        }
        work
    }

    fn change(before: &[(u32, u64, bool)], after: &[(u32, u64, bool)], percent: f64) -> Option<Change> {
        let thresholds = [Threshold { counter: None, percent }];
        changes(String::new(), [&work(before), &work(after)], Counter::ALL, &thresholds).changes.pop()
    }

    #[test]
    fn growth_up_to_the_threshold_is_no_regression() {
        let regressed = |after| change(&[(1, 200, false)], &[(1, after, false)], 5.0).unwrap().regressed;
        assert_eq!([100, 210, 211].map(regressed), [false, false, true]);
    }

    #[test]
    fn a_line_that_either_run_marks_is_left_out() {
        let quiet = [(1, 10, false), (2, 4, false), (3, 7, true)];
        let contended = [(1, 10, false), (2, 8, true), (3, 900, true), (4, 50, true)];
        assert!(change(&quiet, &contended, 0.0).is_none() && change(&contended, &quiet, 0.0).is_none());
    }

    #[test]
    fn after_lines_have_moved_each_side_keeps_its_own_marks() {
        assert!(change(&[(1, 10, false), (2, 7, true)], &[(2, 10, false), (3, 90, true)], 0.0).is_none());
    }

    #[test]
    fn the_line_that_grew_most_is_named() {
        let found =
            change(&[(1, 10, false), (2, 10, false)], &[(1, 40, false), (2, 11, false)], 0.0).unwrap();
        assert_eq!(found.mostly_at, Some(SourceLine { file: "k.cu".into(), line: 1 }));
    }

    #[test]
    fn a_threshold_that_names_a_counter_comes_before_the_general_one() {
        let named = Threshold { counter: Some(Counter::GlobalSectors), percent: 50.0 };
        let thresholds = [named, Threshold { counter: None, percent: 1.0 }];
        let counters = [Counter::GlobalSectors, Counter::Barriers, Counter::FlopsF32];
        assert_eq!(counters.map(|counter| allowance(counter, &thresholds)), [Some(50.0), Some(1.0), None]);
    }
}
