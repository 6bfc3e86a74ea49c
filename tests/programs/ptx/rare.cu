// Instructions of sm_90 that compilers seldom choose, and atomics of unusual sizes.
#include <cuda/atomic>

#include "harness.cuh"

using u64 = unsigned long long;
constexpr int kBlocks = 6, kThreads = 70, kTotal = kBlocks * kThreads;

struct alignas(16) Pair {
  u64 low, high;
};

__device__ void count_in_both_halves(Pair* pair) {
  for (Pair seen = {0, 0};;) {
    Pair old = atomicCAS(pair, seen, Pair{seen.low + 1, seen.high + 3});
    if (old.low == seen.low && old.high == seen.high) return;
    seen = old;
  }
}

__global__ void count_wide(Pair* global, Pair* by_block) {
  __shared__ Pair shared;
  if (threadIdx.x == 0) shared = {0, 0};
  __syncthreads();
  count_in_both_halves(global);
  count_in_both_halves(&shared);
  __syncthreads();
  if (threadIdx.x == 0) by_block[blockIdx.x] = shared;
}

// Every value that is put in comes out whole, but for the one that stays.
__global__ void exchange_wide(Pair* cell, u64* sum) {
  u64 own = blockIdx.x * blockDim.x + threadIdx.x + 1;
  Pair old = atomicExch(cell, Pair{own, own << 32});
  atomicAdd(sum, old.high == old.low << 32 ? old.low : 1ull << 40);
}

__global__ void compare_high_half(Pair* cell) { atomicCAS(cell, Pair{0, 1}, Pair{5, 5}); }

TEST(atomics_on_128_bits_are_whole) {
  Buffer<Pair> counter(1), by_block(kBlocks), cell(1);
  Buffer<u64> sum(1);
  compare_high_half<<<1, 1>>>(counter);
  count_wide<<<kBlocks, kThreads>>>(counter, by_block);
  EXPECT_EQ(counter.at(0).low, kTotal);
  EXPECT_EQ(counter.at(0).high, 3 * kTotal);
  EXPECT_EQ(by_block.at(kBlocks - 1).high, 3 * kThreads);
  exchange_wide<<<kBlocks, kThreads>>>(cell, sum);
  EXPECT_EQ(sum.at(0) + cell.at(0).low, kTotal * (kTotal + 1) / 2);
}

__global__ void exchange_once(Pair* cell) {
  atomicExch(cell, Pair{1, 2});  // FAULT a_wide_atomic_is_misaligned
}

BUG(a_wide_atomic_is_misaligned) {
  Buffer<u64> words(4);
  exchange_once<<<1, 1>>>(reinterpret_cast<Pair*>(words + 1));
}

template <class T>
__global__ void count_narrow(T* cells, int count) {
  cuda::atomic_ref<T, cuda::thread_scope_device>(cells[threadIdx.x % count]).fetch_add(1);
}

// The library makes each of these from atomics on the whole word, which ends beyond the allocation.
TEST(narrow_atomics_reach_the_last_bytes_of_an_allocation) {
  for (int count : {1, 2, 3, 5, 7}) {
    Buffer<unsigned char> bytes(count);
    Buffer<unsigned short> halves(count);
    count_narrow<unsigned char><<<kBlocks, kThreads * 3>>>(bytes, count);
    count_narrow<unsigned short><<<kBlocks, kThreads * 3>>>(halves, count);
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(bytes.at(i), 3 * kTotal / count);
      EXPECT_EQ(halves.at(i), 3 * kTotal / count);
    }
  }
}

__global__ void swap_word(unsigned* word) {
  atomicCAS(word, 0, 0x10000);  // FAULT a_swap_changes_bytes_beyond_the_end
}

BUG(a_swap_changes_bytes_beyond_the_end) {
  Buffer<char> bytes(2);
  swap_word<<<1, 1>>>(reinterpret_cast<unsigned*>(&bytes[0]));
}

__global__ void add_smallest(unsigned* sums) {
  asm volatile("red.global.add.f32 [%0], 0f00000001;" ::"l"(sums));
  asm volatile("red.global.add.noftz.f32 [%0+4], 0f00000001;" ::"l"(sums));
}

TEST(an_atomic_sum_keeps_subnormals_only_on_request) {
  Buffer<unsigned> sums(2);
  add_smallest<<<1, 5>>>(sums);
  EXPECT_EQ(sums.at(0), 0);
  EXPECT_EQ(sums.at(1), 5);
}

