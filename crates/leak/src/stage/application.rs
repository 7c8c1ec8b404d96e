//! The processes that are measured.

use std::io;
use std::path::Path;
use std::sync::Arc;

use firsthand_heap::Heap;
use firsthand_record::Failure;
use firsthand_record::leak::{Coverage, Metric, Omission};
use firsthand_runtimes::probes::{Engine, HeapAreas, Recording, Trace, collect_dotnet_garbage};
use firsthand_runtimes::{Options, Target, is_managed, open_collected, require_process};
use firsthand_sys::{AttachError, DescriptorKind, Process, family, program_name};

use super::launchers::{is_tool, name_of};
use crate::budget::Limits;
use crate::gauges::{Gauge, Readings};

pub(super) const HEAP_METRICS: [Metric; 3] = [Metric::Instances, Metric::Entries, Metric::Bytes];
const PROCESS_METRICS: [Metric; 3] = [Metric::Descriptors, Metric::Threads, Metric::NativeMemory];
/// A process with one of these names that refuses us has a heap that would be missing from the verdict.
const RUNTIME_PROGRAMS: [&str; 4] = ["node", "MainThread", "java", "dotnet"];

/// The application's processes as of the baseline. Readings are comparable only while those stay the same.
pub(super) struct Application {
    /// The process whose descendants are the application, if we started it.
    root: Option<u32>,
    /// Those with a heap that can be read, parents first.
    pub(super) managed: Vec<Member>,
    /// Those without one.
    others: Vec<Member>,
}

pub(super) struct Member {
    pub(super) process: Process,
    engine: Option<Engine>,
    /// Known once its heap has been read.
    areas: Option<io::Result<HeapAreas>>,
    /// Why its garbage could not be collected.
    uncollected: Option<String>,
}

impl Member {
    fn new(process: Process) -> Self {
        let engine = Engine::of(&process);
        Self { areas: engine.is_none().then_some(Ok(HeapAreas::None)), process, engine, uncollected: None }
    }

    fn readings(&self) -> io::Result<Readings> {
        let usage = self.process.usage()?;
        let areas = self.areas.as_ref().and_then(|areas| areas.as_ref().ok());
        let native = areas.and_then(|areas| areas.native_bytes(&usage.memory));
        let descriptor =
            |kind: &DescriptorKind| (Gauge { metric: Metric::Descriptors, kind: kind.name().to_owned() }, 1);
        let others = [(Metric::Threads, Some(usage.threads)), (Metric::NativeMemory, native)];
        let others = others.into_iter().filter_map(|(metric, value)| Some((Gauge::of(metric), value?)));
        Ok(usage.descriptors.iter().map(descriptor).chain(others).collect())
    }

    fn coverage(&self) -> Coverage {
        let (mut measured, mut not_measured) = (Vec::new(), Vec::new());
        let mut note = |metrics: &[Metric], obstacle: Option<String>| match obstacle {
            Some(reason) => not_measured.push(Omission { metrics: metrics.to_vec(), reason }),
            None => measured.extend(metrics),
        };
        note(&HEAP_METRICS, self.engine.is_none().then(|| "it runs neither .NET, Node nor a JVM".to_owned()));
        match self.engine {
            Some(Engine::DotNet) => note(&[Metric::Assemblies], None),
            Some(Engine::Jvm) => note(&[Metric::Classes], None),
            _ => {}
        }
        match self.readings() {
            Ok(readings) => {
                let has_native = readings.iter().any(|(gauge, _)| gauge.metric == Metric::NativeMemory);
                note(&[Metric::Descriptors, Metric::Threads], None);
                note(
                    &[Metric::NativeMemory],
                    (!has_native).then(|| "its heap could not be told from its other memory".to_owned()),
                );
            }
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                note(&PROCESS_METRICS, Some("they are read only on Linux".to_owned()))
            }
            Err(error) => note(&PROCESS_METRICS, Some(format!("they could not be read: {error}"))),
        }
        Coverage { name: name_of(&self.process), pid: Some(self.process.pid()), measured, not_measured }
    }
}

impl Application {
    pub(super) fn of_running(pid: u32) -> Result<Self, Failure> {
        Ok(Self { root: None, managed: vec![Member::new(require_process(pid)?)], others: Vec::new() })
    }

    /// None while it has no process with a runtime.
    pub(super) fn under(root: u32) -> Result<Option<Self>, Failure> {
        let (mut managed, mut others) = (Vec::new(), Vec::new());
        for pid in family(root) {
            match Process::open(pid) {
                Ok(process) if is_tool(&process.arguments()) => {}
                Ok(process) if is_managed(&process) => managed.push(Member::new(process)),
                Ok(process) => others.push(Member::new(process)),
                Err(AttachError::Gone) => {}
                Err(_) if program_name(pid).is_some_and(|name| RUNTIME_PROGRAMS.contains(&&*name)) => {
                    _ = require_process(pid)?
                }
                Err(_) => {}
            }
        }
        Ok((!managed.is_empty()).then_some(Self { root: Some(root), managed, others }))
    }

