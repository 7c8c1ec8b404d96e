//! What is stored survives a write that is cut short, and stays bounded.

use std::fs;
use std::time::Duration;

use firsthand_record::gate::{Event, LeaseKind};
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{Conversation, Lease, Pattern, State, Workspace};
use tempfile::TempDir;

fn workspace() -> (TempDir, Workspace, State) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("firsthand.toml"), "").unwrap();
    let workspace = Workspace::find(folder.path()).unwrap();
    let state = workspace.lock_state(Duration::ZERO);
    (folder, workspace, state)
}

fn grant(state: &State, path: &str) {
    let mut table = state.lease_table().unwrap();
    table
        .leases
        .grant(vec![Lease::new("holder", Pattern::tree(path), LeaseKind::Exclusive, Span(9), Moment(0))], Moment(0));
    state.save(&mut table, false).unwrap();
}

fn held(state: &State) -> Vec<String> {
    state.lease_table().unwrap().leases.all.iter().map(|lease| lease.pattern.to_string()).collect()
}

#[test]
fn a_write_that_stops_at_any_byte_loses_no_lease() {
    let (_folder, workspace, state) = workspace();
    let files = ["leases", "leases.copy"].map(|name| workspace.state_folder().join(name));
    grant(&state, "a");
    let old = fs::read(&files[0]).unwrap();
    grant(&state, "b");
    let new = fs::read(&files[0]).unwrap();
    for cut in 9..new.len() {
        let torn = [&new[..cut], old.get(cut..).unwrap_or_default()].concat();
        for (contents, expected) in [([&torn, &old], &["a"][..]), ([&new, &torn], &["a", "b"])] {
            files.iter().zip(contents).for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
            assert_eq!(held(&state)[..expected.len()], *expected, "at {cut}");
        }
    }
}

#[test]
fn the_whole_copy_is_not_touched_until_the_torn_one_is_mended() {
    let (_folder, workspace, state) = workspace();
    grant(&state, "a");
    // A folder stands for a file whose next write is cut short too.
    let copy = workspace.state_folder().join("leases.copy");
    fs::remove_file(&copy).and_then(|()| fs::create_dir(&copy)).unwrap();
    let mut table = state.lease_table().unwrap();
    table.leases.all.clear();
    assert!(state.save(&mut table, false).is_err());
    assert_eq!(held(&state), ["a"]);
}

#[test]
fn the_first_version_of_the_leases_still_opens() {
    let (_folder, workspace, state) = workspace();
    fs::write(workspace.state_folder().join("leases"), include_bytes!("leases-v1")).unwrap();
    let leases = state.lease_table().unwrap().leases;
    let read: Vec<_> = leases
        .all
        .iter()
        .map(|lease| (&*lease.holder, lease.pattern.to_string(), lease.kind, lease.process.is_some()))
        .collect();
    let expected = [
        ("alice", "src/api".to_owned(), LeaseKind::Exclusive, true),
        ("bob", "docs/*.md".to_owned(), LeaseKind::Shared, false),
        ("carol", "README.md".to_owned(), LeaseKind::Claim, false),
    ];
    assert_eq!(read, expected);
}

#[test]
fn the_journal_and_the_conversations_are_bounded() {
    let (_folder, workspace, state) = workspace();
    for number in 0..1000 {
        state.journal(Event::Ran { record: serde_json::json!([number, "x".repeat(20_000)]) }, Moment(0)).unwrap();
        state.keep(&mut state.conversation(&(number % 300).to_string(), "")).unwrap();
    }
    let sizes = fs::read_dir(workspace.state_folder()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < 9 << 20 && state.conversations().count() <= 201);
    let Event::Ran { record } = state.log(1, |_| true).unwrap().entries.remove(0).event else { panic!() };
    assert_eq!(record[0], 999);
}

#[test]
fn the_first_version_of_a_conversation_still_opens_and_is_kept_as_the_second() {
    let (_folder, workspace, state) = workspace();
    let folder = workspace.state_folder().join("conversations");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("c7ce6e49dffe0021"), include_bytes!("conversation-v1")).unwrap();
    for _ in 0..2 {
        let mut stored = state.conversation("A", "A");
        let Conversation { is_in_turn, calls, turn, warned, .. } = &stored.conversation;
        assert_eq!(
            (*is_in_turn, calls.len(), &turn.required[..], warned.len()),
            (true, 1, &["tests".to_owned()][..], 1)
        );
        state.keep(&mut stored).unwrap();
    }
}
