// Programs that go wrong, for the debugger to stop in. The argument names the mistake.
#include <cstdio>
#include <cstring>

struct Span {
  int* data;
  int size;
};

__constant__ int bias = 7;

__device__ __noinline__ void store(Span span, int index, int value) {
  span.data[index] = value;  // FAULT overrun
}

__global__ void overrun(Span span) {
  __shared__ int staged[64];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  staged[threadIdx.x] = i + bias;
  __syncthreads();
  int index = i == 70 ? span.size + 2 : i;
  store(span, index, staged[threadIdx.x]);
}

__global__ void stale(int* freed) {
  *freed = 1;  // FAULT stale
}

__global__ void race(int* total) {
  *total = threadIdx.x / 32;  // FAULT race
}

__global__ void spin(volatile int* flag) {
  long turns = 0;
  printf("spinning\n");
  while (*flag == 0) flag[1] = ++turns;
}

#ifdef __HIP__
#define cudaGetErrorName hipGetErrorName
#endif

int main(int argc, char** argv) {
  int* data;
  cudaMalloc(&data, 192 * sizeof(int));
  cudaMemset(data, 0, 192 * sizeof(int));
  auto wants = [&](const char* name) { return argc > 1 && !strcmp(argv[1], name); };
  if (wants("overrun")) overrun<<<3, 64>>>({data, 192});
  if (wants("stale")) cudaFree(data);
  if (wants("stale")) stale<<<1, 1>>>(data);
  if (wants("race")) race<<<1, 64>>>(data);
  if (wants("spin")) spin<<<1, 1>>>(data);
  if (wants("api")) cudaSetDevice(99);
  printf("ended with %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
