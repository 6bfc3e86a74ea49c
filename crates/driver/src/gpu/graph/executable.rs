//! An instantiated graph: its launches, and the changes that can be made to it.

use std::sync::Arc;

use machine::{Task, Work};
use parking_lot::Mutex;
use report::profile::GraphNode;

use super::plan::Plan;
use super::{Content, Graph, Mismatch, Node, Unplannable, memory};
use crate::gpu::{Error, Gpu, Handle, Result, Stream};

pub struct Executable {
    pub handle: Handle<Executable>,
    pub options: Options,
    gpu: &'static Gpu,
    state: Mutex<State>,
    /// What the graph's `instance` watches.
    _instance: Arc<()>,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether a launch first frees what the last one allocated and left.
    pub frees_on_launch: bool,
    /// Whether the nodes' priorities count, so that an update may not change them.
    pub uses_priorities: bool,
}

struct State {
    /// Launches that are in flight may share it, and so do not see later changes.
    plan: Arc<Plan>,
    last_launch: Option<Task>,
    launches: u64,
}

impl Gpu {
    pub fn executable(&self, handle: Handle<Executable>) -> Result<Arc<Executable>> {
        super::find(&self.graphs.executables, handle)
    }
}

impl Graph {
    pub fn instantiate(&self, options: Options) -> std::result::Result<Arc<Executable>, Unplannable> {
        if self.is_captured_into() {
            return Err(Unplannable::StillCaptured);
        } else if self.state.lock().was_moved {
            return Err(Unplannable::Embedded);
        } else if self.has_unused_condition() {
            return Err(Unplannable::UnusedCondition);
        }
        let (plan, instance) = (Arc::new(Plan::of(self)?), Arc::new(()));
        if self.is_unique() {
            if self.is_embedded() {
                return Err(Unplannable::Embedded);
            }
            let mut state = self.state.lock();
            if state.instance.strong_count() > 0 {
                return Err(Unplannable::AlreadyInstantiated);
            }
            state.instance = Arc::downgrade(&instance);
        }
        let (gpu, state) = (self.gpu, Mutex::new(State { plan, last_launch: None, launches: 0 }));
        Ok(gpu.graphs.executables.add(|handle| Executable {
            handle,
            options,
            gpu,
            state,
            _instance: instance,
        }))
    }
}

impl Executable {
    /// Runs the graph after the stream's work, and after its own earlier launches in any stream.
    pub fn launch(&self, stream: &Stream) -> Result<()> {
        stream.forbid_capture()?;
        let State { plan, last_launch, launches } = &mut *self.state.lock();
        let contents = plan.contents();
        contents.iter().try_for_each(|content| self.check_loaded(content))?;
        memory::account_for_launch(&contents, self.options.frees_on_launch)?;
        let context = &stream.context;
        let end = stream.append(|mut after| {
            after.extend(last_launch.clone());
            let conditions = Vec::from_iter(contents.iter().filter_map(|content| match content {
                Content::Conditional(node) => Some(Arc::clone(&node.condition)),
                _ => None,
            }));
            if !conditions.is_empty() {
                let reset =
                    Work::Action(Box::new(move || conditions.iter().for_each(|condition| condition.reset())));
                after = vec![self.gpu.machine.submit(&context.domain, reset, &after)];
            }
            let end = plan.submit(
                context,
                &after,
                &mut GraphNode { graph: self.handle.id(), run: *launches, node: 0 },
            )?;
            if !plan.owns_resources() {
                return Ok(end);
            }
            let held = Arc::clone(plan);
            Ok(self.gpu.machine.submit(&context.domain, Work::Host(Box::new(move || drop(held))), [&end]))
        })?;
        (*last_launch, *launches) = (Some(end), *launches + 1);
        Ok(())
    }

    /// Refuses a kernel whose module or context has gone.
    fn check_loaded(&self, content: &Content) -> Result<()> {
        match content {
            Content::Kernel(call) => self.gpu.functions.get(call.function.handle).map(drop),
            _ => Ok(()),
        }
    }

    /// There is nothing to send to the device, but an upload has a launch's place in the order.
    pub fn upload(&self, stream: &Stream) -> Result<()> {
        stream.forbid_capture()?;
        let last_launch = &mut self.state.lock().last_launch;
        let join = |after: Vec<Task>| {
            Ok(self.gpu.machine.submit(
                &stream.context.domain,
                Work::Marker,
                after.iter().chain(&*last_launch),
            ))
        };
        *last_launch = Some(stream.append(join)?);
        Ok(())
    }

    /// Takes the parameters of a graph of the same shape: all of them, or none.
    pub fn update(&self, graph: &Graph) -> std::result::Result<(), Mismatch> {
        let new = Plan::of(graph)?;
        let plan = &mut self.state.lock().plan;
        *plan = Arc::new(plan.updated(new, self.options)?);
        Ok(())
    }

    /// Changes the copy of a node of the graph that this was instantiated from.
    pub fn set_content(&self, node: Handle<Node>, content: Content) -> Result<()> {
        let inner = Plan::inside(&content)?;
        let mut state = self.state.lock();
        let step = Arc::make_mut(&mut state.plan).step(node).ok_or(Error::InvalidValue)?;
        let content = content.replacing(&step.content)?;
        let is_pitched = |content: &Content| match content {
            Content::Copy(transfer, _) => transfer.extent.height > 1 || transfer.extent.depth > 1,
            _ => false,
        };
        if is_pitched(&content) || is_pitched(&step.content) {
            return Err(Error::InvalidValue);
        }
        *step = step.updated(node, content, inner, self.options).map_err(|_| Error::InvalidValue)?;
        Ok(())
    }

    /// Reads or changes whether a kernel, copy or fill runs. One that does not still orders its neighbours.
    pub fn with_switch<T>(&self, node: Handle<Node>, action: impl FnOnce(&mut bool) -> T) -> Result<T> {
        let mut state = self.state.lock();
        let step = Arc::make_mut(&mut state.plan).step(node).ok_or(Error::InvalidValue)?;
        match step.content {
            Content::Kernel(_) | Content::Copy(..) | Content::Fill(_) => Ok(action(&mut step.enabled)),
            _ => Err(Error::InvalidValue),
        }
    }

    /// Launches that are in flight still run.
    pub fn destroy(&self) {
        _ = self.gpu.graphs.executables.remove(self.handle);
    }
}
