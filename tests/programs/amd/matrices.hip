// Every dense matrix instruction that has a built-in function, against the layouts that AMD's manuals give.
#include <hip/hip_fp8.h>

#include <cmath>

#include "../ptx/harness.cuh"

enum Element { F64, F32, F16, BF16, FP8, BF8, I32, I8, I4 };
constexpr int kBits[] = {64, 32, 16, 16, 8, 8, 32, 8, 4};

// A lane's registers, which become whichever vector a built-in function takes.
struct Registers {
  unsigned char bytes[128] = {};

  template <class T> __device__ operator T() const {
    T value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
  }

  void set(Element element, int item, int value) {
    double wide = value;
    float single = value;
    _Float16 half = value;
    uint64_t bits = value;
    if (element == F64) memcpy(&bits, &wide, 8);
    if (element == F32 || element == BF16) memcpy(&bits, &single, 4), bits >>= 32 - kBits[element];
    if (element == F16) memcpy(&bits, &half, 2);
    if (element == FP8) bits = __hip_fp8_e4m3_fnuz(single).__x;
    if (element == BF8) bits = __hip_fp8_e5m2_fnuz(single).__x;
    if (element == I4) bytes[item / 2] |= (bits & 15) << item % 2 * 4;
    else memcpy(bytes + item * kBits[element] / 8, &bits, kBits[element] / 8);
  }
};

struct Lane {
  Registers a, b, c, d;
};

// A name, the elements of A, B and C, the size, the depth, the blocks, and the modifiers `cbsz`, `abid` and `blgp`.
#define ON_BOTH_CDNA(X)                                                                                              \
  X(f32_32x32x1f32, F32, F32, F32, 32, 1, 2, 0, 0, 0) X(f32_16x16x1f32, F32, F32, F32, 16, 1, 4, 0, 0, 0)              \
  X(f32_4x4x1f32, F32, F32, F32, 4, 1, 16, 0, 0, 0) X(f32_32x32x2f32, F32, F32, F32, 32, 2, 1, 0, 0, 0)                \
  X(f32_16x16x4f32, F32, F32, F32, 16, 4, 1, 0, 0, 0) X(f32_32x32x4f16, F16, F16, F32, 32, 4, 2, 0, 0, 0)              \
  X(f32_16x16x4f16, F16, F16, F32, 16, 4, 4, 0, 0, 0) X(f32_4x4x4f16, F16, F16, F32, 4, 4, 16, 0, 0, 0)                \
  X(f32_32x32x8f16, F16, F16, F32, 32, 8, 1, 0, 0, 0) X(f32_16x16x16f16, F16, F16, F32, 16, 16, 1, 0, 0, 0)            \
  X(i32_32x32x4i8, I8, I8, I32, 32, 4, 2, 0, 0, 0) X(i32_16x16x4i8, I8, I8, I32, 16, 4, 4, 0, 0, 0)                    \
  X(i32_4x4x4i8, I8, I8, I32, 4, 4, 16, 0, 0, 0) X(f32_32x32x4bf16_1k, BF16, BF16, F32, 32, 4, 2, 0, 0, 0)             \
  X(f32_16x16x4bf16_1k, BF16, BF16, F32, 16, 4, 4, 0, 0, 0) X(f32_4x4x4bf16_1k, BF16, BF16, F32, 4, 4, 16, 0, 0, 0)    \
  X(f32_32x32x8bf16_1k, BF16, BF16, F32, 32, 8, 1, 0, 0, 0) X(f32_16x16x16bf16_1k, BF16, BF16, F32, 16, 16, 1, 0, 0, 0) \
  X(f64_16x16x4f64, F64, F64, F64, 16, 4, 1, 0, 0, 0) X(f64_4x4x4f64, F64, F64, F64, 4, 4, 4, 0, 0, 0)                 \
  X(f32_16x16x1f32, F32, F32, F32, 16, 1, 4, 1, 1, 3) X(f32_4x4x4f16, F16, F16, F32, 4, 4, 16, 3, 5, 2)                \
  X(f32_32x32x2f32, F32, F32, F32, 32, 2, 1, 0, 0, 6)
