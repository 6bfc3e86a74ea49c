//! Describes a launch on the virtual GPU, and lends it the machine's memory.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use capture::Source;
use capture::launch::{self as stored, Outcome, State};
use machine::memory::{Origin, Region, Rights};
use machine::{Allocation, Launch, Memory};

use super::Pending;
use super::stacks::Stacks;
use crate::gpu::{Function, Limit};

/// The state before a launch, saved.
pub struct Snapshot {
    pending: Pending,
    held: Held,
}

impl Snapshot {
    /// There is none if the launch will be skipped, as after a fault.
    pub fn take(function: &Function, launch: &Launch, number: u64) -> Option<Self> {
        let context = Some(&function.module.context).filter(|context| !context.domain.is_dead())?;
        let memory = context.gpu.machine.memory();
        let own = function.program.variables();
        let own_ids: HashSet<u64> = own.iter().map(|variable| variable.id).collect();
        let others = memory.allocations().into_iter().filter(|allocation| !own_ids.contains(&allocation.id));
        let live: Vec<Arc<Allocation>> = own.into_iter().chain(others).collect();

        if HashSet::<u64>::from_iter(live.iter().map(|allocation| allocation.storage().id)).len() < live.len()
        {
            crate::launcher::report(report::Finding::unsupported(
                "a launch cannot be captured while memory is mapped at two addresses",
                "run the program itself under `warpglass check` or `warpglass debug`",
            ));
            return None;
        }
        let mut describer = Describer { own_ids, stacks: Stacks::default() };
        let mut allocations = Vec::new();
        for allocation in &live {
            let is_reachable = allocation.rights(&context.domain) > Rights::None;
            let state = if is_reachable { State::Saved } else { State::OtherDevice };
            allocations.push(stored::Allocation {
                unwritten: unwritten(allocation),
                ..describer.region(allocation, state)
            });
        }
        for (region, by) in memory.freed() {
            let state = State::Freed(describer.origin(&region, &by));
            allocations.push(describer.region(&region, state));
        }
        let argument = |parameter: &machine::memory::Segment| {
            launch.arguments[parameter.offset as usize..][..parameter.size as usize].to_vec()
        };
        let description = stored::Launch {
            number,
            device: stored::Device {
                name: context.device.name(),
                architecture: function.model().name(),
                multiprocessors: launch.multiprocessors,
                forwarded: false,
            },
            kernel: launch.kernel.name().into(),
            grid: launch.grid.into(),
            block: launch.block.into(),
            cluster: launch.cluster.map(Into::into),
            dynamic_shared: launch.dynamic_shared,
            cooperative: launch.cooperative,
            arguments: launch.kernel.parameters().segments().iter().map(argument).collect(),
            registers: function.program.registers(launch.kernel.name()),
            stack_limit: launch.stack_limit.into(),
            heap_limit: context.limit(Limit::HeapSize),
            functions: function.program.function_pointers(),
            allocations,
            launched_at: describer.stacks.add(report::host_frames(&launch.origin)),
            stacks: describer.stacks.list,
            ..stored::Launch::default()
        };
        let allocations = live.into_iter().map(|allocation| (allocation.base.0, allocation)).collect();
        let held = Held { memory: Arc::clone(memory), allocations };
        Some(Self { pending: Pending::begin(description, &function.program.modules(), &held)?, held })
    }

    pub fn finish(self, function: &Function, launch: &Arc<Launch>, overlapped: bool) {
        let domain = &function.module.context.domain;
        let fault = domain.fault().filter(|fault| Arc::ptr_eq(&fault.launch, launch));
        let error = fault
            .map(|fault| super::launch_error(function.model().platform().number(check::error_code(fault))));
        let ran_its_course = error.is_some() || !domain.is_dead();
        self.pending.finish(ran_its_course.then_some(Outcome { error, overlapped }), &self.held);
    }
}

fn unwritten(allocation: &Allocation) -> Vec<(u64, u64)> {
    let followed = allocation.definedness().filter(|_| !matches!(allocation.origin, Origin::Variable(_)));
    let ranges = followed.map(|definedness| definedness.undefined_ranges()).unwrap_or_default();
    ranges.into_iter().map(|range| (range.start as u64, range.end as u64)).collect()
}

struct Describer {
    /// The identifiers of the kernel's own variables.
    own_ids: HashSet<u64>,
    stacks: Stacks,
}

impl Describer {
    fn region(&mut self, region: &Region, state: State) -> stored::Allocation {
        let kind = super::memory_kind(region.kind);
        let origin = self.origin(region, &region.origin);
        stored::Allocation {
            address: region.base.0,
            size: region.size,
            kind,
            origin,
            state,
            unwritten: Vec::new(),
        }
    }

    fn origin(&mut self, region: &Region, origin: &Origin) -> stored::Origin {
        let function = match origin {
            Origin::Variable(name) if self.own_ids.contains(&region.id) => {
                return stored::Origin::Variable(name.to_string());
            }
            Origin::Variable(name) => return stored::Origin::ForeignVariable(name.to_string()),
            Origin::Call { function, .. } => function,
            Origin::Device { .. } => "malloc",
        };
        stored::Origin::Call {
            function: function.into(),
            stack: self.stacks.add(check::origin_frames(origin)),
        }
    }
}

/// The allocations that were live before the launch, by address. Their bytes last even if they are freed.
struct Held {
    memory: Arc<Memory>,
    allocations: HashMap<u64, Arc<Allocation>>,
}

impl Source for Held {
    fn holds(&self, allocation: &stored::Allocation) -> bool {
        let held = &self.allocations[&allocation.address];
        self.memory.find(held.base).is_some_and(|live| live.id == held.id) && !crate::watch::is_unmapped(held)
    }

    fn read(&self, allocation: &stored::Allocation, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.allocations[&allocation.address].read(offset as usize, into);
        Ok(())
    }
}
