//! Which lanes of a warp run next.
//!
//! Lanes at one op of one frame form a path. The earliest path runs, and paths that meet merge; see
//! `lower::order` for why that reconverges. So that lanes can wait for each other, a path that spins steps aside,
//! and one that has been kept waiting for long is put first.

use std::cmp::Ordering;

use lanes::Mask;
use machine::Waiting;

use super::frames::{FrameId, Frames};
use super::reach;
use crate::program::Program;

/// Time slices for which a path waits to reconverge before it goes on alone.
const PATIENCE: u8 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Path {
    pub lanes: Mask,
    pub frame: FrameId,
    pub pc: u32,
    /// The op just before which it takes its turn. That is its own unless a seed has put it off.
    turn: u32,
    /// Time slices since it last ran.
    age: u8,
    /// Whether it last stopped because it was spinning.
    spinning: bool,
}

impl Path {
    #[inline]
    pub fn new(lanes: Mask, frame: FrameId, pc: u32) -> Path {
        Path { lanes, frame, pc, turn: pc, age: 0, spinning: false }
    }

    /// The same path, to run once every other that is before `turn` has got there.
    pub fn put_off(self, turn: u32) -> Path {
        Path { turn, ..self }
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Paths {
    /// Latest first.
    ready: Vec<Path>,
    aside: Vec<Path>,
    /// Each is still at the op that blocked it.
    blocked: Vec<(Path, Waiting)>,
}

impl Paths {
    #[inline]
    pub fn restart(&mut self, frame: FrameId, lanes: Mask) {
        self.ready.clear();
        self.aside.clear();
        self.blocked.clear();
        self.ready.push(Path::new(lanes, frame, 0));
    }

    #[inline]
    pub fn take_earliest(&mut self) -> Option<Path> {
        self.ready.pop()
    }

    /// Takes the op of the only path that there is, if that is ready in `frame`.
    #[inline(always)]
    pub fn take_only(&mut self, frame: FrameId) -> Option<u32> {
        let is_only = self.ready.len() == 1 && self.aside.is_empty() && self.blocked.is_empty();
        self.ready.pop_if(|path| is_only && path.frame == frame).map(|path| path.pc)
    }

    #[inline(always)]
    pub fn add(&mut self, frames: &Frames, path: Path) {
        if self.ready.is_empty() { self.ready.push(path) } else { self.add_among_others(frames, path) }
    }

    #[inline(never)]
    fn add_among_others(&mut self, frames: &Frames, path: Path) {
        let mut place = self.ready.len();
        while let Some(other) = self.ready[..place].last_mut() {
            match order(frames, &path, other) {
                Ordering::Less => break,
                Ordering::Equal => return other.lanes |= path.lanes,
                Ordering::Greater => place -= 1,
            }
        }
        if place == self.ready.len() { self.ready.push(path) } else { self.ready.insert(place, path) }
    }

    /// The op of `frame` at or beyond which a running path is no longer the earliest.
    #[inline]
    pub fn limit(&self, frames: &Frames, frame: FrameId) -> u32 {
        let Some(next) = self.ready.last() else { return u32::MAX };
        let mut point = Point::of(next);
        while frames[point.frame].depth > frames[frame].depth {
            point.climb(frames);
        }
        if point.frame == frame { point.pc + u32::from(point.inside.is_some()) } else { u32::MAX }
    }

    #[inline(always)]
    pub fn block(&mut self, path: Path, waiting: Waiting) {
        self.blocked.push((path, waiting));
    }

    /// The lanes that wait at this block barrier.
    pub fn at_barrier(&self, barrier: u32) -> Mask {
        let here = self.blocked.iter().filter(|(_, waiting)| *waiting == Waiting::Barrier(barrier));
        here.fold(Mask::NONE, |lanes, (path, _)| lanes | path.lanes)
    }

    /// Moves the lanes that wait at a barrier past it.
    #[inline]
    pub fn pass_barrier(&mut self, frames: &Frames) {
        for index in (0..self.blocked.len()).rev() {
            if let (path, Waiting::Barrier(_)) = self.blocked[index] {
                self.blocked.swap_remove(index);
                self.add(frames, Path::new(path.lanes, path.frame, path.pc + 1));
            }
        }
    }

    /// Lets those of `lanes` that are blocked run their op again.
    pub fn wake(&mut self, frames: &Frames, lanes: Mask) {
        for index in 0..self.blocked.len() {
            let (path, _) = &mut self.blocked[index];
            let woken = Path::new(path.lanes & lanes, path.frame, path.pc);
            path.lanes -= lanes;
            if !woken.lanes.is_empty() {
                self.add(frames, woken);
            }
        }
        self.blocked.retain(|(path, _)| !path.lanes.is_empty());
    }

    pub fn step_aside(&mut self, path: Path) {
        self.aside.push(Path { spinning: true, ..path });
    }

    #[inline]
    pub fn has_stepped_aside(&self) -> bool {
        !self.aside.is_empty()
    }

    /// Makes the paths that stepped aside ready again, and says whether there were any.
    pub fn recall(&mut self, frames: &Frames) -> bool {
        let any = !self.aside.is_empty();
        while let Some(path) = self.aside.pop() {
            self.add(frames, path);
        }
        any
    }

    /// Ends a time slice during which `running` ran.
    pub fn end_slice(&mut self, frames: &Frames, running: Path) {
        self.ready.iter_mut().for_each(|path| path.age = path.age.saturating_add(1));
        self.add(frames, running);
        self.recall(frames);
        let oldest = self.ready.iter().enumerate().max_by_key(|(_, path)| path.age);
        if let Some((starved, _)) = oldest.filter(|(_, path)| path.age >= PATIENCE) {
            self.aside.extend(self.ready.drain(starved + 1..));
        }
    }

    /// Moves each path to the op that `place` gives it.
    pub fn relocate(&mut self, frames: &Frames, place: impl Fn(&Path) -> u32) {
        let moved = |path: &Path| Path::new(path.lanes, path.frame, place(path));
        self.blocked.iter_mut().for_each(|(path, _)| *path = moved(path));
        for path in std::mem::take(&mut self.ready).into_iter().chain(std::mem::take(&mut self.aside)) {
            self.add(frames, moved(&path));
        }
    }

    pub fn ready(&self) -> &[Path] {
        &self.ready
    }

    pub fn blocked(&self) -> &[(Path, Waiting)] {
        &self.blocked
    }

    pub fn all(&self) -> impl Iterator<Item = (&Path, Waiting)> {
        let free = self.ready.iter().chain(&self.aside);
        let free = free.map(|path| (path, if path.spinning { Waiting::Memory } else { Waiting::No }));
        free.chain(self.blocked.iter().map(|(path, waiting)| (path, *waiting)))
    }
}

/// A place as one frame sees it: an op, or somewhere inside the call that the op made.
#[derive(Clone, Copy)]
struct Point {
    frame: FrameId,
    pc: u32,
    inside: Option<FrameId>,
}

impl Point {
    fn of(path: &Path) -> Point {
        Point { frame: path.frame, pc: path.turn, inside: None }
    }

    fn climb(&mut self, frames: &Frames) {
        let (frame, pc) = frames[self.frame].caller.unwrap_or((FrameId::ROOT, 0));
        *self = Point { frame, pc, inside: Some(self.frame) };
    }
}

/// Both places, as the innermost frame that they share sees them.
#[inline]
fn in_common_frame(frames: &Frames, a: &Path, b: &Path) -> (Point, Point) {
    let (mut a, mut b) = (Point::of(a), Point::of(b));
    while a.frame != b.frame {
        let deeper = if frames[a.frame].depth > frames[b.frame].depth { &mut a } else { &mut b };
        deeper.climb(frames);
    }
    (a, b)
}

#[inline]
pub fn order(frames: &Frames, a: &Path, b: &Path) -> Ordering {
    let (first, second) = in_common_frame(frames, a, b);
    (first.pc, first.inside, a.pc).cmp(&(second.pc, second.inside, b.pc))
}

/// Whether the lanes of `from` can come to where those of `to` are, without going round a loop that holds both.
pub fn leads_to(program: &Program, frames: &Frames, from: &Path, to: &Path) -> bool {
    let (from, to) = in_common_frame(frames, from, &to.put_off(to.pc));
    from.pc < to.pc && reach::leads_to(program.function(frames[from.frame].function), from.pc, to.pc)
}
