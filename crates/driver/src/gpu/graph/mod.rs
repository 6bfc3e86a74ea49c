//! Graphs: work that is described once, by hand or by capturing streams, and launched many times.
//!
//! Locks are taken in this order: the captures or an executable, then one graph.

mod capture;
mod conditional;
mod conflict;
mod content;
mod dot;
mod executable;
mod memory;
mod node;
mod plan;
mod structure;
mod update;
mod user_object;

use std::collections::HashMap;
use std::sync::Weak;

use parking_lot::Mutex;

pub(super) use capture::Mark;
pub use capture::{CaptureError, CaptureMode, CaptureStatus};
pub use conditional::{Choice, Conditional};
pub use content::{Content, KernelCall};
pub use executable::{Executable, Options};
pub use memory::Reservation;
pub use node::Node;
pub use plan::Unplannable;
pub use structure::{Annotation, Dependency, Edge, Graph};
pub use update::{Change, Mismatch};
pub use user_object::UserObject;

use super::{Error, Handle, Result, Table};

/// Everything to do with graphs that the program has made.
#[derive(Default)]
pub struct Graphs {
    graphs: Table<Graph>,
    nodes: Table<Node>,
    executables: Table<Executable>,
    user_objects: Table<UserObject>,
    captures: capture::Captures,
    memory: memory::Registry,
    /// By address.
    conditions: Mutex<HashMap<u64, Weak<conditional::Condition>>>,
}

/// Calls on graphs treat a bad handle as any other bad value.
fn find<T>(table: &Table<T>, handle: Handle<T>) -> Result<std::sync::Arc<T>> {
    table.get(handle).map_err(|_| Error::InvalidValue)
}
