//! Lines from the JVM and .NET, which list every allocation with its type and stack, whether or not it is kept.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_heap::{Graph, Location};
use firsthand_runtimes::probes::{Allocated, Allocation, Frame};
use rustc_hash::FxHashMap;

use super::{Clues, Sources, only_line};

/// A line that allocates less than this part of what leaked cannot be the cause. The rest allows for uneven rounds.
const LEAST_SHARE: f64 = 1.0 / 3.0;

/// For each line of the application's, how many objects of each type it allocated, by itself or through a library.
pub(super) struct Stacked<'a>(BTreeMap<(String, u32), FxHashMap<&'a str, u64>>);

impl<'a> Stacked<'a> {
    pub(super) fn new(allocations: &'a [Allocation], graph: &'a dyn Graph, sources: &Sources) -> Self {
        let mut files = FxHashMap::<&str, Option<String>>::default();
        let frames = || allocations.iter().flat_map(|allocation| &allocation.frames);
        for frame in frames().filter(|frame| frame.location.file.is_empty() && !graph.is_library(&frame.owner)) {
            let declared = || graph.locate(&frame.owner).map(|location| sources.path(&location.file));
            files.entry(&frame.owner).or_insert_with(|| sources.of_class(&frame.owner).or_else(declared));
        }
        let file_of = |frame: &'a Frame| match &*frame.location.file {
            "" => files.get(&*frame.owner)?.as_deref(),
            file => Some(file).filter(|_| !graph.is_library(&frame.owner)),
        };
        // Where some of the code has its source here, the rest is a package's.
        let mut is_here = FxHashMap::default();
        frames().filter_map(file_of).for_each(|file| _ = is_here.entry(file).or_insert_with(|| sources.has(file)));
        let has_sources = is_here.values().any(|&is_here| is_here);

        let mut lines = BTreeMap::<_, FxHashMap<_, _>>::new();
        for Allocation { of, count, frames } in allocations {
            let type_name = match of {
                Allocated::Named(name) => Some(name),
                Allocated::Handle(handle) => graph.type_with_handle(*handle).map(|id| &graph.types()[id as usize].name),
            };
            let own = |frame: &'a Frame| {
                Some((file_of(frame).filter(|file| is_here[file] || !has_sources)?, frame.location.line))
            };
            if let (Some(type_name), Some((file, line))) = (type_name, frames.iter().find_map(own)) {
                *lines.entry((file.to_owned(), line)).or_default().entry(type_name.as_str()).or_default() += count;
            }
        }
        Self(lines)
    }

    pub(super) fn files(&self) -> Vec<String> {
        self.0.keys().map(|(file, _)| file.clone()).collect()
    }

    pub(super) fn lines_allocating(&self, types: &[&str]) -> Vec<Location> {
        let lines = self.0.iter().filter(|(_, made)| types.iter().any(|name| made.contains_key(name)));
        lines.map(|((file, line), _)| Location { file: file.clone(), line: *line }).collect()
    }

    /// The one line that allocates the links or registrations in which a library keeps what leaks.
    pub(super) fn storer(&self, clues: &Clues, expected: f64) -> Option<Location> {
        let (_, head) =
            clues.head.as_ref().filter(|(_, head)| clues.named.as_ref().is_some_and(|(_, named)| named != head))?;
        let is_enough = |made: &FxHashMap<&str, u64>| {
            made.get(head.as_str()).is_some_and(|&count| count as f64 >= expected * LEAST_SHARE)
        };
        let lines = self.0.iter().filter(|(_, made)| is_enough(made));
        only_line(lines.map(|((file, line), _)| Location { file: file.clone(), line: *line }).collect())
    }

    /// Many lines may make a string or an array. The one to name makes most of what grows with it, or is next to
    /// a statement that stores it. None if that leaves a tie.
    pub(super) fn maker(&self, clues: &Clues, expected: f64, storing: &[Location]) -> Option<Location> {
        let (_, named) = clues.named.as_ref()?;
        let mut parts: Vec<_> = clues.parts.iter().map(|(_, name)| name.as_str()).collect();
        parts.sort_unstable();
        parts.dedup();
        let score = |((file, line), made): (&(String, u32), &FxHashMap<&str, u64>)| {
            let count =
                made.get(named.as_str()).map(|&count| count as f64).filter(|&count| count >= expected * LEAST_SHARE)?;
            let distance =
                storing.iter().filter(|store| store.file == *file).map(|store| store.line.abs_diff(*line)).min();
            let shared = parts.iter().filter(|name| made.contains_key(**name)).count();
            let rank = (
                distance != Some(0),
                distance.is_none(),
                Reverse(shared),
                distance.unwrap_or(u32::MAX),
                (count - expected).abs() as u64,
            );
            Some((rank, Location { file: file.clone(), line: *line }))
        };
        let mut ranked: Vec<_> = self.0.iter().filter_map(score).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let (best, location) = ranked.first()?;
        // A buffer that did not double in the traced rounds was not allocated at all, so other evidence is needed.
        let is_certain = expected > 0.0 || !best.0 || parts.len() > 1;
        (is_certain && ranked.get(1).is_none_or(|(second, _)| second != best)).then(|| location.clone())
    }
}
