// Stands in for the user's program in the documentation's examples. It is correct unless OVERRUN is set.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

extern "C" __global__ void softmax(float* row, int length) {
  if (threadIdx.x < length) row[threadIdx.x] = 1.0f / length;
}

int main() {
  const int length = 50;
  float* row;
  cudaMalloc(&row, length * sizeof(float));
  softmax<<<1, 64>>>(row, getenv("OVERRUN") ? length + 1 : length);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  cudaFree(row);
  puts("ok");
}
