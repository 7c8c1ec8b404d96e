//! Which of the application's functions ran, and which of them allocated each object that is still there.

mod call_sites;
mod code;
mod stacks;

use std::fs::File;
use std::io::{self, ErrorKind};

use firsthand_heap::{Heap, Location, NodeId};
use firsthand_sys::Process;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use self::code::{Code, Position};
use self::stacks::{Callers, read_stacks};
use super::Scripts;
use super::live::Inspector;
use super::session::{Session, Thread};
use crate::open::open_snapshot;
use crate::probes::Statement;
use crate::{Options, Target};

/// A function of the application's that ran while allocations were tracked.
#[derive(Debug, Clone)]
pub struct Function {
    pub location: Location,
    /// Their names are as the script has them, and their lines are those of its source.
    pub statements: Vec<Statement>,
}

/// The innermost of the application's functions on an allocation's stack.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller {
    /// An index into [`Tracked::functions`].
    pub function: usize,
    /// The library's function that it was calling, if it did not allocate by itself.
    callee: Option<Callee>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Callee {
    name: String,
    script: u64,
    position: Position,
}

pub struct Tracked {
    pub heap: Heap,
    pub functions: Vec<Function>,
    /// For each node, the id of its stack.
    stack_ids: Vec<u64>,
    callers: Callers,
    call_sites: FxHashMap<Caller, Vec<Location>>,
    /// Those whose callees have a breakpoint, by its number.
    watched: Vec<Caller>,
    scripts: Scripts,
}

impl Tracked {
    /// None for an object that is older than the tracking, or that none of the application's code allocated.
    pub fn caller(&self, node: NodeId) -> Option<&Caller> {
        self.callers.get(self.stack_ids.get(node as usize)?)
    }
}

/// The inspector of one thread, page or worker.
pub(crate) trait Channel {
    /// Hands over the events that come before the answer. The error's kind is `NotFound` if the other side has ended.
    fn exchange(&mut self, method: &str, params: Value, on_event: &mut dyn FnMut(Value)) -> io::Result<Value>;
    /// The snapshot that `method` sends, in a file that never has a name.
    fn snapshot(&mut self, method: &str) -> io::Result<File>;

    fn call(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.exchange(method, params, &mut |_| {})
    }
}

impl Channel for (&mut Session, &Thread) {
    fn exchange(&mut self, method: &str, params: Value, on_event: &mut dyn FnMut(Value)) -> io::Result<Value> {
        self.0.call_with_events(self.1, method, params, on_event)
    }

    fn snapshot(&mut self, method: &str) -> io::Result<File> {
        let file = tempfile::tempfile()?;
        self.0.snapshot(self.1, method, &file).map(|()| file)
    }
}

/// A Node process that notes who allocates. Its inspector is open meanwhile.
pub(crate) struct NodeTracking {
    inspector: Inspector,
    threads: Vec<Thread>,
}

/// A process's threads can be hundreds, if they are what leaks. The first ones start the others.
const MAX_THREADS: usize = 8;

impl NodeTracking {
    pub(crate) fn start(process: &Process, options: &Options) -> io::Result<Self> {
        let refused = |refusal: crate::capture::Refusal| {
            io::Error::other(refusal.into_failure(process.pid()).detail().to_owned())
        };
        let mut inspector = Inspector::open(process, options).map_err(refused)?;
        let mut threads = inspector.session.threads()?;
        threads.truncate(MAX_THREADS);
        threads
            .iter()
            .filter_map(|thread| unless_ended(start(&mut (&mut inspector.session, thread))))
            .collect::<io::Result<()>>()?;
        Ok(Self { inspector, threads })
    }

    pub(crate) fn finish(&mut self, process: &Process) -> io::Result<Vec<Tracked>> {
        let (scripts, mut all) = (|| Scripts::near(&Target::Process(process.pid()), Some(process)), Vec::new());
        for thread in std::mem::take(&mut self.threads) {
            if let Some(tracked) = unless_ended(finish(&mut (&mut self.inspector.session, &thread), &scripts, false)) {
                all.push(tracked?);
                self.threads.push(thread);
            }
        }
        Ok(all)
    }

    pub(crate) fn add_call_sites(mut self, all: &mut [Tracked]) {
        for (tracked, thread) in all.iter_mut().zip(&self.threads) {
            tracked.add_call_sites(&mut (&mut self.inspector.session, thread));
        }
    }
}

pub(super) fn unless_ended<T>(outcome: io::Result<T>) -> Option<io::Result<T>> {
    Some(outcome).filter(|outcome| !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound))
}

pub(super) fn start(channel: &mut dyn Channel) -> io::Result<()> {
    channel.call("Profiler.enable", json!({}))?;
    // Counting calls also keeps V8 from inlining them, which would take frames off the stacks.
    channel.call("Profiler.startPreciseCoverage", json!({ "callCount": true }))?;
    channel.call("HeapProfiler.startTrackingHeapObjects", json!({ "trackAllocations": true })).map(drop)
}

pub(super) fn finish(channel: &mut dyn Channel, scripts: &dyn Fn() -> Scripts, is_driven: bool) -> io::Result<Tracked> {
    let coverage = channel.call("Profiler.takePreciseCoverage", json!({}))?;
    // Positions in the stacks are those of the code as it ran, so the snapshot comes before the debugger.
    let file = channel.snapshot("HeapProfiler.stopTrackingHeapObjects")?;
    channel.call("Profiler.disable", json!({}))?;
    let own_scripts = scripts();
    let code = Code::of(channel, &coverage, &own_scripts)?;
    let (stack_ids, callers) = read_stacks(&file, &code)?.unwrap_or_default();
    let heap =
        open_snapshot(&file, is_driven, scripts()).map_err(|failure| io::Error::other(failure.detail().to_owned()))?;
    let (call_sites, watched) = Default::default();
    let mut tracked =
        Tracked { heap, functions: code.functions, stack_ids, callers, call_sites, watched, scripts: own_scripts };
    tracked.find_call_sites(channel, &coverage).map(|()| tracked)
}
