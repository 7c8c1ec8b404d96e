//! What the readings so far say.

use std::collections::{BTreeMap, BTreeSet};

use firsthand_heap::Matching;
use firsthand_record::Failure;
use firsthand_record::leak::{Growth, Ignored, Metric, Verdict};

use crate::Scenario;
use crate::causes::{Causes, Exemption, Found, Standard, links};
use crate::finding::Draft;
use crate::gauges::{Gauge, NATIVE_CREEP};
use crate::judge::{Noise, Schedule, Series};
use crate::merging::{absorb, linked_groups};
use crate::scenario::{Ignore, Step, Subject, USUAL_THRESHOLD};
use crate::tally::{Census, Tally};

/// With hundreds of rounds between looks, a count may still differ by the few objects that are in use.
const COUNT_FLOOR: f64 = 2.0;
/// A collection that closes this many descriptors has found them abandoned.
const ABANDONED_DESCRIPTORS: u64 = 8;
/// The native memory that a byte more of heap explains. Writing a snapshot takes V8 many times its heap.
const NATIVE_PER_HEAP_BYTE: [f64; 2] = [2.0, 50.0];

pub(crate) struct Assessment {
    pub(crate) standard: Standard,
    pub(crate) drafts: Vec<Draft>,
    pub(crate) ignored: Vec<Ignored>,
}