#define ON_GFX90A(X)                                                                                        \
  X(i32_32x32x8i8, I8, I8, I32, 32, 8, 1, 0, 0, 0) X(i32_16x16x16i8, I8, I8, I32, 16, 16, 1, 0, 0, 0)         \
  X(f32_32x32x2bf16, BF16, BF16, F32, 32, 2, 2, 0, 0, 0) X(f32_16x16x2bf16, BF16, BF16, F32, 16, 2, 4, 0, 0, 0) \
  X(f32_4x4x2bf16, BF16, BF16, F32, 4, 2, 16, 0, 0, 0) X(f32_32x32x4bf16, BF16, BF16, F32, 32, 4, 1, 0, 0, 0)   \
  X(f32_16x16x8bf16, BF16, BF16, F32, 16, 8, 1, 0, 0, 0)
#define ON_GFX942(X)                                                                                                   \
  X(i32_32x32x16_i8, I8, I8, I32, 32, 16, 1, 0, 0, 0) X(i32_16x16x32_i8, I8, I8, I32, 16, 32, 1, 0, 0, 0)                \
  X(f32_16x16x8_xf32, F32, F32, F32, 16, 8, 1, 0, 0, 0) X(f32_32x32x4_xf32, F32, F32, F32, 32, 4, 1, 0, 0, 0)            \
  X(f32_16x16x32_bf8_bf8, BF8, BF8, F32, 16, 32, 1, 0, 0, 0) X(f32_16x16x32_bf8_fp8, BF8, FP8, F32, 16, 32, 1, 0, 0, 0)  \
  X(f32_16x16x32_fp8_bf8, FP8, BF8, F32, 16, 32, 1, 0, 0, 0) X(f32_16x16x32_fp8_fp8, FP8, FP8, F32, 16, 32, 1, 0, 0, 0)  \
  X(f32_32x32x16_bf8_bf8, BF8, BF8, F32, 32, 16, 1, 0, 0, 0) X(f32_32x32x16_bf8_fp8, BF8, FP8, F32, 32, 16, 1, 0, 0, 0)  \
  X(f32_32x32x16_fp8_bf8, FP8, BF8, F32, 32, 16, 1, 0, 0, 0) X(f32_32x32x16_fp8_fp8, FP8, FP8, F32, 32, 16, 1, 0, 0, 0)
// The elements of A and B, those of C, and the call.
#define ON_GFX1100(X)                                                  \
  X(F16, F32, f32_16x16x16_f16_w32(a, b, c))                           \
  X(BF16, F32, f32_16x16x16_bf16_w32(a, b, c))                         \
  X(F16, F16, f16_16x16x16_f16_w32(a, b, c, false))                    \
  X(BF16, BF16, bf16_16x16x16_bf16_w32(a, b, c, false))                \
  X(I8, I32, i32_16x16x16_iu8_w32(true, a, true, b, c, false))         \
  X(I4, I32, i32_16x16x16_iu4_w32(true, a, true, b, c, true))

__global__ void __launch_bounds__(64) multiply(Lane* lanes, int which) {
  auto& [a, b, c, d] = lanes[threadIdx.x];
#define KEEP(call)                                 \
  if (which-- == 0) {                              \
    auto result = call;                            \
    __builtin_memcpy(&d, &result, sizeof result);  \
  }
#define MFMA(name, of_a, of_b, of_c, size, depth, blocks, ...) KEEP(__builtin_amdgcn_mfma_##name(a, b, c, __VA_ARGS__))
#define WMMA(input, output, call) KEEP(__builtin_amdgcn_wmma_##call)
#if defined(__gfx90a__)
  ON_BOTH_CDNA(MFMA) ON_GFX90A(MFMA)
#elif defined(__gfx942__)
  ON_BOTH_CDNA(MFMA) ON_GFX942(MFMA)
#elif defined(__gfx1100__)
  ON_GFX1100(WMMA)
#endif
}

// Every format holds these, and their sums, exactly.
int a_of(int block, int i, int k) { return (3 * i + 5 * k + i * k + block) % 7 - 3; }
int b_of(int block, int k, int j) { return (k * k + 2 * j + j / 5 + 3 * block) % 5 - 2; }
int c_of(int block, int i, int j) { return i - 2 * j + block; }

