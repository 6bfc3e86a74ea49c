//! The names of HIP's status codes, as of HIP 7.1. Most have the number of their counterpart in CUDA.

use std::ffi::CStr;

use super::Code;

/// Each number with its names, the current one first.
pub const CODES: &[(u32, &[&CStr])] = &[
    (0, &[c"hipSuccess"]),
    (1, &[c"hipErrorInvalidValue"]),
    (2, &[c"hipErrorOutOfMemory", c"hipErrorMemoryAllocation"]),
    (3, &[c"hipErrorNotInitialized", c"hipErrorInitializationError"]),
    (4, &[c"hipErrorDeinitialized"]),
    (5, &[c"hipErrorProfilerDisabled"]),
    (6, &[c"hipErrorProfilerNotInitialized"]),
    (7, &[c"hipErrorProfilerAlreadyStarted"]),
    (8, &[c"hipErrorProfilerAlreadyStopped"]),
    (9, &[c"hipErrorInvalidConfiguration"]),
    (12, &[c"hipErrorInvalidPitchValue"]),
    (13, &[c"hipErrorInvalidSymbol"]),
    (17, &[c"hipErrorInvalidDevicePointer"]),
    (21, &[c"hipErrorInvalidMemcpyDirection"]),
    (35, &[c"hipErrorInsufficientDriver"]),
    (52, &[c"hipErrorMissingConfiguration"]),
    (53, &[c"hipErrorPriorLaunchFailure"]),
    (98, &[c"hipErrorInvalidDeviceFunction"]),
    (100, &[c"hipErrorNoDevice"]),
    (101, &[c"hipErrorInvalidDevice"]),
    (200, &[c"hipErrorInvalidImage"]),
    (201, &[c"hipErrorInvalidContext"]),
    (202, &[c"hipErrorContextAlreadyCurrent"]),
    (205, &[c"hipErrorMapFailed", c"hipErrorMapBufferObjectFailed"]),
    (206, &[c"hipErrorUnmapFailed"]),
    (207, &[c"hipErrorArrayIsMapped"]),
    (208, &[c"hipErrorAlreadyMapped"]),
    (209, &[c"hipErrorNoBinaryForGpu"]),
    (210, &[c"hipErrorAlreadyAcquired"]),
    (211, &[c"hipErrorNotMapped"]),
    (212, &[c"hipErrorNotMappedAsArray"]),
    (213, &[c"hipErrorNotMappedAsPointer"]),
    (214, &[c"hipErrorECCNotCorrectable"]),
    (215, &[c"hipErrorUnsupportedLimit"]),
    (216, &[c"hipErrorContextAlreadyInUse"]),
    (217, &[c"hipErrorPeerAccessUnsupported"]),
    (218, &[c"hipErrorInvalidKernelFile"]),
    (219, &[c"hipErrorInvalidGraphicsContext"]),
    (300, &[c"hipErrorInvalidSource"]),
    (301, &[c"hipErrorFileNotFound"]),
    (302, &[c"hipErrorSharedObjectSymbolNotFound"]),
    (303, &[c"hipErrorSharedObjectInitFailed"]),
    (304, &[c"hipErrorOperatingSystem"]),
    (400, &[c"hipErrorInvalidHandle", c"hipErrorInvalidResourceHandle"]),
    (401, &[c"hipErrorIllegalState"]),
    (500, &[c"hipErrorNotFound"]),
    (600, &[c"hipErrorNotReady"]),
    (700, &[c"hipErrorIllegalAddress"]),
    (701, &[c"hipErrorLaunchOutOfResources"]),
    (702, &[c"hipErrorLaunchTimeOut"]),
    (704, &[c"hipErrorPeerAccessAlreadyEnabled"]),
    (705, &[c"hipErrorPeerAccessNotEnabled"]),
    (708, &[c"hipErrorSetOnActiveProcess"]),
    (709, &[c"hipErrorContextIsDestroyed"]),
    (710, &[c"hipErrorAssert"]),
    (712, &[c"hipErrorHostMemoryAlreadyRegistered"]),
    (713, &[c"hipErrorHostMemoryNotRegistered"]),
    (719, &[c"hipErrorLaunchFailure"]),
    (720, &[c"hipErrorCooperativeLaunchTooLarge"]),
    (801, &[c"hipErrorNotSupported"]),
    (900, &[c"hipErrorStreamCaptureUnsupported"]),
    (901, &[c"hipErrorStreamCaptureInvalidated"]),
    (902, &[c"hipErrorStreamCaptureMerge"]),
    (903, &[c"hipErrorStreamCaptureUnmatched"]),
    (904, &[c"hipErrorStreamCaptureUnjoined"]),
    (905, &[c"hipErrorStreamCaptureIsolation"]),
    (906, &[c"hipErrorStreamCaptureImplicit"]),
    (907, &[c"hipErrorCapturedEvent"]),
    (908, &[c"hipErrorStreamCaptureWrongThread"]),
    (910, &[c"hipErrorGraphExecUpdateFailure"]),
    (911, &[c"hipErrorInvalidChannelDescriptor"]),
    (912, &[c"hipErrorInvalidTexture"]),
    (999, &[c"hipErrorUnknown"]),
    (1052, &[c"hipErrorRuntimeMemory"]),
    (1053, &[c"hipErrorRuntimeOther"]),
];

/// The number that CUDA gives to the same condition, if it has one.
pub fn cuda_counterpart(code: u32) -> Option<u32> {
    match code {
        911 => Some(20),
        912 => Some(18),
        1052 | 1053 => None,
        same => Some(same),
    }
}

/// The names of a number, the current one first.
pub fn names(number: u32) -> impl Iterator<Item = &'static str> {
    let names = CODES.iter().filter(move |(code, _)| *code == number).flat_map(|(_, names)| *names);
    names.filter_map(|name| name.to_str().ok())
}

/// HIP describes most conditions in CUDA's words.
pub fn code(number: u32) -> Option<Code> {
    let &(_, names) = CODES.iter().find(|&&(code, _)| code == number)?;
    let description = match number {
        35 => c"driver version is insufficient for runtime version",
        100 => c"no ROCm-capable device is detected",
        218 => c"invalid kernel file",
        1052 => c"runtime memory call returned error",
        1053 => c"runtime call other than memory returned error",
        _ => {
            cuda_counterpart(number)
                .and_then(|same| super::runtime(same).or(super::driver(same)))?
                .description
        }
    };
    Some(Code { name: names[0], description })
}

/// The number that HIP gives to a condition that has this one in CUDA.
pub fn nearest(in_cuda: u32) -> u32 {
    match in_cuda {
        // HIP has one error for every bad address, and one for every other fault.
        716..=718 => 700,
        714 | 715 => 719,
        // A call from inside a host function.
        800 => 401,
        20 => 911,
        same if CODES.iter().any(|&(code, _)| code == same && cuda_counterpart(code) == Some(same)) => same,
        _ => 1,
    }
}
