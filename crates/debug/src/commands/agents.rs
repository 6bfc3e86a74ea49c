//! ROCgdb's `info agents`, `queues` and `dispatches`, which are devices, their work and launches.

use machine::Dim3;

use super::Context;
use super::columns::Columns;
use super::table::{Command, command};
use crate::session::{Result, Wanted, refuse};
use crate::target::Launch;

pub(super) const COMMANDS: &[Command] = &[
    command("info agents", "[N...]", agents, "List the AMD GPUs, as ROCgdb does."),
    command(
        "info queues",
        "[N...]",
        queues,
        "List the queues of AMD GPUs. Each has one for all of its streams.",
    ),
    command("info dispatches", "[N...]", dispatches, "List the kernels that are running on AMD GPUs."),
];

/// ROCgdb counts these as a GPU's cores.
const SIMDS_PER_COMPUTE_UNIT: u32 = 4;
/// A damaged file could claim any number.
const MOST_AGENTS: u32 = 1024;
/// What a virtual GPU does not have.
const NOTHING: &str = "-";

/// `AGENT:QUEUE:DISPATCH`, each of which counts from 1.
pub(super) fn dispatch_id(launch: &Launch) -> String {
    format!("{0}:{0}:{1}", launch.device.saturating_add(1), launch.id.0.saturating_add(1))
}

impl Context<'_> {
    /// Refuses one of ROCgdb's commands for a CUDA program, and names the one to use.
    pub(super) fn require_hip(&mut self, instead: &str) -> Result<()> {
        if self.session.known_platform().is_some_and(|platform| platform.is_cuda()) {
            return refuse(format!("That command is ROCgdb's, for HIP. For CUDA, use `{instead}`."));
        }
        Ok(())
    }

    fn focused_launch(&mut self) -> Option<Launch> {
        self.session.focus().and_then(|thread| self.session.launch(thread.warp.block.launch)).ok()
    }

    /// Shows the rows that a list of numbers names, or all. Each has its number and whether it has the focus.
    pub(super) fn show_numbered(
        &mut self,
        headings: &[&str],
        rows: Vec<(u32, bool, Vec<String>)>,
        (noun, filter): (&str, &str),
    ) -> Result<()> {
        let wanted = self.numbers(filter, &Vec::from_iter(rows.iter().map(|row| row.0)))?;
        let mut table = Columns::new(&[&["<Id"], headings].concat());
        for (number, has_focus, cells) in rows.into_iter().filter(|row| wanted.contains(&row.0)) {
            table.row(has_focus, [vec![number.to_string()], cells].concat());
        }
        let otherwise = match filter {
            "" => format!("No {noun} are currently active."),
            _ => format!("No {noun} match '{filter}'."),
        };
        table.show(self, &otherwise);
        Ok(())
    }
}

fn agents(context: &mut Context, filter: &str) -> Result<()> {
    context.require_hip("info cuda devices")?;
    let (focus, mut rows) = (context.focused_launch(), Vec::new());
    if let Some(device) = context.session.target().ok().and_then(|target| target.device().ok()) {
        for index in 0..device.count.min(MOST_AGENTS) {
            let cells = vec![
                "A".into(),
                format!("AMDGPU Agent (GPUID {index})"),
                device.architecture.clone(),
                device.name.clone(),
                device.multiprocessors.saturating_mul(SIMDS_PER_COMPUTE_UNIT).to_string(),
                device.multiprocessors.saturating_mul(device.warps_per_multiprocessor).to_string(),
                NOTHING.into(),
            ];
            rows.push((index + 1, focus.as_ref().is_some_and(|launch| launch.device == index), cells));
        }
    }
    let headings =
        ["<State", "<Target Id", "<Architecture", "<Device Name", "<Cores", "<Threads", "<Location"];
    context.show_numbered(&headings, rows, ("agents", filter))
}

fn queues(context: &mut Context, filter: &str) -> Result<()> {
    context.require_hip("info cuda kernels")?;
    let (focus, mut launches) = (context.focused_launch(), context.launches(&Wanted::default())?);
    launches.sort_by_key(|launch| (launch.device, launch.id));
    let row = |own: &[Launch]| {
        let (device, number) = (own[0].device, own[0].device.saturating_add(1));
        let cells = vec![
            format!("AMDGPU Queue {number}:{number} (QID {device})"),
            "HSA".into(),
            own[0].id.0.to_string(),
            own[own.len() - 1].id.0.saturating_add(1).to_string(),
            NOTHING.into(),
            NOTHING.into(),
        ];
        (number, focus.as_ref().is_some_and(|launch| launch.device == device), cells)
    };
    let rows = launches.chunk_by(|a, b| a.device == b.device).map(row).collect();
    let headings = ["<Target Id", "<Type", "<Read", "<Write", "<Size", "<Address"];
    context.show_numbered(&headings, rows, ("queues", filter))
}

fn dispatches(context: &mut Context, filter: &str) -> Result<()> {
    context.require_hip("info cuda kernels")?;
    let (focus, mut rows) = (context.focused_launch(), Vec::new());
    for launch in context.launches(&Wanted::default())? {
        // A grid is measured in work-items.
        let extent = |count: Dim3| {
            let [x, y, z] = [(count.x, launch.block.x), (count.y, launch.block.y), (count.z, launch.block.z)]
                .map(|(blocks, threads)| u64::from(blocks) * u64::from(threads));
            format!("[{x},{y},{z}]")
        };
        let cells = vec![
            format!("AMDGPU Dispatch {} (PKID {})", dispatch_id(&launch), launch.id.0),
            extent(launch.grid),
            extent(Dim3::new(1, 1, 1)),
            // It waits for what is before it, and acquires and releases for the whole system.
            "B|As|Rs".into(),
            symbols::demangle(&context.session.target()?.function(launch.kernel)?.symbol).full,
        ];
        let number = launch.id.0.saturating_add(1).try_into().unwrap_or(u32::MAX);
        rows.push((number, focus.as_ref().is_some_and(|focus| focus.id == launch.id), cells));
    }
    let headings = ["<Target Id", "<Grid", "<Workgroup", "<Fence", "<Kernel Function"];
    context.show_numbered(&headings, rows, ("dispatches", filter))
}
