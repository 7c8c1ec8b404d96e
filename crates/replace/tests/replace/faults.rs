//! A failure at every call, and facts that turn out wrong.

use std::io::{self, ErrorKind};
use std::time::Duration;

use firsthand_replace::Reason::{self, *};
use firsthand_replace::adapter::{Adapter, Kind, Status, Writers};
use firsthand_replace::{Outcome, digest};

use crate::support::{NEW, OLD, Scene, TARGET, assert_stopped, is_call};

const FIND: &str = "open_folder status open status";

/// Every call of a replacement in order, with the reason that its failure gives.
fn steps() -> Vec<(&'static str, Option<Reason>)> {
    let confirm = "writers security read_at read_at";
    let rows = [
        ("open_folder", Some(TargetReadFailed)),
        ("status", Some(TargetObservationUnstable)),
        ("host", Some(PlatformUnsupported)),
        ("try_lock", Some(TargetObservationUnstable)),
        ("open_folder", Some(TargetReadFailed)),
        ("status", Some(TargetObservationUnstable)),
        ("open", Some(TargetReadFailed)),
        ("status writers", Some(TargetObservationUnstable)),
        ("security", Some(MetadataPreconditionFailed)),
        ("read_at read_at", Some(TargetReadFailed)),
        ("create", Some(TempCreationFailed)),
        ("reproduce", Some(MetadataPreconditionFailed)),
        ("write sync_file", Some(TempWriteFailed)),
        ("status security", Some(TempFileFailure)),
        (FIND, Some(TargetObservationUnstable)),
        (confirm, Some(TargetObservationUnstable)),
        ("swap sync_folder", Some(ReplacementOutcomeUnknown)),
        (FIND, Some(PostVerificationFailed)),
        ("read_at read_at", Some(PostVerificationFailed)),
        ("security", Some(MetadataPreservationFailed)),
        (FIND, Some(PostVerificationFailed)),
        (confirm, Some(PostVerificationFailed)),
        ("remove", None),
    ];
    rows.into_iter().flat_map(|(calls, reason)| calls.split(' ').map(move |call| (call, reason))).collect()
}

#[test]
fn a_failure_at_any_call_ends_the_run_there_with_an_outcome_that_is_true() {
    let all: Vec<_> = steps().iter().map(|&(call, _)| call).collect();
    for (at, (call, reason)) in steps().into_iter().enumerate() {
        let (scene, done) = (Scene::new(), &all[..at]);
        let mut probe = scene.probe();
        probe.before = Box::new(|calls, ok| if calls.len() == at + 1 { Err(io::Error::other("broken")) } else { ok });
        let record = scene.replace(&probe);
        assert_eq!(record.reason(), reason, "call {at}, {call}");
        reason.inspect(|&reason| assert_stopped(&record, reason, "broken"));

        let mut expected_calls = all[..=at].to_vec();
        if record.outcome() == Outcome::NotAttempted {
            expected_calls.extend(done.contains(&"create").then_some("remove"));
            assert!(
                !done.contains(&"swap") && record.exit_code() == 2 && record.particulars.retained_relpath.is_none()
            );
            scene.assert_untouched();
        } else if done.contains(&"swap") {
            assert_eq!([scene.read(TARGET), scene.backup(&record)], [NEW, OLD], "call {at}, {call}");
            assert_eq!(record.exit_code(), if reason.is_some() { 3 } else { 0 });
        } else {
            assert_eq!([scene.read(TARGET), scene.read(&scene.litter()[0])], [OLD, NEW]);
            assert_eq!((call, record.exit_code()), ("swap", 3));
        }
        assert_eq!(probe.calls(), expected_calls);
    }
}

#[test]
fn a_panic_at_any_call_claims_nothing_and_names_what_it_left() {
    for at in 1..=steps().len() {
        let scene = Scene::new();
        let mut probe = scene.probe();
        probe.before =
            Box::new(|calls, ok| if calls.len() == at { std::panic::resume_unwind(Box::new(())) } else { ok });
        let record = scene.replace(&probe);
        assert_stopped(&record, ReplacementOutcomeUnknown, "panicked");
        assert_eq!((record.exit_code(), probe.calls().len()), (3, at));
        assert_eq!(Vec::from_iter(record.particulars.retained_relpath), scene.litter());
    }
}

#[test]
fn a_swap_that_the_system_refuses_leaves_the_target_unchanged() {
    let scene = Scene::new();
    // It means "not found" on either system.
    let probe = scene.probe().before_first("swap", || Err(io::Error::from_raw_os_error(2)));
    let record = scene.replace(&probe);
    assert_stopped(&record, ReplacementRefused, "held by another program");
    assert_eq!((record.outcome(), record.exit_code()), (Outcome::TargetUnchanged, 2));
    assert!(probe.calls().ends_with(&["swap", "remove"]));
    scene.assert_untouched();
}

