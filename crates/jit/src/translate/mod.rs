//! Turning the instructions of a region into a graph.
//!
//! A register's new value stays in the graph. The step that would save it to the frame comes straight after it, and
//! runs only if something later in the region turns out to need it there.

mod guard;
pub mod lockstep;
mod transfer;

use iced_x86::Code::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::{Edge, Exit, Graph, Node, Save, Step, VECTOR};
use crate::instruction::LINE;
use crate::pattern::Pattern;
use crate::plan::Plan;
use crate::session::Leave;
use crate::{Formula, Group, Input, Instruction, Kind, Operand, Register, Value, Variant};

const LONGEST_REGION: u32 = 384;
/// An exit writes at most this many registers. Any more are saved in the region itself.
const MOST_UNSAVED: usize = 8;

/// A register's value, in four groups of lanes.
type Row = [Value; 4];

/// What the interpreter has seen of a function's ops.
pub trait Experience {
    fn has_run(&self, pc: u32) -> bool;
    /// The pattern to expect of an access with this many bytes to a lane.
    fn pattern(&self, pc: u32, size: u32) -> Option<Pattern>;
    fn keeps_to_one_object(&self, pc: u32) -> bool;
    /// Which of the [instruction set's shortcuts](crate::lockstep::OWN_SHORTCUTS) an access takes.
    fn own_shortcut(&self, pc: u32) -> Option<u8>;
}

pub struct Region {
    pub graph: Graph,
    /// The last instruction in it.
    pub last: u32,
}

struct Binding {
    row: Row,
    /// Until the frame is sure to hold the value, the steps that would save it.
    saves: SmallVec<[Node; 8]>,
}

struct Translator<'p> {
    plan: &'p Plan,
    experience: &'p dyn Experience,
    variant: Variant,
    graph: Graph,
    bindings: FxHashMap<Register, Binding>,
    /// The guards that later accesses may share.
    guards: Vec<guard::Open>,
    /// The step that announces the accesses since the last guard.
    batch: Option<Node>,
    pc: u32,
    /// In lockstep code, which 32 lanes make the current access.
    row: u8,
}

pub fn translate(plan: &Plan, experience: &dyn Experience, variant: Variant, entry: u32) -> Region {
    let mut translator = Translator::new(plan, experience, variant, entry);
    while translator.instruction(&plan.instructions[translator.pc as usize]) {
        let next = translator.pc + 1;
        if plan.is_target[next as usize] || next - entry >= LONGEST_REGION {
            translator.end(next);
            break;
        }
        translator.pc = next;
    }
    Region { graph: translator.graph, last: translator.pc }
}

impl<'p> Translator<'p> {
    fn new(plan: &'p Plan, experience: &'p dyn Experience, variant: Variant, pc: u32) -> Self {
        let (graph, bindings, guards) = Default::default();
        Translator { plan, experience, variant, graph, bindings, guards, batch: None, pc, row: 0 }
    }

    /// Says whether the region goes on.
    fn instruction(&mut self, instruction: &Instruction) -> bool {
        let (pc, for_tool) = (self.pc, self.variant.for_tool);
        if for_tool
            && self.plan.tool.sees_branches
            && matches!(instruction.kind, Kind::Jump(_) | Kind::Branch { .. })
        {
            self.call(instruction);
        }
        let is_done = match &instruction.kind {
            Kind::Nothing => Some(()),
            Kind::Formula(formula) => self.formula(instruction, formula),
            Kind::Input(input) => self.input(instruction, *input),
            Kind::Move if !for_tool => self.move_words(instruction),
            Kind::Store(_) if for_tool && self.plan.tool.makes_stores => None,
            Kind::Load(access) => {
                self.load(instruction, access).or_else(|| self.scattered(instruction, access))
            }
            Kind::Store(access) => {
                self.store(instruction, access).or_else(|| self.scattered(instruction, access))
            }
            Kind::Move | Kind::Handler => None,
            &Kind::Branch { when, target } => {
                self.branch(instruction.reads[0], when, target);
                // Lanes that have left a loop wait just after it.
                let goes_on = target > pc && self.experience.has_run(pc + 1);
                if !goes_on {
                    self.end(pc + 1);
                }
                return goes_on;
            }
            &Kind::Jump(target) => {
                self.complete_frame(target);
                self.graph.push(Step::Jump(Edge { from: pc, to: target }));
                return false;
            }
            Kind::Interpreted(_) => {
                self.complete_frame(pc);
                self.graph.push(Step::End(Leave::Before, pc));
                return false;
            }
        };
        if is_done.is_none() {
            self.call(instruction);
        }
        true
    }

