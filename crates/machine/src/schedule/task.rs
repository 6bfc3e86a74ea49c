//! Work, and the dependencies that order it.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Job, QUEUE_DEPTH, Shared};
use crate::hang::{Queued, host};
use crate::observe::{Effect, Notes, TaskEvent};
use crate::transfer::{Copy, Fill};
use crate::{Domain, Launch};

pub(super) type Call = Box<dyn FnOnce() + Send>;

/// Launches, transfers and waits are skipped in a dead domain. Functions always run, and can ask the domain.
pub enum Work {
    /// Nothing: a point in the order, such as an event.
    Marker,
    Launch(Arc<Launch>),
    Copy(Copy),
    Fill(Fill),
    /// Quick bookkeeping that never blocks, such as a stream-ordered free. It runs on a worker.
    Action(Call),
    /// The program's own function, which may block. It runs on a thread that does nothing else meanwhile.
    Host(Call),
    /// Finishes once the condition holds. The condition never blocks.
    Until(Box<dyn FnMut() -> bool + Send>),
}

/// Submitted work.
#[derive(Clone)]
pub struct Task(Arc<Node>);

struct Node {
    domain: Arc<Domain>,
    /// Unfinished dependencies, and one more while they are being counted.
    blockers: AtomicUsize,
    links: Mutex<Links>,
    finished: OnceLock<Instant>,
    wake: Condvar,
    /// Emptied at the finish, since it may hold memory.
    effect: Mutex<Effect>,
    notes: Notes,
    /// The count of unfinished launches, if this is one of them.
    counted_in: Option<&'static AtomicU64>,
}

struct Links {
    work: Option<Work>,
    successors: Vec<Task>,
}

impl Task {
    pub fn is_finished(&self) -> bool {
        self.finished_at().is_some()
    }

    pub fn finished_at(&self) -> Option<Instant> {
        self.0.finished.get().copied()
    }

    pub fn wait(&self) {
        if !self.is_finished() {
            host::waiting_for(self, || {
                self.0.wake.wait_while(&mut self.0.links.lock(), |_| !self.is_finished())
            });
        }
    }

    /// Waits at most `limit`, and says whether the task has finished.
    pub fn wait_for(&self, limit: Duration) -> bool {
        self.0.wake.wait_while_for(&mut self.0.links.lock(), |_| !self.is_finished(), limit);
        self.is_finished()
    }

    pub fn notes(&self) -> &Notes {
        &self.0.notes
    }

    pub fn domain(&self) -> &Arc<Domain> {
        &self.0.domain
    }

    /// The work that waits for this task, soonest first.
    pub(super) fn queued_behind(&self) -> Vec<Queued> {
        let (mut pending, mut seen, mut queued) =
            (VecDeque::from([self.clone()]), HashSet::new(), Vec::new());
        while let Some(task) = pending.pop_front() {
            let links = task.0.links.lock();
            pending.extend(links.successors.iter().filter(|next| seen.insert(Arc::as_ptr(&next.0))).cloned());
            queued.extend(match &links.work {
                Some(Work::Launch(launch)) => Some(Queued::Launch(launch.kernel.name().into())),
                Some(Work::Copy(_)) => Some(Queued::Copy),
                Some(Work::Fill(_)) => Some(Queued::Fill),
                Some(Work::Host(_)) => Some(Queued::HostFunction),
                _ => None,
            });
        }
        queued
    }

    /// Drops one blocker, and gives the work if that was the last.
    fn unblock(&self) -> Option<Work> {
        let last = self.0.blockers.fetch_sub(1, Ordering::AcqRel) == 1;
        last.then(|| self.0.links.lock().work.take()).flatten()
    }
}

impl PartialEq for Task {
    fn eq(&self, other: &Task) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Shared {
    pub(super) fn submit(
        self: &Arc<Self>,
        domain: &Arc<Domain>,
        work: Work,
        effect: Effect,
        after: &[&Task],
    ) -> Task {
        let counted_in = self.unfinished_launches.get().copied().filter(|_| matches!(work, Work::Launch(_)));
        counted_in.inspect(|count| _ = count.fetch_add(1, Ordering::Relaxed));
        let task = Task(Arc::new(Node {
            domain: domain.clone(),
            blockers: AtomicUsize::new(1),
            links: Mutex::new(Links { work: Some(work), successors: Vec::new() }),
            finished: OnceLock::new(),
            wake: Condvar::new(),
            effect: Mutex::new(effect),
            notes: Notes::default(),
            counted_in,
        }));
        self.tell(&task, TaskEvent::Submitted { after });
        self.unfinished.fetch_add(1, Ordering::Relaxed);
        for earlier in after {
            let mut links = earlier.0.links.lock();
            if !earlier.is_finished() {
                task.0.blockers.fetch_add(1, Ordering::Relaxed);
                links.successors.push(task.clone());
            }
        }
        if let Some(marker) = self.release(task.clone()) {
            self.finish(marker);
        }
        task
    }

    pub(super) fn tell(&self, task: &Task, event: TaskEvent<'_>) {
        if let Some(observer) = &self.config.observer {
            observer.task(task, &task.0.effect.lock(), event);
        }
    }

    /// Marks a task finished and starts what waited only for it.
    pub(super) fn finish(self: &Arc<Self>, task: Task) {
        // A list rather than recursion, since a chain of markers can be as long as the queue.
        let mut finishing = smallvec::SmallVec::<[Task; 2]>::from_iter([task]);
        while let Some(task) = finishing.pop() {
            self.tell(&task, TaskEvent::Finishing);
            task.0.counted_in.inspect(|count| _ = count.fetch_sub(1, Ordering::Relaxed));
            drop(std::mem::take(&mut *task.0.effect.lock()));
            let successors = {
                let mut links = task.0.links.lock();
                task.0.finished.get_or_init(Instant::now);
                std::mem::take(&mut links.successors)
            };
            finishing.extend(successors.into_iter().filter_map(|successor| self.release(successor)));
            task.0.wake.notify_all();
            if self.unfinished.fetch_sub(1, Ordering::Relaxed) - 1 == QUEUE_DEPTH / 2 {
                // With the lock, so that no host thread is between its look at the count and its sleep.
                let _state = self.state.lock();
                self.progress.notify_all();
            }
        }
    }

    /// Drops one of a task's blockers and queues it if it is ready. A ready marker is returned, to be finished.
    fn release(self: &Arc<Self>, task: Task) -> Option<Task> {
        let work = task.unblock()?;
        if matches!(work, Work::Host(_)) {
            self.tell(&task, TaskEvent::Starting(&work));
        }
        match work {
            Work::Marker => return Some(task),
            Work::Host(call) => self.queue_call(task, call),
            work => self.queue(Job::Start(task, work)),
        }
        None
    }
}
