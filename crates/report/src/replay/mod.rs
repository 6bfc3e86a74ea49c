//! The captures that a run saved, and how a replay compares with its recording.

mod element;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use element::ElementType;

use crate::Allocation;

/// A capture that was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Saved {
    pub file: PathBuf,
    /// The kernel's base name.
    pub kernel: String,
    /// The launch's place among those of its process, from 1.
    pub launch: u64,
    #[serde(flatten)]
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The kernel's base name.
    pub kernel: String,
    /// The name of the device that it was recorded on.
    pub device: String,
    /// The AMD GPU that ran a translation of the recorded PTX, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub translated_for: Option<String>,
    pub recorded: Ending,
    pub replayed: Ending,
    /// Whether the host or other work went on during the recording.
    pub overlapped: bool,
    /// How many allocations were compared, which is none unless both launches succeeded.
    pub compared: u64,
    /// How many floats are near enough, but not the same.
    pub within_tolerance: u64,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "status")]
pub enum Ending {
    Succeeded,
    Failed {
        code: u32,
        name: String,
    },
    /// The program ended first.
    Unfinished,
}

/// A verb phrase, in the past tense.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Succeeded => f.write_str("succeeded"),
            Self::Failed { code, name } => write!(f, "failed with error {code} ({name})"),
            Self::Unfinished => f.write_str("did not finish"),
        }
    }
}

/// A buffer that differs: an allocation, or the part of one from where an argument points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub allocation: Allocation,
    /// Where element 0 is in the allocation.
    pub offset: u64,
    #[serde(rename = "type")]
    pub element: ElementType,
    pub type_is_guessed: bool,
    pub elements: u64,
    pub differing: u64,
    /// Among the differing floats that are finite.
    pub largest_relative_error: Option<f64>,
    pub first: Vec<Sample>,
}

/// An element that differs. Its values are text, since JSON has no NaN and no 64-bit integers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub index: u64,
    pub recorded: String,
    pub replayed: String,
}

impl Comparison {
    pub fn differs(&self) -> bool {
        (self.recorded != Ending::Unfinished && self.recorded != self.replayed)
            || !self.differences.is_empty()
    }
}
