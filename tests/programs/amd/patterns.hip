// Kernels as people write them. With `kBug`, each has one of the usual mistakes, on the lines that carry its name.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "../ptx/harness.cuh"

constexpr int kBlock = 256, kTile = 16;

// Runs the body as a test without its mistake, and under `bad_NAME` with it.
#define PATTERN(name)                                 \
  template <bool kBug> static void name##_run();      \
  TEST(name) { name##_run<false>(); }                 \
  BUG(bad_##name) { name##_run<true>(); }             \
  template <bool kBug> static void name##_run()
#define RIGHT(actual, expected) \
  if (!kBug) EXPECT_EQ(actual, expected)

template <class T> T* unwritten(size_t count) {
  T* memory;
  CHECK(hipMalloc(&memory, count * sizeof(T)));
  return memory;
}

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <bool kBug> __global__ void tree_sum(const int* in, int* out) {
  __shared__ int sums[kBlock];
  int t = threadIdx.x;
  sums[t] = in[global_index()];
  __syncthreads();
  for (int step = kBlock / 2; step > 0; step /= 2) {
    if (t < step) sums[t] += sums[t + step];  // FAULT tree
    if (!kBug) __syncthreads();
  }
  if (t == 0) atomicAdd(out, sums[0]);
}

PATTERN(tree) {
  Buffer<int> in(counting<int>(512)), out(1);
  tree_sum<kBug><<<2, kBlock>>>(in, out);
  RIGHT(out.at(0), 511 * 256);
}

template <bool kBug> __global__ void transpose_tiles(const float* in, float* out, int side) {
  __shared__ float tile[kTile][kTile + 1];
  int x = blockIdx.x * kTile, y = blockIdx.y * kTile;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * side + x + threadIdx.x];  // FAULT transpose
  if (!kBug) __syncthreads();
  out[(x + threadIdx.y) * side + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  // FAULT transpose
}

PATTERN(transpose) {
  Buffer<float> in(counting<float>(32 * 32)), out(32 * 32);
  transpose_tiles<kBug><<<dim3(2, 2), dim3(kTile, kTile)>>>(in, out, 32);
  RIGHT(out.at(20 * 32 + 3), 3 * 32 + 20);
}

// Squares a matrix whose side is no multiple of the tile's.
template <bool kWaits, bool kPads> __global__ void square(const float* in, float* out, int side) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int first = 0; first < side; first += kTile) {
    left[y][x] = row < side && first + x < side ? in[row * side + first + x] : 0;
    bool is_inside = first + y < side && column < side;
    if (is_inside || kPads) right[y][x] = is_inside ? in[(first + y) * side + column] : 0;
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[y][k] * right[k][x];  // FAULT next_tile ragged_tile
    if (kWaits) __syncthreads();
  }
  if (row < side && column < side) out[row * side + column] = sum;
}

PATTERN(next_tile) {
  Buffer<float> in(std::vector<float>(20 * 20, 2)), out(20 * 20);
  square<!kBug, true><<<dim3(2, 2), dim3(kTile, kTile)>>>(in, out, 20);
  RIGHT(out.at(399), 80);
}

PATTERN(ragged_tile) {
  Buffer<float> in(std::vector<float>(10 * 10, 2)), out(10 * 10);
  square<true, !kBug><<<1, dim3(kTile, kTile)>>>(in, out, 10);
  RIGHT(out.at(99), 40);
}

