//! The names of CUDA's enumerations and flags, by which a trace shows their values.

use crate::api::Constants;

/// Each set has its noun, and for each API that has it, the prefix of its names and each value with the rest of its.
macro_rules! constants {
    ($($kind:ident $name:ident $noun:literal { $($api:ident $prefix:literal [$($value:literal $rest:tt),+])+ })*) => {
        #[cfg(test)]
        #[allow(dead_code, reason = "only CUDA's sets are checked against a header")]
        pub const ALL: &[Constants] = &[$($name),*];
        $(
        #[allow(clippy::needless_update, reason = "some sets are in both APIs")]
        pub const $name: Constants = Constants {
            $($api: &[$(($value, concat!($prefix, stringify!($rest)))),+],)+
            ..Constants { noun: $noun, are_flags: constants!($kind), driver: &[], runtime: &[] }
        };
    )*};
    (flags) => { true };
    (choice) => { false };
}

pub(crate) use constants;

constants! {
    choice ACCESS "access" {
        driver "CU_MEM_ACCESS_FLAGS_PROT_" [0 NONE, 1 READ, 3 READWRITE]
        runtime "cudaMemAccessFlagsProt" [0 None, 1 Read, 3 ReadWrite]
    }
    choice ADVICE "advice" {
        driver "CU_MEM_ADVISE_" [1 SET_READ_MOSTLY, 2 UNSET_READ_MOSTLY, 3 SET_PREFERRED_LOCATION,
            4 UNSET_PREFERRED_LOCATION, 5 SET_ACCESSED_BY, 6 UNSET_ACCESSED_BY]
        runtime "cudaMemAdvise" [1 SetReadMostly, 2 UnsetReadMostly, 3 SetPreferredLocation,
            4 UnsetPreferredLocation, 5 SetAccessedBy, 6 UnsetAccessedBy]
    }
    choice ALLOCATION_TYPE "kind" {
        driver "CU_MEM_ALLOCATION_TYPE_" [0 INVALID, 1 PINNED, 2 MANAGED]
        runtime "cudaMemAllocationType" [0 Invalid, 1 Pinned, 2 Managed]
    }
    choice ARRAY_FORMAT "format" {
        driver "CU_AD_FORMAT_" [1 UNSIGNED_INT8, 2 UNSIGNED_INT16, 3 UNSIGNED_INT32, 8 SIGNED_INT8,
            9 SIGNED_INT16, 10 SIGNED_INT32, 16 HALF, 32 FLOAT, 176 NV12, 192 UNORM_INT8X1, 193 UNORM_INT8X2,
            194 UNORM_INT8X4, 195 UNORM_INT16X1, 196 UNORM_INT16X2, 197 UNORM_INT16X4, 198 SNORM_INT8X1,
            199 SNORM_INT8X2, 200 SNORM_INT8X4, 201 SNORM_INT16X1, 202 SNORM_INT16X2, 203 SNORM_INT16X4,
            145 BC1_UNORM, 146 BC1_UNORM_SRGB, 147 BC2_UNORM, 148 BC2_UNORM_SRGB, 149 BC3_UNORM,
            150 BC3_UNORM_SRGB, 151 BC4_UNORM, 152 BC4_SNORM, 153 BC5_UNORM, 154 BC5_SNORM, 155 BC6H_UF16,
            156 BC6H_SF16, 157 BC7_UNORM, 158 BC7_UNORM_SRGB, 159 P010, 161 P016, 162 NV16, 163 P210,
            164 P216, 165 YUY2, 166 Y210, 167 Y216, 168 AYUV, 169 Y410, 177 Y416, 178 Y444_PLANAR8,
            179 Y444_PLANAR10, 180 YUV444_8bit_SemiPlanar, 181 YUV444_16bit_SemiPlanar, 80 UNORM_INT_101010_2,
            81 UINT8_PACKED_422, 82 UINT8_PACKED_444, 83 UINT8_SEMIPLANAR_420, 84 UINT16_SEMIPLANAR_420,
            85 UINT8_SEMIPLANAR_422, 86 UINT16_SEMIPLANAR_422, 87 UINT8_SEMIPLANAR_444,
            88 UINT16_SEMIPLANAR_444, 89 UINT8_PLANAR_420, 90 UINT16_PLANAR_420, 91 UINT8_PLANAR_422,
            92 UINT16_PLANAR_422, 93 UINT8_PLANAR_444, 94 UINT16_PLANAR_444]
    }
    flags ATTACHMENT "flags" {
        driver "CU_MEM_ATTACH_" [1 GLOBAL, 2 HOST, 4 SINGLE]
        runtime "cudaMemAttach" [1 Global, 2 Host, 4 Single]
    }
    choice BANK_SIZE "configuration" {
        driver "CU_SHARED_MEM_CONFIG_" [0 DEFAULT_BANK_SIZE, 1 FOUR_BYTE_BANK_SIZE, 2 EIGHT_BYTE_BANK_SIZE]
        runtime "cudaSharedMemBankSize" [0 Default, 1 FourByte, 2 EightByte]
    }
    choice CACHE_PREFERENCE "preference" {
        driver "CU_FUNC_CACHE_PREFER_" [0 NONE, 1 SHARED, 2 L1, 3 EQUAL]
        runtime "cudaFuncCachePrefer" [0 None, 1 Shared, 2 L1, 3 Equal]
    }
    choice CAPTURE_MODE "mode" {
        driver "CU_STREAM_CAPTURE_MODE_" [0 GLOBAL, 1 THREAD_LOCAL, 2 RELAXED]
        runtime "cudaStreamCaptureMode" [0 Global, 1 ThreadLocal, 2 Relaxed]
    }
    choice CAPTURE_STATUS "status" {
        driver "CU_STREAM_CAPTURE_STATUS_" [0 NONE, 1 ACTIVE, 2 INVALIDATED]
        runtime "cudaStreamCaptureStatus" [0 None, 1 Active, 2 Invalidated]
    }
    flags CONTEXT_FLAGS "flags" {
        driver "CU_CTX_" [0 SCHED_AUTO, 1 SCHED_SPIN, 2 SCHED_YIELD, 4 SCHED_BLOCKING_SYNC, 8 MAP_HOST,
            16 LMEM_RESIZE_TO_MAX, 32 COREDUMP_ENABLE, 64 USER_COREDUMP_ENABLE, 128 SYNC_MEMOPS]
        runtime "cudaDevice" [0 ScheduleAuto, 1 ScheduleSpin, 2 ScheduleYield, 4 ScheduleBlockingSync,
            8 MapHost, 16 LmemResizeToMax, 128 SyncMemops]
    }
    choice DEVICE_ATTRIBUTE "attribute" {
        driver "CU_DEVICE_ATTRIBUTE_" [1 MAX_THREADS_PER_BLOCK, 2 MAX_BLOCK_DIM_X, 3 MAX_BLOCK_DIM_Y,
            4 MAX_BLOCK_DIM_Z, 5 MAX_GRID_DIM_X, 6 MAX_GRID_DIM_Y, 7 MAX_GRID_DIM_Z,
            8 MAX_SHARED_MEMORY_PER_BLOCK, 9 TOTAL_CONSTANT_MEMORY, 10 WARP_SIZE, 11 MAX_PITCH,
            12 MAX_REGISTERS_PER_BLOCK, 13 CLOCK_RATE, 14 TEXTURE_ALIGNMENT, 15 GPU_OVERLAP,
            16 MULTIPROCESSOR_COUNT, 17 KERNEL_EXEC_TIMEOUT, 18 INTEGRATED, 19 CAN_MAP_HOST_MEMORY,
            20 COMPUTE_MODE, 21 MAXIMUM_TEXTURE1D_WIDTH, 22 MAXIMUM_TEXTURE2D_WIDTH,
            23 MAXIMUM_TEXTURE2D_HEIGHT, 24 MAXIMUM_TEXTURE3D_WIDTH, 25 MAXIMUM_TEXTURE3D_HEIGHT,
            26 MAXIMUM_TEXTURE3D_DEPTH, 27 MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
            28 MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, 29 MAXIMUM_TEXTURE2D_LAYERED_LAYERS, 30 SURFACE_ALIGNMENT,
            31 CONCURRENT_KERNELS, 32 ECC_ENABLED, 33 PCI_BUS_ID, 34 PCI_DEVICE_ID, 35 TCC_DRIVER,
            36 MEMORY_CLOCK_RATE, 37 GLOBAL_MEMORY_BUS_WIDTH, 38 L2_CACHE_SIZE,
            39 MAX_THREADS_PER_MULTIPROCESSOR, 40 ASYNC_ENGINE_COUNT, 41 UNIFIED_ADDRESSING,
            42 MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 43 MAXIMUM_TEXTURE1D_LAYERED_LAYERS, 44 CAN_TEX2D_GATHER,
            45 MAXIMUM_TEXTURE2D_GATHER_WIDTH, 46 MAXIMUM_TEXTURE2D_GATHER_HEIGHT,
            47 MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE, 48 MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE,
            49 MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE, 50 PCI_DOMAIN_ID, 51 TEXTURE_PITCH_ALIGNMENT,
            52 MAXIMUM_TEXTURECUBEMAP_WIDTH, 53 MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH,
            54 MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS, 55 MAXIMUM_SURFACE1D_WIDTH, 56 MAXIMUM_SURFACE2D_WIDTH,
            57 MAXIMUM_SURFACE2D_HEIGHT, 58 MAXIMUM_SURFACE3D_WIDTH, 59 MAXIMUM_SURFACE3D_HEIGHT,
            60 MAXIMUM_SURFACE3D_DEPTH, 61 MAXIMUM_SURFACE1D_LAYERED_WIDTH,
            62 MAXIMUM_SURFACE1D_LAYERED_LAYERS, 63 MAXIMUM_SURFACE2D_LAYERED_WIDTH,
            64 MAXIMUM_SURFACE2D_LAYERED_HEIGHT, 65 MAXIMUM_SURFACE2D_LAYERED_LAYERS,
            66 MAXIMUM_SURFACECUBEMAP_WIDTH, 67 MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH,
            68 MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS, 69 MAXIMUM_TEXTURE1D_LINEAR_WIDTH,
            70 MAXIMUM_TEXTURE2D_LINEAR_WIDTH, 71 MAXIMUM_TEXTURE2D_LINEAR_HEIGHT,
            72 MAXIMUM_TEXTURE2D_LINEAR_PITCH, 73 MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH,
            74 MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT, 75 COMPUTE_CAPABILITY_MAJOR, 76 COMPUTE_CAPABILITY_MINOR,
            77 MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH, 78 STREAM_PRIORITIES_SUPPORTED,
            79 GLOBAL_L1_CACHE_SUPPORTED, 80 LOCAL_L1_CACHE_SUPPORTED,
            81 MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 82 MAX_REGISTERS_PER_MULTIPROCESSOR, 83 MANAGED_MEMORY,
            84 MULTI_GPU_BOARD, 85 MULTI_GPU_BOARD_GROUP_ID, 86 HOST_NATIVE_ATOMIC_SUPPORTED,
            87 SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 88 PAGEABLE_MEMORY_ACCESS, 89 CONCURRENT_MANAGED_ACCESS,
            90 COMPUTE_PREEMPTION_SUPPORTED, 91 CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
            92 CAN_USE_STREAM_MEM_OPS_V1, 93 CAN_USE_64_BIT_STREAM_MEM_OPS_V1,
            94 CAN_USE_STREAM_WAIT_VALUE_NOR_V1, 95 COOPERATIVE_LAUNCH, 96 COOPERATIVE_MULTI_DEVICE_LAUNCH,
            97 MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 98 CAN_FLUSH_REMOTE_WRITES, 99 HOST_REGISTER_SUPPORTED,
            100 PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 101 DIRECT_MANAGED_MEM_ACCESS_FROM_HOST,
            102 VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED, 103 HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
            104 HANDLE_TYPE_WIN32_HANDLE_SUPPORTED, 105 HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED,
            106 MAX_BLOCKS_PER_MULTIPROCESSOR, 107 GENERIC_COMPRESSION_SUPPORTED,
            108 MAX_PERSISTING_L2_CACHE_SIZE, 109 MAX_ACCESS_POLICY_WINDOW_SIZE,
            110 GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, 111 RESERVED_SHARED_MEMORY_PER_BLOCK,
            112 SPARSE_CUDA_ARRAY_SUPPORTED, 113 READ_ONLY_HOST_REGISTER_SUPPORTED,
            114 TIMELINE_SEMAPHORE_INTEROP_SUPPORTED, 115 MEMORY_POOLS_SUPPORTED,
            116 GPU_DIRECT_RDMA_SUPPORTED, 117 GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS,
            118 GPU_DIRECT_RDMA_WRITES_ORDERING, 119 MEMPOOL_SUPPORTED_HANDLE_TYPES, 120 CLUSTER_LAUNCH,
            121 DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED, 122 CAN_USE_64_BIT_STREAM_MEM_OPS,
            123 CAN_USE_STREAM_WAIT_VALUE_NOR, 124 DMA_BUF_SUPPORTED, 125 IPC_EVENT_SUPPORTED,
            126 MEM_SYNC_DOMAIN_COUNT, 127 TENSOR_MAP_ACCESS_SUPPORTED, 128 HANDLE_TYPE_FABRIC_SUPPORTED,
            129 UNIFIED_FUNCTION_POINTERS, 130 NUMA_CONFIG, 131 NUMA_ID, 132 MULTICAST_SUPPORTED,
            133 MPS_ENABLED, 134 HOST_NUMA_ID, 135 D3D12_CIG_SUPPORTED, 137 MEM_DECOMPRESS_MAXIMUM_LENGTH,
            138 VULKAN_CIG_SUPPORTED, 139 GPU_PCI_DEVICE_ID, 140 GPU_PCI_SUBSYSTEM_ID,
            141 HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 142 HOST_NUMA_MEMORY_POOLS_SUPPORTED,
            143 HOST_NUMA_MULTINODE_IPC_SUPPORTED, 144 HOST_MEMORY_POOLS_SUPPORTED,
            145 HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 146 HOST_ALLOC_DMA_BUF_SUPPORTED,
            147 ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED, 148 ATOMIC_REDUCTION_SUPPORTED,
            149 LOCALITY_DOMAIN_COUNT, 150 MAX_OVERSIZED_SHARED_MEMORY_PER_BLOCK,
            151 D3D12_CIG_STREAMS_SUPPORTED, 152 DMA_BUF_MMAP_SUPPORTED,
            153 LOGICAL_ENDPOINT_UNICAST_SUPPORTED, 154 LOGICAL_ENDPOINT_MULTICAST_SUPPORTED,
            155 LOGICAL_ENDPOINT_COUNTED_OPS_SUPPORTED,
            156 LOGICAL_ENDPOINT_UNICAST_ACCESS_ON_OWNER_DEVICE_SUPPORTED,
            157 LOCALITY_DOMAIN_MULTIPROCESSOR_COUNT, 158 LOGICAL_ENDPOINT_SUPPORTED_HANDLE_TYPES,
            159 VULKAN_CIG_STREAMS_SUPPORTED, 160 TENSOR_MAP_LARGE_TENSOR_MIN_SIZE,
            161 GPU_DIRECT_RDMA_WITH_LOCALIZED_MEMORY_SUPPORTED]
        runtime "cudaDevAttr" [1 MaxThreadsPerBlock, 2 MaxBlockDimX, 3 MaxBlockDimY, 4 MaxBlockDimZ,
            5 MaxGridDimX, 6 MaxGridDimY, 7 MaxGridDimZ, 8 MaxSharedMemoryPerBlock, 9 TotalConstantMemory,
            10 WarpSize, 11 MaxPitch, 12 MaxRegistersPerBlock, 13 ClockRate, 14 TextureAlignment,
            15 GpuOverlap, 16 MultiProcessorCount, 17 KernelExecTimeout, 18 Integrated, 19 CanMapHostMemory,
            20 ComputeMode, 21 MaxTexture1DWidth, 22 MaxTexture2DWidth, 23 MaxTexture2DHeight,
            24 MaxTexture3DWidth, 25 MaxTexture3DHeight, 26 MaxTexture3DDepth, 27 MaxTexture2DLayeredWidth,
            28 MaxTexture2DLayeredHeight, 29 MaxTexture2DLayeredLayers, 30 SurfaceAlignment,
            31 ConcurrentKernels, 32 EccEnabled, 33 PciBusId, 34 PciDeviceId, 35 TccDriver,
            36 MemoryClockRate, 37 GlobalMemoryBusWidth, 38 L2CacheSize, 39 MaxThreadsPerMultiProcessor,
            40 AsyncEngineCount, 41 UnifiedAddressing, 42 MaxTexture1DLayeredWidth,
            43 MaxTexture1DLayeredLayers, 45 MaxTexture2DGatherWidth, 46 MaxTexture2DGatherHeight,
            47 MaxTexture3DWidthAlt, 48 MaxTexture3DHeightAlt, 49 MaxTexture3DDepthAlt, 50 PciDomainId,
            51 TexturePitchAlignment, 52 MaxTextureCubemapWidth, 53 MaxTextureCubemapLayeredWidth,
            54 MaxTextureCubemapLayeredLayers, 55 MaxSurface1DWidth, 56 MaxSurface2DWidth,
            57 MaxSurface2DHeight, 58 MaxSurface3DWidth, 59 MaxSurface3DHeight, 60 MaxSurface3DDepth,
            61 MaxSurface1DLayeredWidth, 62 MaxSurface1DLayeredLayers, 63 MaxSurface2DLayeredWidth,
            64 MaxSurface2DLayeredHeight, 65 MaxSurface2DLayeredLayers, 66 MaxSurfaceCubemapWidth,
            67 MaxSurfaceCubemapLayeredWidth, 68 MaxSurfaceCubemapLayeredLayers, 69 MaxTexture1DLinearWidth,
            70 MaxTexture2DLinearWidth, 71 MaxTexture2DLinearHeight, 72 MaxTexture2DLinearPitch,
            73 MaxTexture2DMipmappedWidth, 74 MaxTexture2DMipmappedHeight, 75 ComputeCapabilityMajor,
            76 ComputeCapabilityMinor, 77 MaxTexture1DMipmappedWidth, 78 StreamPrioritiesSupported,
            79 GlobalL1CacheSupported, 80 LocalL1CacheSupported, 81 MaxSharedMemoryPerMultiprocessor,
            82 MaxRegistersPerMultiprocessor, 83 ManagedMemory, 84 IsMultiGpuBoard, 85 MultiGpuBoardGroupID,
            86 HostNativeAtomicSupported, 87 SingleToDoublePrecisionPerfRatio, 88 PageableMemoryAccess,
            89 ConcurrentManagedAccess, 90 ComputePreemptionSupported, 91 CanUseHostPointerForRegisteredMem,
            95 CooperativeLaunch, 97 MaxSharedMemoryPerBlockOptin, 98 CanFlushRemoteWrites,
            99 HostRegisterSupported, 100 PageableMemoryAccessUsesHostPageTables,
            101 DirectManagedMemAccessFromHost, 106 MaxBlocksPerMultiprocessor, 108 MaxPersistingL2CacheSize,
            109 MaxAccessPolicyWindowSize, 111 ReservedSharedMemoryPerBlock, 112 SparseCudaArraySupported,
            113 HostRegisterReadOnlySupported, 114 TimelineSemaphoreInteropSupported,
            115 MemoryPoolsSupported, 116 GPUDirectRDMASupported, 117 GPUDirectRDMAFlushWritesOptions,
            118 GPUDirectRDMAWritesOrdering, 119 MemoryPoolSupportedHandleTypes, 120 ClusterLaunch,
            121 DeferredMappingCudaArraySupported, 125 IpcEventSupport, 126 MemSyncDomainCount,
            130 NumaConfig, 131 NumaId, 133 MpsEnabled, 134 HostNumaId, 135 D3D12CigSupported,
            138 VulkanCigSupported, 139 GpuPciDeviceId, 140 GpuPciSubsystemId,
            142 HostNumaMemoryPoolsSupported, 143 HostNumaMultinodeIpcSupported, 144 HostMemoryPoolsSupported,
            147 OnlyPartialHostNativeAtomicSupported, 148 AtomicReductionSupported, 149 LocalityDomainCount,
            150 OversizedSharedMemoryPerBlock, 151 CigStreamsSupported, 157 LocalityDomainMultiprocessorCount,
            160 TensorMapLargeTensorMinSize]
    }
    choice DIRECTION "direction" {
        runtime "cudaMemcpy" [0 HostToHost, 1 HostToDevice, 2 DeviceToHost, 3 DeviceToDevice, 4 Default]
    }
    flags EVENT_FLAGS "flags" {
        driver "CU_EVENT_" [0 DEFAULT, 1 BLOCKING_SYNC, 2 DISABLE_TIMING, 4 INTERPROCESS]
        runtime "cudaEvent" [0 Default, 1 BlockingSync, 2 DisableTiming, 4 Interprocess]
    }
    flags EVENT_RECORD_FLAGS "flags" {
        driver "CU_EVENT_RECORD_" [0 DEFAULT, 1 EXTERNAL]
        runtime "cudaEventRecord" [0 Default, 1 External]
    }
    flags EVENT_WAIT_FLAGS "flags" {
        driver "CU_EVENT_WAIT_" [0 DEFAULT, 1 EXTERNAL]
        runtime "cudaEventWait" [0 Default, 1 External]
    }
    choice FUNCTION_ATTRIBUTE "attribute" {
        driver "CU_FUNC_ATTRIBUTE_" [0 MAX_THREADS_PER_BLOCK, 1 SHARED_SIZE_BYTES, 2 CONST_SIZE_BYTES,
            3 LOCAL_SIZE_BYTES, 4 NUM_REGS, 5 PTX_VERSION, 6 BINARY_VERSION, 7 CACHE_MODE_CA,
            8 MAX_DYNAMIC_SHARED_SIZE_BYTES, 9 PREFERRED_SHARED_MEMORY_CARVEOUT, 10 CLUSTER_SIZE_MUST_BE_SET,
            11 REQUIRED_CLUSTER_WIDTH, 12 REQUIRED_CLUSTER_HEIGHT, 13 REQUIRED_CLUSTER_DEPTH,
            14 NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 15 CLUSTER_SCHEDULING_POLICY_PREFERENCE,
            16 DEVICE_NODE_UPDATE_SUPPORTED, 17 SHARED_MEMORY_MODE]
        runtime "cudaFuncAttribute" [8 MaxDynamicSharedMemorySize, 9 PreferredSharedMemoryCarveout,
            10 ClusterDimMustBeSet, 11 RequiredClusterWidth, 12 RequiredClusterHeight,
            13 RequiredClusterDepth, 14 NonPortableClusterSizeAllowed, 15 ClusterSchedulingPolicyPreference,
            16 SharedMemoryMode]
    }
    choice GRAPH_MEMORY_ATTRIBUTE "attribute" {
        driver "CU_GRAPH_MEM_ATTR_" [0 USED_MEM_CURRENT, 1 USED_MEM_HIGH, 2 RESERVED_MEM_CURRENT,
            3 RESERVED_MEM_HIGH]
        runtime "cudaGraphMemAttr" [0 UsedMemCurrent, 1 UsedMemHigh, 2 ReservedMemCurrent, 3 ReservedMemHigh]
    }
    flags INSTANTIATION_FLAGS "flags" {
        driver "CUDA_GRAPH_INSTANTIATE_FLAG_" [1 AUTO_FREE_ON_LAUNCH, 2 UPLOAD, 4 DEVICE_LAUNCH,
            8 USE_NODE_PRIORITY]
        runtime "cudaGraphInstantiateFlag" [1 AutoFreeOnLaunch, 2 Upload, 4 DeviceLaunch, 8 UseNodePriority]
    }
    choice JIT_OPTION "option" {
        driver "CU_JIT_" [0 MAX_REGISTERS, 1 THREADS_PER_BLOCK, 2 WALL_TIME, 3 INFO_LOG_BUFFER,
            4 INFO_LOG_BUFFER_SIZE_BYTES, 5 ERROR_LOG_BUFFER, 6 ERROR_LOG_BUFFER_SIZE_BYTES,
            7 OPTIMIZATION_LEVEL, 8 TARGET_FROM_CUCONTEXT, 9 TARGET, 10 FALLBACK_STRATEGY,
            11 GENERATE_DEBUG_INFO, 12 LOG_VERBOSE, 13 GENERATE_LINE_INFO, 14 CACHE_MODE, 15 NEW_SM3X_OPT,
            16 FAST_COMPILE, 17 GLOBAL_SYMBOL_NAMES, 18 GLOBAL_SYMBOL_ADDRESSES, 19 GLOBAL_SYMBOL_COUNT,
            20 LTO, 21 FTZ, 22 PREC_DIV, 23 PREC_SQRT, 24 FMA, 25 REFERENCED_KERNEL_NAMES,
            26 REFERENCED_KERNEL_COUNT, 27 REFERENCED_VARIABLE_NAMES, 28 REFERENCED_VARIABLE_COUNT,
            29 OPTIMIZE_UNUSED_DEVICE_VARIABLES, 30 POSITION_INDEPENDENT_CODE, 31 MIN_CTA_PER_SM,
            32 MAX_THREADS_PER_BLOCK, 33 OVERRIDE_DIRECTIVE_VALUES, 34 SPLIT_COMPILE,
            35 BINARY_LOADER_THREAD_COUNT]
        runtime "cudaJit" [0 MaxRegisters, 1 ThreadsPerBlock, 2 WallTime, 3 InfoLogBuffer,
            4 InfoLogBufferSizeBytes, 5 ErrorLogBuffer, 6 ErrorLogBufferSizeBytes, 7 OptimizationLevel,
            10 FallbackStrategy, 11 GenerateDebugInfo, 12 LogVerbose, 13 GenerateLineInfo, 14 CacheMode,
            30 PositionIndependentCode, 31 MinCtaPerSm, 32 MaxThreadsPerBlock, 33 OverrideDirectiveValues]
    }
    choice LAUNCH_ATTRIBUTE "attribute" {
        driver "CU_LAUNCH_ATTRIBUTE_" [0 IGNORE, 1 ACCESS_POLICY_WINDOW, 2 COOPERATIVE,
            3 SYNCHRONIZATION_POLICY, 4 CLUSTER_DIMENSION, 5 CLUSTER_SCHEDULING_POLICY_PREFERENCE,
            6 PROGRAMMATIC_STREAM_SERIALIZATION, 7 PROGRAMMATIC_EVENT, 8 PRIORITY, 9 MEM_SYNC_DOMAIN_MAP,
            10 MEM_SYNC_DOMAIN, 11 PREFERRED_CLUSTER_DIMENSION, 12 LAUNCH_COMPLETION_EVENT,
            13 DEVICE_UPDATABLE_KERNEL_NODE, 14 PREFERRED_SHARED_MEMORY_CARVEOUT,
            16 NVLINK_UTIL_CENTRIC_SCHEDULING, 17 PORTABLE_CLUSTER_SIZE_MODE, 18 SHARED_MEMORY_MODE]
        runtime "cudaLaunchAttribute" [0 Ignore, 1 AccessPolicyWindow, 2 Cooperative, 3 SynchronizationPolicy,
            4 ClusterDimension, 5 ClusterSchedulingPolicyPreference, 6 ProgrammaticStreamSerialization,
            7 ProgrammaticEvent, 8 Priority, 9 MemSyncDomainMap, 10 MemSyncDomain,
            11 PreferredClusterDimension, 12 LaunchCompletionEvent, 13 DeviceUpdatableKernelNode,
            14 PreferredSharedMemoryCarveout, 16 NvlinkUtilCentricScheduling, 17 PortableClusterSizeMode,
            18 SharedMemoryMode]
    }
    choice LIBRARY_OPTION "option" {
        driver "CU_LIBRARY_" [0 HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE, 1 BINARY_IS_PRESERVED]
        runtime "cudaLibrary" [0 HostUniversalFunctionAndDataTable, 1 BinaryIsPreserved]
    }
    choice LIMIT "limit" {
        driver "CU_LIMIT_" [0 STACK_SIZE, 1 PRINTF_FIFO_SIZE, 2 MALLOC_HEAP_SIZE, 3 DEV_RUNTIME_SYNC_DEPTH,
            4 DEV_RUNTIME_PENDING_LAUNCH_COUNT, 5 MAX_L2_FETCH_GRANULARITY, 6 PERSISTING_L2_CACHE_SIZE,
            7 SHMEM_SIZE, 8 CIG_ENABLED, 9 CIG_SHMEM_FALLBACK_ENABLED, 10 PER_BLOCK_MEMORY_SIZE]
        runtime "cudaLimit" [0 StackSize, 1 PrintfFifoSize, 2 MallocHeapSize, 3 DevRuntimeSyncDepth,
            4 DevRuntimePendingLaunchCount, 5 MaxL2FetchGranularity, 6 PersistingL2CacheSize,
            10 PerBlockMemorySize]
    }
    choice LINK_INPUT "kind" {
        driver "CU_JIT_INPUT_" [0 CUBIN, 1 PTX, 2 FATBINARY, 3 OBJECT, 4 LIBRARY, 5 NVVM]
    }
    choice LOCATION "kind" {
        driver "CU_MEM_LOCATION_TYPE_" [0 INVALID, 1 DEVICE, 2 HOST, 3 HOST_NUMA, 4 HOST_NUMA_CURRENT,
            5 INVISIBLE, 6 DEVICE_LOCALITY_DOMAIN]
        runtime "cudaMemLocationType" [0 Invalid, 1 Device, 2 Host, 3 HostNuma, 4 HostNumaCurrent,
            5 Invisible, 6 DeviceLocalityDomain]
    }
    flags LOOKUP_FLAGS "flags" {
        driver "CU_GET_PROC_ADDRESS_" [0 DEFAULT, 1 LEGACY_STREAM, 2 PER_THREAD_DEFAULT_STREAM]
        runtime "cudaEnable" [0 Default, 1 LegacyStream, 2 PerThreadDefaultStream]
    }
    choice LOOKUP_STATUS "status" {
        driver "CU_GET_PROC_ADDRESS_" [0 SUCCESS, 1 SYMBOL_NOT_FOUND, 2 VERSION_NOT_SUFFICIENT]
        runtime "cudaDriverEntryPoint" [0 Success, 1 SymbolNotFound, 2 VersionNotSufficent]
    }
    choice MEMORY_TYPE "kind" {
        driver "CU_MEMORYTYPE_" [1 HOST, 2 DEVICE, 3 ARRAY, 4 UNIFIED]
        runtime "cudaMemoryType" [0 Unregistered, 1 Host, 2 Device, 3 Managed]
    }
    choice NODE_TYPE "kind" {
        driver "CU_GRAPH_NODE_TYPE_" [0 KERNEL, 1 MEMCPY, 2 MEMSET, 3 HOST, 4 GRAPH, 5 EMPTY, 6 WAIT_EVENT,
            7 EVENT_RECORD, 8 EXT_SEMAS_SIGNAL, 9 EXT_SEMAS_WAIT, 10 MEM_ALLOC, 11 MEM_FREE, 12 BATCH_MEM_OP,
            13 CONDITIONAL, 14 MEMCPY_BATCH, 16 RESERVED_16, 17 EXTERNAL_ENGINE, 18 FABRIC_CPY_BATCH]
        runtime "cudaGraphNodeType" [0 Kernel, 1 Memcpy, 2 Memset, 3 Host, 4 Graph, 5 Empty, 6 WaitEvent,
            7 EventRecord, 8 ExtSemaphoreSignal, 9 ExtSemaphoreWait, 10 MemAlloc, 11 MemFree, 13 Conditional,
            14 MemcpyBatch, 17 ExternalEngine, 18 Count]
    }
    choice PEER_ATTRIBUTE "attribute" {
        driver "CU_DEVICE_P2P_ATTRIBUTE_" [1 PERFORMANCE_RANK, 2 ACCESS_SUPPORTED, 3 NATIVE_ATOMIC_SUPPORTED,
            4 ACCESS_ACCESS_SUPPORTED, 5 ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED]
        runtime "cudaDevP2PAttr" [1 PerformanceRank, 2 AccessSupported, 3 NativeAtomicSupported,
            4 CudaArrayAccessSupported, 5 OnlyPartialNativeAtomicSupported]
    }
    flags PINNING_FLAGS "flags" {
        driver "CU_MEMHOSTALLOC_" [1 PORTABLE, 2 DEVICEMAP, 4 WRITECOMBINED]
        runtime "cudaHostAlloc" [0 Default, 1 Portable, 2 Mapped, 4 WriteCombined]
    }
    choice POINTER_ATTRIBUTE "attribute" {
        driver "CU_POINTER_ATTRIBUTE_" [1 CONTEXT, 2 MEMORY_TYPE, 3 DEVICE_POINTER, 4 HOST_POINTER,
            5 P2P_TOKENS, 6 SYNC_MEMOPS, 7 BUFFER_ID, 8 IS_MANAGED, 9 DEVICE_ORDINAL,
            10 IS_LEGACY_CUDA_IPC_CAPABLE, 11 RANGE_START_ADDR, 12 RANGE_SIZE, 13 MAPPED,
            14 ALLOWED_HANDLE_TYPES, 15 IS_GPU_DIRECT_RDMA_CAPABLE, 16 ACCESS_FLAGS, 17 MEMPOOL_HANDLE,
            18 MAPPING_SIZE, 19 MAPPING_BASE_ADDR, 20 MEMORY_BLOCK_ID, 21 IS_HW_DECOMPRESS_CAPABLE,
            22 LOCALITY_DOMAIN_ORDINAL]
    }
    choice POOL_ATTRIBUTE "attribute" {
        driver "CU_MEMPOOL_ATTR_" [1 REUSE_FOLLOW_EVENT_DEPENDENCIES, 2 REUSE_ALLOW_OPPORTUNISTIC,
            3 REUSE_ALLOW_INTERNAL_DEPENDENCIES, 4 RELEASE_THRESHOLD, 5 RESERVED_MEM_CURRENT,
            6 RESERVED_MEM_HIGH, 7 USED_MEM_CURRENT, 8 USED_MEM_HIGH, 9 ALLOCATION_TYPE,
            10 EXPORT_HANDLE_TYPES, 11 LOCATION_ID, 12 LOCATION_TYPE, 13 MAX_POOL_SIZE,
            14 HW_DECOMPRESS_ENABLED, 15 LOCALITY_DOMAIN_ID]
        runtime "cudaMemPool" [1 ReuseFollowEventDependencies, 2 ReuseAllowOpportunistic,
            3 ReuseAllowInternalDependencies, 4 AttrReleaseThreshold, 5 AttrReservedMemCurrent,
            6 AttrReservedMemHigh, 7 AttrUsedMemCurrent, 8 AttrUsedMemHigh, 9 AttrAllocationType,
            10 AttrExportHandleTypes, 11 AttrLocationId, 12 AttrLocationType, 13 AttrMaxPoolSize,
            14 AttrHwDecompressEnabled, 15 AttrLocalityDomainId]
    }
    choice RANGE_ATTRIBUTE "attribute" {
        driver "CU_MEM_RANGE_ATTRIBUTE_" [1 READ_MOSTLY, 2 PREFERRED_LOCATION, 3 ACCESSED_BY,
            4 LAST_PREFETCH_LOCATION, 5 PREFERRED_LOCATION_TYPE, 6 PREFERRED_LOCATION_ID,
            7 LAST_PREFETCH_LOCATION_TYPE, 8 LAST_PREFETCH_LOCATION_ID]
        runtime "cudaMemRangeAttribute" [1 ReadMostly, 2 PreferredLocation, 3 AccessedBy,
            4 LastPrefetchLocation, 5 PreferredLocationType, 6 PreferredLocationId,
            7 LastPrefetchLocationType, 8 LastPrefetchLocationId]
    }
    flags REGISTRATION_FLAGS "flags" {
        driver "CU_MEMHOSTREGISTER_" [1 PORTABLE, 2 DEVICEMAP, 4 IOMEMORY, 8 READ_ONLY]
        runtime "cudaHostRegister" [0 Default, 1 Portable, 2 Mapped, 4 IoMemory, 8 ReadOnly]
    }
    flags STREAM_FLAGS "flags" {
        driver "CU_STREAM_" [0 DEFAULT, 1 NON_BLOCKING]
        runtime "cudaStream" [0 Default, 1 NonBlocking]
    }
    choice TENSOR_ELEMENT "element" {
        driver "CU_TENSOR_MAP_DATA_TYPE_" [0 UINT8, 1 UINT16, 2 UINT32, 3 INT32, 4 UINT64, 5 INT64, 6 FLOAT16,
            7 FLOAT32, 8 FLOAT64, 9 BFLOAT16, 10 FLOAT32_FTZ, 11 TFLOAT32, 12 TFLOAT32_FTZ, 13 16U4_ALIGN8B,
            14 16U4_ALIGN16B, 15 16U6_ALIGN16B]
    }
    choice TENSOR_SWIZZLE "swizzle" {
        driver "CU_TENSOR_MAP_SWIZZLE_" [0 NONE, 1 32B, 2 64B, 3 128B, 4 128B_ATOM_32B,
            5 128B_ATOM_32B_FLIP_8B, 6 128B_ATOM_64B]
    }
    choice UPDATE_RESULT "result" {
        driver "CU_GRAPH_EXEC_UPDATE_" [0 SUCCESS, 1 ERROR, 2 ERROR_TOPOLOGY_CHANGED,
            3 ERROR_NODE_TYPE_CHANGED, 4 ERROR_FUNCTION_CHANGED, 5 ERROR_PARAMETERS_CHANGED,
            6 ERROR_NOT_SUPPORTED, 7 ERROR_UNSUPPORTED_FUNCTION_CHANGE, 8 ERROR_ATTRIBUTES_CHANGED]
        runtime "cudaGraphExecUpdate" [0 Success, 1 Error, 2 ErrorTopologyChanged, 3 ErrorNodeTypeChanged,
            4 ErrorFunctionChanged, 5 ErrorParametersChanged, 6 ErrorNotSupported,
            7 ErrorUnsupportedFunctionChange, 8 ErrorAttributesChanged]
    }
    choice WAIT_CONDITION "flags" {
        driver "CU_STREAM_WAIT_VALUE_" [0 GEQ, 1 EQ, 2 AND, 3 NOR, 1073741824 FLUSH]
    }
}
