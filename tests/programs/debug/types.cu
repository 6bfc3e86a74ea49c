// Variables of every kind of type. g++ builds the same declarations for the host, where gdb prints them.
#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#elif defined(__HIP__)
#include <hip/hip_fp16.h>
#else
#define __device__
#define __constant__
#endif

namespace shapes {
__device__ int corners = 4;
enum class Turn : char { Left = -1, Right = 1 };
namespace {
__device__ int hidden = 9;
}
} // namespace shapes

enum Colour { Red, Green = 5, Blue };
enum Access { Read = 1, Write = 2, Run = 4 };
typedef unsigned short Count;
typedef Count Total;

struct Point {
  int x;
  float y;
};
struct Label {
  char text[8];
};
struct Marker : Point, Label {
  unsigned kind : 3;
  int depth : 5;
  long long serial : 40;
  union {
    int bits;
    float weight;
  };
};
union Word {
  unsigned whole;
  unsigned char bytes[4];
};
struct Link {
  int value;
  Link *next;
};
struct Empty {};
template <class T> struct Box {
  T content;
};

__constant__ float weights[4] = {0.1f, 2.5f, -3e20f, 1e-5f};
static __device__ int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
__device__ int runs[40] = {7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 1, 2, 2, 2};
__device__ short ramp[300];
__device__ char greeting[32] = "tab\t\"quote\"\033";
__device__ int sink;

__device__ int twice(int x) { return 2 * x; }
// What has its address taken stays in memory.
__device__ void keep(const void *) {}

__device__ Point declare(int number, Point point, int &counter, const char *name) {
  static int calls = 3;
  const int limit = 12;
  char letter = 'A' + number;
  unsigned char byte = 200 + number;
  bool is_big = number > 100;
  long negative = -5000000000L * number;
  unsigned long long huge = ~0ULL - number;
  __int128 wide = (__int128)number << 100;
  float third = number / 3.0f;
  double tenth = number / 10.0;
  Total total = 7 * number;
  Colour colour = Colour(4 + number), stray = Colour(2 + number);
  Access access = Access(2 + number);
  shapes::Turn turn = shapes::Turn(-number);
  Marker marker;
  marker.x = 1, marker.y = 2.5f, marker.kind = 5, marker.depth = -3, marker.serial = -(1LL << 35), marker.weight = 1;
  for (int i = 0; i < 8; i++) marker.text[i] = i < 2 ? 'h' + i : 0;
  Word word = {0x01020304};
  Link last = {2, nullptr}, first = {1, &last};
  Empty empty;
  Box<Box<double>> boxes = {{0.25}};
  Point points[3] = {{1, 1.5f}, {2, 2.5f}, {3, 3.5f}};
  Point &chosen = points[number];
  Marker *derived = &marker;
  int(*row)[3] = grid + number;
  int (*function)(int) = twice;
  void *opaque = &runs[2];
  for (int i = 0; i < 300; i++) ramp[i] = i;
  keep(&marker), keep(&word), keep(&first), keep(&empty), keep(&boxes), keep(&calls), keep(&shapes::hidden);
  sink = limit; // declared
  sink += letter + byte + is_big + negative + huge + (int)wide + third + tenth + total + colour + stray + access;
  sink += (int)turn + chosen.x + derived->x + **row + function(counter) + *(int *)opaque + *name + weights[number];
  sink += shapes::corners + greeting[number] + calls++;
  return point;
}

#if defined(__CUDACC__) || defined(__HIP__)
#if !defined(__clang__) || defined(__HIP__)
__managed__ int managed = 11;
#else
__device__ int managed = 11;
#endif
extern __shared__ float dynamic[];

struct Shape {
  int sides = 3;
  __device__ virtual int area() const { return sides; }
};
struct Solid : virtual Shape {
  int height = 4;
  __device__ __forceinline__ Solid() {}
  __device__ int volume(int copies) const {
    auto stacked = [this, copies](int extra) {
      return height * copies + extra; // in the lambda
    };
    return stacked(1) * area(); // in the method
  }
};

__device__ __forceinline__ int neighbour(const int *tile, int index) {
  int right = tile[(index + 1) % 64];
  return right; // in the inlined call
}

__global__ void look(int *out, int scale, Point origin) {
  __shared__ int tile[64];
  int index = threadIdx.y * blockDim.x + threadIdx.x;
  tile[index] = 1000 * blockIdx.x + index;
  dynamic[index] = index + 0.5f;
  __syncthreads();
  int counter = 41; // after the barrier
  Point point = origin;
  if (blockIdx.x == 1 && index == 37) point = declare(1, origin, counter, "name");
  __half half = __float2half(1.5f);
  __half2 halves = __floats2half2_rn(0.1f, -2);
#ifdef __CUDACC__
  __nv_bfloat16 brain = __float2bfloat16(3.14159f);
  __nv_fp8_e4m3 tiny(448.0f);
  __nv_fp8x2_e5m2 tinies(make_float2(0.25f, -6));
  keep(&brain), keep(&tiny), keep(&tinies);
#endif
  float4 vector = make_float4(1, 2, 3, index);
  int *in_shared = &tile[index];
  Solid solid;
  int sum = 0;
  for (int i = 0; i < 3; i++) {
    sum += i; // in the loop
  }
  sum += neighbour(tile, index) + solid.volume(2) + managed; // in the kernel
  keep(&half), keep(&halves), keep(&vector);
  out[64 * blockIdx.x + index] = scale * sum + point.x + *in_shared;
}

#include <cstdio>

int main() {
  int *out, results[128];
  cudaMalloc(&out, sizeof results);
  cudaMemset(out, 0, sizeof results);
  look<<<2, dim3(16, 4), 64 * sizeof(float)>>>(out, 2, Point{6, -0.5f});
  cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
  printf("result %d\n", results[0]);
}
#else
int main() {
  int counter = 41;
  declare(1, Point{6, -0.5f}, counter, "name");
}
#endif
