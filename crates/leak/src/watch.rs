//! Measuring a heap after each round, and knowing when there is a verdict.

use std::cell::RefCell;

use firsthand_heap::{Graph, Places, Progress, Selector, Survey, TypeId};
use firsthand_record::Failure;
use firsthand_record::heap::{Sample, Source};
use firsthand_record::leak::{Finding, LeakScope, Leaks, Verdict};
use firsthand_runtimes::Question;
use rustc_hash::FxHashMap;

use crate::causes::Causes;
use crate::finding::Reporter;
use crate::growth::{Judge, Series};
use crate::{Round, Scenario};

/// The counts so far, by key.
#[derive(Default)]
pub(crate) struct History(FxHashMap<u64, Series>);

impl History {
    fn record(&mut self, round: u32, counts: impl Iterator<Item = (u64, u64)>) {
        let mut sums = FxHashMap::<_, u64>::default();
        counts.for_each(|(key, count)| *sums.entry(key).or_default() += count);
        self.0.iter_mut().for_each(|(key, series)| series.set(round, sums.remove(key).unwrap_or(0)));
        sums.into_iter().for_each(|(key, count)| self.0.entry(key).or_default().set(round, count));
    }

    pub(crate) fn of(&self, key: u64) -> &Series {
        self.0.get(&key).unwrap_or(Series::NONE)
    }
}

pub(crate) struct Watch<'a> {
    scenario: &'a Scenario,
    round: u32,
    seen: RefCell<Seen>,
}

#[derive(Default)]
struct Seen {
    places: History,
    /// By type or, if there are suspects, by the index of each.
    totals: History,
    /// The suspects that the target has not been seen to define.
    unknown: Vec<usize>,
    samples: Vec<Sample>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(scenario: &'a Scenario) -> Self {
        let seen = Seen { unknown: (0..scenario.suspects.len()).collect(), ..Seen::default() };
        Self { scenario, round: 0, seen: RefCell::new(seen) }
    }

    pub(crate) fn next_round(&mut self) -> u32 {
        self.round += 1;
        self.round
    }

    /// The types of each suspect. Code is loaded when it first runs, so a name has `iterations` to appear.
    fn resolve(&self, graph: &impl Graph, unknown: &mut Vec<usize>) -> Result<Vec<Vec<TypeId>>, Failure> {
        let suspects = &self.scenario.suspects;
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let selector = Selector::new(graph);
        let types: Vec<_> = suspects.iter().map(|suspect| selector.matching(&suspect.type_name)).collect();
        unknown.retain(|&index| types[index].is_empty());
        // V8 forgets a class that it has collected, so it may be known only at the start.
        if self.round == 0 || self.round == self.scenario.iterations {
            for index in std::mem::take(unknown) {
                match selector.select(&suspects[index].type_name) {
                    Ok(_) => {}
                    Err(_) if self.round == 0 => unknown.push(index),
                    Err(failure) => return Err(failure.at(format!("suspect {}", index + 1))),
                }
            }
        }
        Ok(types)
    }

    /// None while it takes more rounds to tell.
    fn findings(
        &self,
        seen: &Seen,
        places: &Places<'_, impl Graph>,
        suspected: &[Vec<TypeId>],
    ) -> Option<Result<Vec<Finding>, Failure>> {
        let Scenario { iterations, threshold, suspects, .. } = self.scenario;
        let judge = (self.round >= *iterations).then_some(Judge {
            iterations: *iterations,
            threshold: *threshold,
            round: self.round,
        })?;
        let causes = Causes::new(places, &seen.places, &seen.totals, judge);
        let reporter = Reporter { places, causes: &causes, judge };
        if suspects.is_empty() {
            return Some(causes.find()?.iter().map(|cause| reporter.of_cause(cause)).collect());
        }
        let series = |index: usize| seen.totals.of(index as u64);
        let verdicts: Vec<_> = (0..suspects.len()).map(|index| judge.verdict(series(index))).collect::<Option<_>>()?;
        let finding = |(index, verdict): (usize, Verdict)| {
            let grown = causes.most_grown(|place| suspected[index].contains(&place.type_id));
            reporter.of_suspect(&suspects[index], verdict, series(index), grown)
        };
        Some(verdicts.into_iter().enumerate().map(finding).collect())
    }

    fn conclude(&self, seen: &Seen, mut source: Source, findings: Vec<Finding>) -> Leaks {
        let Scenario { name, warmup, iterations, suspects, .. } = self.scenario;
        let (findings, saturated) = findings.into_iter().partition(|finding| finding.leaked || !suspects.is_empty());
        let sources = || seen.samples.iter().map(|sample| &sample.source);
        source.paused_ms = sources().map(|source| source.paused_ms).sum();
        source.limitations = sources().flat_map(|source| source.limitations.clone()).collect();
        source.limitations.sort();
        source.limitations.dedup();
        let scope = LeakScope {
            source,
            warmup: *warmup,
            rounds: self.round,
            suspects: suspects.iter().map(|suspect| suspect.type_name.clone()).collect(),
            objects_reachable: seen.samples.iter().map(|sample| sample.objects_reachable).collect(),
            bytes_reachable: seen.samples.iter().map(|sample| sample.bytes_reachable).collect(),
        };
        Leaks { scope, scenario: name.clone(), iterations: *iterations, findings, saturated, tree: None }
    }
}

impl Question for Watch<'_> {
    /// The verdict comes while the last heap is still open, for its names and debug data.
    type Answer = (Round, Option<Leaks>);
    const WANTS_COLLECTION: bool = true;

    fn ask(&self, graph: &impl Graph, progress: &dyn Progress) -> Result<Self::Answer, Failure> {
        let (seen, round, iterations) = (&mut *self.seen.borrow_mut(), self.round, self.scenario.iterations);
        let suspected = self.resolve(graph, &mut seen.unknown)?;
        let mut is_wanted = vec![suspected.is_empty(); graph.types().len()];
        suspected.iter().flatten().for_each(|&type_id| is_wanted[type_id as usize] = true);
        let survey = Survey::of(graph, progress)?;
        let places = Places::of(&survey, |type_id| is_wanted[type_id as usize])?;

        seen.places.record(round, places.all.iter().map(|place| (place.key, place.instances)));
        if suspected.is_empty() {
            seen.totals.record(round, places.all.iter().map(|place| (places.type_key(place.type_id), place.instances)));
        } else {
            let total = |types: &Vec<TypeId>| {
                places.all.iter().filter(|place| types.contains(&place.type_id)).map(|place| place.instances).sum()
            };
            seen.totals.record(round, (0..).zip(suspected.iter().map(total)));
        }
        seen.samples.truncate(round as usize);
        seen.samples.push(places.sample.clone());

        let Sample { objects_reachable, bytes_reachable, .. } = places.sample;
        let findings = self.findings(seen, &places, &suspected).transpose()?;
        let leaks = findings.map(|findings| self.conclude(seen, graph.source().clone(), findings));
        Ok((Round { number: round, iterations, objects_reachable, bytes_reachable }, leaks))
    }
}
