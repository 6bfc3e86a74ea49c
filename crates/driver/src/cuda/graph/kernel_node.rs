//! Kernel nodes and their attributes.

use machine::Dim3;

use super::parameters::{Parameters, Place, Readable, get, patch, set};
use crate::api::{Call, In, Out, Type, entry_points, shown};
use crate::cuda::constants::LAUNCH_ATTRIBUTE;
use crate::cuda::function::Callee;
use crate::cuda::launch::Arguments;
use crate::cuda::launch_attribute::{self, Value};
use crate::cuda::registration;
use crate::gpu::graph::{Content, Executable, Graph, KernelCall, Node};
use crate::gpu::{Context, Error, Handle, Result, Shape};

/// `cudaKernelNodeParams`, and the first `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Kernel {
    pub callee: Callee,
    pub grid: Dim3,
    pub block: Dim3,
    pub dynamic_shared: u32,
    pub each: In<In<u8>>,
    pub extra: In<u64>,
}

shown!(Kernel { callee, grid, block, dynamic_shared, each, extra: like(&Type::Opaque) });

/// The later `CUDA_KERNEL_NODE_PARAMS`, in which a kernel and a context may stand in for the function.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DriverKernel {
    base: Kernel,
    kernel: Callee,
    context: Handle<Context>,
}

shown!(DriverKernel { base, kernel, context });

impl Kernel {
    fn content_in(self, call: &Call, context: Handle<Context>) -> Result<Content> {
        let Self { callee, grid, block, dynamic_shared, each, extra } = self;
        let function = callee.resolve(call, || call.context_or_current(context))?;
        let shape = function.meant_by(Shape::plain(grid, block, dynamic_shared));
        // A node is given its clusters only afterwards, by an attribute.
        let lacks_clusters =
            function.resources().clusters.is_required && function.required_cluster() == [0; 3];
        let shape = Shape { cluster: lacks_clusters.then_some(Dim3::new(1, 1, 1)), ..shape };
        function.launch(shape, Arguments { each, extra }.pack(&function)?)?.try_into()
    }
}

impl Parameters for Kernel {
    fn content(self, call: &Call) -> Result<Content> {
        self.content_in(call, Handle::NULL)
    }
}

impl Parameters for DriverKernel {
    fn content(self, call: &Call) -> Result<Content> {
        let callee = if self.base.callee.0 == 0 { self.kernel } else { self.base.callee };
        Kernel { callee, ..self.base }.content_in(call, self.context)
    }
}

fn kernel_call(content: &Content) -> Result<&KernelCall> {
    match content {
        Content::Kernel(kernel) => Ok(kernel),
        _ => Err(Error::InvalidValue),
    }
}

/// An array of pointers to copies of the arguments, all of which the node owns.
fn lend_arguments(node: &Node, launch: &machine::Launch) -> In<In<u8>> {
    let segments = launch.kernel.parameters().segments();
    if segments.is_empty() {
        return In::NULL;
    }
    let array = launch.arguments.len().next_multiple_of(8);
    let loan = node.lend(array + 8 * segments.len(), |address| {
        let mut bytes = launch.arguments.clone();
        bytes.resize(array, 0);
        bytes.extend(segments.iter().flat_map(|segment| (address + u64::from(segment.offset)).to_ne_bytes()));
        bytes
    });
    In::lent(loan + array as u64)
}

impl Readable for Kernel {
    fn of(call: &Call, node: &Node, content: &Content) -> Result<Self> {
        let KernelCall { function, launch, .. } = kernel_call(content)?;
        let host_function = call.is_runtime().then(|| registration::host_function(function)).flatten();
        Ok(Self {
            callee: Callee(host_function.unwrap_or(function.handle.raw())),
            grid: launch.grid,
            block: launch.block,
            dynamic_shared: launch.dynamic_shared,
            each: lend_arguments(node, launch),
            extra: In::NULL,
        })
    }
}

impl Readable for DriverKernel {
    fn of(call: &Call, node: &Node, content: &Content) -> Result<Self> {
        let function = &kernel_call(content)?.function;
        let kernel = function.module.library.kernel(function.kernel.name())?;
        Ok(Self {
            base: Kernel::of(call, node, content)?,
            kernel: Callee(kernel.handle.raw()),
            context: function.module.context.handle,
        })
    }
}

