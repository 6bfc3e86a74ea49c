//! `cp.async.bulk.tensor` and `cp.reduce.async.bulk.tensor`: a tile between shared memory and a tensor.

use lanes::float::{Format, Rounding};
use machine::fault::{Access, Cause, Space};
use machine::observe::Proxy;

use super::reduce::Reduction;
use super::tile::{LINE, Point, Tile};
use super::transfer::Transfer;
use super::{Cargo, Outcome, Route, descriptor, emit_for_each_lane, illegal};
use crate::code::Op;
use crate::exec::address::Reference;
use crate::lower::{Binding, Decoded, Instruction, Reject, Value};
use crate::syntax::Operand;
use crate::tensor_map::{Element, NAN_FILL, TensorMap};
use crate::warp::Exec;

/// The op's operands are three for its [`Route`], the tile's shared address, the map's generic one, the coordinates,
/// and an im2col load's offsets.
const SHARED: usize = 3;
const MAP: usize = 4;
const COORDINATES: usize = 5;

#[derive(Clone, Copy)]
struct TensorCopy {
    route: Route,
    rank: usize,
    is_im2col: bool,
    offsets: usize,
    operation: Option<&'static str>,
}

pub fn take_rank(i: &mut Instruction) -> Result<usize, Reject> {
    i.choose(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)]).ok_or(Reject::Unsupported)
}

pub fn copy(i: &mut Instruction, operation: Option<&'static str>) -> Decoded {
    let (route, rank) = (Route::take(i)?, take_rank(i)?);
    let loads = route.from == Space::Global;
    let is_im2col = i
        .take_any(&["tile", if loads { "im2col" } else { "im2col_no_offs" }])
        .is_some_and(|mode| mode != "tile");
    if route.from == route.to || (loads && operation.is_some()) || (is_im2col && rank < 3) {
        return Err(Reject::Unsupported);
    }
    let offsets = if loads && is_im2col { rank - 2 } else { 0 };
    let (shared, _) = Reference::whole(i, usize::from(!loads), Some(Space::Shared))?;
    let [barrier, ranks] = route.signals(i, 2, 3 + usize::from(offsets > 0))?;
    let Operand::AddressList(list) = i.operand(usize::from(loads))? else {
        return Err(Reject::Invalid("it needs a tensor map and coordinates in brackets".into()));
    };
    let [map, coordinates] = &list[..] else { return Err(Reject::Unsupported) };
    let mut reads = vec![shared, barrier, ranks, shared, generic_address(i, map)?];
    reads.extend(crate::exec::memory::Element::WORD.read_all(i, coordinates, rank)?);
    if offsets > 0 {
        reads.extend(crate::exec::memory::Element::WORD.read_all(i, i.operand(3)?, offsets)?);
    }
    let copy = TensorCopy { route, rank, is_im2col, offsets, operation };
    emit_for_each_lane(i, &reads, move |exec, op, lane| copy.run(exec, op, lane));
    Ok(())
}

fn generic_address(i: &mut Instruction, map: &Operand) -> Result<Value, Reject> {
    let window = match map {
        Operand::Name(name) => match i.binding(name)? {
            Binding::Variable(storage) => i.program().windows().base(storage.space),
            _ => 0,
        },
        _ => 0,
    };
    let address = i.read_operand::<u64>(map)?;
    Ok(i.displace(address, window as i64))
}

