//! The clusters in which a kernel may be launched.

use machine::Dim3;
use machine::cluster::MOST_BLOCKS;

use super::{Error, Function, Model, Portability, Result, Shape};

/// The most blocks in a cluster, unless the program has allowed sizes that other devices may lack.
const PORTABLE_BLOCKS: u32 = 8;

/// What the program has set of a function's clusters.
#[derive(Clone, Copy, Default)]
pub struct ClusterSettings {
    /// The shape that its launches must have, with 0 along each axis that has not been set.
    pub shape: [u32; 3],
    pub allows_unportable: bool,
    /// Advice on how clusters are spread, which changes nothing here.
    pub policy: u32,
}

impl Model {
    pub fn has_clusters(&self) -> bool {
        self.target.is_none() && self.architecture >= 90
    }
}

fn invalid<T>(reason: String) -> Result<T> {
    Err(Error::InvalidClusterSize.because(reason))
}

impl Function {
    /// The shape that its code or the program has fixed, with 0 along each axis if neither has.
    pub fn required_cluster(&self) -> [u32; 3] {
        self.resources().clusters.shape.map_or(self.settings().clusters.shape, Into::into)
    }

    pub fn most_cluster_blocks(&self, sizes: Portability) -> u32 {
        let is_waived = match sizes {
            Portability::AsSet => self.settings().clusters.allows_unportable,
            asked => asked == Portability::Waived,
        };
        let most = if is_waived { MOST_BLOCKS } else { PORTABLE_BLOCKS };
        let by_device = if self.model().has_clusters() { most } else { 1 };
        self.resources().clusters.most_blocks.map_or(by_device, |declared| declared.min(by_device))
    }

    /// The shape of a launch's clusters, given the one that it asks for.
    pub fn cluster_shape(&self, Shape { cluster: asked, cluster_sizes, .. }: Shape) -> Result<Option<Dim3>> {
        let [x, y, z] = self.required_cluster();
        let required = Some(Dim3::new(x, y, z)).filter(|&shape| shape != Dim3::default());
        let most = self.most_cluster_blocks(cluster_sizes);
        match (asked.or(required), required) {
            (None, _) if self.resources().clusters.is_required => {
                invalid("the kernel must be launched with a size of cluster, and has none".into())
            }
            (Some(shape), Some(required)) if shape != required => {
                invalid(format!("the kernel needs clusters of {required}, not {shape}"))
            }
            (Some(shape), _) if shape.volume() > 1 && !self.model().has_clusters() => invalid(format!(
                "clusters need sm_90 or later, and the device is sm_{}",
                self.model().architecture
            )),
            (Some(shape), _) if !(1..=most.into()).contains(&shape.volume()) => {
                let hint = "; cudaFuncAttributeNonPortableClusterSizeAllowed allows 16";
                let hint = if most == PORTABLE_BLOCKS { hint } else { "" };
                invalid(format!("a cluster of {shape} is outside 1 to {most} blocks{hint}"))
            }
            (shape, _) => Ok(shape),
        }
    }

    /// The same, for a launch whose grid the clusters must tile.
    pub(super) fn checked_cluster(&self, launch @ Shape { grid, .. }: Shape) -> Result<Option<Dim3>> {
        let divides = |shape: Dim3| {
            <[u32; 3]>::from(grid)
                .into_iter()
                .zip(<[u32; 3]>::from(shape))
                .all(|(all, each)| all.is_multiple_of(each))
        };
        match self.cluster_shape(launch)? {
            Some(shape) if !divides(shape) => {
                invalid(format!("a grid of {grid} is not made of whole clusters of {shape}"))
            }
            shape => Ok(shape),
        }
    }

    /// The shape that a program's launch means. That of a kernel with `__block_size__` may count clusters.
    pub fn meant_by(&self, shape: Shape) -> Shape {
        let (resources, Dim3 { x, y, z }) = (self.resources(), shape.grid);
        match (resources.clusters.shape, resources.required_block) {
            (Some(each), Some(block)) if resources.clusters.counts_clusters => {
                let grid =
                    Dim3::new(x.saturating_mul(each.x), y.saturating_mul(each.y), z.saturating_mul(each.z));
                Shape { grid, block: if shape.block.volume() == 1 { block } else { shape.block }, ..shape }
            }
            _ => shape,
        }
    }

    /// How many blocks of this shape the whole device holds at once.
    pub fn blocks_on_device(&self, shape: Shape) -> u32 {
        let threads = shape.block.volume().try_into().unwrap_or(u32::MAX);
        self.resident_blocks_with(threads, shape.dynamic_shared, shape.shared_sizes) * Model::MULTIPROCESSORS
    }
}