entry_points!(
    const TOPIC: &str = "Kernel nodes";

    #[names(cuda(cuGraphAddKernelNode), cudart(cudaGraphAddKernelNode))]
    fn add_kernel(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        kernel: In<Kernel>,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, kernel)
    }

    #[names(cuda(cuGraphKernelNodeGetParams), cudart(cudaGraphKernelNodeGetParams))]
    fn get_kernel(call: &Call, node: Handle<Node>, kernel: Out<Kernel>) -> Result<()> {
        get(call, node, kernel)
    }

    #[names(cuda(cuGraphKernelNodeSetParams), cudart(cudaGraphKernelNodeSetParams))]
    fn set_kernel(call: &Call, node: Handle<Node>, kernel: In<Kernel>) -> Result<()> {
        set(call, node, kernel)
    }

    #[names(cuda(cuGraphExecKernelNodeSetParams), cudart(cudaGraphExecKernelNodeSetParams))]
    fn patch_kernel(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        kernel: In<Kernel>,
    ) -> Result<()> {
        patch(call, executable, node, kernel)
    }

    #[names(cuda(cuGraphAddKernelNode_v2))]
    fn add_driver_kernel(
        call: &Call,
        node: Out<Handle<Node>>,
        graph: Handle<Graph>,
        #[shown(count("count"))] after: In<Handle<Node>>,
        count: usize,
        kernel: In<DriverKernel>,
    ) -> Result<()> {
        Place(node, graph, after, count).add(call, kernel)
    }

    #[names(cuda(cuGraphKernelNodeGetParams_v2))]
    fn get_driver_kernel(call: &Call, node: Handle<Node>, kernel: Out<DriverKernel>) -> Result<()> {
        get(call, node, kernel)
    }

    #[names(cuda(cuGraphKernelNodeSetParams_v2))]
    fn set_driver_kernel(call: &Call, node: Handle<Node>, kernel: In<DriverKernel>) -> Result<()> {
        set(call, node, kernel)
    }

    #[names(cuda(cuGraphExecKernelNodeSetParams_v2))]
    fn patch_driver_kernel(
        call: &Call,
        executable: Handle<Executable>,
        node: Handle<Node>,
        kernel: In<DriverKernel>,
    ) -> Result<()> {
        patch(call, executable, node, kernel)
    }

    #[names(cuda(cuGraphKernelNodeGetAttribute), cudart(cudaGraphKernelNodeGetAttribute))]
    fn get_attribute(
        call: &Call,
        node: Handle<Node>,
        #[shown(of(&LAUNCH_ATTRIBUTE))] number: u32,
        value: Out<Value>,
    ) -> Result<()> {
        value.set(call.gpu()?.node(node)?.with_kernel(|kernel| launch_attribute::of_node(kernel, number))?)
    }

    #[names(cuda(cuGraphKernelNodeSetAttribute), cudart(cudaGraphKernelNodeSetAttribute))]
    fn set_attribute(
        call: &Call,
        node: Handle<Node>,
        #[shown(of(&LAUNCH_ATTRIBUTE))] number: u32,
        value: In<Value>,
    ) -> Result<()> {
        call.gpu()?
            .node(node)?
            .with_kernel(|kernel| launch_attribute::set_on_node(kernel, number, value.get()?))
    }

    /// Runtime 12's header swaps the names of the arguments; this is the order of the driver and runtime 13.
    #[names(cuda(cuGraphKernelNodeCopyAttributes), cudart(cudaGraphKernelNodeCopyAttributes))]
    pub fn copy_attributes(call: &Call, destination: Handle<Node>, source: Handle<Node>) -> Result<()> {
        let gpu = call.gpu()?;
        let source = gpu.node(source)?.content()?;
        gpu.node(destination)?.with_kernel(|kernel| {
            let source = kernel_call(&source)?;
            if source.function.module.context.id != kernel.function.module.context.id {
                return Err(if call.is_runtime() { Error::InvalidContext } else { Error::InvalidValue });
            }
            kernel.copy_attributes(source)
        })
    }
);
