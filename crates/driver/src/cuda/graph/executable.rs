//! Instantiating, launching and updating graphs.

use crate::api::{Call, Effect, Out, entry_points, shown};
use crate::cuda::constants::{INSTANTIATION_FLAGS, UPDATE_RESULT};
use crate::cuda::require;
use crate::gpu::graph::{Change, Executable, Graph, Node, Options, Unplannable};
use crate::gpu::{Error, Handle, Result, Stream};

const FREE_ON_LAUNCH: u64 = 1;
const UPLOAD: u64 = 2;
const DEVICE_LAUNCH: u64 = 4;
const USE_PRIORITIES: u64 = 8;

/// The results that instantiations and updates share.
const SUCCEEDED: u32 = 0;
const FAILED: u32 = 1;
const INVALID_STRUCTURE: u32 = 2;
const OPERATION_NOT_SUPPORTED: u32 = 3;
const CONDITION_UNUSED: u32 = 5;

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Instantiation {
    pub flags: u64,
    pub upload_stream: Handle<Stream>,
    pub guilty_node: Handle<Node>,
    pub result: u32,
}

shown!(Instantiation { flags: of(&INSTANTIATION_FLAGS), upload_stream, guilty_node, result });

/// `CUgraphExecUpdateResultInfo`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Update {
    result: u32,
    node: Handle<Node>,
    dependency: Handle<Node>,
}

shown!(Update { result: of(&UPDATE_RESULT), node, dependency });

impl Instantiation {
    pub fn run(&mut self, call: &Call, out: Out<Handle<Executable>>, graph: Handle<Graph>) -> Result<()> {
        (self.guilty_node, self.result) = (Handle::NULL, FAILED);
        let has = |flag| self.flags & flag != 0;
        require(self.flags < 2 * USE_PRIORITIES && !(has(FREE_ON_LAUNCH) && has(DEVICE_LAUNCH)))?;
        if has(DEVICE_LAUNCH) {
            return Err(Error::unsupported("launching graphs from a device"));
        }
        let (out, graph) = (out.check()?, call.context()?.gpu.graph(graph)?);
        let stream = has(UPLOAD).then(|| call.stream(self.upload_stream)).transpose()?;
        let options = Options { frees_on_launch: has(FREE_ON_LAUNCH), uses_priorities: has(USE_PRIORITIES) };
        let executable = graph.instantiate(options).inspect_err(|&reason| {
            (self.guilty_node, self.result) = match reason {
                Unplannable::Cycle(node) => (node, INVALID_STRUCTURE),
                Unplannable::UnfitBody(node) => (node, OPERATION_NOT_SUPPORTED),
                Unplannable::UnusedCondition => (Handle::NULL, CONDITION_UNUSED),
                _ => (Handle::NULL, FAILED),
            }
        })?;
        stream.map_or(Ok(()), |stream| executable.upload(&stream)).inspect_err(|_| executable.destroy())?;
        self.result = SUCCEEDED;
        out.set(executable.handle)
    }
}

impl Update {
    fn run(&mut self, call: &Call, executable: Handle<Executable>, graph: Handle<Graph>) -> Result<()> {
        self.result = FAILED;
        let gpu = call.gpu()?;
        let Err(mismatch) = gpu.executable(executable)?.update(&*gpu.graph(graph)?) else {
            self.result = SUCCEEDED;
            return Ok(());
        };
        let result = match mismatch.change {
            Change::Topology => 2,
            Change::NodeType => 3,
            Change::Parameters => 5,
            Change::Function => 7,
            Change::Attributes if call.library.platform().is_cuda() => 8,
            Change::Attributes => 5,
        };
        *self = Self { result, node: mismatch.node, dependency: mismatch.dependency };
        Err(Error::GraphUpdateFailed)
    }
}

