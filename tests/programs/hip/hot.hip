// Kernels that run often enough to be compiled for the host: loops of many lengths, calls, scratch memory, LDS and
// atomics. It prints a hash of their results, and then whether the process has any native code for them.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

constexpr int BLOCKS = 80, THREADS = 256, COUNT = BLOCKS * THREADS;

__device__ __noinline__ float escape(float cx, float cy) {
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 12 && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  return steps + x / (1 + y * y);
}

__global__ void fill(float* out, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = escape(3.0f * (i % width) / width - 2, 2.0f * (i / width) / width - 1);
}

__global__ void digest(const float* in, unsigned* hash) {
  __shared__ double sums[THREADS];
  unsigned t = threadIdx.x, i = blockIdx.x * THREADS + t;
  float near[8];
  for (int k = 0; k < 8; k++) near[k] = in[(i + k * k) % COUNT];
  sums[t] = __builtin_sqrt(1.0 + near[i * 5 % 8] * near[t % 3] * near[t % 3] * near[i * 5 % 8]);
  for (unsigned step = THREADS / 2; step > 0; step /= 2) {
    __syncthreads();
    if (t < step) sums[t] += sums[t + step] / 3;
  }
  unsigned long long bits = __double_as_longlong(sums[t]);
  atomicAdd(hash, unsigned(bits ^ bits >> 32) * (2 * i + 1));
}

// Native code is the only memory that is both shared and executable.
static bool has_native_code() {
  char line[4096];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps))
    if (strstr(line, " r-xs ")) return true;
  return false;
}

int main() {
  float* values;
  unsigned *hash, result = 0;
  hipMalloc(&values, COUNT * sizeof *values);
  hipMalloc(&hash, sizeof *hash);
  hipMemset(hash, 0, sizeof *hash);
  fill<<<BLOCKS, THREADS>>>(values, 143);
  digest<<<BLOCKS, THREADS>>>(values, hash);
  hipError_t status = hipMemcpy(&result, hash, sizeof result, hipMemcpyDeviceToHost);
  printf("%08x %s\n%s\n", result, hipGetErrorName(status), has_native_code() ? "native" : "interpreted");
}
