//! The roots: those that the file lists, and the static fields of classes that cannot be unloaded.

use firsthand_heap::{Graph, NodeId, Origin, Root, TypeId};
use firsthand_record::heap::RootKind;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Heap;
use super::file::{Id, RawRoot};

const BUILT_IN_LOADERS: [&str; 2] = ["jdk.internal.loader.ClassLoaders$", "sun.misc.Launcher$"];
const THREAD: u8 = 0x08;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A class, and the index of one of its statics.
    Static(TypeId, u32),
    LoadedClass,
    /// The record's tag, and for a local its frame.
    Listed(u8, Option<Id>),
    Finalizable,
}

impl Heap<'_> {
    /// Whether each class is loaded by the JVM itself, or by a loader whose code a thread is running.
    pub(super) fn find_permanent_classes(&self) -> Vec<bool> {
        let running = self
            .hprof
            .frames
            .values()
            .filter_map(|(_, serial)| self.classes.by_id.get(self.hprof.classes_by_serial.get(serial)?));
        let running: FxHashSet<_> = running.map(|&class| self.classes.dumps[class as usize].loader).collect();
        let is_built_in = |loader| {
            let name = self.find(loader).map(|node| &self.types()[self.type_of(node) as usize].name);
            name.is_none_or(|name| BUILT_IN_LOADERS.iter().any(|prefix| name.starts_with(prefix)))
        };
        self.classes.dumps.iter().map(|class| running.contains(&class.loader) || is_built_in(class.loader)).collect()
    }

    /// Threads come first, so that a static field that holds one does not hide its thread-locals.
    pub(super) fn find_roots(&self, listed: &[RawRoot]) -> (Vec<Root>, Vec<Source>) {
        let (mut roots, mut sources, mut origins) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut add = |id: Id, source: Source| {
            let Some(node) = self.find(id) else { return };
            let origin = *origins.entry(source).or_insert_with(|| {
                sources.push(source);
                sources.len() as u32 - 1
            });
            roots.push(Root { node, origin });
        };
        listed.iter().filter(|root| root.tag == THREAD).for_each(|root| add(root.id, Source::Listed(THREAD, None)));
        for (class, type_id) in
            self.classes.dumps.iter().zip(0..).filter(|&(_, type_id)| self.is_permanent[type_id as usize])
        {
            class.statics.iter().zip(0..).for_each(|(&(_, value), index)| add(value, Source::Static(type_id, index)));
            add(class.id, Source::LoadedClass);
        }
        for root in listed.iter().filter(|root| root.tag != THREAD) {
            let frame =
                root.frame.and_then(|(thread, depth)| self.hprof.stacks.get(&thread)?.get(depth as usize).copied());
            add(root.id, Source::Listed(root.tag, frame));
        }

        let finalizer =
            self.types().iter().position(|ty| ty.name == "java.lang.ref.Finalizer").map(|index| index as TypeId);
        let referent = finalizer.and_then(|type_id| self.classes.layouts[type_id as usize].referent).unwrap_or(0);
        let nodes = (0..self.objects.len() as NodeId).into_par_iter().with_min_len(1 << 16);
        let waiting: Vec<_> = nodes
            .filter(|&node| Some(self.type_of(node)) == finalizer)
            .filter_map(|node| self.fields(node, referent)?.id())
            .collect();
        waiting.into_iter().for_each(|id| add(id, Source::Finalizable));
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
            Source::Listed(_, Some(frame)) => {
                self.method_name(frame).map_or("local on a stack".to_owned(), |name| format!("local in {name}"))
            }
            Source::LoadedClass | Source::Listed(0x05, _) => "loaded class".to_owned(),
            Source::Listed(THREAD, _) => "thread".to_owned(),
            Source::Listed(0x01, _) => "JNI global reference".to_owned(),
            Source::Listed(0xff, _) => "unknown root".to_owned(),
            Source::Listed(..) => "local on a stack".to_owned(),
            Source::Finalizable => "finalizer queue".to_owned(),
        };
        Origin { holder: label.clone(), label, member: String::new() }
    }

    fn method_name(&self, frame: Id) -> Option<String> {
        let (method, serial) = self.hprof.frames.get(&frame)?;
        let class = self.classes.by_id.get(self.hprof.classes_by_serial.get(serial)?)?;
        Some(format!("{}.{}", self.types()[*class as usize].name, self.hprof.name(*method)?))
    }
}

impl Source {
    pub(super) fn kind(self) -> RootKind {
        match self {
            Self::Static(..) => RootKind::StaticField,
            Self::Listed(THREAD, _) => RootKind::ThreadLocal,
            Self::LoadedClass | Self::Listed(0x01 | 0x05, _) => RootKind::GcHandle,
            Self::Listed(0xff, _) => RootKind::Unsupported("unknown".to_owned()),
            Self::Listed(..) => RootKind::Stack,
            Self::Finalizable => RootKind::Finalizer,
        }
    }
}
