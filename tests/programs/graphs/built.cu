// Graphs that are built by hand, and their executables.
#include <atomic>
#include <fstream>
#include <iterator>
#include <thread>

#include "graphs.cuh"

__device__ int table[4];

static cudaMemsetParams words(int* place, unsigned value, size_t width, size_t height = 1) {
  return {place, width * sizeof(int), value, sizeof(int), width, height};
}

static cudaMemAllocNodeParams allocation(size_t size) {
  cudaMemAllocNodeParams parameters = {};
  parameters.poolProps.allocType = cudaMemAllocationTypePinned;
  parameters.poolProps.location.type = cudaMemLocationTypeDevice;
  parameters.bytesize = size;
  return parameters;
}

TEST(sets_and_copies_of_every_form_run_in_order) {
  Buffer<int> square(16);
  int corner[4] = {}, seven = 7, out[2] = {};
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t set, poke, cut, in, back;
  cudaMemsetParams fives = words(square, 5, 4, 4), read_set;
  cudaMemcpy3DParms copy = {}, read_copy;
  copy.srcPtr = make_cudaPitchedPtr(square, 16, 4, 4);
  copy.srcPos = make_cudaPos(8, 2, 0);
  copy.dstPtr = make_cudaPitchedPtr(corner, 8, 2, 2);
  copy.extent = make_cudaExtent(8, 2, 1);
  copy.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fives));
  CHECK(cudaGraphAddMemcpyNode1D(&poke, graph, &set, 1, square + 15, &seven, 4, cudaMemcpyHostToDevice));
  CHECK(cudaGraphAddMemcpyNode(&cut, graph, &poke, 1, &copy));
  CHECK(cudaGraphAddMemcpyNodeToSymbol(&in, graph, &cut, 1, table, corner, 16, 0, cudaMemcpyHostToDevice));
  CHECK(cudaGraphAddMemcpyNodeFromSymbol(&back, graph, &in, 1, out, table, 8, 8, cudaMemcpyDeviceToHost));
  cudaGraphExec_t executable = instantiate(graph);
  run(executable);
  EXPECT(out[0] == 5 && out[1] == 7);

  CHECK(cudaGraphMemsetNodeGetParams(set, &read_set));
  CHECK(cudaGraphMemcpyNodeGetParams(cut, &read_copy));
  EXPECT(memcmp(&read_set, &fives, sizeof fives) == 0);
  EXPECT(read_copy.srcPos.y == 2 && read_copy.srcPtr.ptr == square);
  REFUSED(cudaGraphMemsetNodeGetParams(cut, &read_set), cudaErrorInvalidValue);
  REFUSED(cudaGraphMemcpyNodeSetParams1D(poke, square + 15, out, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);

  cudaMemsetParams sixes = words(square, 6, 4, 4), narrower = words(square, 6, 2, 4);
  CHECK(cudaGraphExecMemsetNodeSetParams(executable, set, &sixes));
  CHECK(cudaGraphExecMemcpyNodeSetParams1D(executable, poke, square + 14, &seven, 4, cudaMemcpyHostToDevice));
  REFUSED(cudaGraphExecMemsetNodeSetParams(executable, set, &narrower), cudaErrorInvalidValue);
  REFUSED(cudaGraphExecMemcpyNodeSetParams(executable, cut, &copy), cudaErrorInvalidValue);
  REFUSED(cudaGraphExecMemcpyNodeSetParams1D(executable, poke, square, square + 1, 4, cudaMemcpyDefault),
          cudaErrorInvalidValue);
  run(executable);
  EXPECT(out[0] == 7 && out[1] == 6);
}

