//! What a live process can tell besides its heap: how much native memory it has, and who allocates.

mod dotnet;
mod jfr;
mod jvm;
mod nettrace;
mod statements;

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::Path;

use firsthand_heap::Location;
use firsthand_sys::{MemoryArea, Process};

pub use self::statements::{Action, Statement, statements_in};
pub(crate) use self::statements::{Found, find_statements};
use crate::Options;
use crate::capture::Dumper;
use crate::v8::tracking::NodeTracking;
pub use crate::v8::tracking::{Caller, Function, Tracked};

/// The runtime in a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    DotNet,
    Jvm,
    Node,
}

impl Engine {
    pub fn of(process: &Process) -> Option<Self> {
        let mappings = process.mappings().unwrap_or_default();
        if crate::dotnet::is_loaded(&mappings) {
            return Some(Self::DotNet);
        }
        Dumper::of(process, &mappings).map(|dumper| if dumper == Dumper::Node { Self::Node } else { Self::Jvm })
    }
}

/// The variables with which a program has to start for its allocations to be recorded later.
/// `given` looks up one that it would have anyway. A program that is not `measured` is only kept from leaving files.
pub fn variables_for_recording(given: impl Fn(&str) -> Option<String>, measured: bool) -> Vec<(OsString, OsString)> {
    let ours = if measured && cfg!(unix) { jvm::RECORDING_FLAG } else { "" };
    let flags = format!("{} {ours} {}", jvm::TIDY_FLAG, given("JAVA_TOOL_OPTIONS").unwrap_or_default());
    let of_dotnet = dotnet::start_variables(given).into_iter().filter(|_| measured);
    of_dotnet
        .map(|(name, value)| (name.into(), value.into()))
        .chain([("JAVA_TOOL_OPTIONS".into(), flags.into())])
        .collect()
}

/// Has a .NET process collect garbage and run its finalizers. The other runtimes collect when they are read.
pub fn collect_dotnet_garbage(process: &Process) -> io::Result<()> {
    dotnet::collect(process)
}

/// Tells a process's garbage-collected heap from the rest of its memory.
#[derive(Debug, Clone)]
pub enum HeapAreas {
    /// It has no runtime that we know, so all its memory is native.
    None,
    DotNet,
    V8,
    /// A JVM reserves these addresses at its start.
    Jvm(Range<u64>),
}

impl HeapAreas {
    /// A JVM must have been read once, so that it listens.
    pub fn of(process: &Process, engine: Option<Engine>) -> io::Result<Self> {
        Ok(match engine {
            None => Self::None,
            Some(Engine::DotNet) => Self::DotNet,
            Some(Engine::Node) => Self::V8,
            Some(Engine::Jvm) => Self::Jvm(jvm::heap_addresses(process)?),
        })
    }

    /// The most that the heap can grow to, where that is known.
    pub fn limit(&self, process: &Process) -> Option<u64> {
        match self {
            Self::None => None,
            Self::Jvm(heap) => Some(heap.end - heap.start).filter(|&bytes| bytes > 0),
            Self::DotNet => {
                u64::from_str_radix(process.variable("DOTNET_GCHeapHardLimit")?.trim_start_matches("0x"), 16).ok()
            }
            Self::V8 => {
                let flags = format!(
                    "{} {}",
                    process.variable("NODE_OPTIONS").unwrap_or_default(),
                    process.arguments().join(" ")
                );
                let flags = flags.replace('_', "-");
                flags
                    .rsplit_once("--max-old-space-size=")?
                    .1
                    .split(' ')
                    .next()?
                    .parse::<u64>()
                    .ok()?
                    .checked_mul(1 << 20)
            }
        }
    }

