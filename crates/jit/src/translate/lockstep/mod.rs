//! Turning a region of [lockstep](crate::lockstep) code into a graph.
//!
//! Each row of a vector register is a register of the shared translator. A scalar one is a vector whose lanes are equal,
//! and is written back only where something outside the region can see it.
//!
//! An access that is not as expected goes back to a *checkpoint*, from which the interpreter does the work again. So what
//! only leads up to an access, such as each lane's address, need never be computed.

mod address;
mod formula;
mod transfer;

use std::cell::RefCell;

use iced_x86::Code::VEX_Vpbroadcastd_ymm_xmmm32;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binding, Experience, Region, Row, Translator};
use crate::graph::{Edge, Exit, Node, Save, Step, VECTOR};
use crate::instruction::LINE;
use crate::lockstep::{Cell, Cells, Instruction, Kind, Part, Program, SCALARS, SPARE_VECTORS};
use crate::plan::Plan;
use crate::session::Leave;
use crate::{Operand, Register, Term, Value, Variant};

/// A region goes on past a place that jumps lead to, unless it has this many parts that work lane by lane. What lies
/// there is then compiled twice, but the arithmetic on masks that ends a branch often folds away.
const SHORT: u32 = 4;

/// An instruction since which nothing has happened that can be seen outside the region.
struct Checkpoint {
    pc: u32,
    /// What the frame lacks there.
    saves: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Scalar {
    value: Value,
    is_saved: bool,
}

struct Lockstep<'p> {
    shared: Translator<'p>,
    program: &'p Program,
    /// The rows in which some lane runs.
    running: Vec<u8>,
    /// Each row's word of the mask.
    mask: Vec<Value>,
    scalars: Vec<Option<Scalar>>,
    /// What a scalar was made from: the flags of a row's running lanes, or one flag.
    flags: FxHashMap<(Node, Option<u8>), Row>,
    knows_idle_lanes: bool,
    checkpoint: Option<Checkpoint>,
    compared: Vec<address::Compared>,
    /// The vectors that stand for one group's lanes and no others.
    owned: FxHashSet<Node>,
    parts_by_lane: u32,
}

/// A region of at most `length` instructions.
pub fn translate(
    (plan, program): (&Plan, &Program),
    experience: &dyn Experience,
    variant: Variant,
    (entry, length): (u32, u8),
) -> Region {
    let rows = 0..program.description.rows;
    let mut this = Lockstep {
        shared: Translator::new(plan, experience, variant, entry),
        program,
        running: rows.filter(|&row| variant.runs(row)).collect(),
        mask: Vec::new(),
        scalars: vec![None; Cell::SCALARS.into()],
        flags: FxHashMap::default(),
        knows_idle_lanes: !variant.is_partial,
        checkpoint: None,
        compared: Vec::new(),
        owned: FxHashSet::default(),
        parts_by_lane: 0,
    };
    for (row, word) in (0..).zip(program.mask()) {
        let value = match (variant.runs(row), variant.is_partial) {
            (true, true) => this.scalar(word),
            (runs, _) => this.constant(if runs { u64::MAX } else { 0 }),
        };
        this.mask.push(value);
    }
    this.assume_mask();
    while this.instruction(&program.description.instructions[this.shared.pc as usize]) {
        let next = this.shared.pc + 1;
        if (program.is_target[next as usize] && this.parts_by_lane >= SHORT) || next - entry >= length.into()
        {
            this.end(next);
            break;
        }
        this.shared.pc = next;
    }
    Region { graph: this.shared.graph, last: this.shared.pc }
}

