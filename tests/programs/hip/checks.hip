// The programs that test `check` for CUDA, and some that test plain running, as one. Usage: PROGRAM [ITS ARGUMENTS]
// Build it with -fno-strict-return, since their `main`s are ordinary functions here, and with -fno-finite-loops.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "../check/races.cuh"
#define main run_sub_tests
#include "../api/calls.cuh"
#undef main

// Inline PTX and its state spaces are left out, and the cases that need them are not run.
#define asm(...) asm("")
#define volatile(...) volatile("")
#define __isConstant(pointer) false
#define __isGlobal(pointer) false
#define __isLocal(pointer) false
#define __isShared(pointer) false
#define __cvta_generic_to_shared(pointer) size_t(pointer)
#define __cvta_shared_to_generic(address) (void*)size_t(address)
// HIP's own has no form for a noinline function.
#undef __noinline__
#define __noinline__ __attribute__((noinline))
#define cudaGraphInstantiate(executable, graph) hipGraphInstantiate(executable, graph, nullptr, nullptr, 0)

#if HIP_VERSION_MAJOR < 6
#define hipStreamWaitEvent(stream, event) hipStreamWaitEvent(stream, event, 0)
// HIP 5.2 has only the older form of callback.
#define hipLaunchHostFunc(stream, function, data) call_back(stream, function, data)

hipError_t call_back(hipStream_t stream, void (*function)(void*), void* data) {
  using Call = std::pair<void (*)(void*), void*>;
  auto run = [](hipStream_t, hipError_t, void* call) { static_cast<Call*>(call)->first(static_cast<Call*>(call)->second); };
  return hipStreamAddCallback(stream, run, new Call(function, data), 0);
}
#endif

namespace grid {
#include "../check/races_grid.cu"
}
namespace streams {
#include "../check/races_streams.cu"
}
namespace hangs {
#include "../check/sync_hangs.cu"
}
namespace carry_on {
#include "../check/carry_on.cu"
}
namespace uninitialized {
#include "../check/uninitialized.cu"
}
#undef CASE
namespace loads {
#include "../check/flow_loads.cu"
}
#undef CASE
#undef KERNEL
namespace non_finite {
#include "../check/flow_nan.cu"
}
namespace spaces {
#include "../ptx/spaces.cu"
}
namespace mappings {
#include "../api/mappings.cu"
}
namespace printing {
#include "../ptx/printf.cu"
}

// Only the real `main` returns zero without saying so.
template <int (*kMain)(int, char**)> int without_result(int argc, char** argv) { return kMain(argc, argv), 0; }

int main(int argc, char** argv) {
  const std::map<std::string, int (*)(int, char**)> programs = {
      {"races_grid", grid::main},
      {"races_streams", streams::main},
      {"sync_hangs", run_sub_tests},
      {"carry_on", without_result<carry_on::main>},
      {"uninitialized", without_result<uninitialized::main>},
      {"flow_loads", without_result<loads::main>},
      {"flow_nan", without_result<non_finite::main>},
      {"spaces", run_sub_tests},
      {"mappings", run_sub_tests},
      {"printf", [](int, char**) { return printing::main(), 0; }},
  };
  return programs.at(argv[1])(argc - 1, argv + 1);
}
