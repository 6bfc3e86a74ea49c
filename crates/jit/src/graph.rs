//! A region as a list of steps on 256-bit vectors, each of which is named by the step that makes it.

use iced_x86::Code;
use machine::memory::Class;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::session::Leave;
use crate::tool::Member;
use crate::words::Pairs;
use crate::{Access, Register};

/// The bytes of a vector.
pub const VECTOR: u32 = 32;

pub type Words = [u32; 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub u32);

/// How an operation's operands are encoded. Those called halves are 128 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// One or two sources, of which the last may be in memory, and perhaps a byte.
    Plain(Option<u8>),
    Commuting,
    /// A source that must be in a register, and a count.
    Shift(u8),
    FromHalf,
    ToHalf,
    /// The same from a register only, with a byte.
    Extract(u8),
    /// The low halves of two sources.
    Concatenate,
    /// The first source, or the second where the third is negative.
    Blend,
    /// The product of two sources plus the third, in the third's register.
    Fused,
    /// The signs of a source's bytes, as a word in every lane.
    Signs,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operation {
    pub code: Code,
    pub form: Form,
    pub sources: SmallVec<[Node; 3]>,
}

/// How a vector comes from memory, at offsets from the address of lane 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Read {
    Whole(Code, i32),
    Halves(i32, i32),
    /// A word from each of the offsets in a vector, each of them further on by this much.
    Gather(Node, i32),
}

#[derive(Clone, Copy)]
pub enum Write {
    Whole(i32),
    Halves(i32, i32),
    /// The low 8 or 16 bytes.
    Low(u32, i32),
    /// The elements where a vector is negative.
    Masked(Code, Node, i32),
}

/// The check that accesses with one address register and pattern lie inside one object.
pub struct Guard {
    /// The address that lane 0 has or would have, and whether that is 64 bits.
    pub origin: Node,
    pub wide: bool,
    /// Not zero where a running lane breaks the pattern.
    pub stray: Option<Node>,
    pub class: Class,
    pub shortcut: u16,
    /// The bytes that are reached, from the origin.
    pub span: std::ops::Range<i32>,
    /// What the origin must be a multiple of.
    pub alignment: u32,
    /// Where the host address of the span's end is kept.
    pub pointer: u8,
    pub exit: Exit,
}

/// An access with no pattern, whose registers are in the frame.
pub struct Scattered {
    pub access: Access,
    pub address: Register,
    pub elements: SmallVec<[Register; 4]>,
    /// Which 32 lanes make it.
    pub row: u8,
    pub shortcut: u16,
    pub exit: Exit,
}

/// A part of a register's new value, on its way to the frame.
#[derive(Clone, Copy)]
pub struct Save {
    pub value: Node,
    pub offset: u32,
    /// Which vector of [idle lanes](crate::session::State::idle) belongs to it, if it must leave those alone.
    pub idle: Option<u8>,
    /// Whether a NaN in it has yet to be made the canonical one.
    pub loose: bool,
    /// Whether the value belongs to these lanes alone, so that what is saved can stand for it afterwards.
    pub is_own: bool,
    /// Unless this is set, only an exit writes it.
    pub needed: bool,
}

/// A way back to the interpreter from the middle of a region.
pub struct Exit {
    pub leave: Leave,
    pub pc: u32,
    /// How far beyond that is the op which took it.
    pub ahead: u8,
    /// The saves of the registers that are live there.
    pub saves: Vec<Node>,
}

/// Where lanes go from the op at `from`.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
}

pub enum Step {
    /// An index into the pool.
    Constant(u32),
    /// What the frame holds at this offset, now.
    InFrame(u32),
    Idle(u8),
    Compute(Operation),
    Input {
        code: Code,
        table: u8,
        offset: u32,
    },
    Guard(Box<Guard>),
    Load {
        guard: Node,
        read: Read,
    },
    Store {
        guard: Node,
        value: Node,
        write: Write,
    },
    Scattered(Box<Scattered>),
    /// Tells the tool of accesses that are to come.
    Announce {
        members: Vec<Member>,
        exit: Exit,
    },
    Save(Save),
    /// Calls the handler of the exit's op, which writes the frame in these ranges.
    Call {
        writes: SmallVec<[std::ops::Range<u32>; 2]>,
        exit: Exit,
    },
    /// The bytes of `votes` are negative for the lanes whose predicate is set. The exit is for lanes that disagree.
    Branch {
        votes: Node,
        when: bool,
        edge: Edge,
        exit: Exit,
    },
    Jump(Edge),
    /// Writes a word to the table of scalar registers.
    Output {
        value: Node,
        offset: u32,
    },
    /// In lockstep code, a guard leaves the frame and the table as they were at the last of these.
    Checkpoint,
    /// Fills in a vector of idle lanes.
    SetIdle(u8, Node),
    /// Takes the exit if a scalar has any bit set.
    RequireZero {
        value: Node,
        exit: Exit,
    },
    /// Takes the edge if a scalar has any bit set, or if it has none unless `when`.
    Decide {
        value: Node,
        when: bool,
        edge: Edge,
    },
    /// If a wide scalar is not the mask of the running lanes, it becomes that, and another region goes on at `next`.
    Regroup {
        mask: Node,
        next: u32,
    },
    /// Ends the region, with the frame complete.
    End(Leave, u32),
}

