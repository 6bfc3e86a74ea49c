//! What the launches in flight are doing, for the progress line and for Ctrl-C.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Platform, Site};

/// How much a status request wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// Block counts only. Asked several times a second on a terminal.
    Progress,
    /// Where the warps are, too.
    Positions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LaunchStatus {
    /// The kernel's base name.
    pub kernel: String,
    pub platform: Platform,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub blocks_done: u64,
    pub elapsed: Duration,
    /// Empty for [`Detail::Progress`].
    pub warps: Vec<WarpGroup>,
}

impl LaunchStatus {
    /// Whether it has run for long enough to be shown as progress.
    pub fn is_long(&self) -> bool {
        self.elapsed >= Duration::from_secs(1)
    }

    pub fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |product: u64, &extent| product.saturating_mul(extent.into()))
    }
}

/// Warps that stand at the same place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WarpGroup {
    pub count: u64,
    /// The first of them. Its label, if any, says what they wait for.
    pub site: Site,
}