    fn members(&self) -> impl Iterator<Item = &Member> {
        self.managed.iter().chain(&self.others)
    }

    /// The processes that are there and are not measured.
    fn strangers(&self) -> impl Iterator<Item = u32> {
        let root = self.root.or(self.managed.first().map(|member| member.process.pid()));
        root.into_iter().flat_map(family).filter(|&pid| self.members().all(|known| known.process.pid() != pid))
    }

    /// Those of them that would be measured from a new baseline.
    pub(super) fn newcomers(&self) -> Vec<u32> {
        let belongs =
            |&pid: &u32| Process::open(pid).is_ok_and(|process| is_managed(&process) && !is_tool(&process.arguments()));
        if self.root.is_some() { self.strangers().filter(belongs).collect() } else { Vec::new() }
    }

    pub(super) fn heap(&mut self, index: usize, options: &Options) -> Result<Heap, Failure> {
        let member = &mut self.managed[index];
        // A running process is only paused, since a forced collection would change how it behaves afterwards.
        if member.engine == Some(Engine::DotNet) && self.root.is_some() && member.uncollected.is_none() {
            member.uncollected = collect_dotnet_garbage(&member.process).err().map(|error| error.to_string());
        }
        let heap = open_collected(&Target::Process(member.process.pid()), options, Arc::new(()))?;
        member.areas.get_or_insert_with(|| HeapAreas::of(&member.process, member.engine));
        Ok(heap)
    }

    /// A process that has just ended has nothing, and the next reading of the heaps finds that out.
    pub(super) fn gauges(&self) -> Readings {
        let processes = self.root.map(|root| (Gauge::of(Metric::Processes), family(root).len() as u64));
        self.members().flat_map(|member| member.readings().unwrap_or_default()).chain(processes).collect()
    }

    pub(super) fn limitations(&self) -> impl Iterator<Item = String> {
        let causes = self.managed.iter().filter_map(|member| member.uncollected.as_ref());
        causes.map(|cause| {
            format!("no garbage was collected in .NET, so what waits for a finalizer was counted: {cause}")
        })
    }

    pub(super) fn limits(&self) -> Limits {
        let heap_limit = |member: &Member| member.areas.as_ref()?.as_ref().ok()?.limit(&member.process);
        Limits {
            heap_bytes: self.managed.iter().filter_map(heap_limit).min(),
            descriptors: self.managed.iter().filter_map(|member| member.process.descriptor_limit()).min(),
            has_v8: self.managed.iter().any(|member| member.engine == Some(Engine::Node)),
        }
    }

    pub(super) fn coverage(&self) -> Vec<Coverage> {
        let stranger = |pid: u32| {
            let (name, reason) = match Process::open(pid) {
                Ok(process) if self.root.is_none() => (name_of(&process), "`pid` names only its parent".to_owned()),
                Ok(process) if is_tool(&process.arguments()) => {
                    (name_of(&process), "it only builds or starts the application".to_owned())
                }
                Ok(process) => (name_of(&process), "it was not there at the baseline".to_owned()),
                Err(AttachError::Gone) => return None,
                Err(error) => (program_name(pid).unwrap_or_default(), format!("it could not be read: {error}")),
            };
            let not_measured = vec![Omission { metrics: [HEAP_METRICS, PROCESS_METRICS].concat(), reason }];
            Some(Coverage { name, pid: Some(pid), measured: Vec::new(), not_measured })
        };
        let mut coverage: Vec<_> =
            self.members().map(Member::coverage).chain(self.strangers().filter_map(stranger)).collect();
        coverage[0].measured.extend(self.root.map(|_| Metric::Processes));
        coverage
    }

    pub(super) fn start_tracing(&self, options: &Options, folder: &Path) -> Vec<io::Result<Recording>> {
        let start = |member: &Member| match member.engine {
            Some(engine) if self.root.is_some() || engine == Engine::Node => {
                Recording::start(&member.process, engine, options, folder)
            }
            _ => Err(io::Error::other("a JVM or .NET process has to be started by `leak` for that")),
        };
        self.managed.iter().map(start).collect()
    }

    pub(super) fn finish_tracing(&self, recordings: &mut [io::Result<Recording>]) -> Vec<io::Result<Trace>> {
        let finish = |(recording, member): (&mut io::Result<Recording>, &Member)| {
            recording.as_mut().map_err(|error| io::Error::other(error.to_string()))?.finish(&member.process)
        };
        recordings.iter_mut().zip(&self.managed).map(finish).collect()
    }
}
