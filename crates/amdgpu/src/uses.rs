//! Where an instruction's result goes, as far as the code that follows it in a straight line shows.

use rustc_hash::FxHashSet;

use crate::Program;
use crate::function::Function;
use crate::isa::Instruction;
use crate::isa::opcode::{Condition, Control};
use crate::lower::{Slot, Step};

/// No expression between a load and its store is longer, even without optimisation.
const LONGEST_UPDATE: u32 = 128;

/// Whether the instruction after it may run next.
fn falls_through(instruction: &Instruction) -> bool {
    let control = instruction.opcode.control();
    !matches!(control, Some(Control::End | Control::SetPc | Control::Branch(Condition::Always)))
}

/// A compiler copies and spills a run of registers whole, even if it needs only some.
fn moves_whole_runs(instruction: &Instruction) -> bool {
    ["s_mov_b64", "v_mov_b64", "v_pk_mov_b32", "v_writelane_b32"].contains(&instruction.opcode.name.as_str())
}

impl Function {
    /// Whether a register is certainly needed after the instruction with this index.
    pub fn uses(&self, program: &Program, word: Slot, after: u32) -> bool {
        let code = self.steps(program);
        for (at, instruction) in (0..).zip(self.listed()).skip(after as usize + 1) {
            if code.reads(at).any(|read| read == word) && !moves_whole_runs(instruction) {
                return true;
            }
            let calls = instruction.opcode.control() == Some(Control::SwapPc);
            if calls || !falls_through(instruction) || code.writes(at).any(|written| written == word) {
                break;
            }
        }
        false
    }

    /// Whether each lane computes the data of a store from what it has loaded, without counting the wave's votes.
    pub fn feeds(&self, program: &Program, load: u32, store: &Step) -> bool {
        if !(load..load + LONGEST_UPDATE).contains(&store.instruction) {
            return false;
        }
        let code = self.steps(program);
        let mut reached: FxHashSet<Slot> = code.writes(load).collect();
        for at in load + 1..store.instruction {
            if self.instructions[at as usize].opcode.name.contains("_bcnt") {
                return false;
            }
            let is_reached = code.only_computes(at) && code.reads(at).any(|read| reached.contains(&read));
            for written in code.writes(at) {
                _ = if is_reached { reached.insert(written) } else { reached.remove(&written) };
            }
        }
        store.sources[1].each_word().any(|word| reached.contains(&word))
    }
}
