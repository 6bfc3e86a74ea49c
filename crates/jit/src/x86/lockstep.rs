//! The code of the steps that only [lockstep](crate::lockstep) regions have.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{DL, ECX, EDX, ESI, RAX, RCX, RDX, RSI};
use lanes::{Mask, WIDTH};

use super::assembler::{Pending, at, emit, xmm, ymm};
use super::vectors::Home;
use super::{Emitter, REGIONS, STATE};
use crate::cache::Rows;
use crate::graph::{Edge, Exit, Node};
use crate::lockstep::SCALARS;
use crate::session::{Leave, State, outcome};

impl Emitter<'_> {
    pub(super) fn output(&mut self, value: Node, offset: u32) {
        self.point_at_table(SCALARS);
        if let Some([word, ..]) = self.graph.constant_words(value) {
            return emit!(self.vectors.assembler, Mov_rm32_imm32, at(RAX, offset), word);
        }
        let value = self.vectors.fetch(value);
        emit!(self.vectors.assembler, VEX_Vmovd_rm32_xmm, at(RAX, offset), xmm(value));
    }

    pub(super) fn set_idle(&mut self, index: u8, value: Node) {
        let value = self.vectors.fetch(value);
        emit!(self.vectors.assembler, VEX_Vmovdqa_ymmm256_ymm, Home::Idle(index).operand(), ymm(value));
    }

    /// Jumps if a scalar has a bit set, or else if it has none.
    fn jump_on(&mut self, value: Node, has_bits: bool) -> Pending {
        let (value, assembler) = (self.vectors.fetch(value), &mut self.vectors.assembler);
        emit!(assembler, VEX_Vmovd_rm32_xmm, ECX, xmm(value));
        emit!(assembler, Test_rm32_r32, ECX, ECX);
        assembler.jump(if has_bits { Jne_rel32_64 } else { Je_rel32_64 })
    }

    pub(super) fn require_zero(&mut self, value: Node, exit: &Exit) {
        let fails = self.jump_on(value, true);
        self.detour(vec![fails], exit, None);
    }

    pub(super) fn decide(&mut self, value: Node, when: bool, edge: Edge) {
        let stays = self.jump_on(value, !when);
        self.jump(edge);
        self.vectors.assembler.land(stays);
    }

    /// Unless the mask is as it was, goes on at `next` in the variant for the new one.
    pub(super) fn regroup(&mut self, mask: Node, next: u32) {
        let rows = self.variant.rows.expect("only lockstep code has a mask").count;
        let (mask, assembler) = (self.vectors.fetch(mask), &mut self.vectors.assembler);
        let lanes = at(STATE, offset_of!(State, session.lanes));
        emit!(assembler, VEX_Vmovq_rm64_xmm, RCX, xmm(mask));
        emit!(assembler, Cmp_r64_rm64, RCX, lanes);
        let stays = assembler.jump(Je_rel32_64);
        emit!(assembler, Mov_rm64_r64, lanes, RCX);
        // `edx` gets the variant's place among those of an instruction, as `Rows::place` gives it.
        emit!(assembler, Xor_r32_rm32, EDX, EDX);
        emit!(assembler, Mov_r64_rm64, RSI, RCX);
        emit!(assembler, Shr_rm64_imm8, RSI, WIDTH as u32);
        emit!(assembler, Setne_rm8, DL);
        emit!(assembler, Cmp_rm32_imm8, ECX, 1);
        emit!(assembler, Cmc);
        emit!(assembler, Adc_r32_rm32, EDX, EDX);
        emit!(assembler, Mov_r64_imm64, RSI, Mask::first(usize::from(rows) * WIDTH).0);
        emit!(assembler, Cmp_r64_rm64, RCX, RSI);
        emit!(assembler, Mov_r32_imm32, ESI, Rows::FULL as u32);
        emit!(assembler, Cmove_r32_rm32, EDX, ESI);
        let region =
            MemoryOperand { index: RDX, scale: 8, ..at(REGIONS, 8 * Rows::VARIANTS * next as usize) };
        emit!(assembler, Mov_r64_rm64, RCX, region);
        self.go_on_or_leave(outcome(Leave::At, next));
        self.vectors.assembler.land(stays);
    }
}
