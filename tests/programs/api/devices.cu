// Devices, and our structures against those of whichever headers this is compiled with.
#include "calls.cuh"

// A structure that is followed by a canary, to show that a call fills all of it and no more.
template <class T>
struct Guarded {
  T value;
  unsigned char canary[128];
  Guarded() { memset(this, 0x5a, sizeof *this); }
  void expect_filled() const {
    EXPECT(reinterpret_cast<const unsigned char*>(&value)[sizeof(T) - 1] != 0x5a);
    for (unsigned char byte : canary) EXPECT_EQ(byte, 0x5a);
  }
};

static int attribute(cudaDeviceAttr which) {
  int value = -7;
  CHECK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

TEST(properties_agree_with_attributes) {
  Guarded<cudaDeviceProp> guarded;
  CHECK(cudaGetDeviceProperties(&guarded.value, 0));
  guarded.expect_filled();
  const cudaDeviceProp& p = guarded.value;
  EXPECT(strstr(p.name, "Warpglass"));
#define SAME(field, name) EXPECT_EQ(static_cast<long>(p.field), attribute(cudaDevAttr##name))
  SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  SAME(regsPerBlock, MaxRegistersPerBlock);
  SAME(warpSize, WarpSize);
  SAME(memPitch, MaxPitch);
  SAME(maxThreadsPerBlock, MaxThreadsPerBlock);
  SAME(maxThreadsDim[2], MaxBlockDimZ);
  SAME(maxGridSize[0], MaxGridDimX);
  SAME(maxGridSize[2], MaxGridDimZ);
  SAME(totalConstMem, TotalConstantMemory);
  SAME(major, ComputeCapabilityMajor);
  SAME(minor, ComputeCapabilityMinor);
  SAME(textureAlignment, TextureAlignment);
  SAME(texturePitchAlignment, TexturePitchAlignment);
  SAME(multiProcessorCount, MultiProcessorCount);
  SAME(integrated, Integrated);
  SAME(canMapHostMemory, CanMapHostMemory);
  SAME(maxTexture1D, MaxTexture1DWidth);
  SAME(surfaceAlignment, SurfaceAlignment);
  SAME(concurrentKernels, ConcurrentKernels);
  SAME(pciBusID, PciBusId);
  SAME(asyncEngineCount, AsyncEngineCount);
  SAME(unifiedAddressing, UnifiedAddressing);
  SAME(memoryBusWidth, GlobalMemoryBusWidth);
  SAME(l2CacheSize, L2CacheSize);
  SAME(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  SAME(streamPrioritiesSupported, StreamPrioritiesSupported);
  SAME(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  SAME(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  SAME(managedMemory, ManagedMemory);
  SAME(pageableMemoryAccess, PageableMemoryAccess);
  SAME(concurrentManagedAccess, ConcurrentManagedAccess);
  SAME(cooperativeLaunch, CooperativeLaunch);
  SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  SAME(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  SAME(hostRegisterSupported, HostRegisterSupported);
  SAME(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported);
  SAME(memoryPoolsSupported, MemoryPoolsSupported);
  SAME(clusterLaunch, ClusterLaunch);
#if CUDART_VERSION >= 13000
  SAME(deviceNumaId, NumaId);
  SAME(mpsEnabled, MpsEnabled);
  SAME(hostNumaId, HostNumaId);
#else
  SAME(clockRate, ClockRate);
  SAME(deviceOverlap, GpuOverlap);
  SAME(memoryClockRate, MemoryClockRate);
  SAME(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
#endif
  size_t free, total;
  CHECK(cudaMemGetInfo(&free, &total));
  EXPECT_EQ(p.totalGlobalMem, total);
}

TEST(other_structures_have_the_sizes_of_the_headers) {
  Guarded<cudaFuncAttributes> function;
  CHECK(cudaFuncGetAttributes(&function.value, store));
  function.expect_filled();
  Guarded<cudaPointerAttributes> pointer;
  CHECK(cudaPointerGetAttributes(&pointer.value, &pointer));
  pointer.expect_filled();
  int version;
  CHECK(cudaRuntimeGetVersion(&version));
  EXPECT_EQ(version / 1000, CUDART_VERSION / 1000);
#if CUDART_VERSION < 13000
  double half = 0.5;
  CHECK(cudaSetDoubleForDevice(&half));
  EXPECT_EQ(half, 0.5);
#endif
}

// The test compares this line with the programming guide's table.
TEST(print_limits) {
  printf("sm_%d%d: %d threads, %d blocks, %d KiB, %d KiB a block\n", attribute(cudaDevAttrComputeCapabilityMajor),
         attribute(cudaDevAttrComputeCapabilityMinor), attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
         attribute(cudaDevAttrMaxBlocksPerMultiprocessor), attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) >> 10,
         attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) >> 10);
  EXPECT_EQ(attribute(cudaDevAttrWarpSize), 32);
  EXPECT_EQ(attribute(cudaDevAttrMaxThreadsPerBlock), 1024);
  EXPECT_EQ(attribute(cudaDevAttrMaxSharedMemoryPerBlock), 48 << 10);
}

TEST(unknown_devices_and_attributes_are_refused) {
  int count, value;
  CHECK(cudaGetDeviceCount(&count));
  REFUSED(cudaSetDevice(count), cudaErrorInvalidDevice);
  REFUSED(cudaSetDevice(-1), cudaErrorInvalidDevice);
  REFUSED(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(255), 0), cudaErrorInvalidValue);
  REFUSED(cudaGetDevice(nullptr), cudaErrorInvalidValue);
  std::vector<int> too_many(count + 1);
  REFUSED(cudaSetValidDevices(too_many.data(), count + 1), cudaErrorInvalidValue);
}

TEST(no_device_is_visible) {
  int count = 7;
  EXPECT_EQ(cudaGetDeviceCount(&count), cudaErrorNoDevice);
  EXPECT_EQ(count, 0);
  puts("ok");
  exit(0);
}

TEST(limits_have_their_defaults_and_can_be_raised) {
  size_t value;
  CHECK(cudaDeviceGetLimit(&value, cudaLimitStackSize));
  EXPECT_EQ(value, 1024);
  CHECK(cudaDeviceGetLimit(&value, cudaLimitMallocHeapSize));
  EXPECT_EQ(value, 8 << 20);
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  CHECK(cudaDeviceGetLimit(&value, cudaLimitStackSize));
  EXPECT_EQ(value, 4096);
  REFUSED(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 30), cudaErrorInvalidValue);
}

__global__ void allocate(void** place) { *place = malloc(4); }
__global__ void print() { printf("printed\n"); }

TEST(the_heap_and_the_print_buffer_are_sized_before_their_first_use) {
  Buffer<void*> place(1);
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  allocate<<<1, 1>>>(place);
  REFUSED(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20), cudaErrorInvalidValue);
  CHECK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20));
  print<<<1, 1>>>();
  REFUSED(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 32 << 20), cudaErrorInvalidValue);
}

