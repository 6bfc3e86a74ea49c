// Hostile things for a program to do, chosen by the first argument. It builds as CUDA and as HIP.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define REQUIRE(condition) \
  if (!(condition)) printf("line %d failed: %s\n", __LINE__, #condition), exit(1)
#define CALL(call) REQUIRE((call) == cudaSuccess)

__global__ void store(int* out, int index) {
  out[index + blockIdx.x * blockDim.x + threadIdx.x] = 1;  // FAULT store
}

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

// Stores, says so, and never ends. Stored fixtures name the lines of the two kernels above, which must not move.
__global__ void store_and_stay(int* out, int index, volatile int* turns) {
  out[index] = 2;  // FAULT stay
  __threadfence_system();
  for (;;) turns[0] = 1, turns[1] = turns[1] + 1;
}

static char** arguments;

static int* zeros(size_t count) {
  int* values;
  CALL(cudaMalloc(&values, count * sizeof(int)));
  CALL(cudaMemset(values, 0, count * sizeof(int)));
  return values;
}

static int word_at(const int* address) {
  int value;
  CALL(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static void clean() {
  int* value = zeros(1);
  add<<<1, 1>>>(value, 7);
  REQUIRE(word_at(value) == 7);
  CALL(cudaFree(value));
}

static void fault() {
  store<<<1, 1>>>(zeros(1), 1);
  cudaDeviceSynchronize();
}

// Returns while a kernel runs. Only `check` lets one go on after an overrun.
static void leave_a_kernel_running(bool overruns) {
  int* turns;
  CALL(cudaMallocManaged(&turns, 2 * sizeof(int)));
  turns[0] = turns[1] = 0;
  store_and_stay<<<1, 1>>>(zeros(1), overruns, turns);
  while (!*static_cast<volatile int*>(turns) && cudaStreamQuery(0) == cudaErrorNotReady) usleep(500);
}

static void* use_streams(void* number) {
  const int STREAMS = 4, ROUNDS = 3, amount = static_cast<int>(reinterpret_cast<size_t>(number));
  cudaStream_t streams[STREAMS];
  cudaEvent_t done;
  int *values = zeros(32), results[32];
  CALL(cudaEventCreate(&done));
  CALL(cudaEventRecord(done, 0));
  for (auto& stream : streams) CALL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int turn = 0; turn < ROUNDS * STREAMS; ++turn) {
    cudaStream_t stream = streams[turn % STREAMS];
    CALL(cudaStreamWaitEvent(stream, done, 0));
    add<<<1, 32, 0, stream>>>(values, amount);
    CALL(cudaEventRecord(done, stream));
  }
  CALL(cudaEventSynchronize(done));
  CALL(cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost));
  for (int result : results) REQUIRE(result == ROUNDS * STREAMS * amount);
  for (auto stream : streams) CALL(cudaStreamDestroy(stream));
  CALL(cudaFree(values));
  return nullptr;
}

// 192 correct launches, and then a fault.
static void sixteen_threads() {
  pthread_t threads[16];
  for (size_t i = 0; i < 16; ++i) pthread_create(&threads[i], nullptr, use_streams, reinterpret_cast<void*>(i + 1));
  for (auto thread : threads) pthread_join(thread, nullptr);
  fault();
}

static void become(const char* condition) { execl(arguments[0], arguments[0], condition, nullptr); }

// Children are forked while other threads are inside calls. Half only exit, and half become a program that faults.
static void fork_and_exec() {
  clean();
  pthread_t threads[4];
  for (auto& thread : threads) pthread_create(&thread, nullptr, use_streams, reinterpret_cast<void*>(1));
  for (int child = 0; child < 4; ++child) {
    if (fork() != 0) continue;
    if (child % 2) become("fault");
    exit(0);
  }
  for (auto thread : threads) pthread_join(thread, nullptr);
  for (int status; wait(&status) > 0;) REQUIRE(status == 0);
  become("fault");
}

// The second argument says whether the kernel overruns, and the third how the process ends.
static void end_in_flight() {
  leave_a_kernel_running(!strcmp(arguments[2], "overrun"));
  const char* how = arguments[3];
  if (!strcmp(how, "_exit")) _exit(5);
  if (!strcmp(how, "exec")) execl("/bin/sh", "sh", "-c", "exit 5", nullptr);
  if (!strcmp(how, "abort")) abort();
  if (!strcmp(how, "segv")) *static_cast<volatile int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0)) = 0;
  if (!strcmp(how, "kill")) raise(SIGKILL);
  printf("running in %d\n", getpid());
  for (;;) pause();
}

