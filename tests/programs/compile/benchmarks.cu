// The benchmark's kernels at small sizes, against plain loops on the host. Each sub-test prints a digest of its results.
#include <cmath>
#include <utility>

#include "../../../bench/workloads.h"

#define KERNEL __global__
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define THREAD int(threadIdx.x)
#define BLOCK int(blockIdx.x)
#define RSQRT rsqrtf
#define ATOMIC_ADD atomicAdd
#include "../../../bench/further_kernels.inc"
#include "../../../bench/kernels.inc"

#define Buffer DeviceBuffer
#include "../ptx/harness.cuh"
#undef Buffer

using Kernel = void (*)(const float*, float*, int);

// The outputs start as fractions. The host rounds at other places, so its results are only near.
template <class T, class Expected>
void compare(Kernel kernel, int blocks, const Buffer& in, int n, int outputs, Expected expected) {
  DeviceBuffer<float> device_in(in), device_out(fractions(outputs * sizeof(T) / sizeof(float)));
  kernel<<<blocks, 256>>>(device_in, device_out, n);
  std::vector<T> out(outputs);
  CHECK(cudaMemcpy(out.data(), device_out, outputs * sizeof(T), cudaMemcpyDeviceToHost));
  double tolerance = std::is_integral<T>() ? 0 : sizeof(T) == 8 ? 1e-11 : 1e-5;
  size_t digest = 0;
  for (int i = 0; i < outputs; ++i) {
    double wanted = expected(i);
    if (!(std::fabs(out[i] - wanted) <= tolerance * std::fmax(std::fabs(wanted), 1))) EXPECT_EQ(out[i], wanted);
    digest = digest * 31 + std::hash<T>()(out[i]);
  }
  // PTX leaves the last bits of a reciprocal root open.
  if (kernel != nbody) printf("%zx\n", digest);
}

TEST(of_saxpy) {
  Buffer in = fractions(1000);
  compare<float>(saxpy, 4, in, 1000, 1000, [&](int i) { return 3 * in[i]; });
}

TEST(of_stencil) {
  const int n = 32;
  Buffer in = fractions(n * n);
  compare<float>(stencil, n * n / 256, in, n, n * n, [&](int i) {
    bool is_edge = i % n == 0 || i % n == n - 1 || i < n || i >= n * n - n;
    return is_edge ? in[i] : (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) / 5;
  });
}

TEST(of_matmul) {
  const int n = 48;
  Buffer in = fractions(n * n);
  compare<float>(matmul, n * n / 256, in, n, n * n, [&](int i) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += in[i / n * n + k] * in[k * n + i % n];
    return sum;
  });
}

TEST(of_reduce) {
  Buffer in = fractions(5 * 256);
  compare<float>(reduce, 5, in, 0, 5, [&](int i) { return total<float>(Buffer(&in[256 * i], &in[256 * i] + 256)); });
}

// At this size, no point is so near the set's edge that rounding changes its count.
TEST(of_mandelbrot) {
  const int n = 16;
  compare<float>(mandelbrot, n * n / 256, fractions(1), n, n * n, [&](int i) {
    double cx = 3.0 * (i % n) / n - 2, cy = 2.0 * (i / n) / n - 1, x = 0, y = 0;
    int steps = 0;
    for (; steps < 128 && x * x + y * y < 4; ++steps) y = 2 * std::exchange(x, x * x - y * y + cx) * y + cy;
    return steps;
  });
}

TEST(of_nbody) {
  const int n = 256;
  Buffer in = fractions(2 * n);
  compare<float>(nbody, 1, in, n, n, [&](int i) {
    double sum = 0;
    for (int j = 0; j < n; ++j) sum += 1 / std::hypot(in[2 * j] - in[2 * i], in[2 * j + 1] - in[2 * i + 1], 0.1);
    return sum;
  });
}

TEST(of_histogram) {
  Buffer in = fractions(6000);
  unsigned bins[256];
  memcpy(bins, fractions(256).data(), sizeof bins);
  for (float value : in) ++bins[int(value * value * 256)];
  compare<unsigned>(histogram, 2, in, in.size(), 256, [&](int i) { return bins[i]; });
}

TEST(of_spmv) {
  const int n = 512;
  Buffer in = sparse_matrix(n);
  std::vector<int> words(in.size());
  memcpy(words.data(), in.data(), in.size() * sizeof(float));
  const int *starts = &words[n], *columns = starts + n + 1;
  compare<float>(spmv, n / 256, in, n, n, [&](int row) {
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += in[2 * n + 1 + starts[n] + k] * in[columns[k]];
    return sum;
  });
}

TEST(of_orbit) {
  Buffer in = fractions(512);
  compare<double>(orbit, 1, in, 256, 256, [&](int i) {
    double x = 1.0 + in[2 * i], y = 0, vx = 0, vy = 0.5 + 0.5 * in[2 * i + 1];
    for (int step = 0; step < 64; ++step) {
      double pull = 0.01 / std::pow(std::hypot(x, y), 3);
      x += 0.01 * (vx -= pull * x);
      y += 0.01 * (vy -= pull * y);
    }
    return x + y;
  });
}