TEST(edges_are_listed_edited_and_checked) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t a = add_empty(graph), b = add_empty(graph, {a}), c = add_empty(graph, {a, b}), found[3], to[3];
  size_t count = 3;
  CHECK(cudaGraphGetRootNodes(graph, found, &count));
  EXPECT(count == 1 && found[0] == a && found[1] == nullptr && found[2] == nullptr);
  count = 3;
  CHECK(WITH_DATA(cudaGraphNodeGetDependentNodes, _v2)(a, found, nullptr, &count));
  EXPECT(count == 2 && found[0] == b && found[1] == c);
  count = 1;
  CHECK(WITH_DATA(cudaGraphNodeGetDependencies, _v2)(c, found, nullptr, &count));
  EXPECT(count == 1 && found[0] == a && found[1] == c);

  cudaGraphNode_t twice[] = {a, a}, node;
  REFUSED(cudaGraphAddEmptyNode(&node, graph, twice, 2), cudaErrorInvalidValue);
  REFUSED(connect(graph, a, b), cudaErrorInvalidValue);
  REFUSED(connect(graph, a, a), cudaErrorInvalidValue);
  REFUSED(connect(graph, add_empty(new_graph()), a), cudaErrorInvalidValue);
  auto remove = WITH_DATA(cudaGraphRemoveDependencies, _v2);
  cudaGraphNode_t targets[] = {b, b};
  REFUSED(remove(graph, twice, targets, nullptr, 2), cudaErrorInvalidValue);
  EXPECT_EQ(edge_count(graph), 3);
  CHECK(remove(graph, &a, &c, nullptr, 1));
  CHECK(cudaGraphDestroyNode(a));
  count = 3;
  CHECK(WITH_DATA(cudaGraphGetEdges, _v2)(graph, found, to, nullptr, &count));
  EXPECT(count == 1 && found[0] == b && to[0] == c);
}

TEST(data_on_edges_is_kept_and_never_dropped) {
  Buffer<int> number(1);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t second = add(graph, {append, number, 2}), first = add(graph, {append, number, 1}), found;
  cudaGraphEdgeData data = {}, read = {};
  data.type = cudaGraphDependencyTypeProgrammatic;
  data.from_port = cudaGraphKernelNodePortProgrammatic;
  CHECK(WITH_DATA(cudaGraphAddDependencies, _v2)(graph, &first, &second, &data, 1));
  size_t count = 1;
  REFUSED(WITH_DATA(cudaGraphNodeGetDependencies, _v2)(second, &found, nullptr, &count), cudaErrorLossyQuery);
  CHECK(WITH_DATA(cudaGraphNodeGetDependencies, _v2)(second, &found, &read, &count));
  EXPECT(found == first && memcmp(&read, &data, sizeof data) == 0);
  run(graph);
  EXPECT_EQ(number.at(0), 12);
}

TEST(a_cycle_is_refused_and_one_of_its_nodes_named) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t tail = add_empty(graph), a = add_empty(graph), b = add_empty(graph, {a});
  CHECK(connect(graph, b, a));
  CHECK(connect(graph, b, tail));
  cudaGraphExec_t executable;
  cudaGraphInstantiateParams parameters = {};
  REFUSED(cudaGraphInstantiateWithParams(&executable, graph, &parameters), cudaErrorInvalidValue);
  EXPECT_EQ(parameters.result_out, cudaGraphInstantiateInvalidStructure);
  EXPECT(parameters.errNode_out == a || parameters.errNode_out == b);

  CHECK(cudaGraphDestroyNode(a));
  unsigned long long flags;
  parameters.flags = cudaGraphInstantiateFlagUpload | cudaGraphInstantiateFlagUseNodePriority;
  CHECK(cudaGraphInstantiateWithParams(&executable, graph, &parameters));
  CHECK(cudaGraphExecGetFlags(executable, &flags));
  EXPECT_EQ(flags, cudaGraphInstantiateFlagUseNodePriority);
}

