//! Measuring one launch. Each worker counts by itself, and the tallies are added up at the end.

use std::ops::Range;
use std::sync::Arc;

use lanes::Mask;

use machine::meter::{Batch, LaunchMeter, Meter, Request};
use machine::{Kernel, Launch, Running};
use parking_lot::Mutex;
use report::profile::{self, Section};

use crate::habit::{Habit, MOST_FORMS};
use crate::model::{Model, Shape};
use crate::profiler::{Profiler, warps_per_block};
use crate::recorder::{Measured, Recorder};
use crate::sample::{Plan, Sample};
use crate::site::Site;
use crate::tally::Tally;
use crate::{Device, Geometry, totals};

pub struct Measurement {
    profiler: Arc<Profiler>,
    device: Device,
    /// The launch as it is reported, but for what it did.
    heading: profile::Launch,
    shape: Shape,
    plan: Plan,
    /// The tallies and the recorders that no worker has just now. There is a place for each block of the plan.
    tallies: Mutex<Vec<Tally>>,
    recorders: Mutex<Vec<Option<Recorder>>>,
}

impl Measurement {
    pub fn new(profiler: Arc<Profiler>, launch: &Launch, device: Device, heading: profile::Launch) -> Self {
        let (blocks, occupancy) = (launch.grid.volume(), heading.occupancy.blocks);
        let shape = Shape { blocks, warps_per_block: warps_per_block(launch), occupancy };
        let plan = match profiler.section {
            Section::Stalls => shape.plan(),
            Section::Instructions | Section::Memory => Plan::default(),
        };
        let recorders = Mutex::new(plan.blocks.iter().map(|_| None).collect());
        Measurement { profiler, device, heading, shape, plan, tallies: Mutex::default(), recorders }
    }

    fn take_sample(&self) -> Sample {
        let recorders = std::mem::take(&mut *self.recorders.lock()).into_iter().zip(&self.plan.blocks);
        Sample { blocks: recorders.filter_map(|(recorder, &index)| Some(recorder?.finish(index))).collect() }
    }
}

impl LaunchMeter for Measurement {
    fn lend(self: Arc<Self>, running: &Running) -> Box<dyn Meter> {
        let kernel = running.launch.kernel.clone();
        let spare = self.tallies.lock().pop();
        Box::new(Turn {
            tally: spare.unwrap_or_else(|| Tally::new(kernel.listing().instructions.len())),
            geometry: Some(self.device.geometry).filter(|_| self.profiler.section >= Section::Memory),
            block: 0,
            recorder: None,
            kernel,
            measurement: self,
        })
    }

    fn end(&self, running: &Running, is_complete: bool) {
        let mut tallies = std::mem::take(&mut *self.tallies.lock());
        tallies.iter_mut().for_each(Tally::settle);
        let Some(mut tally) = tallies.pop() else { return };
        tallies.into_iter().for_each(|other| tally.absorb(other));
        let subject = self.profiler.subject(&running.launch.kernel);
        let (mut counts, distinct_sectors) = totals::of(&tally, &subject, running, self.device.geometry);
        let wants_stalls = self.profiler.section == Section::Stalls;
        let model =
            subject.model.get_or_init(|| wants_stalls.then(|| Model::new(&self.device.name)).flatten());
        if let Some(model) = model {
            let listing = running.launch.kernel.listing();
            model.apply(listing, self.shape, &self.take_sample(), distinct_sectors, &mut counts);
        }
        let (peaks, counts) = (model.as_ref().map(Model::peaks), Arc::new(counts));
        let launch = profile::Launch { partial: !is_complete, peaks, counts, ..self.heading.clone() };
        self.profiler.report(&subject, launch);
    }
}

/// One worker's turn at the launch.
struct Turn {
    measurement: Arc<Measurement>,
    kernel: Arc<dyn Kernel>,
    tally: Tally,
    /// `None` if accesses are not counted.
    geometry: Option<Geometry>,
    block: u64,
    /// That of the block, if it is sampled.
    recorder: Option<Recorder>,
}

