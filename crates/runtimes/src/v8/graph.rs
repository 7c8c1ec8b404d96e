//! A V8 snapshot as a graph.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use firsthand_heap::{
    Access, DefinedType, Edge, Encoding, Field, Graph, Hierarchy, Location, Maker, Nature, NodeId, Origin, OriginId,
    Piece, Role, Root, Scan, Slot, Text, Type, TypeId, looks_random,
};
use firsthand_record::heap::{RootKind, Source};
use firsthand_record::{Failure, Mode};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::classify::{self, Exports};
use super::code_names::CodeNames;
use super::file::{EdgeKind, RawEdge, Snapshot};
use super::positions::{Position, Positions};
use super::scripts::Scripts;
use super::types::{DETACHED, INTERNAL_ARRAY, Namer, SCOPE, Types};
use super::{elements, makers, roots};
use crate::content::{Content, Flaw};

// A slot is a string, with one of these.
const PROPERTY: Slot = 0;
const INTERNAL: Slot = 1 << 30;
const VARIABLE: Slot = 2 << 30;
const UNNAMED: Slot = 3 << 30;
const ELEMENT: Slot = UNNAMED;
const HIDDEN: Slot = UNNAMED + 1;
const WEAK_MAP_VALUE: Slot = UNNAMED + 2;

const EDGES_PER_PIECE: u32 = 1024;
/// An object literal with more properties than this is a table, and their names are data.
pub(super) const MAX_FIELDS: usize = 32;
/// V8 cuts a string's contents here.
const MAX_TEXT_BYTES: usize = 1024;

const WORKERS: &str = "the process has worker threads, whose heaps are not in this snapshot";

/// What a string means as the name of an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Name,
    /// Such as `user-17`, which in an object literal is more likely a key than a field.
    Key,
    Index,
    WeakMapPair,
}

pub(crate) struct Heap<'a> {
    pub(super) snapshot: Snapshot<'a>,
    pub(super) types: Types,
    pub(super) positions: Positions,
    pub(super) scripts: Scripts,
    pub(super) is_node: bool,
    labels: Vec<Label>,
    exports: Exports,
    roots: Vec<Root>,
    /// What belongs to the scripts that drive a page. Nothing leads to it.
    of_drivers: Option<firsthand_heap::BitSet>,
    origins: Vec<(RootKind, String)>,
    /// The numbers of the node kinds of those names.
    synthetic: Option<u32>,
    string: Option<u32>,
    native: Option<u32>,
    /// By node kind, whether a script can have such a node as an object.
    is_object: Vec<bool>,
    makers: OnceLock<Vec<Maker>>,
    code_names: CodeNames,
    /// The name in the script of each module variable that has been shown, by its scope and its label.
    identifiers: Mutex<FxHashMap<(TypeId, String), String>>,
    source: Source,
}

impl<'a> Heap<'a> {
    pub(crate) fn read(content: &'a Content, source: Source, is_driven: bool, scripts: Scripts) -> Result<Self, Flaw> {
        let snapshot = Snapshot::parse(content)?;
        if !snapshot.is_of_kind(0, "synthetic") || snapshot.strings.len() >= INTERNAL as usize {
            return Err(Flaw::Corrupt("its first node is not the root".to_owned()));
        }
        let (mut roots, origins) = roots::find(&snapshot, is_driven);
        let of_drivers = is_driven.then(|| super::worlds::of_drivers(&snapshot)).flatten();
        of_drivers.iter().for_each(|foreign| roots.retain(|root| !foreign.contains(root.node)));
        if roots.iter().all(|root| snapshot.is_of_kind(root.node, "synthetic")) {
            return Err(Flaw::Corrupt("it has no roots".to_owned()));
        }
        let is_node = origins.iter().any(|(_, label)| label.starts_with("Node / "));
        let labels = || {
            (0..snapshot.strings.len() as u32).into_par_iter().map(|index| label(snapshot.strings.raw(index))).collect()
        };
        let (mut classes, (labels, positions)) =
            rayon::join(|| classify::classify(&snapshot, is_node), || (labels(), Positions::of(&snapshot, &scripts)));
        let exports = std::mem::take(&mut classes.exports);
        let code_names = CodeNames::default();
        let types = Namer { snapshot: &snapshot, positions: &positions, scripts: &scripts, code_names: &code_names }
            .types(classes);
        let [synthetic, string, native] = ["synthetic", "string", "native"].map(|name| snapshot.kind_named(name));
        let runtime = if is_node { "Node" } else { "V8" }.to_owned();
        let is_worker =
            |name: &str| ["Node / Worker", "(native Worker)", "blink::DedicatedWorkerMessagingProxy"].contains(&name);
        let mut names = origins.iter().map(|(_, label)| label).chain(types.all.iter().map(|ty| &ty.name));
        let has_workers = source.mode == Mode::Dump && names.any(|name| is_worker(name));
        let limitations = Vec::from_iter(has_workers.then(|| WORKERS.to_owned()));
        let source = Source { runtime, limitations, ..source };
        let is_object = snapshot
            .node_kinds
            .iter()
            .map(|kind| ["object", "closure", "regexp", "native"].contains(&&**kind))
            .collect();
        Ok(Self {
            is_object,
            snapshot,
            types,
            positions,
            scripts,
            is_node,
            labels,
            exports,
            roots,
            of_drivers,
            origins,
            synthetic,
            string,
            native,
            makers: OnceLock::new(),
            code_names,
            identifiers: Mutex::default(),
            source,
        })
    }