TEST(clones_and_child_graphs_are_copies) {
  int* number = new_pinned();
  cudaGraph_t graph = chain(number, {1}), child = chain(number, {2, 3}), clone, embedded;
  cudaGraphNode_t first = nodes_of(graph)[0], nested, host, twin;
  cudaHostNodeParams nine = {append_nine, number};
  CHECK(cudaGraphAddChildGraphNode(&nested, graph, &first, 1, child));
  CHECK(cudaGraphAddHostNode(&host, graph, &nested, 1, &nine));
  CHECK(cudaGraphDestroy(child));
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphNodeFindInClone(&twin, nested, clone));
  CHECK(cudaGraphChildGraphNodeGetGraph(twin, &embedded));
  CHECK(cudaGraphKernelNodeSetParams(nodes_of(embedded)[1], Call(append, number, 4)));
  REFUSED(cudaGraphDestroy(embedded), cudaErrorInvalidValue);
  REFUSED(cudaGraphNodeFindInClone(&twin, add_empty(graph), clone), cudaErrorInvalidValue);
  run(graph);
  run(clone);
  EXPECT_EQ(*number, 12391249);

  *number = 0;
  cudaGraphExec_t executable = instantiate(graph);
  CHECK(cudaGraphExecChildGraphNodeSetParams(executable, nested, chain(number, {5, 6})));
  REFUSED(cudaGraphExecChildGraphNodeSetParams(executable, nested, chain(number, {5})), cudaErrorInvalidValue);
  run(executable);
  EXPECT_EQ(*number, 1569);
}

TEST(launches_of_one_executable_keep_their_order_and_their_parameters) {
  Buffer<int> number(1);
  cudaGraph_t graph = chain(number, {1, 2});
  cudaGraphNode_t first = nodes_of(graph)[0];
  cudaGraphExec_t executable = instantiate(graph);
  cudaStream_t held = new_stream(), free = new_stream();
  Gate gate(held);
  CHECK(cudaGraphLaunch(executable, held));
  CHECK(cudaGraphExecKernelNodeSetParams(executable, first, Call(append, number, 3)));
  CHECK(cudaGraphLaunch(executable, free));
  unsigned enabled;
  CHECK(cudaGraphNodeSetEnabled(executable, first, 0));
  CHECK(cudaGraphNodeGetEnabled(executable, first, &enabled));
  EXPECT_EQ(enabled, 0);
  CHECK(cudaGraphLaunch(executable, free));
  CHECK(cudaGraphExecDestroy(executable));
  EXPECT_EQ(cudaStreamQuery(free), cudaErrorNotReady);
  gate.open();
  run(graph);
  EXPECT_EQ(number.at(0), 1232212);
}

TEST(an_update_takes_all_parameters_or_says_why_not) {
  Buffer<int> number(1);
  cudaGraphExec_t executable = instantiate(chain(number, {1, 2}));
  cudaGraphExecUpdateResultInfo info;
  auto refused = [&](cudaGraph_t graph, cudaGraphExecUpdateResult result, cudaGraphNode_t node) {
    REFUSED(cudaGraphExecUpdate(executable, graph, &info), cudaErrorGraphExecUpdateFailure);
    EXPECT_EQ(info.result, result);
    EXPECT(info.errorNode == node);
  };
  refused(chain(number, {7, 7, 7}), cudaGraphExecUpdateErrorTopologyChanged, nullptr);
  cudaGraph_t apart = chain(number, {7}), retyped = chain(number, {7}), cooperative = chain(number, {7, 7});
  refused(apart, cudaGraphExecUpdateErrorTopologyChanged, add(apart, {append, number, 7}));
  refused(retyped, cudaGraphExecUpdateErrorNodeTypeChanged, add_empty(retyped, nodes_of(retyped)));
  cudaKernelNodeAttrValue value = {};
  value.cooperative = 1;
  CHECK(cudaGraphKernelNodeSetAttribute(nodes_of(cooperative)[1], cudaKernelNodeAttributeCooperative, &value));
  refused(cooperative, cudaGraphExecUpdateErrorAttributesChanged, nodes_of(cooperative)[1]);
  run(executable);

  // Nodes are paired by their edges, not by the order of their creation.
  cudaGraph_t reversed = chain(number, {4});
  cudaGraphNode_t last = nodes_of(reversed)[0];
  CHECK(connect(reversed, add(reversed, {append, number, 3}), last));
  CHECK(cudaGraphExecUpdate(executable, reversed, &info));
  EXPECT_EQ(info.result, cudaGraphExecUpdateSuccess);
  run(executable);
  EXPECT_EQ(number.at(0), 1234);
}

