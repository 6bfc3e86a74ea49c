// CUDA's math library against the host's long double one, within the errors that the programming guide lists.
#include "compare.h"

// The guide counts units in the last place from the correctly rounded result.
template <class T> bool within(T result, long double exact, double ulps, double absolute = 0) {
  T rounded = T(exact), magnitude = std::fabs(rounded);
  if (!std::isfinite(rounded) || !std::isfinite(result)) return identical(result, rounded);
  T ulp = std::nextafter(magnitude, std::numeric_limits<T>::infinity()) - magnitude;
  return std::fabs((long double)result - rounded) <= ulps * ulp + absolute;
}

template <class T, class Reference>
bool matches(T result, T a, T b, T c, Reference reference, double ulps, double absolute) {
  return within(result, reference(a, b, c), ulps, absolute);
}

#define BOUNDED(T, input, device, host, ulps, absolute) \
  CASE(T, T, T(input), device,                          \
       matches(result, a, b, c, [](long double a, long double b, long double c) { return host; }, ulps, absolute))

// Fast math swaps some float functions for intrinsics, and makes the rest divide and take roots approximately.
#ifdef FAST_MATH
#define FLOAT(input, device, host, ulps) BOUNDED(float, input, device, host, ulps + 4, 1e-37)
#define SWAPPED(...)
#else
#define FLOAT(input, device, host, ulps) BOUNDED(float, input, device, host, ulps, 0)
#define SWAPPED FLOAT
#endif

#define BOTH(SINGLE, name, arguments, input, host, float_ulps, double_ulps) \
  SINGLE(input, name##f arguments, host, float_ulps)                        \
  BOUNDED(double, input, name arguments, host, double_ulps, 0)
#define STANDARD(SINGLE, name, arguments, input, ...) \
  BOTH(SINGLE, name, arguments, input, name##l arguments, __VA_ARGS__)

#define WIDE spread(random, -40, 40)
#define MODEST spread(random, -12, 6)
#define UNIT uniform(random, -1, 1)
#define POSITIVE std::fabs(WIDE)

STANDARD(SWAPPED, exp, (a), spread(random, -12, 10), 2, 1)
STANDARD(SWAPPED, exp10, (a), MODEST, 2, 1)
STANDARD(SWAPPED, log, (a), WIDE, 1, 1)
STANDARD(SWAPPED, log2, (a), POSITIVE, 1, 1)
STANDARD(SWAPPED, log10, (a), POSITIVE, 2, 1)
STANDARD(SWAPPED, sin, (a), spread(random, -10, 100), 2, 2)
STANDARD(SWAPPED, cos, (a), spread(random, -10, 100), 2, 2)
STANDARD(SWAPPED, tan, (a), WIDE, 4, 2)
STANDARD(SWAPPED, pow, (a, b), MODEST, 4, 2)
STANDARD(SWAPPED, tanh, (a), MODEST, 2, 1)
STANDARD(SWAPPED, fmod, (a, b), WIDE, 0, 0)
STANDARD(SWAPPED, remainder, (a, b), WIDE, 0, 0)
#ifdef __NVCC__  // clang fuses other operations in it, and reaches 6 units.
STANDARD(SWAPPED, tgamma, (a), uniform(random, -10, 30), 5, 10)
#endif
STANDARD(SWAPPED, lgamma, (a), POSITIVE, 6, 4)
STANDARD(SWAPPED, asinh, (a), WIDE, 3, 3)
STANDARD(SWAPPED, acosh, (a), WIDE, 4, 3)
STANDARD(FLOAT, exp2, (a), spread(random, -12, 8), 2, 1)
STANDARD(FLOAT, expm1, (a), MODEST, 1, 1)
STANDARD(FLOAT, log1p, (a), WIDE, 1, 1)
STANDARD(FLOAT, sqrt, (a), WIDE, 0, 0)
STANDARD(FLOAT, cbrt, (a), WIDE, 1, 1)
STANDARD(FLOAT, hypot, (a, b), WIDE, 3, 2)
STANDARD(FLOAT, asin, (a), UNIT, 2, 2)
STANDARD(FLOAT, acos, (a), UNIT, 2, 2)
STANDARD(FLOAT, atan, (a), WIDE, 2, 2)
STANDARD(FLOAT, atan2, (a, b), WIDE, 3, 2)
STANDARD(FLOAT, sinh, (a), MODEST, 3, 2)
STANDARD(FLOAT, cosh, (a), MODEST, 2, 1)
STANDARD(FLOAT, atanh, (a), UNIT, 3, 2)
STANDARD(FLOAT, erf, (a), MODEST, 2, 2)
STANDARD(FLOAT, erfc, (a), MODEST, 4, 5)
STANDARD(FLOAT, logb, (a), WIDE, 0, 0)
STANDARD(FLOAT, ldexp, (a, int(b)), MODEST, 0, 0)
STANDARD(FLOAT, j0, (a), uniform(random, -2, 2), 9, 7)
BOTH(FLOAT, rsqrt, (a), WIDE, 1 / sqrtl(a), 2, 1)
BOTH(FLOAT, rcbrt, (a), WIDE, 1 / cbrtl(a), 1, 1)
BOTH(FLOAT, norm3d, (a, b, c), WIDE, sqrtl(a * a + b * b + c * c), 3, 2)
BOTH(FLOAT, sinpi, (a), UNIT / 2, sinl(a * M_PIl), 1, 2)
BOTH(FLOAT, normcdf, (a), uniform(random, -8, 8), erfcl(-a * M_SQRT1_2l) / 2, 5, 5)

FLOAT(WIDE, a / b, a / b, 0)
BOUNDED(float, WIDE, __fdividef(a, b), a / b, 2, 0)
#ifndef __HIP__  // There it is the bare instruction, which is only within one unit.
BOUNDED(float, WIDE, __frsqrt_rn(a), 1 / sqrtl(a), 0, 0)
#endif
BOUNDED(float, 4 * UNIT, __expf(a), expl(a), 2 + 4, 0)
BOUNDED(float, POSITIVE, __logf(a), logl(a), 3, std::exp2(-21.41))
BOUNDED(float, M_PI * UNIT, __sinf(a), sinl(a), 0, std::exp2(-21.41))
BOUNDED(float, M_PI * UNIT, __cosf(a), cosl(a), 0, std::exp2(-21.19))
#if CUDART_VERSION >= 13000
BOUNDED(float, MODEST, __tanhf(a), tanhl(a), 1 << 12, 0)
#endif
