//! `info cuda threads`, `warps` and `lanes`, which show where every thread is.

use lanes::Mask;
use machine::Waiting;

use super::Context;
use super::columns::Columns;
use super::focus::KEYWORDS;
use super::table::{Command, Takes, command};
use crate::session::{Coordinates, Result, Wanted, live_threads};
use crate::target::state::Path;
use crate::target::{BlockId, BlockState, Launch, ThreadId, WarpId};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "info cuda threads",
        "[kernel N] [block X,Y,Z] [thread X,Y,Z] [warp N] [lane N]",
        threads,
        "List the resident threads and their lines.",
    )
    .takes(Takes::Words(KEYWORDS)),
    command(
        "info cuda warps",
        "[block X,Y,Z] [warp N]",
        warps,
        "List the warps of the focused block, with their active and divergent lanes.",
    )
    .or(&["waves"])
    .takes(Takes::Words(KEYWORDS)),
    command(
        "info cuda lanes",
        "[block X,Y,Z] [warp N]",
        lanes,
        "List the lanes of the focused warp, and where each is.",
    )
    .takes(Takes::Words(KEYWORDS)),
];

impl Context<'_> {
    /// The instruction, file and line of a path, and what it waits for.
    fn path_cells(&mut self, warp: WarpId, path: &Path) -> Result<Vec<String>> {
        let thread = ThreadId { warp, lane: path.lanes.lowest().unwrap_or(0) as u32 };
        let (file, line) = match self.session.user_position(thread, path.pc)? {
            Some(position) => (self.session.short_name(&position.file), position.line.to_string()),
            None => ("n/a".into(), "0".into()),
        };
        let waiting = match path.waiting {
            Waiting::No => String::new(),
            Waiting::Barrier(number) => machine::Arrival::name(number),
            Waiting::Lanes(lanes) => format!("lanes {lanes:?}"),
            Waiting::Memory => "memory to change".into(),
            Waiting::Loop => "an endless loop".into(),
        };
        Ok(vec![format!("{:#018x}", path.pc.0), file, line, waiting])
    }

    /// The launch and block that a filter names, which are the focused ones unless it does.
    fn chosen_block(&mut self, wanted: &Wanted) -> Result<Option<(Launch, BlockId, BlockState)>> {
        let Ok(focus) = self.session.focus() else { return Ok(None) };
        let launch = self.session.launch(wanted.launch.unwrap_or(focus.warp.block.launch))?;
        let blocks = self.blocks(&launch, wanted)?;
        let id = |index| BlockId { launch: launch.id, index };
        let block = blocks.into_iter().min_by_key(|block| id(block.index) != focus.warp.block);
        Ok(block.map(|block| (launch.clone(), id(block.index), block)))
    }
}

const PATH_HEADINGS: [&str; 4] = ["Virtual PC", "Filename", "Line", "<Waits For"];

pub(super) fn threads(context: &mut Context, text: &str) -> Result<()> {
    let (wanted, focus) = (context.wanted(text)?, context.session.focus().ok());
    let headings = ["BlockIdx", "ThreadIdx", "To BlockIdx", "To ThreadIdx", "Count"];
    let mut table = Columns::new(&[&headings[..], &PATH_HEADINGS].concat());
    for launch in context.launches(&wanted)? {
        let warp_size = context.session.target()?.device()?.warp_size;
        let mut rows: Vec<(Coordinates, Vec<String>)> = Vec::new();
        for block in context.blocks(&launch, &wanted)? {
            for run in live_threads(launch.id, &block).chunk_by(|a, b| a.0.warp == b.0.warp && a.1 == b.1) {
                let cells = context.path_cells(run[0].0.warp, run[0].1)?;
                rows.extend(
                    run.iter().map(|&(id, _)| (Coordinates::new(id, &launch, warp_size), cells.clone())),
                );
            }
        }
        rows.retain(|(Coordinates { id, thread, .. }, _)| {
            wanted.thread.is_none_or(|wanted| wanted == *thread)
                && wanted.warp.is_none_or(|warp| warp == id.warp.index)
                && wanted.lane.is_none_or(|lane| lane == id.lane)
        });
        // A range has no gap, so it never seems to hold a thread that has exited or a block that is not resident.
        let rank = |id: ThreadId| {
            let in_block = u64::from(id.warp.index) * u64::from(warp_size) + u64::from(id.lane);
            u128::from(id.warp.block.index) * u128::from(launch.block.volume()) + u128::from(in_block)
        };
        table.title(format!("Kernel {}", launch.id.0));
        for run in context.fold(&rows, |a, b| a.1 == b.1 && rank(a.0.id) + 1 == rank(b.0.id)) {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            let ends = [first.block, first.thread, last.block, last.thread].map(|each| each.to_string());
            let cells = [&ends[..], &[run.len().to_string()], &run[0].1].concat();
            table.row(run.iter().any(|(thread, _)| Some(thread.id) == focus), cells);
        }
    }
    table.show_of(context, "threads");
    Ok(())
}