TEST(a_kernel_node_keeps_its_attributes_when_its_arguments_change) {
  Buffer<int> number(1);
  cudaGraph_t graph = chain(number, {1, 2});
  Nodes nodes = nodes_of(graph);
  cudaKernelNodeAttrValue value = {}, read = {};
  value.priority = -1;
  CHECK(cudaGraphKernelNodeSetAttribute(nodes[0], cudaKernelNodeAttributePriority, &value));
  CHECK(cudaGraphKernelNodeCopyAttributes(nodes[1], nodes[0]));
  cudaKernelNodeParams parameters;
  int digit = 5;
  CHECK(cudaGraphKernelNodeGetParams(nodes[1], &parameters));
  void* arguments[] = {parameters.kernelParams[0], &digit};
  parameters.kernelParams = arguments;
  CHECK(cudaGraphKernelNodeSetParams(nodes[1], &parameters));
  CHECK(cudaGraphKernelNodeGetAttribute(nodes[1], cudaKernelNodeAttributePriority, &read));
  EXPECT_EQ(read.priority, -1);
  parameters.blockDim = dim3(2048);
  REFUSED(cudaGraphKernelNodeSetParams(nodes[1], &parameters), cudaErrorInvalidConfiguration);
  run(graph);
  EXPECT_EQ(number.at(0), 15);
}

TEST(memory_nodes_keep_their_address_and_restrict_their_graph) {
  cudaGraph_t maker = new_graph(), user = new_graph(), clone;
  cudaGraphNode_t allocate, copy, free;
  cudaMemAllocNodeParams made = allocation(1 << 20), read;
  int result = 0;
  CHECK(cudaGraphAddMemAllocNode(&allocate, maker, nullptr, 0, &made));
  CHECK(cudaGraphMemAllocNodeGetParams(allocate, &read));
  EXPECT(read.dptr == made.dptr && read.bytesize == made.bytesize);
  add(maker, {store, static_cast<int*>(made.dptr), 8}, {allocate});
  CHECK(cudaGraphAddMemcpyNode1D(&copy, user, nullptr, 0, &result, made.dptr, 4, cudaMemcpyDeviceToHost));
  CHECK(cudaGraphAddMemFreeNode(&free, user, &copy, 1, made.dptr));
  REFUSED(cudaGraphAddMemFreeNode(&free, user, &copy, 1, made.dptr), cudaErrorInvalidValue);
  REFUSED(cudaGraphAddMemFreeNode(&free, maker, &allocate, 1, made.dptr), cudaErrorInvalidValue);
  REFUSED(cudaGraphClone(&clone, maker), cudaErrorNotSupported);
  REFUSED(cudaGraphDestroyNode(copy), cudaErrorNotSupported);
  cudaGraphNode_t nested;
  cudaGraph_t embedded;
  CHECK(cudaGraphAddChildGraphNode(&nested, new_graph(), nullptr, 0, new_graph()));
  CHECK(cudaGraphChildGraphNodeGetGraph(nested, &embedded));
  REFUSED(cudaGraphAddMemAllocNode(&nested, embedded, nullptr, 0, &read), cudaErrorNotSupported);

  cudaGraphExec_t make = instantiate(maker), use = instantiate(user), second;
  REFUSED(cudaGraphInstantiateWithFlags(&second, maker, 0), cudaErrorNotSupported);
  auto gauge = [](cudaGraphMemAttributeType attribute) {
    uint64_t bytes;
    CHECK(cudaDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
  };
  for (int round = 0; round < 2; ++round) {
    run(make);
    EXPECT(gauge(cudaGraphMemAttrUsedMemCurrent) >= made.bytesize);
    run(use);
    EXPECT_EQ(result, 8);
  }
  REFUSED(cudaGraphLaunch(use, nullptr), cudaErrorInvalidValue);
  CHECK(cudaDeviceGraphMemTrim(0));
  EXPECT_EQ(gauge(cudaGraphMemAttrReservedMemCurrent), 0);
}

TEST(the_generic_call_adds_and_changes_nodes) {
  int* number = new_pinned();
  cudaGraph_t graph = new_graph();
  Nodes last;
  auto add_node = [&](cudaGraphNodeParams& parameters) {
    cudaGraphNode_t node;
    CHECK(WITH_DATA(cudaGraphAddNode, _v2)(&node, graph, last.data(), nullptr, last.size(), &parameters));
    EXPECT_EQ(type_of(node), parameters.type);
    last = {node};
    return node;
  };
  cudaGraphNodeParams allocate = {cudaGraphNodeTypeMemAlloc}, set = {cudaGraphNodeTypeMemset},
                      kernel = {cudaGraphNodeTypeKernel}, copy = {cudaGraphNodeTypeMemcpy},
                      free = {cudaGraphNodeTypeMemFree}, host = {cudaGraphNodeTypeHost};
  allocate.alloc.poolProps = allocation(4).poolProps;
  allocate.alloc.bytesize = 4;
  add_node(allocate);
  void* memory = allocate.alloc.dptr;
  set.memset = {memory, 0, 1, 4, 1, 1};
  cudaGraphNode_t set_node = add_node(set);
  Call call(append, static_cast<int*>(memory), 2);
  kernel.kernel.func = call.parameters.func;
  kernel.kernel.gridDim = kernel.kernel.blockDim = dim3(1);
  kernel.kernel.kernelParams = call.arguments;
  add_node(kernel);
  copy.memcpy.copyParams = {nullptr, {}, {memory, 4, 1, 1}, nullptr, {}, {number, 4, 1, 1}, {4, 1, 1}, cudaMemcpyDefault};
  add_node(copy);
  free.free.dptr = memory;
  add_node(free);
  host.host = {append_nine, number};
  add_node(host);

  cudaGraphExec_t executable = instantiate(graph);
  run(executable);
  EXPECT_EQ(*number, 129);
  set.memset.value = 4;
  CHECK(cudaGraphExecNodeSetParams(executable, set_node, &set));
  REFUSED(cudaGraphNodeSetParams(set_node, &host), cudaErrorInvalidValue);
  run(executable);
  EXPECT_EQ(*number, 429);
}

TEST(a_user_object_lasts_until_the_last_launch_ends) {
  static std::atomic<int> destructions;
  cudaUserObject_t object;
  auto destroy = [](void* count) { ++*static_cast<std::atomic<int>*>(count); };
  CHECK(cudaUserObjectCreate(&object, &destructions, +destroy, 2, cudaUserObjectNoDestructorSync));
  cudaGraph_t graph = chain(new_pinned(), {1}), clone;
  CHECK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  REFUSED(cudaUserObjectRelease(object, 2), cudaErrorInvalidValue);
  CHECK(cudaUserObjectRelease(object, 1));
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphReleaseUserObject(graph, object, 1));
  cudaGraphExec_t executable = instantiate(clone);
  CHECK(cudaGraphDestroy(clone));
  cudaStream_t stream = new_stream();
  Gate gate(stream);
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaGraphExecDestroy(executable));
  EXPECT_EQ(destructions.load(), 0);
  gate.open();
  while (destructions == 0) std::this_thread::yield();
  REFUSED(cudaUserObjectRetain(object, 1), cudaErrorInvalidValue);
}

