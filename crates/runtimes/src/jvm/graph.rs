//! An HPROF file as a graph. References are read from the file each time that they are asked for.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use firsthand_heap::{
    Access, DefinedType, Edge, Encoding, Field, Graph, Hierarchy, Loader, Location, Maker, NodeId, Origin, OriginId,
    Piece, Progress, Root, Scan, Slot, Text, Type, TypeId,
};
use firsthand_record::Failure;
use firsthand_record::heap::{RootKind, Source};
use firsthand_sys::{Process, prefetch};
use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::{Classes, Form};
use super::file::{Cursor, Hprof, Id, RawRoot};
use super::objects::Objects;
use super::roots;
use super::special::{Special, Specials};
use crate::content::Flaw;
use crate::scanning::{elements_of, pack, unpack};

// A slot below these is an index into an instance's references.
const ELEMENT: Slot = 1 << 30;
const CLASS: Slot = ELEMENT + 1;
const LOADER: Slot = ELEMENT + 2;
const CLASS_DATA: Slot = ELEMENT + 3;
pub(super) const SOFT: Slot = ELEMENT + 4;
/// The first of one slot for each static field.
const STATICS: Slot = ELEMENT + 5;
/// With the slot of a static field: the value that an entry has for the `ThreadLocal` or `ClassValue` in that field.
const VARIABLE: Slot = 1 << 31;

/// The estimated size of a `java.lang.Class` without its static fields.
const MIRROR_BYTES: u64 = 112;
const LIBRARY_PACKAGES: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];
const FRAMEWORK_PACKAGES: &str = "ch.qos.logback. com.fasterxml.jackson. com.google.common. com.zaxxer.hikari. io.micrometer. \
    io.netty. io.undertow. jakarta. kotlin. kotlinx. org.apache.catalina. org.apache.coyote. org.apache.jasper. org.apache.juli. \
    org.apache.logging. org.apache.naming. org.apache.tomcat. org.eclipse.jetty. org.hibernate. org.springframework. reactor. scala.";
const NO_VIRTUAL_FRAMES: &str =
    "the dump has no frames of waiting virtual threads, and their locals cannot be told from its garbage";
const INFERRED_LOCALS: &str = "the dump has no frames of waiting virtual threads, so objects that survived a collection with no other holder count as their locals";

pub(crate) struct Heap<'a> {
    pub(super) hprof: Hprof<'a>,
    pub(super) objects: Objects,
    pub(super) classes: Classes,
    pub(super) is_permanent: Vec<bool>,
    is_inhabited: Vec<bool>,
    /// The slot of each class's first static field.
    pub(super) first_statics: Vec<Slot>,
    pub(super) listed: Vec<RawRoot>,
    pub(super) specials: Specials,
    string_type: Option<TypeId>,
    pub(super) roots: Vec<Root>,
    pub(super) sources: Vec<roots::Source>,
    /// A live one, whose class path can be searched.
    pub(super) process: Option<&'a Process>,
    /// By the name of a class. Finding one may mean searching every jar.
    pub(super) locations: Mutex<FxHashMap<String, Option<Location>>>,
    /// References that have led to no object.
    missing: AtomicUsize,
    source: Source,
}

impl<'a> Heap<'a> {
    pub(crate) fn read(
        bytes: &'a [u8],
        process: Option<&'a Process>,
        (source, is_collected): (Source, bool),
        progress: &dyn Progress,
    ) -> Result<Self, Flaw> {
        let hprof = Hprof::parse(bytes)?;
        let (objects, classes, listed) = Objects::read(&hprof, progress)?;
        if listed.is_empty() {
            return Err(Flaw::Corrupt("it has no roots".to_owned()));
        }
        let counts = classes.dumps.iter().map(|class| class.statics.len() as Slot);
        let first_statics =
            counts.scan(STATICS, |next, count| Some(std::mem::replace(next, next.saturating_add(count)))).collect();
        let string_type =
            classes.types.iter().position(|ty| ty.name == "java.lang.String").map(|index| index as TypeId);
        let source = Source { runtime: "JVM".to_owned(), ..source };
        let mut is_inhabited = vec![false; classes.types.len()];
        objects.types().chain([classes.mirror()]).for_each(|type_id| is_inhabited[type_id as usize] = true);
        let (is_permanent, roots, sources, missing) = Default::default();
        let mut heap = Self {
            hprof,
            objects,
            classes,
            is_permanent,
            is_inhabited,
            first_statics,
            listed,
            specials: Specials::default(),
            string_type,
            roots,
            sources,
            process,
            locations: Mutex::default(),
            missing,
            source,
        };
        heap.is_permanent = heap.find_permanent_classes();
        heap.specials = heap.find_specials();
        (heap.roots, heap.sources) = heap.find_roots();
        if let off_heap @ 1.. = heap.specials.off_heap.values().sum::<u64>() / 1_000_000 {
            heap.source
                .limitations
                .push(format!("the sizes of direct buffers include their {off_heap} MB outside the heap"));
        }
        if !heap.unlisted_threads().is_empty() {
            let limitation = heap.infer_locals(is_collected).map_or(NO_VIRTUAL_FRAMES, |()| INFERRED_LOCALS);
            heap.source.limitations.push(limitation.to_owned());
        }
        Ok(heap)
    }

