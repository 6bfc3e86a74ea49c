// Correct kernels whose machine code looks as if it might not be, and parts of the language that need the runtime.
#include <array>

#include "../ptx/harness.cuh"

constexpr int kBlock = 128;

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The compiler loads `own` in every thread, and then chooses.
__global__ void chosen_load(const int* in, int* out) {
  __shared__ int own;
  int t = threadIdx.x;
  if (t == 0) own = in[0] + 7;
  __builtin_amdgcn_wave_barrier();
  out[t] = t < 16 ? own : t;
}

#ifdef __OPTIMIZE__
TEST(a_load_that_the_compiler_made_early_races_with_nothing) {
  Buffer<int> in(1), out(kBlock);
  chosen_load<<<1, kBlock>>>(in, out);
  EXPECT_EQ(out.at(15) + out.at(100), 107);
}

// Every thread loads, and only those that nobody disturbs keep what they got.
__global__ void unused_by_most(int* out) {
  __shared__ int words[kBlock];
  int t = threadIdx.x;
  words[t] = t;
  int value = 3 * words[t % 16];
  asm volatile("" : "+v"(value));
  if (t < 16) out[t] = value;
}

TEST(a_read_that_only_other_lanes_use_is_no_race) {
  Buffer<int> out(16);
  unused_by_most<<<1, kBlock>>>(out);
  EXPECT_EQ(out.at(15), 45);
}
#endif

// The last loads and stores of the early return are those of the other threads too.
__global__ void copy_or_mirror(const int* in, int* out, int size) {
  __shared__ int places[kBlock];
  int t = threadIdx.x;
  if (t >= size) {
    out[t] = 2 * in[t];
    return;
  }
  places[t] = t;
  __syncthreads();
  out[t] = 2 * in[places[size - 1 - t]];
}

TEST(lanes_may_load_and_store_as_they_leave_before_a_barrier) {
  Buffer<int> in(counting<int>(kBlock)), out(kBlock);
  copy_or_mirror<<<1, kBlock>>>(in, out, 100);
  EXPECT_EQ(out.at(0) + out.at(100), 398);
}

__global__ void exclusive_sums(const int* in, int* out, int size) {
  __shared__ int staged[32];
  int t = threadIdx.x;
  if (t < size) staged[t] = in[t];
  __syncthreads();
  int own = staged[t], sum = own;
  for (int step = 1; step < 32; step *= 2) {
    int before = __shfl_up(sum, step);
    if (t >= step) sum += before;
  }
  asm volatile("" : "+v"(sum));
  if (t <= size) out[t] = sum - own;
}

TEST(a_value_that_is_added_and_taken_away_leaves_no_trace) {
  Buffer<int> in(counting<int>(20)), out(21);
  exclusive_sums<<<1, 32>>>(in, out, 20);
  EXPECT_EQ(out.at(20), 190);
}

struct Fields {
  unsigned low : 3, middle : 9, flag : 1, high : 19;
};

// One element for each lane, which is vector code, and then one for the block, which is scalar code.
__global__ void fill_fields(Fields* __restrict__ each, Fields* __restrict__ one, int value) {
  each[threadIdx.x].middle = threadIdx.x;
  each[32 + threadIdx.x].flag = 1;
  if (threadIdx.x == 0) one->middle = value;
}

TEST(one_bit_field_of_a_new_word_may_be_filled_in) {
  Fields* fields;
  CHECK(hipMalloc(&fields, 65 * sizeof *fields));
  fill_fields<<<1, 32>>>(fields, fields + 64, 300);
  Fields found[65];
  CHECK(hipMemcpy(found, fields, sizeof found, hipMemcpyDeviceToHost));
  EXPECT_EQ(found[31].middle + found[63].flag + found[64].middle, 332);
}

struct Totals {
  float single;
  double wide;
  unsigned long long most;
  int least;
  unsigned bits, wraps;
  _Float16 halves[2];
  unsigned char bytes[4];
};

__device__ void add_half(_Float16* place, float value) {
  unsigned *word = reinterpret_cast<unsigned*>(size_t(place) & ~3), shift = size_t(place) % 4 * 8, old = *word, assumed;
  do {
    assumed = old;
    _Float16 sum = float(__builtin_bit_cast(_Float16, (unsigned short)(assumed >> shift))) + value;
    old = atomicCAS(word, assumed, assumed & ~(0xffff << shift) | __builtin_bit_cast(unsigned short, sum) << shift);
  } while (old != assumed);
}

__device__ void contribute(Totals& totals, int t) {
  atomicAdd(&totals.single, 1.0f);
  atomicAdd(&totals.wide, 0.5);
  atomicMax(&totals.most, (unsigned long long)t << 32);
  atomicMin(&totals.least, -t);
  atomicOr(&totals.bits, 1u << t % 32);
  atomicInc(&totals.wraps, 99);
  add_half(&totals.halves[t % 2], 1);
}

__global__ void many_atomics(Totals* all, Totals* each) {
  __shared__ Totals own;
  if (threadIdx.x == 0) own = Totals{};
  __syncthreads();
  contribute(own, threadIdx.x);
  contribute(*all, global_index());
  __syncthreads();
  if (threadIdx.x == 0) each[blockIdx.x] = own;
}

TEST(atomic_operations_of_every_type_work_in_both_memories) {
  Buffer<Totals> all(1), each(2);
  many_atomics<<<2, kBlock>>>(all, each);
  for (auto [found, count] : {std::pair(all.at(0), 2 * kBlock), std::pair(each.at(1), kBlock)}) {
    EXPECT_EQ(found.single + found.wide, 1.5 * count);
    EXPECT_EQ((found.most >> 32) - found.least, 2 * count - 2);
    EXPECT_EQ(found.bits + found.wraps, count % 100 - 1);
    EXPECT_EQ(__builtin_bit_cast(unsigned short, found.halves[1]), count == 128 ? 0x5400 : 0x5800);
  }
}

