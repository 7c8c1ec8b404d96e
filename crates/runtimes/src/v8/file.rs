//! A snapshot's nodes and edges, laid out as its own metadata says and checked against each other.

use std::borrow::Cow;
use std::ops::Range;

use firsthand_heap::NodeId;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::numbers::Numbers;
use super::strings::Strings;
use crate::content::{Content, Flaw};

#[derive(Deserialize)]
struct Header {
    meta: Meta,
    node_count: u64,
    edge_count: u64,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Vec<Value>,
    edge_fields: Vec<String>,
    edge_types: Vec<Value>,
    #[serde(default)]
    location_fields: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EdgeKind {
    /// A closure's variable.
    Variable,
    Property,
    Element,
    /// Has a name, though the program cannot see it.
    Internal,
    /// Has only a number.
    Hidden,
    Weak,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct RawEdge {
    pub(super) kind: EdgeKind,
    /// A string, except for an element or a hidden edge.
    pub(super) name: u32,
    pub(super) to: NodeId,
}

/// How many numbers a node or an edge has, and where among them each field is.
struct Columns<const N: usize> {
    width: usize,
    at: [usize; N],
}

impl<const N: usize> Columns<N> {
    fn of(fields: &[String], wanted: [&str; N]) -> Result<Self, Flaw> {
        let mut at = [0; N];
        for (at, name) in at.iter_mut().zip(wanted) {
            *at = fields
                .iter()
                .position(|field| field == name)
                .ok_or_else(|| Flaw::Corrupt(format!("it has no {name} field")))?;
        }
        Ok(Self { width: fields.len(), at })
    }
}

pub(super) struct Snapshot<'a> {
    pub(super) strings: Strings<'a>,
    /// What each number in a node's `type` stands for.
    pub(super) node_kinds: Vec<String>,
    edge_kinds: Vec<EdgeKind>,
    nodes: Numbers,
    edges: Vec<u32>,
    node_columns: Columns<4>,
    edge_columns: Columns<3>,
    detachedness: Option<usize>,
    /// Where among a node's numbers its id is.
    id: Option<usize>,
    pub(super) location_fields: Vec<String>,
    /// As it is between the brackets.
    pub(super) locations: &'a [u8],
    /// There is one more than there are nodes.
    first_edges: Vec<u32>,
}

impl<'a> Snapshot<'a> {
    pub(super) fn parse(content: &'a Content) -> Result<Self, Flaw> {
        let Sections { header, nodes, edges, strings, locations } = sections(content)?;
        let Header { meta, node_count, edge_count } = header;
        let node_columns = Columns::of(&meta.node_fields, ["type", "name", "self_size", "edge_count"])?;
        let edge_columns = Columns::of(&meta.edge_fields, ["type", "name_or_index", "to_node"])?;
        let kinds = |types: &[Value], column: usize| {
            let names = types.get(column).and_then(|names| Vec::<String>::deserialize(names).ok());
            names.ok_or_else(|| Flaw::Corrupt("it does not list its types".to_owned()))
        };
        let edge_kind = |name: &String| match name.as_str() {
            "context" => EdgeKind::Variable,
            "property" => EdgeKind::Property,
            "element" => EdgeKind::Element,
            "internal" | "shortcut" => EdgeKind::Internal,
            "weak" => EdgeKind::Weak,
            _ => EdgeKind::Hidden,
        };

        let is_whole = |numbers: &Numbers, width: usize, count: u64| {
            Some(numbers.values.len() as u64) == count.checked_mul(width as u64)
        };
        if node_count == 0
            || !is_whole(&nodes, node_columns.width, node_count)
            || !is_whole(&edges, edge_columns.width, edge_count)
        {
            return Err(Flaw::Corrupt(format!(
                "it does not have the {node_count} nodes and {edge_count} edges that it declares"
            )));
        }
        let mut first_edges = vec![0_u32];
        for node in nodes.values.chunks_exact(node_columns.width) {
            first_edges.push(first_edges[first_edges.len() - 1].saturating_add(node[node_columns.at[3]]));
        }
        if u64::from(first_edges[first_edges.len() - 1]) != edge_count || edge_count.max(node_count) >= u32::MAX.into()
        {
            return Err(Flaw::Corrupt("its nodes do not have the edges that it lists".to_owned()));
        }

        let mut snapshot = Self {
            strings,
            node_kinds: kinds(&meta.node_types, node_columns.at[0])?,
            edge_kinds: kinds(&meta.edge_types, edge_columns.at[0])?.iter().map(edge_kind).collect(),
            detachedness: meta.node_fields.iter().position(|field| field == "detachedness"),
            id: meta.node_fields.iter().position(|field| field == "id"),
            nodes,
            edges: edges.values,
            node_columns,
            edge_columns,
            location_fields: meta.location_fields,
            locations,
            first_edges,
        };
        snapshot
            .check_and_number()
            .then_some(snapshot)
            .ok_or_else(|| Flaw::Corrupt("a node or edge refers to nothing".to_owned()))
    }

