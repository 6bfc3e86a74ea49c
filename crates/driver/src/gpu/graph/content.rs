//! What a node does.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use machine::{Dim3, Launch};

use super::{Conditional, Graph, Reservation};
use crate::gpu::{
    Error, Event, Fill, Function, HostFunction, Operation, Portability, Result, Shape, Transfer,
};

/// The structure in which an API described a node, kept so that the API can give it back unchanged.
pub type Description = Option<Arc<dyn Any + Send + Sync>>;

#[derive(Clone)]
pub enum Content {
    Empty,
    Kernel(KernelCall),
    Copy(Transfer, Description),
    Fill(Fill),
    Host(HostFunction),
    /// A node takes the graph itself if it is `moved`, and otherwise a clone of it.
    Child {
        graph: Arc<Graph>,
        moved: bool,
    },
    Conditional(Conditional),
    Record(Arc<Event>),
    Wait(Arc<Event>),
    Allocate(Arc<Reservation>),
    Free(Arc<Reservation>),
    /// Writes of words and waits for them, in order.
    Words(Vec<Operation>, Description),
}

#[derive(Clone)]
pub struct KernelCall {
    pub function: Arc<Function>,
    pub launch: Arc<Launch>,
    pub priority: i32,
    pub cluster_sizes: Portability,
    /// Advice that changes no result, under the API's own numbers, for the program to read back.
    pub hints: BTreeMap<u32, [u32; 16]>,
}

impl KernelCall {
    /// Checks the launch again, since a cooperative grid must fit on the device, and clusters must tile the grid.
    pub fn regroup(&mut self, cooperative: bool, cluster: Option<Dim3>) -> Result<()> {
        if (cooperative, cluster) != (self.launch.cooperative, self.launch.cluster) {
            let Launch { grid, block, dynamic_shared, .. } = *self.launch;
            // Its shared memory was allowed when the node was made.
            let (shared_sizes, cluster_sizes) = (Portability::Waived, self.cluster_sizes);
            let shape = Shape {
                cooperative,
                cluster,
                shared_sizes,
                cluster_sizes,
                ..Shape::plain(grid, block, dynamic_shared)
            };
            if let Operation::Launch(_, checked) = self.function.launch(shape, Vec::new())? {
                let launch = Arc::make_mut(&mut self.launch);
                (launch.cooperative, launch.cluster) = (cooperative, checked.cluster);
                launch.resident_blocks = checked.resident_blocks;
            }
        }
        Ok(())
    }

    /// A shape of cluster that is fixed for the source's kernel is no attribute of its node.
    pub fn copy_attributes(&mut self, source: &Self) -> Result<()> {
        let cluster = source.launch.cluster.filter(|_| source.function.required_cluster() == [0; 3]);
        self.cluster_sizes = source.cluster_sizes;
        self.regroup(source.launch.cooperative, cluster)?;
        (self.priority, self.hints) = (source.priority, source.hints.clone());
        Ok(())
    }
}

/// A graph frees only what a graph allocates, so a buffer's free has no place in one.
impl TryFrom<Operation> for Content {
    type Error = Error;

    fn try_from(operation: Operation) -> Result<Self> {
        Ok(match operation {
            Operation::Nothing => Self::Empty,
            Operation::Launch(function, launch) => Self::Kernel(KernelCall {
                function,
                launch,
                priority: 0,
                cluster_sizes: Portability::AsSet,
                hints: BTreeMap::new(),
            }),
            Operation::Copy(transfer) => Self::Copy(transfer, None),
            Operation::Fill(fill) => Self::Fill(fill),
            Operation::Host(function) => Self::Host(function),
            Operation::Record { event, .. } => Self::Record(event),
            Operation::Wait { event, .. } => Self::Wait(event),
            Operation::WriteWord(_) | Operation::WaitForWord(..) => Self::Words(vec![operation], None),
            Operation::Mark(_) | Operation::Free(..) => return Err(Error::InvalidValue),
        })
    }
}

impl Content {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The graphs that the node owns.
    pub(super) fn graphs(&self) -> &[Arc<Graph>] {
        match self {
            Self::Child { graph, .. } => std::slice::from_ref(graph),
            Self::Conditional(conditional) => &conditional.bodies,
            _ => &[],
        }
    }

    /// What a node that holds `old` holds once it is given these parameters. A kernel keeps its attributes.
    pub(super) fn replacing(mut self, old: &Self) -> Result<Self> {
        match (&mut self, old) {
            (new, old) if !new.is_like(old) => return Err(Error::InvalidValue),
            (Self::Kernel(new), Self::Kernel(old)) => new.copy_attributes(old)?,
            (Self::Allocate(_) | Self::Free(_) | Self::Conditional(_), _) => return Err(Error::NotSupported),
            _ => {}
        }
        Ok(self)
    }
}