// The lock is taken and given back within one turn, which is how lanes in lockstep must do it.
__global__ void take_turns(int* lock, int* sum) {
  for (bool is_done = false; __any(!is_done);) {
    if (!is_done && atomicCAS(lock, 0, 1) == 0) {
      __threadfence();
      *sum += threadIdx.x;
      __threadfence();
      atomicExch(lock, 0);
      is_done = true;
    }
  }
}

TEST(lanes_of_a_wave_take_a_lock_in_turn) {
  Buffer<int> lock(1), sum(1);
  take_turns<<<2, 70>>>(lock, sum);
  EXPECT_EQ(sum.at(0), 69 * 70);
}

__global__ void between_waves(int* out) {
  __shared__ int data[32];
  __shared__ volatile int flag;
  int t = threadIdx.x;
  if (t == 0) flag = 0;
  __syncthreads();
  if (t >= 96) {
    data[t - 96] = t;
    __threadfence_block();
    if (t == 96) flag = 1;
  } else if (t < 32) {
    while (flag == 0) {}
    __threadfence_block();
    out[t] = data[31 - t];
  }
}

TEST(a_flag_in_lds_hands_data_to_another_wave) {
  Buffer<int> out(32);
  between_waves<<<1, kBlock>>>(out);
  EXPECT_EQ(out.at(0), 127);
}

__device__ unsigned arrived;
__device__ volatile unsigned phase;

__device__ void meet() {
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned before = phase;
    __threadfence();
    if (atomicAdd(&arrived, 1) == gridDim.x - 1) {
      atomicExch(&arrived, 0);
      __threadfence();
      phase = before + 1;
    }
    while (phase == before) {}
    __threadfence();
  }
  __syncthreads();
}

__global__ void rotate_twice(int* values) {
  for (int round = 0; round < 2; ++round) {
    int next = values[(global_index() + 100) % (3 * kBlock)];
    meet();
    values[global_index()] = next;
    meet();
  }
}

TEST(a_barrier_of_the_programs_own_orders_blocks) {
  Buffer<int> values(counting<int>(3 * kBlock));
  rotate_twice<<<3, kBlock>>>(values);
  EXPECT_EQ(values.at(200), 16);
}

struct Shape {
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
};

struct Strip : Shape {
  std::array<char, 5> widths = {1, 2, 3, 4, 5};
  __device__ int area() const override { return widths[threadIdx.x % 5]; }
};

__global__ void areas(int* out) {
  Square square(threadIdx.x);
  Strip strip;
  const Shape* volatile shape = threadIdx.x % 2 ? static_cast<Shape*>(&square) : &strip;
  out[threadIdx.x] = shape->area();
}

TEST(lanes_call_different_virtual_functions) {
  Buffer<int> out(70);
  areas<<<1, 70>>>(out);
  EXPECT_EQ(out.at(69) + out.at(68), 69 * 69 + 4);
}

// On gfx1100 the move between lanes becomes part of the mixed multiply-add.
__global__ void mix_with_neighbour(float* out) {
  _Float16 own = threadIdx.x, two = out[0] + 2;
  int bits = __builtin_amdgcn_update_dpp(0, __builtin_bit_cast(unsigned short, own), 0x111, 0xf, 0xf, true);
  float sum;
#ifdef __gfx1100__
  asm volatile("s_nop 4\nv_fma_mix_f32_e64_dpp %0, %1, %2, %1 op_sel_hi:[1,1,1] row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1"
               : "=v"(sum) : "v"(own), "v"(two));
#else
  sum = fmaf(__builtin_bit_cast(_Float16, (unsigned short)bits), two, own);
#endif
  out[1 + threadIdx.x] = sum;
}

TEST(a_mixed_multiply_add_takes_a_source_from_another_lane) {
  Buffer<float> out(33);
  mix_with_neighbour<<<1, 32>>>(out);
  EXPECT_EQ(100 * out.at(1 + 16) + out.at(1 + 17), 1600 + 49);
}

__global__ void uniform_word(const char* __restrict__ bytes, int offset, int* __restrict__ out) {
  out[threadIdx.x] = *reinterpret_cast<const int*>(bytes + offset);  // FAULT scalar_misaligned
}

BUG(scalar_misaligned) {
  Buffer<char> bytes(16);
  Buffer<int> out(4);
  uniform_word<<<1, 4>>>(bytes, 2, out);
}

__global__ void chosen_by_all(const int* in, int* out) {
  __shared__ int own;
  int t = threadIdx.x;
  if (t == 0) own = in[0] + 7;  // FAULT chosen_by_another_wave
  __builtin_amdgcn_wave_barrier();
  out[t] = t != 100 ? t : own + 1;  // FAULT chosen_by_another_wave
}

BUG(chosen_by_another_wave) {
  Buffer<int> in(1), out(kBlock);
  chosen_by_all<<<1, kBlock>>>(in, out);
}

__global__ void note_lanes(unsigned* out) {
  __shared__ unsigned seen;
  atomicOr(&seen, 1 << threadIdx.x);  // FAULT set_never_cleared
  __syncthreads();
  *out = __popc(seen);
}

BUG(set_never_cleared) {
  Buffer<unsigned> out(1);
  note_lanes<<<1, 20>>>(out);
}
