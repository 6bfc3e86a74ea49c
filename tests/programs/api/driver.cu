// The driver API. The environment variable MODULE names a build of module.cu.
#include <cuda.h>

#include <fstream>
#include <iterator>
#include <thread>

#include "calls.cuh"

#define OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

static CUcontext new_context() {
  CUcontext context;
  OK(cuInit(0));
  OK(cuCtxCreate(&context, nullptr, 0, 0));
  return context;
}

static CUcontext current() {
  CUcontext context;
  OK(cuCtxGetCurrent(&context));
  return context;
}

static CUdeviceptr upload(const std::vector<int>& values) {
  CUdeviceptr device;
  OK(cuMemAlloc(&device, values.size() * sizeof(int)));
  OK(cuMemcpyHtoD(device, values.data(), values.size() * sizeof(int)));
  return device;
}

static int download(CUdeviceptr device) {
  int value;
  OK(cuMemcpyDtoH(&value, device, sizeof value));
  return value;
}

static std::string module_bytes() {
  std::ifstream file(getenv("MODULE"), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// Adds 2 * (0 + 1 + 2 + 3) to the module's total.
static CUresult add_twelve(CUfunction function) {
  char scale = 2;
  CUdeviceptr values = upload(counting<int>(4));
  void* arguments[] = {&scale, &values};
  return cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr);
}

TEST(calls_need_initialisation_and_then_a_context) {
  int count;
  CUdeviceptr memory;
  EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
  OK(cuInit(0));
  EXPECT_EQ(cuMemAlloc(&memory, 4), CUDA_ERROR_INVALID_CONTEXT);
  CUcontext outer = new_context(), inner = new_context(), popped;
  std::thread([] { EXPECT(current() == nullptr); }).join();
  OK(cuCtxPopCurrent(&popped));
  EXPECT(popped == inner && current() == outer);
  OK(cuCtxPushCurrent(inner));
  memory = upload({1});
  std::thread([&] { OK(cuCtxDestroy(inner)); }).join();
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  OK(cuCtxPopCurrent(nullptr));
  EXPECT_EQ(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxSetCurrent(garbage<CUcontext>()), CUDA_ERROR_INVALID_CONTEXT);
  OK(cuCtxDestroy(outer));
  EXPECT(current() == nullptr);
}

TEST(the_primary_context_is_counted_and_shared_with_the_runtime) {
  auto active = [] {
    unsigned flags;
    int is_active;
    OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
    return is_active;
  };
  OK(cuInit(0));
  CUcontext primary, again;
  EXPECT_EQ(active(), 0);
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuDevicePrimaryCtxRetain(&again, 0));
  EXPECT(primary == again && current() == nullptr);
  OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_EQ(active(), 1);
  OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_EQ(active(), 0);
  EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuCtxSetCurrent(primary));
  Buffer<int> place(1);
  OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_EQ(active(), 1);
  CUfunction function;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(store)));
  int *pointer = place, value = 8;
  void* arguments[] = {&pointer, &value};
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(download(reinterpret_cast<CUdeviceptr>(pointer)), 8);
}

