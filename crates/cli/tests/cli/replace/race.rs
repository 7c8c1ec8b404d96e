//! Many processes, one file.

use std::io::Write;
use std::process::Stdio;
use std::thread;

use firsthand_replace::digest;
use serde_json::Value;

use super::{Project, TARGET};

/// Whether it took effect.
fn try_increment(project: &Project) -> bool {
    let old = project.read(TARGET);
    let mut command = project.command(&format!("--target app --expect {} --content - --json", digest(old.as_bytes())));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{}", old.parse::<u32>().unwrap() + 1).unwrap();
    let record: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    // The last is a wait for the lock that ran out, on a machine that has all but stopped.
    assert!(
        ["ok", "pre_digest_mismatch", "target_observation_unstable"].iter().any(|&code| record["reason_code"] == code),
        "{record}"
    );
    record["reason_code"] == "ok"
}

#[test]
fn eight_processes_racing_1000_increments_lose_none() {
    let project = Project::new();
    project.put(TARGET, "0");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..125).for_each(|_| while !try_increment(&project) {}));
        }
    });
    assert_eq!((project.read(TARGET), project.litter()), ("1000".to_owned(), vec![]));
}
