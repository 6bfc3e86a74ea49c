// The two warps that share a wave of 64 lanes, when they do different things. Also a variable that the host sets.
#include "../ptx/harness.cuh"

constexpr int kThreads = 160;

__constant__ int rounds_of_warp[kThreads / 32];

__global__ void stay_in_the_warp(unsigned* out) {
  int t = threadIdx.x, warp = t / 32;
  unsigned below;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  out += 8 * t;
  out[0] = __shfl_sync(kFullWarp, t, 37);
  out[1] = __shfl_up_sync(kFullWarp, t, 2);
  out[2] = __shfl_down_sync(kFullWarp, t, 2);
  out[3] = __ballot_sync(kFullWarp, t % 32 <= warp);
  out[4] = __any_sync(kFullWarp, t == 33) + 2 * __all_sync(kFullWarp, t != 64);
  out[5] = __match_any_sync(kFullWarp, t % 2);
  out[6] = below;
  out[7] = warp % 2 ? __activemask() : 0;
}

TEST(shuffles_votes_and_masks_see_only_their_own_warp) {
  Buffer<unsigned> out(8 * kThreads);
  stay_in_the_warp<<<1, kThreads>>>(out);
  for (unsigned t = 0; t < kThreads; ++t) {
    unsigned warp = t / 32, lane = t % 32;
    unsigned expected[] = {32 * warp + 5,    lane < 2 ? t : t - 2,           lane > 29 ? t : t + 2,
                           (2u << warp) - 1, (warp == 1) + 2u * (warp != 2), 0x55555555u << t % 2,
                           (1u << lane) - 1, warp % 2 ? kFullWarp : 0};
    for (int i = 0; i < 8; ++i) EXPECT_EQ(out.at(8 * t + i), expected[i]);
  }
}

__global__ void rotate(int* out) {
  int value = threadIdx.x;
  for (int round = 0; round < rounds_of_warp[threadIdx.x / 32]; ++round) value = __shfl_sync(kFullWarp, value, threadIdx.x + 1);
  out[threadIdx.x] = __shfl_xor_sync(kFullWarp, value, 1);
}

TEST(each_warp_shuffles_as_often_as_it_likes) {
  const int rounds[] = {3, 0, 1, 9, 2};
  CHECK(cudaMemcpyToSymbol(rounds_of_warp, rounds, sizeof rounds));
  Buffer<int> out(kThreads);
  rotate<<<1, kThreads>>>(out);
  for (int t = 0; t < kThreads; ++t) EXPECT_EQ(out.at(t), t / 32 * 32 + ((t ^ 1) + rounds[t / 32]) % 32);
}

// The first warp fills a tile in each round, and the others read it in a loop of their own.
__global__ void specialise(int rounds, int* out) {
  __shared__ int tile[32];
  int t = threadIdx.x;
  if (t < 32) {
    for (int round = 1; round <= rounds; ++round) {
      tile[t] = round * t;
      asm volatile("bar.sync 0; // filled\nbar.sync 0;" ::: "memory");
    }
  } else {
    for (int round = 1; round <= rounds; ++round) {
      asm volatile("bar.sync 0; // full" ::: "memory");
      out[t] += tile[31 - t % 32];
      asm volatile("bar.sync 0; // read" ::: "memory");
    }
  }
}

TEST(warps_come_to_a_barrier_from_different_loops) {
  Buffer<int> out(kThreads);
  specialise<<<1, kThreads>>>(4, out);
  for (int t = 32; t < kThreads; ++t) EXPECT_EQ(out.at(t), 10 * (31 - t % 32));
}

__global__ void sum_block(int* out) {
  __shared__ int sums[32];
  int t = threadIdx.x, sum = t;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(kFullWarp, sum, step);
  if (t % 32 == 0) sums[t / 32] = sum;
  __syncthreads();
  if (t >= 32) return;
  sum = t < blockDim.x / 32 ? sums[t] : 0;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(kFullWarp, sum, step);
  if (t == 0) *out = sum;
}

TEST(the_first_warp_adds_up_the_sums_of_all) {
  Buffer<int> out(1);
  sum_block<<<1, kThreads>>>(out);
  EXPECT_EQ(out.at(0), kThreads * (kThreads - 1) / 2);
}

__global__ void shuffle_in_turn(int* out, int turns) {
  int t = threadIdx.x, got = 0;
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn)
    if (turn == t % 2) got = __shfl_xor_sync(kFullWarp, t, 1);
  out[t] = got;
}

__global__ void vote_at_each_item(int* out, int period) {
  int t = threadIdx.x, voters = 0;
#pragma unroll 1
  for (int i = 0, items = 0; items < 2; ++i) {
    if (i % period != t % period) continue;
    voters += __popc(__ballot_sync(kFullWarp, 1));
    ++items;
  }
  out[t] = voters;
}

__global__ void wait_in_turn(int* out, int turns) {
  __shared__ int cells[64];
  int t = threadIdx.x, got = 0;
  cells[t] = -1;
  __syncthreads();
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    if (turn != t / 32) continue;
    cells[t] = t;
    __syncthreads();
    got = cells[t ^ 32];
  }
  out[t] = got;
}

TEST(threads_meet_in_different_turns_of_a_loop) {
  Buffer<int> shuffled(64), voters(64), exchanged(64);
  shuffle_in_turn<<<1, 64>>>(shuffled, 2);
  vote_at_each_item<<<1, 64>>>(voters, 3);
  wait_in_turn<<<1, 64>>>(exchanged, 2);
  for (int t = 0; t < 64; ++t) {
    EXPECT_EQ(shuffled.at(t), t ^ 1);
    EXPECT_EQ(voters.at(t), 64);
    EXPECT_EQ(exchanged.at(t), t ^ 32);
  }
}