TEST(stale_and_garbage_handles_are_invalid_values) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = add_empty(graph);
  cudaGraphExec_t executable = instantiate(graph);
  cudaGraphNodeType type;
  REFUSED(cudaGraphNodeSetEnabled(executable, node, 0), cudaErrorInvalidValue);
  REFUSED(cudaGraphAddKernelNode(&node, graph, nullptr, 0, nullptr), cudaErrorInvalidValue);
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaGraphExecDestroy(executable));
  REFUSED(cudaGraphDestroy(graph), cudaErrorInvalidValue);
  REFUSED(cudaGraphNodeGetType(node, &type), cudaErrorInvalidValue);
  REFUSED(cudaGraphLaunch(executable, nullptr), cudaErrorInvalidValue);
  REFUSED(cudaGraphInstantiateWithFlags(&executable, garbage<cudaGraph_t>(), 0), cudaErrorInvalidValue);
}

TEST(a_graph_is_printed_in_dot) {
  char path[] = "/tmp/graph-XXXXXX";
  EXPECT(mkstemp(path) >= 0);
  cudaGraph_t graph = chain(new_pinned(), {1, 2});
  CHECK(cudaGraphDebugDotPrint(graph, path, cudaGraphDebugDotFlagsVerbose));
  std::ifstream file(path);
  std::string text(std::istreambuf_iterator<char>(file), {});
  remove(path);
  EXPECT(text.rfind("digraph", 0) == 0 && text.find("append") != std::string::npos);
  EXPECT(text.find("->") != std::string::npos && text.find("->") == text.rfind("->"));
  REFUSED(cudaGraphDebugDotPrint(graph, "", 0), cudaErrorOperatingSystem);
}

