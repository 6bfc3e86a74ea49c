//! Starting up, and what the devices are like.

use super::caller::{self, DRIVER_VERSION, Ordinal};
use super::constants::{DEVICE_ATTRIBUTE, PEER_ATTRIBUTE};
use super::{attribute, properties, registration, require};
use crate::api::{Call, In, Out, Text, Type, entry_points};
use crate::gpu::{Error, Model, Result};

/// Reads `[domain:]bus:device[.function]`, in hexadecimal, and gives the bus if the rest is zero.
pub fn pci_bus(identifier: &str) -> Result<Option<u32>> {
    let parse = |field| u32::from_str_radix(field, 16).map_err(|_| Error::InvalidValue);
    let (path, function) = identifier.split_once('.').unwrap_or((identifier, "0"));
    match path.split(':').chain([function]).map(parse).collect::<Result<Vec<_>>>()?[..] {
        [0, bus, 0, 0] | [bus, 0, 0] => Ok(Some(bus)),
        [_, _, _, _] | [_, _, _] => Ok(None),
        _ => Err(Error::InvalidValue),
    }
}

fn check_link(call: &Call, from: Ordinal, to: Ordinal) -> Result<()> {
    if call.device(from)?.ordinal == call.device(to)?.ordinal { Err(Error::InvalidDevice) } else { Ok(()) }
}

/// What a link can do of each `CUatomicOperation`: all that a device can if it is native, and otherwise nothing.
fn describe_atomics(capabilities: Out<u32>, operations: In<u32>, count: u32, is_native: bool) -> Result<()> {
    const SIGNED: u32 = 1;
    const UNSIGNED: u32 = 2;
    const REDUCTION: u32 = 4;
    const WORD: u32 = 8;
    const DOUBLE_WORD: u32 = 16;
    const QUAD_WORD: u32 = 32;
    const FOUR_WORDS: u32 = 64;
    let describe = |operation| match operation {
        // Sums and extremes of integers, and the bitwise operations.
        0..=2 | 5..=7 => Ok(SIGNED | UNSIGNED | REDUCTION | WORD | DOUBLE_WORD),
        // Increments and decrements.
        3 | 4 => Ok(UNSIGNED | REDUCTION | WORD),
        // Exchanges and comparisons.
        8 | 9 => Ok(SIGNED | UNSIGNED | WORD | DOUBLE_WORD | QUAD_WORD),
        // Sums of floats, and then their extremes, which exist for vectors of halves.
        10 => Ok(SIGNED | REDUCTION | WORD | DOUBLE_WORD | FOUR_WORDS),
        11 | 12 => Ok(SIGNED | REDUCTION | FOUR_WORDS),
        _ => Err(Error::InvalidValue),
    };
    require(count > 0)?;
    let operations = operations.to_vec(count as usize)?.into_iter();
    let described = operations.map(|operation| Ok(describe(operation)? * u32::from(is_native)));
    capabilities.set_all(&described.collect::<Result<Vec<_>>>()?)
}

