//! The steps from a process or dump to a [`Heap`].

use std::fs::File;
use std::thread;
use std::time::{Duration, Instant};

use firsthand_heap::Progress;
use firsthand_record::heap::Source;
use firsthand_record::{Classification, Failure, Fault, Stage};
use firsthand_sys::{AttachError, Bytes, Mapping, Process, Thread};
use rayon::prelude::*;

use super::client::Client;
use super::identify::Runtime;
use super::index::Region;
use super::protocol::{Regions, Request, RootSet};
use super::{Heap, Options, library, walk};
use crate::core_file::CoreFile;
use crate::memory::Memory;
use crate::{Target, attach};

/// How long to keep trying to stop a process between two collections.
const COLLECTION_LIMIT: Duration = Duration::from_secs(30);
/// How many copies to take of a heap that turns out inconsistent.
const MAX_COPIES: u32 = 8;
const COPY_CHUNK: usize = 2 << 20;

pub(crate) struct Reading<'a> {
    pub(crate) target: &'a Target,
    pub(crate) options: &'a Options,
    pub(crate) progress: &'a dyn Progress,
}

/// A live heap as it was at one instant.
struct Snapshot {
    bytes: Bytes,
    regions: Regions,
    placed: Vec<Region>,
    roots: RootSet,
}