using Condition = cudaGraphConditionalHandle;

static Condition new_condition(cudaGraph_t graph, unsigned initial = 0) {
  Condition condition;
  CHECK(cudaGraphConditionalHandleCreate(&condition, graph, initial, cudaGraphCondAssignDefault));
  return condition;
}

// The values of cudaGraphConditionalNodeType. Runtime 12.4's header does not name the last.
enum Choice { kIf, kWhile, kSwitch };

struct Conditional {
  Conditional(cudaGraph_t graph, Condition condition, Choice choice, unsigned size, const Nodes& after = {}) {
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional.handle = condition;
    parameters.conditional.type = cudaGraphConditionalNodeType(choice);
    parameters.conditional.size = size;
    status = WITH_DATA(cudaGraphAddNode, _v2)(&node, graph, after.data(), nullptr, after.size(), &parameters);
    bodies = parameters.conditional.phGraph_out;
  }

  cudaError_t status;
  cudaGraphNode_t node;
  cudaGraph_t* bodies;
};

// Sets the condition to a number, and then lowers that.
__global__ void count_down(Condition condition, int* left) { cudaGraphSetConditional(condition, (*left)--); }

static cudaGraphNode_t add_count_down(cudaGraph_t graph, Condition condition, int* left, const Nodes& after = {}) {
  void* arguments[] = {&condition, &left};
  cudaKernelNodeParams parameters = {reinterpret_cast<void*>(count_down), dim3(1), dim3(1), 0, arguments};
  cudaGraphNode_t node;
  CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
  return node;
}

TEST(a_kernel_chooses_the_body_that_runs) {
  struct {
    Choice choice;
    unsigned size;
    int digits_for_3_2_1_0;
  } cases[] = {{kIf, 1, 1919199}, {kIf, 2, 19191929}, {kSwitch, 3, 9392919}};
  for (auto [choice, size, expected] : cases) {
    Buffer<int> number(1), left(std::vector<int>{3});
    cudaGraph_t graph = new_graph();
    Condition condition = new_condition(graph);
    Conditional branch(graph, condition, choice, size, {add_count_down(graph, condition, left)});
    CHECK(branch.status);
    EXPECT_EQ(type_of(branch.node), cudaGraphNodeTypeConditional);
    for (unsigned body = 0; body < size; ++body) add(branch.bodies[body], {append, number, int(body + 1)});
    add(graph, {append, number, 9}, {branch.node});
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    for (int round = 0; round < 4; ++round) CHECK(cudaGraphLaunch(executable, nullptr));
    CHECK(cudaGraphExecDestroy(executable));
    EXPECT_EQ(number.at(0), expected);
  }
}

// A loop that starts by its default, with a captured body that holds a branch.
static cudaGraph_t loop(int* number, int* left, int digit, unsigned initial) {
  cudaGraph_t graph = new_graph(), body;
  Condition again = new_condition(graph, initial), always = new_condition(graph, 1);
  Conditional repeat(graph, again, kWhile, 1);
  CHECK(repeat.status);
  Conditional branch(repeat.bodies[0], always, kIf, 1);
  CHECK(branch.status);
  add(branch.bodies[0], {append, number, digit});
  cudaStream_t stream = new_stream();
  CHECK(cudaStreamBeginCaptureToGraph(stream, repeat.bodies[0], &branch.node, nullptr, 1, cudaStreamCaptureModeGlobal));
  count_down<<<1, 1, 0, stream>>>(again, left);
  CHECK(cudaStreamEndCapture(stream, &body));
  return graph;
}

