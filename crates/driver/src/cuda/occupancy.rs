//! Occupancy. The one flag of these calls concerns the global cache, which limits nothing here.

use super::function::Callee;
use super::launch::Configuration;
use super::require;
use crate::api::{Call, In, Out, entry_points};
use crate::gpu::{Error, Model, Result};

/// Gives the dynamic shared memory that a block of some size needs.
type SharedForBlock = Option<extern "C" fn(i32) -> u64>;

fn resident_clusters<Size: Copy + Into<u64>>(
    call: &Call,
    callee: Callee,
    launch: In<Configuration<Size>>,
) -> Result<u32> {
    let (function, (shape, _)) = (callee.function(call)?, launch.get()?.read()?);
    require(shape.block.volume() > 0)?;
    let unsized_cluster = || {
        Error::InvalidClusterSize.because("neither the kernel nor the launch gives a size of cluster".into())
    };
    let cluster = function.cluster_shape(shape)?.ok_or_else(unsized_cluster)?;
    Ok(function.blocks_on_device(shape) / cluster.volume() as u32)
}

/// The size of cluster that the launch asks for is ignored.
fn largest_cluster<Size: Copy + Into<u64>>(
    call: &Call,
    callee: Callee,
    launch: In<Configuration<Size>>,
) -> Result<u32> {
    let (function, (shape, _)) = (callee.function(call)?, launch.get()?.read()?);
    require(shape.block.volume() > 0)?;
    Ok(match function.required_cluster().into_iter().fold(1, u32::saturating_mul) {
        0 => function.most_cluster_blocks(shape.cluster_sizes).min(function.blocks_on_device(shape)),
        required => required,
    })
}

entry_points!(
    const TOPIC: &str = "Occupancy";

    #[names(
        cuda(cuOccupancyMaxActiveBlocksPerMultiprocessor),
        cudart(cudaOccupancyMaxActiveBlocksPerMultiprocessor),
        hip(
            hipOccupancyMaxActiveBlocksPerMultiprocessor,
            hipModuleOccupancyMaxActiveBlocksPerMultiprocessor
        )
    )]
    fn resident_blocks(
        call: &Call,
        blocks: Out<u32>,
        callee: Callee,
        threads: i32,
        shared: u64,
    ) -> Result<()> {
        let function = callee.function(call)?;
        require(threads > 0)?;
        blocks.set(function.resident_blocks(threads as u32, shared))
    }

    #[names(
        cuda(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags),
        cudart(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags),
        hip(
            hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
            hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        )
    )]
    fn resident_blocks_with_flags(
        call: &Call,
        blocks: Out<u32>,
        callee: Callee,
        threads: i32,
        shared: u64,
        flags: u32,
    ) -> Result<()> {
        require(flags <= 1)?;
        resident_blocks(call, blocks, callee, threads, shared)
    }

    #[names(cuda(cuOccupancyMaxPotentialBlockSize))]
    fn best_block_size(
        call: &Call,
        grid: Out<u32>,
        block: Out<u32>,
        callee: Callee,
        shared_for_block: SharedForBlock,
        shared: u64,
        limit: i32,
    ) -> Result<()> {
        require(limit >= 0)?;
        let limit = if limit == 0 { u32::MAX } else { limit as u32 };
        let need = |threads: u32| shared_for_block.map_or(shared, |need| need(threads as i32));
        let (threads, blocks) = callee.function(call)?.best_block_size(limit, need);
        grid.set(blocks * Model::MULTIPROCESSORS)?;
        block.set(threads)
    }

    #[names(cuda(cuOccupancyMaxPotentialBlockSizeWithFlags))]
    pub fn best_block_size_with_flags(
        call: &Call,
        grid: Out<u32>,
        block: Out<u32>,
        callee: Callee,
        shared_for_block: SharedForBlock,
        shared: u64,
        limit: i32,
        flags: u32,
    ) -> Result<()> {
        require(flags <= 1)?;
        best_block_size(call, grid, block, callee, shared_for_block, shared, limit)
    }

    #[names(cuda(cuOccupancyMaxActiveClusters))]
    fn driver_resident_clusters(
        call: &Call,
        clusters: Out<u32>,
        callee: Callee,
        configuration: In<Configuration<u32>>,
    ) -> Result<()> {
        clusters.set(resident_clusters(call, callee, configuration)?)
    }

    #[names(cudart(cudaOccupancyMaxActiveClusters))]
    fn runtime_resident_clusters(
        call: &Call,
        clusters: Out<u32>,
        callee: Callee,
        configuration: In<Configuration<u64>>,
    ) -> Result<()> {
        clusters.set(resident_clusters(call, callee, configuration)?)
    }

    #[names(cuda(cuOccupancyMaxPotentialClusterSize))]
    fn driver_largest_cluster(
        call: &Call,
        blocks: Out<u32>,
        callee: Callee,
        configuration: In<Configuration<u32>>,
    ) -> Result<()> {
        blocks.set(largest_cluster(call, callee, configuration)?)
    }

    #[names(cudart(cudaOccupancyMaxPotentialClusterSize))]
    fn runtime_largest_cluster(
        call: &Call,
        blocks: Out<u32>,
        callee: Callee,
        configuration: In<Configuration<u64>>,
    ) -> Result<()> {
        blocks.set(largest_cluster(call, callee, configuration)?)
    }

    #[names(
        cuda(cuOccupancyAvailableDynamicSMemPerBlock),
        cudart(cudaOccupancyAvailableDynamicSMemPerBlock),
        hip(hipOccupancyAvailableDynamicSMemPerBlock)
    )]
    fn available_shared(
        call: &Call,
        shared: Out<u64>,
        callee: Callee,
        blocks: i32,
        threads: i32,
    ) -> Result<()> {
        require(blocks > 0 && threads > 0)?;
        let bytes = callee.function(call)?.dynamic_shared_for(blocks as u32, threads as u32);
        shared.set(bytes.ok_or(Error::InvalidValue)?.into())
    }
);
