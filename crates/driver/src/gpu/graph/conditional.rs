//! Nodes that choose, as their graph runs, which of their bodies to run and how often.
//!
//! A condition is a word of device memory, which kernels set. A node reads it when its turn comes, and only then
//! submits a body. So the task that stands for the node is one that waits to be told that the last body has ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use machine::observe::Effect;
use machine::{Allocation, Task, Work};
use report::profile::GraphNode;

use super::plan::Plan;
use super::{Content, Graph};
use crate::gpu::{Context, Error, Gpu, Handle, Kind, Origin, Result};

pub struct Condition {
    word: Arc<Allocation>,
    /// What each launch of its graph begins by setting it to.
    initial: Option<u32>,
    /// The graph that it was made for, and the identifier of its context.
    graph: Handle<Graph>,
    context: u64,
    /// Whether a node has it. No second one may.
    is_taken: AtomicBool,
    gpu: &'static Gpu,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    If,
    While,
    Switch,
}

#[derive(Clone)]
pub struct Conditional {
    pub condition: Arc<Condition>,
    pub choice: Choice,
    pub bodies: Vec<Arc<Graph>>,
}

impl Condition {
    pub fn address(&self) -> u64 {
        self.word.base.0
    }

    pub(super) fn reset(&self) {
        self.initial.inspect(|value| self.word.write(0, &value.to_ne_bytes()));
    }

    fn value(&self) -> u32 {
        let mut bytes = [0; 4];
        self.word.read(0, &mut bytes);
        u32::from_ne_bytes(bytes)
    }
}

impl Drop for Condition {
    fn drop(&mut self) {
        // Nothing else frees the word, so it is still live.
        _ = self.gpu.machine.memory().free(self.word.base, super::memory::by_node());
    }
}

impl Graph {
    /// Makes a condition for a node of this graph or of one inside it, and gives its address.
    pub fn create_condition(&self, context: &Context, initial: Option<u32>, origin: Origin) -> Result<u64> {
        let word = self.gpu.machine.memory().allocate(Kind::Device, 4, context.device.index(), origin);
        let word = word.map_err(|_| Error::OutOfMemory)?;
        let (graph, context, is_taken) = (self.handle, context.id, AtomicBool::new(false));
        let condition = Arc::new(Condition { word, initial, graph, context, is_taken, gpu: self.gpu });
        let mut known = self.gpu.graphs.conditions.lock();
        known.retain(|_, condition| condition.strong_count() > 0);
        known.insert(condition.address(), Arc::downgrade(&condition));
        self.state.lock().conditions.push(Arc::clone(&condition));
        Ok(condition.address())
    }

    /// Gives a condition to a new node of this graph.
    pub(super) fn take_condition(&self, condition: &Condition) -> Result<()> {
        let reason = if !self.gpu.graph(condition.graph).is_ok_and(|owner| owner.contains(self)) {
            "the conditional handle was made for another graph"
        } else if condition.is_taken.swap(true, SeqCst) {
            "each conditional node needs a conditional handle of its own"
        } else {
            return Ok(());
        };
        Err(Error::InvalidValue.because(reason.into()))
    }

    pub(super) fn has_unused_condition(&self) -> bool {
        let has_own = self.state.lock().conditions.iter().any(|condition| !condition.is_taken.load(SeqCst));
        has_own || self.children().iter().any(|child| child.has_unused_condition())
    }

    /// Whether every node is of a kind that a body may hold, and every kernel of this context.
    fn can_be_body(&self, context: u64) -> bool {
        self.snapshot().0.values().all(|entry| match &entry.content {
            Content::Kernel(call) => call.function.module.context.id == context,
            Content::Empty | Content::Copy(..) | Content::Fill(_) => true,
            nested @ (Content::Child { .. } | Content::Conditional(_)) => {
                nested.graphs().iter().all(|graph| graph.can_be_body(context))
            }
            _ => false,
        })
    }
}

impl Gpu {
    /// The content of a node with this many empty bodies.
    pub fn conditional(&'static self, address: u64, choice: Choice, bodies: u32) -> Result<Conditional> {
        let condition = self.graphs.conditions.lock().get(&address).and_then(std::sync::Weak::upgrade);
        let condition = condition.ok_or(Error::InvalidValue)?;
        Ok(Conditional { condition, choice, bodies: (0..bodies).map(|_| self.create_graph()).collect() })
    }
}

/// One node in one launch.
struct Run {
    condition: Arc<Condition>,
    choice: Choice,
    /// Each with the place that a profile gives to its first kernel.
    bodies: Vec<(Arc<Plan>, GraphNode)>,
    context: Arc<Context>,
    /// The task that stands for the node, and what it waits for.
    end: Task,
    has_ended: Arc<AtomicBool>,
}

impl Conditional {
    pub(super) fn has_fit_bodies(&self) -> bool {
        self.bodies.iter().all(|body| body.can_be_body(self.condition.context))
    }

    /// Gives the task that follows all that the node runs.
    pub(super) fn submit(
        &self,
        plans: &[Arc<Plan>],
        context: &Arc<Context>,
        after: &[Task],
        next: &mut GraphNode,
    ) -> Task {
        let (machine, has_ended) = (&context.gpu.machine, Arc::new(AtomicBool::new(false)));
        let (start, awaited) = (machine.submit(&context.domain, Work::Marker, after), Arc::clone(&has_ended));
        let end =
            machine.submit(&context.domain, Work::Until(Box::new(move || awaited.load(SeqCst))), [&start]);
        let place = |plan: &Arc<Plan>| {
            let first = *next;
            next.node += plan.kernel_count();
            (Arc::clone(plan), first)
        };
        let (condition, bodies) = (Arc::clone(&self.condition), plans.iter().map(place).collect());
        let context = Arc::clone(context);
        Run { condition, choice: self.choice, bodies, context, end: end.clone(), has_ended }
            .choose_after(start);
        end
    }
}

impl Run {
    fn choose_after(self, last: Task) {
        let (context, awaited) = (Arc::clone(&self.context), last.clone());
        context.gpu.machine.submit(
            &context.domain,
            Work::Host(Box::new(move || self.choose(last))),
            [&awaited],
        );
    }

    fn choose(self, last: Task) {
        let value = self.condition.value();
        let index = if self.choice == Choice::Switch { value } else { u32::from(value == 0) };
        let body = self.bodies.get(index as usize).filter(|_| !self.context.domain.is_dead());
        // Only the submission of a free can fail, and a body holds none.
        let ended = body.and_then(|(plan, first)| {
            plan.submit(&self.context, std::slice::from_ref(&last), &mut { *first }).ok()
        });
        match ended {
            Some(ended) if self.choice == Choice::While => self.choose_after(ended),
            ended => self.end_after(ended.unwrap_or(last)),
        }
    }

    fn end_after(self, last: Task) {
        let Self { context, end, has_ended, .. } = self;
        let work = Work::Action(Box::new(move || has_ended.store(true, SeqCst)));
        context.gpu.machine.submit_as(Effect::Concludes(end), &context.domain, work, [&last]);
    }
}
