//! Compiles the hot regions of a warp's code to AVX2. The interpreter stays the reference, and the way out.
//!
//! An instruction set describes each of its ops as an [`Instruction`] over the lines of a frame. A *region* is a
//! stretch of them that is entered only at its start. It becomes a graph of 256-bit operations, in which equal work
//! is done once, so a value that is the same in every lane costs one operation, and a result that nothing reads later
//! never reaches the frame. Ops without a formula call the interpreter's handlers.
//!
//! Compiled code does only the usual thing. It assumes that a branch takes all running lanes one way, and that an
//! access has the [pattern](pattern) that it had before and lies inside one object. It checks each assumption first,
//! and if one fails it completes the frame and leaves the op to the interpreter, so faults and divergence have one
//! implementation.
//!
//! An instruction set whose lanes never part, and whose code keeps a mask of those that run, describes itself by
//! [`lockstep`] instead. Everything from the graph on is the same.

mod arena;
mod cache;
mod graph;
mod group;
mod instruction;
pub mod lockstep;
mod pattern;
mod plan;
mod session;
mod term;
mod tool;
mod translate;
mod words;
mod x86;

pub use cache::{Compiled, Entry, Readiness, Tier, Variant};
pub use group::{Comparison, Group, Value};
pub use instruction::{Access, Description, Formula, Input, Instruction, Kind, Operand, Register};
pub use session::{Host, Leave, Session, Stop, TABLES};
pub use term::{Beside, Term};
pub use tool::{Announced, Batch, Tool};
