//! What `warpglass profile` does before and after the run that it shares with the other tools.

use std::path::Path;

use report::profile::{Baseline, Counter, Key, Unreadable};
use report::text::counted;
use report::{Failure, Results};

use crate::options::ProfileOptions;
use crate::terminal::Terminal;

const HOW_TO_MAKE: &str = "make one with `warpglass profile --json FILE`";

/// It is read before the run, which may be long, and which may write its own profile to the same file.
pub fn load_baseline(options: &ProfileOptions) -> Result<Option<Baseline>, Failure> {
    let Some(path) = &options.baseline else { return Ok(None) };
    let baseline = read(path)?;
    let mut named = options.threshold.iter().filter_map(|threshold| threshold.counter);
    match named.find(|&counter| !baseline.has(counter, options.section())) {
        Some(counter) => Err(Failure::new(
            format!("{} cannot be compared with {}", counter.name(), path.display()),
            "give --threshold a counter that both runs collect, other than global_bytes_distinct",
        )),
        None => Ok(Some(baseline)),
    }
}

fn read(path: &Path) -> Result<Baseline, Failure> {
    let name = path.display();
    let text = report::input::read(path, report::input::LARGEST_FILE)
        .map_err(|error| Failure::new(format!("cannot read the baseline {name}: {error}"), HOW_TO_MAKE))?;
    Baseline::from_json(&text).map_err(|error| match error {
        Unreadable::NotAProfile(why) => Failure::new(format!("{name} is not a profile: {why}"), HOW_TO_MAKE),
        Unreadable::Version(version) => Failure::new(
            format!("{name} is a profile of version {version}, which this Warpglass does not know"),
            format!("upgrade Warpglass, or {HOW_TO_MAKE}"),
        ),
    })
}

/// Puts the profile together, compares it and shows it. It fails if a threshold had nothing to apply to.
pub fn conclude(
    options: &ProfileOptions,
    baseline: Option<&Baseline>,
    terminal: &mut Terminal,
    results: &mut Results,
) -> Result<(), Failure> {
    results.profile = std::mem::take(&mut results.records).finish(options.section());
    if !results.profile.launches.is_empty() {
        terminal.profile(&results.profile, options);
    } else if results.unchecked.launches > 0 {
        terminal.remark("no launch was profiled, since the filters left out every one");
    } else if results.findings().is_empty() {
        terminal.remark("no launch was profiled, since none ran to its end");
    }
    let lost = results.unprofiled_launches();
    if lost > 0 && !results.profile.launches.is_empty() {
        terminal.remark(&format!("the profile lacks {lost} of the launches, which did not run to their end"));
    }
    let Some(baseline) = baseline else { return Ok(()) };
    if !baseline.has(Counter::GlobalSectors, options.section()) {
        terminal.remark("memory counters are not compared, since one of the two runs did not collect them");
    }
    let changes = results.changes.insert(baseline.compare(&results.profile, &options.threshold));
    terminal.changes(changes);
    match changes.regressions() {
        _ if options.threshold.is_empty() => {}
        _ if changes.kernels.is_empty() => {
            return Err(Failure::new(
                "no kernel could be compared with the baseline, so the threshold checked nothing",
                "profile the same program with the same filters, or make a new baseline",
            ));
        }
        0 if lost > 0 => {
            return Err(Failure::new(
                "some launches were not profiled, so the threshold could not check them",
                "have the program wait for its launches before it ends",
            ));
        }
        0 => terminal.remark("no regression beyond the threshold"),
        count => terminal.remark(&format!("{} beyond the threshold", counted(count, "regression"))),
    }
    Ok(())
}
