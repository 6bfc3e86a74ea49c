//! A profile in the form that the page's script reads. What launches have in common is stored once.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::Frame;
use crate::profile::{
    self, AccessSample, Counter, GraphNode, Key, Occupancy, Peaks, Profile, Section, SourceLine, Stall,
};
use crate::text::{Sources, printable};

/// How many lines of source are kept before and after each that has instructions.
const CONTEXT_LINES: u32 = 3;
/// In characters. Generated code can have a whole program on one line.
const LONGEST_LINE: usize = 1000;

#[derive(Default, Serialize)]
pub(super) struct Page {
    target: String,
    counts_accesses: bool,
    alerts: Vec<String>,
    /// Names and meanings.
    counters: Vec<[&'static str; 2]>,
    stalls: Vec<[&'static str; 2]>,
    context_lines: u32,
    files: Vec<File>,
    code: Vec<Code>,
    kernels: Vec<Kernel>,
    launches: Vec<Launch>,
    counts: Pool<Counts>,
    samples: Pool<AccessSample>,
    peaks: Pool<Peaks>,
    #[serde(skip)]
    paths: Pool<String>,
}

/// Gives equal values the same index, and is stored as a list.
struct Pool<T>(HashMap<T, usize>);

#[derive(Serialize)]
struct File {
    name: String,
    /// By line number.
    text: BTreeMap<u32, String>,
    is_missing: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Place {
    file: usize,
    line: u32,
}

#[derive(Serialize)]
struct Code {
    title: String,
    full_name: String,
    language: String,
    warp_size: u32,
    chains: Pool<String>,
    instructions: Vec<Instruction>,
}

#[derive(Serialize)]
struct Instruction {
    isa_line: u32,
    text: String,
    kind: String,
    place: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<usize>,
}

#[derive(Serialize)]
struct Kernel {
    code: usize,
    counts: usize,
}

#[derive(Serialize)]
struct Launch {
    number: u64,
    code: usize,
    counts: usize,
    peaks: Option<usize>,
    gpu: String,
    grid: [u32; 3],
    block: [u32; 3],
    graph: Option<GraphNode>,
    partial: bool,
    occupancy: Occupancy,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Counts {
    totals: Measures,
    cycles: u64,
    instructions: Vec<InstructionCounts>,
    distinct_by_line: Vec<(Place, u64)>,
    advice: Vec<Advice>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct InstructionCounts {
    index: u32,
    measures: Measures,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    samples: Vec<usize>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Measures {
    /// For each that is not zero, its position among the counters and then the stalls, and its value.
    values: Vec<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    varies: bool,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Advice {
    place: Place,
    headline: String,
    explanation: String,
}

impl Page {
    pub fn new(profile: &Profile, target: &str, alerts: Vec<String>, sources: &Sources) -> Page {
        let mut page = Page {
            target: printable(target),
            counts_accesses: profile.section >= Section::Memory,
            alerts,
            counters: glossary::<Counter>(),
            stalls: glossary::<Stall>(),
            context_lines: CONTEXT_LINES,
            ..Page::default()
        };
        page.code = profile.code.iter().map(|code| page.code(code, sources)).collect();
        for kernel in profile.kernels() {
            let counts = page.counts(kernel.code, &kernel.counts);
            page.kernels.push(Kernel { code: kernel.launches[0].code, counts });
        }
        let mut shared = HashMap::new();
        for launch in &profile.launches {
            let counts = shared.entry((launch.code, Arc::as_ptr(&launch.counts)));
            let counts = *counts.or_insert_with(|| page.counts(profile.code_of(launch), &launch.counts));
            let profile::Launch { number, code, grid, block, graph, partial, occupancy, .. } = *launch;
            let (gpu, peaks) =
                (launch.gpu.clone(), launch.peaks.clone().map(|peaks| page.peaks.index(peaks)));
            page.launches.push(Launch {
                number,
                code,
                counts,
                peaks,
                gpu,
                grid,
                block,
                graph,
                partial,
                occupancy,
            });
        }
        page.files = page.files(profile, sources);
        let paths = page.paths.in_order();
        let places =
            page.code.iter().flat_map(|code| &code.instructions).map(|instruction| &instruction.place);
        let doubts = sources.doubts(places.map(|place| (paths[place.file].as_str(), place.line)));
        page.alerts.extend(doubts);
        page
    }

    fn place(&mut self, line: SourceLine) -> Place {
        Place { file: self.paths.index(line.file), line: line.line }
    }

    fn code(&mut self, code: &profile::Code, sources: &Sources) -> Code {
        let mut chains = Pool::default();
        let instruction = |instruction: &profile::Instruction| Instruction {
            isa_line: instruction.isa_line,
            text: shown(&instruction.text.split_whitespace().collect::<Vec<_>>().join(" ")),
            kind: instruction.class.clone(),
            place: self.place(code.line_of(instruction)),
            chain: (instruction.frames.len() > 1).then(|| chains.index(chain(&instruction.frames, sources))),
        };
        let instructions = code.instructions.iter().map(instruction).collect();
        Code {
            title: shown(&code.qualified_name),
            full_name: printable(&code.full_name),
            language: code.language.clone(),
            warp_size: code.warp_size,
            chains,
            instructions,
        }
    }

    fn counts(&mut self, code: &profile::Code, counts: &profile::Counts) -> usize {
        let instruction = |counts: &profile::InstructionCounts| InstructionCounts {
            index: counts.index,
            measures: Measures::new(&counts.measures),
            samples: counts.samples.iter().map(|sample| self.sample(sample)).collect(),
        };
        let instructions = counts.instructions.iter().map(instruction).collect();
        let distinct = counts.distinct_by_line.iter();
        let distinct_by_line = distinct.map(|(line, bytes)| (self.place(line.clone()), *bytes)).collect();
        let advice = |advice: profile::Advice| Advice {
            place: self.place(advice.place),
            headline: printable(&advice.headline),
            explanation: printable(&advice.explanation),
        };
        let advice = counts.advice(code).into_iter().map(advice).collect();
        let (totals, cycles) = (Measures::new(&counts.totals), counts.modelled_cycles);
        self.counts.index(Counts { totals, cycles, instructions, distinct_by_line, advice })
    }

    fn sample(&mut self, sample: &AccessSample) -> usize {
        self.samples.index(AccessSample { variable: sample.variable.as_deref().map(shown), ..sample.clone() })
    }

    /// The text around every line that has instructions.
    fn files(&self, profile: &Profile, sources: &Sources) -> Vec<File> {
        let paths = self.paths.in_order();
        let contents: Vec<_> = paths.iter().map(|path| sources.read(path)).collect();
        let lines: Vec<Vec<_>> =
            contents.iter().map(|text| text.iter().flat_map(|text| text.lines()).collect()).collect();
        let file = |(path, contents): (&&String, &Option<String>)| File {
            name: shown(&sources.shorten(path)),
            text: BTreeMap::new(),
            is_missing: contents.is_none() && profile.code.iter().all(|code| code.isa_file() != **path),
        };
        let mut files: Vec<File> = paths.iter().zip(&contents).map(file).collect();
        for instruction in self.code.iter().flat_map(|code| &code.instructions) {
            let Place { file: index, line } = instruction.place;
            let file = &mut files[index];
            // Without line information, an instruction is its own source.
            if contents[index].is_none() && !file.is_missing {
                file.text.insert(line, instruction.text.clone());
            }
            for number in line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES) {
                if let Some(text) = lines[index].get(number as usize - 1) {
                    file.text.entry(number).or_insert_with(|| shown(text));
                }
            }
        }
        files
    }
}

fn glossary<K: Key>() -> Vec<[&'static str; 2]> {
    K::ALL.iter().map(|key| [key.name(), key.meaning()]).collect()
}

fn shown(text: &str) -> String {
    let cut = text.char_indices().nth(LONGEST_LINE).map_or(text.len(), |(at, _)| at);
    printable(&text[..cut].replace('\t', "    ")) + if cut < text.len() { "…" } else { "" }
}

/// `square (a.cu:3) ← kernel (a.cu:9)`
fn chain(frames: &[Frame], sources: &Sources) -> String {
    let call = |frame: &Frame| {
        let place = frame.location().map(|(file, line)| format!(" ({}:{line})", sources.shorten(file)));
        format!("{}{}", frame.function.as_deref().unwrap_or("?"), place.unwrap_or_default())
    };
    shown(&frames.iter().map(call).collect::<Vec<_>>().join(" ← "))
}

impl Measures {
    fn new(measures: &profile::Measures) -> Measures {
        let counters = measures.counters.iter().map(|(_, value)| value);
        let all = counters.chain(measures.modelled_stalls.iter().map(|(_, value)| value));
        let values = (0..).zip(all).filter(|&(_, value)| value > 0).flat_map(<[u64; 2]>::from).collect();
        Measures { values, varies: measures.schedule_dependent }
    }
}

impl<T: Eq + Hash> Pool<T> {
    fn index(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }
}

impl<T> Pool<T> {
    fn in_order(&self) -> Vec<&T> {
        let mut entries: Vec<_> = self.0.iter().collect();
        entries.sort_by_key(|&(_, index)| index);
        entries.into_iter().map(|(value, _)| value).collect()
    }
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool(HashMap::new())
    }
}

impl<T: Serialize> Serialize for Pool<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.in_order())
    }
}
