// The tests of atomics, with the one function that clang's headers leave undefined.
extern "C" __device__ unsigned short __usAtomicCAS(unsigned short* cell, unsigned short expected, unsigned short value) {
  asm volatile("atom.cas.b16 %0, [%1], %2, %0;" : "+h"(value) : "l"(cell), "h"(expected) : "memory");
  return value;
}

#include "../ptx/atomics.cu"
