//! Nodes that allocate, free and set memory, or write words and wait for them.

use std::sync::Arc;

use machine::transfer::Pattern;

use super::parameters::{InContext, Parameters, Place, Readable, get, patch, set, transfer};
use crate::api::{Call, In, Out, Type, entry_points, shown};
use crate::cuda::caller::Ordinal;
use crate::cuda::constants::GRAPH_MEMORY_ATTRIBUTE;
use crate::cuda::pool::{Access, Properties};
use crate::cuda::stream_memory::BatchEntry;
use crate::cuda::{fill, require};
use crate::gpu::graph::{Content, Executable, Graph, Node};
use crate::gpu::{Context, Error, Fill, Handle, Result};

const USED: u32 = 0;
const USED_HIGH: u32 = 1;
const RESERVED: u32 = 2;
const RESERVED_HIGH: u32 = 3;

/// `cudaMemsetParams` and `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Set {
    pub to: u64,
    pub pitch: usize,
    pub value: u32,
    pub element_size: u32,
    /// In elements.
    pub width: usize,
    pub height: usize,
}

shown!(Set { to, pitch, value, element_size, width, height });

impl Parameters for Set {
    fn content(self, call: &Call) -> Result<Content> {
        let pattern = match self.element_size {
            1 => Pattern::U8(self.value as u8),
            2 => Pattern::U16(self.value as u16),
            4 => Pattern::U32(self.value),
            _ => return Err(Error::InvalidValue),
        };
        transfer(fill::rows(call.gpu()?, self.to, self.pitch, pattern, [self.width, self.height]))
    }
}

impl Readable for Set {
    fn of(_: &Call, _: &Node, content: &Content) -> Result<Self> {
        let Content::Fill(Fill { to, pattern, extent, .. }) = content else {
            return Err(Error::InvalidValue);
        };
        let is_rows = extent.depth == 1 || to.pitch.slice == to.pitch.row * extent.height;
        let value = match *pattern {
            Pattern::U8(value) if is_rows => value.into(),
            Pattern::U16(value) if is_rows => value.into(),
            Pattern::U32(value) if is_rows => value,
            _ => return Err(Error::unsupported("a node that sets slices with gaps between them")),
        };
        let unit = Fill::unit(*pattern);
        let (width, height) = (extent.width / unit, extent.height * extent.depth);
        Ok(Self { to: to.address, pitch: to.pitch.row, value, element_size: unit as u32, width, height })
    }
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Allocate {
    properties: Properties,
    rest_of_properties: [u64; 6],
    access: In<Access>,
    access_count: usize,
    size: u64,
    address: u64,
}

shown!(Allocate { properties, access: count("access_count"), access_count, size, address });

/// The address goes back into the caller's structure.
impl Parameters for Out<Allocate> {
    fn content(self, call: &Call) -> Result<Content> {
        let given = self.input().get()?;
        require(given.size != 0)?;
        let mut peers = Vec::new();
        for access in given.access.to_vec(given.access_count)? {
            let (device, allowed) = access.read(call)?;
            let device = device.ok_or(Error::InvalidValue)?;
            peers.extend(allowed.then_some(device));
        }
        let memory = call.gpu()?.reserve(given.properties.device(call)?, given.size, peers, call.origin())?;
        self.set(Allocate { address: memory.address(), ..given })?;
        Ok(Content::Allocate(memory))
    }
}

impl Readable for Allocate {
    fn of(_: &Call, node: &Node, content: &Content) -> Result<Self> {
        let Content::Allocate(memory) = content else { return Err(Error::InvalidValue) };
        let access: Vec<_> = memory.peers.iter().flat_map(|peer| Access::granted_as_bytes(peer)).collect();
        Ok(Self {
            properties: Properties::on(memory.pool.device),
            rest_of_properties: [0; 6],
            access: if access.is_empty() { In::NULL } else { In::lent(node.lend(access.len(), |_| access)) },
            access_count: memory.peers.len(),
            size: memory.allocation.size,
            address: memory.address(),
        })
    }
}

/// The address that a node frees.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Free(u64);

shown!(Free = Type::Unsigned(8));

impl Parameters for Free {
    fn content(self, call: &Call) -> Result<Content> {
        call.gpu()?.reservation(self.0).map(Content::Free)
    }
}

impl Readable for Free {
    fn of(_: &Call, _: &Node, content: &Content) -> Result<Self> {
        let Content::Free(memory) = content else { return Err(Error::InvalidValue) };
        Ok(Self(memory.address()))
    }
}

/// `CUDA_BATCH_MEM_OP_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Words {
    context: Handle<Context>,
    count: u32,
    entries: In<BatchEntry>,
    flags: u32,
}

