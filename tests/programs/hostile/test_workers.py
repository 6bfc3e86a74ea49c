"""Tests for pytest-xdist to share out. Each passes, and its kernel overruns a buffer by one element."""

import ctypes

import pytest

PTX = b"""
.version 7.0
.target sm_80
.address_size 64
.entry overrun(.param .u64 out) {
  .reg .b64 %pointer;
  ld.param.u64 %pointer, [out];
  st.global.u32 [%pointer + 4], 1;
  ret;
}
"""


@pytest.mark.parametrize("repeat", range(4))
def test_launch(repeat):
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, buffer = (ctypes.c_void_p() for _ in range(4))
    assert cuda.cuInit(0) == 0
    assert cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    assert cuda.cuModuleLoadData(ctypes.byref(module), PTX) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"overrun") == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(buffer), ctypes.c_size_t(4)) == 0
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(buffer))
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    cuda.cuCtxSynchronize()
    cuda.cuCtxDestroy_v2(context)
