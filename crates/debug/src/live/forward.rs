//! Running forward: through recorded history as far as the present, and then for real.

use std::sync::Arc;
use std::time::Duration;

use lanes::Mask;
use machine::control::{Hit, Monitor, Orders, Scene, Stage};
use machine::{Dim3, Kernel, Launch, Running, Waiting};
use parking_lot::Mutex;
use report::Finding;

use super::inbox::Notice;
use super::judge::{Event, Judge, Values};
use super::plan::Plan;
use super::stack::{self, Stack};
use super::{Live, thread_at};
use crate::target::{
    BlockId, Code, Direction, Error, Goal, LaunchId, Pc, Reason, Result, Stop, ThreadId, WarpId,
};

/// How often a running machine asks whether the user has interrupted it.
const POLL: Duration = Duration::from_millis(10);

/// The monitor of a machine that runs forward.
pub(super) struct Sentry {
    judge: Arc<Mutex<Judge>>,
    focus: Option<ThreadId>,
    plan: Option<Plan>,
    /// What the call that is to finish had put in its results before its latest instruction.
    results: Option<Vec<u8>>,
    /// Threads that the user has seen where they are, so that a breakpoint there does not stop them again.
    pub excused: Vec<ThreadId>,
    values: Values,
    /// A launch to stop in, and the start of its kernel's body.
    awaited: Option<(LaunchId, Pc)>,
    /// The latest launch whose end has been shown.
    ended: Option<LaunchId>,
    /// The running block, and those of its warps that have waited at a breakpoint for the others.
    held: Option<(BlockId, Mask)>,
    event: Option<Event>,
}

impl Sentry {
    pub fn new(judge: Arc<Mutex<Judge>>) -> Sentry {
        let (focus, plan, results, excused, values, awaited, ended, held, event) = Default::default();
        Sentry { judge, focus, plan, results, excused, values, awaited, ended, held, event }
    }

    /// A launch is to run again.
    pub fn start_over(&mut self) {
        (self.excused, self.ended) = (Vec::new(), None);
    }

    fn stepping(&self) -> Option<ThreadId> {
        self.focus.filter(|_| self.plan.is_some())
    }

    fn stop_for(&mut self, event: Option<Event>) -> bool {
        self.event = self.event.take().or(event);
        self.event.is_some()
    }

    /// A warp for which a breakpoint's condition is false waits there once for the rest of its block. If it holds for one
    /// of those, the first is still there to be looked at, as on a GPU.
    fn hold(&mut self, scene: &Scene<'_>) -> bool {
        let (block, warp) = (scene.warp.block, scene.warp.index as usize);
        let held = self.held.filter(|&(other, _)| other == block).map_or(Mask::NONE, |(_, held)| held);
        self.held = Some((block, held | Mask::only(warp)));
        !held.contains(warp) && scene.give_way()
    }

    fn step(&mut self, judge: &mut Judge, scene: &Scene<'_>, lane: usize, has_moved: bool) -> Option<Event> {
        let plan = self.plan.as_mut().filter(|plan| !plan.ignores(scene.calls.count()))?;
        let stack = Stack::at(&mut judge.code, &stack::position(scene))?;
        if plan.is_finishing(&stack) {
            self.results = Some(scene.calls.results(lane));
        }
        let hidden = plan.arrives(&stack, has_moved)?;
        let results = self.results.take().filter(|results| !results.is_empty());
        Some(Event::of(scene, lane, results.map_or(Reason::Arrived, Reason::Returned), hidden))
    }

    fn exit(&self, warp: WarpId, live: Mask) -> Option<Event> {
        self.stepping().filter(|thread| thread.warp == warp && !live.contains(thread.lane as usize))?;
        Some(Event { reason: Reason::ThreadExited, thread: None, hidden: 0 })
    }
}

impl Monitor for Sentry {
    fn kernel_for(&mut self, launch: &Launch) -> Option<Arc<dyn Kernel>> {
        self.judge.lock().code.patched(&*launch.kernel)
    }

    fn started(&mut self, running: &Running) -> bool {
        let Some((code, kernel)) = running.launch.kernel.code() else { return false };
        let judge = &mut *self.judge.lock();
        judge.code.add(code);
        let function = (judge.traps().on_launch && !running.launch.filtered_out)
            .then(|| judge.code.function(kernel).ok())
            .flatten();
        let awaited = function.map(|function| (LaunchId(running.number), Pc::new(kernel, function.body)));
        self.awaited = awaited.or(self.awaited);
        awaited.is_some() || judge.code.has_news()
    }

    fn ending(&mut self, running: &Running) -> bool {
        let launch = Some(LaunchId(running.number));
        let is_due = self.judge.lock().traps().on_launch_end
            && !running.launch.filtered_out
            && std::mem::replace(&mut self.ended, launch) != launch;
        self.stop_for(is_due.then_some(Event { reason: Reason::Ending, thread: None, hidden: 0 }))
    }

