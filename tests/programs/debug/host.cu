// Small kernels inside hosts that behave in the ways that a debugger's front ends must cope with.
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

struct Pair {
  int index;
  float half;
};

__device__ int twice(int value) {
  int result = 2 * value;  // in twice
  return result;
}

__global__ void fill(int* out, int offset) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  Pair pair = {i, i * 0.5f};
  int around[3] = {i - 1, i, i + 1};
  int value = twice(around[1]);  // the call
  value += offset;               // after the call
  out[pair.index] = value;       // the store
}  // the end of fill

__global__ void overrun(int* out) {
  out[threadIdx.x + 1000] = 1;  // FAULT overrun
}

__global__ void collide(int* out) {
  out[0] = threadIdx.x;  // FAULT race
}

__global__ void spin(volatile int* flags) {
  flags[1] = 1;
  while (flags[0] == 0) flags[2] = flags[2] + 1;  // the loop
}

constexpr int THREADS = 128;

int sum_of_fill(int offset) {
  int *out, values[THREADS], sum = 0;
  cudaMalloc(&out, sizeof values);
  fill<<<2, THREADS / 2>>>(out, offset);  // the launch
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  for (int value : values) sum += value;
  cudaFree(out);
  return sum;  // on the host afterwards
}

void say(const char* word, long number) {
  printf("%s %ld\n", word, number);
  fflush(stdout);
}

void spin_until_released() {
  volatile int* flags;
  cudaMallocHost((void**)&flags, 3 * sizeof(int));
  flags[0] = flags[1] = 0;
  spin<<<1, 1>>>(flags);
  while (flags[1] == 0) usleep(1000);
  say("spinning in", getpid());
  cudaDeviceSynchronize();
  say("released", flags[0]);
}

std::atomic<bool> is_over;
std::atomic<long> rounds;

void keep_busy() {
  while (!is_over) {
    void* volatile block = malloc(4096 + rounds % 4096);
    free(block);
    void* device;
    cudaMalloc(&device, 256);
    cudaFree(device);
    rounds++;
  }
}

// The allocator maps a block of this size while it holds its lock.
void allocate_much() {
  void* volatile block = malloc(256 << 20);
  free(block);
}

// So does the virtual GPU, with the lock of its table of allocations.
void allocate_much_on_the_device() {
  void* block;
  cudaMalloc(&block, 256 << 20);
  cudaFree(block);
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "sum";
  auto is = [&](const char* name) { return strcmp(mode, name) == 0; };
  int number = argc > 2 ? atoi(argv[2]) : 0;
  if (is("read") && scanf("%d", &number) != 1) return 1;
  if (is("wait")) {
    say("waiting in", getpid());
    getchar();
  }
  if (is("spin")) {
    spin_until_released();
  } else if (is("overrun") || is("race")) {
    int* out;
    cudaMalloc(&out, 4000);
    if (is("overrun")) cudaSetDevice(99);
    (is("race") ? collide : overrun)<<<1, 64>>>(out);
    say("status", cudaDeviceSynchronize());
  } else if (is("busy")) {
    // With one arena, every thread's allocations take the same lock.
    mallopt(M_ARENA_MAX, 1);
    std::thread busy(keep_busy);
    while (rounds < 10) usleep(1000);
    for (int round = 0; round < 8; round++) number = sum_of_fill(round);
    std::thread(allocate_much).join();
    std::thread(allocate_much_on_the_device).join();
    is_over = true;
    busy.join();
    say("sum", number);
  } else {
    say("sum", sum_of_fill(number));
  }
  return is("exit") ? number : 0;
}
