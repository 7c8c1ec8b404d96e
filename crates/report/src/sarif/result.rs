//! One cluster as a SARIF result.

use std::hint::black_box;
use std::io::{self, Write};

use firsthand_record::report::{Cluster, Finding, LeakStatus, Standing};
use serde::Serialize;
use serde_json::{Value, json};

use super::line_hash::LineHashes;
use super::{file, level, plain};
use crate::paths;

/// GitHub shows no more.
const MAX_RELATED_LOCATIONS: usize = 99;
const MAX_FLOWS: usize = 10;
const MAX_HOPS: usize = 100;
const MAX_QUOTED: usize = 5;
const USUAL_BYTES: usize = 500;

macro_rules! put {
    ($out:expr, $($part:expr),+) => {{ $($out.write_all($part.as_bytes())?;)+ }};
}

fn put_json(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(serde_json::to_writer(out, value)?)
}

/// The results of clusters with the indexes of their rules, each after a comma.
pub(super) fn list(clusters: &[Cluster], rule_indexes: &[usize], hashes: &LineHashes) -> io::Result<Vec<u8>> {
    // Ranking scattered the messages. Touching them all first overlaps their cache misses.
    let ends = |text: &[u8]| text.first().unwrap_or(&0) ^ text.last().unwrap_or(&0);
    black_box(clusters.iter().fold(0, |sum, cluster| sum ^ ends(cluster.findings[0].message.as_bytes())));
    let (mut out, mut path, mut uri) = (Vec::with_capacity(USUAL_BYTES * clusters.len()), "", String::new());
    for (cluster, &rule_index) in clusters.iter().zip(rule_indexes) {
        if file(cluster) != path {
            (path, uri) = (file(cluster), paths::to_uri(file(cluster)));
        }
        put!(out, ",\n");
        put_result(&mut out, cluster, &uri, rule_index, hashes)?;
    }
    Ok(out)
}

/// The usual keys are written as text, which is faster than serialising them.
fn put_result(
    out: &mut impl Write,
    cluster: &Cluster,
    uri: &str,
    rule_index: usize,
    hashes: &LineHashes,
) -> io::Result<()> {
    let first = &cluster.findings[0];
    put!(out, r#"{"ruleId":"#);
    put_json(out, &first.check.rule)?;
    put!(out, r#","ruleIndex":"#);
    put_json(out, &rule_index)?;
    put!(out, r#","level":""#, level(cluster.severity), r#"","message":{"text":"#);
    match &*cluster.findings {
        [only] if !cluster.path.is_empty() => put_json(out, &plain(&only.message))?,
        _ => put_json(out, &plain(&message(cluster)))?,
    }
    put!(out, r#"},"locations":[{"#);
    put_place(out, uri, first)?;
    let own = cluster.fingerprint.to_string();
    put!(out, r#"}],"partialFingerprints":{"firsthand/v1":""#, own, r#"","primaryLocationLineHash":""#);
    // Without one, an upload that codeql-action does not make would get duplicate alerts.
    put!(out, hashes.get(cluster).map_or(own, |(hash, count)| format!("{hash:x}:{count}")), r#""}"#);
    if let Some(standing) = cluster.baseline {
        put!(out, r#","baselineState":"#, if standing == Standing::New { r#""new""# } else { r#""unchanged""# });
    }
    put_related(out, uri, &cluster.findings[1..])?;
    let flows: Vec<_> = cluster.findings.iter().filter_map(|one| flow(one, uri, first)).take(MAX_FLOWS).collect();
    if !flows.is_empty() {
        put!(out, r#","codeFlows":"#);
        put_json(out, &flows)?;
    }
    put!(out, r#","properties":{"severity":""#, cluster.severity.name());
    put!(out, r#"","confidence":""#, cluster.confidence.name(), r#"","category":"#);
    put_json(out, &cluster.category)?;
    put!(out, r#","tools":"#);
    put_json(out, &cluster.tools)?;
    if let Some(leak) = &cluster.leak {
        put!(out, r#","leak":"#);
        put_json(out, leak)?;
    }
    out.write_all(b"}}")
}

/// A finding about a whole file gets no region.
fn put_place(out: &mut impl Write, uri: &str, finding: &Finding) -> io::Result<()> {
    put!(out, r#""physicalLocation":{"artifactLocation":{"uri":""#, uri, r#""}"#);
    if finding.line > 0 {
        put!(out, r#","region":{"startLine":"#);
        put_json(out, &finding.line)?;
        if finding.column > 0 {
            put!(out, r#","startColumn":"#);
            put_json(out, &finding.column)?;
        }
        put!(out, "}");
    }
    out.write_all(b"}")
}

fn put_related(out: &mut impl Write, uri: &str, others: &[Finding]) -> io::Result<()> {
    for (index, other) in others.iter().take(MAX_RELATED_LOCATIONS).enumerate() {
        put!(out, if index == 0 { r#","relatedLocations":[{"id":"# } else { r#",{"id":"# });
        put_json(out, &(index + 1))?;
        put!(out, r#","message":{"text":"#);
        put_json(out, &plain(&quoted(other)))?;
        put!(out, "},");
        put_place(out, uri, other)?;
        put!(out, "}");
    }
    out.write_all(if others.is_empty() { b"" } else { b"]" })
}

fn quoted(finding: &Finding) -> String {
    [&*finding.check.rule, " (", &finding.check.tool, "): ", &finding.message].concat()
}

/// Only the first sentence shows in a list of alerts, so that says what is confirmed.
fn message(cluster: &Cluster) -> String {
    let (first, others) = (&cluster.findings[0], &cluster.findings[1..]);
    let mut text = if cluster.leak == Some(LeakStatus::Confirmed) { "Confirmed leak: " } else { "" }.to_owned();
    text += &first.message;
    let mut add = |sentence: &str| text.extend([if text.ends_with('.') { " " } else { ". " }, sentence]);
    let (runtime, suspected) =
        (others.iter().filter(|one| one.check.runtime), others.iter().filter(|one| !one.check.runtime));
    runtime.chain(suspected).take(MAX_QUOTED).for_each(|other| add(&quoted(other)));
    if others.len() > MAX_QUOTED {
        add(&format!("And {} more.", others.len() - MAX_QUOTED));
    }
    if cluster.path.is_empty() {
        add("It has no source location, so it is shown in the file that reported it.");
    }
    text
}

/// A reference has no line of its own, and GitHub needs a place for each step, so all are at the cluster's.
fn flow(finding: &Finding, uri: &str, first: &Finding) -> Option<Value> {
    let about = finding.particulars.as_ref().filter(|about| !about.retention_path.is_empty())?;
    let mut place = json!({ "artifactLocation": { "uri": uri } });
    if first.line > 0 {
        place["region"] = json!({ "startLine": first.line });
    }
    let hops = &about.retention_path;
    let is_shown = |index: &usize| *index < MAX_HOPS / 2 || hops.len() - index <= MAX_HOPS / 2;
    let step = |index: usize| {
        let is_cut = about.cut.is_some_and(|cut| cut.hop == index);
        let text = String::from(hops[index].clone()) + if is_cut { " (cut this reference)" } else { "" };
        json!({
            "location": { "physicalLocation": place, "message": { "text": plain(&text) } },
            "importance": if is_cut { "essential" } else { "important" },
            "executionOrder": index,
        })
    };
    Some(json!({
        "message": { "text": plain(&format!("What keeps {} alive", about.type_name)) },
        "threadFlows": [{ "locations": (0..hops.len()).filter(is_shown).map(step).collect::<Vec<_>>() }],
    }))
}
