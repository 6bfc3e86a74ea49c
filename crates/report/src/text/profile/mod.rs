//! A profile as a person reads it.

mod changes;
mod columns;
mod lines;
mod overview;

use annotate_snippets::{Group, Level};

use self::columns::Columns;
use super::{TextRenderer, counted, excerpt, help, printable, thousands, words};
use crate::profile::{Advice, Counter, Graph, Kernel, Launch, Measures, Profile, Section};
use crate::{Frame, Platform, Site};

/// How many kernels and pieces of advice are shown unless all are asked for.
const KERNELS_SHOWN: usize = 8;
const ADVICE_SHOWN: usize = 3;
const PROSE_WIDTH: usize = 100;

/// How launches are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Each kernel's sums.
    Totals,
    EachLaunch,
    /// The least, the mean and the most of each kernel's launches, on all devices or on each.
    PerKernel,
    PerDevice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Details {
    Header,
    /// The hot lines and the first advice too.
    Body,
    All,
}

impl TextRenderer {
    pub fn profile(&self, profile: &Profile, grouping: Grouping, details: Details) -> String {
        let mut kernels = groups(profile, grouping);
        let mut hidden = 0;
        if grouping == Grouping::Totals {
            let cost = |kernel: &Kernel<'_>| {
                (kernel.counts.modelled_cycles, kernel.counts.totals.counters[Counter::WarpInstructions])
            };
            kernels.sort_by_key(|kernel| std::cmp::Reverse((kernel.is_partial(), cost(kernel))));
            if details < Details::All {
                let has_no_advice = |kernel: &mut Kernel<'_>| kernel.counts.advice(kernel.code).is_empty();
                hidden = kernels.extract_if(kernels.len().min(KERNELS_SHOWN).., has_no_advice).count() as u64;
            }
        }
        let mut parts = Vec::new();
        for kernel in &kernels {
            let figures = match grouping {
                Grouping::Totals | Grouping::EachLaunch => overview::sums(kernel, profile.section, details),
                Grouping::PerKernel | Grouping::PerDevice => overview::spread(kernel, profile.section),
            };
            parts.push(format!("{}\n{figures}", title(kernel, grouping)));
            if details > Details::Header {
                parts.extend(lines::tables(kernel, profile.section, details, &self.sources));
                let shown = if details == Details::All { usize::MAX } else { ADVICE_SHOWN };
                let advice = kernel.counts.advice(kernel.code);
                parts.extend(advice.iter().take(shown).map(|advice| self.advice(advice)));
            }
        }
        if hidden > 0 {
            parts.push(format!(
                "{} not shown; --print-details all shows all\n",
                counted(hidden, "cheaper kernel")
            ));
        }
        parts.extend(profile.graphs().iter().map(|graph| graph_table(graph, profile.section)));
        parts.join("\n")
    }

    fn advice(&self, advice: &Advice) -> String {
        let frame = Frame {
            file: Some(advice.place.file.clone()),
            line: Some(advice.place.line),
            ..Frame::default()
        };
        let title = Level::NOTE.with_name("advice").primary_title(printable(&advice.headline));
        self.render(
            Group::with_title(title.id(<&str>::from(advice.kind)))
                .elements(excerpt::of_site(
                    &Site::host(vec![frame]),
                    Platform::default(),
                    None,
                    None,
                    &self.sources,
                ))
                .element(help(&wrap(&advice.explanation))),
        )
    }
}

fn groups(profile: &Profile, grouping: Grouping) -> Vec<Kernel<'_>> {
    match grouping {
        Grouping::Totals | Grouping::PerKernel => profile.kernels(),
        Grouping::EachLaunch => {
            profile.launches.iter().flat_map(|launch| profile.kernels_among([launch])).collect()
        }
        Grouping::PerDevice => {
            let mut launches = Vec::from_iter(&profile.launches);
            launches.sort_by_key(|launch| launch.device);
            let by_device = launches.chunk_by(|a, b| a.device == b.device);
            by_device.flat_map(|launches| profile.kernels_among(launches.iter().copied())).collect()
        }
    }
}

/// `blur<<<4, 256>>>: 3 launches on sm_80`
fn title(kernel: &Kernel<'_>, grouping: Grouping) -> String {
    let first = kernel.launches[0];
    let shape =
        |launch: &Launch| words::launch_shape(launch.grid, launch.block, launch.dynamic_shared.into());
    let is_uniform = kernel.launches.iter().all(|launch| shape(launch) == shape(first));
    let launches = match grouping {
        Grouping::EachLaunch => format!("launch {}", first.number),
        _ => words::launches(kernel.launches.len() as u64),
    };
    let device = match grouping {
        Grouping::EachLaunch | Grouping::PerDevice => format!("device {} ({})", first.device, first.gpu),
        Grouping::Totals | Grouping::PerKernel => first.gpu.clone(),
    };
    printable(&format!(
        "{}{}: {launches} on {device}{}",
        kernel.code.qualified_name,
        if is_uniform { shape(first) } else { String::new() },
        if kernel.is_partial() { "; partial counts, up to where it was ended" } else { "" },
    ))
}

fn graph_table(graph: &Graph<'_>, section: Section) -> String {
    let shown = [Counter::WarpInstructions, Counter::GlobalSectors, Counter::SharedWavefronts];
    let mut table =
        Columns::new("<<>>>>", ["node", "kernel", "launches", "instructions", "sectors", "wavefronts"]);
    let mut row = |node: String, name: &str, launches: usize, measures: &Measures| {
        let count =
            |counter: Counter| (counter.section() <= section).then(|| thousands(measures.counters[counter]));
        let heading = [node, printable(name), thousands(launches as u64)];
        table.row(heading.into_iter().chain(shown.map(|counter| count(counter).unwrap_or_default())));
    };
    for (node, kernel) in &graph.nodes {
        row(node.to_string(), &kernel.code.qualified_name, kernel.launches.len(), &kernel.counts.totals);
    }
    row("all".into(), "", graph.nodes.iter().map(|(_, kernel)| kernel.launches.len()).sum(), &graph.totals());
    format!("graph {}: {}\n{table}", graph.number, counted(graph.runs, "run"))
}

fn wrap(prose: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in prose.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < PROSE_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
