//! Who points at an object, or at the instances of a type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_record::Failure;
use firsthand_record::heap::{Holders, HoldersScope, Referrers, RootKind};
use rustc_hash::FxHashMap;

use crate::describe::member_name;
use crate::paths::Paths;
use crate::shapes::{Count, Ending, ShapeId, Shapes};
use crate::trace::trace;
use crate::{Access, BitSet, Edge, Graph, Heap, Matching, Nature, NodeId, Role, Slot, TypeId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Object(String),
    Type(String, Matching),
}

/// The references of one field of one object.
#[derive(Clone, Copy)]
struct Pointer {
    from: NodeId,
    slot: Slot,
    references: u64,
}

struct Row {
    references: u64,
    objects: u64,
    example: Option<NodeId>,
    kind: Option<RootKind>,
}

/// By `held_by`, `holder` and `member`.
type Rows = BTreeMap<[String; 3], Row>;

/// Lists the `top` fields, collections and roots that have the most references to the subject.
pub fn holders(heap: &Heap, subject: &Subject, top: usize) -> Result<Holders, Failure> {
    let (graph, paths) = (heap.graph(), heap.paths()?);
    let (mut targets, source, id, type_name) = match subject {
        Subject::Object(id) => {
            let ((node, stand_in), mut source) = (heap.find(id)?, graph.source().clone());
            source.limitations.extend(stand_in);
            let type_name = graph.types()[graph.type_of(node) as usize].display_name();
            (BitSet::of(graph.node_count(), [node]), source, Some(heap.ids([node])?.of(node)), type_name)
        }
        Subject::Type(name, matching) => {
            let selection = heap.select(name, *matching)?;
            let is_wanted: Vec<_> = selection.by_type(graph.types().len()).iter().map(Option::is_some).collect();
            let targets = BitSet::of_types(graph, &is_wanted);
            let source = selection.source(graph, targets.common(&paths.reached).next().is_some())?;
            (targets, source, None, name.as_str())
        }
    };
    targets.intersect(&paths.reached);

    heap.progress().begin("finding referrers", 0);
    let mut rows = of_roots(graph, &targets)?;
    add_fields(graph, paths, pointers(heap, &targets)?, &mut rows)?;
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|(_, row)| Reverse(row.references));
    let scope = HoldersScope {
        source,
        objects_on_heap: graph.node_count() as u64,
        id,
        type_name: type_name.to_owned(),
        instances_reachable: targets.count(),
        references: rows.iter().map(|(_, row)| row.references).sum(),
        holders_found: rows.len() as u64,
        top_budget: top as u64,
    };
    rows.truncate(top);
    let ids = heap.ids(rows.iter().filter_map(|(_, row)| row.example))?;
    let referrers = |([held_by, holder, member], Row { references, objects, example, kind }): ([String; 3], _)| {
        Referrers { held_by, holder, member, references, objects, id: example.map(|node| ids.of(node)), kind }
    };
    Ok(Holders { scope, holders: rows.into_iter().map(referrers).collect() })
}

fn of_roots(graph: &dyn Graph, targets: &BitSet) -> Result<Rows, Failure> {
    let (mut counts, mut rows) = (BTreeMap::<_, u64>::new(), Rows::new());
    graph
        .roots()
        .iter()
        .filter(|root| targets.contains(root.node))
        .for_each(|root| *counts.entry(root.origin).or_default() += 1);
    for (origin, count) in counts {
        let (named, kind) = (graph.origin(origin)?, Some(graph.root_kind(origin)));
        let row = rows.entry([named.label, named.holder, named.member]).or_insert(Row {
            references: 0,
            objects: 0,
            example: None,
            kind,
        });
        row.references += count;
    }
    Ok(rows)
}