    fn before(&mut self, scene: &Scene<'_>) -> bool {
        let judge = self.judge.clone();
        let judge = &mut *judge.lock();
        let is_here =
            |thread: &ThreadId| thread.warp == scene.warp && scene.lanes.contains(thread.lane as usize);
        let has_moved = !self.excused.iter().any(is_here);
        self.excused.retain(|thread| !is_here(thread));
        let stepping = self.stepping().filter(is_here).map(|thread| thread.lane as usize);
        let lanes = if self.plan.is_some() { stepping.map_or(Mask::NONE, Mask::only) } else { scene.lanes };
        let is_awaited =
            self.awaited.take_if(|awaited| *awaited == (scene.warp.block.launch, scene.pc)).is_some();

        let event = self
            .exit(scene.warp, scene.live)
            .or_else(|| self.values.changes(judge.values(scene), Direction::Forward));
        let event = event.or_else(|| has_moved.then(|| judge.breakpoints(scene, lanes, self.focus))?);
        let event = event.or_else(|| self.step(judge, scene, stepping?, has_moved));
        let may_wait = has_moved && self.plan.is_none() && judge.is_breakpoint(scene.pc);
        // The stop is in the kernel itself, whatever calls are inlined at its start.
        let launched = || {
            let lane = scene.lanes.lowest().filter(|_| is_awaited)?;
            let hidden = Stack::at(&mut judge.code, &[scene.pc]).and_then(|stack| stack.hidden_below(0));
            Some(Event::of(scene, lane, Reason::Launched, hidden.unwrap_or(0)))
        };
        self.stop_for(event.or_else(launched)) || (may_wait && self.hold(scene))
    }

    fn accessing(&mut self, scene: &Scene<'_>, hit: Hit) {
        self.judge.lock().accessing(scene, hit);
    }

    fn accessed(&mut self, scene: &Scene<'_>) -> bool {
        let event = self.judge.lock().accessed(scene);
        self.stop_for(event)
    }

    fn paused(&mut self, warp: WarpId, live: Mask) -> bool {
        self.stop_for(self.exit(warp, live))
    }
}

impl Live {
    /// The plan for a goal, unless that is to continue.
    pub(super) fn plan(&self, goal: Goal, focus: Option<ThreadId>, frame: u32) -> Result<Option<Plan>> {
        if goal == Goal::Continue {
            return Ok(None);
        }
        let thread =
            focus.ok_or_else(|| Error::Refused("No GPU thread is in focus; use \"continue\".".into()))?;
        let stage = self.stage(thread.warp.block.launch)?;
        let position = stage.show(thread.warp, thread.lane as usize, stack::position);
        let stack = position.and_then(|position| Stack::at(&mut self.judge.lock().code, &position));
        Ok(Some(Plan::new(
            goal,
            stack.ok_or_else(|| super::absence(&stage, thread.warp.block.index))?,
            frame,
        )))
    }

    /// What the watched expressions hold now.
    pub(super) fn current_values(&self) -> Values {
        let (mut values, threads) = (Values::default(), self.judge.lock().watched_threads());
        for ThreadId { warp, lane } in threads {
            let sample = |scene: &Scene<'_>| self.judge.lock().values(scene);
            let samples =
                self.stage(warp.block.launch).ok().and_then(|stage| stage.show(warp, lane as usize, sample));
            values.changes(samples.unwrap_or_default(), Direction::Forward);
        }
        values
    }

    pub(super) fn aim(&mut self, goal: Goal, focus: Option<ThreadId>, frame: u32) -> Result<()> {
        let (plan, values) = (self.plan(goal, focus, frame)?, self.current_values());
        focus.into_iter().for_each(|thread| self.excuse(thread));
        let sentry = &mut *self.sentry.lock();
        (sentry.focus, sentry.plan, sentry.values, sentry.results) = (focus, plan, values, None);
        Ok(())
    }

    /// A thread that waits at an instruction has begun it, so its next is one that the user has not seen.
    pub(super) fn excuse(&self, thread: ThreadId) {
        let warp = self.stage(thread.warp.block.launch).ok().and_then(|stage| stage.warp(thread.warp));
        let waiting = warp.and_then(|warp| Some(warp.path_of(thread.lane as usize)?.waiting));
        let excused = &mut self.sentry.lock().excused;
        excused.retain(|&other| other != thread && self.is_alive(other));
        excused.extend(matches!(waiting, Some(Waiting::No | Waiting::Memory)).then_some(thread));
    }

    fn orders(&self) -> Orders {
        let (mut interest, sentry) = (self.judge.lock().interest(), self.sentry.lock());
        interest.followed.extend(sentry.excused.iter().chain(&sentry.stepping()).map(|thread| thread.warp));
        sentry.awaited.into_iter().for_each(|(_, body)| interest.mark(body));
        Orders { monitor: self.sentry.clone(), interest: Arc::new(interest) }
    }

