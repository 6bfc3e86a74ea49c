//! The lines under an excerpt: who did it, through which calls, and to what.

use super::words::{self, counted, thousands};
use super::{Sources, signature};
use crate::{Allocation, Finding, Frame, GpuError, Kind, Site, user_frame};

/// A longer call chain loses its middle.
const CALLS_SHOWN: usize = 12;

pub(super) fn facts(finding: &Finding, variable: Option<&str>, sources: &Sources) -> Vec<String> {
    let mut facts = Vec::new();
    for (index, site) in finding.sites.iter().enumerate() {
        facts.extend(actor(finding, site, index == 0, sources));
        facts.extend(call_chain(site, sources));
    }
    let memory = finding.allocation.as_ref().and_then(|allocation| origin(allocation, variable, sources));
    let launched = finding.launch.as_ref().and_then(|launch| place(&launch.frames, sources));
    let history: Vec<String> =
        memory.into_iter().chain(launched.map(|at| format!("launched {at}"))).collect();
    facts.extend((!history.is_empty()).then(|| history.join("; ")));
    let shown = finding.sites.iter().filter_map(|site| user_frame(&site.frames)?.location());
    facts.extend(sources.doubts(shown));
    // Only a finding's own notes may have several lines.
    facts.iter_mut().for_each(|fact| *fact = words::printable(fact));
    facts.extend(finding.notes.iter().cloned());
    facts.extend(finding.gpu_error.as_ref().map(on_a_gpu));
    facts
}

/// The name that the source gives to the memory: a variable's, or that of the kernel's parameter.
pub(super) fn variable(finding: &Finding, sources: &Sources) -> Option<String> {
    let allocation = finding.allocation.as_ref()?;
    let from_signature = || {
        let kernel = finding.sites.first()?.frames.last()?;
        let (file, line) = kernel.location()?;
        signature::parameter_name(&sources.read(file)?, kernel.function.as_ref()?, line, allocation.argument?)
    };
    allocation.name.clone().or_else(from_signature)
}

/// The flags that would give source lines where there are none.
pub(super) fn missing_line_info(finding: &Finding) -> Option<String> {
    let lacks_line = |frames: &Vec<Frame>| frames.first().is_some_and(|frame| frame.location().is_none());
    let (device, host): (Vec<&Site>, _) = finding.sites.iter().partition(|site| is_on_device(site));
    let launch = finding.launch.iter().map(|launch| &launch.frames);
    let allocation = finding.allocation.iter().map(|allocation| &allocation.allocated_at);
    let mut host = host.iter().map(|site| &site.frames).chain(launch).chain(allocation);
    let flags = match (
        device.iter().any(|site| user_frame(&site.frames).is_none()),
        finding.kind != Kind::Unsupported && host.any(lacks_line),
    ) {
        (true, _) if !finding.platform.is_cuda() => "-g to see source lines",
        (true, true) => "-lineinfo to see source lines in kernels, and with -g to see them in host code",
        (true, false) => "-lineinfo to see source lines in kernels",
        (false, true) => "-g to see source lines in host code",
        (false, false) => return None,
    };
    Some(format!("build with {flags}"))
}

fn is_on_device(site: &Site) -> bool {
    site.block.is_some() || site.instruction.is_some()
}

/// `at blur.cu:31`, or `in main` when there is no line.
pub(super) fn place(frames: &[Frame], sources: &Sources) -> Option<String> {
    let frame = frames.iter().find(|frame| !frame.is_in_toolkit()).or(frames.first())?;
    location(frame, sources).or_else(|| Some(format!("in {}", function(frame)?)))
}

fn location(frame: &Frame, sources: &Sources) -> Option<String> {
    frame.location().map(|(file, line)| format!("at {}:{line}", sources.shorten(file)))
}

/// A frame's function, or failing that its offset in its file.
fn function(frame: &Frame) -> Option<String> {
    frame.function.clone().or_else(|| {
        let address = frame.address.as_ref()?;
        Some(format!("{}+{:#x}", address.object.as_ref()?.file_name()?.display(), address.offset))
    })
}

