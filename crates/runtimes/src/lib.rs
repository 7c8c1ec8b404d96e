//! Reads a .NET, V8 or JVM process or dump into a [`firsthand_heap::Graph`].
//!
//! ```no_run
//! use firsthand_heap::{CensusQuery, Graph, Progress, census};
//! use firsthand_record::{Failure, heap::Census};
//! use firsthand_runtimes::{Options, Question, Target, examine};
//!
//! struct LargestTypes;
//!
//! impl Question for LargestTypes {
//!     type Answer = Census;
//!
//!     fn ask(&self, heap: &impl Graph, progress: &dyn Progress) -> Result<Census, Failure> {
//!         census(heap, &CensusQuery { top: 5, limits: Vec::new() }, progress)
//!     }
//! }
//!
//! let options = Options { helper: "firsthand".into(), debugging_library: None, force: false };
//! let largest = examine(&Target::Dump("shop.hprof".into()), &options, &(), &LargestTypes)?;
//! # Ok::<(), Failure>(())
//! ```

mod attach;
mod capture;
mod content;
mod dotnet;
mod dump;
mod image;
mod installed;
mod janitor;
mod jvm;
mod memory;
mod parts;
mod scanning;
mod scratch;
mod system;
mod v8;

use std::ffi::OsString;
use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use firsthand_heap::{Graph, Progress};
use firsthand_record::{Failure, Mode, Stage};
use firsthand_sys::Process;

use crate::capture::Dumper;
use crate::content::{Content, Format};
pub use crate::content::{changed_while_read, out_of_memory};
pub use crate::installed::installed;
pub use crate::scratch::Scratch;

/// The private parsers, for the crate in `fuzz`. Each says whether it took its input for valid.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::dotnet::fuzzing::*;
    pub use crate::dump::read_minidump;
    pub use crate::image::read_images;
    pub use crate::jvm::read_class;
}

const HELPER_ARGUMENT: &str = "--as-helper";

/// Where a heap is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Process(u32),
    Dump(PathBuf),
}

impl Target {
    pub fn mode(&self) -> Mode {
        match self {
            Self::Process(_) => Mode::Attach,
            Self::Dump(_) => Mode::Dump,
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Process(pid) => write!(f, "process {pid}"),
            Self::Dump(path) => write!(f, "dump {}", path.display()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Options {
    /// A program that passes its arguments to [`run_as_helper`] before it does anything else.
    pub helper: PathBuf,
    /// The .NET `libmscordaccore.so` or `mscordaccore.dll` to use, or its folder, in place of one that is installed.
    pub debugging_library: Option<PathBuf>,
    /// Read a live process even where that could run its signal handler, or take more memory than it has left.
    pub force: bool,
}

/// Fails as [`examine`] would for a process that is not there or refuses us.
pub fn require_process(pid: u32) -> Result<Process, Failure> {
    Process::open(pid).map_err(|error| attach::failure(pid, &error))
}

/// Whether the process has a runtime whose heap can be read.
pub fn is_managed(process: &Process) -> bool {
    let mappings = process.mappings().unwrap_or_default();
    dotnet::is_loaded(&mappings) || Dumper::of(process, &mappings).is_some()
}

/// Puts `question` to the heap of the Chromium page with that target id, through the browser's debugging port.
pub fn examine_page<Q: Question>(browser: SocketAddr, page: &str, question: &Q) -> Result<Q::Answer, Failure> {
    let file = v8::live::capture_page(browser, page).map_err(|error| {
        Failure::unreadable(Stage::CreateRuntime, format!("the page gave no heap snapshot: {error}"))
            .with_hint("check that the page neither hangs nor crashes")
    })?;
    let flawed = |flaw: content::Flaw| flaw.into_failure(&"the page's snapshot");
    let (content, _) = Content::of(&file, &()).map_err(flawed)?;
    question.ask(&v8::Heap::read(&content, Mode::Attach, true).map_err(flawed)?, &())
}

/// Something to find out about a heap of any runtime.
pub trait Question {
    type Answer;

    /// Whether a JVM should collect garbage first. Until it does, its cleaners, finalizers and weak
    /// maps strongly hold something for each dead object.
    const WANTS_COLLECTION: bool = false;

    fn ask(&self, heap: &impl Graph, progress: &dyn Progress) -> Result<Self::Answer, Failure>;
}

/// Does a helper's work if the arguments, which follow the program's name, ask for it.
pub fn run_as_helper(arguments: &[OsString]) -> Option<ExitCode> {
    match arguments.split_first().filter(|(first, _)| *first == HELPER_ARGUMENT)?.1 {
        [] => Some(dotnet::serve()),
        [role] if role == scratch::ROLE => Some(ExitCode::from(scratch::serve().map_or(2, |()| 0))),
        [role, pid, force] => {
            capture::serve(role, pid.to_str()?.parse().ok()?, force == "true");
            Some(ExitCode::SUCCESS)
        }
        _ => None,
    }
}

/// Reads the target's heap and puts `question` to it. The runtime is recognised from what is there.
///
/// A live .NET process can be caught in the middle of an allocation. It is then read again, so the
/// question may be asked more than once.
pub fn examine<Q: Question>(
    target: &Target,
    options: &Options,
    progress: &dyn Progress,
    question: &Q,
) -> Result<Q::Answer, Failure> {
    let reading = Reading { target, options, progress };
    match target {
        Target::Process(pid) => {
            let process = require_process(*pid)?;
            reading.process(&process, question).map_err(|failure| attach::unless_ended(&process, failure))
        }
        Target::Dump(path) => content::while_unchanged(path, |file| reading.file(file, None, question)),
    }
}

struct Reading<'a> {
    target: &'a Target,
    options: &'a Options,
    progress: &'a dyn Progress,
}

impl Reading<'_> {
    fn process<Q: Question>(&self, process: &Process, question: &Q) -> Result<Q::Answer, Failure> {
        let mappings = process.mappings().map_err(|error| attach::failure(process.pid(), &error))?;
        match Dumper::of(process, &mappings).filter(|_| !dotnet::is_loaded(&mappings)) {
            Some(dumper) => {
                self.progress.begin("waiting for a dump", 0);
                let captured = dumper.capture(process, self.options, Q::WANTS_COLLECTION)?;
                self.file(captured.file, Some((process, captured.paused)), question)
            }
            None => self.dotnet_process(process, &mappings, |heap| question.ask(heap, self.progress)),
        }
    }

    fn file<Q: Question>(
        &self,
        file: File,
        live: Option<(&Process, Duration)>,
        question: &Q,
    ) -> Result<Q::Answer, Failure> {
        let (mode, progress) = (self.target.mode(), self.progress);
        let (process, paused_ms) = live.map(|(process, paused)| (process, paused.as_millis() as u64)).unzip();
        let flawed = |flaw: content::Flaw| flaw.into_failure(self.target);
        match Content::of(&file, progress).map_err(flawed)? {
            (_, Format::Memory) => {
                self.dotnet_dump(&dump::MemoryDump::parse(file).map_err(flawed)?, |heap| question.ask(heap, progress))
            }
            (content, Format::Hprof) => {
                let mut heap = jvm::Heap::read(&content, process, mode, progress).map_err(flawed)?;
                heap.source.paused_ms = paused_ms;
                question.ask(&heap, progress)
            }
            (content, Format::V8) => {
                progress.begin("reading the snapshot", 0);
                let mut heap = v8::Heap::read(&content, mode, false).map_err(flawed)?;
                heap.source.paused_ms = paused_ms;
                question.ask(&heap, progress)
            }
        }
    }
}
