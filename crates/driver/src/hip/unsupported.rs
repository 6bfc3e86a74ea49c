//! The names of HIP that are exported only to say that they are not implemented.

crate::api::unsupported! {
    "HIP: interoperability with graphics and other APIs" {
        hip(
            hipDestroyExternalMemory, hipDestroyExternalSemaphore, hipExternalMemoryGetMappedBuffer,
            hipExternalMemoryGetMappedMipmappedArray, hipGLGetDevices,
            hipGraphAddExternalSemaphoresSignalNode, hipGraphAddExternalSemaphoresWaitNode,
            hipGraphExecExternalSemaphoresSignalNodeSetParams,
            hipGraphExecExternalSemaphoresWaitNodeSetParams, hipGraphExternalSemaphoresSignalNodeGetParams,
            hipGraphExternalSemaphoresSignalNodeSetParams, hipGraphExternalSemaphoresWaitNodeGetParams,
            hipGraphExternalSemaphoresWaitNodeSetParams, hipGraphicsGLRegisterBuffer,
            hipGraphicsGLRegisterImage, hipGraphicsMapResources, hipGraphicsResourceGetMappedPointer,
            hipGraphicsSubResourceGetMappedArray, hipGraphicsUnmapResources, hipGraphicsUnregisterResource,
            hipImportExternalMemory, hipImportExternalSemaphore, hipSignalExternalSemaphoresAsync,
            hipWaitExternalSemaphoresAsync,
        )
    }
    "HIP: textures, surfaces and sparse arrays" {
        hip(
            _Z22hipCreateSurfaceObjectPP13__hip_surfacePK15hipResourceDesc,
            _Z23hipDestroySurfaceObjectP13__hip_surface, hipBindTexture, hipBindTexture2D,
            hipBindTextureToArray, hipBindTextureToMipmappedArray, hipCreateSurfaceObject,
            hipCreateTextureObject, hipDestroySurfaceObject, hipDestroyTextureObject,
            hipDeviceGetTexture1DLinearMaxWidth, hipGetTextureAlignmentOffset,
            hipGetTextureObjectResourceDesc, hipGetTextureObjectResourceViewDesc,
            hipGetTextureObjectTextureDesc, hipGetTextureReference, hipMemMapArrayAsync,
            hipMipmappedArrayGetMemoryRequirements, hipModuleGetTexRef, hipTexObjectCreate,
            hipTexObjectDestroy, hipTexObjectGetResourceDesc, hipTexObjectGetResourceViewDesc,
            hipTexObjectGetTextureDesc, hipTexRefGetAddress, hipTexRefGetAddressMode, hipTexRefGetArray,
            hipTexRefGetBorderColor, hipTexRefGetFilterMode, hipTexRefGetFlags, hipTexRefGetFormat,
            hipTexRefGetMaxAnisotropy, hipTexRefGetMipMappedArray, hipTexRefGetMipmapFilterMode,
            hipTexRefGetMipmapLevelBias, hipTexRefGetMipmapLevelClamp, hipTexRefSetAddress,
            hipTexRefSetAddress2D, hipTexRefSetAddressMode, hipTexRefSetArray, hipTexRefSetBorderColor,
            hipTexRefSetFilterMode, hipTexRefSetFlags, hipTexRefSetFormat, hipTexRefSetMaxAnisotropy,
            hipTexRefSetMipmapFilterMode, hipTexRefSetMipmapLevelBias, hipTexRefSetMipmapLevelClamp,
            hipTexRefSetMipmappedArray, hipUnbindTexture,
        )
    }
    "HIP: memory that is shared between processes" {
        hip(
            hipIpcCloseMemHandle, hipIpcGetEventHandle, hipIpcGetMemHandle, hipIpcOpenEventHandle,
            hipIpcOpenMemHandle, hipMemExportToShareableHandle, hipMemGetHandleForAddressRange,
            hipMemImportFromShareableHandle, hipMemPoolExportPointer, hipMemPoolExportToShareableHandle,
            hipMemPoolImportFromShareableHandle, hipMemPoolImportPointer,
        )
    }
    "HIP: launches on several devices, in clusters or on chosen compute units" {
        hip(
            hipExtLaunchMultiKernelMultiDevice, hipExtStreamCreateWithCUMask, hipExtStreamGetCUMask,
            hipLaunchCooperativeKernelMultiDevice, hipModuleLaunchCooperativeKernelMultiDevice,
            hipOccupancyMaxActiveClusters, hipOccupancyMaxPotentialClusterSize,
        )
    }
    "HIP: hooks for tools" {
        hip(
            amd_dbgapi_get_build_id, amd_dbgapi_get_build_name, amd_dbgapi_get_git_hash, hipApiName,
            hipEnableActivityCallback, hipExtDisableLogging, hipExtEnableLogging, hipExtSetLoggingParams,
            hipGetCmdName, hipInitActivityCallback, hipRegisterActivityCallback, hipRegisterApiCallback,
            hipRegisterTracerCallback, hipRemoveActivityCallback, hipRemoveApiCallback,
        )
    }
    "HIP: other calls" {
        hip(
            _ZN8hip_impl22hipLaunchKernelGGLImplEmRK4dim3S2_jP12ihipStream_tPPv, __hipGetPCH,
            hipExtGetLinkTypeAndHopCount, hipLinkAddData, hipLinkAddFile, hipLinkComplete, hipLinkCreate,
            hipLinkDestroy,
        )
    }
}
