//! A graph that is held in plain vectors.

use firsthand_heap::{
    Access, Contents, DefinedType, Edge, Encoding, Field, Graph, Hierarchy, Maker, NodeId, Origin, OriginId, Piece,
    Reader, Role, Root, RootsQuery, Scan, Slot, Text, Type, TypeId,
};
use firsthand_record::heap::{RootKind, Roots, Source};
use firsthand_record::{Failure, Mode};

/// Small, so that small arrays come in several pieces.
const EDGES_PER_PIECE: usize = 3;
pub(crate) const OBJECT_BYTES: u64 = 10;

#[derive(Clone)]
pub(crate) struct Heap {
    source: Source,
    types: Vec<Type>,
    pub(crate) nodes: Vec<TypeId>,
    pub(crate) edges: Vec<Vec<(Slot, NodeId)>>,
    pub(crate) texts: std::collections::HashMap<NodeId, String>,
    /// The sizes that are not the usual one.
    pub(crate) sizes: std::collections::HashMap<NodeId, u64>,
    soft: Vec<Edge>,
    fields: Vec<String>,
    pub(crate) roots: Vec<Root>,
    origins: Vec<(RootKind, String)>,
}

fn position_or_push<T: PartialEq>(items: &mut Vec<T>, item: T) -> u32 {
    let found = items.iter().position(|other| *other == item);
    found.unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    }) as u32
}

fn described(name: &str, role: Role) -> Type {
    let ty = Type::new(name, role);
    Type { nature: if name == "Element" { firsthand_heap::Nature::Detached } else { ty.nature }, ..ty }
}

impl Heap {
    pub(crate) fn new() -> Self {
        let source = Source { mode: Mode::Dump, runtime: "test".into(), paused_ms: None, limitations: Vec::new() };
        let (types, nodes, edges, texts, sizes, soft, fields, roots, origins) = Default::default();
        Self { source, types, nodes, edges, texts, sizes, soft, fields, roots, origins }
    }

    /// The type's name gives its role.
    pub(crate) fn object(&mut self, name: &str) -> NodeId {
        let role = match name {
            "Action" => Role::Delegate,
            "Timer" => Role::Timer,
            "List" | "Segment" => Role::Collection,
            "Object" => Role::Untyped,
            "Module" => Role::Globals,
            _ if name.ends_with("[]") => Role::Array,
            _ => Role::Plain,
        };
        self.nodes.push(position_or_push(&mut self.types, described(name, role)));
        self.edges.push(Vec::new());
        self.nodes.len() as NodeId - 1
    }

    /// `field` is `[]`, a name, or `Base.name` for one that a base type declares.
    pub(crate) fn link(&mut self, from: NodeId, field: &str, to: NodeId) {
        let slot = position_or_push(&mut self.fields, field.into());
        self.edges[from as usize].push((slot, to));
    }

    pub(crate) fn link_softly(&mut self, from: NodeId, to: NodeId) {
        self.soft.push(Edge { from, slot: position_or_push(&mut self.fields, "soft".into()), to });
    }

    /// Makes a chain such as `items:View[] []:View` from `node`, and returns its end.
    pub(crate) fn chain(&mut self, node: NodeId, hops: &str) -> NodeId {
        hops.split_whitespace().fold(node, |from, hop| {
            let (field, type_name) = hop.split_once(':').unwrap();
            let to = self.object(type_name);
            self.link(from, field, to);
            to
        })
    }

    pub(crate) fn hold(&mut self, kind: RootKind, label: &str, node: NodeId) {
        self.roots.push(Root { node, origin: position_or_push(&mut self.origins, (kind, label.into())) });
    }

    /// A new object in a static field.
    pub(crate) fn in_static(&mut self, label: &str, type_name: &str) -> NodeId {
        let node = self.object(type_name);
        self.hold(RootKind::StaticField, label, node);
        node
    }

    pub(crate) fn open(&self) -> firsthand_heap::Heap {
        firsthand_heap::Heap::new(self.clone(), std::sync::Arc::new(()))
    }

    pub(crate) fn ask(&self, type_name: &str) -> Roots {
        self.ask_within(type_name, usize::MAX, usize::MAX)
    }

    pub(crate) fn ask_within(&self, type_name: &str, sample: usize, max_hops: usize) -> Roots {
        firsthand_heap::roots(&self.open(), &RootsQuery { sample, max_hops, ..RootsQuery::of(type_name) }).unwrap()
    }
}

