//! The type of each node. A snapshot has only a kind and a name, and often the name is data.

use firsthand_heap::{NodeId, Role, Type, TypeId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{EdgeKind, RawEdge, Snapshot};

pub(super) const SCOPE: &str = "(scope)";
pub(super) const MODULE_SCOPE: &str = "(module scope)";
pub(super) const STRING: &str = "(string)";
pub(super) const DETACHED: &str = "Detached ";
const INTERNAL_ARRAY: &str = "(array)";

/// What V8's, Node's and Blink's own types are. Any other is plain.
const ROLES: [(Role, &[&str]); 5] = [
    (Role::Array, &["Array", INTERNAL_ARRAY, "InternalNode"]),
    (Role::Collection, &["Map", "Set", "WeakMap", "WeakSet", "SafeMap", "SafeSet", "TimersList", "PriorityQueue"]),
    (
        Role::Delegate,
        &["Listener", "EventListener", "RegisteredEventListener", "V8EventListener", "V8EventHandlerNonNull"],
    ),
    (Role::Timer, &["Timeout", "Immediate", "DOMTimer", "ScheduledAction"]),
    (Role::Untyped, &["Object", "Function", SCOPE]),
];

/// What the references to a node say about it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Ordinary,
    /// It bears the name of its base class, and is no instance of that.
    Prototype,
    /// The `_events` of one of Node's emitters.
    Listeners,
    ModuleScope,
    Detached,
}

/// The name of each variable that an ES module exports, by the cell that has its value.
pub(super) type Exports = FxHashMap<NodeId, u32>;

/// The types, and each node's.
pub(super) fn classify(snapshot: &Snapshot<'_>, is_node: bool) -> (Vec<Type>, Vec<TypeId>, Exports) {
    let mut uses = vec![Use::Ordinary; snapshot.node_count()];
    for (node, found) in special_uses(snapshot, is_node) {
        uses[node as usize] = found;
    }
    mark_detached(snapshot, &mut uses);
    let exports = exports(snapshot);
    exports.keys().for_each(|&cell| uses[cell as usize] = Use::ModuleScope);

    let is_named: Vec<_> =
        snapshot.node_kinds.iter().map(|kind| ["object", "native", "hidden"].contains(&kind.as_str())).collect();
    let (mut types, mut by_key, mut by_type) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    let type_of = |node: NodeId| {
        let (kind, used_as) = (snapshot.kind(node), uses[node as usize]);
        let name = if is_named[kind as usize] { snapshot.name(node) } else { u32::MAX };
        *by_key.entry((kind, name, used_as)).or_insert_with(|| {
            let ty = describe(snapshot, node, used_as);
            *by_type.entry((ty.name.clone(), ty.role)).or_insert_with(|| {
                types.push(ty);
                types.len() as TypeId - 1
            })
        })
    };
    let type_ids = (0..snapshot.node_count() as NodeId).map(type_of).collect();
    (types, type_ids, exports)
}

/// A module has a table in which each exported name comes just before its cell.
fn exports(snapshot: &Snapshot<'_>) -> Exports {
    let is_named = |node, name: &[u8]| snapshot.strings.raw(snapshot.name(node)) == name;
    let hidden = snapshot.kind_named("hidden");
    let is_module =
        |&node: &NodeId| Some(snapshot.kind(node)) == hidden && is_named(node, b"system / SourceTextModule");
    let parts = (0..snapshot.node_count() as NodeId).filter(is_module).flat_map(|module| snapshot.strong_edges(module));
    let tables: FxHashSet<_> = parts.map(|edge| edge.to).filter(|&part| snapshot.is_of_kind(part, "array")).collect();
    let pairs =
        tables.into_iter().flat_map(|table| snapshot.strong_edges(table).zip(snapshot.strong_edges(table).skip(1)));
    let mut found: Vec<_> = pairs
        .filter(|(name, cell)| snapshot.is_of_kind(name.to, "string") && is_named(cell.to, b"system / Cell"))
        .map(|(name, cell)| (cell.to, snapshot.name(name.to)))
        .collect();
    // One cell can be exported under several names.
    found.sort_unstable();
    found.into_iter().collect()
}

fn special_uses(snapshot: &Snapshot<'_>, is_node: bool) -> Vec<(NodeId, Use)> {
    let index_of = |text: &str| {
        (0..snapshot.strings.len() as u32)
            .into_par_iter()
            .find_first(|&index| snapshot.strings.raw(index) == text.as_bytes())
    };
    let [prototype, events, previous, scripts] =
        ["prototype", "_events", "previous", "script_context_table"].map(index_of);
    let use_by = |node: NodeId, RawEdge { kind, name, to }: RawEdge| match kind {
        EdgeKind::Property if Some(name) == prototype && snapshot.is_of_kind(node, "closure") => {
            Some((to, Use::Prototype))
        }
        EdgeKind::Property if Some(name) == events => Some((to, Use::Listeners)),
        // In Node, only a module's scope lies directly in the global one.
        EdgeKind::Internal if is_node && Some(name) == previous => {
            is_realm(snapshot, to).then_some((node, Use::ModuleScope))
        }
        _ => None,
    };
    let nodes = (0..snapshot.node_count() as NodeId).into_par_iter().with_min_len(1 << 14);
    // The top-level `let` and `const` of a page's scripts.
    let is_script_table = |edge: &RawEdge| edge.kind == EdgeKind::Internal && Some(edge.name) == scripts;
    let tables = nodes
        .clone()
        .filter(|&node| is_realm(snapshot, node))
        .flat_map_iter(|realm| snapshot.strong_edges(realm).filter(is_script_table));
    let script_scopes =
        tables.flat_map_iter(|table| snapshot.strong_edges(table.to)).map(|scope| (scope.to, Use::ModuleScope));
    let uses = nodes.flat_map_iter(|node| snapshot.strong_edges(node).filter_map(move |edge| use_by(node, edge)));
    uses.chain(script_scopes).filter(|&(node, _)| snapshot.is_of_kind(node, "object")).collect()
}

