//! Each of Node's threads has a heap of its own. This joins their snapshots into one.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Strings stay as they are written, since they need not be valid Unicode.
#[derive(Serialize, Deserialize)]
struct Snapshot<'a> {
    snapshot: Value,
    nodes: Vec<u64>,
    edges: Vec<u64>,
    #[serde(default)]
    locations: Vec<i64>,
    #[serde(borrow)]
    strings: Vec<&'a RawValue>,
}

/// The root of each later snapshot hangs below that of the first.
pub(super) fn join(threads: &[File], output: &File) -> io::Result<()> {
    let texts = threads.iter().map(firsthand_sys::Bytes::map).collect::<io::Result<Vec<_>>>()?;
    let mut snapshots = texts.iter().map(|text| serde_json::from_slice::<Snapshot<'_>>(text));
    let mut whole = snapshots.next().ok_or(io::ErrorKind::InvalidInput)??;
    for other in snapshots {
        whole.add(other?).ok_or_else(|| io::Error::other("a worker's snapshot has an unknown layout"))?;
    }
    let mut output = BufWriter::new(output);
    serde_json::to_writer(&mut output, &whole)?;
    output.flush()
}

impl<'a> Snapshot<'a> {
    /// Returns their new numbers. As in any snapshot, a text has only one.
    fn add_strings(&mut self, others: &[&'a RawValue]) -> Vec<u64> {
        let mut numbers: FxHashMap<_, _> = self.strings.iter().map(|&text| text.get()).zip(0..).collect();
        let number = |&text: &&'a RawValue| {
            *numbers.entry(text.get()).or_insert_with(|| {
                self.strings.push(text);
                self.strings.len() as u64 - 1
            })
        };
        others.iter().map(number).collect()
    }

    fn add(&mut self, mut other: Self) -> Option<()> {
        let meta = other.snapshot["meta"].take();
        let place = |names: &Value, name: &str| names.as_array()?.iter().position(|listed| listed == name);
        let [node, edge, location] = ["node_fields", "edge_fields", "location_fields"].map(|fields| &meta[fields]);
        let width = |fields: &Value| fields.as_array().map(Vec::len);
        let (first_node, strings) = (self.nodes.len() as u64, self.add_strings(&other.strings));
        let renumber = |name: &mut u64| strings.get(*name as usize).map(|&new| *name = new);

        let name = place(node, "name")?;
        other.nodes.chunks_exact_mut(width(node)?).try_for_each(|node| renumber(&mut node[name]))?;

        let [kind, name, to] = [place(edge, "type")?, place(edge, "name_or_index")?, place(edge, "to_node")?];
        let [element, hidden] = ["element", "hidden"].map(|name| place(&meta["edge_types"][kind], name));
        for edge in other.edges.chunks_exact_mut(width(edge)?) {
            if ![element, hidden].contains(&Some(edge[kind] as usize)) {
                renumber(&mut edge[name])?;
            }
            edge[to] += first_node;
        }

        let script = place(location, "script_id")?;
        let nodes = ["object_index", "script_object_index"].map(|name| place(location, name));
        let scripts = self.locations.chunks_exact(width(location)?).map(|row| row[script] + 1);
        let first_script = scripts.max().unwrap_or(0);
        for row in other.locations.chunks_exact_mut(width(location)?) {
            row[script] += first_script;
            nodes.into_iter().flatten().for_each(|column| row[column] += first_node as i64);
        }

        // The root's edges come first.
        let mut link = vec![0; width(edge)?];
        (link[kind], link[to]) = (element? as u64, first_node);
        self.edges.splice(..0, link);
        *self.nodes.get_mut(place(node, "edge_count")?)? += 1;

        self.nodes.extend(other.nodes);
        self.edges.extend(other.edges);
        self.locations.extend(other.locations);
        self.snapshot["node_count"] = (self.nodes.len() / width(node)?).into();
        self.snapshot["edge_count"] = (self.edges.len() / width(edge)?).into();
        Some(())
    }
}
