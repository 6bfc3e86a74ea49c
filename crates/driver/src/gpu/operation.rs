//! Everything that a stream can be asked to do, as checked values that can be kept and run again.

use std::ops::Range;
use std::sync::Arc;

use machine::observe::Effect;
use machine::{Allocation, HostStack, Launch, Task, Work};
use report::profile::GraphNode;

use super::{
    Buffer, Context, Error, Event, Fill, Function, Gpu, Origin, Result, Transfer, lifetime, metering,
};
use crate::launcher;

/// One of the program's functions.
#[derive(Clone)]
pub struct HostFunction {
    /// It is told whether a kernel has faulted before it.
    pub run: Arc<dyn Fn(Result<()>) + Send + Sync>,
    /// The function and its argument as the program gave them, which a graph's node can be asked for.
    pub address: usize,
    pub data: usize,
}

#[derive(Clone)]
pub enum Operation {
    /// Only a place in the order, such as a prefetch has here.
    Nothing,
    /// A place in the order that matters only to a checker, such as that of an allocation.
    Mark(Effect),
    Launch(Arc<Function>, Arc<Launch>),
    Copy(Transfer),
    Fill(Fill),
    Host(HostFunction),
    /// `external` asks a capture to keep the record or the wait as a node, rather than make it an edge.
    Record {
        event: Arc<Event>,
        external: bool,
    },
    Wait {
        event: Arc<Event>,
        external: bool,
    },
    Free(Arc<Buffer>, Origin),
    WriteWord(Word),
    WaitForWord(Word, Comparison),
}

impl Operation {
    /// Hands the operation to the machine, to run after `predecessors`. It never waits.
    pub fn submit(self, context: &Arc<Context>, predecessors: Vec<Task>) -> Result<Task> {
        self.submit_at(None, context, predecessors, Vec::new())
    }

    /// The same for a launch that may have a place in a graph, and may start beside some of its predecessors.
    pub(super) fn submit_at(
        self,
        node: Option<GraphNode>,
        context: &Arc<Context>,
        mut predecessors: Vec<Task>,
        overlapped: Vec<Task>,
    ) -> Result<Task> {
        let gpu = context.gpu;
        crate::watch::guard_registrations();
        // Starting early came with clusters. An older device ignores the request, and its code has no wait.
        let overlaps = !overlapped.is_empty() && context.device.model.has_clusters();
        let effect = if overlaps { Effect::Overlap(overlapped) } else { self.effect() };
        let (mut recorded, mut launched) = (None, None);
        let work = match self {
            Self::Nothing | Self::Mark(_) => Work::Marker,
            Self::Launch(function, mut launch) => {
                launched = Some(function);
                launcher::launch_submitted(&mut launch);
                metering::attach(&mut launch, context.device, node);
                Work::Launch(launch)
            }
            Self::Copy(transfer) => Work::Copy(transfer.copy),
            Self::Fill(fill) => Work::Fill(fill.fill),
            Self::Host(function) => {
                let context = Arc::clone(context);
                Work::Host(Box::new(move || {
                    lifetime::run_host_function(|| (function.run)(context.outcome()))
                }))
            }
            Self::Record { event, .. } => {
                recorded = Some(event);
                Work::Marker
            }
            Self::Wait { event, .. } => {
                predecessors.extend(event.task());
                Work::Marker
            }
            Self::Free(buffer, origin) => {
                gpu.disown(&buffer)?;
                Work::Action(Box::new(move || gpu.release(&buffer, origin)))
            }
            Self::WriteWord(word) => Work::Action(Box::new(move || word.write())),
            Self::WaitForWord(word, comparison) => Work::Until(Box::new(move || word.satisfies(comparison))),
        };
        let task = if crate::capture::is_on_virtual_gpu() {
            crate::capture::submit(context, effect, work, launched, predecessors)
        } else {
            gpu.machine.submit_as(effect, &context.domain, work, &predecessors)
        };
        if let Some(event) = recorded {
            event.set_task(task.clone());
        }
        Ok(task)
    }

    fn effect(&self) -> Effect {
        match self {
            Self::Nothing | Self::Launch(..) | Self::Record { .. } | Self::Wait { .. } => Effect::None,
            Self::Copy(transfer) => transfer.effect.clone(),
            Self::Fill(fill) => fill.effect.clone(),
            Self::Host(_) => Effect::HostFunction,
            Self::Mark(effect) => effect.clone(),
            Self::Free(buffer, origin) => Effect::Free(buffer.allocation.clone(), origin.clone()),
            Self::WriteWord(word) => {
                let stack = word.stack.clone().unwrap_or_default();
                Effect::Signal { allocation: word.allocation.clone(), bytes: word.bytes(), stack }
            }
            Self::WaitForWord(word, _) => {
                Effect::Await { allocation: word.allocation.clone(), bytes: word.bytes() }
            }
        }
    }
}

impl super::Device {
    /// Does for a kernel's launch what [`Operation::submit`] does for the host's. A capture takes it as part of its parent.
    pub fn admit_nested(&self, launch: &mut Arc<Launch>) {
        if launcher::settings().capture.is_none() {
            launcher::launch_submitted(launch);
            metering::attach(launch, self, None);
        }
    }
}

/// A 32- or 64-bit word that a device can reach, and a value to write to it or compare it with.
#[derive(Clone)]
pub struct Word {
    allocation: Arc<Allocation>,
    offset: usize,
    size: usize,
    value: u64,
    /// The bits that a comparison looks at.
    mask: u64,
    stack: Option<HostStack>,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    /// The difference, taken as signed, is not negative.
    CyclicAtLeast,
    AtLeast,
    Equal,
    AnyBitInCommon,
    AnyBitClearInBoth,
}

impl Word {
    pub fn new(gpu: &Gpu, address: u64, size: u64, value: u64) -> Result<Self> {
        let (allocation, offset) = gpu.locate(address).ok_or(Error::InvalidValue)?;
        if !address.is_multiple_of(size) || offset + size > allocation.size {
            return Err(Error::InvalidValue);
        }
        Ok(Self {
            allocation,
            offset: offset as usize,
            size: size as usize,
            value,
            mask: u64::MAX,
            stack: gpu.stack_if_observed(),
        })
    }

    pub fn masked(self, mask: u64) -> Self {
        Self { mask, ..self }
    }

    fn bytes(&self) -> Range<usize> {
        self.offset..self.offset + self.size
    }

    fn write(&self) {
        self.allocation.write(self.offset, &self.value.to_le_bytes()[..self.size]);
    }

    fn satisfies(&self, comparison: Comparison) -> bool {
        let mut bytes = [0; 8];
        self.allocation.read(self.offset, &mut bytes[..self.size]);
        let found = u64::from_le_bytes(bytes) & self.mask;
        // Shifted to the top, a narrow word has its sign where a wide one does, and no bits beyond its own.
        let unused = 64 - 8 * self.size;
        match comparison {
            Comparison::CyclicAtLeast => (found.wrapping_sub(self.value) << unused) as i64 >= 0,
            Comparison::AtLeast => found >= self.value,
            Comparison::Equal => found == self.value,
            Comparison::AnyBitInCommon => found & self.value != 0,
            Comparison::AnyBitClearInBoth => (!(found | self.value) & self.mask) << unused != 0,
        }
    }
}
