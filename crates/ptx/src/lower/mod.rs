//! Lowering a function's syntax to ops: decode each instruction, order the blocks, and give registers their slots.

mod builder;
mod classify;
mod debugging;
mod depot;
mod flow;
mod frame;
mod instruction;
mod lane;
mod lanewise;
mod metering;
mod operand;
mod order;
mod products;
mod routines;
mod scope;
mod slots;
mod stack_access;
mod step;

use machine::fault::Space;
use machine::memory::Role;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use builder::Builder;
pub use debugging::{Debugging, Named, Rejection};
pub use flow::Flow;
pub use instruction::{Decoded, Instruction, Reject};
pub use lane::Lane;
pub use metering::{Metering, Touch};
pub use operand::Pointer;
pub use scope::{Binding, Storage};
use step::Block;
pub use step::{Mark, Value, Width};

use crate::code::{Action, Function, Line, MAX_OPERANDS, Op, Slot, Span};
use crate::link::FunctionId;
use crate::program::Program;

/// Lowering never fails: what cannot run becomes an op that reports it.
pub fn lower(program: &Program, id: FunctionId) -> Function {
    let mut builder = Builder::new(program, id);
    builder.build();
    let order = order::order(&mut builder.blocks).unwrap_or_else(|| {
        builder = Builder::new(program, id);
        builder.refuse("a function whose loops nest deeper than the limit");
        order::order(&mut builder.blocks).expect("a refusal has no loop")
    });
    let is_debugged = program.options().debugged;
    if is_debugged {
        builder.list_variables();
    }
    let Builder {
        blocks,
        widths,
        stack,
        mut needs,
        parameters,
        results,
        mut debugging,
        statements,
        carry,
        ..
    } = builder;
    let mut blocks = arrange(&order, blocks);
    stack_access::find(&mut blocks, widths.len(), &stack.segments, program.windows().base(Space::Local));
    let stack_lines = stack.high_water / 4;
    let mut assignment = slots::assign(&mut blocks, &widths, stack_lines, &[]);
    needs.registers = assignment.end - stack_lines;
    if is_debugged {
        assignment =
            debugging.keep_registers(carry, |kept| slots::assign(&mut blocks, &widths, stack_lines, kept));
    } else if let kept @ [_, ..] = &products::accumulators(program, id, &blocks)[..] {
        assignment = slots::assign(&mut blocks, &widths, stack_lines, kept);
    }
    let starts = drop_fall_through_jumps(&mut blocks);
    let shape = flow::Shape { parameters: &parameters, results: &results, locals: &stack.segments };
    let flow = if program.options().checked { Flow::new(&mut blocks, shape) } else { Flow::default() };
    let steps = || blocks.iter().flat_map(|block| &block.steps).collect::<Vec<_>>();
    let floats =
        if program.options().nan { routines::describe(program.linked(), id, &steps()) } else { Vec::new() };
    let products = products::ops(program, id, &blocks);
    let metering = program.options().profiled.then(|| Metering::new(program, id, &steps(), &starts));

    if is_debugged {
        debugging.notes = debugging::notes(statements, &steps());
    }

    let mut constants = Constants::default();
    let (mut ops, mut sources, mut dataflow, mut meanings) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (pc, mut step) in (0..).zip(blocks.into_iter().flat_map(|block| block.steps)) {
        let slot = |value: &Value| match *value {
            Value::Register(register, _) => Slot::in_frame(assignment.lines[register.0 as usize]),
            Value::Constant(bits, width) => constants.slot(bits, width),
        };
        let all: SmallVec<[Slot; MAX_OPERANDS]> = step.writes.iter().chain(&step.reads).map(slot).collect();
        let slots = std::array::from_fn(|index| all.get(index).copied().unwrap_or_default());
        let long_list = if all.len() > MAX_OPERANDS { all.into_boxed_slice() } else { Box::default() };
        step.action.targets().iter_mut().for_each(|target| *target = starts[*target as usize]);
        dataflow.push(step.dataflow());
        ops.push(Op { action: step.action, slots, long_list, detail: step.detail, pc });
        sources.push(step.source);
        meanings.push(step.meaning);
    }
    let mut zeroed = assignment.read_first;
    // A separated variable's storage is part of its depot's.
    zeroed.extend(
        stack
            .segments
            .iter()
            .filter(|local| matches!(local.role, Role::Frame(_)))
            .map(|local| Span { first: local.offset / 4, lines: local.size.div_ceil(4) }),
    );
    // With a spare line at each end of storage, even a handler that mistook a slot's width stays inside it.
    constants.lines.push(Line([0; _]));
    let tier = if is_debugged { jit::Tier::None } else { program.options().tier.at(program.options().level) };
    Function {
        id,
        compiled: jit::Compiled::new(tier, ops.len()),
        meanings,
        ops,
        sources,
        dataflow,
        flow,
        liveness: Default::default(),
        batches: Default::default(),
        metering: metering.unwrap_or_default(),
        debugging,
        floats,
        products,
        constants: constants.lines,
        stack_lines,
        frame_lines: assignment.end + 2,
        zeroed,
        parameters,
        results,
        locals: stack.segments,
        local_extent: stack.extent,
        needs,
    }
}

/// The blocks in `order`, with targets renumbered to match.
fn arrange(order: &[u32], mut blocks: Vec<Block>) -> Vec<Block> {
    let mut place = vec![0; blocks.len()];
    (0..).zip(order).for_each(|(index, &block)| place[block as usize] = index);
    let mut arranged: Vec<Block> =
        order.iter().map(|&block| std::mem::take(&mut blocks[block as usize])).collect();
    arranged.iter_mut().flat_map(Block::targets).for_each(|target| *target = place[*target as usize]);
    arranged
}

/// Removes jumps to the next block, and gives the index of each block's first step.
fn drop_fall_through_jumps(blocks: &mut [Block]) -> Vec<u32> {
    let (mut starts, mut steps) = (Vec::new(), 0);
    for (next, block) in (1..).zip(blocks) {
        if let [.., branch, jump] = &mut block.steps[..]
            && let (Action::Branch { when, target }, Action::Jump(otherwise)) =
                (&mut branch.action, &mut jump.action)
            && *target == next
        {
            *when = !*when;
            std::mem::swap(target, otherwise);
        }
        block.steps.pop_if(|step| matches!(step.action, Action::Jump(target) if target == next));
        starts.push(steps);
        steps += block.steps.len() as u32;
    }
    starts
}

/// A function's constants, each repeated for every lane so that handlers need not tell them from registers.
#[derive(Default)]
struct Constants {
    lines: Vec<Line>,
    known: FxHashMap<(u64, Width), Slot>,
}

impl Constants {
    fn slot(&mut self, bits: u64, width: Width) -> Slot {
        *self.known.entry((bits, width)).or_insert_with(|| {
            let slot = Slot::constant(self.lines.len() as u32);
            let line = match width {
                Width::Narrow => Line([bits as u32; _]),
                Width::Wide => Line(bytemuck::cast([bits; lanes::WIDTH / 2])),
            };
            self.lines.extend(std::iter::repeat_n(line, width.lines() as usize));
            slot
        })
    }
}