/// Each shape as its count, kind and references, with `!` after the one to cut.
pub(crate) fn shapes(roots: &Roots) -> Vec<String> {
    let shapes = roots.retained.iter().flat_map(|retained| &retained.roots);
    let line = |shape: &firsthand_record::heap::Retention| {
        let mark = |index| if shape.cut.is_some_and(|cut| cut.hop == index) { "!" } else { "" };
        let hops: Vec<_> =
            shape.path.iter().enumerate().map(|(index, hop)| format!("{}{}", hop.reference, mark(index))).collect();
        format!("{} {}: {}", shape.instances, shape.kind, hops.join(" "))
    };
    shapes.map(line).collect()
}

impl Reader for Heap {
    fn graph(&self) -> &dyn Graph {
        self
    }
}

impl Contents for Heap {}

impl Graph for Heap {
    fn native_id(&self, node: NodeId) -> String {
        node.to_string()
    }

    fn find_native_id(&self, id: &str) -> Option<NodeId> {
        id.parse().ok().filter(|&node| (node as usize) < self.nodes.len())
    }

    /// A type that is called `SubX` derives from `X`.
    fn hierarchy(&self) -> Result<Hierarchy, Failure> {
        let names = self.types.iter().map(|ty| ty.name.trim_start_matches("Sub").to_owned()).collect();
        Ok(Hierarchy {
            names,
            supertypes: (0..self.types.len() as u32).map(|index| vec![index]).collect(),
            opaque: Vec::new(),
        })
    }

    fn soft_references(&self) -> &[Edge] {
        &self.soft
    }

    fn source(&self) -> &Source {
        &self.source
    }

    fn node_count(&self) -> usize {
        self.nodes.len()
    }

    fn types(&self) -> &[Type] {
        &self.types
    }

    fn type_of(&self, node: NodeId) -> TypeId {
        self.nodes[node as usize]
    }

    fn size_of(&self, node: NodeId) -> u64 {
        self.sizes.get(&node).copied().unwrap_or(OBJECT_BYTES)
    }

    fn text(&self, node: NodeId) -> Option<Text<'_>> {
        let content = self.texts.get(&node)?.as_bytes();
        Some(Text { encoding: Encoding::Json, content, storage: None })
    }

    fn roots(&self) -> &[Root] {
        &self.roots
    }

    fn root_kind(&self, origin: OriginId) -> RootKind {
        self.origins[origin as usize].0.clone()
    }

    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure> {
        for &Piece { node, index } in pieces {
            let mut parts = self.edges[node as usize].chunks(EDGES_PER_PIECE);
            if index == 0 {
                found.rest.extend((1..parts.len() as u32).map(|index| Piece { node, index }));
            }
            let part = parts.nth(index as usize).unwrap_or_default();
            found.edges.extend(part.iter().map(|&(slot, to)| Edge { from: node, slot, to }));
        }
        Ok(())
    }

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure> {
        let label = &self.origins[origin as usize].1;
        let holder = if self.is_library(label) { "Library.Statics" } else { "App" };
        Ok(Origin { label: label.clone(), holder: holder.into(), member: label.clone() })
    }

    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure> {
        let text = &self.fields[slot as usize];
        let (declarer, name) = text.split_once('.').unwrap_or((&self.types[holder as usize].name, text));
        Ok(match name {
            "[]" => Field::new(Access::Element, ""),
            "soft" => Field::new(Access::Soft, name),
            _ => Field { declared_in: Some(declarer.into()), ..Field::new(Access::Member, name) },
        })
    }

    fn is_library(&self, type_name: &str) -> bool {
        type_name.starts_with("Library")
    }

    fn maker(&self, type_id: TypeId) -> Maker {
        match &self.types[type_id as usize] {
            Type { name, .. } if name.starts_with("Runtime") => Maker::Runtime,
            Type { name, .. } if name == "Closure" => Maker::Generated,
            Type { name, role: Role::Plain, .. } if !self.is_library(name) => Maker::Application,
            _ => Maker::Platform,
        }
    }

    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure> {
        let names = self.types.iter().map(|ty| ty.name.as_str()).chain(["View"]);
        Ok(names.map(|name| DefinedType { name: name.into(), is_abstract: false }).collect())
    }
}
