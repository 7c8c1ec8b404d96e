//! The length and entries of a collection whose type has a fixed layout.
//!
//! The collections of .NET and Java differ in structure, but name their fields alike. So this goes by those names.

use std::collections::VecDeque;
use std::rc::Rc;

use firsthand_record::Failure;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Entries, Entry, FieldLayout, Graph, Heap, Nature, NodeId, Role, TypeId, Value};

const LENGTHS: [&str; 5] = ["size", "_size", "count", "_count", "elementCount"];
/// .NET's hash tables count the entries that they have freed too.
const FREED: [&str; 1] = ["_freeCount"];
/// Where the first entry is, in a storage that wraps around.
const HEADS: [&str; 3] = ["head", "_head", "takeIndex"];
const STORAGES: [&str; 12] = [
    "elementData",
    "table",
    "elements",
    "queue",
    "items",
    "array",
    "a",
    "_items",
    "_entries",
    "_array",
    "_slots",
    "_buckets",
];
/// The field of a set or a view that has the real collection.
const WRAPPED: [&str; 8] = ["map", "m", "c", "list", "al", "q", "_set", "_dictionary"];
pub(crate) const KEYS: [&str; 3] = ["key", "_key", "Key"];
const VALUES: [&str; 7] = ["value", "val", "item", "_value", "Value", "Item", "_item"];
/// A freed entry of .NET's hash tables has less than -1 here.
const LINKS: [&str; 2] = ["next", "Next"];
/// One of these gives away a class of the application's that derives from a collection.
const CHANGE_COUNTS: [&str; 2] = ["modCount", "_freeList"];
const MAX_WRAPPERS: usize = 8;

fn named<'a>(layout: &'a [FieldLayout], names: &[&str]) -> Option<&'a FieldLayout> {
    names.iter().find_map(|name| layout.iter().find(|field| field.name == *name))
}

/// The fields that say how full the collections of one type are.
pub(crate) struct Gauge {
    length: FieldLayout,
    freed: Option<FieldLayout>,
    /// With this, `length` is the index after the last entry.
    head: Option<FieldLayout>,
    storage: Option<FieldLayout>,
}

impl Gauge {
    pub(crate) fn of(layout: &[FieldLayout]) -> Option<Self> {
        let field = |names: &[&str]| named(layout, names).cloned();
        let (length, head) =
            field(&LENGTHS).map(|length| (length, None)).or_else(|| Some((field(&["tail"])?, Some(field(&HEADS)?))))?;
        Some(Self { length, freed: field(&FREED), head, storage: field(&STORAGES) })
    }

    /// The length and capacity, without a sample.
    pub(crate) fn read(&self, graph: &dyn Graph, node: NodeId) -> Option<Entries> {
        let number = |field: &FieldLayout| graph.read(node, 0, field).integer();
        let storage = self.storage.as_ref().map(|field| graph.read(node, 0, field).object());
        let room =
            |array| graph.array_length(array).filter(|&length| length > 0).map(|length| (length, graph.size_of(array)));
        let capacity = storage.map(|storage| storage.and_then(room).unwrap_or((0, 0)));
        let mut length = number(&self.length)? - self.freed.as_ref().and_then(number).unwrap_or(0);
        if let Some(head) = &self.head {
            length = (length - number(head)?).checked_rem_euclid(capacity?.0.into())?;
        }
        Some(Entries { length: length.try_into().ok()?, capacity, sample: Vec::new() })
    }
}

impl Heap {
    /// How many entries an array or a collection has.
    pub fn length_of(&self, node: NodeId) -> Result<Option<u64>, Failure> {
        Ok(Inspector::new(self.graph()).entries(node, 0)?.map(|entries| entries.length))
    }
}

/// Reads objects, and asks for each type's layout once.
pub(crate) struct Inspector<'a> {
    graph: &'a dyn Graph,
    layouts: FxHashMap<TypeId, Rc<[FieldLayout]>>,
}

/// What a walk through a collection's parts has found.
struct Walk {
    unvisited: VecDeque<NodeId>,
    seen: FxHashSet<NodeId>,
    count: u64,
    /// It ends at this count.
    limit: u64,
    sample: Vec<Entry>,
    sample_size: usize,
}

impl Walk {
    fn add(&mut self, entry: impl FnOnce() -> Entry) {
        self.count += 1;
        self.sample.extend((self.sample.len() < self.sample_size).then(entry));
    }

    fn visit(&mut self, part: NodeId) {
        self.unvisited.extend(self.seen.insert(part).then_some(part));
    }
}

impl<'a> Inspector<'a> {
    pub(crate) fn new(graph: &'a dyn Graph) -> Self {
        Self { graph, layouts: FxHashMap::default() }
    }

    fn layout(&mut self, node: NodeId) -> Result<Rc<[FieldLayout]>, Failure> {
        let type_id = self.graph.type_of(node);
        if !self.layouts.contains_key(&type_id) {
            self.layouts.insert(type_id, self.graph.layout(type_id)?.into());
        }
        Ok(self.layouts[&type_id].clone())
    }

    pub(crate) fn fields(&mut self, node: NodeId) -> Result<Vec<(String, Value)>, Failure> {
        Ok(match self.graph.properties(node) {
            Some(properties) => properties,
            None if self.graph.array_length(node).is_some() => Vec::new(),
            None => {
                self.layout(node)?.iter().map(|field| (field.name.clone(), self.graph.read(node, 0, field))).collect()
            }
        })
    }

    fn is_part(&self, node: NodeId) -> bool {
        self.graph.types()[self.graph.type_of(node) as usize].nature == Nature::CollectionPart
    }

