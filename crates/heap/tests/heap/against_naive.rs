//! Random graphs, against a search that is too simple to be wrong.

use firsthand_heap::{CensusQuery, Graph, NodeId, Reference, RootsQuery};
use firsthand_record::heap::RootKind;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::builder::{Heap, OBJECT_BYTES};

const TYPES: [&str; 7] = ["View", "A", "B", "Action", "List", "Timer", "A[]"];

fn heaps(max_nodes: u32) -> impl Strategy<Value = Heap> {
    let parts = (1..max_nodes).prop_flat_map(|count| {
        let edges = prop::collection::vec((0..count, 0..count, prop::bool::weighted(0.1)), 0..3 * count as usize);
        let roots = prop::collection::vec((0..count, any::<bool>()), 0..6);
        (prop::collection::vec(0..TYPES.len(), count as usize), edges, roots)
    });
    parts.no_shrink().prop_map(|(types, edges, roots)| {
        let mut heap = Heap::new();
        for index in types {
            heap.object(TYPES[index]);
        }
        for (from, to, is_from_hub) in edges {
            heap.link(if is_from_hub { from % 3 } else { from }, ["x", "y", "Base.z"][to as usize % 3], to);
        }
        for (node, is_durable) in roots {
            heap.hold(if is_durable { RootKind::GcHandle } else { RootKind::Stack }, "root", node);
        }
        heap
    })
}

/// Long chains with short cuts and with edges far back, on which hoisting runs out of its budget.
fn deep_heaps() -> impl Strategy<Value = Heap> {
    prop::collection::vec((1..4_u32, 0..30_u32), 2000..3000).no_shrink().prop_map(|links| {
        let mut heap = Heap::new();
        let nodes: Vec<_> = (0..links.len()).map(|index| heap.object(TYPES[index % 3])).collect();
        for (&node, (ahead, back)) in nodes.iter().zip(links) {
            for to in [node + 1, node + ahead, back + 1].into_iter().filter(|&to| to < nodes.len() as NodeId) {
                heap.link(node, "x", to);
            }
        }
        heap.hold(RootKind::GcHandle, "root", 0);
        heap
    })
}

impl std::fmt::Debug for Heap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a heap of {} nodes", self.nodes.len())
    }
}

/// The nodes that can be reached without entering one that is `avoided`.
fn reach(heap: &Heap, is_durable_only: bool, avoided: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
    let roots = heap.roots.iter().filter(|root| !is_durable_only || heap.root_kind(root.origin).is_durable());
    let mut stack: Vec<_> = roots.map(|root| root.node).collect();
    let (mut seen, mut reached) = (vec![false; heap.nodes.len()], Vec::new());
    while let Some(node) = stack.pop() {
        if !avoided(node) && !std::mem::replace(&mut seen[node as usize], true) {
            reached.push(node);
            stack.extend(heap.edges[node as usize].iter().map(|&(_, to)| to));
        }
    }
    reached
}

fn without(heap: &Heap, references: &[Reference]) -> Heap {
    let mut heap = heap.clone();
    for reference in references {
        match *reference {
            Reference::Root(root) => heap.roots.retain(|other| *other != root),
            Reference::Field(node, slot) => heap.edges[node as usize].retain(|&(other, _)| other != slot),
            Reference::Contents(node) => heap.edges[node as usize].clear(),
        }
    }
    heap
}

