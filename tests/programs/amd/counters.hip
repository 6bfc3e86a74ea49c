// Kernels that overload one resource each, and accesses whose counts depend on AMD's widths.
#include "../ptx/harness.cuh"

template <class T> __global__ void gather(const T* in, T* out, int stride) {
  T value = in[threadIdx.x * stride];  // gather-load
  out[threadIdx.x] = value;
}

struct __attribute__((packed, aligned(4))) Point {
  float x, y, z;
};

__global__ void banks(float* out, int stride) {
  __shared__ float table[64 * 33];
  for (int i = threadIdx.x; i < 64 * 33; i += 64) table[i] = i;
  __syncthreads();
  out[threadIdx.x] = table[threadIdx.x * stride];  // banks-load
}

TEST(accesses) {
  Buffer<float> in(64 * 32), out(3 * 64);
  for (int stride : {1, 2, 32}) gather<float><<<1, 64>>>(in, out, stride);
  gather<<<1, 64>>>(reinterpret_cast<Point*>(+in), reinterpret_cast<Point*>(+out), 1);
  for (int stride : {1, 2, 32, 33}) banks<<<1, 64>>>(out, stride);
}

__global__ void add_one(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + 1;  // add-one
}

__global__ void down_columns(float* out) {
  __shared__ float tile[32][32];
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][threadIdx.x] = row;
  __syncthreads();
  float sum = 0;
  for (int column = 0; column < 32; ++column) sum += tile[threadIdx.x][column * out[0] > 0 ? 0 : column];  // down-columns
  if (sum < 0) out[1] = sum;
}

__global__ void polynomial(double* out) {
  double x = threadIdx.x, sum = 0;
  for (int i = 0; i < 300; ++i) sum = sum * x + 1;
  if (sum < 0) *out = sum;
}

__global__ void one_wave_works(float* out) {
  __shared__ float result;
  if (threadIdx.x == 0) {
    float x = blockIdx.x;
    for (int i = 0; i < 300; ++i) x = x * x + 1;
    result = x;
  }
  __syncthreads();  // the others wait here
  if (result < 0) *out = 1;
}

TEST(stalls) {
  Buffer<float> in(256 * 256), out(256 * 256);
  add_one<<<256, 256>>>(in, out);
  down_columns<<<16, dim3(32, 8)>>>(in);
  polynomial<<<16, 256>>>(reinterpret_cast<double*>(+out));
  one_wave_works<<<16, 256>>>(out);
}