shown!(Words { context, count, entries: count("count"), flags });

/// What is kept of [`Words`]: its context, and the bytes of its entries.
type KeptWords = (Handle<Context>, Vec<u8>);

impl Parameters for Words {
    fn content(self, call: &Call) -> Result<Content> {
        require(self.flags == 0 && (1..256).contains(&self.count))?;
        let entries = self.entries.to_vec(self.count as usize)?;
        let operations = entries.iter().map(|entry| entry.operation(call)).collect::<Result<_>>()?;
        let bytes = self.entries.cast::<u8>().to_vec(size_of_val(&*entries))?;
        let kept: KeptWords = (call.context_or_current(self.context)?.handle, bytes);
        Ok(Content::Words(operations, Some(Arc::new(kept))))
    }
}

impl Readable for Words {
    fn of(_: &Call, node: &Node, content: &Content) -> Result<Self> {
        let Content::Words(operations, kept) = content else { return Err(Error::InvalidValue) };
        let kept = kept.as_ref().and_then(|kept| kept.downcast_ref::<KeptWords>());
        let (context, bytes) = kept.ok_or(Error::unsupported("a memory operation that was captured"))?;
        let entries = In::lent(node.lend(bytes.len(), |_| bytes.clone()));
        Ok(Self { context: *context, count: operations.len() as u32, entries, flags: 0 })
    }
}

