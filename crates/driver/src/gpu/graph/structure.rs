//! A graph that can be edited: its nodes, its edges and the graphs inside it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::conditional::Condition;
use super::user_object::References;
use super::{Content, Node};
use crate::gpu::{Error, Gpu, Handle, Result};

/// What an API says of an edge, zero for an ordinary one. It can only let a kernel start sooner, which no
/// kernel has to do, so every edge is run as an ordinary one.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Annotation(pub [u8; 8]);

/// One end of an edge, as seen from the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dependency {
    pub node: Handle<Node>,
    pub annotation: Annotation,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Dependency,
    pub to: Handle<Node>,
}

pub struct Graph {
    pub handle: Handle<Graph>,
    pub(super) gpu: &'static Gpu,
    pub(super) state: Mutex<State>,
    /// Whether a node of another graph owns this one.
    embedded: AtomicBool,
}

#[derive(Default)]
pub(super) struct State {
    /// Handles only grow, so this is the order of creation.
    pub entries: BTreeMap<Handle<Node>, Entry>,
    pub user_objects: References,
    pub conditions: Vec<Arc<Condition>>,
    /// Alive while an executable owns the graph's memory nodes or conditions.
    pub instance: Weak<()>,
    /// Whether the program has given it to a node of another graph, rather than a clone of it.
    pub was_moved: bool,
    /// The node for each one of the graph that this was cloned from.
    clones: BTreeMap<Handle<Node>, Handle<Node>>,
    next_id: u32,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub id: u32,
    pub content: Content,
    pub dependencies: Vec<Dependency>,
}

impl State {
    pub fn entry(&mut self, node: Handle<Node>) -> Result<&mut Entry> {
        self.entries.get_mut(&node).ok_or(Error::InvalidValue)
    }

    /// Refuses nodes of other graphs, and repeats.
    pub fn check(&self, dependencies: &[Dependency]) -> Result<()> {
        let mut seen = BTreeSet::new();
        let valid = dependencies.iter().all(|on| self.entries.contains_key(&on.node) && seen.insert(on.node));
        if valid { Ok(()) } else { Err(Error::InvalidValue) }
    }
}

impl Gpu {
    pub fn create_graph(&'static self) -> Arc<Graph> {
        let embedded = AtomicBool::new(false);
        self.graphs.graphs.add(|handle| Graph { handle, gpu: self, state: Mutex::default(), embedded })
    }

    pub fn graph(&self, handle: Handle<Graph>) -> Result<Arc<Graph>> {
        super::find(&self.graphs.graphs, handle)
    }
}

impl Graph {
    pub fn add(self: &Arc<Self>, content: Content, dependencies: Vec<Dependency>) -> Result<Handle<Node>> {
        self.state.lock().check(&dependencies)?;
        let content = self.take_in(content)?;
        let mut state = self.state.lock();
        // Another thread may have removed a node meanwhile.
        state.check(&dependencies)?;
        let id = state.next_id;
        state.next_id += 1;
        let node = Node::register(self, id);
        state.entries.insert(node, Entry { id, content, dependencies });
        Ok(node)
    }

    /// Makes the graph the owner of whatever the content names.
    pub(super) fn take_in(&self, mut content: Content) -> Result<Content> {
        match &mut content {
            Content::Child { graph, moved } => {
                if !*moved {
                    *graph = graph.duplicate()?;
                }
                if graph.has(|content| matches!(content, Content::Conditional(_))) {
                    return Err(
                        Error::NotSupported.because("a child graph cannot have conditional nodes".into())
                    );
                }
                if graph.contains(self) || graph.is_captured_into() || graph.embedded.swap(true, Relaxed) {
                    return Err(Error::InvalidValue);
                }
                graph.state.lock().was_moved = *moved;
            }
            Content::Conditional(node) => {
                self.take_condition(&node.condition)?;
                node.bodies.iter().for_each(|body| body.embedded.store(true, Relaxed));
            }
            Content::Allocate(_) | Content::Free(_) if self.is_embedded() => {
                return Err(
                    Error::NotSupported.because("a graph inside another cannot be given memory nodes".into())
                );
            }
            Content::Allocate(reservation) => reservation.belong_to(self.handle),
            Content::Free(reservation) => reservation.add_free_node(self.handle)?,
            _ => {}
        }
        Ok(content)
    }

    pub(super) fn is_embedded(&self) -> bool {
        self.embedded.load(Relaxed)
    }

    pub(super) fn children(&self) -> Vec<Arc<Graph>> {
        self.state.lock().entries.values().flat_map(|entry| entry.content.graphs()).cloned().collect()
    }

    pub(super) fn contains(&self, other: &Graph) -> bool {
        self.handle == other.handle || self.children().iter().any(|child| child.contains(other))
    }

    /// Whether a node of this graph, or of one inside it, is of a kind.
    fn has(&self, is_of_kind: fn(&Content) -> bool) -> bool {
        let has_own = self.state.lock().entries.values().any(|entry| is_of_kind(&entry.content));
        has_own || self.children().iter().any(|child| child.has(is_of_kind))
    }

    /// Whether it has nodes with state of their own, so that there can be no clone and only one executable.
    pub(super) fn is_unique(&self) -> bool {
        self.has(|content| {
            matches!(content, Content::Allocate(_) | Content::Free(_) | Content::Conditional(_))
        })
    }

    /// A graph that allocates or frees cannot be cut.
    fn forbid_memory_nodes(&self) -> Result<()> {
        let is_memory = |content: &Content| matches!(content, Content::Allocate(_) | Content::Free(_));
        if self.has(is_memory) { Err(Error::NotSupported) } else { Ok(()) }
    }

