//! The conformance suite's instruction forms and random kernels, on both engines.

use std::convert::Infallible;
use std::fs;
use std::path::Path;

use conformance::kernel::{self, BLOCK, Record, Style};
use conformance::random::{self, portable};
use conformance::{Device, GROUPS, Sampling, Trial};
use testkit::{AMD_TARGETS, Build, Run};

use super::{Compiled, Module};

/// Each treats a NaN as no other form does.
const ALWAYS_SAMPLED: [&str; 2] = ["abs.f64", "neg.f64"];

/// Without this variable, only a sample is compiled.
fn is_thorough() -> bool {
    std::env::var_os("WARPGLASS_COMPILE_ALL").is_some()
}

/// A kernel whose one parameter is this memory.
struct Launch {
    kernel: String,
    blocks: u32,
    block: [u32; 3],
    memory: Vec<u8>,
}

/// What each launch leaves in its memory.
fn run(module: &Path, gpu: &str, launches: &[Launch]) -> Vec<Vec<u8>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, Vec::from_iter(launches.iter().map(|launch| &launch.memory[..])).concat()).unwrap();
    let words = launches.iter().flat_map(|Launch { kernel, blocks, block: [x, y, _], memory }| {
        [kernel.clone(), blocks.to_string(), x.to_string(), y.to_string(), memory.len().to_string()]
    });
    let program = Run::new(Build::gcc("tests/programs/compile/launch.c").compile()).options(["--gpu", gpu]);
    let platform = if gpu.starts_with("gfx") { "hip" } else { "cuda" };
    program.arg(platform).args([module, file.path()]).args(words).finish().assert_ok();
    let results = fs::read(file).unwrap();
    let mut rest = &results[..];
    launches.iter().map(|launch| rest.split_off(..launch.memory.len()).unwrap().to_vec()).collect()
}

/// Stands for a device that runs many forms at once. It gives a trial the memory that it holds, and keeps the trial's.
struct Exchange(Vec<u8>);

impl Device for Exchange {
    type Error = Infallible;

    fn run(&mut self, _: &str, records: &mut [Record]) -> Result<(), Infallible> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(records);
        self.0.resize(bytes.len(), 0);
        bytes.swap_with_slice(&mut self.0);
        Ok(())
    }
}

/// The oracle holds both engines to the same bits, except in approximations and where any NaN will do.
fn failures_of_forms(group: &str, gpu: &str, step: usize, first: usize) -> Vec<String> {
    let forms = GROUPS.iter().find(|each| each.name == group).unwrap().forms();
    let trial = |form| Trial::new(form, Sampling::default());
    let always =
        forms.iter().filter(|form| ALWAYS_SAMPLED.iter().any(|start| form.name().starts_with(start)));
    let trials = Vec::from_iter(forms.iter().skip(first).step_by(step).chain(always).map(trial));
    let (mut text, mut launches) = (kernel::header(90), Vec::new());
    for (index, trial) in trials.iter().enumerate() {
        let (kernel, mut exchange) = (format!("form{index}"), Exchange(Vec::new()));
        text += &kernel::entry(trial.form, Style::Plain, &kernel);
        _ = trial.run(&mut exchange, Style::Plain);
        let blocks = Sampling::default().blocks.into();
        launches.push(Launch { kernel, blocks, block: [BLOCK as u32, 1, 1], memory: exchange.0 });
    }
    let module = Module::whole(&text);
    let translated = run(&Compiled::of(module.path(), gpu, &[]).code_object(), gpu, &launches);
    let mut failures = Vec::new();
    for (engine, memories) in [(gpu, translated), ("sm_90", run(&module.path(), "sm_90", &launches))] {
        for (trial, memory) in trials.iter().zip(memories) {
            let Ok(answers) = trial.run(&mut Exchange(memory), Style::Plain);
            let mismatches = trial.judge(&answers);
            failures.extend(
                mismatches.first().map(|first| format!("{engine}: {first} ({} in all)", mismatches.len())),
            );
        }
    }
    failures
}

/// Each target gets other forms: a third of the group, or a sample of about 20.
fn assert_group_agrees(group: &str) {
    let count = GROUPS.iter().find(|each| each.name == group).unwrap().forms().len();
    let share = if is_thorough() { 1 } else { count.div_ceil(60) | 1 };
    let on_target = |(index, gpu)| failures_of_forms(group, gpu, AMD_TARGETS.len() * share, index * share);
    let failures = Vec::from_iter(AMD_TARGETS.into_iter().enumerate().flat_map(on_target));
    assert!(failures.is_empty(), "of {count} forms:\n{}", failures.join("\n"));
}

macro_rules! groups {
    ($($test:ident: $name:literal,)*) => {
        const _: [&str; GROUPS.len()] = [$($name),*];
        $(
            #[test]
            fn $test() {
                assert_group_agrees($name);
            }
        )*
    };
}

groups! {
    integer_arithmetic_agrees: "integer",
    carry_chains_agree: "carry",
    bit_operations_agree: "bits",
    video_instructions_agree: "video",
    floats_and_halves_agree_in_every_rounding: "float",
    approximations_keep_their_bounds: "approximate",
    comparisons_agree: "compare",
    conversions_agree: "convert",
}

#[test]
fn random_kernels_leave_the_same_memory_on_both_engines() {
    let (count, mut failures) = (if is_thorough() { 40 } else { 6 }, Vec::new());
    let mut modules = Vec::new();
    for (index, gpu) in (0..).zip(AMD_TARGETS) {
        let (text, kernels) = portable::module(index * count..(index + 1) * count);
        let mut generator = fastrand::Rng::with_seed(index);
        let launches = Vec::from_iter(kernels.into_iter().map(|(kernel, block)| {
            let mut memory = vec![0; random::BYTES];
            generator.fill(&mut memory);
            Launch { kernel, blocks: random::BLOCKS, block, memory }
        }));
        let module = Module::whole(&text);
        let translated = run(&Compiled::of(module.path(), gpu, &[]).code_object(), gpu, &launches);
        let memories = translated.iter().zip(run(&module.path(), "sm_80", &launches));
        let difference = |(launch, (translated, of_ptx)): (&Launch, (&Vec<u8>, Vec<u8>))| {
            assert!(of_ptx != launch.memory, "{} stored nothing", launch.kernel);
            let mut words = (0..).step_by(8).zip(translated.chunks(8).zip(of_ptx.chunks(8)));
            let (byte, (found, wanted)) = words.find(|(_, (found, wanted))| found != wanted)?;
            Some(format!("on {gpu}, {} has {found:02x?} at byte {byte}, not {wanted:02x?}", launch.kernel))
        };
        failures.extend(launches.iter().zip(memories).filter_map(difference));
        modules.push(module);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
