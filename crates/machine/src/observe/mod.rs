//! How a tool watches the machine. A launch or block that no tool watches pays nothing for this.

mod event;
mod loads;
mod shape;
mod task;
mod transfer;

use std::sync::Arc;

use lanes::Mask;

pub use event::{
    At, CodePath, Hazard, MemoryAccess, Misuse, NonFinite, ObjectOperation, Order, Scope, Strength,
    Synchronisation, Target, Undefined, UndefinedUse,
};
pub use loads::{Load, Loads, Spacing};
pub use shape::{Shape, Stored};
pub use task::{Effect, HostEvent, Notes, TaskEvent};
pub use transfer::{Completion, Proxy, ProxyFence, RangeAccess};

use crate::{Running, Task};

/// Watches a whole machine.
pub trait Observer: Send + Sync {
    /// Whether memory should record which of its bits are defined.
    fn tracks_definedness(&self) -> bool;

    fn task(&self, task: &Task, effect: &Effect, event: TaskEvent<'_>);

    fn host(&self, event: HostEvent<'_>);

    /// A launch is about to start. Without an answer it runs unwatched, at full speed.
    fn launch(&self, task: &Task, running: &Running) -> Option<Arc<dyn LaunchObserver>>;
}

/// Watches one launch, whose blocks run on several workers at once.
pub trait LaunchObserver: Send + Sync {
    /// State for one resident block, which is [started](BlockObserver::start) anew for each block that it serves.
    fn block(self: Arc<Self>, running: &Running) -> Box<dyn BlockObserver>;
    /// The same for each block of a cluster, by rank. They start together, must agree on whether they are watched,
    /// and never run at the same time.
    fn cluster(self: Arc<Self>, running: &Running) -> Vec<Box<dyn BlockObserver>> {
        (0..running.launch.tiling().size()).map(|_| self.clone().block(running)).collect()
    }
    /// A worker has ended a turn at the launch, which happens every few milliseconds.
    fn turn_ended(&self, running: &Running);
    /// Under a debugger, the last chance to find something while the launch's history lasts. It may come more than once.
    fn deliberate(&self) {}
    /// No block will run again. The launch's task has not finished yet.
    fn end(&self, running: &Running);
}

/// Watches one block, whose events come one at a time in the order in which they happen.
///
/// A watched block carries on after a fault: a refused store is dropped, a refused load gives zero, and a thread
/// that cannot go on exits.
pub trait BlockObserver: Send {
    /// Returns whether to watch the block with this index in launch order.
    fn start(&mut self, running: &Running, index: u64) -> bool;

    /// Lanes are about to access one object in shared or global memory, within its bounds.
    ///
    /// The observer must call `perform` for each of them exactly once, lowest first, in as many batches as it likes.
    /// That makes the accesses, so the observer can hold a lock across an access and its own record of it. It
    /// returns the lanes that wrote, which leaves out those whose compare-and-swap failed.
    fn access(&mut self, at: &At<'_>, access: &MemoryAccess<'_>, perform: &mut dyn FnMut(Mask) -> Mask);

    /// The same for several loads, which the caller makes afterwards.
    fn load(&mut self, at: &At<'_>, loads: &Loads<'_>) {
        for load in loads.loads.iter() {
            loads.alone(at, load, |at, access| self.access(at, access, &mut |_| Mask::NONE));
        }
    }

    fn access_range(&mut self, _at: &At<'_>, _access: &RangeAccess<'_>) {}

    fn synchronise(&mut self, at: &At<'_>, event: Synchronisation);

    /// A block barrier has completed. Every warp that has arrived since it last did is ordered before `released`,
    /// the set of warps that were waiting.
    fn barrier_opened(&mut self, barrier: u32, released: Mask);

    /// One lane has asked for the [work](crate::nested) with this ticket, which follows all that it has done.
    fn enqueue(&mut self, _at: &At<'_>, _ticket: usize) {}

    fn hazard(&mut self, at: &At<'_>, hazard: Hazard);

    /// Every thread of the block has exited.
    fn finish(&mut self, running: &Running);
}
