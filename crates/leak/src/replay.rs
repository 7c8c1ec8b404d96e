//! From the warm-up to the record.

use std::time::{Duration, Instant};

use firsthand_heap::Heap;
use firsthand_record::leak::{LeakScope, Leaks, Metric, Verdict};
use firsthand_record::{Classification, Failure};
use firsthand_runtimes::Options;
use firsthand_sys::supervise::Interrupts;

use crate::assessment::{Assessment, UnseenSuspects};
use crate::finding::Draft;
use crate::gauges::{Gauge, NATIVE_FLOOR};
use crate::judge::{Schedule, Series};
use crate::stage::{Stage, after_steps, target_failed};
use crate::tally::{Census, Tally};
use crate::{Round, Scenario, budget, lines, merging};

const MAX_BASELINES: u32 = 3;
const MAX_ATTEMPTS: u32 = 4;
/// What was kept before the last two windows gets this part of the budget to expire. It is just over the 5 s of many idle timeouts.
const REST_SHARE: f64 = 0.09;
/// Allocations are traced until this many objects have leaked, in at most so many rounds and about so much time.
const TRACED_OBJECTS: f64 = 4.0;
const MAX_TRACED_ROUNDS: f64 = 128.0;
const TRACING_TIME: Duration = Duration::from_secs(3);
/// Native memory that has risen by this much at any look may be waiting for a collection.
const SUSPICIOUS_NATIVE_BYTES: f64 = 5.0 * NATIVE_FLOOR;

/// Starts what the scenario names, plays it until there is a verdict, and ends all that it started.
pub fn replay(scenario: &Scenario, options: &Options, mut report: impl FnMut(Round)) -> Result<Leaks, Failure> {
    let interrupts = Interrupts::catch().ok();
    let mut stage = Stage::set(scenario, options, interrupts.as_ref())?;
    for changes in 0..MAX_BASELINES {
        if let Some(mut leaks) = Replay::new(scenario, &mut stage).follow(&mut report)? {
            let note = "the application's processes changed, so it was warmed up and measured anew";
            leaks.scope.source.limitations.extend((changes > 0).then(|| note.to_owned()));
            return Ok(leaks);
        }
    }
    Err(target_failed(
        format!("its processes changed after each of {MAX_BASELINES} baselines, so no counts could be compared"),
        "end each round with a `wait` for what it starts, or measure one process with `pid`",
    ))
}

type Look = (Vec<Heap>, Option<Assessment>);

struct Replay<'a, 's> {
    scenario: &'a Scenario,
    stage: &'a mut Stage<'s>,
    schedule: Schedule,
    tally: Tally,
    unseen: UnseenSuspects,
    /// The microseconds that the rounds up to each look took.
    played: Series,
    further_rounds: u32,
}

impl<'a, 's> Replay<'a, 's> {
    fn new(scenario: &'a Scenario, stage: &'a mut Stage<'s>) -> Self {
        let schedule = scenario.iterations.map_or_else(Schedule::widening, Schedule::every_round);
        let (tally, played, further_rounds) = Default::default();
        Self { scenario, stage, schedule, tally, unseen: UnseenSuspects::of(scenario), played, further_rounds }
    }

    /// None if a process ends or joins on the way, which would shift the sums.
    fn follow(mut self, report: &mut impl FnMut(Round)) -> Result<Option<Leaks>, Failure> {
        (1..=self.scenario.warmup).try_for_each(|round| self.stage.play(&format!("warm-up round {round}")))?;
        self.stage.choose_parts()?;
        let mut times = Vec::new();
        loop {
            let round = self.schedule.round();
            if round > 0 {
                self.tally.uncollected.record(round, self.stage.gauges(&self.moment())?);
            }
            let Some((mut heaps, mut assessment)) = self.look()? else { return Ok(None) };
            if round == 0 {
                self.tally.uncollected.record(round, self.stage.gauges(&self.moment())?);
            }
            let [objects_reachable, bytes_reachable] =
                [&self.tally.objects_reachable, &self.tally.bytes_reachable].map(|series| series.at(round));
            report(Round { number: round, iterations: self.scenario.iterations, objects_reachable, bytes_reachable });
            times.push(Instant::now());
            // Rounds come so fast that what is kept for a few seconds looks as if it were kept for good.
            let rest =
                self.scenario.budget.mul_f64(REST_SHARE).saturating_sub(times[times.len().saturating_sub(3)].elapsed());
            if self.schedule.is_widening() && !rest.is_zero() && assessment.as_ref().is_some_and(Assessment::has_leaks)
            {
                self.stage.rest(rest, &self.moment())?;
                let Some(rested) = self.look()? else { return Ok(None) };
                (heaps, assessment) = rested;
            }
            if let Some(assessment) = assessment {
                return self.conclude(assessment, &heaps).map(Some);
            }
            drop(heaps);
            if !self.play_stretch()? {
                return Ok(None);
            }
        }
    }

