// Half precision, bfloat16, 8-bit floats and dot products, against the host's compiler and HIP's own host code.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>

#include "../arithmetic/compare.h"

using Half = _Float16;
using Halves = Half __attribute__((ext_vector_type(2)));
using Shorts = short __attribute__((ext_vector_type(2)));
using u16 = unsigned short;
using u32 = unsigned;

Half any_half(Random &random) { return random() % 2 ? bits_as<Half>(any_integer<u16>(random)) : Half(spread(random, -6, 6)); }
Halves any_pair(Random &random) { return {any_half(random), any_half(random)}; }
float any_wide(Random &random) { return random() % 4 ? spread(random, -26, 18) : float(any_half(random)); }
bool identical(Halves x, Halves y) { return identical<Half>(x.x, y.x) && identical<Half>(x.y, y.y); }

// Within one unit in the last place of the correctly rounded result.
bool close(Half result, double exact) {
  return identical(result, Half(exact)) || std::abs(bits_as<u16>(result) - bits_as<u16>(Half(exact))) <= 1;
}

__device__ __half hip(Half value) { return __builtin_bit_cast(__half, value); }
__device__ __half2 hip(Halves value) { return __half2(hip(Half(value.x)), hip(Half(value.y))); }
__device__ Half own(__half value) { return __builtin_bit_cast(Half, value); }
__device__ Halves own(__half2 value) { return {own(__low2half(value)), own(__high2half(value))}; }

#define LIKE(Out, In, generator, device, host) CASE(Out, In, generator(random), device, identical(result, Output(host)))
#define FUNCTION(device, host) CASE(Half, Half, any_half(random), own(device(hip(a))), close(result, host(double(a))))
#define PAIR(x, y) (Halves{Half(x), Half(y)})

LIKE(Half, Half, any_half, own(__hsub(hip(a), __habs(hip(b)))), double(a) - std::fabs(double(b)))
LIKE(Half, Half, any_half, own(__hfma(hip(a), hip(b), hip(c))), (long double)a * b + c)
LIKE(Halves, Halves, any_pair, own(__hadd2(hip(a), __lowhigh2highlow(hip(b)))), PAIR(double(a.x) + b.y, double(a.y) + b.x))
LIKE(Halves, Halves, any_pair, own(__hfma2(hip(a), __hneg2(hip(b)), hip(c))),
     PAIR(c.x - (long double)a.x * b.x, c.y - (long double)a.y * b.y))
LIKE(Halves, Halves, any_pair, own(__hle2(hip(a), hip(b))), PAIR(a.x <= b.x, a.y <= b.y))
LIKE(Halves, float, any_wide, own(__floats2half2_rn(a, b)), PAIR(a, b))
LIKE(int, Half, any_half, __hlt(hip(a), hip(b)) + 2 * __hisnan(hip(c)) + 4 * !!__hisinf(hip(a)),
     (a < b) + 2 * (c != c) + 4 * std::isinf(float(a)))
LIKE(Half, Half, any_half, own(hfloor(hip(a))), std::floor(float(a)))
LIKE(Half, Half, any_half, own(hrint(hip(a))), std::rint(float(a)))
LIKE(Half, int, any_integer<int>, own(__int2half_rn(a)), a)
LIKE(Half, short, any_integer<short>, own(__short2half_rn(a)), a)
CASE(Half, double, any_wide(random) * (1 + uniform(random, 0, 1e-7)), Half(a), close(result, a))
CASE(Half, Half, any_half(random), own(__hdiv(hip(a), hip(b))), close(result, double(a) / b))
CASE(Half, Half, any_half(random), own(__hadd_sat(hip(a), hip(b))),
     Half(a + b) != Half(a + b) || result == Half(std::fmin(std::fmax(double(a) + b, 0), 1)))
FUNCTION(hsqrt, std::sqrt)
FUNCTION(hrcp, 1 /)
FUNCTION(hexp, std::exp)
FUNCTION(hlog, std::log)
FUNCTION(hsin, std::sin)

#define SAME(Out, In, generator, expression) LIKE(Out, In, generator, expression, expression)
#define BRAIN(value) __float2bfloat16(value)

SAME(float, float, any_wide, __bfloat162float(__hmul(BRAIN(a), BRAIN(b))))
SAME(float, float, any_wide, __high2float(__hadd2(__float22bfloat162_rn({a, b}), __float22bfloat162_rn({c, c}))))

// On gfx942 these are instructions, and on the host they are not.
// HIP 6.2's two halves agree on what is too large only when a single value is saturated.
float any_small(Random &random) { return spread(random, -20, 7.9); }

#define EIGHT_BITS(kind)                                                                     \
  SAME(u16, float, any_small, __hip_cvt_float2_to_fp8x2(float2(a, b), __HIP_NOSAT, kind))    \
  SAME(u16, float, any_small, __hip_cvt_float_to_fp8(a * 1024, __HIP_SATFINITE, kind))
EIGHT_BITS(__HIP_E4M3_FNUZ)
EIGHT_BITS(__HIP_E5M2_FNUZ)

template <class T> __host__ __device__ float decoded(u32 code) {
  T value;
  value.__x = code;
  return value;
}

SAME(float, u32, any_integer<u32>, decoded<__hip_fp8_e4m3_fnuz>(a >> 8))
SAME(float, u32, any_integer<u32>, decoded<__hip_fp8_e5m2_fnuz>(a >> 24))

template <class Byte> int dot_of_bytes(u32 a, u32 b, u32 sum) {
  for (int at = 0; at < 32; at += 8) sum += Byte(a >> at) * Byte(b >> at);
  return sum;
}

#define AS(Vector, value) __builtin_bit_cast(Vector, value)
#define PARTS(Vector, T, a) Vector(T(a), T(a >> 8), T(a >> 16), T(a >> 24))

LIKE(int, u32, any_integer<u32>, amd_mixed_dot(PARTS(char4, char, a), PARTS(char4, char, b), c, false), dot_of_bytes<int8_t>(a, b, c))
LIKE(int, u32, any_integer<u32>, __builtin_amdgcn_udot4(a, b, c, false), dot_of_bytes<uint8_t>(a, b, c))
CASE(float, Halves, PAIR(int(random() % 99) - 49, random() % 99), __builtin_amdgcn_fdot2(a, b, c.x, false),
     result == float(a.x) * b.x + float(a.y) * b.y + c.x)
SAME(u32, u32, any_integer<u32>, AS(u32, __builtin_elementwise_add_sat(AS(Shorts, a), __builtin_elementwise_min(AS(Shorts, b), AS(Shorts, c).yx))))
