//! Running a straight run of ops for a profiler: the same handlers, with each access and the whole run told to a meter.

use jit::{Announced, Batch};
use lanes::{Mask, Row, WIDTH, row};
use machine::fault::Space;
use machine::meter::{self, Bases, Meter, Request, TakeRequest};

use super::Exec;
use super::frames::FrameId;
use crate::code::{Action, Function, Op, code_address};
use crate::lower::{Touch, Width};

/// The bases of an access to a fixed place.
static ZEROS: Row<u32> = [0; WIDTH];

impl Exec<'_> {
    /// Runs ops until one moves lanes or interrupts them, and gives that one.
    #[inline(never)]
    pub(super) fn run_metered<'f>(&mut self, function: &Function, ops: &'f [Op]) -> Option<&'f Op> {
        let probes = &function.metering.probes[ops.first()?.pc as usize..];
        let (meter, start) = (self.context.meter.take()?, self.first_instruction(function));
        let last = ops.iter().zip(probes).position(
            #[inline(always)]
            |(op, probe)| {
                for touch in &probe.touches {
                    self.meter_access(meter, op, touch, start + probe.instruction);
                }
                !self.run_op(op) || self.interrupt.is_some()
            },
        );
        if !self.unmetered.is_empty() {
            self.meter_ranges(meter, function, start);
        }
        self.context.meter = Some(meter);
        last.map(|last| &ops[last])
    }

    /// Tells the meter of accesses that compiled code is about to make, each of which lies in one space.
    #[inline]
    pub(super) fn meter_batch(&mut self, function: &Function, batch: Batch<'_>) {
        let Some(meter) = self.context.meter.take() else { return };
        let each = |take: TakeRequest<'_>| {
            batch.accesses().for_each(|announced| self.spell_out(function, &announced, take));
        };
        let probe = &function.metering.probes[batch.access(0).pc as usize];
        let together = meter::Batch {
            instruction: self.first_instruction(function) + probe.instruction,
            identity: batch.identity(),
            lanes: self.mask,
            origins: batch.origins(),
            each: &each,
        };
        meter.access_together(self.warp.index, &together);
        self.context.meter = Some(meter);
    }

    fn spell_out(&self, function: &Function, announced: &Announced<'_>, take: TakeRequest<'_>) {
        let probe = &function.metering.probes[announced.pc as usize];
        let Some(&Touch { space, access, size, base, .. }) = probe.touches.first() else { return };
        let (wide, narrow) = (announced.addresses(), &mut [0; WIDTH]);
        let (space @ (Space::Global | Space::Shared), window) =
            self.context.resolve(space, wide[self.leader()])
        else {
            return;
        };
        let bases = if matches!(base, Some((_, Width::Narrow))) {
            *narrow = row::from_fn(|lane| wide[lane] as u32);
            Bases::Narrow(narrow)
        } else {
            Bases::Wide(&wide)
        };
        let request = Request { space, access, size, lanes: self.mask, bases, offset: window.wrapping_neg() };
        take(self.first_instruction(function) + probe.instruction, announced.origin, &request);
    }

    /// The same as [`Exec::meter_run`] from `start` to a branch, whose predicate holds in the lanes of `set`.
    #[inline(always)]
    pub(super) fn meter_branch(&mut self, function: &Function, start: u32, branch: &Op, set: Mask) {
        if self.warp.paths.has_stepped_aside() {
            return self.meter_run(function, function.straight(start, branch.pc + 1));
        }
        let (probes, first) = (&function.metering.probes, self.first_instruction(function));
        let instructions = first + probes[start as usize].begun..first + probes[branch.pc as usize + 1].begun;
        let probe = &probes[branch.pc as usize];
        let chosen = if probe.is_negated { self.mask - set } else { self.mask & set };
        if let Some(meter) = self.context.meter.as_deref_mut() {
            meter.branched(self.warp.index, instructions, first + probe.instruction, self.mask, chosen);
        }
    }

    /// Tells the meter that the lanes have run all of a straight run.
    #[inline(never)]
    pub(super) fn meter_run(&mut self, function: &Function, ops: &[Op]) {
        let (Some(first), Some(last)) = (ops.first(), ops.last()) else { return };
        let (probes, start) = (&function.metering.probes, self.first_instruction(function));
        let instructions =
            start + probes[first.pc as usize].begun..start + probes[last.pc as usize + 1].begun;
        let probe = &probes[last.pc as usize];
        let chosen = self.chosen(last, probe.is_negated);
        let Some(meter) = self.context.meter.as_deref_mut() else { return };
        if !instructions.is_empty() {
            if self.warp.paths.has_stepped_aside() {
                meter.ran_ahead(instructions.clone());
            }
            meter.ran(self.warp.index, instructions, self.mask);
        }
        if let Some(chosen) = chosen {
            meter.decided(start + probe.instruction, self.mask, chosen);
        }
    }

    /// Where the running function starts in the kernel's listing.
    #[inline(always)]
    fn first_instruction(&self, function: &Function) -> u32 {
        match self.frame {
            FrameId::ROOT => 0,
            _ => self.context.running.launch.kernel.listing().start_of(code_address(function.id, 0)),
        }
    }

    /// The lanes that pass a guard, or that go where the lowest does.
    #[inline(always)]
    fn chosen(&self, op: &Op, is_negated: bool) -> Option<Mask> {
        match &op.action {
            Action::Branch { .. } => {
                let set = row::signs(self.row(op.slots[0]));
                Some(if is_negated { self.mask - set } else { self.mask & set })
            }
            Action::Table(targets) => {
                let target = |lane: usize| targets.get(self.row::<u32>(op.slots[0])[lane] as usize);
                Some(self.mask.filter(|lane| target(lane) == target(self.leader())))
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn request_of(&self, op: &Op, touch: &Touch) -> Request<'_> {
        let lanes = match touch.gate {
            Some(gate) => self.mask.filter(|lane| self.row::<u32>(op.operands()[gate])[lane] != 0),
            None => self.mask,
        };
        let bases = match touch.base {
            Some((slot, Width::Narrow)) => Bases::Narrow(self.row::<u32>(op.operands()[slot])),
            Some((slot, Width::Wide)) => Bases::Wide(self.row::<u64>(op.operands()[slot])),
            None => Bases::Narrow(&ZEROS),
        };
        let Touch { space, access, size, .. } = *touch;
        Request {
            space: space.unwrap_or(Space::Global),
            access,
            size,
            lanes,
            bases,
            offset: op.detail.offset,
        }
    }

    #[inline(always)]
    fn meter_access(&self, meter: &mut dyn Meter, op: &Op, touch: &Touch, instruction: u32) {
        let request = self.request_of(op, touch);
        match touch.space {
            None => self.meter_generic_access(meter, request, instruction),
            Some(Space::Constant | Space::Parameter) => {}
            Some(_) if request.lanes.is_empty() => {}
            Some(_) => meter.access(self.warp.index, instruction, &request),
        }
    }

    /// The lanes of one generic access can reach different spaces.
    #[inline(never)]
    fn meter_generic_access(&self, meter: &mut dyn Meter, request: Request<'_>, instruction: u32) {
        let addresses = row::from_fn(|lane| request.address(lane));
        let mut rest = request.lanes;
        while let Some(leader) = rest.lowest() {
            let found @ (space, origin) = self.context.resolve(None, addresses[leader]);
            // Every window starts at a multiple of 2^32.
            let lanes = match row::or_over(rest, |lane| (addresses[lane] ^ addresses[leader]) >> 32) {
                0 => rest,
                _ => rest.filter(|lane| self.context.resolve(None, addresses[lane]) == found),
            };
            if !matches!(space, Space::Constant | Space::Parameter) {
                let offset = request.offset.wrapping_sub(origin);
                meter.access(self.warp.index, instruction, &Request { space, lanes, offset, ..request });
            }
            rest -= lanes;
        }
    }
}
