//! Threads, with their frames and the locals of each.

use firsthand_heap::{Contents, Frame, Graph, Location, Maker, NodeId, Root, Thread, unreached};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Heap;
use super::file::Id;
use super::roots::{Source, THREAD};
use super::special::Special;

/// Any running program leaves some of these behind, and a waiting thread seldom has one.
const USUAL_GARBAGE: &str = "java.lang.StringBuilder";
/// The JVM holds names, reflection data and small arrays of its own, in ways that a dump does not show either.
const RUNTIME_PACKAGES: [&str; 3] = ["java.lang.", "jdk.", "sun."];
const MAX_RUNTIME_ARRAY_BYTES: u64 = 256;

impl Heap<'_> {
    /// Each thread's serial number and object.
    fn thread_objects(&self) -> impl Iterator<Item = (u32, NodeId)> {
        self.listed
            .iter()
            .filter(|root| root.tag == THREAD)
            .filter_map(|root| Some((root.frame?.0, self.find(root.id)?)))
    }

    fn is_virtual(&self, thread: NodeId) -> bool {
        self.classes.layouts[self.type_of(thread) as usize].special == Special::VirtualThread
    }

    /// The serial numbers of the virtual threads that are waiting. Their frames are on the heap, as a pending task's are.
    pub(super) fn parked_threads(&self) -> FxHashSet<u32> {
        let is_parked =
            |&(_, thread): &(u32, NodeId)| self.is_virtual(thread) && self.object_in(thread, "carrierThread").is_none();
        self.thread_objects().filter(is_parked).map(|(serial, _)| serial).collect()
    }

    /// The waiting virtual threads whose frames the dump leaves out, as Java 21 does with all of them.
    pub(super) fn unlisted_threads(&self) -> Vec<NodeId> {
        let is_waiting = |&thread: &NodeId| self.object_in(thread, "carrierThread").is_none();
        let are_listed = !self.parked_threads().is_empty();
        self.specials
            .started_virtual_threads
            .iter()
            .copied()
            .filter(|thread| !are_listed && is_waiting(thread))
            .collect()
    }

    /// The locals of those threads. After a collection, they are the objects that nothing else explains.
    /// None if the dump has garbage, which cannot be told from them.
    pub(super) fn infer_locals(&mut self, is_collected: bool) -> Option<()> {
        let name_of = |node| &self.types()[self.type_of(node) as usize].name;
        let orphans = unreached(self).ok()?;
        if !is_collected && orphans.iter().any(|&(node, _)| name_of(node) == USUAL_GARBAGE) {
            return None;
        }
        let is_runtimes = |node| match self.array_length(node) {
            Some(_) => self.size_of(node) <= MAX_RUNTIME_ARRAY_BYTES || name_of(node).starts_with("java.lang."),
            None => RUNTIME_PACKAGES.iter().any(|package| name_of(node).starts_with(package)),
        };
        let locals: Vec<_> =
            orphans.into_iter().filter(|&(node, is_referred_to)| !is_referred_to && !is_runtimes(node)).collect();
        self.add_inferred_locals(locals);
        // Objects that refer to each other have no first one.
        let mut cycles = unreached(self).ok()?;
        cycles.retain(|&(node, _)| self.maker(self.type_of(node)) == Maker::Application);
        self.add_inferred_locals(cycles);
        Some(())
    }

    fn add_inferred_locals(&mut self, locals: Vec<(NodeId, bool)>) {
        let origin = self.sources.len() as u32;
        self.sources.push(Source::UnlistedFrame);
        self.roots.extend(locals.into_iter().map(|(node, _)| Root { node, origin }));
    }

    pub(super) fn list_threads(&self) -> Vec<Thread> {
        let thread = |(serial, object): (u32, NodeId)| Thread {
            name: self.text_in(object, "name").unwrap_or_default(),
            is_virtual: self.is_virtual(object),
            objects: vec![object],
            frames: self.hprof.stacks.get(&serial).into_iter().flatten().map(|&frame| self.frame(frame)).collect(),
            other_roots: Vec::new(),
        };
        let mut threads: Vec<_> = self.thread_objects().map(thread).collect();
        let by_serial: FxHashMap<_, _> = self.thread_objects().map(|(serial, _)| serial).zip(0_usize..).collect();
        for root in self.listed.iter().filter(|root| root.tag != THREAD) {
            let Some(((serial, depth), local)) = root.frame.zip(self.find(root.id)) else { continue };
            let Some(Thread { frames, other_roots, .. }) = by_serial.get(&serial).map(|&index| &mut threads[index])
            else {
                continue;
            };
            frames.get_mut(depth as usize).map_or(other_roots, |frame| &mut frame.locals).push(local);
        }
        let inferred = self.roots.iter().filter(|root| self.sources[root.origin as usize] == Source::UnlistedFrame);
        let mut inferred: Vec<_> = inferred.map(|root| root.node).collect();
        threads.extend(self.unlisted_threads().into_iter().map(|object| Thread {
            name: self.text_in(object, "name").unwrap_or_default(),
            is_virtual: true,
            objects: vec![object],
            frames: Vec::new(),
            // They all have the same empty stack, so it does not matter which has them.
            other_roots: std::mem::take(&mut inferred),
        }));
        threads
    }

    fn frame(&self, frame: Id) -> Frame {
        let file =
            self.hprof.frames.get(&frame).and_then(|(_, class)| self.hprof.name(*self.hprof.source_files.get(class)?));
        let line = self.hprof.lines.get(&frame).copied().unwrap_or(0);
        Frame {
            method: self.method_name(frame).unwrap_or_else(|| "(unknown method)".to_owned()),
            location: file.filter(|file| file.contains('.')).map(|file| Location { file, line }),
            locals: Vec::new(),
        }
    }
}
