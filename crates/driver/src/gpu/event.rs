//! An event: a named point in the order of work.

use std::sync::Arc;

use machine::Task;
use parking_lot::Mutex;

use super::graph::Mark;
use super::{Context, Error, Handle, Result};

pub struct Event {
    pub handle: Handle<Event>,
    pub context: Arc<Context>,
    pub timed: bool,
    /// The latest record. An event that has never been recorded counts as complete.
    record: Mutex<Option<Record>>,
}

#[derive(Clone)]
enum Record {
    Submitted(Task),
    Captured(Mark),
}

impl Event {
    pub(super) fn new(context: &Arc<Context>, handle: Handle<Event>, timed: bool) -> Self {
        Self { handle, context: Arc::clone(context), timed, record: Mutex::new(None) }
    }

    pub fn task(&self) -> Option<Task> {
        match self.record.lock().clone()? {
            Record::Submitted(task) => Some(task),
            Record::Captured(_) => None,
        }
    }

    pub fn set_task(&self, task: Task) {
        *self.record.lock() = Some(Record::Submitted(task));
    }

    pub(super) fn mark(&self) -> Option<Mark> {
        match self.record.lock().clone()? {
            Record::Submitted(_) => None,
            Record::Captured(mark) => Some(mark),
        }
    }

    pub(super) fn set_mark(&self, mark: Mark) {
        *self.record.lock() = Some(Record::Captured(mark));
    }

    fn awaited_by_host(&self) -> Result<Option<Task>> {
        self.forbid_captured()?;
        self.context.gpu.forbid_unsafe_call()?;
        Ok(self.task())
    }

    pub fn query(&self) -> Result<()> {
        self.context.poll(self.awaited_by_host()?.as_slice())
    }

    pub fn synchronize(&self) -> Result<()> {
        self.context.wait(self.awaited_by_host()?.as_slice())
    }

    /// The host's time between the two records, which is negative if `start` was reached later.
    pub fn seconds_since(&self, start: &Event) -> Result<f64> {
        self.context.check_usable()?;
        start.forbid_captured()?;
        self.forbid_captured()?;
        let record =
            |event: &Event| event.task().filter(|_| event.timed && event.context.id == self.context.id);
        let (start, end) = record(start).zip(record(self)).ok_or(Error::InvalidHandle)?;
        let times = start.finished_at().zip(end.finished_at()).ok_or(Error::NotReady)?;
        self.context.gpu.await_tasks(&[start, end]);
        let (start, end) = times;
        Ok(end.duration_since(start).as_secs_f64() - start.duration_since(end).as_secs_f64())
    }
}
