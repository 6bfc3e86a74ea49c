// The forms of launch, the checks on them, function attributes and occupancy.
#include <cuda_occupancy.h>

#include "calls.cuh"

struct alignas(16) Wide {
  char tag;
  double values[3];
};

__global__ void mixed(char a, Wide wide, short b, double* sum) { *sum = a + wide.tag + wide.values[2] + b; }
__global__ void __launch_bounds__(64) bounded() {}
__global__ void count_threads(int* count) { atomicAdd(count, 1); }

__global__ void through_shared(int* out, int last) {
  __shared__ volatile int fixed[256];
  extern __shared__ volatile int dynamic[];
  fixed[threadIdx.x] = 3;
  dynamic[last] = 4;
  *out = fixed[0] * dynamic[last];
}

TEST(arguments_keep_their_alignment) {
  Buffer<double> sum(1);
  char a = 1;
  Wide wide{20, {0, 0, 0.5}};
  short b = 300;
  double* out = sum;
  void* arguments[] = {&a, &wide, &b, &out};
  CHECK(cudaLaunchKernel(reinterpret_cast<void*>(mixed), 1, 1, arguments, 0, 0));
  EXPECT_EQ(sum.at(0), 321.5);
  size_t offset, size;
  CHECK(cudaFuncGetParamInfo(reinterpret_cast<void*>(mixed), 1, &offset, &size));
  EXPECT_EQ(offset, alignof(Wide));
  EXPECT_EQ(size, sizeof(Wide));
}

TEST(impossible_launches_are_refused_without_harm) {
  Buffer<int> count(1);
  auto refused = [&](dim3 grid, dim3 block) {
    count_threads<<<grid, block>>>(count);
    EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidConfiguration);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration);
    CHECK(cudaGetLastError());
  };
  refused(0, 1);
  refused(1, 1025);
  refused(1, dim3(32, 32, 2));
  refused(1, dim3(1, 1, 65));
  refused(dim3(1, 65536), 1);
  bounded<<<1, 65>>>();
  EXPECT(cudaGetLastError() != cudaSuccess);
  REFUSED(cudaLaunchKernel(reinterpret_cast<void*>(puts), 1, 1, nullptr, 0, 0), cudaErrorInvalidDeviceFunction);
  count_threads<<<dim3(2, 3), dim3(4, 4, 64)>>>(count);
  EXPECT_EQ(count.at(0), 6 * 1024);
}

TEST(large_dynamic_shared_memory_needs_an_opt_in) {
  constexpr int kBytes = 60 << 10;
  Buffer<int> out(1);
  cudaFuncAttributes attributes;
  CHECK(cudaFuncGetAttributes(&attributes, through_shared));
  EXPECT_EQ(attributes.sharedSizeBytes, 1024);
  EXPECT_EQ(attributes.maxDynamicSharedSizeBytes, 47 << 10);
  EXPECT_EQ(attributes.preferredShmemCarveout, -1);
  through_shared<<<1, 1, kBytes>>>(out, kBytes / 4 - 1);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  REFUSED(cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20), cudaErrorInvalidValue);
  CHECK(cudaFuncSetAttribute(through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  through_shared<<<1, 1, kBytes>>>(out, kBytes / 4 - 1);
  EXPECT_EQ(out.at(0), 12);
  CHECK(cudaFuncGetAttributes(&attributes, bounded));
  EXPECT_EQ(attributes.maxThreadsPerBlock, 64);
}

TEST(occupancy_agrees_with_the_toolkits_calculator) {
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  CHECK(cudaFuncGetAttributes(&attributes, through_shared));
  cudaOccDeviceProp device(properties);
  cudaOccFuncAttributes function(attributes);
  cudaOccDeviceState state;
  for (int threads : {1, 32, 100, 256, 640, 1024})
    for (size_t shared : {0, 1000, 9000, 30000, 48000, 60000}) {
      cudaOccResult expected;
      EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &function, &state, threads, shared), CUDA_OCC_SUCCESS);
      int blocks = -1;
      CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, through_shared, threads, shared));
      EXPECT_EQ(blocks, expected.activeBlocksPerMultiprocessor);
    }
  size_t available;
  int blocks;
  CHECK(cudaOccupancyAvailableDynamicSMemPerBlock(&available, through_shared, 8, 128));
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, through_shared, 128, available));
  EXPECT_EQ(blocks, 8);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, through_shared, 128, available + 1));
  EXPECT_EQ(blocks, 7);
}

