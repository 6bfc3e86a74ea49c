#!/usr/bin/env python3
"""Stands in for the user's script in the documentation's examples. It is correct unless OVERRUN is set."""

import ctypes
import os

PTX = b"""
.version 8.0
.target sm_80
.address_size 64
.visible .entry softmax(.param .u64 row, .param .u32 length) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<2>;
  .reg .pred %p;
  ld.param.u64 %rd0, [row];
  ld.param.u32 %r0, [length];
  mov.u32 %r1, %tid.x;
  setp.lt.u32 %p, %r1, %r0;
  mad.wide.u32 %rd1, %r1, 4, %rd0;
  @%p st.global.f32 [%rd1], 0.02;
  ret;
}
"""
LENGTH = 50

driver = ctypes.CDLL("libcuda.so.1")
context, module, kernel, row = (ctypes.c_void_p() for _ in range(4))
length = ctypes.c_int(LENGTH + ("OVERRUN" in os.environ))
arguments = (ctypes.c_void_p * 2)(ctypes.addressof(row), ctypes.addressof(length))
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0
assert driver.cuModuleLoadData(ctypes.byref(module), PTX) == 0
assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"softmax") == 0
assert driver.cuMemAlloc_v2(ctypes.byref(row), ctypes.c_size_t(4 * LENGTH)) == 0
assert driver.cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, None, arguments, None) == 0
assert driver.cuCtxSynchronize() == 0
print("ok")
