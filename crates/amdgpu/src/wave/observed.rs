//! Running one instruction at a time, for an observer, a meter, a debugger or a rehearsal.

use lanes::Mask;
use machine::Pause;
use machine::control::{Hit, Interest, Monitor, Scene};
use machine::fault::Space;
use machine::meter::{self, Bases};

use super::suspended::Chain;
use super::{Exec, Interrupt};
use crate::exec::address::{Addressing, Request};
use crate::lower::{Lowered, Step};

/// Instructions that the same lanes have run one after another, of which the meter has not heard yet.
struct Run {
    first: u32,
    lanes: Mask,
}

impl Exec<'_> {
    /// Runs until the wave leaves the function or pauses.
    #[inline(never)]
    pub(super) fn run_observed(&mut self, code: &Lowered) -> Option<Pause> {
        let (interest, is_metered) = (self.context.interest, self.context.meter.is_some());
        let mut run = Run { first: self.wave.place.instruction, lanes: self.active() };
        let start = self.plan.listed.get(&self.function.index).copied().unwrap_or(0);
        // A function that the listing lacks goes uncounted, rather than counted as another.
        if is_metered && !self.plan.listed.contains_key(&self.function.index) {
            let meter = self.context.meter.take();
            let pause = self.run_observed(code);
            self.context.meter = meter;
            return pause;
        }
        loop {
            let at = self.wave.place.instruction;
            if interest.is_some_and(|interest| self.is_suspended(interest)) {
                self.end_run(start, &run, at);
                return Some(Pause::Suspended);
            }
            self.run_instruction(code, at, start + at);
            self.context.time.executed += 1;
            let (interrupt, lanes) = (self.interrupt, self.active());
            if is_metered && (interrupt != Interrupt::None || lanes != run.lanes || self.function.decides(at))
            {
                self.end_run(start, &run, at + 1);
                if let Some(meter) = self.context.meter.as_mut().filter(|_| self.function.decides(at)) {
                    meter.decided(start + at, run.lanes, lanes & run.lanes);
                }
                run = Run {
                    first: if let Interrupt::Jump(target) = interrupt { target } else { at + 1 },
                    lanes,
                };
            }
            let pause = self.conclude(at);
            if pause.is_some() || !matches!(interrupt, Interrupt::None | Interrupt::Jump(_)) {
                return pause;
            }
        }
    }

    fn active(&self) -> Mask {
        self.wave.registers.exec() & self.wave.present
    }

    fn end_run(&mut self, start: u32, run: &Run, end: u32) {
        let end = end.min(self.function.listed().len() as u32);
        if let Some(meter) = self.context.meter.as_mut().filter(|_| run.first < end) {
            meter.ran(self.wave.index, start + run.first..start + end, run.lanes);
        }
    }

    fn run_instruction(&mut self, code: &Lowered, at: u32, listed: u32) {
        let is_watched = self.wave.watch.is_some();
        let watches_memory = self.context.interest.is_some_and(|interest| !interest.ranges.is_empty());
        if is_watched {
            self.require_arrival(at);
        }
        let mut is_hit = false;
        for step in code.steps_of(at) {
            if let Some(transfer) = step.transfer().filter(|_| watches_memory || self.context.meter.is_some())
            {
                let request = self.request(step, transfer);
                if transfer.addressing != Addressing::Scalar {
                    self.meter_access(&request, listed);
                }
                is_hit |= watches_memory && self.announce(step, &request);
            }
            if self.log.is_some() {
                self.rehearse(step);
            } else if is_watched {
                self.run_watched(step);
            } else {
                step.handler.call(self, step);
            }
            if self.interrupt != Interrupt::None {
                break;
            }
        }
        if is_hit
            && self.interrupt != Interrupt::Stopped
            && self.consult(at, true, |monitor, scene| monitor.accessed(scene))
        {
            self.context.halt();
        }
        if is_watched {
            self.after_instruction(at);
        }
    }

    fn meter_access(&mut self, request: &Request, instruction: u32) {
        let Some(meter) = self.context.meter.take() else { return };
        let bases = Bases::Wide(&request.addresses[..self.wave.registers.width()]);
        for (space, origin, lanes) in self.by_space(request) {
            let (access, size, lanes) = (request.access, request.size, lanes & self.wave.present);
            if !matches!(space, Space::Parameter | Space::Constant) && !lanes.is_empty() {
                let request =
                    meter::Request { space, access, size, lanes, bases, offset: origin.wrapping_neg() };
                meter.access(self.wave.index, instruction, &request);
            }
        }
        self.context.meter = Some(meter);
    }

    /// Lets the monitor see the wave before its next instruction, and says whether the machine is halting.
    fn is_suspended(&mut self, interest: &Interest) -> bool {
        let (at, function) = (self.wave.place.instruction, self.plan.program.debug_id(self.function.index));
        let is_wanted = !self.context.is_halting()
            && interest.attention(self.context.warp_id(self.wave.index), function).wants(at);
        if is_wanted
            && !self.wave.own_lanes(self.plan).is_empty()
            && self.consult(at, false, |monitor, scene| monitor.before(scene))
        {
            self.context.halt();
        }
        let is_halting = self.context.is_halting();
        if !is_halting {
            self.context.begin_instruction();
        }
        is_halting
    }

    fn consult(
        &self,
        at: u32,
        has_begun: bool,
        ask: impl FnOnce(&mut dyn Monitor, &Scene<'_>) -> bool,
    ) -> bool {
        let (wave, chain) = (&*self.wave, Chain::new(self.plan, self.wave, at));
        self.context.consult(
            (wave.index, wave.own_lanes(self.plan), wave.present),
            (chain.pc(), has_begun),
            &chain,
            ask,
        )
    }

    /// Tells the monitor of the watched ranges that a step is about to touch, and says whether there are any.
    fn announce(&self, step: &Step, request: &Request) -> bool {
        let Request { space, access, size, lanes, ref addresses, .. } = *request;
        let lanes = lanes & self.wave.present;
        let touch = meter::Request {
            space: space.unwrap_or(Space::Global),
            access,
            size,
            lanes,
            bases: Bases::Wide(addresses),
            offset: 0,
        };
        let hits: Vec<Hit> = self.context.hits(self.wave.index, space, &touch).collect();
        let tell = |monitor: &mut dyn Monitor, scene: &Scene<'_>| {
            hits.iter().for_each(|&hit| monitor.accessing(scene, hit));
            true
        };
        !hits.is_empty() && self.consult(step.instruction, true, tell)
    }
}
