// Virtual memory, arrays, peers and graphs, as each release's headers declare them, and what only HIP 7 has.
#include "../api/calls.cuh"

TEST(physical_memory_is_described_in_the_layout_of_the_release) {
  hipMemAllocationProp wanted = {}, found;
  wanted.type = hipMemAllocationTypePinned;
  wanted.location = {hipMemLocationTypeDevice, 1};
  size_t unit;
  hipMemGenericAllocationHandle_t memory;
  CHECK(hipMemGetAllocationGranularity(&unit, &wanted, hipMemAllocationGranularityRecommended));
  CHECK(hipMemCreate(&memory, unit, &wanted, 0));
  CHECK(hipMemGetAllocationPropertiesFromHandle(&found, memory));
  EXPECT(found.type == hipMemAllocationTypePinned && found.location.type == hipMemLocationTypeDevice && found.location.id == 1);

  void* base;
  unsigned long long rights;
  hipMemAccessDesc access = {{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
  CHECK(hipMemAddressReserve(&base, unit, 0, nullptr, 0));
  CHECK(hipMemMap(base, unit, 0, memory, 0));
  CHECK(hipMemSetAccess(base, unit, &access, 1));
  CHECK(hipMemGetAccess(&rights, &access.location, base));
  EXPECT_EQ(rights, hipMemAccessFlagsProtReadWrite);
  int value = 0;
  store<<<1, 1>>>(static_cast<int*>(base), 5);
  CHECK(hipMemcpy(&value, base, sizeof value, hipMemcpyDeviceToHost));
  EXPECT_EQ(value, 5);
#if HIP_VERSION_MAJOR >= 6
  CHECK(hipDeviceGetAttribute(&value, hipDeviceAttributeVirtualMemoryManagementSupported, 0));
  EXPECT_EQ(value, 1);
#endif
}

TEST(arrays_are_made_described_and_copied) {
  hipChannelFormatDesc texel = hipCreateChannelDesc<int>(), kept, odd = {8, 16, 0, 0, hipChannelFormatKindFloat};
  hipArray_t plane, volume;
  std::vector<int> source = counting<int>(24), corner(4);
  EXPECT(hipMallocArray(&plane, &odd, 4, 3) != hipSuccess && hipGetLastError() != hipSuccess);
  CHECK(hipMallocArray(&plane, &texel, 4, 3));
  CHECK(hipGetChannelDesc(&kept, plane));
  EXPECT(kept.x == 32 && kept.y == 0 && kept.f == hipChannelFormatKindSigned);
  CHECK(hipMemcpy2DToArray(plane, 0, 0, source.data(), 16, 16, 3, hipMemcpyHostToDevice));
  CHECK(hipMemcpy2DFromArray(corner.data(), 8, plane, 8, 1, 8, 2, hipMemcpyDeviceToHost));
  EXPECT(corner == std::vector<int>({6, 7, 10, 11}));

  HIP_ARRAY3D_DESCRIPTOR deep = {4, 3, 2, HIP_AD_FORMAT_SIGNED_INT32, 1, 0};
  CHECK(hipArray3DCreate(&volume, &deep));
  hipMemcpy3DParms in = {};
  in.srcPtr = make_hipPitchedPtr(source.data(), 16, 4, 3), in.dstArray = volume;
  in.extent = make_hipExtent(4, 3, 2), in.kind = hipMemcpyHostToDevice;
  CHECK(hipMemcpy3D(&in));
  HIP_MEMCPY3D out = {};
  out.srcMemoryType = hipMemoryTypeArray, out.srcArray = volume, out.srcY = 2, out.srcZ = 1;
  out.dstMemoryType = hipMemoryTypeHost, out.dstHost = corner.data(), out.dstPitch = 16, out.dstHeight = 1;
  out.WidthInBytes = 16, out.Height = out.Depth = 1;
  CHECK(hipDrvMemcpy3D(&out));
  EXPECT(corner == std::vector<int>({20, 21, 22, 23}));
  CHECK(hipFreeArray(plane));
  CHECK(hipArrayDestroy(volume));
}

__global__ void copy_one(int* to, const int* from) { *to = *from; }

TEST(a_device_reaches_its_peer_once_that_is_enabled) {
  CHECK(hipSetDevice(1));
  Buffer<int> remote(std::vector<int>{8, 9});
  CHECK(hipSetDevice(0));
  Buffer<int> local(2);
  int able = 0;
  CHECK(hipDeviceCanAccessPeer(&able, 0, 1));
  EXPECT_EQ(able, 1);
  CHECK(hipMemcpyPeer(local, 0, remote, 1, sizeof(int)));
  CHECK(hipDeviceEnablePeerAccess(1, 0));
  REFUSED(hipDeviceEnablePeerAccess(1, 0), hipErrorPeerAccessAlreadyEnabled);
  copy_one<<<1, 1>>>(local + 1, remote + 1);
  EXPECT_EQ(10 * local.at(0) + local.at(1), 89);
}

static hipGraph_t appending(int* number, const std::vector<int>& digits) {
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int digit : digits) append<<<1, 1, 0, stream>>>(number, digit);
  CHECK(hipStreamEndCapture(stream, &graph));
  return graph;
}

TEST(an_executable_graph_is_updated_or_says_why_not) {
  Buffer<int> number(1);
  hipGraphExec_t executable;
  hipGraphNode_t guilty;
  hipGraphExecUpdateResult result;
  CHECK(hipGraphInstantiateWithFlags(&executable, appending(number, {1, 2}), 0));
  CHECK(hipGraphLaunch(executable, nullptr));
  REFUSED(hipGraphExecUpdate(executable, appending(number, {7}), &guilty, &result), hipErrorGraphExecUpdateFailure);
  EXPECT_EQ(result, hipGraphExecUpdateErrorTopologyChanged);
  CHECK(hipGraphExecUpdate(executable, appending(number, {3, 4}), &guilty, &result));
  CHECK(hipGraphLaunch(executable, nullptr));
  EXPECT_EQ(number.at(0), 1234);
}

__device__ int variable;

TEST(child_graphs_copies_and_host_functions_run_in_order) {
  Buffer<int> number(1);
  int result = 0;
  hipGraph_t graph, clone;
  hipGraphNode_t child, in, out, host;
  hipHostNodeParams doubling = {[](void* value) { *static_cast<int*>(value) *= 2; }, &result};
  CHECK(hipGraphCreate(&graph, 0));
  CHECK(hipGraphAddChildGraphNode(&child, graph, nullptr, 0, appending(number, {2, 1})));
  CHECK(hipGraphAddMemcpyNodeToSymbol(&in, graph, &child, 1, &variable, number, 4, 0, hipMemcpyDeviceToDevice));
  CHECK(hipGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, &result, &variable, 4, 0, hipMemcpyDeviceToHost));
  CHECK(hipGraphAddHostNode(&host, graph, &out, 1, &doubling));
  CHECK(hipGraphClone(&clone, graph));
  hipGraphExec_t executable;
  CHECK(hipGraphInstantiate(&executable, clone, nullptr, nullptr, 0));
  CHECK(hipGraphLaunch(executable, nullptr));
  CHECK(hipDeviceSynchronize());
  EXPECT_EQ(result, 42);
}

