//! A kernel's source lines, instructions and inlined call chains, each with its counts.

use std::collections::HashMap;

use super::Details;
use super::columns::Columns;
use super::overview::percent;
use crate::Frame;
use crate::profile::Counter::{self, *};
use crate::profile::{Kernel, Key, Line, Measures, Section, SourceLine};
use crate::text::{Sources, printable, thousands};

const HOT_LINES: usize = 6;
const LONGEST_TEXT: usize = 72;
const UNSETTLED: &str = "~";

pub fn tables(kernel: &Kernel<'_>, section: Section, details: Details, sources: &Sources) -> Vec<String> {
    let mut lines = kernel.counts.lines(kernel.code);
    if details < Details::All {
        lines.sort_by_key(|line| std::cmp::Reverse(heat(&line.measures, section)));
        lines.truncate(HOT_LINES);
        lines.sort_by(|a, b| a.place.cmp(&b.place));
    }
    let (mut table, mut files) = (Table::new(kernel, "line", "source"), HashMap::new());
    for Line { place, measures, instructions } in &lines {
        let mut code: Vec<_> =
            instructions.iter().map(|it| (&kernel.code.instructions[it.index as usize], *it)).collect();
        code.sort_by_key(|(instruction, _)| instruction.isa_line);
        if place.file == kernel.code.isa_file() {
            table.row(name(place, sources), measures, &code[0].0.text);
            continue;
        }
        let source = files.entry(&place.file).or_insert_with(|| sources.read(&place.file)).as_deref();
        let text = source.and_then(|source| source.lines().nth((place.line as usize).checked_sub(1)?));
        table.row(name(place, sources), measures, text.unwrap_or_default().trim());
        for (instruction, counts) in code.iter().filter(|_| details == Details::All) {
            table.row(String::new(), &counts.measures, &format!("  {}", instruction.text));
        }
    }
    let mut text = table.columns.to_string();
    if lines.iter().any(|line| line.measures.schedule_dependent) {
        text += &format!("  {UNSETTLED} depends on the schedule, and is left out of comparisons\n");
    }
    for doubt in sources.doubts(lines.iter().map(|line| (line.place.file.as_str(), line.place.line))) {
        text += &format!("  {doubt}\n");
    }
    if lines.iter().all(|line| line.place.file == kernel.code.isa_file()) {
        text += "  compile with -lineinfo to see source lines\n";
    }
    [Some(text), (details == Details::All).then(|| chains(kernel, sources)).flatten()]
        .into_iter()
        .flatten()
        .collect()
}

/// A line is hot for what it makes warps wait, or without the model for the work that it asks for.
fn heat(measures: &Measures, section: Section) -> u64 {
    let waiting = match section {
        Section::Stalls => measures.modelled_stalls.sum(),
        _ => [GlobalSectors, LocalSectors, SharedWavefronts].map(|it| measures.counters[it]).iter().sum(),
    };
    let wasted =
        |[actual, ideal]: [Counter; 2]| measures.counters[actual].saturating_sub(measures.counters[ideal]);
    let waste =
        wasted([GlobalSectors, GlobalSectorsIdeal]) + wasted([SharedWavefronts, SharedWavefrontsIdeal]);
    measures.counters[WarpInstructions] + waiting + waste
}

fn name(place: &SourceLine, sources: &Sources) -> String {
    let file = sources.shorten(&place.file);
    let is_header = file.starts_with('<');
    printable(&format!(
        "{}:{}",
        if is_header { &file } else { file.rsplit('/').next().unwrap_or(&file) },
        place.line
    ))
}

fn chains(kernel: &Kernel<'_>, sources: &Sources) -> Option<String> {
    let mut chains = kernel.counts.chains(kernel.code);
    chains.retain(|chain| chain.frames.len() > 1);
    let place = |frame: &Frame| {
        frame
            .location()
            .map(|(file, line)| name(&SourceLine { file: file.into(), line }, sources))
            .unwrap_or_default()
    };
    let mut table = Table::new(kernel, "inlined line", "called from");
    for chain in &chains {
        let callers: Vec<_> = chain.frames[1..].iter().map(place).collect();
        table.row(place(&chain.frames[0]), &chain.measures, &callers.join(", "));
    }
    (!chains.is_empty()).then(|| table.columns.to_string())
}

struct Table {
    columns: Columns,
    all_stalls: u64,
}

impl Table {
    fn new(kernel: &Kernel<'_>, first: &str, last: &str) -> Table {
        let counts =
            ["", "instructions", "lanes", "divergent", "sectors", "local", "wavefronts", "modelled stalls"];
        let columns = Columns::new("<<>>>>>><<", [first].into_iter().chain(counts).chain([last]));
        Table { columns, all_stalls: kernel.counts.totals.modelled_stalls.sum() }
    }

    fn row(&mut self, name: String, measures: &Measures, text: &str) {
        let counters = &measures.counters;
        let cost = |actual: Counter, ideal: Counter| match (counters[actual], counters[ideal]) {
            (0, _) => String::new(),
            (actual, ideal) if actual == ideal => thousands(actual),
            (actual, ideal) => format!("{} ({:.1}x)", thousands(actual), actual as f64 / ideal as f64),
        };
        let stalls = &measures.modelled_stalls;
        let share = percent(stalls.sum(), self.all_stalls);
        let mut text = printable(&text.replace('\t', " "));
        if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
            text.replace_range(end.., "...");
        }
        self.columns.row([
            name,
            if measures.schedule_dependent { UNSETTLED.into() } else { String::new() },
            thousands(counters[WarpInstructions]),
            counters.active_lanes().map(|lanes| format!("{lanes:.1}")).unwrap_or_default(),
            cost(DivergentBranches, DivergentBranches),
            cost(GlobalSectors, GlobalSectorsIdeal),
            cost(LocalSectors, LocalSectorsIdeal),
            cost(SharedWavefronts, SharedWavefrontsIdeal),
            stalls.highest().map(|(stall, _)| format!("{share:>4} {}", stall.name())).unwrap_or_default(),
            text,
        ]);
    }
}
