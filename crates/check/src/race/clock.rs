//! Sets of accesses that are closed under "earlier in the same thread": vector clocks, as persistent trees.
//!
//! A clock has an entry only for a group of threads that has synchronised with its owner, and clocks that derive
//! from one another share every subtree in which they agree. So a copy is free, and a join costs what the two differ
//! by rather than what they hold.

mod epoch;
mod tree;

use std::sync::Arc;

pub use self::epoch::{Epoch, Seat, TaskId};
use self::tree::{Content, Node, join, without};

/// Some of the threads of a block.
#[derive(Clone, Copy)]
pub enum Group {
    Block,
    Warp(usize),
    Thread(Seat),
}

/// From the top: a chain, then a block counted from 1 or 0 for all of them, then a group.
type Key = u128;
const GROUP_BITS: u32 = 16;
const CHAIN_SHIFT: u32 = GROUP_BITS + u64::BITS;

fn chain_key(chain: u32) -> Key {
    Key::from(chain) << CHAIN_SHIFT
}

fn group_key(chain: u32, block: u64, group: Group) -> Key {
    let group = match group {
        Group::Block => 0,
        Group::Warp(warp) => 1 << Seat::BITS | warp as u16,
        Group::Thread(seat) => 2 << Seat::BITS | seat.0,
    };
    chain_key(chain) | Key::from(block + 1) << GROUP_BITS | Key::from(group)
}

/// A task's number and a time in it. An entry holds its group's accesses before this, so one for a later task of a
/// chain replaces one for an earlier task, and clocks do not grow with the number of launches.
type Moment = (u64, u64);

#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Node>>);

impl Clock {
    pub const EMPTY: Clock = Clock(None);

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Adds all of a task, and so of the tasks before it in its chain.
    pub fn add_task(&mut self, task: TaskId) {
        self.add(chain_key(task.chain), (task.number, u64::MAX));
    }

    /// Adds what a group did before `time`.
    pub fn add_group(&mut self, task: TaskId, block: u64, group: Group, time: u64) {
        if time > 0 {
            self.add(group_key(task.chain, block, group), (task.number, time));
        }
    }

    fn add(&mut self, key: Key, moment: Moment) {
        self.join(&Clock(Some(Arc::new(Node { prefix: key, free: 0, content: Content::Entry(moment) }))));
    }

    pub fn join(&mut self, other: &Clock) {
        match (&self.0, &other.0) {
            (Some(own), Some(other)) if !Arc::ptr_eq(own, other) => self.0 = Some(join(own, other)),
            (None, Some(_)) => self.clone_from(other),
            _ => {}
        }
    }

    pub fn joined(mut self, other: &Clock) -> Clock {
        self.join(other);
        self
    }

    /// Drops a block's entries, which the caller is about to replace with one that includes them.
    pub fn forget_block(&mut self, chain: u32, block: u64) {
        self.forget(group_key(chain, block, Group::Block), GROUP_BITS);
    }

    /// Drops a chain's entries, likewise.
    pub fn forget_chain(&mut self, chain: u32) {
        self.forget(chain_key(chain), CHAIN_SHIFT);
    }

    fn forget(&mut self, prefix: Key, free: u32) {
        self.0 = self.0.as_ref().and_then(|root| without(root, prefix, free));
    }

    pub fn has_task(&self, task: TaskId) -> bool {
        self.0.as_ref().is_some_and(|root| root.get(chain_key(task.chain)).0 >= task.number)
    }

    pub fn has(&self, epoch: &Epoch) -> bool {
        let Some(root) = &self.0 else { return false };
        let Epoch { task, block, seat, time } = *epoch;
        let key = |group| group_key(task.chain, block, group);
        let block = root.descend(key(Group::Block), GROUP_BITS);
        let groups = [Group::Block, Group::Warp(seat.warp()), Group::Thread(seat)];
        groups.into_iter().any(|group| block.get(key(group)) > (task.number, time)) || self.has_task(task)
    }

    /// What [`Clock::has`] says for every lane of the epoch's warp at its time, or `None` if the lanes might differ.
    pub fn has_warp(&self, epoch: &Epoch) -> Option<bool> {
        const LANE_BITS: u32 = 6;
        let Some(root) = &self.0 else { return Some(false) };
        let first = group_key(epoch.task.chain, epoch.block, Group::Thread(Seat::new(epoch.seat.warp(), 0)));
        let names_lanes = (root.descend(first, LANE_BITS).prefix ^ first) >> LANE_BITS == 0;
        (!names_lanes).then(|| self.has(epoch))
    }

    /// Whether it holds anything that a block of a chain has done.
    pub fn has_block(&self, chain: u32, block: u64) -> bool {
        let key = group_key(chain, block, Group::Block);
        self.0.as_ref().is_some_and(|root| (root.descend(key, GROUP_BITS).prefix ^ key) >> GROUP_BITS == 0)
    }

    /// The first of the whole tasks, the last of each chain, that `wanted` accepts.
    pub fn find_task(&self, wanted: impl Fn(TaskId) -> bool) -> Option<TaskId> {
        self.0.as_ref()?.find_task(&wanted)
    }
}

impl Node {
    fn find_task(&self, wanted: &impl Fn(TaskId) -> bool) -> Option<TaskId> {
        match &self.content {
            Content::Fork { sides, .. } if self.free > CHAIN_SHIFT => {
                sides.iter().find_map(|side| side.find_task(wanted))
            }
            _ => {
                let chain = (self.prefix >> CHAIN_SHIFT) as u32;
                let task = TaskId { chain, number: self.get(chain_key(chain)).0 };
                (task.number > 0 && wanted(task)).then_some(task)
            }
        }
    }
}

#[cfg(test)]
mod tests;