#[derive(Default)]
pub struct Graph {
    pub steps: Vec<Step>,
    pub pool: Vec<Words>,
    /// Terms of sums that are known to be the same in every lane.
    pub uniform_terms: FxHashSet<Node>,
    constants: FxHashMap<Words, Node>,
    operations: FxHashMap<Operation, Node>,
    pub pairs: Pairs,
    /// The group of lanes that each step works for, as far as that has been [said](Graph::claim).
    groups: Vec<Option<u8>>,
}

impl Graph {
    pub fn push(&mut self, step: Step) -> Node {
        self.steps.push(step);
        Node(self.steps.len() as u32 - 1)
    }

    pub fn step(&self, node: Node) -> &Step {
        &self.steps[node.0 as usize]
    }

    pub fn step_mut(&mut self, node: Node) -> &mut Step {
        &mut self.steps[node.0 as usize]
    }

    /// Says which group the steps since the last claim work for.
    pub fn claim(&mut self, group: Option<u8>) {
        self.groups.resize(self.steps.len(), group);
    }

    pub fn group_of(&self, node: Node) -> Option<u8> {
        self.groups.get(node.0 as usize).copied().flatten()
    }

    pub fn constant(&mut self, words: Words) -> Node {
        if let Some(&known) = self.constants.get(&words) {
            return known;
        }
        self.pool.push(words);
        let node = self.push(Step::Constant(self.pool.len() as u32 - 1));
        self.constants.insert(words, node);
        node
    }

    pub fn constant_words(&self, node: Node) -> Option<Words> {
        match self.step(node) {
            Step::Constant(index) => Some(self.pool[*index as usize]),
            _ => None,
        }
    }

    /// An operation, or the equal one that the region has already done.
    pub fn compute(&mut self, code: Code, form: Form, sources: &[Node]) -> Node {
        let operation = Operation { code, form, sources: sources.into() };
        if let Some(&known) = self.operations.get(&operation) {
            return known;
        }
        let node = self.push(Step::Compute(operation.clone()));
        self.operations.insert(operation, node);
        node
    }

    /// The saves that an exit must make itself.
    pub fn unsaved<'g>(&'g self, exit: &'g Exit) -> impl Iterator<Item = &'g Save> {
        exit.saves.iter().filter_map(|&node| match self.step(node) {
            Step::Save(save) if !save.needed => Some(save),
            _ => None,
        })
    }

    /// The vectors that a step needs.
    pub fn sources(&self, step: &Step) -> SmallVec<[Node; 4]> {
        let (sources, exit): (SmallVec<[Node; 4]>, _) = match step {
            Step::Compute(operation) => (operation.sources.as_slice().into(), None),
            Step::Guard(guard) => {
                ([guard.origin].into_iter().chain(guard.stray).collect(), Some(&guard.exit))
            }
            Step::Load { read: Read::Gather(offsets, _), .. } => ([*offsets][..].into(), None),
            Step::Store { value, write: Write::Masked(_, mask, _), .. } => ([*value, *mask][..].into(), None),
            Step::Store { value, .. } | Step::Save(Save { value, .. }) => ([*value][..].into(), None),
            Step::Scattered(scattered) => (SmallVec::new(), Some(&scattered.exit)),
            Step::Call { exit, .. } | Step::Announce { exit, .. } => (SmallVec::new(), Some(exit)),
            Step::Branch { votes: value, exit, .. } | Step::RequireZero { value, exit } => {
                ([*value][..].into(), Some(exit))
            }
            Step::Output { value, .. }
            | Step::SetIdle(_, value)
            | Step::Decide { value, .. }
            | Step::Regroup { mask: value, .. } => ([*value][..].into(), None),
            _ => return SmallVec::new(),
        };
        let saved = exit.into_iter().flat_map(|exit| self.unsaved(exit)).map(|save| save.value);
        sources.into_iter().chain(saved).collect()
    }

    /// For each step, the steps that need its vector, last first. A step that need not run has `None`.
    pub fn users(&self) -> Vec<Option<SmallVec<[u32; 4]>>> {
        let mut users: Vec<Option<SmallVec<_>>> = vec![None; self.steps.len()];
        for (index, step) in self.steps.iter().enumerate().rev() {
            let has_effect = match step {
                Step::Constant(_) | Step::InFrame(_) | Step::Idle(_) => false,
                Step::Compute(_) | Step::Input { .. } | Step::Load { .. } => false,
                Step::Save(save) => save.needed,
                _ => true,
            };
            if has_effect {
                users[index] = Some(SmallVec::new());
            }
            if users[index].is_none() {
                continue;
            }
            for source in self.sources(step) {
                users[source.0 as usize].get_or_insert_default().push(index as u32);
            }
        }
        users
    }
}