/// How many threads the launch has, if that is known. A mistake that is repeated more often was made in a loop.
fn threads(finding: &Finding) -> u64 {
    let extents = finding.launch.as_ref().map(|launch| launch.grid.iter().chain(&launch.block));
    extents.map_or(u64::MAX, |extents| {
        extents.fold(1, |product: u64, &extent| product.saturating_mul(extent.into()))
    })
}

fn actor(finding: &Finding, site: &Site, is_guilty: bool, sources: &Sources) -> Option<String> {
    let shape = finding.launch.as_ref().map(|l| words::launch_shape(l.grid, l.block, l.shared));
    let kernel = finding.kernel.as_ref().map(|kernel| format!("in {kernel}{}", shape.unwrap_or_default()));
    let others = finding.count.saturating_sub(1);
    let mut parts: Vec<String> = kernel.filter(|_| is_guilty).into_iter().collect();
    let role = if finding.kind == Kind::Race && !is_guilty { "the other access is by " } else { "" };
    parts.extend(words::thread(site).map(|thread| format!("{role}{thread}")));
    let has_function = site.frames.first().is_some_and(|frame| frame.function.is_some());
    if has_function && !is_on_device(site) && user_frame(&site.frames).is_none() {
        parts.extend(place(&site.frames, sources).map(|place| format!("called {place}")));
    }
    if is_guilty && others > 0 {
        parts.push(format!(
            "and {}",
            counted(
                others,
                if site.thread.is_some() && others < threads(finding) { "more thread" } else { "more time" }
            )
        ));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// The calls that led to a site, innermost first, unless the excerpt says it all.
fn call_chain(site: &Site, sources: &Sources) -> Vec<String> {
    let is_shown =
        |frame: &&Frame| is_on_device(site) || (frame.location().is_some() && !frame.is_in_toolkit());
    let frames: Vec<&Frame> = site.frames.iter().filter(is_shown).collect();
    if frames.len() < 2 {
        return Vec::new();
    }
    let mut lines = Vec::new();
    for repeats in frames.chunk_by(|a, b| a == b) {
        let verb = if lines.is_empty() { "inside" } else { "called from" };
        let mut parts = vec![verb.to_owned()];
        parts.extend(function(repeats[0]));
        parts.extend(location(repeats[0], sources));
        parts.extend((repeats.len() > 1).then(|| format!("({} times)", thousands(repeats.len() as u64))));
        lines.push(parts.join(" "));
    }
    if lines.len() > CALLS_SHOWN {
        let middle = CALLS_SHOWN / 2..lines.len() - CALLS_SHOWN / 2 + 1;
        let gap = format!("through {}", counted(middle.len() as u64, "more call"));
        lines.splice(middle, [gap]);
    }
    lines
}

/// `` `in` is argument 1, from cudaMalloc at blur.cu:31 ``
fn origin(allocation: &Allocation, variable: Option<&str>, sources: &Sources) -> Option<String> {
    let mut facts: Vec<String> =
        allocation.argument.iter().map(|number| format!("argument {number}")).collect();
    facts.extend(match (&allocation.api, place(&allocation.allocated_at, sources)) {
        (Some(api), Some(place)) => Some(format!("from {api} {place}")),
        (Some(api), None) => Some(format!("from {api}")),
        (None, place) => place.map(|place| format!("allocated {place}")),
    });
    facts.extend(place(&allocation.freed_at, sources).map(|place| format!("freed {place}")));
    let subject = variable.map_or_else(|| "the memory".to_owned(), |name| format!("`{name}`"));
    (!facts.is_empty()).then(|| format!("{subject} is {}", facts.join(", ")))
}

fn on_a_gpu(error: &GpuError) -> String {
    let otherwise = if error.may_be_silent { ", or silent corruption" } else { "" };
    format!("on a GPU this is error {} ({}){otherwise}", error.code, error.name)
}
