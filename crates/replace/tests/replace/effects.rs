//! Requests that were approved beforehand.

use firsthand_replace::Reason::*;
use firsthand_replace::{Effect, Request, digest};
use serde_json::{Value, json};

use crate::support::{MAX_BYTES, NEW, OLD, Scene, TARGET, assert_stopped, policy};

/// From Python: `json.dumps(effect, sort_keys=True, separators=(",", ":"))`.
const PLAIN_DIGEST: &str = "sha256:ebf4371dedeb7201ace9e39a5d40e97ee6e13b5df966647e08419a7d8e343033";
const ESCAPED_DIGEST: &str = "sha256:46e0fc4ada2a5c20c1e2eba415fd9741e7dce04e1805f5d130d4cc61dd9a3205";

fn effect(changes: &[(&str, Value)]) -> Value {
    let mut effect = json!({
        "schema": "triagecore.mediated_file_effect.v1", "operation": "replace",
        "target_file_id": "app", "canonical_relpath": TARGET,
        "expected_pre_digest": digest(OLD.as_bytes()), "expected_post_digest": digest(NEW.as_bytes()),
        "content_size_bytes": NEW.len(), "declared_context_digest": digest(b""),
        "broker_connection_id": "connection-1", "client_request_id": "request-1",
    });
    changes.iter().for_each(|(key, value)| effect[key] = value.clone());
    effect
}

pub(crate) fn approved(changes: &[(&str, Value)]) -> Request {
    Request::Effect(Effect::read(effect(changes).to_string().as_bytes()).unwrap())
}

#[track_caller]
fn assert_malformed(bytes: impl AsRef<[u8]>, says: &str) {
    let failure = Effect::read(bytes.as_ref()).unwrap_err();
    assert!(failure.detail().contains(says) && !failure.detail().contains("secret"), "{says:?}: {failure}");
    assert!(failure.hint().unwrap().contains("client_request_id"));
}

#[test]
fn an_effect_is_carried_out_once() {
    let (scene, request) = (Scene::new(), approved(&[]));
    let record = scene.ask(&scene.probe(), &policy(), &request, NEW.as_bytes());
    scene.assert_replaced(&record);
    assert_eq!(record.particulars.effect_digest.unwrap().to_string(), PLAIN_DIGEST);
    assert_eq!(scene.ask(&scene.probe(), &policy(), &request, NEW.as_bytes()).reason(), Some(PreDigestMismatch));
}

#[test]
fn its_digest_is_that_of_sorted_compact_ascii_json_however_it_was_saved() {
    let changes =
        [("canonical_relpath", json!("é/😀\x7f~\t\x01\x08\x0c\"\\")), ("client_request_id", json!("ü\u{2028}x"))];
    let text = format!("{:#}", effect(&changes));
    let mut lines: Vec<_> = text.lines().collect();
    lines.swap(1, 5);
    let padded = text.clone() + &" ".repeat((1 << 20) - text.len());
    for saved in [format!("\u{feff}\r\n{}\r\n\r\n", lines.join("\r\n")), text.replace('é', r"\u00E9"), padded] {
        assert_eq!(Effect::read(saved.as_bytes()).unwrap().digest().to_string(), ESCAPED_DIGEST);
    }
}

