//! A V8 snapshot as a graph.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use firsthand_heap::{
    Access, DefinedType, Edge, Encoding, Field, Graph, Location, Maker, NodeId, Origin, OriginId, Piece, Role, Root,
    Scan, Slot, Text, Type, TypeId,
};
use firsthand_record::heap::{RootKind, Source};
use firsthand_record::{Failure, Mode};
use rayon::prelude::*;

use super::classify::{self, DETACHED};
use super::file::{EdgeKind, RawEdge, Snapshot};
use super::locations::Provenance;
use super::roots;
use crate::content::{Content, Flaw};

// A slot is a string, with one of these.
const PROPERTY: Slot = 0;
const INTERNAL: Slot = 1 << 30;
const UNNAMED: Slot = 2 << 30;
const ELEMENT: Slot = UNNAMED;
const HIDDEN: Slot = UNNAMED + 1;
const WEAK_MAP_VALUE: Slot = UNNAMED + 2;

const EDGES_PER_PIECE: u32 = 1024;
/// An object literal with more properties than this is a table, and their names are data.
const MAX_FIELDS: usize = 32;
/// V8 cuts a string's contents here.
const MAX_TEXT_BYTES: usize = 1024;

const WORKERS: &str = "the process has worker threads, whose heaps are not in this snapshot; --pid reads those too";

/// What a string means as the name of an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Name,
    /// Such as `user-17`, which is more likely a key than a field.
    Key,
    Index,
    WeakMapPair,
}

pub(crate) struct Heap<'a> {
    snapshot: Snapshot<'a>,
    types: Vec<Type>,
    type_ids: Vec<TypeId>,
    labels: Vec<Label>,
    exports: classify::Exports,
    roots: Vec<Root>,
    origins: Vec<(RootKind, String)>,
    /// The numbers of the node kinds of those names.
    synthetic: Option<u32>,
    string: Option<u32>,
    native: Option<u32>,
    provenance: OnceLock<Provenance>,
    pub(crate) source: Source,
}

impl<'a> Heap<'a> {
    pub(crate) fn read(content: &'a Content, mode: Mode, is_driven: bool) -> Result<Self, Flaw> {
        let snapshot = Snapshot::parse(content)?;
        if !snapshot.is_of_kind(0, "synthetic") || snapshot.strings.len() >= INTERNAL as usize {
            return Err(Flaw::Corrupt("its first node is not the root".to_owned()));
        }
        let (roots, origins) = roots::find(&snapshot, is_driven);
        if roots.iter().all(|root| snapshot.is_of_kind(root.node, "synthetic")) {
            return Err(Flaw::Corrupt("it has no roots".to_owned()));
        }
        let is_node = origins.iter().any(|(_, label)| label.starts_with("Node / "));
        let labels = || {
            (0..snapshot.strings.len() as u32).into_par_iter().map(|index| label(snapshot.strings.raw(index))).collect()
        };
        let ((types, type_ids, exports), labels) = rayon::join(|| classify::classify(&snapshot, is_node), labels);
        let [synthetic, string, native] = ["synthetic", "string", "native"].map(|name| snapshot.kind_named(name));
        let runtime = if is_node { "Node" } else { "V8" }.to_owned();
        let has_workers = mode == Mode::Dump && types.iter().any(|ty| ty.name == "(native Worker)");
        let limitations = Vec::from_iter(has_workers.then(|| WORKERS.to_owned()));
        let source = Source { mode, runtime, paused_ms: None, limitations };
        Ok(Self {
            snapshot,
            types,
            type_ids,
            labels,
            exports,
            roots,
            origins,
            synthetic,
            string,
            native,
            provenance: OnceLock::new(),
            source,
        })
    }

    fn provenance(&self) -> &Provenance {
        self.provenance.get_or_init(|| Provenance::of(&self.snapshot, &self.types, &self.type_ids))
    }

    /// None for an edge that holds nothing.
    #[inline]
    fn slot(
        &self,
        holder: &Type,
        edge_count: usize,
        is_native: bool,
        RawEdge { kind, name, .. }: RawEdge,
    ) -> Option<Slot> {
        let is_table = |label| {
            holder.role == Role::Untyped && (edge_count > MAX_FIELDS || label == Label::Key) && holder.name == "Object"
        };
        Some(match (kind, self.labels.get(name as usize).copied().unwrap_or(Label::Name)) {
            (EdgeKind::Weak, _) => return None,
            // Blink numbers the references of all its objects.
            (EdgeKind::Element, _) if holder.role != Role::Array && is_native => HIDDEN,
            (EdgeKind::Element, _) | (EdgeKind::Property | EdgeKind::Internal, Label::Index) => ELEMENT,
            (EdgeKind::Hidden, _) => {
                if holder.role == Role::Array {
                    ELEMENT
                } else {
                    HIDDEN
                }
            }
            // Both the key and the table have this edge, and the value lives only as long as the key.
            (EdgeKind::Internal, Label::WeakMapPair) => {
                if holder.name == "(array)" {
                    return None;
                } else {
                    WEAK_MAP_VALUE
                }
            }
            (EdgeKind::Internal, Label::Key) => HIDDEN,
            (EdgeKind::Internal, _) => INTERNAL | name,
            (EdgeKind::Property, label) if is_table(label) => ELEMENT,
            (EdgeKind::Property | EdgeKind::Variable, _) => PROPERTY | name,
        })
    }
}

