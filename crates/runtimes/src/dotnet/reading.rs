//! The steps from a process or dump to a [`Heap`].

use std::io;
use std::sync::Arc;
use std::time::Duration;

use firsthand_record::heap::Source;
use firsthand_record::{Classification, Failure, Fault, Stage};
use firsthand_sys::helper::Loan;
use firsthand_sys::{Buffer, Mapping, Process};

use super::client::Client;
use super::identify::{Runtime, require_assemblies};
use super::index::Region;
use super::protocol::Request;
use super::snapshot::Snapshot;
use super::{Heap, library, walk};
use crate::dump::MemoryDump;
use crate::memory::Memory;
use crate::open::{Question, answered, reader};
use crate::system::HERE;
use crate::{Reading, Target};

/// How many copies to take of a heap that turns out inconsistent.
const MAX_COPIES: u32 = 8;
/// Fewer, because a library that hangs keeps the process paused until its time is up.
const MAX_STARTS: u32 = 3;

reader!(DumpReader(MemoryDump, Heap));
reader!(CopyReader(Buffer, Heap));

impl Reading<'_> {
    pub(crate) fn dotnet_dump(&self, dump: MemoryDump) -> Result<firsthand_heap::Heap, Failure> {
        require_assemblies(self.target, &dump)?;
        let (client, source) = self.connect(&dump, &dump.mappings, Loan::of_file(&dump.file), false)?;
        let unreadable =
            |problem: &str| Failure::unreadable(Stage::CreateRuntime, format!("{} {problem}", self.target));
        let regions = client.regions(&dump.threads)?.ok_or_else(|| {
            unreadable("was written in the middle of a garbage collection, when the heap cannot be walked")
                .with_hint("write another dump, or use --pid, which waits for the collection to end")
        })?;
        let place = |addresses: &std::ops::Range<u64>| {
            let region = Region { addresses: addresses.clone(), position: dump.locate(addresses.start)?.start };
            (dump.locate(addresses.start)?.len() >= region.len()).then_some(region)
        };
        let placed = regions.ranges.iter().map(place).collect::<Option<Vec<_>>>().ok_or_else(|| {
            unreadable("does not have the heap: it is a mini dump, or damaged")
                .with_hint(format!("write a dump that has it: {} or `dotnet-dump collect`", HERE.write_dump))
        })?;

        let reader = DumpReader::try_new(dump, |dump| {
            let roots = client.send(Stage::Walk, &Request::Roots);
            let objects = walk::walk(&dump.bytes, placed, &regions, dump, &*self.progress)?;
            Heap::assemble(objects, roots.answer()?, client.clone(), dump.mappings.clone(), source)
        })?;
        Ok(firsthand_heap::Heap::new(reader, self.progress.clone()))
    }

    pub(crate) fn dotnet_process<T>(
        &self,
        process: &Process,
        mappings: &[Mapping],
        question: Question<'_, T>,
    ) -> Result<(firsthand_heap::Heap, T), Failure> {
        let is_trusted = process.shares_our_trust();
        let connect = || self.connect(process, mappings, process.lend_memory(), is_trusted);
        let (mut client, source) = connect()?;
        let files = if is_trusted { mappings } else { &[] };
        let mut paused = Duration::ZERO;
        let mut copies = 0;
        loop {
            copies += 1;
            let answer = Snapshot::take(process, &client, &*self.progress, &mut paused).and_then(|snapshot| {
                let source = Source { paused_ms: Some(paused.as_millis() as u64), ..source.clone() };
                let reader = CopyReader::try_new(snapshot.bytes, |bytes| {
                    // Types are read from the running process: they never move or change.
                    let objects = walk::walk(bytes, snapshot.placed, &snapshot.regions, process, &*self.progress)?;
                    Heap::assemble(objects, snapshot.roots, client.clone(), files.to_vec(), source)
                })?;
                answered(firsthand_heap::Heap::new(reader, self.progress.clone()), question)
            });
            match answer {
                Err(Failure::Error {
                    error:
                        Fault {
                            classification: Classification::InconsistentHeap | Classification::DebuggingLibraryFailed,
                            ..
                        },
                }) if copies < MAX_COPIES && client.is_running() => {}
                // A thread that was stopped at an awkward instruction can crash or hang the library.
                Err(_) if copies < MAX_STARTS && !client.is_running() => client = connect()?.0,
                answer => return answer,
            }
        }
    }

    fn unsupported(&self, obstacle: &str, mappings: &[Mapping]) -> Failure {
        let (detail, hint) = match self.target {
            Target::Process(_) if !super::is_loaded(mappings) => (
                format!("neither Node nor HotSpot runs in {}, and {obstacle}", self.target),
                "name the app's own process",
            ),
            _ => (
                format!("cannot read {}: {obstacle}", self.target),
                "run the app and firsthand on Linux x64 or Windows x64",
            ),
        };
        Failure::unreadable(Stage::CreateRuntime, detail).with_hint(hint)
    }

    fn connect(
        &self,
        memory: &impl Memory,
        mappings: &[Mapping],
        loan: io::Result<Loan>,
        is_trusted: bool,
    ) -> Result<(Arc<Client>, Source), Failure> {
        if let Some(obstacle) = HERE.dotnet_obstacle {
            return Err(self.unsupported(obstacle, mappings));
        }
        self.progress.begin("loading the runtime", 0);
        // It starts up while the runtime is identified.
        let client = Client::start(&self.options.helper, loan)?;
        let runtime = Runtime::find(self.target, memory, mappings)?;
        let library = library::find(&runtime, self.options.debugging_library.as_deref(), is_trusted)?;
        let load = Request::Load {
            library: library.path.into(),
            runtime_base: runtime.base,
            major_version: library.version.major,
            is_live: matches!(self.target, Target::Process(_)),
        };
        client.send(Stage::CreateRuntime, &load).answer::<()>()?;
        let source = Source {
            mode: self.target.mode(),
            runtime: library.version.to_string(),
            paused_ms: None,
            limitations: Vec::new(),
        };
        Ok((Arc::new(client), source))
    }
}
