// A kernel with two variables, and a host that launches it twice. -DBIAS=N edits the kernel.
// Usage: [overrun|array], or `module FILE` to launch the kernel of that file through the module calls.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

#ifndef BIAS
#define BIAS 0
#endif

__constant__ int factor;
__device__ int launches;

extern "C" __global__ void scale(int* out, const int* in, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = (factor + 1) * in[i] + BIAS;  // FAULT
  if (i == 0) ++launches;
}

static void launch_from_module(const char* path, int* out, const int* in) {
  hipModule_t module;
  hipFunction_t function;
  hipDeviceptr_t variable;
  size_t size;
  int two = 2;
  hipModuleLoad(&module, path);
  hipModuleGetFunction(&function, module, "scale");
  hipModuleGetGlobal(&variable, &size, module, "factor");
  hipMemcpyHtoD(variable, &two, size);
  struct {
    int* out;
    const int* in;
    int count;
  } arguments = {out, in, 4};
  size = sizeof arguments;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, extra);
}

int main(int argc, char** argv) {
  const char* variant = argc > 1 ? argv[1] : "";
  int values[4] = {1, 2, 3, 4}, nine = 9, launched = 0, *in, *out;
  hipMalloc(&in, sizeof values);
  hipMalloc(&out, sizeof values);
  hipMemcpy(in, values, sizeof values, hipMemcpyHostToDevice);
  hipMemcpyToSymbol(HIP_SYMBOL(factor), &nine, sizeof nine);
  if (!strcmp(variant, "texture")) hipDestroyTextureObject(nullptr);
  if (!strcmp(variant, "module")) {
    launch_from_module(argv[2], in, in);
  } else {
    scale<<<1, 64>>>(out, in, strcmp(variant, "overrun") ? 4 : 5);
    scale<<<1, 64>>>(in, out, 4);
  }
  hipError_t status = hipMemcpy(values, in, sizeof values, hipMemcpyDeviceToHost);
  hipMemcpyFromSymbol(&launched, HIP_SYMBOL(launches), sizeof launched);
  printf("%d after %d launches: %s\n", values[3], launched, hipGetErrorName(status));
}