    /// The memory in use outside the heap, or None if the heap cannot be found among the areas.
    pub fn native_bytes(&self, areas: &[MemoryArea]) -> Option<u64> {
        let outside = |heap: Range<u64>| {
            let is_outside = |area: &&MemoryArea| area.addresses.end <= heap.start || area.addresses.start >= heap.end;
            areas.iter().filter(is_outside).map(|area| area.used_bytes).sum()
        };
        match self {
            Self::None => Some(outside(0..0)),
            Self::Jvm(heap) => Some(outside(heap.clone())),
            Self::DotNet => dotnet::heap_addresses(areas).map(outside),
            Self::V8 => {
                let others = areas.iter().filter(|area| !area.is_kept_from_children);
                areas.iter().any(|area| area.is_kept_from_children).then(|| others.map(|area| area.used_bytes).sum())
            }
        }
    }
}

/// The type of what was allocated.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Allocated {
    /// As the heap names it.
    Named(String),
    /// As [`firsthand_heap::Graph::type_with_handle`] knows it.
    Handle(u64),
}

/// A call on an allocation's stack.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The type that declares the method.
    pub owner: String,
    /// The file is empty where only the owner says which it is.
    pub location: Location,
}

/// The objects of one type that one stack allocated, whether or not they were kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allocation {
    pub of: Allocated,
    pub count: u64,
    /// Innermost first, and only those that have a line.
    pub frames: Vec<Frame>,
}

/// Who allocated, while a recording ran.
pub enum Trace {
    /// From a JVM or .NET.
    Stacks(Vec<Allocation>),
    /// From V8, for each thread.
    Scripts(Vec<Tracked>),
}

/// A process that notes the stack of every allocation, and is slower for it.
pub struct Recording(Option<Recorder>);

enum Recorder {
    DotNet(dotnet::Recording),
    Jvm(jvm::Recording),
    Node(Box<NodeTracking>),
}

impl Recording {
    /// A JVM or .NET process must have been started with [`variables_for_recording`]. `folder` takes its files.
    pub fn start(process: &Process, engine: Engine, options: &Options, folder: &Path) -> io::Result<Self> {
        Ok(Self(Some(match engine {
            Engine::DotNet => Recorder::DotNet(dotnet::Recording::start(process)?),
            Engine::Jvm => Recorder::Jvm(jvm::Recording::start(process, folder)?),
            Engine::Node => Recorder::Node(Box::new(NodeTracking::start(process, options)?)),
        })))
    }

    pub fn finish(&mut self, process: &Process) -> io::Result<Trace> {
        match self.0.take().ok_or(io::ErrorKind::InvalidInput)? {
            Recorder::DotNet(recording) => recording.finish(process).map(Trace::Stacks),
            Recorder::Jvm(recording) => recording.finish(process).map(Trace::Stacks),
            Recorder::Node(mut tracking) => {
                let threads = tracking.finish(process)?;
                self.0 = Some(Recorder::Node(tracking));
                Ok(Trace::Scripts(threads))
            }
        }
    }

    /// Completes the trace with the calls that were made since it was finished, if it [awaits](Trace::awaits_calls) any.
    pub fn close(self, trace: &mut Trace) {
        if let (Some(Recorder::Node(tracking)), Trace::Scripts(threads)) = (self.0, trace) {
            tracking.add_call_sites(threads);
        }
    }
}

impl Trace {
    /// Whether it would know more lines if the process did its work once more.
    pub fn awaits_calls(&self) -> bool {
        matches!(self, Self::Scripts(threads) if threads.iter().any(Tracked::awaits_calls))
    }
}

#[cfg(unix)]
type Socket = std::os::unix::net::UnixStream;
#[cfg(not(unix))]
type Socket = std::fs::File;

/// Connects to a runtime's own socket.
fn connect(socket: &Path, process: &Process) -> io::Result<Socket> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // Anyone can make a file of that name.
        if Some(std::fs::symlink_metadata(socket)?.uid()) != process.user() {
            return Err(io::Error::other("its socket belongs to another user"));
        }
        let socket = Socket::connect(socket)?;
        socket.set_read_timeout(Some(std::time::Duration::from_secs(600))).map(|()| socket)
    }
    #[cfg(not(unix))]
    {
        let _ = (socket, process);
        Err(io::ErrorKind::Unsupported.into())
    }
}
