//! Conditional nodes, and the handles through which kernels steer them.

use super::parameters::{Parameters, Readable};
use crate::api::{Call, In, Out, entry_points};
use crate::cuda::require;
use crate::gpu::graph::{Choice, Content, Graph, Node};
use crate::gpu::{Context, Error, Handle, Result};

const ASSIGN_DEFAULT: u32 = 1;

/// In the order of their numbers.
const CHOICES: [Choice; 3] = [Choice::If, Choice::While, Choice::Switch];

/// Far more bodies than a switch has, and few enough to make.
const MOST_BODIES: u32 = 1 << 16;

/// The start of `CUDA_CONDITIONAL_NODE_PARAMS`, which is all of runtime 12's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Conditional {
    handle: u64,
    choice: u32,
    count: u32,
    /// Filled in once the node has been made, with an array that it owns.
    bodies: In<Handle<Graph>>,
}

impl Parameters for Conditional {
    fn content(self, call: &Call) -> Result<Content> {
        let choice = *CHOICES.get(self.choice as usize).ok_or(Error::InvalidValue)?;
        let most = match choice {
            Choice::If => 2,
            Choice::While => 1,
            Choice::Switch => MOST_BODIES,
        };
        require((1..=most).contains(&self.count))?;
        call.gpu()?.conditional(self.handle, choice, self.count).map(Content::Conditional)
    }
}

impl Readable for Conditional {
    fn of(_: &Call, node: &Node, content: &Content) -> Result<Self> {
        let Content::Conditional(conditional) = content else { return Err(Error::InvalidValue) };
        let bodies =
            Vec::from_iter(conditional.bodies.iter().flat_map(|body| body.handle.raw().to_ne_bytes()));
        Ok(Self {
            handle: conditional.condition.address(),
            choice: conditional.choice as u32,
            count: conditional.bodies.len() as u32,
            bodies: In::lent(node.lend(bodies.len(), |_| bodies)),
        })
    }
}

entry_points!(
    const TOPIC: &str = "Conditional nodes";

    #[names(cuda(cuGraphConditionalHandleCreate), cudart13(cudaGraphConditionalHandleCreate_v2))]
    fn create_handle_in_context(
        call: &Call,
        handle: Out<u64>,
        graph: Handle<Graph>,
        context: Handle<Context>,
        default: u32,
        flags: u32,
    ) -> Result<()> {
        require(flags <= ASSIGN_DEFAULT)?;
        let (graph, context) = (call.gpu()?.graph(graph)?, call.context_or_current(context)?);
        let initial = (flags == ASSIGN_DEFAULT).then_some(default);
        handle.check()?.set(graph.create_condition(&context, initial, call.origin())?)
    }

    #[names(cudart(cudaGraphConditionalHandleCreate))]
    fn create_handle(
        call: &Call,
        handle: Out<u64>,
        graph: Handle<Graph>,
        default: u32,
        flags: u32,
    ) -> Result<()> {
        create_handle_in_context(call, handle, graph, Handle::NULL, default, flags)
    }
);