    /// Checks every index, and turns each edge's target from an offset into a node.
    fn check_and_number(&mut self) -> bool {
        let (strings, node_count, node_width) = (self.strings.len(), self.node_count(), self.node_columns.width as u32);
        let [kind, name, ..] = self.node_columns.at;
        let nodes = self.nodes.values.par_chunks_exact(self.node_columns.width).with_min_len(1 << 14);
        if !nodes.all(|node| (node[kind] as usize) < self.node_kinds.len() && (node[name] as usize) < strings) {
            return false;
        }
        let (Columns { width, at: [kind, name, to] }, kinds) = (&self.edge_columns, &self.edge_kinds);
        self.edges.par_chunks_mut(width << 14).all(|edges| {
            edges.chunks_exact_mut(*width).all(|edge| {
                let is_numbered =
                    |kind: &EdgeKind| matches!(kind, EdgeKind::Element | EdgeKind::Hidden | EdgeKind::Weak);
                let is_named = kinds
                    .get(edge[*kind] as usize)
                    .is_some_and(|kind| is_numbered(kind) | ((edge[*name] as usize) < strings));
                let is_aligned = edge[*to] % node_width == 0;
                edge[*to] /= node_width;
                is_named && is_aligned && (edge[*to] as usize) < node_count
            })
        })
    }

    pub(super) fn node_count(&self) -> usize {
        self.first_edges.len() - 1
    }

    #[inline]
    fn cell(&self, node: NodeId, column: usize) -> usize {
        node as usize * self.node_columns.width + column
    }

    /// An index into [`Self::node_kinds`].
    #[inline]
    pub(super) fn kind(&self, node: NodeId) -> u32 {
        self.nodes.values[self.cell(node, self.node_columns.at[0])]
    }

    /// What [`Self::kind`] gives for the nodes of that kind.
    pub(super) fn kind_named(&self, name: &str) -> Option<u32> {
        self.node_kinds.iter().position(|kind| kind == name).map(|kind| kind as u32)
    }

    pub(super) fn is_of_kind(&self, node: NodeId, kind: &str) -> bool {
        self.node_kinds[self.kind(node) as usize] == kind
    }

    #[inline]
    pub(super) fn name(&self, node: NodeId) -> u32 {
        self.nodes.values[self.cell(node, self.node_columns.at[1])]
    }

    #[inline]
    pub(super) fn size(&self, node: NodeId) -> u64 {
        self.nodes.wide(self.cell(node, self.node_columns.at[2]))
    }

    /// 1 for a DOM node that is attached, 2 for one that is detached, and otherwise 0.
    pub(super) fn detachedness(&self, node: NodeId) -> u32 {
        self.detachedness.map_or(0, |column| self.nodes.values[self.cell(node, column)])
    }

    #[inline]
    pub(super) fn edge_numbers(&self, node: NodeId) -> Range<u32> {
        self.first_edges[node as usize]..self.first_edges[node as usize + 1]
    }

    #[inline]
    pub(super) fn edges(&self, numbers: Range<u32>) -> impl DoubleEndedIterator<Item = RawEdge> {
        let Columns { width, at: [kind, name, to] } = self.edge_columns;
        let edges = self.edges[numbers.start as usize * width..numbers.end as usize * width].chunks_exact(width);
        edges.map(move |edge| RawEdge { kind: self.edge_kinds[edge[kind] as usize], name: edge[name], to: edge[to] })
    }

    /// The number by which V8's own tools know the node.
    pub(super) fn id(&self, node: NodeId) -> u32 {
        self.id.map_or(node, |column| self.nodes.values[self.cell(node, column)])
    }

    pub(super) fn node_at_offset(&self, offset: u32) -> Option<NodeId> {
        Some(offset / self.node_columns.width as u32).filter(|&node| (node as usize) < self.node_count())
    }