/// Whether it is what has the globals of a page, a worker or a Node process.
pub(super) fn is_realm(snapshot: &Snapshot<'_>, node: NodeId) -> bool {
    // It has hundreds of edges, which is quicker to see than its name.
    snapshot.edge_numbers(node).len() > 32
        && !snapshot.is_of_kind(node, "string")
        && snapshot.strings.raw(snapshot.name(node)).starts_with(b"system / NativeContext")
}

/// Only a DOM node that a script has seen has a state. The others take that of one that leads to them.
fn mark_detached(snapshot: &Snapshot<'_>, uses: &mut [Use]) {
    const ATTACHED: u32 = 1;
    const DETACHED: u32 = 2;
    let with_state = |state| {
        (0..snapshot.node_count() as NodeId).filter(|&node| snapshot.detachedness(node) == state).collect::<Vec<_>>()
    };
    let detached = with_state(DETACHED);
    if detached.is_empty() {
        return;
    }
    let mut has_state = vec![false; snapshot.node_count()];
    for (mut unvisited, used_as) in [(with_state(ATTACHED), Use::Ordinary), (detached, Use::Detached)] {
        while let Some(node) = unvisited.pop() {
            uses[node as usize] = used_as;
            for RawEdge { to, .. } in snapshot.strong_edges(node).filter(|edge| edge.kind != EdgeKind::Hidden) {
                let is_unknown = snapshot.detachedness(to) == 0 && snapshot.is_of_kind(to, "native");
                if is_unknown && !std::mem::replace(&mut has_state[to as usize], true) {
                    unvisited.push(to);
                }
            }
        }
    }
}

fn describe(snapshot: &Snapshot<'_>, node: NodeId, used_as: Use) -> Type {
    let name = match snapshot.node_kinds[snapshot.kind(node) as usize].as_str() {
        "object" | "native" | "hidden" => without_data(&snapshot.strings.get(snapshot.name(node))),
        "string" | "concatenated string" | "sliced string" => STRING.to_owned(),
        "closure" => "Function".to_owned(),
        "regexp" => "RegExp".to_owned(),
        "code" => "(compiled code)".to_owned(),
        "synthetic" => "(roots)".to_owned(),
        other => format!("({other})"),
    };
    let listed = |name: &str| {
        let (is_blinks, name) = (name.starts_with("blink::"), name.trim_start_matches("blink::"));
        let is_backing = ["Heap", "BasicHeap"].iter().any(|prefix| name.starts_with(prefix)) && is_blinks;
        ROLES
            .iter()
            .find(|(_, names)| names.contains(&name))
            .map_or(if is_backing { Role::Array } else { Role::Plain }, |&(role, _)| role)
    };
    match used_as {
        Use::Prototype => Type { name: "(prototype)".to_owned(), role: Role::Untyped },
        Use::Listeners => Type { name, role: Role::Delegate },
        Use::ModuleScope => Type { name: MODULE_SCOPE.to_owned(), role: Role::Globals },
        // Node marks some of its own objects so, and they are no part of a document.
        Use::Detached
            if listed(&name) == Role::Plain && !name.starts_with(DETACHED) && !name.starts_with("(native ") =>
        {
            Type { name: format!("{DETACHED}{name}"), role: Role::Plain }
        }
        Use::Ordinary | Use::Detached => Type { role: listed(&name), name },
    }
}

/// Drops an element's attributes, a window's address and a C++ template's arguments.
fn without_data(name: &str) -> String {
    let (prefix, name) = name.strip_prefix(DETACHED).map_or(("", name), |rest| (DETACHED, rest));
    let mut parts = name.split(" / ");
    match (parts.next().unwrap_or_default(), parts.next()) {
        ("system", Some(inner)) if inner.starts_with("Context") => SCOPE.to_owned(),
        ("system", Some(inner)) => format!("(system {inner})"),
        ("Node", Some(inner)) => format!("(native {inner})"),
        ("" | "system", _) => "(system)".to_owned(),
        (element, _) if element.starts_with('<') => {
            format!("{prefix}{}>", element.split([' ', '>']).next().unwrap_or_default())
        }
        (template, _) if template.contains("::") => template.split('<').next().unwrap_or_default().to_owned(),
        (first, _) => format!("{prefix}{}", first.split(" [JSGlobal").next().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_no_data() {
        let names = [
            "<a href=\"x / y\">",
            "Detached <p id=\"secret\">",
            "Window / https://shop.test/?key=1",
            "system / Context / scope @7",
        ];
        assert_eq!(names.map(without_data), ["<a>", "Detached <p>", "Window", SCOPE]);
    }
}
