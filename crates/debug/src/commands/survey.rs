//! `info cuda devices`, `kernels`, `blocks` and `barriers`.

use std::ops::Range;

use lanes::Mask;
use machine::Waiting;

use super::columns::{Columns, ranges};
use super::focus::KEYWORDS;
use super::table::{Command, Takes, command, prefix};
use super::{Context, arguments};
use crate::session::{Result, Wanted, index_in, live_threads};
use crate::target::{BlockId, BlockState, Launch};

pub(super) const COMMANDS: &[Command] = &[
    prefix(
        "info cuda",
        "Show the state of the GPU. Like rows are folded into ranges, and * marks the focus.",
    )
    .or(&["hip"]),
    command("info cuda devices", "", devices, "List the devices."),
    command("info cuda kernels", "", kernels, "List the kernels that are running."),
    command(
        "info cuda blocks",
        "[kernel N] [block X,Y,Z]",
        blocks,
        "List the blocks that have finished, are running and have not started.",
    )
    .takes(Takes::Words(KEYWORDS)),
    command(
        "info cuda barriers",
        "[kernel N] [block X,Y,Z]",
        barriers,
        "List the barriers at which warps wait, and the warps that have not come.",
    )
    .takes(Takes::Words(KEYWORDS)),
];

impl Context<'_> {
    /// The launches that a filter lets through, which are none if the program is not running.
    pub(super) fn launches(&mut self, wanted: &Wanted) -> Result<Vec<Launch>> {
        let Ok(target) = self.session.target() else { return Ok(Vec::new()) };
        Ok(target
            .launches()?
            .into_iter()
            .filter(|launch| wanted.launch.is_none_or(|id| id == launch.id))
            .collect())
    }

    /// The resident blocks of a launch that a filter lets through.
    pub(super) fn blocks(&mut self, launch: &Launch, wanted: &Wanted) -> Result<Vec<BlockState>> {
        let mut blocks = self.session.target()?.blocks(launch.id)?;
        blocks.retain(|block| {
            wanted.block.is_none_or(|position| position == launch.grid.position(block.index))
        });
        Ok(blocks)
    }

    /// Splits rows into the runs that are shown as one.
    pub(super) fn fold<'r, T>(&self, rows: &'r [T], is_like: impl Fn(&T, &T) -> bool) -> Vec<&'r [T]> {
        rows.chunk_by(|a, b| self.state.settings.folds && is_like(a, b)).collect()
    }

    fn has_focus(&self, launch: &Launch, blocks: &Range<u64>) -> bool {
        let is_there = |BlockId { launch: id, index }| id == launch.id && blocks.contains(&index);
        self.session.focus().is_ok_and(|thread| is_there(thread.warp.block))
    }
}

/// The first and last of some blocks, and their count.
fn block_cells(launch: &Launch, blocks: &Range<u64>) -> Vec<String> {
    let [first, last] = [blocks.start, blocks.end - 1].map(|index| launch.grid.position(index).to_string());
    vec![first, last, (blocks.end - blocks.start).to_string()]
}

fn devices(context: &mut Context, junk: &str) -> Result<()> {
    arguments::nothing(junk)?;
    let mut table = Columns::new(&["Dev", "<Name", "SM Type", "SMs", "Warps/SM", "Lanes/Warp", "Kernels"]);
    if let Ok(target) = context.session.target() {
        let (device, launches) = (target.device()?, target.launches()?);
        let focus = context.session.focus().and_then(|thread| context.session.coordinates(thread)).ok();
        // A damaged file could claim any number.
        for number in 0..device.count.min(1024) {
            let kernels = launches.iter().filter(|launch| launch.device == number).count() as u32;
            let figures =
                [device.multiprocessors, device.warps_per_multiprocessor, device.warp_size, kernels];
            let names = [number.to_string(), device.name.clone(), device.architecture.clone()];
            let cells: Vec<String> = names.into_iter().chain(figures.iter().map(u32::to_string)).collect();
            table.row(focus.is_some_and(|focus| focus.device == number), cells);
        }
    }
    table.show_of(context, "devices");
    Ok(())
}

fn kernels(context: &mut Context, text: &str) -> Result<()> {
    let wanted = context.wanted(text)?;
    let mut table = Columns::new(&["Kernel", "Dev", "Grid", "Status", "GridDim", "BlockDim", "<Invocation"]);
    for launch in context.launches(&wanted)? {
        let blocks = context.blocks(&launch, &Wanted::default())?;
        let focus = context.session.focus().ok().filter(|thread| thread.warp.block.launch == launch.id);
        let thread =
            focus.or_else(|| blocks.iter().find_map(|block| Some(live_threads(launch.id, block).first()?.0)));
        let frame = thread.and_then(|thread| context.session.device_frames(thread).ok()?.pop());
        let arguments = frame.map(|frame| context.arguments_of(&frame)).unwrap_or_default();
        let cells = [
            launch.id.0.to_string(),
            launch.device.to_string(),
            launch.id.0.saturating_add(1).to_string(),
            if blocks.is_empty() { "Pending" } else { "Active" }.into(),
            launch.grid.to_string(),
            launch.block.to_string(),
            format!("{}({arguments})", context.function_name(launch.kernel)),
        ];
        table.row(focus.is_some(), cells);
    }
    table.show_of(context, "kernels");
    Ok(())
}