    pub(super) fn go_forward(&mut self, is_interrupted: &mut dyn FnMut() -> bool) -> Result<Stop> {
        if let Some(stage) = self.shown_fault.take().and_then(|launch| self.stage(launch).ok()) {
            stage.accept_fault();
        }
        let (mut was_interrupted, mut focus) = (false, self.sentry.lock().focus);
        loop {
            self.control.take_alarm();
            if let Some(stop) = self.take_stop() {
                return Ok(stop);
            } else if was_interrupted {
                return Ok(self.stop(Reason::Interrupted, None, 0));
            } else if let Some(stage) = self.current_stage().filter(Stage::is_in_past) {
                self.replay_onward(&stage)?;
                was_interrupted = is_interrupted();
                continue;
            }
            if let Some(thread) = focus.take()
                && let Ok(stage) = self.stage(thread.warp.block.launch)
            {
                stage.lead(thread.warp);
            }
            self.inbox.open();
            self.control.resume(self.orders());
            while !self.control.wait(POLL) {
                if !was_interrupted && is_interrupted() {
                    was_interrupted = true;
                    self.control.raise_alarm();
                }
            }
        }
    }

    /// Replays the rest of one interval, or until the sentry has an event.
    fn replay_onward(&self, stage: &Stage) -> Result<()> {
        let (time, (intervals, _)) = (stage.time(), stage.intervals());
        if let Some(interval) = intervals.iter().position(|interval| interval.contains(&time)) {
            stage.replay(interval, time..u64::MAX, self.orders()).map_err(|boundary| {
                stage.return_to_present();
                Error::Refused(format!(
                    "Cannot replay any further, as {boundary}. The launch is back at its latest point."
                ))
            })?;
        }
        if stage.time() == stage.now() {
            stage.return_to_present();
        }
        Ok(())
    }

    /// The stop that is due now, if any.
    fn take_stop(&mut self) -> Option<Stop> {
        let event = self.sentry.lock().event.take();
        if let Some(notice) = self.inbox.take(event.is_some()) {
            return Some(self.deliver(notice));
        }
        if let Some(Event { reason, thread, hidden }) = event {
            if let Some(stage) = self.current_stage().filter(|_| reason == Reason::Ending) {
                // Without history there is no thread to show, but memory can still be read.
                _ = stage.seek(stage.now().saturating_sub(1));
            }
            let is_seen = thread.is_some() || reason == Reason::Ending;
            let stop = self.stop(reason, thread, hidden);
            stop.thread.into_iter().filter(|_| is_seen).for_each(|thread| self.excuse(thread));
            return Some(stop);
        }
        let stage = self.current_stage().filter(|stage| !stage.is_in_past());
        if let Some((stage, (fault, _))) = stage.and_then(|stage| stage.fault().map(|fault| (stage, fault))) {
            let finding = self.host.explain(&fault);
            self.inbox.is_new(&finding);
            self.shown_fault = Some(stage.id());
            let thread = fault.thread.map(|thread| thread_at(&stage, thread.block, thread.thread));
            return Some(self.stop(Reason::Fault(self.located(finding)), thread, 0));
        }
        let has_news = self.judge.lock().code.take_news();
        has_news.then(|| self.stop(Reason::Loaded, None, 0))
    }

    fn deliver(&self, notice: Notice) -> Stop {
        match (notice, self.current_stage()) {
            (Notice::InKernel(finding, time), Some(stage)) => {
                let thread = self.rewind_to(&stage, &finding, time);
                let finding = self.located(self.host.in_launch(finding, &stage.running().launch));
                self.stop(Reason::Finding(finding), thread, 0)
            }
            (Notice::FailedCall(finding), _) => {
                Stop { thread: None, ..self.stop(Reason::ApiFailure(self.located(finding)), None, 0) }
            }
            (Notice::InKernel(finding, _) | Notice::Elsewhere(finding), _) => {
                Stop { thread: None, ..self.stop(Reason::Finding(self.located(finding)), None, 0) }
            }
        }
    }

    /// A check knows of a mistake only after the instruction, and of a race only once nothing can excuse it, so the stop
    /// is in the past. Gives the guilty thread.
    fn rewind_to(&self, stage: &Stage, finding: &Finding, time: u64) -> Option<ThreadId> {
        let dims = |[x, y, z]: [u32; 3]| Dim3::new(x, y, z);
        let threads = finding
            .sites
            .iter()
            .filter_map(|site| Some(thread_at(stage, dims(site.block?), dims(site.thread?))));
        let warp = stage.seek(time).ok().and_then(|()| stage.foremost_warp());
        let guilty = threads.clone().find(|thread| Some(thread.warp) == warp);
        self.sentry.lock().excused.clear();
        guilty.into_iter().for_each(|thread| self.excuse(thread));
        guilty.or_else(|| threads.clone().find(|&thread| self.is_alive(thread)))
    }
}