entry_points!(
    const TOPIC: &str = "Executable graphs";

    /// An upload needs a stream, which only the call with parameters can name.
    #[names(
        cuda(cuGraphInstantiateWithFlags),
        cudart(cudaGraphInstantiate, cudaGraphInstantiateWithFlags),
        hip(hipGraphInstantiateWithFlags)
    )]
    fn instantiate(
        call: &Call,
        executable: Out<Handle<Executable>>,
        graph: Handle<Graph>,
        #[shown(of(&INSTANTIATION_FLAGS))] flags: u64,
    ) -> Result<()> {
        require(flags & UPLOAD == 0)?;
        Instantiation { flags, ..Default::default() }.run(call, executable, graph)
    }

    #[names(cuda(cuGraphInstantiateWithParams(ptsz)), cudart(cudaGraphInstantiateWithParams(ptsz)))]
    fn instantiate_with_parameters(
        call: &Call,
        executable: Out<Handle<Executable>>,
        graph: Handle<Graph>,
        parameters: Out<Instantiation>,
    ) -> Result<()> {
        let mut instantiation = parameters.input().get()?;
        let outcome = instantiation.run(call, executable, graph);
        parameters.set(instantiation).and(outcome)
    }

    #[names(cuda(cuGraphInstantiate, cuGraphInstantiate_v2), hip(hipGraphInstantiate))]
    fn instantiate_with_log(
        call: &Call,
        executable: Out<Handle<Executable>>,
        graph: Handle<Graph>,
        guilty_node: Out<Handle<Node>>,
        log: Out<u8>,
        capacity: usize,
    ) -> Result<()> {
        let mut instantiation = Instantiation::default();
        let outcome = instantiation.run(call, executable, graph);
        guilty_node.offer(instantiation.guilty_node);
        let message = if instantiation.result == INVALID_STRUCTURE { "the graph has a cycle" } else { "" };
        // The log is optional.
        _ = log.set_text(message, capacity);
        outcome
    }

    #[names(cuda(cuGraphLaunch(ptsz)), cudart(cudaGraphLaunch(ptsz)), hip(hipGraphLaunch(spt)))]
    #[shown(effect(Effect::LaunchGraph))]
    fn launch(call: &Call, executable: Handle<Executable>, stream: Handle<Stream>) -> Result<()> {
        call.gpu()?.executable(executable)?.launch(&*call.stream(stream)?)
    }

    #[names(cuda(cuGraphUpload(ptsz)), cudart(cudaGraphUpload(ptsz)), hip(hipGraphUpload))]
    fn upload(call: &Call, executable: Handle<Executable>, stream: Handle<Stream>) -> Result<()> {
        call.gpu()?.executable(executable)?.upload(&*call.stream(stream)?)
    }

    #[names(cuda(cuGraphExecDestroy), cudart(cudaGraphExecDestroy), hip(hipGraphExecDestroy))]
    fn destroy(call: &Call, executable: Handle<Executable>) -> Result<()> {
        call.gpu()?.executable(executable)?.destroy();
        Ok(())
    }

    #[names(cuda(cuGraphExecGetFlags), cudart(cudaGraphExecGetFlags), hip(hipGraphExecGetFlags))]
    fn get_flags(
        call: &Call,
        executable: Handle<Executable>,
        #[shown(of(&INSTANTIATION_FLAGS))] flags: Out<u64>,
    ) -> Result<()> {
        let Options { frees_on_launch, uses_priorities } = call.gpu()?.executable(executable)?.options;
        flags.set(u64::from(frees_on_launch) * FREE_ON_LAUNCH + u64::from(uses_priorities) * USE_PRIORITIES)
    }

    #[names(cuda(cuGraphExecGetId), cudart13(cudaGraphExecGetId))]
    fn get_id(call: &Call, executable: Handle<Executable>, id: Out<u32>) -> Result<()> {
        id.set(call.gpu()?.executable(executable)?.handle.id() as u32)
    }

    #[names(cuda(cuGraphExecUpdate_v2), cudart(cudaGraphExecUpdate))]
    fn update(
        call: &Call,
        executable: Handle<Executable>,
        graph: Handle<Graph>,
        info: Out<Update>,
    ) -> Result<()> {
        let (info, mut update) = (info.check()?, Update::default());
        let outcome = update.run(call, executable, graph);
        info.set(update).and(outcome)
    }

    #[names(cuda(cuGraphExecUpdate), hip(hipGraphExecUpdate))]
    fn update_without_info(
        call: &Call,
        executable: Handle<Executable>,
        graph: Handle<Graph>,
        node: Out<Handle<Node>>,
        #[shown(of(&UPDATE_RESULT))] result: Out<u32>,
    ) -> Result<()> {
        let mut update = Update::default();
        let outcome = update.run(call, executable, graph);
        node.offer(update.node);
        result.offer(update.result);
        outcome
    }

    #[names(cuda(cuGraphNodeSetEnabled), cudart(cudaGraphNodeSetEnabled), hip(hipGraphNodeSetEnabled))]
    fn set_enabled(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        enabled: u32,
    ) -> Result<()> {
        call.gpu()?.executable(executable)?.with_switch(node, |switch| *switch = enabled != 0)
    }

    #[names(cuda(cuGraphNodeGetEnabled), cudart(cudaGraphNodeGetEnabled), hip(hipGraphNodeGetEnabled))]
    fn get_enabled(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        enabled: Out<u32>,
    ) -> Result<()> {
        enabled.set(call.gpu()?.executable(executable)?.with_switch(node, |switch| u32::from(*switch))?)
    }
);
