//! A replay's verdict, and the elements that differ from the recording.

use annotate_snippets::{Group, Level};

use super::{TextRenderer, counted, help, note, notes, printable, thousands};
use crate::replay::{Comparison, Difference, Ending};

/// The JSON file has the rest.
const BUFFERS_SHOWN: usize = 10;

/// What the two runs are called.
struct Sides<'a> {
    earlier: &'a str,
    /// Before a value of each.
    labels: [&'a str; 2],
}

impl<'a> Sides<'a> {
    fn of(comparison: &'a Comparison) -> Self {
        match &comparison.translated_for {
            Some(gpu) => Self { earlier: "the PTX run", labels: ["PTX", gpu] },
            None => Self { earlier: "the recording", labels: ["recorded", "replayed"] },
        }
    }
}

impl TextRenderer {
    /// A report for each way in which the replay differs.
    pub fn differences(&self, comparison: &Comparison) -> Vec<String> {
        let Comparison { kernel, recorded, replayed, differences, .. } = comparison;
        let sides = Sides::of(comparison);
        if comparison.differs() && differences.is_empty() {
            let title = format!("`{kernel}` {recorded} in {}, but {replayed} now", sides.earlier);
            let advice = (*replayed == Ending::Succeeded)
                .then(|| help("if the code is unchanged, `warpglass check` on the capture looks for races and unset values"));
            return vec![self.render(differs(&title).elements(advice))];
        }
        differences.iter().take(BUFFERS_SHOWN).map(|difference| self.difference(difference, &sides)).collect()
    }

    fn difference(&self, difference: &Difference, sides: &Sides<'_>) -> String {
        let Sides { earlier, labels: [before, after] } = sides;
        let Difference { allocation, element, differing, first, .. } = difference;
        let buffer = match (allocation.argument, &allocation.name) {
            (Some(number), _) => format!("argument {number}"),
            (None, Some(name)) => format!("the variable `{name}`"),
            (None, None) => format!("the buffer at {:#x}", allocation.address),
        };
        let elements = counted(difference.elements, &format!("{} element", element.name()));
        let verb = if *differing == 1 { "differs" } else { "differ" };
        let title = format!("{} of the {elements} of {buffer} {verb} from {earlier}", thousands(*differing));

        let mut lines: Vec<String> = first
            .iter()
            .map(|sample| {
                format!("element {}: {before} {}, {after} {}", sample.index, sample.recorded, sample.replayed)
            })
            .collect();
        let unlisted = differing.saturating_sub(first.len() as u64);
        lines.extend((unlisted > 0).then(|| format!("and {} more", thousands(unlisted))));
        lines.extend(
            difference
                .largest_relative_error
                .map(|error| format!("the largest relative error is {error:.2e}")),
        );
        if let Some(api) = &allocation.api {
            let start = match difference.offset {
                0 => "it is".to_owned(),
                offset => format!("it starts {} into", counted(offset, "byte")),
            };
            let place = notes::place(&allocation.allocated_at, &self.sources).unwrap_or_default();
            lines.push(
                format!("{start} {} from {api} {place}", counted(allocation.size, "byte")).trim_end().into(),
            );
        }
        let advice = difference
            .type_is_guessed
            .then(|| help("the type of its elements is a guess; --type gives another"));
        self.render(differs(&title).elements(lines.iter().map(|line| note(line))).elements(advice))
    }
}

fn differs(title: &str) -> Group<'static> {
    Group::with_title(Level::ERROR.primary_title(printable(title)).id("replay"))
}

/// The last line of a replay.
pub fn verdict(comparison: &Comparison) -> String {
    let Comparison { kernel, device, recorded, replayed, compared, within_tolerance, .. } = comparison;
    let recording = match &comparison.translated_for {
        Some(_) => "the PTX run".into(),
        None => format!("the recording from {device}"),
    };
    let mut line = match (recorded, comparison.differences.len() as u64) {
        (Ending::Unfinished, _) => {
            format!("`{kernel}` {replayed}; it did not finish in {recording}, so nothing was compared")
        }
        _ if recorded != replayed => format!("`{kernel}` differs from {recording}"),
        (Ending::Failed { .. }, _) => format!("`{kernel}` {replayed}, as in {recording}"),
        (Ending::Succeeded, 0) => {
            format!("`{kernel}` matches {recording}: {} compared", counted(*compared, "allocation"))
        }
        (Ending::Succeeded, buffers) => {
            format!("`{kernel}` differs from {recording} in {}", counted(buffers, "buffer"))
        }
    };
    if let Some(gpu) = &comparison.translated_for {
        line = format!("on {gpu}, {line}");
    }
    if *within_tolerance > 0 {
        line += &format!("; {} within the tolerance but not identical", counted(*within_tolerance, "float"));
    }
    if comparison.overlapped && comparison.differs() {
        line += "; other work ran during the recording, and may be the cause";
    }
    line
}
