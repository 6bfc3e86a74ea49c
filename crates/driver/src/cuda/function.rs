//! Kernels by any of their names, and their attributes.

use std::ffi::c_char;
use std::sync::Arc;

use super::caller::Ordinal;
use super::constants::{BANK_SIZE, CACHE_PREFERENCE, FUNCTION_ATTRIBUTE};
use super::{launch_attribute, registration, require};
use crate::api::{Call, Effect, Field, Library, Out, Type, entry_points, shown};
use crate::gpu::{Context, Error, Function, Handle, Kernel, Module, Result};

pub const LAST_CACHE_PREFERENCE: u32 = 3;
pub const LAST_BANK_SIZE: u32 = 2;

const MAX_DYNAMIC_SHARED: u32 = 8;
const CARVEOUT: u32 = 9;
const CLUSTER_IS_REQUIRED: u32 = 10;
const CLUSTER_WIDTH: u32 = 11;
const CLUSTER_DEPTH: u32 = 13;
const UNPORTABLE_CLUSTERS: u32 = 14;
const CLUSTER_POLICY: u32 = 15;
const SHARED_MODE: u32 = 17;
/// The one attribute that the runtime numbers otherwise.
const RUNTIME_SHARED_MODE: u32 = 16;

/// The address of a kernel's host function, or the handle of a kernel or of a function. The APIs accept all three.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Callee(pub u64);

shown!(Callee = Type::Callee);

impl Callee {
    fn kernel(self, call: &Call) -> Result<Arc<Kernel>> {
        let gpu = call.gpu()?;
        match gpu.kernels.get(Handle::from_raw(self.0)) {
            Ok(kernel) => Ok(kernel),
            Err(_) => registration::kernel(gpu, self.0).unwrap_or(Err(Error::InvalidFunction)),
        }
    }

    /// The function itself, or the kernel's function in the context that `context` gives.
    pub fn resolve(
        self,
        call: &Call,
        context: impl FnOnce() -> Result<Arc<Context>>,
    ) -> Result<Arc<Function>> {
        if let Ok(function) = call.gpu()?.functions.get(Handle::from_raw(self.0)) {
            return Ok(function);
        }
        let function = self.kernel(call)?.function(&context()?);
        function
            .map_err(|error| if matches!(error, Error::NotFound) { Error::InvalidFunction } else { error })
    }

    pub fn function(self, call: &Call) -> Result<Arc<Function>> {
        self.resolve(call, || call.context())
    }

    /// The function in the current context if that is on the device, and else in the device's primary one.
    fn on_device(self, call: &Call, device: Ordinal) -> Result<Arc<Function>> {
        let (gpu, device) = (call.gpu()?, call.device(device)?);
        let current = super::caller::current_handle().and_then(|handle| gpu.context(handle).ok());
        let current = current.filter(|context| context.device.ordinal == device.ordinal);
        self.resolve(call, || Ok(current.unwrap_or_else(|| device.implicit_primary(gpu))))
    }

    /// For what is the same on every device, and may be asked with no context.
    fn anywhere(self, call: &Call) -> Result<Arc<Function>> {
        self.on_device(call, call.current_device().map_or(0, |device| device.ordinal))
    }
}

/// `cudaFuncAttributes`, which is the same size in both runtimes.
#[repr(C)]
#[derive(Clone, Copy)]
struct Attributes {
    /// Static shared, constant and local memory.
    sizes: [usize; 3],
    /// `maxThreadsPerBlock`, and then the attributes from `numRegs` on. Runtime 12 reserves the last two.
    numbers: [i32; 15],
    /// Reserved space and padding.
    absent: [i32; 15],
}

shown!(
    Attributes = Type::Record {
        size: size_of::<Self>(),
        fields: &[
            Field::new("static_shared", usize::TYPE),
            Field::new("constant", usize::TYPE).at(8),
            Field::new("local", usize::TYPE).at(16),
            Field::new("max_threads", i32::TYPE).at(24),
            Field::new("registers", i32::TYPE).at(28),
            Field::new("ptx_version", i32::TYPE).at(32),
            Field::new("binary_version", i32::TYPE).at(36),
            Field::new("max_dynamic_shared", i32::TYPE).at(44),
        ],
    }
);

