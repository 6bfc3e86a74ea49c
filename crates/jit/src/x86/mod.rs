//! Turning a graph into x86-64 code with AVX2.
//!
//! A region is called with the four registers below, and returns an [outcome](crate::session::outcome) in `eax`, or
//! jumps to the next region. Its constants lie just before it.

mod arithmetic;
mod assembler;
mod control;
mod lockstep;
mod memory;
mod scattered;
mod schedule;
mod vectors;

use std::ops::RangeInclusive;

use iced_x86::Register;

use assembler::Assembler;
use vectors::{Home, Vectors};

use crate::Variant;
use crate::graph::{Graph, Node, Step};
use crate::group::CANONICAL_NAN;
use crate::session::Unsaved;
use crate::tool::Member;

const STATE: Register = Register::R12;
const FRAME: Register = Register::R13;
/// The ops that have run, less the number of the current one, so that only jumps change it.
const BIAS: Register = Register::R14;
/// The addresses of the function's regions.
const REGIONS: Register = Register::R15;

pub struct Code {
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub referenced: Referenced,
}

/// What the code holds pointers to.
#[derive(Default)]
pub struct Referenced {
    unsaved: Box<[Unsaved]>,
    batches: Vec<Box<[Member]>>,
}

struct Emitter<'g> {
    graph: &'g Graph,
    variant: Variant,
    vectors: Vectors,
    /// What the rare ways out of the region need, whose code comes after it.
    detours: Vec<control::Detour>,
    /// What `rax` points into.
    pointed: Option<memory::Pointed>,
    nan: Home,
    referenced: Referenced,
}

/// `None` if the region holds too many values at once.
pub fn compile(mut graph: Graph, variant: Variant, ops: RangeInclusive<u32>) -> Option<Code> {
    let nan = Home::Pool(graph.pool.len() as u32);
    graph.pool.push([CANONICAL_NAN; 8]);
    let users = graph.users();
    let needed = (0..).zip(&users).filter(|(_, users)| users.is_some()).map(|(index, _)| Node(index));
    let (order, users) = if variant.rows.is_some() {
        let order = schedule::schedule(&graph, &Vec::from_iter(needed));
        let users = schedule::users(&graph, &order);
        (order, users)
    } else {
        (needed.collect(), users.into_iter().map(Option::unwrap_or_default).collect())
    };
    let pool: &[u8] = bytemuck::cast_slice(&graph.pool);
    let vectors = Vectors::new(Assembler::new(pool), users.into_iter());
    let mut emitter = Emitter {
        graph: &graph,
        variant,
        vectors,
        detours: Vec::new(),
        pointed: None,
        nan,
        referenced: Referenced::default(),
    };
    emitter.begin(ops);
    for node in order {
        emitter.step(node, graph.step(node));
    }
    emitter.referenced.unsaved = emitter.emit_detours();
    let Vectors { assembler, overflowed, .. } = emitter.vectors;
    (!overflowed).then(|| Code {
        bytes: assembler.finish(),
        entry: pool.len(),
        referenced: emitter.referenced,
    })
}

impl Emitter<'_> {
    fn step(&mut self, node: Node, step: &Step) {
        let sources = self.graph.sources(step);
        match step {
            &Step::Constant(index) => self.vectors.settle(node, Home::Pool(index)),
            &Step::InFrame(offset) => self.vectors.settle(node, Home::Frame(offset)),
            &Step::Idle(index) => self.vectors.settle(node, Home::Idle(index)),
            Step::Compute(operation) => self.compute(node, operation),
            &Step::Input { code, table, offset } => self.input(node, code, table, offset),
            Step::Guard(guard) => self.guard(node, guard),
            &Step::Load { guard, read } => self.load(node, guard, read),
            &Step::Store { guard, value, write } => self.store(guard, value, write),
            Step::Scattered(scattered) => self.scattered(scattered),
            Step::Announce { members, exit } => self.announce(members, exit),
            Step::Save(save) => self.save(save),
            Step::Call { writes, exit } => self.call(writes, exit),
            Step::Branch { votes, when, edge, exit } => self.branch(*votes, *when, *edge, exit),
            &Step::Jump(edge) => self.jump(edge),
            &Step::Output { value, offset } => self.output(value, offset),
            Step::Checkpoint => {}
            &Step::SetIdle(index, value) => self.set_idle(index, value),
            Step::RequireZero { value, exit } => self.require_zero(*value, exit),
            &Step::Decide { value, when, edge } => self.decide(value, when, edge),
            &Step::Regroup { mask, next } => self.regroup(mask, next),
            &Step::End(leave, pc) => self.end(leave, pc),
        }
        // An operation releases its sources sooner, so that its result can have one of their registers.
        if !matches!(step, Step::Compute(_)) {
            self.vectors.release(&sources);
        }
        self.vectors.finish_step(&sources);
    }
}
