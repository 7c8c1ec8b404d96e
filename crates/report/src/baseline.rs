//! The findings of an earlier report, and which of today's they are.

use std::io::Read;
use std::path::Path;

use firsthand_record::report::{Fingerprint, SCHEMA};
use firsthand_record::{Failure, Stage};
use serde::Deserialize;

use crate::ingest::text;

/// How many findings at each end are tried as the one that an end of the baseline moved to.
const ANCHORS: usize = 8;

/// A finding's line and column.
pub(crate) type Place = (u32, u32);

#[derive(Debug, Clone)]
pub struct Baseline {
    /// In order of hash, and then of place.
    findings: Vec<Earlier>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub(crate) struct Earlier {
    fingerprint: Fingerprint,
    line: u32,
    column: u32,
}

/// As little of a record as is needed, since it may have hundreds of thousands of findings.
#[derive(Deserialize)]
struct Record {
    schema: Option<String>,
    clusters: Option<Vec<Cluster>>,
}

#[derive(Deserialize)]
struct Cluster {
    findings: Box<[Earlier]>,
}

impl Baseline {
    pub fn read(file: &Path) -> Result<Self, Failure> {
        text::json_file(file).and_then(|text| Self::parse(&text)).map_err(|why| {
            Failure::unreadable(Stage::Prepare, why)
                .at(format_args!("the baseline {}", file.display()))
                .with_hint("write one with `firsthand report FILE... --fail-on never --out baseline.json`")
        })
    }

    pub fn of(record: impl Read) -> Result<Self, String> {
        Self::parse(&text::json_object(record, 0)?)
    }

    fn parse(record: &str) -> Result<Self, String> {
        let record: Record = serde_json::from_str(record).map_err(|error| text::explain(&error))?;
        if record.schema.as_deref() != Some(SCHEMA) {
            return Err(format!("it is not a record of {SCHEMA}"));
        }
        let clusters = record.clusters.ok_or("it has no clusters, because that report reached no conclusion")?;
        let mut findings: Vec<_> = clusters.into_iter().flat_map(|cluster| cluster.findings).collect();
        findings.sort_unstable_by_key(|one| (one.fingerprint.hash, one.line, one.column, one.fingerprint.occurrence));
        findings.dedup();
        Ok(Self { findings })
    }

    pub(crate) fn len(&self) -> usize {
        self.findings.len()
    }

    pub(crate) fn with_hash(&self, hash: u64) -> &[Earlier] {
        let from = &self.findings[self.findings.partition_point(|one| one.fingerprint.hash < hash)..];
        &from[..from.iter().take_while(|one| one.fingerprint.hash == hash).count()]
    }
}

/// For each place of findings that say the same, its occurrence and whether it is an earlier one.
///
/// An earlier finding excuses only one of today's, so a further one is always new.
pub(crate) fn pair(earlier: &[Earlier], places: &[Place]) -> Vec<(u32, bool)> {
    let mut paired = likeliest_pairs(earlier, places);
    let mut is_taken = vec![false; earlier.len()];
    paired.iter().flatten().for_each(|&index| is_taken[index] = true);
    let left = (0..earlier.len()).filter(|&index| !is_taken[index]);
    paired.iter_mut().filter(|slot| slot.is_none()).zip(left).for_each(|(slot, index)| *slot = Some(index));

    let mut last = earlier.iter().map(|one| one.fingerprint.occurrence).max().unwrap_or(0);
    let number = |index: Option<usize>| match index {
        Some(index) => (earlier[index].fingerprint.occurrence, true),
        None => {
            last = last.wrapping_add(1);
            (last, false)
        }
    };
    paired.into_iter().map(number).collect()
}

/// Lines move in blocks, so the shift that lines up the most findings wins, and of equal ones the smallest.
fn likeliest_pairs(earlier: &[Earlier], places: &[Place]) -> Vec<Option<usize>> {
    let shifted_by = |shift: i64| {
        let mut next = 0;
        let find = |&(line, _): &Place| {
            let wanted = i64::from(line) - shift;
            next += earlier[next..].iter().take_while(|one| i64::from(one.line) < wanted).count();
            let found = earlier.get(next).is_some_and(|one| i64::from(one.line) == wanted).then_some(next);
            next += usize::from(found.is_some());
            found
        };
        places.iter().map(find).collect::<Vec<_>>()
    };
    let shift = |(place, one): (&Place, &Earlier)| i64::from(place.0) - i64::from(one.line);
    let from_first = earlier.first().into_iter().flat_map(|first| places.iter().take(ANCHORS).zip([first; ANCHORS]));
    let from_last = earlier.last().into_iter().flat_map(|last| places.iter().rev().zip([last; ANCHORS]));
    let mut shifts: Vec<_> = from_first.chain(from_last).map(shift).chain([0]).collect();
    shifts.sort_by_key(|&shift| std::cmp::Reverse((shift.abs(), -shift)));
    shifts.dedup();
    shifts.into_iter().map(shifted_by).max_by_key(|pairs| pairs.iter().flatten().count()).unwrap_or_default()
}
