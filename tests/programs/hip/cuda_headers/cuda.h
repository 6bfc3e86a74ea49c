// The names of CUDA's driver that the shared test programs use, as HIP spells them. HIP's addresses are pointers.
#pragma once

using CUdeviceptr = size_t;

#define CUDA_ERROR_INVALID_VALUE hipErrorInvalidValue
#define CUDA_SUCCESS hipSuccess
#define CU_MEM_ACCESS_FLAGS_PROT_NONE hipMemAccessFlagsProtNone
#define CU_MEM_ACCESS_FLAGS_PROT_READ hipMemAccessFlagsProtRead
#define CU_MEM_ACCESS_FLAGS_PROT_READWRITE hipMemAccessFlagsProtReadWrite
#define CU_MEM_ALLOCATION_TYPE_PINNED hipMemAllocationTypePinned
#define CU_MEM_ALLOC_GRANULARITY_MINIMUM hipMemAllocationGranularityMinimum
#define CU_MEM_LOCATION_TYPE_DEVICE hipMemLocationTypeDevice
#define CU_STREAM_WAIT_VALUE_GEQ hipStreamWaitValueGte
#define CUmemAccessDesc hipMemAccessDesc
#define CUmemAccess_flags hipMemAccessFlags
#define CUmemAllocationProp hipMemAllocationProp
#define CUmemGenericAllocationHandle hipMemGenericAllocationHandle_t
#define cuMemAddressFree(base, size) hipMemAddressFree((void*)(base), size)
#define cuMemAddressReserve(base, size, alignment, wanted, flags) hipMemAddressReserve((void**)(base), size, alignment, (void*)(wanted), flags)
#define cuMemCreate hipMemCreate
#define cuMemGetAllocationGranularity hipMemGetAllocationGranularity
#define cuMemMap(base, ...) hipMemMap((void*)(base), __VA_ARGS__)
#define cuMemRelease hipMemRelease
#define cuMemRetainAllocationHandle hipMemRetainAllocationHandle
#define cuMemSetAccess(base, ...) hipMemSetAccess((void*)(base), __VA_ARGS__)
#define cuMemUnmap(base, size) hipMemUnmap((void*)(base), size)
#define cuMemsetD32(base, ...) hipMemsetD32((void*)(base), __VA_ARGS__)
#define cuMemsetD8(base, ...) hipMemsetD8((void*)(base), __VA_ARGS__)
#define cuStreamWaitValue32(stream, word, ...) hipStreamWaitValue32(stream, (void*)(word), __VA_ARGS__)
#define cuStreamWriteValue32(stream, word, ...) hipStreamWriteValue32(stream, (void*)(word), __VA_ARGS__)
#define cudaDeviceDisablePeerAccess hipDeviceDisablePeerAccess
#define cudaDeviceEnablePeerAccess hipDeviceEnablePeerAccess
