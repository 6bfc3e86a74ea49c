//! Kernel launches, in each of their forms.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use machine::Dim3;
use report::Platform;

use super::function::Callee;
use super::launch_attribute::{Attribute, Effects};
use super::require;
use crate::api::{Call, Effect, In, Library, Out, Type, entry_points, shown};
use crate::gpu::{Error, Event, Function, Handle, Operation, Result, Shape, Stream};

type Pushed = (Shape, Handle<Stream>);

thread_local! {
    /// What `<<<...>>>` has said, for the launch that follows. Launches nest when one's argument makes another.
    /// It is leaked, because exit handlers launch kernels after the thread's destructors have run.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Pushed>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// `cudaLaunchConfig_t` when `Size` is `u64`, and `CUlaunchConfig` when it is `u32`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Configuration<Size> {
    grid: Dim3,
    block: Dim3,
    dynamic_shared: Size,
    stream: Handle<Stream>,
    attributes: In<Attribute>,
    attribute_count: u32,
}

shown!(Configuration<u32> { grid, block, dynamic_shared, stream, attributes: count("attribute_count"), attribute_count });
shown!(Configuration<u64> { grid, block, dynamic_shared, stream, attributes: count("attribute_count"), attribute_count });

impl<Size: Into<u64>> Configuration<Size> {
    /// The launch's shape, and the events that it records.
    pub fn read(self) -> Result<(Shape, Vec<Handle<Event>>)> {
        let Effects { cooperative, cluster, starts_early, shared_sizes, cluster_sizes, events } =
            Effects::of(&self.attributes.to_vec(self.attribute_count as usize)?)?;
        let plain = Shape::plain(self.grid, self.block, self.dynamic_shared);
        Ok((Shape { cooperative, cluster, starts_early, shared_sizes, cluster_sizes, ..plain }, events))
    }
}

/// A kernel's arguments: either a pointer to each, or a list of keys and values that names one packed buffer.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub each: In<In<u8>>,
    pub extra: In<u64>,
}

impl Arguments {
    pub fn separate(each: In<In<u8>>) -> Self {
        Self { each, extra: In::NULL }
    }

    /// The arguments at the offsets of the function's parameters.
    pub fn pack(self, function: &Function) -> Result<Vec<u8>> {
        let parameters = function.kernel.parameters();
        let mut packed = vec![0; parameters.storage() as usize];
        if self.extra.is_null() || packed.is_empty() {
            for (index, parameter) in parameters.segments().iter().enumerate() {
                let (offset, size) = (parameter.offset as usize, parameter.size as usize);
                packed[offset..][..size].copy_from_slice(self.each.at(index)?.bytes(size)?);
            }
            return Ok(packed);
        }
        let (buffer, size) = self.buffer(function.model().platform())?;
        require(self.each.is_null() && size >= packed.len())?;
        Ok(buffer.bytes(packed.len())?.to_vec())
    }

    fn buffer(self, platform: Platform) -> Result<(In<u8>, usize)> {
        const END: u64 = 0;
        const END_IN_HIP: u64 = 3;
        const BUFFER: u64 = 1;
        const SIZE: u64 = 2;
        let (mut buffer, mut size) = (In::NULL, 0);
        for key in (0..).step_by(2) {
            match self.extra.at(key)? {
                END => break,
                END_IN_HIP if platform == Platform::Hip => break,
                BUFFER => buffer = self.extra.cast().at(key + 1)?,
                SIZE => size = self.extra.cast::<In<usize>>().at(key + 1)?.get()?,
                _ => return Err(Error::InvalidValue),
            }
        }
        Ok((buffer, size))
    }
}

pub fn take_configuration() -> Result<Pushed> {
    CONFIGURATIONS.with(|stack| stack.borrow_mut().pop()).ok_or(Error::MissingConfiguration)
}

pub fn launch(
    call: &Call,
    callee: Callee,
    shape: Shape,
    arguments: Arguments,
    stream: Handle<Stream>,
) -> Result<()> {
    let stream = call.stream(stream)?;
    // Runtime 12 launches on the current device. Runtime 13 and the driver load a kernel wherever its stream is.
    let follows_stream = matches!(call.library, Library::Cuda | Library::Cudart13);
    let context = || if follows_stream { Ok(Arc::clone(&stream.context)) } else { call.context() };
    let function = callee.resolve(call, context)?;
    enqueue(&stream, &function, shape, arguments.pack(&function)?)
}

pub fn enqueue(stream: &Stream, function: &Arc<Function>, shape: Shape, arguments: Vec<u8>) -> Result<()> {
    if function.module.context.id != stream.context.id {
        return Err(
            Error::InvalidHandle.because("the stream and the kernel belong to different contexts".into())
        );
    }
    stream.enqueue(function.launch(function.meant_by(shape), arguments)?)
}