template <bool kIsAtomic, bool kWaits> __global__ void count_bytes(const unsigned char* in, int size, unsigned* out) {
  __shared__ unsigned bins[kBlock];
  bins[threadIdx.x] = 0;  // FAULT early_count
  if (kWaits) __syncthreads();
  for (int i = global_index(); i < size; i += gridDim.x * blockDim.x) {
    if (kIsAtomic) atomicAdd(&bins[in[i] / 4], 1);  // FAULT early_count
    else ++bins[in[i] / 4];                         // FAULT plain_count
  }
  __syncthreads();
  if (bins[threadIdx.x]) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

template <bool kIsAtomic, bool kWaits> unsigned count_of_zeros() {
  Buffer<unsigned char> in(counting<unsigned char>(1030));
  Buffer<unsigned> out(kBlock);
  count_bytes<kIsAtomic, kWaits><<<2, kBlock>>>(in, 1030, out);
  return out.at(0);
}

PATTERN(plain_count) {
  unsigned count = count_of_zeros<!kBug, true>();
  RIGHT(count, 20);
}

PATTERN(early_count) {
  unsigned count = count_of_zeros<true, !kBug>();
  RIGHT(count, 20);
}

__global__ void count_threads(int* count, bool is_atomic) {
  if (is_atomic) atomicAdd(count, 1);
  else *count += 1;  // FAULT one_wave_counts
}

PATTERN(one_wave_counts) {
  Buffer<int> count(1);
  count_threads<<<1, 32>>>(count, !kBug);
  RIGHT(count.at(0), 32);
}

// Every lane moves the end of the queue on by as many as the wave has added.
__global__ void enqueue_odd(const int* in, int* queue, int* end) {
  for (int round = 0; round < 2; ++round) {
    int value = in[32 * round + threadIdx.x], first = *end;
    unsigned odd = __ballot(value % 2);
    *end = first + __popc(odd);
    if (value % 2) queue[first + __popc(odd & ((1u << threadIdx.x) - 1))] = value;
  }
}

TEST(a_wave_may_advance_a_shared_count_by_its_vote) {
  Buffer<int> in(counting<int>(64)), queue(32), end(1);
  enqueue_odd<<<1, 32>>>(in, queue, end);
  EXPECT_EQ(queue.at(31), 63);
}

template <class T> __device__ T wave_sum(T value) {
  for (int step = warpSize / 2; step > 0; step /= 2) value += __shfl_down(value, step);
  return value;
}

// Only the first thread gets the sum.
template <bool kGuards = true> __device__ float block_sum(float value) {
  __shared__ float partial[64];
  int lane = threadIdx.x % warpSize, wave = threadIdx.x / warpSize;
  value = wave_sum(value);
  if (lane == 0) partial[wave] = value;
  __syncthreads();
  value = !kGuards || threadIdx.x < blockDim.x / warpSize ? partial[lane] : 0;  // FAULT few_waves
  return wave == 0 ? wave_sum(value) : 0;
}

template <bool kIsAtomic, bool kGuards> __global__ void total(const float* in, float* out) {
  float sum = block_sum<kGuards>(in[global_index()]);
  if (threadIdx.x > 0) return;
  if (kIsAtomic) atomicAdd(out, sum);
  else *out += sum;  // FAULT plain_total
}

PATTERN(plain_total) {
  Buffer<float> in(counting<float>(1024)), out(1);
  total<!kBug, true><<<4, kBlock>>>(in, out);
  RIGHT(out.at(0), 1023 * 512);
}

PATTERN(few_waves) {
  Buffer<float> in(counting<float>(256)), out(1);
  total<true, !kBug><<<1, kBlock>>>(in, out);
  RIGHT(out.at(0), 255 * 128);
}

template <bool kBug> __global__ void softmax_rows(const __half* in, float* out, int width) {
  __shared__ float shared_sum;
  in += blockIdx.x * width, out += blockIdx.x * width;
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += expf(__half2float(in[i]));
  sum = block_sum(sum);
  if (threadIdx.x == 0) shared_sum = sum;  // FAULT softmax
  if (!kBug) __syncthreads();
  float whole = shared_sum;  // FAULT softmax
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] = expf(__half2float(in[i])) / whole;
}

PATTERN(softmax) {
  Buffer<unsigned short> zeros(2 * 301);
  Buffer<float> out(2 * 301);
  softmax_rows<kBug><<<2, kBlock>>>(reinterpret_cast<__half*>(+zeros), out, 301);
  RIGHT(out.at(601) == 1.0f / 301, true);
}

template <bool kBug> __global__ void scan_in_place(int* values) {
  extern __shared__ int sums[];
  int t = threadIdx.x;
  sums[t] = values[t];
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    int before = t >= step ? sums[t - step] : 0;  // FAULT scan
    if (!kBug) __syncthreads();
    sums[t] += before;  // FAULT scan
  }
  values[t] = sums[t];
}

PATTERN(scan) {
  Buffer<int> values(counting<int>(200));
  scan_in_place<kBug><<<1, 200, 200 * sizeof(int)>>>(values);
  RIGHT(values.at(199), 199 * 100);
}

