//! The properties of objects and the entries of collections.

use firsthand_heap::{Contents, Entries, Entry, NodeId, Role, Value};
use firsthand_record::Failure;
use firsthand_record::heap::Grouping;

use super::file::{EdgeKind, RawEdge};
use super::graph::{Heap, MAX_FIELDS};
use super::positions::Position;

/// The slots of a `Map`'s table before its buckets.
const TABLE_HEADER: u64 = 3;
const MAX_STRING_PARTS: usize = 1024;
const MISSING: &str = "a V8 snapshot has no numbers, so properties and entries that hold only a number are not counted";

impl Heap<'_> {
    /// The bytes of a reference, which a browser compresses.
    fn word(&self) -> u64 {
        if self.is_node { 8 } else { 4 }
    }

    /// The slots of one of V8's arrays, after its map and its length.
    fn slots(&self, array: NodeId) -> u64 {
        (self.snapshot.size(array) / self.word()).saturating_sub(2)
    }

    fn value(&self, node: NodeId) -> Value {
        let snapshot = &self.snapshot;
        let is_oddball = snapshot.name_of(node) == "system / Oddball" && snapshot.is_of_kind(node, "hidden");
        let text = snapshot.strong_edges(node).filter(|_| is_oddball).find(|edge| edge.kind == EdgeKind::Hidden);
        match text.map(|edge| snapshot.name_of(edge.to)).as_deref() {
            Some("true") => Value::Boolean(true),
            Some("false") => Value::Boolean(false),
            Some(_) => Value::Null,
            None => Value::Object(node),
        }
    }

    fn is_own_property(&self, edge: &RawEdge) -> bool {
        edge.kind == EdgeKind::Property && self.snapshot.strings.raw(edge.name) != b"__proto__"
    }

    /// Whether the names of an object's properties are keys, all of them.
    fn is_table(&self, node: NodeId) -> bool {
        self.type_name(node) == "Object" && self.snapshot.edge_numbers(node).len() > MAX_FIELDS
    }

    fn type_name(&self, node: NodeId) -> &str {
        &self.types.all[self.types.of_nodes[node as usize] as usize].name
    }

    /// A table has a bucket for every two entries. Each entry is a key, a value if it is a map, and a link.
    fn table_entries(&self, table: NodeId, is_map: bool, sample: usize) -> Entries {
        let width = if is_map { 3 } else { 2 };
        let buckets = self.slots(table).saturating_sub(TABLE_HEADER) / (1 + 2 * width);
        let mut entries = Entries { capacity: Some((2 * buckets, self.snapshot.size(table))), ..Entries::default() };
        let mut last = None;
        for edge in self.snapshot.strong_edges(table).filter(|edge| edge.kind == EdgeKind::Internal) {
            let slot = self.snapshot.strings.get(edge.name).parse::<u64>().ok();
            let Some(slot) = slot.and_then(|slot| slot.checked_sub(TABLE_HEADER + buckets)) else { continue };
            if last.replace(slot / width) != Some(slot / width) {
                entries.length += 1;
                entries.sample.extend((entries.length <= sample as u64).then(|| Entry {
                    index: None,
                    key: None,
                    values: Vec::new(),
                }));
            }
            match entries.sample.get_mut(entries.length as usize - 1) {
                Some(entry) if is_map && slot % width == 0 => entry.key = Some(self.value(edge.to)),
                Some(entry) => entry.values.push((String::new(), self.value(edge.to))),
                None => {}
            }
        }
        entries
    }

    /// The table of a weak map has an edge to each value, and a weak one to each key.
    fn weak_entries(&self, table: NodeId, sample: usize) -> Entries {
        let values = || self.snapshot.strong_edges(table).filter(|edge| self.is_weak_map_pair(edge));
        let sample = values().take(sample).map(|edge| Entry::new(None, None, self.value(edge.to))).collect();
        Entries { length: values().count() as u64, capacity: None, sample }
    }
}

