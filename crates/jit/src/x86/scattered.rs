//! The code of an access that has no pattern: a loop that checks and moves each running lane's bytes in turn.
//!
//! If a lane fails its check, the interpreter does the whole access again, which does no harm to those before it.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{AL, DI, DIL, EAX, ECX, EDI, ESI, R8, R9, R10, RAX, RDI, RSI};
use machine::memory::Shortcut;

use super::assembler::{at, emit};
use super::memory::shortcut_field;
use super::{Emitter, FRAME, STATE};
use crate::Register;
use crate::graph::Scattered;
use crate::session::State;

/// The part of a register that belongs to the lane in `rsi`.
fn of_lane(register: Register) -> MemoryOperand {
    MemoryOperand {
        index: RSI,
        scale: if register.wide { 8 } else { 4 },
        ..at(FRAME, register.bytes().start)
    }
}

impl Emitter<'_> {
    pub(super) fn scattered(&mut self, step: &Scattered) {
        let Scattered { access, address, shortcut, exit, .. } = step;
        for register in step.elements.iter().filter(|_| !access.class.writes) {
            self.vectors.vacate(&register.bytes());
        }
        let mut failures = vec![self.find_shortcut(*shortcut, access.class)];
        let (assembler, field) = (&mut self.vectors.assembler, |offset| shortcut_field(*shortcut, offset));
        emit!(assembler, Mov_r64_rm64, R8, field(offset_of!(Shortcut, base)));
        emit!(assembler, Mov_r64_rm64, R9, field(offset_of!(Shortcut, size)));
        emit!(assembler, Sub_rm64_imm32, R9, access.size() as i32);
        failures.push(assembler.jump(Jb_rel32_64));
        emit!(assembler, Xor_r64_rm64, R10, R10);
        self.add_host_address(R10, *shortcut, access.class);

        let assembler = &mut self.vectors.assembler;
        let (fetch, add, place) = if address.wide {
            (Mov_r64_rm64, Add_rm64_imm32, RAX)
        } else {
            (Mov_r32_rm32, Add_rm32_imm32, EAX)
        };
        emit!(
            assembler,
            Mov_r32_rm32,
            ECX,
            at(STATE, offset_of!(State, session.lanes) + 4 * usize::from(step.row))
        );
        let next_lane = assembler.here();
        emit!(assembler, Tzcnt_r32_rm32, ESI, ECX);
        emit!(assembler, fetch, place, of_lane(*address));
        if access.offset != 0 {
            emit!(assembler, add, place, access.offset as i32);
        }
        if access.alignment > 1 {
            emit!(assembler, Test_rm8_imm8, AL, access.alignment - 1);
            failures.push(assembler.jump(Jne_rel32_64));
        }
        emit!(assembler, Sub_r64_rm64, RAX, R8);
        emit!(assembler, Cmp_r64_rm64, RAX, R9);
        failures.push(assembler.jump(Ja_rel32_64));
        for (index, &register) in (0..).zip(&step.elements) {
            let bytes = MemoryOperand { index: RAX, ..at(R10, index * access.element) };
            let (fetch, put, word) = if register.wide {
                (Mov_r64_rm64, Mov_rm64_r64, RDI)
            } else {
                (Mov_r32_rm32, Mov_rm32_r32, EDI)
            };
            let (load, store, part) = match (access.element, access.signed) {
                (1, signed) => (if signed { Movsx_r32_rm8 } else { Movzx_r32_rm8 }, Mov_rm8_r8, DIL),
                (2, signed) => (if signed { Movsx_r32_rm16 } else { Movzx_r32_rm16 }, Mov_rm16_r16, DI),
                _ => (fetch, put, word),
            };
            if access.class.writes {
                emit!(assembler, fetch, word, of_lane(register));
                emit!(assembler, store, bytes, part);
            } else {
                emit!(assembler, load, word, bytes);
                emit!(assembler, put, of_lane(register), word);
            }
        }
        emit!(assembler, VEX_Blsr_r32_rm32, ECX, ECX);
        assembler.jump_back(Jne_rel32_64, next_lane);
        self.pointed = None;
        self.detour(failures, exit, None);
    }
}