void expect_product(int which, const char* name, const std::vector<Lane>& lanes, const std::vector<Registers>& expected) {
  Buffer<Lane> device(lanes);
  multiply<<<1, lanes.size()>>>(device, which);
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    if (memcmp(device.at(lane).d.bytes, expected[lane].bytes, sizeof(Registers)) == 0) continue;
    printf("%s is wrong in lane %zu\n", name, lane);
    exit(1);
  }
}

void check_mfma(int which, const char* name, Element of_a, Element of_b, Element of_c, int size, int depth, int blocks,
                int cbsz, int abid, int blgp) {
  std::vector<Lane> lanes(64);
  std::vector<Registers> expected(64);
  int held = depth * size * blocks / 64, b_values[64][8];
  auto input_lane = [&](int block, int line, int k) { return line + size * (block + blocks * (k / held)); };
  for (int block = 0; block < blocks; ++block)
    for (int line = 0; line < size; ++line)
      for (int k = 0; k < depth; ++k) {
        int lane = input_lane(block, line, k);
        lanes[lane].a.set(of_a, k % held, a_of(block, line, k));
        lanes[lane].b.set(of_b, k % held, b_values[lane][k % held] = b_of(block, k, line));
      }
  auto b_lane = [&](int lane) { return blgp == 2 ? 32 + lane % 32 : blgp == 3 ? (lane + 16) % 64 : blgp == 6 ? 32 + lane % 16 : lane; };
  for (int block = 0; block < blocks; ++block)
    for (int i = 0; i < size; ++i)
      for (int j = 0; j < size; ++j) {
        int lane, item, sum = c_of(block, i, j);
        if (of_c == F64) lane = 16 * (i % 4) + 4 * block + j, item = i / 4;
        else if (size == 4) lane = 4 * block + j, item = i;
        else if (size == 16) lane = 16 * (i / 4) + j, item = 4 * block + i % 4;
        else lane = 32 * (i / 4 % 2) + j, item = 16 * block + 4 * (i / 8) + i % 4;
        lanes[lane].c.set(of_c, item, sum);
        for (int k = 0; k < depth; ++k)
          sum += a_of((block >> cbsz << cbsz) + abid, i, k) * b_values[b_lane(input_lane(block, j, k))][k % held];
        expected[lane].set(of_c, item, sum);
      }
  expect_product(which, name, lanes, expected);
}

void check_wmma(int which, const char* name, Element input, Element output) {
  std::vector<Lane> lanes(32);
  std::vector<Registers> expected(32);
  for (int lane = 0; lane < 32; ++lane) {
    int j = lane % 16;
    for (int k = 0; k < 16; ++k) lanes[lane].a.set(input, k, a_of(0, j, k)), lanes[lane].b.set(input, k, b_of(0, k, j));
    for (int i = lane / 16; i < 16; i += 2) {
      int item = i / 2 * 32 / kBits[output], sum = c_of(0, i, j);
      lanes[lane].c.set(output, item, sum);
      for (int k = 0; k < 16; ++k) sum += a_of(0, i, k) * b_of(0, k, j);
      expected[lane].set(output, item, sum);
    }
  }
  expect_product(which, name, lanes, expected);
}

TEST(every_shape_multiplies) {
  hipDeviceProp_t properties;
  CHECK(hipGetDeviceProperties(&properties, 0));
  int which = 0;
#define CHECK_MFMA(name, ...) check_mfma(which++, #name, __VA_ARGS__);
#define CHECK_WMMA(input, output, call) check_wmma(which++, #call, input, output);
  if (properties.warpSize == 32) {
    ON_GFX1100(CHECK_WMMA)
  } else if (strstr(properties.gcnArchName, "gfx942")) {
    ON_BOTH_CDNA(CHECK_MFMA) ON_GFX942(CHECK_MFMA)
  } else {
    ON_BOTH_CDNA(CHECK_MFMA) ON_GFX90A(CHECK_MFMA)
  }
}