fn warps(context: &mut Context, text: &str) -> Result<()> {
    let (wanted, focus) = (context.wanted(text)?, context.session.focus().ok());
    let headings = ["Wp", "To Wp", "BlockIdx", "Active Lanes", "Divergent Lanes"];
    let mut table = Columns::new(&[&headings[..], &PATH_HEADINGS].concat());
    if let Some((launch, block, BlockState { warps, .. })) = context.chosen_block(&wanted)? {
        let mut rows = Vec::new();
        for (index, paths) in
            (0..).zip(&warps).filter(|&(index, _)| wanted.warp.is_none_or(|warp| warp == index))
        {
            let warp = WarpId { block, index };
            let active = active_path(paths, focus.filter(|thread| thread.warp == warp));
            let live = paths.iter().fold(Mask::NONE, |live, path| live | path.lanes);
            let lanes = active.map_or(Mask::NONE, |path| path.lanes);
            let masks = vec![
                launch.grid.position(block.index).to_string(),
                format!("{lanes:?}"),
                format!("{:?}", live - lanes),
            ];
            let place = active.map(|path| context.path_cells(warp, path)).transpose()?;
            rows.push((warp, [masks, place.unwrap_or_else(|| vec!["exited".into()])].concat()));
        }
        table.title(format!("Kernel {}", launch.id.0));
        for run in context.fold(&rows, |a, b| a.1 == b.1) {
            let ends = [run[0].0.index, run[run.len() - 1].0.index].map(|index| index.to_string());
            let has_focus = run.iter().any(|(warp, _)| focus.is_some_and(|thread| thread.warp == *warp));
            table.row(has_focus, [&ends[..], &run[0].1].concat());
        }
    }
    table.show_of(context, "warps");
    Ok(())
}

/// The lanes that would move at a step: those with the focus, or else those that run next.
fn active_path(paths: &[Path], focus: Option<ThreadId>) -> Option<&Path> {
    focus
        .and_then(|thread| paths.iter().find(|path| path.lanes.contains(thread.lane as usize)))
        .or(paths.first())
}

pub(super) fn lanes(context: &mut Context, text: &str) -> Result<()> {
    let (wanted, focus) = (context.wanted(text)?, context.session.focus().ok());
    let headings = ["Ln", "To Ln", "ThreadIdx", "To ThreadIdx", "State"];
    let mut table = Columns::new(&[&headings[..], &PATH_HEADINGS].concat());
    let index = wanted.warp.or(focus.map(|thread| thread.warp.index)).unwrap_or(0);
    if let Some((launch, block, BlockState { warps, .. })) = context.chosen_block(&wanted)?
        && let Some(paths) = warps.get(index as usize)
    {
        let (warp, warp_size) = (WarpId { block, index }, context.session.target()?.device()?.warp_size);
        let active = active_path(paths, focus.filter(|thread| thread.warp == warp));
        let count = (launch.block.volume() - u64::from(index * warp_size)).min(warp_size.into()) as u32;
        let mut rows = Vec::new();
        for lane in (0..count).filter(|&lane| wanted.lane.is_none_or(|wanted| wanted == lane)) {
            let cells = match paths.iter().find(|path| path.lanes.contains(lane as usize)) {
                Some(path) => {
                    let state = if Some(path) == active { "active" } else { "divergent" };
                    [vec![state.to_owned()], context.path_cells(warp, path)?].concat()
                }
                None => vec!["exited".into()],
            };
            rows.push((Coordinates::new(ThreadId { warp, lane }, &launch, warp_size), cells));
        }
        let noun = context.session.words().warp_title;
        table.title(format!(
            "Kernel {} Block {} {noun} {index}",
            launch.id.0,
            launch.grid.position(block.index)
        ));
        for run in context.fold(&rows, |a, b| a.1 == b.1) {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            let ends = [
                first.id.lane.to_string(),
                last.id.lane.to_string(),
                first.thread.to_string(),
                last.thread.to_string(),
            ];
            table
                .row(run.iter().any(|(thread, _)| Some(thread.id) == focus), [&ends[..], &run[0].1].concat());
        }
    }
    table.show_of(context, "lanes");
    Ok(())
}
