//! A kernel in a context: its limits, its occupancy, and the checks on a launch.

use std::ffi::CString;
use std::sync::Arc;

use machine::occupancy::{Demand, Occupancy};
use machine::{Dim3, Kernel, Launch, Resources};
use parking_lot::Mutex;

use super::cluster::ClusterSettings;
use super::program::Program;
use super::{Error, Handle, Limit, Model, Module, Operation, Result};
use crate::launcher::HostStack;

pub struct Function {
    pub handle: Handle<Function>,
    pub module: Arc<Module>,
    /// The code that the kernel is in: its module's, unless it was replaced.
    pub program: Program,
    pub kernel: Arc<dyn Kernel>,
    pub name: CString,
    settings: Mutex<Settings>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub max_dynamic_shared: u32,
    pub shared_sizes: Portability,
    /// The percentage of on-chip memory that the program would like to be shared memory, if it has said.
    pub carveout: Option<u32>,
    pub clusters: ClusterSettings,
}

/// Whether a size may be one that not every device has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Portability {
    /// The function's settings decide.
    #[default]
    AsSet,
    Required,
    Waived,
}

/// What a launch asks for besides its arguments.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub dynamic_shared: u64,
    pub cooperative: bool,
    pub cluster: Option<Dim3>,
    /// See [`Launch::starts_early`].
    pub starts_early: bool,
    pub shared_sizes: Portability,
    pub cluster_sizes: Portability,
}

impl Shape {
    pub fn plain(grid: Dim3, block: Dim3, dynamic_shared: impl Into<u64>) -> Shape {
        Shape {
            grid,
            block,
            dynamic_shared: dynamic_shared.into(),
            cooperative: false,
            cluster: None,
            starts_early: false,
            shared_sizes: Portability::AsSet,
            cluster_sizes: Portability::AsSet,
        }
    }
}

impl Function {
    pub(super) fn new(
        handle: Handle<Self>,
        module: &Arc<Module>,
        program: Program,
        kernel: Arc<dyn Kernel>,
    ) -> Self {
        let resources = kernel.resources();
        let max_dynamic_shared =
            module.context.device.model.shared_per_block().saturating_sub(resources.static_shared);
        Self {
            handle,
            module: Arc::clone(module),
            name: CString::new(kernel.name()).unwrap_or_default(),
            settings: Mutex::new(Settings {
                max_dynamic_shared,
                shared_sizes: Portability::AsSet,
                carveout: None,
                clusters: ClusterSettings::default(),
            }),
            program,
            kernel,
        }
    }

