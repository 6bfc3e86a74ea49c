//! Whether lanes at an instruction hit a breakpoint or a watchpoint, whichever way time runs.

use lanes::Mask;
use machine::control::{Hit, Interest, Owner, Scene, WatchedRange};
use machine::fault::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::codebook::Codebook;
use super::stack::{self, Stack};
use crate::expression::Compiled;
use crate::target::{
    Device, Direction, Error, Geometry, Pc, Reason, Result, ThreadId, ThreadView, Traps, WatchHit, WatchKind,
    Watched, Watchpoint,
};
use crate::{Spot, Symbols};

/// A reason to stop, and the thread that gave it.
#[derive(Clone)]
pub struct Event {
    pub reason: Reason,
    pub thread: Option<ThreadId>,
    pub hidden: u32,
}

impl Event {
    pub fn of(scene: &Scene<'_>, lane: usize, reason: Reason, hidden: u32) -> Event {
        Event { reason, thread: Some(ThreadId { warp: scene.warp, lane: lane as u32 }), hidden }
    }
}

pub struct Judge {
    pub code: Codebook,
    pub device: Device,
    symbols: Symbols,
    traps: Traps,
    interest: Interest,
    /// The indices of the breakpoints at each instruction, with their hidden frames.
    places: FxHashMap<Pc, Vec<(usize, u32)>>,
    /// The index of the watchpoint of each of the interest's ranges.
    watchers: Vec<usize>,
    compiled: FxHashMap<(String, Spot), std::result::Result<Compiled, String>>,
    /// The running instruction's hits, each with what its range held before.
    accesses: Vec<(Hit, Vec<u8>)>,
    /// By number, the frames of watched expressions, and those of them that have returned.
    scopes: FxHashMap<u32, Stack>,
    returned: FxHashSet<u32>,
}

impl Judge {
    pub fn new(device: Device) -> Judge {
        let (code, symbols, traps, interest, places, watchers, compiled, accesses, scopes, returned) =
            Default::default();
        Judge {
            code,
            device,
            symbols,
            traps,
            interest,
            places,
            watchers,
            compiled,
            accesses,
            scopes,
            returned,
        }
    }

    pub fn traps(&self) -> &Traps {
        &self.traps
    }

    pub fn interest(&self) -> Interest {
        self.interest.clone()
    }

    pub fn is_breakpoint(&self, pc: Pc) -> bool {
        self.places.contains_key(&pc)
    }

    pub fn arm(&mut self, traps: &Traps) {
        self.accesses.clear();
        if *traps == self.traps {
            return;
        }
        (self.traps, self.interest, self.places, self.watchers) =
            (traps.clone(), Interest::default(), FxHashMap::default(), Vec::new());
        for (index, breakpoint) in traps.breakpoints.iter().enumerate() {
            for &(pc, hidden) in &breakpoint.places {
                self.interest.mark(pc);
                self.places.entry(pc).or_default().push((index, hidden));
            }
        }
        for (index, watchpoint) in traps.watchpoints.iter().enumerate() {
            let (owner, address, length) = match watchpoint.watched {
                Watched::Global { address, length } => (Owner::Device, address, length),
                Watched::Shared { block, address, length } => (Owner::Block(block), address, length),
                Watched::Local { thread, address, length } => {
                    (Owner::Lane(thread.warp, thread.lane as usize), address, length)
                }
                Watched::Expression { thread, .. } => {
                    self.interest.followed.push(thread.warp);
                    continue;
                }
            };
            self.interest
                .ranges
                .push(WatchedRange { owner, addresses: address..address.saturating_add(length) });
            self.watchers.push(index);
        }
    }

    fn compile(
        &mut self,
        text: &str,
        scene: &Scene<'_>,
        (pc, inlined): (Pc, u32),
    ) -> std::result::Result<(&Compiled, &Device), String> {
        let Judge { compiled, symbols, code, device, .. } = self;
        let outermost = scene.calls.frame(scene.calls.count().saturating_sub(1));
        let spot = Spot { pc, inlined, kernel: outermost.map_or(pc, |(pc, _)| pc).function() };
        let compile = || Compiled::new(symbols, code, text, spot).map_err(|error| error.to_string());
        let compiled = compiled.entry((text.into(), spot)).or_insert_with(compile);
        Ok((compiled.as_ref().map_err(String::clone)?, device))
    }

    /// The first of `lanes`, in their order, for which a condition holds. An error comes with its lane.
    fn first_holding(
        &mut self,
        scene: &Scene<'_>,
        condition: Option<&str>,
        inlined: u32,
        (first, lanes): (usize, Mask),
    ) -> std::result::Result<Option<usize>, (usize, String)> {
        let Some(condition) = condition else { return Ok(Some(first)) };
        let (compiled, device) =
            self.compile(condition, scene, (scene.pc, inlined)).map_err(|error| (first, error))?;
        for lane in std::iter::once(first).chain(lanes - Mask::only(first)) {
            if compiled
                .holds(&mut Lane { scene, device, lane }, 0)
                .map_err(|error| (lane, error.to_string()))?
            {
                return Ok(Some(lane));
            }
        }
        Ok(None)
    }