#[test]
fn a_sibling_that_cannot_be_removed_is_named_but_is_no_backup() {
    for (error, is_named) in [(ErrorKind::PermissionDenied, true), (ErrorKind::NotFound, false)] {
        let scene = Scene::new();
        let mut probe = scene.probe();
        probe.before = Box::new(|calls, ok| if calls.contains(&"write") { Err(error.into()) } else { ok });
        let record = scene.replace(&probe);
        assert_stopped(&record, TempWriteFailed, "has room");
        assert!(!record.backup_retained());
        assert_eq!(record.particulars.retained_relpath, is_named.then(|| scene.litter().remove(0)));
    }
}

#[test]
fn a_system_without_the_call_is_unsupported() {
    let scene = Scene::new();
    let mut probe = scene.probe();
    probe.before = Box::new(|_, _| Err(ErrorKind::Unsupported.into()));
    assert_stopped(&scene.replace(&probe), PlatformUnsupported, "Linux 5.6");
}

#[test]
fn each_fact_that_is_wrong_has_its_reason() {
    type Change = fn(&mut Status);
    // The third status is the target's, the fourth the sibling's, the sixth the target's again, the eighth
    // the new target's and the tenth the backup's. The one before each but the sibling's is the folder's.
    let rows: [(usize, Change, Reason, &str); 17] = [
        (2, |status| status.identity.1 += 1, ContainmentViolation, "swapped for another"),
        (3, |status| status.size -= 1, TargetObservationUnstable, "changed while it was read"),
        (3, |status| status.size += 1, TargetObservationUnstable, "changed while it was read"),
        (3, |status| status.spelling = Some("src/App.txt".into()), ContainmentViolation, "spelling of src/App.txt"),
        (4, |status| status.size -= 1, TempFileFailure, "size that was written"),
        (5, |status| status.identity.0 += 1, TargetObservationUnstable, "just before the swap"),
        (6, |status| status.identity.1 += 1, TargetObservationUnstable, "no longer the file"),
        (6, |status| status.links += 1, TargetObservationUnstable, "no longer the file"),
        (6, |status| status.is_read_only = true, TargetObservationUnstable, "no longer the file"),
        (6, |status| status.modified += Duration::from_secs(1), TargetObservationUnstable, "let the other process"),
        (7, |status| status.identity.1 += 1, PostContainmentLost, "after the swap"),
        (8, |status| status.kind = Kind::Link, PostContainmentLost, "is a link"),
        (8, |status| status.kind = Kind::Folder, PostNotRegularFile, "is a folder"),
        (8, |status| status.kind = Kind::Special, PostNotRegularFile, "is a pipe"),
        (8, |status| status.size += 1, PostSizeMismatch, "19 bytes and not 18"),
        (10, |status| status.identity.1 += 1, PostVerificationFailed, "an edit made during the swap"),
        (10, |status| status.links += 1, PostVerificationFailed, "compare the target with the backup"),
    ];
    for (nth, change, reason, says) in rows {
        let scene = Scene::new();
        let mut probe = scene.probe();
        probe.status = Box::new(|calls, mut status| {
            if is_call(calls, "status", nth) {
                change(&mut status);
            }
            status
        });
        let record = scene.replace(&probe);
        assert_stopped(&record, reason, says);
        if nth > 6 { assert_eq!(scene.backup(&record), OLD) } else { scene.assert_untouched() }
    }
}

#[test]
fn short_reads_change_nothing() {
    let scene = Scene::new();
    let mut probe = scene.probe();
    probe.read_limit = 3;
    let record = scene.replace(&probe);
    scene.assert_replaced(&record);
    assert_eq!(record.particulars.observed_post_digest, Some(digest(NEW.as_bytes())));
}

#[test]
fn a_locked_folder_is_waited_for_but_not_for_ever() {
    let scene = Scene::new();
    let files = scene.native();
    let lock = std::cell::RefCell::new(files.try_lock(&files.open_folder("src").unwrap()).unwrap());
    let mut probe = scene.probe();
    assert_stopped(&scene.replace(&probe), TargetObservationUnstable, "locked for 10 seconds");
    assert_eq!(probe.paused.take(), Duration::from_secs(10));
    scene.assert_untouched();

    probe.before = Box::new(|calls, ok| {
        if calls.len() == 10_010 {
            lock.take();
        }
        ok
    });
    scene.assert_replaced(&scene.replace(&probe));
    assert!(probe.paused.get() > Duration::ZERO);
}

#[test]
fn the_proof_says_whether_open_writers_could_be_seen() {
    for (writers, is_excluded) in [(Writers::Absent, true), (Writers::Unknown, false)] {
        let scene = Scene::new();
        let mut probe = scene.probe();
        probe.writers = Box::new(|calls, _| if is_call(calls, "writers", 1) { Writers::Present } else { writers });
        let record = serde_json::to_value(scene.replace(&probe)).unwrap();
        assert_eq!(record["execution"]["scope"]["open_writers_excluded"], is_excluded);
        assert_eq!(probe.paused.get(), Duration::from_millis(1));
    }
}
