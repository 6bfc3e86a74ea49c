//! A source debugger for GPU threads, as a library.
//!
//! Everything rests on a [`Target`], which is a live GPU, the same GPU from another process, or a core file.
//! A `session::Session` debugs one through typed requests, and a `commands::Interpreter` gives that gdb's commands.

#[cfg(feature = "session")]
pub mod commands;
pub mod core;
mod dwarf;
pub mod expression;
pub mod host_frames;
pub mod inspect;
pub mod live;
pub mod remote;
#[cfg(feature = "session")]
pub mod session;
pub mod target;
pub mod value;

pub use dwarf::{Spot, Symbols};
pub use target::Target;