    /// The breakpoints that any of `lanes` hit. The stop is at the thread in `focus` if that is one of them.
    pub fn breakpoints(&mut self, scene: &Scene<'_>, lanes: Mask, focus: Option<ThreadId>) -> Option<Event> {
        let places = self.places.get(&scene.pc).filter(|_| !scene.running.launch.filtered_out)?.clone();
        let focus = focus.filter(|focus| focus.warp == scene.warp).map(|focus| focus.lane as usize);
        let first = focus.filter(|&lane| lanes.contains(lane)).or(lanes.lowest())?;
        let (mut numbers, mut stop) = (Vec::new(), None);
        for (index, hidden) in places {
            let breakpoint = &self.traps.breakpoints[index];
            if breakpoint.warp.is_some_and(|warp| warp != scene.warp) {
                continue;
            }
            let (number, condition) = (breakpoint.number, breakpoint.condition.clone());
            match self.first_holding(scene, condition.as_deref(), hidden, (first, lanes)) {
                Ok(Some(lane)) => {
                    numbers.push(number);
                    stop.get_or_insert((lane, hidden));
                }
                Ok(None) => {}
                Err((lane, error)) => {
                    return Some(Event::of(scene, lane, Reason::BadCondition { number, error }, hidden));
                }
            }
        }
        stop.map(|(lane, hidden)| Event::of(scene, lane, Reason::Breakpoints(numbers), hidden))
    }

    fn contents(&self, scene: &Scene<'_>, hit: Hit) -> Vec<u8> {
        let addresses =
            self.interest.ranges[hit.range].as_seen_from(scene.running, scene.warp.block).addresses;
        let mut bytes = vec![0; (addresses.end - addresses.start) as usize];
        if scene.read(hit.lane, addresses.start, &mut bytes) { bytes } else { Vec::new() }
    }

    pub fn accessing(&mut self, scene: &Scene<'_>, hit: Hit) {
        let is_wanted = match self.traps.watchpoints[self.watchers[hit.range]].kind {
            WatchKind::Write => hit.access != Access::Read,
            WatchKind::Read => hit.access != Access::Write,
            WatchKind::Access => true,
        };
        if is_wanted && !scene.running.launch.filtered_out {
            self.accesses.push((hit, self.contents(scene, hit)));
        }
    }

    /// The watchpoints that the instruction has hit, with old and new values as time runs forward.
    pub fn accessed(&mut self, scene: &Scene<'_>) -> Option<Event> {
        let (mut hits, mut guilty) = (Vec::new(), None);
        for (hit, old) in std::mem::take(&mut self.accesses) {
            let Watchpoint { number, kind, condition, .. } =
                self.traps.watchpoints[self.watchers[hit.range]].clone();
            let new = self.contents(scene, hit);
            if kind == WatchKind::Write && old == new {
                continue;
            }
            match self.first_holding(scene, condition.as_deref(), 0, (hit.lane, hit.lanes)) {
                Ok(Some(lane)) => {
                    hits.push(WatchHit { number, pc: scene.pc, wrote: hit.access != Access::Read, old, new });
                    guilty.get_or_insert(lane);
                }
                Ok(None) => {}
                Err((lane, error)) => {
                    return Some(Event::of(scene, lane, Reason::BadCondition { number, error }, 0));
                }
            }
        }
        guilty.map(|lane| Event::of(scene, lane, Reason::Watchpoints(hits), 0))
    }

    /// The threads whose expressions are watched.
    pub fn watched_threads(&self) -> Vec<ThreadId> {
        let thread = |it: &Watchpoint| {
            if let Watched::Expression { thread, .. } = it.watched { Some(thread) } else { None }
        };
        self.traps.watchpoints.iter().filter_map(thread).collect()
    }

    /// The values that the watched expressions of a scene's lanes have there. One whose frame has gone is left out.
    pub fn values(&mut self, scene: &Scene<'_>) -> Vec<Sample> {
        let is_here =
            |thread: &ThreadId| thread.warp == scene.warp && scene.lanes.contains(thread.lane as usize);
        let mut samples = Vec::new();
        for index in 0..self.traps.watchpoints.len() {
            let Watchpoint {
                number, watched: Watched::Expression { thread, frame, text }, condition, ..
            } = &self.traps.watchpoints[index]
            else {
                continue;
            };
            if is_here(thread) {
                let (number, thread, frame, text, condition) =
                    (*number, *thread, *frame, text.clone(), condition.clone());
                let lane = thread.lane as usize;
                samples.extend(self.value(scene, number, lane, frame as usize, &text).map(|bytes| {
                    let holds =
                        self.first_holding(scene, condition.as_deref(), 0, (lane, Mask::NONE)) != Ok(None);
                    Sample { number, thread, pc: scene.pc, bytes, holds }
                }));
            }
        }
        samples
    }

