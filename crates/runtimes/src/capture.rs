//! Getting a dump from a runtime that writes its own: Node or the JVM.

use std::ffi::OsStr;
use std::fs::File;
use std::time::{Duration, Instant};

use firsthand_record::{Failure, Stage};
use firsthand_sys::room::Room;
use firsthand_sys::turn::{Subject, Turn};
use firsthand_sys::{Mapping, Process};
use serde::{Deserialize, Serialize};

use crate::system::{HERE, is_prefixed};
use crate::v8::live::Inspector;
use crate::{Options, janitor, jvm, v8};

/// Another firsthand may be taking a large snapshot.
pub(crate) const TURN_LIMIT: Duration = Duration::from_secs(600);

/// Why a process gave no dump. `cause` calls the process "it".
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Refusal {
    cause: String,
    hint: String,
    /// The helper stays on, to undo what the process may yet do.
    pub(crate) outlasts_us: bool,
}

impl Refusal {
    pub(crate) fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into(), outlasts_us: false }
    }

    pub(crate) fn into_failure(self, pid: u32) -> Failure {
        Failure::unreadable(Stage::CreateRuntime, format!("cannot read process {pid}: {}", self.cause))
            .with_hint(self.hint)
    }
}

/// A runtime that writes its own dump.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dumper {
    Jvm,
    Node,
}

pub(crate) struct Captured {
    /// It has no name on any disk.
    pub(crate) file: File,
    pub(crate) paused: Duration,
}

impl Dumper {
    /// Nothing is signalled on weaker evidence than this.
    pub(crate) fn of(process: &Process, mappings: &[Mapping]) -> Option<Self> {
        // Electron and others embed Node without its signal, and any program can be called node.
        let exports_node = || {
            let program = process.executable().ok().and_then(|file| firsthand_sys::Bytes::map(&file).ok());
            program.is_some_and(|bytes| {
                crate::image::exports(&bytes, HERE.node_start) && !crate::image::exports(&bytes, HERE.chromium_mark)
            })
        };
        Self::by_library(mappings).or_else(|| exports_node().then_some(Self::Node))
    }

    pub(crate) fn by_library(mappings: &[Mapping]) -> Option<Self> {
        let has = |prefix| mappings.iter().any(|mapping| is_prefixed(&mapping.path, prefix));
        has(HERE.jvm_library).then_some(Self::Jvm).or(has(HERE.node_library).then_some(Self::Node))
    }

    /// A JVM collects garbage first only if it `collects`. Node always does.
    pub(crate) fn capture(self, process: &Process, options: &Options, collects: bool) -> Result<Captured, Failure> {
        match self {
            Self::Jvm => jvm::attach::capture(process, options, collects),
            Self::Node => Inspector::open(process, options).and_then(|mut inspector| {
                let captured = inspector.snapshot();
                inspector.close().and(captured)
            }),
        }
        .map_err(|refusal| refusal.into_failure(process.pid()))
    }
}

/// The side of the helper that [`janitor`] starts. Readers of one process take turns.
pub(crate) fn serve(role: &OsStr, pid: u32, force: bool) {
    let ready = Process::open(pid).map_err(|error| Refusal::new(error.to_string(), "try again")).and_then(|process| {
        let busy =
            || Refusal::new("another firsthand has been reading it for ten minutes", "try again when that is done");
        Ok((process, Turn::take(Subject::Process(pid), TURN_LIMIT).ok_or_else(busy)?))
    });
    match ready {
        Ok((process, turn)) if role == v8::live::ROLE => v8::live::serve(&process, turn, force),
        Ok((process, _turn)) => jvm::attach::serve(&process, role, force),
        Err(refusal) => janitor::answer::<()>(Err(&refusal)),
    }
}

/// Refuses what could get the process killed. `what` says how it would use the bytes.
pub(crate) fn require_room(room: Option<Room>, what: &str, bytes: u64) -> Result<(), Refusal> {
    let Some(room) = room.filter(|room| room.bytes < bytes) else { return Ok(()) };
    let [needed, left] = [bytes, room.bytes].map(|bytes| bytes / 1_000_000);
    Err(Refusal::new(
        format!(
            "{what} can take {needed} MB of memory, and {} leaves {left} MB, so the app could be killed",
            room.bound
        ),
        "give it more memory, read a copy of the app that has room, or pass --force to take that risk",
    ))
}

/// Tries until there is something, or the time is up.
pub(crate) fn wait_for<T>(limit: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            None if started.elapsed() < limit => {
                std::thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(50)))
            }
            outcome => return outcome,
        }
    }
}
