//! What clocks hold, and what they share.

use super::*;

const TASK: TaskId = TaskId { chain: 3, number: 7 };

fn epoch(block: u64, warp: usize, lane: usize, time: u64) -> Epoch {
    Epoch { task: TASK, block, seat: Seat::new(warp, lane), time }
}

fn of_blocks(blocks: impl Iterator<Item = u64>, time: u64) -> Clock {
    let mut clock = Clock::EMPTY;
    blocks.for_each(|block| clock.add_group(TASK, block, Group::Block, time));
    clock
}

fn forks(node: &Arc<Node>, seen: &mut std::collections::HashSet<u64>) {
    if let Content::Fork { sides, id, .. } = &node.content
        && seen.insert(*id)
    {
        sides.iter().for_each(|side| forks(side, seen));
    }
}

#[test]
fn an_entry_holds_only_its_own_group_before_its_time() {
    let mut clock = Clock::EMPTY;
    clock.add_group(TASK, 5, Group::Warp(1), 4);
    clock.add_group(TASK, 5, Group::Thread(Seat::new(2, 63)), 9);
    let held = [epoch(5, 1, 30, 3), epoch(5, 2, 63, 8)];
    let others = [epoch(5, 1, 30, 4), epoch(5, 2, 62, 0), epoch(4, 1, 30, 0), epoch(5, 0, 1, 0)];
    assert!(held.iter().all(|epoch| clock.has(epoch)));
    assert!(!others.iter().any(|epoch| clock.has(epoch)));
}

#[test]
fn a_warp_is_judged_whole_unless_one_of_its_lanes_has_an_entry() {
    let mut clock = of_blocks(0..4, 1);
    clock.add_group(TASK, 5, Group::Warp(1), 4);
    clock.add_group(TASK, 5, Group::Thread(Seat::new(2, 63)), 9);
    let answers = [1, 2, 3].map(|warp| clock.has_warp(&epoch(5, warp, 0, 3)));
    assert_eq!(answers, [Some(true), None, Some(false)]);
}

#[test]
fn a_join_takes_the_later_time_of_every_group() {
    let clock = of_blocks((0..300).step_by(2), 2).joined(&of_blocks((0..300).step_by(3), 5));
    for block in 0..300 {
        let time = (0..9).take_while(|&time| clock.has(&epoch(block, 0, 0, time))).count();
        assert_eq!(time, [5, 0, 2, 5, 2, 0][block as usize % 6], "block {block}");
    }
}

#[test]
fn forgetting_a_block_leaves_the_others() {
    let mut clock = of_blocks(0..9, 1);
    clock.add_group(TASK, 4, Group::Warp(0), 1);
    clock.forget_block(TASK.chain, 4);
    assert!((0..9).all(|block| clock.has(&epoch(block, 0, 0, 0)) == (block != 4)));
}

#[test]
fn a_task_brings_the_earlier_ones_of_its_chain() {
    let mut clock = of_blocks(0..2, 1);
    assert!(!clock.has_task(TASK) && clock.find_task(|_| true).is_none());
    clock.add_task(TASK);
    assert_eq!([6, 7, 8].map(|number| clock.has_task(TaskId { number, ..TASK })), [true, true, false]);
    assert_eq!(clock.find_task(|_| true), Some(TASK));
}

#[test]
fn a_clock_that_differs_by_one_entry_shares_all_but_one_path() {
    let before = of_blocks(0..1023, 1);
    let after = before.clone().joined(&of_blocks(500..501, 2));
    let mut seen = Default::default();
    [before, after].iter().for_each(|clock| forks(clock.0.as_ref().unwrap(), &mut seen));
    assert_eq!(seen.len(), 1022 + 10);
}