TEST(a_module_is_loaded_launched_and_unloaded) {
  new_context();
  CUmodule from_file, from_memory;
  OK(cuModuleLoad(&from_file, getenv("MODULE")));
  OK(cuModuleLoadData(&from_memory, module_bytes().c_str()));
  for (CUmodule module : {from_file, from_memory}) {
    CUfunction function;
    CUdeviceptr total;
    size_t size;
    unsigned count;
    OK(cuModuleGetFunctionCount(&count, module));
    EXPECT_EQ(count, 2);
    EXPECT_EQ(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
    OK(cuModuleGetFunction(&function, module, "add_to_total"));
    OK(cuModuleGetGlobal(&total, &size, module, "total"));
    EXPECT_EQ(size, sizeof(int));
    OK(add_twelve(function));
    struct {
      char scale;
      CUdeviceptr values;
    } packed = {3, upload({1000})};
    size = sizeof packed;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    CUlaunchConfig configuration = {1, 1, 1, 1, 1, 1};
    OK(cuLaunchKernelEx(&configuration, function, nullptr, extra));
    EXPECT_EQ(download(total), 3112);
    EXPECT_EQ(cuLaunchKernel(function, 1, 1, 1, 2000, 1, 1, 0, nullptr, nullptr, extra), CUDA_ERROR_INVALID_VALUE);
    OK(cuModuleUnload(module));
    EXPECT_EQ(add_twelve(function), CUDA_ERROR_INVALID_HANDLE);
  }
  EXPECT_EQ(cuModuleLoad(&from_file, "/no/such/file"), CUDA_ERROR_FILE_NOT_FOUND);
}

TEST(a_file_beyond_the_limit_is_refused) {
  new_context();
  CUmodule module;
  EXPECT_EQ(cuModuleLoad(&module, getenv("MODULE")), CUDA_ERROR_INVALID_IMAGE);
}

TEST(a_library_is_loaded_into_each_context_that_uses_it) {
  OK(cuInit(0));
  CUlibrary library;
  CUkernel kernel, small;
  OK(cuLibraryLoadData(&library, module_bytes().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  EXPECT_EQ(cuLibraryGetKernel(&kernel, library, "absent"), CUDA_ERROR_NOT_FOUND);
  OK(cuLibraryGetKernel(&kernel, library, "add_to_total"));
  OK(cuLibraryGetKernel(&small, library, "small_blocks"));
  for (int round = 0; round < 2; ++round) {
    new_context();
    OK(add_twelve(reinterpret_cast<CUfunction>(kernel)));
    CUdeviceptr total;
    OK(cuLibraryGetGlobal(&total, nullptr, library, "total"));
    EXPECT_EQ(download(total), 112);
  }
  CUfunction function;
  int threads, grid;
  OK(cuKernelGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, small, 0));
  EXPECT_EQ(threads, 96);
  OK(cuKernelGetFunction(&function, kernel));
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, function, nullptr, 0, 0));
  EXPECT_EQ(threads, 1024);
  CUmodule module;
  OK(cuLibraryGetModule(&module, library));
  EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
  OK(cuLibraryUnload(library));
  EXPECT_EQ(cuKernelGetFunction(&function, kernel), CUDA_ERROR_INVALID_HANDLE);
}

#define PTX(body) ".version 8.0\n.target sm_75\n.address_size 64\n" body "\n"

// What the image's kernel `ask` stores.
static int ask(const void* image) {
  CUmodule module;
  CUfunction function;
  OK(cuModuleLoadData(&module, image));
  OK(cuModuleGetFunction(&function, module, "ask"));
  CUdeviceptr out = upload({0});
  void* arguments[] = {&out};
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  return download(out);
}

TEST(linked_modules_call_each_other) {
  static char caller[] = PTX(
      ".extern .func (.param .b32 r) answer();\n"
      ".visible .entry ask(.param .u64 out) { .reg .b32 %r; .reg .b64 %p; .param .b32 r;\n"
      "call (r), answer; ld.param.b32 %r, [r]; ld.param.u64 %p, [out]; st.u32 [%p], %r; ret; }");
  static char callee[] = PTX(".visible .func (.param .b32 r) answer() { st.param.b32 [r], 42; ret; }");
  new_context();
  CUlinkState link;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, nullptr, nullptr));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, callee, sizeof callee, "callee", 0, nullptr, nullptr));
  void* image;
  size_t size;
  OK(cuLinkComplete(link, &image, &size));
  std::vector<char> copy(static_cast<char*>(image), static_cast<char*>(image) + size);
  OK(cuLinkDestroy(link));
  EXPECT_EQ(ask(copy.data()), 42);
}