impl Lockstep<'_> {
    /// Says whether the region goes on.
    fn instruction(&mut self, instruction: &Instruction) -> bool {
        let pc = self.shared.pc;
        if !self.is_interpreted(pc) {
            self.mark_checkpoint();
        }
        match &instruction.kind {
            Kind::Parts(parts) if parts.iter().all(|part| self.is_possible(part)) => {
                parts.iter().for_each(|part| self.part(part));
            }
            Kind::Parts(_) | Kind::Handler => self.call(instruction),
            &Kind::Jump(target) => return self.jump(target),
            &Kind::Branch { when, target } => return self.branch(&instruction.reads, when, target),
            Kind::Interpreted | Kind::Unknown | Kind::End => {
                self.end(pc);
                return false;
            }
        }
        !self.program.changes_mask(instruction) || self.follow_mask()
    }

    fn is_possible(&mut self, part: &Part) -> bool {
        match part {
            Part::Formula(_) | Part::Unless(_) => true,
            Part::Load { .. } | Part::Store { .. } => {
                self.shared.experience.keeps_to_one_object(self.shared.pc)
            }
            &Part::FirstLane { source, .. } => self.first_lane(source).is_some(),
        }
    }

    fn part(&mut self, part: &Part) {
        let is_scalar = matches!(part, Part::Formula(formula) if !formula.by_lane);
        self.parts_by_lane += u32::from(!is_scalar);
        match *part {
            Part::Formula(ref formula) if formula.by_lane => self.vector_formula(formula),
            Part::Formula(ref formula) => self.scalar_formula(formula),
            Part::Load { ref access, address, destination: Cell::Scalar(first) } => {
                self.load_scalars(access, address, first);
            }
            Part::Load { ref access, address, destination: Cell::Vector(first) } => {
                self.load(access, address, first);
            }
            Part::Store { ref access, address, data } => self.store(access, address, data),
            Part::FirstLane { destination, source } => {
                let value = self.first_lane(source).expect("the part is possible");
                self.set_scalar(destination, value);
            }
            Part::Unless(first) => {
                for row in self.running.clone() {
                    let words = [self.scalar(first + u16::from(row)), self.mask[usize::from(row)]];
                    let value = self.terms(words, |[flags, mask]| (flags & mask).value).parts[0];
                    let exit = self.retreat(Leave::Before);
                    self.shared.graph.push(Step::RequireZero { value, exit });
                }
            }
        }
    }

    /// `None` if it is not known which lane that is, and the lanes may differ.
    fn first_lane(&mut self, register: u16) -> Option<Value> {
        let row = self.vector(register, *self.running.first()?);
        if row.iter().all(|&value| value.uniform && value == row[0]) {
            return Some(row[0]);
        }
        (!self.shared.variant.is_partial).then(|| self.shared.group().first_lane(row[0]))
    }

    fn terms<const N: usize, R>(&mut self, values: [Value; N], build: impl FnOnce([Term<'_>; N]) -> R) -> R {
        let graph = RefCell::new(std::mem::take(&mut self.shared.graph));
        let built = build(values.map(|value| Term { value, graph: &graph }));
        self.shared.graph = graph.into_inner();
        built
    }

    /// Builds a value for each group of a row, and notes for the scheduler which steps are whose.
    fn each_group<R>(&mut self, row: u8, mut build: impl FnMut(&mut Self, usize) -> R) -> [R; 4] {
        std::array::from_fn(|group| {
            self.shared.graph.claim(None);
            let (first, built) = (self.shared.graph.steps.len(), build(self, group));
            if self.shared.variant.is_partial {
                self.note_owned(first);
            }
            self.shared.graph.claim(Some(4 * row + group as u8));
            built
        })
    }

    /// Of the steps from `first` on, which work for one group, notes those that no other group can come by.
    fn note_owned(&mut self, first: usize) {
        for (index, step) in self.shared.graph.steps.iter().enumerate().skip(first) {
            let is_owned = match step {
                Step::Compute(operation) => operation.sources.iter().any(|it| self.owned.contains(it)),
                step => matches!(step, Step::InFrame(_)),
            };
            self.owned.extend(is_owned.then_some(Node(index as u32)));
        }
    }

    fn constant(&mut self, bits: u64) -> Value {
        self.shared.group().constant(bits, false)
    }

    fn scalar(&mut self, index: u16) -> Value {
        let graph = &mut self.shared.graph;
        let read = || {
            let (code, offset) = (VEX_Vpbroadcastd_ymm_xmmm32, 4 * u32::from(index));
            let node = graph.push(Step::Input { code, table: SCALARS, offset });
            Scalar { value: Value::narrow(node, true), is_saved: true }
        };
        self.scalars[usize::from(index)].get_or_insert_with(read).value
    }

    fn set_scalar(&mut self, index: u16, value: Value) {
        let scalar = &mut self.scalars[usize::from(index)];
        if scalar.is_none_or(|scalar| scalar.value != value) {
            *scalar = Some(Scalar { value, is_saved: false });
        }
    }

    fn line(&self, register: u16, row: u8) -> Register {
        let line = u32::from(register) * u32::from(self.program.description.rows) + u32::from(row);
        Register { line, wide: false }
    }

    fn vector(&mut self, register: u16, row: u8) -> Row {
        self.shared.read(Operand::Register(self.line(register, row)))
    }

    fn set_vector(&mut self, register: u16, row: u8, values: Row) {
        let (line, is_partial) = (self.line(register, row), self.shared.variant.is_partial);
        self.find_idle_lanes();
        let saves = self.each_group(row, |this, group| {
            this.shared.graph.push(Step::Save(Save {
                value: values[group].parts[0],
                offset: line.line * LINE + group as u32 * VECTOR,
                idle: is_partial.then_some(4 * row + group as u8),
                loose: false,
                is_own: this.owned.contains(&values[group].parts[0]),
                needed: false,
            }))
        });
        self.shared.bindings.insert(line, Binding { row: values, saves: saves[..].into() });
    }

    /// Fills in the state's idle lanes, which many short regions never need.
    fn find_idle_lanes(&mut self) {
        if std::mem::replace(&mut self.knows_idle_lanes, true) {
            return;
        }
        for (row, group) in self.running.clone().into_iter().flat_map(|row| (0..4).map(move |it| (row, it))) {
            let idle = self.shared.group().flags_of(self.mask[usize::from(row)], group.into(), false);
            self.shared.graph.push(Step::SetIdle(4 * row + group, idle.parts[0]));
        }
    }

    fn save_scalars(&mut self, is_wanted: impl Fn(Cell) -> bool) {
        for (index, scalar) in (0..).zip(&mut self.scalars) {
            if let Some(scalar) = scalar.as_mut().filter(|it| !it.is_saved && is_wanted(Cell::Scalar(index)))
            {
                let (value, offset) = (scalar.value.parts[0], 4 * u32::from(index));
                self.shared.graph.push(Step::Output { value, offset });
                scalar.is_saved = true;
            }
        }
    }

    /// Sees to it that the frame and the table hold the values of some registers.
    fn save(&mut self, is_wanted: impl Fn(Cell) -> bool) {
        let rows = u32::from(self.program.description.rows);
        let lines = self.shared.bindings.keys().copied();
        let lines = Vec::from_iter(lines.filter(|it| is_wanted(Cell::Vector((it.line / rows) as u16))));
        lines.into_iter().for_each(|line| self.shared.save(line));
        self.save_scalars(is_wanted);
    }

    fn complete_frame(&mut self, live: &Cells) {
        self.save(|cell| live.contains(cell));
    }

    /// An exit of the shared translator saves only vectors.
    fn prepare_exit(&mut self) {
        let live = self.program.live(self.shared.pc);
        self.save_scalars(|cell| live.contains(cell));
    }

    fn exit(&mut self, leave: Leave) -> Exit {
        self.prepare_exit();
        self.shared.exit(leave)
    }

    /// Makes the current instruction the checkpoint, unless there is one.
    fn mark_checkpoint(&mut self) -> &mut Checkpoint {
        let pc = self.shared.pc;
        if self.checkpoint.is_none() {
            self.prepare_exit();
            self.shared.graph.push(Step::Checkpoint);
        }
        let shared = &self.shared;
        self.checkpoint.get_or_insert_with(|| {
            let saves = shared.unsaved(pc).into_iter().flat_map(|line| shared.bindings[&line].saves.clone());
            Checkpoint { pc, saves: saves.collect() }
        })
    }

    /// An exit at the checkpoint.
    fn retreat(&mut self, leave: Leave) -> Exit {
        let checkpoint = self.mark_checkpoint();
        let (pc, saves) = (checkpoint.pc, std::mem::take(&mut checkpoint.saves));
        self.shared.need(&saves);
        Exit { leave, pc, ahead: (self.shared.pc - pc) as u8, saves: Vec::new() }
    }

    /// Adds a step after which neither the checkpoint nor any guard holds.
    fn commit(&mut self, step: Step) {
        self.shared.graph.push(step);
        self.shared.guards.clear();
        self.checkpoint = None;
    }

    fn is_interpreted(&self, pc: u32) -> bool {
        self.shared.plan.is_interpreted(pc)
    }

    fn end(&mut self, next: u32) {
        self.complete_frame(self.program.live(next));
        let leave = if self.is_interpreted(next) { Leave::Before } else { Leave::At };
        self.shared.graph.push(Step::End(leave, next));
    }

    fn call(&mut self, instruction: &Instruction) {
        self.save(|cell| instruction.reads.contains(&cell));
        let exit = self.exit(Leave::Interrupted);
        let lines = |first: u16, end: u16| self.line(first, 0).line..self.line(end, 0).line;
        let mut written = vec![lines(0, SPARE_VECTORS)];
        written.extend(instruction.writes.iter().filter_map(|&cell| match cell {
            Cell::Vector(register) => Some(lines(register, register + 1)),
            Cell::Scalar(_) => None,
        }));
        for &cell in &instruction.writes {
            if let Cell::Scalar(index) = cell {
                self.scalars[usize::from(index)] = None;
            }
        }
        self.shared
            .bindings
            .retain(|register, _| !written.iter().any(|lines| lines.contains(&register.line)));
        let writes = written.iter().map(|lines| lines.start * LINE..lines.end * LINE).collect();
        self.commit(Step::Call { writes, exit });
    }

    /// Gives false, since the region ends.
    fn jump(&mut self, target: u32) -> bool {
        self.complete_frame(self.program.live(target));
        self.shared.graph.push(Step::Jump(Edge { from: self.shared.pc, to: target }));
        false
    }

    fn branch(&mut self, words: &[Cell], when: bool, target: u32) -> bool {
        let mut bits = self.constant(0);
        for &word in words {
            let both = [bits, self.word(word, 0, 0)];
            bits = self.terms(both, |[bits, word]| (bits | word).value);
        }
        let is_mask = words.iter().copied().eq(self.program.mask().map(Cell::Scalar));
        let has_bits = match is_mask {
            true => Some(!self.running.is_empty()),
            false => self.shared.group().known(bits).map(|bits| bits != 0),
        };
        if has_bits == Some(!when) {
            return true;
        } else if target <= self.shared.pc {
            // When time is up, the interpreter takes the branch itself.
            self.save_scalars(|cell| words.contains(&cell));
        }
        if has_bits.is_some() {
            return self.jump(target);
        }
        self.complete_frame(self.program.live(target));
        let edge = Edge { from: self.shared.pc, to: target };
        self.commit(Step::Decide { value: bits.parts[0], when, edge });
        true
    }

    /// Leaves for the region of another variant if the instruction has changed the mask. Says whether this one goes on.
    fn follow_mask(&mut self) -> bool {
        let words = Vec::from_iter(self.program.mask().map(|word| self.scalar(word)));
        if words == self.mask {
            return true;
        }
        let next = self.shared.pc + 1;
        self.complete_frame(&self.program.live_in_any_lane(next));
        if self.is_interpreted(next) {
            self.shared.graph.push(Step::End(Leave::Before, next));
            return false;
        }
        let high = words.get(1).copied().unwrap_or_else(|| self.constant(0));
        let mask = self.shared.group().pair([words[0], high]).parts[0];
        self.commit(Step::Regroup { mask, next });
        self.assume_mask();
        true
    }

    fn assume_mask(&mut self) {
        for (word, &value) in self.program.mask().zip(&self.mask) {
            self.scalars[usize::from(word)] = Some(Scalar { value, is_saved: true });
        }
    }
}
