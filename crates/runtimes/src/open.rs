//! From a process, a dump or a page to an open heap. The runtime is recognised from what is there.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use firsthand_heap::{Heap, Progress};
use firsthand_record::heap::Source;
use firsthand_record::{Failure, Mode};
use firsthand_sys::Process;

use crate::capture::Dumper;
use crate::content::{self, Content, Flaw, Format};
use crate::dump::MemoryDump;
use crate::{Options, Target, attach, dotnet, jvm, require_process, v8};

/// Opens a heap, and checks that every reference in it leads to an object.
pub fn open(target: &Target, options: &Options, progress: Arc<dyn Progress>) -> Result<Heap, Failure> {
    open_and_ask(target, options, progress, Heap::validate).map(|(heap, ())| heap)
}

/// The same, but a JVM collects garbage first. Until it does, its cleaners, finalizers and weak maps strongly hold
/// something for each dead object.
pub fn open_collected(target: &Target, options: &Options, progress: Arc<dyn Progress>) -> Result<Heap, Failure> {
    Reading { target, options, progress, collects_garbage: true }.open(&Heap::validate).map(|(heap, ())| heap)
}

/// Opens a heap with `question` as its check, which saves a search: every question follows every reference.
///
/// A live .NET process can be caught in the middle of an allocation. It is then read again, so the question may be
/// asked more than once.
pub fn open_and_ask<T>(
    target: &Target,
    options: &Options,
    progress: Arc<dyn Progress>,
    question: impl Fn(&Heap) -> Result<T, Failure>,
) -> Result<(Heap, T), Failure> {
    Reading { target, options, progress, collects_garbage: false }.open(&question)
}

/// Opens a snapshot that came over a connection of our own. `is_driven` says that it is of a page that we control.
pub(crate) fn open_snapshot(file: &File, is_driven: bool, scripts: v8::Scripts) -> Result<Heap, Failure> {
    let flawed = |flaw: Flaw| flaw.into_failure(&"the snapshot");
    let (content, _) = Content::of(file, &()).map_err(flawed)?;
    let reader = v8::open(content, unnamed_source(Mode::Attach, None), is_driven, scripts).map_err(flawed)?;
    Ok(Heap::new(reader, Arc::new(())))
}

pub(crate) type Question<'a, T> = &'a dyn Fn(&Heap) -> Result<T, Failure>;

pub(crate) struct Reading<'a> {
    pub(crate) target: &'a Target,
    pub(crate) options: &'a Options,
    pub(crate) progress: Arc<dyn Progress>,
    collects_garbage: bool,
}

impl Reading<'_> {
    fn open<T>(&self, question: Question<'_, T>) -> Result<(Heap, T), Failure> {
        match self.target {
            Target::Process(pid) => {
                let process = Arc::new(require_process(*pid)?);
                self.process(&process, question).map_err(|failure| attach::unless_ended(&process, failure))
            }
            Target::Dump(path) => content::while_unchanged(path, |file| answered(self.file(file, None)?, question)),
        }
    }

    fn process<T>(&self, process: &Arc<Process>, question: Question<'_, T>) -> Result<(Heap, T), Failure> {
        let mappings = process.mappings().map_err(|error| attach::failure(process.pid(), &error))?;
        match Dumper::of(process, &mappings).filter(|_| !dotnet::is_loaded(&mappings)) {
            Some(dumper) => {
                self.progress.begin("waiting for a dump", 0);
                let captured = dumper.capture(process, self.options, self.collects_garbage)?;
                let heap = self.file(captured.file, Some((process.clone(), captured.paused)))?;
                // Only a collection tells the locals of Java 21's virtual threads from garbage.
                if heap.graph().missing_part().is_some() && !self.collects_garbage {
                    drop(heap);
                    let reading = Reading { collects_garbage: true, progress: self.progress.clone(), ..*self };
                    return reading.process(process, question);
                }
                answered(heap, question)
            }
            None => self.dotnet_process(process, &mappings, question),
        }
    }

    /// Every format has its reader here.
    fn file(&self, file: File, live: Option<(Arc<Process>, Duration)>) -> Result<Heap, Failure> {
        let (process, paused) = live.unzip();
        let is_collected = process.is_some() && self.collects_garbage;
        let (source, progress) = (unnamed_source(self.target.mode(), paused), self.progress.clone());
        let flawed = |flaw: Flaw| flaw.into_failure(self.target);
        Ok(match Content::of(&file, &*progress).map_err(flawed)? {
            (_, Format::Memory) => self.dotnet_dump(MemoryDump::parse(file).map_err(flawed)?)?,
            (content, Format::Hprof) => {
                Heap::new(jvm::open(content, process, (source, is_collected), &*progress).map_err(flawed)?, progress)
            }
            (content, Format::V8) => {
                progress.begin("reading the snapshot", 0);
                let scripts = v8::Scripts::near(self.target, process.as_deref());
                Heap::new(v8::open(content, source, false, scripts).map_err(flawed)?, progress)
            }
        })
    }
}

/// The reader fills in the runtime.
fn unnamed_source(mode: Mode, paused: Option<Duration>) -> Source {
    Source {
        mode,
        runtime: String::new(),
        paused_ms: paused.map(|paused| paused.as_millis() as u64),
        limitations: Vec::new(),
    }
}

pub(crate) fn answered<T>(heap: Heap, question: Question<'_, T>) -> Result<(Heap, T), Failure> {
    let answer = question(&heap)?;
    Ok((heap, answer))
}

/// Declares a [`firsthand_heap::Reader`] that owns some bytes, and the graph that reads them in place.
macro_rules! reader {
    ($name:ident($owner:ty, $graph:ident)) => {
        self_cell::self_cell! {
            pub(crate) struct $name {
                owner: $owner,
                #[covariant]
                dependent: $graph,
            }
        }

        impl firsthand_heap::Reader for $name {
            fn graph(&self) -> &dyn firsthand_heap::Graph {
                self.borrow_dependent()
            }
        }
    };
}
pub(crate) use reader;