    #[inline]
    pub(super) fn find(&self, id: Id) -> Option<NodeId> {
        self.objects.find(id).or_else(|| self.classes.by_id.get(&id).map(|class| self.objects.len() as NodeId + class))
    }

    #[inline]
    pub(super) fn cursor(&self, position: usize) -> Cursor<'a> {
        Cursor::new(self.hprof.bytes, position, self.hprof.id_size)
    }

    /// At the field that is `offset` bytes into an instance.
    pub(super) fn fields(&self, node: NodeId, offset: u32) -> Option<Cursor<'a>> {
        Some(self.cursor(self.objects.place(node)?.0 + 4 + offset as usize))
    }

    /// Passes on each of the piece's references. The file has been checked, so none is cut short.
    #[inline]
    fn references(&self, piece: Piece, rest: &mut Vec<Piece>, mut take: impl FnMut(Slot, Id)) -> Option<()> {
        let Some((position, type_id)) = self.objects.place(piece.node) else {
            let number = piece.node as usize - self.objects.len();
            let class = &self.classes.dumps[number];
            // Those of a class that cannot be unloaded are roots instead.
            let statics = if self.is_permanent[number] { &[][..] } else { &class.statics };
            statics.iter().zip(self.first_statics[number]..).for_each(|(&(_, value), slot)| take(slot, value));
            take(LOADER, class.loader);
            class.others.iter().chain([&class.parent]).for_each(|&id| take(CLASS_DATA, id));
            return Some(());
        };
        let layout = &self.classes.layouts[type_id as usize];
        // An entry's value is its own first field.
        let variable = if layout.special == Special::No { None } else { self.specials.variables.get(&piece.node) };
        for (member, slot) in layout.references.iter().zip(0..) {
            let slot = variable.filter(|_| slot == 0).map_or(slot, |variable| VARIABLE | variable);
            take(slot, self.cursor(position + 4 + member.offset as usize).id()?);
        }
        if layout.form == Form::ReferenceArray {
            let indexes = elements_of(piece, self.cursor(position).u32()? as usize, rest);
            let mut elements = self.cursor(position + 4 + (1 + indexes.start) * self.hprof.id_size);
            for _ in indexes {
                take(ELEMENT, elements.id()?);
            }
        }
        if self.is_permanent.get(type_id as usize) == Some(&false) && piece.index == 0 {
            take(CLASS, self.classes.dumps[type_id as usize].id);
        }
        Some(())
    }

    fn primitives(&self) -> impl Iterator<Item = &str> {
        let arrays = &self.types()[self.classes.dumps.len()..];
        arrays.iter().filter_map(|array| array.name.strip_suffix("[]"))
    }

    /// The JVM leaves a few objects out of a sound dump, such as classes that it has not finished loading.
    #[cold]
    fn note_missing(&self) -> Result<(), Failure> {
        if self.missing.fetch_add(1, Relaxed) < 10_000 + self.node_count() / 100 {
            return Ok(());
        }
        Err(Flaw::Corrupt("many of the objects that it refers to are missing".to_owned()).into_failure(&"the dump"))
    }
}