    pub fn model(&self) -> &'static Model {
        self.module.context.device.model
    }

    pub fn resources(&self) -> &Resources {
        self.kernel.resources()
    }

    pub fn settings(&self) -> Settings {
        *self.settings.lock()
    }

    pub fn set_max_dynamic_shared(&self, bytes: u32) -> Result<()> {
        if bytes.saturating_add(self.resources().static_shared) > self.model().shared_per_block_opt_in() {
            return Err(Error::InvalidValue);
        }
        self.settings.lock().max_dynamic_shared = bytes;
        Ok(())
    }

    pub fn set_shared_sizes(&self, sizes: Portability) {
        self.settings.lock().shared_sizes = sizes;
    }

    /// The most dynamic shared memory of a launch that asks for these sizes.
    fn most_dynamic_shared(&self, asked: Portability) -> u32 {
        let (settings, fixed) = (self.settings(), self.resources().static_shared);
        match if asked == Portability::AsSet { settings.shared_sizes } else { asked } {
            Portability::AsSet => settings.max_dynamic_shared,
            Portability::Required => self.model().shared_per_block().saturating_sub(fixed),
            Portability::Waived => self.model().shared_per_block_opt_in().saturating_sub(fixed),
        }
    }

    pub fn set_carveout(&self, percentage: Option<u32>) {
        self.settings.lock().carveout = percentage;
    }

    pub fn change_clusters(&self, change: impl FnOnce(&mut ClusterSettings)) {
        change(&mut self.settings.lock().clusters);
    }

    /// The largest block that can be launched.
    pub fn max_threads(&self) -> u32 {
        self.declared_threads().min(self.threads_by_registers())
    }

    fn declared_threads(&self) -> u32 {
        let Resources { max_threads, required_block, .. } = *self.resources();
        let required = required_block.map(|block| block.volume().min(u32::MAX.into()) as u32);
        [max_threads, required].into_iter().flatten().fold(Model::THREADS_PER_BLOCK, u32::min)
    }

    fn threads_by_registers(&self) -> u32 {
        self.model().multiprocessor().warps_by_registers(self.resources().registers) * self.kernel.warp_size()
    }

    /// How many blocks one multiprocessor holds at once: none, if such a block cannot be launched.
    pub fn resident_blocks(&self, threads: u32, dynamic_shared: u64) -> u32 {
        self.resident_blocks_with(threads, dynamic_shared, Portability::AsSet)
    }

    pub(super) fn resident_blocks_with(&self, threads: u32, dynamic_shared: u64, sizes: Portability) -> u32 {
        if threads > Model::THREADS_PER_BLOCK || dynamic_shared > self.most_dynamic_shared(sizes).into() {
            return 0;
        }
        self.occupancy(threads, dynamic_shared).blocks
    }

    fn occupancy(&self, threads: u32, dynamic_shared: u64) -> Occupancy {
        let shared = dynamic_shared + u64::from(self.resources().static_shared);
        let demand = Demand { threads, registers_per_thread: self.resources().registers, shared };
        self.model().multiprocessor().occupancy(demand)
    }

    /// The largest block size, up to `limit`, that keeps the most threads resident, and how many such blocks
    /// a multiprocessor holds. Sizes below the limit are whole warps.
    pub fn best_block_size(&self, limit: u32, dynamic_shared: impl Fn(u32) -> u64) -> (u32, u32) {
        let limit = limit.min(self.max_threads());
        let warp_size = self.kernel.warp_size();
        let sizes = (1..=limit.div_ceil(warp_size)).map(|warps| limit.min(warps * warp_size));
        let fitting = sizes.map(|size| (size, self.resident_blocks(size, dynamic_shared(size))));
        fitting
            .filter(|&(_, blocks)| blocks > 0)
            .max_by_key(|(size, blocks)| size * blocks)
            .unwrap_or_default()
    }

    /// The most dynamic shared memory with which `blocks` blocks still fit on a multiprocessor.
    pub fn dynamic_shared_for(&self, blocks: u32, threads: u32) -> Option<u32> {
        let fits = |bytes: u32| self.resident_blocks(threads, bytes.into()) >= blocks;
        let larger_if_fitting =
            |bytes, bit: u32| if fits(bytes | 1 << bit) { bytes | 1 << bit } else { bytes };
        fits(0).then(|| (0..u32::BITS).rev().fold(0, larger_if_fitting))
    }

    /// Checks a launch as a GPU does. `arguments` is laid out as the kernel's parameters are.
    pub fn launch(self: &Arc<Self>, shape: Shape, arguments: Vec<u8>) -> Result<Operation> {
        let launch = self.prepare(shape, arguments, HostStack::capture().0)?;
        Ok(Operation::Launch(Arc::clone(self), Arc::new(launch)))
    }

    /// The same for a launch whose place in the program is given.
    pub fn prepare(&self, shape: Shape, arguments: Vec<u8>, origin: machine::HostStack) -> Result<Launch> {
        let Shape { grid, block, dynamic_shared, cooperative, starts_early, .. } = shape;
        let threads = self.checked_threads(shape)?;
        let cluster = self.checked_cluster(shape)?;
        let cluster_blocks = cluster.map_or(1, |shape| shape.volume() as u32);
        let resident_blocks = self.blocks_on_device(shape) / cluster_blocks * cluster_blocks;
        if resident_blocks == 0 {
            let Resources { registers, static_shared, .. } = *self.resources();
            return Err(Error::OutOfResources.because(format!("{threads} threads of {registers} registers each, with {} bytes of shared memory, do not fit on a multiprocessor", dynamic_shared + u64::from(static_shared))));
        }
        if cooperative && grid.volume() > resident_blocks.into() {
            return Err(Error::CooperativeLaunchTooLarge.because(format!(
                "all {} blocks must be resident at once, and the device holds {resident_blocks}",
                grid.volume()
            )));
        }
        Ok(Launch {
            kernel: Arc::clone(&self.kernel),
            grid,
            block,
            cluster,
            dynamic_shared: dynamic_shared as u32,
            arguments,
            stack_limit: self.module.context.limit(Limit::StackSize) as u32,
            cooperative,
            starts_early,
            multiprocessors: Model::MULTIPROCESSORS,
            resident_blocks,
            filtered_out: false,
            meter: None,
            limiter: self.occupancy(threads, dynamic_shared).limiter,
            origin,
            launched_by: None,
            marks: self.module.context.gpu.machine.memory().marks(),
        })
    }

    fn checked_threads(&self, Shape { grid, block, dynamic_shared, shared_sizes, .. }: Shape) -> Result<u32> {
        let within = |shape: Dim3, limits: [u32; 3]| {
            <[u32; 3]>::from(shape)
                .into_iter()
                .zip(limits)
                .all(|(extent, limit)| (1..=limit).contains(&extent))
        };
        let (model, threads) = (self.model(), block.volume());
        let overflows = |(blocks, threads): (u32, u32)| blocks.checked_mul(threads).is_none();
        let limits = |[x, y, z]: [u32; 3]| Dim3::new(x, y, z);
        if !within(grid, model.grid()) {
            return Err(Error::InvalidConfiguration
                .because(format!("a grid of {grid} is outside (1,1,1) to {}", limits(model.grid()))));
        } else if !within(block, model.block()) || threads > Model::THREADS_PER_BLOCK.into() {
            return Err(Error::InvalidConfiguration.because(format!(
                "a block of {block} is outside (1,1,1) to {}, or has over {} threads",
                limits(model.block()),
                Model::THREADS_PER_BLOCK
            )));
        } else if model.target.is_some()
            && <[u32; 3]>::from(grid).into_iter().zip(<[u32; 3]>::from(block)).any(overflows)
        {
            return Err(Error::InvalidConfiguration.because(format!(
                "a grid of {grid} blocks of {block} has 2^32 threads or more along one axis"
            )));
        }
        let (resources, allowed_shared) = (self.resources(), self.most_dynamic_shared(shared_sizes));
        let stack = resources.stack.unwrap_or(resources.local);
        let problem = if let Some(required) = resources.required_block.filter(|&required| required != block) {
            format!("the kernel needs blocks of {required}, not {block}")
        } else if threads > self.declared_threads().into() {
            format!(
                "the kernel's launch bounds allow {} threads in a block, not {threads}",
                self.declared_threads()
            )
        } else if dynamic_shared > allowed_shared.into() {
            let remedy = if model.target.is_none() {
                ", which cudaFuncAttributeMaxDynamicSharedMemorySize raises"
            } else {
                ""
            };
            format!(
                "{dynamic_shared} bytes of dynamic shared memory are over the kernel's limit of {allowed_shared}{remedy}"
            )
        } else if stack > Model::STACK_PER_THREAD {
            format!("each thread needs {stack} bytes of stack, and the limit is {}", Model::STACK_PER_THREAD)
        } else {
            return Ok(threads as u32);
        };
        Err(Error::InvalidValue.because(problem))
    }
}