    fn group(&mut self) -> Group<'_> {
        Group(&mut self.graph)
    }

    fn read(&mut self, operand: Operand) -> Row {
        let register = match operand {
            Operand::Constant { bits, wide } => return [self.group().constant(bits, wide); 4],
            Operand::Register(register) => register,
        };
        let graph = &mut self.graph;
        let in_frame = || {
            let mut offsets = register.bytes().step_by(VECTOR as usize);
            let mut next = || graph.push(Step::InFrame(offsets.next().unwrap_or_default()));
            let row = [(); 4].map(|()| match register.wide {
                true => Value::wide([next(), next()], false),
                false => Value::narrow(next(), false),
            });
            Binding { row, saves: SmallVec::new() }
        };
        self.bindings.entry(register).or_insert_with(in_frame).row
    }

    /// Gives a register its new value, a group at a time so that each is saved while it is at hand.
    fn write(
        &mut self,
        register: Register,
        mut value: impl FnMut(&mut Self, usize) -> Option<Value>,
    ) -> Option<()> {
        let (mut row, mut saves) = (SmallVec::<[Value; 4]>::new(), SmallVec::<[Node; 8]>::new());
        for group in 0..4 {
            let value = value(self, group).filter(|value| value.wide == register.wide)?;
            for &vector in value.vectors() {
                let index = saves.len() as u32;
                saves.push(self.graph.push(Step::Save(Save {
                    value: vector,
                    offset: register.line * LINE + index * VECTOR,
                    idle: self.variant.is_partial.then_some(index as u8 + if register.wide { 4 } else { 0 }),
                    loose: value.loose,
                    is_own: false,
                    needed: false,
                })));
            }
            row.push(value);
        }
        let vectors: SmallVec<[Node; 8]> = row.iter().flat_map(Value::vectors).copied().collect();
        for (&save, vector) in saves.iter().zip(&vectors) {
            if let Step::Save(save) = self.graph.step_mut(save) {
                save.is_own = !row[0].uniform && vectors.iter().filter(|&other| other == vector).count() == 1;
            }
        }
        self.bindings.insert(register, Binding { row: row.into_inner().ok()?, saves });
        if register.line < self.plan.stack_lines {
            self.save(register);
        }
        Some(())
    }

    /// Sees to it that the frame holds the register's value.
    fn save(&mut self, register: Register) {
        let saves = self.bindings.get_mut(&register).map(|it| std::mem::take(&mut it.saves));
        self.need(&saves.unwrap_or_default());
    }

    fn need(&mut self, saves: &[Node]) {
        for &node in saves {
            if let Step::Save(save) = self.graph.step_mut(node) {
                save.needed = true;
            }
        }
    }

    /// The registers that are live before `pc` and not in the frame, oldest first.
    fn unsaved(&self, pc: u32) -> Vec<Register> {
        let unsaved =
            self.bindings.iter().filter_map(|(&register, it)| Some((it.saves.first()?.0, register)));
        let mut live: Vec<_> = unsaved.filter(|&(_, register)| self.plan.is_live(register, pc)).collect();
        live.sort_unstable_by_key(|&(age, _)| age);
        live.into_iter().map(|(_, register)| register).collect()
    }

    fn complete_frame(&mut self, pc: u32) {
        self.unsaved(pc).into_iter().for_each(|register| self.save(register));
    }

    /// An exit at the current instruction, from the state before it.
    fn exit(&mut self, leave: Leave) -> Exit {
        let unsaved = self.unsaved(self.pc);
        let (excess, kept) = unsaved.split_at(unsaved.len().saturating_sub(MOST_UNSAVED));
        excess.iter().for_each(|&register| self.save(register));
        let saves = kept.iter().flat_map(|register| self.bindings[register].saves.clone()).collect();
        Exit { leave, pc: self.pc, ahead: 0, saves }
    }

    fn end(&mut self, next: u32) {
        self.complete_frame(next);
        self.graph
            .push(Step::End(if self.plan.is_interpreted(next) { Leave::Before } else { Leave::At }, next));
    }

    fn formula(&mut self, instruction: &Instruction, formula: &Formula) -> Option<()> {
        let rows: SmallVec<[Row; 4]> = instruction.reads.iter().map(|&operand| self.read(operand)).collect();
        let mut previous = None;
        self.write(*instruction.writes.first()?, |this, group| {
            if group == 0 || rows.iter().any(|row| row[group] != row[group - 1]) {
                let sources: SmallVec<[Value; 4]> = rows.iter().map(|row| row[group]).collect();
                previous = formula(&mut this.group(), &sources);
            }
            previous
        })
    }

    fn input(
        &mut self,
        instruction: &Instruction,
        Input { table, mut offset, by_lane }: Input,
    ) -> Option<()> {
        for &register in &instruction.writes {
            if by_lane {
                self.write(register, |this, group| {
                    let (code, offset) = (VEX_Vmovdqu_ymm_ymmm256, offset + group as u32 * VECTOR);
                    Some(Value::narrow(this.graph.push(Step::Input { code, table, offset }), false))
                })?;
            } else {
                let code =
                    if register.wide { VEX_Vpbroadcastq_ymm_xmmm64 } else { VEX_Vpbroadcastd_ymm_xmmm32 };
                let node = self.graph.push(Step::Input { code, table, offset });
                self.write(register, |_, _| {
                    Some(Value { wide: register.wide, ..Value::narrow(node, true) })
                })?;
                offset += 4 << u32::from(register.wide);
            }
        }
        Some(())
    }

    fn move_words(&mut self, instruction: &Instruction) -> Option<()> {
        let mut words = Vec::new();
        for &operand in &instruction.reads {
            match self.read(operand) {
                row if row[0].wide => {
                    words.extend([false, true].map(|high| row.map(|value| self.group().word(value, high))));
                }
                row => words.push(row),
            }
        }
        let mut words = words.into_iter();
        for &register in &instruction.writes {
            let (low, high) = (words.next()?, if register.wide { words.next() } else { None });
            self.write(register, |this, group| {
                Some(high.map_or(low[group], |high| this.group().join(low[group], high[group])))
            })?;
        }
        Some(())
    }

    fn call(&mut self, instruction: &Instruction) {
        instruction.registers_read().for_each(|register| self.save(register));
        let exit = self.exit(Leave::Interrupted);
        let stack_lines = self.plan.stack_lines;
        let writes = instruction
            .writes
            .iter()
            .copied()
            .map(Register::bytes)
            .chain(std::iter::once(0..stack_lines * LINE));
        self.graph.push(Step::Call { writes: writes.collect(), exit });
        self.bindings
            .retain(|register, _| register.line >= stack_lines && !instruction.writes.contains(register));
        self.guards.clear();
    }

    fn branch(&mut self, predicate: Operand, when: bool, target: u32) {
        let groups = self.read(predicate).map(|value| self.group().exact(value));
        let votes = if groups.iter().all(|&value| value.uniform && value == groups[0]) {
            groups[0].parts[0]
        } else {
            // The order of the lanes matters only if some are idle.
            Group(&mut self.graph).votes(groups, self.variant.is_partial)
        };
        self.complete_frame(target);
        let exit = self.exit(Leave::Before);
        self.graph.push(Step::Branch { votes, when, edge: Edge { from: self.pc, to: target }, exit });
        self.guards.clear();
    }
}
