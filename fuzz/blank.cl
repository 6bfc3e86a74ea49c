// A kernel with room for the instructions that the `amdgpu` target makes up.
kernel void blank(void) { __asm__ volatile(".fill 16, 4, 0xeeeeeeee"); }