// Here MODULE names a static library of the sources in archive/.
TEST(a_static_library_gives_the_members_that_are_needed) {
  static char caller[] = PTX(
      ".extern .func store_answer(.param .b64 out);"
      ".visible .entry ask(.param .b64 out) { .reg .b64 a; .param .b64 p;"
      "ld.param.b64 a, [out]; st.param.b64 [p], a; call store_answer, (p); ret; }");
  new_context();
  CUlinkState link;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  OK(cuLinkAddFile(link, CU_JIT_INPUT_LIBRARY, getenv("DEVICE_RUNTIME"), 0, nullptr, nullptr));
  OK(cuLinkAddFile(link, CU_JIT_INPUT_LIBRARY, getenv("MODULE"), 0, nullptr, nullptr));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, nullptr, nullptr));
  void* image;
  OK(cuLinkComplete(link, &image, nullptr));
  EXPECT_EQ(ask(image), 42);
}

TEST(an_undeclared_name_is_refused_before_it_is_reached) {
  new_context();
  CUmodule module;
  EXPECT_EQ(cuModuleLoadData(&module, PTX(".entry k() { ret; mov.u32 %r1, 2; }")), CUDA_ERROR_INVALID_PTX);
}

TEST(a_large_module_is_read_only_as_far_as_it_is_used) {
  new_context();
  std::string text = PTX(".entry used() { ret; } .entry unused() { ret; mov.u32 %r1, 2; }") + std::string(3 << 20, ' ');
  CUmodule module;
  CUfunction used;
  OK(cuModuleLoadData(&module, text.c_str()));
  OK(cuModuleGetFunction(&used, module, "used"));
  OK(cuLaunchKernel(used, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  OK(cuCtxSynchronize());
}

TEST(malformed_ptx_is_refused_with_a_log) {
  new_context();
  char log[200] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module;
  EXPECT_EQ(cuModuleLoadDataEx(&module, PTX(".entry k() { mov.u32 %r1,, 2; }"), 2, options, values), CUDA_ERROR_INVALID_PTX);
  EXPECT(strstr(log, "line 4"));
  EXPECT_EQ(reinterpret_cast<size_t>(values[1]), strlen(log));
}

TEST(sets_and_pitched_copies_use_their_element_sizes) {
  new_context();
  CUdeviceptr device;
  size_t pitch;
  OK(cuMemAllocPitch(&device, &pitch, 16, 4, 4));
  OK(cuMemsetD2D32(device, pitch, 0x11111111, 4, 4));
  OK(cuMemsetD16Async(device + pitch + 4, 0x2233, 2, nullptr));
  OK(cuMemsetD2D8(device + 2 * pitch + 8, pitch, 0x44, 4, 2));
  EXPECT_EQ(cuMemsetD32(device + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
  int flat[2][2], deep[2];
  CUDA_MEMCPY2D rows{};
  rows.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.srcDevice = device;
  rows.srcPitch = pitch;
  rows.srcXInBytes = 4;
  rows.srcY = 1;
  rows.dstMemoryType = CU_MEMORYTYPE_HOST;
  rows.dstHost = flat;
  rows.dstPitch = rows.WidthInBytes = 8;
  rows.Height = 2;
  OK(cuMemcpy2D(&rows));
  EXPECT(flat[0][0] == 0x22332233 && flat[0][1] == 0x11111111 && flat[1][0] == 0x11111111 && flat[1][1] == 0x44444444);
  CUDA_MEMCPY3D slices{};
  slices.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  slices.srcDevice = device;
  slices.srcPitch = pitch;
  slices.srcHeight = slices.Depth = 2;
  slices.srcXInBytes = 8;
  slices.srcY = slices.dstHeight = slices.Height = 1;
  slices.dstMemoryType = CU_MEMORYTYPE_HOST;
  slices.dstHost = deep;
  slices.dstPitch = slices.WidthInBytes = 4;
  OK(cuMemcpy3D(&slices));
  EXPECT(deep[0] == 0x11111111 && deep[1] == 0x44444444);
}

TEST(pointers_describe_their_allocations) {
  CUcontext context = new_context(), owner;
  CUdeviceptr device = upload(counting<int>(10)), start, managed;
  size_t size;
  OK(cuMemGetAddressRange(&start, &size, device + 39));
  EXPECT(start == device && size == 40);
  OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, device));
  EXPECT(owner == context);
  OK(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, device + 4));
  EXPECT_EQ(start, device + 4);
  std::thread([&] {
    EXPECT_EQ(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, device), CUDA_ERROR_INVALID_CONTEXT);
  }).join();
  OK(cuMemAllocManaged(&managed, 4, CU_MEM_ATTACH_GLOBAL));
  unsigned type = 9, is_managed = 0;
  CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* answers[] = {&type, &is_managed};
  OK(cuPointerGetAttributes(2, which, answers, managed));
  EXPECT(type == CU_MEMORYTYPE_DEVICE && is_managed == 1);
  OK(cuPointerGetAttributes(2, which, answers, reinterpret_cast<CUdeviceptr>(&size)));
  EXPECT(type == 0 && is_managed == 0);
  EXPECT_EQ(cuPointerGetAttribute(&type, which[0], reinterpret_cast<CUdeviceptr>(&size)), CUDA_ERROR_INVALID_VALUE);
}

