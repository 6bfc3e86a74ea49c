//! Checking that an access keeps to its pattern and lies inside one object. Accesses that differ only in their
//! offsets share one check, which grows to cover them all.

use iced_x86::Code::*;
use machine::memory::Class;

use super::{Row, Translator};
use crate::graph::{Exit, Form, Guard, Node, Step};
use crate::pattern::{Pattern, REACH};
use crate::session::{Leave, POINTERS};
use crate::tool::Member;
use crate::{Access, Value};

/// Accesses further apart than this may well be in different objects.
const SHARED_REACH: i32 = 1 << 17;

pub struct Open {
    addresses: Row,
    pattern: Pattern,
    class: Class,
    row: u8,
    guard: Node,
}

/// The bytes that an access reaches, from the address of lane 0.
fn span(access: &Access, pattern: Pattern) -> std::ops::Range<i32> {
    let ((lowest, highest), offset) = (pattern.extent(), access.offset as i32);
    offset + lowest..offset + highest + access.size() as i32
}

impl Translator<'_> {
    /// The pattern to compile an access for, if that keeps every lane as aligned as the first.
    pub(super) fn pattern(&self, access: &Access) -> Option<Pattern> {
        let alignment = i64::from(access.alignment);
        let pattern = self.experience.pattern(self.pc, access.size())?;
        let mut offsets = pattern.0.iter().map(|&offset| i64::from(offset)).chain([access.offset]);
        offsets.all(|offset| offset % alignment == 0 && (-REACH..REACH).contains(&offset)).then_some(pattern)
    }

    /// The guard of the current instruction, whose access a tool then hears of with those that follow that guard.
    pub(super) fn guard(&mut self, addresses: Row, access: &Access, pattern: Pattern) -> Node {
        let (guard, pointer) = self.share_guard(addresses, access, pattern).unwrap_or_else(|| {
            let (found, shortcut) =
                (self.compare_with(addresses, pattern), self.plan.shortcuts[self.pc as usize]);
            let exit = self.exit(Leave::Surprised);
            self.add_guard((addresses, access, pattern), found, shortcut, exit)
        });
        if let Some(Step::Announce { members, .. }) = self.batch.map(|batch| self.graph.step_mut(batch)) {
            let (offset, wide, stride) = (access.offset, addresses[0].wide, pattern.stride());
            members.push(Member { pc: self.pc, pointer, offset, wide, pattern, stride });
        }
        guard
    }

    /// An earlier guard that now covers the access too, and its pointer.
    pub(super) fn share_guard(
        &mut self,
        addresses: Row,
        access: &Access,
        pattern: Pattern,
    ) -> Option<(Node, u8)> {
        let (span, class, row) = (span(access, pattern), access.class, self.row);
        let alike = |open: &&Open| {
            (open.addresses, open.pattern, open.class, open.row) == (addresses, pattern, class, row)
        };
        if let Some(&Open { guard: node, .. }) = self.guards.iter().rev().find(alike)
            && let Step::Guard(guard) = self.graph.step_mut(node)
            && (span.start - guard.span.start).abs() < SHARED_REACH
        {
            guard.span = guard.span.start.min(span.start)..guard.span.end.max(span.end);
            guard.alignment = guard.alignment.max(access.alignment);
            return Some((node, guard.pointer));
        }
        None
    }

    pub(super) fn add_guard(
        &mut self,
        (addresses, access, pattern): (Row, &Access, Pattern),
        (origin, stray): (Node, Option<Node>),
        shortcut: u16,
        exit: Exit,
    ) -> (Node, u8) {
        let (span, class, row) = (span(access, pattern), access.class, self.row);
        if self.guards.len() == POINTERS {
            self.guards.clear();
        }
        let pointer = self.guards.len() as u8;
        let guard = Guard {
            origin,
            wide: addresses[0].wide,
            stray,
            class,
            shortcut,
            span,
            alignment: access.alignment,
            pointer,
            exit,
        };
        let guard = self.graph.push(Step::Guard(Box::new(guard)));
        self.guards.push(Open { addresses, pattern, class, row, guard });
        if self.variant.for_tool {
            let exit = self.exit(Leave::Before);
            self.batch = Some(self.graph.push(Step::Announce { members: Vec::new(), exit }));
        }
        (guard, pointer)
    }

    /// All ones in the lanes of a group that are not running.
    pub(super) fn idle(&mut self, group: usize, wide: bool) -> Value {
        if self.variant.rows.is_some() {
            let idle = Value::narrow(self.graph.push(Step::Idle(4 * self.row + group as u8)), false);
            return if wide { self.group().extend(idle, true) } else { idle };
        }
        let mut vector = |index: usize| self.graph.push(Step::Idle(index as u8));
        match wide {
            true => Value::wide([vector(4 + 2 * group), vector(5 + 2 * group)], false),
            false => Value::narrow(vector(group), false),
        }
    }

    /// A vector that starts with the address of lane 0, and one that is zero if the pattern holds.
    pub(super) fn compare_with(&mut self, addresses: Row, pattern: Pattern) -> (Node, Option<Node>) {
        let wide = addresses[0].wide;
        let mut origins = addresses.map(|address| self.group().exact(address));
        if pattern == Pattern::strided(0) && origins.iter().all(|&it| it.uniform && it == origins[0]) {
            return (origins[0].parts[0], None);
        }
        // Arrays that share an index then share the comparison.
        if !self.variant.is_partial
            && let Some(indices) = self.without_common_term(origins)
        {
            return (origins[0].parts[0], self.compare_with(indices, pattern).1);
        }
        for (origin, offsets) in origins.iter_mut().zip(pattern.0.as_chunks::<8>().0) {
            if *offsets != [0; 8] {
                let offsets = self.offsets(offsets, wide);
                *origin = self.group().sub(*origin, offsets);
            }
        }
        let origin = if self.variant.is_partial {
            self.any_running(origins)
        } else {
            let code = if wide { VEX_Vpbroadcastq_ymm_xmmm64 } else { VEX_Vpbroadcastd_ymm_xmmm32 };
            self.graph.compute(code, Form::FromHalf, &[origins[0].parts[0]])
        };
        let everywhere = Value { wide, ..Value::narrow(origin, true) };
        let differences = origins.map(|each| self.group().xor(each, everywhere));
        (origin, Some(self.union_of_running(differences)))
    }

    /// What is left of sums that have the same term in every lane.
    fn without_common_term(&mut self, mut row: Row) -> Option<Row> {
        let (common, _) = self.group().split_sum(row[0])?;
        for value in &mut row {
            *value = self.group().split_sum(*value).filter(|&(term, _)| term == common)?.1;
        }
        Some(row)
    }

    pub(super) fn offsets(&mut self, offsets: &[i32; 8], wide: bool) -> Value {
        if wide {
            let halves: [_; 2] = bytemuck::cast(offsets.map(i64::from));
            Value::wide(halves.map(|half| self.graph.constant(half)), false)
        } else {
            Value::narrow(self.graph.constant(bytemuck::cast(*offsets)), false)
        }
    }

    /// The bitwise or of a row's vectors, without its idle lanes.
    fn union_of_running(&mut self, row: Row) -> Node {
        let mut union = None;
        for (group, mut value) in row.into_iter().enumerate() {
            if self.variant.is_partial {
                let idle = self.idle(group, value.wide);
                value = self.group().clear(idle, value);
            }
            for &vector in value.vectors() {
                union = Some(union.map_or(vector, |union| self.or(union, vector)));
            }
        }
        union.unwrap_or(row[0].parts[0])
    }

    /// In every element, the value of the running lanes, if they agree.
    fn any_running(&mut self, row: Row) -> Node {
        let swaps = [
            (VEX_Vpermq_ymm_ymmm256_imm8, 0b01_00_11_10),
            (VEX_Vpshufd_ymm_ymmm256_imm8, 0b01_00_11_10),
            (VEX_Vpshufd_ymm_ymmm256_imm8, 0b10_11_00_01),
        ];
        let union = self.union_of_running(row);
        swaps[..if row[0].wide { 2 } else { 3 }].iter().fold(union, |union, &(code, order)| {
            let swapped = self.graph.compute(code, Form::Plain(Some(order)), &[union]);
            self.or(union, swapped)
        })
    }

    pub(super) fn or(&mut self, a: Node, b: Node) -> Node {
        self.graph.compute(VEX_Vpor_ymm_ymm_ymmm256, Form::Commuting, &[a, b])
    }
}
