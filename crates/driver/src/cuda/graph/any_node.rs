//! The calls that take a node of any type, as a tagged union.

use super::conditional_node::Conditional;
use super::kernel_node::{DriverKernel, Kernel};
use super::memory_node::{Allocate, Free, Set, Words};
use super::parameters::{Parameters, Place, get, patch, set};
use super::simple_node::{Child, Empty, Host, HostAddresses, Record, Wait};
use crate::api::{Call, In, Out, Type, entry_points, shown};
use crate::cuda::constants::NODE_TYPE;
use crate::cuda::copy_pitched::{DriverCopy, RuntimeCopy};
use crate::gpu::graph::{Annotation, Content, Executable, Graph, Node};
use crate::gpu::{Error, Handle, Result};

pub const KERNEL: u32 = 0;
const COPY: u32 = 1;
pub const SET: u32 = 2;
const HOST: u32 = 3;
pub const CHILD: u32 = 4;
const EMPTY: u32 = 5;
const WAIT: u32 = 6;
const RECORD: u32 = 7;
const SEMAPHORE_SIGNAL: u32 = 8;
const SEMAPHORE_WAIT: u32 = 9;
const ALLOCATE: u32 = 10;
const FREE: u32 = 11;
pub const WORDS: u32 = 12;
const CONDITIONAL: u32 = 13;
const COPY_BATCH: u32 = 14;
const FABRIC_COPY_BATCH: u32 = 18;

/// A `CUgraphNodeParams` or `cudaGraphNodeParams`: 32 words, with the type in the first and the union from the third.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Tagged(Out<u64>);

shown!(Tagged = Type::In(&Type::Constant(&NODE_TYPE)));

impl Tagged {
    pub fn tag(self) -> Out<u32> {
        self.0.cast()
    }

    pub fn member<T>(self) -> Out<T> {
        self.0.element(2).cast()
    }

    /// A copy's description follows its flags and its context.
    fn copy<T>(self) -> Out<T> {
        self.0.element(4).cast()
    }

    pub fn read<T: Parameters>(self, call: &Call) -> Result<Content> {
        self.member::<T>().input().content(call)
    }
}

impl Parameters for Tagged {
    fn content(self, call: &Call) -> Result<Content> {
        match self.tag().input().get()? {
            KERNEL if call.is_runtime() => self.read::<Kernel>(call),
            KERNEL => self.read::<DriverKernel>(call),
            COPY if call.is_runtime() => self.copy::<RuntimeCopy>().input().content(call),
            COPY => self.copy::<DriverCopy>().input().content(call),
            SET => self.read::<Set>(call),
            HOST => self.read::<Host>(call),
            CHILD => self.read::<Child>(call),
            EMPTY => Empty.content(call),
            WAIT => self.read::<Wait>(call),
            RECORD => self.read::<Record>(call),
            ALLOCATE => self.member::<Allocate>().content(call),
            FREE => self.read::<Free>(call),
            WORDS if !call.is_runtime() => self.read::<Words>(call),
            SEMAPHORE_SIGNAL | SEMAPHORE_WAIT => Err(Error::unsupported("external semaphore nodes")),
            CONDITIONAL => self.read::<Conditional>(call),
            COPY_BATCH | FABRIC_COPY_BATCH => Err(Error::unsupported("nodes that hold a batch of copies")),
            _ => Err(Error::InvalidValue),
        }
    }
}

pub fn type_of(call: &Call, node: Handle<Node>) -> Result<u32> {
    Ok(match call.gpu()?.node(node)?.content()? {
        Content::Kernel(_) => KERNEL,
        Content::Copy(..) => COPY,
        Content::Fill(_) => SET,
        Content::Host(_) => HOST,
        Content::Child { .. } => CHILD,
        Content::Conditional(_) => CONDITIONAL,
        Content::Empty => EMPTY,
        Content::Wait(_) => WAIT,
        Content::Record(_) => RECORD,
        Content::Allocate(_) => ALLOCATE,
        Content::Free(_) => FREE,
        Content::Words(..) => WORDS,
    })
}

entry_points!(
    const TOPIC: &str = "Nodes of any type";

    #[names(
        cuda(cuGraphAddNode_v2, cuGraphAddNode_v3),
        cudart12(cudaGraphAddNode_v2),
        cudart13(cudaGraphAddNode)
    )]
    fn add(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        #[shown(count("count"))] data: In<Annotation>,
        count: usize,
        parameters: Tagged,
    ) -> Result<()> {
        Place(node, graph, after, count).add_annotated(call, data, parameters)?;
        if parameters.tag().input().get()? == CONDITIONAL {
            get::<Conditional>(call, node.input().get()?, parameters.member())?;
        }
        Ok(())
    }

    #[names(cuda(cuGraphAddNode), cudart12(cudaGraphAddNode))]
    fn add_plain(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        parameters: Tagged,
    ) -> Result<()> {
        add(call, node, graph, after, In::NULL, count, parameters)
    }

    #[names(cuda(cuGraphNodeGetType), cudart(cudaGraphNodeGetType))]
    fn get_type(call: &Call, node: Handle<Node>, #[shown(of(&NODE_TYPE))] tag: Out<u32>) -> Result<()> {
        tag.set(type_of(call, node)?)
    }

    #[names(cuda(cuGraphNodeGetParams), cudart13(cudaGraphNodeGetParams))]
    fn get_any(call: &Call, node: Handle<Node>, parameters: Tagged) -> Result<()> {
        let tag = type_of(call, node)?;
        parameters.0.set_all(&[0; 32])?;
        parameters.tag().set(tag)?;
        match tag {
            KERNEL if call.is_runtime() => get::<Kernel>(call, node, parameters.member()),
            KERNEL => get::<DriverKernel>(call, node, parameters.member()),
            COPY if call.is_runtime() => get::<RuntimeCopy>(call, node, parameters.copy()),
            COPY => get::<DriverCopy>(call, node, parameters.copy()),
            SET => get::<Set>(call, node, parameters.member()),
            HOST => get::<HostAddresses>(call, node, parameters.member()),
            CHILD => get::<Child>(call, node, parameters.member()),
            CONDITIONAL => get::<Conditional>(call, node, parameters.member()),
            WAIT => get::<Wait>(call, node, parameters.member()),
            RECORD => get::<Record>(call, node, parameters.member()),
            ALLOCATE => get::<Allocate>(call, node, parameters.member()),
            FREE => get::<Free>(call, node, parameters.member()),
            WORDS => get::<Words>(call, node, parameters.member()),
            _ => Ok(()),
        }
    }

    #[names(cuda(cuGraphNodeSetParams, cuGraphNodeSetParams_v2), cudart(cudaGraphNodeSetParams))]
    fn set_any(call: &Call, node: Handle<Node>, parameters: Tagged) -> Result<()> {
        set(call, node, parameters)
    }

    #[names(cuda(cuGraphExecNodeSetParams), cudart(cudaGraphExecNodeSetParams))]
    fn patch_any(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        parameters: Tagged,
    ) -> Result<()> {
        patch(call, executable, node, parameters)
    }
);