TEST(a_stream_waits_for_a_word_that_another_writes) {
  new_context();
  CUstream waiter, writer;
  OK(cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING));
  OK(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
  // The comparison is cyclic, so the first word has not yet reached 1.
  CUdeviceptr words = upload({-5, 0});
  CUstreamBatchMemOpParams batch[2] = {};
  batch[0].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, words, {1}, CU_STREAM_WAIT_VALUE_GEQ};
  batch[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, words + 4, {7}};
  OK(cuStreamBatchMemOp(waiter, 2, batch, 0));
  CUevent done;
  OK(cuEventCreate(&done, 0));
  OK(cuCtxRecordEvent(current(), done));
  EXPECT_EQ(download(words + 4), 0);
  EXPECT_EQ(cuEventQuery(done), CUDA_ERROR_NOT_READY);
  OK(cuStreamWriteValue32(writer, words, 2, 0));
  OK(cuEventSynchronize(done));
  EXPECT_EQ(download(words + 4), 7);
}

TEST(entry_points_are_found_by_name_and_probes_are_quiet) {
  void* entry;
  CUdriverProcAddressQueryResult status;
  OK(cuGetProcAddress("cuNoSuchCall", &entry, CUDA_VERSION, 0, &status));
  EXPECT(entry == nullptr && status == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  OK(cuGetProcAddress("cuMemAllocAsync", &entry, 11010, 0, &status));
  EXPECT(entry == nullptr && status == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  OK(cuGetProcAddress("cuMemAllocAsync", &entry, 11020, 0, &status));
  EXPECT(entry != nullptr && status == CU_GET_PROC_ADDRESS_SUCCESS);
  EXPECT_EQ(cuGetProcAddress("cuInit", &entry, CUDA_VERSION + 10, 0, &status), CUDA_ERROR_INVALID_VALUE);
  new_context();
  const void* table;
  CUuuid identifier{};
  EXPECT(cuGetExportTable(&table, &identifier) != CUDA_SUCCESS);
  CHECK(cudaGetDriverEntryPointByVersion("cuMemAlloc", &entry, 12000, cudaEnableDefault));
  CUdeviceptr memory;
  OK(reinterpret_cast<decltype(&cuMemAlloc)>(entry)(&memory, size_t{5} << 30));
  OK(cuMemFree(memory));
}

TEST(a_context_lasts_until_its_last_user_detaches) {
  CUcontext other = new_context(), context = new_context(), attached;
  EXPECT_EQ(cuCtxAttach(&attached, 1), CUDA_ERROR_INVALID_VALUE);
  OK(cuCtxAttach(&attached, 0));
  EXPECT(attached == context);
  EXPECT_EQ(cuCtxDetach(other), CUDA_ERROR_INVALID_CONTEXT);
  OK(cuCtxDetach(context));
  EXPECT(current() == context);
  OK(cuCtxDetach(context));
  EXPECT(current() == other);
}

TEST(a_reset_spares_a_context_that_the_program_made) {
  OK(cuInit(0));
  CUcontext primary;
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuCtxSetCurrent(primary));
  CUdeviceptr in_primary = upload({4});
  new_context();
  CUdeviceptr in_own = upload({5});
  CHECK(cudaDeviceReset());
  EXPECT_EQ(download(in_primary) * 10 + download(in_own), 45);
}

TEST(handles_of_two_contexts_do_not_mix) {
  CUcontext first = new_context();
  CUstream theirs = new_stream();
  CUevent event;
  OK(cuEventCreate(&event, 0));
  CUcontext second = new_context();
  EXPECT_EQ(cuCtxRecordEvent(second, event), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuStreamCopyAttributes(new_stream(), theirs), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxEnablePeerAccess(second, 0), CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_EQ(cuCtxEnablePeerAccess(first, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  int is_supported;
  OK(cuDeviceGetExecAffinitySupport(&is_supported, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0));
  EXPECT_EQ(cuDeviceGetExecAffinitySupport(&is_supported, CU_EXEC_AFFINITY_TYPE_MAX, 0), CUDA_ERROR_INVALID_VALUE);
}

__global__ void store_late(int* place) {
  for (long long start = clock64(); clock64() - start < 20000000;) {
  }
  *place = 1;
}

TEST(a_flag_makes_synchronous_memory_operations_wait) {
  new_context();
  OK(cuCtxSetFlags(CU_CTX_SYNC_MEMOPS));
  CUdeviceptr words = upload({7, 0});
  int* done = new_pinned();
  store_late<<<1, 1>>>(done);
  OK(cuMemcpyDtoD(words + 4, words, 4));
  EXPECT_EQ(*done, 1);
  *done = 0;
  store_late<<<1, 1>>>(done);
  OK(cuMemsetD32(words, 0, 1));
  EXPECT_EQ(*done, 1);
}

TEST(streams_keep_their_advice_and_refuse_what_needs_a_capture) {
  new_context();
  CUstream stream = new_stream(), copy = new_stream();
  CUlaunchAttributeValue domain = {}, links = {}, read;
  domain.memSyncDomain = CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE;
  links.nvlinkUtilCentricScheduling = 1;
  OK(cuStreamSetAttribute(stream, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, &domain));
  OK(cuStreamSetAttribute(stream, CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, &links));
  EXPECT_EQ(cuStreamSetAttribute(stream, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &links), CUDA_ERROR_INVALID_VALUE);
  OK(cuStreamCopyAttributes(copy, stream));
  OK(cuStreamGetAttribute(copy, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, &read));
  EXPECT_EQ(read.memSyncDomain, CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE);
  OK(cuStreamGetAttribute(copy, CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING, &read));
  EXPECT_EQ(read.nvlinkUtilCentricScheduling, 1);

  CUevent event;
  CUgraph graph;
  OK(cuEventCreate(&event, 0));
  EXPECT_EQ(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL), CUDA_ERROR_ILLEGAL_STATE);
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  OK(cuEventRecord(event, stream));
  EXPECT_EQ(cuCtxWaitEvent(new_context(), event), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST(a_launch_is_prepared_step_by_step) {
  new_context();
  CUmodule module;
  CUfunction function;
  CUdeviceptr total, values = upload(counting<int>(4));
  OK(cuModuleLoad(&module, getenv("MODULE")));
  OK(cuModuleGetFunction(&function, module, "add_to_total"));
  OK(cuModuleGetGlobal(&total, nullptr, module, "total"));
  EXPECT_EQ(cuFuncSetBlockShape(function, 0, 1, 1), CUDA_ERROR_INVALID_VALUE);
  OK(cuFuncSetBlockShape(function, 4, 1, 1));
  OK(cuFuncSetSharedSize(function, 64));
  OK(cuParamSeti(function, 0, 2));
  OK(cuParamSetv(function, 8, &values, sizeof values));
  EXPECT_EQ(cuParamSetf(function, -4, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuLaunch(function), CUDA_ERROR_INVALID_VALUE);
  OK(cuParamSetSize(function, 16));
  OK(cuLaunch(function));
  EXPECT_EQ(download(total), 112);
  OK(cuLaunchGrid(function, 2, 3));
  // The first byte of this float, which is all that the kernel takes, is 1.
  OK(cuParamSetf(function, 0, 1.00000012f));
  OK(cuLaunchGridAsync(function, 1, 1, CU_STREAM_PER_THREAD));
  EXPECT_EQ(download(total), 112 + 6 * 12 + 6);
  OK(cuFuncSetSharedSize(function, 1 << 20));
  EXPECT_EQ(cuLaunch(function), CUDA_ERROR_INVALID_VALUE);
}

static CUmemLocation location(CUmemLocationType type) {
  CUmemLocation location = {};
  location.type = type;
  return location;
}

static int range_attribute(CUmem_range_attribute which, CUdeviceptr managed) {
  int value = 99;
  OK(cuMemRangeGetAttribute(&value, sizeof value, which, managed, 4));
  return value;
}

TEST(managed_memory_is_placed_on_nodes_and_refused_where_the_header_says) {
  new_context();
  CUstream stream = new_stream();
  CUdeviceptr managed, device = upload({0});
  size_t size = 4096, first = 0;
  CUmemLocation node = location(CU_MEM_LOCATION_TYPE_HOST_NUMA);
  OK(cuMemAllocManaged(&managed, size, CU_MEM_ATTACH_GLOBAL));
  OK(cuMemAdvise(managed, size, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, node));
  EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, managed), node.type);
  EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, managed), 0);
  EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, managed), CU_DEVICE_CPU);
  EXPECT_EQ(cuMemAdvise(managed, size, CU_MEM_ADVISE_SET_ACCESSED_BY, node), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemDiscardBatchAsync(&managed, &size, 1, 0, stream));
  OK(cuMemDiscardAndPrefetchBatchAsync(&managed, &size, 1, &node, &first, 1, 0, stream));
  EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE, managed), node.type);
  EXPECT_EQ(cuMemDiscardBatchAsync(&device, &size, 1, 0, stream), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemDiscardBatchAsync(&managed, &size, 1, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemPrefetchBatchAsync(&managed, &size, 1, &node, &first, 1, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
  OK(cuStreamAttachMemAsync(stream, managed, 0, CU_MEM_ATTACH_SINGLE));
  EXPECT_EQ(cuStreamAttachMemAsync(nullptr, managed, 0, CU_MEM_ATTACH_SINGLE), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuStreamWriteValue32(stream, managed, 1, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuStreamWaitValue32(stream, managed, 0, CU_STREAM_WAIT_VALUE_EQ), CUDA_ERROR_INVALID_VALUE);
}

TEST(pools_supply_host_and_managed_memory) {
  new_context();
  CUmemLocation host = location(CU_MEM_LOCATION_TYPE_HOST), device = location(CU_MEM_LOCATION_TYPE_DEVICE);
  CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, host};
  CUmemoryPool pinned, managed, chosen;
  OK(cuMemPoolCreate(&pinned, &properties));
  CUmemAccess_flags flags;
  OK(cuMemPoolGetAccess(&flags, pinned, &device));
  EXPECT_EQ(flags, CU_MEM_ACCESS_FLAGS_PROT_NONE);
  CUmemAccessDesc access = {device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemPoolSetAccess(pinned, &access, 1));
  EXPECT_EQ(cuDeviceSetMemPool(0, pinned), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemSetMemPool(&host, CU_MEM_ALLOCATION_TYPE_PINNED, pinned));
  OK(cuMemGetMemPool(&chosen, &host, CU_MEM_ALLOCATION_TYPE_PINNED));
  EXPECT(chosen == pinned);
  OK(cuMemGetDefaultMemPool(&managed, &device, CU_MEM_ALLOCATION_TYPE_MANAGED));
  for (CUmemoryPool pool : {pinned, managed}) {
    CUdeviceptr memory;
    int type;
    OK(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_LOCATION_TYPE, &type));
    EXPECT_EQ(type, pool == pinned ? host.type : device.type);
    OK(cuMemAllocFromPoolAsync(&memory, 4, pool, nullptr));
    store<<<1, 1>>>(reinterpret_cast<int*>(memory), 6);
    OK(cuCtxSynchronize());
    EXPECT_EQ(*reinterpret_cast<int*>(memory), 6);
    if (pool == managed) EXPECT_EQ(range_attribute(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, memory), 0);
    OK(pool == pinned ? cuMemFree(memory) : cuMemFreeAsync(memory, nullptr));
  }
  properties.handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  EXPECT_EQ(cuMemPoolCreate(&chosen, &properties), CUDA_ERROR_INVALID_VALUE);
  properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, location(CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)};
  EXPECT_EQ(cuMemPoolCreate(&chosen, &properties), CUDA_ERROR_INVALID_VALUE);
  properties = {CU_MEM_ALLOCATION_TYPE_MANAGED};
  OK(cuMemPoolCreate(&chosen, &properties));
  properties.maxSize = 1 << 20;
  EXPECT_EQ(cuMemPoolCreate(&chosen, &properties), CUDA_ERROR_INVALID_VALUE);
}