impl TensorCopy {
    fn run(self, exec: &mut Exec<'_>, op: &Op, lane: usize) -> Outcome {
        let [shared, map] = [SHARED, MAP].map(|operand| exec.row::<u64>(op.slots[operand])[lane]);
        let words = op.operands()[COORDINATES..].iter().map(|&slot| exec.row::<u32>(slot)[lane]);
        let (mut start, mut shift) = (Point::default(), Point::default());
        start
            .iter_mut()
            .zip(words.clone().take(self.rank))
            .for_each(|(index, word)| *index = (word as i32).into());
        let offsets = words.skip(self.rank).take(self.offsets);
        shift[1..].iter_mut().zip(offsets).for_each(|(offset, word)| *offset = (word as u16).into());

        let map = descriptor::fetch(exec, op, lane, map)?;
        let element =
            map.check().or_else(|rule| illegal(format!("a tensor copy's map is not valid: {rule}")))?;
        let tile = Tile::new(&map, element);
        self.check(&map, &tile, &start)?;
        let reduction = self.operation.map(|operation| {
            Reduction::new(operation, element.ty, element.flushes_subnormals).map_or_else(
                || illegal(format!("a tensor of this element type has no `{operation}` reduction")),
                Ok,
            )
        });
        let (reduction, loads) = (reduction.transpose()?, self.route.from == Space::Global);
        self.route.deliver(exec, op, lane, |transfer, to| {
            let (access, shared) = if loads { (Access::Write, to) } else { (Access::Read, shared) };
            transfer.proxy = Some(Proxy::Transfers);
            transfer.require_aligned(
                Space::Shared,
                access,
                shared,
                tile.bytes().min(u32::MAX.into()) as u32,
                LINE,
            );
            if transfer.fits_in_shared(access, shared, tile.footprint()) {
                let mut cargo = transfer.cargo(tile.footprint() as usize);
                if loads {
                    fill(&map, &mut cargo);
                    tile.each_global_piece(&start, &shift, |piece| {
                        transfer.read(Space::Global, piece, &mut cargo)
                    });
                    round(element, &mut cargo);
                    tile.swizzle(shared, &mut cargo);
                    tile.each_shared_piece(shared, |piece| transfer.write(Space::Shared, piece, &cargo));
                } else {
                    store(transfer, &tile, (shared, &start), cargo, reduction);
                }
            }
            tile.bytes()
        })
    }

    /// The rules that tie an instruction to its map.
    fn check(self, map: &TensorMap, tile: &Tile<'_>, start: &Point) -> Outcome {
        let mode = |is_im2col| if is_im2col { "im2col" } else { "tiled" };
        let is_outside_box = |dimension: &usize| !tile.filter_starts(*dimension).contains(&start[*dimension]);
        if usize::from(map.rank) != self.rank {
            illegal(format!("a tensor copy of rank {} is given a map of rank {}", self.rank, map.rank))
        } else if (map.is_im2col != 0) != self.is_im2col {
            illegal(format!(
                "a tensor copy in {} mode is given a map for {} mode",
                mode(self.is_im2col),
                mode(!self.is_im2col)
            ))
        } else if self.is_im2col && map.group_size().is_some() {
            Err(Box::new(Cause::Unsupported("an im2col copy of an interleaved tensor".into())))
        } else if !tile.is_aligned(start) {
            illegal(format!(
                "a tensor copy starts at index {} of the innermost dimension, which is not a multiple of 16 bytes",
                start[0]
            ))
        } else if self.route.to == Space::Global && start.iter().any(|&index| index < 0) {
            illegal(format!(
                "a tensor copy to global memory starts at a negative index: {:?}",
                &start[..self.rank]
            ))
        } else if let Some(dimension) = (1..self.rank - 1).filter(|_| self.is_im2col).find(is_outside_box) {
            illegal(format!(
                "an im2col copy starts at index {} of dimension {dimension}, outside its map's box",
                start[dimension]
            ))
        } else {
            Ok(())
        }
    }
}

/// Elements outside the tensor are not written.
fn store(
    transfer: &mut Transfer<'_, '_>,
    tile: &Tile<'_>,
    (shared, start): (u64, &Point),
    mut cargo: Cargo,
    reduction: Option<Reduction>,
) {
    tile.each_shared_piece(shared, |piece| transfer.read(Space::Shared, piece, &mut cargo));
    tile.swizzle(shared, &mut cargo);
    tile.each_global_piece(start, &Point::default(), |piece| {
        transfer.deposit(Space::Global, piece, &cargo, reduction)
    });
}

/// Gives every element the value of one that is outside the tensor.
fn fill(map: &TensorMap, cargo: &mut Cargo) {
    if map.fill != 0 {
        cargo.bytes.as_chunks_mut().0.fill(NAN_FILL.to_le_bytes());
    }
}

fn round(element: Element, cargo: &mut Cargo) {
    const DROPPED_BITS: u32 = 13;
    if !element.is_tf32 {
        return;
    }
    for bytes in cargo.bytes.as_chunks_mut().0 {
        let value = f32::from_le_bytes(*bytes);
        if element.flushes_subnormals && value.is_subnormal() {
            *bytes = 0f32.copysign(value).to_le_bytes();
        } else if !value.is_nan() {
            *bytes = ((Format::TF32.encode(value.into(), Rounding::NearestEven) as u32) << DROPPED_BITS)
                .to_le_bytes();
        }
    }
}
