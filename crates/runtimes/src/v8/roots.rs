//! The roots, which a snapshot hangs below made-up nodes such as `(GC roots)`.

use firsthand_heap::{BitSet, NodeId, Root};
use firsthand_record::heap::RootKind;

use super::classify::is_realm;
use super::file::{EdgeKind, RawEdge, Snapshot};

const TRANSIENT: [&str; 5] =
    ["(Stack roots)", "(Handle scope)", "(Relocatable)", "C++ native stack roots", "(Micro tasks)"];
/// The collector clears these tables rather than keep what is in them.
const WEAK: [&str; 3] = ["(Internalized strings)", "(External strings)", "(Weak roots)"];

/// How the name of a handle that a debugger holds ends.
const DEBUGGERS: &[u8] = b"DevTools console";

/// The roots, and the kind and label of each origin.
///
/// `is_driven` leaves out a debugger's handles, with which WebDriver keeps every element that it has pressed.
pub(super) fn find(snapshot: &Snapshot<'_>, is_driven: bool) -> (Vec<Root>, Vec<(RootKind, String)>) {
    const REALM: u32 = 0;
    let (mut roots, mut origins) = (Vec::new(), vec![(RootKind::StaticField, "global scope".to_owned())]);
    let is_drivers = |edge: &RawEdge| {
        is_driven && edge.kind == EdgeKind::Internal && snapshot.strings.raw(edge.name).ends_with(DEBUGGERS)
    };
    let mut seen = BitSet::new(snapshot.node_count());
    let mut groups = std::collections::VecDeque::from([0 as NodeId]);
    seen.insert(0);
    while let Some(group) = groups.pop_front() {
        let name = snapshot.strings.get(snapshot.name(group));
        let origin = origins.len() as u32;
        origins.push(match &*name {
            // A worker thread's root has no name either.
            _ if group == 0 || name.is_empty() => (RootKind::StaticField, "globalThis".to_owned()),
            name if TRANSIENT.contains(&name) => (RootKind::Stack, name.to_owned()),
            name => (RootKind::GcHandle, name.split(" / ").take(2).collect::<Vec<_>>().join(" / ")),
        });
        for edge in snapshot.strong_edges(group).filter(|edge| !WEAK.contains(&&*name) && !is_drivers(edge)) {
            if !snapshot.is_of_kind(edge.to, "synthetic") {
                let is_realm = origins[origin as usize].0.is_durable() && is_realm(snapshot, edge.to);
                roots.push(Root { node: edge.to, origin: if is_realm { REALM } else { origin } });
            } else if seen.insert(edge.to) {
                groups.push_back(edge.to);
            }
        }
        // It has no edges in the graph, and is a root only so as not to count as garbage.
        roots.push(Root { node: group, origin });
    }
    (roots, origins)
}