TEST(the_depth_of_synchronisation_is_a_limit_only_before_sm_90) {
  size_t depth;
  cudaError_t expected = attribute(cudaDevAttrComputeCapabilityMajor) < 9 ? cudaSuccess : cudaErrorUnsupportedLimit;
  REFUSED(cudaDeviceGetLimit(&depth, cudaLimitDevRuntimeSyncDepth), expected);
  REFUSED(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 3), expected);
}

#if CUDART_VERSION >= 13000
TEST(links_have_the_atomics_that_their_attributes_promise) {
  cudaAtomicOperation operations[] = {cudaAtomicOperationIntegerIncrement, cudaAtomicOperationCAS, cudaAtomicOperation(13)};
  unsigned found[3];
  CHECK(cudaDeviceGetP2PAtomicCapabilities(found, operations, 2, 0, 1));
  EXPECT_EQ(found[0], cudaAtomicCapabilityUnsigned | cudaAtomicCapabilityReduction | cudaAtomicCapabilityScalar32);
  EXPECT(found[1] & cudaAtomicCapabilityScalar128);
  CHECK(cudaDeviceGetHostAtomicCapabilities(found, operations, 2, 0));
  EXPECT_EQ(found[1] != 0, attribute(cudaDevAttrHostNativeAtomicSupported));
  REFUSED(cudaDeviceGetHostAtomicCapabilities(found, operations, 3, 0), cudaErrorInvalidValue);
  REFUSED(cudaDeviceGetHostAtomicCapabilities(found, operations, 0, 0), cudaErrorInvalidValue);
  REFUSED(cudaDeviceGetP2PAtomicCapabilities(found, operations, 2, 1, 1), cudaErrorInvalidDevice);
}
#endif