pub fn attribute(function: &Function, number: u32) -> i32 {
    let resources = function.resources();
    let value = match number {
        0 => function.max_threads(),
        1 => resources.static_shared,
        2 => resources.constant,
        3 => resources.local,
        4 => resources.registers,
        5 => resources.architecture,
        6 => function.model().architecture,
        MAX_DYNAMIC_SHARED => function.settings().max_dynamic_shared,
        CARVEOUT => return function.settings().carveout.map_or(-1, |percentage| percentage as i32),
        CLUSTER_IS_REQUIRED => resources.clusters.is_required.into(),
        CLUSTER_WIDTH..=CLUSTER_DEPTH => function.required_cluster()[(number - CLUSTER_WIDTH) as usize],
        UNPORTABLE_CLUSTERS => function.settings().clusters.allows_unportable.into(),
        CLUSTER_POLICY => function.settings().clusters.policy,
        SHARED_MODE => function.settings().shared_sizes as u32,
        // The cache mode, and the features that the virtual GPU lacks.
        _ => 0,
    };
    value as i32
}

fn get_attribute_of(function: &Function, number: u32, value: Out<i32>) -> Result<()> {
    require(number <= SHARED_MODE)?;
    value.set(attribute(function, number))
}

fn set_attribute_of(call: &Call, function: &Function, number: u32, value: i32) -> Result<()> {
    match number {
        MAX_DYNAMIC_SHARED => {
            function.set_max_dynamic_shared(value.try_into().map_err(|_| Error::InvalidValue)?)
        }
        CARVEOUT => {
            require((-1..=100).contains(&value)).map(|()| function.set_carveout(value.try_into().ok()))
        }
        CLUSTER_WIDTH..=CLUSTER_DEPTH if function.resources().clusters.shape.is_some() => {
            Err(Error::NotPermitted.because("the kernel's code fixes the size of its clusters".into()))
        }
        CLUSTER_WIDTH..=CLUSTER_DEPTH => require(value >= 0).map(|()| {
            function
                .change_clusters(|clusters| clusters.shape[(number - CLUSTER_WIDTH) as usize] = value as u32)
        }),
        UNPORTABLE_CLUSTERS => {
            function.change_clusters(|clusters| clusters.allows_unportable = value != 0);
            Ok(())
        }
        CLUSTER_POLICY => require((0..=2).contains(&value))
            .map(|()| function.change_clusters(|clusters| clusters.policy = value as u32)),
        _ if matches!(
            (call.library, number),
            (Library::Cuda, SHARED_MODE) | (Library::Cudart13, RUNTIME_SHARED_MODE)
        ) =>
        {
            launch_attribute::shared_mode(value.cast_unsigned()).map(|sizes| function.set_shared_sizes(sizes))
        }
        _ => Err(Error::InvalidValue),
    }
}