impl Contents for Heap<'_> {
    fn properties(&self, node: NodeId) -> Option<Vec<(String, Value)>> {
        let holder = self.types.of_nodes[node as usize];
        let property = |edge: RawEdge| {
            let name = || self.snapshot.strings.get(edge.name);
            let name = match edge.kind {
                EdgeKind::Variable => self.variable_name(holder, &name()),
                EdgeKind::Property
                    if self.is_own_property(&edge) && !self.is_table(node) && self.is_code(holder, &name()) =>
                {
                    name().into_owned()
                }
                EdgeKind::Internal
                    if ["context", "previous", "buffer", "backing_store", "bound_this", "bound_function"]
                        .contains(&&*name()) =>
                {
                    format!("({})", name())
                }
                _ => return None,
            };
            Some((name, self.value(edge.to)))
        };
        Some(self.snapshot.strong_edges(node).filter_map(property).collect())
    }

    fn entries(&self, node: NodeId, sample: usize) -> Option<Entries> {
        let (snapshot, holder) = (&self.snapshot, self.types.of_nodes[node as usize]);
        if !snapshot.is_of_kind(node, "object") {
            return None;
        }
        if let Some(table) = snapshot.internal(node, "table") {
            return Some(
                match [
                    self.is_a(holder, "Map") || self.is_a(holder, "SafeMap"),
                    self.is_a(holder, "Set") || self.is_a(holder, "SafeSet"),
                ] {
                    [false, false] => self.weak_entries(table, sample),
                    [is_map, _] => self.table_entries(table, is_map, sample),
                },
            );
        }
        let (is_array, is_table) =
            (self.types.all[holder as usize].role == Role::Array || self.is_a(holder, "Array"), self.is_table(node));
        let is_entry = |edge: &RawEdge| {
            edge.kind == EdgeKind::Element
                || (self.is_own_property(edge) && (is_table || !self.is_code(holder, &snapshot.strings.get(edge.name))))
        };
        let entry = |RawEdge { kind, name, to }| match kind {
            EdgeKind::Element if is_array => Entry::new(Some(name.into()), None, self.value(to)),
            EdgeKind::Element => Entry::new(None, Some(Value::Integer(name.into())), self.value(to)),
            _ => Entry::new(None, Some(Value::Text(snapshot.strings.get(name).into_owned())), self.value(to)),
        };
        let length = snapshot.strong_edges(node).filter(is_entry).count() as u64;
        // An array in which nothing can be seen is more likely full of numbers than empty.
        let storage = snapshot.internal(node, "elements").filter(|_| is_array && length > 0);
        let capacity = storage.map(|storage| (self.slots(storage), snapshot.size(storage)));
        let sample = snapshot.strong_edges(node).filter(is_entry).take(sample).map(entry).collect();
        let is_empty = is_array && snapshot.internal(node, "elements").is_none();
        (is_empty || length > 0).then_some(Entries { length, capacity, sample })
    }

    /// A concatenation is a tree of its parts.
    fn partial_text(&self, node: NodeId) -> Option<String> {
        let (snapshot, mut text, mut parts) = (&self.snapshot, String::new(), vec![node]);
        for _ in 0..MAX_STRING_PARTS {
            match parts.pop() {
                None => return Some(text),
                Some(part) if snapshot.is_of_kind(part, "concatenated string") => {
                    parts.extend(["second", "first"].into_iter().filter_map(|name| snapshot.internal(part, name)));
                }
                Some(part) if snapshot.is_of_kind(part, "string") => text += &snapshot.name_of(part),
                Some(_) => break,
            }
        }
        (!text.is_empty()).then(|| text + "...")
    }

    fn missing_values(&self) -> Option<&str> {
        Some(MISSING)
    }

    /// JavaScript has neither namespaces nor loaders.
    fn groups(&self, grouping: Grouping) -> Result<Option<Vec<String>>, Failure> {
        let module = |&position: &Option<Position>| match position {
            Some(position) => self.scripts.module_of(self.positions.url(position), position.point),
            None => "(runtime)".to_owned(),
        };
        Ok((grouping == Grouping::Module).then(|| self.types.positions.iter().map(module).collect()))
    }
}
