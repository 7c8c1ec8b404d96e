//! Measuring a heap after each round, and knowing when there is a verdict.

use std::cell::RefCell;

use firsthand_heap::{Heap, Matching, Place, Places, TypeId};
use firsthand_record::Failure;
use firsthand_record::heap::Sample;
use firsthand_record::leak::{Finding, LeakScope, Leaks, Verdict};
use rustc_hash::FxHashMap;

use crate::causes::{Causes, Found};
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
    /// By type and by loose key or, if there are suspects, by the index of each.
    totals: History,
    /// The suspects that the target has not been seen to define.
    unknown: Vec<usize>,
    /// This round's, for each process. Workers share their load, so their counts are added up.
    counts: Vec<Counts>,
    samples: Vec<Sample>,
}

struct Counts {
    places: Vec<(u64, u64)>,
    totals: Vec<(u64, u64)>,
    sample: Sample,
}

/// What one heap shows, given the counts of all.
#[derive(Default)]
pub(crate) struct Judgement {
    findings: Vec<Finding>,
    limitations: Vec<String>,
}

/// One look at one process.
#[derive(Clone, Copy)]
pub(crate) struct Look<'a> {
    pub(crate) watch: &'a Watch<'a>,
    /// Its place among the processes, unless it has been counted in this round.
    pub(crate) index: Option<usize>,
    /// Whether the counts are whole with it, so that it can be judged.
    pub(crate) is_last: bool,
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
    fn resolve(&self, heap: &Heap, unknown: &mut Vec<usize>, is_last: bool) -> Result<Vec<Vec<TypeId>>, Failure> {
        let suspects = &self.scenario.suspects;
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let types: Vec<_> = suspects
            .iter()
            .map(|suspect| heap.matching(&suspect.type_name, Matching::Subtypes))
            .collect::<Result<_, _>>()?;
        unknown.retain(|&index| types[index].is_empty());
        // V8 forgets a class that it has collected, so it may be known only at the start.
        if self.round == 0 || self.round == self.scenario.iterations {
            for index in std::mem::take(unknown) {
                match heap.select(&suspects[index].type_name, Matching::Subtypes) {
                    Ok(_) => {}
                    Err(_) if self.round == 0 || !is_last => unknown.push(index),
                    Err(failure) => return Err(failure.at(format!("suspect {}", index + 1))),
                }
            }
        }
        Ok(types)
    }

    /// None while it takes more rounds to tell.
    fn judge(&self, seen: &Seen, places: &Places<'_>, suspected: &[Vec<TypeId>]) -> Option<Result<Judgement, Failure>> {
        let Scenario { iterations, threshold, suspects, .. } = self.scenario;
        let judge = (self.round >= *iterations).then_some(Judge {
            iterations: *iterations,
            threshold: *threshold,
            round: self.round,
        })?;
        let causes = Causes::new(places, &seen.places, &seen.totals, judge);
        let reporter = Reporter { places, causes: &causes, judge };
        if suspects.is_empty() {
            let Found { causes, pooled } = causes.find()?;
            let limitations = pooled.iter().map(|place| reporter.of_pool(place)).collect();
            let findings: Result<_, _> = causes.iter().map(|cause| reporter.of_cause(cause)).collect();
            return Some(findings.map(|findings| Judgement { findings, limitations }));
        }
        let series = |index: usize| seen.totals.of(index as u64);
        let verdicts: Vec<_> = (0..suspects.len()).map(|index| judge.verdict(series(index))).collect::<Option<_>>()?;
        let finding = |(index, verdict): (usize, Verdict)| {
            let grown = causes.most_grown(|place| suspected[index].contains(&place.type_id));
            reporter.of_suspect(&suspects[index], verdict, series(index), grown)
        };
        let findings: Result<_, _> = verdicts.into_iter().enumerate().map(finding).collect();
        Some(findings.map(|findings| Judgement { findings, limitations: Vec::new() }))
    }

    pub(crate) fn round(&self) -> Round {
        let (objects_reachable, bytes_reachable) =
            self.seen.borrow().samples.last().map_or((0, 0), |last| (last.objects_reachable, last.bytes_reachable));
        Round { number: self.round, iterations: self.scenario.iterations, objects_reachable, bytes_reachable }
    }

    /// What several processes show of one cause is one finding.
    fn merged(&self, judgements: Vec<Judgement>) -> Judgement {
        let mut whole = Judgement::default();
        for Judgement { findings, limitations } in judgements {
            let earlier = whole.findings.len();
            for (index, finding) in findings.into_iter().enumerate() {
                let is_same =
                    |other: &Finding| (&other.type_name, &other.held_by) == (&finding.type_name, &finding.held_by);
                if self.scenario.suspects.is_empty() || earlier == 0 {
                    let is_known = whole.findings[..earlier].iter().any(is_same);
                    whole.findings.extend((!is_known).then_some(finding));
                } else if whole.findings[index].path.is_empty() {
                    whole.findings[index] = finding;
                }
            }
            whole.limitations.extend(limitations);
        }
        whole
    }

    pub(crate) fn conclude(&self, judgements: Vec<Judgement>) -> Leaks {
        let (Scenario { name, warmup, iterations, suspects, .. }, seen) = (self.scenario, self.seen.borrow());
        let Judgement { findings, limitations } = self.merged(judgements);
        let (findings, saturated) = findings.into_iter().partition(|finding| finding.leaked || !suspects.is_empty());
        let mut source = joined(seen.samples.iter().rev()).source;
        source.limitations.extend(limitations);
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

/// The first one's source, with the pauses, limitations and totals of all.
fn joined<'a>(mut samples: impl Iterator<Item = &'a Sample>) -> Sample {
    let first = samples.next().expect("a round has a sample").clone();
    samples.fold(first, |mut whole, sample| {
        whole.objects_reachable += sample.objects_reachable;
        whole.bytes_reachable += sample.bytes_reachable;
        whole.source.paused_ms = whole.source.paused_ms.into_iter().chain(sample.source.paused_ms).reduce(|a, b| a + b);
        whole.source.limitations.extend_from_slice(&sample.source.limitations);
        whole
    })
}

