//! Special registers.

use std::marker::PhantomData;
use std::time::Duration;

use lanes::simd::Routine;
use lanes::{Row, WIDTH, Word};
use machine::Dim3;
use machine::cluster::Tiling;

use crate::code::{Detail, Handler, LINE_BYTES, Op};
use crate::compiled::{Meaning, Table};
use crate::dataflow::Effect;
use crate::lower::{Decoded, Instruction, Lane, Mark, Reject, Value, Width};
use crate::spaces::{RESERVED_SHARED, RESERVED_SHARED_SIZE};
use crate::warp::Exec;

/// The rate at which the virtual clock's cycles become nanoseconds.
pub const CLOCK_MHZ: u64 = 1410;
/// The cycles that reading a clock takes, which makes a loop that waits for it run in about real time.
const CLOCK_READ: u64 = 32;
const WARP_SLOTS: u64 = 64;

/// Reads a register that is the same in every lane, given the axis of its suffix.
type Uniform = fn(&mut Exec<'_>, usize) -> u64;

/// A launch without clusters has one block in each.
const UNIFORM: &[(&str, Uniform)] = &[
    ("%ntid", |exec, axis| along(exec.context.running.launch.block, axis)),
    ("%ctaid", |exec, axis| along(exec.context.block, axis)),
    ("%nctaid", |exec, axis| along(exec.context.running.launch.grid, axis)),
    ("%clusterid", |exec, axis| along(tiling(exec).split(exec.context.block).0, axis)),
    ("%nclusterid", |exec, axis| along(tiling(exec).clusters(), axis)),
    ("%cluster_ctaid", |exec, axis| along(tiling(exec).split(exec.context.block).1, axis)),
    ("%cluster_nctaid", |exec, axis| along(tiling(exec).shape, axis)),
    ("%cluster_ctarank", |exec, _| exec.context.peers.rank.into()),
    ("%cluster_nctarank", |exec, _| tiling(exec).size().into()),
    ("%is_explicit_cluster", |exec, _| exec.context.running.launch.cluster.is_some().to_word().into()),
    ("%warpid", |exec, _| exec.warp.index.into()),
    ("%nwarpid", |_, _| WARP_SLOTS),
    ("%smid", |exec, _| exec.context.block_index % multiprocessors(exec)),
    ("%nsmid", |exec, _| multiprocessors(exec)),
    ("%gridid", |exec, _| exec.context.running.number + 1),
    ("%clock", |exec, _| clock(exec) & u64::from(u32::MAX)),
    ("%clock_hi", |exec, _| clock(exec) >> 32),
    ("%clock64", |exec, _| clock(exec)),
    ("%globaltimer", |exec, _| nanoseconds(exec)),
    ("%globaltimer_lo", |exec, _| nanoseconds(exec) & u64::from(u32::MAX)),
    ("%globaltimer_hi", |exec, _| nanoseconds(exec) >> 32),
    ("%dynamic_smem_size", |exec, _| exec.context.running.launch.dynamic_shared.into()),
    ("%total_smem_size", |exec, _| shared_size(exec)),
    ("%aggr_smem_size", |exec, _| shared_size(exec) + u64::from(RESERVED_SHARED_SIZE)),
    // It names a graph only if a device can launch that.
    ("%current_graph_exec", |_, _| 0),
    // Cooperative groups keep the state of tiles wider than a warp at the last of these.
    ("%reserved_smem_offset_begin", |_, _| RESERVED_SHARED),
    ("%reserved_smem_offset_end", |_, _| RESERVED_SHARED + u64::from(RESERVED_SHARED_SIZE)),
    ("%reserved_smem_offset_cap", |_, _| RESERVED_SHARED_SIZE.into()),
    ("%reserved_smem_offset_0", |_, _| RESERVED_SHARED),
    ("%reserved_smem_offset_1", |_, _| RESERVED_SHARED + u64::from(RESERVED_SHARED_SIZE / 2)),
    // Cooperative groups find the grid barrier's workspace in these two.
    ("%envreg1", |exec, _| workspace(exec) >> 32),
    ("%envreg2", |exec, _| workspace(exec) & u64::from(u32::MAX)),
];

/// The registers that depend only on the lane, and their values.
const BY_LANE: [&str; 6] =
    ["%laneid", "%lanemask_eq", "%lanemask_lt", "%lanemask_le", "%lanemask_ge", "%lanemask_gt"];
pub static LANE_CONSTANTS: [Row<u32>; BY_LANE.len()] = {
    let (mut rows, mut lane) = ([[0; WIDTH]; _], 0);
    while lane < WIDTH {
        let from_here = u32::MAX << lane;
        (rows[0][lane], rows[1][lane]) = (lane as u32, 1 << lane);
        (rows[2][lane], rows[3][lane]) = (!from_here, !(from_here << 1));
        (rows[4][lane], rows[5][lane]) = (from_here, from_here << 1);
        lane += 1;
    }
    rows
};

/// The registers that compiled code reads for itself.
const IN_TABLES: [(&str, Table); 3] =
    [("%ctaid", Table::BlockIndex), ("%ntid", Table::BlockShape), ("%nctaid", Table::GridShape)];

/// The starts of the ISA's other special registers, which are not implemented.
const OTHERS: [&str; 3] = ["%envreg", "%pm", "%perctamemory"];

pub fn names() -> impl Iterator<Item = &'static str> {
    let tables = UNIFORM.iter().map(|&(name, _)| name).chain(BY_LANE);
    tables.chain(["%tid"])
}

