//! Ordering the steps of a lockstep region a group at a time.
//!
//! One register of 64 lanes would fill half of the processor's. So work is put off until a step needs it that must keep
//! its place, such as a guard or a branch. All that is then due is done for the first eight lanes, then for the next.

use smallvec::SmallVec;

use crate::graph::{Graph, Node, Step};

struct Scheduler<'g> {
    graph: &'g Graph,
    order: Vec<Node>,
    is_placed: Vec<bool>,
    /// The loads and inputs that have been put off, and likewise the saves and outputs.
    reads: Vec<Node>,
    writes: Vec<Node>,
}

/// The steps to run, in order, from those that are needed.
pub fn schedule(graph: &Graph, needed: &[Node]) -> Vec<Node> {
    let (order, reads, writes) = Default::default();
    let mut scheduler = Scheduler { graph, order, is_placed: vec![false; graph.steps.len()], reads, writes };
    for (position, &node) in needed.iter().enumerate() {
        match *graph.step(node) {
            Step::Compute(_) => {}
            // A region names a part of the frame before it saves to that, unless a call has come between.
            Step::Constant(_) | Step::InFrame(_) | Step::Idle(_) | Step::SetIdle(..) => scheduler.place(node),
            Step::Load { .. } | Step::Input { .. } => scheduler.reads.push(node),
            Step::Save(_) => scheduler.writes.push(node),
            Step::Output { offset, .. } => {
                let is_replaced =
                    |it| matches!(*graph.step(it), Step::Output { offset: at, .. } if at == offset);
                scheduler.writes.retain(|&write| !is_replaced(write));
                scheduler.writes.push(node);
            }
            // These go back to a checkpoint, so the frame must stay as it was there.
            Step::Guard(_) | Step::RequireZero { .. } => scheduler.catch_up(Vec::new(), &[node]),
            _ => {
                let writes = std::mem::take(&mut scheduler.writes);
                scheduler.catch_up(writes, &with_next_stores(graph, &needed[position..]));
            }
        }
    }
    scheduler.order
}

/// The first step, and the stores that come straight after it if it is one. All of their values are best worked out
/// before any of them, since every load must be made by then.
fn with_next_stores(graph: &Graph, steps: &[Node]) -> Vec<Node> {
    let is_store = |node: &Node| matches!(graph.step(*node), Step::Store { .. });
    let is_work = |node: &Node| {
        matches!(graph.step(*node), Step::Compute(_) | Step::Constant(_) | Step::InFrame(_) | Step::Idle(_))
    };
    let run = steps.iter().copied().filter(|node| !is_work(node)).take_while(is_store);
    if is_store(&steps[0]) { run.collect() } else { vec![steps[0]] }
}

/// For each step, where in the order its vector is needed, last first.
pub fn users(graph: &Graph, order: &[Node]) -> Vec<SmallVec<[u32; 4]>> {
    let mut users = vec![SmallVec::new(); graph.steps.len()];
    for (position, &node) in order.iter().enumerate().rev() {
        for source in graph.sources(graph.step(node)) {
            users[source.0 as usize].push(position as u32);
        }
    }
    users
}

impl Scheduler<'_> {
    /// Places some writes and the work that they and some steps need, and then those steps.
    fn catch_up(&mut self, writes: Vec<Node>, steps: &[Node]) {
        let (graph, mut due) = (self.graph, writes);
        let mut unexplored = [&due, steps].concat();
        let mut is_due = rustc_hash::FxHashSet::default();
        while let Some(user) = unexplored.pop() {
            for source in graph.sources(graph.step(user)) {
                // A read comes just before the first step that uses it.
                let is_work = matches!(graph.step(source), Step::Compute(_));
                if is_work && !self.is_placed[source.0 as usize] && is_due.insert(source) {
                    due.push(source);
                    unexplored.push(source);
                }
            }
        }
        due.sort_by_key(|&node| match *graph.step(node) {
            Step::Output { value, .. } => (u8::MAX, value.0, true),
            _ => (graph.group_of(node).unwrap_or(u8::MAX), node.0, false),
        });
        due.iter().chain(steps).for_each(|&node| self.place(node));
    }

    fn place(&mut self, node: Node) {
        if std::mem::replace(&mut self.is_placed[node.0 as usize], true) {
            return;
        }
        let (graph, step) = (self.graph, self.graph.step(node));
        graph.sources(step).into_iter().for_each(|source| self.place(source));
        if !matches!(step, Step::Compute(_) | Step::Load { .. } | Step::Input { .. } | Step::Save(_)) {
            self.reads.retain(|read| !self.is_placed[read.0 as usize]);
            let is_spoiled = |read: &mut Node| read.0 < node.0 && spoils(graph, step, graph.step(*read));
            let spoiled = Vec::from_iter(self.reads.extract_if(.., is_spoiled));
            spoiled.into_iter().for_each(|read| self.place(read));
        }
        self.order.push(node);
    }
}

/// Whether a read that came before a step could give something else after it.
fn spoils(graph: &Graph, step: &Step, read: &Step) -> bool {
    match (step, read) {
        (Step::Call { .. }, _) | (Step::Store { .. }, Step::Load { .. }) => true,
        (Step::Scattered(scattered), Step::Load { .. }) => scattered.access.class.writes,
        (Step::Output { offset, .. }, Step::Input { offset: read, .. }) => offset == read,
        (Step::Guard(new), Step::Load { guard, .. }) => {
            matches!(graph.step(*guard), Step::Guard(old) if old.pointer == new.pointer)
        }
        _ => false,
    }
}
