//! Which registers may yet be read.
//!
//! A write leaves idle lanes as they were, and any change of the mask may wake them. So there are two answers for each
//! instruction: one for the lanes that run there, and one for those that do not.

use super::{Cell, Description, Instruction, Kind};

const WORDS: usize = (Cell::SCALARS + Cell::VECTORS) as usize / 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cells([u64; WORDS]);

impl Cells {
    const NONE: Cells = Cells([0; WORDS]);
    const ALL: Cells = Cells([u64::MAX; WORDS]);

    fn bit(cell: Cell) -> (usize, u64) {
        let index = usize::from(match cell {
            Cell::Scalar(index) => index,
            Cell::Vector(index) => Cell::SCALARS + index,
        });
        (index / 64, 1 << (index % 64))
    }

    pub fn contains(&self, cell: Cell) -> bool {
        let (word, bit) = Cells::bit(cell);
        self.0[word] & bit != 0
    }

    fn set(&mut self, cell: Cell, is_in: bool) {
        let (word, bit) = Cells::bit(cell);
        self.0[word] = if is_in { self.0[word] | bit } else { self.0[word] & !bit };
    }

    fn union(self, other: Cells) -> Cells {
        Cells(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn vectors(mut self) -> Cells {
        self.0[..usize::from(Cell::SCALARS / 64)].fill(0);
        self
    }

    pub fn iter(self) -> impl Iterator<Item = Cell> {
        let all = (0..Cell::SCALARS).map(Cell::Scalar).chain((0..Cell::VECTORS).map(Cell::Vector));
        all.filter(move |&cell| self.contains(cell))
    }
}

/// Scalar registers count with the running lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Live {
    running: Cells,
    idle: Cells,
}

impl Live {
    const NONE: Live = Live { running: Cells::NONE, idle: Cells::NONE };

    fn union(self, other: Live) -> Live {
        Live { running: self.running.union(other.running), idle: self.idle.union(other.idle) }
    }
}

pub struct Program {
    pub description: Description,
    pub is_target: Vec<bool>,
    live: Vec<Live>,
}

impl Program {
    pub fn new(description: Description) -> Program {
        let count = description.instructions.len();
        let mut is_target = vec![false; count];
        for instruction in &description.instructions {
            if let Kind::Jump(target) | Kind::Branch { target, .. } = instruction.kind {
                is_target[target as usize] = true;
            }
        }
        let mut program = Program { description, is_target, live: vec![Live::NONE; count] };
        while program.spread() {}
        program
    }

    /// What the lanes that run at `pc` may read from there on, before they write it.
    pub fn live(&self, pc: u32) -> &Cells {
        &self.live[pc as usize].running
    }

    /// The same for every lane.
    pub fn live_in_any_lane(&self, pc: u32) -> Cells {
        self.live(pc).union(self.live[pc as usize].idle)
    }

    pub fn mask(&self) -> impl Iterator<Item = u16> + use<> {
        self.description.mask..self.description.mask + u16::from(self.description.rows)
    }

    pub fn changes_mask(&self, instruction: &Instruction) -> bool {
        self.mask().any(|word| instruction.writes.contains(&Cell::Scalar(word)))
    }

    /// One pass from the end to the start. Says whether it learned anything.
    fn spread(&mut self) -> bool {
        let mut changed = false;
        for pc in (0..self.live.len()).rev() {
            let live = self.live_before(pc);
            changed |= std::mem::replace(&mut self.live[pc], live) != live;
        }
        changed
    }

    fn live_before(&self, pc: usize) -> Live {
        let instruction = &self.description.instructions[pc];
        let mut live = match instruction.kind {
            Kind::Unknown => return Live { running: Cells::ALL, idle: Cells::ALL.vectors() },
            Kind::End => Live::NONE,
            Kind::Jump(target) => self.live[target as usize],
            Kind::Branch { target, .. } => self.live[target as usize].union(self.live[pc + 1]),
            Kind::Parts(_) | Kind::Handler | Kind::Interpreted => self.live[pc + 1],
        };
        if self.changes_mask(instruction) {
            let either = live.running.union(live.idle);
            live = Live { running: either, idle: either.vectors() };
        }
        instruction.writes.iter().for_each(|&cell| live.running.set(cell, false));
        for cell in instruction.reads.iter().copied().chain(self.mask().map(Cell::Scalar)) {
            live.running.set(cell, true);
            if instruction.sees_idle_lanes && matches!(cell, Cell::Vector(_)) {
                live.idle.set(cell, true);
            }
        }
        live
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MASK: Cell = Cell::Scalar(9);
    const VALUE: Cell = Cell::Vector(7);

    /// Each instruction is what it reads and what it writes.
    fn program(instructions: &[(&[Cell], &[Cell])]) -> Program {
        let instruction = |kind, (reads, writes): (&[Cell], &[Cell])| Instruction {
            kind,
            reads: reads.into(),
            writes: writes.into(),
            sees_idle_lanes: false,
        };
        let body = instructions.iter().map(|&cells| instruction(Kind::Handler, cells));
        let instructions = body.chain([instruction(Kind::End, (&[], &[]))]).collect();
        Program::new(Description { instructions, rows: 1, mask: 9 })
    }

    #[test]
    fn a_vector_that_is_written_and_read_under_one_mask_is_dead_before() {
        let program = program(&[(&[], &[MASK]), (&[], &[VALUE]), (&[VALUE], &[]), (&[], &[MASK])]);
        assert!(!program.live_in_any_lane(0).contains(VALUE) && program.live(2).contains(VALUE));
    }

    #[test]
    fn lanes_that_miss_a_write_keep_their_value() {
        let program = program(&[(&[], &[MASK]), (&[], &[VALUE]), (&[], &[MASK]), (&[VALUE], &[])]);
        assert!(program.live(0).contains(VALUE) && !program.live(1).contains(VALUE));
    }
}
