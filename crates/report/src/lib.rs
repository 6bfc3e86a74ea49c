//! Findings and profiles as data, and their renderers.

pub mod codes;
mod failure;
mod finding;
#[cfg(feature = "text")]
mod html;
pub mod input;
pub mod inventory;
mod json;
#[cfg(feature = "text")]
mod junit;
pub mod numbers;
mod platform;
pub mod profile;
pub mod protocol;
pub mod replay;
mod results;
#[cfg(feature = "text")]
mod sarif;
mod site;
mod status;
#[cfg(feature = "text")]
pub mod suppressions;
#[cfg(feature = "text")]
pub mod text;
mod toolkit;

pub use failure::Failure;
pub use finding::{Allocation, Element, FailedCall, Finding, GpuError, Kind, Launch, Severity};
pub use platform::Platform;
pub use results::Results;
pub use site::{Access, CodeAddress, Frame, Instruction, Site, host_frames, user_frame};
pub use status::{Detail, LaunchStatus, WarpGroup};
pub use toolkit::owns as is_toolkit;