TEST(a_loop_runs_until_a_kernel_ends_it_and_starts_afresh_in_each_launch) {
  int *number = new_pinned(), *left = new_pinned(2);
  cudaGraphExec_t executable = instantiate(loop(number, left, 1, 1));
  run(executable);
  EXPECT_EQ(*number, 111);
  *left = 0;
  run(executable);
  EXPECT_EQ(*number, 1111);
  cudaGraphExecUpdateResultInfo info;
  for (unsigned initial : {0, 1}) {
    *left = 1;
    CHECK(cudaGraphExecUpdate(executable, loop(number, left, 2, initial), &info));
    run(executable);
  }
  EXPECT_EQ(*number, 111122);
  *left = 3000;
  run(loop(new_pinned(), left, 0, 1));
  EXPECT_EQ(*left, -1);
}

TEST(conditional_nodes_restrict_their_graph_and_their_bodies) {
  cudaGraph_t graph = new_graph(), clone;
  Condition condition = new_condition(graph);
  cudaGraphExec_t executable;
  cudaGraphInstantiateParams outcome = {};
  REFUSED(cudaGraphInstantiateWithParams(&executable, graph, &outcome), cudaErrorInvalidValue);
  EXPECT_EQ(outcome.result_out, 5);  // cudaGraphInstantiateConditionalHandleUnused
  REFUSED(Conditional(new_graph(), condition, kIf, 1).status, cudaErrorInvalidValue);
  REFUSED(Conditional(graph, condition + 256, kIf, 1).status, cudaErrorInvalidValue);
  REFUSED(Conditional(graph, condition, kIf, 3).status, cudaErrorInvalidValue);
  REFUSED(Conditional(graph, condition, kWhile, 2).status, cudaErrorInvalidValue);
  REFUSED(Conditional(graph, condition, kSwitch, 0).status, cudaErrorInvalidValue);
  REFUSED(Conditional(graph, condition, kIf, 1, {add_empty(new_graph())}).status, cudaErrorInvalidValue);
  Conditional branch(graph, condition, kIf, 1);
  CHECK(branch.status);
  REFUSED(Conditional(graph, condition, kIf, 1).status, cudaErrorInvalidValue);

  cudaGraphNode_t node;
  REFUSED(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
  REFUSED(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph), cudaErrorNotSupported);
  REFUSED(cudaGraphDestroy(branch.bodies[0]), cudaErrorInvalidValue);
  cudaGraphExec_t only = instantiate(graph);
  REFUSED(cudaGraphInstantiateWithFlags(&executable, graph, 0), cudaErrorNotSupported);
  CHECK(cudaGraphExecDestroy(only));
  cudaHostNodeParams nine = {append_nine, new_pinned()};
  CHECK(cudaGraphAddHostNode(&node, branch.bodies[0], nullptr, 0, &nine));
  REFUSED(cudaGraphInstantiateWithParams(&executable, graph, &outcome), cudaErrorInvalidValue);
  EXPECT(outcome.result_out == cudaGraphInstantiateNodeOperationNotSupported && outcome.errNode_out == branch.node);
}

BUG(a_loop_without_an_end_overruns) {
  Buffer<int> number(1);
  cudaGraph_t graph = new_graph();
  Conditional repeat(graph, new_condition(graph, 1), kWhile, 1);
  add(repeat.bodies[0], {store, number + 1, 1});
  run(graph);
}

BUG(a_body_races_with_a_node_beside_it) {
  Buffer<int> number(1);
  cudaGraph_t graph = new_graph();
  add(Conditional(graph, new_condition(graph, 1), kIf, 1).bodies[0], {store, number, 1});
  add(graph, {store, number, 2});
  run(graph);
}

BUG(a_kernel_uses_what_a_node_has_freed) {
  cudaGraph_t graph = new_graph();
  cudaMemAllocNodeParams made = allocation(4);
  cudaGraphNode_t allocate, free;
  CHECK(cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &made));
  CHECK(cudaGraphAddMemFreeNode(&free, graph, &allocate, 1, made.dptr));
  add(graph, {store, static_cast<int*>(made.dptr), 1}, {free});
  run(graph);
}

TEST(a_kernel_node_overruns) {
  Buffer<int> number(1);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node;
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, Call(store, number + 1, 1)));  // FAULT
  CHECK(cudaGraphLaunch(instantiate(graph), nullptr));
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  exit(0);
}