impl Turn {
    /// Gives the request's site, and the origin of its pattern.
    #[inline(always)]
    fn count(
        &mut self,
        warp: u32,
        instruction: u32,
        request: &Request<'_>,
        geometry: Geometry,
    ) -> (&Site, u64) {
        let site = self.tally.site(instruction, request);
        let origin = site.count(request, self.block, warp, geometry);
        if let Some(recorder) = &mut self.recorder {
            record(recorder, &*self.kernel, (warp, instruction), site.measured(origin, geometry));
        }
        (site, origin)
    }

    /// Counts the requests of a batch one by one, and makes a habit of it unless the one at `known` describes it.
    #[inline(never)]
    fn count_each(&mut self, warp: u32, batch: &Batch<'_>, known: Option<usize>, geometry: Geometry) {
        let (index, turn) = (batch.instruction as usize, (self.block, warp));
        let is_new = known.is_none() && self.tally.habits[index].len() < MOST_FORMS;
        let mut habit = is_new.then(|| Habit::new(batch, turn));
        (batch.each)(&mut |instruction, origin, request| {
            let counted = self.count(warp, instruction, request, geometry);
            if let Some(habit) = &mut habit {
                habit.learn((instruction, origin), counted, geometry);
            }
        });
        let habits = &mut self.tally.habits[index];
        known.inspect(|&known| habits[known].renew(batch, turn));
        habits.extend(habit);
    }

    fn leave_block(&mut self) {
        if let Some(recorder) = self.recorder.take() {
            let place = recorder.place;
            self.measurement.recorders.lock()[place] = Some(recorder);
        }
    }
}

impl Meter for Turn {
    fn enter_block(&mut self, index: u64) {
        self.leave_block();
        self.block = index;
        let Measurement { shape, plan, recorders, .. } = &*self.measurement;
        self.recorder = plan.blocks.binary_search(&index).ok().map(|place| {
            let begun = recorders.lock()[place].take();
            begun.unwrap_or_else(|| {
                Recorder::new(place, shape.warps_per_block, plan.whole_steps, self.kernel.listing())
            })
        });
    }

    fn ran(&mut self, warp: u32, instructions: Range<u32>, lanes: Mask) {
        self.tally.ran(instructions.clone(), lanes);
        if let Some(recorder) = &mut self.recorder {
            recorder.ran(warp, instructions);
        }
    }

    fn ran_ahead(&mut self, instructions: Range<u32>) {
        self.tally.ran_ahead[instructions.start as usize..instructions.end as usize].fill(true);
    }

    fn decided(&mut self, instruction: u32, lanes: Mask, chosen: Mask) {
        self.tally.decided(instruction, lanes, chosen);
    }

    fn access(&mut self, warp: u32, instruction: u32, request: &Request<'_>) {
        if let Some(geometry) = self.geometry {
            self.count(warp, instruction, request, geometry);
        }
    }

    fn access_together(&mut self, warp: u32, batch: &Batch<'_>) {
        let Some(geometry) = self.geometry else { return };
        let habits = &mut self.tally.habits[batch.instruction as usize];
        let known = habits.iter().position(|habit| habit.describes(batch));
        if let Some(habit) = known.map(|known| &mut habits[known])
            && habit.precedes(batch, (self.block, warp))
            && self.recorder.as_ref().is_none_or(|recorder| recorder.has_enough(warp, habit.instructions()))
        {
            return habit.repeat(batch, &mut self.tally.sites);
        }
        self.count_each(warp, batch, known, geometry);
    }
}

#[inline(never)]
fn record(
    recorder: &mut Recorder,
    kernel: &dyn Kernel,
    (warp, instruction): (u32, u32),
    measured: Measured<'_>,
) {
    let is_guarded = kernel.listing().instructions[instruction as usize].is_guarded;
    recorder.access(warp, (instruction, is_guarded), measured);
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.leave_block();
        self.measurement.tallies.lock().push(std::mem::take(&mut self.tally));
    }
}