__global__ void smooth(const double* in, double* out, int size, int margin) {
  int i = global_index();
  if (i < margin || i >= size - 1) return;
  out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;  // FAULT in_place halo
}

PATTERN(in_place) {
  Buffer<double> in(counting<double>(700)), out(700);
  smooth<<<3, kBlock>>>(in, kBug ? in : out, 700, 1);
  RIGHT(out.at(698), 698);
}

PATTERN(halo) {
  Buffer<double> in(counting<double>(100)), out(100);
  smooth<<<1, 128>>>(in, out, 100, !kBug);
  RIGHT(out.at(1), 1);
}

template <bool kBug> __global__ void sort_block(int* keys) {
  __shared__ int sorted[kBlock];
  int t = threadIdx.x;
  sorted[t] = keys[t];
  __syncthreads();
  for (int run = 2; run <= kBlock; run *= 2) {
    for (int step = run / 2; step > 0; step /= 2) {
      if ((t ^ step) > t) {
        int low = sorted[t], high = sorted[t ^ step];
        if ((low > high) == ((t & run) == 0)) sorted[t] = high, sorted[t ^ step] = low;
        if (kBug) __syncthreads();  // FAULT bitonic
      }
      if (!kBug) __syncthreads();
    }
  }
  keys[t] = sorted[t];
}

PATTERN(bitonic) {
  std::vector<int> shuffled = counting<int>(kBlock);
  for (int& key : shuffled) key = key * 77 % kBlock;
  Buffer<int> keys(shuffled);
  sort_block<kBug><<<1, kBlock>>>(keys);
  for (int i = 0; i < kBlock; i += 15) RIGHT(keys.at(i), i);
}

template <bool kBug> __global__ void reverse_chunks(const int* in, int* out, int size) {
  __shared__ int chunk[kBlock];
  int t = threadIdx.x, end = kBug ? size : (size + kBlock - 1) / kBlock * kBlock, sum = 0;
  for (int i = t; i < end; i += kBlock) {
    chunk[t] = i < size ? in[i] : 0;
    __syncthreads();  // FAULT strided_loop
    sum += chunk[kBlock - 1 - t];
    __syncthreads();
  }
  out[t] = sum;
}

PATTERN(strided_loop) {
  Buffer<int> in(counting<int>(300)), out(kBlock);
  reverse_chunks<kBug><<<1, kBlock>>>(in, out, 300);
  RIGHT(out.at(255), 256);
}

template <bool kBug> __global__ void shift_down(const int* in, int* out, int size) {
  __shared__ int staged[kBlock];
  int t = threadIdx.x;
  if (t < size) {
    staged[t] = in[t];
    if (kBug) __syncthreads();  // FAULT guarded_barrier
  }
  if (!kBug) __syncthreads();
  out[t] = t + 1 < size ? staged[t + 1] : 0;
}

PATTERN(guarded_barrier) {
  Buffer<int> in(counting<int>(100)), out(kBlock);
  shift_down<kBug><<<1, kBlock>>>(in, out, 100);
  RIGHT(out.at(63), 64);
}

// The lanes that leave go round every barrier, which must not hide the one that is wrong.
template <bool kBug> __global__ void add_in_rounds(const int* in, int* out, int size) {
  __shared__ int sums[kBlock];
  int t = threadIdx.x;
  if (t >= size) return;
  sums[t] = 0;
#pragma unroll
  for (int round = 0; round < 12; ++round) {
    sums[t] += in[round];
    __syncthreads();
  }
  if (t < 10) {
    sums[t] += in[t];
    if (kBug) __syncthreads();  // FAULT late_barrier
  }
  if (!kBug) __syncthreads();
  out[t] = sums[t];
}

PATTERN(late_barrier) {
  Buffer<int> in(counting<int>(100)), out(kBlock);
  add_in_rounds<kBug><<<1, kBlock>>>(in, out, 20);
  RIGHT(out.at(3), 69);
}

// Compilers merge the two stores into one, which the lanes that left then reach together with the others.
__global__ void leave_early(int* out, int size) {
  __shared__ int staged[kBlock];
  int t = threadIdx.x;
  if (t >= size) {
    out[t] = -1;
    return;
  }
  staged[t] = t;
  __syncthreads();
  out[t] = staged[size - 1 - t];
}

