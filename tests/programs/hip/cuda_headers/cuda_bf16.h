// HIP 5 has no pairs of bfloat16, so these are made of single ones.
#pragma once
#include <hip/hip_bfloat16.h>

struct __nv_bfloat162 {
  hip_bfloat16 x, y;
};

__device__ inline __nv_bfloat162 __floats2bfloat162_rn(float x, float y) { return {hip_bfloat16(x), hip_bfloat16(y)}; }
__device__ inline __nv_bfloat162 __hmul2(__nv_bfloat162 a, __nv_bfloat162 b) { return {a.x * b.x, a.y * b.y}; }