__global__ void use_narrow_stack(unsigned* out) {
  for (unsigned round = 0; round < 100; ++round) {
    unsigned value;
    asm volatile(
        "{ .reg .u32 mark, place; stacksave.u32 mark; alloca.u32 place, 64;"
        "st.local.u32 [place+60], %1; ld.local.u32 %0, [place+60]; stackrestore.u32 mark; }"
        : "=r"(value)
        : "r"(round + threadIdx.x));
    out[threadIdx.x] += value;
  }
}

// Together the allocations are larger than the stack.
TEST(the_stack_is_saved_and_restored_through_32_bits) {
  Buffer<unsigned> out(40);
  use_narrow_stack<<<1, 40>>>(out);
  for (int t = 0; t < 40; ++t) EXPECT_EQ(out.at(t), 4950 + 100 * t);
}

__global__ void read_special(unsigned* out) {
  if (threadIdx.x != 1 || threadIdx.y != 2 || threadIdx.z != 3) return;
  u64 graph;
  asm("mov.v4.u32 {%0, %1, %2, %3}, %%tid;" : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3]));
  asm("mov.u32 %0, %%ntid.g;" : "=r"(out[4]));
  asm("mov.u32 %0, %%ntid.w;" : "=r"(out[5]));
  asm("mov.u32 %0, %%total_smem_size;" : "=r"(out[6]));
  asm("mov.u32 %0, %%aggr_smem_size;" : "=r"(out[7]));
  asm("mov.u64 %0, %%current_graph_exec;" : "=l"(graph));
  out[8] = graph;
}

TEST(special_registers_are_vectors_and_shared_memory_comes_in_units) {
  Buffer<unsigned> out(std::vector<unsigned>(9, 77));
  read_special<<<1, dim3(2, 5, 4), 130>>>(out);
  int reserved;
  CHECK(cudaDeviceGetAttribute(&reserved, cudaDevAttrReservedSharedMemoryPerBlock, 0));
  int expected[] = {1, 2, 3, 0, 5, 0, 256, 256 + reserved, 0};
  for (int i = 0; i < 9; ++i) EXPECT_EQ(out.at(i), expected[i]);
}

__global__ void multiply_without_carries(u64* out, u64 a, u64 b, u64 c) {
  asm("clmad.lo.u64 %0, %1, %2, %3;" : "=l"(out[0]) : "l"(a), "l"(b), "l"(c));
  asm("clmad.hi.u64 %0, %1, %2, %3;" : "=l"(out[1]) : "l"(a), "l"(b), "l"(c));
}

// As polynomials over two elements, (x^63 + x + 1)(x^2 + x) is x^65 + x^64 + x^3 + x.
TEST(a_product_can_be_without_carries) {
  Buffer<u64> out(2);
  multiply_without_carries<<<1, 1>>>(out, 1ull << 63 | 3, 6, 0b110);
  EXPECT_EQ(out.at(0), 0b1010 ^ 0b110);
  EXPECT_EQ(out.at(1), 0b11 ^ 0b110);
}

__global__ void fuse_guarded(unsigned* out, unsigned a, unsigned b, unsigned c) {
  asm("fma.rn.oob.f16x2 %0, %1, %2, %3;" : "=r"(out[0]) : "r"(a), "r"(b), "r"(c));
  asm("fma.rn.oob.f16x2 %0, %1, %2, %3;" : "=r"(out[1]) : "r"(b), "r"(a), "r"(c));
}

// As halves, 0x3c00 is 1, 0x4000 is 2, 0x4200 is 3 and 0x4700 is 7. A tensor copy fills in 0x7ff7.
TEST(only_the_nan_of_a_tensors_outside_makes_a_product_zero) {
  Buffer<unsigned> out(2);
  fuse_guarded<<<1, 1>>>(out, 0x7ff74000, 0x42004200, 0x3c003c00);
  for (int i : {0, 1}) EXPECT_EQ(out.at(i), 0x00004700);
  fuse_guarded<<<1, 1>>>(out, 0x7e007ff7, 0x42004200, 0x3c003c00);
  for (int i : {0, 1}) EXPECT_EQ(out.at(i), 0x7fff0000);
}

__global__ void spell_tersely(float* out) {
  asm volatile(
      "{ .shared .f32 part<2>; .reg .f32 x<2>; st.shared.f32 [part0], .5; st.shared.f32 [part1], -.25e+1;"
      "ld.shared.f32 x0, [part0]; ld.shared.f32 x1, [part1]; add.f32 %0, x0, x1; }"
      : "=f"(*out));
}

TEST(variables_can_be_numbered_and_fractions_can_start_with_their_point) {
  Buffer<float> out(1);
  spell_tersely<<<1, 1>>>(out);
  EXPECT_EQ(out.at(0), -2);
}