fn launch_configured<Size: Copy + Into<u64>>(
    call: &Call,
    configuration: In<Configuration<Size>>,
    callee: Callee,
    arguments: Arguments,
) -> Result<()> {
    let configuration = configuration.get()?;
    let ((shape, events), stream) = (configuration.read()?, configuration.stream);
    let events = events.into_iter().map(|event| call.gpu()?.events.get(event)).collect::<Result<Vec<_>>>()?;
    if events.iter().any(|event| event.timed) {
        return Err(Error::InvalidValue
            .because("an event that a launch records must have its timing disabled".into()));
    }
    launch(call, callee, shape, arguments, stream)?;
    events
        .into_iter()
        .try_for_each(|event| call.stream(stream)?.enqueue(Operation::Record { event, external: false }))
}

entry_points!(
    const TOPIC: &str = "Launches";

    #[names(cudart(__cudaPushCallConfiguration), hip(__hipPushCallConfiguration))]
    pub fn push_configuration(
        _: &Call,
        grid: Dim3,
        block: Dim3,
        shared: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        CONFIGURATIONS.with(|stack| stack.borrow_mut().push((Shape::plain(grid, block, shared), stream)));
        Ok(())
    }

    #[names(cudart(__cudaPopCallConfiguration), hip(__hipPopCallConfiguration))]
    fn pop_configuration(
        _: &Call,
        grid: Out<Dim3>,
        block: Out<Dim3>,
        shared: Out<u64>,
        stream: Out<Handle<Stream>>,
    ) -> Result<()> {
        let (shape, chosen) = take_configuration()?;
        grid.set(shape.grid)?;
        block.set(shape.block)?;
        shared.set(shape.dynamic_shared)?;
        stream.set(chosen)
    }

    #[names(cudart(cudaLaunchKernel(ptsz), __cudaLaunchKernel(ptsz)), hip(hipLaunchKernel(spt)))]
    #[shown(effect(Effect::Launch))]
    fn runtime_launch(
        call: &Call,
        callee: Callee,
        grid: Dim3,
        block: Dim3,
        arguments: In<In<u8>>,
        shared: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        launch(call, callee, Shape::plain(grid, block, shared), Arguments::separate(arguments), stream)
    }

    #[names(cudart(cudaLaunchCooperativeKernel(ptsz)))]
    #[shown(effect(Effect::Launch))]
    pub fn runtime_cooperative_launch(
        call: &Call,
        callee: Callee,
        grid: Dim3,
        block: Dim3,
        arguments: In<In<u8>>,
        shared: u64,
        stream: Handle<Stream>,
    ) -> Result<()> {
        let shape = Shape { cooperative: true, ..Shape::plain(grid, block, shared) };
        launch(call, callee, shape, Arguments::separate(arguments), stream)
    }

    #[names(cudart(cudaLaunchKernelExC(ptsz)), hip(hipLaunchKernelExC))]
    #[shown(effect(Effect::Launch))]
    fn runtime_extended_launch(
        call: &Call,
        configuration: In<Configuration<u64>>,
        callee: Callee,
        arguments: In<In<u8>>,
    ) -> Result<()> {
        launch_configured(call, configuration, callee, Arguments::separate(arguments))
    }

    #[names(cuda(cuLaunchKernel(ptsz)), hip(hipModuleLaunchKernel))]
    #[shown(effect(Effect::Launch))]
    fn driver_launch(
        call: &Call,
        callee: Callee,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: Handle<Stream>,
        each: In<In<u8>>,
        #[shown(like(&Type::Opaque))] extra: In<u64>,
    ) -> Result<()> {
        let shape =
            Shape::plain(Dim3::new(grid_x, grid_y, grid_z), Dim3::new(block_x, block_y, block_z), shared);
        launch(call, callee, shape, Arguments { each, extra }, stream)
    }

    #[names(cuda(cuLaunchCooperativeKernel(ptsz)), hip(hipModuleLaunchCooperativeKernel))]
    #[shown(effect(Effect::Launch))]
    fn driver_cooperative_launch(
        call: &Call,
        callee: Callee,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: Handle<Stream>,
        arguments: In<In<u8>>,
    ) -> Result<()> {
        let (grid, block) = (Dim3::new(grid_x, grid_y, grid_z), Dim3::new(block_x, block_y, block_z));
        runtime_cooperative_launch(call, callee, grid, block, arguments, shared.into(), stream)
    }

    #[names(cuda(cuLaunchKernelEx(ptsz)), hip(hipDrvLaunchKernelEx))]
    #[shown(effect(Effect::Launch))]
    fn driver_extended_launch(
        call: &Call,
        configuration: In<Configuration<u32>>,
        callee: Callee,
        each: In<In<u8>>,
        #[shown(like(&Type::Opaque))] extra: In<u64>,
    ) -> Result<()> {
        launch_configured(call, configuration, callee, Arguments { each, extra })
    }
);
