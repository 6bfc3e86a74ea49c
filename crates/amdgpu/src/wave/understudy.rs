//! A copy of a wave that runs step by step, to find out whether the wave only repeats itself. See `machine::hang`.

use std::sync::Arc;
use std::time::Duration;

use machine::fault::Space;
use machine::hang::{Recurrence, Seen, Watched};
use machine::{Context, LanePosition, Pause, Tally, Waiting, hang};

use super::influence::Influence;
use super::{Exec, Interrupt, State};
use crate::kernel::Plan;
use crate::lower::{Rule, Slot, Step};

/// What the copy has done since its mark.
#[derive(Default)]
pub struct Log {
    influence: Influence,
    /// The read that most likely keeps it in its loop.
    read: Option<LanePosition>,
    has_progressed: bool,
}

pub struct Understudy {
    plan: Arc<Plan>,
    state: State,
    log: Log,
    mark: Option<State>,
}

impl Understudy {
    pub fn new(plan: Arc<Plan>, state: State) -> Understudy {
        Understudy { plan, state, log: Log::default(), mark: None }
    }
}

impl hang::Understudy for Understudy {
    fn step(&mut self, context: Context<'_>, _: Duration) -> hang::Step {
        let mut exec = Exec::new(&self.plan, &mut self.state, context);
        exec.log = Some(&mut self.log);
        match exec.run() {
            _ if self.log.has_progressed => hang::Step::Progress,
            Pause::Yielded | Pause::Spinning => hang::Step::Continues,
            Pause::Barrier(arrival) => hang::Step::Barrier(arrival),
            _ => hang::Step::Progress,
        }
    }

    fn release(&mut self, _: Tally) {
        self.state.release();
    }

    fn mark(&mut self) {
        (self.mark, self.log) = (Some(self.state.clone()), Log::default());
    }

    fn recurrence(&mut self) -> Recurrence {
        let now = &self.state;
        let is_same_place = |mark: &&State| {
            let places = |state| State::here(state, &self.plan, state.place.instruction).call_stack();
            (mark.status, mark.mode, mark.awaited_arrivals) == (now.status, now.mode, now.awaited_arrivals)
                && (mark.registers.count(), places(mark)) == (now.registers.count(), places(now))
                && mark.scratch == now.scratch
        };
        let agrees = |mark: &State| {
            let is_same = |slot: Slot| mark.registers.values(slot) == now.registers.values(slot);
            self.log.influence.registers().is_some_and(|mut matters| matters.all(is_same))
        };
        if self.mark.as_ref().filter(is_same_place).is_some_and(agrees) {
            Recurrence::Certain
        } else {
            Recurrence::Unproven
        }
    }

    fn positions(&self) -> Vec<LanePosition> {
        let in_loop = |at| {
            if self.log.influence.has_followed_any() {
                LanePosition { waiting: Waiting::Loop, ..at }
            } else {
                at
            }
        };
        let elsewhere = || self.state.positions(&self.plan).into_iter().map(in_loop).collect();
        self.log.read.clone().map_or_else(elsewhere, |read| vec![read])
    }
}

impl Exec<'_> {
    /// Runs a step and logs it. One that shows progress ends the copy.
    #[cold]
    pub(super) fn rehearse(&mut self, step: &Step) {
        let Some(log) = self.log.take() else { return };
        log.influence.follow(step, self.wave.registers.exec().covers(self.wave.present));
        // With no history, any poll is news, and the wave never gives way for a reason outside the compared state.
        self.wave.polls.forget();
        self.wave.polls.take_news();
        log.has_progressed |= step.rule == Rule::Signals;
        if !log.has_progressed {
            step.handler.call(self, step);
        }
        if let Some(touch) = self.context.take_touch() {
            log.has_progressed |= touch.is_work;
            let (is_poll, lanes) = (self.wave.polls.take_news(), self.lanes());
            let is_read = is_poll || step.destination != Slot::None;
            let rank = |is_poll: bool, space: Space| (is_poll, space != Space::Shared);
            let known = log
                .read
                .as_ref()
                .and_then(|at| Some(rank(at.waiting == Waiting::Memory, at.watched.as_ref()?.space)));
            if let Some(object) = self
                .context
                .touched_object(&touch)
                .filter(|_| is_read && known < Some(rank(is_poll, touch.space)))
            {
                let seen =
                    Seen::Value(self.wave.registers.get(step.destination, lanes.lowest().unwrap_or(0)));
                log.read = Some(LanePosition {
                    lanes,
                    stack: self.wave.here(self.plan, step.instruction).call_stack(),
                    waiting: if is_poll { Waiting::Memory } else { Waiting::Loop },
                    watched: Some(Watched { space: touch.space, address: touch.address, object, seen }),
                });
            }
        }
        if log.has_progressed {
            self.interrupt = Interrupt::Exit;
        }
        self.log = Some(log);
    }
}
