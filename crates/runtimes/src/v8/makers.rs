//! Which types are the application's.

use firsthand_heap::{Location, Maker, NodeId, Role, Type};
use rayon::prelude::*;

use super::file::{EdgeKind, Snapshot};
use super::types::{DETACHED, MODULE_SCOPE, SCOPE, STRING, Types};

/// The bracketed types that are a program's values, and not V8's bookkeeping.
const VALUES: [&str; 6] = [STRING, "(number)", "(bigint)", "(symbol)", SCOPE, MODULE_SCOPE];

/// By type. `locations` has one for each type that the application's scripts define.
pub(super) fn makers(snapshot: &Snapshot<'_>, types: &Types, locations: &[Option<Location>]) -> Vec<Maker> {
    let is_browsers = browsers_own(snapshot, types);
    let maker = |(index, ty): (usize, &Type)| match ty.name.as_str() {
        name if name.strip_prefix(DETACHED).is_some_and(|rest| rest.starts_with('<')) => Maker::Generated,
        _ if ty.label.is_some() && locations[index].is_some() => Maker::Generated,
        _ if ty.role == Role::Plain && locations[index].is_some() => Maker::Application,
        name if name.starts_with('<') || VALUES.contains(&name) => Maker::Platform,
        name if name.starts_with('(') || is_browsers[index] => Maker::Runtime,
        _ => Maker::Platform,
    };
    types.all.iter().enumerate().map(maker).collect()
}

/// A browser's own objects are its business, until a script keeps one.
fn browsers_own(snapshot: &Snapshot<'_>, types: &Types) -> Vec<bool> {
    let [native, array, object] = ["native", "array", "object"].map(|name| snapshot.kind_named(name));
    let mut is_browsers = vec![false; types.all.len()];
    let nodes = (0..snapshot.node_count() as NodeId).into_par_iter().with_min_len(1 << 14);
    for node in nodes.clone().filter(|&node| Some(snapshot.kind(node)) == native).collect::<Vec<_>>() {
        let type_id = types.of_nodes[node as usize] as usize;
        is_browsers[type_id] = !types.all[type_id].name.starts_with('(');
    }
    if is_browsers.contains(&true) {
        let holders = nodes.filter(|&node| [array, object].contains(&Some(snapshot.kind(node))));
        let kept = holders.flat_map_iter(|node| {
            let is_table = Some(snapshot.kind(node)) == array;
            let visible = snapshot
                .strong_edges(node)
                .filter(move |edge| is_table || !matches!(edge.kind, EdgeKind::Internal | EdgeKind::Hidden));
            visible.map(|edge| types.of_nodes[edge.to as usize] as usize).filter(|&type_id| is_browsers[type_id])
        });
        kept.collect::<Vec<_>>().into_iter().for_each(|type_id| is_browsers[type_id] = false);
    }
    is_browsers
}
