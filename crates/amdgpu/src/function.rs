//! One function of a code object: its instructions, and what is worked out from them when it is first needed.

use std::sync::OnceLock;

use crate::flow::Flow;
use crate::isa::{self, FIRST_ACCUMULATOR, Instruction, Operand, Type};
use crate::lower::{self, FIRST_VECTOR, Lowered, SCC, Setting, Slot};
use crate::{CodeObject, Options, Program};

/// The usual floating-point mode: round to nearest, and keep subnormal numbers.
const USUAL_MODE: u8 = 0xf0;

pub struct Function {
    /// Among the code object's functions.
    pub index: u32,
    /// The last stands for the function's end.
    pub instructions: Vec<Instruction>,
    /// By the low byte of MODE.
    lowered: [OnceLock<Box<Lowered>>; 256],
    flow: OnceLock<Flow>,
    registers: OnceLock<Vec<(Slot, String)>>,
}

impl CodeObject {
    /// The instructions of the function with this index.
    pub(crate) fn decode(&self, function: usize) -> Vec<Instruction> {
        let addresses = &self.functions()[function].addresses;
        let (code, mut offset) = (self.contents(addresses.clone()).unwrap_or_default(), 0);
        let next = || {
            let rest = code.get(offset..).filter(|rest| !rest.is_empty())?;
            let instruction = isa::decode(rest, addresses.start + offset as u64, self.dialect());
            offset += usize::from(instruction.size);
            Some(instruction)
        };
        std::iter::from_fn(next).collect()
    }
}

impl Function {
    pub fn new(object: &CodeObject, index: u32) -> Function {
        let mut instructions = object.decode(index as usize);
        let end =
            instructions.last().map_or(object.functions()[index as usize].addresses.start, Instruction::end);
        instructions.push(isa::decode(&[], end, object.dialect()));
        let lowered = [const { OnceLock::new() }; 256];
        Function { index, instructions, lowered, flow: OnceLock::new(), registers: OnceLock::new() }
    }

    /// Those that are really there.
    pub fn listed(&self) -> &[Instruction] {
        &self.instructions[..self.instructions.len() - 1]
    }

    pub fn index_of(&self, address: u64) -> Option<u32> {
        self.instructions.binary_search_by_key(&address, |it| it.address).ok().map(|index| index as u32)
    }

    #[inline]
    pub fn lowered(&self, program: &Program, mode: u8) -> &Lowered {
        self.lowered[usize::from(mode)].get_or_init(|| {
            let (object, Options { level, tier, debugged, .. }) = (program.object(), program.options());
            let setting = Setting {
                dialect: object.dialect(),
                level,
                tier: if debugged { jit::Tier::None } else { tier.at(level) },
                windows: program.windows(),
                base: program.base(),
                mode,
            };
            lower::lower(&object.functions()[self.index as usize].name, &self.instructions, setting).into()
        })
    }

    /// Steps for analysis, which reads the same registers under any mode.
    pub fn steps(&self, program: &Program) -> &Lowered {
        self.lowered(program, USUAL_MODE)
    }

    pub fn flow(&self, program: &Program) -> &Flow {
        self.flow.get_or_init(|| Flow::of(self, self.steps(program)))
    }

    /// Whether the instruction chooses which lanes go on, once the function's flow is known.
    pub fn decides(&self, instruction: u32) -> bool {
        self.flow.get().is_some_and(|flow| flow.decides(instruction))
    }

    /// The registers that a debugger shows, with their names: the vector and scalar ones that the code uses, then
    /// those with a purpose. `v0` and `v1`, which may point to a result, are always the first two.
    pub fn registers(&self, program: &Program) -> &[(Slot, String)] {
        self.registers.get_or_init(|| {
            let (dialect, code) = (program.object().dialect(), self.steps(program));
            let used = (0..self.listed().len() as u32).flat_map(|at| code.reads(at).chain(code.writes(at)));
            let (mut vectors, mut accumulators, mut scalars) = (2, FIRST_ACCUMULATOR, isa::FRAME_POINTER + 1);
            for slot in used {
                match slot {
                    Slot::Scalar { index: index @ ..isa::VCC, .. } => scalars = scalars.max(index + 1),
                    Slot::Vector { register, .. } => {
                        let index = register - FIRST_VECTOR;
                        let count = if index < FIRST_ACCUMULATOR { &mut vectors } else { &mut accumulators };
                        *count = (index + 1).max(*count);
                    }
                    _ => {}
                }
            }
            let name = |operand: Operand| operand.text(dialect, Type::B32);
            let vector = |index| {
                (
                    Slot::Vector { register: FIRST_VECTOR + index, words: 1 },
                    name(Operand::Vector { index, words: 1 }),
                )
            };
            let scalar =
                |index| (Slot::Scalar { index, words: 1 }, name(Operand::Scalar { index, words: 1 }));
            let mask =
                |index, name: &str| (Slot::Scalar { index, words: dialect.mask_words() }, name.to_owned());
            let special = [
                mask(isa::EXEC, "exec"),
                mask(isa::VCC, "vcc"),
                scalar(isa::M0),
                (Slot::Scalar { index: SCC, words: 1 }, "scc".into()),
            ];
            (0..vectors)
                .chain(FIRST_ACCUMULATOR..accumulators)
                .map(vector)
                .chain((0..scalars).map(scalar))
                .chain(special)
                .collect()
        })
    }
}