impl Assessment {
    /// None while it takes more rounds to tell.
    pub(crate) fn of(
        scenario: &Scenario,
        schedule: &Schedule,
        tally: &Tally,
        heaps: &[Census<'_>],
    ) -> Result<Option<Self>, Failure> {
        let Some(judge) = schedule.judge() else { return Ok(None) };
        let counts = match schedule.is_widening() && scenario.suspects.is_empty() {
            true => Noise::count(COUNT_FLOOR, scenario.threshold.unwrap_or(0.0)),
            false => Noise::count(0.0, scenario.threshold.unwrap_or(USUAL_THRESHOLD)),
        };
        let has_script = scenario.steps.iter().any(|(_, step)| matches!(step, Step::Exec { .. }));
        let is_scripted_page = has_script && matches!(scenario.subject, Subject::Page(_));
        let standard = Standard {
            judge,
            looks: schedule.looks().to_vec(),
            counts,
            threshold: scenario.threshold,
            is_scripted_page,
        };
        let entry = |ignore: &Ignore| Ignored {
            holder: ignore.holder.clone(),
            reason: ignore.reason.clone(),
            is_built_in: false,
            growth: Vec::new(),
        };
        let mut assessment =
            Self { standard, drafts: Vec::new(), ignored: scenario.ignore.iter().map(entry).collect() };
        if !scenario.suspects.is_empty() {
            return Ok(assessment.add_suspects(scenario, tally, heaps)?.then_some(assessment));
        }
        // The last few rounds are better spent on the line of a leak that is certain than on growth that is not.
        let is_pressed = schedule.spare_rounds() <= scenario.iterations.map_or(0, |iterations| (iterations / 2).min(4));
        let mut is_whole = assessment.add_heaps(scenario, tally, heaps, is_pressed)?;
        is_whole &= assessment.add_gauges(scenario, tally);
        Ok((is_whole || (is_pressed && assessment.has_leaks())).then_some(assessment))
    }

    pub(crate) fn has_leaks(&self) -> bool {
        self.drafts.iter().any(|draft| draft.finding.leaked)
    }

    /// Whether the scenario accepts this growth, which is then listed under its reason.
    fn is_ignored(&mut self, scenario: &Scenario, growth: Growth) -> bool {
        let is_resource = growth.metric > Metric::Bytes;
        let covering = (scenario.ignore.iter())
            .position(|ignore| ignore.covers(&growth.held_by) || (is_resource && ignore.covers(&growth.type_name)));
        covering.map(|index| self.ignored[index].growth.push(growth)).is_some()
    }

    pub(crate) fn add(&mut self, scenario: &Scenario, draft: Draft) {
        if !self.is_ignored(scenario, draft.finding.growth()) {
            self.drafts.push(draft);
        }
    }

    /// Whether every place has its verdict. If not, the causes are added only if the run `is_pressed`.
    fn add_heaps(
        &mut self,
        scenario: &Scenario,
        tally: &Tally,
        heaps: &[Census<'_>],
        is_pressed: bool,
    ) -> Result<bool, Failure> {
        let (standard, mut spared) = (self.standard.clone(), BTreeMap::<Exemption, _>::new());
        let analyses: Vec<_> = heaps.iter().map(|census| Causes::new(&census.places, tally, &standard)).collect();
        let found: Vec<_> = analyses.iter().map(Causes::find).collect();
        let is_whole = !found.iter().any(|found| found.has_open_causes);
        if !is_whole && !is_pressed {
            return Ok(false);
        }
        for (heap, (analysis, Found { causes, exempt, .. })) in analyses.iter().zip(found).enumerate() {
            spared.extend(exempt.iter().map(|(&exemption, member)| (exemption, analysis.growth_of(member))));
            let drafts = causes.iter().map(|cause| analysis.draft(cause, heap)).collect::<Result<Vec<_>, _>>()?;
            for mut group in linked_groups(drafts, &links(&heaps[heap], &causes)?) {
                // What a known holder keeps alive elsewhere is known too.
                if group.iter().any(|draft| draft.finding.leaked && self.is_ignored(scenario, draft.finding.growth())) {
                    continue;
                }
                group.sort_by_key(|draft| (draft.finding.metric, draft.standing, draft.is_nameless()));
                let Some(draft) = group.into_iter().reduce(absorb) else { continue };
                // Several processes show the same cause, whose counts have been added up already.
                let is_same =
                    |other: &Draft| other.clues.heap != heap && other.finding.growth() == draft.finding.growth();
                if !self.drafts.iter().any(is_same) {
                    self.drafts.push(draft);
                }
            }
        }
        for (exemption, growth) in spared {
            let (name, reason) = exemption.name_and_reason();
            self.ignored.push(Ignored {
                holder: name.into(),
                reason: reason.into(),
                is_built_in: true,
                growth: vec![growth],
            });
        }
        Ok(is_whole)
    }

    /// Whether every gauge has its verdict.
    fn add_gauges(&mut self, scenario: &Scenario, tally: &Tally) -> bool {
        let (standard, mut is_whole) = (self.standard.clone(), true);
        let is_v8 = tally.source.as_ref().is_some_and(|source| source.runtime == "Node");
        let explained =
            NATIVE_PER_HEAP_BYTE[usize::from(is_v8)] * standard.judge.largest_rise(&tally.bytes_reachable) as f64;
        let mut leaking = Vec::<(&Gauge, &Series, bool)>::new();
        for gauge in BTreeSet::from_iter(tally.gauges.0.keys().chain(tally.uncollected.0.keys())) {
            let series = tally.gauges.0.get(gauge).unwrap_or(Series::NONE);
            let mut noise = gauge.noise(standard.counts);
            noise.floor += if gauge.metric == Metric::NativeMemory { explained } else { 0.0 };
            let uncollected = tally.uncollected.0.get(gauge).filter(|_| gauge.metric == Metric::Descriptors);
            let is_abandoned = |before: &&Series| {
                standard
                    .looks
                    .iter()
                    .filter(|&&round| before.at(round) >= series.at(round) + ABANDONED_DESCRIPTORS)
                    .count()
                    >= 2
            };
            let mut verdict = standard.judge.verdict(series, noise);
            if gauge.metric == Metric::NativeMemory
                && verdict.is_some_and(|verdict| verdict != Verdict::Leaking)
                && !self.has_leaks()
            {
                let least = NATIVE_CREEP + 4.0 * explained / f64::from(standard.judge.round());
                verdict = standard
                    .judge
                    .creeps(series, least)
                    .and_then(|creeps| if creeps { Some(Verdict::Leaking) } else { verdict });
            }
            match (verdict, uncollected.filter(is_abandoned)) {
                (Some(Verdict::Leaking), _) => leaking.push((gauge, series, false)),
                (_, Some(before)) => leaking.push((gauge, before, true)),
                (verdict, None) => is_whole &= verdict.is_some(),
            }
        }
        for &(gauge, series, is_uncollected) in &leaking {
            if !leaking.iter().any(|(other, ..)| gauge.is_part_of(other)) {
                self.add(scenario, Draft::of_gauge(gauge, series, &standard, is_uncollected));
            }
        }
        is_whole
    }

    fn add_suspects(&mut self, scenario: &Scenario, tally: &Tally, heaps: &[Census<'_>]) -> Result<bool, Failure> {
        let standard = self.standard.clone();
        let analyses: Vec<_> = heaps.iter().map(|census| Causes::new(&census.places, tally, &standard)).collect();
        for (index, suspect) in scenario.suspects.iter().enumerate() {
            let series = tally.totals.of(index as u64);
            let Some(verdict) = standard.judge.verdict(series, standard.counts) else { return Ok(false) };
            let grown =
                |heap: usize| analyses[heap].most_grown(|place| heaps[heap].suspected[index].contains(&place.type_id));
            let (heap, member) = (0..heaps.len()).find_map(|heap| Some((heap, grown(heap)?))).unzip();
            let heap = heap.unwrap_or(0);
            let mut draft = analyses[heap].draft_of_suspect(suspect, (verdict, series), member.as_ref(), heap)?;
            if draft.finding.leaked && self.is_ignored(scenario, draft.finding.growth()) {
                (draft.finding.leaked, draft.finding.verdict) = (false, Verdict::Steady);
                draft.finding.message += ", which the scenario ignores";
            }
            self.drafts.push(draft);
        }
        Ok(true)
    }
}

/// Code is loaded when it first runs, so a suspect's name has until the first verdict to appear.
pub(crate) struct UnseenSuspects(Vec<usize>);

impl UnseenSuspects {
    pub(crate) fn of(scenario: &Scenario) -> Self {
        Self((0..scenario.suspects.len()).collect())
    }

    /// V8 forgets a class that it has collected, so one may be known only at the baseline.
    pub(crate) fn check(
        &mut self,
        scenario: &Scenario,
        schedule: &Schedule,
        heaps: &[Census<'_>],
    ) -> Result<(), Failure> {
        self.0.retain(|&index| heaps.iter().all(|census| census.suspected[index].is_empty()));
        if schedule.round() > 0 && schedule.judge().is_none() {
            return Ok(());
        }
        for index in std::mem::take(&mut self.0) {
            let select =
                |census: &Census<'_>| census.heap.select(&scenario.suspects[index].type_name, Matching::Subtypes);
            let doubts = heaps.iter().map(|census| select(census).map_or_else(Some, |selection| selection.doubt));
            match doubts.collect::<Option<Vec<_>>>().and_then(|mut doubts| doubts.pop()) {
                None => {}
                Some(_) if schedule.round() == 0 => self.0.push(index),
                Some(failure) => return Err(failure.at(format!("suspect {}", index + 1))),
            }
        }
        Ok(())
    }
}