TEST(a_cooperative_grid_must_be_resident) {
  int per_multiprocessor, multiprocessors;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, count_threads, 512, 0));
  CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  int most = per_multiprocessor * multiprocessors;
  Buffer<int> count(1);
  int* pointer = count;
  void *kernel = reinterpret_cast<void*>(count_threads), *arguments[] = {&pointer};
  REFUSED(cudaLaunchCooperativeKernel(kernel, most + 1, 512, arguments), cudaErrorCooperativeLaunchTooLarge);
  CHECK(cudaLaunchCooperativeKernel(kernel, most, 512, arguments));

  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributePriority;
  attributes[1].id = cudaLaunchAttributeCooperative;
  attributes[1].val.cooperative = 1;
  cudaLaunchConfig_t configuration{dim3(most + 1), dim3(512), 0, 0, attributes, 2};
  REFUSED(cudaLaunchKernelEx(&configuration, count_threads, pointer), cudaErrorCooperativeLaunchTooLarge);
  configuration.numAttrs = 1;
  CHECK(cudaLaunchKernelEx(&configuration, count_threads, pointer));
  EXPECT_EQ(count.at(0), (2 * most + 1) * 512);
}

static cudaError_t launch_with(cudaLaunchAttribute attribute, int* out, size_t shared = 4) {
  cudaLaunchConfig_t configuration{dim3(1), dim3(1), shared, 0, &attribute, 1};
  return cudaLaunchKernelEx(&configuration, through_shared, out, static_cast<int>(shared / 4 - 1));
}

TEST(a_launch_records_only_an_untimed_event_and_takes_only_known_attributes) {
  Buffer<int> out(1);
  cudaLaunchAttribute attribute{cudaLaunchAttributeLaunchCompletionEvent};
  CHECK(cudaEventCreate(&attribute.val.launchCompletionEvent.event));
  REFUSED(launch_with(attribute, out), cudaErrorInvalidValue);
  for (int unknown : {15, 19}) REFUSED(launch_with({cudaLaunchAttributeID(unknown)}, out), cudaErrorInvalidValue);
  EXPECT_EQ(out.at(0), 0);
  CHECK(cudaEventCreateWithFlags(&attribute.val.launchCompletionEvent.event, cudaEventDisableTiming));
  CHECK(launch_with(attribute, out));
  EXPECT_EQ(out.at(0), 12);
}

TEST(a_mode_decides_whether_shared_memory_must_be_portable) {
#if CUDART_VERSION >= 13000
  Buffer<int> out(1);
  auto launch = [&](cudaSharedMemoryMode mode, size_t shared = 60 << 10) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeSharedMemoryMode};
    attribute.val.sharedMemoryMode = mode;
    return launch_with(attribute, out, shared);
  };
  REFUSED(launch(cudaSharedMemoryModeDefault), cudaErrorInvalidValue);
  CHECK(launch(cudaSharedMemoryModeAllowNonPortable));
  REFUSED(launch(cudaSharedMemoryModeAllowNonPortable, 1 << 20), cudaErrorInvalidValue);
  CHECK(cudaFuncSetAttribute(through_shared, cudaFuncAttributeSharedMemoryMode, cudaSharedMemoryModeAllowNonPortable));
  CHECK(launch(cudaSharedMemoryModeDefault));
  REFUSED(launch(cudaSharedMemoryModeRequirePortable), cudaErrorInvalidValue);
  REFUSED(launch(cudaSharedMemoryMode(5), 4), cudaErrorInvalidValue);
  cudaFuncAttributes attributes;
  CHECK(cudaFuncGetAttributes(&attributes, through_shared));
  EXPECT_EQ(attributes.sharedMemoryMode, cudaSharedMemoryModeAllowNonPortable);
  EXPECT_EQ(out.at(0), 12);
#else
  REFUSED(cudaFuncSetAttribute(through_shared, cudaFuncAttribute(16), 2), cudaErrorInvalidValue);
#endif
}

#if CUDART_VERSION >= 13000
TEST(a_mode_decides_whether_a_cluster_must_be_portable) {
  Buffer<int> count(1);
  cudaLaunchAttribute attributes[] = {{cudaLaunchAttributeClusterDimension}, {cudaLaunchAttributePortableClusterSizeMode}};
  attributes[0].val.clusterDim = {16, 1, 1};
  auto launch = [&](cudaLaunchAttributePortableClusterMode mode) {
    attributes[1].val.portableClusterSizeMode = mode;
    cudaLaunchConfig_t configuration{dim3(16), dim3(1), 0, 0, attributes, 2};
    return cudaLaunchKernelEx(&configuration, count_threads, static_cast<int*>(count));
  };
  REFUSED(launch(cudaLaunchPortableClusterModeDefault), cudaErrorInvalidClusterSize);
  CHECK(launch(cudaLaunchPortableClusterModeAllowNonPortable));
  CHECK(cudaFuncSetAttribute(count_threads, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  CHECK(launch(cudaLaunchPortableClusterModeDefault));
  REFUSED(launch(cudaLaunchPortableClusterModeRequirePortable), cudaErrorInvalidClusterSize);
  EXPECT_EQ(count.at(0), 32);
}
#endif
