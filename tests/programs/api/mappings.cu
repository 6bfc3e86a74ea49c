// The driver's virtual memory and arrays, and peers.
#include <cuda.h>

#include "calls.cuh"

#define DRIVER(call) EXPECT_EQ(call, CUDA_SUCCESS)

constexpr size_t kUnit = 2 << 20;
constexpr size_t kInts = kUnit / sizeof(int);

CUmemGenericAllocationHandle new_physical() {
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  size_t granularity;
  DRIVER(cuMemGetAllocationGranularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  EXPECT_EQ(granularity, kUnit);
  CUmemGenericAllocationHandle memory;
  DRIVER(cuMemCreate(&memory, kUnit, &properties, 0));
  return memory;
}

CUdeviceptr reserve(size_t units, CUdeviceptr wanted = 0) {
  CHECK(cudaFree(nullptr));
  CUdeviceptr base;
  DRIVER(cuMemAddressReserve(&base, units * kUnit, 0, wanted, 0));
  return base;
}

void grant(CUdeviceptr base, size_t units, CUmemAccess_flags flags, int device = 0) {
  CUmemAccessDesc access = {};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = device;
  access.flags = flags;
  DRIVER(cuMemSetAccess(base, units * kUnit, &access, 1));
}

int* map(CUdeviceptr base, CUmemGenericAllocationHandle memory = new_physical(), CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
  DRIVER(cuMemMap(base, kUnit, 0, memory, 0));
  grant(base, 1, flags);
  return reinterpret_cast<int*>(base);
}

int value_at(const int* place) {
  int value;
  CHECK(cudaMemcpy(&value, place, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

__global__ void add_index(int* values) {
  values[threadIdx.x] += threadIdx.x;  // FAULT no_access read_only unmapped past_the_mapping unwritten_mapping no_peer_access
}

__global__ void write_twice(int* one, int* other) {
  (threadIdx.x ? one : other)[0] = threadIdx.x;  // FAULT aliases_race
}

TEST(kernels_copies_and_sets_span_neighbours) {
  CUdeviceptr base = reserve(1);
  EXPECT_EQ(base % kUnit, 0);
  EXPECT_EQ(reserve(1, base + kUnit), base + kUnit);
  int* seam = map(base) + kInts;
  map(base + kUnit);
  std::vector<int> host = counting<int>(16);
  DRIVER(cuMemsetD32(base, 100, 2 * kInts));
  CHECK(cudaMemcpyAsync(seam - 8, host.data(), 16 * sizeof(int), cudaMemcpyHostToDevice));
  add_index<<<1, 32>>>(seam - 16);
  host.resize(32);
  CHECK(cudaMemcpy2D(host.data(), 20, seam - 16, 20, 20, 6, cudaMemcpyDeviceToHost));
  for (int i = 0; i < 30; ++i) EXPECT_EQ(host[i], i + (i >= 8 && i < 24 ? i - 8 : 100));
}

TEST(memory_keeps_its_contents_through_aliases_and_remapping) {
  CUdeviceptr base = reserve(2);
  size_t before, after, total;
  CHECK(cudaMemGetInfo(&before, &total));
  CUmemGenericAllocationHandle memory = new_physical(), retained;
  int *one = map(base, memory), *other = map(base + kUnit, memory);
  DRIVER(cuMemRelease(memory));
  store<<<1, 1>>>(one + 3, 40);
  add_index<<<1, 1>>>(other + 3);
  EXPECT_EQ(value_at(other + 3), 40);
  DRIVER(cuMemRetainAllocationHandle(&retained, other + 9));
  DRIVER(cuMemUnmap(base, 2 * kUnit));
  EXPECT_EQ(value_at(map(base, retained, CU_MEM_ACCESS_FLAGS_PROT_READ) + 3), 40);
  DRIVER(cuMemRelease(retained));
  CHECK(cudaMemGetInfo(&after, &total));
  EXPECT_EQ(after, before - kUnit);
  DRIVER(cuMemUnmap(base, kUnit));
  DRIVER(cuMemAddressFree(base, 2 * kUnit));
  CHECK(cudaMemGetInfo(&after, &total));
  EXPECT_EQ(after, before);
}

TEST(a_peer_reaches_a_mapping_that_it_is_granted) {
  CUdeviceptr base = reserve(1);
  int* place = map(base);
  grant(base, 1, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 1);
  CHECK(cudaSetDevice(1));
  store<<<1, 1>>>(place, 5);
  EXPECT_EQ(value_at(place), 5);
}

#ifndef __HIP__
TEST(the_driver_makes_and_copies_arrays) {
  CHECK(cudaFree(nullptr));
  CUarray line, volume;
  CUDA_ARRAY_DESCRIPTOR flat = {4, 0, CU_AD_FORMAT_SIGNED_INT16, 2};
  CUDA_ARRAY3D_DESCRIPTOR deep = {2, 1, 2, CU_AD_FORMAT_SIGNED_INT32, 1, 0}, kept;
  DRIVER(cuArrayCreate(&line, &flat));
  DRIVER(cuArray3DCreate(&volume, &deep));
  DRIVER(cuArray3DGetDescriptor(&kept, line));
  EXPECT(kept.Width == 4 && kept.Height == 0 && kept.Format == flat.Format && kept.NumChannels == 2);
  DRIVER(cuMemcpyHtoA(line, 0, counting<int>(4).data(), 16));
  CUDA_MEMCPY3D copy = {};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.srcArray = line, copy.srcXInBytes = 8, copy.dstArray = volume, copy.dstZ = 1;
  copy.WidthInBytes = 8, copy.Height = copy.Depth = 1;
  DRIVER(cuMemcpy3D(&copy));
  int back[2] = {};
  CUDA_MEMCPY3D_BATCH_OP batch = {};
  batch.src.type = CU_MEMCPY_OPERAND_TYPE_ARRAY, batch.src.op.array = {volume, {0, 0, 1}};
  batch.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER, batch.dst.op.ptr.ptr = CUdeviceptr(back);
  batch.extent = {2, 1, 1}, batch.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  DRIVER(cuMemcpy3DBatchAsync(1, &batch, 0, new_stream()));
  CHECK(cudaDeviceSynchronize());
  EXPECT(back[0] == 2 && back[1] == 3);

  CUDA_RESOURCE_DESC resource = {};
  resource.res.array.hArray = line;
  CUDA_TEXTURE_DESC sampling = {};
  sampling.flags = CU_TRSF_NORMALIZED_COORDINATES, sampling.borderColor[1] = 2;
  CUtexObject texture;
  DRIVER(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
  cudaTextureDesc seen;
  CHECK(cudaGetTextureObjectTextureDesc(&seen, texture));
  EXPECT(seen.normalizedCoords && seen.readMode == cudaReadModeNormalizedFloat && seen.borderColor[1] == 2);
}
#endif

TEST(bad_ranges_are_refused) {
  CUdeviceptr base = reserve(2);
  CUmemGenericAllocationHandle memory = new_physical();
  EXPECT_EQ(cuMemMap(base + 2 * kUnit, kUnit, 0, memory, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemMap(base, 2 * kUnit, 0, memory, 0), CUDA_ERROR_INVALID_VALUE);
  DRIVER(cuMemMap(base, kUnit, 0, memory, 0));
  EXPECT_EQ(cuMemMap(base, kUnit, 0, memory, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD8(base, 0, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemUnmap(base, kUnit / 2), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAddressFree(base, 2 * kUnit), CUDA_ERROR_INVALID_VALUE);
}

int* new_mapping(CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
  CUdeviceptr base = reserve(2);
  int* place = map(base);
  DRIVER(cuMemsetD8(base, 0, kUnit));
  grant(base, 1, flags);
  return place;
}

TEST(no_access) { add_index<<<1, 1>>>(new_mapping(CU_MEM_ACCESS_FLAGS_PROT_NONE)); }

TEST(read_only) { add_index<<<1, 1>>>(new_mapping(CU_MEM_ACCESS_FLAGS_PROT_READ)); }

TEST(past_the_mapping) { add_index<<<1, 2>>>(new_mapping() + kInts - 1); }

TEST(unmapped) {
  int* place = new_mapping();
  DRIVER(cuMemUnmap(CUdeviceptr(place), kUnit));
  add_index<<<1, 1>>>(place);
}

TEST(unwritten_mapping) {
  CUdeviceptr base = reserve(1);
  add_index<<<1, 2>>>(map(base));
}

TEST(aliases_race) {
  CUdeviceptr base = reserve(2);
  CUmemGenericAllocationHandle memory = new_physical();
  write_twice<<<1, 2>>>(map(base, memory), map(base + kUnit, memory));
}

TEST(no_peer_access) {
  Buffer<int> on_first(1);
  CHECK(cudaSetDevice(1));
  CHECK(cudaDeviceEnablePeerAccess(0, 0));
  CHECK(cudaDeviceDisablePeerAccess(0));
  add_index<<<1, 1>>>(on_first);
  // Freeing the buffer waits only for its own device.
  cudaDeviceSynchronize();
}
