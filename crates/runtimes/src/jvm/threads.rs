//! Threads, with their frames and the locals of each.

use firsthand_heap::{Frame, Graph, Location, NodeId, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Heap;
use super::file::Id;
use super::roots::THREAD;
use super::special::Special;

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

    /// The first releases of Java 21 leave the frames of waiting virtual threads out of a dump.
    pub(super) fn lacks_virtual_threads(&self) -> bool {
        let is_waiting = |&thread: &NodeId| self.object_in(thread, "carrierThread").is_none();
        self.specials.started_virtual_threads.iter().any(is_waiting) && self.parked_threads().is_empty()
    }

    pub(super) fn list_threads(&self) -> Vec<Thread> {
        let thread = |(serial, object): (u32, NodeId)| Thread {
            name: self.text_in(object, "name").unwrap_or_default(),
            is_virtual: self.is_virtual(object),
            object: Some(object),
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
