//! The code that reaches memory: the frame, the session's tables, and device memory behind a guard.

use std::mem::offset_of;

use iced_x86::Code::{self, *};
use iced_x86::Register::{AL, EAX, RAX, RCX, RDX};
use iced_x86::{MemoryOperand, Register};
use machine::fault::Space;
use machine::memory::{Class, Shortcut, Shortcuts};

use super::assembler::{Pending, at, emit, xmm, ymm};
use super::vectors::{Home, SPARE};
use super::{Emitter, STATE};
use crate::Comparison;
use crate::graph::{Guard, Node, Read, Save, Step, VECTOR, Write};
use crate::lockstep::OWN_SHORTCUTS;
use crate::session::State;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointed {
    Table(u8),
    /// The end of a guard's span.
    Guard(Node),
}

/// A field of a shortcut, once it has been [found](Emitter::find_shortcut).
pub fn shortcut_field(shortcut: u16, offset: usize) -> MemoryOperand {
    at(RDX, usize::from(shortcut) % Shortcuts::COUNT * size_of::<Shortcut>() + offset)
}

fn table(index: u8) -> MemoryOperand {
    at(STATE, offset_of!(State, session.tables) + 8 * usize::from(index))
}

fn kept_pointer(guard: &Guard) -> MemoryOperand {
    at(STATE, offset_of!(State, pointers) + 8 * usize::from(guard.pointer))
}