static void exit_in_flight() {
  int* values = zeros(32);
  for (int launch = 0; launch < 20; ++launch) add<<<1, 32>>>(values, 1);
  store<<<1, 1>>>(values, 32);
  exit(5);
}

static void fault_and_wait() {
  fault();
  printf("waiting in %d\n", getpid());
  for (;;) pause();
}

static void* outlive(void* main_thread) {
  pthread_join(*static_cast<pthread_t*>(main_thread), nullptr);
  static int registered[1024];
  CALL(cudaHostRegister(registered, sizeof registered, 0));
  fault();
  return nullptr;
}

// The process ends with its last thread. The GPU is started by the main one only if there is a second argument.
static void main_thread_exits() {
  static pthread_t main_thread = pthread_self(), other;
  if (arguments[2]) clean();
  atexit([] { puts("ok"); });
  pthread_create(&other, nullptr, outlive, &main_thread);
  pthread_exit(nullptr);
}

// The second argument says what touches the memory: a kernel, a copy or nothing.
static void unmapped_while_registered() {
  const size_t size = 4 << 20;
  int *device = zeros(size / sizeof(int)), *seen_by_kernels;
  void* host = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  CALL(cudaHostRegister(host, size, cudaHostRegisterMapped));  // FAULT register
  CALL(cudaHostGetDevicePointer(reinterpret_cast<void**>(&seen_by_kernels), host, 0));
  munmap(host, size);
  if (!strcmp(arguments[2], "copy")) {
    cudaMemcpyAsync(host, device, size, cudaMemcpyDeviceToHost, 0);
  } else {
    store<<<64, 256>>>(!strcmp(arguments[2], "kernel") ? seen_by_kernels : device, 0);  // FAULT unmapped
  }
  cudaDeviceSynchronize();
}

static void out_of_descriptors() {
  clean();
  rlimit few = {64, 64};
  setrlimit(RLIMIT_NOFILE, &few);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
  fault();
}

static void prints_for_ever() {
  fault();
  for (;;) puts("more");
}

// What cannot exist is refused, and the GPU goes on working.
static void too_large() {
  void* memory;
  for (size_t size : {size_t(1) << 50, ~size_t(0) - 100, ~size_t(0)}) {
    REQUIRE(cudaMalloc(&memory, size) == cudaErrorMemoryAllocation);
    REQUIRE(cudaMallocManaged(&memory, size) == cudaErrorMemoryAllocation);
    REQUIRE(cudaMallocHost(&memory, size) == cudaErrorMemoryAllocation);
    REQUIRE(cudaMallocAsync(&memory, size, 0) == cudaErrorMemoryAllocation);
  }
  cudaGetLastError();
  clean();
}

// The memory that no file backs. The peak would not do, since reading the libraries sets it early on.
static void print_held() {
  char line[200];
  FILE* status = fopen("/proc/self/status", "r");
  for (long size; fgets(line, sizeof line, status);) {
    if (sscanf(line, "RssAnon: %ld", &size) == 1) printf("holds %ld KiB\n", size);
  }
  fclose(status);
}