    fn value(
        &mut self,
        scene: &Scene<'_>,
        number: u32,
        lane: usize,
        level: usize,
        text: &str,
    ) -> Option<Vec<u8>> {
        let stack = Stack::at(&mut self.code, &stack::position(scene))?;
        let scope = self.scopes.entry(number).or_insert_with(|| stack.clone().down_to(level));
        let Some(frame) = stack.0.get(level).filter(|_| scope.lasts_in(&stack)) else {
            self.returned.insert(number);
            return None;
        };
        self.returned.remove(&number);
        let compiled = self.compile(text, scene, (frame.pc, frame.inlined)).ok();
        let bytes = compiled.and_then(|(compiled, device)| {
            compiled.bytes(&mut Lane { scene, device, lane }, frame.depth).ok()
        });
        Some(bytes.unwrap_or_default())
    }

    pub fn has_left_frame(&self, number: u32) -> bool {
        self.returned.contains(&number)
    }

    /// Patched code has new addresses.
    pub fn forget_scopes(&mut self) {
        self.scopes.clear();
    }
}

/// A watched expression's value just before an instruction, and whether its condition holds there.
#[derive(Clone)]
pub struct Sample {
    pub number: u32,
    pub thread: ThreadId,
    pub pc: Pc,
    /// Empty if it has no value there.
    pub bytes: Vec<u8>,
    pub holds: bool,
}

/// The latest value of each watched expression, in the direction of travel.
#[derive(Default)]
pub struct Values(FxHashMap<u32, Sample>);

impl Values {
    /// Going back: the stop for the assignment that gave an expression its value, if these samples are from before it
    /// had any. An earlier sample may yet show that it was only out of sight.
    pub fn births(&self, samples: &[Sample]) -> Option<Event> {
        let (before, later) = samples.iter().filter(|it| it.bytes.is_empty()).find_map(|it| {
            Some((it, self.0.get(&it.number).filter(|later| !later.bytes.is_empty() && later.holds)?))
        })?;
        let hit = WatchHit {
            number: before.number,
            pc: before.pc,
            wrote: true,
            old: later.bytes.clone(),
            new: Vec::new(),
        };
        Some(Event { reason: Reason::Watchpoints(vec![hit]), thread: Some(before.thread), hidden: 0 })
    }

    /// The stop, if any, for the changes that these samples show. Losing sight of a value is no change.
    pub fn changes(&mut self, samples: Vec<Sample>, direction: Direction) -> Option<Event> {
        let (mut hits, mut thread) = (Vec::new(), None);
        for new in samples {
            if new.bytes.is_empty() && self.0.contains_key(&new.number) {
                continue;
            }
            let old = self.0.insert(new.number, new.clone());
            if let Some(old) = old.filter(|old| old.bytes != new.bytes && new.holds) {
                thread.get_or_insert(new.thread);
                let pc = if direction == Direction::Forward { old.pc } else { new.pc };
                hits.push(WatchHit { number: new.number, pc, wrote: true, old: old.bytes, new: new.bytes });
            }
        }
        thread.map(|_| Event { reason: Reason::Watchpoints(hits), thread, hidden: 0 })
    }
}

/// One lane of a scene, as an expression sees it.
struct Lane<'a> {
    scene: &'a Scene<'a>,
    device: &'a Device,
    lane: usize,
}

impl ThreadView for Lane<'_> {
    fn device(&self) -> &Device {
        self.device
    }

    fn geometry(&self) -> Geometry {
        let (launch, warp, lane) = (&self.scene.running.launch, self.scene.warp, self.lane as u32);
        Geometry {
            grid: launch.grid,
            block: launch.block,
            block_position: launch.grid.position(warp.block.index),
            thread_position: launch.block.position((warp.index * self.device.warp_size + lane).into()),
            warp: warp.index,
            lane,
        }
    }

    fn frame(&self, depth: u32) -> Option<(Pc, u64)> {
        self.scene.calls.frame(depth)
    }

    fn register(&self, lane: Option<u32>, depth: u32, register: u32) -> Option<u64> {
        self.scene.calls.register(lane.map_or(self.lane, |lane| lane as usize), depth, register)
    }

    fn read(&mut self, address: u64, into: &mut [u8]) -> Result<()> {
        if self.scene.read(self.lane, address, into) { Ok(()) } else { Err(Error::Memory(address)) }
    }
}