entry_points!(
    const TOPIC: &str = "Functions";

    #[names(cudart(cudaGetKernel, __cudaGetKernel))]
    #[shown(effect(Effect::Alias))]
    fn get_kernel(call: &Call, kernel: Out<Handle<Kernel>>, callee: Callee) -> Result<()> {
        kernel.set(callee.kernel(call)?.handle)
    }

    #[names(cudart(cudaGetFuncBySymbol), hip(hipGetFuncBySymbol))]
    #[shown(effect(Effect::Alias))]
    fn get_function(call: &Call, function: Out<Handle<Function>>, callee: Callee) -> Result<()> {
        function.set(callee.function(call)?.handle)
    }

    #[names(cudart(cudaFuncGetAttributes))]
    fn get_attributes(call: &Call, attributes: Out<Attributes>, callee: Callee) -> Result<()> {
        let function = callee.function(call)?;
        attributes.set(Attributes {
            sizes: [1, 2, 3].map(|number| attribute(&function, number) as usize),
            numbers: [0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14, 16, 17]
                .map(|number| attribute(&function, number)),
            absent: [0; 15],
        })
    }

    #[names(cuda(cuFuncGetAttribute), hip(hipFuncGetAttribute))]
    fn get_attribute(
        call: &Call,
        value: Out<i32>,
        #[shown(of(&FUNCTION_ATTRIBUTE))] number: u32,
        callee: Callee,
    ) -> Result<()> {
        get_attribute_of(&*callee.function(call)?, number, value)
    }

    #[names(cuda(cuKernelGetAttribute), hip(hipKernelGetAttribute))]
    fn get_kernel_attribute(
        call: &Call,
        value: Out<i32>,
        #[shown(of(&FUNCTION_ATTRIBUTE))] number: u32,
        callee: Callee,
        device: Ordinal,
    ) -> Result<()> {
        get_attribute_of(&*callee.on_device(call, device)?, number, value)
    }

    #[names(cuda(cuFuncSetAttribute), cudart(cudaFuncSetAttribute), hip(hipFuncSetAttribute))]
    fn set_attribute(
        call: &Call,
        callee: Callee,
        #[shown(of(&FUNCTION_ATTRIBUTE))] number: u32,
        value: i32,
    ) -> Result<()> {
        set_attribute_of(call, &*callee.function(call)?, number, value)
    }

    #[names(cuda(cuKernelSetAttribute), hip(hipKernelSetAttribute))]
    fn set_kernel_attribute(
        call: &Call,
        #[shown(of(&FUNCTION_ATTRIBUTE))] number: u32,
        value: i32,
        callee: Callee,
        device: Ordinal,
    ) -> Result<()> {
        set_attribute_for_device(call, callee, number, value, device)
    }

    #[names(cudart(cudaKernelSetAttributeForDevice))]
    fn set_attribute_for_device(
        call: &Call,
        callee: Callee,
        #[shown(of(&FUNCTION_ATTRIBUTE))] number: u32,
        value: i32,
        device: Ordinal,
    ) -> Result<()> {
        set_attribute_of(call, &*callee.on_device(call, device)?, number, value)
    }

    /// A preference, which a device is free to ignore, as the bank size is.
    #[names(cuda(cuFuncSetCacheConfig), cudart(cudaFuncSetCacheConfig), hip(hipFuncSetCacheConfig))]
    fn prefer_cache(
        call: &Call,
        callee: Callee,
        #[shown(of(&CACHE_PREFERENCE))] preference: u32,
    ) -> Result<()> {
        callee.function(call)?;
        require(preference <= LAST_CACHE_PREFERENCE)
    }

    #[names(cuda(cuKernelSetCacheConfig))]
    fn prefer_cache_on_device(
        call: &Call,
        callee: Callee,
        #[shown(of(&CACHE_PREFERENCE))] preference: u32,
        device: Ordinal,
    ) -> Result<()> {
        callee.on_device(call, device)?;
        require(preference <= LAST_CACHE_PREFERENCE)
    }

    #[names(
        cuda(cuFuncSetSharedMemConfig),
        cudart(cudaFuncSetSharedMemConfig),
        hip(hipFuncSetSharedMemConfig)
    )]
    fn prefer_bank_size(
        call: &Call,
        callee: Callee,
        #[shown(of(&BANK_SIZE))] configuration: u32,
    ) -> Result<()> {
        callee.function(call)?;
        require(configuration <= LAST_BANK_SIZE)
    }

    #[names(cuda(cuFuncGetName, cuKernelGetName), cudart(cudaFuncGetName), hip(hipKernelGetName))]
    fn get_name(
        call: &Call,
        #[shown(like(&Type::Out(&Type::Text)))] name: Out<*const c_char>,
        callee: Callee,
    ) -> Result<()> {
        match callee.kernel(call) {
            Ok(kernel) => name.set(kernel.name.as_ptr()),
            Err(_) => name.set(callee.function(call)?.name.as_ptr()),
        }
    }

    #[names(cuda(cuFuncGetModule))]
    fn get_module(call: &Call, module: Out<Handle<Module>>, callee: Callee) -> Result<()> {
        module.set(callee.function(call)?.module.handle)
    }

    #[names(
        cuda(cuFuncGetParamInfo, cuKernelGetParamInfo),
        cudart(cudaFuncGetParamInfo),
        hip(hipKernelGetParamInfo)
    )]
    fn get_parameter(
        call: &Call,
        callee: Callee,
        index: usize,
        offset: Out<usize>,
        size: Out<usize>,
    ) -> Result<()> {
        let function = callee.anywhere(call)?;
        let parameter = function.kernel.parameters().segments().get(index).ok_or(Error::InvalidValue)?;
        size.offer(parameter.size as usize);
        offset.set(parameter.offset as usize)
    }

    #[names(cuda(cuFuncGetParamCount, cuKernelGetParamCount), cudart13(cudaFuncGetParamCount))]
    fn count_parameters(call: &Call, callee: Callee, count: Out<usize>) -> Result<()> {
        count.set(callee.anywhere(call)?.kernel.parameters().segments().len())
    }

    /// A function is loaded by the time that it has a handle.
    #[names(cuda(cuFuncIsLoaded))]
    fn is_loaded(call: &Call, loaded: Out<u32>, callee: Callee) -> Result<()> {
        callee.function(call)?;
        loaded.set(1)
    }

    #[names(cuda(cuFuncLoad))]
    fn load(call: &Call, callee: Callee) -> Result<()> {
        callee.function(call).map(drop)
    }
);
