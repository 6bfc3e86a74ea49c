// Graphs through the driver API, on the runtime's primary context.
#include <cuda.h>

#include "graphs.cuh"

#define OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

static CUdeviceptr address(int* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

static CUfunction append_function() {
  CUfunction function;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(append)));
  return function;
}

TEST(driver_nodes_are_built_read_and_changed) {
  Buffer<int> number(1);
  int result = 0, digit = 2, *place = number;
  CUcontext context;
  CUgraph graph;
  CUgraphNode set, kernel, copy;
  OK(cuCtxGetCurrent(&context));
  OK(cuGraphCreate(&graph, 0));
  CUDA_MEMSET_NODE_PARAMS one = {address(number), 0, 1, 4, 1, 1};
  OK(cuGraphAddMemsetNode(&set, graph, nullptr, 0, &one, context));
  void* arguments[] = {&place, &digit};
  CUDA_KERNEL_NODE_PARAMS call = {append_function(), 1, 1, 1, 1, 1, 1, 0, arguments}, read;
  OK(cuGraphAddKernelNode(&kernel, graph, &set, 1, &call));
  CUDA_MEMCPY3D down = {};
  down.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  down.srcDevice = address(number);
  down.dstMemoryType = CU_MEMORYTYPE_HOST;
  down.dstHost = &result;
  down.WidthInBytes = sizeof result;
  down.Height = down.Depth = 1;
  OK(cuGraphAddMemcpyNode(&copy, graph, &kernel, 1, &down, context));

  CUgraphExec executable;
  OK(cuGraphInstantiate(&executable, graph, 0));
  OK(cuGraphLaunch(executable, nullptr));
  OK(cuStreamSynchronize(nullptr));
  EXPECT_EQ(result, 12);

  CUgraphNodeParams any;
  OK(cuGraphNodeGetParams(copy, &any));
  EXPECT(any.type == CU_GRAPH_NODE_TYPE_MEMCPY && any.memcpy.copyParams.dstHost == &result);
  OK(cuGraphKernelNodeGetParams(kernel, &read));
  EXPECT(read.func == call.func && read.ctx == context && *static_cast<int*>(read.kernelParams[1]) == 2);

  // The kernel's handle stands in for the function.
  digit = 3;
  call.func = nullptr;
  call.kern = read.kern;
  OK(cuGraphExecKernelNodeSetParams(executable, kernel, &call));
  run(executable);
  EXPECT_EQ(result, 13);
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
  EXPECT_EQ(cuGraphDestroy(graph), CUDA_ERROR_INVALID_VALUE);
}

TEST(driver_calls_are_captured_and_update_an_executable) {
  Buffer<int> number(1);
  CUstream stream = new_stream();
  auto capture = [&](int digit) {
    int* place = number;
    void* arguments[] = {&place, &digit};
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuStreamWriteValue32(stream, address(number), 5, 0));
    OK(cuLaunchKernel(append_function(), 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
  };
  CUgraphExec executable = instantiate(capture(1));
  CUgraphExecUpdateResultInfo info;
  run(executable);
  EXPECT_EQ(number.at(0), 51);
  OK(cuGraphExecUpdate(executable, capture(2), &info));
  run(executable);
  EXPECT_EQ(number.at(0), 52);
}

TEST(a_node_waits_for_a_word_that_another_writes) {
  Buffer<int> flag(1), number(1);
  CUgraph graph = new_graph();
  CUstreamBatchMemOpParams wait = {}, write = {};
  wait.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, address(flag), {1}, CU_STREAM_WAIT_VALUE_EQ};
  write.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, address(flag), {1}};
  CUDA_BATCH_MEM_OP_NODE_PARAMS waiting = {nullptr, 1, &wait}, writing = {nullptr, 1, &write}, read;
  CUgraphNode waiter, writer;
  OK(cuGraphAddBatchMemOpNode(&waiter, graph, nullptr, 0, &waiting));
  add(graph, {append, number, 2}, {waiter});
  CUgraphNode first = add(graph, {append, number, 1});
  OK(cuGraphAddBatchMemOpNode(&writer, graph, &first, 1, &writing));
  OK(cuGraphBatchMemOpNodeGetParams(writer, &read));
  EXPECT(read.count == 1 && read.paramArray->writeValue.address == address(flag));
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphExecBatchMemOpNodeSetParams(executable, writer, &writing));
  EXPECT_EQ(cuGraphExecBatchMemOpNodeSetParams(executable, writer, &waiting), CUDA_ERROR_INVALID_VALUE);
  run(executable);
  EXPECT_EQ(number.at(0), 12);
}

TEST(a_moved_graph_belongs_to_its_node) {
  Buffer<int> number(1);
  CUgraph parent = new_graph(), child = chain(number, {1, 2}), owner;
  CUgraphNode node;
  CUgraphNodeParams move = {CU_GRAPH_NODE_TYPE_GRAPH};
  move.graph = {child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
  OK(cuGraphAddNode(&node, parent, nullptr, nullptr, 0, &move));
  OK(cuGraphNodeGetContainingGraph(node, &owner));
  EXPECT(owner == parent);
  EXPECT_EQ(cuGraphDestroy(child), CUDA_ERROR_INVALID_VALUE);
  CUgraphExec executable;
  EXPECT_EQ(cuGraphInstantiate(&executable, child, 0), CUDA_ERROR_INVALID_VALUE);
  move.graph.graph = parent;
  EXPECT_EQ(cuGraphAddNode(&node, child, nullptr, nullptr, 0, &move), CUDA_ERROR_INVALID_VALUE);
  run(parent);
  EXPECT_EQ(number.at(0), 12);
}

TEST(a_conditional_node_stays_in_its_graph_and_its_context) {
  Buffer<int> number(1);
  CUgraph graph = new_graph();
  CUgraphNode node, ours = add(graph, {append, number, 1});
  CUgraphNodeParams branch = {CU_GRAPH_NODE_TYPE_CONDITIONAL}, move = {CU_GRAPH_NODE_TYPE_GRAPH}, read;
  CUDA_CONDITIONAL_NODE_PARAMS& conditional = branch.conditional;
  OK(cuCtxGetCurrent(&conditional.ctx));
  OK(cuGraphConditionalHandleCreate(&conditional.handle, graph, conditional.ctx, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
  conditional.size = 1;
  OK(cuGraphAddNode(&node, graph, &ours, nullptr, 1, &branch));
  OK(cuGraphNodeGetParams(node, &read));
  EXPECT(read.conditional.handle == conditional.handle && read.conditional.phGraph_out[0] == conditional.phGraph_out[0]);
  add(conditional.phGraph_out[0], {append, number, 2});
  move.graph = {graph, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
  EXPECT_EQ(cuGraphAddNode(&node, new_graph(), nullptr, nullptr, 0, &move), CUDA_ERROR_NOT_SUPPORTED);
  run(graph);
  EXPECT_EQ(number.at(0), 12);

  CUcontext other;
  CUgraphExec executable;
  OK(cuCtxCreate(&other, nullptr, 0, 0));
  CUgraphNode theirs = add(conditional.phGraph_out[0], {append, number, 3});
  OK(cuCtxPopCurrent(nullptr));
  EXPECT_EQ(cuGraphInstantiate(&executable, graph, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuGraphKernelNodeCopyAttributes(ours, theirs), CUDA_ERROR_INVALID_VALUE);
}