entry_points!(
    const TOPIC: &str = "Memory nodes";

    #[names(cudart(cudaGraphAddMemsetNode))]
    fn add_fill(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        fill: In<Set>,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, fill)
    }

    #[names(cuda(cuGraphAddMemsetNode))]
    fn add_fill_in_context(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        fill: In<Set>,
        context: Handle<Context>,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, InContext(fill, context))
    }

    #[names(cuda(cuGraphMemsetNodeGetParams), cudart(cudaGraphMemsetNodeGetParams))]
    fn get_fill(call: &Call, node: Handle<Node>, fill: Out<Set>) -> Result<()> {
        get(call, node, fill)
    }

    #[names(cuda(cuGraphMemsetNodeSetParams), cudart(cudaGraphMemsetNodeSetParams))]
    fn set_fill(call: &Call, node: Handle<Node>, fill: In<Set>) -> Result<()> {
        set(call, node, fill)
    }

    #[names(cudart(cudaGraphExecMemsetNodeSetParams))]
    fn patch_fill(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        fill: In<Set>,
    ) -> Result<()> {
        patch(call, executable, node, fill)
    }

    #[names(cuda(cuGraphExecMemsetNodeSetParams))]
    fn patch_fill_in_context(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        fill: In<Set>,
        context: Handle<Context>,
    ) -> Result<()> {
        patch(call, executable, node, InContext(fill, context))
    }

    #[names(cuda(cuGraphAddMemAllocNode), cudart(cudaGraphAddMemAllocNode), hip(hipGraphAddMemAllocNode))]
    fn add_allocation(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        allocation: Out<Allocate>,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, allocation)
    }

    #[names(
        cuda(cuGraphMemAllocNodeGetParams),
        cudart(cudaGraphMemAllocNodeGetParams),
        hip(hipGraphMemAllocNodeGetParams)
    )]
    fn get_allocation(call: &Call, node: Handle<Node>, allocation: Out<Allocate>) -> Result<()> {
        get(call, node, allocation)
    }

    #[names(
        cuda(cuGraphAddMemFreeNode),
        cudart(cudaGraphAddMemFreeNode),
        hip(hipGraphAddMemFreeNode, hipDrvGraphAddMemFreeNode)
    )]
    fn add_free(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        address: Free,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, address)
    }

    #[names(
        cuda(cuGraphMemFreeNodeGetParams),
        cudart(cudaGraphMemFreeNodeGetParams),
        hip(hipGraphMemFreeNodeGetParams)
    )]
    fn get_free(call: &Call, node: Handle<Node>, address: Out<Free>) -> Result<()> {
        get(call, node, address)
    }

    #[names(cuda(cuGraphAddBatchMemOpNode), hip(hipGraphAddBatchMemOpNode))]
    fn add_words(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        words: In<Words>,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, words)
    }

    #[names(cuda(cuGraphBatchMemOpNodeGetParams), hip(hipGraphBatchMemOpNodeGetParams))]
    fn get_words(call: &Call, node: Handle<Node>, words: Out<Words>) -> Result<()> {
        get(call, node, words)
    }

    #[names(cuda(cuGraphBatchMemOpNodeSetParams), hip(hipGraphBatchMemOpNodeSetParams))]
    fn set_words(call: &Call, node: Handle<Node>, words: In<Words>) -> Result<()> {
        set(call, node, words)
    }

    #[names(cuda(cuGraphExecBatchMemOpNodeSetParams), hip(hipGraphExecBatchMemOpNodeSetParams))]
    fn patch_words(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        words: In<Words>,
    ) -> Result<()> {
        patch(call, executable, node, words)
    }

    #[names(cuda(cuDeviceGraphMemTrim), cudart(cudaDeviceGraphMemTrim), hip(hipDeviceGraphMemTrim))]
    fn trim(call: &Call, device: Ordinal) -> Result<()> {
        call.gpu()?.graph_pool(call.device(device)?).trim(0);
        Ok(())
    }

    #[names(
        cuda(cuDeviceGetGraphMemAttribute),
        cudart(cudaDeviceGetGraphMemAttribute),
        hip(hipDeviceGetGraphMemAttribute)
    )]
    fn get_attribute(
        call: &Call,
        device: Ordinal,
        #[shown(of(&GRAPH_MEMORY_ATTRIBUTE))] number: u32,
        value: Out<u64>,
    ) -> Result<()> {
        let pool = call.gpu()?.graph_pool(call.device(device)?);
        let state = pool.state.lock();
        match number {
            USED => value.set(state.used.current),
            USED_HIGH => value.set(state.used.highest),
            RESERVED => value.set(state.reserved.current),
            RESERVED_HIGH => value.set(state.reserved.highest),
            _ => Err(Error::InvalidValue),
        }
    }

    #[names(
        cuda(cuDeviceSetGraphMemAttribute),
        cudart(cudaDeviceSetGraphMemAttribute),
        hip(hipDeviceSetGraphMemAttribute)
    )]
    fn set_attribute(
        call: &Call,
        device: Ordinal,
        #[shown(of(&GRAPH_MEMORY_ATTRIBUTE))] number: u32,
        value: In<u64>,
    ) -> Result<()> {
        let pool = call.gpu()?.graph_pool(call.device(device)?);
        match (number, value.get()?) {
            (USED_HIGH, 0) => pool.state.lock().used.reset_highest(),
            (RESERVED_HIGH, 0) => pool.state.lock().reserved.reset_highest(),
            _ => return Err(Error::InvalidValue),
        }
        Ok(())
    }
);