fn label(text: &[u8]) -> Label {
    let text = &text[..text.len().min(40)];
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match &text[digits..] {
        rest if rest.starts_with(b" / part of key") || rest.starts_with(b"part of key") => Label::WeakMapPair,
        [] if digits > 0 => Label::Index,
        _ if text.iter().any(|byte| byte.is_ascii_digit() || b"@/".contains(byte)) => Label::Key,
        _ => Label::Name,
    }
}

impl Graph for Heap<'_> {
    fn source(&self) -> &Source {
        &self.source
    }

    fn node_count(&self) -> usize {
        self.type_ids.len()
    }

    fn types(&self) -> &[Type] {
        &self.types
    }

    #[inline]
    fn type_of(&self, node: NodeId) -> TypeId {
        self.type_ids[node as usize]
    }

    #[inline]
    fn size_of(&self, node: NodeId) -> u64 {
        // No object is larger, and sums of these cannot overflow.
        self.snapshot.size(node).min(1 << 40)
    }

    fn text(&self, node: NodeId) -> Option<Text<'_>> {
        let content = (Some(self.snapshot.kind(node)) == self.string)
            .then(|| self.snapshot.strings.raw(self.snapshot.name(node)))?;
        // A string that the embedder stores is small here, whatever its length.
        let is_whole = content.len() < MAX_TEXT_BYTES - 4 && self.size_of(node) <= 32 + 2 * content.len() as u64;
        is_whole.then_some(Text { encoding: Encoding::Json, content, storage: None })
    }

    fn uncompared_text(&self) -> Option<&str> {
        Some(
            "a V8 snapshot lacks the contents of strings over 1,020 bytes and of concatenations, so those were not compared",
        )
    }

    fn roots(&self) -> &[Root] {
        &self.roots
    }

    fn root_kind(&self, origin: OriginId) -> RootKind {
        self.origins[origin as usize].0.clone()
    }

    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure> {
        for &Piece { node, index } in
            pieces.iter().filter(|piece| Some(self.snapshot.kind(piece.node)) != self.synthetic)
        {
            let (all, holder) = (self.snapshot.edge_numbers(node), &self.types[self.type_of(node) as usize]);
            if index == 0 {
                found.rest.extend((1..(all.len() as u32).div_ceil(EDGES_PER_PIECE)).map(|index| Piece { node, index }));
            }
            let is_native = Some(self.snapshot.kind(node)) == self.native;
            let export = (holder.role == Role::Globals).then(|| self.exports.get(&node)).flatten();
            let first = all.start + index * EDGES_PER_PIECE;
            for edge in self.snapshot.edges(first..all.end.min(first.saturating_add(EDGES_PER_PIECE))) {
                let is_value = || edge.kind == EdgeKind::Internal && self.snapshot.strings.raw(edge.name) == b"value";
                let slot = match export {
                    Some(name) if is_value() => Some(PROPERTY | name),
                    _ => self.slot(holder, all.len(), is_native, edge),
                };
                found.edges.extend(slot.map(|slot| Edge { from: node, slot, to: edge.to }));
            }
        }
        Ok(())
    }

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure> {
        let label = &self.origins[origin as usize].1;
        Ok(Origin { label: label.clone(), holder: label.clone(), member: String::new() })
    }

    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure> {
        let (holder, name) =
            (&self.types[holder as usize], || self.snapshot.strings.get(slot & !INTERNAL).into_owned());
        let (access, name, declared_in) = match slot {
            ELEMENT => (Access::Element, String::new(), None),
            // V8 does not name the variables of a block.
            HIDDEN if holder.name == classify::SCOPE => (Access::Implicit, "variable".to_owned(), None),
            HIDDEN => (Access::Implicit, "internal".to_owned(), None),
            WEAK_MAP_VALUE => (Access::Implicit, "weak table value".to_owned(), None),
            INTERNAL.. => (Access::Implicit, name(), None),
            _ if holder.role == Role::Globals => {
                (Access::Implicit, format!("module variable {}", name()), Some(holder.name.clone()))
            }
            _ => (Access::Member, name(), None),
        };
        Ok(Field { access, name, declared_in })
    }

    fn is_library(&self, _: &str) -> bool {
        false
    }

    fn maker(&self, type_id: TypeId) -> Maker {
        self.provenance().makers[type_id as usize]
    }

    fn locate(&self, type_name: &str) -> Option<Location> {
        let mut namesakes = self.types.iter().zip(0..).filter(|(ty, _)| ty.name == type_name);
        namesakes.find_map(|(_, type_id)| self.provenance().locations.get(&type_id).cloned())
    }

    /// Any function can be a constructor. One that has been collected leaves its compiled code behind.
    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure> {
        let snapshot = &self.snapshot;
        let (mut functions, mut natives) = (BTreeSet::new(), BTreeSet::new());
        for node in 0..self.node_count() as NodeId {
            if snapshot.is_of_kind(node, "closure") || snapshot.is_of_kind(node, "code") {
                functions.insert(snapshot.name(node));
            } else if snapshot.is_of_kind(node, "native") {
                natives.insert(self.type_of(node));
            }
        }
        let is_identifier =
            |name: &String| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c));
        let names = (functions.into_iter().map(|name| snapshot.strings.get(name).into_owned()).filter(is_identifier))
            .chain(self.types.iter().map(|ty| ty.name.clone()))
            .chain(
                natives
                    .into_iter()
                    .map(|ty| format!("{DETACHED}{}", self.types[ty as usize].name.trim_start_matches(DETACHED))),
            );
        Ok(names.map(|name| DefinedType { name, is_abstract: false }).collect())
    }
}