pub fn is_special(name: &str) -> bool {
    names().any(|known| known == name) || OTHERS.iter().any(|start| name.starts_with(start))
}

pub fn read(i: &mut Instruction, destination: Value, name: &str, suffix: Option<&str>) -> Decoded {
    let unknown = || {
        Reject::Needs(format!(
            "the special register `{name}{}`",
            suffix.map_or(String::new(), |s| format!(".{s}"))
        ))
    };
    let axis = match suffix {
        None | Some("x" | "r") => 0,
        Some("y" | "g") => 1,
        Some("z" | "b") => 2,
        Some("w" | "a") => 3,
        _ => return Err(unknown()),
    };
    if axis == 3 {
        // The fourth element of every vector is zero.
        i.copy(destination, Value::Constant(0, destination.width()));
    } else if let Some(index) = UNIFORM.iter().position(|&(known, _)| known == name) {
        i.needs().reserved_shared |= name.starts_with("%reserved_smem_offset");
        let detail = Detail { offset: index as u64, count: axis as u8, ..Detail::default() };
        match destination.width() {
            Width::Narrow => i.emit_simd::<Broadcast<u32>>(&[destination], &[], detail),
            Width::Wide => i.emit_simd::<Broadcast<u64>>(&[destination], &[], detail),
        }
        if let Some(&(_, table)) =
            IN_TABLES.iter().find(|it| it.0 == name && destination.width() == Width::Narrow)
        {
            i.means(Meaning::Input(table, 4 * axis as u32));
        } else if name == "%globaltimer" && destination.width() == Width::Wide {
            i.has_effect(Effect::ReadsTimer);
        } else if name.starts_with("%clock") || name.starts_with("%globaltimer") {
            i.has_effect(Effect::ReadsClock);
        }
    } else if OTHERS.iter().any(|start| name.starts_with(start)) {
        return Err(unknown());
    } else if destination.width() == Width::Wide {
        return Err(Reject::Invalid(format!("`{name}` has 32 bits")));
    } else if name == "%tid" {
        i.emit_simd::<ThreadIndex>(&[destination], &[], Detail { offset: axis as u64, ..Detail::default() });
        i.means(Meaning::Input(Table::ThreadIndex, axis as u32 * LINE_BYTES));
    } else {
        let index = BY_LANE.iter().position(|&known| known == name).ok_or_else(unknown)?;
        i.emit_closure(&[destination], &[], move |exec, op| exec.write(op.slots[0], &LANE_CONSTANTS[index]));
        i.means(Meaning::Input(Table::LaneConstants, index as u32 * LINE_BYTES));
    }
    Ok(())
}

/// The local address that lies `offset` into the running frame's.
pub fn frame_address(i: &mut Instruction, destination: Value, offset: u64) {
    i.emit_simd::<FrameAddress>(&[destination], &[], Detail { offset, ..Detail::default() });
    i.mark(Mark::FrameAddress);
}

fn along(dim: Dim3, axis: usize) -> u64 {
    <[u32; 3]>::from(dim)[axis].into()
}

fn tiling(exec: &Exec) -> Tiling {
    exec.context.running.launch.tiling()
}

fn multiprocessors(exec: &Exec) -> u64 {
    exec.context.running.launch.multiprocessors.max(1).into()
}

fn clock(exec: &mut Exec) -> u64 {
    exec.context.time.idle += CLOCK_READ;
    exec.context.clock()
}

pub fn cycles(time: Duration) -> u64 {
    (time.as_nanos() * u128::from(CLOCK_MHZ) / 1000) as u64
}

fn nanoseconds(exec: &mut Exec) -> u64 {
    (u128::from(clock(exec)) * 1000 / u128::from(CLOCK_MHZ)) as u64
}

/// Shared memory is handed out in units, which are taken to be those of the architecture that the code is for.
fn shared_size(exec: &Exec) -> u64 {
    let launch = &exec.context.running.launch;
    let resources = launch.kernel.resources();
    let unit = if resources.architecture < 80 { 256 } else { 128 };
    (u64::from(resources.static_shared) + u64::from(launch.dynamic_shared)).next_multiple_of(unit)
}

fn workspace(exec: &Exec) -> u64 {
    exec.context.running.workspace.as_ref().map_or(0, |workspace| workspace.base.0)
}

struct Broadcast<W>(PhantomData<W>);

impl<W: Word> Routine<Handler> for Broadcast<W> {
    #[inline(always)]
    fn run(exec: &mut Exec<'_>, op: &Op) {
        let value = UNIFORM[op.detail.offset as usize].1(exec, op.detail.count.into());
        exec.write(op.slots[0], &[W::truncate(value); WIDTH]);
    }
}

struct ThreadIndex;

impl Routine<Handler> for ThreadIndex {
    #[inline(always)]
    fn run(exec: &mut Exec<'_>, op: &Op) {
        let indices = exec.warp.thread[op.detail.offset as usize];
        exec.write(op.slots[0], &indices);
    }
}

struct FrameAddress;

impl Routine<Handler> for FrameAddress {
    #[inline(always)]
    fn run(exec: &mut Exec<'_>, op: &Op) {
        exec.write(op.slots[0], &[exec.local_base().wrapping_add(op.detail.offset); WIDTH]);
    }
}