impl Reading<'_> {
    pub(crate) fn examine_dump<T>(
        &self,
        core: &CoreFile,
        question: impl Fn(&Heap<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (client, source) = self.connect(core, &core.mappings, &core.file, false)?;
        let unreadable =
            |problem: &str| Failure::unreadable(Stage::CreateRuntime, format!("{} {problem}", self.target));
        let regions = ask_for_regions(&client, &core.threads)?.ok_or_else(|| {
            unreadable("was written in the middle of a garbage collection, when the heap cannot be walked")
                .with_hint("write another dump, or use --pid, which waits for the collection to end")
        })?;
        let place = |addresses: &std::ops::Range<u64>| {
            let region = Region { addresses: addresses.clone(), position: core.locate(addresses.start)?.start };
            (core.locate(addresses.start)?.len() >= region.len()).then_some(region)
        };
        let placed = regions.ranges.iter().map(place).collect::<Option<Vec<_>>>().ok_or_else(|| {
            unreadable("does not have the heap: it is a mini dump, or damaged")
                .with_hint("write a dump that has it: `createdump --withheap PID` or `dotnet-dump collect`")
        })?;

        let roots = client.send(Stage::Walk, &Request::Roots);
        let objects = walk::walk(&core.bytes, placed, &regions, core, self.progress);
        let roots = roots.answer();
        question(&Heap::assemble(objects?, roots?, &client, source)?)
    }

    pub(crate) fn examine_process<T>(
        &self,
        process: &Process,
        question: impl Fn(&Heap<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mappings = process.mappings().map_err(|error| attach::failure(process.pid(), &error))?;
        let (client, source) = self.connect(process, &mappings, process.memory(), process.shares_our_trust())?;
        let mut paused = Duration::ZERO;
        let mut copies = 0;
        loop {
            copies += 1;
            let answer = self.snapshot(process, &client, &mut paused).and_then(|snapshot| {
                // Types are read from the running process: they never move or change.
                let objects = walk::walk(&snapshot.bytes, snapshot.placed, &snapshot.regions, process, self.progress)?;
                let source = Source { paused_ms: Some(paused.as_millis() as u64), ..source.clone() };
                question(&Heap::assemble(objects, snapshot.roots, &client, source)?)
            });
            match answer {
                Err(_) if process.has_exited() => return Err(attach::failure(process.pid(), &AttachError::Gone)),
                Err(Failure::Error {
                    error:
                        Fault {
                            classification: Classification::InconsistentHeap | Classification::DebuggingLibraryFailed,
                            ..
                        },
                }) if copies < MAX_COPIES && client.is_running() => {}
                answer => return answer,
            }
        }
    }

    fn connect(
        &self,
        memory: &impl Memory,
        mappings: &[Mapping],
        file: &File,
        is_trusted: bool,
    ) -> Result<(Client, Source), Failure> {
        self.progress.begin("loading the runtime", 0);
        // It starts up while the runtime is identified.
        let client = Client::start(&self.options.helper, file)?;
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
        Ok((client, source))
    }

    /// Stops the process outside a collection, and copies its heap while the roots are gathered.
    fn snapshot(&self, process: &Process, client: &Client, paused: &mut Duration) -> Result<Snapshot, Failure> {
        let started = Instant::now();
        loop {
            let attempt = process.while_paused(|threads| {
                let Some(regions) = ask_for_regions(client, threads)? else { return Ok(None) };
                let roots = client.send(Stage::Walk, &Request::Roots);
                let copy = self.copy(process, &regions);
                let roots = roots.answer();
                let (bytes, placed) = copy?;
                Ok(Some(Snapshot { bytes, regions, placed, roots: roots? }))
            });
            let (snapshot, pause) = attempt.map_err(|error| attach::failure(process.pid(), &error))?;
            *paused += pause;
            if let Some(snapshot) = snapshot? {
                return Ok(snapshot);
            }
            if started.elapsed() > COLLECTION_LIMIT {
                let detail = format!("{} was collecting garbage at every stop for {COLLECTION_LIMIT:?}", self.target);
                return Err(
                    Failure::unreadable(Stage::CreateRuntime, detail).with_hint("try again when it is less busy")
                );
            }
            self.progress.begin("waiting for a collection to end", 0);
            thread::sleep((started.elapsed() / 4).min(Duration::from_millis(50)));
        }
    }

    fn copy(&self, process: &Process, regions: &Regions) -> Result<(Bytes, Vec<Region>), Failure> {
        let (mut placed, mut total) = (Vec::new(), 0);
        for addresses in &regions.ranges {
            let region = Region { addresses: addresses.clone(), position: total };
            total += region.len();
            placed.push(region);
        }
        let no_room = |cause: String| {
            let detail = format!("no room to copy the {} MB heap of {}: {cause}", total / 1_000_000, self.target);
            Failure::unreadable(Stage::CreateRuntime, detail)
                .with_hint("write a dump with `createdump --withheap PID` and pass --dump, which reads it in place")
        };
        // Running out of memory could get the target killed rather than us.
        if let Some(available) = firsthand_sys::available_memory().filter(|&available| available < total as u64 / 4 * 5)
        {
            return Err(no_room(format!("{} MB are available", available / 1_000_000)));
        }

        self.progress.begin("copying the heap", total as u64);
        let bytes = Bytes::filled_by(total, |buffer| {
            buffer.par_chunks_mut(COPY_CHUNK).enumerate().try_for_each(|(index, chunk)| {
                copy_chunk(process, &placed, index * COPY_CHUNK, chunk)?;
                self.progress.advance(chunk.len() as u64);
                Ok(())
            })
        });
        Ok((bytes.map_err(|error| no_room(error.to_string()))??, placed))
    }
}

/// Fills the part of the copy that starts at `position`, from however many regions that takes.
fn copy_chunk(process: &Process, regions: &[Region], mut position: usize, mut chunk: &mut [u8]) -> Result<(), Failure> {
    for region in &regions[regions.partition_point(|region| region.position + region.len() <= position)..] {
        let skipped = position - region.position;
        let (part, rest) = chunk.split_at_mut(chunk.len().min(region.len() - skipped));
        let address = region.addresses.start + skipped as u64;
        process
            .read(address, part)
            .map_err(|error| super::inconsistent(format!("cannot read {address:#x}: {error}")))?;
        if rest.is_empty() {
            break;
        }
        (position, chunk) = (position + part.len(), rest);
    }
    Ok(())
}

fn ask_for_regions(client: &Client, threads: &[Thread]) -> Result<Option<Regions>, Failure> {
    let threads = threads.iter().map(|thread| (thread.id, thread.registers)).collect();
    client.send(Stage::CreateRuntime, &Request::Regions { threads }).answer()
}