    /// Whether a property's name may be shown.
    pub(super) fn is_code(&self, holder: TypeId, property: &str) -> bool {
        // Only the runtime gives a timer its properties.
        let is_runtimes = self.types.all[holder as usize].role == Role::Timer
            && self.locate_type(holder).is_none()
            && property.starts_with("<symbol");
        is_runtimes || self.code_names.includes(property, &self.snapshot, &self.positions.urls, &self.scripts)
    }

    pub(super) fn is_a(&self, type_id: TypeId, name: &str) -> bool {
        let Hierarchy { names, supertypes, .. } = &self.types.hierarchy;
        self.types.all[type_id as usize].name == name
            || supertypes[type_id as usize].iter().any(|&index| names[index as usize] == name)
    }

    pub(super) fn is_weak_map_pair(&self, edge: &RawEdge) -> bool {
        edge.kind == EdgeKind::Internal && self.labels[edge.name as usize] == Label::WeakMapPair
    }

    /// The name in the source of one of a scope's variables.
    pub(super) fn variable_name(&self, scope: TypeId, name: &str) -> String {
        let original =
            |position: Position| self.scripts.variable_name(self.positions.url(position), position.point, name);
        self.types.positions[scope as usize].and_then(original).unwrap_or_else(|| name.to_owned())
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
                if holder.name == INTERNAL_ARRAY {
                    return None;
                } else {
                    WEAK_MAP_VALUE
                }
            }
            (EdgeKind::Internal, Label::Key) => HIDDEN,
            (EdgeKind::Internal, _) => INTERNAL | name,
            (EdgeKind::Property, label) if is_table(label) => ELEMENT,
            (EdgeKind::Property, _) => PROPERTY | name,
            (EdgeKind::Variable, _) => VARIABLE | name,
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

    fn missing_part(&self) -> Option<&str> {
        self.source.limitations.iter().map(String::as_str).find(|&limitation| limitation == WORKERS)
    }

    fn native_id(&self, node: NodeId) -> String {
        // The snapshots of a process's threads number their objects alike.
        match self.source.mode {
            Mode::Dump => format!("@{}", self.snapshot.id(node)),
            Mode::Attach => format!("@{}.{node}", self.snapshot.id(node)),
        }
    }

    fn find_native_id(&self, id: &str) -> Option<NodeId> {
        let id = id.trim_start_matches('@');
        let (id, node) = id.split_once('.').unwrap_or((id, "0"));
        let (id, near): (u32, NodeId) = (id.parse().ok()?, node.parse().ok()?);
        let nodes = (0..self.node_count() as NodeId).into_par_iter().with_min_len(1 << 16);
        nodes.filter(|&node| self.snapshot.id(node) == id).min_by_key(|node| node.abs_diff(near))
    }

    fn hierarchy(&self) -> Result<Hierarchy, Failure> {
        Ok(self.types.hierarchy.clone())
    }

    fn node_count(&self) -> usize {
        self.types.of_nodes.len()
    }

    fn types(&self) -> &[Type] {
        &self.types.all
    }

