//! The few classes of the platform whose objects mean more than their references say.

use firsthand_heap::{Edge, Graph, NodeId, Slot};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Heap;
use super::graph::SOFT;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Special {
    No,
    Finalizer,
    SoftReference,
    ThreadLocalEntry,
    ClassValueEntry,
    /// A field of `Class` holds it, and a dump has none of those.
    ClassValueMap,
    DirectBuffer,
    VirtualThread,
}

impl Special {
    /// It goes for the class's descendants too.
    pub(super) fn of(class: &str) -> Option<Self> {
        Some(match class {
            "java.lang.ref.Finalizer" => Self::Finalizer,
            "java.lang.ref.SoftReference" => Self::SoftReference,
            "java.lang.ThreadLocal$ThreadLocalMap$Entry" => Self::ThreadLocalEntry,
            "java.lang.ClassValue$Entry" => Self::ClassValueEntry,
            "java.lang.ClassValue$ClassValueMap" => Self::ClassValueMap,
            "java.nio.DirectByteBuffer" => Self::DirectBuffer,
            "java.lang.VirtualThread" => Self::VirtualThread,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub(super) struct Specials {
    pub(super) finalizable: Vec<NodeId>,
    pub(super) soft: Vec<Edge>,
    /// For each entry of a `ThreadLocal` or `ClassValue`, the slot of the static field that has that variable.
    pub(super) variables: FxHashMap<NodeId, Slot>,
    pub(super) class_value_maps: Vec<NodeId>,
    /// The memory outside the heap that each buffer owns.
    pub(super) off_heap: FxHashMap<NodeId, u64>,
    pub(super) started_virtual_threads: Vec<NodeId>,
}

/// The `state` of a `VirtualThread` before it starts and after it ends.
const IDLE_STATES: [i128; 2] = [0, 99];

impl Heap<'_> {
    pub(super) fn find_specials(&self) -> Specials {
        let kinds: Vec<_> = self.classes.layouts.iter().map(|layout| layout.special).collect();
        let nodes = (0..self.objects.len() as NodeId).into_par_iter().with_min_len(1 << 16);
        let nodes: Vec<_> = nodes.filter(|&node| kinds[self.type_of(node) as usize] != Special::No).collect();
        let statics = self
            .classes
            .dumps
            .iter()
            .zip(&self.first_statics)
            .flat_map(|(class, &first)| class.statics.iter().zip(first..));
        let statics: FxHashMap<_, _> =
            statics.filter_map(|(&(_, value), slot)| Some((self.objects.find(value)?, slot))).collect();

        let mut found = Specials::default();
        for node in nodes {
            let layout = &self.classes.layouts[self.type_of(node) as usize];
            let referent = || self.find(self.fields(node, layout.referent?)?.id()?);
            let mut note_variable = |variable: Option<NodeId>| {
                found.variables.extend(variable.and_then(|variable| Some((node, *statics.get(&variable)?))))
            };
            match layout.special {
                Special::No => {}
                Special::Finalizer => found.finalizable.extend(referent()),
                Special::SoftReference => found.soft.extend(referent().map(|to| Edge { from: node, slot: SOFT, to })),
                Special::ThreadLocalEntry => note_variable(referent()),
                Special::ClassValueEntry => {
                    note_variable(referent().and_then(|version| self.object_in(version, "classValue")))
                }
                Special::ClassValueMap => found.class_value_maps.push(node),
                Special::DirectBuffer => found.off_heap.extend(self.owned_bytes(node).map(|bytes| (node, bytes))),
                Special::VirtualThread => {
                    let state = self.value_of(node, "state").and_then(|state| state.integer());
                    found
                        .started_virtual_threads
                        .extend(state.filter(|state| !IDLE_STATES.contains(state)).map(|_| node));
                }
            }
        }
        found
    }

    /// A slice owns nothing and has no cleaner, a mapped file is no memory, and a freed buffer has no address.
    fn owned_bytes(&self, buffer: NodeId) -> Option<u64> {
        let cleaner = self.object_in(buffer, "cleaner").filter(|_| self.object_in(buffer, "fd").is_none())?;
        let address =
            self.object_in(cleaner, "thunk").and_then(|deallocator| self.value_of(deallocator, "address")?.integer());
        self.value_of(buffer, "capacity")?.integer().filter(|_| address != Some(0))?.try_into().ok()
    }
}
