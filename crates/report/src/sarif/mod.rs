//! A report as SARIF 2.1.0, within what GitHub code scanning documents.

mod line_hash;
mod result;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use firsthand_record::inert;
use firsthand_record::report::{Check, Cluster, Input, Report, Severity};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde_json::{Value, json};

use self::line_hash::LineHashes;
use crate::paths;

pub(crate) const TOOL: &str = "firsthand";
const BEGINNING: &str = r#"{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{"properties":{"coverage":"#;
/// GitHub refuses a file with more.
const MAX_RUNS: usize = 20;
const MAX_RESULTS_PER_RUN: usize = 25_000;
/// GitHub refuses a file that is over 10 MB once gzipped. This leaves room for the error of the estimate.
const MAX_PACKED_BYTES: usize = 9_500_000;
/// How much of each piece is compressed to estimate that. A short sample compresses worse, so it errs high.
const SAMPLE_BYTES: usize = 16 << 10;
const MAX_DESCRIPTION_CHARS: usize = 1000;
/// How many results are held as text at once, and how many of those one thread writes.
const BATCH: usize = 5000;
const PIECE: usize = 250;

/// Whether a file that begins so is a log that [`write_sarif`] wrote.
pub fn is_our_sarif(head: &str) -> bool {
    head.starts_with(BEGINNING)
}

/// Writes one result for each cluster, highest rank first, and returns how many did not fit.
/// `root` is where the files that the results name are, if they are on this machine.
pub fn write_sarif(report: &Report, root: Option<&Path>, out: &mut impl Write) -> io::Result<usize> {
    let clusters = report.clusters();
    let candidates = &clusters[..clusters.len().min(MAX_RUNS * MAX_RESULTS_PER_RUN)];
    let hashes = root.map(|root| LineHashes::of(candidates, root)).unwrap_or_default();
    let coverage = json!(report.coverage).to_string();
    let mut room = MAX_PACKED_BYTES.saturating_sub(packed_size(coverage.as_bytes()));
    write!(out, "{BEGINNING}{coverage}}},")?;
    let mut written = 0;
    for part in 1.. {
        let run = &candidates[written..candidates.len().min(written + MAX_RESULTS_PER_RUN)];
        let count = write_results(run, &hashes, &mut room, out)?;
        written += count;
        let is_last = count < run.len() || written == candidates.len();
        let left_out = if is_last { clusters.len() - written } else { 0 };
        write!(out, r#","invocations":[{}]}}"#, invocation(report, left_out))?;
        if is_last {
            break;
        }
        // GitHub takes only one run of a tool in each category.
        write!(out, r#",{{"automationDetails":{{"id":"{TOOL}/part-{}/"}},"#, part + 1)?;
    }
    writeln!(out, "]}}").map(|()| clusters.len() - written)
}

/// The `results` and `tool` of one run. Returns how many of the clusters there was room for.
fn write_results(
    clusters: &[Cluster],
    hashes: &LineHashes,
    room: &mut usize,
    out: &mut impl Write,
) -> io::Result<usize> {
    write!(out, r#""results":["#)?;
    let (mut rules, mut written) = (IndexMap::<&str, &Arc<Check>, FxBuildHasher>::default(), 0);
    'batches: for batch in clusters.chunks(BATCH) {
        let known = rules.len();
        let checks = batch.iter().map(|cluster| &cluster.findings[0].check);
        let indexes: Vec<_> = checks
            .map(|check| rules.get_index_of(&*check.rule).unwrap_or_else(|| rules.insert_full(&check.rule, check).0))
            .collect();
        let new_rules: String = rules.values().skip(known).map(|check| rule(check).to_string()).collect();
        *room = room.saturating_sub(packed_size(new_rules.as_bytes()));
        let pieces = batch.par_chunks(PIECE).zip(indexes.par_chunks(PIECE)).map(|(clusters, indexes)| {
            result::list(clusters, indexes, hashes).map(|text| (clusters.len(), packed_size(&text), text))
        });
        for (count, size, text) in pieces.collect::<io::Result<Vec<_>>>()? {
            let Some(left) = room.checked_sub(size) else { break 'batches };
            // Each result comes after a comma.
            out.write_all(&text[usize::from(written == 0)..])?;
            (*room, written) = (left, written + count);
        }
    }
    let rules: Vec<_> = rules.into_values().map(|check| rule(check)).collect();
    let driver = json!({ "name": TOOL, "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules });
    write!(out, "\n],\"tool\":{{\"driver\":{driver}}}").map(|()| written)
}

fn packed_size(text: &[u8]) -> usize {
    let sample = &text[text.len().saturating_sub(SAMPLE_BYTES) / 2..][..text.len().min(SAMPLE_BYTES)];
    if sample.is_empty() {
        return 0;
    }
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    let packed = encoder.write_all(sample).and_then(|()| encoder.finish()).map_or(sample.len(), |packed| packed.len());
    packed * text.len() / sample.len()
}

fn invocation(report: &Report, left_out: usize) -> Value {
    let gap = |input: &Input| format!("{}: {}", input.path, input.detail.as_deref().unwrap_or_default());
    let mut errors: Vec<_> = report.outcome.as_ref().err().map(ToString::to_string).into_iter().collect();
    errors.extend(report.coverage.gaps().map(gap));
    errors.dedup();
    errors.extend((left_out > 0).then(|| format!("{left_out} results of the lowest rank do not fit in this file")));
    let notification = |text: &String| json!({ "level": "error", "message": { "text": plain(text) } });
    json!({
        "executionSuccessful": errors.is_empty(),
        "toolExecutionNotifications": errors.iter().map(notification).collect::<Vec<_>>(),
    })
}

fn rule(check: &Check) -> Value {
    let text = |text: &str| json!({ "text": plain(text).chars().take(MAX_DESCRIPTION_CHARS).collect::<String>() });
    let reported = format!("{}, reported by {}", check.rule, check.tool);
    let title = check.title.as_ref().or(check.description.as_ref()).unwrap_or(&reported);
    let description = check.description.as_ref().unwrap_or(title);
    let mut rule = json!({
        "id": check.rule,
        "shortDescription": text(title),
        "fullDescription": text(description),
        "help": text(description),
        "defaultConfiguration": { "level": level(check.severity) },
        "properties": { "tags": [check.category] },
    });
    if let Some(uri) = &check.help_uri {
        rule["helpUri"] = paths::to_uri(uri).into();
    }
    rule
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::P0 | Severity::P1 => "error",
        Severity::P2 => "warning",
        Severity::P3 => "note",
    }
}

/// The text as a message that has no placeholder and no link.
fn plain(text: &str) -> Cow<'_, str> {
    let is_inert = |byte| matches!(byte, b' '..=b'z' | b'|' | b'~') && byte != b']';
    if text.bytes().fold(true, |all, byte| all & is_inert(byte)) {
        return text.into();
    }
    let mut text = inert(text);
    if text.contains("](") {
        text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    }
    text.replace('{', "{{").replace('}', "}}").into()
}

/// The file that a cluster is shown in. GitHub needs one, so the input that reported it stands in for none.
fn file(cluster: &Cluster) -> &str {
    let input = &*cluster.findings[0].check.input;
    match &*cluster.path {
        "" if paths::is_absolute(input) || input.starts_with("../") => input.rsplit('/').next().unwrap_or(input),
        "" => input,
        path => path,
    }
}
