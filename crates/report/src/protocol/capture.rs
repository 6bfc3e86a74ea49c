//! What the command asks of a capture, a replay and a replacement.

use std::ffi::CStr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The library's export that runs a capture, given its path as a C string. It reports whatever goes wrong, and
/// returns whether the launch was made.
pub const REPLAY: &CStr = c"warpglass_replay";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capturing {
    /// Where captures are written. The command gives each its name when it hears of it.
    pub staging: PathBuf,
    /// Whether only a launch that fails is kept.
    pub on_error: bool,
    pub all_memory: bool,
}

/// How a replay's memory is compared with the recording.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparing {
    /// The relative error that a float may have. `None` leaves it to the float's type.
    pub tolerance: Option<f64>,
    pub absolute_tolerance: f64,
    /// The type of the buffers for which the kernel's signature gives none. `None` asks for a guess.
    pub element: Option<crate::replay::ElementType>,
    /// A code object that was compiled from the capture's PTX, and that runs in its place.
    pub translation: Option<PathBuf>,
}

/// A kernel that is to run from another module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replacement {
    /// A base, qualified, full or mangled name.
    pub kernel: String,
    /// The file as the user named it.
    pub name: String,
    /// The module that it is, or that was built from it.
    pub module: PathBuf,
}
