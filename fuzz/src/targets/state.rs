//! The state: one file of a real one is replaced, with a right checksum, and then all of it is used.
//! The first byte picks the file.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::sync::LazyLock;

use firsthand_gate::commands::{self, Acquisition};
use firsthand_gate::fuzzing::verify;
use firsthand_workspace::Workspace;
use firsthand_workspace::fuzzing::{keep_failure, sealed, snapshot};
use firsthand_workspace::time::Span;
use serde_json::{Value, json};

use super::events::{POST, PRE, PROMPT, STOP, call, line, play};
use crate::{jail, shop};

const LISTED: &[u8] = b"Makefile\0link\0src/api/users.py\0";
const TERMS: Acquisition = Acquisition { ttl: Span::minutes(600), pid: None, is_shared: false };

/// The path and content of each file.
static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    shop::create();
    commands::acquire(&["src/{api,ui}/*.[a-p]y".into(), "tests".into()], Some("b".into()), &TERMS).ok().unwrap();
    play((line(PROMPT, "a", json!({ "prompt": "ABC-123" })) + &calls()).as_bytes());
    let (tree, hashes) = snapshot(&workspace(), LISTED).unwrap();
    jail::write(&format!("{}/hashes", shop::STATE), &hashes);
    keep_attempt(tree.digest());

    let folders = [shop::STATE.to_owned(), format!("{}/conversations", shop::STATE)];
    let paths = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.filter_map(|path| Some((path.display().to_string(), fs::read(path).ok()?))).collect();
    files.retain(|(path, _)| !path.ends_with(".gitignore") && !path.ends_with(".copy"));
    files.sort();
    files
});

fn workspace() -> Workspace {
    Workspace::current().unwrap()
}

fn is_sealed(path: &str) -> bool {
    Path::new(path).extension().is_none()
}

fn calls() -> String {
    let (unknown, failure) = (json!({ "command": "touch x; ./build" }), json!({ "exit_code": 1, "id": "XYZ-987" }));
    [
        call(POST, "a", "Bash", unknown.clone(), failure),
        call(PRE, "a", "close_ticket", json!({ "id": "ABC-124" }), Value::Null),
        call(PRE, "a", "Bash", unknown, Value::Null),
    ]
    .concat()
}

fn keep_attempt(digest: &str) {
    let subject = workspace().scenario(Path::new(shop::SCENARIO)).unwrap();
    keep_failure(&workspace(), subject, digest);
}

pub fn read(input: &[u8]) -> bool {
    let Some((&chosen, payload)) = input.split_first() else { return false };
    let Some((chosen, _)) = FILES.get(usize::from(chosen)) else { return false };
    let replacement = if is_sealed(chosen) { sealed(payload) } else { payload.to_vec() };
    for (path, content) in FILES.iter() {
        let content = if path == chosen { &replacement } else { content };
        if jail::write(path, content).ends_with("leases") {
            jail::write(&format!("{path}.copy"), content);
        }
    }

    // Only what reads that file is worth the time.
    if chosen.ends_with("evidence") || chosen.ends_with("hashes") {
        let is_valid = snapshot(&workspace(), LISTED).is_some_and(|(tree, _)| verify(&workspace(), &tree));
        keep_attempt("");
        return is_valid;
    } else if chosen.ends_with("jsonl") {
        return commands::log(5, Some("a")).is_ok();
    }
    let (holder, patterns) = (|| Some("b".to_owned()), ["**/*.js".to_owned()]);
    let is_valid = commands::status().is_ok();
    play((calls() + &line(STOP, "a", json!({}))).as_bytes());
    if chosen.ends_with("leases") {
        black_box((commands::acquire(&patterns, holder(), &TERMS).ok(), commands::renew(&[], holder(), None).ok()));
        black_box((commands::list().ok(), commands::release(&patterns, holder()).ok()));
    }
    is_valid
}

pub fn seeds() -> Vec<Vec<u8>> {
    let header = sealed(&[]).len();
    let seed = |((path, content), number): (&(String, Vec<u8>), u8)| {
        [&[number], &content[if is_sealed(path) { header } else { 0 }..]].concat()
    };
    FILES.iter().zip(0..).map(seed).collect()
}
