// Usage: launch cuda|hip MODULE MEMORY (KERNEL BLOCKS WIDTH HEIGHT BYTES)...
// Launches kernels whose one parameter is a buffer. The file MEMORY holds the buffers in turn, and gets the results.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int is_hip;
static void* library;
static const char* subject;

#define CALL(cuda, hip, ...) must(((int (*)())dlsym(library, is_hip ? hip : cuda))(__VA_ARGS__), is_hip ? hip : cuda)

static void must(int status, const char* call) {
  if (status != 0) fprintf(stderr, "%s: %s gave %d\n", subject, call, status), exit(1);
}

int main(int count, char** words) {
  void *context, *module, *kernel, *buffer, *arguments[] = {&buffer};
  is_hip = strcmp(words[1], "hip") == 0, subject = words[2];
  library = dlopen(is_hip ? "libamdhip64.so.6" : "libcuda.so.1", RTLD_NOW);
  int file = open(words[3], O_RDWR);
  char* memory = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

  CALL("cuInit", "hipInit", 0);
  CALL("cuDevicePrimaryCtxRetain", "hipDevicePrimaryCtxRetain", &context, 0);
  CALL("cuCtxSetCurrent", "hipCtxSetCurrent", context);
  CALL("cuModuleLoad", "hipModuleLoad", &module, words[2]);
  for (char** job = words + 4; job < words + count; job += 5) {
    size_t size = atol(job[4]);
    subject = job[0];
    CALL("cuModuleGetFunction", "hipModuleGetFunction", &kernel, module, job[0]);
    CALL("cuMemAlloc_v2", "hipMalloc", &buffer, size);
    CALL("cuMemcpyHtoD_v2", "hipMemcpyHtoD", buffer, memory, size);
    CALL("cuLaunchKernel", "hipModuleLaunchKernel", kernel, atoi(job[1]), 1, 1, atoi(job[2]), atoi(job[3]), 1, 0, NULL,
         arguments, NULL);
    CALL("cuMemcpyDtoH_v2", "hipMemcpyDtoH", memory, buffer, size);
    CALL("cuMemFree_v2", "hipFree", buffer);
    memory += size;
  }
  puts("ok");
}