__device__ int per_device = 5;
__global__ void copy_one(int* to, const int* from) { *to = *from; }

TEST(two_devices_keep_their_own_variables_and_copy_to_each_other) {
  int* on[2];
  for (int device = 0; device < 2; ++device) {
    CHECK(cudaSetDevice(device));
    CHECK(cudaMalloc(&on[device], sizeof(int)));
    int value = 0;
    CHECK(cudaMemcpyFromSymbol(&value, per_device, sizeof value));
    EXPECT_EQ(value, 5);
    CHECK(cudaMemcpyToSymbol(per_device, &device, sizeof device));
    char bus[16];
    CHECK(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
    CHECK(cudaDeviceGetByPCIBusId(&value, bus));
    EXPECT_EQ(value, device);
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, on[device]));
    EXPECT_EQ(attributes.device, device);
  }
  store<<<1, 1>>>(on[1], 42);
  CHECK(cudaSetDevice(0));
  CHECK(cudaMemcpyPeer(on[0], 0, on[1], 1, sizeof(int)));
  int value = 0;
  CHECK(cudaMemcpy(&value, on[0], sizeof value, cudaMemcpyDeviceToHost));
  EXPECT_EQ(value, 42);
}

TEST(two_devices_reach_each_other_once_peer_access_is_enabled) {
  CHECK(cudaSetDevice(1));
  Buffer<int> remote(std::vector<int>{9});
  cudaStream_t remote_stream = new_stream();
  CHECK(cudaSetDevice(0));
  Buffer<int> local(1);
  int able = 0;
  CHECK(cudaDeviceCanAccessPeer(&able, 0, 1));
  EXPECT_EQ(able, 1);
  REFUSED(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, remote));
  EXPECT(attributes.devicePointer == nullptr);
  CHECK(cudaDeviceEnablePeerAccess(1, 0));
  CHECK(cudaPointerGetAttributes(&attributes, remote));
  EXPECT(attributes.devicePointer == remote);
  REFUSED(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
  copy_one<<<1, 1>>>(local, remote);
  EXPECT_EQ(local.at(0), 9);
  store<<<1, 1, 0, remote_stream>>>(remote, 1);
  // Runtime 13 launches on the stream's device.
  EXPECT_EQ(cudaGetLastError(), CUDART_VERSION >= 13000 ? cudaSuccess : cudaErrorInvalidResourceHandle);
  CHECK(cudaStreamSynchronize(remote_stream));
  EXPECT_EQ(remote.at(0), CUDART_VERSION >= 13000 ? 1 : 9);
}

TEST(a_reset_frees_memory_and_reloads_variables) {
  size_t before, after, total;
  CHECK(cudaMemGetInfo(&before, &total));
  int *memory, value = 6;
  CHECK(cudaMalloc(&memory, 1 << 20));
  CHECK(cudaMemcpyToSymbol(per_device, &value, sizeof value));
  cudaStream_t stream = new_stream();
  CHECK(cudaDeviceReset());
  CHECK(cudaMemGetInfo(&after, &total));
  EXPECT_EQ(after, before);
  REFUSED(cudaFree(memory), cudaErrorInvalidValue);
  REFUSED(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
  CHECK(cudaMemcpyFromSymbol(&value, per_device, sizeof value));
  EXPECT_EQ(value, 5);
}
