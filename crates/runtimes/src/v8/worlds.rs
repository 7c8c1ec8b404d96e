//! The objects that a script which drives a page has in worlds of its own.
//!
//! Playwright and Puppeteer run their helpers in an isolated world, with a new one for each connection, and the
//! browser keeps those for as long as the document. The page's own realms are those that have our probe.

use firsthand_heap::{BitSet, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::classify::is_realm;
use super::file::Snapshot;

const PROBE: &[u8] = b"FirsthandProbe";

/// None if the snapshot has no realm without the probe, or none with it, as a worker's has not.
pub(super) fn of_drivers(snapshot: &Snapshot<'_>) -> Option<BitSet> {
    let nodes = || 0..snapshot.node_count() as NodeId;
    let kinds = ["object", "closure"].map(|name| snapshot.kind_named(name));
    let objects = || nodes().filter(|&node| kinds.contains(&Some(snapshot.kind(node))));
    // An object's map has a map of its own, of which each realm has one.
    let realm_of = |map| snapshot.internal(snapshot.internal(map, "map")?, "native_context");
    let probes = objects().filter(|&node| snapshot.strings.raw(snapshot.name(node)) == PROBE);
    let own: FxHashSet<_> = probes.filter_map(|probe| realm_of(snapshot.internal(probe, "map")?)).collect();
    let others: FxHashSet<_> = nodes().filter(|&node| is_realm(snapshot, node) && !own.contains(&node)).collect();
    if own.is_empty() || others.is_empty() {
        return None;
    }
    let (mut foreign, mut by_map) = (BitSet::new(snapshot.node_count()), FxHashMap::default());
    let mut is_foreign =
        |map| *by_map.entry(map).or_insert_with(|| realm_of(map).is_some_and(|realm| others.contains(&realm)));
    let members = objects().filter(|&node| snapshot.internal(node, "map").is_some_and(&mut is_foreign));
    members.chain(others.iter().copied()).for_each(|node| _ = foreign.insert(node));
    Some(foreign)
}