entry_points!(
    const TOPIC: &str = "Devices";

    #[names(cuda(cuInit), hip(hipInit))]
    fn initialize(call: &Call, flags: u32) -> Result<()> {
        require(flags == 0)?;
        registration::start_gpu(call.library.platform()).map(drop)
    }

    #[names(cuda(cuDriverGetVersion), cudart(cudaDriverGetVersion))]
    fn driver_version(_: &Call, version: Out<u32>) -> Result<()> {
        crate::launcher::gpu_used();
        version.set(DRIVER_VERSION)
    }

    #[names(cudart(cudaRuntimeGetVersion))]
    fn runtime_version(call: &Call, version: Out<u32>) -> Result<()> {
        crate::launcher::gpu_used();
        version.set(call.library.release())
    }

    #[names(cuda(cuDeviceGetCount), cudart(cudaGetDeviceCount), hip(hipGetDeviceCount))]
    fn count(call: &Call, count: Out<i32>) -> Result<()> {
        count.set(0)?;
        count.set(call.gpu()?.devices.len() as i32)
    }

    #[names(cuda(cuDeviceGet), hip(hipDeviceGet))]
    fn get(call: &Call, device: Out<Ordinal>, ordinal: Ordinal) -> Result<()> {
        device.set(call.device(ordinal)?.ordinal)
    }

    #[names(cuda(cuCtxGetDevice), cudart(cudaGetDevice), hip(hipGetDevice, hipCtxGetDevice))]
    fn current(call: &Call, device: Out<Ordinal>) -> Result<()> {
        device.set(call.current_device()?.ordinal)
    }

    #[names(cudart(cudaSetDevice), hip(hipSetDevice))]
    fn select(call: &Call, device: Ordinal) -> Result<()> {
        caller::make_current(call.device(device)?.implicit_primary(call.gpu()?).handle);
        Ok(())
    }

    /// Every device works, so the first of the list is the one that a thread without a device gets.
    #[names(cudart(cudaSetValidDevices), hip(hipSetValidDevices))]
    fn select_first_of(call: &Call, #[shown(count("count"))] devices: In<Ordinal>, count: u32) -> Result<()> {
        require(count as usize <= call.gpu()?.devices.len())?;
        let devices = devices.to_vec(count as usize)?;
        devices.iter().try_for_each(|&device| call.device(device).map(drop))?;
        match devices.first() {
            Some(&first) if caller::current_handle().is_none() => select(call, first),
            _ => Ok(()),
        }
    }

    /// The devices are all alike, so the first is as good a match as any.
    #[names(cudart(cudaChooseDevice), hip(hipChooseDevice, hipChooseDeviceR0000, hipChooseDeviceR0600))]
    fn choose(call: &Call, device: Out<Ordinal>, wanted: In<u8>) -> Result<()> {
        require(!wanted.is_null())?;
        get(call, device, 0)
    }

    #[names(cuda(cuDeviceGetName), hip(hipDeviceGetName))]
    fn name(call: &Call, #[shown(characters())] name: Out<u8>, capacity: i32, device: Ordinal) -> Result<()> {
        name.set_text(&call.device(device)?.name(), capacity.max(0) as usize).map(drop)
    }

    #[names(cuda(cuDeviceGetUuid, cuDeviceGetUuid_v2), hip(hipDeviceGetUuid))]
    fn uuid(call: &Call, #[shown(hexadecimal())] uuid: Out<[u8; 16]>, device: Ordinal) -> Result<()> {
        uuid.set(call.device(device)?.uuid())
    }

    #[names(cuda(cuDeviceTotalMem_v2), hip(hipDeviceTotalMem))]
    fn total_memory(call: &Call, size: Out<u64>, device: Ordinal) -> Result<()> {
        call.device(device)?;
        size.set(Model::MEMORY)
    }

    #[names(cuda(cuDeviceComputeCapability), hip(hipDeviceComputeCapability))]
    fn capability(call: &Call, major: Out<u32>, minor: Out<u32>, device: Ordinal) -> Result<()> {
        let architecture = call.device(device)?.model.architecture;
        major.set(architecture / 10)?;
        minor.set(architecture % 10)
    }

    #[names(cuda(cuDeviceGetAttribute), cudart(cudaDeviceGetAttribute))]
    fn get_attribute(
        call: &Call,
        value: Out<i32>,
        #[shown(of(&DEVICE_ATTRIBUTE))] number: u32,
        device: Ordinal,
    ) -> Result<()> {
        value.set(attribute::value(number, call.device(device)?).ok_or(Error::InvalidValue)?)
    }

    /// `CUdevprop` is fourteen attributes in a row.
    #[names(cuda(cuDeviceGetProperties))]
    fn driver_properties(call: &Call, properties: Out<[i32; 14]>, device: Ordinal) -> Result<()> {
        let device = call.device(device)?;
        properties.set(std::array::from_fn(|index| attribute::value(index as u32 + 1, device).unwrap_or(0)))
    }

    #[names(cudart(cudaGetDeviceProperties), cudart12(cudaGetDeviceProperties_v2))]
    fn runtime_properties(
        call: &Call,
        #[shown(like(&Type::Out(&properties::SHOWN)))] properties: Out<u8>,
        device: Ordinal,
    ) -> Result<()> {
        properties.set_all(&properties::encode(call.device(device)?, call.library))
    }

    #[names(cuda(cuDeviceGetPCIBusId), cudart(cudaDeviceGetPCIBusId), hip(hipDeviceGetPCIBusId))]
    fn pci_identifier(
        call: &Call,
        #[shown(characters())] text: Out<u8>,
        capacity: i32,
        device: Ordinal,
    ) -> Result<()> {
        let identifier = format!("0000:{:02X}:00.0", call.device(device)?.pci_bus());
        text.set_text(&identifier, capacity.max(0) as usize).map(drop)
    }

    #[names(cuda(cuDeviceGetByPCIBusId), cudart(cudaDeviceGetByPCIBusId), hip(hipDeviceGetByPCIBusId))]
    fn by_pci_identifier(call: &Call, device: Out<Ordinal>, identifier: Text) -> Result<()> {
        let bus = pci_bus(identifier.get()?)?;
        let found = call.gpu()?.devices.iter().find(|device| Some(device.pci_bus()) == bus);
        device.set(found.ok_or(Error::InvalidDevice)?.ordinal)
    }

    #[names(cuda(cuDeviceCanAccessPeer), cudart(cudaDeviceCanAccessPeer), hip(hipDeviceCanAccessPeer))]
    fn can_access_peer(call: &Call, able: Out<i32>, device: Ordinal, peer: Ordinal) -> Result<()> {
        able.set((call.device(device)?.ordinal != call.device(peer)?.ordinal).into())
    }

    #[names(cuda(cuDeviceGetP2PAttribute), cudart(cudaDeviceGetP2PAttribute))]
    pub fn peer_attribute(
        call: &Call,
        value: Out<i32>,
        #[shown(of(&PEER_ATTRIBUTE))] number: u32,
        from: Ordinal,
        to: Ordinal,
    ) -> Result<()> {
        const ACCESS: u32 = 2;
        const NATIVE_ATOMICS: u32 = 3;
        check_link(call, from, to)?;
        require((1..=5).contains(&number))?;
        value.set(matches!(number, ACCESS | NATIVE_ATOMICS).into())
    }

    #[names(cuda(cuDeviceGetHostAtomicCapabilities), cudart13(cudaDeviceGetHostAtomicCapabilities))]
    fn host_atomics(
        call: &Call,
        #[shown(count("count"))] capabilities: Out<u32>,
        #[shown(count("count"))] operations: In<u32>,
        count: u32,
        device: Ordinal,
    ) -> Result<()> {
        call.device(device)?;
        describe_atomics(capabilities, operations, count, false)
    }

    #[names(cuda(cuDeviceGetP2PAtomicCapabilities), cudart13(cudaDeviceGetP2PAtomicCapabilities))]
    fn peer_atomics(
        call: &Call,
        #[shown(count("count"))] capabilities: Out<u32>,
        #[shown(count("count"))] operations: In<u32>,
        count: u32,
        from: Ordinal,
        to: Ordinal,
    ) -> Result<()> {
        check_link(call, from, to)?;
        describe_atomics(capabilities, operations, count, true)
    }

    /// Every device has doubles of the host's kind, so there is nothing to convert.
    #[names(cudart12(cudaSetDoubleForDevice, cudaSetDoubleForHost))]
    fn convert_double(_: &Call, _double: In<u8>) -> Result<()> {
        Ok(())
    }

    #[names(cuda(cuDeviceGetExecAffinitySupport))]
    fn affinity_support(call: &Call, supported: Out<i32>, kind: u32, device: Ordinal) -> Result<()> {
        const BY_MULTIPROCESSORS: u32 = 0;
        call.device(device)?;
        require(kind == BY_MULTIPROCESSORS)?;
        supported.set(0)
    }

    /// These only mark a range for an attached profiler, and do nothing without one.
    #[names(
        cuda(cuProfilerStart, cuProfilerStop),
        cudart(cudaProfilerStart, cudaProfilerStop),
        hip(hipProfilerStart, hipProfilerStop)
    )]
    fn mark_profiled_range(call: &Call) -> Result<()> {
        call.context().map(drop)
    }
);