    fn moment(&self) -> String {
        match self.schedule.round() {
            0 => after_steps("baseline"),
            round => after_steps(&format!("round {round}")),
        }
    }

    /// The heaps, and what they show if that is enough. None if a process has ended.
    fn look(&mut self) -> Result<Option<Look>, Failure> {
        // .NET's debugging library reads names from the running process, and can crash on a table that is changing.
        for _ in 1..MAX_ATTEMPTS {
            match self.look_once() {
                Err(Failure::Error { error }) if error.classification == Classification::DebuggingLibraryFailed => {}
                outcome => return outcome,
            }
        }
        self.look_once()
    }

    fn look_once(&mut self) -> Result<Option<Look>, Failure> {
        let (scenario, moment) = (self.scenario, self.moment());
        let Some(heaps) = self.stage.heaps(&moment)? else { return Ok(None) };
        let (gauges, limits) = (self.stage.gauges(&moment)?, self.stage.limits());
        let assess = || {
            let censuses: Vec<_> =
                heaps.iter().map(|heap| Census::of(heap, &scenario.suspects)).collect::<Result<_, _>>()?;
            self.tally.record(self.schedule.round(), &censuses, gauges)?;
            self.schedule.limit(budget::reach(
                scenario.budget,
                limits,
                &self.tally,
                &self.played,
                self.schedule.looks(),
            ));
            self.unseen.check(scenario, &self.schedule, &censuses)?;
            Assessment::of(scenario, &self.schedule, &self.tally, &censuses)
        };
        let assessment = assess().map_err(|failure| self.stage.explain(failure, &moment))?;
        Ok(Some((heaps, assessment)))
    }

    /// Plays up to the next look. False if a new process has outlived the last of those rounds.
    fn play_stretch(&mut self) -> Result<bool, Failure> {
        let (from, started) = (self.schedule.round(), Instant::now());
        self.schedule.advance();
        let to = self.schedule.round();
        (from + 1..to).try_for_each(|round| self.stage.play(&format!("round {round}")))?;
        let before = self.stage.newcomers();
        self.stage.play(&format!("round {to}"))?;
        self.played.set(to, self.played.at(from) + started.elapsed().as_micros() as u64);
        Ok(!self.stage.newcomers().iter().any(|pid| before.contains(pid)))
    }

    fn play_further(&mut self) -> Result<(), Failure> {
        self.further_rounds += 1;
        self.stage.play(&format!("round {}", self.schedule.round() + self.further_rounds))
    }

