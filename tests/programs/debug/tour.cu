// Correct kernels to stop in, step through and patch. The argument names the one to run.
#include <cstdio>
#include <cstring>

#ifndef FACTOR
#define FACTOR 3
#endif

__device__ __noinline__ int square(int x) {
  int product = x * x;
  return product;
}

__device__ __forceinline__ int square_plus(int x, int more) {
  int squared = square(x);
  return squared + more;
}

__global__ void calls(int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // calls begins
  int first = square_plus(i, 1);

  // This line has no code.
  int second = square_plus(i, 2);
  out[i] = first + second;
}

__global__ void loop(int* out, int rounds) {
  int total = 0;
  for (int round = 1; round <= rounds; round++) {
    total += round * threadIdx.x;
  }
  out[threadIdx.x] = total;
}

void launch_loop(int* out) {
  loop<<<1, 32>>>(out, 4);
}

__global__ void diverge(int* out) {
  int parity;
  if (threadIdx.x < 8) {
    parity = 100;
  } else {
    parity = 200;
  }
  out[threadIdx.x] = parity;
}

__global__ void mirror(int* out) {
  __shared__ int tile[96];
  int t = threadIdx.x;
  tile[t] = 1000 * blockIdx.x + t + 1;
  __syncthreads();
  int opposite = tile[95 - t];
  out[blockIdx.x * 96 + t] = opposite;
}

__device__ int tickets;

__global__ void tally(int* out) {
  int seen[4];
  for (int k = 0; k < 4; k++) seen[k] = 10;
  seen[threadIdx.x % 4] = 11;
  if (threadIdx.x == 40) atomicAdd(&tickets, blockIdx.x + 1);
  if (threadIdx.x == 50) printf("block %d printed\n", int(blockIdx.x));
  out[blockIdx.x * 64 + threadIdx.x] = seen[1];
}

namespace shapes {
template <class T>
__global__ void fill(T* out, T value) {
  out[threadIdx.x] = value;
}
}  // namespace shapes

__global__ void scale(int* out) {
  int scaled = threadIdx.x * FACTOR;
  out[threadIdx.x] += scaled;
}

int main(int argc, char** argv) {
  const int count = 256;
  int *out, results[count];
  cudaMalloc(&out, sizeof results);
  cudaMemset(out, 0, sizeof results);
  auto wants = [&](const char* name) { return argc > 1 && !strcmp(argv[1], name); };
  if (wants("calls")) calls<<<4, 64>>>(out);
  if (wants("loop")) launch_loop(out);
  if (wants("diverge")) diverge<<<1, 32>>>(out);
  if (wants("mirror")) mirror<<<2, 96>>>(out);
  if (wants("tally")) tally<<<2, 64>>>(out);
  if (wants("fill")) shapes::fill<<<1, 32>>>((float*)out, 1.5f);
  if (wants("fill")) shapes::fill<<<1, 32>>>(out, 7);
  if (wants("scale")) scale<<<1, 32>>>(out);
  if (wants("scale")) scale<<<1, 32>>>(out + 32);
  cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
  long sum = 0;
  for (int result : results) sum += result;
  printf("sum %ld\n", sum);
}
