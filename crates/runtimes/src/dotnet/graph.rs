//! A .NET heap as a graph. References are read from the objects each time that they are asked for.

use firsthand_heap::{
    Access, DefinedType, Edge, Field, Graph, NodeId, Origin, OriginId, Piece, Role, Root, Scan, Slot, Type, TypeId,
};
use firsthand_record::Failure;
use firsthand_record::heap::{RootKind, Source};

use super::client::Client;
use super::layout::Layout;
use super::protocol::{FieldFacts, Request, RootSet, RootSource, TypeFacts};
use super::roots::{self, HiddenEdges};
use super::walk::Objects;
use super::{inconsistent, type_names};

// A slot below these is a field's offset in words. In an array it is that of the first element.
pub(super) const WEAK_TABLE_SLOT: Slot = 1 << 30;
const LOADER_ALLOCATOR_SLOT: Slot = WEAK_TABLE_SLOT + 1;
/// The first of one slot for each source of roots.
pub(super) const STATIC_SLOTS: Slot = WEAK_TABLE_SLOT + 2;

const ELEMENTS_PER_PIECE: usize = 512;

pub struct Heap<'a> {
    objects: Objects<'a>,
    types: Vec<Type>,
    /// By type. An object of a collectible type keeps its assembly loaded.
    loader_allocators: Vec<Option<NodeId>>,
    hidden: HiddenEdges,
    roots: Vec<Root>,
    sources: Vec<RootSource>,
    client: &'a Client,
    source: Source,
}

impl<'a> Heap<'a> {
    pub(super) fn assemble(
        objects: Objects<'a>,
        set: RootSet,
        client: &'a Client,
        mut source: Source,
    ) -> Result<Self, Failure> {
        let method_tables = objects.layouts.iter().map(|layout| layout.method_table).collect();
        let facts: Vec<TypeFacts> = client.ask(&Request::Types { method_tables })?;
        let loader_allocators = facts.iter().map(|facts| objects.index.node_at(facts.loader_allocator?)).collect();
        let described = |TypeFacts { name, is_delegate, .. }| Type {
            role: if is_delegate { Role::Delegate } else { type_names::role(&name) },
            name,
        };
        let types = facts.into_iter().map(described).collect();
        if set.inexact_stacks > 0 {
            source.limitations.push(format!(
                "{} thread(s) stopped where the runtime cannot list their locals, so every pointer on their stacks \
                 counts as a stack root",
                set.inexact_stacks
            ));
        }

        let (roots, edges) = roots::resolve(&objects, &set)?;
        let mut hidden = HiddenEdges::new(objects.index.node_count());
        hidden.add(edges);
        let mut heap = Self { objects, types, loader_allocators, hidden, roots, sources: set.sources, client, source };
        let timers = roots::timer_edges(&heap)?;
        heap.hidden.add(timers);
        Ok(heap)
    }

    /// Appends an edge for each of the piece's references, with the address that it has to `found.scratch`.
    #[inline]
    fn read_references(&self, piece: Piece, layout: &Layout, found: &mut Scan) {
        let object = &self.objects.words[self.objects.index.position(piece.node)..];
        let stride = layout.size.component as usize / 8;
        let mut elements = 0..1;
        if stride != 0 {
            let (length, first) = (object[1] as u32 as usize, piece.index as usize * ELEMENTS_PER_PIECE);
            elements = first..length.min(first + ELEMENTS_PER_PIECE);
            if piece.index == 0 {
                found
                    .rest
                    .extend((1..length.div_ceil(ELEMENTS_PER_PIECE) as u32).map(|index| Piece { index, ..piece }));
            }
        }
        for element in elements {
            for run in &layout.runs {
                let addresses = &object[element * stride + run.start as usize..][..run.count as usize];
                for (&address, slot) in addresses.iter().zip(run.start..) {
                    if address != 0 {
                        found.edges.push(Edge { from: piece.node, slot, to: 0 });
                        found.scratch.push(address);
                    }
                }
            }
        }
    }

    #[cold]
    fn dangling(&self, edge: &Edge) -> Failure {
        let holder = &self.types[self.type_of(edge.from) as usize].name;
        inconsistent(format!("a reachable {holder} refers to something that is no object"))
    }
}

impl Graph for Heap<'_> {
    fn source(&self) -> &Source {
        &self.source
    }

    fn node_count(&self) -> usize {
        self.objects.index.node_count()
    }

    fn types(&self) -> &[Type] {
        &self.types
    }

    #[inline]
    fn type_of(&self, node: NodeId) -> TypeId {
        self.objects.type_of(node)
    }

    #[inline]
    fn size_of(&self, node: NodeId) -> u64 {
        self.objects.size_in_words(node) as u64 * 8
    }

    fn roots(&self) -> &[Root] {
        &self.roots
    }

    fn root_kind(&self, origin: OriginId) -> RootKind {
        self.sources[origin as usize].kind()
    }

    /// Each loop starts the loads that the next one waits for.
    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure> {
        let Objects { words, index, layouts, .. } = &self.objects;
        for &Piece { node, index: piece } in pieces {
            let type_id = self.type_of(node) as usize;
            if !layouts[type_id].runs.is_empty() {
                firsthand_sys::prefetch(words, index.position(node) + 1);
            }
            if piece == 0 {
                if self.hidden.holders.contains(node) {
                    found.edges.extend(self.hidden.of(node));
                }
                if let Some(to) = self.loader_allocators[type_id] {
                    found.edges.push(Edge { from: node, slot: LOADER_ALLOCATOR_SLOT, to });
                }
            }
        }

        let first = found.edges.len();
        found.scratch.clear();
        for &piece in pieces {
            let layout = &layouts[self.type_of(piece.node) as usize];
            if !layout.runs.is_empty() {
                self.read_references(piece, layout, found);
            }
        }
        let edges = &mut found.edges[first..];
        for (edge, address) in edges.iter().zip(&mut found.scratch) {
            *address = index.spot_of(*address).ok_or_else(|| self.dangling(edge))?;
        }
        for (edge, &spot) in edges.iter_mut().zip(&found.scratch) {
            edge.to = index.node_in(spot).ok_or_else(|| self.dangling(edge))?;
        }
        Ok(())
    }

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure> {
        self.sources[origin as usize].origin(self.client)
    }

    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure> {
        let implicit = |name: String| Ok(Field { access: Access::Implicit, name, declared_in: None });
        match slot {
            WEAK_TABLE_SLOT => implicit("weak table value".to_owned()),
            LOADER_ALLOCATOR_SLOT => implicit("keeps its assembly loaded".to_owned()),
            STATIC_SLOTS.. => implicit(self.origin(slot - STATIC_SLOTS)?.label),
            _ => {
                let Layout { method_table, size, .. } = self.objects.layouts[holder as usize];
                let FieldFacts { name, declared_in } =
                    self.client.ask(&Request::Field { method_table, offset: slot * 8 })?;
                Ok(Field {
                    access: if size.component == 0 { Access::Member } else { Access::Element },
                    name,
                    declared_in,
                })
            }
        }
    }

    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure> {
        let types: Vec<(String, bool)> = self.client.ask(&Request::DefinedTypes)?;
        Ok(types.into_iter().map(|(name, is_abstract)| DefinedType { name, is_abstract }).collect())
    }
}