    /// Our looks collect garbage, which frees the native memory of objects that were never closed. Left alone, a
    /// runtime with little garbage on its heap does not, so this plays on with no look and watches that memory alone.
    fn play_uncollected(&mut self, assessment: &mut Assessment) -> Result<(), Failure> {
        let (gauge, looks) = (Gauge::of(Metric::NativeMemory), self.schedule.looks().to_vec());
        let native = self.tally.uncollected.total(gauge.metric, &looks);
        let peak = looks.iter().map(|&round| native.at(round)).max().unwrap_or(0);
        let is_suspicious = peak.saturating_sub(native.at(0)) as f64 > SUSPICIOUS_NATIVE_BYTES;
        if !is_suspicious || self.stage.limits().has_v8 || assessment.has_leaks() || !self.scenario.suspects.is_empty()
        {
            return Ok(());
        }
        // The allocator first uses again what the longest stretch took, which is like a cache that fills.
        let step = looks.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0).div_ceil(2);
        let (mut schedule, mut series) = (Schedule::every_round(1), Series::default());
        let (verdict, judge) = loop {
            let readings = self.stage.gauges(&self.moment())?;
            series.set(
                schedule.round(),
                readings.iter().filter(|(read, _)| *read == gauge).map(|(_, bytes)| bytes).sum(),
            );
            let noise = gauge.noise(assessment.standard.counts);
            let judged =
                schedule.judge().filter(|judge| judge.round() == 3).map(|judge| (judge.verdict(&series, noise), judge));
            if let Some(judged) = judged {
                break judged;
            }
            let rounds = if schedule.round() == 0 { 2 * step } else { step };
            (0..rounds).try_for_each(|_| self.play_further())?;
            schedule.advance();
        };
        if verdict == Some(Verdict::Leaking) && series.at(judge.round()) > peak {
            let mut draft = Draft::of_gauge(&gauge, &native, &assessment.standard, true);
            let (baseline, last) = (series.at(1), series.at(3));
            draft.finding.growth_per_iteration = (last - baseline) as f64 / f64::from(2 * step);
            draft.finding.message = format!(
                "native memory grows by {:.0} bytes per round while no garbage is collected, from {baseline} to {last} in {} further rounds",
                draft.finding.growth_per_iteration,
                2 * step
            );
            assessment.add(self.scenario, draft);
        }
        Ok(())
    }

    /// Plays a few rounds with allocations traced, and gives each leak its lines. Returns what could not be traced.
    fn find_lines(&mut self, drafts: &mut [Draft], heaps: &[Heap]) -> Result<Vec<String>, Failure> {
        let has_place =
            |finding: &firsthand_record::leak::Finding| !finding.location.is_empty() && !finding.location_derived;
        let mut leaks: Vec<_> =
            drafts.iter_mut().filter(|draft| draft.finding.leaked && !has_place(&draft.finding)).collect();
        let slowest = leaks
            .iter()
            .map(|draft| draft.clues.objects_per_round)
            .map(|rate| if rate > 0.0 { rate } else { 1.0 })
            .reduce(f64::min);
        let Some(slowest) = slowest else { return Ok(Vec::new()) };
        let wanted = (TRACED_OBJECTS / slowest).clamp(TRACED_OBJECTS, MAX_TRACED_ROUNDS) as u32;
        let (spare, before, mut batches) =
            (self.schedule.spare_rounds(), self.schedule.round() + self.further_rounds, Vec::new());
        let play = || {
            let (started, done, mut rounds) = (Instant::now(), batches.iter().sum::<u32>(), 0);
            // The second batch needs only one object to leak, and gets a part of the rounds if those are few.
            let most =
                if batches.is_empty() { wanted.min(spare - spare / 4) } else { wanted.div_ceil(2).min(spare - done) };
            while rounds < most && (rounds == 0 || started.elapsed() < TRACING_TIME) {
                rounds += 1;
                self.stage.play(&format!("round {}", before + done + rounds))?;
            }
            batches.push(rounds);
            Ok(())
        };
        let traces = if spare > 0 { self.stage.trace(play, &self.moment())? } else { Vec::new() };
        self.further_rounds += batches.iter().sum::<u32>();
        let evidence =
            lines::Evidence::new(&self.scenario.folder, heaps, &traces, batches.first().copied().unwrap_or(0))?;
        leaks.iter_mut().for_each(|draft| evidence.locate(draft));
        let untraced = traces.iter().filter_map(|trace| trace.as_ref().err());
        Ok(untraced
            .map(|cause| format!("allocations could not be traced, so a line may be missing: {cause}"))
            .collect())
    }

    fn conclude(mut self, mut assessment: Assessment, heaps: &[Heap]) -> Result<Leaks, Failure> {
        let coverage = self.stage.coverage();
        if self.schedule.is_widening() {
            self.play_uncollected(&mut assessment)?;
        }
        let Assessment { mut drafts, ignored, .. } = assessment;
        let limitations = [self.stage.limitations(), self.find_lines(&mut drafts, heaps)?].concat();
        let Self { scenario, schedule, tally, further_rounds, .. } = self;
        let (findings, saturated) = match scenario.suspects.is_empty() {
            true => merging::merged(drafts).into_iter().partition(|finding| finding.leaked),
            false => (drafts.into_iter().map(|draft| draft.finding).collect(), Vec::new()),
        };
        let mut source = tally.source.expect("a look has a heap");
        source.limitations.extend(limitations);
        let at_looks = |series: &Series| schedule.looks().iter().map(|&round| series.at(round)).collect();
        let scope = LeakScope {
            source,
            warmup: scenario.warmup,
            rounds: schedule.round(),
            measured_after: schedule.looks().to_vec(),
            rounds_for_caches: schedule.grace(),
            further_rounds,
            coverage,
            suspects: scenario.suspects.iter().map(|suspect| suspect.type_name.clone()).collect(),
            objects_reachable: at_looks(&tally.objects_reachable),
            bytes_reachable: at_looks(&tally.bytes_reachable),
        };
        let iterations = scenario.iterations.unwrap_or(schedule.round());
        Ok(Leaks { scope, scenario: scenario.name.clone(), iterations, findings, saturated, ignored, tree: None })
    }
}
