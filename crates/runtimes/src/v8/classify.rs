//! Which nodes are of one type. A snapshot has only a kind and a name for each, and often the name is data.

use firsthand_heap::{NodeId, TypeId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{EdgeKind, RawEdge, Snapshot};

const NONE: u32 = u32::MAX;
/// More prototypes of one name than this are instances that others inherit from, and may well be a leak.
const MAX_LAYERS: usize = 8;

/// What the references to a node say about it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Ordinary,
    /// It bears the name of its base class, and is no instance of that.
    Prototype,
    /// The `_events` of one of Node's emitters.
    Listeners,
    ModuleScope,
    Detached,
    /// It stores an object's properties or elements, which the snapshot gives to that object as well.
    Backing,
}

/// The name of each variable that an ES module exports, by the cell that has its value.
pub(super) type Exports = FxHashMap<NodeId, u32>;

/// The nodes, divided into classes whose members are surely of one type.
pub(super) struct Classes {
    /// The first node of each.
    pub(super) examples: Vec<(NodeId, Use)>,
    /// By node, an index into `examples`.
    pub(super) of_nodes: Vec<TypeId>,
    pub(super) exports: Exports,
}

pub(super) fn classify(snapshot: &Snapshot<'_>, is_node: bool) -> Classes {
    let index_of = |text: &str| {
        let indexes = (0..snapshot.strings.len() as u32).into_par_iter();
        indexes.find_first(|&index| snapshot.strings.raw(index) == text.as_bytes())
    };
    let [proto, scope_info, function] = ["__proto__", "scope_info", "function"].map(index_of);
    let mut uses = vec![Use::Ordinary; snapshot.node_count()];
    for (node, found) in special_uses(snapshot, is_node, index_of) {
        uses[node as usize] = found;
    }
    mark_layers(snapshot, &mut uses, index_of);
    mark_detached(snapshot, &mut uses);
    let exports = exports(snapshot);
    exports.keys().for_each(|&cell| uses[cell as usize] = Use::ModuleScope);

    let kinds_of =
        |names: &[&str]| snapshot.node_kinds.iter().map(|kind| names.contains(&kind.as_str())).collect::<Vec<_>>();
    let (is_named, has_prototype) =
        (kinds_of(&["object", "native", "hidden"]), kinds_of(&["object", "native", "closure", "regexp"]));
    // An object's prototype, what describes a scope's variables, or the code that a generator runs.
    let template = |node: NodeId| {
        let is_template = |edge: &RawEdge| match edge.kind {
            EdgeKind::Property => Some(edge.name) == proto,
            kind => kind == EdgeKind::Internal && [scope_info, function].contains(&Some(edge.name)),
        };
        let edges = has_prototype[snapshot.kind(node) as usize].then(|| snapshot.strong_edges(node));
        let code =
            |edge: RawEdge| (Some(edge.name) == function).then(|| snapshot.internal(edge.to, "shared")).flatten();
        edges.and_then(|mut edges| edges.rfind(is_template)).map_or(NONE, |edge| code(edge).unwrap_or(edge.to))
    };
    let nodes = (0..snapshot.node_count() as NodeId).into_par_iter().with_min_len(1 << 14);
    let mut of_nodes: Vec<_> = nodes.map(template).collect();

    let (mut examples, mut by_key, closure) = (Vec::new(), FxHashMap::default(), snapshot.kind_named("closure"));
    for (node, class) in (0..).zip(&mut of_nodes) {
        let (kind, used_as) = (snapshot.kind(node), uses[node as usize]);
        let name = match is_named[kind as usize] {
            true => snapshot.name(node),
            false if Some(kind) == closure => snapshot.internal(unbound(snapshot, node), "shared").unwrap_or(NONE),
            false => NONE,
        };
        *class = *by_key.entry((kind << 3 | used_as as u32, name, *class)).or_insert_with(|| {
            examples.push((node, used_as));
            examples.len() as TypeId - 1
        });
    }
    Classes { examples, of_nodes, exports }
}

