//! The roots: those that the file lists, and the static fields of classes that cannot be unloaded.

use firsthand_heap::{Graph, NodeId, Origin, Root, TypeId};
use firsthand_record::heap::RootKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Heap;
use super::file::Id;

const BUILT_IN_LOADERS: [&str; 2] = ["jdk.internal.loader.ClassLoaders$", "sun.misc.Launcher$"];
pub(super) const THREAD: u8 = 0x08;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A class, and the index of one of its statics.
    Static(TypeId, u32),
    LoadedClass,
    /// The record's tag, and for a local its frame.
    Listed(u8, Option<Id>),
    /// A local of a virtual thread that is waiting, with its frame.
    Parked(Option<Id>),
    /// The same, where the dump has no frames for such threads.
    UnlistedFrame,
    ClassValues,
    Finalizable,
}

impl Heap<'_> {
    /// Whether each class is loaded by the JVM itself, or by an open loader whose code a thread is running.
    pub(super) fn find_permanent_classes(&self) -> Vec<bool> {
        let running = self
            .hprof
            .frames
            .values()
            .filter_map(|(_, serial)| self.classes.by_id.get(self.hprof.classes_by_serial.get(serial)?));
        let mut running: FxHashSet<_> = running.map(|&class| self.classes.dumps[class as usize].loader).collect();
        running.retain(|&loader| self.find(loader).is_none_or(|loader| !self.is_closed(loader)));
        let is_built_in = |loader| {
            let name = self.find(loader).map(|node| &self.types()[self.type_of(node) as usize].name);
            name.is_none_or(|name| BUILT_IN_LOADERS.iter().any(|prefix| name.starts_with(prefix)))
        };
        self.classes.dumps.iter().map(|class| running.contains(&class.loader) || is_built_in(class.loader)).collect()
    }

    /// Threads come first, so that a static field that holds one does not hide its thread-locals.
    pub(super) fn find_roots(&self) -> (Vec<Root>, Vec<Source>) {
        let (listed, parked) = (&self.listed, self.parked_threads());
        let (mut roots, mut sources, mut origins) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut add = |node: Option<NodeId>, source: Source| {
            let Some(node) = node else { return };
            let origin = *origins.entry(source).or_insert_with(|| {
                sources.push(source);
                sources.len() as u32 - 1
            });
            roots.push(Root { node, origin });
        };
        listed
            .iter()
            .filter(|root| root.tag == THREAD)
            .for_each(|root| add(self.find(root.id), Source::Listed(THREAD, None)));
        for (class, type_id) in
            self.classes.dumps.iter().zip(0..).filter(|&(_, type_id)| self.is_permanent[type_id as usize])
        {
            class
                .statics
                .iter()
                .zip(0..)
                .for_each(|(&(_, value), index)| add(self.find(value), Source::Static(type_id, index)));
            add(self.find(class.id), Source::LoadedClass);
        }
        for root in listed.iter().filter(|root| root.tag != THREAD) {
            let frame =
                root.frame.and_then(|(thread, depth)| self.hprof.stacks.get(&thread)?.get(depth as usize).copied());
            let is_parked = root.frame.is_some_and(|(thread, _)| parked.contains(&thread));
            add(self.find(root.id), if is_parked { Source::Parked(frame) } else { Source::Listed(root.tag, frame) });
        }
        self.specials.class_value_maps.iter().for_each(|&map| add(Some(map), Source::ClassValues));
        self.specials.finalizable.iter().for_each(|&object| add(Some(object), Source::Finalizable));
        (roots, sources)
    }

    pub(super) fn describe(&self, source: Source) -> Origin {
        let label = match source {
            Source::Static(class, index) => {
                let holder = self.types()[class as usize].name.clone();
                let member =
                    self.hprof.name(self.classes.dumps[class as usize].statics[index as usize].0).unwrap_or_default();
                return Origin { label: format!("static {holder}.{member}"), holder, member };
            }
            Source::Listed(_, Some(frame)) | Source::Parked(Some(frame)) => {
                self.method_name(frame).map_or("local on a stack".to_owned(), |name| format!("local in {name}"))
            }
            Source::LoadedClass | Source::Listed(0x05, _) => "loaded class".to_owned(),
            Source::Listed(THREAD, _) => "thread".to_owned(),
            Source::Listed(0x01, _) => "JNI global reference".to_owned(),
            Source::Listed(0xff, _) => "unknown root".to_owned(),
            Source::Listed(..) | Source::Parked(None) => "local on a stack".to_owned(),
            Source::UnlistedFrame => "local of a waiting virtual thread".to_owned(),
            Source::ClassValues => "values of a class".to_owned(),
            Source::Finalizable => "finalizer queue".to_owned(),
        };
        Origin::unnamed(label)
    }

    pub(super) fn method_name(&self, frame: Id) -> Option<String> {
        let (method, serial) = self.hprof.frames.get(&frame)?;
        let class = self.classes.by_id.get(self.hprof.classes_by_serial.get(serial)?)?;
        Some(format!("{}.{}", self.types()[*class as usize].name, self.hprof.name(*method)?))
    }
}

impl Source {
    pub(super) fn kind(self) -> RootKind {
        match self {
            Self::Static(..) | Self::ClassValues => RootKind::StaticField,
            Self::Parked(_) | Self::UnlistedFrame => RootKind::ParkedThread,
            Self::Listed(THREAD, _) => RootKind::ThreadLocal,
            Self::LoadedClass | Self::Listed(0x01 | 0x05, _) => RootKind::GcHandle,
            Self::Listed(0xff, _) => RootKind::Unsupported("unknown".to_owned()),
            Self::Listed(..) => RootKind::Stack,
            Self::Finalizable => RootKind::Finalizer,
        }
    }
}
