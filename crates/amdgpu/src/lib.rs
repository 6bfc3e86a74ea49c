//! Offload bundles and code objects; decoding and executing AMDGPU instructions.
//!
//! A runtime takes a [`CodeObject`] from a [`Bundle`], loads it as a [`Program`], and launches that program's kernels
//! as it would any [`machine::Kernel`]. A launch's `arguments` are the explicit ones only. Everything else that ROCm's
//! runtime gives a kernel is supplied here: the hidden arguments, the dispatch packet, the heap, the grid barrier of
//! a cooperative launch, and the host's side of `printf`, `assert` and `malloc`, whose text goes to the launch's
//! [`machine::Domain`].

pub mod bundle;
mod debug;
mod error;
mod exec;
mod flow;
mod function;
mod image;
mod isa;
mod kernel;
mod listing;
mod lower;
mod native;
pub mod object;
mod program;
mod source;
mod system;
mod target;
mod uses;
mod wave;

pub use bundle::Bundle;
pub use error::Error;
pub use isa::coverage;
pub use object::CodeObject;
pub use program::{Agent, Options, Program};
pub use source::{Disassembler, Line};
pub use system::apertures;
pub use target::Target;
