use Verdict::*;

use super::*;

const INSTANCES: Noise = Noise::count(0.0, 0.5);
const SLOW: Noise = Noise::count(2.0, 0.0);
const BYTES: Noise = Noise::capacity(1024.0);

/// The verdict, and the round that brings it.
fn judged(mut schedule: Schedule, reach: Reach, noise: Noise, value: impl Fn(u64) -> u64) -> (Verdict, u32) {
    let mut series = Series::default();
    while schedule.looks().len() < 40 {
        series.set(schedule.round(), value(schedule.round().into()));
        schedule.limit(reach);
        if let Some(verdict) = schedule.judge().and_then(|judge| judge.verdict(&series, noise)) {
            return (verdict, schedule.round());
        }
        schedule.advance();
    }
    panic!("there is no verdict after {:?}", schedule.looks())
}

fn in_ten(noise: Noise, value: impl Fn(u64) -> u64) -> (Verdict, u32) {
    judged(Schedule::every_round(10), Reach::UNLIMITED, noise, value)
}

fn by_default(noise: Noise, value: impl Fn(u64) -> u64) -> (Verdict, u32) {
    judged(Schedule::widening(), Reach::UNLIMITED, noise, value)
}

#[test]
fn growth_that_goes_on_is_leaking_however_it_comes() {
    assert_eq!(in_ten(INSTANCES, |round| 100 + round), (Leaking, 21));
    assert_eq!(in_ten(INSTANCES, |round| round / 4 * 12), (Leaking, 24));
    assert_eq!(in_ten(INSTANCES, |round| round / 10 * 8), (Leaking, 30));
    assert_eq!(in_ten(INSTANCES, |round| round * 3 + round % 2 * 20), (Leaking, 21));
    assert_eq!(in_ten(INSTANCES, |round| round.min(2) * 500 + round), (Leaking, 21));
}

#[test]
fn a_spike_hides_no_leak_wherever_it_is() {
    for spike in 1..30 {
        assert_eq!(in_ten(INSTANCES, |round| round + 1 + 100 * u64::from(round == spike)).0, Leaking, "{spike}");
    }
    for spike in [10, 72, 503, 759] {
        assert_eq!(by_default(SLOW, |round| round + 150 * u64::from(round == spike)).0, Leaking, "{spike}");
    }
}

#[test]
fn growth_that_ends_is_saturating_and_growth_within_the_threshold_is_steady() {
    assert_eq!(in_ten(INSTANCES, |round| round.min(8)), (Saturating, 16));
    assert_eq!(in_ten(INSTANCES, |round| round.min(20)), (Saturating, 28));
    assert_eq!(in_ten(INSTANCES, |round| round.min(1) * 900 + round / 6), (Saturating, 11));
    assert_eq!(in_ten(INSTANCES, |_| 40), (Steady, 10));
    assert_eq!(in_ten(INSTANCES, |round| round / 2), (Steady, 10));
    assert_eq!(in_ten(INSTANCES, |round| 500 - round), (Steady, 10));
    assert_eq!(in_ten(INSTANCES, |round| round % 7 * 100), (Steady, 14));
}

#[test]
fn by_default_any_cache_that_fills_within_500_rounds_passes() {
    for size in 3..=500 {
        assert_eq!(by_default(SLOW, |round| round.min(size)).0, Saturating, "{size}");
        // A hash table may double once more after it is full, to be rid of its deleted entries.
        let table = |round: u64| 1024 * round.min(2 * size).next_power_of_two();
        assert_eq!(by_default(BYTES, table).0, Saturating, "{size}");
    }
    assert_eq!(by_default(SLOW, |_| 7), (Steady, 503));
}

#[test]
fn by_default_slow_rare_and_doubling_growth_leaks() {
    assert_eq!(by_default(SLOW, |round| round), (Leaking, 1021));
    assert_eq!(by_default(SLOW, |round| round / 50), (Leaking, 1021));
    assert_eq!(by_default(SLOW, |round| 100 * round.min(400) + round), (Leaking, 2047));
    for per_round in [8, 100, 777, 400_000] {
        assert_eq!(by_default(BYTES, |round| ((round + 1) * per_round).next_power_of_two()).0, Leaking, "{per_round}");
    }
    assert_eq!(in_ten(BYTES, |round| (round / 7) << 20), (Leaking, 21));
    assert_eq!(in_ten(BYTES, |round| ((round + 1) * 5000).next_power_of_two()).0, Leaking);
}

#[test]
fn a_batch_that_fills_and_empties_is_no_leak_whatever_its_size() {
    let convicted = (2..=500).filter(|size| by_default(SLOW, |round| round % size * 20).0 == Leaking);
    assert_eq!(Vec::from_iter(convicted), [] as [u64; 0]);
}

#[test]
fn a_budget_shortens_the_run_and_the_grace() {
    let within = |reach, value: fn(u64) -> u64| judged(Schedule::widening(), reach, SLOW, value);
    let (slow, heavy) =
        (Reach { by_time: 3, when_quiet: 1, ..Reach::UNLIMITED }, Reach { by_growth: 200, ..Reach::UNLIMITED });
    assert_eq!([within(slow, |round| round), within(slow, |_| 1)], [(Leaking, 40), (Steady, 20)]);
    assert_eq!(
        [within(heavy, |round| round), within(heavy, |round| round.min(100))],
        [(Leaking, 203), (Saturating, 151)]
    );
    assert_eq!(within(Reach { when_quiet: 200, ..Reach::UNLIMITED }, |_| 1), (Steady, 200));
}

#[test]
fn growth_below_the_floor_creeps_only_if_its_rate_never_changes() {
    let creeps = |value: fn(u64) -> u64| {
        let (mut schedule, mut series) = (Schedule::widening(), Series::default());
        loop {
            series.set(schedule.round(), value(schedule.round().into()));
            match schedule.judge().and_then(|judge| judge.creeps(&series, 3000.0)) {
                Some(creeps) => return (creeps, schedule.round()),
                None => schedule.advance(),
            }
        }
    };
    assert_eq!(creeps(|round| 8000 * round + round % 7 * 9000), (true, 2047));
    assert_eq!(creeps(|round| 2000 * round), (false, 503));
    assert_eq!(creeps(|round| 400_000 * round.isqrt()), (false, 2047));
}