    /// None for what is neither an array nor a collection.
    pub(crate) fn entries(&mut self, node: NodeId, sample_size: usize) -> Result<Option<Entries>, Failure> {
        let graph = self.graph;
        if let Some(entries) = graph.entries(node, sample_size) {
            return Ok(Some(entries));
        }
        if let Some(length) = graph.array_length(node) {
            let layout = self.layout(node)?;
            let values =
                |index| layout.iter().map(|field| (field.name.clone(), graph.read(node, index, field))).collect();
            let sample = (0..length).take(sample_size).map(|index| Entry {
                index: Some(index),
                key: None,
                values: values(index),
            });
            return Ok(Some(Entries { length, capacity: None, sample: sample.collect() }));
        }
        let type_of = |node| &graph.types()[graph.type_of(node) as usize];
        let is_derived = named(&self.layout(node)?, &CHANGE_COUNTS).is_some();
        if (type_of(node).role != Role::Collection && !is_derived) || self.is_part(node) {
            return Ok(None);
        }
        let (mut inner, mut is_set) = (node, false);
        for _ in 0..MAX_WRAPPERS {
            let wrapped = named(&self.layout(inner)?, &WRAPPED).and_then(|field| graph.read(inner, 0, field).object());
            let Some(wrapped) = wrapped.filter(|&wrapped| type_of(wrapped).role == Role::Collection) else { break };
            (is_set, inner) = (is_set || type_of(inner).name.contains("Set"), wrapped);
        }
        let mut entries = self.walk(inner, sample_size)?;
        // A set keeps its members as the keys of a map.
        for entry in entries.iter_mut().flat_map(|entries| &mut entries.sample).filter(|_| is_set) {
            entry.values = entry.key.take().map_or_else(|| entry.values.clone(), |key| vec![(String::new(), key)]);
        }
        Ok(entries)
    }

    /// Where no field has the length, it counts every entry.
    fn walk(&mut self, collection: NodeId, sample_size: usize) -> Result<Option<Entries>, Failure> {
        let (graph, layout) = (self.graph, self.layout(collection)?);
        let gauged = Gauge::of(&layout).and_then(|gauge| gauge.read(graph, collection));
        let limit = gauged.as_ref().map_or(u64::MAX, |entries| entries.length.min(sample_size as u64));
        let mut walk = Walk {
            unvisited: [collection].into(),
            seen: [collection].into_iter().collect(),
            count: 0,
            limit,
            sample: Vec::new(),
            sample_size,
        };
        let head = named(&layout, &HEADS).and_then(|field| graph.read(collection, 0, field).integer());
        while let Some(part) = walk.unvisited.pop_front().filter(|_| walk.count < limit) {
            match graph.array_length(part) {
                Some(length) => {
                    self.walk_array(part, length, head.and_then(|head| head.try_into().ok()).unwrap_or(0), &mut walk)?
                }
                None => self.walk_object(part, &mut walk)?,
            }
        }
        let counted = (walk.seen.len() > 1 || named(&layout, &STORAGES).is_some())
            .then(|| Entries { length: walk.count, ..Entries::default() });
        Ok(gauged.or(counted).map(|entries| Entries { sample: walk.sample, ..entries }))
    }

    fn walk_object(&mut self, part: NodeId, walk: &mut Walk) -> Result<(), Failure> {
        let (graph, layout) = (self.graph, self.layout(part)?);
        let [key, value] = [&KEYS[..], &VALUES].map(|names| named(&layout, names).filter(|_| self.is_part(part)));
        let read = |field| graph.read(part, 0, field);
        // A list's first node may be one that has no entry.
        if key.into_iter().chain(value).any(|field| read(field) != Value::Null) {
            walk.add(|| Entry::new(None, value.and(key).map(read), value.or(key).map_or(Value::Null, read)));
        }
        let storage = named(&layout, &STORAGES);
        for field in layout.iter().filter(|&field| ![key, value].contains(&Some(field))) {
            let is_inside = |&target: &NodeId| {
                self.is_part(target) || (Some(field) == storage && graph.array_length(target).is_some())
            };
            read(field).object().filter(is_inside).into_iter().for_each(|target| walk.visit(target));
        }
        Ok(())
    }

    fn walk_array(&mut self, array: NodeId, length: u64, first: u64, walk: &mut Walk) -> Result<(), Failure> {
        let (graph, layout) = (self.graph, self.layout(array)?);
        let (key, link) = (named(&layout, &KEYS), named(&layout, &LINKS));
        let is_value = |field: &&FieldLayout| VALUES.contains(&field.name.split('.').next().unwrap_or_default());
        let is_entry_struct = layout.iter().any(|field| is_value(&field));
        let values: Vec<_> = layout.iter().filter(|field| !is_entry_struct || is_value(field)).collect();
        for position in 0..length {
            let read = |field| graph.read(array, (position + first) % length, field);
            let is_freed = link.and_then(|link| read(link).integer()).is_some_and(|link| link < -1);
            match values[..] {
                _ if walk.count >= walk.limit => break,
                _ if is_freed || values.iter().copied().chain(key).all(|field| read(field) == Value::Null) => {}
                [only] if !is_entry_struct && read(only).object().is_some_and(|target| self.is_part(target)) => {
                    read(only).object().into_iter().for_each(|part| walk.visit(part));
                }
                _ => walk.add(|| {
                    let name = |field: &FieldLayout| if values.len() == 1 { String::new() } else { field.name.clone() };
                    let values = values.iter().map(|&field| (name(field), read(field))).collect();
                    Entry { index: (!is_entry_struct).then_some(position), key: key.map(read), values }
                }),
            }
        }
        Ok(())
    }
}
