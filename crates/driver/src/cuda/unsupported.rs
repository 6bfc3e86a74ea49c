//! The public names that are exported only to say that they are not implemented.

use crate::api::Text;

type Opaque = *const u8;

crate::api::unsupported! {
    "Interoperability with graphics and other APIs" {
        cuda(
            cuDestroyExternalMemory, cuDestroyExternalSemaphore, cuDeviceGetLuid,
            cuDeviceGetNvSciSyncAttributes, cuEGLStreamConsumerAcquireFrame, cuEGLStreamConsumerConnect,
            cuEGLStreamConsumerConnectWithFlags, cuEGLStreamConsumerDisconnect,
            cuEGLStreamConsumerReleaseFrame, cuEGLStreamProducerConnect, cuEGLStreamProducerDisconnect,
            cuEGLStreamProducerPresentFrame, cuEGLStreamProducerReturnFrame, cuExternalMemoryGetMappedBuffer,
            cuExternalMemoryGetMappedMipmappedArray, cuFlushGPUDirectRDMAWrites, cuGLCtxCreate,
            cuGLCtxCreate_v2, cuGLGetDevices, cuGLGetDevices_v2, cuGLInit, cuGLMapBufferObject,
            cuGLMapBufferObjectAsync, cuGLMapBufferObjectAsync_v2(ptsz), cuGLMapBufferObject_v2(ptds),
            cuGLRegisterBufferObject, cuGLSetBufferObjectMapFlags, cuGLUnmapBufferObject,
            cuGLUnmapBufferObjectAsync, cuGLUnregisterBufferObject, cuGraphAddExternalSemaphoresSignalNode,
            cuGraphAddExternalSemaphoresWaitNode, cuGraphExecExternalSemaphoresSignalNodeSetParams,
            cuGraphExecExternalSemaphoresWaitNodeSetParams, cuGraphExternalSemaphoresSignalNodeGetParams,
            cuGraphExternalSemaphoresSignalNodeSetParams, cuGraphExternalSemaphoresWaitNodeGetParams,
            cuGraphExternalSemaphoresWaitNodeSetParams, cuGraphicsEGLRegisterImage,
            cuGraphicsGLRegisterBuffer, cuGraphicsGLRegisterImage, cuGraphicsMapResources(ptsz),
            cuGraphicsResourceGetMappedEglFrame, cuGraphicsResourceGetMappedMipmappedArray,
            cuGraphicsResourceGetMappedPointer, cuGraphicsResourceGetMappedPointer_v2,
            cuGraphicsResourceSetMapFlags, cuGraphicsResourceSetMapFlags_v2,
            cuGraphicsSubResourceGetMappedArray, cuGraphicsUnmapResources(ptsz), cuGraphicsUnregisterResource,
            cuGraphicsVDPAURegisterOutputSurface, cuGraphicsVDPAURegisterVideoSurface, cuImportExternalMemory,
            cuImportExternalSemaphore, cuSignalExternalSemaphoresAsync(ptsz), cuStreamBeginCaptureToCig(ptsz),
            cuStreamEndCaptureToCig(ptsz), cuVDPAUCtxCreate, cuVDPAUCtxCreate_v2, cuVDPAUGetDevice,
            cuWaitExternalSemaphoresAsync(ptsz),
        )
        cudart(
            cudaDestroyExternalMemory, cudaDestroyExternalSemaphore, cudaDeviceFlushGPUDirectRDMAWrites,
            cudaDeviceGetNvSciSyncAttributes, cudaEGLStreamConsumerAcquireFrame, cudaEGLStreamConsumerConnect,
            cudaEGLStreamConsumerConnectWithFlags, cudaEGLStreamConsumerDisconnect,
            cudaEGLStreamConsumerReleaseFrame, cudaEGLStreamProducerConnect, cudaEGLStreamProducerDisconnect,
            cudaEGLStreamProducerPresentFrame, cudaEGLStreamProducerReturnFrame, cudaEventCreateFromEGLSync,
            cudaExternalMemoryGetMappedBuffer, cudaExternalMemoryGetMappedMipmappedArray, cudaGLGetDevices,
            cudaGLMapBufferObject, cudaGLMapBufferObjectAsync, cudaGLRegisterBufferObject,
            cudaGLSetBufferObjectMapFlags, cudaGLSetGLDevice, cudaGLUnmapBufferObject,
            cudaGLUnmapBufferObjectAsync, cudaGLUnregisterBufferObject,
            cudaGraphAddExternalSemaphoresSignalNode, cudaGraphAddExternalSemaphoresWaitNode,
            cudaGraphExecExternalSemaphoresSignalNodeSetParams,
            cudaGraphExecExternalSemaphoresWaitNodeSetParams, cudaGraphExternalSemaphoresSignalNodeGetParams,
            cudaGraphExternalSemaphoresSignalNodeSetParams, cudaGraphExternalSemaphoresWaitNodeGetParams,
            cudaGraphExternalSemaphoresWaitNodeSetParams, cudaGraphicsEGLRegisterImage,
            cudaGraphicsGLRegisterBuffer, cudaGraphicsGLRegisterImage, cudaGraphicsMapResources,
            cudaGraphicsResourceGetMappedEglFrame, cudaGraphicsResourceGetMappedMipmappedArray,
            cudaGraphicsResourceGetMappedPointer, cudaGraphicsResourceSetMapFlags,
            cudaGraphicsSubResourceGetMappedArray, cudaGraphicsUnmapResources, cudaGraphicsUnregisterResource,
            cudaGraphicsVDPAURegisterOutputSurface, cudaGraphicsVDPAURegisterVideoSurface,
            cudaImportExternalMemory, cudaImportExternalSemaphore, cudaSignalExternalSemaphoresAsync(ptsz),
            cudaVDPAUGetDevice, cudaVDPAUSetVDPAUDevice, cudaWaitExternalSemaphoresAsync(ptsz),
        )
        cudart12(cudaSignalExternalSemaphoresAsync_v2(ptsz), cudaWaitExternalSemaphoresAsync_v2(ptsz))
    }
    "Recapture" {
        cuda(cuStreamBeginRecaptureToGraph(ptsz))
        cudart13(cudaStreamBeginRecaptureToGraph(ptsz))
    }
    "Texture and surface references, and arrays with 32-bit sizes" {
        cuda(
            cuArray3DCreate, cuArray3DGetDescriptor, cuArrayCreate, cuArrayGetDescriptor, cuMemcpyAtoA,
            cuMemcpyAtoD, cuMemcpyAtoH, cuMemcpyAtoHAsync, cuMemcpyDtoA, cuMemcpyHtoA, cuMemcpyHtoAAsync,
            cuModuleGetSurfRef, cuModuleGetTexRef, cuParamSetTexRef, cuSurfRefGetArray, cuSurfRefSetArray,
            cuTexRefCreate, cuTexRefDestroy, cuTexRefGetAddress, cuTexRefGetAddressMode,
            cuTexRefGetAddress_v2, cuTexRefGetArray, cuTexRefGetBorderColor, cuTexRefGetFilterMode,
            cuTexRefGetFlags, cuTexRefGetFormat, cuTexRefGetMaxAnisotropy, cuTexRefGetMipmapFilterMode,
            cuTexRefGetMipmapLevelBias, cuTexRefGetMipmapLevelClamp, cuTexRefGetMipmappedArray,
            cuTexRefSetAddress, cuTexRefSetAddress2D, cuTexRefSetAddress2D_v2, cuTexRefSetAddress2D_v3,
            cuTexRefSetAddressMode, cuTexRefSetAddress_v2, cuTexRefSetArray, cuTexRefSetBorderColor,
            cuTexRefSetFilterMode, cuTexRefSetFlags, cuTexRefSetFormat, cuTexRefSetMaxAnisotropy,
            cuTexRefSetMipmapFilterMode, cuTexRefSetMipmapLevelBias, cuTexRefSetMipmapLevelClamp,
            cuTexRefSetMipmappedArray,
        )
    }
    "Sparse, deferred and video arrays" {
        cuda(
            cuArrayGetMemoryRequirements, cuArrayGetPlane, cuArrayGetSparseProperties,
            cuMemMapArrayAsync(ptsz), cuMipmappedArrayGetMemoryRequirements,
            cuMipmappedArrayGetSparseProperties,
        )
        cudart(
            cudaArrayGetMemoryRequirements, cudaArrayGetPlane, cudaArrayGetSparseProperties,
            cudaMipmappedArrayGetMemoryRequirements, cudaMipmappedArrayGetSparseProperties,
        )
    }
    "Multicast" {
        cuda(
            cuMemGetHandleForAddressRange, cuMulticastAddDevice, cuMulticastBindAddr, cuMulticastBindAddr_v2,
            cuMulticastBindMem, cuMulticastBindMem_v2, cuMulticastCreate, cuMulticastGetGranularity,
            cuMulticastUnbind,
        )
    }
    "Sharing between processes" {
        cuda(
            cuDeviceGetCliqueCount, cuDeviceGetCliqueInfo, cuDeviceGetFabricClusterUuid,
            cuFabricCpyBatchAsync(ptsz), cuIpcCloseMemHandle, cuIpcGetEventHandle, cuIpcGetMemHandle,
            cuIpcOpenEventHandle, cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2, cuLogicalEndpointAddDevice,
            cuLogicalEndpointBindAddr, cuLogicalEndpointBindMem, cuLogicalEndpointCreate,
            cuLogicalEndpointDestroy, cuLogicalEndpointExport, cuLogicalEndpointGetLimits,
            cuLogicalEndpointIdRelease, cuLogicalEndpointIdReserve, cuLogicalEndpointImport,
            cuLogicalEndpointQuery, cuLogicalEndpointUnbind, cuMemExportToShareableHandle,
            cuMemImportFromShareableHandle, cuMemPoolExportPointer, cuMemPoolExportToShareableHandle,
            cuMemPoolImportFromShareableHandle, cuMemPoolImportPointer,
        )
        cudart(
            cudaIpcCloseMemHandle, cudaIpcGetEventHandle, cudaIpcGetMemHandle, cudaIpcOpenEventHandle,
            cudaIpcOpenMemHandle, cudaMemPoolExportPointer, cudaMemPoolExportToShareableHandle,
            cudaMemPoolImportFromShareableHandle, cudaMemPoolImportPointer,
        )
    }
    "Tensor maps of later devices" {
        cuda(cuTensorMapEncodeIm2colWide, cuTensorMapSetAllocationClass)
    }
    "Green contexts and partitioned devices" {
        cuda(
            cuCtxFromGreenCtx, cuCtxGetDevResource, cuCtxGetExecAffinity, cuDevResourceGenerateDesc,
            cuDevSmResourceSplit, cuDevSmResourceSplitByCount, cuDeviceGetDevResource, cuGreenCtxCreate,
            cuGreenCtxDestroy, cuGreenCtxGetDevResource, cuGreenCtxGetId, cuGreenCtxRecordEvent,
            cuGreenCtxStreamCreate, cuGreenCtxWaitEvent, cuStreamGetDevResource(ptsz), cuStreamGetGreenCtx,
        )
        cudart13(
            cudaDevResourceGenerateDesc, cudaDevSmResourceSplit, cudaDevSmResourceSplitByCount,
            cudaDeviceGetDevResource, cudaDeviceGetExecutionCtx, cudaExecutionCtxDestroy,
            cudaExecutionCtxGetDevResource, cudaExecutionCtxGetDevice, cudaExecutionCtxGetId,
            cudaExecutionCtxRecordEvent, cudaExecutionCtxStreamCreate, cudaExecutionCtxSynchronize,
            cudaExecutionCtxWaitEvent, cudaGreenCtxCreate, cudaStreamGetDevResource(ptsz), cudaSubgridCreate,
            cudaSubgridWorkerGridCreate, cudaSubgridWorksetCreate,
        )
    }
    "Core dumps, checkpoints and notifications" {
        cuda(
            cuCheckpointOperationComplete, cuCheckpointProcessCheckpoint,
            cuCheckpointProcessGetRestoreThreadId, cuCheckpointProcessGetState, cuCheckpointProcessLock,
            cuCheckpointProcessRestore, cuCheckpointProcessUnlock, cuCoredumpDeregisterCompleteCallback,
            cuCoredumpDeregisterStartCallback, cuCoredumpGetAttribute, cuCoredumpGetAttributeGlobal,
            cuCoredumpRegisterCompleteCallback, cuCoredumpRegisterStartCallback, cuCoredumpSetAttribute,
            cuCoredumpSetAttributeGlobal, cuDeviceRegisterAsyncNotification,
            cuDeviceUnregisterAsyncNotification,
        )
        cudart(cudaDeviceRegisterAsyncNotification, cudaDeviceUnregisterAsyncNotification)
    }
    "Deprecated calls, and those with 32-bit sizes" {
        cuda(
            cuDeviceTotalMem, cuLaunchCooperativeKernelMultiDevice, cuMemAlloc, cuMemAllocHost,
            cuMemAllocPitch, cuMemFree, cuMemGetAddressRange, cuMemGetInfo, cuMemHostGetDevicePointer,
            cuMemcpy2D, cuMemcpy2DAsync, cuMemcpy2DUnaligned, cuMemcpy3D, cuMemcpy3DAsync, cuMemcpyDtoD,
            cuMemcpyDtoDAsync, cuMemcpyDtoH, cuMemcpyDtoHAsync, cuMemcpyHtoD, cuMemcpyHtoDAsync, cuMemsetD16,
            cuMemsetD2D16, cuMemsetD2D32, cuMemsetD2D8, cuMemsetD32, cuMemsetD8, cuModuleGetGlobal,
            cuProfilerInitialize,
        )
        cudart12(cudaLaunchCooperativeKernelMultiDevice)
    }
    "Other calls" {
        cuda(cuLibraryGetUnifiedFunction, cuMemBatchDecompressAsync(ptsz), cuMemGetLocationInfo)
        cudart(cudaLibraryGetUnifiedFunction)
        cudart13(cudaMemGetLocationInfo);
        #[shown(void())]
        fn cudart::__cudaRegisterHostVar(binary: Opaque, name: Text, host: u64, size: usize)
        #[shown(void())]
        fn cudart::__cudaRegisterUnifiedTable(binary: Opaque)
    }
}