impl Counts {
    fn of(places: &Places<'_>, suspected: &[Vec<TypeId>]) -> Self {
        let of_types = |types: &Vec<TypeId>| {
            places.all.iter().filter(|place| types.contains(&place.type_id)).map(|place| place.instances).sum()
        };
        let wider = |place: &Place| [places.type_key(place.type_id), place.loose_key].map(|key| (key, place.instances));
        Self {
            places: places.all.iter().map(|place| (place.key, place.instances)).collect(),
            totals: match suspected {
                [] => places.all.iter().flat_map(wider).collect(),
                _ => (0..).zip(suspected.iter().map(of_types)).collect(),
            },
            sample: places.sample.clone(),
        }
    }
}

impl Look<'_> {
    /// The judgement comes while the heap is still open, for its names and debug data.
    pub(crate) fn ask(&self, heap: &Heap) -> Result<Option<Judgement>, Failure> {
        let (Self { watch, index, is_last }, seen) = (*self, &mut *self.watch.seen.borrow_mut());
        let suspected = watch.resolve(heap, &mut seen.unknown, is_last)?;
        let mut is_wanted = vec![suspected.is_empty(); heap.graph().types().len()];
        suspected.iter().flatten().for_each(|&type_id| is_wanted[type_id as usize] = true);
        let places = Places::of(heap, |type_id| is_wanted[type_id as usize])?;

        // A process may be looked at again, and then replaces its own counts.
        if let Some(index) = index {
            seen.counts.truncate(index);
            seen.counts.push(Counts::of(&places, &suspected));
        }
        if is_last && index.is_some() {
            seen.places.record(watch.round, seen.counts.iter().flat_map(|counts| counts.places.iter().copied()));
            seen.totals.record(watch.round, seen.counts.iter().flat_map(|counts| counts.totals.iter().copied()));
            seen.samples.truncate(watch.round as usize);
            seen.samples.push(joined(seen.counts.iter().map(|counts| &counts.sample)));
        }
        is_last.then(|| watch.judge(seen, &places, &suspected)).flatten().transpose()
    }
}
