// An optimiser moves each thread's `own` into LDS, where it follows the shared variable.
#include <hip/hip_runtime.h>

struct Own {
  int first;
  short rest[6];
};

__global__ void unbounded(const Own* in, int* out) {
  __shared__ int seats[64];
  Own own = in[threadIdx.x];
  seats[threadIdx.x] = 50 + threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = own.rest[out[0]] + seats[63 - threadIdx.x];  // unbounded ends
}

__global__ void __launch_bounds__(128) bounded(const Own* in, int* out) {
  __shared__ int seats[64];
  Own own = in[threadIdx.x];
  seats[threadIdx.x] = 60 + threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = own.rest[out[0]] + seats[63 - threadIdx.x];  // the other ends
}

int main() {
  int* data;
  hipMalloc(&data, 4096);
  hipMemset(data, 0, 4096);
  unbounded<<<1, 64>>>((Own*)data, data + 512);
  bounded<<<1, 64>>>((Own*)data, data + 768);
  hipDeviceSynchronize();
}
