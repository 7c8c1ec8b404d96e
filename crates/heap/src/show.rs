//! The inside of one object.

use std::cmp::Reverse;

use firsthand_record::Failure;
use firsthand_record::heap::{Item, NamedItem, Retention, Show, ShowScope, ShownEntry, ShownObject};

use crate::collections::Inspector;
use crate::describe::MAX_HOPS;
use crate::dominators::{Dominators, Rank};
use crate::ids::Ids;
use crate::text::excerpt;
use crate::{BitSet, Encoding, Entry, Graph, Heap, Nature, Role, Value};

/// A global object or a module's scope can have thousands.
const MAX_FIELDS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShowQuery {
    pub id: String,
    /// How many children to list, and how many entries.
    pub top: usize,
    pub shows_values: bool,
}

/// An object's fields, its retained size, its largest children and, for a collection, some of its entries.
pub fn show(heap: &Heap, query: &ShowQuery) -> Result<Show, Failure> {
    let (graph, tree) = (heap.graph(), heap.dominators()?);
    let (node, stand_in) = heap.find(&query.id)?;
    let mut inspector = Inspector::new(graph);
    let (mut fields, entries) = (inspector.fields(node)?, inspector.entries(node, query.top)?);
    let fields_found = fields.len() as u64;
    if fields.len() > MAX_FIELDS {
        let retained = |value: &Value| Some(tree.retained[tree.rank_of(value.object()?)? as usize]);
        fields.sort_by_key(|(_, value)| Reverse(retained(value)));
        fields.truncate(MAX_FIELDS);
    }
    let mut children = tree.rank_of(node).map_or_else(Vec::new, |rank| children(graph, tree, rank));
    let children_found = children.len() as u64;
    let largest_first = |&rank: &Rank| (Reverse(tree.retained[rank as usize]), rank);
    if query.top < children.len() {
        children.select_nth_unstable_by_key(query.top, largest_first);
        children.truncate(query.top);
    }
    children.sort_unstable_by_key(largest_first);
    let children: Vec<_> = children.into_iter().map(|rank| Value::Object(tree.nodes[rank as usize])).collect();

    let sample = entries.as_ref().map_or(&[][..], |entries| &entries.sample);
    let named = fields.iter().chain(sample.iter().flat_map(|entry| &entry.values)).map(|(_, value)| value);
    let shown = named.chain(&children).chain(sample.iter().flat_map(|entry| &entry.key));
    let ids = heap.ids(shown.filter_map(Value::object).chain([node]))?;
    let mut items = Items { heap, ids, inspector, shows_values: query.shows_values };

    let shapes = heap.shapes_to(&BitSet::of(graph.node_count(), [node]), |_| 0)?;
    // One object's path shows where it is, and nothing says that it should not be there.
    let retention = shapes.endings().first().map(|ending| shapes.path(ending)).map(|path| Retention {
        cut: None,
        held_by: Some(path.holding_field(path.steps.len())),
        ..path.describe(MAX_HOPS)
    });
    let object = ShownObject {
        item: items.of(&Value::Object(node))?,
        bytes: graph.size_of(node),
        location: graph.locate_type(graph.type_of(node)),
        retention,
        fields: items.of_named(&fields)?,
        children: children.iter().map(|child| items.of(child)).collect::<Result<_, _>>()?,
        length: entries.as_ref().map(|entries| entries.length),
        capacity: entries.as_ref().and_then(|entries| Some(entries.capacity?.0)),
        entries: sample.iter().map(|entry| items.of_entry(entry)).collect::<Result<_, _>>()?,
    };
    let mut source = graph.source().clone();
    source.limitations.extend(stand_in.into_iter().chain(graph.missing_values().map(str::to_owned)));
    let (objects_on_heap, top_budget) = (graph.node_count() as u64, query.top as u64);
    let scope = ShowScope {
        source,
        objects_on_heap,
        shows_values: query.shows_values,
        fields_found,
        children_found,
        top_budget,
    };
    Ok(Show { scope, object })
}

