//! What is counted besides the heap: descriptors, threads, native memory, and what a browser holds for a page.

use std::collections::BTreeMap;

use firsthand_record::leak::Metric;

use crate::judge::{Noise, Series};

/// Compilers and allocators move a process's memory by less than this in a window, once it is warm.
pub(crate) const NATIVE_FLOOR: f64 = 6e6;
/// Less than that is a leak if it comes at an unchanging rate of this many bytes a round.
pub(crate) const NATIVE_CREEP: f64 = 3000.0;
/// Reflection and method handles define a few classes now and then.
const CLASSES_FLOOR: f64 = 8.0;

/// One thing that is counted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gauge {
    pub(crate) metric: Metric,
    /// The kind of a descriptor, or the path of an element such as `body > main > div`. Empty for the others.
    pub(crate) kind: String,
}

/// The readings of several processes are added up.
pub(crate) type Readings = Vec<(Gauge, u64)>;

impl Gauge {
    pub(crate) fn of(metric: Metric) -> Self {
        Self { metric, kind: String::new() }
    }

    /// What grows, and who holds it.
    pub(crate) fn names(&self) -> (String, String) {
        let (name, process) = (self.metric.name(), "the process".to_owned());
        match self.metric {
            Metric::Descriptors => (format!("{} {name}", self.kind), process),
            Metric::Assemblies | Metric::Classes => (format!("loaded {name}"), process),
            Metric::Workers | Metric::Frames => (name.to_owned(), "the page".to_owned()),
            Metric::Blobs => (name.to_owned(), "object URLs that are not revoked".to_owned()),
            Metric::Elements => {
                let (parent, element) = self.kind.rsplit_once(" > ").unwrap_or(("the document", &self.kind));
                (format!("<{}> {name}", element.split('#').next().unwrap_or(element)), parent.to_owned())
            }
            _ => (name.to_owned(), process),
        }
    }

    /// `counts` is the noise of anything that is counted one by one.
    pub(crate) fn noise(&self, counts: Noise) -> Noise {
        match self.metric {
            Metric::NativeMemory => Noise::count(NATIVE_FLOOR, 0.0),
            Metric::Classes => Noise { floor: CLASSES_FLOOR, ..counts },
            _ => counts,
        }
    }

    /// Whether its elements are inside those of the other.
    pub(crate) fn is_part_of(&self, other: &Self) -> bool {
        self.kind.strip_prefix(&other.kind).is_some_and(|rest| rest.starts_with(" > ")) && self.metric == other.metric
    }
}

#[derive(Default)]
pub(crate) struct Gauges(pub(crate) BTreeMap<Gauge, Series>);

impl Gauges {
    pub(crate) fn record(&mut self, round: u32, readings: Readings) {
        self.0.values_mut().for_each(|series| series.set(round, 0));
        for (gauge, value) in readings {
            let series = self.0.entry(gauge).or_default();
            series.set(round, series.at(round) + value);
        }
    }

    /// Of all kinds.
    pub(crate) fn total(&self, metric: Metric, looks: &[u32]) -> Series {
        let parts = self.0.iter().filter(|(gauge, _)| gauge.metric == metric).map(|(_, series)| series);
        Series::sum(&Vec::from_iter(parts), looks)
    }
}
