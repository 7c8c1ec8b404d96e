//! How many rounds there is time and room for.

use std::time::Duration;

use firsthand_record::leak::Metric;

use crate::judge::{Reach, Series};
use crate::scenario::USUAL_BUDGET;
use crate::tally::Tally;

/// The growth that the usual budget allows. A larger budget allows as much more.
const MEMORY_BYTES: f64 = 512e6;
const THREADS: f64 = 1200.0;
/// Of processes, workers and frames, each of which has a runtime of its own.
const RUNTIMES: f64 = 60.0;
/// A look at this many objects takes a few seconds. V8 writes its snapshot ten times as slowly as the others are read.
const OBJECTS: f64 = 6e6;
const V8_OBJECTS: f64 = 6e5;
/// The part of the budget after which an application in which nothing grows is let go.
const QUIET_SHARE: f64 = 1.0 / 12.0;

/// What the application cannot exceed without failing.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) heap_bytes: Option<u64>,
    pub(crate) descriptors: Option<u64>,
    pub(crate) has_v8: bool,
}

/// `played` has the microseconds that the rounds up to each look took.
pub(crate) fn reach(budget: Duration, limits: Limits, tally: &Tally, played: &Series, looks: &[u32]) -> Reach {
    let [.., before, now] = *looks else { return Reach::UNLIMITED };
    // The round at which a series will have gained that much, at the pace of the latest stretch. A buffer may not have
    // doubled in that one, so half of the pace of the whole run is the least.
    let until = |series: &Series, allowed: f64| {
        let pace = series.at(now).saturating_sub(series.at(before)) as f64 / f64::from(now - before);
        let used = series.at(now).saturating_sub(series.at(0)) as f64;
        let (pace, left) = (pace.max(used / f64::from(2 * now)), allowed - used);
        if pace == 0.0 { u32::MAX } else { now.saturating_add((left / pace) as u32) }
    };
    let half_the_room = |limit: Option<u64>, series: &Series| {
        until(series, limit.map_or(f64::INFINITY, |limit| limit.saturating_sub(series.at(0)) as f64 / 2.0))
    };
    let scale = budget.div_duration_f64(USUAL_BUDGET).max(1.0);
    let gauge = |metric| tally.gauges.total(metric, looks);
    // V8 collects by itself when its garbage has much native memory. The other runtimes do not.
    let native = if limits.has_v8 { &tally.gauges } else { &tally.uncollected }.total(Metric::NativeMemory, looks);
    // A heap must not grow past what can be looked at. One that began that large is a page's, or was forced.
    let readable =
        firsthand_runtimes::largest_node_heap().filter(|&bytes| limits.has_v8 && bytes > tally.bytes_reachable.at(0));
    let bounds = [
        half_the_room(readable, &tally.bytes_reachable),
        until(&tally.bytes_reachable, scale * MEMORY_BYTES),
        until(&native, scale * MEMORY_BYTES),
        until(&tally.objects_reachable, scale * if limits.has_v8 { V8_OBJECTS } else { OBJECTS }),
        until(&gauge(Metric::Threads), scale * THREADS),
        half_the_room(limits.heap_bytes, &tally.bytes_reachable),
        half_the_room(limits.descriptors, &tally.uncollected.total(Metric::Descriptors, looks)),
    ];
    let runtimes =
        [Metric::Processes, Metric::Workers, Metric::Frames].map(|metric| until(&gauge(metric), scale * RUNTIMES));
    let micros = budget.as_micros() as f64;
    Reach {
        by_time: until(played, micros),
        by_growth: bounds.into_iter().chain(runtimes).min().unwrap_or(u32::MAX),
        when_quiet: until(played, micros * QUIET_SHARE),
    }
}
