//! The persistent map from keys to moments that a clock is.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Key, Moment};

/// A big-endian Patricia tree (Okasaki and Gill, "Fast Mergeable Integer Maps").
pub struct Node {
    /// The bits that all keys below have in common, above the lowest `free` ones.
    pub prefix: Key,
    pub free: u32,
    pub content: Content,
}

pub enum Content {
    Entry(Moment),
    Fork {
        sides: [Arc<Node>; 2],
        id: u64,
        /// The last fork that this one was found to include. At a grid barrier every block joins nearly the same two
        /// trees, and this spares all but the first the walk.
        includes: AtomicU64,
    },
}

impl Node {
    fn fork(prefix: Key, free: u32, sides: [Arc<Node>; 2]) -> Arc<Node> {
        static FORKS: AtomicU64 = AtomicU64::new(1);
        let content = Content::Fork { sides, id: FORKS.fetch_add(1, Relaxed), includes: AtomicU64::new(0) };
        Arc::new(Node { prefix, free, content })
    }

    fn spans(&self, key: Key) -> bool {
        (self.prefix ^ key) >> self.free == 0
    }

    /// The side of a fork on which `key` would lie.
    #[inline]
    fn side(&self, key: Key) -> usize {
        usize::from(key >> (self.free - 1) & 1 == 1)
    }

    /// The only subtree that can hold keys which differ from `key` in no more than the lowest `free` bits.
    #[inline]
    pub fn descend(&self, key: Key, free: u32) -> &Node {
        let mut node = self;
        while let Content::Fork { sides, .. } = &node.content
            && node.free > free
        {
            node = &sides[node.side(key)];
        }
        node
    }

    #[inline]
    pub fn get(&self, key: Key) -> Moment {
        match self.descend(key, 0) {
            &Node { prefix, content: Content::Entry(moment), .. } if prefix == key => moment,
            _ => (0, 0),
        }
    }
}

/// The result is one of the arguments whenever it equals one, and always the same of two that are equal, so that
/// trees which were built apart come to share their nodes.
pub fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return a.clone();
    }
    let (a, b) = if (a.free, Arc::as_ptr(a)) > (b.free, Arc::as_ptr(b)) { (a, b) } else { (b, a) };
    if !a.spans(b.prefix) {
        let free = Key::BITS - (a.prefix ^ b.prefix).leading_zeros();
        let sides = if a.prefix < b.prefix { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] };
        return Node::fork(a.prefix >> free << free, free, sides);
    }
    match (&a.content, &b.content) {
        (Content::Entry(first), Content::Entry(second)) => if first >= second { a } else { b }.clone(),
        (
            Content::Fork { sides: a_sides, id: a_id, includes: a_includes },
            Content::Fork { sides: b_sides, id: b_id, includes: b_includes },
        ) if a.free == b.free => {
            if a_includes.load(Relaxed) == *b_id {
                return a.clone();
            } else if b_includes.load(Relaxed) == *a_id {
                return b.clone();
            }
            let sides = [0, 1].map(|side| join(&a_sides[side], &b_sides[side]));
            if are_same(&sides, a_sides) {
                a_includes.store(*b_id, Relaxed);
                a.clone()
            } else if are_same(&sides, b_sides) {
                b_includes.store(*a_id, Relaxed);
                b.clone()
            } else {
                Node::fork(a.prefix, a.free, sides)
            }
        }
        (Content::Fork { sides, .. }, _) => {
            let side = a.side(b.prefix);
            with_side(a, sides, side, join(&sides[side], b))
        }
        (Content::Entry(_), Content::Fork { .. }) => unreachable!("`a` is at least as wide as `b`"),
    }
}

fn are_same(a: &[Arc<Node>; 2], b: &[Arc<Node>; 2]) -> bool {
    a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

fn with_side(fork: &Arc<Node>, sides: &[Arc<Node>; 2], side: usize, new: Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(&new, &sides[side]) {
        return fork.clone();
    }
    let kept = sides[1 - side].clone();
    Node::fork(fork.prefix, fork.free, if side == 0 { [new, kept] } else { [kept, new] })
}

pub fn without(node: &Arc<Node>, prefix: Key, free: u32) -> Option<Arc<Node>> {
    match &node.content {
        Content::Fork { sides, .. } if node.free > free => {
            let side = node.side(prefix);
            let rest = without(&sides[side], prefix, free);
            Some(rest.map_or_else(|| sides[1 - side].clone(), |rest| with_side(node, sides, side, rest)))
        }
        _ => ((node.prefix ^ prefix) >> free != 0).then(|| node.clone()),
    }
}
