// Stands in for the user's HIP program in the documentation's examples.
#include <cstdio>
#include <hip/hip_runtime.h>

extern "C" __global__ void add(float* values) { values[threadIdx.x] += 1; }

int main() {
  float* values;
  hipMalloc(&values, 64 * sizeof(float));
  hipMemset(values, 0, 64 * sizeof(float));
  add<<<1, 64>>>(values);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  hipFree(values);
  puts("ok");
}