TEST(lanes_may_store_and_leave_before_a_barrier) {
  Buffer<int> out(kBlock);
  leave_early<<<1, kBlock>>>(out, 100);
  EXPECT_EQ(out.at(0) + out.at(100), 98);
}

template <bool kBug> __global__ void scale_by_fours(float* values, int size) {
  int i = 4 * global_index();
  if (kBug ? i < size : i + 3 < size) {
    float4 four = *reinterpret_cast<float4*>(values + i);  // FAULT vector_tail
    *reinterpret_cast<float4*>(values + i) = make_float4(2 * four.x, 2 * four.y, 2 * four.z, 2 * four.w);
  } else {
    for (; i < size; ++i) values[i] *= 2;
  }
}

PATTERN(vector_tail) {
  Buffer<float> values(counting<float>(1001));
  scale_by_fours<kBug><<<1, kBlock>>>(values, 1001);
  RIGHT(values.at(1000), 2000);
}

// The whole wave reads each weight, which makes it a scalar load.
__global__ void weigh(const int* __restrict__ weights, int count, int* __restrict__ out) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += weights[i] * threadIdx.x;  // FAULT one_too_many
  out[threadIdx.x] = sum;
}

PATTERN(one_too_many) {
  Buffer<int> weights(counting<int>(15)), out(2);
  weigh<<<1, 2>>>(weights, 15 + kBug, out);
  RIGHT(out.at(1), 105);
}

template <int kCount> __global__ void sum_first(const int* __restrict__ in, int* __restrict__ out) {
  int sum = 0;
  for (int i = 0; i < kCount; ++i) sum += in[i];  // FAULT unrolled_overrun
  *out = sum;
}

PATTERN(unrolled_overrun) {
  Buffer<int> in(counting<int>(7)), out(1);
  sum_first<7 + kBug><<<1, 1>>>(in, out);
  RIGHT(out.at(0), 21);
}

template <bool kBug> __global__ void differences(const int* in, int* out) {
  __shared__ int staged[kBlock + !kBug];
  int t = threadIdx.x;
  staged[t + 1] = in[t];  // FAULT short_tile
  if (t == 0) staged[0] = 0;
  __syncthreads();
  out[t] = in[t] - staged[t];
}

PATTERN(short_tile) {
  Buffer<int> in(counting<int>(kBlock)), out(kBlock);
  differences<kBug><<<1, kBlock>>>(in, out);
  RIGHT(out.at(255), 1);
}

__global__ void sparse_rows(const int* starts, const int* columns, const float* x, float* y, int rows) {
  int row = global_index();
  if (row >= rows) return;
  float sum = y[row];  // FAULT never_cleared
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += x[columns[i]];
  y[row] = sum;
}

PATTERN(never_cleared) {
  Buffer<int> starts(std::vector<int>{0, 2, 2, 5}), columns(std::vector<int>{0, 2, 0, 1, 2});
  Buffer<float> x(std::vector<float>{1, 10, 100}), y(3);
  sparse_rows<<<1, 64>>>(starts, columns, x, kBug ? unwritten<float>(3) : y, 3);
  RIGHT(y.at(2), 111);
}