// Takes nearly all that the device has, and uses both ends.
static void whole_device() {
  size_t available, total;
  CALL(cudaMemGetInfo(&available, &total));
  size_t count = (available - (1 << 20)) / sizeof(int);
  int* values = zeros(count);
  for (int* end : {values, values + count - 1}) {
    add<<<1, 1>>>(end, 7);
    REQUIRE(word_at(end) == 7);
  }
  printf("took %zu MiB\n", count * sizeof(int) >> 20);
  print_held();
}

// With that many allocations alive, an overrun of the one in the middle.
static void many_allocations() {
  int count = atoi(arguments[2]);
  int** all = static_cast<int**>(malloc(count * sizeof *all));
  for (int i = 0; i < count; ++i) CALL(cudaMalloc(&all[i], i == count / 2 ? 24 : 256));
  for (int i = 0; i < count; i += count / 10) {
    store<<<1, 1>>>(all[i], 0);
    REQUIRE(word_at(all[i]) == 1);
  }
  store<<<1, 1>>>(all[count / 2], 6);
  cudaDeviceSynchronize();
  free(all);
}

// Prints the memory held after a tenth of the launches, and after all. They take turns on two streams.
static void many_launches() {
  int count = atoi(arguments[2]), *values[2] = {zeros(32), zeros(32)};
  cudaStream_t streams[2];
  for (auto& stream : streams) CALL(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
  for (int launch = 1; launch <= count; ++launch) {
    add<<<1, 32, 0, streams[launch % 2]>>>(values[launch % 2], 1);
    if (launch % 100 == 0) CALL(cudaStreamSynchronize(streams[launch / 100 % 2]));
    if (launch == count / 10 || launch == count) print_held();
  }
  REQUIRE(word_at(values[0]) + word_at(values[1]) == count);
}

// Under a limit on address space, the device and the host each have room for this much.
static void roomy() {
  const size_t size = 64 << 20;
  int* last = zeros(size / sizeof(int)) + size / sizeof(int) - 1;
  void* host = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  REQUIRE(host != MAP_FAILED);
  store<<<1, 1>>>(last, 0);
  REQUIRE(word_at(last) == 1);
  fault();
}

static void million_faults() {
  store<<<4096, 256>>>(zeros(1), 1);
  cudaDeviceSynchronize();
}

// A launch over 1 MiB that does not compress, so that its capture or core is large, with a fault if one is asked for.
static void bulky() {
  const int count = 1 << 18;
  static int noise[count];
  for (int& word : noise) word = rand();
  int* values = zeros(count);
  CALL(cudaMemcpy(values, noise, sizeof noise, cudaMemcpyHostToDevice));
  for (int call = 0; call < 1000; ++call) cudaGetLastError();
  store<<<1, 1>>>(values, arguments[2] ? count : 0);
  cudaDeviceSynchronize();
}

// For AddressSanitizer to find.
static void fault_and_overrun_the_heap() {
  fault();
  volatile char* bytes = static_cast<char*>(malloc(8));
  bytes[strlen(arguments[1])] = 0;
}

int main(int, char** argv) {
#define CONDITION(name) {#name, name}
  const struct {
    const char* name;
    void (*run)();
  } conditions[] = {
      CONDITION(bulky), CONDITION(clean), CONDITION(end_in_flight), CONDITION(exit_in_flight), CONDITION(fault),
      CONDITION(fault_and_overrun_the_heap), CONDITION(fault_and_wait), CONDITION(fork_and_exec),
      CONDITION(main_thread_exits), CONDITION(many_allocations), CONDITION(many_launches), CONDITION(million_faults),
      CONDITION(out_of_descriptors), CONDITION(prints_for_ever), CONDITION(roomy), CONDITION(sixteen_threads),
      CONDITION(too_large), CONDITION(unmapped_while_registered), CONDITION(whole_device),
  };
  arguments = argv;
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (auto& condition : conditions) {
    if (strcmp(condition.name, argv[1])) continue;
    condition.run();
    puts("ok");
    return 0;
  }
  return 2;
}
