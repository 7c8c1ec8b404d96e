//! Model-written commands, each with the files that it really wrote.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::shop::Shop;

struct Row {
    id: String,
    command: String,
    writes: BTreeSet<String>,
    is_static: bool,
    /// Whether it needs a program that a plain machine lacks.
    has_needs: bool,
}

fn rows() -> Vec<Row> {
    let row = |line: &str| {
        let row: Value = serde_json::from_str(line).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        Row {
            id: text(&row["id"]),
            command: text(&row["command"]),
            writes: row["writes"].as_array().unwrap().iter().map(text).collect(),
            is_static: row["static"] == true,
            has_needs: row.get("needs").is_some(),
        }
    };
    include_str!("../corpus/commands.jsonl").lines().map(row).collect()
}

#[test]
fn no_write_is_invented_or_passes_silently_and_nearly_all_that_can_be_known_are() {
    let (shop, mut faults, mut knowable, mut missed) = (Shop::new(), Vec::new(), 0, Vec::new());
    for row in rows() {
        let footprint = shop.footprint(&row.command);
        let predicted = shop.written(&footprint);
        let is_suspected = |path: &String| {
            let is_inside = |folder: &std::path::PathBuf| shop.root.join(path).starts_with(folder);
            footprint.unknown.iter().any(|unknown| unknown.within.as_ref().is_none_or(is_inside))
        };
        let folders = footprint
            .unknown
            .iter()
            .filter(|unknown| !unknown.is_tentative)
            .filter_map(|unknown| unknown.within.as_ref());
        let folders = folders.filter_map(|folder| folder.strip_prefix(&shop.root).ok()?.to_str().map(str::to_owned));
        let idle_folders =
            folders.filter(|folder| !folder.is_empty() && !row.writes.iter().any(|path| path.starts_with(folder)));
        // A formatter that is aimed at a file counts as writing it, although it may find nothing to change.
        let invented = predicted.difference(&row.writes).cloned().chain(idle_folders);
        let invented: Vec<_> = invented.filter(|_| row.is_static || !row.has_needs).collect();
        let silent: Vec<_> = row.writes.difference(&predicted).filter(|path| !is_suspected(path)).collect();
        if !invented.is_empty() || !silent.is_empty() {
            faults.push(format!("{} {:?}: invented {invented:?}, silent about {silent:?}", row.id, row.command));
        }
        if row.is_static && !row.writes.is_empty() {
            knowable += 1;
            missed.extend((!row.writes.is_subset(&predicted)).then(|| format!("{} {:?}", row.id, row.command)));
        }
    }
    println!("{} of {knowable} knowable commands were not wholly known:\n{}", missed.len(), missed.join("\n"));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(missed.len() * 20 <= knowable);
}

#[test]
fn nearly_every_plain_read_is_known_to_be_one() {
    let shop = Shop::new();
    let reads: Vec<_> = rows().into_iter().filter(|row| row.is_static && row.writes.is_empty()).collect();
    let doubted = reads.iter().filter(|row| !shop.footprint(&row.command).unknown.is_empty());
    let doubted: Vec<_> = doubted.map(|row| format!("{} {:?}", row.id, row.command)).collect();
    println!("{} of {} reads were doubted:\n{}", doubted.len(), reads.len(), doubted.join("\n"));
    assert!(doubted.len() * 20 <= reads.len());
}

#[test]
fn the_recorded_writes_are_what_bash_does() {
    let mut shop = Shop::new();
    for row in rows().into_iter().filter(|row| !row.has_needs) {
        assert_eq!(shop.observe(&row.command), row.writes, "{}", row.command);
        if !row.writes.is_empty()
            || ["git", "mkdir", "HOME", "TMPDIR", "~"].iter().any(|word| row.command.contains(word))
        {
            shop = Shop::new();
        }
    }
}
