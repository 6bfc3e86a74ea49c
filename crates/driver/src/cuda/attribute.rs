//! Device attributes. The runtime and the driver number them alike.

use super::image::limits;
use crate::gpu::{Device, Model};

/// Each row gives an attribute's number, its name, and its value on the device.
macro_rules! attributes {
    (|$device:ident, $model:ident| named $prefix:literal $($number:literal $name:ident = $value:expr,)*) => {
        attributes!(|$device, $model| $($number $name = $value,)*);

        impl Attribute {
            const NAMES: &[(u64, &str)] = &[$(($number, concat!($prefix, stringify!($name)))),*];
        }
    };
    (|$device:ident, $model:ident| $($number:literal $name:ident = $value:expr,)*) => {
        #[derive(Clone, Copy)]
        pub enum Attribute {
            $($name,)*
        }

        impl Attribute {
            fn numbered(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn of(self, $device: &Device) -> i32 {
                let $model: &Model = $device.model;
                match self {
                    $(Self::$name => i64::from($value) as i32,)*
                }
            }
        }
    };
}

pub(crate) use attributes;

/// The highest number in the headers of CUDA 13.5.
const LAST: u32 = 161;

/// The value of an attribute, if the headers define its number. Those with no row below or in `limits` describe
/// features that the virtual GPU lacks (sharing between
/// processes and so on) and are zero.
pub fn value(number: u32, device: &Device) -> Option<i32> {
    let known =
        Attribute::numbered(number).map(|known| known.of(device)).or_else(|| limits::attribute(number));
    (1..=LAST).contains(&number).then(|| known.unwrap_or(0))
}

attributes! {
    |device, model|
    1 MaxThreadsPerBlock = Model::THREADS_PER_BLOCK,
    2 MaxBlockDimX = Model::BLOCK[0],
    3 MaxBlockDimY = Model::BLOCK[1],
    4 MaxBlockDimZ = Model::BLOCK[2],
    5 MaxGridDimX = Model::GRID[0],
    6 MaxGridDimY = Model::GRID[1],
    7 MaxGridDimZ = Model::GRID[2],
    8 SharedMemoryPerBlock = Model::SHARED_PER_BLOCK,
    9 TotalConstantMemory = Model::CONSTANT_MEMORY,
    10 WarpSize = Model::WARP_SIZE,
    11 MaxPitch = Model::MAX_PITCH,
    12 RegistersPerBlock = Model::REGISTERS,
    13 ClockRate = Model::CLOCK_KHZ,
    14 TextureAlignment = Model::PITCH_ALIGNMENT,
    15 GpuOverlap = true,
    16 MultiprocessorCount = Model::MULTIPROCESSORS,
    19 CanMapHostMemory = true,
    30 SurfaceAlignment = Model::PITCH_ALIGNMENT,
    31 ConcurrentKernels = true,
    33 PciBusId = device.pci_bus(),
    36 MemoryClockRate = Model::CLOCK_KHZ,
    37 MemoryBusWidth = 256,
    38 L2CacheSize = 4 << 20,
    39 MaxThreadsPerMultiprocessor = model.threads_per_multiprocessor,
    40 AsyncEngineCount = 2,
    41 UnifiedAddressing = true,
    51 TexturePitchAlignment = limits::PITCH_ALIGNMENT,
    75 ComputeCapabilityMajor = model.architecture / 10,
    76 ComputeCapabilityMinor = model.architecture % 10,
    78 StreamPrioritiesSupported = true,
    79 GlobalL1CacheSupported = true,
    80 LocalL1CacheSupported = true,
    81 SharedMemoryPerMultiprocessor = model.shared_per_multiprocessor,
    82 RegistersPerMultiprocessor = Model::REGISTERS,
    83 ManagedMemory = true,
    87 SingleToDoublePrecisionRatio = 2,
    89 ConcurrentManagedAccess = true,
    90 ComputePreemptionSupported = true,
    91 CanUseHostPointerForRegisteredMemory = true,
    95 CooperativeLaunch = true,
    97 SharedMemoryPerBlockOptIn = model.shared_per_block_opt_in(),
    99 HostRegisterSupported = true,
    102 VirtualMemoryManagementSupported = true,
    106 MaxBlocksPerMultiprocessor = model.blocks_per_multiprocessor,
    111 ReservedSharedMemoryPerBlock = model.reserved_shared,
    113 ReadOnlyHostRegisterSupported = true,
    115 MemoryPoolsSupported = true,
    120 ClusterLaunch = model.has_clusters(),
    122 CanUse64BitStreamMemoryOperations = true,
    123 CanUseStreamWaitValueNor = true,
    126 MemorySyncDomainCount = 1,
    127 TensorMapAccessSupported = model.has_clusters(),
    131 NumaId = -1,
    134 HostNumaId = -1,
    142 HostNumaMemoryPoolsSupported = true,
    144 HostMemoryPoolsSupported = true,
    149 LocalityDomainCount = 1,
    157 LocalityDomainMultiprocessorCount = Model::MULTIPROCESSORS,
}
