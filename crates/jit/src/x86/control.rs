//! The code that leaves a region: calls of handlers, branches, and exits to the interpreter.

use std::mem::offset_of;
use std::ops::{Range, RangeInclusive};

use iced_x86::Code::*;
use iced_x86::Register::{AL, EAX, ECX, EDX, ESI, RAX, RCX, RDI, RSI};

use super::assembler::{Pending, at, emit, ymm};
use super::vectors::Home;
use super::{BIAS, Emitter, REGIONS, STATE};
use crate::graph::{Edge, Exit, Node};
use crate::session::{AHEAD, Leave, State, Unsaved, Whereabouts, outcome};
use crate::tool::Member;

/// An exit, with where its vectors were when the region jumped to it.
pub struct Detour {
    jumps: Vec<Pending>,
    outcome: u32,
    registers: Vec<u8>,
    unsaved: Unsaved,
    /// For a branch that some lanes take, which are in `ecx`: where they go if all of them do.
    taken: Option<Edge>,
}

impl Emitter<'_> {
    /// Leaves the whole region to the interpreter if other lanes wait inside it.
    pub(super) fn begin(&mut self, ops: RangeInclusive<u32>) {
        if self.variant.is_partial && self.variant.rows.is_none() {
            let assembler = &mut self.vectors.assembler;
            emit!(assembler, Cmp_rm32_imm32, at(STATE, offset_of!(State, session.limit)), *ops.end());
            let waits = assembler.jump(Jbe_rel32_64);
            self.detour(
                vec![waits],
                &Exit { leave: Leave::Before, pc: *ops.start(), ahead: 0, saves: Vec::new() },
                None,
            );
        }
    }

    pub(super) fn call(&mut self, writes: &[Range<u32>], exit: &Exit) {
        writes.iter().for_each(|bytes| self.vectors.vacate(bytes));
        emit!(self.vectors.assembler, Mov_r32_imm32, ESI, exit.pc);
        self.call_host(offset_of!(State, step), exit);
    }

    pub(super) fn announce(&mut self, members: &[Member], exit: &Exit) {
        let (members, assembler): (Box<[Member]>, _) = (members.into(), &mut self.vectors.assembler);
        let guards = members.iter().map(|member| u32::from(member.pointer) + 1).max().unwrap_or(0);
        emit!(assembler, Mov_r64_imm64, RSI, members.as_ptr().expose_provenance() as u64);
        emit!(assembler, Mov_r32_imm32, EDX, members.len() as u32);
        emit!(assembler, Mov_r32_imm32, ECX, guards);
        self.referenced.batches.push(members);
        self.call_host(offset_of!(State, announce), exit);
    }

    /// Calls the function at this offset in the state, whose arguments after the state itself are in their registers.
    fn call_host(&mut self, function: usize, exit: &Exit) {
        self.vectors.evict_all();
        let assembler = &mut self.vectors.assembler;
        emit!(assembler, VEX_Vzeroupper);
        emit!(assembler, Mov_r64_rm64, RDI, STATE);
        // This aligns the stack.
        emit!(assembler, Push_r64, RAX);
        emit!(assembler, Call_rm64, at(STATE, function));
        emit!(assembler, Pop_r64, RCX);
        emit!(assembler, Test_rm8_r8, AL, AL);
        let interrupted = assembler.jump(Je_rel32_64);
        self.pointed = None;
        self.detour(vec![interrupted], exit, None);
    }

    pub(super) fn branch(&mut self, votes: Node, when: bool, edge: Edge, exit: &Exit) {
        let (votes, assembler) = (self.vectors.fetch(votes), &mut self.vectors.assembler);
        emit!(assembler, VEX_Vpmovmskb_r32_ymm, ECX, ymm(votes));
        if !when {
            emit!(assembler, Not_rm32, ECX);
        }
        emit!(assembler, And_r32_rm32, ECX, at(STATE, offset_of!(State, session.lanes)));
        let taken = assembler.jump(Jne_rel32_64);
        self.detour(vec![taken], exit, Some(edge));
    }

    pub(super) fn jump(&mut self, edge: Edge) {
        if let Some(late) = self.follow(edge) {
            self.vectors.assembler.land(late);
            self.end(Leave::Before, edge.from);
        }
    }

    /// Goes on with the region at `pc`, if that is allowed and there is one.
    pub(super) fn end(&mut self, leave: Leave, pc: u32) {
        let assembler = &mut self.vectors.assembler;
        if leave == Leave::At {
            emit!(assembler, Mov_r64_rm64, RCX, at(REGIONS, 8 * self.variant.index(pc)));
            return self.go_on_or_leave(outcome(leave, pc));
        }
        emit!(assembler, Mov_r32_imm32, EAX, outcome(leave, pc));
        emit!(assembler, Retnq);
    }

    /// Jumps to the region in `rcx`, or returns if there is none.
    pub(super) fn go_on_or_leave(&mut self, outcome: u32) {
        let assembler = &mut self.vectors.assembler;
        emit!(assembler, Test_rm64_r64, RCX, RCX);
        let missing = assembler.jump(Je_rel32_64);
        emit!(assembler, Jmp_rm64, RCX);
        assembler.land(missing);
        emit!(assembler, Mov_r32_imm32, EAX, outcome);
        emit!(assembler, Retnq);
    }

    /// Takes an edge. One that goes backwards has a jump for when the budget is spent.
    fn follow(&mut self, Edge { from, to }: Edge) -> Option<Pending> {
        let assembler = &mut self.vectors.assembler;
        let late = (to <= from).then(|| {
            emit!(assembler, Lea_r64_m, RCX, at(BIAS, from + 1));
            emit!(assembler, Cmp_r64_rm64, RCX, at(STATE, offset_of!(State, session.budget)));
            assembler.jump(Jae_rel32_64)
        });
        emit!(assembler, Add_rm64_imm32, BIAS, from as i32 + 1 - to as i32);
        self.end(Leave::At, to);
        late
    }

    pub(super) fn detour(&mut self, jumps: Vec<Pending>, exit: &Exit, taken: Option<Edge>) {
        let mut registers = Vec::new();
        let mut find = |node| match (self.vectors.home(node), self.vectors.register(node)) {
            (Some(Home::Frame(offset)), _) => Whereabouts::Frame(offset),
            (Some(Home::Scratch(index)), _) => Whereabouts::Scratch(index),
            (Some(Home::Pool(index)), _) => Whereabouts::Constant(self.graph.pool[index as usize]),
            (None, Some(register)) => {
                registers.push(register);
                Whereabouts::Scratch(register.into())
            }
            _ => unreachable!("a register's value is somewhere, and is never the idle lanes"),
        };
        let unsaved = Unsaved(self.graph.unsaved(exit).map(|save| (*save, find(save.value))).collect());
        registers.sort_unstable();
        registers.dedup();
        let outcome = outcome(exit.leave, exit.pc) | u32::from(exit.ahead) << AHEAD;
        self.detours.push(Detour { jumps, outcome, registers, unsaved, taken });
    }

    pub(super) fn emit_detours(&mut self) -> Box<[Unsaved]> {
        let mut detours = std::mem::take(&mut self.detours);
        let take = |detour: &mut Detour| Unsaved(std::mem::take(&mut detour.unsaved.0));
        let all_unsaved: Box<[Unsaved]> = detours.iter_mut().map(take).collect();
        for (detour, unsaved) in detours.into_iter().zip(&all_unsaved) {
            detour.jumps.into_iter().for_each(|jump| self.vectors.assembler.land(jump));
            if let Some(edge) = detour.taken {
                emit!(self.vectors.assembler, Cmp_r32_rm32, ECX, at(STATE, offset_of!(State, session.lanes)));
                let diverges = self.vectors.assembler.jump(Jne_rel32_64);
                self.follow(edge)
                    .into_iter()
                    .chain([diverges])
                    .for_each(|it| self.vectors.assembler.land(it));
            }
            let assembler = &mut self.vectors.assembler;
            for register in detour.registers {
                emit!(
                    assembler,
                    VEX_Vmovdqa_ymmm256_ymm,
                    Home::Scratch(register.into()).operand(),
                    ymm(register)
                );
            }
            if !unsaved.0.is_empty() {
                emit!(assembler, Mov_r64_imm64, RAX, std::ptr::from_ref(unsaved).expose_provenance() as u64);
                emit!(assembler, Mov_rm64_r64, at(STATE, offset_of!(State, unsaved)), RAX);
            }
            emit!(assembler, Mov_r32_imm32, EAX, detour.outcome);
            emit!(assembler, Retnq);
        }
        all_unsaved
    }
}