/// Removes each holder, and then all of them, and counts what is left.
fn check_holders(heap: &Heap, is_view: impl Fn(NodeId) -> bool) {
    let query = RootsQuery::of("View");
    let (roots, references) = firsthand_heap::roots_with_references(&heap.open(), &query).unwrap();
    let retained = |heap: &Heap| reach(heap, true, |_| false).into_iter().filter(|&node| is_view(node)).count() as u64;
    for (holder, references) in roots.holders.iter().zip(&references) {
        assert_eq!(holder.frees_alone, retained(heap) - retained(&without(heap, references)), "{holder:?}");
    }
    assert!(roots.scope.holders_complete || heap.nodes.len() > 1000);
    assert_eq!(roots.scope.holders_complete, retained(&without(heap, &references.concat())) == 0);

    let prepared = heap.open();
    prepared.prepare().unwrap();
    assert_eq!(firsthand_heap::roots(&prepared, &query).unwrap(), roots);

    let reachable = reach(heap, false, |_| false);
    let edges = reachable.iter().flat_map(|&node| &heap.edges[node as usize]).map(|&(_, to)| to);
    let expected = edges.chain(heap.roots.iter().map(|root| root.node)).filter(|&to| is_view(to)).count() as u64;
    for opened in [&heap.open(), &prepared] {
        let subject = firsthand_heap::Subject::Type("View".into(), query.matching);
        assert_eq!(firsthand_heap::holders(opened, &subject, 0).unwrap().scope.references, expected);
    }
}

fn check(heap: &Heap) {
    let is_view = |node: NodeId| heap.types()[heap.type_of(node) as usize].name == "View";
    let views = |nodes: &[NodeId]| nodes.iter().filter(|&&node| is_view(node)).count() as u64;
    let (durable, reachable) = (reach(heap, true, |_| false), reach(heap, false, |_| false));

    let roots = heap.ask("View");
    assert_eq!(roots.scope.instances_on_heap, views(&Vec::from_iter(0..heap.nodes.len() as NodeId)));
    assert_eq!(roots.scope.instances_durably_retained, views(&durable));
    assert_eq!([roots.scope.instances_reachable, roots.scope.paths_resolved], [views(&reachable); 2]);
    assert_eq!(roots.retained[0].bytes, (durable.len() - reach(heap, true, is_view).len()) as u64 * OBJECT_BYTES);

    check_holders(heap, is_view);

    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(alone.install(|| heap.ask("View")), roots);

    // An object retains what becomes unreachable without it.
    let opened = heap.open();
    for node in (0..heap.nodes.len() as NodeId).step_by(1 + heap.nodes.len() / 50) {
        let freed = (reachable.len() - reach(heap, false, |other| other == node).len()) as u64 * OBJECT_BYTES;
        assert_eq!(opened.retained_bytes(node).unwrap(), (freed > 0).then_some(freed), "node {node}");
    }
    let suspects = firsthand_heap::suspects(&opened, usize::MAX).unwrap();
    assert_eq!(suspects.suspects.len() as u64, suspects.scope.suspects_found);
    let own: u64 = suspects.suspects.iter().filter_map(|suspect| suspect.own_bytes).sum();
    assert_eq!(own + suspects.scope.bytes_in_no_listed_suspect, reachable.len() as u64 * OBJECT_BYTES);
    // What is in no suspect comes in parts below the threshold: one for each type, and one for each large object.
    let threshold = suspects.scope.threshold_bytes;
    let large = reachable.iter().filter(|&&node| opened.retained_bytes(node).unwrap() > Some(threshold)).count();
    assert!(suspects.scope.bytes_in_no_listed_suspect <= (TYPES.len() + large) as u64 * threshold);
    let picture = firsthand_heap::picture(&opened).unwrap();
    let mut inside = vec![0; picture.len()];
    picture[1..].iter().for_each(|drawn| inside[drawn.parent] += drawn.retained_bytes);
    assert!(picture.iter().zip(inside).all(|(drawn, inside)| inside <= drawn.retained_bytes));

    let query = CensusQuery { top: 9, limits: vec![("View".into(), 0)], ..CensusQuery::default() };
    let scope = firsthand_heap::census(&opened, &query).unwrap().scope;
    assert_eq!([scope.objects_reachable, scope.limits[0].count], [reachable.len() as u64, views(&reachable)]);
    assert_eq!(scope.bytes_on_heap, heap.nodes.len() as u64 * OBJECT_BYTES);
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn small_graphs(heap in heaps(40)) {
        check(&heap);
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn graphs_too_deep_to_hoist(heap in deep_heaps()) {
        check(&heap);
    }

    #[test]
    fn graphs_wide_enough_to_divide(heap in heaps(30_000)) {
        check(&heap);
    }
}
