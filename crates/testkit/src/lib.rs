//! Builds test programs with real compilers and runs them under Warpglass.
//!
//! ```text
//! let program = Build::nvcc("tests/cases/index_overflow.cu").flag("-lineinfo").compile();
//! let outcome = Run::new(&program).arg("sub_test").finish();
//! outcome.assert_fault("out-of-bounds", fault_line("tests/cases/index_overflow.cu", ""));
//! ```
//!
//! Sources are named from the repository's root. Every failure is a panic that says what happened.

mod browser;
mod build;
mod cmake;
mod conversation;
mod hip;
mod outcome;
mod run;
mod source;
pub mod toolchain;

pub use browser::Browser;
pub use build::{Build, cargo_program};
pub use cmake::cmake_project;
pub use conversation::Conversation;
pub use hip::{AMD_TARGETS, HipProgram};
pub use outcome::{Outcome, files_in};
pub use run::{HANG_GUARD, Run, output_guarded, separate_virtual_gpu, warpglass};
pub use source::{expected_kind, fault_line, fault_lines, fault_lines_named, line_containing, repository};
