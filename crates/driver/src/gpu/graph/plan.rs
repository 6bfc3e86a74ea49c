//! A graph that is fixed and known to have no cycle, and the tasks that one launch of it becomes.

use std::sync::Arc;

use machine::{Task, Work};
use report::profile::GraphNode;

use super::user_object::References;
use super::{Annotation, Content, Dependency, Graph, Node};
use crate::gpu::{Context, Error, Handle, Operation, Result};

#[derive(Clone)]
pub(super) struct Plan {
    /// In the order of their nodes' creation, which is that of their handles.
    pub steps: Vec<Step>,
    pub user_objects: References,
    /// Every step, after all that it waits for.
    order: Vec<usize>,
    /// The steps that no other waits for.
    pub exits: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub node: Handle<Node>,
    pub content: Content,
    /// The plans of a child graph or of the bodies.
    pub inner: Vec<Arc<Plan>>,
    pub dependencies: Vec<usize>,
    /// Those of them that it may start beside, since their edges are programmatic or leave before the end.
    pub overlapped: Vec<usize>,
    pub enabled: bool,
}

/// Why a graph cannot be instantiated.
#[derive(Clone, Copy)]
pub enum Unplannable {
    /// This node is on a cycle.
    Cycle(Handle<Node>),
    /// This conditional node has something in a body that none may hold.
    UnfitBody(Handle<Node>),
    /// It has a condition that no node reads.
    UnusedCondition,
    StillCaptured,
    /// Another graph owns it.
    Embedded,
    /// It has memory nodes or conditional ones, and an executable already.
    AlreadyInstantiated,
}

impl From<Unplannable> for Error {
    fn from(reason: Unplannable) -> Self {
        let invalid = |why: &str| Self::InvalidValue.because(why.into());
        match reason {
            Unplannable::Cycle(_) => invalid("the graph has a cycle"),
            Unplannable::UnfitBody(_) => invalid(
                "a conditional node's body may hold only copies, sets, graphs and its context's kernels",
            ),
            Unplannable::UnusedCondition => invalid("a conditional handle of the graph belongs to no node"),
            Unplannable::Embedded => invalid("the graph belongs to a node of another"),
            Unplannable::StillCaptured => Self::IllegalState,
            Unplannable::AlreadyInstantiated => Self::NotSupported,
        }
    }
}

impl Plan {
    pub fn of(graph: &Graph) -> std::result::Result<Self, Unplannable> {
        let (entries, user_objects) = graph.snapshot();
        let nodes: Vec<_> = entries.keys().copied().collect();
        let mut steps = Vec::new();
        let mut dependents = vec![Vec::new(); nodes.len()];
        for (node, entry) in entries {
            let index_of = |on: &Dependency| nodes.partition_point(|&node| node < on.node);
            let dependencies: Vec<_> = entry.dependencies.iter().map(index_of).collect();
            let early = entry.dependencies.iter().filter(|on| on.annotation != Annotation::default());
            let overlapped = early.map(index_of).collect();
            dependencies.iter().for_each(|&on| dependents[on].push(steps.len()));
            if matches!(&entry.content, Content::Conditional(it) if !it.has_fit_bodies()) {
                return Err(Unplannable::UnfitBody(node));
            }
            let inner = Self::inside(&entry.content)?;
            steps.push(Step { node, content: entry.content, inner, dependencies, overlapped, enabled: true });
        }
        let order = sorted(&steps, &dependents)?;
        let exits = (0..steps.len()).filter(|&index| dependents[index].is_empty()).collect();
        Ok(Self { steps, user_objects, order, exits })
    }

    /// The plans of the graphs that a node owns.
    pub fn inside(content: &Content) -> std::result::Result<Vec<Arc<Self>>, Unplannable> {
        content.graphs().iter().map(|graph| Self::of(graph).map(Arc::new)).collect()
    }

    pub fn kernel_count(&self) -> u32 {
        let count = |step: &Step| {
            u32::from(matches!(step.content, Content::Kernel(_)))
                + step.inner.iter().map(|plan| plan.kernel_count()).sum::<u32>()
        };
        self.steps.iter().map(count).sum()
    }

    /// The step for a node of this graph or of one inside it.
    pub fn step(&mut self, node: Handle<Node>) -> Option<&mut Step> {
        match self.steps.binary_search_by_key(&node, |step| step.node) {
            Ok(index) => Some(&mut self.steps[index]),
            Err(_) => self
                .steps
                .iter_mut()
                .flat_map(|step| &mut step.inner)
                .find_map(|plan| Arc::make_mut(plan).step(node)),
        }
    }

