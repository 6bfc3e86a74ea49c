//! A stream: the one way by which work reaches the machine.

use std::sync::Arc;

use machine::Task;
use parking_lot::Mutex;

use super::transfer::Wait;
use super::{Blocking, Context, Handle, Operation, Result};

pub struct Stream {
    pub handle: Handle<Stream>,
    pub context: Arc<Context>,
    pub hints: Mutex<Hints>,
    pub(super) role: Role,
    /// Its latest task, which only the context's order sets.
    pub(super) last: Mutex<Option<Task>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Its work waits for that of every blocking stream, and theirs for it.
    Legacy,
    Blocking,
    NonBlocking,
}

/// Advice on scheduling, which the program can read back. No result may depend on it.
#[derive(Clone, Copy)]
pub struct Hints {
    pub priority: i32,
    /// How the host should wait, if the program has said.
    pub waiting: Option<u32>,
    /// Advice on caches, links and the domains of fences, in the API's own words.
    pub others: [[u32; 16]; 4],
}

impl Stream {
    pub const LEAST_PRIORITY: i32 = 0;
    pub const GREATEST_PRIORITY: i32 = -5;

    pub(super) fn new(context: &Arc<Context>, handle: Handle<Stream>, role: Role, priority: i32) -> Self {
        let hints =
            Hints { priority: Self::clamp_priority(priority), waiting: None, others: Default::default() };
        Self { handle, context: Arc::clone(context), hints: Mutex::new(hints), role, last: Mutex::default() }
    }

    pub fn clamp_priority(priority: i32) -> i32 {
        priority.clamp(Self::GREATEST_PRIORITY, Self::LEAST_PRIORITY)
    }

    pub fn is_legacy(&self) -> bool {
        self.role == Role::Legacy
    }

    pub fn is_blocking(&self) -> bool {
        self.role != Role::NonBlocking
    }

    /// Adds an operation for an asynchronous call.
    pub fn enqueue(&self, operation: Operation) -> Result<()> {
        self.enqueue_as(operation, Blocking::No)
    }

    /// Adds an operation. Every operation of every API passes through here.
    ///
    /// Whether a copy or fill is complete on return depends on the kinds of memory as well as on the call.
    pub fn enqueue_as(&self, operation: Operation, blocking: Blocking) -> Result<()> {
        if self.divert(&operation, blocking)? {
            return Ok(());
        }
        let mut peers = Vec::new();
        let (operation, wait) = match operation {
            Operation::Copy(transfer) => {
                if blocking == Blocking::Yes {
                    peers = transfer.other_owners(&self.context);
                }
                let (transfer, wait) = transfer.prepare(blocking, || self.is_idle());
                (Operation::Copy(transfer), if peers.is_empty() { wait } else { Wait::Promised })
            }
            Operation::Fill(ref fill) => {
                let wait = if fill.is_awaited(blocking) { Wait::Promised } else { Wait::No };
                (operation, wait)
            }
            other => (other, Wait::No),
        };
        // A synchronous copy also follows the work of the contexts whose memory it touches.
        let foreign: Vec<_> = peers.iter().flat_map(|peer| peer.legacy_stream().outstanding()).collect();
        let starts_early = matches!(&operation, Operation::Launch(_, launch) if launch.starts_early);
        let task = self.append(|own| {
            let overlapped = Vec::from_iter(starts_early.then(|| self.last.lock().clone()).flatten());
            operation.submit_at(None, &self.context, [own, foreign].concat(), overlapped)
        })?;
        match wait {
            Wait::No => Ok(()),
            Wait::Promised => self.context.wait(&[task]),
            Wait::ForConvenience => {
                task.wait();
                Ok(())
            }
        }
    }

    /// Gives `submit` what new work must wait for, and makes the task that it returns the stream's last.
    /// `submit` runs under the context's lock, so it must not wait.
    pub fn append(&self, submit: impl FnOnce(Vec<Task>) -> Result<Task>) -> Result<Task> {
        self.context.gpu.machine.wait_for_room();
        let mut order = self.context.order.lock();
        let task = submit(order.predecessors(self))?;
        order.append(self, task.clone());
        drop(order);
        crate::capture::await_launches();
        Ok(task)
    }

    /// Whether new work would start at once.
    fn is_idle(&self) -> bool {
        self.context.order.lock().predecessors(self).iter().all(Task::is_finished)
    }

    fn outstanding(&self) -> Vec<Task> {
        self.context.order.lock().outstanding(self)
    }

    fn awaited_by_host(&self) -> Result<Vec<Task>> {
        self.forbid_capture()?;
        self.context.gpu.forbid_unsafe_call()?;
        Ok(self.outstanding())
    }

    pub fn synchronize(&self) -> Result<()> {
        self.context.wait(&self.awaited_by_host()?)
    }

    pub fn query(&self) -> Result<()> {
        self.context.poll(&self.awaited_by_host()?)
    }
}
