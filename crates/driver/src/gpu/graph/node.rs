//! A node, as the program names it: a way into its graph.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::{Content, Dependency, Graph, KernelCall};
use crate::gpu::{Error, Gpu, Handle, Result};

pub struct Node {
    pub handle: Handle<Node>,
    pub graph: Arc<Graph>,
    /// Unique in the graph.
    pub id: u32,
    /// By length in words. They are atomic because programs write to them.
    loans: Mutex<HashMap<usize, Box<[AtomicU64]>>>,
}

impl Gpu {
    pub fn node(&self, handle: Handle<Node>) -> Result<Arc<Node>> {
        super::find(&self.graphs.nodes, handle)
    }
}

impl Node {
    pub(super) fn register(graph: &Arc<Graph>, id: u32) -> Handle<Self> {
        let create = |handle| Self { handle, graph: Arc::clone(graph), id, loans: Mutex::default() };
        graph.gpu.graphs.nodes.add(create).handle
    }

    pub fn content(&self) -> Result<Content> {
        Ok(self.graph.state.lock().entry(self.handle)?.content.clone())
    }

    pub fn set_content(&self, content: Content) -> Result<()> {
        let content = self.graph.take_in(content.replacing(&self.content()?)?)?;
        let old = std::mem::replace(&mut self.graph.state.lock().entry(self.handle)?.content, content);
        old.graphs().iter().for_each(|graph| graph.discard());
        Ok(())
    }

    /// Reads or changes a kernel node in place.
    pub fn with_kernel<T>(&self, action: impl FnOnce(&mut KernelCall) -> Result<T>) -> Result<T> {
        match &mut self.graph.state.lock().entry(self.handle)?.content {
            Content::Kernel(call) => action(call),
            _ => Err(Error::InvalidValue),
        }
    }

    pub fn dependencies(&self) -> Result<Vec<Dependency>> {
        Ok(self.graph.state.lock().entry(self.handle)?.dependencies.clone())
    }

    pub fn dependents(&self) -> Vec<Dependency> {
        let outgoing = self.graph.edges().into_iter().filter(|edge| edge.from.node == self.handle);
        outgoing.map(|edge| Dependency { node: edge.to, ..edge.from }).collect()
    }

    pub fn destroy(&self) -> Result<()> {
        self.graph.remove(self.handle)
    }

    /// The address of `length` bytes that last as long as the node, for parameters that are returned by
    /// pointer. `contents` is told the address. A later loan of the same length has the same place.
    pub fn lend(&self, length: usize, contents: impl FnOnce(u64) -> Vec<u8>) -> u64 {
        let words = length.div_ceil(8);
        let mut loans = self.loans.lock();
        let loan = loans.entry(words).or_insert_with(|| (0..words).map(|_| AtomicU64::new(0)).collect());
        let address = loan.as_ptr().expose_provenance() as u64;
        let mut bytes = contents(address);
        bytes.resize(8 * words, 0);
        for (word, &bytes) in loan.iter().zip(bytes.as_chunks().0) {
            word.store(u64::from_ne_bytes(bytes), Relaxed);
        }
        address
    }
}
