//! The rules by which an executable graph may take new parameters.

use std::sync::Arc;

use super::plan::{Plan, Step};
use super::{Content, Node, Options, Unplannable};
use crate::gpu::{Fill, Handle};

/// Why an update is refused, with the nodes of the new graph that show it. Either may be null.
#[derive(Clone, Copy)]
pub struct Mismatch {
    pub change: Change,
    pub node: Handle<Node>,
    /// The dependency of `node` that differs.
    pub dependency: Handle<Node>,
}

#[derive(Clone, Copy)]
pub enum Change {
    Topology,
    NodeType,
    /// A kernel is of another context.
    Function,
    Parameters,
    Attributes,
}

impl Change {
    fn at(self, node: Handle<Node>) -> Mismatch {
        Mismatch { change: self, node, dependency: Handle::NULL }
    }
}

/// A graph with a cycle cannot have the shape of one that was instantiated.
impl From<Unplannable> for Mismatch {
    fn from(_: Unplannable) -> Self {
        Change::Topology.at(Handle::NULL)
    }
}

impl Plan {
    /// This plan, under its own node handles, with the parameters and user objects of `new`.
    pub(super) fn updated(&self, new: Plan, options: Options) -> Result<Plan, Mismatch> {
        let partners = self.pair(&new)?;
        let mut plan = self.clone();
        for (step, partner) in new.steps.into_iter().zip(partners) {
            plan.steps[partner] =
                self.steps[partner].updated(step.node, step.content, step.inner, options)?;
        }
        plan.user_objects = new.user_objects;
        Ok(plan)
    }

    /// This plan's step for each step of `new`. Exits are paired in the order of their creation, and the
    /// dependencies of a pair in the order of their edges.
    fn pair(&self, new: &Plan) -> Result<Vec<usize>, Mismatch> {
        if new.steps.len() != self.steps.len() {
            return Err(Change::Topology.at(Handle::NULL));
        }
        if new.exits.len() != self.exits.len() {
            let extra = new.exits.get(self.exits.len()).map(|&exit| new.steps[exit].node);
            return Err(Change::Topology.at(extra.unwrap_or_default()));
        }
        let (mut partners, mut taken) = (vec![None; new.steps.len()], vec![false; new.steps.len()]);
        let mut pending: Vec<_> = new.exits.iter().copied().zip(self.exits.iter().copied()).collect();
        pending.iter().for_each(|&(theirs, ours)| (partners[theirs], taken[ours]) = (Some(ours), true));
        while let Some((theirs, ours)) = pending.pop() {
            let (step, own) = (&new.steps[theirs], &self.steps[ours]);
            let mismatch = Change::Topology.at(step.node);
            if step.dependencies.len() != own.dependencies.len() {
                return Err(mismatch);
            }
            for (&theirs, &ours) in step.dependencies.iter().zip(&own.dependencies) {
                if partners[theirs].is_none() && !taken[ours] {
                    (partners[theirs], taken[ours]) = (Some(ours), true);
                    pending.push((theirs, ours));
                } else if partners[theirs] != Some(ours) {
                    return Err(Mismatch { dependency: new.steps[theirs].node, ..mismatch });
                }
            }
        }
        // Every step leads to an exit, so all have been paired.
        Ok(partners.into_iter().flatten().collect())
    }
}

impl Step {
    /// This step with the content of `node`, and with the plans of the graphs that it owns.
    pub(super) fn updated(
        &self,
        node: Handle<Node>,
        content: Content,
        inner: Vec<Arc<Plan>>,
        options: Options,
    ) -> Result<Step, Mismatch> {
        if let Some(change) = forbidden_change(&self.content, &content, options) {
            return Err(change.at(node));
        }
        let updated =
            |(old, new): (&Arc<Plan>, _)| old.updated(Arc::unwrap_or_clone(new), options).map(Arc::new);
        let inner = self.inner.iter().zip(inner).map(updated).collect::<Result<_, _>>()?;
        Ok(Step {
            content,
            inner,
            dependencies: self.dependencies.clone(),
            overlapped: self.overlapped.clone(),
            ..*self
        })
    }
}

fn forbidden_change(old: &Content, new: &Content, options: Options) -> Option<Change> {
    match (old, new) {
        (Content::Kernel(old), Content::Kernel(new)) => {
            if old.function.module.context.id != new.function.module.context.id {
                return Some(Change::Function);
            }
            let reprioritised = options.uses_priorities && old.priority != new.priority;
            (reprioritised || old.launch.cooperative != new.launch.cooperative).then_some(Change::Attributes)
        }
        (Content::Copy(old, _), Content::Copy(new, _)) => {
            (old.devices() != new.devices()).then_some(Change::Parameters)
        }
        (Content::Fill(old), Content::Fill(new)) => {
            let is_linear = |fill: &Fill| fill.extent.height == 1 && fill.extent.depth == 1;
            let shape = |fill: &Fill| (fill.extent, fill.to.pitch, Fill::unit(fill.pattern));
            let fits = (is_linear(old) && is_linear(new)) || shape(old) == shape(new);
            (!fits || old.device() != new.device()).then_some(Change::Parameters)
        }
        (Content::Conditional(old), Content::Conditional(new)) => {
            (old.choice != new.choice || old.bodies.len() != new.bodies.len()).then_some(Change::Parameters)
        }
        (Content::Words(old, _), Content::Words(new, _)) => {
            let [old, new] = [old, new].map(|operations| operations.iter().map(std::mem::discriminant));
            old.ne(new).then_some(Change::Parameters)
        }
        _ => (!old.is_like(new)).then_some(Change::NodeType),
    }
}
