//! The mapping from reasons to outcomes, and what a reader refuses.

use firsthand_record::replace::{Particulars, without_absolute_paths};
use firsthand_record::{Classification, Failure, Record, Stage};
use firsthand_replace::{Digest, Leftovers, Outcome, Reason, Replacement, digest, refused};
use serde_json::{Value, from_value, json, to_value};

use crate::support::Scene;

fn stopped(code: &str) -> Replacement {
    let reason: Reason = from_value(json!(code)).unwrap();
    Replacement::new(Particulars::default(), Err((reason, reason.failure("it stopped".into()))))
}

fn verified() -> Replacement {
    let scene = Scene::new();
    scene.replace(&scene.probe())
}

#[test]
fn each_reason_has_one_outcome_state_and_exit_code() {
    let before = "target_id_unknown effect_registry_mismatch proposed_size_exceeded target_protected lease_conflict \
        guard_failed platform_unsupported containment_violation target_missing target_not_regular_file \
        target_observation_unstable metadata_precondition_failed target_read_failed pre_size_exceeded \
        pre_digest_mismatch proposed_size_mismatch proposed_content_mismatch temp_creation_failed temp_write_failed \
        temp_file_failure";
    let after = "post_containment_lost post_not_regular_file post_verification_failed post_size_mismatch \
        post_digest_mismatch metadata_preservation_failed";
    for (codes, expected) in [
        ("invalid_executor_input", json!(["not_attempted", "not_evaluated", null, 2])),
        (before, json!(["not_attempted", "not_evaluated", "prepare", 2])),
        ("replacement_refused", json!(["target_unchanged", "not_evaluated", "perform", 2])),
        ("replacement_outcome_unknown", json!(["replacement_may_have_occurred", "error", "perform", 3])),
        (after, json!(["replacement_may_have_occurred", "error", "verify", 3])),
    ] {
        for code in codes.split(' ') {
            let record = to_value(stopped(code)).unwrap();
            let execution = &record["execution"];
            let stage = &execution.get("reason").unwrap_or(&execution["error"])["stage"];
            assert_eq!(
                json!([record["outcome"], execution["state"], stage, stopped(code).exit_code()]),
                expected,
                "{code}"
            );
            assert_eq!(record["reason_code"], code);
        }
    }
}

#[test]
fn a_record_that_is_not_delivered_still_tells_the_truth_about_the_target() {
    let unwritable = || Failure::error(Classification::OutputFailed, Stage::WriteRecord, "cannot write /tmp/out");
    for (mut record, exit_code, detail) in [
        (verified(), 3, "cannot write <absolute path>"),
        (stopped("post_size_mismatch"), 3, "cannot write <absolute path>; before that, it stopped"),
        (stopped("target_missing"), 2, "cannot write <absolute path>; before that, it stopped"),
    ] {
        let reason = record.reason();
        record.fail_to_deliver(unwritable());
        assert_eq!((record.reason(), record.exit_code()), (reason, exit_code));
        assert_eq!(record.execution().failure().unwrap().detail(), detail);
        assert_eq!(from_value::<Replacement>(to_value(&record).unwrap()).unwrap(), record);
    }
    assert_eq!(refused(unwritable()).outcome(), Outcome::NotAttempted);
}

#[test]
fn a_reader_refuses_a_record_that_contradicts_itself() {
    let [ok, missing, unknown] = [verified(), stopped("target_missing"), stopped("replacement_outcome_unknown")]
        .map(|record| to_value(record).unwrap());
    for (record, key, value) in [
        (&ok, "schema", json!("firsthand-replace/2")),
        (&ok, "outcome", json!("not_attempted")),
        (&ok, "backup_retained", json!(true)),
        (&ok, "observed_pre_digest", json!("sha256:0")),
        (&ok, "execution", json!({ "state": "clean" })),
        (&ok, "execution", json!({ "state": "observed", "scope": ok["execution"]["scope"] })),
        (&missing, "execution", ok["execution"].clone()),
        (&unknown, "execution", missing["execution"].clone()),
    ] {
        let mut record: Value = record.clone();
        record[key] = value;
        assert!(from_value::<Replacement>(record.clone()).is_err(), "{record}");
    }
}

#[test]
fn a_reader_refuses_no_leftovers_from_a_search_that_was_not_whole() {
    let is_read = |state, unreadable: &[&str], leftovers| {
        let scope = json!({ "verb": "leftovers", "folders_searched": 1, "folders_unreadable": unreadable });
        let (execution, collector) = (json!({ "state": state, "scope": scope }), json!({ "tool": "", "version": "" }));
        let record = json!({ "schema": "firsthand-replace/1", "execution": execution, "collector": collector, "leftovers": leftovers });
        from_value::<Record<Leftovers>>(record.clone()).is_ok_and(|read| to_value(read).unwrap() == record)
    };
    let one = json!([{ "relpath": "a", "size_bytes": null, "digest": null }]);
    assert!(is_read("clean", &[], json!([])) && is_read("observed", &["private"], one));
    assert!(!is_read("clean", &["private"], json!([])));
}

#[test]
fn only_absolute_paths_are_taken_out_of_a_failure() {
    let text = r#"/a/b: at "/c/d.tmp", --x=/e (`/f/**`) but src/a, a leading `/` and and/or"#;
    let veiled = r#"<>: at "<>", --x=<> (`<>`) but src/a, a leading `/` and and/or"#.replace("<>", "<absolute path>");
    assert_eq!(
        without_absolute_paths(Failure::usage(text).with_hint(text)),
        Failure::usage(&veiled).with_hint(&veiled)
    );
}

#[test]
fn a_digest_is_sha256_as_text() {
    let text = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!((digest(b"abc").to_string().as_str(), text.parse::<Digest>()), (text, Ok(digest(b"abc"))));
}