    pub(super) fn name_of(&self, node: NodeId) -> Cow<'a, str> {
        self.strings.get(self.name(node))
    }

    pub(super) fn strong_edges(&self, node: NodeId) -> impl DoubleEndedIterator<Item = RawEdge> {
        self.edges(self.edge_numbers(node)).filter(|edge| edge.kind != EdgeKind::Weak)
    }

    /// Where one of V8's own references leads. Those come last, so the search starts at the end.
    pub(super) fn internal(&self, node: NodeId, name: &str) -> Option<NodeId> {
        self.follow(node, EdgeKind::Internal, name)
    }

    pub(super) fn property(&self, node: NodeId, name: &str) -> Option<NodeId> {
        self.follow(node, EdgeKind::Property, name)
    }

    fn follow(&self, node: NodeId, kind: EdgeKind, name: &str) -> Option<NodeId> {
        let is_wanted = |edge: &RawEdge| edge.kind == kind && self.strings.raw(edge.name) == name.as_bytes();
        self.strong_edges(node).rfind(is_wanted).map(|edge| edge.to)
    }
}

struct Sections<'a> {
    header: Header,
    nodes: Numbers,
    edges: Numbers,
    strings: Strings<'a>,
    locations: &'a [u8],
}

/// Goes through the keys of the file's one object, in whatever order they come.
fn sections(content: &Content) -> Result<Sections<'_>, Flaw> {
    if content.trim_ascii_end().last() != Some(&b'}') {
        return Err(Flaw::Truncated);
    }
    let malformed = |at: usize| Flaw::Corrupt(format!("it is not valid JSON at or soon after byte {at}"));
    let expect = |at: &mut usize, tokens: &[u8]| {
        *at = content.len() - content[*at..].trim_ascii_start().len();
        let token = content.get(*at).filter(|token| tokens.contains(token)).ok_or_else(|| malformed(*at))?;
        *at += 1;
        Ok(*token)
    };
    fn value<T: DeserializeOwned>(content: &[u8], at: &mut usize) -> Option<T> {
        let mut values = serde_json::Deserializer::from_slice(&content[*at..]).into_iter();
        let value = values.next()?.ok()?;
        *at += values.byte_offset();
        Some(value)
    }

    let (mut header, mut nodes, mut edges, mut strings) = (None, None, None, None);
    let mut locations = &content[..0];
    let mut at = content.len() - content.without_byte_order_mark().len();
    expect(&mut at, b"{")?;
    loop {
        let key: String = value(content, &mut at).ok_or_else(|| malformed(at))?;
        expect(&mut at, b":")?;
        match key.as_str() {
            "snapshot" => header = Some(value(content, &mut at).ok_or_else(|| malformed(at))?),
            "nodes" | "edges" if header.is_some() || memchr::memmem::find(content, b"\"node_fields\"").is_some() => {
                expect(&mut at, b"[")?;
                let end = at + memchr::memchr(b']', &content[at..]).ok_or(Flaw::Truncated)?;
                *(if key == "nodes" { &mut nodes } else { &mut edges }) =
                    Some(Numbers::parse(content, at..end).map_err(malformed)?);
                at = end + 1;
            }
            "strings" => {
                expect(&mut at, b"[")?;
                let (table, end) = Strings::parse(content, at).ok_or_else(|| malformed(at))?;
                (strings, at) = (Some(table), end);
            }
            "locations" => {
                expect(&mut at, b"[")?;
                let end = at + memchr::memchr(b']', &content[at..]).ok_or(Flaw::Truncated)?;
                (locations, at) = (&content[at..end], end + 1);
            }
            _ => _ = value::<IgnoredAny>(content, &mut at).ok_or_else(|| malformed(at))?,
        }
        if expect(&mut at, b",}")? == b'}' {
            break;
        }
    }
    match (header, nodes, edges, strings) {
        _ if !content[at..].trim_ascii().is_empty() => Err(malformed(at)),
        (Some(header), Some(nodes), Some(edges), Some(strings)) => {
            Ok(Sections { header, nodes, edges, strings, locations })
        }
        (None, ..) => Err(Flaw::Foreign("it is JSON, but not a V8 heap snapshot")),
        _ => Err(Flaw::Corrupt("its nodes, edges or strings are missing".to_owned())),
    }
}