impl Emitter<'_> {
    pub(super) fn input(&mut self, node: Node, code: Code, table: u8, offset: u32) {
        self.point_at_table(table);
        let to = self.vectors.define(node);
        emit!(self.vectors.assembler, code, ymm(to), at(RAX, offset));
    }

    pub(super) fn point_at_table(&mut self, index: u8) {
        self.point(Pointed::Table(index), table(index));
    }

    pub(super) fn save(&mut self, save: &Save) {
        let (vectors, home) = (&mut self.vectors, Home::Frame(save.offset));
        let (mut value, [result, idle]) = (ymm(vectors.fetch(save.value)), SPARE.map(ymm));
        vectors.vacate(&(save.offset..save.offset + VECTOR));
        let assembler = &mut vectors.assembler;
        if save.loose {
            emit!(
                assembler,
                VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
                result,
                value,
                value,
                Comparison::Unordered as u32
            );
            emit!(assembler, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, result, value, self.nan.operand(), result);
            value = result;
        }
        if let Some(index) = save.idle {
            emit!(assembler, VEX_Vmovdqa_ymm_ymmm256, idle, Home::Idle(index).operand());
            emit!(assembler, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, result, value, home.operand(), idle);
            value = result;
        }
        emit!(assembler, VEX_Vmovdqa_ymmm256_ymm, home.operand(), value);
        if (save.is_own || save.idle.is_none()) && (!save.loose || self.is_arithmetic(save.value)) {
            self.vectors.settle(save.value, home);
        }
    }

    /// Whether a vector is the result of `f32` arithmetic, to whose users one NaN is as good as another.
    fn is_arithmetic(&self, node: Node) -> bool {
        const ARITHMETIC: [Code; 6] = [
            VEX_Vaddps_ymm_ymm_ymmm256,
            VEX_Vsubps_ymm_ymm_ymmm256,
            VEX_Vmulps_ymm_ymm_ymmm256,
            VEX_Vdivps_ymm_ymm_ymmm256,
            VEX_Vsqrtps_ymm_ymmm256,
            VEX_Vfmadd231ps_ymm_ymm_ymmm256,
        ];
        matches!(self.graph.step(node), Step::Compute(operation) if ARITHMETIC.contains(&operation.code))
    }

    pub(super) fn guard(&mut self, node: Node, guard: &Guard) {
        let (origin, stray) =
            (self.vectors.fetch(guard.origin), guard.stray.map(|it| self.vectors.fetch(it)));
        let mut failures = vec![self.find_shortcut(guard.shortcut, guard.class)];
        let (assembler, field) =
            (&mut self.vectors.assembler, |offset| shortcut_field(guard.shortcut, offset));
        if let Some(stray) = stray {
            emit!(assembler, VEX_Vptest_ymm_ymmm256, ymm(stray), ymm(stray));
            failures.push(assembler.jump(Jne_rel32_64));
        }
        let (extract, add, address) = if guard.wide {
            (VEX_Vmovq_rm64_xmm, Add_rm64_imm32, RAX)
        } else {
            (VEX_Vmovd_rm32_xmm, Add_rm32_imm32, EAX)
        };
        emit!(assembler, extract, address, xmm(origin));
        if self.variant.for_tool {
            emit!(
                assembler,
                Mov_rm64_r64,
                at(STATE, offset_of!(State, origins) + 8 * usize::from(guard.pointer)),
                RAX
            );
        }
        if guard.alignment > 1 {
            emit!(assembler, Test_rm8_imm8, AL, guard.alignment - 1);
            failures.push(assembler.jump(Jne_rel32_64));
        }
        emit!(assembler, add, address, guard.span.start);
        emit!(assembler, Sub_r64_rm64, RAX, field(offset_of!(Shortcut, base)));
        emit!(assembler, Add_rm64_imm32, RAX, guard.span.end - guard.span.start);
        // A span that starts below the object has either carried here or is still beyond any size.
        failures.push(assembler.jump(Jb_rel32_64));
        emit!(assembler, Cmp_r64_rm64, RAX, field(offset_of!(Shortcut, size)));
        failures.push(assembler.jump(Ja_rel32_64));
        self.add_host_address(RAX, guard.shortcut, guard.class);
        emit!(self.vectors.assembler, Mov_rm64_r64, kept_pointer(guard), RAX);
        self.pointed = Some(Pointed::Guard(node));
        self.detour(failures, &guard.exit, None);
    }

    /// Points `rdx` at the shortcuts. The jump is taken if this one serves another class of access.
    ///
    /// Those beyond the machine's are the instruction set's own.
    pub(super) fn find_shortcut(&mut self, shortcut: u16, class: Class) -> Pending {
        let assembler = &mut self.vectors.assembler;
        let is_own = usize::from(shortcut) >= Shortcuts::COUNT;
        let shortcuts =
            if is_own { table(OWN_SHORTCUTS) } else { at(STATE, offset_of!(State, session.shortcuts)) };
        emit!(assembler, Mov_r64_rm64, RDX, shortcuts);
        emit!(
            assembler,
            Cmp_rm8_imm8,
            shortcut_field(shortcut, offset_of!(Shortcut, class)),
            u32::from(class.code())
        );
        assembler.jump(Jne_rel32_64)
    }

    pub(super) fn add_host_address(&mut self, to: Register, shortcut: u16, class: Class) {
        let assembler = &mut self.vectors.assembler;
        emit!(assembler, Add_r64_rm64, to, shortcut_field(shortcut, offset_of!(Shortcut, host)));
        if class.space != Some(Space::Global) {
            emit!(assembler, Movsx_r64_rm8, RCX, shortcut_field(shortcut, offset_of!(Shortcut, shared)));
            emit!(assembler, And_r64_rm64, RCX, at(STATE, offset_of!(State, session.shared)));
            emit!(assembler, Add_r64_rm64, to, RCX);
        }
    }

    pub(super) fn load(&mut self, node: Node, guard: Node, read: Read) {
        let end = self.point_behind(guard);
        let offsets = if let Read::Gather(offsets, _) = read { self.vectors.fetch(offsets) } else { 0 };
        let (to, assembler) = (self.vectors.define(node), &mut self.vectors.assembler);
        match read {
            Read::Whole(code, offset) => emit!(assembler, code, ymm(to), at(RAX, offset - end)),
            Read::Halves(low, high) => {
                emit!(assembler, VEX_Vmovdqu_xmm_xmmm128, xmm(to), at(RAX, low - end));
                emit!(
                    assembler,
                    VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
                    ymm(to),
                    ymm(to),
                    at(RAX, high - end),
                    1u32
                );
            }
            Read::Gather(_, offset) => {
                let (all, words) =
                    (ymm(SPARE[0]), MemoryOperand { index: ymm(offsets), ..at(RAX, offset - end) });
                emit!(assembler, VEX_Vpcmpeqd_ymm_ymm_ymmm256, all, all, all);
                emit!(assembler, VEX_Vpxor_xmm_xmm_xmmm128, xmm(to), xmm(to), xmm(to));
                emit!(assembler, VEX_Vpgatherdd_ymm_vm32y_ymm, ymm(to), words, all);
            }
        }
    }

    pub(super) fn store(&mut self, guard: Node, value: Node, write: Write) {
        let (end, value) = (self.point_behind(guard), self.vectors.fetch(value));
        let mask = if let Write::Masked(_, mask, _) = write { self.vectors.fetch(mask) } else { 0 };
        let (assembler, to) = (&mut self.vectors.assembler, |offset: i32| at(RAX, offset - end));
        match write {
            Write::Whole(offset) => emit!(assembler, VEX_Vmovdqu_ymmm256_ymm, to(offset), ymm(value)),
            Write::Halves(low, high) => {
                emit!(assembler, VEX_Vmovdqu_xmmm128_xmm, to(low), xmm(value));
                emit!(assembler, VEX_Vextracti128_xmmm128_ymm_imm8, to(high), ymm(value), 1u32);
            }
            Write::Low(8, offset) => emit!(assembler, VEX_Vmovq_xmmm64_xmm, to(offset), xmm(value)),
            Write::Low(_, offset) => emit!(assembler, VEX_Vmovdqu_xmmm128_xmm, to(offset), xmm(value)),
            Write::Masked(code, _, offset) => emit!(assembler, code, to(offset), ymm(mask), ymm(value)),
        }
    }

    /// Points `rax` at the end of a guard's span, and gives that end's offset.
    fn point_behind(&mut self, node: Node) -> i32 {
        let Step::Guard(guard) = self.graph.step(node) else { unreachable!("every access has a guard") };
        self.point(Pointed::Guard(node), kept_pointer(guard));
        guard.span.end
    }

    fn point(&mut self, pointed: Pointed, kept: MemoryOperand) {
        if self.pointed.replace(pointed) != Some(pointed) {
            emit!(self.vectors.assembler, Mov_r64_rm64, RAX, kept);
        }
    }
}
