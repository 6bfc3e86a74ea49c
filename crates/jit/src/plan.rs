//! What is known of a whole function: its instructions, where control joins, and which registers are live.

use std::sync::atomic::{AtomicU32, Ordering};

use machine::memory::Shortcuts;

use crate::lockstep::{self, Cell};
use crate::{Description, Instruction, Kind, Register, Tool};

pub struct Plan {
    pub instructions: Vec<Instruction>,
    pub stack_lines: u32,
    pub tool: Tool,
    /// Whether each instruction is the target of a jump.
    pub is_target: Vec<bool>,
    /// The shortcut through which each access finds its memory.
    pub shortcuts: Vec<u16>,
    /// For each instruction, `words` words with a bit for each register that is live before it.
    live: Vec<u64>,
    words: usize,
    /// Lockstep code has this instead of `instructions`, and of what follows from those.
    pub lockstep: Option<lockstep::Program>,
}

impl From<lockstep::Description> for Plan {
    fn from(description: lockstep::Description) -> Plan {
        let is_access = |part: &_| matches!(part, lockstep::Part::Load { .. } | lockstep::Part::Store { .. });
        let accesses = description.instructions.iter().map(|instruction| match &instruction.kind {
            lockstep::Kind::Parts(parts) => parts.iter().any(is_access),
            _ => false,
        });
        let tool = Tool { sees_branches: false, makes_stores: false };
        Plan {
            shortcuts: deal_shortcuts(accesses),
            lockstep: Some(lockstep::Program::new(description)),
            ..Description { instructions: Vec::new(), stack_lines: 0, tool }.into()
        }
    }
}

impl From<Description> for Plan {
    fn from(Description { instructions, stack_lines, tool }: Description) -> Plan {
        let mut is_target = vec![false; instructions.len()];
        let mut lines = stack_lines;
        for (pc, instruction) in (0..).zip(&instructions) {
            for target in instruction.successors(pc).into_iter().filter(|&target| target != pc + 1) {
                is_target[target as usize] = true;
            }
            let registers = instruction.registers_read().chain(instruction.writes.iter().copied());
            lines = registers.fold(lines, |lines, register| lines.max(register.line + 1));
        }
        let words = ((lines - stack_lines) as usize).div_ceil(64);
        let live = vec![0; words * instructions.len()];
        let shortcuts = deal_shortcuts(instructions.iter().map(|it| it.access().is_some()));
        let mut plan =
            Plan { instructions, stack_lines, tool, is_target, shortcuts, live, words, lockstep: None };
        while plan.spread_liveness() {}
        plan
    }
}

impl Plan {
    /// Whether only the interpreter's loop can do an instruction.
    pub fn is_interpreted(&self, pc: u32) -> bool {
        use lockstep::Kind::{End, Interpreted, Unknown};
        match &self.lockstep {
            Some(program) => {
                matches!(program.description.instructions[pc as usize].kind, Interpreted | Unknown | End)
            }
            None => matches!(self.instructions[pc as usize].kind, Kind::Interpreted(_)),
        }
    }

    /// Whether some path from just before `pc` reads the register before writing it.
    pub fn is_live(&self, register: Register, pc: u32) -> bool {
        if let Some(program) = &self.lockstep {
            let index = register.line / u32::from(program.description.rows);
            return program.live(pc).contains(Cell::Vector(index as u16));
        }
        self.bit(register).is_none_or(|(word, bit)| self.live_before(pc)[word] & bit != 0)
    }

    fn bit(&self, register: Register) -> Option<(usize, u64)> {
        let index = register.line.checked_sub(self.stack_lines)? as usize;
        Some((index / 64, 1 << (index % 64)))
    }

    fn live_before(&self, pc: u32) -> &[u64] {
        &self.live[pc as usize * self.words..][..self.words]
    }

    /// One pass from the end to the start. Says whether it learned anything.
    fn spread_liveness(&mut self) -> bool {
        let (mut changed, mut live) = (false, vec![0; self.words]);
        let end = self.instructions.len() as u32;
        for pc in (0..end).rev() {
            let instruction = &self.instructions[pc as usize];
            live.fill(0);
            for successor in instruction.successors(pc).into_iter().filter(|&successor| successor < end) {
                live.iter_mut().zip(self.live_before(successor)).for_each(|(word, later)| *word |= later);
            }
            for (word, bit) in instruction.writes.iter().filter_map(|&register| self.bit(register)) {
                live[word] &= !bit;
            }
            for (word, bit) in instruction.registers_read().filter_map(|register| self.bit(register)) {
                live[word] |= bit;
            }
            changed |= live != self.live_before(pc);
            self.live[pc as usize * self.words..][..self.words].copy_from_slice(&live);
        }
        changed
    }
}

/// Numbers accesses in turn across all functions, so that those which run together seldom share a shortcut.
fn deal_shortcuts(are_accesses: impl Iterator<Item = bool>) -> Vec<u16> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let deal = |is_access| match is_access {
        true => (NEXT.fetch_add(1, Ordering::Relaxed) as usize % Shortcuts::COUNT) as u16,
        false => 0,
    };
    are_accesses.map(deal).collect()
}