fn blocks(context: &mut Context, text: &str) -> Result<()> {
    let wanted = context.wanted(text)?;
    let mut table = Columns::new(&["BlockIdx", "To BlockIdx", "Count", "<State"]);
    for launch in context.launches(&wanted)? {
        let resident = context.blocks(&launch, &Wanted::default())?;
        let shown = match wanted.block.map(|block| index_in(launch.grid, block)) {
            Some(index) => index.map_or(0..0, |index| index..index.saturating_add(1)),
            None => 0..launch.grid.volume(),
        };
        let mut spans = block_states(&launch, &resident);
        spans.iter_mut().for_each(|(span, _)| *span = span.start.max(shown.start)..span.end.min(shown.end));
        spans.retain(|(span, _)| !span.is_empty());
        table.title(format!("Kernel {}", launch.id.0));
        for run in context.fold(&spans, |a, b| a.1 == b.1) {
            let span = run[0].0.start..run[run.len() - 1].0.end;
            if !span.is_empty() {
                table.row(
                    context.has_focus(&launch, &span),
                    [block_cells(&launch, &span), vec![run[0].1.into()]].concat(),
                );
            }
        }
    }
    table.show_of(context, "blocks");
    Ok(())
}

/// Every block of a launch, in order, as ranges with their states.
fn block_states(launch: &Launch, resident: &[BlockState]) -> Vec<(Range<u64>, &'static str)> {
    let running = resident.iter().map(|block| (block.index..block.index.saturating_add(1), "running"));
    let mut known: Vec<_> =
        running.chain(launch.unstarted.iter().map(|span| (span.clone(), "not started"))).collect();
    known.sort_by_key(|(span, _)| span.start);
    let (mut spans, mut next) = (Vec::new(), 0);
    for (span, state) in known {
        spans.push((next..span.start, "finished"));
        next = span.end;
        spans.push((span, state));
    }
    spans.push((next..launch.grid.volume(), "finished"));
    spans
}

fn barriers(context: &mut Context, text: &str) -> Result<()> {
    let wanted = context.wanted(text)?;
    let headings = [
        "BlockIdx",
        "To BlockIdx",
        "Count",
        "Barrier",
        "Threads",
        "<Waiting Warps",
        "<Other Warps",
        "<Location",
    ];
    let mut table = Columns::new(&headings);
    for launch in context.launches(&wanted)? {
        let mut rows = Vec::new();
        for block in context.blocks(&launch, &wanted)? {
            rows.push((block.index, barrier_cells(context, &launch, &block)?));
        }
        table.title(format!("Kernel {}", launch.id.0));
        for run in context.fold(&rows, |a, b| a.0.checked_add(1) == Some(b.0) && a.1 == b.1) {
            let span = run[0].0..run[run.len() - 1].0.saturating_add(1);
            for cells in &run[0].1 {
                table.row(
                    context.has_focus(&launch, &span),
                    [block_cells(&launch, &span), cells.clone()].concat(),
                );
            }
        }
    }
    table.show_of(context, "thread is waiting at a barrier");
    Ok(())
}

/// A row for each instruction at which threads of a block wait for a barrier.
fn barrier_cells(context: &mut Context, launch: &Launch, block: &BlockState) -> Result<Vec<Vec<String>>> {
    let threads = live_threads(launch.id, block);
    let warps_of = |threads: &[_]| {
        let warp = |(thread, _): &(crate::target::ThreadId, _)| Mask::only(thread.warp.index as usize % 64);
        threads.iter().map(warp).fold(Mask::NONE, |all, warp| all | warp)
    };
    let mut waits: Vec<_> = threads.iter().map(|(_, path)| (path.waiting, path.pc)).collect();
    waits.sort_by_key(|&(_, pc)| pc);
    waits.dedup();
    let mut rows = Vec::new();
    for (waiting, pc) in waits {
        let Waiting::Barrier(number) = waiting else { continue };
        let (there, elsewhere): (Vec<_>, Vec<_>) =
            threads.iter().copied().partition(|(_, path)| (path.waiting, path.pc) == (waiting, pc));
        let position = context.session.user_position(there[0].0, pc)?;
        rows.push(vec![
            if number < machine::Arrival::BARRIERS { number.to_string() } else { "cluster".into() },
            format!("{} of {}", there.len(), threads.len()),
            ranges(warps_of(&there)),
            ranges(warps_of(&elsewhere)),
            position.map_or_else(|| format!("{:#x}", pc.0), |position| context.place(&position)),
        ]);
    }
    Ok(rows)
}