/// What the object dominates directly. A collection's storage is passed over for what is in it.
fn children(graph: &dyn Graph, tree: &Dominators, parent: Rank) -> Vec<Rank> {
    let type_of = |rank: Rank| &graph.types()[graph.type_of(tree.nodes[rank as usize]) as usize];
    let (mut inside, mut children, mut storages) = (BitSet::of(tree.nodes.len(), [parent]), Vec::new(), Vec::new());
    let mut is_full = BitSet::new(tree.nodes.len());
    for (&dominator, rank) in tree.dominators.iter().zip(0..).skip(parent as usize + 1) {
        if inside.contains(dominator) {
            let (holder, ty) = (type_of(dominator), type_of(rank));
            let is_storage = ty.nature == Nature::Backing
                || (holder.role.is_container() && ty.nature == Nature::CollectionPart)
                || (holder.role == Role::Collection
                    && ty.role == Role::Array
                    && (holder.nature != Nature::CollectionPart || ty.is_array_of_parts()));
            is_full.insert(dominator);
            if is_storage && inside.insert(rank) { &mut storages } else { &mut children }.push(rank);
        }
    }
    // Storage that has only numbers, or what others hold too, is itself what the object keeps alive.
    children.extend(
        storages.into_iter().filter(|&rank| !is_full.contains(rank) && tree.dominators[rank as usize] == parent),
    );
    children
}

/// Puts values into the form of the record, and is the one place that lets a value out.
struct Items<'a> {
    heap: &'a Heap,
    ids: Ids<'a>,
    inspector: Inspector<'a>,
    shows_values: bool,
}

impl Items<'_> {
    fn of(&mut self, value: &Value) -> Result<Item, Failure> {
        let graph = self.heap.graph();
        let type_name = match value {
            &Value::Object(node) => graph.types()[graph.type_of(node) as usize].display_name(),
            Value::Null => "null",
            Value::Boolean(_) => "boolean",
            Value::Character(_) => "character",
            Value::Integer(_) | Value::Float(_) => "number",
            Value::Text(_) => "text",
        };
        Ok(Item {
            id: value.object().map(|node| self.ids.of(node)),
            type_name: type_name.to_owned(),
            retained_bytes: value.object().map(|node| self.heap.retained_bytes(node)).transpose()?.flatten(),
            value: if self.shows_values { self.text_of(value)? } else { None },
        })
    }

    fn of_named(&mut self, values: &[(String, Value)]) -> Result<Vec<NamedItem>, Failure> {
        values.iter().map(|(name, value)| Ok(NamedItem { name: name.clone(), item: self.of(value)? })).collect()
    }

    fn of_entry(&mut self, entry: &Entry) -> Result<ShownEntry, Failure> {
        let key = entry.key.as_ref().map(|key| self.of(key)).transpose()?;
        Ok(ShownEntry { index: entry.index, key, values: self.of_named(&entry.values)? })
    }

    fn text_of(&mut self, value: &Value) -> Result<Option<String>, Failure> {
        let (graph, quoted) = (self.heap.graph(), |text: &str| format!("\"{}\"", excerpt(text)));
        Ok(match *value {
            Value::Null => None,
            Value::Boolean(value) => Some(value.to_string()),
            Value::Character(unit) => Some(format!("'{}'", String::from_utf16_lossy(&[unit]))),
            Value::Integer(number) => Some(number.to_string()),
            Value::Float(number) => Some(number.to_string()),
            Value::Text(ref text) => Some(quoted(text)),
            Value::Object(node) if graph.types()[graph.type_of(node) as usize].nature == Nature::Boxed => {
                match &self.inspector.fields(node)?[..] {
                    [(_, inside)] if inside.object().is_none() => self.text_of(inside)?,
                    _ => None,
                }
            }
            Value::Object(node) => match graph.text(node).filter(|text| text.encoding != Encoding::Json) {
                Some(text) => Some(quoted(&text.decoded())),
                None => graph.partial_text(node).as_deref().map(quoted),
            },
        })
    }
}