#if HIP_VERSION_MAJOR >= 7
TEST(a_launch_takes_a_configuration_with_attributes) {
  Buffer<int> number(1);
  hipLaunchAttribute cooperative = {hipLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  hipLaunchConfig_t configuration = {dim3(1 << 20), dim3(1), 0, nullptr, &cooperative, 1};
  REFUSED(hipLaunchKernelEx(&configuration, append, +number, 7), hipErrorCooperativeLaunchTooLarge);
  configuration.gridDim = 1;
  CHECK(hipLaunchKernelEx(&configuration, append, +number, 7));
  EXPECT_EQ(number.at(0), 7);
}

TEST(batches_copy_and_write_words) {
  Buffer<int> from(counting<int>(4)), to(3);
  hipStream_t stream = new_stream();
  void *destinations[] = {to, to + 1}, *sources[] = {from + 3, from + 2};
  size_t sizes[] = {4, 4}, first = 0, failed;
  hipMemcpyAttributes attributes = {hipMemcpySrcAccessOrderStream};
  CHECK(hipMemcpyBatchAsync(destinations, sources, sizes, 2, &attributes, &first, 1, &failed, stream));
  hipStreamBatchMemOpParams operations[2] = {};
  operations[0].writeValue = {hipStreamMemOpWriteValue32, to + 2, {9}};
  operations[1].waitValue = {hipStreamMemOpWaitValue32, to + 2, {9}, hipStreamWaitValueEq};
  CHECK(hipStreamBatchMemOp(stream, 2, operations, 0));
  EXPECT_EQ(100 * to.at(0) + 10 * to.at(1) + to.at(2), 329);
}

#undef __activemask
#undef __shfl_xor_sync
#undef __syncwarp

__global__ void exchange_under_masks(int* out) {
  unsigned long long all = __activemask();
  out[threadIdx.x] = __shfl_xor_sync(all, 10 * int(threadIdx.x), 1) + __popcll(__match_any_sync(all, threadIdx.x % 4)) +
                     1000 * __reduce_add_sync(all, threadIdx.x);
  __syncwarp();
}

TEST(the_functions_that_take_a_mask_work) {
  Buffer<int> out(32);
  exchange_under_masks<<<1, 32>>>(out);
  EXPECT_EQ(out.at(6), 496000 + 70 + 8);
}
#endif
