//! Device attributes, which every release numbers alike.

use crate::api::Constants;
use crate::cuda::attribute::attributes;
use crate::gpu::{Device, Model};

pub const NAMES: Constants =
    Constants { noun: "attribute", are_flags: false, driver: &[], runtime: Attribute::NAMES };

/// The value of an attribute, if the headers of HIP 7.1 define its number. Those without a row below describe
/// features that the virtual GPU lacks, and are zero.
pub fn value(number: u32, device: &Device) -> Option<i32> {
    let is_defined = matches!(number, 0..=91 | 10_000..=10_020);
    is_defined.then(|| Attribute::numbered(number).map_or(0, |known| known.of(device)))
}

attributes! {
    |device, model| named "hipDeviceAttribute"
    2 AsyncEngineCount = 2,
    3 CanMapHostMemory = true,
    4 CanUseHostPointerForRegisteredMem = true,
    5 ClockRate = Model::CLOCK_KHZ,
    8 ConcurrentKernels = true,
    9 ConcurrentManagedAccess = true,
    10 CooperativeLaunch = true,
    12 DeviceOverlap = true,
    14 GlobalL1CacheSupported = true,
    19 L2CacheSize = 4 << 20,
    20 LocalL1CacheSupported = true,
    23 ComputeCapabilityMajor = model.architecture / 10,
    24 ManagedMemory = true,
    25 MaxBlocksPerMultiProcessor = model.blocks_per_multiprocessor,
    26 MaxBlockDimX = model.block()[0],
    27 MaxBlockDimY = model.block()[1],
    28 MaxBlockDimZ = model.block()[2],
    29 MaxGridDimX = model.grid()[0],
    30 MaxGridDimY = model.grid()[1],
    31 MaxGridDimZ = model.grid()[2],
    56 MaxThreadsPerBlock = Model::THREADS_PER_BLOCK,
    57 MaxThreadsPerMultiProcessor = model.threads_per_multiprocessor,
    58 MaxPitch = Model::MAX_PITCH,
    59 MemoryBusWidth = 256,
    60 MemoryClockRate = Model::CLOCK_KHZ,
    61 ComputeCapabilityMinor = model.architecture % 10,
    63 MultiprocessorCount = Model::MULTIPROCESSORS,
    67 PciBusId = device.pci_bus(),
    71 MaxRegistersPerBlock = model.multiprocessor().registers,
    72 MaxRegistersPerMultiprocessor = model.multiprocessor().registers,
    74 MaxSharedMemoryPerBlock = model.shared_per_block(),
    75 SharedMemPerBlockOptin = model.shared_per_block_opt_in(),
    76 SharedMemPerMultiprocessor = model.shared_per_multiprocessor,
    77 SingleToDoublePrecisionPerfRatio = 2,
    78 StreamPrioritiesSupported = true,
    79 SurfaceAlignment = Model::PITCH_ALIGNMENT,
    81 TextureAlignment = Model::PITCH_ALIGNMENT,
    82 TexturePitchAlignment = 32,
    83 TotalConstantMemory = i32::MAX,
    84 TotalGlobalMem = i32::MAX,
    85 UnifiedAddressing = true,
    87 WarpSize = model.warp_size(),
    88 MemoryPoolsSupported = true,
    89 VirtualMemoryManagementSupported = true,
    90 HostRegisterSupported = true,
    10000 ClockInstructionRate = Model::CLOCK_KHZ,
    10002 MaxSharedMemoryPerMultiprocessor = model.shared_per_multiprocessor,
    10013 CanUseStreamWaitValue = true,
    10015 PhysicalMultiProcessorCount = Model::MULTIPROCESSORS,
    10016 FineGrainSupport = true,
    10017 WallClockRate = Model::CLOCK_KHZ,
    10018 NumberOfXccs = 1,
    10019 MaxAvailableVgprsPerThread = 256,
}
