//! Copying the heap of a live process, in as short a pause as possible.

use std::thread;
use std::time::{Duration, Instant};

use firsthand_heap::Progress;
use firsthand_record::{Failure, Stage};
use firsthand_sys::{Buffer, Process, Thread};
use rayon::prelude::*;

use super::client::Client;
use super::inconsistent;
use super::index::Region;
use super::protocol::{Regions, Request, RootSet};
use crate::attach;
use crate::memory::PAGE;
use crate::system::HERE;

/// How long to keep trying to stop a process between two collections.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const SETTLING_LIMIT: Duration = Duration::from_secs(1);
/// A heap up to this size is copied at the first stop. A larger one may grow by as much while its room is made.
const SPARE_BYTES: usize = 64 << 20;
const CHUNK: usize = 2 << 20;

/// A live heap as it was at one instant.
pub(super) struct Snapshot {
    pub(super) bytes: Buffer,
    pub(super) regions: Regions,
    pub(super) placed: Vec<Region>,
    pub(super) roots: RootSet,
}

enum Attempt {
    Copied(Regions, Vec<Region>, RootSet),
    InCollection,
    /// A runtime that is starting, or linking in a region, looks damaged for a moment.
    NoRegions(Failure),
    NeedsRoom(usize),
}

impl Snapshot {
    /// Adds the time for which the process was stopped to `paused`.
    pub(super) fn take(
        process: &Process,
        client: &Client,
        progress: &dyn Progress,
        paused: &mut Duration,
    ) -> Result<Self, Failure> {
        let mut bytes = make_room(0)?;
        let mut started = Instant::now();
        loop {
            let stop = process.while_paused(|threads| attempt(process, threads, client, &mut bytes, progress));
            let (attempt, pause) = stop.map_err(|error| attach::failure(process.pid(), &error))?;
            *paused += pause;
            match attempt? {
                Attempt::Copied(regions, placed, roots) => return Ok(Self { bytes, regions, placed, roots }),
                Attempt::NeedsRoom(size) => {
                    progress.begin("making room for a copy", 0);
                    drop(bytes);
                    bytes = make_room(size)?;
                    started = Instant::now();
                }
                Attempt::InCollection if started.elapsed() > TIME_LIMIT => {
                    let detail =
                        format!("process {} was collecting garbage at every stop for {TIME_LIMIT:?}", process.pid());
                    return Err(
                        Failure::unreadable(Stage::CreateRuntime, detail).with_hint("try again when it is less busy")
                    );
                }
                Attempt::NoRegions(failure) if started.elapsed() > SETTLING_LIMIT || !client.is_running() => {
                    return Err(failure);
                }
                Attempt::InCollection | Attempt::NoRegions(_) => {
                    progress.begin("waiting for a collection", 0);
                    thread::sleep((started.elapsed() / 4).min(Duration::from_millis(50)));
                }
            }
        }
    }
}

/// Copies the regions while the debugging library gathers the roots.
fn attempt(
    process: &Process,
    threads: &[Thread],
    client: &Client,
    bytes: &mut [u8],
    progress: &dyn Progress,
) -> Result<Attempt, Failure> {
    let regions = match client.regions(threads) {
        Ok(Some(regions)) => regions,
        Ok(None) => return Ok(Attempt::InCollection),
        Err(failure) => return Ok(Attempt::NoRegions(failure)),
    };
    let (mut placed, mut size) = (Vec::new(), 0);
    for addresses in &regions.ranges {
        let region = Region { addresses: addresses.clone(), position: size };
        size += region.len();
        placed.push(region);
    }
    let Some(bytes) = bytes.get_mut(..size) else { return Ok(Attempt::NeedsRoom(size)) };

    progress.begin("copying the heap", size as u64);
    let roots = client.send(Stage::Walk, &Request::Roots);
    let copied = bytes.par_chunks_mut(CHUNK).enumerate().try_for_each(|(index, chunk)| {
        progress.advance(chunk.len() as u64);
        copy_chunk(process, &placed, index * CHUNK, chunk)
    });
    let roots = roots.answer();
    copied?;
    Ok(Attempt::Copied(regions, placed, roots?))
}

/// Faults the pages in beforehand, which would otherwise take longer than the copy itself.
fn make_room(size: usize) -> Result<Buffer, Failure> {
    let no_room = |cause: String| {
        Failure::unreadable(Stage::CreateRuntime, format!("no room to copy a heap of {} MB: {cause}", size / 1_000_000))
            .with_hint(format!("write a dump with {} and pass --dump, which reads it in place", HERE.write_dump))
    };
    // The search needs up to a quarter more, and running out could get the target killed rather than us.
    let needed = size + size / 4;
    if let Some(available) = firsthand_sys::available_memory().filter(|&available| available < needed as u64) {
        return Err(no_room(format!("{} MB are available", available / 1_000_000)));
    }
    let mut bytes = Buffer::new(needed + SPARE_BYTES).map_err(|error| no_room(error.to_string()))?;
    bytes[..size]
        .par_chunks_mut(CHUNK)
        .for_each(|chunk| chunk.iter_mut().step_by(PAGE as usize).for_each(|byte| *byte = 0));
    Ok(bytes)
}

/// Fills the part of the copy that starts at `position`, from however many regions that takes.
fn copy_chunk(process: &Process, regions: &[Region], mut position: usize, mut chunk: &mut [u8]) -> Result<(), Failure> {
    for region in &regions[regions.partition_point(|region| region.position + region.len() <= position)..] {
        let skipped = position - region.position;
        let (part, rest) = chunk.split_at_mut(chunk.len().min(region.len() - skipped));
        let address = region.addresses.start + skipped as u64;
        process.read(address, part).map_err(|error| inconsistent(format!("cannot read {address:#x}: {error}")))?;
        if rest.is_empty() {
            break;
        }
        (position, chunk) = (position + part.len(), rest);
    }
    Ok(())
}
