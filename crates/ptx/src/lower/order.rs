//! Ordering a function's blocks so that diverged lanes meet again.
//!
//! A warp always runs its earliest lanes. That reconverges as soon as possible if every block comes after all that
//! can reach it, loops apart; if each loop is contiguous; and if each loop goes round from its very end only. The
//! order in the text does not give this, because compilers move blocks out of line.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::step::{Block, Step};
use crate::code::Action;

/// How many blocks may lie in loops, counting each once for every loop around it, since it is searched that often.
const MAX_LOOPED: usize = 1 << 22;

enum Pending {
    Block(u32),
    /// Blocks that can all reach one another, and the one at which they are entered.
    Loop {
        header: u32,
        blocks: Vec<u32>,
    },
    /// The end of the loop that began at this place in the order.
    Latch {
        start: usize,
    },
}

/// The reachable blocks in order, or `None` beyond [`MAX_LOOPED`]. Blocks may be added, and jumps redirected to them.
pub fn order(blocks: &mut Vec<Block>) -> Option<Vec<u32>> {
    fold_guarded_jumps(blocks);
    let (mut order, mut room) = (Vec::new(), MAX_LOOPED);
    let reachable = reachable(blocks);
    let mut pending = components(blocks, &reachable, None);
    while let Some(next) = pending.pop() {
        match next {
            Pending::Block(block) => order.push(block),
            Pending::Loop { header, blocks: body } => {
                room = room.checked_sub(body.len())?;
                pending.push(Pending::Latch { start: order.len() });
                pending.extend(components(blocks, &body, Some(header)));
            }
            Pending::Latch { start } => order.extend(single_latch(blocks, &order[start..])),
        }
    }
    Some(order)
}

/// Turns `@p bra target`, which was built as a branch around a jump, into one branch.
fn fold_guarded_jumps(blocks: &mut [Block]) {
    for block in 0..blocks.len() {
        let [.., branch, jump] = &blocks[block].steps[..] else { continue };
        let (&Action::Branch { when, target: after }, &Action::Jump(guarded)) =
            (&branch.action, &jump.action)
        else {
            continue;
        };
        if let [Step { action: Action::Jump(target), .. }] = blocks[guarded as usize].steps[..]
            && let [.., branch, jump] = &mut blocks[block].steps[..]
        {
            (branch.action, jump.action) = (Action::Branch { when: !when, target }, Action::Jump(after));
        }
    }
}

fn reachable(blocks: &mut [Block]) -> Vec<u32> {
    let mut seen = vec![false; blocks.len()];
    seen[0] = true;
    let (mut found, mut visited) = (vec![0], 0);
    while let Some(&block) = found.get(visited) {
        visited += 1;
        let targets = blocks[block as usize].targets().map(|target| *target);
        found.extend(targets.filter(|&target| !std::mem::replace(&mut seen[target as usize], true)));
    }
    found
}

/// Splits `region` into loops and lone blocks, ignoring jumps to its `header`, and gives them last first.
fn components(blocks: &mut [Block], region: &[u32], header: Option<u32>) -> Vec<Pending> {
    let mut graph = DiGraph::<u32, ()>::new();
    let nodes: FxHashMap<u32, NodeIndex> =
        region.iter().map(|&block| (block, graph.add_node(block))).collect();
    for &block in region {
        for target in blocks[block as usize].targets().filter(|target| Some(**target) != header) {
            if let Some(&to) = nodes.get(target) {
                graph.add_edge(nodes[&block], to, ());
            }
        }
    }
    let groups = petgraph::algo::kosaraju_scc(&graph);
    let mut group_of = vec![0; region.len()];
    for (group, members) in groups.iter().enumerate() {
        members.iter().for_each(|member| group_of[member.index()] = group);
    }
    let crossings = |group: usize| {
        let targets = groups[group].iter().flat_map(|&member| graph.neighbors(member));
        let group_of = &group_of;
        targets.filter(move |target| group_of[target.index()] != group)
    };
    // For each group, how many jumps into it have yet to be placed, and the earliest block that one enters.
    let mut entries = vec![(0, (u32::MAX, header.unwrap_or(0))); groups.len()];
    for target in (0..groups.len()).flat_map(crossings) {
        let (count, entry) = &mut entries[group_of[target.index()]];
        *count += 1;
        *entry = (blocks[graph[target] as usize].rank, graph[target]).min(*entry);
    }
    let first = group_of[nodes[&header.unwrap_or(0)].index()];
    let (mut ready, mut placed) = (BinaryHeap::from([Reverse((0, first))]), Vec::new());
    while let Some(Reverse((_, group))) = ready.pop() {
        placed.push(match groups[group][..] {
            [only] if !graph.contains_edge(only, only) => Pending::Block(graph[only]),
            ref members => Pending::Loop {
                header: entries[group].1.1,
                blocks: members.iter().map(|&member| graph[member]).collect(),
            },
        });
        for target in crossings(group).map(|target| group_of[target.index()]) {
            let (count, (rank, _)) = &mut entries[target];
            *count -= 1;
            if *count == 0 {
                ready.push(Reverse((*rank, target)));
            }
        }
    }
    placed.reverse();
    placed
}

/// Unless only a loop's last block goes round, adds a block through which they all do, so that lanes that
/// `continue` wait for the others.
fn single_latch(blocks: &mut Vec<Block>, body: &[u32]) -> Option<u32> {
    let (&header, (&last, earlier)) = (body.first()?, body.split_last()?);
    if !earlier.iter().any(|&block| blocks[block as usize].targets().any(|target| *target == header)) {
        return None;
    }
    let latch = blocks.len() as u32;
    for &block in body {
        blocks[block as usize]
            .targets()
            .filter(|target| **target == header)
            .for_each(|target| *target = latch);
    }
    let source = blocks[last as usize].steps.last()?.source;
    blocks.push(Block { steps: vec![Step::control(Action::Jump(header), &[], source)], rank: u32::MAX });
    Some(latch)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order of a graph given as each block's successors.
    fn order_of(successors: &[&[u32]]) -> Vec<u32> {
        let block = |(rank, targets): (usize, &&[u32])| Block {
            steps: vec![Step::control(Action::Table((*targets).into()), &[], Default::default())],
            rank: rank as u32,
        };
        order(&mut successors.iter().enumerate().map(block).collect()).unwrap()
    }

    #[test]
    fn a_block_moved_out_of_line_comes_before_its_join() {
        assert_eq!(order_of(&[&[1, 2], &[], &[1], &[1]]), [0, 2, 1]);
    }

    #[test]
    fn a_loop_exit_comes_after_the_whole_loop() {
        assert_eq!(order_of(&[&[1], &[2, 3], &[], &[1]]), [0, 1, 3, 2]);
    }

    #[test]
    fn a_continue_goes_round_through_a_new_last_block() {
        assert_eq!(order_of(&[&[1], &[2], &[1, 3], &[1, 4], &[]]), [0, 1, 2, 3, 5, 4]);
    }

    #[test]
    fn a_loop_with_two_entries_keeps_every_block() {
        assert_eq!(order_of(&[&[1, 2], &[2], &[1, 3], &[]]), [0, 1, 2, 3]);
    }
}