impl Graph for Heap<'_> {
    fn source(&self) -> &Source {
        &self.source
    }

    fn missing_part(&self) -> Option<&str> {
        self.source.limitations.iter().map(String::as_str).find(|&limitation| limitation == NO_VIRTUAL_FRAMES)
    }

    fn native_id(&self, node: NodeId) -> String {
        format!(
            "{:#x}",
            self.objects.id(node).unwrap_or_else(|| self.classes.dumps[node as usize - self.objects.len()].id)
        )
    }

    fn find_native_id(&self, id: &str) -> Option<NodeId> {
        self.find(Id::from_str_radix(id.trim_start_matches("0x"), 16).ok()?)
    }

    fn node_count(&self) -> usize {
        self.objects.len() + self.classes.dumps.len()
    }

    fn types(&self) -> &[Type] {
        &self.classes.types
    }

    fn has_instances(&self, type_id: TypeId) -> bool {
        self.is_inhabited[type_id as usize]
    }

    #[inline]
    fn type_of(&self, node: NodeId) -> TypeId {
        self.objects.place(node).map_or_else(|| self.classes.mirror(), |(_, type_id)| type_id)
    }

    #[inline]
    fn size_of(&self, node: NodeId) -> u64 {
        let layout = &self.classes.layouts[self.type_of(node) as usize];
        let (header, count) = match self.objects.place(node) {
            Some(_) if layout.special == Special::DirectBuffer => {
                return layout.size + self.specials.off_heap.get(&node).unwrap_or(&0);
            }
            Some(_) if layout.form == Form::Instance => return layout.size,
            Some((position, _)) => (self.classes.array_header, self.cursor(position).u32().unwrap_or(0).into()),
            None => (MIRROR_BYTES, self.classes.dumps[node as usize - self.objects.len()].statics.len() as u64),
        };
        (header + count * layout.size).next_multiple_of(8)
    }

    fn text(&self, node: NodeId) -> Option<Text<'_>> {
        let layout = &self.classes.layouts[self.string_type.filter(|&string| string == self.type_of(node))? as usize];
        let storage = self.objects.find(self.fields(node, layout.references.first()?.offset)?.id()?)?;
        let (position, array_type) = self.objects.place(storage)?;
        let (array, mut cursor) = (&self.classes.layouts[array_type as usize], self.cursor(position));
        let (length, _element) = (cursor.u32().filter(|_| array.form == Form::PrimitiveArray)?, cursor.u8());
        let encoding = match layout.coder {
            None => Encoding::Utf16Big,
            Some(coder) if self.fields(node, coder)?.u8()? == 0 => Encoding::Latin1,
            // A compact string's bytes are in the order of the machine that ran it.
            Some(_) => Encoding::Utf16Little,
        };
        Some(Text { encoding, content: cursor.take(length as usize * array.size as usize)?, storage: Some(storage) })
    }

    fn roots(&self) -> &[Root] {
        &self.roots
    }

    fn root_kind(&self, origin: OriginId) -> RootKind {
        self.sources[origin as usize].kind()
    }

    fn is_inferred(&self, origin: OriginId) -> bool {
        self.sources[origin as usize] == roots::Source::ClassValues
    }

    fn soft_references(&self) -> &[Edge] {
        &self.specials.soft
    }

    fn loaders(&self) -> Vec<Loader> {
        self.list_loaders()
    }

    /// Each loop starts the loads that the next one needs.
    fn scan(&self, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure> {
        let Scan { edges, rest, scratch: [pointers, _] } = found;
        for (position, type_id) in pieces.iter().filter_map(|piece| self.objects.place(piece.node)) {
            if self.classes.layouts[type_id as usize].form != Form::PrimitiveArray {
                prefetch(self.hprof.bytes, position);
                prefetch(self.hprof.bytes, position + 40);
            }
        }
        pointers.clear();
        for &piece in pieces {
            self.references(piece, rest, |slot, id| {
                if id != 0 {
                    self.objects.prefetch_bucket(id);
                    pointers.push([id, pack(piece.node, slot)]);
                }
            });
        }
        pointers.iter().for_each(|&[id, _]| self.objects.prefetch_ids(id));
        for &[id, source] in &*pointers {
            let (from, slot) = unpack(source);
            match self.find(id) {
                Some(to) => edges.push(Edge { from, slot, to }),
                None => self.note_missing()?,
            }
        }
        Ok(())
    }

    fn origin(&self, origin: OriginId) -> Result<Origin, Failure> {
        Ok(self.describe(self.sources[origin as usize]))
    }

    fn field(&self, holder: TypeId, slot: Slot) -> Result<Field, Failure> {
        let static_field = |slot: Slot| {
            let class = self.first_statics.partition_point(|&first| first <= slot) - 1;
            self.describe(roots::Source::Static(class as TypeId, slot - self.first_statics[class]))
        };
        let layout = &self.classes.layouts[holder as usize];
        Ok(match slot {
            ELEMENT => Field::new(Access::Element, ""),
            CLASS => Field::new(Access::Implicit, "its class"),
            LOADER => Field::new(Access::Implicit, "class loader"),
            CLASS_DATA => Field::new(Access::Implicit, "class data"),
            SOFT => Field::new(Access::Soft, "soft reference"),
            VARIABLE.. => {
                let Origin { holder: owner, member, .. } = static_field(slot & !VARIABLE);
                let sort = if layout.special == Special::ThreadLocalEntry { "thread-local" } else { "class value" };
                Field { stands_for: Some(format!("{sort} {owner}.{member}")), ..self.field(holder, 0)? }
            }
            STATICS.. => {
                let Origin { label, holder, .. } = static_field(slot);
                Field { declared_in: Some(holder), ..Field::new(Access::Implicit, label) }
            }
            _ => {
                let member = &layout.references[slot as usize];
                let declared_in = Some(self.types()[member.declarer as usize].name.clone());
                Field { declared_in, ..Field::new(Access::Member, self.hprof.name(member.name).unwrap_or_default()) }
            }
        })
    }

    fn is_library(&self, type_name: &str) -> bool {
        LIBRARY_PACKAGES.iter().any(|package| type_name.starts_with(package))
    }

    fn is_dependency(&self, type_name: &str) -> bool {
        self.is_library(type_name)
            || FRAMEWORK_PACKAGES.split_whitespace().any(|package| type_name.starts_with(package))
    }

    fn maker(&self, type_id: TypeId) -> Maker {
        let name = &self.types()[type_id as usize].name;
        let is_anonymous =
            name.rsplit_once('$').is_some_and(|(_, last)| last == "Lambda" || last.parse::<u32>().is_ok());
        match name {
            _ if name.starts_with("java.lang.invoke.") => Maker::Runtime,
            _ if self.is_dependency(name) || name.ends_with(']') => Maker::Platform,
            _ if is_anonymous => Maker::Generated,
            _ => Maker::Application,
        }
    }

    fn locate(&self, type_name: &str) -> Option<Location> {
        self.source_of(type_name).map(|location| Location { line: 0, ..location })
    }

    fn locate_type(&self, type_id: TypeId) -> Option<Location> {
        self.source_of(&self.types()[type_id as usize].name)
    }

    /// The file does not say what implements an interface, which looks like a childless child of `Object` with no fields.
    fn hierarchy(&self) -> Result<Hierarchy, Failure> {
        let (types, dumps) = (self.types(), &self.classes.dumps);
        let object = types.iter().position(|ty| ty.name == "java.lang.Object").map(|index| index as TypeId);
        let ancestors = |class| {
            if (class as usize) < dumps.len() {
                self.classes.lineage(class).skip(1).collect()
            } else {
                Vec::from_iter(object)
            }
        };
        let supertypes: Vec<Vec<_>> = (0..types.len() as TypeId).map(ancestors).collect();
        let mut is_class = self.is_inhabited.clone();
        supertypes
            .iter()
            .filter_map(|ancestors| ancestors.first())
            .for_each(|&parent| is_class[parent as usize] = true);
        let may_be_interface =
            |&class: &usize| !is_class[class] && dumps[class].fields.is_empty() && supertypes[class].len() == 1;
        let interfaces = (0..dumps.len())
            .filter(may_be_interface)
            .map(|class| &*types[class].name)
            .filter(|name| !name.ends_with(']'));
        let opaque = interfaces.chain(self.primitives()).map(str::to_owned).collect();
        Ok(Hierarchy { names: types.iter().map(|ty| ty.name.clone()).collect(), supertypes, opaque })
    }

    /// The file does not say which classes are abstract, only which have descendants with instances.
    fn defined_types(&self) -> Result<Vec<DefinedType>, Failure> {
        let Hierarchy { names, supertypes, opaque } = self.hierarchy()?;
        let inhabited = supertypes.iter().zip(&self.is_inhabited).filter(|&(_, &is_inhabited)| is_inhabited);
        let bases = inhabited.flat_map(|(ancestors, _)| ancestors).map(|&class| &*names[class as usize]);
        let bases: FxHashSet<_> = bases.chain(opaque.iter().map(String::as_str)).collect();
        let classes = names.iter().map(String::as_str).filter(|name| !name.ends_with(']')).chain(self.primitives());
        Ok(classes.map(|name| DefinedType { name: name.to_owned(), is_abstract: bases.contains(name) }).collect())
    }
}