/// In order of holder.
fn pointers(heap: &Heap, targets: &BitSet) -> Result<Vec<Pointer>, Failure> {
    let (graph, paths) = (heap.graph(), heap.paths()?);
    let known = heap.referrers().map(|referrers| {
        BitSet::of(graph.node_count(), targets.iter().flat_map(|node| referrers.of_node(node, paths)))
    });
    let count = |edges: &mut Vec<Edge>| {
        edges.retain(|edge| targets.contains(edge.to));
        edges.sort_unstable_by_key(|edge| (edge.from, edge.slot));
        let fields = edges.chunk_by(|a, b| (a.from, a.slot) == (b.from, b.slot));
        fields
            .map(|edges| Pointer { from: edges[0].from, slot: edges[0].slot, references: edges.len() as u64 })
            .collect::<Vec<_>>()
    };
    let mut pointers = paths.scan_all(graph, known.as_ref().unwrap_or(&paths.reached), count)?.concat();
    // A scan has only the soft references that the search went by.
    let is_untaken = |edge: &&Edge| {
        paths.reached.contains(edge.from) && paths.soft.as_ref().is_none_or(|soft| !soft.holders.contains(edge.from))
    };
    pointers.extend(count(&mut graph.soft_references().iter().filter(is_untaken).copied().collect()));

    pointers.retain(|pointer| graph.types()[graph.type_of(pointer.from) as usize].nature != Nature::Backing);
    pointers.sort_by_key(|pointer| pointer.from);
    Ok(pointers)
}

/// A reference inside a collection, a delegate or an emitter goes under the field that has that, which takes its path.
fn add_fields(graph: &dyn Graph, paths: &Paths, pointers: Vec<Pointer>, rows: &mut Rows) -> Result<(), Failure> {
    let is_inner = |node| {
        matches!(graph.types()[graph.type_of(node) as usize].role, Role::Array | Role::Collection | Role::Delegate)
    };
    let inner =
        BitSet::of(graph.node_count(), pointers.iter().map(|pointer| pointer.from).filter(|&node| is_inner(node)));
    let (mut shapes, mut traced) = (Shapes::new(graph), Vec::new());
    trace(graph, paths, &inner, &mut shapes, |_, shape, node| traced.push((node, shape)))?;
    traced.sort_unstable();

    let (mut groups, mut traced) =
        (FxHashMap::<(Option<ShapeId>, TypeId, Slot), (u64, Count)>::default(), traced.into_iter().peekable());
    for Pointer { from, slot, references } in pointers {
        while traced.next_if(|&(node, _)| node < from).is_some() {}
        let shape = traced.peek().filter(|&&(node, _)| node == from).map(|&(_, shape)| shape);
        let group = groups.entry((shape, graph.type_of(from), slot)).or_insert((0, Count::NONE));
        group.0 += references;
        group.1 += Count::one(from, 0);
    }
    let mut fields = FxHashMap::default();
    for ((shape, type_id, slot), (references, count)) in groups {
        if let std::collections::hash_map::Entry::Vacant(unknown) = fields.entry((type_id, slot)) {
            unknown.insert(graph.field(type_id, slot)?);
        }
        let (field, holder) = (&fields[&(type_id, slot)], &graph.types()[type_id as usize]);
        let owner =
            shape.map(|shape| shapes.path(&Ending { shape, type_id, group: 0, count })).map(|path| {
                match holder.nature {
                    Nature::EventTable if field.access == Access::Member => {
                        format!("event {} of {}", field.name, path.emitter(path.steps.len()))
                    }
                    _ => path.holding_field(path.steps.len()),
                }
            });
        let held_by = match (&field.stands_for, owner) {
            (Some(variable), _) => variable.clone(),
            (_, Some(owner)) => owner,
            _ if holder.role == Role::Globals => field.name.clone(),
            _ => holder.display_name().to_owned() + &field.label(),
        };
        let kind = (field.access == Access::Soft).then_some(RootKind::SoftReference);
        let key = [held_by, holder.display_name().to_owned(), member_name(field)];
        let row = rows.entry(key).or_insert(Row { references: 0, objects: 0, example: Some(count.example), kind });
        (row.references, row.objects) = (row.references + references, row.objects + count.instances);
        row.example = row.example.min(Some(count.example));
    }
    Ok(())
}
