//! Taking a snapshot of each of Node's threads, if the app has the memory for it.

use std::io::{self, ErrorKind};
use std::time::Instant;

use firsthand_sys::room::Room;
use serde_json::json;

use super::failed;
use crate::capture::{Captured, Refusal, require_room};
use crate::v8::session::{OPENING_LIMIT, SILENCE_LIMIT, Session, Thread};
use crate::v8::threads;

/// What a snapshot can take for each byte of the heap: V8's graph, and its text while that waits to be sent.
/// It is the most that was measured, on Node 20 and 24, and takes a heap of the smallest objects.
const BYTES_PER_HEAP_BYTE: u64 = 44;

/// The bytes of the largest heap whose snapshot is not refused, in a process that we have started.
pub fn largest_node_heap() -> Option<u64> {
    firsthand_sys::available_memory().map(|bytes| bytes / BYTES_PER_HEAP_BYTE)
}

pub(super) fn take(session: &mut Session, pid: u32, force: bool) -> Result<Captured, Refusal> {
    let started = Instant::now();
    let threads = session.threads().map_err(failed)?;
    // What one thread's snapshot took stays with that thread's allocator, so the needs add up.
    let heap_bytes: u64 = of_each(&threads, |thread| live_bytes(session, thread))?.into_iter().sum();
    if !force {
        require_room(Room::of(pid), "a snapshot", heap_bytes * BYTES_PER_HEAP_BYTE)?;
    }
    let mut parts = of_each(&threads, |thread| {
        let file = tempfile::tempfile()?;
        session.snapshot(thread, "HeapProfiler.takeHeapSnapshot", &file).map(|()| file)
    })?;
    let paused = started.elapsed();
    if parts.len() == 1 {
        return Ok(Captured { file: parts.remove(0), paused });
    }
    let file = tempfile::tempfile().and_then(|file| threads::join(&parts, &file).map(|()| file));
    Ok(Captured { file: file.map_err(failed)?, paused })
}

/// A worker that ends meanwhile is left out.
fn of_each<T>(threads: &[Thread], mut ask: impl FnMut(&Thread) -> io::Result<T>) -> Result<Vec<T>, Refusal> {
    let answers = threads.iter().filter_map(|thread| match ask(thread) {
        Err(error) if error.kind() == ErrorKind::NotFound && *thread != Thread::Main => None,
        answer => Some(answer.map_err(failed)),
    });
    answers.collect()
}

/// Collects all garbage, and says what is left.
fn live_bytes(session: &mut Session, thread: &Thread) -> io::Result<u64> {
    // A thread that is in a synchronous call would otherwise be waited for as long as a large snapshot.
    session.set_patience(Some(OPENING_LIMIT))?;
    let probe = session.call(thread, "Runtime.evaluate", json!({ "expression": "({})", "objectGroup": "firsthand" }));
    session.set_patience(Some(SILENCE_LIMIT))?;
    let probe = probe.map_err(|error| match (thread, error.kind()) {
        (Thread::Worker(_), ErrorKind::Other) => {
            io::Error::other("a worker thread does not answer, as in a synchronous call")
        }
        _ => error,
    })?;
    // A query collects more than a snapshot does by itself, such as the `vm` contexts that nothing holds.
    let query = json!({ "prototypeObjectId": probe["result"]["objectId"], "objectGroup": "firsthand" });
    session.call(thread, "Runtime.queryObjects", query)?;
    session.call(thread, "Runtime.releaseObjectGroup", json!({ "objectGroup": "firsthand" }))?;
    let usage = session.call(thread, "Runtime.getHeapUsage", json!({}))?;
    usage["usedSize"].as_f64().map(|bytes| bytes as u64).ok_or_else(|| io::Error::other("it gave no size for its heap"))
}
