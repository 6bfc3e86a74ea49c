// What is different for a debugger on AMD's GPUs: LDS without symbols, results in registers, and lanes in lockstep.
// The argument names the kernel to run.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__shared__ int filewide[8];

__device__ __noinline__ int pooled(int value) {
  __shared__ short pool[6];
  pool[threadIdx.x % 6] = value + threadIdx.x % 6;
  __syncthreads();
  return pool[(threadIdx.x + 1) % 6];  // in pooled
}

template <class T> __device__ __forceinline__ T relayed(T value) {
  __shared__ T relay[2];
  relay[threadIdx.x % 2] = value + threadIdx.x % 2;
  __syncthreads();
  return relay[(threadIdx.x + 1) % 2];  // in relayed
}

// The two largest are declared against the order of their names, and `flags` fits into the padding after `odd`.
__global__ void packed(int* out) {
  __shared__ int west[64], east[64];
  __shared__ char flags[3];
  __shared__ double wide[2];
  __shared__ int odd[5];
  __shared__ int unused[4];
  extern __shared__ float spare[];
  int t = threadIdx.x;
  west[t] = 100 + t, east[t] = 200 + t, flags[t % 3] = 'a' + t % 3, wide[t % 2] = 0.5 + t % 2;
  odd[t % 5] = 300 + t % 5, filewide[t % 8] = 400 + t % 8, spare[t] = 500.5f + t;
  int others = pooled(600) + relayed(700L);
  int u = 63 - t;
  out[t] = others + west[u] + east[u] + flags[u % 3] + wide[u % 2] + odd[u % 5] + filewide[u % 8] + spare[u];
  __syncthreads();  // packed ends
}

__global__ void pooling(int* out) {
  __shared__ int own[16];
  own[threadIdx.x % 16] = 800 + threadIdx.x % 16;
  out[threadIdx.x] = pooled(900) + own[(threadIdx.x + 1) % 16];
}

// One variable has no debug information, like those of the device library, so the sizes do not add up.
__global__ void counted(int* out) {
  __shared__ int votes[64];
  __shared__ __attribute__((nodebug)) int counts[128];
  votes[threadIdx.x] = 7, counts[threadIdx.x] = 7;
  __syncthreads();
  out[threadIdx.x] = counts[63 - threadIdx.x] + votes[63 - threadIdx.x];  // counted ends
}

__device__ int tally;

__device__ __forceinline__ void put(int* into, int value) {
  into[threadIdx.x] = value;  // in put
}

// The two arms leave `share` in one register, which an optimiser says that it is in before the second has run.
__global__ void arms(int* out, double gain) {
  float share = out[threadIdx.x] + threadIdx.x;
  if (threadIdx.x % 2) {
    atomicAdd(&tally, 1);  // the odd arm
    share *= gain;
  } else {
    share -= 1;
  }
  put(out, share);
}

// The compiler adds blocks between these that only change EXEC, and gives them the lines of the tests.
__global__ void paths(int* out) {
  int n = threadIdx.x, sum = 0;
  if (n > 2) {
    sum += 1;
  } else if (n == 1) {  // the second test
    sum += 2;
  } else {
    sum += 3;
  }
  for (int i = 0; i < n; i++) {
    if (i == 1) continue;
    if (i == 3) break;
    sum += i;
  }
  if (n == 4) return;
  out[n] = sum;
}

struct Tiny {
  char a, b;
  short c;
};
struct Mixed {
  char a;
  short b[2];
  double c;
};
struct Large {
  int values[20];
};

__device__ __noinline__ Tiny tiny(int n) { return {char(n), 2, -3}; }
__device__ __noinline__ Mixed mixed(int n) { return {char(n), {-2, 3}, 4.5}; }
__device__ __noinline__ float4 quad(int n) { return make_float4(n, 2, 3, 4); }
__device__ __noinline__ long long wide(int n) { return -5000000000LL * n; }
__device__ __noinline__ Large large(int n) {
  Large built = {};
  built.values[19] = n;
  return built;  // in large
}

__global__ void results(int* out) {
  int n = threadIdx.x;
  out[n] = tiny(n).c + mixed(n).a + quad(n).x + wide(n) + large(n).values[19];
}

__device__ __noinline__ int factorial(int n) {
  if (n <= 1) return 1;  // in factorial
  int rest = factorial(n - 1);
  return n * rest;  // factorial returns
}

__global__ void branching(int* out, int limit) {
  int mine = 10 * threadIdx.x;
  int __attribute__((address_space(3)))* offset = (int __attribute__((address_space(3)))*)&filewide[2];
  *offset = 77;
  if (threadIdx.x < limit) mine += factorial(threadIdx.x);  // the branch
  out[blockIdx.x * blockDim.x + threadIdx.x] = mine;
}

__global__ void squares(int* out, int rounds, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  long far = (long)out[i] - 5000000000L * i;
  step += 2;
  for (int round = 0; round < rounds; round++) out[i] += step * round;
  __syncthreads();  // squares waits
  out[i] += far * i >> 32;
}

int main(int argc, char** argv) {
  int *out, values[256];
  hipMalloc(&out, sizeof values);
  hipMemset(out, 0, sizeof values);
  auto wants = [&](const char* name) { return argc > 1 && !strcmp(argv[1], name); };
  if (wants("packed")) packed<<<1, 64, 64 * sizeof(float)>>>(out);
  if (wants("packed")) pooling<<<1, 64>>>(out);
  if (wants("counted")) counted<<<1, 64>>>(out);
  if (wants("arms")) arms<<<1, 64>>>(out, 1.5);
  if (wants("paths")) paths<<<1, 6>>>(out);
  if (wants("results")) results<<<1, 8>>>(out);
  if (wants("branching")) branching<<<2, 70>>>(out, 4);
  if (wants("squares")) squares<<<1, 64>>>(out, 3, 5);
  hipMemcpy(values, out, sizeof values, hipMemcpyDeviceToHost);
  printf("third %d\n", values[3]);
}