    /// What every enabled step does, in an order in which they could run.
    pub fn contents(&self) -> Vec<&Content> {
        let mut contents = Vec::new();
        for step in self.order.iter().map(|&index| &self.steps[index]).filter(|step| step.enabled) {
            contents.push(&step.content);
            contents.extend(step.inner.iter().flat_map(|plan| plan.contents()));
        }
        contents
    }

    /// Whether it holds something that must not go before its launches have ended.
    pub fn owns_resources(&self) -> bool {
        let owns = |step: &Step| {
            matches!(step.content, Content::Allocate(_) | Content::Free(_) | Content::Conditional(_))
                || step.inner.iter().any(|plan| plan.owns_resources())
        };
        !self.user_objects.is_empty() || self.steps.iter().any(owns)
    }

    /// Submits a task for each step, ordered by the graph's edges and nothing else. Returns the task that
    /// follows them all. `next` is the place that a profile gives to the next kernel.
    pub fn submit(&self, context: &Arc<Context>, after: &[Task], next: &mut GraphNode) -> Result<Task> {
        let join = |tasks: &[Task]| context.gpu.machine.submit(&context.domain, Work::Marker, tasks);
        let start = join(after);
        let mut tasks = vec![start.clone(); self.steps.len()];
        let gather = |tasks: &[Task], indices: &[usize]| match indices {
            [] => vec![start.clone()],
            _ => indices.iter().map(|&index| tasks[index].clone()).collect(),
        };
        for &index in &self.order {
            let step = &self.steps[index];
            let overlapped = step.overlapped.iter().map(|&index| tasks[index].clone()).collect();
            tasks[index] = step.submit(context, gather(&tasks, &step.dependencies), overlapped, next)?;
        }
        Ok(join(&gather(&tasks, &self.exits)))
    }
}

/// Kahn's algorithm.
fn sorted(steps: &[Step], dependents: &[Vec<usize>]) -> std::result::Result<Vec<usize>, Unplannable> {
    let mut blockers: Vec<_> = steps.iter().map(|step| step.dependencies.len()).collect();
    let mut order: Vec<_> = (0..steps.len()).filter(|&index| blockers[index] == 0).collect();
    let mut visited = 0;
    while let Some(&index) = order.get(visited) {
        visited += 1;
        for &dependent in &dependents[index] {
            blockers[dependent] -= 1;
            order.extend((blockers[dependent] == 0).then_some(dependent));
        }
    }
    // Each blocked step waits for a blocked one, so a walk back that is as long as the graph ends on a cycle.
    let is_blocked = |index: &usize| blockers[*index] > 0;
    let back = |&index: &usize| steps[index].dependencies.iter().copied().find(is_blocked);
    match std::iter::successors((0..steps.len()).find(is_blocked), back).nth(steps.len()) {
        Some(index) => Err(Unplannable::Cycle(steps[index].node)),
        None => Ok(order),
    }
}

impl Step {
    /// A kernel runs in its function's context, and everything else in that of the launch.
    fn submit(
        &self,
        context: &Arc<Context>,
        after: Vec<Task>,
        overlapped: Vec<Task>,
        next: &mut GraphNode,
    ) -> Result<Task> {
        let node = *next;
        next.node += u32::from(matches!(self.content, Content::Kernel(_)));
        let act = |(effect, work)| context.gpu.machine.submit_as(effect, &context.domain, work, &after);
        let operation = match &self.content {
            _ if !self.enabled => Operation::Nothing,
            Content::Kernel(call) => {
                let launch = Operation::Launch(Arc::clone(&call.function), Arc::clone(&call.launch));
                return launch.submit_at(Some(node), &call.function.module.context, after, overlapped);
            }
            Content::Words(operations, _) => {
                let start = Operation::Nothing.submit(context, after)?;
                return operations
                    .iter()
                    .try_fold(start, |last, next| next.clone().submit(context, vec![last]));
            }
            Content::Copy(transfer, _) => Operation::Copy(transfer.clone()),
            Content::Fill(fill) => Operation::Fill(fill.clone()),
            Content::Host(function) => Operation::Host(function.clone()),
            Content::Record(event) => Operation::Record { event: Arc::clone(event), external: true },
            Content::Wait(event) => Operation::Wait { event: Arc::clone(event), external: true },
            Content::Allocate(memory) => return Ok(act(memory.allocating())),
            Content::Free(memory) => return Ok(act(memory.freeing())),
            Content::Child { .. } => return self.inner[0].submit(context, &after, next),
            Content::Conditional(conditional) => {
                return Ok(conditional.submit(&self.inner, context, &after, next));
            }
            Content::Empty => Operation::Nothing,
        };
        operation.submit(context, after)
    }
}
