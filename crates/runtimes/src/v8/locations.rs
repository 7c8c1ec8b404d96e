//! Which types are the application's, and where they are, from the script positions in a snapshot.

use firsthand_heap::{Location, Maker, NodeId, Role, Type, TypeId};
use rustc_hash::FxHashMap;

use super::classify::{DETACHED, MODULE_SCOPE, SCOPE, STRING};
use super::file::{EdgeKind, Snapshot};

/// The bracketed types that are a program's values, and not V8's bookkeeping.
const VALUES: [&str; 6] = [STRING, "(number)", "(bigint)", "(symbol)", SCOPE, MODULE_SCOPE];

pub(super) struct Provenance {
    pub(super) makers: Vec<Maker>,
    /// The commonest position of each type's objects in the application's scripts.
    pub(super) locations: FxHashMap<TypeId, Location>,
}

impl Provenance {
    pub(super) fn of(snapshot: &Snapshot<'_>, types: &[Type], type_ids: &[TypeId]) -> Self {
        let (mut files, mut counts) = (FxHashMap::default(), FxHashMap::<_, u64>::default());
        for (node, script, line) in snapshot.locations() {
            if snapshot.is_of_kind(node, "closure") {
                files.entry(script).or_insert_with(|| script_of(snapshot, node).and_then(|url| own_file(&url)));
            }
            *counts.entry((type_ids[node as usize], script, line)).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable_by_key(|&(position, count)| (count, position));
        let located = |((type_id, script, line), _): ((TypeId, u32, u32), u64)| {
            Some((type_id, Location { file: files.get(&script)?.clone()?, line: line.saturating_add(1) }))
        };
        let locations: FxHashMap<_, _> = counts.into_iter().filter_map(located).collect();

        // A browser's own objects are its business, until a script keeps one.
        let (mut is_native, mut is_kept) = (vec![false; types.len()], vec![false; types.len()]);
        for (node, &type_id) in (0..).zip(type_ids) {
            is_native[type_id as usize] |= snapshot.is_of_kind(node, "native");
            let is_table = snapshot.is_of_kind(node, "array");
            if is_table || snapshot.is_of_kind(node, "object") {
                let is_visible = |kind| is_table || !matches!(kind, EdgeKind::Internal | EdgeKind::Hidden);
                for edge in snapshot.strong_edges(node).filter(|edge| is_visible(edge.kind)) {
                    is_kept[type_ids[edge.to as usize] as usize] = true;
                }
            }
        }
        let maker = |(ty, type_id): (&Type, TypeId)| match ty.name.as_str() {
            _ if ty.role == Role::Plain && locations.contains_key(&type_id) => Maker::Application,
            name if name.strip_prefix(DETACHED).is_some_and(|rest| rest.starts_with('<')) => Maker::Generated,
            name if name.starts_with('<') || VALUES.contains(&name) => Maker::Platform,
            name if name.starts_with('(') || (is_native[type_id as usize] && !is_kept[type_id as usize]) => {
                Maker::Runtime
            }
            _ => Maker::Platform,
        };
        Self { makers: types.iter().zip(0..).map(maker).collect(), locations }
    }
}

fn script_of(snapshot: &Snapshot<'_>, function: NodeId) -> Option<String> {
    let follow = |node, names: &[&str]| {
        let mut edges = snapshot.strong_edges(node).filter(|edge| edge.kind == EdgeKind::Internal);
        edges.find(|edge| names.contains(&&*snapshot.strings.get(edge.name))).map(|edge| edge.to)
    };
    let script = follow(follow(function, &["shared"])?, &["script", "script_or_debug_info"])?;
    let name = follow(script, &["name"]).filter(|&name| snapshot.is_of_kind(name, "string"));
    // A name that was put together has no contents in the snapshot, but the script's own node repeats it.
    let name = snapshot.strings.get(snapshot.name(name.unwrap_or(script)));
    Some(name.trim_start_matches("system / Script").trim_start_matches(" / ").to_owned())
}

/// A script's path or address without its query, unless it is the runtime's or a package's.
fn own_file(url: &str) -> Option<String> {
    let is_foreign = ["node:", "data:", "extensions::", "chrome"].iter().any(|scheme| url.starts_with(scheme));
    if url.is_empty() || is_foreign || url.contains("/node_modules/") {
        return None;
    }
    let Some((scheme, rest)) = url.split_once("://") else { return Some(url.to_owned()) };
    let path = rest.split(['?', '#']).next()?;
    let path = if scheme == "file" { path } else { path.split_once('/')?.1 };
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    Some(if path.is_empty() { "/".to_owned() } else { path.into_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_named_by_its_path_alone() {
        let files = ["/app/a.js", "file:///my%20app/a.mjs", "http://me:pw@127.0.0.1:80/js/a.js?key=1"].map(own_file);
        assert_eq!(files.map(Option::unwrap), ["/app/a.js", "/my app/a.mjs", "js/a.js"]);
        assert_eq!(["", "node:events", "/app/node_modules/x/a.js"].map(own_file), [None, None, None]);
    }
}