TEST(copies_and_arrays_keep_to_the_shapes_that_the_header_allows) {
  new_context();
  CUdeviceptr large, words = upload({1, 2});
  OK(cuMemAlloc(&large, size_t{3} << 30));
  CUDA_MEMCPY2D rows = {};
  rows.srcMemoryType = rows.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  rows.srcDevice = words;
  rows.dstDevice = large;
  rows.srcPitch = rows.WidthInBytes = 4;
  rows.Height = 2;
  rows.dstPitch = 0x7fffffff;
  OK(cuMemcpy2D(&rows));
  ++rows.dstPitch;
  EXPECT_EQ(cuMemcpy2D(&rows), CUDA_ERROR_INVALID_VALUE);

  CUDA_MEMCPY3D_BATCH_OP volume = {};
  volume.src.type = volume.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
  volume.src.op.ptr.ptr = words;
  volume.dst.op.ptr.ptr = words + 4;
  volume.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  volume.extent = {4, 1, 0};
  EXPECT_EQ(cuMemcpy3DBatchAsync(1, &volume, 0, new_stream()), CUDA_ERROR_INVALID_VALUE);
  volume.extent.depth = 1;
  EXPECT_EQ(cuMemcpy3DBatchAsync(1, &volume, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemcpy3DWithAttributesAsync(&volume, 0, nullptr));
  EXPECT_EQ(download(words + 4), 1);

  CUarray of_words, of_bytes;
  CUDA_ARRAY3D_DESCRIPTOR shape = {8, 0, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1, CUDA_ARRAY3D_TEXTURE_GATHER};
  EXPECT_EQ(cuArray3DCreate(&of_words, &shape), CUDA_ERROR_INVALID_VALUE);
  shape.Flags = 0;
  OK(cuArray3DCreate(&of_words, &shape));
  shape.Format = CU_AD_FORMAT_UNSIGNED_INT8;
  OK(cuArray3DCreate(&of_bytes, &shape));
  OK(cuMemcpyAtoD(words, of_words, 0, 8));
  EXPECT_EQ(cuMemcpyAtoD(words, of_words, 0, 6), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyAtoA(of_bytes, 0, of_words, 0, 8), CUDA_ERROR_INVALID_VALUE);
}
