// Preloaded into a CUDA program, this sends its calls to HIP, and takes its kernels and variables by name from the code
// object that CODE_OBJECT names. So the program checks a translation of its PTX as it checks the PTX.
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

hipError_t hipDeviceSetLimit(enum hipLimit_t limit, size_t value);

static struct {
  const void* host;
  const char* name;
} symbols[1024];
static int symbol_count;

static struct {
  dim3 grid, block;
  size_t shared;
  void* stream;
} configured;

static void must(hipError_t status, const char* what) {
  if (status != hipSuccess) fprintf(stderr, "%s: %s\n", what, hipGetErrorName(status)), exit(1);
}

static hipModule_t module(void) {
  static hipModule_t loaded;
  if (!loaded) must(hipModuleLoad(&loaded, getenv("CODE_OBJECT")), "hipModuleLoad");
  return loaded;
}

static void record(const void* host, const char* name) {
  if (symbol_count == sizeof symbols / sizeof *symbols) abort();
  symbols[symbol_count].host = host;
  symbols[symbol_count++].name = name;
}

static const char* name_of(const void* host) {
  for (int i = 0; i < symbol_count; ++i) {
    if (symbols[i].host == host) return symbols[i].name;
  }
  abort();
}

static char* variable(const void* host) {
  hipDeviceptr_t address;
  size_t size;
  must(hipModuleGetGlobal(&address, &size, module(), name_of(host)), name_of(host));
  return address;
}

void* __cudaRegisterFatBinary(const void* wrapper) { return symbols; }
void __cudaRegisterFatBinaryEnd(void* binary) {}
void __cudaUnregisterFatBinary(void* binary) {}
void __cudaRegisterFunction(void* binary, const void* host, const char* device, const char* name) { record(host, name); }
void __cudaRegisterVar(void* binary, const void* host, const char* device, const char* name) { record(host, name); }

int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  configured.grid = grid, configured.block = block, configured.shared = shared, configured.stream = stream;
  return 0;
}

int __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  *grid = configured.grid, *block = configured.block, *shared = configured.shared, *stream = configured.stream;
  return 0;
}

int cudaLaunchKernel(const void* host, dim3 grid, dim3 block, void** arguments, size_t shared, void* stream) {
  hipFunction_t kernel;
  must(hipModuleGetFunction(&kernel, module(), name_of(host)), name_of(host));
  return hipModuleLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments, NULL);
}

// An atomic operation on 16 bits swaps the word around them.
int cudaMalloc(void** address, size_t size) { return hipMalloc(address, size + (size & 2)); }
int cudaMallocManaged(void** address, size_t size, unsigned flags) { return hipMallocManaged(address, size, flags); }
int cudaHostAlloc(void** address, size_t size, unsigned flags) { return hipHostMalloc(address, size, flags); }
int cudaFree(void* address) { return hipFree(address); }
int cudaFreeHost(void* address) { return hipHostFree(address); }
int cudaMemcpy(void* to, const void* from, size_t size, int kind) { return hipMemcpy(to, from, size, kind); }
int cudaMemset(void* to, int byte, size_t size) { return hipMemset(to, byte, size); }
int cudaDeviceSetLimit(int limit, size_t value) { return hipDeviceSetLimit(limit, value); }
int cudaDeviceSynchronize(void) { return hipDeviceSynchronize(); }
int cudaGetLastError(void) { return hipGetLastError(); }
const char* cudaGetErrorString(int status) { return hipGetErrorName(status); }

int cudaMemcpyToSymbol(const void* to, const void* from, size_t size, size_t offset, int kind) {
  return hipMemcpy(variable(to) + offset, from, size, kind);
}

int cudaMemcpyFromSymbol(void* to, const void* from, size_t size, size_t offset, int kind) {
  return hipMemcpy(to, variable(from) + offset, size, kind);
}
