//! From what was read to a report. Nothing here depends on the order of inputs or results.

mod cluster;
mod types;

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use firsthand_record::Failure;
use firsthand_record::report::{
    BaselineCounts, Cluster, Confidence, Coverage, Finding, LeakCounts, LeakStatus, Ranking, Report, Scope, Severity,
    Standing,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::types::{Homes, floats, may_move};
use crate::taxonomy::UNMAPPED;
use crate::{Baseline, Reading, fingerprint, sarif};

#[derive(Debug, Clone)]
pub struct Policy {
    /// The least severity that fails the report, if any does.
    pub fail_on: Option<Severity>,
    /// How many lines from a cluster's first a finding may be.
    pub line_tol: u32,
    pub baseline: Option<Baseline>,
}

pub fn assess(mut readings: Vec<Reading>, policy: &Policy) -> Report {
    if readings.is_empty() {
        return Failure::usage("there is no input").with_hint("name a SARIF log or a record").into();
    }
    readings.sort_by(|a, b| a.input.path.cmp(&b.input.path));
    let coverage = coverage(&readings);
    let mut clusters = Vec::with_capacity(coverage.tally.kept as usize);
    let (mut tool_sets, mut matched) = (FxHashSet::default(), 0);
    for (path, mut findings) in by_file(readings, policy.line_tol) {
        findings.sort_unstable_by(in_reading_order);
        matched += fingerprint::identify(&mut findings, policy.baseline.as_ref());
        let labels = cluster::label(&findings, !path.is_empty(), policy.line_tol);
        let groups = gather(findings, &labels).into_iter();
        clusters.extend(groups.map(|members| summarise(path.clone(), members, &mut tool_sets)));
    }
    clusters.sort_by_key(|one| (Reverse(one.rank), one.confidence, one.leak.is_none(), one.leak));
    Report { coverage, outcome: Ok(Ranking { scope: scope(&clusters, policy, matched), clusters }) }
}

fn coverage(readings: &[Reading]) -> Coverage {
    let (mut coverage, mut unmapped) = (Coverage::default(), FxHashMap::<&str, u64>::default());
    for Reading { input, findings } in readings {
        coverage.tally.add(&input.tally);
        coverage.inputs.push(input.clone());
        for finding in findings.iter().filter(|finding| &*finding.check.category == UNMAPPED) {
            *unmapped.entry(&finding.check.rule).or_default() += 1;
        }
    }
    coverage.unmapped_rules = unmapped.into_iter().map(|(rule, results)| (rule.to_owned(), results)).collect();
    coverage
}

/// In order of path, with a leak that has no file of its own in that of its type.
fn by_file(readings: Vec<Reading>, line_tol: u32) -> Vec<(Arc<str>, Vec<Finding>)> {
    let (mut files, mut movable) = (FxHashMap::<Arc<str>, Vec<Finding>>::default(), Vec::new());
    for finding in readings.into_iter().flat_map(|reading| reading.findings) {
        if may_move(&finding) {
            movable.push(finding);
        } else if let Some(others) = files.get_mut(&finding.path) {
            others.push(finding);
        } else {
            files.insert(finding.path.clone(), vec![finding]);
        }
    }
    if !movable.is_empty() {
        let homes = Homes::among(files.values().flatten());
        let paths: Vec<_> = movable.iter().map(|leak| homes.of(leak, line_tol).unwrap_or(leak.path.clone())).collect();
        movable.into_iter().zip(paths).for_each(|(leak, path)| files.entry(path).or_default().push(leak));
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    files
}

/// By line, with last the leaks that have no line of their own.
fn in_reading_order(a: &Finding, b: &Finding) -> Ordering {
    let place = |one: &Finding| (floats(one), one.path.is_empty(), one.line, one.column);
    let particulars = |one: &Finding| one.particulars.as_ref().map(|about| format!("{about:?}"));
    place(a)
        .cmp(&place(b))
        .then_with(|| (&a.check, &a.message, &a.path).cmp(&(&b.check, &b.message, &b.path)))
        .then_with(|| particulars(a).cmp(&particulars(b)))
}

/// The findings of each label, in order of the first of each.
fn gather(findings: Vec<Finding>, labels: &[usize]) -> Vec<Vec<Finding>> {
    let mut sizes = vec![0; labels.len()];
    labels.iter().for_each(|&label| sizes[label] += 1);
    let (mut groups, mut group_of) = (Vec::with_capacity(labels.len()), vec![None; labels.len()]);
    for (finding, &label) in findings.into_iter().zip(labels) {
        let group = *group_of[label].get_or_insert_with(|| {
            groups.push(Vec::with_capacity(sizes[label]));
            groups.len() - 1
        });
        groups[group].push(finding);
    }
    groups
}

/// Few sets of tools occur, so clusters share them.
type ToolSets = FxHashSet<Arc<[Arc<str>]>>;

fn tools(findings: &[Finding], known: &mut ToolSets) -> Arc<[Arc<str>]> {
    let mut several = Vec::new();
    let names = if let [only] = findings {
        std::slice::from_ref(&only.check.tool)
    } else {
        several.extend(findings.iter().map(|finding| finding.check.tool.clone()));
        several.sort();
        several.dedup();
        &several
    };
    known.get(names).cloned().unwrap_or_else(|| {
        let set = Arc::<[_]>::from(names);
        known.insert(set.clone());
        set
    })
}

fn summarise(path: Arc<str>, findings: Vec<Finding>, tool_sets: &mut ToolSets) -> Cluster {
    let (first, tools) = (&findings[0], tools(&findings, tool_sets));
    let checks = || findings.iter().map(|finding| &finding.check);
    let worst = checks().min_by_key(|check| check.severity).unwrap_or(&first.check);
    // Our own SARIF only repeats what other tools said.
    let mut witnesses = tools.iter().filter(|&tool| &**tool != sarif::TOOL);
    let is_high = witnesses.next().is_some_and(|one| witnesses.any(|other| !other.eq_ignore_ascii_case(one)));
    let leak = match (checks().any(|check| check.runtime), checks().any(|check| !check.runtime)) {
        (true, true) => LeakStatus::Confirmed,
        (true, false) => LeakStatus::RuntimeOnly,
        (false, _) => LeakStatus::StaticOnly,
    };
    Cluster {
        path,
        line: first.line,
        category: worst.category.clone(),
        severity: worst.severity,
        confidence: if is_high { Confidence::High } else { Confidence::Candidate },
        rank: (8 >> worst.severity as u8) << u8::from(is_high),
        leak: worst.is_leak.then_some(leak),
        baseline: findings.iter().filter_map(|finding| finding.baseline).min(),
        fingerprint: first.fingerprint,
        tools,
        findings: findings.into(),
    }
}

fn scope(clusters: &[Cluster], policy: &Policy, matched: usize) -> Scope {
    let (mut failing, mut known, mut leaks) = (0, 0, LeakCounts::default());
    for cluster in clusters {
        failing += u64::from(cluster.fails(policy.fail_on));
        known += u64::from(cluster.baseline == Some(Standing::Known));
        match cluster.leak {
            Some(LeakStatus::Confirmed) => leaks.confirmed += 1,
            Some(LeakStatus::StaticOnly) => leaks.static_only += 1,
            Some(LeakStatus::RuntimeOnly) => leaks.runtime_only += 1,
            None => {}
        }
    }
    let baseline = policy.baseline.as_ref().map(|baseline| BaselineCounts {
        new: clusters.len() as u64 - known,
        known,
        unseen: baseline.len().saturating_sub(matched) as u64,
    });
    Scope { fail_on: policy.fail_on, line_tol: policy.line_tol, failing, leaks, baseline }
}
