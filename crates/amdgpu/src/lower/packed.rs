//! Instructions on pairs of values, and on matrices.

use super::vector::half;
use super::{Detail, Lowering, Rule, Slot};
use crate::Target;
use crate::exec::matrix::Product;
use crate::exec::{common, matrix};
use crate::isa::opcode::{Element, Formula, Half, Matrix};
use crate::isa::{Extension, Family, Instruction, Type};

/// For the low and the high half of a result: which sources give their high halves, and which are negated.
fn choices(instruction: &Instruction) -> [(u8, u8); 2] {
    let modifiers = instruction.modifiers;
    match instruction.opcode.family {
        Family::Packed => {
            [(modifiers.select, modifiers.negate), (modifiers.select_high, modifiers.negate_high)]
        }
        _ => [(0, modifiers.negate), (u8::MAX, modifiers.negate)],
    }
}

impl Lowering<'_> {
    /// One half of a source, as `choice` has it for the source with this index.
    fn chosen(&mut self, source: Slot, of: Type, index: usize, (select, negate): (u8, u8)) -> Slot {
        let is_high = select >> index & 1 != 0;
        let half = if of.is_half() { self.half_of(source, is_high) } else { source.word(is_high.into()) };
        self.with_sign(half, of, false, negate >> index & 1 != 0)
    }

    /// A source of a dot product, with its halves arranged.
    pub(super) fn pair(
        &mut self,
        instruction: &Instruction,
        index: usize,
        enabled: &mut Option<Slot>,
    ) -> Slot {
        let of = if instruction.opcode.signature.result == Type::F32 { Type::F16 } else { Type::B16 };
        let mut source = self.source(instruction.sources[index], of);
        if index == 0 {
            source = self.fetched_across(instruction, source, enabled);
        }
        let [(low, negates_low), (high, negates_high)] = choices(instruction);
        if (low | !high | negates_low | negates_high) >> index & 1 == 0 {
            return source;
        }
        let halves = choices(instruction).map(|choice| self.chosen(source, of, index, choice));
        self.derive(common::pack(), &halves)
    }

    pub(super) fn packed(&mut self, instruction: &Instruction, formula: Formula) {
        if instruction.modifiers.extension != Extension::None {
            return self.unsupported(instruction, " with DPP or SDWA");
        }
        let (signature, destination) = (instruction.opcode.signature, self.target(instruction.destination));
        let sources: Vec<Slot> = (0..signature.arity())
            .map(|index| self.source(instruction.sources[index], signature.sources[index]))
            .collect();
        let halves: [Vec<Slot>; 2] = if formula.signature.arity() < signature.arity() {
            // A packed move takes one half from each source.
            [0, 1].map(|index| vec![sources[index].word(instruction.modifiers.select >> index & 1)])
        } else {
            choices(instruction).map(|choice| {
                (0..sources.len())
                    .map(|index| self.chosen(sources[index], signature.sources[index], index, choice))
                    .collect()
            })
        };
        let is_narrow = destination.words() == 1;
        let is_direct = !is_narrow && !halves[1].contains(&destination.word(0));
        let low = if is_direct { destination.word(0) } else { self.temporary(1) };
        let high = if is_narrow { self.temporary(1) } else { destination.word(1) };
        self.compute(instruction, formula, low, Slot::None, &halves[0]);
        self.compute(instruction, formula, high, Slot::None, &halves[1]);
        if is_narrow {
            self.apply(common::pack(), Rule::Moves, destination, &[low, high]);
        } else {
            self.copy(destination.word(0), low);
        }
    }

    /// Here `op_sel_hi` says which sources are halves, and `neg_hi` stands for `abs`.
    pub(super) fn mixed(&mut self, instruction: &Instruction, written: Option<Half>) {
        let (modifiers, destination) = (instruction.modifiers, self.target(instruction.destination));
        let mut enabled = None;
        let sources = [0, 1, 2].map(|index| {
            let is_set = |bits: u8| bits >> index & 1 != 0;
            let of = if is_set(modifiers.select_high) { Type::F16 } else { Type::F32 };
            let mut source = self.source(instruction.sources[index], of);
            if index == 0 {
                source = self.fetched_across(instruction, source, &mut enabled);
            }
            if of == Type::F16 {
                let half = self.half_of(source, is_set(modifiers.select));
                source = self.derive(common::from_half(), &[half]);
            }
            self.with_sign(source, Type::F32, is_set(modifiers.negate_high), is_set(modifiers.negate))
        });
        let whole = if enabled.is_some() { self.temporary(1) } else { destination };
        let result = if written.is_some() { self.temporary(1) } else { whole };
        self.compute(instruction, common::fused(), result, Slot::None, &sources);
        if let Some(written) = written {
            self.apply(common::to_half(), Rule::Computes, result, &[result]);
            self.insert(whole, result, half(written == Half::High), destination);
        }
        if let Some(enabled) = enabled {
            self.apply(common::select(), Rule::Moves, destination, &[destination, whole, enabled]);
        }
    }

    pub(super) fn matrix(&mut self, instruction: &Instruction, matrix: Matrix) {
        let modifiers = instruction.modifiers;
        let mut product = Product {
            matrix,
            is_wave_wide: true,
            broadcast: 0,
            block: 0,
            pattern: 0,
            signs: modifiers.negate,
            is_high: modifiers.select & 4 != 0,
            saturates: modifiers.clamp,
        };
        let is_integer = matrix.output == Element::I32;
        if let Extension::Broadcast { size, block, pattern } = modifiers.extension {
            product = Product { is_wave_wide: false, signs: if is_integer { 3 } else { 0 }, ..product };
            match (matrix.output, self.setting.dialect.target) {
                (Element::F64, Target::Gfx942) => product.signs = pattern,
                (Element::F64, _) => {}
                _ => {
                    product = Product {
                        broadcast: size,
                        block: block & ((1 << size) - 1) as u8,
                        pattern,
                        ..product
                    }
                }
            }
        } else if !is_integer && (modifiers.negate & 3 != modifiers.negate_high) {
            return self.unsupported(instruction, " with a modifier of only some elements");
        }
        let of = |element: Element| match element {
            Element::F64 => Type::F64,
            Element::F16 => Type::F16,
            _ => Type::F32,
        };
        let elements = [matrix.inputs[0], matrix.inputs[1], matrix.output];
        let sources = [0, 1, 2].map(|index| self.source(instruction.sources[index], of(elements[index])));
        let destination = self.target(instruction.destination);
        self.plain(matrix::multiply, Rule::Mixes, destination, &sources).detail = Detail::Product(product);
    }
}
