//! Special registers.

use crate::instruction::{Instruction, Outcome, Reject};
use crate::ir::{Code, Space, Type, U16, U32, U64, Value};
use crate::operand::component;

/// Offsets among the hidden arguments of a code object of version 5.
const BLOCK_COUNTS: i64 = 0;
const BLOCK_SIZES: i64 = 12;
/// The offset in the dispatch packet of the bytes of LDS that a block has.
const LDS_SIZE: i64 = 28;
/// And that of the address of the arguments.
const ARGUMENTS: i64 = 40;
const WARP_SLOTS: u32 = 64;
/// The steady counter runs at 100 MHz.
const NANOSECONDS_PER_TICK: u32 = 10;

/// Their fourth elements are zero.
pub const VECTORS: [&str; 4] = ["%tid", "%ntid", "%ctaid", "%nctaid"];

/// How the names begin of the registers that AMD's GPUs have nothing for.
const OTHERS: [&str; 11] = [
    "%aggr_smem_size",
    "%cluster",
    "%current_graph_exec",
    "%envreg",
    "%gridid",
    "%is_explicit_cluster",
    "%ncluster",
    "%nsmid",
    "%pm",
    "%reserved_smem",
    "%smid",
];

/// The thread's place in its warp.
pub fn lane(code: &Code) -> Value<'_> {
    code.call(U32, "ptx.wave.lane", &[]) & 31
}

/// `None` if the name is no special register's.
pub fn read<'c>(i: &mut Instruction<'_, 'c>, name: &str, suffix: Option<&str>) -> Outcome<Option<Value<'c>>> {
    let code = i.code;
    let unsupported = || Reject::unsupported(format!("the special register `{name}`"));
    let axis = || suffix.and_then(component).ok_or_else(unsupported);
    let from_here = || code.integer(U32, -1) << lane(code);
    let cycles = || code.call(U64, "llvm.readcyclecounter", &[]);
    let nanoseconds = || code.call(U64, "llvm.readsteadycounter", &[]) * NANOSECONDS_PER_TICK;
    let all_shared = || packet(code, "dispatch", LDS_SIZE, U32);
    let value = match name {
        _ if VECTORS.contains(&name) && axis()? == 3 => code.integer(U32, 0),
        "%tid" => index(code, "workitem", axis()?),
        "%ctaid" => index(code, "workgroup", axis()?),
        "%ntid" => block_size(code, axis()?),
        "%nctaid" => packet(code, "implicitarg", BLOCK_COUNTS + 4 * axis()? as i64, U32),
        "%laneid" => lane(code),
        "%lanemask_eq" => code.integer(U32, 1) << lane(code),
        "%lanemask_ge" => from_here(),
        "%lanemask_gt" => from_here() << 1,
        "%lanemask_lt" => !from_here(),
        "%lanemask_le" => !(from_here() << 1),
        "%warpid" => {
            let inner =
                |outer: Value<'c>, axis| outer * block_size(code, axis) + index(code, "workitem", axis);
            [1, 0].into_iter().fold(index(code, "workitem", 2), inner) >> 5
        }
        "%nwarpid" => code.integer(U32, WARP_SLOTS),
        "%clock" => cycles().to(U32),
        "%clock_hi" => cycles().part(U32, 1),
        "%clock64" => cycles(),
        "%globaltimer" => nanoseconds(),
        "%globaltimer_lo" => nanoseconds().to(U32),
        "%globaltimer_hi" => nanoseconds().part(U32, 1),
        "%total_smem_size" => all_shared(),
        "%dynamic_smem_size" => {
            all_shared() - code.named(Type::Pointer(Space::Shared), i.function.unit.dynamic_shared(1)).bits()
        }
        _ if OTHERS.iter().any(|start| name.starts_with(start)) => return Err(unsupported()),
        _ => return Ok(None),
    };
    i.step.varies |= !matches!(name, "%ctaid" | "%ntid" | "%nctaid");
    Ok(Some(value))
}

/// The kernel's parameters end where its hidden arguments begin.
pub fn is_among_parameters(address: Value<'_>) -> Value<'_> {
    let end = address.code.call(Type::Pointer(Space::Constant), "llvm.amdgcn.implicitarg.ptr", &[]).bits();
    address.at_least(packet(address.code, "dispatch", ARGUMENTS, U64)) & address.below(end)
}

fn index<'c>(code: &'c Code, of: &str, axis: usize) -> Value<'c> {
    code.call(U32, &format!("llvm.amdgcn.{of}.id.{}", ["x", "y", "z"][axis]), &[])
}

fn block_size(code: &Code, axis: usize) -> Value<'_> {
    packet(code, "implicitarg", BLOCK_SIZES + 2 * axis as i64, U16).to(U32)
}

/// A field of the hidden arguments or of the dispatch packet.
fn packet<'c>(code: &'c Code, which: &str, offset: i64, ty: Type) -> Value<'c> {
    let start = code.call(Type::Pointer(Space::Constant), &format!("llvm.amdgcn.{which}.ptr"), &[]);
    start.offset(offset).load(ty, ty.bits() / 8)
}