/// The function that `bind` was called on, or else the closure itself.
pub(super) fn unbound(snapshot: &Snapshot<'_>, closure: NodeId) -> NodeId {
    let targets = std::iter::successors(Some(closure), |&function| snapshot.internal(function, "bound_function"));
    targets.take(16).last().unwrap_or(closure)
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

fn special_uses(snapshot: &Snapshot<'_>, is_node: bool, index_of: impl Fn(&str) -> Option<u32>) -> Vec<(NodeId, Use)> {
    let [prototype, events, previous, scripts, elements, properties, arguments] =
        ["prototype", "_events", "previous", "script_context_table", "elements", "properties", "Arguments"]
            .map(&index_of);
    let [object, closure] = ["object", "closure"].map(|name| snapshot.kind_named(name));
    let use_by = |node: NodeId, RawEdge { kind, name, to }: RawEdge| match kind {
        EdgeKind::Property if Some(name) == prototype && snapshot.is_of_kind(node, "closure") => {
            Some((to, Use::Prototype))
        }
        EdgeKind::Property if Some(name) == events => Some((to, Use::Listeners)),
        // In Node, only a module's scope lies directly in the global one.
        EdgeKind::Internal if is_node && Some(name) == previous => {
            let has_variables = || snapshot.strong_edges(node).any(|edge| edge.kind == EdgeKind::Variable);
            (is_realm(snapshot, to) && has_variables()).then_some((node, Use::ModuleScope))
        }
        // V8 does not list the elements of an `arguments` object.
        EdgeKind::Internal if [elements, properties].contains(&Some(name)) => (Some(snapshot.name(node)) != arguments
            && [object, closure].contains(&Some(snapshot.kind(node))))
        .then_some((to, Use::Backing)),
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
    // A browser copies each new wrapper from an empty one, which it keeps in a table.
    let cache = (!is_node).then(|| index_of("blink::V8PerContextData")).flatten();
    let caches = nodes
        .clone()
        .filter(|&node| Some(snapshot.name(node)) == cache)
        .flat_map_iter(|cache| snapshot.strong_edges(cache));
    let tables = caches.filter(|edge| snapshot.name_of(edge.to).contains("Backing"));
    let templates =
        tables.flat_map_iter(|table| snapshot.strong_edges(table.to)).map(|template| (template.to, Use::Prototype));
    let uses = nodes.flat_map_iter(|node| snapshot.strong_edges(node).filter_map(move |edge| use_by(node, edge)));
    uses.chain(script_scopes)
        .chain(templates)
        .filter(|&(node, used_as)| (Some(snapshot.kind(node)) == object) != (used_as == Use::Backing))
        .collect()
}

/// A library may put a prototype of its own between a class and its instances, as Express does for requests. No
/// constructor leads to that one, but V8 gives each object that has served as a prototype a hidden class that says so.
fn mark_layers(snapshot: &Snapshot<'_>, uses: &mut [Use], index_of: impl Fn(&str) -> Option<u32>) {
    let ([map, info], object) = (["map", "prototype_info"].map(index_of), snapshot.kind_named("object"));
    let follow = |node, name| {
        snapshot.strong_edges(node).rfind(|edge| edge.kind == EdgeKind::Internal && Some(edge.name) == name)
    };
    let is_layer = |&node: &NodeId| {
        Some(snapshot.kind(node)) == object
            && uses[node as usize] == Use::Ordinary
            && follow(node, map).is_some_and(|map| follow(map.to, info).is_some())
    };
    let mut layers: Vec<_> =
        (0..snapshot.node_count() as NodeId).into_par_iter().with_min_len(1 << 14).filter(is_layer).collect();
    layers.sort_by_key(|&node| snapshot.name(node));
    for alike in layers.chunk_by(|&a, &b| snapshot.name(a) == snapshot.name(b)) {
        // A global object is a prototype too, and has no class's name.
        let name = snapshot.name_of(alike[0]);
        if alike.len() <= MAX_LAYERS && name.starts_with(char::is_uppercase) && !name.contains(' ') && name != "Object"
        {
            alike.iter().for_each(|&node| uses[node as usize] = Use::Prototype);
        }
    }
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
