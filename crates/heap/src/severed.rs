//! References that a search passes over, to learn what their removal would free.

use rustc_hash::FxHashMap;

use crate::{BitSet, Edge, NodeId, Root, Slot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reference {
    Root(Root),
    /// One field of an object. For an array, that is every element.
    Field(NodeId, Slot),
    /// All that a collection, an event or a timer refers to.
    Contents(NodeId),
}

/// Each reference belongs to a numbered holder.
#[derive(Clone)]
pub(crate) struct Severed {
    holders: FxHashMap<Reference, u32>,
    /// The objects that have a severed reference.
    pub(crate) sources: BitSet,
    /// Those of them that have no other.
    pub(crate) emptied: BitSet,
}

impl Severed {
    pub(crate) fn new(node_count: usize) -> Self {
        Self { holders: FxHashMap::default(), sources: BitSet::new(node_count), emptied: BitSet::new(node_count) }
    }

    /// Returns whether the reference was new. It stays with the first holder that it was given to.
    pub(crate) fn add(&mut self, reference: Reference, holder: u32) -> bool {
        match reference {
            Reference::Root(_) => {}
            Reference::Field(node, _) => _ = self.sources.insert(node),
            Reference::Contents(node) => _ = (self.sources.insert(node), self.emptied.insert(node)),
        }
        let known = self.holders.len();
        self.holders.entry(reference).or_insert(holder);
        self.holders.len() > known
    }

    pub(crate) fn holder_of_root(&self, root: &Root) -> Option<u32> {
        self.holders.get(&Reference::Root(*root)).copied()
    }

    /// An edge has two holders if one is its field and the other is all of its object's contents.
    #[inline]
    pub(crate) fn holders_of_edge(&self, edge: &Edge) -> impl Iterator<Item = u32> {
        let references = [Reference::Contents(edge.from), Reference::Field(edge.from, edge.slot)];
        let references = self.sources.contains(edge.from).then_some(references).into_iter().flatten();
        references.filter_map(|reference| self.holders.get(&reference).copied())
    }
}