    pub fn nodes(&self) -> Vec<Handle<Node>> {
        self.state.lock().entries.keys().copied().collect()
    }

    pub fn roots(&self) -> Vec<Handle<Node>> {
        let state = self.state.lock();
        state
            .entries
            .iter()
            .filter(|(_, entry)| entry.dependencies.is_empty())
            .map(|(&node, _)| node)
            .collect()
    }

    pub fn edges(&self) -> Vec<Edge> {
        let state = self.state.lock();
        let entries = state.entries.iter();
        entries
            .flat_map(|(&to, entry)| entry.dependencies.iter().map(move |&from| Edge { from, to }))
            .collect()
    }

    /// Adds all the edges or none. A longer cycle than a loop is found when the graph is instantiated.
    pub fn connect(&self, edges: &[Edge]) -> Result<()> {
        self.edit_edges(edges, |dependencies, Edge { from, to }| {
            let is_new = from.node != to && dependencies.iter().all(|on| on.node != from.node);
            dependencies.push(from);
            is_new
        })
    }

    /// Removes all the edges or none.
    pub fn disconnect(&self, edges: &[Edge]) -> Result<()> {
        self.forbid_memory_nodes()?;
        self.edit_edges(edges, |dependencies, Edge { from, .. }| {
            let found = dependencies.contains(&from);
            dependencies.retain(|&on| on != from);
            found
        })
    }

    fn edit_edges(&self, edges: &[Edge], edit: impl Fn(&mut Vec<Dependency>, Edge) -> bool) -> Result<()> {
        let mut state = self.state.lock();
        let mut edited = BTreeMap::new();
        for &edge in edges {
            state.entry(edge.from.node)?;
            let present = &state.entry(edge.to)?.dependencies;
            if !edit(edited.entry(edge.to).or_insert_with(|| present.clone()), edge) {
                return Err(Error::InvalidValue);
            }
        }
        edited.into_iter().try_for_each(|(node, new)| state.entry(node).map(|entry| entry.dependencies = new))
    }

    /// The nodes themselves, and all that they wait for.
    pub(super) fn ancestors(&self, mut nodes: Vec<Handle<Node>>) -> BTreeSet<Handle<Node>> {
        let state = self.state.lock();
        let mut found = BTreeSet::new();
        while let Some(node) = nodes.pop() {
            if let Some(entry) = state.entries.get(&node).filter(|_| found.insert(node)) {
                nodes.extend(entry.dependencies.iter().map(|on| on.node));
            }
        }
        found
    }

    pub(super) fn remove(&self, node: Handle<Node>) -> Result<()> {
        self.forbid_memory_nodes()?;
        self.forbid_during_capture()?;
        let mut state = self.state.lock();
        let entry = state.entries.remove(&node).ok_or(Error::InvalidValue)?;
        state.entries.values_mut().for_each(|other| other.dependencies.retain(|on| on.node != node));
        drop(state);
        self.forget(node, &entry);
        Ok(())
    }

    fn forget(&self, node: Handle<Node>, entry: &Entry) {
        _ = self.gpu.graphs.nodes.remove(node);
        entry.content.graphs().iter().for_each(|graph| graph.discard());
    }

    pub fn duplicate(&self) -> Result<Arc<Graph>> {
        if self.is_unique() {
            return Err(Error::NotSupported);
        }
        let (entries, user_objects) = self.snapshot();
        let clone = self.gpu.create_graph();
        let mut clones = BTreeMap::new();
        for (&original, entry) in &entries {
            let content = match &entry.content {
                Content::Child { graph, .. } => Content::Child { graph: Arc::clone(graph), moved: false },
                other => other.clone(),
            };
            clones.insert(original, clone.add(content, Vec::new())?);
        }
        let mut state = clone.state.lock();
        for (original, entry) in &entries {
            let translate = |on: &Dependency| Dependency { node: clones[&on.node], ..*on };
            state.entry(clones[original])?.dependencies = entry.dependencies.iter().map(translate).collect();
        }
        (state.clones, state.user_objects) = (clones, user_objects);
        drop(state);
        Ok(clone)
    }

    /// A consistent copy, so that the graphs inside can be visited with no lock held.
    pub(super) fn snapshot(&self) -> (BTreeMap<Handle<Node>, Entry>, References) {
        let state = self.state.lock();
        (state.entries.clone(), state.user_objects.clone())
    }

    /// This graph's copy of a node of the graph that it was cloned from.
    pub fn clone_of(&self, original: &Node) -> Result<Handle<Node>> {
        let state = self.state.lock();
        let clone = state.clones.get(&original.handle).copied();
        clone.filter(|clone| state.entries.contains_key(clone)).ok_or(Error::InvalidValue)
    }

    /// Executables that were made from the graph are not affected.
    pub fn destroy(&self) -> Result<()> {
        if self.is_embedded() {
            return Err(Error::InvalidValue);
        }
        self.forbid_during_capture()?;
        self.discard();
        Ok(())
    }

    pub(super) fn discard(&self) {
        _ = self.gpu.graphs.graphs.remove(self.handle);
        let state = std::mem::take(&mut *self.state.lock());
        state.entries.iter().for_each(|(&node, entry)| self.forget(node, entry));
    }

    pub(super) fn forbid_during_capture(&self) -> Result<()> {
        if self.is_captured_into() { Err(Error::IllegalState) } else { Ok(()) }
    }
}
