//! Shell commands and patches.

use firsthand_shell::Setting;
use serde_json::Value;

use crate::shop;

const PATCH: &str =
    "*** Begin Patch\n*** Update File: README.md\n*** Move to: a\n*** Delete File: Makefile\n*** End Patch";

pub fn read(input: &[u8]) -> bool {
    let variables = vec![("HOME".into(), "/home".into()), ("PATH".into(), "/bin".into())];
    let (setting, text) =
        (Setting { folder: shop::ROOT.into(), variables, repository: None }, String::from_utf8_lossy(input));
    let footprint = if text.starts_with("***") { setting.patch(&text) } else { setting.command(&text) };
    assert!(footprint.writes.iter().all(|write| write.is_absolute()));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    shop::create();
    let corpus = include_str!("../../../crates/shell/tests/corpus/commands.jsonl").lines();
    let command = |line| serde_json::from_str::<Value>(line).unwrap()["command"].as_str().unwrap().into();
    corpus.map(command).chain([PATCH.into()]).collect()
}