#[test]
fn an_effect_that_does_not_fit_changes_nothing() {
    let scene = Scene::new();
    let absolute = scene.at(TARGET).display().to_string();
    for (key, value, reason, says) in [
        ("expected_post_digest", json!(digest(OLD.as_bytes())), InvalidExecutorInput, "the same as the old"),
        ("target_file_id", json!("other"), TargetIdUnknown, "`other`"),
        ("canonical_relpath", json!("src/App.txt"), EffectRegistryMismatch, "stands for src/app.txt"),
        ("canonical_relpath", json!("./src/app.txt"), EffectRegistryMismatch, "approved again"),
        ("canonical_relpath", json!(absolute), EffectRegistryMismatch, "canonical_relpath"),
        ("content_size_bytes", json!(MAX_BYTES + 1), ProposedSizeExceeded, "over 200000"),
        ("expected_pre_digest", json!(digest(b"other")), PreDigestMismatch, "was expected"),
        ("content_size_bytes", json!(MAX_BYTES), ProposedSizeMismatch, "has 18 bytes, and the effect says 200000"),
        ("expected_post_digest", json!(digest(b"other")), ProposedContentMismatch, "same line ends"),
    ] {
        let changes = [(key, value)];
        let record = scene.ask(&scene.probe(), &policy(), &approved(&changes), NEW.as_bytes());
        assert_stopped(&record, reason, says);
        scene.assert_untouched();
        let (record, effect) = (serde_json::to_value(record).unwrap(), effect(&changes));
        for key in ["target_file_id", "expected_pre_digest", "expected_post_digest", "content_size_bytes"] {
            assert_eq!(record[key], effect[key]);
        }
    }
}

#[test]
fn every_key_is_needed_once_and_no_other() {
    for key in effect(&[]).as_object().unwrap().keys() {
        let mut lacking = effect(&[]);
        let value = lacking.as_object_mut().unwrap().remove(key).unwrap();
        assert_malformed(lacking.to_string(), &format!("`{key}`"));
        assert_malformed(effect(&[(key, Value::Null)]).to_string(), &format!("`{key}`"));
        assert_malformed(effect(&[]).to_string().replacen('{', &format!("{{\"{key}\":{value},"), 1), "twice");
    }
    assert_malformed(effect(&[("Operation", json!("replace"))]).to_string(), "unknown key `Operation`");
}

#[test]
fn each_value_has_its_form() {
    let hex = "0123456789abcdef".repeat(4);
    let digests =
        [hex.clone(), format!("sha256:{}", hex.to_uppercase()), format!("sha256:{hex}0"), format!("sha256:{hex:.63}g")];
    let identifiers =
        ["", " secret", "secret\u{a0}", "sec\nret", "sec\x7fret", &"é".repeat(513)].map(|text| json!(text));
    let rows: [(&str, &[Value]); 7] = [
        ("schema", &[json!("triagecore.mediated_file_effect.v2")]),
        ("operation", &[json!("Replace"), json!("secret")]),
        ("expected_pre_digest expected_post_digest declared_context_digest", &digests.map(Value::from)),
        ("target_file_id broker_connection_id client_request_id", &identifiers),
        ("target_file_id", &["a/secret", r"a\b", "a..b", "c:", "~"].map(Value::from)),
        ("canonical_relpath", &["", "secret\0", &"é".repeat(4097)].map(Value::from)),
        ("content_size_bytes", &[json!(-1), json!(18.0), json!("18"), json!(true)]),
    ];
    for (keys, values) in rows {
        for (key, value) in keys.split(' ').flat_map(|key| values.iter().map(move |value| (key, value))) {
            assert_malformed(effect(&[(key, value.clone())]).to_string(), &format!("`{key}`"));
        }
    }
    approved(&[("target_file_id", json!("é".repeat(512))), ("canonical_relpath", json!("é".repeat(4096)))]);
}

#[test]
fn another_kind_of_file_is_refused_without_being_quoted() {
    let text = effect(&[]).to_string();
    assert_malformed("", "is not JSON");
    assert_malformed("secret", "is not JSON: expected value at line 1");
    assert_malformed(text.clone() + "secret", "trailing characters");
    assert_malformed(r#""secret""#, "is not a JSON object");
    assert_malformed(format!("[{text}]"), "is not a JSON object");
    assert_malformed(r#"{"secret": "triagecore.mediated_file_effect.v1"}"#, "`schema`");
    assert_malformed(format!("{{\"schema\":{}", "[".repeat(100_000)), "recursion");
    assert_malformed(
        ("\u{feff}".to_owned() + &text).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        "UTF-8",
    );
    assert!(Effect::read(std::io::repeat(b' ')).unwrap_err().detail().contains("larger than 1 MiB"));
}
