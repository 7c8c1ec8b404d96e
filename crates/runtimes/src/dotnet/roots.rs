//! The roots, and the references that no field holds, as nodes.

use firsthand_heap::{BitSet, Edge, Graph, NodeId, Origin, Piece, Root, Scan, Slot};
use firsthand_record::Failure;
use firsthand_record::heap::RootKind;

use super::client::Client;
use super::graph::Heap;
use super::inconsistent;
use super::protocol::{Request, RootSet, RootSource, StaticSlot};
use super::scan::{STATIC_SLOTS, WEAK_TABLE_SLOT};
use super::type_names::{self, SCHEDULED_TIMER, TIMER_QUEUE};
use super::walk::Objects;

/// Static fields come first, so that they name an object that a handle also holds.
pub(super) fn resolve(objects: &Objects<'_>, set: &RootSet) -> Result<(Vec<Root>, Vec<Edge>), Failure> {
    let node_at = |address: u64| {
        objects
            .index
            .node_at(address)
            .ok_or_else(|| inconsistent(format!("a root points to {address:#x}, which is no object")))
    };
    let (mut roots, mut hidden) = (Vec::new(), Vec::new());
    for slot in &set.statics {
        let storage = objects.containing(slot.address).zip(objects.index.position_of(slot.address));
        let (storage, position) = storage
            .ok_or_else(|| inconsistent(format!("a static field is at {:#x}, which is in no object", slot.address)))?;
        match objects.words[position].get() {
            0 => {}
            value if slot.is_root => roots.push(Root { node: node_at(value)?, origin: slot.source }),
            value => hidden.push(Edge { from: storage, slot: STATIC_SLOTS + slot.source as Slot, to: node_at(value)? }),
        }
    }
    for &(address, origin) in &set.roots {
        let node = match set.sources[origin as usize] {
            // A local may point into an object, or at something that is not on the heap at all.
            RootSource::Stack { .. } => objects.containing(address),
            _ => Some(node_at(address)?),
        };
        roots.extend(node.map(|node| Root { node, origin }));
    }
    for &(key, value) in &set.dependents {
        hidden.push(Edge { from: node_at(key)?, slot: WEAK_TABLE_SLOT, to: node_at(value)? });
    }
    Ok((roots, hidden))
}

/// A static field that is not null.
pub(super) struct StoredStatic {
    /// The system's id for its thread, or 0.
    pub(super) thread: u32,
    pub(super) storage: NodeId,
    pub(super) value: NodeId,
}

pub(super) fn stored_statics(objects: &Objects<'_>, set: &RootSet) -> Vec<StoredStatic> {
    let stored = |slot: &StaticSlot| {
        let value = objects.index.node_at(objects.words[objects.index.position_of(slot.address)?].get())?;
        Some(StoredStatic { thread: slot.thread, storage: objects.containing(slot.address)?, value })
    };
    set.statics.iter().filter_map(stored).collect()
}

/// An edge from each timer queue straight to each of its timers.
///
/// Scheduled timers are linked to each other. Without these edges, the shortest path to a leaked
/// one would often run through an innocent neighbour that the application holds.
pub(super) fn timer_edges(heap: &Heap<'_>) -> Result<Vec<Edge>, Failure> {
    let name_of = |node| heap.types()[heap.type_of(node) as usize].name.as_str();
    let references = |node, type_name| {
        let mut found = Scan::default();
        heap.scan(&[Piece::first_of(node)], &mut found)?;
        heap.scan(&std::mem::take(&mut found.rest), &mut found)?;
        found.edges.retain(|edge| name_of(edge.to) == type_name);
        Ok::<_, Failure>(found.edges)
    };
    let mut edges = Vec::new();
    let mut seen = BitSet::new(heap.node_count());
    for root in heap.roots().iter().filter(|root| name_of(root.node).strip_suffix("[]") == Some(TIMER_QUEUE)) {
        for queue in references(root.node, TIMER_QUEUE)? {
            let mut unvisited = references(queue.to, SCHEDULED_TIMER)?;
            while let Some(edge) = unvisited.pop() {
                if seen.insert(edge.to) {
                    edges.push(edge);
                    unvisited
                        .extend(references(edge.to, SCHEDULED_TIMER)?.iter().map(|link| Edge { to: link.to, ..edge }));
                }
            }
        }
    }
    Ok(edges)
}

impl RootSource {
    pub(super) fn kind(self) -> RootKind {
        match self {
            Self::Static { is_per_thread: false, .. } => RootKind::StaticField,
            Self::Static { is_per_thread: true, .. } | Self::ThreadStorage => RootKind::ThreadLocal,
            Self::Handle(number) => match handle_name(number) {
                (_, true) => RootKind::GcHandle,
                (name, false) => RootKind::Unsupported(format!("{name}-handle")),
            },
            Self::Stack { .. } => RootKind::Stack,
            Self::FinalizerQueue => RootKind::Finalizer,
        }
    }

    pub(super) fn origin(self, client: &Client) -> Result<Origin, Failure> {
        let unnamed = |label: String| Origin::unnamed(label);
        Ok(match self {
            Self::Static { method_table, field, is_per_thread } => {
                let (holder, member): (String, String) = client.ask(&Request::StaticField { method_table, field })?;
                let label = format!("{}static {holder}.{member}", if is_per_thread { "thread " } else { "" });
                Origin { label, holder, member }
            }
            Self::ThreadStorage => unnamed("thread-local storage".to_owned()),
            Self::Handle(number) => unnamed(format!("{} handle", handle_name(number).0)),
            Self::Stack { method: 0 } => unnamed("local on a stack".to_owned()),
            Self::Stack { method } => unnamed(format!(
                "local in {}",
                type_names::of_method(&client.ask::<String>(&Request::Method { method })?)
            )),
            Self::FinalizerQueue => unnamed("finalizer queue".to_owned()),
        })
    }
}

/// The name of a `HandleType` of the runtime, and whether it is known to hold its object always.
fn handle_name(number: u32) -> (String, bool) {
    let (name, is_known) = match number {
        2 => ("strong", true),
        3 => ("pinned", true),
        7 => ("async-pinned", true),
        8 => ("sized-ref", true),
        // It holds while native code has a reference, which the debugging library cannot tell on Linux.
        5 => ("ref-counted", false),
        _ => return (format!("type-{number}"), false),
    };
    (name.to_owned(), is_known)
}
