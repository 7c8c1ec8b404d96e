//! Snapshots with one of each thing that the reader looks for.

use serde_json::json;

const NODE_KINDS: [&str; 8] = ["hidden", "array", "string", "object", "code", "closure", "native", "synthetic"];
const EDGE_KINDS: [&str; 7] = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"];
const NODE_FIELDS: [&str; 5] = ["type", "name", "self_size", "edge_count", "detachedness"];

/// Its kind, its name, and the kind, name and target of each edge.
type Node<'a> = (&'a str, &'a str, &'a [(&'a str, &'a str, usize)]);

pub fn seeds() -> Vec<Vec<u8>> {
    let realm =
        [&[("internal", "script_context_table", 7), ("property", "cart", 3)][..], &[("hidden", "", 3); 31]].concat();
    let program: &[Node<'_>] = &[
        ("synthetic", "", &[("element", "", 1), ("shortcut", "global", 2)]),
        ("synthetic", "Node / Realm", &[("element", "", 4), ("weak", "", 13), ("internal", "DevTools console", 11)]),
        ("hidden", "system / NativeContext", &realm),
        ("object", "Cart", &[("property", "_events", 5), ("property", "items", 6), ("property", "next", 13)]),
        ("closure", "Cart", &[("internal", "shared", 9), ("property", "prototype", 3), ("internal", "context", 8)]),
        ("object", "Object", &[("property", "user-17", 4), ("internal", "1 / part of key", 13)]),
        ("object", "Map", &[("internal", "table", 7)]),
        ("array", "", &[("internal", "0", 8), ("hidden", "", 14), ("hidden", "", 15)]),
        ("object", "system / Context", &[("internal", "previous", 2), ("context", "view", 11)]),
        ("code", "Cart", &[("internal", "script", 10)]),
        ("code", "system / Script / file:///a%20b.js", &[]),
        ("native", "<p id=\"a\">", &[("element", "", 12)]),
        ("native", "blink::HeapVector<T>", &[("element", "", 3)]),
        ("object", "Timeout", &[("property", "next", 3)]),
        ("string", "caf\u{e9}\n", &[]),
        ("string", "caf\u{e9}\n", &[]),
    ];
    let list: &[Node<'_>] = &[
        ("synthetic", "", &[("element", "", 1), ("element", "", 5)]),
        ("object", "Link", &[("property", "next", 2)]),
        ("object", "Link", &[("property", "next", 3), ("property", "back", 1)]),
        ("object", "Array", &[("element", "", 4), ("element", "", 2)]),
        ("closure", "f", &[("context", "x", 1)]),
        ("synthetic", "(Stack roots)", &[("element", "", 3)]),
    ];
    vec![snapshot(program), snapshot(list)]
}

fn snapshot(graph: &[Node<'_>]) -> Vec<u8> {
    let (mut strings, mut nodes, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    let mut string = |text| {
        strings.iter().position(|known| *known == text).unwrap_or_else(|| {
            strings.push(text);
            strings.len() - 1
        })
    };
    let number = |kinds: &[&str], kind| kinds.iter().position(|known| *known == kind).unwrap();
    for &(kind, name, own) in graph {
        nodes.extend([number(&NODE_KINDS, kind), string(name), 32, own.len(), 2 * usize::from(name.starts_with('<'))]);
        for &(kind, name, to) in own {
            edges.extend([number(&EDGE_KINDS, kind), string(name), to * NODE_FIELDS.len()]);
        }
    }
    let meta = json!({
        "node_fields": NODE_FIELDS,
        "node_types": [NODE_KINDS],
        "edge_fields": ["type", "name_or_index", "to_node"],
        "edge_types": [EDGE_KINDS],
        "location_fields": ["object_index", "script_id", "line"],
    });
    let header = json!({ "meta": meta, "node_count": graph.len(), "edge_count": edges.len() / 3 });
    let locations = [3 * NODE_FIELDS.len(), 1, 7, 4 * NODE_FIELDS.len(), 1, 7];
    json!({ "snapshot": header, "nodes": nodes, "edges": edges, "locations": locations, "strings": strings })
        .to_string()
        .into()
}
