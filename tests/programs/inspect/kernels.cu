// Kernels whose parameters and memory the tests of `inspect` know from this source.
#include <cstdio>

struct Pair {
  double weight;
  int count;
};

__constant__ float coefficients[16];
__device__ int launches[3];

__global__ void __launch_bounds__(256) stage(const float* in, float* out, Pair pair, char flag) {
  __shared__ float tile[256];
  tile[threadIdx.x] = in[threadIdx.x] * coefficients[pair.count];
  __syncthreads();
  out[threadIdx.x] = tile[255 - threadIdx.x] * pair.weight + flag;
}

namespace demo {
template <typename T> __global__ void pick(T* values, int index) {
  volatile T table[32];
  for (int i = 0; i < 32; i++) table[i] = values[i];
  values[0] = table[index];
}
}  // namespace demo

// An instruction that is valid, and that Warpglass has no reason to implement.
__device__ __noinline__ int query(unsigned long long texture) {
  int count;
  asm volatile("tex.2dms.v4.s32.s32 {%0, %0, %0, %0}, [%1, {0, 0, 0, 0}];" : "=r"(count) : "l"(texture));
  return count;
}

extern "C" __global__ void samples(unsigned long long texture) {
  extern __shared__ int counts[];
  counts[threadIdx.x] = query(texture);
  __syncthreads();
  launches[0] = counts[0];
}

int main() {
  float* data;
  cudaMalloc(&data, 1024);
  stage<<<1, 256>>>(data, data, Pair{2.0, 1}, 1);
  demo::pick<<<1, 1>>>(data, 3);
  puts(cudaDeviceSynchronize() == cudaSuccess ? "ok" : "failed");
}
