// A kernel with DWARF written by hand, in the operations of LLVM's "DWARF Extensions For Heterogeneous Debugging" that
// AMD's own compiler uses. Build it without -g. It puts known values into known places, and traps.
#include <hip/hip_runtime.h>

// DWARF's numbers for v20, v21 and s40.
#if defined(__gfx1100__)
#define V20 ".byte 0x90\n.uleb128 1536 + 20\n"
#define V21 ".byte 0x90\n.uleb128 1536 + 21\n"
#else
#define V20 ".byte 0x90\n.uleb128 2560 + 20\n"
#define V21 ".byte 0x90\n.uleb128 2560 + 21\n"
#endif
#define S40 ".byte 0x90, 32 + 40\n"

#define NUMBER(n) ".byte 0x10\n.uleb128 " #n "\n"
#define USER(operation) ".byte 0xe9, " #operation "\n"
#define FORM_ADDRESS USER(2)
#define PUSH_LANE USER(3)
#define OFFSET USER(4)
#define OFFSET_BY(n) USER(5) ".uleb128 " #n "\n"
#define BIT_OFFSET USER(6)
#define UNDEFINED USER(8)
#define PIECE_END USER(10)
#define OWN_LANE PUSH_LANE NUMBER(4) ".byte 0x1e\n" OFFSET
#define PIECE(n) ".byte 0x93, " #n "\n"
#define LOAD(n) ".byte 0x94, " #n "\n"
#define STACK_VALUE ".byte 0x9f\n"

#define VARIABLE(name, type, location)                                               \
  ".byte 3\n.asciz \"" #name "\"\n.long .L" #type " - .Lunit\n.byte .L" #name "_end - .L" #name "\n" \
  ".L" #name ":" location "\n.L" #name "_end:\n"

// Its only variable, so the address of this one is zero.
__shared__ int board[64];
extern "C" {
__device__ int counter = 31;
}

extern "C" __global__ void described(int* out) {
  volatile int own[2] = {int(threadIdx.x) + 500, 0};
  board[threadIdx.x] = threadIdx.x + 300;
  __syncthreads();
  out[threadIdx.x] = board[63 - threadIdx.x] + own[threadIdx.x / 64] + counter++;
  // clang-format off
  asm volatile(
    "v_mul_u32_u24 v20, 3, %0\n v_mov_b32 v21, %1\n s_mov_b32 s40, 0x12345678\n s_trap 2\n"
    ".pushsection .debug_abbrev\n"
    // A unit, a function, a variable, a base type, an array and its length, and a pointer into a space.
    ".byte 1, 0x11, 1, 0, 0\n"
    ".byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0, 0\n"
    ".byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0\n"
    ".byte 4, 0x24, 0, 0x03, 0x08, 0x3e, 0x0b, 0x0b, 0x0b, 0, 0\n"
    ".byte 5, 0x01, 1, 0x49, 0x13, 0, 0\n"
    ".byte 6, 0x21, 0, 0x37, 0x0b, 0, 0\n"
    ".byte 7, 0x0f, 0, 0x49, 0x13\n.uleb128 0x3e10\n.byte 0x0b, 0, 0, 0\n"
    ".popsection\n.pushsection .debug_info\n"
    ".Lunit: .long .Lunit_end - .Lunit - 4\n.short 5\n.byte 1, 8\n.long 0\n.byte 1\n"
    ".byte 2\n.asciz \"described\"\n.quad described\n"
    VARIABLE(in_lane, int, V20 OWN_LANE)
    VARIABLE(in_lane_two, int, V20 OFFSET_BY(8))
    VARIABLE(in_scalar, int, S40)
    VARIABLE(shifted, short, S40 NUMBER(4) BIT_OFFSET)
    VARIABLE(joined, long, V20 OWN_LANE PIECE(4) S40 PIECE(4))
    VARIABLE(in_lds, int, NUMBER(0) STACK_VALUE LOAD(4) NUMBER(3) FORM_ADDRESS NUMBER(8) OFFSET)
    VARIABLE(in_private, int, V21 OWN_LANE LOAD(4) NUMBER(5) FORM_ADDRESS)
    VARIABLE(in_global, int, ".byte 0x03\n.quad counter\n" STACK_VALUE LOAD(8) NUMBER(0) FORM_ADDRESS)
    VARIABLE(by_register, int, NUMBER(3) USER(9) ".uleb128 32 + 40\n.sleb128 20 - 0x12345678\n")
    VARIABLE(older, int, NUMBER(12) NUMBER(3) ".byte 0xe1, 0xe2\n" NUMBER(4) ".byte 0x1e, 0xe3\n")
    VARIABLE(half_gone, pair, UNDEFINED PIECE(4) V20 OWN_LANE PIECE(4) PIECE_END)
    VARIABLE(repeated, pair, S40 USER(11) ".byte 32, 2\n")
    VARIABLE(selected, pair, V20 OFFSET_BY(4) S40 USER(11) ".byte 32, 2\n" NUMBER(1) USER(12) ".byte 32, 2\n")
    VARIABLE(into_lds, pointer, NUMBER(16) STACK_VALUE)
    VARIABLE(endless, int, ".byte 0x2f\n.short -3\n")
    VARIABLE(unknown, int, USER(99))
    ".byte 0\n"
    ".Lint: .byte 4\n.asciz \"int\"\n.byte 5, 4\n"
    ".Lshort: .byte 4\n.asciz \"short\"\n.byte 5, 2\n"
    ".Llong: .byte 4\n.asciz \"long\"\n.byte 5, 8\n"
    ".Lpair: .byte 5\n.long .Lint - .Lunit\n.byte 6, 2, 0\n"
    ".Lpointer: .byte 7\n.long .Lint - .Lunit\n.byte 3\n"
    ".byte 0\n.Lunit_end:\n.popsection"
    :
    : "v"(unsigned(threadIdx.x)), "v"(unsigned(size_t(own)))
    : "v20", "v21", "s40", "memory");
  // clang-format on
}

int main() {
  int* out;
  hipMalloc(&out, 64 * sizeof(int));
  described<<<1, 64>>>(out);
  hipDeviceSynchronize();
}