    #[inline]
    fn type_of(&self, node: NodeId) -> TypeId {
        self.types.of_nodes[node as usize]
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
            let (all, holder) = (self.snapshot.edge_numbers(node), &self.types.all[self.type_of(node) as usize]);
            if index == 0 {
                found.rest.extend((1..(all.len() as u32).div_ceil(EDGES_PER_PIECE)).map(|index| Piece { node, index }));
            }
            let is_native = Some(self.snapshot.kind(node)) == self.native;
            let export = (holder.role == Role::Globals).then(|| self.exports.get(&node)).flatten();
            let first = all.start + index * EDGES_PER_PIECE;
            for edge in self.snapshot.edges(first..all.end.min(first.saturating_add(EDGES_PER_PIECE))) {
                // Otherwise each of an object's references would have a second holder. Keys and numbers have only this.
                if holder.nature == Nature::Backing && self.is_object[self.snapshot.kind(edge.to) as usize] {
                    continue;
                }
                let is_value = || edge.kind == EdgeKind::Internal && self.snapshot.strings.raw(edge.name) == b"value";
                let slot = match export {
                    _ if self.of_drivers.as_ref().is_some_and(|foreign| foreign.contains(edge.to)) => None,
                    Some(name) if is_value() => Some(VARIABLE | name),
                    _ => self.slot(holder, all.len(), is_native, edge),
                };
                found.edges.extend(slot.map(|slot| Edge { from: node, slot, to: edge.to }));
            }
        }
        Ok(())
    }

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure> {
        Ok(Origin::unnamed(&self.origins[origin as usize].1))
    }

    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure> {
        let (ty, name) = (&self.types.all[holder as usize], || self.snapshot.strings.get(slot & !UNNAMED));
        Ok(match slot {
            ELEMENT => Field::new(Access::Element, ""),
            // V8 does not name the variables of a block.
            HIDDEN if ty.name == SCOPE => Field::new(Access::Implicit, "variable"),
            HIDDEN => Field::new(Access::Implicit, "internal"),
            WEAK_MAP_VALUE => Field::new(Access::Implicit, "weak table value"),
            VARIABLE.. if ty.role == Role::Globals => {
                let label = format!("module variable {}", self.variable_name(holder, &name()));
                self.identifiers
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert((holder, label.clone()), name().into_owned());
                Field { declared_in: Some(ty.name.clone()), ..Field::new(Access::Implicit, label) }
            }
            VARIABLE.. => Field::new(Access::Member, self.variable_name(holder, &name())),
            INTERNAL.. if looks_random(&name()) => Field::new(Access::Implicit, "internal"),
            INTERNAL.. => Field::new(Access::Implicit, name()),
            _ if self.is_code(holder, &name()) => Field::new(Access::Member, name()),
            _ => Field::new(Access::Element, ""),
        })
    }

    fn is_library(&self, _: &str) -> bool {
        false
    }

    fn maker(&self, type_id: TypeId) -> Maker {
        let makers = self.makers.get_or_init(|| {
            let locations: Vec<_> =
                (0..self.types().len() as TypeId).map(|type_id| self.locate_type(type_id)).collect();
            makers::makers(&self.snapshot, &self.types, &locations)
        });
        makers[type_id as usize]
    }

    fn locate(&self, type_name: &str) -> Option<Location> {
        let mut namesakes =
            self.types().iter().zip(0..).filter(|(ty, _)| ty.display_name() == type_name && !ty.name.starts_with('('));
        namesakes.find_map(|(_, type_id)| self.locate_type(type_id))
    }

    fn locate_type(&self, type_id: TypeId) -> Option<Location> {
        let position = self.types.positions[type_id as usize]?;
        self.scripts.locate(self.positions.url(position), position.point.0, position.point.1)
    }

    fn locate_variable(&self, holder: TypeId, variable: &Field) -> Option<Location> {
        let identifier = self
            .identifiers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&(holder, variable.name.clone()))?
            .clone();
        let position = self.types.positions[holder as usize]?;
        self.scripts.declaration(self.positions.url(position), position.point, &identifier)
    }

    /// A scope in which no function is left has no position, and may be anyone's.
    fn is_own_variable(&self, holder: TypeId, variable: &Field) -> bool {
        self.types.positions[holder as usize].is_none() || self.locate_variable(holder, variable).is_some()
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
            .chain(self.types().iter().map(|ty| ty.name.clone()))
            .chain(self.types().iter().filter_map(|ty| Some(ty.label.as_ref()?.strip_prefix("class ")?.to_owned())))
            .chain(self.types.hierarchy.names.iter().cloned())
            .chain(elements::all_interfaces().filter(|_| !self.is_node))
            .chain(
                natives
                    .into_iter()
                    .map(|ty| format!("{DETACHED}{}", self.types()[ty as usize].name.trim_start_matches(DETACHED))),
            );
        let names = names
            .flat_map(|name| name.ends_with("Element").then(|| format!("{DETACHED}{name}")).into_iter().chain([name]));
        Ok(names.map(|name| DefinedType { name, is_abstract: false }).collect())
    }
}
