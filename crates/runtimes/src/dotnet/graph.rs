//! A .NET heap as a graph. References are read from the objects each time that they are asked for.

use std::sync::Arc;

use firsthand_heap::{
    Access, DefinedType, Encoding, Field, Graph, Hierarchy, Loader, Location, Maker, NodeId, Origin, OriginId, Piece,
    Role, Root, Scan, Slot, Text, Type, TypeId,
};
use firsthand_record::Failure;
use firsthand_record::heap::{RootKind, Source};
use firsthand_sys::Mapping;

use super::client::Client;
use super::layout::Layout;
use super::locations::Locations;
use super::protocol::{FieldFacts, Request, RootSet, RootSource, Supertypes, TypeFacts};
use super::roots;
use super::scan::{LOADER_ALLOCATOR_SLOT, STATIC_SLOTS, Scanner, WEAK_TABLE_SLOT};
use super::walk::Objects;
use super::{inconsistent, type_names};

pub(crate) struct Heap<'a> {
    pub(super) objects: Objects<'a>,
    types: Vec<Type>,
    pub(super) string_type: Option<TypeId>,
    scanner: Scanner,
    roots: Vec<Root>,
    sources: Vec<RootSource>,
    /// In order of thread.
    pub(super) thread_statics: Vec<roots::StoredStatic>,
    pub(super) load_contexts: Vec<(u64, u64)>,
    pub(super) client: Arc<Client>,
    locations: Locations,
    source: Source,
}

impl<'a> Heap<'a> {
    pub(super) fn assemble(
        objects: Objects<'a>,
        set: RootSet,
        client: Arc<Client>,
        files: Vec<Mapping>,
        mut source: Source,
    ) -> Result<Self, Failure> {
        let method_tables = objects.layouts.iter().map(|layout| layout.method_table).collect();
        let facts: Vec<TypeFacts> = client.ask(&Request::Types { method_tables })?;
        let loader_allocators = facts.iter().map(|facts| objects.index.node_at(facts.loader_allocator?)).collect();
        let described = |TypeFacts { name, is_delegate, .. }| type_names::described(name, is_delegate);
        let types: Vec<_> = facts.into_iter().map(described).collect();
        let is_string = |(ty, layout): (&Type, &Layout)| ty.name == "System.String" && layout.size.component == 2;
        let string_type = types.iter().zip(&objects.layouts).position(is_string).map(|index| index as TypeId);
        if set.inexact_stacks > 0 {
            source.limitations.push(format!(
                "{} thread(s) stopped where the runtime cannot list their locals, so every pointer on their stacks \
                 counts as a stack root",
                set.inexact_stacks
            ));
        }

        let (roots, edges) = roots::resolve(&objects, &set)?;
        let mut scanner = Scanner::new(&objects, loader_allocators);
        scanner.add_hidden(edges);
        let (mut thread_statics, locations) = (roots::stored_statics(&objects, &set), Locations::new(files));
        thread_statics.iter().for_each(|stored| scanner.shadow(stored.storage, stored.value));
        thread_statics.retain(|stored| stored.thread != 0);
        thread_statics.sort_by_key(|stored| stored.thread);
        let RootSet { sources, load_contexts, .. } = set;
        let mut heap = Self {
            objects,
            types,
            string_type,
            scanner,
            roots,
            sources,
            thread_statics,
            load_contexts,
            client,
            locations,
            source,
        };
        let timers = roots::timer_edges(&heap)?;
        heap.scanner.add_hidden(timers);
        Ok(heap)
    }

    pub(super) fn method_tables(&self) -> Vec<u64> {
        self.objects.layouts.iter().map(|layout| layout.method_table).collect()
    }
}

impl Graph for Heap<'_> {
    fn source(&self) -> &Source {
        &self.source
    }

    fn native_id(&self, node: NodeId) -> String {
        format!("{:#x}", self.objects.index.address(node))
    }

    fn find_native_id(&self, id: &str) -> Option<NodeId> {
        self.objects.index.node_at(u64::from_str_radix(id.trim_start_matches("0x"), 16).ok()?)
    }

    fn hierarchy(&self) -> Result<Hierarchy, Failure> {
        let Supertypes { names, by_type } =
            self.client.ask(&Request::Supertypes { method_tables: self.method_tables() })?;
        Ok(Hierarchy { names, supertypes: by_type, opaque: Vec::new() })
    }

    fn loaders(&self) -> Vec<Loader> {
        self.list_loaders()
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

    fn text(&self, node: NodeId) -> Option<Text<'_>> {
        (Some(self.type_of(node)) == self.string_type).then(|| {
            // The length, and then the characters.
            let object = &self.objects.words[self.objects.index.position(node) + 1..];
            let content = &bytemuck::cast_slice(object)[4..][..2 * object[0].get() as u32 as usize];
            Text { encoding: Encoding::Utf16Little, content, storage: None }
        })
    }

    fn roots(&self) -> &[Root] {
        &self.roots
    }

    fn root_kind(&self, origin: OriginId) -> RootKind {
        self.sources[origin as usize].kind()
    }

    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure> {
        self.scanner.scan(&self.objects, pieces, found).map_err(|holder| {
            let holder = &self.types[self.type_of(holder) as usize].name;
            inconsistent(format!("a reachable {holder} refers to something that is no object"))
        })
    }

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure> {
        self.sources[origin as usize].origin(&self.client)
    }

    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure> {
        let implicit = |name: String| Ok(Field::new(Access::Implicit, name));
        match slot {
            WEAK_TABLE_SLOT => implicit("weak table value".to_owned()),
            LOADER_ALLOCATOR_SLOT => implicit("keeps its assembly loaded".to_owned()),
            STATIC_SLOTS.. => implicit(self.origin(slot - STATIC_SLOTS)?.label),
            _ => {
                let Layout { method_table, size, .. } = self.objects.layouts[holder as usize];
                let FieldFacts { name, declared_in } =
                    self.client.ask(&Request::Field { method_table, offset: slot * 8 })?;
                let access = if size.component == 0 { Access::Member } else { Access::Element };
                Ok(Field { declared_in, ..Field::new(access, name) })
            }
        }
    }

    fn is_library(&self, type_name: &str) -> bool {
        type_names::is_library(type_name)
    }

    fn maker(&self, type_id: TypeId) -> Maker {
        match &self.types[type_id as usize] {
            Type { role: Role::Delegate, .. } => Maker::Platform,
            Type { name, .. } => type_names::maker(name),
        }
    }

    fn type_with_handle(&self, handle: u64) -> Option<TypeId> {
        self.objects.layouts.iter().position(|layout| layout.method_table == handle).map(|index| index as TypeId)
    }

    fn locate(&self, type_name: &str) -> Option<Location> {
        self.locations.of(type_names::unboxed(type_name), &self.client)
    }

    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure> {
        let types: Vec<(String, bool)> = self.client.ask(&Request::DefinedTypes)?;
        Ok(types.into_iter().map(|(name, is_abstract)| DefinedType { name, is_abstract }).collect())
    }
}