template <bool kBug> __global__ void greatest(const float* in, float* most) {
  float value = in[global_index()];
  if (kBug) {
    if (value > *most) *most = value;  // FAULT plain_maximum
    return;
  }
  int *word = reinterpret_cast<int*>(most), old = *word, assumed;
  do {
    assumed = old;
    old = atomicCAS(word, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (old != assumed);
}

PATTERN(plain_maximum) {
  Buffer<float> in(counting<float>(256)), most(1);
  greatest<kBug><<<2, 128>>>(in, most);
  RIGHT(most.at(0), 255);
}

template <bool kBug> __global__ void locked_sum(int* lock, int* sum) {
  if (threadIdx.x > 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {}
  if (!kBug) __threadfence();
  *sum += blockIdx.x;  // FAULT unfenced_lock
  if (!kBug) __threadfence();
  atomicExch(lock, 0);
}

PATTERN(unfenced_lock) {
  Buffer<int> lock(1), sum(1);
  locked_sum<kBug><<<10, 64>>>(lock, sum);
  RIGHT(sum.at(0), 45);
}

// Every thread that finds something sets one flag, and several may give a vertex its level.
__global__ void expand(const int* next, int* levels, int level, bool* changed, int size) {
  int v = global_index();
  if (v >= size || levels[size * (level % 2) + v] != level) return;
  levels[size * (1 - level % 2) + next[v]] = level + 1;
  *changed = true;
}

TEST(equal_stores_to_a_flag_are_no_race) {
  Buffer<int> next(300), levels(600);
  Buffer<char> changed(1);
  expand<<<2, kBlock>>>(next, levels, 0, reinterpret_cast<bool*>(+changed), 300);
  EXPECT_EQ(levels.at(300) + changed.at(0), 2);
}

__global__ void keep_even(const int* in, int* out, int* count) {
  int value = in[global_index()], lane = __lane_id(), first = 0;
  unsigned long long keepers = __ballot(value % 2 == 0);
  if (value % 2) return;
  int leader = __ffsll(keepers) - 1;
  if (lane == leader) first = atomicAdd(count, __popcll(keepers));
  out[__shfl(first, leader) + __popcll(keepers & ((1ull << lane) - 1))] = value;
}

TEST(a_wave_takes_its_places_with_one_atomic_operation) {
  Buffer<int> in(counting<int>(200)), out(100), count(1);
  keep_even<<<2, 100>>>(in, out, count);
  int sum = 0;
  for (int i = 0; i < 100; ++i) sum += out.at(i);
  EXPECT_EQ(sum, 9900);
}

__global__ void volatile_tail(const int* in, int* out) {
  __shared__ int sums[64];
  volatile int* tail = sums;
  int t = threadIdx.x;
  sums[t] = in[t];
#if defined(__gfx1100__) && !defined(__OPTIMIZE__)
  // clang 19 cannot build the device library's votes for this target without optimising.
  int odd = 32, any = 1, all = 0;
  __syncthreads();
#else
  int odd = __syncthreads_count(in[t] % 2), any = __syncthreads_or(t == 63), all = __syncthreads_and(t > 0);
#endif
  if (t >= 32) return;
  for (int step = 32; step > 0; step /= 2) tail[t] = tail[t] + tail[t + step];
  if (t == 0) *out = tail[0] + 10000 * (odd + any + all);
}

TEST(a_wave_reduces_in_lockstep_after_barriers_that_vote) {
  Buffer<int> in(counting<int>(64)), out(1);
  volatile_tail<<<1, 64>>>(in, out);
  EXPECT_EQ(out.at(0), 63 * 32 + 330000);
}

struct Particle {
  bool is_alive;
  double position;
  float3 velocity;
  short age;
};

__device__ __attribute__((noinline)) Particle moved(Particle particle) {
  if (particle.is_alive) particle.position += particle.velocity.y, ++particle.age;
  return particle;
}

__global__ void step_particles(Particle* particles, double* out, int count) {
  __shared__ Particle staged[100];
  int t = threadIdx.x;
  Particle own;
  own.is_alive = t % 2;
  own.position = t;
  if (own.is_alive) own.velocity = make_float3(0, 0.5f, 0), own.age = 0;
  if (t < count) staged[t] = moved(own);
  __syncthreads();
  if (t < count) particles[t] = staged[count - 1 - t], out[t] = particles[t].position;
}

TEST(padding_and_unset_fields_are_copied_without_complaint) {
  Buffer<double> out(70);
  step_particles<<<1, 128>>>(unwritten<Particle>(70), out, 70);
  EXPECT_EQ(out.at(0) + out.at(1), 69.5 + 68);
}

// Lanes beyond the end compute with whatever LDS holds, and keep nothing.
__global__ void idle_lanes(const float* in, float* out, int size) {
  __shared__ float staged[kBlock];
  int t = threadIdx.x;
  if (t < size) staged[t] = in[t];
  __syncthreads();
  float mixed = __shfl_xor(sqrtf(fmaxf(staged[t], 0)) / 2, 1);
  if (t < size) out[t] = mixed;
}

TEST(what_idle_lanes_compute_is_not_reported) {
  Buffer<float> in(counting<float>(70)), out(70);
  idle_lanes<<<1, kBlock>>>(in, out, 70);
  EXPECT_EQ(out.at(65), 4);
}

__global__ void in_groups(int* out) {
  namespace cg = cooperative_groups;
  __shared__ int staged[128];
  auto block = cg::this_thread_block();
  auto tile = cg::tiled_partition<16>(block);
  int t = block.thread_rank(), sum = t;
  for (int step = tile.size() / 2; step > 0; step /= 2) sum += tile.shfl_down(sum, step);
  staged[t] = tile.shfl(sum, 0);
  tile.sync();
  sum = staged[t ^ 1];
  block.sync();
  if (t % 4 == 0) sum += 10000 * cg::coalesced_threads().thread_rank();
  out[t] = sum + staged[127 - t];
}

TEST(tiles_and_coalesced_groups_rank_and_exchange) {
  Buffer<int> out(128);
  in_groups<<<1, 128>>>(out);
  EXPECT_EQ(out.at(12), 30000 + 120 + (112 * 16 + 120));
}

// Each block takes a ticket, waits for the sum of those before it, and passes on its own.
__global__ void chained_scan(const int* in, int* out, int* ticket, volatile int* sums, int* flags) {
  __shared__ int place, before, own;
  if (threadIdx.x == 0) place = atomicAdd(ticket, 1), own = 0;
  __syncthreads();
  atomicAdd(&own, in[place * blockDim.x + threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) {
    while (place > 0 && atomicAdd(&flags[place - 1], 0) == 0) {}
    __threadfence();
    before = place > 0 ? sums[place - 1] : 0;
    sums[place] = before + own;
    __threadfence();
    atomicExch(&flags[place], 1);
  }
  __syncthreads();
  out[place * blockDim.x + threadIdx.x] = before;
}

TEST(blocks_pass_a_sum_along) {
  Buffer<int> in(std::vector<int>(640, 1)), out(640), ticket(1), sums(5), flags(5);
  chained_scan<<<5, 128>>>(in, out, ticket, sums, flags);
  EXPECT_EQ(out.at(639), 512);
}

__device__ unsigned arrivals;

__global__ void last_block_sums(const float* in, float* partial, float* out) {
  __shared__ bool is_last;
  float sum = block_sum(in[global_index()]);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&arrivals, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  sum = block_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
  if (threadIdx.x == 0) *out = sum, arrivals = 0;
}

TEST(the_last_block_sums_what_the_others_left) {
  Buffer<float> in(counting<float>(1024)), out(1);
  last_block_sums<<<4, kBlock>>>(in, unwritten<float>(4), out);
  EXPECT_EQ(out.at(0), 1023 * 512);
}

__constant__ char kSteps[3] = {1, 2, 3};

// Compilers widen these loads to whole words and to powers of two.
__global__ void odd_sizes(const int3* __restrict__ triple, const char* __restrict__ text, int* __restrict__ out) {
  int3 three = *static_cast<const int3*>(__builtin_assume_aligned(triple, 16));
  text = static_cast<const char*>(__builtin_assume_aligned(text, 4));
  out[threadIdx.x] = three.x + three.y + three.z + text[4] + kSteps[blockIdx.x + 2];
}

TEST(loads_of_odd_sizes_stay_in_bounds) {
  Buffer<int> triple(std::vector<int>{1, 2, 3}), out(1);
  Buffer<char> text(counting<char>(5));
  odd_sizes<<<1, 1>>>(reinterpret_cast<int3*>(+triple), text, out);
  EXPECT_EQ(out.at(0), 13);
}

__global__ void insert_keys(unsigned long long* table, int slots, int* counts) {
  unsigned long long key = 1 + global_index() % 37;
  for (int slot = key * 11 % slots;; slot = (slot + 1) % slots) {
    unsigned long long found = atomicCAS(&table[slot], 0, key);
    if (found == 0 || found == key) return void(atomicAdd(&counts[key - 1], 1));
  }
}

TEST(threads_fill_a_hash_table) {
  Buffer<unsigned long long> table(44);
  Buffer<int> counts(37);
  insert_keys<<<2, 185>>>(table, 44, counts);
  EXPECT_EQ(counts.at(36), 10);
}
